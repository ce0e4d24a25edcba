"""Validation of a tree estimator's parameters, and their conversion to the grower's settings."""

import math
import numbers
from typing import Any

from lib._validation.parameters import (
    check_flag,
    check_fraction,
    check_integer,
    check_number,
    check_option,
)
from lib.trees._inputs import TrainingSet
from lib.trees._structures import ENTROPY, GAIN_RATIO, GINI, SQUARED_ERROR, GrowerSettings

_CLASSIFICATION_CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "gain_ratio": GAIN_RATIO,
}
# Friedman's improvement score equals the decrease in squared error.
_REGRESSION_CRITERIA = {"squared_error": SQUARED_ERROR, "friedman_mse": SQUARED_ERROR}
_PRUNING_METHODS = ["cross-validation", "holdout", "whole-sample", "leaf-count"]


def build_settings(estimator: Any, data: TrainingSet, shuffle_features: bool) -> GrowerSettings:
    """Return the settings for growing the tree `estimator` on `data`."""
    _check_pruning(estimator, data.n_classes > 0)
    criteria = _CLASSIFICATION_CRITERIA if data.n_classes else _REGRESSION_CRITERIA
    n_samples, n_features = data.X.shape
    min_samples_leaf = _count_samples("min_samples_leaf", estimator.min_samples_leaf, n_samples, 1)
    min_samples_split = _count_samples(
        "min_samples_split", estimator.min_samples_split, n_samples, 2
    )
    min_weight_fraction = check_number(
        "min_weight_fraction_leaf", estimator.min_weight_fraction_leaf, 0, closed=True
    )
    if min_weight_fraction > 0.5:
        raise ValueError(f"min_weight_fraction_leaf must be at most 0.5, not {min_weight_fraction}")
    max_depth = n_samples
    if estimator.max_depth is not None:
        max_depth = min(max_depth, check_integer("max_depth", estimator.max_depth))
    if estimator.max_leaf_nodes is not None and estimator.pruning != "leaf-count":
        max_depth = min(max_depth, int(estimator.max_leaf_nodes) - 1)
    max_features = count_features(estimator.max_features, n_features)
    return GrowerSettings(
        criterion=criteria[check_option("criterion", estimator.criterion, criteria)],
        n_classes=max(data.n_classes, 1),
        max_depth=max_depth,
        min_samples_split=max(min_samples_split, 2 * min_samples_leaf),
        min_samples_leaf=min_samples_leaf if min_samples_leaf > 1 else 0,
        min_weight_fraction=min_weight_fraction,
        max_features=max_features,
        n_best=check_integer("n_best", estimator.n_best),
        random_cuts=check_option("splitter", estimator.splitter, ("best", "random")) == "random",
        multiway=check_flag("multiway", estimator.multiway),
        shuffle_features=shuffle_features or max_features < n_features,
    )


def _check_pruning(estimator: Any, is_classification: bool) -> None:
    if estimator.pruning is not None:
        methods = [*_PRUNING_METHODS, "pessimistic"] if is_classification else _PRUNING_METHODS
        check_option("pruning", estimator.pruning, methods)
    if estimator.pruning == "pessimistic":
        check_number("confidence", estimator.confidence, 0, 1)
    if estimator.max_leaf_nodes is not None or estimator.pruning == "leaf-count":
        check_integer("max_leaf_nodes", estimator.max_leaf_nodes, 2)
    check_number("ccp_alpha", estimator.ccp_alpha, 0, closed=True)
    check_number("min_impurity_decrease", estimator.min_impurity_decrease, 0, closed=True)


def _count_samples(name: str, value: Any, n_samples: int, minimum: int) -> int:
    """Return `value`, which is a count or a fraction of `n_samples`, as a count."""
    if isinstance(value, numbers.Integral):
        return min(check_integer(name, value, minimum), n_samples + 1)
    return max(minimum, math.ceil(check_fraction(name, value) * n_samples))


def count_features(max_features: Any, n_features: int) -> int:
    """Return `max_features`, which is a count, a fraction, "sqrt", "log2" or None, as a count."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        functions = {"sqrt": math.sqrt, "log2": math.log2}
        function = functions[check_option("max_features", max_features, functions)]
        return max(1, int(function(n_features)))
    if not isinstance(max_features, numbers.Integral):
        return max(1, int(n_features * check_fraction("max_features", max_features)))
    return min(check_integer("max_features", max_features), n_features)


def check_verbose(verbose: Any) -> bool:
    """Return whether `verbose`, a flag or a level, requests a progress bar."""
    return verbose if isinstance(verbose, bool) else check_integer("verbose", verbose, 0) > 0
