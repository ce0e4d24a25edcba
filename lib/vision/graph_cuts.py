"""Exact MAP restoration of a binary image, by the Boykov-Kolmogorov minimum-cut algorithm.

The graph is implicit. Pixels are numbered row by row in an image with a one-pixel border, so the
neighbor of pixel p in a direction is ``p + offsets[direction]``, and no kernel needs an adjacency
list or a test for the image's edge. ``residual[p, direction]`` is the residual capacity of that
edge. ``excess[p]`` is the residual capacity from the source if positive, and to the sink if
negative.
"""

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._validation.arrays import check_finite_array
from lib._validation.parameters import check_number

# (row, column) steps. The reverse of direction d is 7 - d, and directions 4 to 7 point forward.
_DIRECTIONS = np.array([(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])
_UP = np.flatnonzero(_DIRECTIONS[:, 0] == -1)
_DOWN = np.flatnonzero(_DIRECTIONS[:, 0] == 1)
_LEFT = np.flatnonzero(_DIRECTIONS[:, 1] == -1)
_RIGHT = np.flatnonzero(_DIRECTIONS[:, 1] == 1)

# A pixel's parent is stored as a direction, or as one of these.
_ROOT = 8
_ORPHAN = 9

# Indices in `counters`: the two ends of the circular queue, and the augmenting paths so far.
_HEAD = 0
_TAIL = 1
_N_PATHS = 2

_MAX_PATHS_PER_CALL = 200_000  # the kernel then returns to Python, so that Ctrl-C works
_RELAXATION = 0.7  # 0.5 would equalize two pixels; over-relaxation carries the excess further


def exact_map(log_likelihood_ratio: ArrayLike, beta: float) -> np.ndarray:
    """Find the maximum a posteriori binary image under an Ising prior, by a minimum cut.

    The image x maximizes ``sum(log_likelihood_ratio * x) + beta * n_equal_pairs``, where each
    pixel is paired with its eight neighbors. The flow network is that of Greig, Porteous and
    Seheult. It is solved by growing a search tree from each terminal, and reusing both trees
    between augmenting paths.

    Parameters
    ----------
    log_likelihood_ratio : array-like of shape (height, width)
        The log-likelihood of True minus that of False, at each pixel.
    beta : float
        The non-negative coupling between neighbors.

    Returns
    -------
    ndarray of bool, of shape (height, width)

    References
    ----------
    Greig, Porteous and Seheult (1989).

    Examples
    --------
    >>> exact_map([[2, -1, 2, -3, -3]], beta=0.75).tolist()
    [[True, True, True, False, False]]
    """
    ratio = check_finite_array("log_likelihood_ratio", log_likelihood_ratio, 2)
    beta = check_number("beta", beta, 0, closed=True)
    padded_shape = (ratio.shape[0] + 2, ratio.shape[1] + 2)
    offsets = _DIRECTIONS @ (padded_shape[1], 1)
    excess = np.pad(ratio, 1).ravel()
    residual = _build_capacities(padded_shape, beta)
    _push_local_flow(excess, residual, offsets)

    # Every pixel that still has an excess or a deficit starts as an active root.
    n_pixels = len(excess)
    membership = np.sign(excess).astype(np.int8)  # 1: source tree, -1: sink tree, 0: free
    parent = np.full(n_pixels, _ROOT, np.int8)
    depth = np.ones(n_pixels, np.int32)
    timestamp = np.zeros(n_pixels, np.int64)
    is_active = membership != 0
    roots = np.flatnonzero(membership)
    queue, orphans = np.empty((2, n_pixels + 1), np.int64)
    queue[: len(roots)] = roots
    counters = np.array([0, len(roots), 0])
    while counters[_HEAD] != counters[_TAIL]:
        _grow_trees(
            excess,
            residual,
            offsets,
            membership,
            parent,
            depth,
            timestamp,
            queue,
            is_active,
            orphans,
            counters,
        )
    return membership.reshape(padded_shape)[1:-1, 1:-1] > 0


def _build_capacities(padded_shape: tuple[int, int], beta: float) -> np.ndarray:
    """Return capacities of shape (n_pixels, 8): `beta` inside the image, 0 into the border."""
    capacities = np.zeros((*padded_shape, 8))
    capacities[1:-1, 1:-1] = beta
    capacities[1, :, _UP] = 0
    capacities[-2, :, _DOWN] = 0
    capacities[:, 1, _LEFT] = 0
    capacities[:, -2, _RIGHT] = 0
    return capacities.reshape(-1, 8)


@jit
def _push_local_flow(excess: np.ndarray, residual: np.ndarray, offsets: np.ndarray) -> None:
    """Push flow along single edges, which needs no search and accounts for most of the flow.

    Pushing flow never changes which cut is minimal.
    """
    # Diffuse each pixel's excess to its forward neighbors, so that noise cancels.
    for p in range(len(excess) - offsets[7]):
        remaining = excess[p]
        for direction in range(7, 3, -1):
            q = p + offsets[direction]
            flow = min(_RELAXATION * (remaining - excess[q]), residual[p, direction])
            flow = max(flow, -residual[q, 7 - direction])
            remaining -= flow
            excess[q] += flow
            residual[p, direction] -= flow
            residual[q, 7 - direction] += flow
        excess[p] = remaining
    # Saturate every path of the form source, p, q, sink.
    for p in range(offsets[7], len(excess) - offsets[7]):
        if excess[p] > 0:
            for direction in range(8):
                q = p + offsets[direction]
                flow = max(min(excess[p], -excess[q], residual[p, direction]), 0.0)
                excess[p] -= flow
                excess[q] += flow
                residual[p, direction] -= flow
                residual[q, 7 - direction] += flow


@jit(inline=True)
def _get_tree_capacity(residual: np.ndarray, p: int, q: int, direction: int, tree: int) -> float:
    """Return the residual capacity of the edge by which `tree` would grow from p to q."""
    return residual[p, direction] if tree > 0 else residual[q, 7 - direction]


@jit(inline=True)
def _activate_pixel(p: int, queue: np.ndarray, is_active: np.ndarray, counters: np.ndarray) -> None:
    """Append p to the circular queue of active pixels, unless it is there already."""
    if not is_active[p]:
        is_active[p] = True
        queue[counters[_TAIL]] = p
        counters[_TAIL] = counters[_TAIL] + 1 if counters[_TAIL] + 1 < len(queue) else 0


@jit
def _grow_trees(
    excess: np.ndarray,
    residual: np.ndarray,
    offsets: np.ndarray,
    membership: np.ndarray,
    parent: np.ndarray,
    depth: np.ndarray,
    timestamp: np.ndarray,
    queue: np.ndarray,
    is_active: np.ndarray,
    orphans: np.ndarray,
    counters: np.ndarray,
) -> None:
    """Repeat growth, augmentation and adoption, for at most `_MAX_PATHS_PER_CALL` paths."""
    max_paths = counters[_N_PATHS] + _MAX_PATHS_PER_CALL
    while counters[_HEAD] != counters[_TAIL] and counters[_N_PATHS] < max_paths:
        # Growth: claim the free neighbors of p, until one belongs to the other tree.
        p = queue[counters[_HEAD]]
        bridge_direction = -1
        tree = membership[p]
        for direction in range(8 if tree else 0):  # p may have been freed since it was queued
            q = p + offsets[direction]
            if membership[q] != tree and _get_tree_capacity(residual, p, q, direction, tree) > 0:
                if membership[q]:
                    bridge_direction = direction
                    break
                membership[q] = tree
                parent[q] = 7 - direction
                depth[q] = depth[p] + 1
                timestamp[q] = timestamp[p]
                _activate_pixel(q, queue, is_active, counters)
        if bridge_direction < 0:
            is_active[p] = False
            counters[_HEAD] = counters[_HEAD] + 1 if counters[_HEAD] + 1 < len(queue) else 0
            continue

        # Augmentation, with the connecting edge oriented from the source tree to the sink tree.
        counters[_N_PATHS] += 1
        if tree > 0:
            start = p
            direction = bridge_direction
        else:
            start = p + offsets[bridge_direction]
            direction = 7 - bridge_direction
        n_orphans = _augment_path(start, direction, excess, residual, offsets, parent, orphans)

        # Adoption: an orphan that finds no parent becomes free, and its children become orphans.
        while n_orphans:
            n_orphans -= 1
            orphan = orphans[n_orphans]
            if _adopt_orphan(
                orphan, residual, offsets, membership, parent, depth, timestamp, counters[_N_PATHS]
            ):
                continue
            tree = membership[orphan]
            membership[orphan] = 0
            for direction in range(8):
                q = orphan + offsets[direction]
                if membership[q] == tree:
                    if _get_tree_capacity(residual, q, orphan, 7 - direction, tree) > 0:
                        _activate_pixel(q, queue, is_active, counters)
                    if parent[q] == 7 - direction:
                        parent[q] = _ORPHAN
                        orphans[n_orphans] = q
                        n_orphans += 1


@jit(callee=True)
def _augment_path(
    start: int,
    direction: int,
    excess: np.ndarray,
    residual: np.ndarray,
    offsets: np.ndarray,
    parent: np.ndarray,
    orphans: np.ndarray,
) -> int:
    """Saturate the path through an edge that joins the trees. Return the number of orphans."""
    end = start + offsets[direction]
    bottleneck = residual[start, direction]
    for p, tree in ((start, 1), (end, -1)):
        while parent[p] != _ROOT:
            q = p + offsets[parent[p]]
            bottleneck = min(bottleneck, _get_tree_capacity(residual, q, p, 7 - parent[p], tree))
            p = q
        bottleneck = min(bottleneck, tree * excess[p])

    n_orphans = 0
    residual[start, direction] -= bottleneck
    residual[end, 7 - direction] += bottleneck
    for p, tree in ((start, 1), (end, -1)):
        while parent[p] != _ROOT:
            to_parent = parent[p]
            q = p + offsets[to_parent]
            residual[p, to_parent] += tree * bottleneck
            residual[q, 7 - to_parent] -= tree * bottleneck
            if _get_tree_capacity(residual, q, p, 7 - to_parent, tree) == 0:
                parent[p] = _ORPHAN
                orphans[n_orphans] = p
                n_orphans += 1
            p = q
        excess[p] -= tree * bottleneck
        if excess[p] == 0:
            parent[p] = _ORPHAN
            orphans[n_orphans] = p
            n_orphans += 1
    return n_orphans


@jit(callee=True)
def _adopt_orphan(
    orphan: int,
    residual: np.ndarray,
    offsets: np.ndarray,
    membership: np.ndarray,
    parent: np.ndarray,
    depth: np.ndarray,
    timestamp: np.ndarray,
    current_time: int,
) -> bool:
    """Attach `orphan` to the valid neighbor of least depth. Return whether there is one.

    A pixel whose timestamp is `current_time` is known to reach a root, and its depth is exact.
    """
    tree = membership[orphan]
    best_direction = _ORPHAN
    min_depth = len(membership)
    for direction in range(8):
        q = orphan + offsets[direction]
        if (
            membership[q] != tree
            or _get_tree_capacity(residual, q, orphan, 7 - direction, tree) <= 0
        ):
            continue
        # Follow the parents of q to a root, an orphan or a pixel of known depth.
        p = q
        length = 0
        while timestamp[p] != current_time and parent[p] < _ROOT:
            p = p + offsets[parent[p]]
            length += 1
        if timestamp[p] != current_time:
            if parent[p] == _ORPHAN:
                continue
            timestamp[p] = current_time
            depth[p] = 1
        length += depth[p]
        if length < min_depth:
            best_direction = direction
            min_depth = length
        # Cache the depths along that path, so that later searches stop early.
        while timestamp[q] != current_time:
            timestamp[q] = current_time
            depth[q] = length
            q = q + offsets[parent[q]]
            length -= 1
    if best_direction != _ORPHAN:
        parent[orphan] = best_direction
        depth[orphan] = min_depth + 1
        timestamp[orphan] = current_time
    return best_direction != _ORPHAN
