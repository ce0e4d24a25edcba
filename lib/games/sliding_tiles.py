"""The successor function of sliding-tile puzzles, such as the eight puzzle."""

import functools
from collections.abc import Iterator

from lib._validation.parameters import check_integer

State = tuple[int, ...]

# Each move of the blank, with its row offset and column offset.
_MOVES = ("up", -1, 0), ("down", 1, 0), ("left", 0, -1), ("right", 0, 1)


def generate_successors(state: State, side: int = 3) -> Iterator[tuple[str, State]]:
    """Yield each move of the blank, with the state that results.

    Parameters
    ----------
    state : tuple of int
        ``state[0]`` is the blank's square, counted row by row from 0, and ``state[t]`` is tile
        t's. Later tiles may be omitted.
    side : int
        The number of rows, and of columns.

    Yields
    ------
    move : {"up", "down", "left", "right"}
    successor : tuple of int

    Examples
    --------
    >>> dict(generate_successors((0, 1, 2)))
    {'down': (3, 1, 2), 'right': (1, 0, 2)}
    """
    if not state or len(_get_squares(side).intersection(state)) != len(state):
        raise ValueError(f"state must hold distinct squares of a {side} by {side} frame: {state}")
    blank = state[0]
    row, column = divmod(blank, side)
    for move, row_offset, column_offset in _MOVES:
        if 0 <= row + row_offset < side and 0 <= column + column_offset < side:
            target = blank + row_offset * side + column_offset
            # The tile on the target square slides to where the blank was.
            tiles = [blank if square == target else square for square in state[1:]]
            yield move, (target, *tiles)


@functools.cache
def _get_squares(side: int) -> frozenset[int]:
    return frozenset(range(check_integer("side", side) ** 2))
