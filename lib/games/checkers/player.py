"""Checkers players that use minimax search, and games and matches between them."""

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from lib._random import Seed, generator
from lib._suggestions import describe_unknown_name
from lib._validation.parameters import check_flag, check_integer
from lib.games.checkers import search
from lib.games.checkers._move_generation import STATE_SIZE, allocate_move_lists, generate_moves
from lib.games.checkers.position import START, Position, check_depth, get_state
from lib.games.checkers.terms import TERM_INDICES, TERMS

MAX_WEIGHT = 2**26  # keeps every polynomial far below the score of a win


class Choice(NamedTuple):
    """The position after the best move, its backed-up score, and the number of nodes visited."""

    position: Position
    score: int
    visited: int


class Player:
    """Minimax search with a linear evaluation function, Samuel's scoring polynomial.

    The search goes `depth` plies, and further while a capture is pending. A leaf scores `CREDIT`
    for each unit of material (2 for a man, 3 for a king) plus the weighted `advantages`, or
    ``-WIN`` if the side to move has lost. Each ply of distance moves that score one unit toward 0.

    Parameters
    ----------
    weights : dict, optional
        Integer coefficients for some of `TERMS`, at most 2**26 in magnitude. By default the
        player counts material only.
    depth : int
        From 1 to 30. One move's search cannot be interrupted.
    prune : bool
        Whether to use alpha-beta pruning, which changes only the time taken.

    References
    ----------
    Samuel (1959). Some studies in machine learning using the game of checkers. IBM Journal of
    Research and Development 3.

    Examples
    --------
    >>> Player({"CENT": 2**18}).choose("B:W14,22,K30:B1,9").position
    Position('W:WK30:B1,25')
    """

    CREDIT = search.CREDIT
    WIN = search.WIN

    def __init__(
        self, weights: Mapping[str, int] | None = None, depth: int = 3, *, prune: bool = True
    ) -> None:
        self._weights = _build_weight_vector(weights)
        self._depth = check_depth(depth, 1)
        self._should_prune = check_flag("prune", prune)
        # A transposition table that the search reads at its leaves. Only a rote learner fills it.
        self._table = np.zeros((0, search.TABLE_WIDTH), np.int64)

    @property
    def weights(self) -> dict[str, int]:
        """The non-zero coefficients, by decreasing magnitude."""
        items = zip(TERMS, self._weights.tolist(), strict=False)
        nonzero_items = [(name, weight) for name, weight in items if weight]
        return dict(sorted(nonzero_items, key=lambda item: -abs(item[1])))

    @property
    def depth(self) -> int:
        """The number of plies searched in a quiet position."""
        return self._depth

    def score(self, position: Position | str) -> int:
        """Evaluate a position statically, with no search.

        Parameters
        ----------
        position : Position or str
            A position, or its FEN string.

        Returns
        -------
        int
            The polynomial's value for the side to move.
        """
        term_values = np.empty(len(TERMS), np.int64)
        return search.compute_static_score(get_state(position), self._weights, term_values)

    def choose(self, position: Position | str, random_state: Seed = 0) -> Choice:
        """Search for the best move.

        Parameters
        ----------
        position : Position or str
            A position in which the side to move has a move.
        random_state : int, Generator or None
            Breaks ties between moves.

        Returns
        -------
        Choice
            A named tuple of the `position` after the move, its backed-up `score`, and the number
            of positions `visited`.
        """
        game = play(self, self, position, max_plies=1, random_state=random_state)
        if not len(game.scores):
            raise ValueError(f"the game is over: {game.positions[0].turn} has no move")
        return Choice(game.positions[1], int(game.scores[0]), int(game.visited[0]))

    def _get_search_settings(self) -> search.SearchSettings:
        return self._depth, self._should_prune, self._weights, self._table


def _build_weight_vector(weights: Mapping[str, int] | None) -> np.ndarray:
    """Return `weights` in the order of `TERMS`, or an empty array if there are none."""
    if not isinstance(weights, Mapping | None):
        raise ValueError(f"weights must map names of terms to integers, not {weights!r}")
    if not weights:
        return np.zeros(0, np.int64)
    vector = np.zeros(len(TERMS), np.int64)
    for name, weight in weights.items():
        if name not in TERMS:
            raise ValueError(describe_unknown_name("term", str(name), TERMS))
        if check_integer(f"the weight of {name}", weight, -MAX_WEIGHT) > MAX_WEIGHT:
            raise ValueError(f"the weight of {name} must be at most {MAX_WEIGHT}, not {weight}")
        vector[TERM_INDICES[name]] = weight
    return vector


class Game:
    """The record of a game, as `play` returns it.

    Parameters
    ----------
    record : ndarray of shape (n_plies + 1, 6)
        For each position, its four bitboard fields, its score and the positions visited.

    Attributes
    ----------
    scores : ndarray of shape (n_plies,)
        For each ply, the mover's backed-up score.
    visited : ndarray of shape (n_plies,)
        For each ply, the number of positions that the search visited.

    Examples
    --------
    >>> game = play(Player(), Player(), "B:W14:B9")
    >>> game.moves, game.result
    (['9x18'], 1.0)
    """

    def __init__(self, record: np.ndarray) -> None:
        self._record = record
        self.scores = record[:-1, search.SCORE]
        self.visited = record[:-1, search.N_VISITED]

    @functools.cached_property
    def positions(self) -> list[Position]:
        """Every position, the first and last included."""
        states = self._record[:, :STATE_SIZE].tolist()
        return [Position._from_state(tuple(state)) for state in states]

    @property
    def moves(self) -> list[str]:
        """The moves, in notation such as "11-15"."""
        return [
            next(move for move, successor in before.moves().items() if successor == after)
            for before, after in itertools.pairwise(self.positions)
        ]

    @property
    def result(self) -> float:
        """1, 1/2 or 0 for the side that moved first. An unfinished game is decided by material."""
        state = tuple(self._record[-1, :STATE_SIZE].tolist())
        pieces, opponent, kings, _ = state
        if generate_moves(state, allocate_move_lists(1)[0]):
            material = 2 * pieces.bit_count() + (pieces & kings).bit_count()
            opponent_material = 2 * opponent.bit_count() + (opponent & kings).bit_count()
            mover_result = float(1 + np.sign(material - opponent_material)) / 2
        else:
            mover_result = 0.0
        is_first_to_move = len(self.scores) % 2 == 0
        return mover_result if is_first_to_move else 1 - mover_result


def play(
    first: Player,
    second: Player,
    position: Position | str = START,
    *,
    max_plies: int = 100,
    random_state: Seed = 0,
) -> Game:
    """Play one game between two players.

    Parameters
    ----------
    first, second : Player
        The player that has the move in `position`, and its opponent.
    position : Position or str
        The starting position.
    max_plies : int
        The game stops after this many plies, or when a side cannot move.
    random_state : int, Generator or None
        Breaks ties between moves.

    Returns
    -------
    Game
        The positions, scores and result.
    """
    for name, player in (("first", first), ("second", second)):
        if not isinstance(player, Player):
            raise ValueError(f"{name} must be a checkers Player, not {player!r}")
    max_plies = check_integer("max_plies", max_plies)
    record = np.zeros((max_plies + 1, search.RECORD_WIDTH), np.int64)
    record[0, :STATE_SIZE] = get_state(position)
    buffers = search.allocate_search_buffers(max(first.depth, second.depth))
    players = first._get_search_settings(), second._get_search_settings()
    seed = generator(random_state).bit_generator.random_raw() >> 2  # fits in an int64
    n_plies = search.play_game(record, players, seed, buffers)
    return Game(record[: n_plies + 1])


def match(
    player: Player,
    opponent: Player,
    starts: Iterable[Position | str],
    *,
    max_plies: int = 100,
    random_state: Seed = 0,
) -> np.ndarray:
    """Play two games from each starting position, with `player` taking each side once.

    Parameters
    ----------
    player, opponent : Player
        The two players.
    starts : iterable of Position or str
        The starting positions.
    max_plies : int
        The maximum length of a game. An unfinished game is decided by material.
    random_state : int, Generator or None
        Breaks ties between moves.

    Returns
    -------
    ndarray of shape (n_starts,)
        The fraction of the points that `player` wins from each starting position.
    """
    if isinstance(starts, str | Position):
        raise ValueError(f"starts must be a list of positions, not the one position {starts!r}")
    rng = generator(random_state)
    fractions = []
    for start in starts:
        game = play(player, opponent, start, max_plies=max_plies, random_state=rng)
        reversed_game = play(opponent, player, start, max_plies=max_plies, random_state=rng)
        fractions.append((game.result + 1 - reversed_game.result) / 2)
    return np.array(fractions)
