"""Comparison training: pairwise learning to rank from an expert's moves, as in Neurogammon."""

import math

import numpy as np

from lib._jit import jit
from lib._random import Seed, draw_seeds
from lib._validation.parameters import check_integer, check_number
from lib.games.backgammon.pubeval import load_score_tables, select_pubeval_play
from lib.games.backgammon.rules import (
    APPLY,
    INITIAL_BOARD,
    UNDO,
    PlayBuffers,
    allocate_play_buffers,
    apply_play,
    find_winning_play,
    generate_plays,
    roll_dice,
    start_game,
)
from lib.reinforcement.gammon._kernels import (
    N_OUTPUTS,
    PAYOFF,
    Traces,
    Workspace,
    allocate_traces,
    compute_equity,
    evaluate_position,
    score_plays,
    update_weights,
)
from lib.reinforcement.gammon.network import ValueNetwork

LOGIT_SCALE = 8.0  # scores lie in (-3, 3), and their difference must express near certainty

_MAX_SAMPLES_PER_CALL = 50_000  # then the kernel returns to Python, so that Ctrl-C works
_TIE_TOLERANCE = 1e-6  # two plays that reach one position may differ in score by rounding


class ExpertMoves:
    """A data set of positions and rolls from pubeval's self-play, labeled with its moves.

    Forced moves and those that end a game show no preference, and are omitted.

    Parameters
    ----------
    n_samples : int
        The number of positions.
    random_state : int, Generator or None
        Seeds the dice.

    Examples
    --------
    >>> samples = ExpertMoves(100, random_state=0)
    >>> len(samples)
    100
    >>> ComparisonNetwork(10, random_state=0).agrees(samples).shape
    (100,)
    """

    def __init__(self, n_samples: int, random_state: Seed = None) -> None:
        n_samples = check_integer("n_samples", n_samples)
        self._boards = np.zeros((n_samples, *INITIAL_BOARD.shape), np.int8)
        # The side to move, the two dice, and the index of the expert's play.
        self._decisions = np.zeros((n_samples, 4), np.int64)
        seeds = np.array(draw_seeds(random_state, n_samples))
        tables = load_score_tables()
        board = INITIAL_BOARD.copy()
        buffers = allocate_play_buffers()
        dice_state = np.zeros(1, np.uint64)
        for start in range(0, n_samples, _MAX_SAMPLES_PER_CALL):
            batch = slice(start, start + _MAX_SAMPLES_PER_CALL)
            boards = self._boards[batch]
            decisions = self._decisions[batch]
            _collect_samples(tables, board, buffers, dice_state, seeds[batch], boards, decisions)

    def __len__(self) -> int:
        return len(self._decisions)


class ComparisonNetwork(ValueNetwork):
    """A value network trained to score the expert's move above any other from the same roll.

    Two copies with shared weights score two moves, a and b. The probability that the expert prefers
    a is modeled as ``sigmoid(8 * (score(a) - score(b)))``, with scores for the side that moves.
    Only differences between scores are meaningful.

    Parameters
    ----------
    hidden : int
        The number of hidden units. With 0, the inputs feed the outputs directly.
    extra_features : bool
        Whether to add the nine hand-crafted features of `Position.inputs` to the 198 raw inputs.
    random_state : int, Generator or None
        Seeds the initial weights, the order of the samples and the alternative moves.

    References
    ----------
    Tesauro (1989). Connectionist learning of expert preferences by comparison training. Advances
    in Neural Information Processing Systems 1.

    Examples
    --------
    >>> network = ComparisonNetwork(10, random_state=0)
    >>> test_set = ExpertMoves(500, random_state=1)
    >>> initial_accuracy = network.agrees(test_set).mean()
    >>> network.train(ExpertMoves(5000, random_state=0), n_epochs=5)
    >>> bool(network.agrees(test_set).mean() > initial_accuracy + 0.2)
    True
    """

    def train(self, samples: ExpertMoves, n_epochs: int = 1, *, learning_rate: float = 0.1) -> None:
        """Continue training by stochastic gradient descent on the pairwise log loss.

        Each epoch visits the samples in random order, and compares the expert's move in each with
        one random alternative.

        Parameters
        ----------
        samples : ExpertMoves
            The training set.
        n_epochs : int
            The number of passes over the training set.
        learning_rate : float
            The step size.
        """
        learning_rate = check_number("learning_rate", learning_rate, 0, 100)
        n_samples = len(_check_samples(samples))
        net = self._allocate_workspace()
        traces = allocate_traces(net)
        buffers = allocate_play_buffers()
        errors = np.zeros(N_OUTPUTS, np.float32)
        # The kernel applies plays to the boards, and other threads may be using `samples`.
        boards = samples._boards.copy()
        for _ in range(check_integer("n_epochs", n_epochs)):
            order = self._rng.permutation(n_samples)
            uniform_draws = self._rng.random(n_samples)
            for start in range(0, n_samples, _MAX_SAMPLES_PER_CALL):
                batch = slice(start, start + _MAX_SAMPLES_PER_CALL)
                _train_on_pairs(
                    net,
                    traces,
                    buffers,
                    errors,
                    boards,
                    samples._decisions,
                    order[batch],
                    uniform_draws[batch],
                    learning_rate,
                )

    def agrees(self, samples: ExpertMoves) -> np.ndarray:
        """Test whether the network ranks the expert's move first in each sample.

        Parameters
        ----------
        samples : ExpertMoves
            The test set.

        Returns
        -------
        ndarray of bool, of shape (n_samples,)
            True where no move scores higher than the expert's.
        """
        is_correct = np.zeros(len(_check_samples(samples)), bool)
        net = self._allocate_workspace()
        boards = samples._boards.copy()
        _compare_with_expert(net, allocate_play_buffers(), boards, samples._decisions, is_correct)
        return is_correct


def _check_samples(samples: ExpertMoves) -> ExpertMoves:
    if not isinstance(samples, ExpertMoves):
        raise TypeError(f"samples must be an ExpertMoves, not {samples!r}")
    return samples


@jit
def _collect_samples(
    tables: np.ndarray,
    board: np.ndarray,
    buffers: PlayBuffers,
    dice_state: np.ndarray,
    seeds: np.ndarray,
    boards: np.ndarray,
    decisions: np.ndarray,
) -> None:
    """Play pubeval against itself until `boards` and `decisions` are full."""
    n_collected = 0
    while n_collected < len(decisions):
        side, die1, die2 = start_game(board, dice_state, seeds[n_collected])
        while n_collected < len(decisions):
            n_plays = generate_plays(board, side, die1, die2, buffers)
            if find_winning_play(board, side, buffers.plays, n_plays) >= 0:
                break
            play_index = select_pubeval_play(tables, board, side, buffers.plays, n_plays)
            if n_plays > 1:
                for index in np.ndindex(board.shape):
                    boards[n_collected][index] = board[index]
                for column, value in enumerate((side, die1, die2, play_index)):
                    decisions[n_collected, column] = value
                n_collected += 1
            apply_play(board, side, buffers.plays[play_index], APPLY)
            side = 1 - side
            die1, die2 = roll_dice(dice_state, np.bool_(False))


@jit
def _train_on_pairs(
    net: Workspace,
    traces: Traces,
    buffers: PlayBuffers,
    errors: np.ndarray,
    boards: np.ndarray,
    decisions: np.ndarray,
    order: np.ndarray,
    uniform_draws: np.ndarray,
    learning_rate: float,
) -> None:
    """Take a gradient step for each sample in `order`. Its uniform draw selects the alternative."""
    for i in range(len(order)):
        board = boards[order[i]]
        side, die1, die2, expert_index = decisions[order[i]]
        n_plays = generate_plays(board, side, die1, die2, buffers)
        other_index = (expert_index + 1 + int(uniform_draws[i] * (n_plays - 1))) % n_plays
        margin = _evaluate_play(net, board, side, buffers.plays[expert_index])
        margin -= _evaluate_play(net, board, side, buffers.plays[other_index])
        # The step is proportional to the probability of the wrong preference. `PAYOFF` is white's.
        side_sign = 1 - 2 * side
        step_size = learning_rate * side_sign / (1 + math.exp(LOGIT_SCALE * margin))
        # The alternative was evaluated last, so lower its score first, then raise the expert's.
        for sign in (-1, 1):
            if sign == 1:
                _evaluate_play(net, board, side, buffers.plays[expert_index])
            for k in range(N_OUTPUTS):
                errors[k] = sign * step_size * PAYOFF[k]
            # With a trace decay of zero, this is plain backpropagation.
            update_weights(net, traces, 0.0, errors)


@jit(inline=True)
def _evaluate_play(net: Workspace, board: np.ndarray, side: int, play: np.ndarray) -> float:
    """Run a forward pass on the position after `play`, and return its equity for `side`."""
    apply_play(board, side, play, APPLY)
    evaluate_position(net, board, 1 - side)
    apply_play(board, side, play, UNDO)
    return compute_equity(net.y, 0, side)


@jit
def _compare_with_expert(
    net: Workspace,
    buffers: PlayBuffers,
    boards: np.ndarray,
    decisions: np.ndarray,
    is_correct: np.ndarray,
) -> None:
    """Write to `is_correct` whether the expert's play has the highest score in each sample."""
    for i in range(len(decisions)):
        side, die1, die2, expert_index = decisions[i]
        n_plays = generate_plays(boards[i], side, die1, die2, buffers)
        evaluate_position(net, boards[i], side)
        best_index = score_plays(net, boards[i], side, buffers.plays, n_plays)
        scores = net.play_scores
        is_correct[i] = scores[expert_index] >= scores[best_index] - _TIE_TOLERANCE
