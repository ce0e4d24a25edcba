"""Backgammon move selection, greedy or by two-ply expectiminimax, and matches between players."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from lib._jit import jit
from lib._random import Seed, draw_seeds
from lib._validation.parameters import check_integer, check_number
from lib.games.backgammon.position import Dice, Position, check_position
from lib.games.backgammon.pubeval import load_score_tables, select_pubeval_play
from lib.games.backgammon.rules import (
    APPLY,
    INITIAL_BOARD,
    MAX_PLAYS,
    N_MEN,
    OFF,
    UNDO,
    PlayBuffers,
    allocate_play_buffers,
    apply_play,
    find_winning_play,
    generate_plays,
    roll_dice,
    score_win,
    start_game,
)
from lib.reinforcement.gammon._kernels import Workspace, evaluate_position, score_plays
from lib.reinforcement.gammon.network import ValueNetwork
from lib.reinforcement.gammon.self_play import MAX_GAMES_PER_CALL, MAX_TURNS


@dataclass(frozen=True)
class TwoPly:
    """A player that averages over the opponent's best reply to each of the 21 distinct rolls.

    This is two-ply expectiminimax search, with forward pruning to the best few moves at one ply.

    Parameters
    ----------
    network : ValueNetwork
        The evaluation function.
    max_candidates : int
        The maximum number of moves to search.
    margin : float
        Only moves within this many points of the best one-ply score are searched.

    Examples
    --------
    >>> player = TwoPly(ValueNetwork(10, random_state=0), max_candidates=2)
    >>> choose(player, Position(), (6, 1)) in Position().moves((6, 1))
    True
    """

    network: ValueNetwork
    max_candidates: int = 4
    margin: float = 0.1

    def __post_init__(self) -> None:
        if not isinstance(self.network, ValueNetwork):
            raise TypeError(f"network must be a backgammon ValueNetwork, not {self.network!r}")
        check_integer("max_candidates", self.max_candidates)
        check_number("margin", self.margin, 0)


Player: TypeAlias = ValueNetwork | TwoPly | str


class _Agent(NamedTuple):
    """Any kind of player with its buffers, as one type, so that each kernel is compiled once."""

    net: Workspace
    pubeval_tables: np.ndarray
    max_candidates: int  # 0 for pubeval, and 1 for a network that does not search
    margin: float
    buffers: PlayBuffers
    reply_buffers: PlayBuffers
    candidate_scores: np.ndarray


def _build_agent(player: Player) -> _Agent:
    margin = 0.0
    if isinstance(player, TwoPly):
        network = player.network
        max_candidates = min(int(player.max_candidates), MAX_PLAYS)
        margin = float(player.margin)
    elif isinstance(player, ValueNetwork):
        network = player
        max_candidates = 1
    elif isinstance(player, str) and player == "pubeval":
        network = ValueNetwork(0, random_state=0)  # a placeholder that is never evaluated
        max_candidates = 0
    else:
        raise TypeError(f"a player must be a ValueNetwork, a TwoPly or 'pubeval', not {player!r}")
    return _Agent(
        net=network._allocate_workspace(),
        pubeval_tables=load_score_tables(),
        max_candidates=max_candidates,
        margin=margin,
        buffers=allocate_play_buffers(),
        reply_buffers=allocate_play_buffers(),
        candidate_scores=np.zeros(MAX_PLAYS),
    )


def choose(player: Player, position: Position, dice: Dice) -> str:
    """Select a player's move. Every player bears off its last man when it can.

    Parameters
    ----------
    player : ValueNetwork, TwoPly or "pubeval"
        The player that has the move.
    position : lib.games.backgammon.Position
        The position before the move.
    dice : tuple of two int
        The roll.

    Returns
    -------
    str
        One of the keys of ``position.moves(dice)``.

    Examples
    --------
    >>> choose("pubeval", Position(), (6, 1))
    '13/7 8/7'
    """
    agent = _build_agent(player)
    board = check_position(position)._board.copy()
    die1, die2 = position._check_dice(dice)
    play_index = _select_play(agent, board, position._side, die1, die2)
    _, selected = position._decode_play(agent.buffers.plays[play_index].tolist())
    # Two plays may lead to one position, which `moves` lists under one name.
    return next(move for move, successor in position.moves(dice).items() if successor == selected)


def match(player: Player, opponent: Player, n_games: int, random_state: Seed = None) -> np.ndarray:
    """Play a series of games between two players, who change colors after each game.

    Parameters
    ----------
    player, opponent : ValueNetwork, TwoPly or "pubeval"
        The two players. `player` has white in the first game.
    n_games : int
        The number of games.
    random_state : int, Generator or None
        Fixes the dice of every game, so that matches with the same seed are paired by game.

    Returns
    -------
    ndarray of shape (n_games,)
        The points that `player` wins in each game: 1 or -1, doubled for a gammon. A game that
        reaches 10,000 turns scores 0.
    """
    agents = _build_agent(player), _build_agent(opponent)
    n_games = check_integer("n_games", n_games)
    seeds = np.array(draw_seeds(random_state, n_games))
    board = INITIAL_BOARD.copy()
    dice_state = np.zeros(1, np.uint64)
    points = np.zeros(n_games, np.int64)
    # The batch size is even, so the colors keep alternating from one batch to the next.
    for start in range(0, n_games, MAX_GAMES_PER_CALL):
        batch = slice(start, start + MAX_GAMES_PER_CALL)
        _play_games(agents, board, dice_state, seeds[batch], points[batch])
    return points


@jit
def _play_games(
    agents: tuple[_Agent, _Agent],
    board: np.ndarray,
    dice_state: np.ndarray,
    seeds: np.ndarray,
    points: np.ndarray,
) -> None:
    """Play one game for each seed, and write the first agent's result to `points`."""
    for game in range(len(seeds)):
        side, die1, die2 = start_game(board, dice_state, seeds[game])
        for _ in range(MAX_TURNS):
            agent_index = (side + game) % 2
            agent = agents[agent_index]
            play_index = _select_play(agent, board, side, die1, die2)
            apply_play(board, side, agent.buffers.plays[play_index], APPLY)
            if board[side, OFF] == N_MEN:
                sign = 1 if agent_index == 0 else -1
                points[game] = sign * score_win(board, side)
                break
            side = 1 - side
            die1, die2 = roll_dice(dice_state, np.bool_(False))


@jit
def _select_play(agent: _Agent, board: np.ndarray, side: int, die1: int, die2: int) -> int:
    """Generate the plays into ``agent.buffers``, and return the index of the agent's choice."""
    n_plays = generate_plays(board, side, die1, die2, agent.buffers)
    plays = agent.buffers.plays
    winning_index = find_winning_play(board, side, plays, n_plays)
    if winning_index >= 0:
        return winning_index
    if n_plays == 1:
        return 0
    if agent.max_candidates == 0:
        return select_pubeval_play(agent.pubeval_tables, board, side, plays, n_plays)
    evaluate_position(agent.net, board, side)
    best_index = score_plays(agent.net, board, side, plays, n_plays)
    if agent.max_candidates == 1:
        return best_index

    # Copy the one-ply scores, which scoring the replies overwrites.
    scores = agent.candidate_scores
    min_score = agent.net.play_scores[best_index] - agent.margin
    n_within_margin = 0
    for index in range(n_plays):
        scores[index] = agent.net.play_scores[index]
        if scores[index] >= min_score:
            n_within_margin += 1
    if n_within_margin <= 1:
        return best_index

    # Search the candidates in order of decreasing one-ply score.
    min_opponent_equity = np.inf
    for _ in range(min(n_within_margin, agent.max_candidates)):
        candidate = 0
        for index in range(n_plays):
            if scores[index] > scores[candidate]:
                candidate = index
        scores[candidate] = -np.inf
        apply_play(board, side, plays[candidate], APPLY)
        opponent_equity = _compute_expected_equity(agent.net, board, 1 - side, agent.reply_buffers)
        apply_play(board, side, plays[candidate], UNDO)
        if opponent_equity < min_opponent_equity:
            best_index = candidate
            min_opponent_equity = opponent_equity
    return best_index


@jit(inline=True)
def _compute_expected_equity(
    net: Workspace, board: np.ndarray, side: int, buffers: PlayBuffers
) -> float:
    """Return the equity of the best play for `side`, averaged over its 36 rolls."""
    evaluate_position(net, board, side)
    total = 0.0
    for die1 in range(1, 7):
        for die2 in range(1, die1 + 1):
            n_plays = generate_plays(board, side, die1, die2, buffers)
            if find_winning_play(board, side, buffers.plays, n_plays) >= 0:
                equity = float(score_win(board, side))
            else:
                equity = net.play_scores[score_plays(net, board, side, buffers.plays, n_plays)]
            # A roll that is not a double occurs in two orders.
            total += equity if die1 == die2 else 2 * equity
    return total / 36
