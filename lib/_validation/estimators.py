"""What every estimator's `fit` shares: resetting, and validating `X`, `y` and the weights."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, validation
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from lib._validation.arrays import remove_float32_rounding

Method = TypeVar("Method", bound=Callable[..., Any])

_UNSET = "no_validation"


def reset_on_fit(fit: Method) -> Method:
    """Decorate `fit` so that no fitted attribute survives from an earlier or a failed call.

    Fitted attributes are those whose names end in an underscore, as `check_is_fitted` assumes.
    An estimator with ``warm_start=True`` keeps them, since its `fit` continues from them, and
    gets them back if that fails.
    """

    @functools.wraps(fit)
    def reset_and_fit(estimator: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        is_warm = getattr(estimator, "warm_start", False)
        earlier_attributes = dict(vars(estimator)) if is_warm else {}
        if not is_warm:
            _delete_fitted_attributes(estimator)
        try:
            return fit(estimator, *args, **kwargs)
        except BaseException:
            _delete_fitted_attributes(estimator)
            vars(estimator).update(earlier_attributes)
            raise

    return cast(Method, reset_and_fit)


def _delete_fitted_attributes(estimator: BaseEstimator) -> None:
    attributes = vars(estimator)
    for name in list(attributes):
        if name.endswith("_") and not name.startswith("__"):
            del attributes[name]


def validate_data(
    estimator: BaseEstimator,
    X: Any = _UNSET,
    y: Any = _UNSET,
    *,
    reset: bool = True,
    **options: Any,
) -> Any:
    """Call scikit-learn's `validate_data`, unless `X` is a finite, C-ordered float64 matrix.

    On a small array the full validation costs more than the fit. Such a matrix must satisfy
    `options`; `ensure_min_samples` and `ensure_non_negative` are left to scikit-learn.
    """
    needs_full_validation = (
        hasattr(estimator, "feature_names_in_")
        or "ensure_min_samples" in options
        or "ensure_non_negative" in options
    )
    if not needs_full_validation and _is_clean(X) and (y is _UNSET or _are_labels(y, len(X))):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if getattr(estimator, "n_features_in_", None) == X.shape[1]:
            return X if y is _UNSET else (X, y)
    validated = validation.validate_data(estimator, X, y, reset=reset, **options)
    if not reset or X is _UNSET:
        return validated
    if y is _UNSET:
        return remove_float32_rounding(X, validated)
    return remove_float32_rounding(X, validated[0]), validated[1]


def _is_clean(X: Any) -> bool:
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.flags.c_contiguous
    return is_matrix and X.dtype == np.float64 and bool(np.isfinite(np.einsum("ij->", X)))


def _are_labels(y: Any, n_samples: int) -> bool:
    is_vector = type(y) is np.ndarray and y.shape == (n_samples,) and y.flags.c_contiguous
    return is_vector and y.dtype.kind in "biuU"


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, which must be two or more, and each sample's class index."""
    if (
        y.dtype == object
        and len(kinds := {"str" if isinstance(v, str) else type(v).__name__ for v in y}) > 1
    ):
        raise ValueError(f"y mixes labels of the types {sorted(kinds)}; is one of them missing?")
    if y.dtype.kind not in "biuU":  # those are always labels, and the check is slow
        check_classification_targets(y)
    if y.dtype.kind in "biu" and y.min() >= 0 and y.max() < len(y):  # counting beats sorting
        codes = y.astype(np.intp, copy=False)
        is_present = np.bincount(codes) > 0
        classes = np.flatnonzero(is_present).astype(y.dtype)
        labels = (is_present.cumsum() - 1)[codes]
    else:
        classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y holds only one class, {classes.tolist()}; a classifier needs two")
    return classes, labels


def check_sample_weight(sample_weight: Any, n_samples: int) -> np.ndarray:
    """Return one finite, non-negative weight for each sample, not all zero. None means ones."""
    if sample_weight is None:
        return np.ones(n_samples)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, sample_weight)
    weights = check_array(
        sample_weight, dtype=float, order="C", ensure_2d=False, input_name="sample_weight"
    )
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_samples} samples")
    if weights.min() < 0:
        raise ValueError("sample_weight has a negative value")
    if not weights.any():
        raise ValueError("sample_weight is zero for every sample")
    return weights


def apply_class_weight(
    class_weight: Any, classes: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray
) -> np.ndarray:
    """Return `sample_weight` times the weight of each sample's class.

    `class_weight` is None, a mapping from class to weight, or "balanced", which gives each class
    the same total weight. `classes` and `labels` are as `encode_labels` returns them.
    """
    if class_weight is None:
        return sample_weight
    if isinstance(class_weight, Mapping):
        factors = compute_class_weight(dict(class_weight), classes=classes, y=classes)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise ValueError(f"class_weight must be finite and non-negative, not {class_weight!r}")
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(labels, sample_weight, len(classes))
        factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
    weights = sample_weight * factors[labels]
    if not weights.any():
        raise ValueError(f"class_weight={class_weight!r} leaves every sample with weight zero")
    return weights
