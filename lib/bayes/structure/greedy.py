"""Greedy structure learning that needs no check for cycles: K2, Kutató and Chow-Liu trees."""

from collections.abc import Iterable

import networkx as nx
import numpy as np

from lib._validation.parameters import check_number
from lib.bayes.structure._counting import MIN_GAIN
from lib.bayes.structure.dataset import DataLike, check_complete_data
from lib.bayes.structure.independence import run_g_tests
from lib.bayes.structure.patterns import Arc
from lib.bayes.structure.scores import Score, check_max_parents, check_score, compute_toggle_gains


def k2(
    data: DataLike | Score, order: Iterable[str] | None = None, *, max_parents: int | None = None
) -> list[Arc]:
    """Learn a graph by adding to each variable, one at a time, its best parents among earlier ones.

    Parameters
    ----------
    data : DataFrame, DiscreteData or Score
        Complete samples, which are scored as "k2", or a score.
    order : list of str, optional
        Every variable, causes first. By default, the order of the columns.
    max_parents : int, optional
        The maximum in-degree.

    Returns
    -------
    list of (parent, child)
        The graph.

    References
    ----------
    Cooper and Herskovits (1992). A Bayesian method for the induction of probabilistic networks
    from data. Machine Learning.

    Examples
    --------
    >>> from lib.bayes import load_network
    >>> from lib.bayes.structure import DiscreteData
    >>> network = load_network("earthquake")
    >>> set(k2(DiscreteData.sample(network, 20_000, 0), network.order)) >= set(network.arcs)
    True
    """
    score = check_score(data, "k2")
    context = score._create_scoring_context()
    n_variables = len(score.data.variables)
    max_parents = check_max_parents(max_parents, n_variables)
    graph = np.zeros((n_variables, n_variables), bool)
    is_predecessor = np.zeros(n_variables, bool)
    for child in score.data._encode_order(order):
        is_parent = graph[child]
        for _ in range(max_parents):
            gains = compute_toggle_gains(context, child, is_parent, is_predecessor & ~is_parent)
            best = gains.argmax()
            if gains[best] < MIN_GAIN:
                break
            is_parent[best] = True
        is_predecessor[child] = True
    return score.data._decode_graph(graph)


def entropy_search(
    data: DataLike,
    order: Iterable[str] | None = None,
    *,
    significance: float = 0.001,
    max_parents: int | None = None,
) -> list[Arc]:
    """Learn a graph by adding the arc that lowers the network's entropy most, after Kutató.

    Parameters
    ----------
    data : DataFrame or DiscreteData
        Complete samples.
    order : list of str, optional
        Every variable, causes first. By default, the order of the columns.
    significance : float
        An arc may be added only if its `g_test` gives a p-value below this.
    max_parents : int, optional
        The maximum in-degree.

    Returns
    -------
    list of (parent, child)
        The graph.

    References
    ----------
    Herskovits and Cooper (1990). Kutató: an entropy-driven system for construction of
    probabilistic expert systems from databases. Knowledge Systems Laboratory, Stanford University.
    """
    data = check_complete_data(data)
    significance = check_number("significance", significance, 0, 1)
    context = data._create_counting_context()
    variables = data._encode_order(order).tolist()
    max_parents = check_max_parents(max_parents, len(variables))
    graph = data._encode_graph([])
    for position, child in enumerate(variables):
        parents: list[int] = []
        candidates = variables[:position]
        while candidates and len(parents) < max_parents:
            # G is proportional to the decrease in entropy.
            families = [(*parents, candidate, child) for candidate in candidates]
            statistics, p_values = run_g_tests(context, families)
            is_significant = p_values < significance
            if not is_significant.any():
                break
            best = np.where(is_significant, statistics, -1).argmax()
            parents.append(candidates.pop(best))
        graph[child, parents] = True
    return data._decode_graph(graph)


def chow_liu(data: DataLike, root: str | None = None) -> list[Arc]:
    """Learn the maximum-likelihood tree: the maximum spanning tree by mutual information.

    The tree spans every column, even one that is constant or independent of the rest.

    Parameters
    ----------
    data : DataFrame or DiscreteData
        Complete samples.
    root : str, optional
        By default, the first column. It does not affect the likelihood.

    Returns
    -------
    list of (parent, child)
        The tree, with its arcs pointing away from `root`.

    References
    ----------
    Chow and Liu (1968). Approximating discrete probability distributions with dependence trees.
    IEEE Transactions on Information Theory.
    """
    score = Score(data, "likelihood")
    context = score._create_scoring_context()
    names = score.data.variables
    root_index = score.data._get_indices("root", [names[0] if root is None else root]).item()
    complete_graph = nx.empty_graph(len(names))
    no_parents = np.zeros(len(names), bool)
    for child in range(len(names)):
        # One parent's gain in log-likelihood is n_samples times the mutual information.
        gains = compute_toggle_gains(context, child, no_parents, np.arange(len(names)) < child)
        complete_graph.add_weighted_edges_from(
            (parent, child, gains[parent]) for parent in range(child)
        )
    tree = nx.maximum_spanning_tree(complete_graph)
    return [(names[parent], names[child]) for parent, child in nx.bfs_edges(tree, root_index)]
