"""TD-Gammon's input encoding: 198 raw inputs, and nine hand-crafted features."""

import numpy as np

from lib._jit import jit
from lib.games.backgammon.rules import (
    BAR,
    N_LOCATIONS,
    N_MEN,
    OFF,
    POINTS_MASK,
    compute_masks,
    has_contact,
    isolate_highest_bit,
)

N_INPUTS_PER_SIDE = 98
TURN_OFFSET = 196  # the index of the two inputs that say whose turn it is
N_RAW_INPUTS = 198
N_EXTRA_FEATURES = 9

_INITIAL_PIP_COUNT = 167
_CONTACT_FEATURE = 8
# Two sets of locations fit in one 64-bit word, as a low lane and a high lane.
_LANE_BITS = 31
_BOTH_LANES = 1 | 1 << _LANE_BITS
_LOCATIONS_MASK = (1 << N_LOCATIONS) - 1

# The n-th man to reach a location adds INPUT_INCREMENT[location, n] to his side's input number
# INPUT_INDEX[location, n]. A point has four inputs, of which the last counts men beyond three.
_COUNTS = np.arange(N_MEN + 1)
INPUT_INDEX = 4 * np.arange(-1, BAR)[:, None] + np.clip(_COUNTS - 1, 0, 3)
INPUT_INDEX[BAR] = 96
INPUT_INDEX[OFF] = 97
INPUT_INCREMENT = np.tile(np.where(_COUNTS > 3, 0.5, 1).astype(np.float32), (N_LOCATIONS, 1))
INPUT_INCREMENT[BAR] = 1 / 2
INPUT_INCREMENT[OFF] = 1 / N_MEN


@jit
def encode_board(board: np.ndarray, turn: int, has_extra_features: bool, x: np.ndarray) -> None:
    """Write the raw inputs to `x`, followed by the hand-crafted features if it has them."""
    for side in range(2):
        side_offset = side * N_INPUTS_PER_SIDE
        for point in range(1, BAR):
            n_men = board[side, point]
            offset = side_offset + 4 * (point - 1)
            x[offset] = n_men > 0
            x[offset + 1] = n_men > 1
            x[offset + 2] = n_men > 2
            x[offset + 3] = max(n_men - 3, 0) / 2
        for location in (BAR, OFF):
            value = board[side, location] * INPUT_INCREMENT[location, 1]
            x[side_offset + INPUT_INDEX[location, 1]] = value
        x[TURN_OFFSET + side] = side == turn
    if has_extra_features:
        compute_extra_features(board, x[N_RAW_INPUTS:])


@jit(callee=True)
def compute_extra_features(board: np.ndarray, features: np.ndarray) -> None:
    """Write each side's pip count, shots, escapes and closed entry points, and then contact."""
    is_contact = has_contact(board)
    for side in range(2):
        pip_count = 0
        for location in range(N_LOCATIONS):
            pip_count += location * board[side, location]
        n_shots = 0
        n_escapes = 36
        n_closed = 0
        if is_contact:
            occupied, open_points, blots = compute_masks(board, side)

            # The rearmost man escapes by passing every block on the 12 points ahead of him.
            rearmost = isolate_highest_bit(occupied)
            ahead = rearmost - 1
            blocks = POINTS_MASK & ~open_points & ahead & ~(ahead >> 12)
            beyond_blocks = ((blocks & -blocks) - 1) & _LOCATIONS_MASK

            # Shots are counted in the low lane, and escapes in the high lane.
            counts = _count_rolls_reaching(
                occupied | rearmost << _LANE_BITS,
                open_points * _BOTH_LANES,
                blots | beyond_blocks << _LANE_BITS,
            )
            n_shots = counts & _LOCATIONS_MASK
            n_escapes = counts >> _LANE_BITS if blocks else 36

            for point in range(BAR - 6, BAR):
                n_closed += (~open_points >> point) & 1
        features[4 * side] = pip_count / _INITIAL_PIP_COUNT
        features[4 * side + 1] = n_shots / 36
        features[4 * side + 2] = n_escapes / 36
        features[4 * side + 3] = n_closed / 6
    features[_CONTACT_FEATURE] = is_contact


@jit(inline=True)
def _count_rolls_reaching(sources: int, open_points: int, targets: int) -> int:
    """Count the rolls, of 36, that take a man from `sources` to `targets`.

    Each argument holds two lanes, which are counted at once and without a branch. A shift moves the
    high lane's bits no lower than the low lane's bar, which is never among `open_points`. The rule
    that a man on the bar must enter first is ignored.
    """
    n_rolls = 0
    for die in range(1, 7):
        after_one = (sources >> die) & open_points
        after_two = (after_one >> die) & open_points
        after_three = (after_two >> die) & open_points
        after_four = (after_three >> die) & open_points
        n_rolls += _flag_nonempty((after_one | after_two | after_three | after_four) & targets)
        for lower_die in range(1, die):
            after_lower = (sources >> lower_die) & open_points
            after_both = ((after_one >> lower_die) | (after_lower >> die)) & open_points
            n_rolls += 2 * _flag_nonempty((after_one | after_lower | after_both) & targets)
    return n_rolls


@jit(inline=True)
def _flag_nonempty(lanes: int) -> int:
    """Return 1 in each lane that holds a location, from the carry out of its bits."""
    return ((lanes + _LOCATIONS_MASK * _BOTH_LANES) >> N_LOCATIONS) & _BOTH_LANES
