"""Exact cuts inside merged bins.

Histograms choose a node's feature and the approximate position of its cut. The samples in the two
bins beside that cut are then sorted, and the cut moves to the best position among them. So a
threshold in a thin tail, or around a rare class, is found at little more than a histogram's cost.
"""

import numpy as np

from lib._jit import jit
from lib.trees._binning import BinnedMatrix
from lib.trees._columns import get_column, read_code
from lib.trees._criteria import score_cuts
from lib.trees._histograms import sort_keys_into_entries
from lib.trees._structures import SQUARED_ERROR, TIE_TOLERANCE, GrowerSettings, NodeSummary
from lib.trees._workspace import Workspace

# Moving a cut changes a class impurity by about the weight that it passes. Two bins with less than
# this weight for each unit of remaining impurity are not worth sorting.
_MIN_WEIGHT_PER_IMPURITY = 0.25
_MIDPOINT_MARGIN = 4 * float(np.finfo(np.float64).eps)
# The bins of the entries that total everything to the left and to the right. No rank equals them.
_LEFT_TOTAL_BIN = -1
_RIGHT_TOTAL_BIN = -2


@jit(inline=True)
def compute_threshold(low: float, high: float) -> float:
    """Return the midpoint of two values, raised by a few rounding errors but less than `high`.

    On evenly spaced data a new value often equals the midpoint. With the margin it goes left in
    any unit. Zero is the same in every unit, and needs none.
    """
    midpoint = low / 2 + high / 2
    threshold = midpoint + _MIDPOINT_MARGIN * max(abs(low), abs(high)) * np.float64(midpoint != 0)
    return threshold if low <= threshold < high else low  # the compiler's sum may overflow


@jit(inline=True)
def choose_threshold(low: float, high: float, random_cut: float) -> float:
    """Return `random_cut` if it separates the two values, or else their midpoint."""
    return random_cut if low <= random_cut < high else compute_threshold(low, high)


@jit(inline=True)
def prepare_refinement(
    entries: np.ndarray,
    last_left: int,
    bin_min: np.ndarray,
    bin_max: np.ndarray,
    slot: int,
    node: NodeSummary,
    settings: GrowerSettings,
    work: Workspace,
) -> None:
    """Record which bins beside a cut may hide a better one, and total the other bins by class.

    A bin of one value, of one sample or of one class hides none.
    """
    split = work.splits[slot]
    left_bin = entries[last_left].bin
    right_bin = entries[last_left + 1].bin
    # Find the range of entries in those two bins, and their weight.
    start = last_left
    stop = last_left + 2
    weight = entries[last_left].weight + entries[last_left + 1].weight
    while start > 0 and entries[start - 1].bin == left_bin:
        start -= 1
        weight += entries[start].weight
    while stop < len(entries) and entries[stop].bin == right_bin:
        weight += entries[stop].weight
        stop += 1
    is_regression = settings.criterion == SQUARED_ERROR
    remaining_impurity = node.max_gain - split.gain
    if not is_regression and weight < _MIN_WEIGHT_PER_IMPURITY * remaining_impurity:
        return

    may_be_impure = is_regression and len(entries) < node.size  # an entry holds several targets
    if (may_be_impure or start < last_left) and bin_min[left_bin] < bin_max[left_bin]:
        split.left_bin = left_bin
    else:
        start = last_left + 1
    is_merged = right_bin < len(bin_min) and bin_min[right_bin] < bin_max[right_bin]
    if (may_be_impure or stop > last_left + 2) and is_merged:
        split.right_bin = right_bin
    else:
        stop = last_left + 1
    if start < stop:
        totals = work.outer_entries[slot]
        _sum_by_class(entries[:start], totals[: node.n_classes], settings)
        _sum_by_class(entries[stop:], totals[node.n_classes : 2 * node.n_classes], settings)


@jit(inline=True)
def _sum_by_class(entries: np.ndarray, totals: np.ndarray, settings: GrowerSettings) -> None:
    if settings.criterion == SQUARED_ERROR:
        weight = moment = 0.0
        size = 0
        for j in range(len(entries)):
            weight += entries[j].weight
            moment += entries[j].moment
            size += entries[j].size
        totals[0].weight = weight
        totals[0].moment = moment
        totals[0].size = size
        return
    for label in range(len(totals)):
        totals[label].weight = 0.0
        totals[label].size = 0
    for j in range(len(entries)):
        totals[entries[j].label].weight += entries[j].weight
        if settings.min_samples_leaf:
            totals[entries[j].label].size += entries[j].size


@jit(callee=True)
def refine_split(
    data: BinnedMatrix,
    rows: np.ndarray,
    slot: int,
    node: NodeSummary,
    settings: GrowerSettings,
    work: Workspace,
) -> None:
    """Move the split in `slot` to the best cut inside its two bins, if that is a better one."""
    split = work.splits[slot]
    column = get_column(data, split.feature, False, rows, work.dense_codes)
    left_bin = split.left_bin
    right_bin = split.right_bin
    sample_count = 0
    for i in range(len(rows)):
        code = read_code(column, rows[i])
        if (code == left_bin) | (code == right_bin):  # rare, so a branch beats a store per row
            work.indices[sample_count] = i
            sample_count += 1
    if sample_count < 2:
        return
    ranks = get_column(data, split.feature, True, rows, work.dense_codes)
    values = data.distinct_values[data.value_offsets[split.feature] :]
    for j in range(sample_count):
        sample = work.indices[j]
        work.sort_keys[j] = np.int64(read_code(ranks, rows[sample])) << 32 | np.int64(sample)

    # The entries become the left totals, the sorted samples, and the right totals.
    entries = work.entries
    left_totals = work.outer_entries[slot][: node.n_classes]
    right_totals = work.outer_entries[slot][node.n_classes : 2 * node.n_classes]
    start = _write_totals(left_totals, _LEFT_TOTAL_BIN, entries)
    sort_keys_into_entries(sample_count, ranks.n_codes, start, work)
    stop = start + sample_count
    entry_count = stop + _write_totals(right_totals, _RIGHT_TOTAL_BIN, entries[stop:])
    score_cuts(entries[:entry_count], node, settings, work)
    for j in range(start, stop - 1):
        if work.scores[j] > split.score + node.tolerance:
            split.score = work.scores[j]
            split.last_left_code = entries[j].bin
            split.uses_ranks = True
            split.threshold = compute_threshold(values[entries[j].bin], values[entries[j + 1].bin])
            if not split.has_missing:
                split.missing = is_right_heavier(work.left_weights[j], node.weight)


@jit(inline=True)
def is_right_heavier(left_weight: float, node_weight: float) -> bool:
    """Return whether the right child has at least half the weight, up to rounding."""
    return 2 * left_weight <= node_weight * (1 + TIE_TOLERANCE)


@jit(inline=True)
def _write_totals(totals: np.ndarray, code: int, entries: np.ndarray) -> int:
    """Write the classes of positive weight to `entries` as one bin, and return their count."""
    entry_count = 0
    for label in range(len(totals)):
        if totals[label].weight > 0:
            entries[entry_count] = totals[label]
            entries[entry_count].bin = code
            entries[entry_count].label = label
            entry_count += 1
    return entry_count
