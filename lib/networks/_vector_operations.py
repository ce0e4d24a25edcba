"""The BLAS operations dot and axpy, inlined because a library call costs more on short vectors."""

import numpy as np

from lib._jit import jit


@jit(inline=True)
def dot_product(a: np.ndarray, b: np.ndarray) -> float:
    """Return ``a @ b[: len(a)]``."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@jit(inline=True)
def add_multiple(out: np.ndarray, factor: float, vector: np.ndarray) -> None:
    """Compute ``out += factor * vector[: len(out)]``."""
    for i in range(len(out)):
        out[i] += factor * vector[i]
