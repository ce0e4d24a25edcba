"""Bitsets of samples, packed 64 to a word, so that an intersection is an AND and a popcount."""

import numpy as np

from lib._jit import jit
from lib._numerics.simd import count_bits


def pack_bits(members: np.ndarray) -> np.ndarray:
    """Pack each row of Booleans into a row of uint64 words."""
    packed = np.packbits(members, axis=-1)
    words = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8) * 8), np.uint8)
    words[..., : packed.shape[-1]] = packed
    return words.view(np.uint64)


@jit(inline=True)
def count_intersection(a: np.ndarray, b: np.ndarray) -> int:
    """Return the size of the intersection of two bitsets."""
    total = 0
    for word in range(len(a)):
        total += count_bits(a[word] & b[word])
    return total


@jit(allocates=True)
def count_intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection size of each row of `first` with each row of `second`."""
    counts = np.empty((len(first), len(second)), np.int64)
    for i in range(len(first)):
        for j in range(len(second)):
            counts[i, j] = count_intersection(first[i], second[j])
    return counts
