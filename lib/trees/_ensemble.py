"""The base class of bagging, forests and AdaBoost."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags, get_tags

from lib import parallel
from lib.trees._base_learners import CloneTrainer, Trainer, TreeEstimatorTrainer, select_features
from lib.trees._inputs import TrainingSet, encode_features, encode_training_set
from lib.trees.decision_tree import BaseDecisionTree

_MIN_PARALLEL_SAMPLES = 2000


class BaseEnsemble(BaseEstimator):
    """An estimator made of `estimators_`, each a fitted copy of one base estimator."""

    estimators_: list[Any]
    n_jobs: int | None

    def _get_base_estimator(self) -> Any:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        base_input_tags = get_tags(self._get_base_estimator()).input_tags
        tags.input_tags.allow_nan = base_input_tags.allow_nan
        tags.input_tags.sparse = base_input_tags.sparse
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")  # a failed warm start may leave other attributes

    def member_predictions(self, X: Any) -> np.ndarray:
        """Return the predictions of each estimator in the ensemble.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_estimators, n_samples)
            Values, or indices into `classes_`.
        """
        X = encode_features(self, X)

        def predict_with_estimator(pair: tuple[Any, np.ndarray | None]) -> np.ndarray:
            estimator, features = pair
            return self._predict_encoded(estimator, select_features(X, features))

        with parallel.threads(self.n_jobs, enabled=X.shape[0] > _MIN_PARALLEL_SAMPLES) as run:
            return np.array(run(predict_with_estimator, self._pair_with_features()))

    def _pair_with_features(self) -> list[tuple[Any, np.ndarray | None]]:
        """Return each estimator with the indices of its features, or None if it reads all."""
        if not len(self.estimators_):
            raise ValueError("estimators_ is empty")
        return [(estimator, None) for estimator in self.estimators_]

    def _predict_encoded(self, estimator: Any, X: Any) -> np.ndarray:
        """Return the class indices or the values that `estimator` predicts for an encoded `X`."""
        if isinstance(estimator, BaseDecisionTree):
            return estimator.tree_._predict(X)
        predictions = estimator.predict(X)
        return self._labels.searchsorted(predictions) if len(self._labels) else predictions

    def _prepare_training(
        self, X: Any, y: Any, sample_weight: Any, *, use_class_indices: bool
    ) -> tuple[TrainingSet, Trainer]:
        """Return the training set, and a trainer that fits estimators to reweightings of it."""
        base_estimator = self._get_base_estimator()
        has_fit = hasattr(base_estimator, "fit")
        if not has_fit or is_classifier(base_estimator) != is_classifier(self):
            kind = "classifier" if is_classifier(self) else "regressor"
            raise ValueError(f"estimator must be a {kind}, not {base_estimator!r}")
        categorical_features = getattr(base_estimator, "categorical_features", "from_dtype")
        data = encode_training_set(self, X, y, sample_weight, categorical_features)
        self.estimator_ = base_estimator
        self._labels = np.arange(data.n_classes) if use_class_indices else data.classes
        with parallel.threads(self.n_jobs) as run:
            if isinstance(base_estimator, BaseDecisionTree):
                return data, TreeEstimatorTrainer(self, data, run)
            return data, CloneTrainer(self, data)
