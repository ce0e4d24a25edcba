"""Hofmann's latent classes: every user belongs in part to each of a few communities."""

import numpy as np
from scipy import sparse, special

from lib._validation.parameters import check_integer, check_number
from lib.parallel import Seed, generator, show_progress
from lib.recommend._base import Ratings
from lib.recommend.neighbors import Baseline


class LatentClasses(Baseline):
    """`Baseline`, plus the opinion of the item in each community, weighted by the user's shares.

    Each rating comes from one community, with Gaussian noise. The fit is by EM.

    Parameters
    ----------
    n_classes : int
    max_iter : int
        Rounds of EM.
    shrinkage : float
        How many ratings at the baseline each community is taken to have given each item.
    random_state : int, Generator or None

    Attributes
    ----------
    shares_, opinions_ : ndarray
        A row for each of ``users_`` or ``items_``, and a last for a new one.
    """

    def __init__(
        self,
        n_classes: int = 10,
        *,
        max_iter: int = 20,
        shrinkage: float = 8.0,
        random_state: Seed = None,
    ) -> None:
        self.n_classes = n_classes
        self.max_iter = max_iter
        self.shrinkage = shrinkage
        self.random_state = random_state

    def _fit(self, ratings: Ratings) -> None:
        classes = check_integer("n_classes", self.n_classes)
        rounds = check_integer("max_iter", self.max_iter)
        shrinkage = check_number("shrinkage", self.shrinkage, 0)
        super()._fit(ratings)
        surprise = (ratings.values - self._biases(ratings.keys))[:, None]
        users, items = ratings.keys
        min_variance = 1e-12 * float(np.ptp(ratings.values) or 1) ** 2
        by_user, by_item = (
            sparse.eye_array(len(names) + 1, format="csr")[numbers].T
            for names, numbers in zip(self._names, ratings.keys, strict=True)
        )
        blame = generator(self.random_state).dirichlet(np.ones(classes), len(self._names[0]))[users]
        for _ in show_progress(range(rounds), rounds):
            shares = by_user @ blame + 1 / classes
            self.shares_ = shares / shares.sum(axis=1, keepdims=True)
            self.opinions_ = by_item @ (blame * surprise) / (by_item @ blame + shrinkage)
            misfit = (surprise - self.opinions_[items]) ** 2
            variance = max(np.vdot(blame, misfit) / len(users), min_variance)
            blame = special.softmax(np.log(self.shares_)[users] - misfit / (2 * variance), axis=1)

    def _predict(self, keys: np.ndarray) -> np.ndarray:
        shares, opinions = self._check_tables(("shares_", "opinions_"), np.float64)
        return super()._predict(keys) + np.vecdot(shares[keys[0]], opinions[keys[1]])
