"""Depth-first growth of one decision tree on a binned matrix.

A node owns a contiguous range of one array of row indices, which its split partitions in place.
Its labels, weights and targets are first gathered into contiguous buffers, so the search of each
feature reads only one array at random: that feature's codes, which are usually single bytes.
"""

from typing import Any

import numpy as np

from lib._jit import jit
from lib.trees._binning import BinnedMatrix
from lib.trees._columns import Column, get_column, read_code
from lib.trees._histograms import scatter_add
from lib.trees._nodes import (
    adjust_for_rounding,
    pop_node,
    push_node,
    summarize_classes,
    write_leaf,
    write_split,
)
from lib.trees._splitting import find_split
from lib.trees._structures import SQUARED_ERROR, TIE_TOLERANCE, GrowerSettings, NodeSummary
from lib.trees._workspace import TreeBuffers, Workspace


@jit
def grow_tree(
    data: BinnedMatrix,
    row_order: np.ndarray,
    labels: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    features: np.ndarray,
    settings: GrowerSettings,
    seed: int,
    work: Workspace,
    buffers: TreeBuffers,
) -> tuple[int, int, int]:
    """Grow a tree in `buffers`, and return how many nodes, routes and leaf values it has.

    `row_order` lists the rows, of which those of positive weight count. For random cuts, they must
    be sorted by class. `features` gets shuffled.
    """
    all_rows = work.rows
    n_samples = 0
    total_weight = 0.0
    for i in range(len(row_order)):
        row = row_order[i]
        all_rows[n_samples] = row
        n_samples += int(weights[row] > 0)  # the next row overwrites one of zero weight
        total_weight += weights[row]
    min_leaf_weight = settings.min_weight_fraction * total_weight
    work.random_state[0] = seed
    is_regression = settings.criterion == SQUARED_ERROR
    n_nodes = 1
    n_routes = 0
    n_values = 0
    stack_size = push_node(buffers.stack, 0, 0, 0, n_samples, 0)
    while stack_size:
        stack_size -= 1
        index, start, stop, depth = pop_node(buffers.stack, stack_size)
        rows = all_rows[start:stop]
        mean = 0.0
        if is_regression:
            node, mean = _gather_targets(rows, targets, weights, min_leaf_weight, work)
        else:
            node = _gather_labels(rows, labels, weights, min_leaf_weight, settings, work)
        can_split = (
            node.tolerance > 0  # it is impure
            and depth < settings.max_depth
            and len(rows) >= settings.min_samples_split
        )
        chosen = find_split(data, rows, features, node, settings, work) if can_split else -1
        if chosen < 0:
            class_weights = work.class_weights[: node.n_classes]
            n_values = write_leaf(
                buffers, index, n_values, node.weight, work.present_classes, class_weights
            )
            if is_regression:  # in place of its one class's fraction
                buffers.values[n_values - 1] = mean
            continue

        split = work.splits[chosen]
        route = work.routes[chosen]
        column = get_column(data, split.feature, split.uses_ranks != 0, rows, work.dense_codes)
        record = write_split(
            buffers, index, n_values, node.weight, split.feature, split.threshold, n_nodes
        )
        record.missing = split.missing
        record.n_children = split.n_children
        if split.is_routed:
            record.threshold = np.nan
            record.route = n_routes
            for code in range(column.n_codes):
                buffers.routes[n_routes + code] = route[code]
            n_routes += column.n_codes
        for child in range(split.n_children):
            end = stop
            if child < split.n_children - 1:
                end = start + _partition_rows(
                    all_rows[start:stop], column, split, route, child, work
                )
            stack_size = push_node(buffers.stack, stack_size, n_nodes, start, end, depth + 1)
            n_nodes += 1
            start = end
    return n_nodes, n_routes, n_values


@jit(inline=True)
def _gather_labels(
    rows: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    min_leaf_weight: float,
    settings: GrowerSettings,
    work: Workspace,
) -> NodeSummary:
    """Gather the node's samples, and renumber the classes, which `work.present_classes` lists.

    Deep nodes hold few classes, so their histograms stay small.
    """
    n_classes = settings.n_classes
    present_classes = work.present_classes
    new_labels = present_classes[n_classes + 1 :]
    # Even and odd samples add to separate sums, which halves the chain of dependent additions.
    even_sums = work.class_sums[:n_classes]
    odd_sums = work.class_sums[n_classes : 2 * n_classes]
    first_label = labels[rows[0]]
    differing_bits = np.uint32(0)
    weight = 0.0
    for i in range(len(rows)):
        sample_label = labels[rows[i]]
        sample_weight = weights[rows[i]]
        work.labels[i] = sample_label
        work.weights[i] = sample_weight
        work.indices[i] = sample_label + (i & 1) * n_classes
        differing_bits |= sample_label ^ first_label
        weight += sample_weight
    if not differing_bits:  # pure, as half of all nodes are
        present_classes[0] = first_label
        work.class_weights[0] = weight
        return NodeSummary(len(rows), 1, 0, weight, 0.0, 0.0, 0.0, 0.0)

    for label in range(n_classes):
        even_sums[label] = odd_sums[label] = 0.0
    scatter_add(work.class_sums, work.indices[: len(rows)], work.weights, work.is_class_present)
    n_present = 0
    for label in range(n_classes):
        class_weight = even_sums[label] + odd_sums[label]
        present_classes[n_present] = label
        new_labels[label] = n_present
        work.class_weights[n_present] = class_weight
        n_present += int(class_weight > 0)
    if n_present < n_classes:
        for i in range(len(rows)):
            work.labels[i] = new_labels[work.labels[i]]
    class_weights = work.class_weights[:n_present]
    return summarize_classes(len(rows), class_weights, min_leaf_weight, settings.criterion)


@jit(inline=True)
def _gather_targets(
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    min_leaf_weight: float,
    work: Workspace,
) -> tuple[NodeSummary, float]:
    """Gather the node's samples with their targets centered, and also return the mean target."""
    origin = targets[rows[0]]  # subtracted first, so that a large offset loses no digits
    weight = moment = squared_error = 0.0
    for i in range(len(rows)):
        sample_weight = weights[rows[i]]
        shifted_target = targets[rows[i]] - origin
        work.labels[i] = 0
        work.weights[i] = sample_weight
        work.moments[i] = shifted_target
        weight += work.weights[i]
        moment += work.weights[i] * work.moments[i]
    for i in range(len(rows)):
        deviation = work.moments[i] - moment / weight
        work.moments[i] = work.weights[i] * deviation
        squared_error += work.moments[i] * deviation
    node = NodeSummary(
        size=len(rows),
        n_classes=1,
        label_bits=0,
        weight=weight,
        score=0.0,
        max_gain=squared_error,
        tolerance=TIE_TOLERANCE * squared_error,
        min_leaf_weight=adjust_for_rounding(min_leaf_weight, weight),
    )
    return node, origin + moment / weight


@jit(inline=True)
def _partition_rows(
    rows: np.ndarray,
    column: Column,
    split: Any,
    route: np.ndarray,
    child: int,
    work: Workspace,
) -> int:
    """Move the rows of `child` to the front, stably, and return their count.

    Each row is written to both sides and only one cursor advances, so no branch is mispredicted.
    """
    is_routed = split.is_routed
    last_left_code = split.last_left_code
    left_missing_code = column.n_codes if split.missing == 0 else -1
    is_selected = work.labels
    for i in range(len(rows)):  # a pass of its own, so that no load waits on the stores below
        code = read_code(column, rows[i])
        if is_routed:
            is_selected[i] = route[code] == child
        else:
            is_selected[i] = (code <= last_left_code) | (code == left_missing_code)
    n_selected = n_others = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        step = np.uint64(is_selected[i])
        rows[n_selected] = work.indices[n_others] = row
        n_selected += step
        n_others += step ^ np.uint64(1)
    other_rows = rows[np.int64(n_selected) :]
    for i in range(len(other_rows)):
        other_rows[i] = work.indices[i]
    return int(np.int64(n_selected))
