"""The random cuts of Extra-Trees, as histograms of two bins and the missing values.

The node's samples are sorted by class and their codes gathered into one array. Each class's weight
on each side is then a masked sum over a contiguous range, which vectorizes.
"""

import numpy as np

from lib._jit import jit
from lib._numerics.simd import mask_integer
from lib._random import draw_uniform
from lib.trees._columns import Column, read_code
from lib.trees._structures import SQUARED_ERROR, GrowerSettings, NodeSummary
from lib.trees._workspace import Workspace

_MISSING_SIDE = 2  # after the left side and the right


@jit(inline=True)
def draw_feature(
    features: np.ndarray, n_tried: int, settings: GrowerSettings, random_state: np.ndarray
) -> int:
    """Return the next feature to try, after one step of a Fisher-Yates shuffle if that is set."""
    if settings.shuffle_features:
        other = n_tried + int(draw_uniform(random_state) * (len(features) - n_tried))
        features[n_tried], features[other] = features[other], features[n_tried]
    return features[n_tried]


@jit(inline=True)
def draw_cut(
    min_code: np.uint32,
    max_code: np.uint32,
    bin_min: np.ndarray,
    bin_max: np.ndarray,
    random_state: np.ndarray,
) -> tuple[np.uint32, float]:
    """Draw a cut uniformly over two or more bins. Return the last bin to its left, and the cut."""
    fraction = draw_uniform(random_state)
    cut = (1 - fraction) * bin_min[min_code] + fraction * bin_max[max_code]
    # A branch-free binary search for the last bin that starts at or below the cut.
    last_left = np.int64(min_code)
    size = np.int64(max_code - min_code)
    while size > 1:
        half = size >> 1
        last_left += mask_integer(bin_min[np.uint64(last_left + half)] <= cut, half)
        size -= half
    return np.uint32(last_left), cut


@jit(inline=True)
def build_random_cut_histogram(
    column: Column,
    rows: np.ndarray,
    bin_min: np.ndarray,
    bin_max: np.ndarray,
    node: NodeSummary,
    settings: GrowerSettings,
    work: Workspace,
) -> tuple[int, float]:
    """Draw a cut uniformly over the node's range. Return the count of entries, and the cut."""
    codes = work.indices
    missing_code = np.uint32(len(bin_min))
    for i in range(len(rows)):
        codes[i] = read_code(column, rows[i])
    min_code = missing_code
    max_code = np.uint32(0)
    for i in range(len(rows)):
        min_code = min(min_code, codes[i])
        max_code = max(max_code, codes[i])
    has_missing = max_code == missing_code
    if has_missing:
        max_code = np.uint32(0)
        for i in range(len(rows)):
            max_code = max(max_code, codes[i] if codes[i] != missing_code else np.uint32(0))

    last_left = min_code
    cut = np.nan
    if min_code < max_code:
        last_left, cut = draw_cut(min_code, max_code, bin_min, bin_max, work.random_state)
    elif not has_missing or min_code == missing_code:
        return 0, cut
    count = _write_entries(last_left, missing_code, has_missing, node, settings, work)
    return count, cut


@jit(inline=True)
def _write_entries(
    last_left: np.uint32,
    missing_code: np.uint32,
    has_missing: bool,
    node: NodeSummary,
    settings: GrowerSettings,
    work: Workspace,
) -> int:
    """Write the entries of the codes up to `last_left`, of those above it, and of missing ones."""
    codes = work.indices[: node.size]
    sums = work.class_sums  # indexed by side, then class
    n_classes = node.n_classes
    start = np.uint32(0)
    for label in range(n_classes):
        stop = work.class_ends[label]
        sums[label], sums[n_classes + label], sums[2 * n_classes + label] = _sum_by_side(
            codes, work.weights, start, stop, last_left, missing_code
        )
        start = stop
    moments = sizes = (0.0, 0.0, 0.0)
    if settings.criterion == SQUARED_ERROR:
        moments = _sum_by_side(codes, work.moments, np.uint32(0), start, last_left, missing_code)
    if settings.min_samples_leaf:
        n_left = n_missing = 0.0
        for i in range(len(codes)):
            n_left += np.float64(codes[i] <= last_left)
            n_missing += np.float64(codes[i] == missing_code)
        sizes = (n_left, len(codes) - n_left - n_missing, n_missing)

    count = 0
    for side in range(3 if has_missing else 2):
        first_entry = count
        for label in range(n_classes):
            entry = work.entries[np.uint64(count)]
            entry.bin = missing_code if side == _MISSING_SIDE else last_left + side
            entry.label = label
            entry.weight = sums[side * n_classes + label]
            entry.moment = moments[side]
            entry.size = sizes[side] if count == first_entry else 0.0
            count += int(entry.weight > 0)  # the next entry overwrites an empty one
    return count


@jit(inline=True)
def _sum_by_side(
    codes: np.ndarray,
    values: np.ndarray,
    start: np.uint32,
    stop: np.uint32,
    last_left: np.uint32,
    missing_code: np.uint32,
) -> tuple[float, float, float]:
    left_sum = right_sum = missing_sum = 0.0
    for i in range(np.uint64(start), np.uint64(stop)):
        value = values[i]
        code = codes[i]
        # Masks of 0 and 1 in place of branches.
        left_sum += value * np.float64(code <= last_left)
        right_sum += value * np.float64((code > last_left) & (code != missing_code))
        missing_sum += value * np.float64(code == missing_code)
    return left_sum, right_sum, missing_sum
