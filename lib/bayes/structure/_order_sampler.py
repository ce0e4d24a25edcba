"""A Metropolis sampler over topological orders, which swaps two variables.

A parent set is a bitmask over its child's candidate parents, and every set's score is computed
beforehand. Summing over the sets that an order permits is then one masked, vectorized sum. A swap
rescores only the variables between the two positions whose permitted candidates change.
"""

import math
from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._random import draw_uniform
from lib.bayes.structure._counting import ScoringContext, score_family

_UNDERFLOW_THRESHOLD = 1e-280


class ParentSetScores(NamedTuple):
    """The local score of each permitted parent set of each child."""

    candidate_bits: np.ndarray  # by child and parent; zero for a variable that is no candidate
    parent_sets: np.ndarray  # bitmasks, the same for every child
    scores: np.ndarray  # by child and parent set
    max_scores: np.ndarray  # by child
    weights: np.ndarray  # exp(scores - max_scores)


@jit(allocates=True)
def score_parent_sets(
    context: ScoringContext, child: int, candidate_bits: np.ndarray, parent_sets: np.ndarray
) -> np.ndarray:
    """Return the child's local score for each of `parent_sets`."""
    scores = np.empty(len(parent_sets))
    is_parent = np.empty(len(candidate_bits), np.bool_)
    for index in range(len(parent_sets)):
        for variable in range(len(candidate_bits)):
            is_parent[variable] = (parent_sets[index] & candidate_bits[variable]) != 0
        scores[index] = score_family(context, child, is_parent)
    return scores


@jit(allocates=True)
def sample_orders(
    table: ParentSetScores, order: np.ndarray, rng_state: np.ndarray, trace: np.ndarray
) -> None:
    """Propose one swap in `order` for each entry of `trace`, which receives the order's score."""
    n_variables = len(order)
    bits = table.candidate_bits
    # For each child: its candidates that come after it, and its log sum over the sets without them.
    excluded = np.zeros(n_variables, np.int64)
    new_excluded = np.zeros(n_variables, np.int64)
    local_scores = np.zeros(n_variables)
    new_local_scores = np.zeros(n_variables)
    score = 0.0
    for position, child in enumerate(order):
        for successor in order[position:]:
            excluded[child] |= bits[child, successor]
        local_scores[child] = _sum_parent_sets(table, child, excluded[child])
        score += local_scores[child]

    for step in range(len(trace)):
        first_draw = int(draw_uniform(rng_state) * n_variables)
        second_draw = int(draw_uniform(rng_state) * n_variables)
        i = min(first_draw, second_draw)
        j = max(first_draw, second_draw)
        gain = 0.0
        for position in range(i, j + 1):
            # Each swapped variable changes sides relative to everything between the two.
            child = order[position]
            new_excluded[child] = excluded[child] ^ bits[child, order[i]] ^ bits[child, order[j]]
            if position in (i, j):
                for intermediate in order[i + 1 : j]:
                    new_excluded[child] ^= bits[child, intermediate]
            is_unchanged = new_excluded[child] == excluded[child]
            new_local_scores[child] = (
                local_scores[child]
                if is_unchanged
                else _sum_parent_sets(table, child, new_excluded[child])
            )
            gain += new_local_scores[child] - local_scores[child]
        if gain >= 0 or draw_uniform(rng_state) < math.exp(gain):
            for child in order[i : j + 1]:
                excluded[child] = new_excluded[child]
                local_scores[child] = new_local_scores[child]
            order[i], order[j] = order[j], order[i]
            score += gain
        trace[step] = score


@jit(callee=True)
def _sum_parent_sets(table: ParentSetScores, child: int, excluded: int) -> float:
    """Return the log-sum-exp of the child's scores, over the sets disjoint from `excluded`."""
    parent_sets = table.parent_sets
    weights = table.weights[child]
    scores = table.scores[child]
    total = 0.0
    for index in range(len(parent_sets)):
        weight = weights[index]  # loaded unconditionally, so that the loop vectorizes
        total += 0.0 if parent_sets[index] & excluded else weight
    if total > _UNDERFLOW_THRESHOLD:
        return table.max_scores[child] + math.log(total)

    # Every remaining set is so far below the best that its weight has underflowed.
    max_score = -math.inf
    total = 0.0
    for index in range(len(parent_sets)):
        if not parent_sets[index] & excluded:
            max_score = max(max_score, scores[index])
    for index in range(len(parent_sets)):
        if not parent_sets[index] & excluded:
            total += math.exp(scores[index] - max_score)
    return max_score + math.log(total)
