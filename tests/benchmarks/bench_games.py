"""Checkers perft against OpenSpiel from Python. The error is relative to published counts."""

from collections.abc import Iterator
from functools import partial

from lib.games.checkers import START, perft
from tests.benchmarks.timing import race
from tests.games import spiel_checkers

TITLE = "Checkers"
PUBLISHED_COUNTS = {5: 7_361, 7: 179_740, 8: 845_931}


def compute_relative_error(count_leaves, start, depth):
    return abs(count_leaves(start, depth) / PUBLISHED_COUNTS[depth] - 1)


def rows() -> Iterator[dict]:
    start = spiel_checkers.GAME.new_initial_state()
    for depth in PUBLISHED_COUNTS:
        yield from race(
            f"Checkers, perft {depth}",
            partial(compute_relative_error, perft, START, depth),
            {"OpenSpiel": partial(compute_relative_error, spiel_checkers.perft, start, depth)},
        )
