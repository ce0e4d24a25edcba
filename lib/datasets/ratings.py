"""Ratings of films, real and generated."""

import numpy as np
import pandas as pd

from lib._random import Seed, generator
from lib._validation.parameters import check_integer
from lib.datasets.catalog import read_frame


def load_movielens() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load 100,004 MovieLens ratings. They are not for commercial use.

    Returns
    -------
    ratings : DataFrame
        ``user``, ``movie``, ``rating`` and ``timestamp``, in seconds.
    films : DataFrame
        ``title``, ``year`` and ``genres``, indexed by ``movie``.
    """
    films = read_frame("ratings/movielens_movies.csv.gz").set_index("movie")
    return read_frame("ratings/movielens_ratings.csv.gz"), films


def make_ratings(
    n_ratings: int, n_users: int, n_items: int, random_state: Seed = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw ratings from five latent factors, plus noise of standard deviation 0.8.

    Some items are far more popular than others, and a pair may occur twice.

    Parameters
    ----------
    n_ratings, n_users, n_items : int
        The numbers of ratings, users and items.
    random_state : int, Generator or None
        Seeds the draws.

    Returns
    -------
    pairs : ndarray of shape (n_ratings, 2)
        The user and the item.
    ratings : ndarray of shape (n_ratings,)
        Real numbers with mean 3.5.
    """
    rng = generator(random_state)
    user_factors = rng.normal(0, 0.55, (5, check_integer("n_users", n_users))).astype(np.float32)
    item_factors = rng.normal(0, 0.55, (5, check_integer("n_items", n_items))).astype(np.float32)
    pairs = np.empty((check_integer("n_ratings", n_ratings), 2), np.int32, order="F")
    pairs[:, 0] = rng.integers(n_users, size=n_ratings, dtype=np.int32)
    pairs[:, 1] = n_items * rng.random(n_ratings) ** 2
    ratings = 3.5 + 0.8 * rng.standard_normal(n_ratings, np.float32)
    for user_factor, item_factor in zip(user_factors, item_factors, strict=True):
        ratings += user_factor[pairs[:, 0]] * item_factor[pairs[:, 1]]
    return pairs, ratings
