"""Growth of one stage's trees from gradient histograms.

Every worker thread runs `grow_stages`, and builds and scores the histograms of its own features.
Each partitions its own copy of the rows, which costs less than passing them between cores. Only
the smaller child's histogram is built; the larger's is the parent's less that.
"""

import math
from typing import Any

import numpy as np

from lib._barrier import allow_spinning, wait_for_workers
from lib._jit import jit
from lib._numerics.float_bits import MAX_INTEGER_BITS, get_bits, make_float, round_to_integer
from lib.trees._boosting.cuts import choose_cut, partition_rows
from lib.trees._boosting.search import draw_features, get_criterion, score_siblings, select_feature
from lib.trees._boosting.splitting import Criterion
from lib.trees._boosting.table import BinnedTable, SparseEntries, load_column
from lib.trees._boosting.workspace import (
    Settings,
    SharedBuffers,
    StageInputs,
    TreeBuffers,
    Workspace,
)
from lib.trees._structures import TIE_TOLERANCE

_MAX_L2 = 1e100  # in fixed-point units; the gain squares it
_MIN_SCALED_VALUE = 1e-192  # so that a scale times any weight is finite
# A gain below this fraction of the highest possible one may come from quantization alone.
_NOISE_FRACTION = 1e-22
_EXPONENT_MASK = 0x7FF << 52


@jit
def grow_stages(
    table: BinnedTable,
    entries: SparseEntries | None,
    settings: Settings,
    shared: SharedBuffers,
    work: Workspace,
    trees: TreeBuffers,
    stage: StageInputs,
) -> None:
    """Grow a tree for each score of `stage`, and add its steps to that score.

    Worker 0 then returns, and calls again with the next stage in the same arrays. The others loop
    until the barrier is broken: they never need the GIL, so they never sleep for it.
    """
    while True:
        wait_for_workers(shared.barrier, work.worker)
        allow_spinning(shared.barrier, work.worker, shared.spin_count)
        work.random_state[0] = stage.seed[0]
        for k in range(len(stage.scores)):
            _grow_tree(table, entries, settings, shared, work, trees, stage, k)
        wait_for_workers(shared.barrier, work.worker)
        if work.worker == 0:
            return


@jit(inline=True)
def _grow_tree(
    table: BinnedTable,
    entries: SparseEntries | None,
    settings: Settings,
    shared: SharedBuffers,
    work: Workspace,
    trees: TreeBuffers,
    stage: StageInputs,
    k: int,
) -> None:
    open_nodes = work.open_nodes
    count_unit = 1 << settings.hessian_bits
    gradient_scale, hessian_scale = _open_root(
        stage.gradients[k], stage.hessians[k], stage.weights, count_unit, work
    )
    root_hessian = float(open_nodes[0].mass & (count_unit - 1))
    l2 = min(settings.l2 * hessian_scale, _MAX_L2)
    root = Criterion(
        gradient=open_nodes[0].gradient,
        mass=open_nodes[0].mass,
        hessian_mask=count_unit - 1,
        min_mass=settings.min_samples_leaf * count_unit,
        min_hessian=int(settings.min_weight_fraction * root_hessian * (1 - TIE_TOLERANCE)),
        l2=l2,
        noise_variance=_estimate_variance(work, count_unit) if settings.has_categories else 0.0,
    )
    value_scale = hessian_scale / gradient_scale
    noise_gain = _NOISE_FRACTION * 4.0**MAX_INTEGER_BITS / root_hessian
    min_gain = settings.min_impurity_decrease / value_scale / value_scale * root_hessian
    for i in range(len(work.free_histograms)):
        work.free_histograms[i] = len(work.free_histograms) - 1 - i
    n_free = len(work.free_histograms)
    n_open = 1
    n_new = 1  # the nodes at the end of `open_nodes` that have not been searched
    n_nodes = 1
    n_routes = 0

    while n_open:
        if n_new:
            siblings = open_nodes[n_open - n_new : n_open]
            smaller = siblings[n_new - 1]
            n_free -= 1
            smaller.histogram = work.free_histograms[n_free]
            has_leaves_left = n_nodes < 2 * settings.max_leaves - 1
            if has_leaves_left and _may_split(siblings[0], settings, count_unit):
                for i in range(n_new):
                    count = settings.max_features * _may_split(siblings[i], settings, count_unit)
                    draw_features(work.is_drawn[i], count, work.random_state)
                score_siblings(table, entries, siblings, root, shared, work)
                for i in range(n_new):
                    if _may_split(siblings[i], settings, count_unit):
                        select_feature(table, siblings[i], i, root, noise_gain, shared, work)
            n_new = 0

        if settings.is_best_first:
            _move_best_to_end(open_nodes, n_open, root)
        node = open_nodes[n_open - 1]
        record = trees.nodes[k, node.index]
        hessian = node.mass & root.hessian_mask
        record.weight = hessian / hessian_scale
        record.first_value = node.index
        record.route = -1
        should_split = node.feature >= 0 and n_nodes < 2 * settings.max_leaves - 1
        if should_split and (l2 > 0 or min_gain > 0):
            should_split = _get_net_gain(node, root) >= min_gain * (1 - TIE_TOLERANCE)
        if should_split and node.gain <= noise_gain:  # pure, or balanced as exclusive-or is
            should_split = _is_impure(node, root, noise_gain, work)

        rows = work.rows[node.start : node.stop]
        inactive_rows = work.rows[node.inactive_start : node.inactive_stop]
        if not should_split:
            value = node.gradient / (hessian + l2) * value_scale
            trees.values[k, node.index] = value
            _write_leaf(record, node.index)
            if work.worker == 0:
                step = settings.learning_rate * value
                _add_step(stage.scores[k], rows, step)
                _add_step(stage.scores[k], inactive_rows, step)
            work.free_histograms[n_free] = node.histogram
            n_free += 1
            n_open -= 1
            continue

        column = node.feature
        if entries is not None:
            load_column(table, entries, node.feature, rows)
            load_column(table, entries, node.feature, inactive_rows)
            column = 0
        criterion = get_criterion(node, root)
        left_gradient, left_mass = choose_cut(
            table, column, node, criterion, noise_gain, shared, work, record
        )
        record.feature = node.feature
        record.child = n_nodes
        record.n_children = 2
        record.n_values = 0
        if table.is_categorical[node.feature]:
            record.route = n_routes
            n_bins = table.slot_offsets[node.feature + 1] - table.slot_offsets[node.feature] - 1
            for code in range(n_bins):
                trees.routes[k, n_routes + code] = work.sides[code]
            n_routes += n_bins
        _open_children(
            open_nodes[n_open - 1 :], left_gradient, left_mass, table, column, record, work
        )
        n_nodes += 2
        n_open += 1
        n_new = 2
    trees.counts[k, 0] = n_nodes
    trees.counts[k, 1] = n_routes


@jit(inline=True)
def _open_root(
    gradients: np.ndarray,
    hessians: np.ndarray,
    weights: np.ndarray,
    count_unit: int,
    work: Workspace,
) -> tuple[float, float]:
    """Write the pairs, the rows and the root. Return the two fixed-point scales."""
    pairs = work.pairs
    gradient_sum = 0.0
    hessian_sum = 0.0
    n_active = 0
    for i in range(len(weights)):
        gradient_sum += abs(weights[i] * gradients[i])
        hessian_sum += weights[i] * hessians[i]
        n_active += weights[i] > 0
    # Each limit leaves room for every sample to be rounded up.
    gradient_scale = _find_scale(gradient_sum, (1 << MAX_INTEGER_BITS) - 2 * len(pairs))
    hessian_scale = _find_scale(hessian_sum, count_unit - 2 * len(pairs))

    total_gradient = 0
    total_mass = 0
    for i in range(len(weights)):
        gradient = round_to_integer(weights[i] * gradients[i] * gradient_scale)
        hessian = round_to_integer(weights[i] * hessians[i] * hessian_scale)
        mass = (count_unit + max(hessian, 1)) * (weights[i] > 0)
        pairs[i].gradient = gradient
        pairs[i].mass = mass
        total_gradient += gradient
        total_mass += mass

    if n_active == len(weights):
        for i in range(len(weights)):
            work.rows[i] = i
    else:
        n_before = 0  # active rows before this one
        for i in range(len(weights)):
            is_active = weights[i] > 0
            work.rows[n_before if is_active else n_active + i - n_before] = i
            n_before += is_active

    root = work.open_nodes[0]
    root.index = 0
    root.depth = 0
    root.gradient = total_gradient
    root.mass = total_mass
    root.start = 0
    root.stop = n_active
    root.inactive_start = n_active
    root.inactive_stop = len(weights)
    root.feature = -1
    return gradient_scale, hessian_scale


@jit(inline=True)
def _estimate_variance(work: Workspace, count_unit: int) -> float:
    """Return the mean gain of a random split, if the root's gradients were pure noise."""
    root = work.open_nodes[0]
    total = 0.0
    for i in range(root.stop):
        pair = work.pairs[work.rows[i]]
        total += pair.gradient / (pair.mass - count_unit) * pair.gradient
    return total / root.stop


@jit(inline=True)
def _find_scale(total: float, limit: int) -> float:
    """Return the largest power of two by which `total` stays within `limit`."""
    ratio = limit / max(total, _MIN_SCALED_VALUE)
    return make_float(get_bits(ratio) & _EXPONENT_MASK)


@jit(inline=True)
def _may_split(node: Any, settings: Settings, count_unit: int) -> bool:
    return node.depth < settings.max_depth and node.mass // count_unit >= settings.min_samples_split


@jit(inline=True)
def _get_net_gain(node: Any, root: Criterion) -> float:
    """Return the gain of the best split, less the L2 penalty of having one more leaf."""
    hessian = (node.mass & root.hessian_mask) + root.l2
    return node.gain - node.gradient / hessian * node.gradient * root.l2 / (hessian + root.l2)


@jit(inline=True)
def _move_best_to_end(open_nodes: np.ndarray, n_open: int, root: Criterion) -> None:
    """Swap into the last position a node that must be a leaf, or else that of the highest gain."""
    best = 0
    max_gain = -math.inf
    for i in range(n_open):
        gain = _get_net_gain(open_nodes[i], root) if open_nodes[i].feature >= 0 else math.inf
        if gain - abs(max_gain) * TIE_TOLERANCE > max_gain or not i:
            best = i
            max_gain = gain
    open_nodes[n_open] = open_nodes[best]
    open_nodes[best] = open_nodes[n_open - 1]
    open_nodes[n_open - 1] = open_nodes[n_open]


@jit(inline=True)
def _is_impure(node: Any, root: Criterion, noise_gain: float, work: Workspace) -> bool:
    """Return whether setting any one sample apart would gain more than `noise_gain`."""
    mean = node.gradient / (node.mass & root.hessian_mask)
    for i in range(node.start, node.stop):
        pair = work.pairs[work.rows[i]]
        hessian = pair.mass & root.hessian_mask
        deviation = pair.gradient - mean * hessian
        if deviation * deviation > noise_gain * hessian:
            return True
    return False


@jit(inline=True)
def _write_leaf(record: Any, index: int) -> None:
    record.threshold = math.inf
    record.feature = 0
    record.child = index
    record.missing = 0
    record.n_children = 0
    record.n_values = 1


@jit(callee=True)
def _add_step(scores: np.ndarray, rows: np.ndarray, step: float) -> None:
    for i in range(len(rows)):
        scores[rows[i]] += step


@jit(inline=True)
def _open_children(
    nodes: np.ndarray,
    left_gradient: int,
    left_mass: int,
    table: BinnedTable,
    column: int,
    record: Any,
    work: Workspace,
) -> None:
    """Partition the rows of ``nodes[0]``. It becomes the larger child, and the next the smaller."""
    parent = nodes[0]
    parent.depth += 1
    parent.feature = -1
    nodes[1] = parent
    is_left_smaller = left_mass < parent.mass - left_mass
    left = nodes[1 if is_left_smaller else 0]
    right = nodes[0 if is_left_smaller else 1]
    rows = work.rows[left.start : left.stop]
    inactive_rows = work.rows[left.inactive_start : left.inactive_stop]
    left.index = record.child
    left.gradient = left_gradient
    left.mass = left_mass
    left.stop = left.start + partition_rows(rows, table, column, record.threshold, work)
    left.inactive_stop = left.inactive_start + partition_rows(
        inactive_rows, table, column, record.threshold, work
    )
    right.index = record.child + 1
    right.gradient -= left_gradient
    right.mass -= left_mass
    right.start = left.stop
    right.inactive_start = left.inactive_stop
