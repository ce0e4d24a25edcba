"""Ensembles that average independently fitted estimators: the base of bagging and forests."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._random import Seed, draw_seeds
from lib._validation.classes import select_classes
from lib._validation.estimators import apply_class_weight, reset_on_fit
from lib._validation.parameters import check_flag, check_integer, check_option
from lib.trees._base_learners import Trainer, select_features
from lib.trees._batches import get_dense_rows, split_rows
from lib.trees._ensemble import BaseEnsemble
from lib.trees._inputs import TrainingSet, encode_features
from lib.trees._parameters import check_verbose
from lib.trees._probabilities import ProbabilisticClassifierMixin
from lib.trees._row_hashing import hash_ranks
from lib.trees._sampling import RowSampler
from lib.trees.decision_tree import BaseDecisionTree
from lib.trees.tree import add_tree_votes, find_first_argmax

_MIN_ROWS_PER_TASK = 128
_MAX_ROWS_PER_TASK = 4096
_MIN_PARALLEL_SAMPLES = 300
_ESTIMATORS_PER_PROGRESS_STEP = 8


class BaseAveragingEnsemble(BaseEnsemble):
    """Estimators fitted independently, each to its own draw of the samples or the features."""

    n_estimators: int
    bootstrap: bool
    max_samples: int | float | None
    oob_score: bool | Callable[..., float]
    warm_start: bool
    verbose: int
    random_state: Seed
    voting = "soft"
    class_weight: Any = None

    def _draw_features(self, seed: int) -> np.ndarray | None:
        """Return the features of the estimator with `seed`, or None for all."""
        return None

    def _store_features(self, previous_count: int, seeds: list[int]) -> None:
        """Record the features of the estimators that follow the first `previous_count`."""

    def _check_parameters(self) -> None:
        check_flag("warm_start", self.warm_start)
        check_flag("bootstrap", self.bootstrap)
        check_option("voting", self.voting, ("soft", "hard"))
        needs_oob_score = callable(self.oob_score) or check_flag("oob_score", self.oob_score)
        if needs_oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True, or no sample is ever left out")

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the estimators.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training samples, which may have missing values.
        y : array-like of shape (n_samples,)
            The class labels or the targets.
        sample_weight : array-like of shape (n_samples,), optional
            With `bootstrap`, they set the probabilities of being drawn. Weights that are whole
            multiples of the smallest, 3 or less on average, count as repeated samples.

        Returns
        -------
        self
        """
        self._check_parameters()
        estimators = list(getattr(self, "estimators_", ()))
        previous_count = len(estimators)
        count = check_integer("n_estimators", self.n_estimators, max(1, previous_count))
        seeds = draw_seeds(self.random_state, count)[previous_count:]
        data, trainer = self._prepare_training(X, y, sample_weight, use_class_indices=True)
        balances_each_draw = (
            isinstance(self.class_weight, str) and self.class_weight == "balanced_subsample"
        )
        class_weight = None if balances_each_draw else self.class_weight
        weights = apply_class_weight(class_weight, data.classes, data.y, data.weights)
        sampler = self._build_sampler(data, weights, trainer)

        def fit_estimator(seed: int) -> Any:
            draw_weights = weights if sampler is None else sampler.draw_weights(seed)
            if balances_each_draw:
                draw_weights = apply_class_weight("balanced", data.classes, data.y, draw_weights)
            return trainer.fit_estimator(draw_weights, seed, self._draw_features(seed))

        is_verbose = check_verbose(self.verbose)
        batch_size = _ESTIMATORS_PER_PROGRESS_STEP if is_verbose else count
        batches = list(gen_batches(len(seeds), batch_size)) if seeds else []
        with parallel.threads(self.n_jobs, enabled=len(data.y) > _MIN_PARALLEL_SAMPLES) as run:
            for batch in parallel.show_progress(batches, len(batches), hidden=not is_verbose):
                estimators += run(fit_estimator, seeds[batch])

        self._seeds: list[int] = self._seeds[:previous_count] + seeds if previous_count else seeds
        self._store_features(previous_count, seeds)
        self.estimators_ = estimators
        self._sampler = sampler
        self._n_samples = len(data.y)
        self._n_outputs = max(data.n_classes, 1)
        self._is_hard_voting = self.voting == "hard"
        for name in ("oob_score_", "oob_decision_function_", "oob_prediction_"):
            self.__dict__.pop(name, None)  # left by an earlier fit under warm_start
        if self.oob_score:
            self._score_out_of_bag(data)
        return self

    def _build_sampler(
        self, data: TrainingSet, class_weighted: np.ndarray, trainer: Trainer
    ) -> RowSampler | None:
        if not self.bootstrap and self.max_samples is None:
            return None
        # Ordered by a hash of their ranks, the rows are drawn alike in any order and any unit.
        rows = np.flatnonzero(class_weighted)
        hashes = hash_ranks(trainer.get_binned(), class_weighted)
        order = rows[np.lexsort((data.weights[rows], data.y[rows], hashes[rows]))]
        return RowSampler(order, data.weights, class_weighted, self.max_samples, self.bootstrap)

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The indices of the training samples that each estimator drew, with repeats."""
        check_is_fitted(self)
        rows = np.arange(self._n_samples)
        if self._sampler is None:
            return [rows.copy() for _ in self._seeds]
        return [rows.repeat(self._sampler.draw_counts(seed).astype(int)) for seed in self._seeds]

    def out_of_bag(self) -> np.ndarray:
        """Return a mask of the training samples that each estimator did not draw.

        Returns
        -------
        ndarray of bool, of shape (n_estimators, n_samples)
        """
        check_is_fitted(self)
        if self._sampler is None:
            raise ValueError("without bootstrap=True, no sample is ever left out")
        return np.array([self._sampler.draw_counts(seed) == 0 for seed in self._seeds])

    def _add_votes(self, estimator: Any, X: np.ndarray, votes: np.ndarray) -> None:
        if isinstance(estimator, BaseDecisionTree):
            add_tree_votes([estimator.tree_], X, self._is_hard_voting, votes)
        elif not len(self._labels):
            votes[:, 0] += estimator.predict(X)
        elif self._is_hard_voting or not hasattr(estimator, "predict_proba"):
            votes[np.arange(len(X)), estimator.predict(X)] += 1
        else:
            votes[:, estimator.classes_] += estimator.predict_proba(X)

    def _average_votes(self, X: Any) -> np.ndarray:
        X = encode_features(self, X)
        votes = np.zeros((X.shape[0], self._n_outputs))
        pairs = self._pair_with_features()

        trees = [
            estimator.tree_
            for estimator, features in pairs
            if features is None and isinstance(estimator, BaseDecisionTree)
        ]

        def add_batch_votes(rows: slice) -> None:
            batch = get_dense_rows(X, rows)
            if len(trees) == len(pairs):
                add_tree_votes(trees, batch, self._is_hard_voting, votes[rows])
                return
            for estimator, features in pairs:
                self._add_votes(estimator, select_features(batch, features), votes[rows])

        half_row_count = (X.shape[0] + 1) // 2
        batch_size = min(max(half_row_count, _MIN_ROWS_PER_TASK), _MAX_ROWS_PER_TASK)
        with parallel.threads(self.n_jobs) as run:
            run(add_batch_votes, split_rows(X, batch_size))
        return votes / len(pairs)

    def _sum_out_of_bag_votes(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return each training sample's votes from the estimators that missed it, and how many."""
        assert self._sampler is not None
        votes = np.zeros((X.shape[0], self._n_outputs))
        vote_counts = np.zeros(X.shape[0])
        pairs = self._pair_with_features()
        for (estimator, features), seed in zip(pairs, self._seeds, strict=True):
            oob_rows = np.flatnonzero(self._sampler.draw_counts(seed) == 0)
            if not len(oob_rows):
                continue
            vote_counts[oob_rows] += 1
            X_oob = X[oob_rows]
            for rows in split_rows(X_oob):
                batch = select_features(get_dense_rows(X_oob, rows), features)
                batch_votes = votes[oob_rows[rows]]
                self._add_votes(estimator, batch, batch_votes)
                votes[oob_rows[rows]] = batch_votes
        return votes, vote_counts

    def _score_out_of_bag(self, data: TrainingSet) -> None:
        votes, vote_counts = self._sum_out_of_bag_votes(data.X)
        has_votes = vote_counts > 0
        if not has_votes.all():
            warnings.warn(
                f"{np.sum(~has_votes)} samples were never left out, so oob_score_ omits them.",
                stacklevel=4,
            )
        means = votes / np.where(has_votes, vote_counts, np.nan)[:, None]
        if data.n_classes:
            self.oob_decision_function_ = means
            metric = accuracy_score
            predictions = find_first_argmax(votes)[has_votes]
        else:
            self.oob_prediction_ = means[:, 0]
            metric = r2_score
            predictions = means[has_votes, 0]
        y = data.y[has_votes]
        weights = data.weights[has_votes]
        if not weights.any():
            self.oob_score_ = np.nan
        elif callable(self.oob_score):
            self.oob_score_ = self.oob_score(y, predictions)
        else:
            self.oob_score_ = metric(y, predictions, sample_weight=weights)


class AveragingClassifierMixin(ProbabilisticClassifierMixin):
    """The prediction methods of a `BaseAveragingEnsemble` of classifiers."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's mean probability, or with hard voting its fraction of the votes.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._average_votes(X)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the largest `predict_proba`.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        votes = self._average_votes(X)
        return select_classes(self.classes_, votes)


class AveragingRegressorMixin(RegressorMixin):
    """The prediction method of a `BaseAveragingEnsemble` of regressors."""

    def predict(self, X: Any) -> np.ndarray:
        """Return the mean of the estimators' predictions.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._average_votes(X)[:, 0]
