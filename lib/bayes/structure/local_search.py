"""Score-based structure learning by local search: hill climbing and simulated annealing."""

from collections.abc import Iterable

import numpy as np

from lib._random import Seed, draw_seeds
from lib._validation.parameters import check_integer, check_number
from lib.bayes.structure._counting import MIN_GAIN
from lib.bayes.structure._graph_sampler import create_graph_sampler, sample_graphs
from lib.bayes.structure.dataset import DataLike, DiscreteData
from lib.bayes.structure.patterns import Arc
from lib.bayes.structure.scores import Score, check_max_parents, check_score, compute_toggle_gains

_STEPS_PER_TEMPERATURE = 2_000


def hill_climb(
    data: DataLike | Score, start: Iterable[Arc] = (), *, max_parents: int | None = None
) -> list[Arc]:
    """Add, delete or reverse whichever arc raises the score most, until none does.

    Parameters
    ----------
    data : DataFrame, DiscreteData or Score
        Complete samples, which are scored as "bde", or a score.
    start : list of (parent, child)
        The initial graph, by default one without arcs.
    max_parents : int, optional
        The maximum in-degree.

    Returns
    -------
    list of (parent, child)
        A graph at a local maximum of the score.

    References
    ----------
    Heckerman, Geiger and Chickering (1995). Learning Bayesian networks: the combination of
    knowledge and statistical data. Machine Learning.
    """
    score = check_score(data, "bde")
    graph, max_parents = check_initial_graph(score.data, start, max_parents)
    context = score._create_scoring_context()
    n_variables = len(graph)
    is_off_diagonal = ~np.eye(n_variables, dtype=bool)
    # The score is decomposable, so a move invalidates only the rows of the families it changes.
    toggle_gains = np.empty((n_variables, n_variables))
    stale_rows = list(range(n_variables))
    while True:
        for row in stale_rows:
            can_add_parent = graph[row].sum() < max_parents
            is_candidate = is_off_diagonal[row] if can_add_parent else graph[row].copy()
            toggle_gains[row] = compute_toggle_gains(context, row, graph[row], is_candidate)
        # Adding an arc also removes its opposite, so only a longer path back makes a cycle.
        move_gains = toggle_gains + np.where(graph.T, toggle_gains.T, 0)
        move_gains[_find_indirect_ancestors(graph).T] = -np.inf
        best_gain = move_gains.max()
        if best_gain < MIN_GAIN:
            return score.data._decode_graph(graph)
        # Equivalent graphs tie, so take the first near-best move, whatever the rounding.
        child, parent = np.argwhere(move_gains > best_gain - MIN_GAIN / 2)[0]
        stale_rows = [child, parent] if graph[parent, child] else [child]
        graph[child, parent] = not graph[child, parent]
        graph[parent, child] = False


def anneal(
    data: DataLike | Score,
    start: Iterable[Arc] = (),
    *,
    max_parents: int | None = None,
    n_steps: int = 500_000,
    initial_temperature: float = 100.0,
    final_temperature: float = 1.0,
    random_state: Seed = None,
) -> list[Arc]:
    """Learn a graph by simulated annealing, and refine the best one visited by `hill_climb`.

    A step changes a random arc, and accepts a decrease d with probability exp(-d / temperature).

    Parameters
    ----------
    data : DataFrame, DiscreteData or Score
        Complete samples, which are scored as "bde", or a score.
    start : list of (parent, child)
        The initial graph, by default one without arcs.
    max_parents : int, optional
        The maximum in-degree.
    n_steps : int
        The number of proposals.
    initial_temperature, final_temperature : float
        The ends of the geometric cooling schedule.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    list of (parent, child)
        A graph at a local maximum of the score.

    References
    ----------
    Heckerman, Geiger and Chickering (1995). Learning Bayesian networks: the combination of
    knowledge and statistical data. Machine Learning.
    """
    score = check_score(data, "bde")
    n_steps = check_integer("n_steps", n_steps)
    final_temperature = check_number("final_temperature", final_temperature, 0)
    initial_temperature = check_number(
        "initial_temperature", initial_temperature, final_temperature, closed=True
    )
    graph, max_parents = check_initial_graph(score.data, start, max_parents)
    context = score._create_scoring_context()
    is_allowed = ~np.eye(len(graph), dtype=bool)
    seed = draw_seeds(random_state, 1)[0]
    sampler = create_graph_sampler(context, graph, is_allowed, max_parents, seed)
    cooling_ratio = final_temperature / initial_temperature
    for step in range(0, n_steps, _STEPS_PER_TEMPERATURE):
        temperature = initial_temperature * cooling_ratio ** (step / n_steps)
        trace = np.empty(min(_STEPS_PER_TEMPERATURE, n_steps - step))
        sample_graphs(context, sampler, temperature, trace)
    return hill_climb(score, score.data._decode_graph(sampler.best_graph), max_parents=max_parents)


def check_initial_graph(
    data: DiscreteData, start: Iterable[Arc], max_parents: int | None
) -> tuple[np.ndarray, int]:
    """Return the adjacency matrix of `start`, and the effective `max_parents` that it satisfies."""
    graph = data._encode_graph(start)
    max_parents = check_max_parents(max_parents, len(data.variables))
    exceeds_limit = graph.sum(axis=1) > max_parents
    if exceeds_limit.any():
        name = data.variables[exceeds_limit.argmax()]
        raise ValueError(f"start gives {name!r} more parents than {max_parents=}")
    return graph, max_parents


def _find_indirect_ancestors(graph: np.ndarray) -> np.ndarray:
    """Return for each variable a mask of those with a path of two or more arcs to it."""
    # Warshall's transitive closure, through the variables that have both a parent and a child.
    is_ancestor = graph.copy()
    is_indirect_ancestor = np.zeros_like(graph)
    for intermediate in np.flatnonzero(graph.any(axis=0) & graph.any(axis=1)):
        descendants = is_ancestor[:, intermediate].nonzero()
        is_indirect_ancestor[descendants] |= is_ancestor[intermediate]
        is_ancestor[descendants] |= is_ancestor[intermediate]
    return is_indirect_ancestor
