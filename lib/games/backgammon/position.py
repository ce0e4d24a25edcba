"""Immutable backgammon positions, with their legal moves."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from lib._validation.parameters import check_flag, check_integer, check_option
from lib.games.backgammon import encoding, rules
from lib.games.backgammon._notation import (
    LOCATION_NAMES,
    LOCATIONS_BY_NAME,
    format_step,
    parse_move,
)
from lib.games.backgammon.rules import BAR, BLACK, N_LOCATIONS, N_MEN, OFF, WHITE

SIDES = ("white", "black")
Dice = tuple[int, int]


class Position:
    """A backgammon position: where the men stand, and which side is to roll.

    Parameters
    ----------
    white, black : dict, optional
        The number of men on each point, and on the ``"bar"``. Each side numbers the points for
        itself, moves from 24 toward 1, and has borne off whichever of its 15 men are not listed.
        The default is the opening position.
    turn : {"white", "black"}
        The side that is to roll.

    Examples
    --------
    >>> len(Position().moves((3, 1)))
    16
    >>> Position().play("8/5 6/5", (3, 1)).men("white")
    {24: 2, 13: 5, 8: 2, 6: 4, 5: 2}
    """

    def __init__(
        self,
        white: Mapping[Any, int] | None = None,
        black: Mapping[Any, int] | None = None,
        turn: str = "white",
    ) -> None:
        self._side = SIDES.index(check_option("turn", turn, SIDES))
        self._board = np.array([_build_row("white", white), _build_row("black", black)])
        # White's point p is black's point 25 - p.
        conflicts = np.flatnonzero(self._board[WHITE, 1:BAR] * self._board[BLACK, 24:0:-1])
        if conflicts.size:
            point = conflicts[0] + 1
            raise ValueError(f"both sides have men on white's {point}, black's {BAR - point}")
        if (self._board[:, OFF] == N_MEN).all():
            raise ValueError("neither side has a man left, but the game ends when one has none")

    @classmethod
    def _from_board(cls, board: np.ndarray, side: int) -> "Position":
        """Wrap `board`, without validating or copying it."""
        position = cls.__new__(cls)
        position._board = board
        position._side = side
        return position

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Position) and self._get_key() == other._get_key()

    def __hash__(self) -> int:
        return hash(self._get_key())

    def __repr__(self) -> str:
        return f"Position({self.men('white')}, {self.men('black')}, {self.turn!r})"

    def _get_key(self) -> tuple[bytes, int]:
        return self._board.tobytes(), self._side

    @property
    def turn(self) -> str:
        """The side that is to roll."""
        return SIDES[self._side]

    @property
    def counts(self) -> np.ndarray:
        """White's row and black's, of shape (2, 26): men borne off, on each point, on the bar."""
        return self._board.astype(int)

    @property
    def result(self) -> int:
        """The points that white has won: 1 or -1, doubled for a gammon, or 0 during the game."""
        for side, sign in ((WHITE, 1), (BLACK, -1)):
            if self._board[side, OFF] == N_MEN:
                return sign * rules.score_win(self._board, side)
        return 0

    def men(self, side: str) -> dict[Any, int]:
        """Return one side's men in play.

        Parameters
        ----------
        side : {"white", "black"}
            The side to list.

        Returns
        -------
        dict
            The number of men at each occupied location, in the form that the constructor takes.
        """
        row = self._board[SIDES.index(check_option("side", side, SIDES))].tolist()
        return {
            LOCATION_NAMES.get(location, location): row[location]
            for location in range(BAR, OFF, -1)
            if row[location]
        }

    def inputs(self, extra_features: bool = False) -> np.ndarray:
        """Encode the position as TD-Gammon's 198 inputs.

        White has 98 inputs and then black. For each of its points 1 to 24, holding n men, they
        are n > 0, n > 1, n > 2 and max(n - 3, 0) / 2; then come its men on the bar over 2, and
        those borne off over 15. The last two say whether white or black is to roll.

        Parameters
        ----------
        extra_features : bool
            Whether to append nine hand-crafted features. White has four and then black: its pip
            count over 167, the fraction of rolls with which it could hit, the fraction that take
            its rearmost man past every block within 12 points, and the fraction of its entry
            points that are closed. The ninth is 0 once the sides have passed each other.

        Returns
        -------
        ndarray of shape (198,) or (207,)
            The inputs, as float32.
        """
        has_extra_features = check_flag("extra_features", extra_features)
        n_inputs = encoding.N_RAW_INPUTS
        if has_extra_features:
            n_inputs += encoding.N_EXTRA_FEATURES
        x = np.zeros(n_inputs, np.float32)
        encoding.encode_board(self._board, self._side, has_extra_features, x)
        return x

    def moves(self, dice: Dice) -> dict[str, "Position"]:
        """List the legal moves for a roll.

        Parameters
        ----------
        dice : tuple of two int
            The roll, each die from 1 to 6.

        Returns
        -------
        dict of str to Position
            Each move and the resulting position. If no die can be played, the one move is
            ``"pass"``.
        """
        die1, die2 = self._check_dice(dice)
        buffers = rules.allocate_play_buffers()
        n_plays = rules.generate_plays(self._board.copy(), self._side, die1, die2, buffers)
        # Keyed by position first, since two plays that bear off may reach the same one.
        moves_by_successor = {}
        for play in buffers.plays[:n_plays].tolist():
            move, successor = self._decode_play(play)
            moves_by_successor[successor] = move
        return {move: successor for successor, move in moves_by_successor.items()}

    def play(self, move: str, dice: Dice) -> "Position":
        """Return the position after a move.

        Parameters
        ----------
        move : str
            A move such as ``"bar/22 13/8*"``, ``"6/off(2)"`` or ``"24/18/13"``.
        dice : tuple of two int
            The roll, each die from 1 to 6.

        Returns
        -------
        Position
            The new position, with the other side to roll.

        Raises
        ------
        ValueError
            If the move is illegal. The message says which rule it breaks.
        """
        legal_moves = self.moves(dice)
        board = self._board.copy()
        for source, target in parse_move(move):
            reason = _explain_illegal_step(board[self._side], board[1 - self._side], source, target)
            if reason:
                raise ValueError(f"{format_step(source, target)} is illegal: {reason}")
            _move_man(board, self._side, source, target)
        successor = Position._from_board(board, 1 - self._side)
        if successor in legal_moves.values():
            return successor
        reason = _explain_dice_mismatch(move, dice, board[self._side])
        raise ValueError(
            f"{move!r} is illegal with {dice[0]}-{dice[1]}: {reason}. "
            f"Legal moves include {', '.join(itertools.islice(legal_moves, 4))}"
        )

    def _check_dice(self, dice: Any) -> Dice:
        """Return `dice` as two integers, if they are a valid roll and the game is not over."""
        if self.result:
            raise ValueError("the game is over, so there is no move to make")
        faces = list(dice) if isinstance(dice, tuple | list | np.ndarray) else []
        if len(faces) != 2 or max(check_integer("a die", face) for face in faces) > 6:
            raise ValueError(f"dice must be two numbers from 1 to 6, not {dice!r}")
        return int(faces[0]), int(faces[1])

    def _decode_play(self, play: list[int]) -> tuple[str, "Position"]:
        """Return the notation for a play from `rules.generate_plays`, and its successor."""
        board = self._board.copy()
        steps = [rules.unpack_step(step) for step in play if step]
        tokens = []
        for source, _, target, _, _ in sorted(steps, reverse=True):
            # Sorting can change which step hits, so the step's own flag is not used.
            is_hit = target != OFF and board[1 - self._side, BAR - target]
            _move_man(board, self._side, source, target)
            token = format_step(source, target)
            tokens.append(f"{token}*" if is_hit else token)
        move = " ".join(tokens) if tokens else "pass"
        return move, Position._from_board(board, 1 - self._side)


def rolls(seed: int) -> Iterator[Dice]:
    """Generate the dice of the game with a given seed.

    Parameters
    ----------
    seed : int
        A non-negative integer.

    Returns
    -------
    iterator of tuple of two int
        An infinite sequence of rolls. The first is not a double: white opens with it if its first
        die is the higher, and black otherwise.
    """
    rng_state = np.array([check_integer("seed", seed, 0) % 2**63], np.uint64)
    return (rules.roll_dice(rng_state, turn == 0) for turn in itertools.count())


def check_position(position: Any) -> Position:
    """Return `position` if it is a `Position`."""
    if not isinstance(position, Position):
        raise TypeError(f"position must be a backgammon Position, not {position!r}")
    return position


def _build_row(side: str, men: Mapping[Any, int] | None) -> np.ndarray:
    """Validate one side's constructor argument, and return its row of the board."""
    if men is None:
        return rules.INITIAL_BOARD[WHITE]
    if not isinstance(men, Mapping):
        raise ValueError(f"{side} must map points to numbers of men, as in {{6: 5}}, not {men!r}")
    row = [0] * N_LOCATIONS
    for name, n_men in men.items():
        location = LOCATIONS_BY_NAME.get(str(name))
        if location is None or location == OFF:
            raise ValueError(f"{side} has men on {name!r}; the locations are 1 to 24 and 'bar'")
        row[location] += check_integer(f"{side}'s number of men on {name}", n_men, 0)
    if sum(row) > N_MEN:
        raise ValueError(f"{side} has {sum(row)} men, and a side has at most {N_MEN}")
    row[OFF] = N_MEN - sum(row)
    return np.array(row, np.int8)


def _move_man(board: np.ndarray, side: int, source: int, target: int) -> None:
    """Move one man in place, and send a blot on `target` to the bar."""
    board[side, source] -= 1
    board[side, target] += 1
    if target != OFF and board[1 - side, BAR - target]:
        board[1 - side, BAR - target] = 0
        board[1 - side, BAR] += 1


def _explain_illegal_step(
    row: np.ndarray, opponent_row: np.ndarray, source: int, target: int
) -> str | None:
    """Return the rule that one step breaks regardless of the dice, or None."""
    if target >= source:
        return "men move from higher points to lower"
    if not row[source]:
        location = "the bar" if source == BAR else f"point {source}"
        return f"there is no man to move on {location}"
    if row[BAR] and source != BAR:
        return "a man on the bar must enter first"
    if target != OFF and opponent_row[BAR - target] > 1:
        return f"point {target} is blocked by {opponent_row[BAR - target]} enemy men"
    if target == OFF:
        # The man who moves may himself start outside the home board, as in 8/off with 6-2.
        max_outside = 1 if source > 6 else 0
        if row[7:].sum() > max_outside:
            return "no man may be borne off until all are on the points 1 to 6"
    return None


def _explain_dice_mismatch(move: str, dice: Dice, final_row: np.ndarray) -> str:
    """Return why steps that are each possible are not a legal move with `dice`."""
    unused_dice = [dice[0]] * rules.MAX_STEPS if dice[0] == dice[1] else list(dice)
    for source, target in parse_move(move):
        if source - target in unused_dice:
            unused_dice.remove(source - target)
        elif target == OFF and unused_dice and source < max(unused_dice):
            if final_row[source + 1 :].any():
                return "a die bears off from a lower point only if no man stands higher"
            unused_dice.remove(max(unused_dice))
        else:
            return (
                f"no die is left that plays {format_step(source, target)} in one step, and a "
                "longer run must add up, land on open points and name each hit on the way"
            )
    return "as many dice as possible must be played, and if only one can be, the higher"
