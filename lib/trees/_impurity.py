"""The impurity of a fitted tree's nodes, and impurity-based feature importance."""

import numpy as np
from scipy.special import entr

from lib.trees.tree import Tree


def compute_risks(tree: Tree, criterion: str) -> np.ndarray:
    """Return each node's training loss as a leaf, as a fraction of the root's weight.

    The loss is the impurity that `criterion` names, or "error". Squared error leaves out the sum of
    squared targets, which no pruning changes.
    """
    values = tree.values
    fractions = tree.nodes["weight"] / tree.nodes["weight"][0]
    if tree.is_regression:
        return -fractions * (values[:, 0] - values[0, 0]) ** 2
    if criterion == "error":
        return fractions * (1 - values.max(axis=1))
    if criterion == "gini":
        return fractions * (1 - (values**2).sum(axis=1))
    return fractions * entr(values).sum(axis=1) / np.log(2)


def compute_impurity_decreases(tree: Tree, criterion: str) -> np.ndarray:
    """Return the risk that each node's split removes. The value at a leaf has no meaning."""
    risks = compute_risks(tree, criterion)
    return risks - np.bincount(tree.parents[1:], risks[1:], len(risks))


def sum_impurity_decreases(tree: Tree, criterion: str, n_features: int) -> np.ndarray:
    """Return the risk that the splits on each feature remove."""
    is_split = ~tree.is_leaf
    decreases = compute_impurity_decreases(tree, criterion)[is_split].clip(0)
    return np.bincount(tree.nodes["feature"][is_split], decreases, n_features).astype(np.float64)


def normalize_importances(importances: np.ndarray) -> np.ndarray:
    """Return `importances` scaled to sum to 1, unless all are zero."""
    total = importances.sum()
    return importances / total if total else importances
