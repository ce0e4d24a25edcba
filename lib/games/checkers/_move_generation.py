"""Checkers move generation on padded bitboards.

A padding bit follows every eighth square. Each diagonal step is then a shift by 4 or 5, and a step
over the side of the board lands on a padding bit, so one shift moves every piece with no edge
test. Black's men move up, toward the high bits. A state is four integers, and stays in registers.
"""

from typing import TypeAlias

import numpy as np

from lib._jit import jit
from lib._numerics.simd import count_bits

# The pieces of the side to move, those of its opponent, all kings, and the color to move.
State: TypeAlias = tuple[int, int, int, int]
STATE_SIZE = 4

BLACK = 0
WHITE = 1


def make_bitboard(*squares: int) -> int:
    """Return the bitboard of the given squares, which are numbered from 1 to 32."""
    return sum(1 << (square - 1 + (square - 1) // 8) for square in squares)


BOARD = make_bitboard(*range(1, 33))
KING_ROW = (make_bitboard(29, 30, 31, 32), make_bitboard(1, 2, 3, 4))  # by color
DIRECTIONS = (4, 5, -4, -5)

# The columns of a move. The first three are bitboards. The route has one digit for each jump:
# 1 + an index into `DIRECTIONS`.
SOURCE, TARGET, CAPTURED, ROUTE = range(4)
MOVE_SIZE = 4
ROUTE_BASE = 5
# A jumping piece meets at most two junctions, and so has at most 4 * 3 * 2 routes.
MAX_MOVES = 12 * 24

_N_UNTRIED = STATE_SIZE  # the column after the state in the stack of `count_leaves`


def allocate_move_lists(n_plies: int) -> np.ndarray:
    """Return a buffer for the moves of one position at each ply."""
    return np.empty((n_plies, MAX_MOVES, MOVE_SIZE), np.int64)


@jit(callee=True)
def shift_bitboard(pieces: int, direction: int) -> int:
    return pieces << direction if direction > 0 else pieces >> -direction


@jit(callee=True)
def select_movers(pieces: int, kings: int, color: int, direction: int) -> int:
    """Return those of one side's `pieces` that may move in `direction`: kings only, if backward."""
    is_down = direction < 0
    return pieces if int(is_down) == color else pieces & kings


@jit(callee=True)
def find_jump_targets(pieces: int, opponent: int, kings: int, color: int, empty: int) -> int:
    """Return the squares on which `pieces` could land by one jump."""
    up_movers = select_movers(pieces, kings, color, 1)
    down_movers = select_movers(pieces, kings, color, -1)
    targets = ((up_movers << 4) & opponent) << 4
    targets |= ((up_movers << 5) & opponent) << 5
    targets |= ((down_movers >> 4) & opponent) >> 4
    targets |= ((down_movers >> 5) & opponent) >> 5
    return targets & empty


@jit(callee=True)
def has_jump(state: State) -> bool:
    pieces, opponent, kings, color = state
    empty = BOARD ^ pieces ^ opponent
    return find_jump_targets(pieces, opponent, kings, color, empty) != 0


@jit(callee=True)
def count_quiet_moves(state: State) -> int:
    """Return the number of moves that capture nothing."""
    pieces, opponent, kings, color = state
    up_movers = select_movers(pieces, kings, color, 1)
    down_movers = select_movers(pieces, kings, color, -1)
    empty = BOARD ^ pieces ^ opponent
    n_up = count_bits((up_movers << 4) & empty) + count_bits((up_movers << 5) & empty)
    n_down = count_bits((down_movers >> 4) & empty) + count_bits((down_movers >> 5) & empty)
    return n_up + n_down


@jit(callee=True)
def _store_move(move: np.ndarray, source: int, target: int, captured: int, route: int) -> None:
    move[SOURCE] = source
    move[TARGET] = target
    move[CAPTURED] = captured
    move[ROUTE] = route


@jit(callee=True)
def _extend_jumps(state: State, moves: np.ndarray, n_moves: int) -> int:
    """Extend each single jump in `moves` to its full length, and return the new number of moves."""
    pieces, opponent, kings, color = state
    index = 0
    while index < n_moves:
        move = moves[index]
        source = move[SOURCE]
        current = move[TARGET]
        captured = move[CAPTURED]
        route = move[ROUTE]
        empty = (BOARD ^ pieces ^ opponent) | source
        # The first continuation overwrites the move, and any others are appended to the list.
        row = index
        for direction_index in range(4):
            direction = DIRECTIONS[direction_index]
            jumped = shift_bitboard(current, direction) & opponent & ~captured
            target = shift_bitboard(jumped, direction)
            # A man that reaches the king row is still a man here, so its move ends.
            if target & empty and select_movers(source, kings, color, direction):
                longer_route = ROUTE_BASE * route + direction_index + 1
                _store_move(moves[row], source, target, captured | jumped, longer_route)
                if row != index:
                    n_moves += 1
                row = n_moves
        if row == index:  # no continuation, so this move is complete
            index += 1
    return n_moves


@jit
def generate_moves(state: State, moves: np.ndarray) -> int:
    """Write the legal moves to the rows of `moves`, and return their number."""
    pieces, opponent, kings, color = state
    empty = BOARD ^ pieces ^ opponent
    must_jump = has_jump(state)
    n_moves = 0
    for direction_index in range(4):
        direction = DIRECTIONS[direction_index]
        targets = shift_bitboard(select_movers(pieces, kings, color, direction), direction)
        if must_jump:
            targets = shift_bitboard(targets & opponent, direction)
        targets &= empty
        while targets:
            target = targets & -targets  # the lowest bit
            targets ^= target
            previous = shift_bitboard(target, -direction)
            if must_jump:
                source = shift_bitboard(previous, -direction)
                _store_move(moves[n_moves], source, target, previous, direction_index + 1)
            else:
                _store_move(moves[n_moves], previous, target, 0, 0)
            n_moves += 1
    return _extend_jumps(state, moves, n_moves) if must_jump else n_moves


@jit
def apply_move(state: State, move: np.ndarray) -> State:
    """Return the state after `move`, with the other side to move."""
    pieces, opponent, kings, color = state
    source = move[SOURCE]
    target = move[TARGET]
    captured = move[CAPTURED]
    king_on_target = target if kings & source else target & KING_ROW[color]
    next_kings = (kings & ~(source | captured)) | king_on_target
    return opponent ^ captured, pieces ^ source ^ target, next_kings, 1 - color


@jit(callee=True)
def load_state(row: np.ndarray) -> State:
    return row[0], row[1], row[2], row[3]


@jit(callee=True)
def store_state(row: np.ndarray, state: State) -> None:
    row[0], row[1], row[2], row[3] = state


@jit
def count_leaves(state: State, moves: np.ndarray, stack: np.ndarray) -> int:
    """Return perft to the depth ``len(moves)``, which must be at least 2.

    Each row of `stack` holds a state and its number of untried moves. Quiet moves at the last ply
    are counted by population counts, and never generated.
    """
    last_ply = len(moves) - 1
    ply = 0
    n_leaves = 0
    store_state(stack[0], state)
    stack[0, _N_UNTRIED] = generate_moves(state, moves[0])
    while ply >= 0:
        if stack[ply, _N_UNTRIED] == 0:
            ply -= 1
            continue
        stack[ply, _N_UNTRIED] -= 1
        child = apply_move(load_state(stack[ply]), moves[ply, stack[ply, _N_UNTRIED]])
        if ply + 1 < last_ply:
            ply += 1
            store_state(stack[ply], child)
            stack[ply, _N_UNTRIED] = generate_moves(child, moves[ply])
        elif has_jump(child):
            n_leaves += generate_moves(child, moves[last_ply])
        else:
            n_leaves += count_quiet_moves(child)
    return n_leaves
