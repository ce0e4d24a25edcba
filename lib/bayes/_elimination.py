"""Greedy variable elimination on a moral graph, by the min-fill heuristic and its relatives."""

import heapq
import itertools
import math
import random
from collections.abc import Iterable

import networkx as nx

# Successive attempts cycle through three heuristics: the fewest fill-in edges, the same with each
# edge weighted by its ends' numbers of states, and the smallest table.
_HEURISTICS = ("min-fill", "weighted min-fill", "min-weight")
#: This attempt follows a bandwidth-reducing order, which suits grids. Later ones jitter the costs.
BANDWIDTH_ATTEMPT = 3
_MAX_JITTER = 0.4
# Table sizes are compared as fixed-point logarithms, which incremental updates keep exact.
_LOG_SCALE = 1024


def count_entries(scope: Iterable[int], sizes: list[int]) -> int:
    """Return the size of a table over the variables in `scope`."""
    n_entries = 1
    for variable in scope:  # faster than math.prod of a generator, for so few
        n_entries *= sizes[variable]
    return n_entries


class Elimination:
    """One greedy elimination. Each variable's cost is updated as edges are added and removed.

    Attributes
    ----------
    cliques : dict
        Each variable's elimination clique, in the order of elimination.
    fill_ins : list of (int, int)
        The added edges.
    n_entries : int
        The total size of the cliques' tables.
    is_aborted : bool
        Whether it stopped early, because the last clique has more than `max_entries` entries.
    """

    def __init__(
        self, moral_graph: list[set[int]], sizes: list[int], attempt: int, max_entries: float
    ) -> None:
        n_variables = len(sizes)
        heuristic = _HEURISTICS[attempt % len(_HEURISTICS)]
        self._uses_table_size = heuristic == "min-weight"
        self._weights = sizes if heuristic == "weighted min-fill" else [1] * n_variables
        self._ranks = _rank_by_bandwidth(moral_graph) if attempt == BANDWIDTH_ATTEMPT else {}
        self._jitter = [1.0] * n_variables
        if attempt > BANDWIDTH_ATTEMPT:
            rng = random.Random(attempt)
            self._jitter = [1 + _MAX_JITTER * rng.random() for _ in sizes]

        # Start with no edges, so that adding them computes the initial costs.
        self._log_sizes = [round(_LOG_SCALE * math.log2(size)) for size in sizes]
        self._log_table_sizes = self._log_sizes.copy()
        self._neighbors: list[set[int]] = [set() for _ in sizes]
        self._neighbor_weights = [0] * n_variables
        self._fill_costs = [0] * n_variables
        for variable, neighbors in enumerate(moral_graph):
            for neighbor in neighbors - self._neighbors[variable]:
                self._add_edge(variable, neighbor)

        self.cliques: dict[int, frozenset[int]] = {}
        self.fill_ins: list[tuple[int, int]] = []
        self.n_entries = 0
        self.is_aborted = False
        heap = sorted(map(self._compute_priority, range(n_variables)))
        while heap and not self.is_aborted:
            priority = heapq.heappop(heap)
            _, _, variable = priority
            if variable in self.cliques or priority != self._compute_priority(variable):
                continue  # a stale heap entry
            self.cliques[variable] = frozenset(self._neighbors[variable] | {variable})
            n_entries = count_entries(self.cliques[variable], sizes)
            self.n_entries += n_entries
            self.is_aborted = n_entries > max_entries
            for changed in self._eliminate_variable(variable):
                heapq.heappush(heap, self._compute_priority(changed))

    def _compute_priority(self, variable: int) -> tuple[float, int, int]:
        """Return the cost, a tie-breaker and `variable`. With no fill-in, the cost is always 0."""
        fill_cost = self._fill_costs[variable]
        if self._ranks and fill_cost:
            return self._ranks[variable], 0, variable
        log_table_size = self._log_table_sizes[variable]
        cost = log_table_size if self._uses_table_size and fill_cost else fill_cost
        return cost * self._jitter[variable], log_table_size, variable

    def _add_edge(self, a: int, b: int) -> set[int]:
        """Add an edge, and return the common neighbors, which now need one fill-in less."""
        weights = self._weights
        common_neighbors = self._neighbors[a] & self._neighbors[b]
        common_weight = 0
        for neighbor in common_neighbors:
            self._fill_costs[neighbor] -= weights[a] * weights[b]
            common_weight += weights[neighbor]
        for variable, other in ((a, b), (b, a)):
            nonadjacent_weight = self._neighbor_weights[variable] - common_weight
            self._fill_costs[variable] += weights[other] * nonadjacent_weight
            self._neighbor_weights[variable] += weights[other]
            self._log_table_sizes[variable] += self._log_sizes[other]
            self._neighbors[variable].add(other)
        return common_neighbors

    def _eliminate_variable(self, variable: int) -> set[int]:
        """Connect a variable's neighbors and remove it. Return those whose costs changed."""
        neighbors = self._neighbors[variable]
        changed = neighbors.copy()
        for a, b in itertools.combinations(sorted(neighbors), 2):
            if b not in self._neighbors[a]:
                changed |= self._add_edge(a, b)
                self.fill_ins.append((a, b))
        weight = self._weights[variable]
        clique_weight = weight + self._neighbor_weights[variable]
        for neighbor in neighbors:
            # Those of the neighbor's neighbors outside the clique each needed a fill-in edge.
            outside_weight = (
                self._neighbor_weights[neighbor] + self._weights[neighbor] - clique_weight
            )
            self._fill_costs[neighbor] -= weight * outside_weight
            self._neighbor_weights[neighbor] -= weight
            self._log_table_sizes[neighbor] -= self._log_sizes[variable]
            self._neighbors[neighbor].remove(variable)
        return changed - {variable}


def _rank_by_bandwidth(moral_graph: list[set[int]]) -> dict[int, int]:
    """Return each variable's rank, from 1, in the reverse Cuthill-McKee order."""
    adjacency = {variable: sorted(neighbors) for variable, neighbors in enumerate(moral_graph)}
    order = nx.utils.reverse_cuthill_mckee_ordering(nx.Graph(adjacency))
    return {variable: rank for rank, variable in enumerate(order, 1)}
