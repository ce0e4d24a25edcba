"""Bucketing by length: batches of sequences that need no padding."""

import math
from collections.abc import Iterator

import numpy as np

from lib.sequences.symbols import BLANK

_INVERSE_GOLDEN_RATIO = (5**0.5 - 1) / 2
_MAX_INFERENCE_BATCH_SIZE = 256


def iterate_length_batches(X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield every row once, in batches of one length, as row indices and unpadded symbols."""
    lengths = np.count_nonzero(X != BLANK, axis=1)
    for length in np.unique(lengths):
        bucket = np.flatnonzero(lengths == length)
        n_batches = math.ceil(len(bucket) / _MAX_INFERENCE_BATCH_SIZE)
        for rows in np.array_split(bucket, n_batches):
            yield rows, X[rows, :length]


def sample_length_batches(
    X: np.ndarray, n_batches: int, batch_size: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield random batches of one length each, in which every row is equally likely."""
    lengths = np.count_nonzero(X != BLANK, axis=1)
    buckets = {length: np.flatnonzero(lengths == length) for length in np.unique(lengths)}
    # A low-discrepancy sequence spreads the lengths evenly, so no run of one biases the model.
    quantiles = (rng.random() + _INVERSE_GOLDEN_RATIO * np.arange(n_batches)) % 1
    batch_lengths = np.sort(lengths)[(quantiles * len(X)).astype(int)]
    for length in batch_lengths:
        rows = rng.choice(buckets[length], batch_size)
        yield rows, X[rows, :length]
