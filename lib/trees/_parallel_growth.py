"""Growth of one large tree on several cores: first its top levels, then the subtrees below."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lib.parallel import Map
from lib.trees._structures import NODE, GrowerSettings
from lib.trees.tree import Tree

_TOP_DEPTH = 4
_MIN_PARALLEL_WORK = 100_000  # samples times features tried


def should_grow_in_parallel(n_samples: int, settings: GrowerSettings) -> bool:
    """Return whether to grow subtrees in parallel. The CPU count has no effect on this."""
    is_deep = settings.max_depth >= 2 * _TOP_DEPTH and not settings.multiway
    return is_deep and n_samples * settings.max_features >= _MIN_PARALLEL_WORK


def grow_in_parallel(
    grow_subtree: Callable[[np.ndarray, GrowerSettings, int], Tree],
    X: Any,
    rows: np.ndarray,
    settings: GrowerSettings,
    seed: int,
    run: Map,
) -> Tree:
    """Return the tree of ``grow_subtree(rows, settings, seed)``, but for its random draws."""
    top = grow_subtree(rows, settings._replace(max_depth=_TOP_DEPTH), seed)
    leaf_of_row = top._find_leaves(X)[rows]
    weights = top.nodes["weight"]
    frontier = np.flatnonzero(top.is_leaf & (top.depths == _TOP_DEPTH))
    leaves = frontier[np.argsort(-weights[frontier])].tolist()  # largest first, to balance the load

    def grow_below(leaf: int) -> Tree:
        subtree_settings = settings._replace(
            max_depth=settings.max_depth - _TOP_DEPTH,
            min_weight_fraction=settings.min_weight_fraction * float(weights[0] / weights[leaf]),
        )
        subtree_rows = rows.compress(leaf_of_row == leaf)
        return grow_subtree(subtree_rows, subtree_settings, seed ^ (leaf << 40))

    return _attach_subtrees(top, leaves, run(grow_below, leaves))


def _attach_subtrees(top: Tree, leaves: list[int], subtrees: list[Tree]) -> Tree:
    """Return `top`, with each of `leaves` replaced by its subtree."""
    n_nodes = top.node_count
    n_routes = len(top._routes)
    n_values = len(top._values)
    top_nodes = top.nodes.copy()
    # Nodes are copied and joined as bytes, since NumPy copies records a field at a time.
    node_bytes = [top_nodes.view(np.uint8)]
    for leaf, subtree in zip(leaves, subtrees, strict=True):
        nodes = subtree.nodes.view(np.uint8).copy().view(NODE)
        nodes["child"] += n_nodes - 1  # its root replaces the leaf, and the rest are appended
        nodes["first_value"] += n_values
        if len(subtree._routes):
            nodes["route"][nodes["route"] >= 0] += n_routes
        if len(nodes) == 1:
            nodes["child"] = leaf
        top_nodes[leaf] = nodes[0]
        node_bytes.append(nodes[1:].view(np.uint8))
        n_nodes += len(nodes) - 1
        n_routes += len(subtree._routes)
        n_values += len(subtree._values)
    parts = [top, *subtrees]
    return replace(
        top,
        nodes=np.concatenate(node_bytes).view(NODE),
        _routes=np.concatenate([part._routes for part in parts]),
        _labels=np.concatenate([part._labels for part in parts]),
        _values=np.concatenate([part._values for part in parts]),
    )
