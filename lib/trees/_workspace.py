"""The working memory of the tree grower, allocated once for each thread of a fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lib._jit import jit
from lib.trees._binning import BinnedMatrix
from lib.trees._structures import ENTRY, GAIN_RATIO, NODE, SPLIT, GrowerSettings

_MAX_HISTOGRAM_SLOTS = 1 << 16


class Workspace(NamedTuple):
    """Buffers that every node reuses, so that growing a node allocates nothing."""

    rows: np.ndarray  # each node owns a contiguous range
    labels: np.ndarray  # these three are gathered for the node's samples, in their order
    weights: np.ndarray
    moments: np.ndarray
    ones: np.ndarray
    indices: np.ndarray  # an integer for each sample, such as its slot in the histogram
    sort_keys: np.ndarray
    histogram_weights: np.ndarray  # the histogram is all zero between uses
    histogram_moments: np.ndarray
    histogram_sizes: np.ndarray
    is_occupied: np.ndarray
    entries: np.ndarray  # in the order of their bins, followed by capacity for another order
    scores: np.ndarray  # of a cut after each entry
    left_weights: np.ndarray
    class_weights: np.ndarray  # the node's total in each class
    is_class_present: np.ndarray
    present_classes: np.ndarray  # the node's classes, then each class's index among them
    class_ends: np.ndarray  # where each class ends, when the samples are sorted by class
    class_sums: np.ndarray  # three accumulators for each class
    category_ranking: np.ndarray  # rows of (sort key, first entry, last entry + 1)
    splits: np.ndarray
    routes: np.ndarray  # for each split, each category's child
    dense_codes: np.ndarray  # a sparse column, scattered by row
    outer_entries: np.ndarray  # for each split, the class totals outside its two boundary bins
    random_state: np.ndarray


class TreeBuffers(NamedTuple):
    """Capacity for the largest possible tree, and for the state of its depth-first growth."""

    nodes: np.ndarray
    routes: np.ndarray
    value_labels: np.ndarray
    values: np.ndarray
    stack: np.ndarray  # the nodes that are still to be split


@jit(inline=True)
def count_index_bits(count: int) -> int:
    """Return the number of bits in an index below `count`."""
    bits = 0
    while 1 << bits < count:
        bits += 1
    return bits


def _allocate_staggered(size: int, dtype: DTypeLike, page_eighth: int) -> np.ndarray:
    """Return an empty array that starts at a given eighth of a page, to avoid cache aliasing."""
    buffer = np.empty(size + 1024, dtype)
    offset = (512 * page_eighth - buffer.ctypes.data) % 4096 // buffer.itemsize
    return buffer[offset : offset + size]


def allocate_workspace(data: BinnedMatrix, settings: GrowerSettings, n_samples: int) -> Workspace:
    """Return the buffers for any number of trees, one at a time, on a matrix of `n_samples` rows.

    NumPy allocates them, since in a kernel each dtype would cost a compilation.
    """
    n_features = len(data.n_bins)
    max_codes = int(data.n_bins.max()) + 1
    max_categories = _count_max_categories(data)
    label_bits = count_index_bits(settings.n_classes)
    n_slots = min(max_codes, max(256, _MAX_HISTOGRAM_SLOTS >> label_bits)) << label_bits
    n_orderings = max(2, settings.n_classes if max_categories else 0)
    n_splits = n_features * (n_orderings * settings.n_best if settings.n_best > 1 else 1)
    n_refinable_splits = n_features if settings.criterion == GAIN_RATIO else 1
    dense_length = n_samples + 1 if len(data.row_indices) else 0
    n_counted = n_samples if settings.min_samples_leaf else 0
    return Workspace(
        rows=np.empty(n_samples + 1, np.uint32),
        labels=_allocate_staggered(n_samples, np.uint32, 0),
        weights=_allocate_staggered(n_samples, np.float64, 1),
        moments=_allocate_staggered(n_samples, np.float64, 2),
        ones=np.ones(n_counted),
        indices=_allocate_staggered(n_samples + 1, np.uint32, 3),
        sort_keys=np.empty(2 * n_samples + 257, np.int64),
        histogram_weights=np.zeros(n_slots),
        histogram_moments=np.zeros(n_slots),
        histogram_sizes=np.zeros(n_slots),
        is_occupied=np.zeros(n_slots + 64, np.uint8),
        entries=_allocate_staggered(2 * n_samples + 2, ENTRY, 4),
        scores=_allocate_staggered(n_samples, np.float64, 5),
        left_weights=_allocate_staggered(n_samples, np.float64, 6),
        class_weights=np.zeros(settings.n_classes),
        is_class_present=np.empty(2 * settings.n_classes, np.uint8),
        present_classes=np.zeros(2 * settings.n_classes + 1, np.uint32),
        class_ends=np.zeros(settings.n_classes, np.uint32),
        class_sums=np.zeros(3 * settings.n_classes),
        category_ranking=np.empty((257, 3)),
        splits=np.empty(n_splits, SPLIT),
        routes=np.empty((n_splits, max_categories), np.uint8),
        dense_codes=np.empty(dense_length, np.uint32),
        outer_entries=np.empty((n_refinable_splits, 2 * settings.n_classes), ENTRY),
        random_state=np.empty(1, np.uint64),
    )


def allocate_tree_buffers(data: BinnedMatrix, n_samples: int) -> TreeBuffers:
    """Return the capacity for a tree on a matrix of `n_samples` rows."""
    return TreeBuffers(
        nodes=np.empty(2 * n_samples, NODE),
        routes=np.empty(n_samples * _count_max_categories(data), np.uint8),
        value_labels=np.empty(n_samples + 1, np.uint32),
        values=np.empty(n_samples + 1),
        stack=np.empty((n_samples + 1, 4), np.int64),
    )


def _count_max_categories(data: BinnedMatrix) -> int:
    """Return the most codes of any categorical feature, that of missing values included."""
    return int(data.n_bins[data.is_categorical].max(initial=-1)) + 1
