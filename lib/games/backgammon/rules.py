"""Backgammon move generation and dice, as kernels.

A board is an int8 array of shape (2, 26). Each side's row counts its men by *location*, in its own
numbering: borne off at 0, on the points 1 to 24, and on the bar at 25. A set of locations is a bit
mask, so one shift moves every man by a die.

A *step* moves one man by one die, and is packed into an integer. A *play* is a turn's steps,
padded to four with zeros. A step records all that it changes, so plays are applied and undone on
one board, which is never copied.
"""

from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._numerics.simd import count_trailing_zeros
from lib._random import draw_uniform

WHITE = 0
BLACK = 1
OFF = 0
BAR = 25
N_LOCATIONS = 26
N_MEN = 15
POINTS_MASK = (1 << BAR) - 2  # the points 1 to 24
HOME_MASK = (1 << 7) - 2  # the points 1 to 6
MAX_STEPS = 4
MAX_PLAYS = 3060  # four steps chosen, with repetition, from fifteen men

# The directions of `apply_step` and `apply_play`.
APPLY = 1
UNDO = -1

INITIAL_BOARD = np.zeros((2, N_LOCATIONS), np.int8)
INITIAL_BOARD[:, [24, 13, 8, 6]] = 2, 5, 3, 5

# The bit fields of a step. Its source location is in the lowest bits.
_SOURCE_COUNT_SHIFT = 5
_TARGET_SHIFT = 9
_TARGET_COUNT_SHIFT = 14
_HIT_SHIFT = 18
_LOCATION_MASK = 0b11111
_COUNT_MASK = 0b1111


class PlayBuffers(NamedTuple):
    """The output of `generate_plays`, and the stack of its depth-first search."""

    plays: np.ndarray  # shape (MAX_PLAYS, MAX_STEPS)
    path: np.ndarray  # by depth: the step taken
    untried: np.ndarray  # by depth: the sources not yet tried
    low_sources: np.ndarray  # by the high die's source: the low die's sources afterward


def allocate_play_buffers() -> PlayBuffers:
    """Return buffers that are large enough for the plays of any roll."""
    plays = np.zeros((MAX_PLAYS, MAX_STEPS), np.int32)
    path, untried, low_sources = np.zeros((3, N_LOCATIONS), np.int64)
    return PlayBuffers(plays, path, untried, low_sources)


@jit(inline=True)
def unpack_step(step: int) -> tuple[int, int, int, int, int]:
    """Return the source, its men before the step, the target, its men after, and the men hit."""
    source = step & _LOCATION_MASK
    source_count = (step >> _SOURCE_COUNT_SHIFT) & _COUNT_MASK
    target = (step >> _TARGET_SHIFT) & _LOCATION_MASK
    target_count = (step >> _TARGET_COUNT_SHIFT) & _COUNT_MASK
    n_hit = (step >> _HIT_SHIFT) & 1
    return source, source_count, target, target_count, n_hit


@jit(inline=True)
def apply_step(board: np.ndarray, side: int, step: int, direction: int) -> None:
    """Apply or undo a step, as `direction` is `APPLY` or `UNDO`. The zero step has no effect."""
    source, _, target, _, n_hit = unpack_step(step)
    board[side, source] -= direction
    board[side, target] += direction
    board[1 - side, BAR - target] -= direction * n_hit
    board[1 - side, BAR] += direction * n_hit


@jit(inline=True)
def apply_play(board: np.ndarray, side: int, play: np.ndarray, direction: int) -> None:
    """Apply or undo every step of a play."""
    for k in range(MAX_STEPS):
        apply_step(board, side, play[k], direction)


@jit(inline=True)
def compute_masks(board: np.ndarray, side: int) -> tuple[int, int, int]:
    """Return where `side` has men in play, where it may land, and where it would hit a blot."""
    occupied = 0
    open_points = 0
    blots = 0
    for point in range(1, BAR):
        n_opposing = board[1 - side, BAR - point]
        occupied |= int(board[side, point] > 0) << point
        open_points |= int(n_opposing < 2) << point
        blots |= int(n_opposing == 1) << point
    occupied |= int(board[side, BAR] > 0) << BAR
    return occupied, open_points, blots


@jit(inline=True)
def isolate_highest_bit(mask: int) -> int:
    """Return `mask`, of at most 32 bits, with every bit cleared but the highest."""
    for shift in (1, 2, 4, 8, 16):
        mask |= mask >> shift
    return mask ^ (mask >> 1)


@jit(inline=True)
def _find_sources(occupied: int, open_points: int, die: int) -> int:
    """Return the locations from which `die` can be played."""
    if occupied >> BAR:  # a man on the bar must enter first
        return (open_points << die) & (1 << BAR)
    sources = occupied & (open_points << die)
    if occupied <= HOME_MASK:
        # Bear off from the die's own point, or from the highest if every man is below it.
        sources |= occupied & (1 << die) if occupied >> die else isolate_highest_bit(occupied)
    return sources


@jit
def generate_plays(board: np.ndarray, side: int, die1: int, die2: int, buffers: PlayBuffers) -> int:
    """Write the legal plays to ``buffers.plays``, by depth-first search over steps.

    Every reachable position is listed, and only once, except for a few while bearing off.
    Transpositions are excluded by masks during the search, so no play is hashed or compared.

    Parameters
    ----------
    board : ndarray of shape (2, 26)
        Modified during the search, and restored.
    side : int
        The side to move.
    die1, die2 : int
        The roll.
    buffers : PlayBuffers
        Receives the plays.

    Returns
    -------
    int
        The number of plays, at least 1: a pass is a play with no steps.
    """
    plays, path, untried, low_sources = buffers
    occupied, open_points, blots = compute_masks(board, side)
    high_die = max(die1, die2)
    low_die = min(die1, die2)
    is_double = high_die == low_die
    max_depth = MAX_STEPS if is_double else 2

    # The list starts as a pass, and holds only plays with the greatest number of steps so far.
    n_plays = 1
    play_length = 0
    for k in range(MAX_STEPS):
        plays[0, k] = 0
        path[k] = 0

    high_sources = _find_sources(occupied, open_points, high_die)
    for order in range(1 if is_double else 2):
        is_low_first = order == 1
        # If only one die can be played, it must be the higher.
        min_length = 2 if is_low_first and high_sources else 1
        depth = 0
        untried[0] = _find_sources(occupied, open_points, low_die if is_low_first else high_die)
        while depth or untried[0]:
            if untried[depth]:
                # Take the step from the lowest untried source.
                source = count_trailing_zeros(np.uint64(untried[depth]))
                untried[depth] &= untried[depth] - 1
                die = low_die if depth + order == 1 else high_die
                target = max(source - die, OFF)
                n_hit = int(board[1 - side, BAR - target] == 1) & int(target != OFF)
                path[depth] = (
                    source
                    | (board[side, source] << _SOURCE_COUNT_SHIFT)
                    | (target << _TARGET_SHIFT)
                    | ((board[side, target] + 1) << _TARGET_COUNT_SHIFT)
                    | (n_hit << _HIT_SHIFT)
                )
                depth += 1

                if depth >= max(play_length, min_length):
                    if depth != play_length:  # a longer play makes the earlier ones illegal
                        n_plays = 0
                    play_length = depth
                    for k in range(MAX_STEPS):
                        plays[n_plays, k] = path[k]
                    n_plays += 1
                if depth == max_depth:  # the last step need not be applied
                    depth -= 1
                    path[depth] = 0
                    continue

                apply_step(board, side, path[depth - 1], APPLY)
                is_source_empty = board[side, source] == 0
                occupied ^= int(is_source_empty) << source
                occupied = (occupied | (1 << target)) & ~(1 << OFF)
                next_die = high_die if is_low_first else low_die
                sources = _find_sources(occupied, open_points, next_die)
                if is_double:  # equal steps commute, so take their sources in descending order
                    sources &= (2 << source) - 1
                elif is_low_first:
                    sources = _exclude_transpositions(
                        sources, source, high_die, low_die, high_sources, blots, low_sources
                    )
                else:
                    low_sources[source] = sources
                untried[depth] = sources
            else:
                # Backtrack.
                depth -= 1
                source, _, target, target_count, _ = unpack_step(path[depth])
                apply_step(board, side, path[depth], UNDO)
                is_target_empty = target_count == 1
                occupied ^= int(is_target_empty) << target
                occupied = (occupied | (1 << source)) & ~(1 << OFF)
                path[depth] = 0
    return n_plays


@jit(inline=True)
def _exclude_transpositions(
    sources: int,
    first_source: int,
    high_die: int,
    low_die: int,
    high_sources: int,
    blots: int,
    low_sources: np.ndarray,
) -> int:
    """Return the high die's `sources`, less those whose play was listed with the high die first.

    The low die has just been played from `first_source`.
    """
    # The same two steps in the other order.
    candidates = sources & high_sources
    while candidates:
        source = count_trailing_zeros(np.uint64(candidates))
        candidates &= candidates - 1
        listed_bit = (low_sources[source] >> first_source) & 1
        sources &= ~(listed_bit << source)

    # One man moves by both dice. His route matters only if he hits a blot on the way.
    via_high = first_source - high_die
    via_low = first_source - low_die
    if (
        via_high > 0
        and (high_sources >> first_source) & (low_sources[first_source] >> via_high) & 1
    ):
        intermediate_points = (1 << via_low) | (1 << via_high)
        if not intermediate_points & blots:
            sources &= ~(1 << via_low)
    return sources


@jit(inline=True)
def find_winning_play(board: np.ndarray, side: int, plays: np.ndarray, n_plays: int) -> int:
    """Return the index of a play that bears off the last man, or -1."""
    if board[side, OFF] >= N_MEN - MAX_STEPS:
        for index in range(n_plays):
            for k in range(MAX_STEPS):
                _, _, target, target_count, _ = unpack_step(plays[index, k])
                if target == OFF and target_count == N_MEN:
                    return index
    return -1


@jit(inline=True)
def score_win(board: np.ndarray, winner: int) -> int:
    """Return the points for a win: 2 for a gammon, in which the loser bore off no man, else 1."""
    return 1 if board[1 - winner, OFF] else 2


@jit(inline=True)
def has_contact(board: np.ndarray) -> bool:
    """Return whether some man has yet to pass an opposing man."""
    white_rearmost = BAR
    black_rearmost = BAR
    while white_rearmost and not board[WHITE, white_rearmost]:
        white_rearmost -= 1
    while black_rearmost and not board[BLACK, black_rearmost]:
        black_rearmost -= 1
    return white_rearmost + black_rearmost > BAR


@jit
def roll_dice(rng_state: np.ndarray, is_opening: bool | np.bool_) -> tuple[int, int]:
    """Draw two dice from a one-element uint64 state. An opening roll is never a double."""
    while True:
        die1, die2 = divmod(int(36 * draw_uniform(rng_state)), 6)
        if die1 != die2 or not is_opening:
            return die1 + 1, die2 + 1


@jit(inline=True)
def start_game(board: np.ndarray, rng_state: np.ndarray, seed: int) -> tuple[int, int, int]:
    """Reset `board` and `rng_state`, and return the side that moves first and its two dice."""
    for location in range(N_LOCATIONS):
        board[WHITE, location] = INITIAL_BOARD[WHITE, location]
        board[BLACK, location] = INITIAL_BOARD[BLACK, location]
    rng_state[0] = seed
    # np.bool_ keeps Numba from compiling a specialization for the literal.
    white_die, black_die = roll_dice(rng_state, np.bool_(True))
    side = WHITE if white_die > black_die else BLACK
    return side, white_die, black_die
