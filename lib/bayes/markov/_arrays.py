"""Validation and update of a hidden Markov model's parameter arrays, and stacking of sequences."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.arrays import check_finite_array

Sequences: TypeAlias = Iterable[ArrayLike]

_SUM_TOLERANCE = 1e-6
_MIN_COUNT = 1e-100


def check_parameter(name: str, values: Any, ndim: int) -> np.ndarray:
    """Return a read-only copy of `values`, if it is finite and has `ndim` dimensions."""
    array = check_finite_array(name, values, ndim)
    array.flags.writeable = False
    return array


def check_distributions(name: str, values: Any, ndim: int) -> np.ndarray:
    """Return a read-only copy of `values`, if its last axis holds probability distributions."""
    array = check_parameter(name, values, ndim)
    if array.min() < 0 or np.abs(array.sum(axis=-1) - 1).max() > _SUM_TOLERANCE:
        subject = f"each row of {name}" if ndim > 1 else name
        raise ValueError(f"{subject} must be probabilities that sum to 1")
    return array


def replace_unchecked(instance: Any, **changes: Any) -> Any:
    """Run `dataclasses.replace` without validation, which would dominate a short iteration."""
    result = object.__new__(type(instance))
    for field in fields(instance):
        value = changes.get(field.name, getattr(instance, field.name))
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        vars(result)[field.name] = value
    return result


def stack_sequences(sequences: Sequences, ndim: int) -> tuple[np.ndarray, np.ndarray]:
    """Return all frames in one array, and each sequence's offset followed by the total length."""
    arrays: list[Any] = list(sequences)
    if not arrays:
        raise ValueError("sequences is empty")
    # Checking the concatenation once is faster than checking many short sequences.
    try:
        frames = np.concatenate(arrays)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sequences must be arrays that differ only in length: {error}") from error
    lengths = list(map(len, arrays))
    if frames.ndim != ndim or 0 in lengths:
        index = np.argmin(lengths)
        raise ValueError(
            f"sequences must be a list of non-empty {ndim}-D arrays, but sequence {index} has "
            f"shape {np.shape(arrays[index])}"
        )
    return check_finite_array("sequences", frames, ndim), np.cumsum([0, *lengths], dtype=np.int64)


def divide_by_counts(sums: np.ndarray, counts: np.ndarray, default: np.ndarray) -> np.ndarray:
    """Return ``sums / counts``, or `default` where a count is zero."""
    return np.divide(sums, counts, out=default.copy(), where=counts > _MIN_COUNT)
