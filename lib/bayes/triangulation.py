"""Construction of a junction tree: moralization, triangulation and linking the cliques."""

import itertools
import math
from collections.abc import Collection, Iterable
from typing import NamedTuple, TypeAlias

from lib.bayes._elimination import BANDWIDTH_ATTEMPT, Elimination, count_entries
from lib.bayes.network import BeliefNetwork, check_network

Edge: TypeAlias = tuple[str, str]

_NO_PARENT = -1
_MAX_ATTEMPTS = 12
# One more attempt takes about as long as propagating this many entries for each variable.
_ENTRIES_PER_ATTEMPT = 2000


class Triangulation(NamedTuple):
    """The graph of a junction tree. It holds no table, so a network of any size can have one.

    Attributes
    ----------
    marriages : list of (str, str)
        The edges that moralization adds between parents of one child.
    order : list of str
        The elimination order.
    fill_ins : list of (str, str)
        The edges that elimination adds.
    cliques : list of tuple of str
        The maximal cliques, each after its parent in the tree.
    parents : list of int
        For each clique, the index of its parent, or -1 for a root.
    separators : list of tuple of str
        For each clique, its intersection with its parent.
    entries : list of int
        For each clique, the number of entries in its table.

    Examples
    --------
    >>> from lib.bayes import load_network
    >>> tree = triangulate(load_network("earthquake"))
    >>> tree.marriages, tree.fill_ins
    ([('Burglary', 'Earthquake')], [])
    """

    marriages: list[Edge]
    order: list[str]
    fill_ins: list[Edge]
    cliques: list[tuple[str, ...]]
    parents: list[int]
    separators: list[tuple[str, ...]]
    entries: list[int]


def triangulate(network: BeliefNetwork, observed: Collection[str] = ()) -> Triangulation:
    """Find a junction tree with small tables.

    The optimal tree is NP-hard to find. This eliminates greedily, by the min-fill heuristic, and
    tries other heuristics while the tables stay large. The result is deterministic.

    Parameters
    ----------
    network : BeliefNetwork
        The network.
    observed : collection of str
        Variables whose values will be known. They lose their edges, which can shrink the cliques.

    Returns
    -------
    Triangulation
        The tree, and the steps that produced it.

    Examples
    --------
    >>> from lib.bayes import load_network
    >>> triangulate(load_network("earthquake")).entries
    [8, 4, 4]
    """
    if isinstance(observed, str):
        raise TypeError(f"observed must be a list of variables, not {observed!r}")
    check_network(network)
    return search_triangulation(network, set(map(network.position, observed)), math.inf)


def search_triangulation(
    network: BeliefNetwork, observed: set[int], max_entries: float
) -> Triangulation:
    """Run `triangulate`. If a clique exceeds `max_entries`, the result holds that clique alone."""
    names = network.variables
    sizes = network.sizes.tolist()
    moral_graph, marriages = _moralize_graph(network, observed)

    attempts: list[Elimination] = []
    for attempt in range(_MAX_ATTEMPTS):
        attempts.append(Elimination(moral_graph, sizes, attempt, max_entries))
        best = min(attempts, key=lambda result: (result.is_aborted, result.n_entries))
        is_infeasible = attempt >= BANDWIDTH_ATTEMPT and best.is_aborted
        # Stop once the search has cost more than one propagation would.
        search_cost = _ENTRIES_PER_ATTEMPT * len(names) * len(attempts)
        if is_infeasible or best.n_entries < search_cost:
            break
    if best.is_aborted:
        cliques = [next(reversed(best.cliques.values()))]
        parents = [_NO_PARENT]
    else:
        cliques = _find_maximal_cliques(best.cliques)
        parents = _link_cliques(cliques, sizes)

    def get_names(variables: Iterable[int]) -> tuple[str, ...]:
        return tuple(map(names.__getitem__, sorted(variables)))

    return Triangulation(
        marriages=marriages,
        order=[names[variable] for variable in best.cliques],
        fill_ins=[(names[a], names[b]) for a, b in best.fill_ins],
        cliques=list(map(get_names, cliques)),
        parents=parents,
        separators=[
            () if parent == _NO_PARENT else get_names(clique & cliques[parent])
            for clique, parent in zip(cliques, parents, strict=True)
        ],
        entries=[count_entries(clique, sizes) for clique in cliques],
    )


def _moralize_graph(
    network: BeliefNetwork, observed: set[int]
) -> tuple[list[set[int]], list[Edge]]:
    """Return the adjacency sets of the unobserved variables' moral graph, and its added edges."""
    names = network.variables
    parents = [family.parents for family in network._families]
    neighbors: list[set[int]] = [set() for _ in names]
    marriages = []
    for child in range(len(names)):
        family = [variable for variable in (*parents[child], child) if variable not in observed]
        for a, b in itertools.combinations(family, 2):
            if not (a in parents[b] or b in parents[a] or b in neighbors[a]):
                marriages.append((names[a], names[b]))
            neighbors[a].add(b)
            neighbors[b].add(a)
    return neighbors, marriages


def _find_maximal_cliques(elimination_cliques: dict[int, frozenset[int]]) -> list[frozenset[int]]:
    """Return the maximal cliques, in an order with the running intersection property."""
    cliques: list[frozenset[int]] = []
    indices: dict[frozenset[int], int] = {}
    for variable, clique in reversed(elimination_cliques.items()):
        # A clique that is exactly this variable's neighbors is not maximal, and is replaced.
        index = indices.pop(clique - {variable}, len(cliques))
        indices[clique] = index
        if index < len(cliques):
            cliques[index] = clique
        else:
            cliques.append(clique)
    return cliques


def _link_cliques(cliques: list[frozenset[int]], sizes: list[int]) -> list[int]:
    """Return each clique's parent: the smallest earlier clique that contains its separator."""
    parents = []
    table_sizes = [count_entries(clique, sizes) for clique in cliques]
    containing_cliques: list[list[int]] = [[] for _ in sizes]  # by variable, among those so far
    smallest_superset: dict[frozenset[int], int] = {}  # by separator
    for index, clique in enumerate(cliques):
        # The separator is the clique's variables that are in any earlier clique.
        separator = frozenset(filter(containing_cliques.__getitem__, clique))
        if separator and separator not in smallest_superset:
            candidates = min(map(containing_cliques.__getitem__, separator), key=len)
            supersets = (other for other in candidates if separator <= cliques[other])
            smallest_superset[separator] = min(supersets, key=table_sizes.__getitem__)
        parent = smallest_superset.get(separator, _NO_PARENT)
        parents.append(parent)
        if separator and table_sizes[index] < table_sizes[parent]:
            smallest_superset[separator] = index
        for variable in clique:
            containing_cliques[variable].append(index)
    return parents
