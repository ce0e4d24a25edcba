"""Patterns (partially directed graphs of Markov equivalence classes), and graph comparison."""

import graphlib
import itertools
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import networkx as nx

Arc: TypeAlias = tuple[str, str]


class Pattern(NamedTuple):
    """A partially directed graph, which stands for the graphs with the same independences.

    Attributes
    ----------
    arcs : list of (parent, child)
        The compelled arcs, whose direction is the same in all those graphs.
    edges : list of (str, str)
        The undirected edges, which may point either way.

    Examples
    --------
    >>> pattern_of([("a", "c"), ("b", "c")])
    Pattern(arcs=[('a', 'c'), ('b', 'c')], edges=[])
    """

    arcs: list[Arc]
    edges: list[Arc]


class Differences(NamedTuple):
    """The structural errors of a learned graph.

    Attributes
    ----------
    missing : list of (parent, child)
        True arcs whose ends are not adjacent in the learned graph.
    extra : list of (str, str)
        Learned arcs and edges whose ends are not adjacent in the true graph.
    flipped : list of (parent, child)
        Learned arcs that are reversed in the true graph.

    Examples
    --------
    >>> compare([("a", "b"), ("b", "c")], [("a", "b")]).missing
    [('b', 'c')]
    """

    missing: list[Arc]
    extra: list[Arc]
    flipped: list[Arc]


def compare(true: Iterable[Arc], learned: Iterable[Arc] | Pattern) -> Differences:
    """List the structural errors of a learned graph.

    Parameters
    ----------
    true : list of (parent, child)
        The true graph.
    learned : list of (parent, child) or Pattern
        The learned graph. An undirected edge is never counted as flipped.

    Returns
    -------
    Differences
        The missing, extra and flipped arcs.

    Examples
    --------
    >>> compare([("a", "b"), ("b", "c")], [("b", "a"), ("a", "c")])
    Differences(missing=[('b', 'c')], extra=[('a', 'c')], flipped=[('b', 'a')])
    """
    if not isinstance(learned, Pattern):
        learned = Pattern(check_arcs(learned), [])
    true = check_arcs(true)
    learned_pairs = learned.arcs + learned.edges
    learned_skeleton = set(map(frozenset, learned_pairs))
    true_skeleton = set(map(frozenset, true))
    return Differences(
        missing=[arc for arc in true if frozenset(arc) not in learned_skeleton],
        extra=[pair for pair in learned_pairs if frozenset(pair) not in true_skeleton],
        flipped=[arc for arc in learned.arcs if arc[::-1] in true],
    )


def pattern_of(arcs: Iterable[Arc]) -> Pattern:
    """Find the pattern (CPDAG) of a graph's Markov equivalence class.

    Parameters
    ----------
    arcs : list of (parent, child)
        An acyclic graph.

    Returns
    -------
    Pattern
        The arcs that every graph with the same independences has, and the other edges.

    Examples
    --------
    >>> pattern_of([("a", "b"), ("b", "c")])
    Pattern(arcs=[], edges=[('a', 'b'), ('b', 'c')])
    """
    graph = nx.DiGraph(check_arcs(arcs))
    return orient_edges(graph.to_undirected(), nx.dag.v_structures(graph))


def orient_edges(skeleton: nx.Graph, colliders: Iterable[tuple[str, str, str]]) -> Pattern:
    """Orient the colliders a -> b <- c, and then every edge that they compel."""
    directed = nx.DiGraph()
    directed.add_nodes_from(skeleton)

    def try_add_arc(a: str, b: str) -> bool:
        # Tests on a finite sample can contradict each other, so skip an arc that closes a cycle.
        is_acyclic = not nx.has_path(directed, b, a)
        if is_acyclic:
            directed.add_edge(a, b)
        return is_acyclic

    def is_undirected(a: str, b: str) -> bool:
        return not (directed.has_edge(a, b) or directed.has_edge(b, a))

    def is_compelled(a: str, b: str) -> bool:
        """Return whether b -> a would make a new collider or a cycle, at once or a step later."""
        adjacent_parents = [
            c for c in directed.pred[b] if skeleton.has_edge(a, c) and is_undirected(a, c)
        ]
        parent_pairs = itertools.combinations(adjacent_parents, 2)
        return (
            any(not skeleton.has_edge(c, b) for c in directed.pred[a])
            or nx.has_path(directed, a, b)
            or any(not skeleton.has_edge(c, d) for c, d in parent_pairs)
        )

    for a, b, c in colliders:
        try_add_arc(a, b)
        try_add_arc(c, b)
    ordered_pairs = sorted(skeleton.to_directed().edges)
    has_changed = True
    while has_changed:
        has_changed = False
        for a, b in ordered_pairs:
            if is_undirected(a, b) and is_compelled(a, b) and try_add_arc(a, b):
                has_changed = True
    edges = [(a, b) for a, b in ordered_pairs if a < b and is_undirected(a, b)]
    return Pattern(sorted(directed.edges), edges)


def check_arcs(arcs: Iterable[Arc]) -> list[Arc]:
    """Return `arcs` without duplicates, if they are pairs and form no cycle."""
    if isinstance(arcs, Pattern):
        raise TypeError("A Pattern is not a graph: give its arcs, and a direction for each edge")
    sorter = graphlib.TopologicalSorter[str]()
    pairs = []
    for arc in arcs:
        if not isinstance(arc, tuple | list) or len(arc) != 2:
            raise TypeError(f"An arc must be a pair of names, (parent, child), not {arc!r}")
        parent, child = map(str, arc)
        pairs.append((parent, child))
        sorter.add(child, parent)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise ValueError(f"The arcs form a cycle: {' -> '.join(error.args[1])}") from None
    return list(dict.fromkeys(pairs))
