"""The forward and backward passes of sum pooling with one trained coefficient for each map.

Maps are contiguous and do not interact, so each SIMD lane pools one map. The coefficients start at
``weights[weight_row]``. See `_memory_layout` for `positions`, `windows` and `taps`.
"""

from typing import Any

import numpy as np

from lib._jit import jit
from lib._numerics.simd import LANES, broadcast_constant, load_vector, store_vector
from lib.networks._losses import Workspace
from lib.networks._matmul import add_scaled


@jit(inline=True)
def _sum_window(activations: np.ndarray, window: int, taps: np.ndarray) -> Any:
    total = broadcast_constant(0)
    for k in range(len(taps)):
        total = total + load_vector(activations, window + taps[k])
    return total


@jit(callee=True)
def pool_forward(
    activations: np.ndarray,
    weights: np.ndarray,
    weight_row: int,
    positions: np.ndarray,
    windows: np.ndarray,
    taps: np.ndarray,
    width: int,
) -> None:
    """Add to each pre-activation the sum of its window, times its map's coefficient."""
    for lane in range(0, width, LANES):
        coefficient = load_vector(weights, weight_row + lane)
        for i in range(len(positions)):
            offset = positions[i] + lane
            window_sum = _sum_window(activations, windows[i] + lane, taps)
            bias = load_vector(activations, offset)
            store_vector(activations, offset, bias + coefficient * window_sum)


@jit(callee=True)
def pool_backward(
    workspace: Workspace,
    weights: np.ndarray,
    weight_row: int,
    positions: np.ndarray,
    windows: np.ndarray,
    taps: np.ndarray,
    width: int,
    needs_deltas: bool,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the coefficients' scaled gradient to `out`, and set the input's deltas if needed."""
    activations, derivatives, deltas, _ = workspace
    for lane in range(0, width, LANES):
        coefficient = load_vector(weights, weight_row + lane)
        gradient = broadcast_constant(0)
        for i in range(len(positions)):
            window = windows[i] + lane
            delta = load_vector(deltas, positions[i] + lane)
            gradient = gradient + delta * _sum_window(activations, window, taps)
            if needs_deltas:
                # Windows do not overlap, so each input delta is written once.
                for k in range(len(taps)):
                    offset = window + taps[k]
                    input_delta = coefficient * delta * load_vector(derivatives, offset)
                    store_vector(deltas, offset, input_delta)
        add_scaled(out, scale, weight_row + lane, gradient)
