"""Split criteria: Gini impurity, entropy and squared error.

A set of samples scores minus its weight times its impurity, up to a constant that no split
changes. A split's gain is its children's scores less the parent's. Moving one histogram entry from
right to left changes a score by a few terms, so one scan scores every cut.
"""

import math

import numpy as np

from lib._jit import jit
from lib.trees._structures import GINI, SQUARED_ERROR, GrowerSettings, NodeSummary
from lib.trees._workspace import Workspace


@jit(inline=True)
def x_log_x(x: float) -> float:
    """Return x times its logarithm to base 2, and zero at zero."""
    return x * math.log2(x) if x > 0 else 0.0


@jit(inline=True)
def compute_class_term(weight: float, criterion: int) -> float:
    """Return one class's contribution to a node's score."""
    return weight * weight if criterion == GINI else x_log_x(weight)


@jit(inline=True)
def compute_node_score(terms: float, weight: float, criterion: int) -> float:
    """Return a score from the weight, and the sum of the class terms or the squared moment."""
    return terms / weight if criterion in (GINI, SQUARED_ERROR) else terms - x_log_x(weight)


@jit(inline=True)
def score_cuts(
    entries: np.ndarray, node: NodeSummary, settings: GrowerSettings, work: Workspace
) -> float:
    """Fill `work.scores` for the cut after each entry, and return the maximum.

    A cut inside a bin, or one that leaves a child too small, scores minus infinity.
    """
    criterion = settings.criterion
    left_class_weights = work.class_sums
    left_class_terms = work.class_sums[node.n_classes :]
    right_class_terms = work.class_sums[2 * node.n_classes :]
    left_terms = right_terms = left_weight = left_moment = 0.0
    for label in range(node.n_classes):
        term = compute_class_term(work.class_weights[label], criterion)
        left_class_weights[label] = 0.0
        left_class_terms[label] = 0.0
        right_class_terms[label] = term
        right_terms += term

    best_score = -np.inf
    left_size = 0
    for j in range(len(entries) - 1):
        entry = entries[j]
        left_weight += entry.weight
        right_weight = node.weight - left_weight
        is_boundary = entry.bin != entries[j + 1].bin
        if criterion == SQUARED_ERROR:  # targets are centered, so the two moments are opposite
            left_moment += entry.moment
            score = left_moment * left_moment * node.weight / (left_weight * right_weight)
        elif criterion == GINI:
            previous = left_class_weights[entry.label]
            left_class_weights[entry.label] = previous + entry.weight
            left_terms += entry.weight * (2 * previous + entry.weight)
            previous_right = work.class_weights[entry.label] - previous
            right_terms += entry.weight * (entry.weight - 2 * previous_right)
            # The right side comes from subtraction, so cap its rounding where it is nearly empty.
            score = (
                left_terms * right_weight
                + min(right_terms, right_weight * right_weight) * left_weight
            ) / (left_weight * right_weight)
        else:
            left_class_weights[entry.label] += entry.weight
            left_term = x_log_x(left_class_weights[entry.label])
            right_term = x_log_x(work.class_weights[entry.label] - left_class_weights[entry.label])
            left_terms += left_term - left_class_terms[entry.label]
            right_terms += right_term - right_class_terms[entry.label]
            left_class_terms[entry.label] = left_term
            right_class_terms[entry.label] = right_term
            score = 0.0
            if is_boundary:
                score = left_terms + right_terms - x_log_x(left_weight) - x_log_x(right_weight)
        is_allowed = is_boundary & (min(left_weight, right_weight) >= node.min_leaf_weight)
        if settings.min_samples_leaf:
            left_size += entry.size
            is_allowed &= min(left_size, node.size - left_size) >= settings.min_samples_leaf
        score += 0.0 if is_allowed else -np.inf  # a sum, since a choice would compile to a branch
        work.scores[j] = score
        work.left_weights[j] = left_weight
        best_score = score if score > best_score else best_score
    return best_score


@jit(callee=True)
def score_multiway_split(
    entries: np.ndarray, node: NodeSummary, settings: GrowerSettings
) -> tuple[float, float]:
    """Return the score and the split information of a split with a branch for each bin.

    As in C4.5, the split is allowed if at least two branches are large enough.
    """
    score = 0.0
    split_information = x_log_x(node.weight)
    n_large_branches = 0
    terms = weight = 0.0
    size = 0
    for j in range(len(entries)):
        entry = entries[j]
        if settings.criterion == SQUARED_ERROR:
            terms += entry.moment**2
        else:
            terms += compute_class_term(entry.weight, settings.criterion)
        weight += entry.weight
        if settings.min_samples_leaf:
            size += entry.size
        if j == len(entries) - 1 or entries[j + 1].bin != entry.bin:
            score += compute_node_score(terms, weight, settings.criterion)
            split_information -= x_log_x(weight)
            if size >= settings.min_samples_leaf and weight >= node.min_leaf_weight:
                n_large_branches += 1
            terms = weight = 0.0
            size = 0
    return (score if n_large_branches >= 2 else -np.inf), split_information
