"""The steps on whole nodes that the growers share: the stack, the summary and the output."""

from typing import Any

import numpy as np

from lib._jit import jit
from lib.trees._criteria import compute_class_term, compute_node_score
from lib.trees._structures import GINI, TIE_TOLERANCE, NodeSummary
from lib.trees._workspace import TreeBuffers, count_index_bits

_MIN_WEIGHT_FRACTION = 1e-13  # a child with less of its parent's weight is lost in rounding


@jit(inline=True)
def push_node(stack: np.ndarray, top: int, index: int, start: int, stop: int, depth: int) -> int:
    """Store the node that owns the rows from `start` to `stop`, and return the stack's size."""
    stack[top, 0] = index
    stack[top, 1] = start
    stack[top, 2] = stop
    stack[top, 3] = depth
    return top + 1


@jit(inline=True)
def pop_node(stack: np.ndarray, top: int) -> tuple[int, int, int, int]:
    """Return the `index`, `start`, `stop` and `depth` that `push_node` stored at `top`."""
    return stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]


@jit(inline=True)
def summarize_classes(
    size: int, class_weights: np.ndarray, min_leaf_weight: float, criterion: int
) -> NodeSummary:
    """Return the summary of a node with a positive weight in each of its classes."""
    weight = terms = 0.0
    for k in range(len(class_weights)):
        weight += class_weights[k]
        terms += compute_class_term(np.float64(class_weights[k]), criterion)
    score = compute_node_score(terms, weight, criterion)
    pure_score = weight if criterion == GINI else 0.0
    return NodeSummary(
        size=size,
        n_classes=len(class_weights),
        label_bits=count_index_bits(len(class_weights)),
        weight=weight,
        score=score,
        max_gain=pure_score - score,
        tolerance=TIE_TOLERANCE * weight,
        min_leaf_weight=adjust_for_rounding(min_leaf_weight, weight),
    )


@jit(inline=True)
def adjust_for_rounding(min_leaf_weight: float, node_weight: float) -> float:
    """Return the weight that a child needs, with a margin for rounding errors."""
    return max(min_leaf_weight * (1 - TIE_TOLERANCE), _MIN_WEIGHT_FRACTION * node_weight)


@jit(inline=True)
def write_split(
    buffers: TreeBuffers,
    index: int,
    n_values: int,
    weight: float,
    feature: int,
    threshold: float,
    first_child: int,
) -> Any:
    """Make node `index` a numeric split in two that sends missing values left, and return it."""
    record = buffers.nodes[index]
    record.threshold = threshold
    record.feature = feature
    record.child = first_child
    record.missing = 0
    record.route = -1
    record.n_children = 2
    record.label = 0
    record.first_value = n_values
    record.n_values = 0
    record.weight = weight
    return record


@jit(inline=True)
def write_leaf(
    buffers: TreeBuffers,
    index: int,
    n_values: int,
    weight: float,
    class_labels: np.ndarray,
    class_weights: np.ndarray,
) -> int:
    """Make node `index` a leaf with its class fractions, and return the new count of values."""
    record = write_split(buffers, index, n_values, weight, 0, np.inf, index)  # its own child
    record.n_children = 0
    record.n_values = len(class_weights)
    max_weight = 0.0
    for k in range(len(class_weights)):
        buffers.value_labels[n_values + k] = class_labels[k]
        buffers.values[n_values + k] = class_weights[k] / weight
        if class_weights[k] > max_weight * (1 + TIE_TOLERANCE):
            record.label = class_labels[k]
            max_weight = class_weights[k]
    return n_values + len(class_weights)
