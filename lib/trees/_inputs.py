"""Validation and encoding of the input to every estimator of this package."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lib._validation.arrays import find_float32_columns
from lib._validation.encoding import FeatureEncoder
from lib._validation.estimators import check_sample_weight, encode_labels

# Targets get squared, and weights multiplied together, so both must stay far from overflow.
_MAX_MAGNITUDE = 1e100
_MIN_MAGNITUDE = 1e-100


@dataclass(frozen=True)
class TrainingSet:
    """An encoded matrix, with class indices or targets. `classes` is empty for regression."""

    X: Any
    y: np.ndarray
    weights: np.ndarray
    is_categorical: np.ndarray
    is_float32: np.ndarray  # each column's precision before it was encoded
    classes: np.ndarray

    @property
    def n_classes(self) -> int:
        """The number of classes, or 0 for regression."""
        return len(self.classes)


def allow_missing_and_sparse(tags: Tags) -> Tags:
    """Return `tags`, set to accept NaN and sparse input."""
    tags.input_tags.allow_nan = True
    tags.input_tags.sparse = True
    return tags


def encode_training_set(
    estimator: Any, X: Any, y: Any, sample_weight: Any, categorical_features: Any
) -> TrainingSet:
    """Validate the arguments of `fit`, and record their encoding in `estimator`.

    Under `warm_start` the estimator already has an encoding, which the new data must match.
    """
    if not hasattr(estimator, "estimators_"):
        return _fit_encoding(estimator, X, y, sample_weight, categorical_features)
    refitted = copy.copy(estimator)
    data = _fit_encoding(refitted, X, y, sample_weight, categorical_features)
    if _describe_encoding(refitted) != _describe_encoding(estimator):
        raise ValueError(
            "warm_start=True needs the same features, categories and classes as the first fit"
        )
    return data


def encode_features(estimator: Any, X: Any) -> Any:
    """Return `X` encoded as the fitted `estimator`'s training matrix was."""
    check_is_fitted(estimator)
    return estimator._encoder.transform(estimator, X)


def _fit_encoding(
    estimator: Any, X: Any, y: Any, sample_weight: Any, categorical_features: Any
) -> TrainingSet:
    encoder = FeatureEncoder(categorical_features, accept_sparse=True)
    matrix, y = encoder.fit(estimator, X, y)
    weights = check_sample_weight(sample_weight, len(y))
    if not _MIN_MAGNITUDE < weights.max() < _MAX_MAGNITUDE:
        raise ValueError("the largest sample_weight must lie between 1e-100 and 1e100")
    estimator._encoder = encoder
    estimator.n_outputs_ = 1
    if is_classifier(estimator):
        classes, labels = encode_labels(y)
        y = labels.astype(np.uint32)
        estimator.classes_ = classes
        estimator.n_classes_ = len(classes)
    else:
        classes = np.empty(0)
        y = y.astype(np.float64)
        if not np.abs(y).max() < _MAX_MAGNITUDE or 0 < np.ptp(y) < _MIN_MAGNITUDE:
            raise ValueError(
                "y must be finite and smaller than 1e100, and vary by 1e-100 or more if at all"
            )
    is_float32 = find_float32_columns(X, matrix.shape[1])
    return TrainingSet(matrix, y, weights.copy(), encoder.is_categorical, is_float32, classes)


def _describe_encoding(estimator: Any) -> tuple[Any, ...]:
    categories = {index: list(values) for index, values in estimator._encoder.categories.items()}
    names = list(getattr(estimator, "feature_names_in_", ()))
    classes = list(getattr(estimator, "classes_", ()))
    return estimator.n_features_in_, names, categories, classes
