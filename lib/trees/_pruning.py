"""Pruning: CART's cost-complexity sequence, C4.5's pessimistic estimates, and best-first limits."""

import heapq
from typing import Any

import numpy as np
from scipy.special import betaincinv

from lib._jit import jit
from lib.trees import _traversal
from lib.trees._impurity import compute_impurity_decreases, compute_risks
from lib.trees.tree import Tree, find_first_argmax

# The columns of the table of subtrees in weakest-link pruning.
_RISK, _N_LEAVES, _WEAKEST_ALPHA, _WEAKEST_NODE = range(4)


def select_best_first(tree: Tree, criterion: str, max_leaf_nodes: int) -> Tree:
    """Return the part of `tree` that best-first growth to `max_leaf_nodes` would build."""
    if tree.n_leaves <= max_leaf_nodes:
        return tree
    decreases = compute_impurity_decreases(tree, criterion)
    child_counts = tree.nodes["n_children"]
    # Rounded, so that the lower node index wins a tie in any unit.
    priorities = -np.round(decreases / (decreases[child_counts > 0].max() or 1), 10)
    should_split = np.zeros(tree.node_count, bool)
    leaf_count = 1
    heap = [(0.0, 0)]
    while heap and leaf_count < max_leaf_nodes:
        _, node = heapq.heappop(heap)
        if leaf_count + child_counts[node] - 1 <= max_leaf_nodes:
            should_split[node] = True
            leaf_count += child_counts[node] - 1
            for child in tree.children(node):
                if child_counts[child]:
                    heapq.heappush(heap, (priorities[child], child))
    return tree._keep_splits(should_split)


def compute_effective_alphas(tree: Tree, criterion: str) -> np.ndarray:
    """Return the complexity parameter at which each split is pruned. A leaf's is -1."""
    parents = tree.parents
    alphas = _prune_weakest_links(tree.nodes, parents, compute_risks(tree, criterion))
    _traversal.propagate_minimum(parents, alphas)
    return alphas


def list_path_alphas(effective_alphas: np.ndarray) -> np.ndarray:
    """Return the sorted values of alpha, from 0, at which the pruned tree changes."""
    return np.unique(np.append(effective_alphas.clip(0), 0))


def list_candidate_alphas(effective_alphas: np.ndarray) -> np.ndarray:
    """Return an alpha for each tree of the sequence: the geometric mean of its range."""
    roots = np.sqrt(list_path_alphas(effective_alphas))
    return np.append(roots[:-1] * roots[1:], np.inf)


def compute_path_losses(
    tree: Tree,
    effective_alphas: np.ndarray,
    candidate_alphas: np.ndarray,
    X: Any,
    y: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Return the loss on `X` of the tree pruned at each of `candidate_alphas`, plus a constant."""
    leaves = tree._find_leaves(X)
    values = tree.values
    if tree.is_regression:
        root_mean = values[0, 0]
        predictions = values[:, 0] - root_mean
        node_weights = tree._sum_over_subtrees(leaves, 0, weights)[:, 0]
        node_moments = tree._sum_over_subtrees(leaves, 0, weights * (y - root_mean))[:, 0]
        node_losses = predictions * (predictions * node_weights - 2 * node_moments)
    else:
        class_weights = tree._sum_over_subtrees(leaves, y, weights)
        node_losses = -class_weights[np.arange(len(values)), find_first_argmax(values)]
    # A node is a leaf from its own effective alpha until its parent's.
    starts = candidate_alphas.searchsorted(effective_alphas)
    stops = candidate_alphas.searchsorted(effective_alphas[tree.parents])
    stops[0] = len(candidate_alphas)
    size = len(candidate_alphas) + 1
    changes = np.bincount(starts, node_losses, size) - np.bincount(stops, node_losses, size)
    return changes.cumsum()[:-1]


def find_last_argmin(losses: np.ndarray) -> int:
    """Return the last index of the minimum, since later trees of the sequence are smaller."""
    return int(np.flatnonzero(losses <= losses.min() + 1e-10 * np.abs(losses).max())[-1])


def prune_to_leaf_count(tree: Tree, max_leaf_nodes: int) -> Tree:
    """Return `tree` with its weakest links pruned until it has at most `max_leaf_nodes` leaves."""
    # A stable sort, so that a parent precedes a child of equal alpha.
    order = np.argsort(-compute_effective_alphas(tree, "error"), kind="stable")
    leaf_counts = 1 + (tree.nodes["n_children"][order] - 1).clip(0).cumsum()
    should_split = np.zeros(tree.node_count, bool)
    should_split[order] = leaf_counts <= max_leaf_nodes
    return tree._keep_splits(should_split)


def prune_pessimistically(tree: Tree, confidence: float) -> Tree:
    """Replace each subtree whose upper confidence bound on errors is no better than one leaf's."""
    n_samples = tree.nodes["weight"]
    n_correct = n_samples * tree.values.max(axis=1)
    # The Clopper-Pearson bound, which has a closed form for a node with no errors.
    error_bounds = 1 - confidence ** (1 / n_samples)
    is_impure = n_correct < n_samples * (1 - 1e-9)
    error_bounds[is_impure] = betaincinv(
        n_samples[is_impure] - n_correct[is_impure] + 1,
        n_correct[is_impure].clip(1e-3),
        1 - confidence,
    )
    return tree._keep_splits(_select_cheaper_splits(tree.nodes, n_samples * error_bounds))


@jit(allocates=True)
def _select_cheaper_splits(nodes: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Return which nodes cost more as leaves than as subtrees, from the bottom up."""
    should_split = np.zeros(len(nodes), np.bool_)
    for index in range(len(nodes) - 1, -1, -1):
        subtree_cost = 0.0
        for child in range(nodes[index].n_children):
            subtree_cost += costs[nodes[index].child + child]
        if nodes[index].n_children and subtree_cost < costs[index] * (1 - 1e-9):
            should_split[index] = True
            costs[index] = subtree_cost
    return should_split


@jit(allocates=True)
def _prune_weakest_links(nodes: np.ndarray, parents: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Repeatedly prune the split that saves least risk per extra leaf, and return those savings.

    Each node stores its subtree's weakest link, so a step updates only one path to the root. An
    unpruned split has an infinite alpha, and a split that is pruned with an ancestor keeps that.
    """
    subtrees = np.empty((len(nodes), 4))
    alphas = np.empty(len(nodes))
    for index in range(len(nodes) - 1, -1, -1):
        alphas[index] = np.inf if nodes[index].n_children else -1.0
        _update_subtree(nodes, index, risks, alphas, subtrees)
    alpha = 0.0
    tolerance = 1e-12 * abs(risks[0] - subtrees[0, _RISK]) + 1e-14 * abs(risks[0])
    while alphas[0] == np.inf:
        index = int(subtrees[0, _WEAKEST_NODE])
        if subtrees[0, _WEAKEST_ALPHA] > alpha + tolerance:
            alpha = subtrees[0, _WEAKEST_ALPHA]
        alphas[index] = alpha
        _update_subtree(nodes, index, risks, alphas, subtrees)
        while index:
            index = parents[index]
            _update_subtree(nodes, index, risks, alphas, subtrees)
    return alphas


@jit(callee=True)
def _update_subtree(
    nodes: np.ndarray, index: int, risks: np.ndarray, alphas: np.ndarray, subtrees: np.ndarray
) -> None:
    """Recompute one node's row of `subtrees` from its children's."""
    risk = risks[index]
    n_leaves = 1.0
    weakest_alpha = np.inf
    weakest_node = float(index)
    if alphas[index] == np.inf:
        risk = n_leaves = 0.0
        for child in range(nodes[index].child, nodes[index].child + nodes[index].n_children):
            risk += subtrees[child, _RISK]
            n_leaves += subtrees[child, _N_LEAVES]
            if subtrees[child, _WEAKEST_ALPHA] < weakest_alpha:
                weakest_alpha = subtrees[child, _WEAKEST_ALPHA]
                weakest_node = subtrees[child, _WEAKEST_NODE]
        alpha = (risks[index] - risk) / (n_leaves - 1)
        if not alpha > weakest_alpha:
            weakest_alpha = alpha
            weakest_node = float(index)
    subtrees[index, _RISK] = risk
    subtrees[index, _N_LEAVES] = n_leaves
    subtrees[index, _WEAKEST_ALPHA] = weakest_alpha
    subtrees[index, _WEAKEST_NODE] = weakest_node
