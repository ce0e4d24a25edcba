"""Validation and state updates for binary units with symmetric weights."""

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._validation.arrays import check_finite_array


def check_symmetric(name: str, values: ArrayLike) -> np.ndarray:
    """Return a copy of `values` as a finite, exactly symmetric matrix."""
    matrix = check_finite_array(name, values)
    if matrix.ndim != 2 or not matrix.size or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be a square matrix, not of shape {matrix.shape}")
    if (matrix == matrix.T).all():  # usually true, and much faster than allclose
        return matrix
    if not np.allclose(matrix, matrix.T, atol=1e-9 * abs(matrix).max()):
        raise ValueError(f"{name} must be symmetric for the energy to be defined")
    return (matrix + matrix.T) / 2


def check_states(
    name: str, values: ArrayLike, n_units: int | None, allowed_values: tuple[int, ...]
) -> np.ndarray:
    """Return an int8 copy of `values`, of shape (n_samples, n_units). None is any `n_units`."""
    states = np.asarray(values)
    if states.ndim != 2 or not states.size or n_units not in (None, states.shape[1]):
        raise ValueError(
            f"{name} must have shape (n_samples, {n_units or 'n_units'}), not {states.shape}"
        )
    if not np.isin(states, allowed_values).all():
        raise ValueError(f"{name} must hold only the values {allowed_values}")
    return np.array(states, np.int8, order="C")


@jit(inline=True)
def flip_unit(unit: int, state: np.ndarray, weights: np.ndarray, net_inputs: np.ndarray) -> None:
    """Flip `unit` between 0 and 1, and update every other unit's net input.

    The update is one pass over a row of `weights`. It makes testing a unit cost O(1), and most
    tests flip nothing.
    """
    change = 1 - 2 * state[unit]
    unchanged_input = net_inputs[unit]
    state[unit] += change
    for other in range(len(net_inputs)):
        net_inputs[other] += change * weights[unit, other]
    net_inputs[unit] = unchanged_input  # the diagonal is not a connection
