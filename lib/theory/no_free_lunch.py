"""Off-training-set error over every target function, as in the no-free-lunch theorems."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.parameters import check_integer

MAX_POINTS = 20
MAX_FUNCTIONS = 2**MAX_POINTS
MAX_TRAINING_ROWS = 12  # each labeling of the seen samples costs one run of the learner

Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], ArrayLike]


def all_functions(n_points: int, n_values: int = 2) -> np.ndarray:
    """List every function on a finite domain. More than 2**20 are refused.

    Parameters
    ----------
    n_points : int
        The size of the domain.
    n_values : int
        The size of the range.

    Returns
    -------
    ndarray of shape (n_values ** n_points, n_points)
        Row *i* spells *i* in base `n_values`.

    Examples
    --------
    >>> all_functions(2).tolist()
    [[0, 0], [0, 1], [1, 0], [1, 1]]
    """
    n_points = check_integer("n_points", n_points)
    n_values = check_integer("n_values", n_values, 2)
    if n_points > MAX_POINTS or n_values**n_points > MAX_FUNCTIONS:
        raise ValueError(
            f"{n_points} points with {n_values} values make {n_values}**{n_points} functions; "
            f"the limit is {MAX_FUNCTIONS:,}"
        )
    signed_dtype = np.min_scalar_type(-n_values)  # so that differences of values do not wrap round
    return np.indices((n_values,) * n_points, signed_dtype).reshape(n_points, -1).T


def off_training_errors(learner: Learner, X: ArrayLike, seen: ArrayLike) -> np.ndarray:
    """Return a learner's off-training-set error under every binary target function.

    Targets that agree on the training rows use one run of the learner.

    Parameters
    ----------
    learner : callable
        ``learner(X_seen, labels, X_unseen)`` returns a 0 or 1 for each unseen row.
    X : array-like of shape (n_points, n_features)
        The whole domain, of at most 20 points.
    seen : array-like of int
        The indices of at most 12 training rows.

    Returns
    -------
    ndarray of shape (2 ** n_points,)
        Entry *i* belongs to row *i* of ``all_functions(n_points)``.

    Examples
    --------
    >>> copy_the_label = lambda X_seen, labels, X_unseen: labels
    >>> off_training_errors(copy_the_label, [[0], [1]], seen=[0]).tolist()
    [0.0, 1.0, 1.0, 0.0]
    """
    X = np.asarray(X)
    if X.ndim != 2:
        raise ValueError(f"X needs a row for each sample, but has shape {X.shape}")
    seen = _check_training_rows(seen, len(X))
    targets = all_functions(len(X))
    unseen = np.delete(np.arange(len(X)), seen)
    labelings = itertools.product((0, 1), repeat=len(seen))
    predictions = [np.asarray(learner(X[seen], np.array(y), X[unseen])) for y in labelings]
    if any(g.shape != unseen.shape for g in predictions) or not np.isin(predictions, (0, 1)).all():
        raise ValueError(f"learner must return a 0 or 1 for each of {len(unseen)} unseen samples")
    labeling_of_target = np.ravel_multi_index(tuple(targets.T[seen]), (2,) * len(seen))
    predictions_by_target = np.array(predictions, targets.dtype)[labeling_of_target]
    return (predictions_by_target != targets[:, unseen]).mean(axis=1)


def _check_training_rows(seen: ArrayLike, n_samples: int) -> np.ndarray:
    rows = np.asarray(seen)
    are_rows = rows.ndim == 1 and rows.dtype.kind in "iu" and np.isin(rows, range(n_samples)).all()
    if not are_rows or not 0 < len(np.unique(rows)) == len(rows) < n_samples:
        raise ValueError(f"seen must list some but not all of rows 0 to {n_samples - 1}, once each")
    if len(rows) > MAX_TRAINING_ROWS:
        raise ValueError(f"seen lists {len(rows)} rows; the limit is {MAX_TRAINING_ROWS}")
    return rows
