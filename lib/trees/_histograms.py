"""Histograms of a node's samples over one feature's bins.

The result is sparse: `work.entries` lists the nonempty (bin, class) pairs in the order of their
bins, and each builder returns their count. So a small node costs in proportion to its samples, not
to the bins. With too many bins for a dense histogram, the samples are sorted instead, and each is
an entry of its own.
"""

import numpy as np

from lib._jit import jit
from lib._numerics.simd import count_trailing_zeros, extract_flags
from lib._random import draw_uniform
from lib.trees._columns import Column, read_code
from lib.trees._structures import SQUARED_ERROR, GrowerSettings, NodeSummary
from lib.trees._workspace import Workspace

_MAX_RANK_SORT_SIZE = 48
_KEY, _START, _STOP = range(3)  # the columns of `work.category_ranking`


@jit(inline=True)
def scatter_add(
    sums: np.ndarray, indices: np.ndarray, values: np.ndarray, is_occupied: np.ndarray
) -> None:
    """Compute ``np.add.at(sums, indices, values)``, and set `is_occupied` at each index.

    Four indices are read before any sum is written, since a load may wait for every earlier store.
    """
    unrolled_length = len(indices) // 4 * 4
    for block in range(len(indices) // 4):
        i = 4 * block
        index0 = indices[i]
        index1 = indices[i + 1]
        index2 = indices[i + 2]
        index3 = indices[i + 3]
        sums[index0] += values[i]
        sums[index1] += values[i + 1]
        sums[index2] += values[i + 2]
        sums[index3] += values[i + 3]
        is_occupied[index0] = is_occupied[index1] = is_occupied[index2] = is_occupied[index3] = 1
    for i in range(np.uint64(unrolled_length), np.uint64(len(indices))):
        sums[indices[i]] += values[i]
        is_occupied[indices[i]] = 1


@jit(inline=True)
def build_histogram(
    column: Column,
    rows: np.ndarray,
    must_sort: bool,
    node: NodeSummary,
    settings: GrowerSettings,
    work: Workspace,
) -> int:
    """Build the entries of every bin. A dense slot's index is ``code << label_bits | label``."""
    n_slots = (column.n_codes + 1) << node.label_bits
    is_too_large = n_slots > len(work.histogram_weights) or n_slots > 512 * len(rows)
    if must_sort or (column.n_codes > 255 and is_too_large):
        for i in range(len(rows)):
            work.sort_keys[i] = np.int64(read_code(column, rows[i])) << 32 | i
        sort_keys_into_entries(len(rows), column.n_codes, 0, work)
        return len(rows)
    if settings.criterion == SQUARED_ERROR:
        _accumulate_targets(column, rows, n_slots, work)
    else:
        slots = work.indices[: len(rows)]
        label_bits = np.uint32(node.label_bits)
        for i in range(len(rows)):
            slots[i] = read_code(column, rows[i]) << label_bits | work.labels[i]
        scatter_add(work.histogram_weights, slots, work.weights, work.is_occupied)
        if settings.min_samples_leaf:
            scatter_add(work.histogram_sizes, slots, work.ones, work.is_occupied)
    return _extract_entries(n_slots, node, settings, work)


@jit(inline=True)
def _accumulate_targets(column: Column, rows: np.ndarray, n_slots: int, work: Workspace) -> None:
    """Fill a regression's histograms in one pass.

    Stores are the bottleneck, so a large node sets `is_occupied` afterwards, once for each slot.
    """
    weights = work.histogram_weights
    moments = work.histogram_moments
    sizes = work.histogram_sizes
    needs_sizes = len(work.ones) > 0
    is_small = len(rows) < n_slots
    for i in range(len(rows)):
        slot = read_code(column, rows[i])
        weights[slot] += work.weights[i]
        moments[slot] += work.moments[i]
        if needs_sizes:
            sizes[slot] += 1
        if is_small:
            work.is_occupied[slot] = 1
    if not is_small:
        for index in range(n_slots):
            work.is_occupied[index] = weights[index] > 0


@jit(inline=True)
def _extract_entries(
    n_slots: int, node: NodeSummary, settings: GrowerSettings, work: Workspace
) -> int:
    """Move the dense histogram into entries, testing 64 slots for occupancy at a time."""
    count = np.uint64(0)
    for start in range(0, n_slots, 64):
        bits = extract_flags(work.is_occupied, start)
        while bits:
            entry = work.entries[count]
            slot = np.uint64(start + count_trailing_zeros(bits))
            bits &= bits - np.uint64(1)
            count += np.uint64(1)
            entry.bin = slot >> node.label_bits
            entry.label = slot & ((1 << node.label_bits) - 1)
            entry.weight = work.histogram_weights[slot]
            work.histogram_weights[slot] = 0
            if settings.criterion == SQUARED_ERROR:
                entry.moment = work.histogram_moments[slot]
                work.histogram_moments[slot] = 0
            if settings.min_samples_leaf:
                entry.size = work.histogram_sizes[slot]
                work.histogram_sizes[slot] = 0
    return int(np.int64(count))


@jit(callee=True)
def sort_keys_into_entries(n_keys: int, n_bins: int, offset: int, work: Workspace) -> None:
    """Sort `n_keys` keys, each ``code << 32 | sample``, into the entries from `offset` on."""
    keys = work.sort_keys[:n_keys]
    buffer = work.sort_keys[n_keys : 2 * n_keys]
    counts = work.sort_keys[2 * n_keys : 2 * n_keys + 257]
    if n_keys <= _MAX_RANK_SORT_SIZE:
        # Rank sort: a key's position is the number of smaller keys, which needs no branch.
        for i in range(n_keys):
            position = 0
            for j in range(n_keys):
                position += int(keys[j] < keys[i])
            buffer[position] = keys[i]
        keys = buffer
    else:
        # Radix sort, a byte of the code at a time.
        shift = 32
        while n_bins >> (shift - 32):
            counts[:] = 0
            for i in range(n_keys):
                counts[(keys[i] >> shift & 255) + 1] += 1
            for digit in range(256):
                counts[digit + 1] += counts[digit]
            for i in range(n_keys):
                digit = keys[i] >> shift & 255
                buffer[counts[digit]] = keys[i]
                counts[digit] += 1
            keys, buffer = buffer, keys
            shift += 8
    for j in range(n_keys):
        entry = work.entries[offset + j]
        sample = keys[j] & 0xFFFF_FFFF
        entry.bin = keys[j] >> 32
        entry.label = work.labels[sample]
        entry.size = 1
        entry.weight = work.weights[sample]
        entry.moment = work.moments[sample]


@jit(callee=True)
def reorder_entries(
    count: int, label: int, is_categorical: bool, settings: GrowerSettings, work: Workspace
) -> None:
    """Append the `count` entries in another order: missing values first, or categories ranked.

    Categories are ranked by mean target, by the fraction of class `label`, or at random. With two
    classes or a numeric target, the best subset is a prefix of that ranking (Breiman et al. 1984).
    """
    entries = work.entries[:count]
    reordered = work.entries[count : 2 * count]
    start = 0
    if not is_categorical:
        while entries[start].bin != entries[count - 1].bin:  # the last bin is the missing values'
            start += 1
        for j in range(count):
            source = j + start
            reordered[j] = entries[source - count if source >= count else source]
        return

    ranking = work.category_ranking
    n_categories = 0
    weight = target_sum = 0.0
    for j in range(count):
        weight += entries[j].weight
        if settings.criterion == SQUARED_ERROR:
            target_sum += entries[j].moment
        elif entries[j].label == label:
            target_sum += entries[j].weight
        if j == count - 1 or entries[j + 1].bin != entries[j].bin:
            key = draw_uniform(work.random_state) if settings.random_cuts else target_sum / weight
            # Insertion sort.
            position = n_categories
            while position and ranking[position - 1, _KEY] > key:
                for field in range(3):
                    ranking[position, field] = ranking[position - 1, field]
                position -= 1
            ranking[position, _KEY] = key
            ranking[position, _START] = start
            ranking[position, _STOP] = j + 1
            n_categories += 1
            start = j + 1
            weight = target_sum = 0.0
    n_written = 0
    for category in range(n_categories):
        for j in range(int(ranking[category, _START]), int(ranking[category, _STOP])):
            reordered[n_written] = entries[j]
            n_written += 1
