"""Cascade-correlation, a constructive algorithm that adds one hidden unit at a time."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lib._random import Seed, generator
from lib._validation.arrays import check_shape
from lib._validation.classes import select_classes
from lib._validation.estimators import encode_labels, reset_on_fit, validate_data
from lib._validation.parameters import check_integer, check_number
from lib.networks._cascade_phases import WEIGHTS, train_candidates, train_outputs
from lib.networks.targets import one_hot

# Saturated units keep the outputs finite, so diverging weights may never reach infinity.
_DIVERGENCE_THRESHOLD = 1e100


class CascadeCorrelationClassifier(ClassifierMixin, BaseEstimator):
    """A network that adds frozen hidden units until it classifies every training sample.

    Each hidden unit receives the features and all earlier hidden units. Units are logistic, shifted
    to lie in ±0.5, and an output is correct within 0.4 of its target. The defaults are those that
    Fahlman's program suggests for the two spirals. Features should have about unit scale. On noisy
    data, limit `max_units` to avoid overfitting.

    Parameters
    ----------
    max_units : int, default=25
        The maximum number of hidden units.
    n_candidates : int, default=8
        The number of candidates trained for each new hidden unit.
    learning_rate : float, default=1.0
        The factor of quickprop's gradient term for the outputs. It is divided by `n_samples`.
    candidate_learning_rate : float, default=100.0
        The same for the candidates. It is also divided by their number of inputs.
    max_iter : int, default=100
        The maximum number of updates in one phase. A phase also ends when its objective stalls.
    random_state : int, Generator or None, default=None
        Seeds the initial weights.

    Attributes
    ----------
    hidden_weights_ : list of ndarray
        For each hidden unit: its bias, then its weights on the features and the earlier units.
    output_weights_ : list of ndarray of shape (n_outputs, n_inputs)
        The output layer, in the same order, as it was with no hidden unit, with one, and so on.
    solved_ : bool
        Whether every training output ended within 0.4 of its target.
    n_iter_ : int
        The number of epochs, summed over both phases.
    n_crossings_ : int
        Connection crossings, or multiply-adds: two for each trained weight, sample and epoch.
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    References
    ----------
    Fahlman and Lebiere (1990). The cascade-correlation learning architecture. Advances in Neural
    Information Processing Systems 2.

    Examples
    --------
    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> CascadeCorrelationClassifier(random_state=0).fit(X, [0, 1, 1, 0]).predict(X)
    array([0, 1, 1, 0])
    """

    def __init__(
        self,
        max_units: int = 25,
        *,
        n_candidates: int = 8,
        learning_rate: float = 1.0,
        candidate_learning_rate: float = 100.0,
        max_iter: int = 100,
        random_state: Seed = None,
    ) -> None:
        self.max_units = max_units
        self.n_candidates = n_candidates
        self.learning_rate = learning_rate
        self.candidate_learning_rate = candidate_learning_rate
        self.max_iter = max_iter
        self.random_state = random_state

    @reset_on_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Build and train a new network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            Their class labels.

        Returns
        -------
        self
            The fitted classifier.
        """
        features, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = encode_labels(labels)
        max_units = check_integer("max_units", self.max_units, 0)
        max_iter = check_integer("max_iter", self.max_iter)
        learning_rate = check_number("learning_rate", self.learning_rate, 0) / len(features)
        check_number("candidate_learning_rate", self.candidate_learning_rate, 0)
        check_integer("n_candidates", self.n_candidates)

        targets = one_hot(labels, len(self.classes_), -0.5, 0.5)
        if len(self.classes_) == 2:  # one output, for the second class
            targets = targets[:, 1:]
        targets = np.ascontiguousarray(targets.T, float)
        rng = generator(self.random_state)
        activations = _make_input_activations(features)
        errors = np.empty_like(targets)
        state = _initialize_state(len(targets), len(activations), rng)
        self.hidden_weights_: list[np.ndarray] = []
        self.output_weights_: list[np.ndarray] = []
        self.n_iter_ = 0
        self.n_crossings_ = 0

        while True:
            n_epochs, n_wrong = train_outputs(
                state, activations, targets, errors, learning_rate, max_iter
            )
            self._finish_phase(n_epochs, state, errors, "learning_rate")
            self.output_weights_.append(state[WEIGHTS].copy())
            if n_wrong == 0 or len(self.hidden_weights_) == max_units:
                self.solved_ = n_wrong == 0
                return self

            weights, covariances = self._train_hidden_unit(activations, errors, rng)
            self.hidden_weights_.append(weights)
            activations = _append_hidden_unit(activations, weights)
            # Connect the new unit to the outputs, with the sign that cancels their errors.
            state = np.dstack([state, np.zeros(state.shape[:2])])
            state[WEIGHTS, :, -1] = -covariances

    def staged_decision_function(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """Compute `decision_function` as it was with no hidden unit, with one, and so on.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        iterator of ndarray of shape (n_samples,) or (n_samples, n_classes)
            The scores at each stage.
        """
        activations = self._compute_activations(X)
        return (_compute_scores(weights, activations) for weights in self.output_weights_)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute the pre-activation of each output.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The scores. With two classes there is one, which is positive for the second class.
        """
        activations = self._compute_activations(X)
        return _compute_scores(self.output_weights_[-1], activations)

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
        scores = self.decision_function(X)
        return select_classes(self.classes_, scores)

    def _train_hidden_unit(
        self, activations: np.ndarray, errors: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best candidate's weights, and its covariance with each output's error."""
        # Normalized so that one learning rate still works as the error shrinks.
        centered_errors = (errors - errors.mean(axis=1, keepdims=True)) / (errors**2).sum()
        n_inputs, n_samples = activations.shape
        state = _initialize_state(self.n_candidates, n_inputs, rng)
        covariances = np.empty((self.n_candidates, len(errors)))
        workspace = np.empty((2, n_samples))
        learning_rate = float(self.candidate_learning_rate / activations.size)
        max_iter = int(self.max_iter)
        n_epochs = train_candidates(
            state, activations, centered_errors, covariances, workspace, learning_rate, max_iter
        )
        self._finish_phase(n_epochs, state, workspace, "candidate_learning_rate")
        best_index = np.abs(covariances).sum(axis=1).argmax()
        return state[WEIGHTS, best_index], covariances[best_index]

    def _finish_phase(
        self, n_epochs: int, state: np.ndarray, sample_values: np.ndarray, rate_name: str
    ) -> None:
        """Check a phase for divergence, and add its cost to `n_iter_` and `n_crossings_`."""
        if not (np.abs(state).max() < _DIVERGENCE_THRESHOLD and np.isfinite(sample_values).all()):
            raise FloatingPointError(
                f"Training diverged at {rate_name}={getattr(self, rate_name):g}. "
                "Lower it, or scale X to about ±1."
            )
        n_samples = sample_values.shape[1]
        self.n_iter_ += n_epochs
        self.n_crossings_ += 2 * n_epochs * state[WEIGHTS].size * n_samples

    def _compute_activations(self, X: ArrayLike) -> np.ndarray:
        """Return the bias, the features and the hidden units, with one column for each sample."""
        check_is_fitted(self, "solved_")
        activations = _make_input_activations(validate_data(self, X, dtype=np.float64, reset=False))
        for weights in self.hidden_weights_:
            activations = _append_hidden_unit(activations, weights)
        return activations


def _make_input_activations(X: np.ndarray) -> np.ndarray:
    """Return a row of ones for the bias, followed by one row for each feature."""
    return np.ascontiguousarray(np.vstack([np.ones(len(X)), X.T]))


def _append_hidden_unit(activations: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weights = check_shape("each of hidden_weights_", weights, (len(activations),))
    return np.vstack([activations, expit(weights @ activations) - 0.5])


def _compute_scores(weights: np.ndarray, activations: np.ndarray) -> np.ndarray:
    """Apply an output layer, which at an early stage reads only the first rows of `activations`."""
    weights = check_shape("each of output_weights_", weights, (None, None))
    scores = weights @ activations[: weights.shape[1]]
    return scores[0] if len(scores) == 1 else scores.T


def _initialize_state(n_units: int, n_inputs: int, rng: np.random.Generator) -> np.ndarray:
    """Return random weights, stacked on zero previous steps and zero previous gradients."""
    state = np.zeros((3, n_units, n_inputs))
    state[WEIGHTS] = rng.uniform(-1, 1, (n_units, n_inputs))
    return state
