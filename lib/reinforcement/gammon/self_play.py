"""TD-Gammon: a backgammon value network trained by TD(lambda) in self-play."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._random import draw_uniform, mix_bits
from lib._validation.parameters import check_integer, check_number, check_probability
from lib.games.backgammon.rules import (
    APPLY,
    INITIAL_BOARD,
    MAX_STEPS,
    PlayBuffers,
    allocate_play_buffers,
    apply_play,
    find_winning_play,
    generate_plays,
    roll_dice,
    score_win,
    start_game,
)
from lib.reinforcement.gammon._kernels import (
    N_OUTPUTS,
    Traces,
    Workspace,
    allocate_traces,
    evaluate_position,
    score_plays,
    update_weights,
)
from lib.reinforcement.gammon.network import ValueNetwork

MAX_TURNS = 10_000
MAX_GAMES_PER_CALL = 500  # then the kernel returns to Python, so that Ctrl-C works

# The columns of a game's seeds, and of its record.
_DICE_SEED, _EXPLORATION_SEED = range(2)
_N_TURNS, _FINGERPRINT = range(2)


class TrainingHistory(NamedTuple):
    """The result of `TDGammon.train`.

    Attributes
    ----------
    turns : ndarray of shape (n_games,)
        The number of turns in each game.
    fingerprints : ndarray of shape (n_games,)
        A hash of each game's moves.

    Examples
    --------
    With no learning and the same dice, every game is the same.

    >>> history = TDGammon(10, random_state=0).train(3, learning_rate=0, dice_seeds=[1])
    >>> len(history.turns), len(set(history.fingerprints))
    (3, 1)
    """

    turns: np.ndarray
    fingerprints: np.ndarray


class TDGammon(ValueNetwork):
    """A value network trained by TD(lambda), on games in which it moves for both sides.

    Its outputs estimate the probabilities of the four outcomes, so its `score` is white's expected
    number of points.

    Parameters
    ----------
    hidden : int
        The number of hidden units. With 0, the inputs feed the outputs directly.
    extra_features : bool
        Whether to add the nine hand-crafted features of `Position.inputs` to the 198 raw inputs.
    random_state : int, Generator or None
        Seeds the initial weights, the dice and the exploration.

    References
    ----------
    Tesauro (1992). Practical issues in temporal difference learning. Machine Learning 8.

    Examples
    --------
    >>> from lib.reinforcement.gammon import match
    >>> network = TDGammon(10, random_state=0)
    >>> untrained = network.copy()
    >>> history = network.train(3000)
    >>> bool(match(network, untrained, 100, random_state=0).mean() > 0.5)
    True
    """

    def train(
        self,
        n_games: int,
        *,
        learning_rate: float = 0.1,
        trace_decay: float = 0.7,
        dice_seeds: Iterable[int] | None = None,
        exploration: float = 0.0,
    ) -> TrainingHistory:
        """Continue training by self-play, with an update after every move.

        Parameters
        ----------
        n_games : int
            The number of games. One that reaches 10,000 turns is abandoned.
        learning_rate : float
            The step size, alpha.
        trace_decay : float in [0, 1]
            The decay of the eligibility traces at each turn, lambda.
        dice_seeds : iterable of int, optional
            Seeds for `lib.games.backgammon.rolls`, which the games use in rotation. By default
            every game has new dice.
        exploration : float in [0, 1]
            The probability of a uniformly random move.

        Returns
        -------
        TrainingHistory
            The length and the hash of each game.
        """
        learning_rate = check_number("learning_rate", learning_rate, 0, 100, closed=True)
        trace_decay = check_probability("trace_decay", trace_decay)
        exploration = check_probability("exploration", exploration)
        n_games = check_integer("n_games", n_games)
        # Drawn game by game, so that training in several calls gives the same network.
        seeds = self._rng.integers(2**63, size=(n_games, 2))
        if dice_seeds is not None:
            seeds[:, _DICE_SEED] = np.resize(_check_dice_seeds(dice_seeds), n_games)

        net = self._allocate_workspace()
        traces = allocate_traces(net)
        board = INITIAL_BOARD.copy()
        buffers = allocate_play_buffers()
        rng_states = np.zeros(2, np.uint64)
        errors = np.zeros(N_OUTPUTS, np.float32)
        records = np.zeros((n_games, 2), np.int64)
        for start in range(0, n_games, MAX_GAMES_PER_CALL):
            batch = slice(start, start + MAX_GAMES_PER_CALL)
            _run_self_play(
                net,
                traces,
                board,
                buffers,
                rng_states,
                errors,
                learning_rate,
                trace_decay,
                exploration,
                seeds[batch],
                records[batch],
            )
        return TrainingHistory(records[:, _N_TURNS], records[:, _FINGERPRINT])


def _check_dice_seeds(dice_seeds: Iterable[int]) -> list[int]:
    """Return one or more seeds, reduced to 63 bits as `rolls` reduces them."""
    seeds = list(dice_seeds) if isinstance(dice_seeds, Iterable) else []
    if not seeds:
        raise ValueError(f"dice_seeds must be a list of one or more seeds, not {dice_seeds!r}")
    return [check_integer("each of dice_seeds", seed, 0) % 2**63 for seed in seeds]


@jit
def _run_self_play(
    net: Workspace,
    traces: Traces,
    board: np.ndarray,
    buffers: PlayBuffers,
    rng_states: np.ndarray,
    errors: np.ndarray,
    learning_rate: float,
    trace_decay: float,
    exploration: float,
    seeds: np.ndarray,
    records: np.ndarray,
) -> None:
    """Play and learn from one game for each row of `seeds`, and fill that row of `records`."""
    # Separate generators, so that exploration does not change the dice.
    dice_state = rng_states[:1]
    exploration_state = rng_states[1:]
    for game in range(len(seeds)):
        side, die1, die2 = start_game(board, dice_state, seeds[game, _DICE_SEED])
        exploration_state[0] = seeds[game, _EXPLORATION_SEED]
        fingerprint = np.uint64(0)
        for turn in range(MAX_TURNS):
            n_plays = generate_plays(board, side, die1, die2, buffers)
            evaluate_position(net, board, side)
            play_index = find_winning_play(board, side, buffers.plays, n_plays)
            is_terminal = play_index >= 0
            if is_terminal:
                # The TD target is the one-hot outcome.
                outcome = 2 * side + score_win(board, side) - 1
                for k in range(N_OUTPUTS):
                    is_outcome = k == outcome
                    errors[k] = learning_rate * (np.float32(is_outcome) - net.y[k])
            else:
                # The TD target is the prediction after the chosen play.
                play_index = score_plays(net, board, side, buffers.plays, n_plays)
                if exploration and draw_uniform(exploration_state) < exploration:
                    play_index = int(n_plays * draw_uniform(exploration_state))
                for k in range(N_OUTPUTS):
                    td_target = net.play_outputs[N_OUTPUTS * play_index + k]
                    errors[k] = learning_rate * (td_target - net.y[k])
            # A decay of zero on the first turn clears the previous game's traces.
            update_weights(net, traces, trace_decay if turn else 0.0, errors)

            apply_play(board, side, buffers.plays[play_index], APPLY)
            for k in range(MAX_STEPS):
                fingerprint = mix_bits(fingerprint + np.uint64(buffers.plays[play_index, k]))
            records[game, _N_TURNS] = turn + 1
            records[game, _FINGERPRINT] = fingerprint
            if is_terminal:
                break
            side = 1 - side
            die1, die2 = roll_dice(dice_state, np.bool_(False))
