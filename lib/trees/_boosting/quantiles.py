"""Weighted quantiles of groups of values, by selection instead of sorting."""

import numpy as np

from lib._jit import jit
from lib._numerics.hashing import mix_bits

_ROUNDING_MARGIN = 1e-10  # so that rounding in a sum of weights does not change a quantile


def compute_quantile(values: np.ndarray, weights: np.ndarray, quantile: float) -> float:
    """Return the lower weighted `quantile` of `values`."""
    groups = np.zeros(len(values), np.uint32)
    return float(compute_group_quantiles(values, weights, groups, 1, quantile)[0])


def compute_group_quantiles(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int, quantile: float
) -> np.ndarray:
    """Return the lower weighted `quantile` of each group, or 0 for one that has no weight."""
    quantiles = np.zeros(n_groups)
    offsets = np.zeros(n_groups + 2, np.int64)
    grouped_values, grouped_weights = np.empty((2, len(values)))
    _select_quantiles(
        values, weights, groups, quantile, offsets, grouped_values, grouped_weights, quantiles
    )
    return quantiles


@jit
def _select_quantiles(
    values: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    quantile: float,
    offsets: np.ndarray,
    grouped_values: np.ndarray,
    grouped_weights: np.ndarray,
    quantiles: np.ndarray,
) -> None:
    # A counting sort by group, which drops the values of zero weight.
    for i in range(len(values)):
        offsets[groups[i] + 2] += weights[i] > 0
    for group in range(len(quantiles)):
        offsets[group + 2] += offsets[group + 1]
    for i in range(len(values)):
        if weights[i] > 0:
            position = offsets[groups[i] + 1]
            grouped_values[position] = values[i]
            grouped_weights[position] = weights[i]
            offsets[groups[i] + 1] += 1
    for group in range(len(quantiles)):
        span = slice(offsets[group], offsets[group + 1])
        if span.start < span.stop:
            quantiles[group] = _select(grouped_values[span], grouped_weights[span], quantile)


@jit(inline=True)
def _select(values: np.ndarray, weights: np.ndarray, quantile: float) -> float:
    """Return the quantile by quickselect, which overwrites both arrays. No loop has a branch."""
    count = len(values)
    target = 0.0
    for i in range(count):
        target += weights[i]
    target *= quantile * (1 - _ROUNDING_MARGIN)
    while True:
        pivot = values[mix_bits(np.uint64(count)) % np.uint64(count)]  # a pseudorandom one
        weight_below = 0.0
        weight_equal = 0.0
        for i in range(count):
            weight_below += weights[i] * (values[i] < pivot)
            weight_equal += weights[i] * (values[i] == pivot)
        if target <= weight_below:
            sign = -1.0
        else:
            sign = 1.0
            target -= weight_below + weight_equal
            if target <= 0:
                return pivot
        n_kept = 0
        for i in range(count):
            value = values[i]
            values[n_kept] = value
            weights[n_kept] = weights[i]
            n_kept += sign * value > sign * pivot
        if not n_kept:
            return pivot
        count = n_kept
