"""Activation functions for kernels. Code outside a kernel uses NumPy's and SciPy's."""

import math
from typing import Any

from lib._jit import jit
from lib._numerics.simd import make_constant_like, select_if_less

_TANH_LIMIT = 6.29  # where the rational approximation reaches 1


@jit(inline=True)
def sigmoid(x: float) -> float:
    """Return the logistic function of a scalar, to full precision."""
    return 1 / (1 + math.exp(-x))


@jit(inline=True)
def approximate_tanh(x: Any) -> Any:
    """Return tanh of a SIMD vector or a scalar, to within 1e-5.

    This is Lambert's continued fraction, truncated at nine terms. It has no branch and no library
    call, so a loop over scalars vectorizes too. NaN propagates.
    """
    upper_limit = make_constant_like(x, _TANH_LIMIT)
    lower_limit = make_constant_like(x, -_TANH_LIMIT)
    x = select_if_less(upper_limit, x, upper_limit, x)
    x = select_if_less(x, lower_limit, lower_limit, x)

    # Horner's rule for two polynomials in x².
    square = x * x
    numerator = square + make_constant_like(x, 990)
    numerator = numerator * square + make_constant_like(x, 135135)
    numerator = numerator * square + make_constant_like(x, 4729725)
    numerator = numerator * square + make_constant_like(x, 34459425)
    denominator = make_constant_like(x, 45) * square + make_constant_like(x, 13860)
    denominator = denominator * square + make_constant_like(x, 945945)
    denominator = denominator * square + make_constant_like(x, 16216200)
    denominator = denominator * square + make_constant_like(x, 34459425)
    return x * numerator / denominator


@jit(inline=True)
def approximate_sigmoid(x: Any) -> Any:
    """Return the logistic function of a SIMD vector or a scalar, through `approximate_tanh`."""
    half = make_constant_like(x, 0.5)
    return half + half * approximate_tanh(half * x)
