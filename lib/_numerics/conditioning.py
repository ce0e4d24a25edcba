"""Offsets and units that make extreme data safe for single precision and for fixed floors.

Data of ordinary magnitude gets an offset of 0 and a unit of 1, so it is used exactly as given.
"""

import numpy as np
from numpy.typing import ArrayLike

# Beyond this ratio, float32 keeps fewer than four digits of the data's variation.
_MAX_RATIO = 2.0**10


def choose_offset(minimum: ArrayLike, maximum: ArrayLike) -> np.ndarray:
    """Return `minimum` where it is far from 0 compared with the range, and 0 elsewhere."""
    minimum = np.asarray(minimum, np.float64)
    return np.where(np.abs(minimum) / _MAX_RATIO > maximum - minimum, minimum, 0.0)


def choose_unit(magnitude: ArrayLike) -> np.ndarray:
    """Return a power of two near `magnitude` where that is small but not 0, and 1 elsewhere.

    Dividing by a power of two adds no rounding error.
    """
    magnitude = np.asarray(magnitude, np.float64)
    return np.where(magnitude < 1 / _MAX_RATIO, np.ldexp(1.0, np.frexp(magnitude)[1]), 1.0)
