"""The baseline predictor, and user-based and item-based collaborative filtering."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from lib._validation.parameters import check_integer, check_number
from lib.recommend._base import Recommender
from lib.recommend._ratings import ITEM, UNSEEN, USER, Biases, Ratings, argsort_groups

_N_BIAS_ITERATIONS = 5
_N_PSEUDO_RATINGS = 10  # added to each item's norm
_MAX_BATCH_ENTRIES = 2**21  # in a dense block of similarities


class Baseline(Recommender):
    """The mean rating, plus a bias for the user and one for the item.

    Attributes
    ----------
    users_, items_ : pandas.Index
        The identifiers seen in training.

    Examples
    --------
    >>> Baseline().fit([["ann", "jaws"], ["bob", "up"]], [2, 5]).recommend("someone new")
    ['up', 'jaws']
    """

    def _fit(self, ratings: Ratings) -> None:
        self._biases = Biases(ratings)
        for _ in range(_N_BIAS_ITERATIONS):
            self._biases.update_offsets(ratings.keys, ratings.values)

    def _predict(self, keys: np.ndarray) -> np.ndarray:
        return self._biases.predict(keys)


class _BaseNeighbors(Baseline):
    """The baseline, plus a similarity-weighted mean of the neighbors' residuals."""

    def __init__(self, n_neighbors: int = 200, *, shrinkage: float = 0.5) -> None:
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage

    def _fit(self, ratings: Ratings) -> None:
        check_integer("n_neighbors", self.n_neighbors)
        check_number("shrinkage", self.shrinkage, 0)
        super()._fit(ratings)
        shape = (self._n_users, self._n_items)
        residuals = ratings.values - self._biases.predict(ratings.keys)
        self._residuals = sparse.csr_array((residuals, ratings.keys), shape)
        self._counts = sparse.csr_array((np.ones_like(ratings.values), ratings.keys), shape)

    def _predict(self, keys: np.ndarray) -> np.ndarray:
        predictions = super()._predict(keys)
        known = np.flatnonzero((keys != UNSEEN).all(axis=0))
        # Group the queries by user, since one sparse product scores all of a user's items.
        order, indptr = argsort_groups(keys[USER, known], self._n_users)
        for user in np.flatnonzero(np.diff(indptr)).tolist():
            rows = known[order[indptr[user] : indptr[user + 1]]]
            sums, weights = self._sum_neighbor_residuals(user)
            predictions[rows] += (sums / (weights + self.shrinkage))[keys[ITEM, rows]]
        return predictions

    def _sum_neighbor_residuals(self, user: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each item's weighted sum of residuals, and the sum of those weights."""
        raise NotImplementedError

    def _select_neighbors(self, similarities: Any, first_index: int) -> Any:
        """Keep the `n_neighbors` largest positive similarities in each row.

        Row i belongs to ``first_index + i``, which is excluded from its own neighbors.
        """
        dense = similarities.toarray()
        np.fill_diagonal(dense[:, first_index:], 0)
        order = np.argpartition(-dense, min(self.n_neighbors, dense.shape[1] - 1), axis=1)
        np.put_along_axis(dense, order[:, self.n_neighbors :], 0, axis=1)
        return sparse.csr_array(np.maximum(dense, 0))


class UserNeighbors(_BaseNeighbors):
    """`Baseline`, corrected by the most similar users' residuals for the item.

    A residual is a rating minus its baseline, and similarity is the cosine between two users'
    residuals. The neighbors are searched for at each query.

    Parameters
    ----------
    n_neighbors : int, default=200
        The maximum number of neighbors.
    shrinkage : float, default=0.5
        The weight of an extra neighbor whose residual is zero.

    Attributes
    ----------
    users_, items_ : pandas.Index
        The identifiers seen in training.

    Examples
    --------
    >>> X = [["ann", "jaws"], ["ann", "up"], ["bob", "jaws"], ["bob", "up"], ["cy", "jaws"]]
    >>> UserNeighbors().fit(X, [5, 1, 1, 5, 5]).predict([["cy", "up"]]) < 3
    array([ True])
    """

    def _fit(self, ratings: Ratings) -> None:
        super()._fit(ratings)
        self._normalized = normalize(self._residuals)
        self._normalized_by_item = self._normalized.T.tocsr()

    def _sum_neighbor_residuals(self, user: int) -> tuple[np.ndarray, np.ndarray]:
        cosines = self._normalized[user : user + 1] @ self._normalized_by_item
        similarities = self._select_neighbors(cosines, user)
        sums = similarities @ self._residuals
        weights = similarities @ self._counts
        return sums.toarray()[0], weights.toarray()[0]


class ItemNeighbors(_BaseNeighbors):
    """`Baseline`, corrected by the user's own residuals for similar items.

    A residual is a rating minus its baseline. `fit` stores each item's neighbors, so the time of
    a query does not depend on the number of users.

    Parameters
    ----------
    n_neighbors : int, default=200
        The maximum number of neighbors.
    shrinkage : float, default=0.5
        The weight of an extra neighbor whose residual is zero.

    Attributes
    ----------
    users_, items_ : pandas.Index
        The identifiers seen in training.
    similarities_ : sparse array of shape (n_items, n_items)
        Each row holds the cosine similarities of an item's neighbors, in the order of ``items_``.

    Examples
    --------
    >>> X = [["ann", "jaws"], ["ann", "alien"], ["bob", "jaws"], ["bob", "alien"], ["cy", "jaws"]]
    >>> model = ItemNeighbors().fit(X, [5, 5, 1, 1, 5])
    >>> model.similarities_.toarray() > 0
    array([[False,  True],
           [ True, False]])
    """

    def _fit(self, ratings: Ratings) -> None:
        super()._fit(ratings)
        # Without this, two items that share their only rater would have a similarity of 1.
        regularization = _N_PSEUDO_RATINGS * self._residuals.data.var()
        norms = np.sqrt(self._residuals.power(2).sum(axis=0) + regularization)
        normalized = self._residuals @ sparse.diags_array(1 / np.where(norms > 0, norms, 1))
        by_item = normalized.T.tocsr()
        batches = gen_batches(self._n_items, max(1, _MAX_BATCH_ENTRIES // self._n_items))
        self.similarities_ = sparse.vstack(
            [self._select_neighbors(by_item[batch] @ normalized, batch.start) for batch in batches]
        )

    def _sum_neighbor_residuals(self, user: int) -> tuple[np.ndarray, np.ndarray]:
        sums = self._residuals[user : user + 1] @ self.similarities_
        weights = self._counts[user : user + 1] @ self.similarities_
        return sums.toarray()[0], weights.toarray()[0]
