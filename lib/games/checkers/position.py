"""Immutable checkers positions, with their legal moves and the enumeration of the game tree."""

import re
from typing import Any

import numpy as np

from lib._validation.parameters import check_integer
from lib.games.checkers._fen import COLOR_NAMES, parse_fen
from lib.games.checkers._move_generation import (
    CAPTURED,
    DIRECTIONS,
    ROUTE_BASE,
    STATE_SIZE,
    State,
    allocate_move_lists,
    apply_move,
    count_leaves,
    generate_moves,
    make_bitboard,
    shift_bitboard,
)

START = "B:W21-32:B1-12"
MAX_DEPTH = 30

_MAX_OPENING_PLIES = 8
_MAX_PLIES_PER_CALL = 10  # a deeper perft returns to Python in between, so that Ctrl-C works
_SQUARES_BY_BIT = {make_bitboard(square): square for square in range(1, 33)}
_MAN_SYMBOLS = ("b", "w")  # by color


class Position:
    """An immutable position in English draughts.

    Captures are compulsory but any may be chosen, a chain of jumps is one move, and crowning
    ends a move. Black starts on squares 1 to 12 and moves first.

    Parameters
    ----------
    fen : str
        The position in Portable Draughts Notation: the side to move, then each side's squares,
        with K before a king.

    Examples
    --------
    >>> position = Position("B:W14,22,K30:B1,9")
    >>> list(position.moves())
    ['9x18x25']
    >>> position.play("9x25")
    Position('W:WK30:B1,25')
    """

    __slots__ = ("_state",)

    def __init__(self, fen: str = START) -> None:
        self._state = parse_fen(fen)

    @classmethod
    def _from_state(cls, state: State) -> "Position":
        """Wrap `state`, without validating it."""
        position = cls.__new__(cls)
        position._state = state
        return position

    @property
    def turn(self) -> str:
        """The side to move, "Black" or "White"."""
        _, _, _, color = self._state
        return COLOR_NAMES[color]

    @property
    def pieces(self) -> dict[int, str]:
        """The piece on each occupied square: "b" or "w" for a man, "B" or "W" for a king."""
        pieces, opponent, kings, color = self._state
        occupied = pieces | opponent
        symbols = {}
        for bit, square in _SQUARES_BY_BIT.items():
            if bit & occupied:
                symbol = _MAN_SYMBOLS[color if bit & pieces else 1 - color]
                symbols[square] = symbol.upper() if bit & kings else symbol
        return symbols

    @property
    def fen(self) -> str:
        """The position in Portable Draughts Notation."""
        items: dict[str, list[str]] = {"W": [], "B": []}
        for square, symbol in self.pieces.items():
            items[symbol.upper()].append(f"K{square}" if symbol.isupper() else str(square))
        return f"{self.turn[0]}:W{','.join(items['W'])}:B{','.join(items['B'])}"

    def moves(self) -> dict[str, "Position"]:
        """List the legal moves.

        Returns
        -------
        dict of str to Position
            Each move, such as "11-15" or "9x18x25", and the resulting position. It is empty if
            the side to move has lost.
        """
        buffer = allocate_move_lists(1)[0]
        moves = buffer[: generate_moves(self._state, buffer)]
        successors = sorted((_decode_path(move), apply_move(self._state, move)) for move in moves)
        separator = "x" if moves[:, CAPTURED].any() else "-"
        return {
            separator.join(map(str, path)): Position._from_state(state)
            for path, state in successors
        }

    def play(self, move: str) -> "Position":
        """Return the position after a move.

        Parameters
        ----------
        move : str
            A move such as "11-15" or "9x18x25". A chain of jumps may be given by its two ends.

        Returns
        -------
        Position
            The new position, with the other side to move.

        Raises
        ------
        ValueError
            If the move is ambiguous or illegal. The message says which rule it breaks.
        """
        if not isinstance(move, str) or not re.fullmatch(r"\s*\d\d?(\s*[-xX]\s*\d\d?)+\s*", move):
            raise ValueError(f"move must be written like '11-15' or '9x18x25', not {move!r}")
        path = parse_path(move)
        legal_moves = self.moves()
        legal_paths = {name: parse_path(name) for name in legal_moves}
        matches = [name for name, squares in legal_paths.items() if squares == path]
        if not matches:
            matches = [
                name for name, squares in legal_paths.items() if [squares[0], squares[-1]] == path
            ]
        # Several routes may lead to one position, and are then not ambiguous.
        if len({legal_moves[name] for name in matches}) == 1:
            return legal_moves[matches[0]]
        if matches:
            raise ValueError(f"{move} is ambiguous: write {' or '.join(matches)}")
        if not legal_moves:
            raise ValueError(f"{move} is illegal: the game is over, and {self.turn} has lost")
        raise ValueError(
            f"{move} is illegal: {self._explain_illegal_move(path)}. "
            f"{self.turn} may play {', '.join(legal_moves)}"
        )

    def _explain_illegal_move(self, path: list[int]) -> str:
        """Return the first rule that a move along `path` breaks."""
        pieces = self.pieces
        legal_moves = self.moves()
        source = path[0]
        target = path[-1]
        for square in path:
            if not 1 <= square <= 32:
                return f"there is no square {square}"
        if pieces.get(source, "").upper() != self.turn[0]:
            return f"{self.turn} has no piece on {source}"
        if any(parse_path(name)[: len(path)] == path for name in legal_moves):
            return "the piece must go on jumping"
        if any("x" in name for name in legal_moves):
            return "a capture is compulsory, and this is not one that can be made"
        if target in pieces:
            return f"square {target} is occupied"
        row_offset = (target - 1) // 4 - (source - 1) // 4
        is_backward = row_offset < 0 if self.turn == "Black" else row_offset > 0
        if is_backward and pieces[source].islower():
            return "only a king moves backward"
        return "a piece moves one square along a diagonal, unless it captures"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Position) and self._state == other._state

    def __hash__(self) -> int:
        return hash(self._state)

    def __repr__(self) -> str:
        return f"Position({self.fen!r})"


def get_state(position: Any) -> State:
    """Return the bitboards of a `Position` or of a FEN string."""
    return position._state if isinstance(position, Position) else parse_fen(position)


def parse_path(move: str) -> list[int]:
    """Return the squares that a move such as "9x18x25" visits."""
    return [int(square) for square in re.findall(r"\d+", move)]


def perft(fen: str | Position, depth: int) -> int:
    """Count the move sequences of exactly `depth` plies from a position.

    Parameters
    ----------
    fen : str or Position
        A position such as ``"B:W21,22,K30:B1,2,K9"``.
    depth : int
        From 0 to 30. From the start, each ply multiplies the work by about 4.6.

    Returns
    -------
    int
        The number of leaves of the game tree at that depth.

    Examples
    --------
    >>> [perft(START, depth) for depth in range(5)]
    [1, 7, 49, 302, 1469]
    """
    state = get_state(fen)
    depth = check_depth(depth, 0)
    if depth == 0:
        return 1
    if depth == 1 or depth > _MAX_PLIES_PER_CALL:
        children = Position._from_state(state).moves().values()
        return sum(perft(child, depth - 1) for child in children)
    stack = np.empty((depth, STATE_SIZE + 1), np.int64)
    return count_leaves(state, allocate_move_lists(depth), stack)


def openings(plies: int) -> list[Position]:
    """Enumerate the distinct positions after the first plies of a game.

    Parameters
    ----------
    plies : int
        The number of plies, from 0 to 8.

    Returns
    -------
    list of Position
        The positions, in a fixed order.
    """
    if check_integer("plies", plies, 0) > _MAX_OPENING_PLIES:
        raise ValueError(f"plies must be at most {_MAX_OPENING_PLIES}, not {plies}")
    frontier = [Position()]
    for _ in range(plies):
        children = (child for parent in frontier for child in parent.moves().values())
        frontier = list(dict.fromkeys(children))  # removes transpositions, and keeps the order
    return frontier


def check_depth(depth: Any, minimum: int) -> int:
    """Return `depth` if it is an integer from `minimum` to `MAX_DEPTH`."""
    if check_integer("depth", depth, minimum) > MAX_DEPTH:
        raise ValueError(f"depth must be at most {MAX_DEPTH}, not {depth}")
    return int(depth)


def _decode_path(move: np.ndarray) -> list[int]:
    """Return the squares that a row from `generate_moves` visits."""
    source, target, _, route = move.tolist()
    landing_bits = [target]
    while route >= ROUTE_BASE:  # retrace every jump but the first
        route, digit = divmod(route, ROUTE_BASE)
        landing_bits.append(shift_bitboard(landing_bits[-1], -2 * DIRECTIONS[digit - 1]))
    return [_SQUARES_BY_BIT[bit] for bit in (source, *reversed(landing_bits))]
