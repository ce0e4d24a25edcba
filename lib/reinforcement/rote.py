"""Samuel's rote learning: a persistent transposition table of backed-up checkers scores."""

from collections.abc import Mapping

import numpy as np

from lib.games.checkers import Game, Player, Position
from lib.games.checkers.position import get_state
from lib.games.checkers.search import SCORE, TABLE_WIDTH, find_slot


class RoteLearner(Player):
    """A checkers `Player` that scores a leaf from its table of earlier searches when it can.

    A stored score was itself backed up from `depth` plies further on, so each use adds that many
    plies to the search. Samuel's program discarded rarely used records; this one keeps all.

    Parameters
    ----------
    weights : dict, optional
        Integer coefficients for some of `TERMS`. By default the player counts material only.
    depth : int
        The number of plies to search, from 1 to 30.

    References
    ----------
    Samuel (1959). Some studies in machine learning using the game of checkers. IBM Journal of
    Research and Development 3.

    Examples
    --------
    >>> from lib.games.checkers import play
    >>> learner = RoteLearner({"MOB": 2**16})
    >>> learner.remember(play(learner, learner, max_plies=10))
    >>> learner.n_records, learner.recall(Position()) is None
    (10, False)
    """

    def __init__(self, weights: Mapping[str, int] | None = None, depth: int = 3) -> None:
        super().__init__(weights, depth)
        self._n_records = 0

    @property
    def n_records(self) -> int:
        """The number of stored positions."""
        return self._n_records

    def recall(self, position: Position | str) -> int | None:
        """Look up the stored score of a position.

        Parameters
        ----------
        position : lib.games.checkers.Position or str
            A position, or its FEN string.

        Returns
        -------
        int or None
            The score for the side to move, or None if the position is not stored.
        """
        state = get_state(position)
        if not self._n_records:
            return None
        record = self._table[find_slot(state, self._table)]
        is_empty = record[0] == 0
        return None if is_empty else int(record[SCORE])

    def remember(self, game: Game) -> None:
        """Store every position of a game with its backed-up score, replacing any older score.

        Parameters
        ----------
        game : Game
            A game, as `lib.games.checkers.play` returns it.
        """
        if not isinstance(game, Game):
            raise ValueError(f"game must be a Game, as play returns it, not {game!r}")
        max_records = self._n_records + len(game.scores)
        if 2 * max_records > len(self._table):  # a load factor of at most 1/2 keeps probes short
            self._resize_table(4 * max_records)
        self._insert_records(game._record[:-1, :TABLE_WIDTH])

    def _resize_table(self, capacity: int) -> None:
        is_occupied = self._table[:, 0] != 0
        records = self._table[is_occupied]
        self._table = np.zeros((capacity, TABLE_WIDTH), np.int64)
        self._n_records = 0
        self._insert_records(records)

    def _insert_records(self, records: np.ndarray) -> None:
        for record in records.tolist():
            state = tuple(record[:SCORE])
            row = find_slot(state, self._table)
            if not self._table[row, 0]:
                self._n_records += 1
            self._table[row] = record
