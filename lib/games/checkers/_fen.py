"""A parser for the FEN strings of Portable Draughts Notation, such as ``B:W21,22,K30:B1-4``."""

import re
from typing import Any

from lib.games.checkers._move_generation import BLACK, KING_ROW, WHITE, State, make_bitboard

COLOR_NAMES = ("Black", "White")

_MAX_PIECES = 12


def parse_fen(fen: Any) -> State:
    """Return the state that `fen` describes, or raise a ValueError that says what is malformed."""
    if not isinstance(fen, str):
        raise ValueError(f"a position must be a string such as 'B:W21,22,K30:B1,2,K9', not {fen!r}")
    try:
        return _parse_fields(fen)
    except ValueError as error:
        raise ValueError(f"malformed FEN {fen!r}: {error}") from None


def _parse_fields(fen: str) -> State:
    # A game file wraps the string in a tag, and may end it with a period.
    text = re.sub(r'^\[FEN\s*"(.*)"\]$', r"\1", fen.strip().upper()).removesuffix(".")
    turn, *piece_fields = (field.strip() for field in text.split(":"))
    if len(piece_fields) != 2:
        raise ValueError("it needs three fields between colons, as in 'B:W21,22,K30:B1,2,K9'")
    if turn not in ("B", "W"):
        raise ValueError(f"the side to move must be B or W, not {turn!r}")
    if sorted(field[:1] for field in piece_fields) != ["B", "W"]:
        raise ValueError("one list of squares must start with W and the other with B")

    pieces = [0, 0]  # by color
    kings = 0
    for color, field in zip((BLACK, WHITE), sorted(piece_fields), strict=True):
        items = field[1:].split(",") if field[1:] else []
        for item in items:
            is_king, squares = _parse_item(item.strip())
            for square in squares:
                bit = make_bitboard(square)
                if bit & (pieces[BLACK] | pieces[WHITE]):
                    raise ValueError(f"square {square} is listed twice")
                if is_king:
                    kings |= bit
                elif bit & KING_ROW[color]:
                    raise ValueError(f"a {COLOR_NAMES[color]} man on {square} would be a king")
                pieces[color] |= bit
        n_pieces = pieces[color].bit_count()
        if n_pieces > _MAX_PIECES:
            raise ValueError(
                f"{COLOR_NAMES[color]} has {n_pieces} pieces, and the maximum is {_MAX_PIECES}"
            )
    color = WHITE if turn == "W" else BLACK
    return pieces[color], pieces[1 - color], kings, color


def _parse_item(item: str) -> tuple[bool, range]:
    """Return whether an item such as ``9``, ``K9`` or ``1-12`` denotes kings, and its squares."""
    match = re.fullmatch(r"(?P<king>K?)(?P<first>[0-9]+)(?:-(?P<last>[0-9]+))?", item)
    if not match:
        raise ValueError(f"{item!r} is not a square such as 9, a king K9 or a range 1-12")
    first = int(match["first"])
    last = int(match["last"] or first)
    for square in (first, last):
        if not 1 <= square <= 32:
            raise ValueError(f"there is no square {square}; they run from 1 to 32")
    if first > last:
        raise ValueError(f"the range {item} runs backward")
    return bool(match["king"]), range(first, last + 1)
