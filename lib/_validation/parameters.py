"""Checks of scalar parameters. Each returns the value, or raises a ValueError that names it."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np


def check_integer(name: str, value: Any, minimum: int = 1) -> int:
    """Return `value` if it is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, not {value!r}")
    return int(value)


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, closed: bool = False
) -> float:
    """Return `value` if it lies in (low, high), or in [low, high) when `closed`."""
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_real or not (low < value < high or (closed and value == low)):
        interval = f"{'[' if closed else '('}{low:g}, {high:g})"
        raise ValueError(f"{name} must be a number in {interval}, not {value!r}")
    return float(value)


def check_fraction(name: str, value: Any) -> float:
    """Return `value` if it lies in (0, 1]."""
    if check_number(name, value, 0) > 1:
        raise ValueError(f"{name} must be a fraction in (0, 1], not {value!r}")
    return float(value)


def check_probability(name: str, value: Any) -> float:
    """Return `value` if it lies in [0, 1]."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number in [0, 1], not {value!r}")
    return float(value)


def check_option(name: str, value: Any, options: Collection[str]) -> str:
    """Return `value` if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)
