"""A k-d tree, for exact Euclidean search in few dimensions."""

from typing import Any

import numpy as np

from lib._jit import jit
from lib.neighbors._brute_force import Neighbors, insert_neighbor, to_dense

_LEAF_SIZE = 64
_SPLIT_SAMPLE_SIZE = 16  # samples from which a node's split is chosen
_MAX_DEPTH = 100
# A node holds the samples start:stop. Its children are `child` and `child + 1`; 0 marks a leaf.
# `left_max` and `right_min` bound the children's values of `feature`.
_NODE = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "child", "feature", "depth")]
    + [("left_max", float), ("right_min", float)]
)


class TreeSearch:
    """A k-d tree with midpoint splits.

    The data are stored by feature and reordered so that each node's samples are contiguous. The
    distances to a leaf are then one vectorized loop for each feature.
    """

    batch_size = 1024

    def __init__(self, X: np.ndarray) -> None:
        self._columns = np.array(X.T, order="C")
        self._order = np.arange(len(X))
        nodes = np.empty(2 * len(X), _NODE)  # only the pages that are written take memory
        n_nodes = _build_tree(self._columns, self._order, nodes, np.empty(len(X) + 2, np.uint32))
        self._nodes = nodes[:n_nodes].copy()

    def query(self, queries: Any, k: int) -> Neighbors:
        """Return the distances and indices of each query's `k` nearest samples, nearest first."""
        queries = to_dense(queries)
        squared_distances = np.full((len(queries), k), np.inf)
        positions = np.zeros((len(queries), k), np.intp)
        _query_tree(
            self._columns,
            self._nodes,
            queries,
            squared_distances,
            positions,
            stack_offsets=np.empty((_MAX_DEPTH + 1, queries.shape[1])),
            stack_nodes=np.empty(_MAX_DEPTH + 1, np.int64),
            stack_bounds=np.empty(_MAX_DEPTH + 1),
            buffer=np.empty(_LEAF_SIZE),
        )
        return np.sqrt(squared_distances), self._order[positions]


@jit
def _build_tree(
    columns: np.ndarray, order: np.ndarray, nodes: np.ndarray, misplaced: np.ndarray
) -> int:
    """Split nodes breadth first, partitioning the samples in place. Return the node count."""
    nodes[0].start = 0
    nodes[0].stop = len(order)
    nodes[0].depth = 0
    index = 0
    n_nodes = 1
    while index < n_nodes:
        node = nodes[index]
        index += 1
        start = node.start
        stop = node.stop
        node.child = 0
        if stop - start <= _LEAF_SIZE or node.depth == _MAX_DEPTH:
            continue
        feature, threshold = _choose_split(
            columns, start, stop, (stop - start) // _SPLIT_SAMPLE_SIZE
        )
        if feature < 0:  # the subsample was constant, so examine every sample
            feature, threshold = _choose_split(columns, start, stop, 1)
        if feature < 0:
            continue

        values = columns[feature, start:stop]
        n_left = 0
        left_max = -np.inf
        right_min = np.inf
        for i in range(len(values)):
            is_left = values[i] <= threshold
            n_left += int(is_left)  # branch-free
            left_max = max(left_max, values[i] if is_left else -np.inf)
            right_min = min(right_min, values[i] if values[i] > threshold else np.inf)
        n_swaps = _find_misplaced(values, threshold, n_left, misplaced)
        for column in range(len(columns)):
            _swap_entries(columns[column, start:stop], misplaced[:n_swaps], misplaced[n_left + 1 :])
        _swap_entries(order[start:stop], misplaced[:n_swaps], misplaced[n_left + 1 :])

        node.child = n_nodes
        node.feature = feature
        node.left_max = left_max
        node.right_min = right_min
        left = nodes[n_nodes]
        right = nodes[n_nodes + 1]
        n_nodes += 2
        left.start = start
        left.stop = right.start = start + n_left
        right.stop = stop
        left.depth = right.depth = node.depth + 1
    return n_nodes


@jit(callee=True)
def _choose_split(columns: np.ndarray, start: int, stop: int, step: int) -> tuple[int, float]:
    """Return the widest feature among every `step`-th sample (or -1 if none) and its midpoint."""
    max_width = 0.0
    feature = -1
    threshold = 0.0
    for column in range(len(columns)):
        low = high = columns[column, start]
        for i in range(start, stop, step):
            low = min(low, columns[column, i])
            high = max(high, columns[column, i])
        if high - low > max_width:
            midpoint = low / 2 + high / 2
            max_width = high - low
            feature = column
            threshold = midpoint if low <= midpoint < high else low
    return feature, threshold


@jit(inline=True)
def _find_misplaced(
    values: np.ndarray, threshold: float, n_left: int, misplaced: np.ndarray
) -> int:
    """List the positions on each side whose values belong on the other, and return their count.

    The lists start at ``misplaced[0]`` and ``misplaced[n_left + 1]``. The loops are branch-free:
    every position is written, and the end of the list advances only past a misplaced one.
    """
    left_end = np.uint64(0)
    right_end = np.uint64(n_left + 1)
    for i in range(n_left):
        misplaced[left_end] = i
        left_end += np.uint64(values[i] > threshold)
    for i in range(n_left, len(values)):
        misplaced[right_end] = i
        right_end += np.uint64(values[i] <= threshold)
    return int(np.int64(left_end))


@jit(inline=True)
def _swap_entries(values: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for i in range(len(left)):
        values[left[i]], values[right[i]] = values[right[i]], values[left[i]]


@jit
def _query_tree(
    columns: np.ndarray,
    nodes: np.ndarray,
    queries: np.ndarray,
    squared_distances: np.ndarray,
    positions: np.ndarray,
    stack_offsets: np.ndarray,
    stack_nodes: np.ndarray,
    stack_bounds: np.ndarray,
    buffer: np.ndarray,
) -> None:
    """Search depth first, nearer child first, pruning nodes beyond the k-th neighbor so far.

    A node on the stack has its squared offset from the query along each feature, and their sum, a
    lower bound on its squared distance. A split changes one offset, so the bound updates in O(1).
    """
    for row in range(len(queries)):
        query = queries[row]
        nearest = squared_distances[row]
        top = 0
        stack_nodes[0] = 0
        stack_bounds[0] = 0.0
        stack_offsets[0] = 0.0
        while top >= 0:
            node = nodes[stack_nodes[top]]
            bound = stack_bounds[top]
            if bound < nearest[-1]:
                while node.child:
                    feature = node.feature
                    value = query[feature]
                    is_right = value - node.left_max > node.right_min - value
                    offset = (value - node.left_max if is_right else node.right_min - value) ** 2
                    far_bound = bound + (offset - stack_offsets[top, feature])
                    if far_bound < nearest[-1]:  # push the farther child
                        for column in range(len(query)):
                            stack_offsets[top + 1, column] = stack_offsets[top, column]
                        stack_nodes[top] = node.child + 1 - int(is_right)
                        stack_bounds[top] = far_bound
                        stack_offsets[top, feature] = offset
                        top += 1
                    node = nodes[node.child + int(is_right)]  # branch-free
                # A leaf of duplicates, or at the depth limit, can exceed _LEAF_SIZE.
                for start in range(node.start, node.stop, _LEAF_SIZE):
                    candidates = buffer[: min(_LEAF_SIZE, node.stop - start)]
                    _compute_leaf_distances(columns, start, query, candidates)
                    for i in range(len(candidates)):
                        if candidates[i] < nearest[-1]:
                            insert_neighbor(nearest, positions[row], candidates[i], start + i)
            top -= 1


@jit(inline=True)
def _compute_leaf_distances(
    columns: np.ndarray, start: int, query: np.ndarray, out: np.ndarray
) -> None:
    """Write the squared distances from `query` to ``len(out)`` samples, from `start` on."""
    for i in range(len(out)):
        out[i] = 0.0
    for column in range(len(query)):
        values = columns[column, start:]
        coordinate = query[column]
        for i in range(len(out)):
            out[i] += (values[i] - coordinate) ** 2
