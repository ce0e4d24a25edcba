"""Traversals of a fitted tree's node array. A child always comes after its parent."""

from typing import Any

import numpy as np

from lib._jit import jit
from lib._numerics.pointers import view_address
from lib.trees._structures import NODE

_BLOCK_SIZE = 128
_STEPS_PER_COMPACTION = 4

# Where a tree's arrays are in memory, so that one call can traverse a whole forest.
TREE_ADDRESSES = np.dtype(
    [
        (name, np.intp)
        for name in ("nodes", "routes", "labels", "values", "n_nodes", "n_routes", "n_values")
    ]
)


@jit(allocates=True)
def validate_nodes(nodes: np.ndarray, labels: np.ndarray, n_outputs: int) -> int:
    """Return the first node that a traversal could not follow safely, or -1."""
    has_parent = np.zeros(len(nodes), np.bool_)
    for index in range(len(nodes)):
        node = nodes[index]
        first_child = np.int64(node.child)
        first_value = np.int64(node.first_value)
        is_valid = has_parent[index] == (index > 0) and 0 <= node.label < n_outputs
        is_valid &= first_value + node.n_values <= len(labels)
        if node.n_children == 0:
            is_valid &= first_child == index and node.threshold == np.inf and node.n_values > 0
            is_valid &= node.missing == 0 and node.route < 0
        else:
            is_valid &= index < first_child <= len(nodes) - node.n_children
            is_valid &= node.n_children >= 2 and 0 <= node.missing < node.n_children
        if not is_valid:
            return index
        for child in range(first_child, first_child + node.n_children):
            if has_parent[child]:
                return index
            has_parent[child] = True
        for position in range(first_value, first_value + node.n_values):
            if labels[position] >= n_outputs:
                return index
    return -1


@jit(allocates=True)
def find_leaves(nodes: np.ndarray, routes: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return each row's leaf."""
    leaves = np.empty(len(X), np.uint32)
    _descend(nodes, routes, X, False, np.empty(2 * _BLOCK_SIZE, np.uint32), leaves)
    return leaves


@jit(callee=True)
def _descend(
    nodes: np.ndarray,
    routes: np.ndarray,
    X: np.ndarray,
    needs_only_thresholds: bool,
    buffer: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Fill `leaves`. `needs_only_thresholds` asserts that there is no NaN and no category.

    A block of rows descends one level at a time, so the loads of different rows overlap and a
    comparison becomes an index, not a branch. Every few levels, the finished rows are dropped.
    """
    rows = buffer[:_BLOCK_SIZE]
    node_indices = buffer[_BLOCK_SIZE:]
    for start in range(0, len(X), _BLOCK_SIZE):
        n_active = min(_BLOCK_SIZE, len(X) - start)
        for i in range(n_active):
            rows[i] = start + i
            node_indices[i] = 0
        while n_active:
            for _ in range(_STEPS_PER_COMPACTION):  # a leaf is its own child
                for i in range(n_active):
                    node = nodes[node_indices[i]]
                    value = X[rows[i], node.feature]
                    branch = np.uint32(value > node.threshold)
                    if not needs_only_thresholds and (np.isnan(value) or node.route >= 0):
                        branch = _route_category_or_missing(node, routes, value)
                    node_indices[i] = node.child + branch
            n_remaining = np.uint64(0)
            for i in range(n_active):
                row = rows[i]
                node_index = node_indices[i]
                leaves[row] = node_index
                rows[n_remaining] = row
                node_indices[n_remaining] = node_index
                # `child` shares a cache line with the fields that the next step reads.
                n_remaining += np.uint64(nodes[node_index].child != node_index)
            n_active = int(np.int64(n_remaining))


@jit(inline=True)
def _route_category_or_missing(node: Any, routes: np.ndarray, value: float) -> np.uint32:
    # The range checks matter only if the tree was grown on other categories than X has.
    if not 0 <= value < len(routes) - node.route:
        return np.uint32(node.missing)
    return np.uint32(min(routes[node.route + int(value)], node.n_children - 1))


@jit(allocates=True)
def add_votes(
    trees: np.ndarray, X: np.ndarray, is_complete: bool, is_hard: bool, votes: np.ndarray
) -> None:
    """Add each row's leaf values to `votes`, or if `is_hard`, one vote for the leaf's label.

    `trees` holds `TREE_ADDRESSES`. `is_complete` asserts that `X` has no NaN.
    """
    leaves = np.empty(len(X), np.uint32)
    buffer = np.empty(2 * _BLOCK_SIZE, np.uint32)
    for index in range(len(trees)):
        tree = trees[index]
        nodes = view_address(tree.nodes, tree.n_nodes, NODE)
        routes = view_address(tree.routes, tree.n_routes, np.uint8)
        labels = view_address(tree.labels, tree.n_values, np.uint32)
        values = view_address(tree.values, tree.n_values, np.float64)
        _descend(nodes, routes, X, is_complete and not len(routes), buffer, leaves)
        for row in range(len(X)):
            leaf = nodes[leaves[row]]
            if is_hard:
                votes[row, leaf.label] += 1
            elif leaf.n_values == 1:  # a pure leaf, which needs no loop
                votes[row, labels[leaf.first_value]] += values[leaf.first_value]
            else:
                for k in range(leaf.first_value, leaf.first_value + leaf.n_values):
                    votes[row, labels[k]] += values[k]


@jit
def sum_over_subtrees(parents: np.ndarray, table: np.ndarray) -> None:
    """Given a row for each leaf and zeros elsewhere, fill each node with its subtree's sum."""
    for node in range(len(parents) - 1, 0, -1):
        for k in range(table.shape[1]):
            table[parents[node], k] += table[node, k]


@jit
def propagate_minimum(parents: np.ndarray, values: np.ndarray) -> None:
    """Lower each node's value to the minimum on its path from the root."""
    for node in range(1, len(parents)):
        values[node] = min(values[node], values[parents[node]])
