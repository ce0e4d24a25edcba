"""Ratings in compressed sparse row form, and the bias terms fitted to them."""

from typing import NamedTuple

import numpy as np

from lib._jit import jit

# The rows of `Ratings.keys`. A third row, if there is one, holds the occasion.
USER = 0
ITEM = 1

UNSEEN = -1  # the index of a user or item not seen in training; tables keep a last row for it


class Ratings(NamedTuple):
    """Ratings sorted by user. Those of user u run from ``indptr[u]`` to ``indptr[u + 1]``."""

    keys: np.ndarray  # (2 or 3, n_ratings): the indices of the user, item and occasion
    values: np.ndarray  # (n_ratings,)
    indptr: np.ndarray  # (n_users + 1,)


class Biases:
    """The mean rating, and an offset for each user, item and occasion."""

    def __init__(self, ratings: Ratings) -> None:
        self.mean = float(ratings.values.mean(dtype=float))
        self.offsets = np.zeros((len(ratings.keys), ratings.keys.max() + 2), np.float32)

    def predict(self, keys: np.ndarray) -> np.ndarray:
        """Return the baseline rating for each column of `keys`."""
        return self.mean + np.take_along_axis(self.offsets, keys, axis=1).sum(axis=0)

    def update_offsets(self, keys: np.ndarray, targets: np.ndarray, shrinkage: float = 5.0) -> None:
        """Run one iteration of block coordinate descent, with the L2 penalty `shrinkage`."""
        for offsets, indices in zip(self.offsets, keys, strict=True):
            partial_residuals = targets - self.predict(keys) + offsets[indices]
            sums = np.bincount(indices, partial_residuals, len(offsets))
            offsets[:] = sums / (np.bincount(indices, minlength=len(offsets)) + shrinkage)


@jit(allocates=True)
def argsort_groups(groups: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the stable order that sorts `groups`, and each group's start, by a counting sort."""
    # The counts are shifted by two, so that using the starts as cursors shifts them into position.
    indptr = np.zeros(n_groups + 2, np.int64)
    order = np.empty(len(groups), np.int64)
    for group in groups:
        indptr[group + 2] += 1
    for group in range(n_groups):
        indptr[group + 2] += indptr[group + 1]
    for index, group in enumerate(groups):
        order[indptr[group + 1]] = index
        indptr[group + 1] += 1
    return order, indptr[:-1]
