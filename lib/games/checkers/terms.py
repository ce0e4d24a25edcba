"""The features of Samuel's evaluation function: the terms of his polynomial (1959, appendix C).

Each term is a population count of a few shifted and masked bitboards, so it covers the whole board
at once. Only DENY, EXCH and THRET loop, over the steps that end beside an opposing piece.
"""

import numpy as np

from lib._jit import jit
from lib._numerics.simd import count_bits
from lib.games.checkers._move_generation import (
    BOARD,
    DIRECTIONS,
    KING_ROW,
    WHITE,
    State,
    find_jump_targets,
    make_bitboard,
    select_movers,
    shift_bitboard,
)
from lib.games.checkers.position import Position, get_state

_SIMPLE_TERMS = {
    "ADV": "men on its rows 5 and 6, less those on rows 3 and 4",
    "APEX": "-1 if there are no kings and only the enemy has a man on 7 or 26",
    "BACK": "1 if it holds its bridge (1 and 3, or 30 and 32) and the enemy has no king",
    "CENT": "men on the eight centre squares",
    "CNTR": "centre squares that it holds or can step to",
    "CORN": "1 if it is behind, with a credit of 6 or less, and can step into a double corner",
    "CRAMP": "2 if it holds 13, and 9 or 14, against 17, 21, 22 and 25 (mirrored for White)",
    "DENY": "squares where a step would lose the piece with no capture in return",
    "DIA": "pieces on the two diagonals that join the double corners",
    "DIAV": "3 for each piece on those diagonals, 2 on the next ones, 1 on the next",
    "DYKE": "runs of three pieces along a diagonal",
    "EXCH": "squares where a step offers the piece and is sure of a capture in return",
    "EXPOS": "pieces between two empty squares on a diagonal",
    "FORK": "empty squares from which it could jump either of two enemies side by side",
    "GAP": "empty squares on a diagonal between two of its pieces, or one and the edge",
    "GUARD": "1 if it holds its bridge or its triangle and the enemy has no king",
    "HOLE": "empty squares beside three or more of its pieces",
    "KCENT": "kings on the centre squares",
    "MOB": "squares that it can step to",
    "MOBIL": "MOB less DENY",
    "MOVE": "1 if it is to move, credits are even and total under 24, and it has the opposition",
    "NODE": "pieces beside three or more empty squares",
    "OREO": "1 if it has no king and holds its triangle (2, 3 and 7, or 26, 30 and 31)",
    "POLE": "men with no neighbour",
    "RECAP": "the same as EXCH",
    "THRET": "squares where a step would threaten a capture",
}
# For each pair of factors, the four product terms in the order of `_CONJUNCTIONS`.
_PRODUCT_NAMES = {
    ("DENY", "MOB"): ("DEMO", "DEMMO", "DDEMO", "DDMM"),
    ("MOBIL", "DENY"): ("MODE1", "MODE2", "MODE3", "MODE4"),
    ("CENT", "MOBIL"): ("MOC1", "MOC2", "MOC3", "MOC4"),
}
_CONJUNCTIONS = ("both {0} and {1}", "{0} but not {1}", "{1} but not {0}", "neither {0} nor {1}")

#: The twelve terms that are products of two conditions.
PRODUCTS = {
    name: f"1 if it leads in {conjunction.format(*factors)}"
    for factors, names in _PRODUCT_NAMES.items()
    for name, conjunction in zip(names, _CONJUNCTIONS, strict=True)
}
#: What each of the 38 terms counts for one side. A step is a move that captures nothing.
TERMS = _SIMPLE_TERMS | PRODUCTS
TERM_INDICES = {name: index for index, name in enumerate(TERMS)}

_N_SIMPLE_TERMS = len(_SIMPLE_TERMS)
_MOVE_INDEX = TERM_INDICES["MOVE"]
_FACTOR_INDICES = tuple((TERM_INDICES[a], TERM_INDICES[b]) for a, b in _PRODUCT_NAMES)


def _make_masks(*black_squares: int) -> tuple[int, int]:
    """Return a bitboard for each color: Black's squares, and their mirror image for White."""
    white_squares = [33 - square for square in black_squares]
    return make_bitboard(*black_squares), make_bitboard(*white_squares)


# Indexed by color.
_BRIDGE = _make_masks(1, 3)
_TRIANGLE = _make_masks(2, 3, 7)
_ROWS_3_AND_4 = _make_masks(*range(9, 17))
_ROWS_5_AND_6 = _make_masks(*range(17, 25))
_CRAMPING = _make_masks(13)
_CRAMP_SUPPORT = _make_masks(9, 14)
_CRAMPED = _make_masks(17, 21, 22, 25)
# Alternate rows. The parity of the number of pieces on them decides who has the opposition.
_MOVE_SYSTEM = _make_masks(*(row + file for row in (0, 8, 16, 24) for file in (1, 2, 3, 4)))

# The paper's list, 11, 12, 15, 16, 20, 21, 24, 25, counts the padding bits as squares.
_CENTER = make_bitboard(10, 11, 14, 15, 18, 19, 22, 23)
_APEX = make_bitboard(7, 26)
_DOUBLE_CORNERS = make_bitboard(1, 5, 28, 32)
_MAIN_DIAGONALS = sum(_make_masks(1, 6, 10, 15, 19, 24, 28))
_SECOND_DIAGONALS = sum(_make_masks(2, 7, 11, 16, 20))
_THIRD_DIAGONALS = sum(_make_masks(3, 8, 12))


def advantages(position: Position | str) -> np.ndarray:
    """Compute the features of a position for Samuel's evaluation function.

    Parameters
    ----------
    position : Position or str
        A position, or its FEN string.

    Returns
    -------
    ndarray of shape (38,)
        For each of `TERMS`, the count of the side to move minus that of its opponent.

    References
    ----------
    Samuel (1959). Some studies in machine learning using the game of checkers. IBM Journal of
    Research and Development 3.

    Examples
    --------
    >>> features = dict(zip(TERMS, advantages("B:W32:B14,K15").tolist()))
    >>> features["CENT"], features["KCENT"], features["MOB"]
    (1, 1, 3)
    """
    term_values = np.empty(len(TERMS), np.int64)
    compute_advantages(get_state(position), term_values)
    return term_values


@jit(callee=True)
def count_material(pieces: int, kings: int) -> int:
    """Return one side's material credit: 2 for a man and 3 for a king."""
    return 2 * count_bits(pieces) + count_bits(pieces & kings)


@jit(callee=True)
def _find_adjacent(pieces: int) -> int:
    """Return the squares that are adjacent to at least one of `pieces`."""
    return (pieces << 4) | (pieces << 5) | (pieces >> 4) | (pieces >> 5)


@jit(callee=True)
def _find_adjacent_to_three(pieces: int) -> int:
    """Return the squares that are adjacent to at least three of `pieces`."""
    up4 = pieces << 4
    up5 = pieces << 5
    down4 = pieces >> 4
    down5 = pieces >> 5
    return (up4 & up5 & (down4 | down5)) | (down4 & down5 & (up4 | up5))


@jit(callee=True)
def _find_gaps(pieces: int) -> int:
    """Return the squares with one of `pieces` on one side, and another or the edge opposite."""
    other_squares = BOARD ^ pieces
    gaps = (pieces << 4) & ~(other_squares >> 4)
    gaps |= (pieces << 5) & ~(other_squares >> 5)
    gaps |= (pieces >> 4) & ~(other_squares << 4)
    gaps |= (pieces >> 5) & ~(other_squares << 5)
    return gaps


@jit(callee=True)
def _classify_steps(pieces: int, opponent: int, kings: int, color: int) -> tuple[int, ...]:
    """Return the squares of MOB, DENY, EXCH and THRET. Each side looks one jump ahead."""
    empty = BOARD ^ pieces ^ opponent
    reachable = 0
    denied = 0
    exchanges = 0
    threats = 0
    for direction in DIRECTIONS:
        targets = shift_bitboard(select_movers(pieces, kings, color, direction), direction) & empty
        reachable |= targets
        targets &= _find_adjacent(opponent)
        while targets:
            target = targets & -targets  # the lowest bit
            targets ^= target
            source = shift_bitboard(target, -direction)
            empty_after = empty ^ source ^ target
            king_on_target = target if source & kings else target & KING_ROW[color]
            if find_jump_targets(target, opponent, king_on_target, color, empty_after):
                threats |= target

            # Try each capture of the moved piece, and look for a recapture.
            capturable = 0
            lost = 0
            for jump in DIRECTIONS:
                attacker = shift_bitboard(target, -jump)
                attacker &= select_movers(opponent, kings, 1 - color, jump)
                landing = shift_bitboard(target, jump) & empty_after
                if attacker and landing:
                    capturable = target
                    remaining = pieces ^ source
                    opponent_after = opponent ^ attacker ^ landing
                    vacant = BOARD ^ remaining ^ opponent_after
                    if not find_jump_targets(remaining, opponent_after, kings, color, vacant):
                        lost = target
            denied |= lost
            exchanges |= capturable ^ lost
    return reachable, denied, exchanges, threats


@jit(callee=True)
def _count_simple_terms(pieces: int, opponent: int, kings: int, color: int) -> tuple[int, ...]:
    """Return one side's simple terms, in the order of `TERMS`."""
    empty = BOARD ^ pieces ^ opponent
    men = pieces & ~kings
    reachable, denied, exchanges, threats = _classify_steps(pieces, opponent, kings, color)
    material = count_material(pieces, kings)
    opponent_material = count_material(opponent, kings)

    # Conditions are joined by & in place of `and`, so that they compile without branches.
    has_no_king = (pieces & kings) == 0
    faces_no_king = (opponent & kings) == 0
    has_bridge = (pieces & _BRIDGE[color]) == _BRIDGE[color]
    has_triangle = (pieces & _TRIANGLE[color]) == _TRIANGLE[color]
    has_lost_apex = (kings == 0) & ((opponent & _APEX) != 0) & ((pieces & _APEX) == 0)
    is_losing_endgame = (material <= 6) & (material < opponent_material)
    is_even_endgame = (material == opponent_material) & (material < 12)
    can_enter_corner = (reachable & _DOUBLE_CORNERS) != 0
    has_cramp = ((pieces & _CRAMPING[color]) != 0) & ((pieces & _CRAMP_SUPPORT[color]) != 0)
    is_opponent_cramped = (opponent & _CRAMPED[color]) == _CRAMPED[color]

    up_forks = empty & (opponent >> 4) & (opponent >> 5) & (empty >> 8) & (empty >> 10)
    down_forks = empty & (opponent << 4) & (opponent << 5) & (empty << 8) & (empty << 10)
    if not has_no_king:
        forks = up_forks | down_forks
    elif color == WHITE:
        forks = down_forks
    else:
        forks = up_forks

    n_on_main = count_bits(pieces & _MAIN_DIAGONALS)
    n_on_second = count_bits(pieces & _SECOND_DIAGONALS)
    n_on_third = count_bits(pieces & _THIRD_DIAGONALS)
    n_dykes = count_bits(pieces & (pieces << 4) & (pieces << 8))
    n_dykes += count_bits(pieces & (pieces << 5) & (pieces << 10))
    between_empty = ((empty << 4) & (empty >> 4)) | ((empty << 5) & (empty >> 5))
    system_parity = count_bits((pieces | opponent) & _MOVE_SYSTEM[color]) & 1
    return (
        count_bits(men & _ROWS_5_AND_6[color]) - count_bits(men & _ROWS_3_AND_4[color]),  # ADV
        -int(has_lost_apex),  # APEX
        int(has_bridge & faces_no_king),  # BACK
        count_bits(men & _CENTER),  # CENT
        count_bits((pieces | reachable) & _CENTER),  # CNTR
        int(is_losing_endgame & can_enter_corner),  # CORN
        2 * int(has_cramp & is_opponent_cramped),  # CRAMP
        count_bits(denied),  # DENY
        n_on_main,  # DIA
        3 * n_on_main + 2 * n_on_second + n_on_third,  # DIAV
        n_dykes,  # DYKE
        count_bits(exchanges),  # EXCH
        count_bits(pieces & between_empty),  # EXPOS
        count_bits(forks),  # FORK
        count_bits(empty & _find_gaps(pieces)),  # GAP
        int((has_bridge | has_triangle) & faces_no_king),  # GUARD
        count_bits(empty & _find_adjacent_to_three(pieces)),  # HOLE
        count_bits(pieces & kings & _CENTER),  # KCENT
        count_bits(reachable),  # MOB
        count_bits(reachable ^ denied),  # MOBIL
        int(is_even_endgame) * system_parity,  # MOVE
        count_bits(pieces & _find_adjacent_to_three(empty)),  # NODE
        int(has_triangle & has_no_king),  # OREO
        count_bits(men & ~_find_adjacent(pieces | opponent)),  # POLE
        count_bits(exchanges),  # RECAP
        count_bits(threats),  # THRET
    )


@jit
def compute_advantages(state: State, term_values: np.ndarray) -> None:
    """Write each term's count for the side to move, minus its opponent's, to `term_values`."""
    pieces, opponent, kings, color = state
    counts = _count_simple_terms(pieces, opponent, kings, color)
    opponent_counts = _count_simple_terms(opponent, pieces, kings, 1 - color)
    for term in range(_N_SIMPLE_TERMS):
        term_values[term] = counts[term] - opponent_counts[term]
    term_values[_MOVE_INDEX] = counts[_MOVE_INDEX]  # only the side to move can have it

    for pair in range(len(_FACTOR_INDICES)):
        first = term_values[_FACTOR_INDICES[pair][0]]
        second = term_values[_FACTOR_INDICES[pair][1]]
        # Each side satisfies one of `_CONJUNCTIONS`. Its index, found without branches, has one
        # bit for each factor in which the side does not lead.
        mover_index = 2 * int(first <= 0) + int(second <= 0)
        opponent_index = 2 * int(first >= 0) + int(second >= 0)
        for index in range(4):
            term = _N_SIMPLE_TERMS + 4 * pair + index
            term_values[term] = int(index == mover_index) - int(index == opponent_index)
