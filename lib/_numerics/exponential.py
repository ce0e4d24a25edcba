"""A vectorized exponential. Without AVX-512, NumPy's costs more than a kernel's matrix product."""

import math
from typing import Any

import numpy as np

from lib._jit import jit
from lib._numerics.simd import make_constant_like, select_if_less


def _compute_coefficients(degree: int, dtype: type[np.floating]) -> tuple[np.floating, ...]:
    """Return the Taylor coefficients of ``2 ** x``, highest degree first."""
    return tuple(dtype(math.log(2) ** n / math.factorial(n)) for n in range(degree, -1, -1))


# On [-1/2, 1/2], these degrees leave an error below each precision's rounding.
_COEFFICIENTS = {
    np.dtype(np.float32): _compute_coefficients(7, np.float32),
    np.dtype(np.float64): _compute_coefficients(13, np.float64),
}
_FLOAT64_COEFFICIENTS = _COEFFICIENTS[np.dtype(np.float64)]
_MAX_FLOAT64_EXPONENT = 1022.0
_MAX_ARGUMENT = 690.0
_LOG2_E = 1 / math.log(2)


def exponentiate_in_place(matrix: np.ndarray) -> None:
    """Replace each value of a C-ordered float32 or float64 matrix by its exponential.

    The relative error is that of rounding the argument. A result that would be subnormal is 0.
    """
    max_exponent = matrix.dtype.type(-np.finfo(matrix.dtype).minexp)
    _exponentiate(matrix.reshape(-1), _COEFFICIENTS[matrix.dtype], max_exponent)


@jit(inline=True)
def compute_exp(x: float) -> float:
    """Return the exponential of a float64, clipped at `_MAX_ARGUMENT` so that sums stay finite."""
    x = x if x < _MAX_ARGUMENT else _MAX_ARGUMENT
    return _compute_exp(x, _FLOAT64_COEFFICIENTS, _MAX_FLOAT64_EXPONENT, _LOG2_E)


@jit
def _exponentiate(values: np.ndarray, coefficients: tuple, max_exponent: float) -> None:
    for i in range(len(values)):
        values[i] = _compute_exp(values[i], coefficients, max_exponent, values.dtype.type(_LOG2_E))


@jit(inline=True)
def _compute_exp(x: Any, coefficients: tuple, max_exponent: Any, log2_e: Any) -> Any:
    """Compute ``2 ** n * 2 ** fraction``: a float built from its bits, times a polynomial.

    Every argument has the precision of `x`.
    """
    exponent = x * log2_e
    n = select_if_less(-max_exponent, exponent, exponent, -max_exponent)  # NaN is clipped too
    n = np.rint(select_if_less(n, max_exponent, n, max_exponent))
    fraction = exponent - n
    polynomial = coefficients[0]
    for term in range(1, len(coefficients)):
        polynomial = polynomial * fraction + coefficients[term]
    if isinstance(exponent, np.float32):
        power = np.int32((np.int32(n) + 127) << 23).view(np.float32)
    else:
        power = np.int64((np.int32(n) + 1023) << 52).view(np.float64)
    return select_if_less(exponent, -max_exponent, make_constant_like(x, 0), polynomial * power)
