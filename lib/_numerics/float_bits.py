"""Conversions and functions built on the bits of a float64, so that loops over them vectorize.

Before AVX-512, no vector instruction converts between int64 and float64, and a call to the C
library's ``log`` keeps a loop scalar.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from lib._jit import jit

MAX_INTEGER_BITS = 51  # the conversions are exact for magnitudes below 2**51
# Within 2**51 of this number, floats are consecutive integers, and so are their bit patterns.
_PIVOT = 1.5 * 2.0**52
_PIVOT_BITS = int(np.float64(_PIVOT).view(np.int64))
_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_MANTISSA_BITS = 52
_LOG_2 = math.log(2)


@intrinsic
def get_bits(_: Any, value: Any) -> Any:
    """Return a float's bits. Non-negative floats and their bits are in the same order."""
    return types.int64(types.float64), lambda _, b, __, args: b.bitcast(*args, ir.IntType(64))


@intrinsic
def make_float(_: Any, bits: Any) -> Any:
    """Return the float that has these bits."""
    return types.float64(types.int64), lambda _, b, __, args: b.bitcast(*args, ir.DoubleType())


@intrinsic
def convert_to_float(_: Any, integer: Any) -> Any:
    """Return an integer of at most `MAX_INTEGER_BITS` bits as a float."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.add(arguments[0], ir.IntType(64)(_PIVOT_BITS))
        return builder.fsub(builder.bitcast(bits, ir.DoubleType()), ir.DoubleType()(_PIVOT))

    return types.float64(types.int64), emit_code


@intrinsic
def round_to_integer(_: Any, value: Any) -> Any:
    """Return the nearest integer to a float whose magnitude is below ``2**MAX_INTEGER_BITS``."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        shifted = builder.fadd(arguments[0], ir.DoubleType()(_PIVOT))
        return builder.sub(builder.bitcast(shifted, ir.IntType(64)), ir.IntType(64)(_PIVOT_BITS))

    return types.int64(types.float64), emit_code


@jit(inline=True)
def compute_log(x: float) -> float:
    """Return the logarithm of a positive, normal float, with an error below 1e-12."""
    exponent = (get_bits(x) - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = make_float(get_bits(x) - (exponent << _MANTISSA_BITS))  # within √2 of 1
    t = (mantissa - 1) / (mantissa + 1)
    s = t * t
    # The series of the inverse hyperbolic tangent.
    series = 1 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s * (1 / 11 + s / 13)))))
    return 2 * t * series + np.float64(np.int32(exponent)) * _LOG_2
