"""Multilayer perceptrons and convolutional networks as scikit-learn estimators."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from lib._numerics.scaling import fit_standardization
from lib._random import Seed, generator
from lib._validation.arrays import check_finite_array
from lib._validation.classes import select_classes
from lib._validation.estimators import (
    apply_class_weight,
    check_sample_weight,
    encode_labels,
    reset_on_fit,
    validate_data,
)
from lib._validation.parameters import check_flag, check_integer, check_number
from lib.networks.layers import Dense, Layer
from lib.networks.sequential import Sequential
from lib.networks.targets import one_hot
from lib.networks.training import train
from lib.parallel import show_progress

_INPUT_FORMAT: dict[str, Any] = {"dtype": [np.float64, np.float32], "order": "C"}
_MAX_RELATIVE_WEIGHT = 4  # a heavier sample is split into copies, since one large step diverges
_MAX_LOSS_RATIO = 1.5  # of the last epoch's loss to the first's; more counts as divergence


class _NetworkEstimator(BaseEstimator):
    """The standardization and training that the classifier and the regressor share."""

    hidden_layers: Sequence[Layer | int]
    input_shape: Sequence[int] | None
    standardize: bool
    learning_rate_init: float
    max_iter: int
    damping: float | None
    momentum: float
    batch_size: int
    shuffle: bool
    init: str
    random_state: Seed
    verbose: bool

    def _fit_network(
        self,
        X: np.ndarray,
        targets: np.ndarray,
        sample_weight: np.ndarray,
        output_activation: str,
        loss: str,
        has_rate_decay: bool,
    ) -> None:
        """Build and train `network_` on validated data."""
        if not isinstance(self.hidden_layers, tuple | list):
            raise ValueError(f"hidden_layers must be a tuple or list, not {self.hidden_layers!r}")
        n_epochs = check_integer("max_iter", self.max_iter)
        learning_rate = check_number("learning_rate_init", self.learning_rate_init, 0)
        schedule = 1 - np.arange(n_epochs) / n_epochs if has_rate_decay else np.ones(n_epochs)
        if np.ptp(sample_weight) > 0:
            X, targets, sample_weight = _split_heavy_samples(X, targets, sample_weight)
        is_weighted = np.ptp(sample_weight) > 0

        self._standardization = None
        if check_flag("standardize", self.standardize):
            # All the pixels of the images are standardized together, as one column.
            columns = X if self.input_shape is None else X.reshape(-1, 1)
            row_weights = sample_weight.repeat(len(columns) // len(X)) if is_weighted else None
            self._standardization = fit_standardization(columns, row_weights)

        hidden_layers = [
            layer if isinstance(layer, Layer) else Dense(layer) for layer in self.hidden_layers
        ]
        rng = generator(self.random_state)
        self.network_ = Sequential(
            self.n_features_in_ if self.input_shape is None else self.input_shape,
            [*hidden_layers, Dense(targets.shape[1], output_activation)],
            init=self.init,
            random_state=rng,
        )
        losses = train(
            self.network_,
            self._standardize_features(X),
            targets,
            n_epochs=n_epochs,
            learning_rate=(learning_rate * schedule).tolist(),
            damping=self.damping,
            momentum=self.momentum,
            batch_size=self.batch_size,
            loss=loss,
            shuffle=self.shuffle,
            sample_weight=sample_weight if is_weighted else None,
            random_state=rng,
        )
        self.loss_curve_ = list(show_progress(losses, n_epochs, hidden=not self.verbose))
        if self.loss_curve_[-1] > _MAX_LOSS_RATIO * self.loss_curve_[0]:
            raise FloatingPointError(
                f"Training diverged: the loss rose from {self.loss_curve_[0]:.3g} to "
                f"{self.loss_curve_[-1]:.3g}. Lower learning_rate_init={learning_rate:g}."
            )
        self.n_iter_ = n_epochs

    def _compute_outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "network_")
        X = validate_data(self, X, reset=False, **_INPUT_FORMAT)
        return self.network_.outputs(self._standardize_features(X)).astype(np.float64)

    def _standardize_features(self, X: np.ndarray) -> np.ndarray:
        return X if self._standardization is None else self._standardization.transform(X)


def _split_heavy_samples(
    X: np.ndarray, targets: np.ndarray, sample_weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Replace each heavy sample by copies that divide its weight. Drop samples of weight zero."""
    relative_weights = sample_weight / sample_weight[sample_weight > 0].mean()
    copy_counts = np.ceil(relative_weights / _MAX_RELATIVE_WEIGHT).astype(int)
    rows = np.repeat(np.arange(len(X)), copy_counts)
    return X[rows], targets[rows], sample_weight[rows] / copy_counts[rows]


class NetworkClassifier(ClassifierMixin, _NetworkEstimator):
    """A feedforward neural network classifier, with one output unit for each class.

    Parameters
    ----------
    hidden_layers : sequence of `Dense`, `Convolution`, `Subsampling` or int, default=(100,)
        The hidden layers. An integer stands for a `Dense` layer of that many units.
    input_shape : (rows, columns) or (rows, columns, maps), optional
        The shape of the image in a row of ``X``. A `Convolution` needs it.
    standardize : bool, default=True
        Whether to give zero mean and unit variance to each feature, or to the images as a whole.
    loss : {"log_loss", "squared_error"}, default="log_loss"
        Softmax outputs with cross-entropy, or scaled tanh outputs with targets of ±1.
    learning_rate_init : float, default=0.02
        The learning rate, which stays constant.
    max_iter : int, default=100
        The number of epochs. There is no early stopping.
    damping : float, optional
        If given, the damping of the diagonal Levenberg-Marquardt method. See `train`.
    momentum : float, default=0.9
        The fraction of each step that is added to the next.
    batch_size : int, default=16
        The number of samples in each update.
    shuffle : bool, default=True
        Whether to reorder the samples for each epoch.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's samples.
    init : {"fan_in", "root_fan_in"}, default="root_fan_in"
        The scale of the initial weights. See `Sequential`.
    random_state : int, Generator or None, default=None
        Seeds the initial weights and the training.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    network_ : Sequential
        The trained network, whose inputs are the standardized features.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    loss_curve_ : list of float
        The mean training loss during each epoch.
    n_iter_ : int
        The number of epochs.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(400, noise=0.1, random_state=0)
    >>> NetworkClassifier(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95
    True
    """

    def __init__(
        self,
        hidden_layers: Sequence[Layer | int] = (100,),
        *,
        input_shape: Sequence[int] | None = None,
        standardize: bool = True,
        loss: str = "log_loss",
        learning_rate_init: float = 0.02,
        max_iter: int = 100,
        damping: float | None = None,
        momentum: float = 0.9,
        batch_size: int = 16,
        shuffle: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        init: str = "root_fan_in",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layers = hidden_layers
        self.input_shape = input_shape
        self.standardize = standardize
        self.loss = loss
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.damping = damping
        self.momentum = momentum
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.class_weight = class_weight
        self.init = init
        self.random_state = random_state
        self.verbose = verbose

    @reset_on_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new network on the weighted mean of the samples' losses.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            Their class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights, which are equal by default.

        Returns
        -------
        self
            The fitted classifier.
        """
        features, labels = validate_data(self, X, y, **_INPUT_FORMAT)
        self.classes_, labels = encode_labels(labels)
        weights = check_sample_weight(sample_weight, len(labels))
        weights = apply_class_weight(self.class_weight, self.classes_, labels, weights)
        if self.loss == "log_loss":
            activation = "identity"
            targets = one_hot(labels, len(self.classes_))
        else:
            activation = "scaled_tanh"
            targets = one_hot(labels, len(self.classes_), off=-1)
        self._fit_network(features, targets, weights, activation, self.loss, has_rate_decay=False)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute each class's output.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The outputs. With two classes, the second output minus the first.
        """
        outputs = self._compute_outputs(X)
        return outputs[:, 1] - outputs[:, 0] if outputs.shape[1] == 2 else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class with the highest output.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class labels.
        """
        outputs = self._compute_outputs(X)
        return select_classes(self.classes_, outputs)

    @available_if(lambda self: self.loss == "log_loss")
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Estimate each class's probability. Available only with ``loss="log_loss"``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The softmax of the outputs, in the order of `classes_`.
        """
        return softmax(self._compute_outputs(X), axis=1)


class NetworkRegressor(MultiOutputMixin, RegressorMixin, _NetworkEstimator):
    """A feedforward neural network regressor, with one linear output for each target.

    It minimizes the squared error of the standardized targets, so their offset and unit do not
    matter.

    Parameters
    ----------
    hidden_layers : sequence of `Dense`, `Convolution`, `Subsampling` or int, default=(100,)
        The hidden layers. An integer stands for a `Dense` layer of that many units.
    input_shape : (rows, columns) or (rows, columns, maps), optional
        The shape of the image in a row of ``X``. A `Convolution` needs it.
    standardize : bool, default=True
        Whether to give zero mean and unit variance to each feature, or to the images as a whole.
    learning_rate_init : float, default=0.01
        The first epoch's learning rate. It decays linearly toward zero, which averages out the
        noise of the last updates.
    max_iter : int, default=100
        The number of epochs. There is no early stopping.
    damping : float, optional
        If given, the damping of the diagonal Levenberg-Marquardt method. See `train`.
    momentum : float, default=0.9
        The fraction of each step that is added to the next.
    batch_size : int, default=16
        The number of samples in each update.
    shuffle : bool, default=True
        Whether to reorder the samples for each epoch.
    init : {"fan_in", "root_fan_in"}, default="root_fan_in"
        The scale of the initial weights. See `Sequential`.
    random_state : int, Generator or None, default=None
        Seeds the initial weights and the training.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    network_ : Sequential
        The trained network, which maps standardized features to standardized targets.
    loss_curve_ : list of float
        Half the mean squared error of the standardized targets during each epoch.
    n_iter_ : int
        The number of epochs.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 400)[:, None]
    >>> y = 5000 + 100 * np.sin(X[:, 0])
    >>> NetworkRegressor(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    def __init__(
        self,
        hidden_layers: Sequence[Layer | int] = (100,),
        *,
        input_shape: Sequence[int] | None = None,
        standardize: bool = True,
        learning_rate_init: float = 0.01,
        max_iter: int = 100,
        damping: float | None = None,
        momentum: float = 0.9,
        batch_size: int = 16,
        shuffle: bool = True,
        init: str = "root_fan_in",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layers = hidden_layers
        self.input_shape = input_shape
        self.standardize = standardize
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.damping = damping
        self.momentum = momentum
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.init = init
        self.random_state = random_state
        self.verbose = verbose

    @reset_on_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new network on the weighted mean of the samples' squared errors.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Their targets.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights, which are equal by default.

        Returns
        -------
        self
            The fitted regressor.
        """
        features, y = validate_data(self, X, y, multi_output=True, **_INPUT_FORMAT)
        targets = check_finite_array("y", y).reshape(len(features), -1)
        weights = check_sample_weight(sample_weight, len(features))
        self._target_standardization = fit_standardization(targets, weights)
        targets = self._target_standardization.transform(targets)
        self._fit_network(
            features, targets, weights, "identity", "squared_error", has_rate_decay=True
        )
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the targets, in the units of `y`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions: a vector, if there is one target.
        """
        outputs = self._compute_outputs(X)
        mean, scale = self._target_standardization
        # A constant target has an infinite scale, and is predicted exactly.
        predictions = mean + outputs * np.where(np.isinf(scale), 0, scale)
        return predictions[:, 0] if len(mean) == 1 else predictions
