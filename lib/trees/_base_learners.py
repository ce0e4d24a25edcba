"""Trainers that fit copies of an ensemble's base estimator to reweightings of one training set."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from lib import parallel
from lib.trees._binning import BinnedMatrix, bin_columns
from lib.trees._inputs import TrainingSet
from lib.trees._trainer import TreeTrainer
from lib.trees.decision_tree import BaseDecisionTree


def select_features(X: Any, features: np.ndarray | None) -> Any:
    """Return the columns `features` of `X`, or all of them for None."""
    if features is None:
        return X
    return X[:, features] if sparse.issparse(X) else X.take(features, axis=1)


class TreeEstimatorTrainer:
    """Fits copies of a tree estimator on data that is validated and binned once."""

    def __init__(self, ensemble: Any, data: TrainingSet, run: parallel.Map) -> None:
        self._trainer = TreeTrainer(ensemble.estimator_, data, run)
        self._template = ensemble.estimator_._copy_with_encoding(ensemble, ensemble._labels)

    def get_binned(self) -> BinnedMatrix:
        """Return the binned training matrix."""
        return self._trainer.binned

    def fit_estimator(
        self,
        weights: np.ndarray,
        seed: int,
        features: np.ndarray | None = None,
        run: parallel.Map | None = None,
    ) -> BaseDecisionTree:
        """Return an estimator that is fitted to ``X[:, features]``."""
        tree = self._trainer.fit_tree(weights, seed, features, run=run)
        return self._template._copy_with_tree(tree, features)


class CloneTrainer:
    """Fits clones of any estimator. One that takes no weights gets each row that many times."""

    def __init__(self, ensemble: Any, data: TrainingSet) -> None:
        self._base_estimator = base_estimator = ensemble.estimator_
        self._data = data
        self._y = ensemble._labels[data.y] if data.n_classes else data.y
        self._takes_weights = has_fit_parameter(base_estimator, "sample_weight")
        # A nested estimator's parameters have prefixed names, such as "svc__random_state".
        self._short_names = {name: name.rpartition("__")[2] for name in base_estimator.get_params()}
        if data.is_categorical.any() and "categorical_features" not in self._short_names.values():
            raise ValueError(
                f"{type(base_estimator).__name__} cannot read categories; encode them first"
            )

    def get_binned(self) -> BinnedMatrix:
        """Return the training matrix as ranks."""
        data = self._data
        is_categorical = np.zeros_like(data.is_categorical)
        with parallel.threads(1) as run:
            return bin_columns(data.X, is_categorical, data.is_float32, None, run)

    def fit_estimator(
        self,
        weights: np.ndarray,
        seed: int,
        features: np.ndarray | None = None,
        run: parallel.Map | None = None,
    ) -> Any:
        """Return an estimator that is fitted to ``X[:, features]``."""
        data = self._data
        X = select_features(data.X, features)
        y = self._y
        if data.n_classes:
            has_class = np.bincount(data.y, weights, data.n_classes) > 0
            rows = np.flatnonzero(has_class[data.y])
            if has_class.sum() == 1:  # most classifiers refuse to fit one class
                return DummyClassifier().fit(X[rows], y[rows])
            if not has_class.all() and not get_tags(self._base_estimator).input_tags.pairwise:
                X = X[rows]
                y = y[rows]
                weights = weights[rows]
        estimator = self._clone_base_estimator(seed, features)
        if self._takes_weights:
            return estimator.fit(X, y, sample_weight=weights)
        if (weights % 1).any():
            raise ValueError(
                f"{type(estimator).__name__} takes no sample_weight, so X must be resampled"
            )
        rows = np.arange(len(weights)).repeat(weights.astype(int))
        return estimator.fit(X[rows], y[rows])

    def _clone_base_estimator(self, seed: int, features: np.ndarray | None) -> Any:
        is_categorical = self._data.is_categorical
        if features is not None:
            is_categorical = is_categorical[features]
        values = {"random_state": seed % 2**32, "categorical_features": is_categorical}
        parameters = {
            name: values[short_name]
            for name, short_name in self._short_names.items()
            if short_name in values
        }
        return clone(self._base_estimator).set_params(**parameters)


Trainer: TypeAlias = TreeEstimatorTrainer | CloneTrainer
