"""Rules on a line that change label at a few cuts, fitted exactly by dynamic programming."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.parameters import check_integer


class StepRule(NamedTuple):
    """A piecewise-constant classifier on the real line.

    Attributes
    ----------
    first : int
        The label, 0 or 1, at the far left.
    cuts : ndarray of shape (n_cuts,)
        The sorted thresholds. The label flips just after each.

    Examples
    --------
    >>> StepRule(0, np.array([1.5])).predict([1, 2]).tolist()
    [0, 1]
    """

    first: int
    cuts: np.ndarray

    def predict(self, x: ArrayLike) -> np.ndarray:
        """Return the label, 0 or 1, of each point.

        Parameters
        ----------
        x : array-like of shape (n_samples,)
            The points.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return (self.first + np.searchsorted(self.cuts, x)) % 2


def best_step_rules(x: ArrayLike, y: ArrayLike, max_cuts: int) -> list[StepRule]:
    """Minimize the training error for each number of cuts up to `max_cuts`.

    Cuts fall midway between adjacent values of `x`.

    Parameters
    ----------
    x : array-like of shape (n_samples,)
        The points.
    y : array-like of shape (n_samples,)
        Labels, 0 or 1.
    max_cuts : int
        The largest number of cuts.

    Returns
    -------
    list of StepRule
        Entry k has at most k cuts.

    Examples
    --------
    >>> best_step_rules([1, 2, 3, 4], [0, 1, 1, 0], 2)[2].cuts.tolist()
    [1.5, 3.5]
    """
    max_cuts = check_integer("max_cuts", max_cuts, 0)
    points = np.asarray(x, dtype=float)
    labels = np.asarray(y)
    if points.ndim != 1 or not points.size or not np.isfinite(points).all():
        raise ValueError("x must be a flat, non-empty list of finite numbers")
    if labels.shape != points.shape or not np.isin(labels, (0, 1)).all():
        raise ValueError(f"y must hold a 0 or a 1 for each of the {len(points)} points")
    values, ranks = np.unique(points, return_inverse=True)
    # constant_errors[s, i] counts the errors of the label s on the first i values.
    constant_errors = np.array([np.bincount(ranks + 1, labels != s).cumsum() for s in (0, 1)])
    # min_errors[k][s, i] is the least error on those values of at most k cuts, ending in label s.
    min_errors = [constant_errors]
    for _ in range(max_cuts):
        min_errors.append(
            constant_errors + np.minimum.accumulate(min_errors[-1][::-1] - constant_errors, axis=1)
        )
    return [_trace_back(min_errors[: k + 1], values) for k in range(max_cuts + 1)]


def _trace_back(min_errors: list[np.ndarray], values: np.ndarray) -> StepRule:
    end = len(values)
    cuts = []
    label = int(min_errors[-1][:, end].argmin())
    for table in reversed(min_errors[:-1]):
        start = int((table[1 - label, : end + 1] - min_errors[0][label, : end + 1]).argmin())
        if start == 0:
            break
        if start < len(values):
            cuts.append((values[start - 1] + values[start]) / 2)
        end = start
        label = 1 - label
    return StepRule(label, np.array(cuts[::-1]))
