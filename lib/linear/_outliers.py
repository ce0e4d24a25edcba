"""A guard against extreme values, such as a sentinel of 999999999, that stall Newton's method.

Such a row dominates its column's curvature long after its own loss is negligible. The predicted
decrease is then tiny, and the solver stops with a coefficient near zero. So the row is left out,
and restored only if it has a loss at the solution: a row with none cannot move the optimum.
"""

from typing import Any

import numpy as np
from scipy import sparse

_SAMPLE_SIZE = 32
_MIN_DEVIATION = 1e4  # in interquartile ranges
_DECISIVE_MARGIN = 30  # in logits; beyond it, a row's loss and gradient are negligible


def find_dominant_rows(X: Any, coef: np.ndarray) -> np.ndarray:
    """Return the rows with an extreme value in a column whose coefficients may have stalled."""
    sample = X[:: 1 + X.shape[0] // _SAMPLE_SIZE]
    columns = np.arange(X.shape[1])
    if sparse.issparse(X):  # a column that is mostly zero has no interquartile range
        columns = np.flatnonzero(np.bincount(sample.indices) > sample.shape[0] // 4)
        sample = sample[:, columns].toarray()
    sample = np.sort(sample, axis=0).astype(np.float64)
    lower = sample[len(sample) // 4]
    max_deviation = _MIN_DEVIATION * (sample[-1 - len(sample) // 4] - lower)
    max_logit = np.abs(coef[:, columns]).max(axis=0) * max_deviation
    is_suspect = (max_deviation > 0) & (max_logit < _DECISIVE_MARGIN)
    values = X[:, columns[is_suspect]]
    deviations = (values.toarray() if sparse.issparse(X) else values) - lower[is_suspect]
    return np.flatnonzero((np.abs(deviations) > max_deviation[is_suspect]).any(axis=1))


def has_negligible_loss(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `scores` in which the label leads by a decisive margin."""
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    label_scores = np.take_along_axis(scores, labels[:, None], axis=1)
    return np.count_nonzero(scores > label_scores - _DECISIVE_MARGIN, axis=1) == 1
