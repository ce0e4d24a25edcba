"""Growing and pruning trees on reweightings of one training set."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lib._validation.estimators import apply_class_weight
from lib._validation.parameters import check_integer
from lib.parallel import Map
from lib.trees import _pruning
from lib.trees._binning import bin_columns
from lib.trees._growth import TreeGrower
from lib.trees._impurity import compute_impurity_decreases
from lib.trees._inputs import TrainingSet
from lib.trees._parallel_growth import grow_in_parallel, should_grow_in_parallel
from lib.trees._parameters import build_settings, count_features
from lib.trees._structures import TIE_TOLERANCE
from lib.trees.tree import Tree

_N_FOLDS = 10
# Split scores multiply three weights, so larger weights, and their reciprocals, are rescaled.
_MAX_WEIGHT = 2.0**32


class TreeTrainer:
    """Grows and prunes trees with the parameters of `estimator`. The data is binned once."""

    def __init__(
        self, estimator: Any, data: TrainingSet, run: Map, shuffle_features: bool = True
    ) -> None:
        self._estimator = estimator
        self._data = data
        self._settings = build_settings(estimator, data, shuffle_features)
        max_bins = estimator.max_bins
        if max_bins is not None:
            max_bins = check_integer("max_bins", max_bins, 2)
        self.binned = bin_columns(data.X, data.is_categorical, data.is_float32, max_bins, run)
        self._class_factors = None
        if estimator.class_weight is not None:
            self._class_factors = apply_class_weight(
                estimator.class_weight, data.classes, data.y, np.ones(len(data.y))
            )
        if self._settings.random_cuts and data.n_classes:
            row_order = np.argsort(data.y, kind="stable")
        else:
            row_order = np.arange(len(data.y))
        self._row_order = row_order.astype(np.uint32)
        self._grower = TreeGrower(self.binned, data, self._settings)

    def fit_tree(
        self,
        weights: np.ndarray,
        seed: int,
        features: np.ndarray | None = None,
        targets: np.ndarray | None = None,
        run: Map | None = None,
    ) -> Tree:
        """Return a tree on some or all `features`. Other `targets` may replace a regression's own.

        Given a parallel map to `run`, a large tree is grown on several cores.
        """
        estimator = self._estimator
        y = self._data.y if targets is None else targets
        if self._class_factors is not None:
            weights = weights * self._class_factors
            if not weights.any():
                raise ValueError("class_weight leaves every sample of a tree with weight zero")

        def grow_unpruned(weights: np.ndarray) -> Tree:
            return self._apply_limits(self._grow_tree(weights, y, seed, features, run))

        if estimator.pruning in ("cross-validation", "holdout", "whole-sample"):
            tree = self._prune_by_validation(grow_unpruned, weights, y, seed)
        else:
            tree = grow_unpruned(weights)
        if estimator.pruning == "pessimistic":
            tree = _pruning.prune_pessimistically(tree, estimator.confidence)
        if estimator.ccp_alpha:
            effective_alphas = _pruning.compute_effective_alphas(tree, estimator.criterion)
            tree = tree._keep_splits(effective_alphas > estimator.ccp_alpha)
        if estimator.pruning == "leaf-count":
            tree = _pruning.prune_to_leaf_count(tree, estimator.max_leaf_nodes)
        return tree

    def _grow_tree(
        self,
        weights: np.ndarray,
        y: np.ndarray,
        seed: int,
        features: np.ndarray | None,
        run: Map | None,
    ) -> Tree:
        max_weight = weights.max()
        if not 0 < max_weight < np.inf:
            raise FloatingPointError("the sample weights overflowed; lower the learning rate")
        if not 1 / _MAX_WEIGHT < max_weight < _MAX_WEIGHT:
            tree = self._grow_tree(weights / max_weight, y, seed, features, run)
            nodes = tree.nodes.copy()
            nodes["weight"] *= max_weight
            return replace(tree, nodes=nodes)

        settings = self._settings
        if features is None:
            features = np.arange(self._data.X.shape[1])
        else:
            max_features = count_features(self._estimator.max_features, len(features))
            settings = settings._replace(max_features=max_features)
        grow_subtree = functools.partial(self._grower.grow_tree, y, weights, features)
        if run is not None and should_grow_in_parallel(len(weights), settings):
            X = self._data.X
            return grow_in_parallel(grow_subtree, X, self._row_order, settings, seed, run)
        return grow_subtree(self._row_order, settings, seed)

    def _apply_limits(self, tree: Tree) -> Tree:
        """Return the part of `tree` that `min_impurity_decrease` and `max_leaf_nodes` allow.

        A node's split does not depend on the order of growth, so this equals stopping early.
        """
        estimator = self._estimator
        if estimator.min_impurity_decrease:
            decreases = compute_impurity_decreases(tree, estimator.criterion)
            min_decrease = estimator.min_impurity_decrease * (1 - TIE_TOLERANCE)
            tree = tree._keep_splits(decreases >= min_decrease)
        if estimator.max_leaf_nodes and estimator.pruning != "leaf-count":
            tree = _pruning.select_best_first(tree, estimator.criterion, estimator.max_leaf_nodes)
        return tree

    def _prune_by_validation(
        self,
        grow_unpruned: Callable[[np.ndarray], Tree],
        weights: np.ndarray,
        y: np.ndarray,
        seed: int,
    ) -> Tree:
        """Return the tree of the cost-complexity sequence with the lowest validation loss."""
        method = self._estimator.pruning
        X = self._data.X
        shuffled_rows = np.random.default_rng(seed).permutation(np.flatnonzero(weights))
        folds = np.array_split(shuffled_rows, min(_N_FOLDS, len(shuffled_rows)))
        if len(folds) < 2:
            return grow_unpruned(weights)

        def grow_without(fold: np.ndarray) -> Tree:
            training_weights = weights.copy()
            training_weights[fold] = 0
            return grow_unpruned(training_weights)

        def compute_losses(
            tree: Tree, effective_alphas: np.ndarray, rows: Any, weights: np.ndarray
        ) -> np.ndarray:
            return _pruning.compute_path_losses(
                tree, effective_alphas, candidate_alphas, X[rows], y[rows], weights[rows]
            )

        def compute_fold_losses(fold: np.ndarray) -> np.ndarray:
            fold_tree = grow_without(fold)
            fold_alphas = _pruning.compute_effective_alphas(fold_tree, "error")
            return compute_losses(fold_tree, fold_alphas, fold, weights)

        tree = grow_without(folds[0]) if method == "holdout" else grow_unpruned(weights)
        effective_alphas = _pruning.compute_effective_alphas(tree, "error")
        candidate_alphas = _pruning.list_candidate_alphas(effective_alphas)
        if method == "holdout":
            losses = compute_losses(tree, effective_alphas, folds[0], weights)
        elif method == "whole-sample":
            losses = compute_losses(tree, effective_alphas, slice(None), self._data.weights)
        else:
            losses = np.sum([compute_fold_losses(fold) for fold in folds], axis=0)
        best_alpha = candidate_alphas[_pruning.find_last_argmin(losses)]
        return tree._keep_splits(effective_alphas > best_alpha)
