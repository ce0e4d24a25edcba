"""Negamax search with alpha-beta pruning and quiescence search, for checkers.

The search keeps an explicit stack, with one row and one move list for each ply, so that its
kernels are not recursive and can be cached. The caller allocates every buffer, once for a game.
"""

from typing import TypeAlias

import numpy as np

from lib._jit import jit
from lib.games.checkers._move_generation import (
    MOVE_SIZE,
    STATE_SIZE,
    State,
    allocate_move_lists,
    apply_move,
    count_quiet_moves,
    generate_moves,
    has_jump,
    load_state,
    store_state,
)
from lib.games.checkers.terms import TERMS, compute_advantages, count_material

CREDIT = 2**20  # the score of one unit of material
WIN = 2**40

_MAX_CAPTURES = 23  # bounds the plies that quiescence search can add

# The columns that follow the state in a game record. A transposition table has only the first.
SCORE = STATE_SIZE
N_VISITED = STATE_SIZE + 1
RECORD_WIDTH = STATE_SIZE + 2
TABLE_WIDTH = STATE_SIZE + 1

# The columns that follow the state in the search stack.
_ALPHA = STATE_SIZE
_BETA = STATE_SIZE + 1
_N_UNTRIED = STATE_SIZE + 2
_STACK_WIDTH = STATE_SIZE + 3

# The depth, whether to prune, the terms' weights, and a transposition table that may have no rows.
SearchSettings: TypeAlias = tuple[int, bool, np.ndarray, np.ndarray]
# The move lists, the stack, and a buffer for the terms' values.
SearchBuffers: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]


def allocate_search_buffers(depth: int) -> SearchBuffers:
    """Return buffers that are large enough for any search to `depth`."""
    n_plies = depth + _MAX_CAPTURES + 1
    stack = np.empty((n_plies, _STACK_WIDTH), np.int64)
    return allocate_move_lists(n_plies), stack, np.empty(len(TERMS), np.int64)


@jit(callee=True)
def _hash_int64(value: int) -> int:
    """Hash a 64-bit integer by an xorshift, a linear congruential step and another xorshift."""
    value = (value ^ (value >> 29)) * 6364136223846793005 + 1442695040888963407
    return value ^ ((value >> 32) & 0xFFFFFFFF)


@jit
def find_slot(state: State, table: np.ndarray) -> int:
    """Return the row of a hash table that holds `state`, or the empty row where it belongs.

    Collisions are resolved by linear probing, so at least one row must be empty. An empty row has
    zero in its first column, since the side to move in a stored position has a piece.
    """
    pieces, opponent, kings, color = state
    key = _hash_int64(pieces)
    key = _hash_int64(key + opponent)
    key = _hash_int64(key + 2 * kings + color)
    row = key % len(table)
    while table[row, 0] and load_state(table[row]) != state:
        row = (row + 1) % len(table)
    return row


@jit
def compute_static_score(state: State, weights: np.ndarray, term_values: np.ndarray) -> int:
    """Evaluate the polynomial for the side to move. If `weights` is empty, count material only."""
    pieces, opponent, kings, _ = state
    score = CREDIT * (count_material(pieces, kings) - count_material(opponent, kings))
    if len(weights):
        compute_advantages(state, term_values)
        for term in range(len(weights)):
            score += weights[term] * term_values[term]
    return score


@jit(callee=True)
def _score_leaf(
    state: State, weights: np.ndarray, table: np.ndarray, term_values: np.ndarray
) -> int:
    """Return a quiet position's stored score if it has one, and otherwise its static score."""
    if len(table):
        entry = table[find_slot(state, table)]
        if entry[0]:
            return entry[SCORE]
    return compute_static_score(state, weights, term_values) if count_quiet_moves(state) else -WIN


@jit(callee=True)
def _shuffle_moves(moves: np.ndarray, n_moves: int, seed: int) -> None:
    """Apply a Fisher-Yates shuffle to the first `n_moves` rows."""
    for i in range(1, n_moves):
        seed = _hash_int64(seed)
        j = seed % (i + 1)
        for column in range(MOVE_SIZE):
            moves[i, column], moves[j, column] = moves[j, column], moves[i, column]


@jit(callee=True)
def _search_best_move(
    root: State, settings: SearchSettings, seed: int, buffers: SearchBuffers
) -> tuple[int, int, int]:
    """Return the best move's row in the first move list or -1, its score, and the nodes visited."""
    depth, should_prune, weights, table = settings
    moves, stack, term_values = buffers
    store_state(stack[0], root)
    stack[0, _ALPHA] = -WIN
    stack[0, _BETA] = WIN
    stack[0, _N_UNTRIED] = generate_moves(root, moves[0])
    _shuffle_moves(moves[0], stack[0, _N_UNTRIED], seed)  # breaks ties at random
    ply = 0
    best_move = -1
    n_visited = 1
    while True:
        frame = stack[ply]
        if frame[_N_UNTRIED] and frame[_ALPHA] < frame[_BETA]:
            frame[_N_UNTRIED] -= 1
            child = apply_move(load_state(frame), moves[ply, frame[_N_UNTRIED]])
            n_visited += 1
            if has_jump(child) or (ply + 1 < depth and count_quiet_moves(child)):
                # Descend, with the window negated.
                ply += 1
                store_state(stack[ply], child)
                stack[ply, _ALPHA] = -frame[_BETA]
                stack[ply, _BETA] = -frame[_ALPHA] if should_prune else WIN
                stack[ply, _N_UNTRIED] = generate_moves(child, moves[ply])
                continue
            score = _score_leaf(child, weights, table, term_values)
            # Shrinking the score with distance prefers a quick gain and a slow loss.
            score = -np.sign(score) * max(abs(score) - ply - 1, 0)
        elif ply:
            # The node is exhausted or cut off, so back its score up to the parent.
            score = -frame[_ALPHA]
            ply -= 1
        else:
            return best_move, frame[_ALPHA], n_visited
        if score > stack[ply, _ALPHA]:
            stack[ply, _ALPHA] = score
            if ply == 0:
                best_move = stack[0, _N_UNTRIED]


@jit
def play_game(
    record: np.ndarray, players: tuple[SearchSettings, ...], seed: int, buffers: SearchBuffers
) -> int:
    """Fill `record` with a game from the state in its first row, and return the plies played."""
    for ply in range(len(record) - 1):
        state = load_state(record[ply])
        seed = _hash_int64(seed + 1)
        best_move, score, n_visited = _search_best_move(state, players[ply & 1], seed, buffers)
        record[ply, SCORE] = score
        record[ply, N_VISITED] = n_visited
        if best_move < 0:
            return ply
        moves = buffers[0]
        store_state(record[ply + 1], apply_move(state, moves[0, best_move]))
    return len(record) - 1
