"""Growth of an extremely randomized classification tree on unweighted, complete, numeric data.

That is how Extra-Trees are usually fitted, and it permits a design with a third of the passes that
`grow_tree` makes over a node's samples. The trees are the same.

A node's rows are sorted by class, and it inherits its class counts, so no label is read. Trying a
cut leaves a running count of the samples that go left. Its differences at the class boundaries are
the class counts of the left child, and it is also each row's position in the partition.
"""

from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._numerics.simd import mask_integer
from lib.trees._binning import BinnedMatrix
from lib.trees._criteria import compute_class_term, compute_node_score
from lib.trees._nodes import pop_node, push_node, summarize_classes, write_leaf, write_split
from lib.trees._random_cuts import draw_cut, draw_feature
from lib.trees._refinement import choose_threshold, is_right_heavier
from lib.trees._structures import GrowerSettings, NodeSummary
from lib.trees._workspace import TreeBuffers


class ExtraWorkspace(NamedTuple):
    """Buffers that every node reuses. A node reads row ``depth % 2``, and its children the other.

    The node with the rows from `start` on lists its classes from ``2 * start`` on.
    """

    rows: np.ndarray
    class_labels: np.ndarray
    class_counts: np.ndarray
    left_counts: np.ndarray  # the running counts of the best cut so far, and of the one being tried
    codes: np.ndarray
    random_state: np.ndarray


def allocate_extra_workspace(n_samples: int) -> ExtraWorkspace:
    """Return the buffers for any number of trees, one at a time, on up to `n_samples` rows."""
    return ExtraWorkspace(
        rows=np.empty((2, n_samples), np.uint32),
        class_labels=np.empty((2, 2 * n_samples), np.uint32),
        class_counts=np.empty((2, 2 * n_samples), np.uint32),
        left_counts=np.zeros((2, n_samples + 1), np.uint32),
        codes=np.empty(n_samples, np.uint32),
        random_state=np.empty(1, np.uint64),
    )


@jit
def grow_extra_tree(
    data: BinnedMatrix,
    row_order: np.ndarray,
    labels: np.ndarray,
    features: np.ndarray,
    settings: GrowerSettings,
    seed: int,
    work: ExtraWorkspace,
    buffers: TreeBuffers,
) -> tuple[int, int, int]:
    """Do as `grow_tree` does with random cuts and weights of 1. `row_order` is sorted by class."""
    work.random_state[0] = seed
    min_leaf_weight = settings.min_weight_fraction * len(row_order)
    _write_root(row_order, labels, work)
    n_nodes = 1
    n_values = 0
    stack_size = push_node(buffers.stack, 0, 0, 0, len(row_order), 0)
    while stack_size:
        stack_size -= 1
        index, start, stop, depth = pop_node(buffers.stack, stack_size)
        rows = work.rows[depth & 1, start:stop]
        class_counts = work.class_counts[depth & 1, 2 * start :]
        class_labels = work.class_labels[depth & 1, 2 * start :]
        n_classes = n_counted = 0
        while n_counted < len(rows):
            n_counted += class_counts[n_classes]
            n_classes += 1
        class_counts = class_counts[:n_classes]

        feature, threshold, slot = -1, 0.0, 0
        if n_classes > 1 and depth < settings.max_depth and len(rows) >= settings.min_samples_split:
            node = summarize_classes(len(rows), class_counts, min_leaf_weight, settings.criterion)
            feature, threshold, slot = _find_cut(
                data, rows, class_counts, features, node, settings, work
            )
        if feature < 0:
            n_values = write_leaf(buffers, index, n_values, len(rows), class_labels, class_counts)
            continue

        left_counts = work.left_counts[slot]
        n_left = int(np.int64(left_counts[len(rows)]))
        record = write_split(buffers, index, n_values, len(rows), feature, threshold, n_nodes)
        record.missing = is_right_heavier(n_left, len(rows))
        _partition_rows(rows, left_counts, work.rows[~depth & 1, start:stop])
        _partition_classes(class_labels, class_counts, left_counts, start, n_left, depth + 1, work)
        stack_size = push_node(buffers.stack, stack_size, n_nodes, start, start + n_left, depth + 1)
        stack_size = push_node(
            buffers.stack, stack_size, n_nodes + 1, start + n_left, stop, depth + 1
        )
        n_nodes += 2
    return n_nodes, 0, n_values


@jit(inline=True)
def _write_root(row_order: np.ndarray, labels: np.ndarray, work: ExtraWorkspace) -> None:
    last_class = -1
    for i in range(len(row_order)):
        work.rows[0, i] = row_order[i]
        label = labels[row_order[i]]
        if i == 0 or label != work.class_labels[0, last_class]:
            last_class += 1
            work.class_labels[0, last_class] = label
            work.class_counts[0, last_class] = 0
        work.class_counts[0, last_class] += 1


@jit(inline=True)
def _find_cut(
    data: BinnedMatrix,
    rows: np.ndarray,
    class_counts: np.ndarray,
    features: np.ndarray,
    node: NodeSummary,
    settings: GrowerSettings,
    work: ExtraWorkspace,
) -> tuple[int, float, int]:
    """Return the best cut's feature, or -1, with its threshold and its row of `left_counts`."""
    best_feature, best_threshold, best_slot, best_gain = -1, 0.0, 0, -np.inf
    codes = work.codes[: len(rows)]
    for n_tried in range(len(features)):
        if n_tried >= settings.max_features and best_feature >= 0:
            break
        feature = draw_feature(features, n_tried, settings, work.random_state)
        offset = data.column_offsets[feature]
        bin_min = data.bin_min[data.bin_offsets[feature] :]
        bin_max = data.bin_max[data.bin_offsets[feature] :]
        min_code, max_code = _gather_codes(data.codes[offset:], rows, codes)
        if min_code == max_code and bin_min[min_code] < bin_max[min_code]:  # one merged bin
            bin_min = bin_max = data.distinct_values[data.value_offsets[feature] :]
            min_code, max_code = _gather_codes(data.ranks[offset:], rows, codes)
        if min_code == max_code:
            continue
        last_left, cut = draw_cut(min_code, max_code, bin_min, bin_max, work.random_state)
        left_counts = work.left_counts[1 - best_slot]
        n_left = np.uint32(0)
        for i in range(len(codes)):
            n_left = np.uint32(n_left + np.uint32(codes[i] <= last_left))
            left_counts[i + 1] = n_left
        gain = _score_cut(left_counts, class_counts, node, settings) - node.score
        if gain > best_gain + node.tolerance:
            best_feature, best_slot, best_gain = feature, 1 - best_slot, gain
            best_threshold = choose_threshold(bin_max[last_left], bin_min[last_left + 1], cut)
            if gain >= node.max_gain - node.tolerance:
                break  # the children are pure
    return best_feature, best_threshold, best_slot


@jit(inline=True)
def _gather_codes(
    column: np.ndarray, rows: np.ndarray, codes: np.ndarray
) -> tuple[np.uint32, np.uint32]:
    """Fill `codes` with ``column[rows]``, and return their minimum and maximum."""
    min_code = max_code = np.uint32(column[rows[0]])
    for i in range(len(rows)):
        codes[i] = code = np.uint32(column[rows[i]])
        min_code = min(min_code, code)
        max_code = max(max_code, code)
    return min_code, max_code


@jit(inline=True)
def _score_cut(
    left_counts: np.ndarray, class_counts: np.ndarray, node: NodeSummary, settings: GrowerSettings
) -> float:
    """Return the sum of the children's scores, or minus infinity if one is too small."""
    left_terms = right_terms = n_left = 0.0
    class_end = np.uint64(0)
    for k in range(len(class_counts)):
        class_end += class_counts[k]
        left_count = left_counts[class_end] - n_left
        n_left += left_count
        left_terms += compute_class_term(left_count, settings.criterion)
        right_terms += compute_class_term(class_counts[k] - left_count, settings.criterion)
    n_right = node.weight - n_left
    smaller_size = min(n_left, n_right)
    if smaller_size < node.min_leaf_weight or smaller_size < settings.min_samples_leaf:
        return -np.inf
    left_score = compute_node_score(left_terms, n_left, settings.criterion)
    return left_score + compute_node_score(right_terms, n_right, settings.criterion)


@jit(inline=True)
def _partition_rows(rows: np.ndarray, left_counts: np.ndarray, out: np.ndarray) -> None:
    """Write the left child's rows to `out` and then the right child's, stably."""
    n_left = np.int64(left_counts[len(rows)])
    for i in range(len(rows)):
        left_position = np.int64(left_counts[i])
        goes_right = left_counts[i + 1] == left_counts[i]
        position = left_position + mask_integer(goes_right, n_left + i - 2 * left_position)
        out[np.uint64(position)] = rows[i]


@jit(inline=True)
def _partition_classes(
    class_labels: np.ndarray,
    class_counts: np.ndarray,
    left_counts: np.ndarray,
    start: int,
    n_left: int,
    child_depth: int,
    work: ExtraWorkspace,
) -> None:
    """List the classes of both children. An absent class is written, and then overwritten."""
    child_labels = work.class_labels[child_depth & 1]
    child_counts = work.class_counts[child_depth & 1]
    left = np.uint64(2 * start)
    right = np.uint64(2 * (start + n_left))
    class_end = np.uint64(0)
    for k in range(len(class_counts)):
        left_count = left_counts[class_end + class_counts[k]] - left_counts[class_end]
        class_end += class_counts[k]
        child_labels[left] = child_labels[right] = class_labels[k]
        child_counts[left] = left_count
        child_counts[right] = class_counts[k] - left_count
        left += np.uint64(left_count > 0)
        right += np.uint64(left_count < class_counts[k])
