"""Heuristic state-space search, and the limits that stop a search."""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from lib._validation.parameters import check_integer


class SearchLimitError(RuntimeError):
    """A search was stopped because it might never end."""


class StepBudget:
    """Counts the steps of `operation`, and raises `SearchLimitError` after `limit` of them."""

    def __init__(self, operation: str, limit: int) -> None:
        self.operation = operation
        self.limit = limit
        self.n_steps = 0

    def spend(self, n_steps: int = 1) -> None:
        """Count `n_steps` more steps."""
        self.n_steps += n_steps
        if self.n_steps > self.limit:
            raise SearchLimitError(f"{self.operation} exceeded its limit of {self.limit:,} steps.")


class Route(NamedTuple):
    """The result of a search or a planner.

    Attributes
    ----------
    moves : list or None
        The moves that reach a goal, or None if none was found.
    expanded : int
        The number of states expanded.

    Examples
    --------
    >>> best_first(0, lambda n: [("up", n + 1)], lambda n: n == 2)
    Route(moves=['up', 'up'], expanded=2)
    """

    moves: list[Any] | None
    expanded: int


def best_first(
    start: Hashable,
    successors: Callable[[Any], Iterable[tuple[Any, Hashable]]],
    is_goal: Callable[[Any], bool],
    heuristic: Callable[[Any], float] = lambda _: 0,
    limit: int = 1_000_000,
) -> Route:
    """Find a path to a goal by A* search, with unit cost per move.

    The path is a shortest one if `heuristic` is admissible. By default the search is uninformed.

    Parameters
    ----------
    start : hashable
        The initial state.
    successors : callable
        Maps a state to its (move, next state) pairs.
    is_goal : callable
        The goal test.
    heuristic : callable
        Estimates the number of moves from a state to a goal.
    limit : int
        Expanding more states than this raises `SearchLimitError`.

    Returns
    -------
    Route
        The path, and the number of states expanded.

    Examples
    --------
    >>> steps = lambda n: [("add one", n + 1), ("double", 2 * n)]
    >>> best_first(2, steps, lambda n: n == 10).moves
    ['double', 'add one', 'double']
    """
    check_integer("limit", limit)
    tie_breaker = itertools.count(1)
    expanded = 0
    # Ties go to the longer path, which is nearer the end. A path is a chain of (move, rest).
    frontier: list[tuple[float, int, int, Hashable, Any]] = [(heuristic(start), 0, 0, start, None)]
    best_costs = {start: 0}
    while frontier:
        _, negative_cost, _, state, path = heapq.heappop(frontier)
        cost = -negative_cost
        if cost > best_costs[state]:
            continue
        if is_goal(state):
            moves = []
            while path:
                move, path = path
                moves.append(move)
            return Route(moves[::-1], expanded)
        expanded += 1
        if expanded > limit:
            raise SearchLimitError(
                f"No goal was found in {limit:,} states. There may be none; if there is, raise "
                "limit or give a better heuristic."
            )
        for move, successor in successors(state):
            if cost + 1 < best_costs.get(successor, math.inf):
                best_costs[successor] = cost + 1
                remaining_cost = heuristic(successor)
                if math.isnan(remaining_cost):
                    raise ValueError(f"heuristic returned NaN for {successor!r}")
                entry = (
                    cost + 1 + remaining_cost,
                    -cost - 1,
                    next(tie_breaker),
                    successor,
                    (move, path),
                )
                heapq.heappush(frontier, entry)
    return Route(None, expanded)
