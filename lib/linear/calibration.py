"""Probability calibration: Platt scaling, isotonic regression and reliability diagrams."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import check_array, check_consistent_length

from lib._jit import jit
from lib._validation.arrays import check_binary
from lib._validation.parameters import check_integer
from lib.linear.logistic import LogisticRegression


class Sigmoid(NamedTuple):
    """The logistic function of ``slope * score + intercept``."""

    slope: float
    intercept: float

    def __call__(self, scores: ArrayLike) -> np.ndarray:
        """Map `scores` to probabilities of the same shape."""
        return expit(self.slope * np.asarray(scores) + self.intercept)


class IsotonicFunction(NamedTuple):
    """A non-decreasing, piecewise linear function from scores to probabilities.

    It is constant between the two `scores` of each block, and linear between blocks.
    """

    scores: np.ndarray
    probabilities: np.ndarray

    def __call__(self, scores: ArrayLike) -> np.ndarray:
        """Map `scores` to probabilities of the same shape."""
        return np.interp(np.asarray(scores), self.scores, self.probabilities)


def platt_scaling(scores: ArrayLike, outcomes: ArrayLike) -> Sigmoid:
    """Fit a sigmoid from scores to probabilities by maximum likelihood.

    As Platt advised, each of n samples with one outcome has the soft target (n + 1) / (n + 2), so
    that scores which separate the outcomes still give a finite slope.

    Parameters
    ----------
    scores : array-like of shape (n_samples,)
        A classifier's outputs on held-out samples.
    outcomes : array-like of shape (n_samples,)
        The true labels, 0 or 1.

    Returns
    -------
    Sigmoid
        A callable from scores to probabilities, with fields `slope` and `intercept`.

    Examples
    --------
    >>> platt_scaling([-1, -1, 1, 1], [0, 0, 1, 1])([-1, 0, 1]).round(2)
    array([0.25, 0.5 , 0.75])
    """
    values, is_positive = _check_scores_and_outcomes(scores, outcomes)
    n_positive = is_positive.sum()
    n_negative = (~is_positive).sum()
    targets = np.where(is_positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    # Each sample appears once with each label, weighted by its soft target.
    duplicated = np.tile(values, 2)[:, None]
    labels = np.repeat([1, 0], len(values))
    model = LogisticRegression(C=math.inf, tol=1e-5)
    model.fit(duplicated, labels, np.concatenate([targets, 1 - targets]))
    return Sigmoid(float(model.coef_[0, 0]), float(model.intercept_[0]))


def isotonic_regression(scores: ArrayLike, outcomes: ArrayLike) -> IsotonicFunction:
    """Fit a non-decreasing function from scores to probabilities by least squares.

    Parameters
    ----------
    scores : array-like of shape (n_samples,)
        A classifier's outputs on held-out samples.
    outcomes : array-like of shape (n_samples,)
        The true labels, 0 or 1.

    Returns
    -------
    IsotonicFunction
        A callable that interpolates between its fields `scores` and `probabilities`.

    Examples
    --------
    >>> isotonic_regression([1, 2, 3, 4], [0, 1, 0, 1])([1, 2, 3, 4])
    array([0. , 0.5, 0.5, 1. ])
    """
    values, is_positive = _check_scores_and_outcomes(scores, outcomes)
    unique_scores, inverse = np.unique(values, return_inverse=True)
    positive_counts = np.bincount(inverse, is_positive)
    block_sizes = np.bincount(inverse).astype(float)
    starts = np.arange(len(unique_scores))
    n_blocks = _pool_adjacent_violators(positive_counts, block_sizes, starts)
    ends = np.append(starts[1:n_blocks], len(unique_scores)) - 1
    knots = np.column_stack([starts[:n_blocks], ends]).ravel()
    return IsotonicFunction(
        unique_scores[knots], np.repeat(positive_counts[:n_blocks] / block_sizes[:n_blocks], 2)
    )


@jit
def _pool_adjacent_violators(
    positive_counts: np.ndarray, block_sizes: np.ndarray, starts: np.ndarray
) -> int:
    """Merge blocks in place until their positive rates increase, and return their number."""
    last = 0
    for block in range(1, len(positive_counts)):
        last += 1
        positive_counts[last] = positive_counts[block]
        block_sizes[last] = block_sizes[block]
        starts[last] = block
        while (
            last
            and positive_counts[last - 1] / block_sizes[last - 1]
            >= positive_counts[last] / block_sizes[last]
        ):
            positive_counts[last - 1] += positive_counts[last]
            block_sizes[last - 1] += block_sizes[last]
            last -= 1
    return last + 1


def reliability(probabilities: ArrayLike, outcomes: ArrayLike, n_bins: int = 10) -> np.ndarray:
    """Compute the points of a reliability diagram, with quantile bins.

    The bins hold about equally many samples; ties can leave fewer than `n_bins`.

    Parameters
    ----------
    probabilities : array-like of shape (n_samples,)
        The predicted probabilities of outcome 1.
    outcomes : array-like of shape (n_samples,)
        The true labels, 0 or 1.
    n_bins : int
        The maximum number of bins.

    Returns
    -------
    ndarray of shape (4, n_nonempty_bins)
        Each bin's mean probability, its observed positive rate, and the lower and upper ends of
        Wilson's 95% interval for that rate.
    """
    values, is_positive = _check_scores_and_outcomes(probabilities, outcomes)
    edges = np.quantile(values, np.linspace(0, 1, check_integer("n_bins", n_bins) + 1)[1:-1])
    _, bins, counts = np.unique(edges.searchsorted(values), return_inverse=True, return_counts=True)
    rate = np.bincount(bins, is_positive) / counts
    z_squared = 1.96**2
    center = (counts * rate + z_squared / 2) / (counts + z_squared)
    half_width = np.sqrt(z_squared * (counts * rate * (1 - rate) + z_squared / 4)) / (
        counts + z_squared
    )
    interval = np.minimum(center - half_width, rate), np.maximum(center + half_width, rate)
    return np.array([np.bincount(bins, values) / counts, rate, *interval])


def _check_scores_and_outcomes(
    scores: ArrayLike, outcomes: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    values = check_array(scores, dtype=np.float64, ensure_2d=False, input_name="scores")
    is_positive = check_binary("outcomes", np.asarray(outcomes))
    if values.ndim != 1 or is_positive.ndim != 1:
        raise ValueError("scores and outcomes must be vectors")
    check_consistent_length(values, is_positive)
    return values, is_positive
