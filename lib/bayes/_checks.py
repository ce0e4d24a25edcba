"""Checks of the arguments that several modules of `lib.bayes` take."""

import collections
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike


def check_names(description: str, names: Iterable[str]) -> tuple[str, ...]:
    """Return `names` as a tuple, if they are distinct strings. Errors start with `description`."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"{description} must be a list of names, not {names!r}")
    names = tuple(names)
    for name, count in collections.Counter(names).items():
        if not isinstance(name, str):
            raise TypeError(f"{description} must be named by strings, not {name!r}")
        if count > 1:
            raise ValueError(f"{description} include {name!r} more than once")
    return names


def check_interval(name: str, values: ArrayLike, low: float, high: float) -> np.ndarray:
    """Return `values` as floats, if all lie in [low, high]."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numeric, not {values!r}")
    is_inside = (low <= array) & (array <= high)
    if not is_inside.all():
        raise ValueError(f"{name} must lie in [{low:g}, {high:g}], not {array[~is_inside].flat[0]}")
    return array.astype(float)


def check_prior(name: str, values: ArrayLike) -> np.ndarray:
    """Return `values` as floats, if all lie in the open interval (0, 1)."""
    array = check_interval(name, values, 0, 1)
    if ((array == 0) | (array == 1)).any():
        raise ValueError(f"{name} must not be 0 or 1, which no evidence can change")
    return array
