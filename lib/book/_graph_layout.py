"""Sugiyama's layered graph drawing: layer assignment, crossing reduction, then coordinates."""

import itertools
from collections.abc import Hashable, Mapping, Sequence

import networkx as nx
import numpy as np
from scipy import optimize

Arc = tuple[str, str]
Point = tuple[float, float]
Rows = list[list[Hashable]]

_DUMMY_WIDTH = 1.0
_NODE_SPACING = 1.5


def compute_layered_layout(
    widths: Mapping[str, float], arcs: Sequence[Arc]
) -> tuple[dict[str, Point], dict[Arc, list[Point]]]:
    """Return each node's position, and the waypoints of each arc from its upper end to its lower.

    Widths and x are in characters, and y is minus the row. An arc that would close a cycle is
    laid out backwards.
    """
    graph = nx.DiGraph()
    graph.add_nodes_from(widths)
    for tail, head in arcs:
        graph.add_edge(*((head, tail) if nx.has_path(graph, head, tail) else (tail, head)))
    layer_of: dict[Hashable, int] = dict(_assign_layers(graph).items())
    # A long arc gets a dummy node in each row that it crosses, so it passes between boxes.
    proper_graph = nx.DiGraph()
    dummy_nodes = {}
    proper_graph.add_nodes_from(widths)
    for tail, head in graph.edges:
        dummy_nodes[tail, head] = [
            (tail, head, row) for row in range(layer_of[tail] + 1, layer_of[head])
        ]
        layer_of |= {dummy: dummy[2] for dummy in dummy_nodes[tail, head]}
        nx.add_path(proper_graph, [tail, *dummy_nodes[tail, head], head])
    rows = [
        [node for node in layer_of if layer_of[node] == row] for row in sorted({*layer_of.values()})
    ]
    width = dict.fromkeys(layer_of, _DUMMY_WIDTH) | dict(widths.items())
    x = _assign_coordinates(proper_graph, _minimize_crossings(proper_graph, rows), width)
    points = {node: (x[node], -float(layer_of[node])) for node in layer_of}
    routes = {arc: [points[dummy] for dummy in dummies] for arc, dummies in dummy_nodes.items()}
    return {node: points[node] for node in widths}, routes


def _assign_layers(graph: nx.DiGraph) -> dict[str, int]:
    """Return the rows that minimize total arc length. The LP's vertices are integral."""
    if not graph.edges:
        return dict.fromkeys(graph, 0)
    incidence = nx.incidence_matrix(graph, oriented=True).T
    cost = incidence.sum(axis=0) + 0.1 / len(
        graph
    )  # the small term lifts each component to the top
    layers = optimize.linprog(cost, -incidence, -np.ones(incidence.shape[0])).x
    return dict(zip(graph, layers.round().astype(int).tolist(), strict=True))


def _minimize_crossings(graph: nx.DiGraph, rows: Rows) -> Rows:
    """Apply the barycenter heuristic down and up, and return the order of fewest crossings."""
    rng = np.random.default_rng(0)
    best_rows = rows
    min_crossings = _count_crossings(graph, rows)
    for _ in range(30):
        if not min_crossings:
            break
        rows = [[row[k] for k in rng.permutation(len(row))] for row in rows]
        for is_downward in (True, False) * 4:
            adjacency = graph.pred if is_downward else graph.succ
            rank = {node: (k + 0.5) / len(row) for row in rows for k, node in enumerate(row)}
            for row in rows if is_downward else rows[::-1]:
                barycenters = {
                    node: _compute_barycenter(rank, list(adjacency[node]) or [node]) for node in row
                }
                row.sort(key=barycenters.__getitem__)
                rank |= {node: (k + 0.5) / len(row) for k, node in enumerate(row)}
            if (count := _count_crossings(graph, rows)) < min_crossings:
                best_rows = [row.copy() for row in rows]
                min_crossings = count
    return best_rows


def _count_crossings(graph: nx.DiGraph, rows: Rows) -> int:
    rank = {node: k for row in rows for k, node in enumerate(row)}
    return sum(
        (a - c) * (b - d) < 0
        for row in rows
        for (a, b), (c, d) in itertools.combinations(
            [(rank[tail], rank[head]) for tail in row for head in graph[tail]], 2
        )
    )


def _assign_coordinates(
    graph: nx.DiGraph, rows: Rows, width: Mapping[Hashable, float]
) -> dict[Hashable, float]:
    """Move each row as near to its neighbors as its order and the widest row allow."""
    packed_rows = []
    for row in rows:
        extents = np.array([width[node] + _NODE_SPACING for node in row])
        packed_rows.append((row, extents.cumsum() - extents / 2, extents.sum()))
    max_width = 1.15 * max(row_width for *_, row_width in packed_rows)
    x = {
        node: center + (max_width - row_width) / 2
        for row, centers, row_width in packed_rows
        for node, center in zip(row, centers, strict=True)
    }
    for row, centers, row_width in (packed_rows + packed_rows[::-1]) * 15:
        barycenters = [
            _compute_barycenter(x, list(nx.all_neighbors(graph, node)) or [node]) for node in row
        ]
        shifts = optimize.isotonic_regression(barycenters - centers).x.clip(
            0, max_width - row_width
        )
        x |= zip(row, (centers + shifts).tolist(), strict=True)
    return x


def _compute_barycenter(values: Mapping[Hashable, float], nodes: list[Hashable]) -> float:
    return sum(values[node] for node in nodes) / len(nodes)
