"""The training loop of gradient boosting, and its early stopping."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.model_selection import train_test_split
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._jit import jit
from lib._random import draw_seeds, draw_uniform, generator
from lib._validation.arrays import check_shape
from lib._validation.estimators import reset_on_fit
from lib._validation.parameters import check_flag, check_fraction, check_integer, check_number
from lib.trees._batches import get_dense_rows, split_rows
from lib.trees._boosting.booster import open_booster
from lib.trees._boosting.histograms import count_hessian_bits
from lib.trees._boosting.losses import Loss, LossTerms
from lib.trees._boosting.workspace import Settings, StageInputs
from lib.trees._impurity import normalize_importances, sum_impurity_decreases
from lib.trees._inputs import (
    TrainingSet,
    allow_missing_and_sparse,
    encode_features,
    encode_training_set,
)
from lib.trees._parameters import build_settings, check_verbose
from lib.trees._pruning import compute_effective_alphas
from lib.trees.decision_tree import DecisionTreeRegressor
from lib.trees.tree import Tree, add_tree_votes

_VALUES_PER_BATCH = 1 << 16  # of `X`, which stay in the L2 cache while every tree reads them
_MIN_BATCH_ROWS = 256
_MIN_PARALLEL_TRAVERSALS = 100_000
_MAX_MAGNITUDE = 1e205  # above any squared target, and finite when weighted


class BaseGradientBoosting(BaseEstimator):
    """A sum of regression trees for each of one or more scores."""

    estimators_: np.ndarray
    train_score_: np.ndarray
    _learning_rate: float
    _loss_name: str

    def __sklearn_tags__(self) -> Tags:
        return allow_missing_and_sparse(super().__sklearn_tags__())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")  # a failed warm start may leave other attributes

    def _build_loss(self) -> Loss:
        raise NotImplementedError

    def _check_parameters(self, previous_count: int) -> float:
        """Validate the parameters, given the count of existing stages. Return the learning rate."""
        check_flag("warm_start", self.warm_start)
        check_integer("n_estimators", self.n_estimators, max(1, previous_count))
        check_fraction("subsample", self.subsample)
        learning_rate = check_number("learning_rate", self.learning_rate, 0)
        if previous_count and (learning_rate, self.loss) != (self._learning_rate, self._loss_name):
            raise ValueError(
                f"warm_start=True needs learning_rate={self._learning_rate} and "
                f"loss={self._loss_name!r}, as before"
            )
        return learning_rate

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Add stages of trees until there are `n_estimators`, or until early stopping.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training samples, which may have missing values.
        y : array-like of shape (n_samples,)
            The class labels or the targets.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. By default, all are equal.

        Returns
        -------
        self
        """
        stages = list(getattr(self, "estimators_", ()))
        train_scores = list(self.train_score_[: len(stages)]) if stages else []
        learning_rate = self._check_parameters(len(stages))
        rng = generator(self.random_state)
        loss = self._build_loss()
        data = encode_training_set(self, X, y, sample_weight, self.categorical_features)
        data, early_stopping = self._hold_out_validation_set(data, rng)
        if stages:
            scores = self._compute_scores(data.X)
        else:
            self.baseline_ = loss.fit_baseline(data)
            self._learning_rate = learning_rate
            self._loss_name = self.loss
            scores = np.repeat(self.baseline_[:, None], len(data.y), axis=1)
        first_seed = draw_seeds(rng, 1)[0]
        seeds = range(first_seed, first_seed + self.n_estimators)[len(stages) :]
        is_silent = not check_verbose(self.verbose)
        base_estimator = self._build_base_estimator()
        # The grower adds its own steps to the scores, unless its trees are changed afterwards.
        edits_trees = loss.refits_leaves or bool(self.ccp_alpha)
        settings = self._build_settings(base_estimator, data, 0 if edits_trees else learning_rate)
        template = base_estimator._copy_with_encoding(self, np.empty(0))
        max_bins = None if self.max_bins is None else check_integer("max_bins", self.max_bins, 2)
        terms = LossTerms(np.empty_like(scores[0]), np.empty_like(scores), np.ones_like(scores))
        loss.write_terms(data, scores, terms)
        weights = data.weights.copy()
        stage = StageInputs(
            scores, terms.negative_gradients, terms.hessians, weights, np.zeros(1, np.uint64)
        )
        active_count = int(np.count_nonzero(weights))
        drawn_count = max(1, round(self.subsample * active_count))
        total_weight = weights.sum()

        self._check_bounded(np.abs(scores).max())
        with (
            open_booster(data, stage, settings, max_bins, self.n_jobs) as grow_trees,
            np.errstate(over="ignore", invalid="ignore"),  # divergence is reported below
        ):
            for seed in parallel.show_progress(seeds, len(seeds), is_silent):
                stage.seed[0] = seed
                if drawn_count < active_count:
                    total_weight = _draw_subsample(
                        data.weights, active_count, drawn_count, stage.seed, weights
                    )
                trees = grow_trees()
                if edits_trees:
                    for k, tree in enumerate(trees):
                        trees[k], steps = self._edit_tree(tree, loss, data, scores[k], weights)
                        scores[k] += learning_rate * steps
                loss.write_terms(data, scores, terms)
                stages.append([template._copy_with_tree(tree) for tree in trees])
                train_scores.append(terms.losses @ weights / total_weight)
                self._check_bounded(train_scores[-1])
                if early_stopping is not None and early_stopping.should_stop(terms.losses):
                    break
        self._check_bounded(np.abs(scores).max())

        self.estimators_ = np.array(stages, object)
        self.train_score_ = np.array(train_scores)
        self.n_estimators_, self.n_trees_per_iteration_ = self.estimators_.shape
        self.max_features_ = template.max_features_
        self._loss = loss
        return self

    def _check_bounded(self, value: float) -> None:
        """Raise unless a loss or a score is finite, as the grower needs its gradients to be."""
        if not value < _MAX_MAGNITUDE:
            raise FloatingPointError(f"Boosting diverged at learning_rate={self.learning_rate:g}")

    def _build_base_estimator(self) -> DecisionTreeRegressor:
        names = set(DecisionTreeRegressor._get_param_names()) & set(self._get_param_names())
        return DecisionTreeRegressor(**{name: getattr(self, name) for name in names})

    def _hold_out_validation_set(
        self, data: TrainingSet, rng: np.random.Generator
    ) -> tuple[TrainingSet, "_EarlyStopping | None"]:
        """Return `data` with zero weight on the validation rows, and their stopping rule."""
        if self.n_iter_no_change is None:
            return data, None
        rows = np.flatnonzero(data.weights)
        _, validation_rows = train_test_split(
            rows,
            test_size=check_number("validation_fraction", self.validation_fraction, 0, 1),
            stratify=data.y[rows] if data.n_classes else None,
            random_state=int(rng.integers(2**32)),
        )
        training_weights = data.weights.copy()
        training_weights[validation_rows] = 0
        early_stopping = _EarlyStopping(
            data.weights - training_weights,
            check_integer("n_iter_no_change", self.n_iter_no_change),
            check_number("tol", self.tol, 0, closed=True),
        )
        return replace(data, weights=training_weights), early_stopping

    def _build_settings(
        self, base_estimator: DecisionTreeRegressor, data: TrainingSet, learning_rate: float
    ) -> Settings:
        limits = build_settings(base_estimator, replace(data, classes=np.empty(0)), False)
        min_samples_leaf = max(limits.min_samples_leaf, 1)
        max_leaves = min(max(len(data.y) // min_samples_leaf, 1), 2 ** min(limits.max_depth, 62))
        # A limit that cannot be reached leaves the order of growth free.
        is_best_first = self.max_leaf_nodes is not None and self.max_leaf_nodes < max_leaves
        return Settings(
            max_depth=limits.max_depth,
            max_leaves=int(self.max_leaf_nodes) if is_best_first else max_leaves,
            is_best_first=bool(is_best_first),
            has_categories=bool(data.is_categorical.any()),
            min_samples_split=limits.min_samples_split,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction=limits.min_weight_fraction,
            min_impurity_decrease=float(self.min_impurity_decrease),
            max_features=limits.max_features,
            l2=check_number("l2_regularization", self.l2_regularization, 0, closed=True),
            learning_rate=float(learning_rate),
            hessian_bits=count_hessian_bits(len(data.y)),
        )

    def _edit_tree(
        self, tree: Tree, loss: Loss, data: TrainingSet, scores: np.ndarray, weights: np.ndarray
    ) -> tuple[Tree, np.ndarray]:
        """Return `tree` pruned, and with the leaf values that `loss` fits, and its predictions."""
        if self.ccp_alpha:
            effective_alphas = compute_effective_alphas(tree, self.criterion)
            tree = tree._keep_splits(effective_alphas > self.ccp_alpha)
        leaves = tree._find_leaves(data.X)
        if not loss.refits_leaves:
            return tree, tree._get_leaf_predictions(leaves)
        values = loss.fit_leaves(data.y - scores, weights, leaves, tree.node_count)
        is_leaf = tree.is_leaf
        return tree._replace_leaf_values(is_leaf, values[is_leaf]), values[leaves]

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's fraction of the total gain of the splits."""
        check_is_fitted(self)
        gains = [
            sum_impurity_decreases(estimator.tree_, "squared_error", self.n_features_in_)
            * estimator.tree_.nodes["weight"][0]
            for estimator in np.ravel(self.estimators_)
        ]
        return normalize_importances(np.sum(gains, axis=0))

    def _find_leaves(self, X: Any) -> np.ndarray:
        X = encode_features(self, X)
        leaves = [
            [estimator.tree_._find_leaves(X) for estimator in stage] for stage in self.estimators_
        ]
        return np.array(leaves, np.intp).transpose(2, 0, 1)

    def _start_scores(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the checked `estimators_`, and the scores of `X` before the first stage."""
        estimators = check_shape("estimators_", self.estimators_, (None, None), object)
        baseline = check_shape("baseline_", self.baseline_, estimators.shape[1:])
        if not estimators.size:
            raise ValueError("estimators_ is empty")
        return estimators, np.repeat(baseline[:, None], X.shape[0], axis=1)

    def _iterate_scores(self, X: Any) -> Iterator[np.ndarray]:
        """Yield one array of scores for the encoded `X`, again after each stage has added to it."""
        estimators, scores = self._start_scores(X)
        for stage in estimators:
            for k, estimator in enumerate(stage):
                scores[k] += self._learning_rate * estimator.tree_._predict(X)
            yield scores

    def _compute_scores(self, X: Any) -> np.ndarray:
        """Return the scores after the last stage, in shape (n_scores, n_samples)."""
        estimators, scores = self._start_scores(X)
        trees_by_score = [[member.tree_ for member in column] for column in estimators.T.tolist()]
        steps = np.zeros((*scores.shape, 1))

        def predict_batch(rows: slice) -> None:
            batch = get_dense_rows(X, rows)
            for k, trees in enumerate(trees_by_score):
                add_tree_votes(trees, batch, False, steps[k, rows])

        batches = split_rows(X, max(_MIN_BATCH_ROWS, _VALUES_PER_BATCH // X.shape[1]))
        if X.shape[0] * estimators.size < _MIN_PARALLEL_TRAVERSALS:
            for rows in batches:  # opening a pool takes longer than predicting one row
                predict_batch(rows)
        else:
            with parallel.threads(self.n_jobs) as run:
                run(predict_batch, batches)
        return scores + self._learning_rate * steps[..., 0]


@jit
def _draw_subsample(
    weights: np.ndarray, n_remaining: int, n_needed: int, state: np.ndarray, drawn: np.ndarray
) -> float:
    """Keep `n_needed` of the `n_remaining` positive `weights` in `drawn`, and return their sum."""
    total = 0.0
    for i in range(len(weights)):
        is_active = weights[i] > 0
        is_drawn = is_active & (draw_uniform(state) * n_remaining < n_needed)
        drawn[i] = weights[i] * is_drawn
        total += drawn[i]
        n_remaining -= is_active
        n_needed -= is_drawn
    return total


class _EarlyStopping:
    """Stops when the validation loss is not `tol` below any of its last `n_iter_no_change`."""

    def __init__(self, weights: np.ndarray, n_iter_no_change: int, tol: float) -> None:
        self._weights = weights / weights.sum()
        self._n_iter_no_change = n_iter_no_change
        self._tol = tol
        self._history: list[float] = []

    def should_stop(self, losses: np.ndarray) -> bool:
        """Record the samples' `losses` after a stage, and return whether to stop."""
        recent = self._history[-self._n_iter_no_change :]
        self._history.append(float(losses @ self._weights))
        is_full = len(recent) == self._n_iter_no_change
        return is_full and self._history[-1] + self._tol >= max(recent)
