"""From a node's best feature to its split: the threshold or the categories, and the partition."""

from typing import Any

import numpy as np

from lib._jit import jit
from lib.trees._boosting.splitting import NO_SPLIT, Criterion, score_cuts, score_feature, sort_items
from lib.trees._boosting.table import BinnedTable
from lib.trees._boosting.workspace import BY_VALUE, LEFT, RIGHT, SharedBuffers, Workspace
from lib.trees._refinement import compute_threshold
from lib.trees._structures import TIE_TOLERANCE

# A bin beside the cut is sorted if it holds this fraction of the gradient that the cut separates.
# Elsewhere the gain is flat on the scale of a bin, and an exact cut would add little.
_MIN_REFINED_FRACTION = 0.15


@jit(callee=True)
def choose_cut(
    table: BinnedTable,
    column: int,
    node: Any,
    criterion: Criterion,
    noise_gain: float,
    shared: SharedBuffers,
    work: Workspace,
    record: Any,
) -> tuple[int, int]:
    """Set the threshold and the missing side of `record`, and `work.sides`. Return the left pair.

    The cut is the first of `node.feature` whose gain is within `noise_gain` of the highest.
    """
    first_slot = table.slot_offsets[node.feature]
    n_bins = table.slot_offsets[node.feature + 1] - first_slot - 1
    sums = shared.histograms[node.histogram][first_slot : first_slot + n_bins + 1]
    is_categorical = table.is_categorical[node.feature]
    _clear_gains(work.gains, 2 * len(sums))
    gain, _ = score_feature(sums, is_categorical, criterion, work.items, work.item_sums, work.gains)
    min_gain = max(gain * (1 - TIE_TOLERANCE) - noise_gain, 0.0)
    cut = 0
    while work.gains[cut] < min_gain:
        cut += 1

    if is_categorical:
        gradient = work.item_sums[cut].gradient
        mass = work.item_sums[cut].mass
        for code in range(n_bins + 1):  # categories that the node lacks go to the heavier child
            work.sides[code] = _is_right_heavier(mass, criterion)
        i = 0
        while work.items[i].code >= 0:
            work.sides[work.items[i].code] = i > cut
            i += 1
        record.threshold = np.nan
        record.missing = work.sides[n_bins]
        return gradient, mass

    missing_mass = criterion.mass - sums[n_bins - 1].mass
    base_gradient = 0
    base_mass = 0
    missing_goes_right = cut < n_bins
    if not missing_goes_right:
        cut -= n_bins
        base_gradient = criterion.gradient - sums[n_bins - 1].gradient
        base_mass = missing_mass
    next_bin = cut + 1
    while sums[next_bin].mass == sums[cut].mass:
        next_bin += 1
    gradient = sums[cut].gradient + base_gradient
    mass = sums[cut].mass + base_mass
    bin_min = table.slot_min[first_slot:]
    bin_max = table.slot_max[first_slot:]
    low = bin_max[cut]
    high = bin_min[next_bin]

    # Find which of the two bins may hide a better cut, and the sums to the left of those.
    mask = criterion.hessian_mask
    mean = criterion.gradient / (criterion.mass & mask)
    min_deviation = _MIN_REFINED_FRACTION * abs(gradient - mean * (mass & mask))
    first_bin = n_bins
    last_bin = -1
    for code in (next_bin, cut):
        before_gradient = sums[code - 1].gradient if code else 0
        before_mass = sums[code - 1].mass if code else 0
        bin_mass = sums[code].mass - before_mass
        deviation = sums[code].gradient - before_gradient - mean * (bin_mass & mask)
        is_divisible = bin_mass > 2 * mask and bin_min[code] < bin_max[code]
        if is_divisible and abs(deviation) > min_deviation:
            first_bin = code
            last_bin = code if last_bin < 0 else last_bin
    if last_bin >= 0:
        if first_bin:
            base_gradient += sums[first_bin - 1].gradient
            base_mass += sums[first_bin - 1].mass
        count = _sort_boundary(table, column, node, first_bin, last_bin, work)
        _clear_gains(work.gains, count)
        score_cuts(work.item_sums[:count], base_gradient, base_mass, criterion, work.gains)
        gain_to_beat = gain * (1 + TIE_TOLERANCE)
        for i in range(count - 1):
            if work.gains[i] > gain_to_beat and work.items[i].key < work.items[i + 1].key:
                gain_to_beat = work.gains[i] * (1 + TIE_TOLERANCE)
                gradient = work.item_sums[i].gradient + base_gradient
                mass = work.item_sums[i].mass + base_mass
                low = work.items[i].key
                high = work.items[i + 1].key

    # With no higher value, the cut parts the observed values from the missing ones.
    threshold = compute_threshold(low, high) if high == high else np.inf
    record.threshold = threshold
    record.missing = missing_goes_right if missing_mass else _is_right_heavier(mass, criterion)
    for code in range(n_bins):
        is_right = bin_min[code] > threshold
        work.sides[code] = RIGHT if is_right else BY_VALUE if bin_max[code] > threshold else LEFT
    work.sides[n_bins] = record.missing
    return gradient, mass


@jit(inline=True)
def _clear_gains(gains: np.ndarray, count: int) -> None:
    for i in range(count):
        gains[i] = NO_SPLIT


@jit(inline=True)
def _is_right_heavier(left_mass: int, criterion: Criterion) -> bool:
    mask = criterion.hessian_mask
    return 2 * (left_mass & mask) <= (criterion.mass & mask) * (1 + TIE_TOLERANCE)


@jit(inline=True)
def _sort_boundary(
    table: BinnedTable, column: int, node: Any, first_bin: int, last_bin: int, work: Workspace
) -> int:
    """Sort the samples of `node` in two bins into `work.items`, and return their count."""
    codes = table.codes[column]
    rows = work.rows[node.start : node.stop]
    count = 0
    for i in range(len(rows)):
        row = rows[i]
        if (codes[row] == first_bin) | (codes[row] == last_bin):
            work.items[count].key = table.values[row, column]
            work.items[count].gradient = work.pairs[row].gradient
            work.items[count].mass = work.pairs[row].mass
            count += 1
    sort_items(work.items[:count], work.item_sums)
    return count


@jit(callee=True)
def partition_rows(
    rows: np.ndarray, table: BinnedTable, column: int, threshold: float, work: Workspace
) -> int:
    """Move the rows that `work.sides` sends left to the front, stably, and return their count.

    Each row is written to both sides and only one cursor advances, so no branch is mispredicted.
    """
    codes = table.codes[column]
    n_left = np.uint64(0)
    n_right = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        side = np.uint64(work.sides[codes[row]])
        if side == BY_VALUE:
            side = np.uint64(table.values[row, column] > threshold)
        rows[n_left] = row
        work.spare_rows[n_right] = row
        n_left += side ^ np.uint64(1)
        n_right += side
    right_rows = rows[np.int64(n_left) :]
    for i in range(len(right_rows)):
        right_rows[i] = work.spare_rows[i]
    return len(rows) - len(right_rows)
