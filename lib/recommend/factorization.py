"""Matrix factorization for explicit ratings and for implicit feedback."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from lib import parallel
from lib._random import Seed, generator
from lib._validation.parameters import check_flag, check_integer, check_number, check_option
from lib.recommend import _solvers
from lib.recommend._base import Recommender
from lib.recommend._ratings import ITEM, USER, Biases, Ratings, argsort_groups

_ROWS_PER_TASK = 256
_MAX_SERIAL_RATINGS = 20_000


class _Subproblem(NamedTuple):
    """Half of an ALS iteration: solving for the user factors, or for the item factors."""

    order: np.ndarray | slice  # sorts the ratings by their row of `factors`
    indptr: np.ndarray  # where each row's ratings start, in that order
    indices: np.ndarray  # each rating's row of `fixed_factors`, in that order
    factors: np.ndarray
    fixed_factors: np.ndarray


class _BaseFactorization(Recommender):
    """A recommender whose score is the dot product of a user's factors and an item's."""

    n_factors: int
    random_state: Seed
    n_jobs: int | None

    def _initialize_factors(self, std: float, rng: np.random.Generator) -> None:
        """Draw Gaussian factors, with a last row of zeros for an unseen user or item."""
        n_factors = check_integer("n_factors", self.n_factors)
        self.user_factors_ = std * rng.standard_normal((self._n_users + 1, n_factors), np.float32)
        self.item_factors_ = std * rng.standard_normal((self._n_items + 1, n_factors), np.float32)
        self.user_factors_[-1] = 0
        self.item_factors_[-1] = 0

    def _predict(self, keys: np.ndarray) -> np.ndarray:
        users = keys[USER].astype(np.int32)
        items = keys[ITEM].astype(np.int32)
        P, Q = self._check_tables("user_factors_", "item_factors_", np.float32)
        return _solvers.compute_pair_scores(P, Q, users, items)

    def _build_subproblems(self, ratings: Ratings) -> list[_Subproblem]:
        """Return the subproblem for the users, and then the one for the items."""
        P = self.user_factors_
        Q = self.item_factors_
        order, indptr = argsort_groups(ratings.keys[ITEM].astype(np.int64), self._n_items)
        return [
            _Subproblem(slice(None), ratings.indptr, ratings.keys[ITEM], P, Q),
            _Subproblem(order, indptr, ratings.keys[USER, order], Q, P),
        ]

    def _solve_subproblem(
        self,
        problem: _Subproblem,
        weights: np.ndarray,
        targets: np.ndarray,
        penalties: np.ndarray,
        diagonal: np.ndarray,
    ) -> None:
        """Update ``problem.factors`` in place. `_solvers.solve_rows` states the linear system."""
        weights = np.asarray(weights[problem.order], np.float32)
        targets = np.asarray(targets[problem.order], np.float32)
        penalties = np.asarray(penalties, np.float32)
        diagonal = np.asarray(diagonal, np.float32)

        def solve_batch(batch: slice) -> None:
            workspace = np.empty((3, problem.factors.shape[1]), np.float32)
            _solvers.solve_rows(
                problem.indices,
                weights,
                targets,
                problem.indptr[batch.start :],
                penalties[batch],
                diagonal,
                problem.fixed_factors,
                problem.factors[batch],
                workspace,
            )

        is_large = len(problem.indices) > _MAX_SERIAL_RATINGS
        with parallel.threads(self.n_jobs, enabled=is_large) as parallel_map:
            parallel_map(solve_batch, gen_batches(len(problem.factors) - 1, _ROWS_PER_TASK))


class Factorization(_BaseFactorization):
    """Regularized matrix factorization, fitted to the observed ratings.

    Parameters
    ----------
    n_factors : int, default=50
        The number of latent factors.
    solver : {"sgd", "als"}, default="sgd"
        Stochastic gradient descent, or alternating least squares.
    biases : bool, default=True
        Whether to fit a bias for each user and item, besides the mean rating.
    implicit : bool, default=False
        Whether a user's factors also depend on which items they rated (SVD++). It needs "sgd".
    occasions : bool, default=False
        Whether a third column of `X` identifies an occasion, such as a day, on which each user
        has a further bias. It needs `biases`.
    max_iter : int, default=40
        The number of epochs.
    learning_rate : float, default=0.01
        The step size of "sgd".
    penalty : float, default=0.1
        The L2 penalty that each rating puts on the factors that it uses.
    n_jobs : int or None, default=-1
        The number of threads for "als"; -1 uses every core. The result does not depend on it.
    random_state : int, Generator or None, default=None
        Seeds every random draw of the fit.

    Attributes
    ----------
    users_, items_ : pandas.Index
        The identifiers seen in training.
    user_factors_ : ndarray of shape (n_users + 1, n_factors)
        A row for each of ``users_``, and a last row of zeros for an unseen user.
    item_factors_ : ndarray of shape (n_items + 1, n_factors)
        A row for each of ``items_``, and a last row of zeros for an unseen item.

    References
    ----------
    Koren, Bell and Volinsky (2009). Matrix factorization techniques for recommender systems.
    IEEE Computer.

    Examples
    --------
    >>> X = [["ann", "jaws"], ["ann", "up"], ["bob", "jaws"], ["bob", "up"], ["cy", "jaws"]]
    >>> model = Factorization(1, solver="als", random_state=0).fit(X, [5, 1, 1, 5, 5])
    >>> model.predict([["cy", "up"]]) < 2
    array([ True])
    """

    def __init__(
        self,
        n_factors: int = 50,
        *,
        solver: str = "sgd",
        biases: bool = True,
        implicit: bool = False,
        occasions: bool = False,
        max_iter: int = 40,
        learning_rate: float = 0.01,
        penalty: float = 0.1,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_factors = n_factors
        self.solver = solver
        self.biases = biases
        self.implicit = implicit
        self.occasions = occasions
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.penalty = penalty
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _extract_columns(self, X: Any, n_columns: int = 2) -> list[pd.Index]:
        if not check_flag("occasions", self.occasions):
            return super()._extract_columns(X, n_columns)
        users, items, occasions = super()._extract_columns(X, 3)
        # Each (user, occasion) pair has its own bias.
        return [users, items, pd.MultiIndex.from_arrays([users, occasions])]

    def _fit(self, ratings: Ratings) -> None:
        is_sgd = check_option("solver", self.solver, ("sgd", "als")) == "sgd"
        if check_flag("implicit", self.implicit) and not is_sgd:
            raise ValueError("implicit=True needs solver='sgd'")
        if not check_flag("biases", self.biases) and self.occasions:
            raise ValueError("occasions=True needs biases=True")
        check_number("penalty", self.penalty, 0)
        n_epochs = check_integer("max_iter", self.max_iter)
        rng = generator(self.random_state)
        self._initialize_factors(0.1, rng)
        self._biases = Biases(ratings)
        if is_sgd:
            self._fit_sgd(ratings, n_epochs, rng)
        else:
            self._fit_als(ratings, n_epochs)

    def _fit_sgd(self, ratings: Ratings, n_epochs: int, rng: np.random.Generator) -> None:
        learning_rate = check_number("learning_rate", self.learning_rate, 0)
        decay = np.float32(1 - learning_rate * self.penalty)
        P = self.user_factors_
        Q = self.item_factors_
        centered = ratings.values - self._biases.mean
        # The kernel skips a term whose array has no rows.
        Y = np.zeros_like(Q if self.implicit else Q[:0])
        offsets = self._biases.offsets if self.biases else self._biases.offsets[:0]
        workspace = np.zeros((2, Q.shape[1]), np.float32)
        for _ in parallel.show_progress(range(n_epochs), n_epochs):
            user_order = rng.permutation(self._n_users)
            _solvers.run_sgd_epoch(
                ratings.keys,
                centered,
                ratings.indptr,
                user_order,
                P,
                Q,
                Y,
                offsets,
                np.float32(learning_rate),
                decay,
                workspace,
            )
            if not np.isfinite(P.sum()):
                raise FloatingPointError(
                    f"Training diverged at a learning rate of {learning_rate:g}. Lower "
                    "learning_rate, or scale the ratings to a range of about 5."
                )
        if self.implicit:
            # Fold the implicit term into P, so that a prediction is a plain dot product.
            counts = np.diff(ratings.indptr)
            normalizers = np.repeat(counts**-0.5, counts)
            rated = sparse.csr_array(
                (normalizers, ratings.keys[ITEM], ratings.indptr), (len(counts), len(Y))
            )
            P[:-1] += rated @ Y

    def _fit_als(self, ratings: Ratings, n_epochs: int) -> None:
        subproblems = self._build_subproblems(ratings)
        weights = np.ones_like(ratings.values)
        diagonal = np.zeros(self.n_factors)
        for epoch in parallel.show_progress(range(n_epochs), n_epochs):
            if self.biases:
                interactions = super()._predict(ratings.keys) if epoch else 0
                self._biases.update_offsets(ratings.keys, ratings.values - interactions)
            targets = ratings.values - self._biases.predict(ratings.keys)
            for problem in subproblems:
                penalties = self.penalty * np.diff(problem.indptr)
                self._solve_subproblem(problem, weights, targets, penalties, diagonal)

    def _predict(self, keys: np.ndarray) -> np.ndarray:
        return super()._predict(keys) + self._biases.predict(keys)


class PreferenceFactorization(_BaseFactorization):
    """Weighted matrix factorization of implicit feedback, by alternating least squares.

    The target is 1 for a pair in `X` and 0 for every other pair. `y` is the confidence weight of
    each pair in `X`, relative to an absent pair, and must be at least 1. The weights of a repeated
    pair add up. `predict` returns a preference score.

    Parameters
    ----------
    n_factors : int, default=32
        The number of latent factors.
    max_iter : int, default=15
        The number of ALS iterations.
    penalty : float, default=10.0
        The L2 penalty on all the factors.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses every core. The result does not depend on it.
    random_state : int, Generator or None, default=None
        Seeds every random draw of the fit.

    Attributes
    ----------
    users_, items_ : pandas.Index
        The identifiers seen in training.
    user_factors_ : ndarray of shape (n_users + 1, n_factors)
        A row for each of ``users_``, and a last row of zeros for an unseen user.
    item_factors_ : ndarray of shape (n_items + 1, n_factors)
        A row for each of ``items_``, and a last row of zeros for an unseen item.

    Examples
    --------
    >>> X = [["ann", "jaws"], ["ann", "alien"], ["bob", "up"], ["cy", "jaws"]]
    >>> model = PreferenceFactorization(1, penalty=0.1, random_state=0).fit(X, [3, 3, 1, 3])
    >>> model.recommend("cy", n=1)
    ['alien']
    """

    def __init__(
        self,
        n_factors: int = 32,
        *,
        max_iter: int = 15,
        penalty: float = 10.0,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_factors = n_factors
        self.max_iter = max_iter
        self.penalty = penalty
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _choose_offset(self, values: np.ndarray) -> float:
        return 0.0  # y holds weights, whose origin matters

    def _fit(self, ratings: Ratings) -> None:
        if ratings.values.min() < 1:
            raise ValueError(
                f"y holds each pair's weight, and must be at least 1, not {ratings.values.min():g}"
            )
        penalty = check_number("penalty", self.penalty, 0)
        max_iter = check_integer("max_iter", self.max_iter)
        self._initialize_factors(0.01, generator(self.random_state))
        self._prediction_range = (-np.inf, np.inf)
        subproblems = self._build_subproblems(ratings)
        # The Gram matrix already gives every pair a weight of 1, however often it is listed.
        pairs = pd.Index(ratings.keys[USER].astype(np.int64) * self._n_items + ratings.keys[ITEM])
        extra_weights = np.where(pairs.duplicated(), ratings.values, ratings.values - 1)
        for _ in parallel.show_progress(range(max_iter), max_iter):
            for problem in subproblems:
                factors = problem.factors
                fixed = problem.fixed_factors
                # Rotating both matrices changes no score, and makes the Gram matrix diagonal.
                with parallel.threads(None):  # BLAS's idle threads would spin against ours
                    eigenvalues, rotation = np.linalg.eigh(fixed.T @ fixed)
                    factors[:] = factors @ rotation
                    fixed[:] = fixed @ rotation
                penalties = np.full(len(factors), penalty)
                self._solve_subproblem(
                    problem, extra_weights, ratings.values, penalties, eigenvalues.clip(0)
                )
