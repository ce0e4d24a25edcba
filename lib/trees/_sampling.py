"""Bootstrap sampling and subsampling of the training rows, for an ensemble's estimators."""

import numbers
from typing import Any

import numpy as np

from lib._jit import jit
from lib._numerics.simd import mask_integer
from lib._random import draw_uniform
from lib._validation.parameters import check_integer, check_number

# Larger weights are more likely prices or survey weights than counts.
_MAX_MEAN_REPEATS = 3


class RowSampler:
    """Draws rows, with or without replacement, in a way that their given order does not affect.

    With replacement, a row's probability is proportional to its weight in `class_weighted`. There
    is one draw for each row. But if `weights` are small whole multiples of the smallest, they count
    as repeated rows. Without replacement, the draw is uniform and a drawn row keeps its weight.

    `order` lists the rows of positive weight in a canonical order.
    """

    def __init__(
        self,
        order: np.ndarray,
        weights: np.ndarray,
        class_weighted: np.ndarray,
        max_samples: Any,
        replace: bool,
    ) -> None:
        probabilities = class_weighted[order]
        with np.errstate(over="ignore", invalid="ignore"):
            ratios = weights[order] / weights[order].min()
            are_counts = np.abs(ratios - ratios.round()).max() < 1e-9
        if replace and are_counts and ratios.round().mean() <= _MAX_MEAN_REPEATS:
            repeats = ratios.round().astype(int)
            order = order.repeat(repeats)
            probabilities = (probabilities / ratios).repeat(repeats)
        is_uniform = np.ptp(probabilities) <= 1e-12 * probabilities.max()
        self._cumulative_weights = np.empty(0) if is_uniform else probabilities.cumsum()
        self._order = order
        self._weights = class_weighted
        self._replace = replace
        self._draw_count = _count_draws(max_samples, len(order))
        if not replace and self._draw_count > len(order):
            raise ValueError(
                f"max_samples={max_samples!r} exceeds the {len(order)} samples of positive weight, "
                "which needs bootstrap=True"
            )

    def draw_counts(self, seed: int) -> np.ndarray:
        """Return how many times each row is drawn."""
        row_count = len(self._weights)
        if self._replace:
            return _draw_with_replacement(
                self._order, self._cumulative_weights, row_count, self._draw_count, ~seed
            )
        rows = np.random.default_rng([seed, 1]).permutation(self._order)[: self._draw_count]
        return np.bincount(rows, minlength=row_count).astype(np.float64)

    def draw_weights(self, seed: int) -> np.ndarray:
        """Return the sample weights that represent the draw."""
        counts = self.draw_counts(seed)
        return counts if self._replace else counts * self._weights


def _count_draws(max_samples: Any, row_count: int) -> int:
    if max_samples is None:
        return row_count
    if isinstance(max_samples, numbers.Integral):
        draw_count = check_integer("max_samples", max_samples)
    else:
        draw_count = max(1, int(check_number("max_samples", max_samples, 0, 1e9) * row_count))
    if draw_count > max(100 * row_count, 10**6):
        raise ValueError(f"max_samples={max_samples!r} exceeds 100 draws for each sample")
    return draw_count


def draw_weighted_bootstrap(weights: np.ndarray, seed: int) -> np.ndarray:
    """Return each row's count, in as many draws as there are rows of positive weight."""
    draw_count = int(np.count_nonzero(weights))
    return _draw_with_replacement(
        np.arange(len(weights)), weights.cumsum(), len(weights), draw_count, ~seed
    )


@jit(allocates=True)
def _draw_with_replacement(
    order: np.ndarray, cumulative_weights: np.ndarray, n_rows: int, n_draws: int, seed: int
) -> np.ndarray:
    """Return each row's count. The draws are uniform if `cumulative_weights` is empty."""
    counts = np.zeros(n_rows)
    random_state = np.empty(1, np.uint64)
    random_state[0] = seed
    n_weights = len(cumulative_weights)
    for _ in range(n_draws):
        fraction = draw_uniform(random_state)
        # A branch-free binary search, which inverts the cumulative distribution.
        index = 0
        size = n_weights
        while size > 1:
            half = size // 2
            target = fraction * cumulative_weights[n_weights - 1]
            index += mask_integer(cumulative_weights[index + half - 1] <= target, half)
            size -= half
        if not n_weights:
            index = int(fraction * len(order))
        counts[order[index]] += 1
    return counts
