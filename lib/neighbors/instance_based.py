"""The instance-based learning algorithms IB1, IB2 and IB3."""

from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted

from lib._numerics.scaling import is_constant_range
from lib._random import Seed, generator
from lib._validation.arrays import check_shape
from lib._validation.classes import check_classes
from lib._validation.encoding import FeatureEncoder
from lib._validation.estimators import encode_labels, reset_on_fit
from lib._validation.parameters import check_number, check_option
from lib.neighbors._instance_selection import find_nearest, is_acceptable, select_instances

_BATCH_SIZE = 1024  # rows between returns to Python, so that Ctrl-C can interrupt


class InstanceBasedClassifier(ClassifierMixin, BaseEstimator):
    """Nearest-neighbor classification from instances selected in one pass: IB1, IB2 or IB3.

    Numeric features are scaled to their training range. A different category, or a missing value on
    either side, counts as a whole range. Samples are processed in order, so shuffle data that are
    sorted by class.

    Parameters
    ----------
    algorithm : {"IB1", "IB2", "IB3"}
        IB1 stores every sample, and IB2 those that it misclassifies. IB3 is IB2 with a record of
        each stored instance's accuracy, and classifies only with the acceptable instances.
    accept_confidence, drop_confidence : float
        IB3 accepts an instance whose accuracy is above its class's frequency, and drops one whose
        accuracy is below, when their two-sided intervals at this confidence do not overlap.
    categorical_features : "from_dtype", "all", None, or column names, indices or a mask
        By default, the columns of a DataFrame that are not numeric.
    random_state : int, Generator or None
        Until some instance is acceptable, IB3 classifies with a random one.

    Attributes
    ----------
    stored_indices_ : ndarray of shape (n_stored,)
        The training indices of the instances stored at the end of the pass.
    prototype_indices_ : ndarray of shape (n_prototypes,)
        Those used to classify: for IB3 the acceptable ones, or all if none is.
    records_ : ndarray of shape (n_stored, 2)
        IB3's count of each stored instance's successes and trials.

    References
    ----------
    Aha, Kibler and Albert (1991). Instance-based learning algorithms. Machine Learning 6, 37-66.

    Examples
    --------
    >>> model = InstanceBasedClassifier("IB2").fit([[0], [1], [9], [8]], ["a", "a", "b", "b"])
    >>> model.prototype_indices_.tolist(), model.predict([[6]]).tolist()
    ([0, 2], ['b'])
    """

    def __init__(
        self,
        algorithm: str = "IB3",
        *,
        accept_confidence: float = 0.9,
        drop_confidence: float = 0.75,
        categorical_features: Any = "from_dtype",
        random_state: Seed = None,
    ) -> None:
        self.algorithm = algorithm
        self.accept_confidence = accept_confidence
        self.drop_confidence = drop_confidence
        self.categorical_features = categorical_features
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Select the instances to store, in one pass over the samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The class labels.

        Returns
        -------
        self
            The fitted estimator.
        """
        algorithm = check_option("algorithm", self.algorithm, ("IB1", "IB2", "IB3"))
        z = (
            self._get_critical_value("accept_confidence"),
            self._get_critical_value("drop_confidence"),
        )
        self._encoder = FeatureEncoder(self.categorical_features)
        X, targets = self._encoder.fit(self, X, y)
        classes, labels = encode_labels(targets)
        self._minimum = np.fmin.reduce(X, axis=0)
        maximum = np.fmax.reduce(X, axis=0)
        is_constant = is_constant_range(self._minimum, maximum)
        self._range = np.where(is_constant, np.inf, maximum - self._minimum)
        X = self._scale_features(X)
        records = np.zeros((len(X), 2), np.intp)

        if algorithm == "IB1":
            stored = np.arange(len(X))
        else:
            stored = self._select_instances(X, labels, records, z if algorithm == "IB3" else None)
        self.stored_indices_ = stored
        self.prototype_indices_ = stored
        self.records_ = records[stored]
        if algorithm == "IB3":
            class_counts = np.bincount(labels)[labels]
            is_accepted = [is_acceptable(records[i], class_counts[i], len(X), z[0]) for i in stored]
            self.prototype_indices_ = stored[is_accepted] if any(is_accepted) else stored
        self._prototypes = X[self.prototype_indices_]
        self._labels = labels[self.prototype_indices_]
        self.classes_ = classes
        self._n_classes = len(classes)
        return self

    def retrieve(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Find each sample's nearest prototype, the earliest among ties.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        distances : ndarray of shape (n_samples,)
            The distance to the prototype.
        indices : ndarray of shape (n_samples,)
            Its index in the training set.
        """
        distances, nearest = self._find_nearest(X)
        return distances, check_shape(
            "prototype_indices_", self.prototype_indices_, (len(self._prototypes),), np.intp
        )[nearest]

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each sample's nearest prototype.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        _, nearest = self._find_nearest(X)
        return check_classes(self.classes_, self._n_classes)[self._labels[nearest]]

    def _find_nearest(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self, "classes_")
        X = self._scale_features(self._encoder.transform(self, X))
        is_categorical = self._encoder.is_categorical
        squared_distances = np.empty(len(X))
        nearest = np.empty(len(X), np.intp)
        for rows in gen_batches(len(X), _BATCH_SIZE):
            find_nearest(
                X[rows], self._prototypes, is_categorical, squared_distances[rows], nearest[rows]
            )
        return np.sqrt(squared_distances), nearest

    def _get_critical_value(self, name: str) -> float:
        """Return the two-sided normal critical value for the confidence parameter `name`."""
        return NormalDist().inv_cdf((1 + check_number(name, getattr(self, name), 0, 1)) / 2)

    def _scale_features(self, X: np.ndarray) -> np.ndarray:
        return (X - self._minimum) / self._range

    def _select_instances(
        self, X: np.ndarray, labels: np.ndarray, records: np.ndarray, z: tuple[float, float] | None
    ) -> np.ndarray:
        draws = generator(self.random_state).random(len(X))
        stored = np.empty(0, np.intp)
        for rows in gen_batches(len(X), _BATCH_SIZE):
            stored = select_instances(
                X, labels, self._encoder.is_categorical, rows.start, draws[rows], stored, records, z
            )
        return stored
