"""Posterior probabilities of arcs, by Markov chain Monte Carlo over graphs and over orders."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from lib._random import Seed, draw_seeds, generator
from lib._validation.parameters import check_integer
from lib.bayes.structure._graph_sampler import create_graph_sampler, sample_graphs
from lib.bayes.structure._order_sampler import ParentSetScores, sample_orders, score_parent_sets
from lib.bayes.structure.dataset import DataLike
from lib.bayes.structure.local_search import check_initial_graph
from lib.bayes.structure.patterns import Arc
from lib.bayes.structure.scores import Score, check_max_parents, check_score, compute_toggle_gains

# Steps between returns to Python, where an interrupt is noticed.
_STEPS_PER_CALL = 25_000
_MAX_STEPS = 2**28
_MAX_CANDIDATES = 62  # a parent set is a bitmask in an int64
_MAX_FAMILIES = 2**24


class Chain(NamedTuple):
    """The result of `structure_chain` or `order_chain`.

    Attributes
    ----------
    arcs : DataFrame of shape (n_variables, n_variables)
        Each arc's posterior probability, with a row for each parent and a column for each child.
    trace : ndarray of shape (n_steps,)
        The score after every step, including the burn-in.

    Examples
    --------
    >>> frame = pd.DataFrame({"a": [0, 1] * 20, "b": [0, 1] * 20})
    >>> chain = structure_chain(frame, burn_in=100, thin=10, n_samples=20, random_state=0)
    >>> round(float(chain.arcs.loc["a", "b"] + chain.arcs.loc["b", "a"]), 2), len(chain.trace)
    (1.0, 300)
    """

    arcs: pd.DataFrame
    trace: np.ndarray


def structure_chain(
    data: DataLike | Score,
    start: Iterable[Arc] = (),
    *,
    max_parents: int | None = 3,
    n_candidates: int = 20,
    burn_in: int = 100_000,
    thin: int = 25_000,
    n_samples: int = 50,
    random_state: Seed = None,
) -> Chain:
    """Sample graphs in proportion to exp(score), by adding, deleting and reversing arcs.

    Parameters
    ----------
    data : DataFrame, DiscreteData or Score
        Complete samples, which are scored as "bde", or a score.
    start : list of (parent, child)
        The initial graph. An arc is dropped if its parent is not among the child's candidates.
    max_parents : int or None
        The maximum in-degree.
    n_candidates : int
        A variable's parents come from this many others: those that score best as its only parent.
    burn_in, thin, n_samples : int
        After `burn_in` steps, a sample is taken every `thin` steps, until there are `n_samples`.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    Chain
        The arcs' posterior probabilities, and the trace of the score.

    References
    ----------
    Friedman and Koller (2003). Being Bayesian about network structure. Machine Learning.
    """
    score = check_score(data, "bde")
    sample_steps = _schedule_samples(burn_in, thin, n_samples)
    graph, max_parents = check_initial_graph(score.data, start, max_parents)
    is_candidate = _select_candidates(score, n_candidates)
    context = score._create_scoring_context()
    seed = draw_seeds(random_state, 1)[0]
    sampler = create_graph_sampler(context, graph & is_candidate, is_candidate, max_parents, seed)
    temperature = 1.0
    advance_chain = functools.partial(sample_graphs, context, sampler, temperature)
    return _run_chain(score, sample_steps, advance_chain, lambda: sampler.graph)


def order_chain(
    data: DataLike | Score,
    start: Iterable[str] | None = None,
    *,
    max_parents: int | None = 3,
    n_candidates: int = 20,
    burn_in: int = 10_000,
    thin: int = 2_500,
    n_samples: int = 50,
    random_state: Seed = None,
) -> Chain:
    """Sample orders by swapping two variables, and sum exactly over each order's graphs.

    The prior over orders is uniform, so a graph is weighted by its number of topological orders.

    Parameters
    ----------
    data : DataFrame, DiscreteData or Score
        Complete samples, which are scored as "bde", or a score.
    start : list of str, optional
        The initial order, by default a random one.
    max_parents : int or None
        The maximum in-degree.
    n_candidates : int
        A variable's parents come from this many others, at most 62: those that score best as its
        only parent.
    burn_in, thin, n_samples : int
        After `burn_in` steps, a sample is taken every `thin` steps, until there are `n_samples`.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    Chain
        The arcs' posterior probabilities, and the trace of the order's score.

    References
    ----------
    Friedman and Koller (2003). Being Bayesian about network structure. Machine Learning.

    Examples
    --------
    >>> from lib.bayes import load_network
    >>> from lib.bayes.structure import DiscreteData
    >>> data = DiscreteData.sample(load_network("earthquake"), 5000, 0)
    >>> arcs = order_chain(data, random_state=0).arcs
    >>> (arcs + arcs.T).loc["Burglary", ["Alarm", "JohnCalls"]].round().tolist()
    [1.0, 0.0]
    """
    score = check_score(data, "bde")
    sample_steps = _schedule_samples(burn_in, thin, n_samples)
    rng = generator(random_state)
    n_variables = len(score.data.variables)
    order = rng.permutation(n_variables) if start is None else score.data._encode_order(start)
    table = _tabulate_scores(score, n_candidates, check_max_parents(max_parents, n_variables))
    rng_state = np.array(draw_seeds(rng, 1), np.uint64)
    is_candidate = table.candidate_bits != 0
    # `membership` has shape (n_parent_sets, n_candidates): 1 if the set contains the candidate.
    bit_positions = np.arange(is_candidate[0].sum())
    membership = ((table.parent_sets[:, None] >> bit_positions) & 1).astype(float)

    def compute_arc_probabilities() -> np.ndarray:
        """Return each arc's posterior given the current order, indexed [child, parent]."""
        positions = order.argsort()
        is_successor = positions > positions[:, None]
        excluded = table.candidate_bits.sum(axis=1, keepdims=True, where=is_successor)
        set_posteriors = softmax(
            np.where(table.parent_sets & excluded, -np.inf, table.scores), axis=1
        )
        probabilities = np.zeros((n_variables, n_variables))
        probabilities[is_candidate] = np.einsum("cs,sp->cp", set_posteriors, membership).ravel()
        return probabilities

    advance_chain = functools.partial(sample_orders, table, order, rng_state)
    return _run_chain(score, sample_steps, advance_chain, compute_arc_probabilities)


def _schedule_samples(burn_in: int, thin: int, n_samples: int) -> range:
    """Return the steps after which samples are taken."""
    burn_in = check_integer("burn_in", burn_in, 0)
    thin = check_integer("thin", thin)
    n_steps = burn_in + thin * check_integer("n_samples", n_samples)
    if n_steps > _MAX_STEPS:
        raise ValueError(f"burn_in + thin * n_samples is {n_steps:,}; the limit is {_MAX_STEPS:,}")
    return range(burn_in + thin, n_steps + 1, thin)


def _run_chain(
    score: Score,
    sample_steps: range,
    advance_chain: Callable[[np.ndarray], None],
    get_arcs: Callable[[], np.ndarray],
) -> Chain:
    """Average ``get_arcs()`` over `sample_steps`. `advance_chain` fills a slice of the trace."""
    names = pd.Index(score.data.variables)
    trace = np.empty(sample_steps[-1])
    arc_totals = np.zeros((len(names), len(names)))
    for previous_step, sample_step in itertools.pairwise([0, *sample_steps]):
        for start in range(previous_step, sample_step, _STEPS_PER_CALL):
            advance_chain(trace[start : min(start + _STEPS_PER_CALL, sample_step)])
        arc_totals += get_arcs()
    arcs = pd.DataFrame(
        arc_totals.T / len(sample_steps), names.rename("parent"), names.rename("child")
    )
    return Chain(arcs, trace)


def _select_candidates(score: Score, n_candidates: int) -> np.ndarray:
    """Return a [child, parent] mask of the variables that score best as the only parent."""
    context = score._create_scoring_context()
    n_variables = len(score.data.variables)
    n_candidates = min(check_integer("n_candidates", n_candidates), n_variables - 1)
    no_parents = np.zeros(n_variables, bool)
    is_candidate = np.zeros((n_variables, n_variables), bool)
    for child in range(n_variables):
        gains = compute_toggle_gains(context, child, no_parents, np.arange(n_variables) != child)
        is_candidate[child, np.argsort(-gains, kind="stable")[:n_candidates]] = True
    return is_candidate


def _tabulate_scores(score: Score, n_candidates: int, max_parents: int) -> ParentSetScores:
    """Score every set of up to `max_parents` candidates, for every child."""
    is_candidate = _select_candidates(score, n_candidates)
    n_variables = len(is_candidate)
    n_bits = int(is_candidate[0].sum())
    if n_bits > _MAX_CANDIDATES:
        raise ValueError(f"n_candidates must be at most {_MAX_CANDIDATES}, not {n_candidates}")
    set_sizes = range(max_parents + 1)
    n_families = n_variables * sum(math.comb(n_bits, size) for size in set_sizes)
    if n_families > _MAX_FAMILIES:
        raise ValueError(
            f"n_candidates and max_parents allow {n_families:,} families; "
            f"the limit is {_MAX_FAMILIES:,}"
        )

    bits = [1 << position for position in range(n_bits)]
    candidate_bits = np.zeros(is_candidate.shape, np.int64)
    candidate_bits[is_candidate] = bits * n_variables  # the list, repeated for each child
    parent_sets = np.array(
        [sum(subset) for size in set_sizes for subset in itertools.combinations(bits, size)],
        np.int64,
    )
    context = score._create_scoring_context()
    scores = np.array(
        [
            score_parent_sets(context, child, candidate_bits[child], parent_sets)
            for child in range(n_variables)
        ]
    )
    max_scores = scores.max(axis=1)
    weights = np.exp(scores - max_scores[:, None])
    return ParentSetScores(candidate_bits, parent_sets, scores, max_scores, weights)
