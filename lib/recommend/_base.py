"""The base class of the recommenders: input validation, index encoding and ranking."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from lib._numerics.conditioning import choose_offset
from lib._validation.arrays import check_shape, convert_to_pandas
from lib._validation.estimators import reset_on_fit
from lib._validation.parameters import check_integer
from lib.recommend._ratings import ITEM, UNSEEN, USER, Ratings, argsort_groups

_MAX_RATING = 1e6  # the solvers work in single precision, with high powers of the ratings


class Recommender(RegressorMixin, BaseEstimator):
    """A regressor on (user, item) pairs. Subclasses implement `_fit` and `_predict` on indices."""

    _offset = 0.0  # subtracted from the ratings before they are cast to single precision

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the model to observed ratings.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_ratings, n_columns)
            The first column identifies the user, and the second the item.
        y : array-like of shape (n_ratings,)
            The ratings.

        Returns
        -------
        self
        """
        columns = self._extract_columns(X)
        n_ratings = len(columns[USER])
        if np.shape(y) != (n_ratings,):
            raise ValueError(
                f"y must hold one rating for each of the {n_ratings} rows of X, "
                f"not have shape {np.shape(y)}"
            )
        values = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        self._offset = self._choose_offset(values)
        values = values - self._offset
        if np.abs(values).max() > _MAX_RATING:
            raise ValueError(f"y has a value beyond ±{_MAX_RATING:g}; scale it down")
        values = values.astype(np.float32)

        codes, self._categories = zip(*(column.factorize() for column in columns), strict=True)
        self._n_users = len(self._categories[USER])
        self._n_items = len(self._categories[ITEM])
        order, indptr = argsort_groups(codes[USER], self._n_users)
        keys = np.array([indices.astype(np.int32)[order] for indices in codes])
        self._ratings = Ratings(keys, values[order], indptr)
        self._prediction_range = (float(values.min()), float(values.max()))
        self._fit(self._ratings)
        self.users_ = self._categories[USER]
        self.items_ = self._categories[ITEM]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict ratings. An unseen user or item is treated as an average one.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_pairs, n_columns)
            The users and items, as for `fit`.

        Returns
        -------
        ndarray of shape (n_pairs,)
        """
        check_is_fitted(self)
        columns = zip(self._categories, self._extract_columns(X), strict=True)
        keys = np.array([categories.get_indexer(column) for categories, column in columns])
        return np.clip(self._predict(keys), *self._prediction_range).astype(float) + self._offset

    def recommend(self, user: Any, n: int = 10) -> list[Any]:
        """Rank the items that a user has not rated.

        Parameters
        ----------
        user : hashable
            The user's identifier.
        n : int, default=10
            The maximum number of items to return.

        Returns
        -------
        list
            The identifiers of the top items, highest score first.
        """
        check_is_fitted(self)
        if not isinstance(user, Hashable):
            raise ValueError(f"user must name one user, not be a {type(user).__name__}")
        user_index = self._categories[USER].get_indexer([user])[0]
        keys = np.full((len(self._categories), self._n_items), UNSEEN)
        keys[USER] = user_index
        keys[ITEM] = np.arange(self._n_items)
        ranking = np.argsort(-self._predict(keys), kind="stable")
        if user_index != UNSEEN:
            start, stop = self._ratings.indptr[user_index : user_index + 2]
            ranking = ranking[~np.isin(ranking, self._ratings.keys[ITEM, start:stop])]
        return self._categories[ITEM][ranking[: check_integer("n", n)]].tolist()

    def _choose_offset(self, values: np.ndarray) -> float:
        return float(choose_offset(values.min(), values.max()))

    def _check_tables(
        self, user_attribute: str, item_attribute: str, dtype: type
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the two attributes, if they have a row for each user or item and for `UNSEEN`."""
        user_shape = (self._n_users + 1, None)
        user_table = check_shape(user_attribute, getattr(self, user_attribute), user_shape, dtype)
        item_shape = (self._n_items + 1, user_table.shape[1])
        item_table = check_shape(item_attribute, getattr(self, item_attribute), item_shape, dtype)
        return user_table, item_table

    def _extract_columns(self, X: Any, n_columns: int = 2) -> list[pd.Index]:
        """Return the first `n_columns` columns of `X`, which must have no missing values."""
        if sparse.issparse(X):
            raise ValueError(
                "X must list a user and an item in each row. For a sparse table of ratings, "
                "pass np.transpose(table.tocoo().coords), with table.tocoo().data as y."
            )
        table = pd.DataFrame(convert_to_pandas(X), copy=False)
        if table.shape[1] < n_columns or not len(table):
            names = ", ".join(["user", "item", "occasion"][:n_columns])
            raise ValueError(
                f"X needs one or more rows and the columns {names}, but has shape {table.shape}"
            )
        columns = [pd.Index(table.iloc[:, index]) for index in range(n_columns)]
        if any(column.hasnans for column in columns):
            raise ValueError(f"the first {n_columns} columns of X must have no missing values")
        return columns

    def _fit(self, ratings: Ratings) -> None:
        raise NotImplementedError

    def _predict(self, keys: np.ndarray) -> np.ndarray:
        raise NotImplementedError
