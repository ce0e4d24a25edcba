"""The Viola-Jones detector: Haar-like features and a cascade of boosted classifiers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lib._random import Seed, generator
from lib._validation.parameters import check_fraction, check_integer
from lib.trees import AdaBoostClassifier
from lib.vision._images import check_windows
from lib.vision.windows import integral_image

# The weight of each rectangle, in the five kinds of feature.
_PATTERNS = ([[1, -1]], [[1], [-1]], [[1, -2, 1]], [[1], [-2], [1]], [[1, -1], [-1, 1]])
_MAX_WINDOW_SIZE = 64
_MIN_NEGATIVES = 10


def rectangle_features(size: int = 24) -> sparse.csr_array:
    """Enumerate the Haar-like features of two, three or four equal rectangles in a window.

    Parameters
    ----------
    size : int, default=24
        The side of the window. There are about ``size**4 / 2`` features, so it may be at most 64,
        which gives 8 million.

    Returns
    -------
    sparse array of shape (n_features, (size + 1) ** 2)
        Each row holds the weights that compute one feature from a flattened `integral_image`.

    References
    ----------
    Viola and Jones (2001). Rapid object detection using a boosted cascade of simple features.
    Conference on Computer Vision and Pattern Recognition.
    """
    if check_integer("size", size, 3) > _MAX_WINDOW_SIZE:
        raise ValueError(f"the window size must be at most {_MAX_WINDOW_SIZE} pixels, not {size}")
    side = size + 1  # of the integral image
    blocks = []
    for pattern in map(np.array, _PATTERNS):
        # Differencing along both axes turns the rectangles' weights into their corners' weights.
        corner_weights = np.diff(np.diff(np.pad(pattern, 1), axis=0), axis=1)
        corner_rows, corner_columns = np.indices(corner_weights.shape).reshape(2, -1)
        rows = _enumerate_coordinates(corner_rows, side)
        columns = _enumerate_coordinates(corner_columns, side)
        indices = (side * rows[:, None] + columns).ravel()
        indptr = np.arange(0, len(indices) + 1, corner_weights.size)
        weights = np.resize(corner_weights, len(indices)).astype(np.float32)
        blocks.append(sparse.csr_array((weights, indices, indptr), (len(indptr) - 1, side**2)))
    return sparse.vstack(blocks, format="csr")


def _enumerate_coordinates(corners: np.ndarray, side: int) -> np.ndarray:
    """Return `corners` along one axis, at every scale and shift that keeps them below `side`."""
    extent = corners.max()
    return np.array(
        [
            shift + scale * corners
            for scale in range(1, side)
            for shift in range(side - scale * extent)
        ]
    )


class Cascade:
    """An attentional cascade of boosted classifiers, any of which can reject a window.

    Each stage is trained on the negatives that the earlier stages accepted, and its threshold is
    lowered to accept nearly all positives. Training ends early if fewer than ten negatives remain.
    Call it on windows for the number of stages that each one passes.

    Parameters
    ----------
    positives : array-like of shape (n_positives, size, size)
        Standardized windows that show the object.
    negatives : array-like of shape (n_negatives, size, size)
        Standardized windows that do not.
    n_rounds : sequence of int, default=(2, 10, 25, 25, 50)
        The number of boosting rounds in each stage.
    detection_rate : float, default=0.995
        The fraction of `positives` that each stage accepts.
    subsample_size : int, default=1500
        The number of random features, and the maximum number of negatives, for each stage.
    random_state : int, Generator or None, default=None
        Seeds the subsampling and the boosting.

    Attributes
    ----------
    features : list of sparse arrays
        The rows of `rectangle_features` that each stage uses.

    References
    ----------
    Viola and Jones (2001). Rapid object detection using a boosted cascade of simple features.
    Conference on Computer Vision and Pattern Recognition.

    Examples
    --------
    >>> positives, negatives = np.random.default_rng(0).normal(size=(2, 50, 8, 8))
    >>> positives[:, 1:3] += 4
    >>> cascade = Cascade(positives, negatives, (2,), subsample_size=200, random_state=0)
    >>> cascade([positives[0], negatives[0]]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        positives: ArrayLike,
        negatives: ArrayLike,
        n_rounds: tuple[int, ...] = (2, 10, 25, 25, 50),
        detection_rate: float = 0.995,
        subsample_size: int = 1500,
        random_state: Seed = None,
    ) -> None:
        if np.ndim(n_rounds) != 1 or not len(n_rounds):
            raise ValueError(f"n_rounds must hold a number for each stage, not {n_rounds!r}")
        n_rounds = tuple(check_integer("each of n_rounds", count) for count in n_rounds)
        size = check_windows("positives", positives).shape[1]
        rng = generator(random_state)
        subsample_size = check_integer("subsample_size", subsample_size)
        miss_rate = 1 - check_fraction("detection_rate", detection_rate)
        all_features = rectangle_features(size)
        self._window_shape = (size, size)
        X_positive = self._integrate_windows("positives", positives)
        X_negative = self._integrate_windows("negatives", negatives)
        self.features: list[sparse.csr_array] = []
        self._stages: list[tuple[AdaBoostClassifier, float]] = []
        for stage_index, n_estimators in enumerate(n_rounds):
            if self._stages and len(X_negative) < _MIN_NEGATIVES:
                break
            negative_indices = rng.permutation(len(X_negative))[:subsample_size]
            X = np.vstack([X_positive, X_negative[negative_indices]])
            y = np.arange(len(X)) < len(X_positive)
            candidates = all_features[rng.permutation(all_features.shape[0])[:subsample_size]]
            classifier = AdaBoostClassifier(n_estimators=n_estimators, random_state=rng)
            stumps: list[Any] = classifier.fit(X @ candidates.T, y).estimators_
            selected = candidates[np.unique([stump.tree_.nodes["feature"][0] for stump in stumps])]
            # Refit on the selected features, so that prediction need compute no others.
            classifier.fit(X @ selected.T, y)
            scores = classifier.predict_proba(X_positive @ selected.T)[:, 1]
            self.features.append(selected)
            self._stages.append((classifier, np.quantile(scores, miss_rate, method="lower")))
            X_negative = X_negative[self._apply_stage(stage_index, X_negative)]

    def __call__(self, windows: ArrayLike) -> np.ndarray:
        """Count the stages that each window passes. A detection passes them all.

        Parameters
        ----------
        windows : array-like of shape (n_windows, size, size)
            Standardized windows.

        Returns
        -------
        ndarray of int, of shape (n_windows,)
        """
        X = self._integrate_windows("windows", windows)
        n_stages_passed = np.zeros(len(X), int)
        remaining = np.arange(len(X))
        for stage_index in range(len(self._stages)):
            if len(remaining):
                remaining = remaining[self._apply_stage(stage_index, X[remaining])]
                n_stages_passed[remaining] += 1
        return n_stages_passed

    def _integrate_windows(self, name: str, windows: ArrayLike) -> np.ndarray:
        """Return the flattened integral image of each window."""
        integrals = integral_image(check_windows(name, windows, self._window_shape))
        return integrals.reshape(len(integrals), -1)

    def _apply_stage(self, index: int, X: np.ndarray) -> np.ndarray:
        """Return a mask of the flattened integral images in `X` that stage `index` accepts."""
        classifier, threshold = self._stages[index]
        return classifier.predict_proba(X @ self.features[index].T)[:, 1] >= threshold
