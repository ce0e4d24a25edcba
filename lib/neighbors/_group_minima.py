"""A matrix product fused with a minimum, so that the products never leave the registers.

With a few dozen features, writing each product to memory and reading it back costs as much as
computing it. So only the minimum of each group of samples is stored. A group is the samples in one
SIMD lane of several consecutive vectors: `LANES` apart, and `group_size` in number.
"""

from typing import Any

import numpy as np

from lib._jit import jit
from lib._numerics.simd import (
    LANES,
    allocate_aligned,
    broadcast_constant,
    broadcast_element,
    load_vector,
    select_if_less,
    store_vector,
)

# A tile of 4 queries by 3 vectors of samples fills the 16 vector registers of AVX2.
_TILE_QUERIES = 4
VECTORS_PER_PANEL = 3
PANEL_WIDTH = VECTORS_PER_PANEL * LANES


def pack_panels(samples: np.ndarray) -> np.ndarray:
    """Return transposed panels of `samples`, of shape (n_panels, n_columns, PANEL_WIDTH).

    The last panel is padded with copies of the last sample.
    """
    n_samples, n_columns = samples.shape
    n_full_panels, n_remaining = divmod(n_samples, PANEL_WIDTH)
    n_panels = n_full_panels + (n_remaining > 0)
    panels = allocate_aligned(n_panels * n_columns * PANEL_WIDTH)
    panels = panels.reshape(n_panels, n_columns, PANEL_WIDTH)
    full_panels = samples[: n_samples - n_remaining].reshape(-1, PANEL_WIDTH, n_columns)
    panels[:n_full_panels] = full_panels.mT
    last_rows = n_full_panels * PANEL_WIDTH + np.arange(PANEL_WIDTH)
    panels[n_full_panels:] = samples.take(last_rows, axis=0, mode="clip").T
    return panels


def compute_group_minima(queries: np.ndarray, panels: np.ndarray, group_size: int) -> np.ndarray:
    """Return the least product of each query with each group, of shape (n_queries, n_groups).

    `group_size` is a multiple of `VECTORS_PER_PANEL`.
    """
    n_queries, n_columns = queries.shape
    panels_per_group = group_size // VECTORS_PER_PANEL
    padded = np.zeros((n_queries + -n_queries % _TILE_QUERIES, n_columns), np.float32)
    padded[:n_queries] = queries
    tiles = padded.reshape(-1, _TILE_QUERIES, n_columns).mT.copy()
    minima = np.empty((len(padded), -(-len(panels) // panels_per_group) * LANES), np.float32)
    _multiply_and_reduce(tiles, panels, panels_per_group, minima)
    return minima[:n_queries]


@jit
def _multiply_and_reduce(
    tiles: np.ndarray, panels: np.ndarray, panels_per_group: int, minima: np.ndarray
) -> None:
    """Fill `minima`. A group's panels stay in cache while every tile of queries passes them."""
    n_columns = panels.shape[1]
    n_groups = minima.shape[1]
    for first_group in range(0, n_groups, LANES):
        first_panel = first_group // LANES * panels_per_group
        for tile in range(len(tiles)):
            min0 = min1 = min2 = min3 = broadcast_constant(np.inf)
            for panel in range(first_panel, min(first_panel + panels_per_group, len(panels))):
                a0 = a1 = a2 = b0 = b1 = b2 = c0 = c1 = c2 = d0 = d1 = d2 = broadcast_constant(0)
                for column in range(n_columns):
                    sample_offset = (panel * n_columns + column) * PANEL_WIDTH
                    query_offset = (tile * n_columns + column) * _TILE_QUERIES
                    x0 = load_vector(panels, sample_offset)
                    x1 = load_vector(panels, sample_offset + LANES)
                    x2 = load_vector(panels, sample_offset + 2 * LANES)
                    a0, a1, a2 = _accumulate(a0, a1, a2, x0, x1, x2, tiles, query_offset)
                    b0, b1, b2 = _accumulate(b0, b1, b2, x0, x1, x2, tiles, query_offset + 1)
                    c0, c1, c2 = _accumulate(c0, c1, c2, x0, x1, x2, tiles, query_offset + 2)
                    d0, d1, d2 = _accumulate(d0, d1, d2, x0, x1, x2, tiles, query_offset + 3)
                min0 = _minimum(min0, a0, a1, a2)
                min1 = _minimum(min1, b0, b1, b2)
                min2 = _minimum(min2, c0, c1, c2)
                min3 = _minimum(min3, d0, d1, d2)
            offset = tile * _TILE_QUERIES * n_groups + first_group
            store_vector(minima, offset, min0)
            store_vector(minima, offset + n_groups, min1)
            store_vector(minima, offset + 2 * n_groups, min2)
            store_vector(minima, offset + 3 * n_groups, min3)


@jit(inline=True)
def _accumulate(
    sum0: Any, sum1: Any, sum2: Any, x0: Any, x1: Any, x2: Any, tiles: np.ndarray, offset: int
) -> tuple[Any, Any, Any]:
    value = broadcast_element(tiles, offset)
    return sum0 + value * x0, sum1 + value * x1, sum2 + value * x2


@jit(inline=True)
def _minimum(a: Any, b: Any, c: Any, d: Any) -> Any:
    a = select_if_less(a, b, a, b)
    c = select_if_less(c, d, c, d)
    return select_if_less(a, c, a, c)
