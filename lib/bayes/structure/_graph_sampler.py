"""A Metropolis sampler over directed acyclic graphs, which adds, deletes and reverses arcs.

A graph is a Boolean matrix with a row of parents for each child. Local scores are memoized in a
direct-mapped cache, keyed by a Zobrist hash of the family, so most steps count nothing. The search
for a cycle comes last, and runs only for a move that would otherwise be accepted.
"""

import math
from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._random import GOLDEN_GAMMA, draw_uniform, mix_bits
from lib.bayes.structure._counting import MIN_GAIN, ScoringContext, score_family

_CACHE_SIZE = 2**17


class GraphSampler(NamedTuple):
    """The mutable state of one chain."""

    graph: np.ndarray
    is_allowed: np.ndarray  # by child and parent
    max_parents: int
    local_scores: np.ndarray  # by child
    family_hashes: np.ndarray  # by child
    cached_hashes: np.ndarray
    cached_scores: np.ndarray
    is_visited: np.ndarray  # scratch for the depth-first search
    stack: np.ndarray  # likewise
    rng_state: np.ndarray
    best_graph: np.ndarray
    best_score: np.ndarray  # of length 1


def create_graph_sampler(
    context: ScoringContext, graph: np.ndarray, is_allowed: np.ndarray, max_parents: int, seed: int
) -> GraphSampler:
    """Return a sampler that starts at `graph`, and updates it in place."""
    n_variables = len(graph)
    local_scores = np.array(
        [score_family(context, child, is_parent) for child, is_parent in enumerate(graph)]
    )
    return GraphSampler(
        graph=graph,
        is_allowed=is_allowed,
        max_parents=max_parents,
        local_scores=local_scores,
        # Hashes are updated by XOR, so any distinct values serve for the initial families.
        family_hashes=np.random.default_rng(0).integers(1, 2**64, n_variables, np.uint64),
        cached_hashes=np.zeros(_CACHE_SIZE, np.uint64),
        cached_scores=np.empty(_CACHE_SIZE),
        is_visited=np.empty(n_variables, bool),
        stack=np.empty(n_variables, np.int64),
        rng_state=np.array([seed], np.uint64),
        best_graph=graph.copy(),
        best_score=local_scores.sum(keepdims=True),
    )


@jit
def sample_graphs(
    context: ScoringContext, sampler: GraphSampler, temperature: float, trace: np.ndarray
) -> None:
    """Take one step for each entry of `trace`, which receives the score after it.

    A step draws a pair and deletes its arc, or else adds it in place of any opposite arc. The
    proposal is therefore symmetric. An illegal move counts as a rejected step.
    """
    graph = sampler.graph
    local_scores = sampler.local_scores
    n_variables = len(graph)
    score = 0.0
    for local_score in local_scores:
        score += local_score
    for step in range(len(trace)):
        trace[step] = score
        child = int(draw_uniform(sampler.rng_state) * n_variables)
        parent = int(draw_uniform(sampler.rng_state) * n_variables)
        adds_arc = not graph[child, parent]
        reverses_arc = graph[parent, child]
        if adds_arc:
            n_parents = 0
            for variable in range(n_variables):
                n_parents += int(graph[child, variable])  # branch-free
            if not sampler.is_allowed[child, parent] or n_parents >= sampler.max_parents:
                continue

        child_score = _score_toggled_family(context, sampler, child, parent)
        if reverses_arc:
            parent_score = _score_toggled_family(context, sampler, parent, child)
        else:
            parent_score = local_scores[parent]
        gain = (child_score - local_scores[child]) + (parent_score - local_scores[parent])
        if gain < 0 and draw_uniform(sampler.rng_state) >= math.exp(gain / temperature):
            continue
        if adds_arc and _has_indirect_path(sampler, child, parent):
            continue

        # Accept the move.
        graph[child, parent] = adds_arc
        graph[parent, child] = False
        local_scores[child] = child_score
        local_scores[parent] = parent_score
        sampler.family_hashes[child] ^= _hash_variable(parent)
        if reverses_arc:
            sampler.family_hashes[parent] ^= _hash_variable(child)
        score += gain
        trace[step] = score
        if score > sampler.best_score[0] + MIN_GAIN:
            sampler.best_score[0] = score
            for row in range(n_variables):
                for column in range(n_variables):
                    sampler.best_graph[row, column] = graph[row, column]


@jit(inline=True)
def _hash_variable(variable: int) -> np.uint64:
    return mix_bits(np.uint64(variable + 1) * GOLDEN_GAMMA)


@jit(callee=True)
def _score_toggled_family(
    context: ScoringContext, sampler: GraphSampler, child: int, parent: int
) -> float:
    """Return the child's local score with `parent` added or removed, through the cache."""
    family_hash = sampler.family_hashes[child] ^ _hash_variable(parent)
    is_parent = sampler.graph[child]
    slot = mix_bits(family_hash) % np.uint64(_CACHE_SIZE)
    if sampler.cached_hashes[slot] != family_hash:
        is_parent[parent] = not is_parent[parent]
        sampler.cached_scores[slot] = score_family(context, child, is_parent)
        sampler.cached_hashes[slot] = family_hash
        is_parent[parent] = not is_parent[parent]
    return sampler.cached_scores[slot]


@jit(callee=True)
def _has_indirect_path(sampler: GraphSampler, source: int, target: int) -> bool:
    """Return whether a path of two or more arcs leads from `source` to `target`."""
    for variable in range(len(sampler.is_visited)):
        sampler.is_visited[variable] = False
    # Search the target's ancestors, depth first.
    sampler.stack[0] = target
    stack_size = 1
    while stack_size:
        stack_size -= 1
        child = sampler.stack[stack_size]
        for variable in range(len(sampler.is_visited)):
            if sampler.graph[child, variable] and not sampler.is_visited[variable]:
                if variable != source:
                    sampler.is_visited[variable] = True
                    sampler.stack[stack_size] = variable
                    stack_size += 1
                elif child != target:
                    return True
    return False
