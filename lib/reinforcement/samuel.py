"""Samuel's learning by generalization: temporal-difference tuning of a checkers evaluation.

Alpha, which learns, plays against Beta, whose polynomial is fixed during a game.
"""

import abc
import collections
from collections.abc import Iterable

import numpy as np

from lib._random import Seed, generator
from lib._suggestions import describe_unknown_name
from lib._validation.parameters import check_integer, check_number
from lib.games import checkers
from lib.games.checkers import START, TERMS, Player, Position, advantages
from lib.games.checkers.player import MAX_WEIGHT
from lib.games.checkers.terms import TERM_INDICES

# The bounds on the window of a term's moving average.
_MIN_WINDOW = 16
_MAX_WINDOW = 256
_LOSSES_BEFORE_RESET = 3
_MAN_VALUE = 2 * Player.CREDIT


def coefficients(correlations: np.ndarray) -> np.ndarray:
    """Convert correlations to weights that are signed powers of two.

    Parameters
    ----------
    correlations : ndarray of shape (n_terms,)
        Each term's correlation with delta.

    Returns
    -------
    ndarray of shape (n_terms,)
        Magnitude 2**18 for the strongest, and 2**(19 - n) for one n times weaker.
    """
    magnitudes = np.maximum(np.abs(correlations), 1e-9)  # avoids dividing by zero
    n = np.floor(magnitudes.max() / magnitudes)
    weights = np.sign(correlations) * 2.0 ** (19 - n)
    return weights.astype(np.int64)


class _SelfPlayLearner(abc.ABC):
    """Self-play in which Alpha is updated at every move, and Beta copies it after a win."""

    def __init__(self, depth: int, random_state: Seed) -> None:
        self._rng = generator(random_state)
        self._alpha = Player(depth=depth)
        self.beta = Player(depth=depth)
        self.n_games = 0
        self.n_adoptions = 0

    @property
    def alpha(self) -> Player:
        """A player with a copy of Alpha's current polynomial."""
        return Player(self._alpha.weights, self._alpha.depth)

    def play(self, position: Position | str = START, max_plies: int = 100) -> float:
        """Play one game and learn from it. Alpha moves first in every other game.

        Parameters
        ----------
        position : lib.games.checkers.Position or str
            The starting position.
        max_plies : int
            The maximum length of the game. An unfinished game is decided by material.

        Returns
        -------
        float
            Alpha's result: 1 for a win, 1/2 for a draw and 0 for a loss.
        """
        n_remaining = check_integer("max_plies", max_plies)
        is_beta_first = self.n_games % 2 == 1
        if is_beta_first:
            segment = checkers.play(
                self.beta, self._alpha, position, max_plies=1, random_state=self._rng
            )
            position = segment.positions[-1]
            n_remaining -= 1
            result = 1 - segment.result

        # Each segment is Alpha's move and Beta's reply.
        previous_position = None
        while n_remaining > 0:
            n_plies = min(n_remaining, 2)
            segment = checkers.play(
                self._alpha, self.beta, position, max_plies=n_plies, random_state=self._rng
            )
            if previous_position is not None and len(segment.scores):
                self._update_weights(previous_position, int(segment.scores[0]))
            previous_position = segment.positions[0]
            position = segment.positions[-1]
            n_remaining -= 2
            if n_remaining <= 0 or len(segment.scores) < 2:
                result = segment.result
                break
        self._record_result(result)
        return result

    @abc.abstractmethod
    def _update_weights(self, position: Position, backed_up_score: int) -> None:
        """Learn from Alpha's previous position, and the score backed up at its current turn."""

    def _record_result(self, result: float) -> None:
        self.n_games += 1
        if result == 1:
            self.beta = self.alpha
            self.n_adoptions += 1


class GeneralizationLearner(_SelfPlayLearner):
    """Samuel's self-play learner, which sets each weight from a correlation.

    Each active term has a moving average of the agreement between its sign and the sign of
    *delta*: the score that Alpha's search now backs up, minus the static score at Alpha's previous
    turn. Beta adopts Alpha's polynomial whenever Alpha wins. After three losses without a win,
    Alpha's leading term is set to zero. The details follow recollection of the paper, not its text.

    Parameters
    ----------
    terms : iterable of str
        The candidate terms, by default all 38. Their order is shuffled.
    n_active_terms : int
        The number of terms in the polynomial at a time. The others wait in a reserve queue.
    replacement_threshold : int or None
        A term goes to the back of the queue once it has had the weakest correlation this many
        times. With None, no term is replaced.
    depth : int
        The number of plies that both sides search.
    random_state : int, Generator or None
        Seeds the order of the terms, and breaks ties between moves.

    Attributes
    ----------
    beta : Player
        The last polynomial that won a game as Alpha. At first it counts material only.
    n_games : int
        The number of games played.
    n_adoptions : int
        The number of times that Beta copied Alpha.
    n_replacements : int
        The number of terms sent to the reserve.

    References
    ----------
    Samuel (1959). Some studies in machine learning using the game of checkers. IBM Journal of
    Research and Development 3.

    Examples
    --------
    >>> learner = GeneralizationLearner(random_state=0)
    >>> results = [learner.play() for _ in range(2)]
    >>> max(map(abs, learner.alpha.weights.values())) == 2**18
    True
    """

    def __init__(
        self,
        terms: Iterable[str] = tuple(TERMS),
        n_active_terms: int = 16,
        replacement_threshold: int | None = 32,
        depth: int = 3,
        random_state: Seed = None,
    ) -> None:
        names = list(dict.fromkeys([terms] if isinstance(terms, str) else terms))
        for name in names:
            if name not in TERMS:
                raise ValueError(describe_unknown_name("term", str(name), TERMS))
        if check_integer("n_active_terms", n_active_terms) > len(names):
            raise ValueError(
                f"n_active_terms is {n_active_terms}, but there are only {len(names)} terms"
            )
        if replacement_threshold is not None:
            check_integer("replacement_threshold", replacement_threshold)
        super().__init__(depth, random_state)
        self._replacement_threshold = replacement_threshold
        term_indices = self._rng.permutation([TERM_INDICES[name] for name in names])
        self._active_terms = term_indices[:n_active_terms]
        self._reserve_terms = collections.deque(term_indices[n_active_terms:])
        # Each of these has an entry for each active term.
        self._correlations = np.zeros(n_active_terms)
        self._update_counts = np.zeros(n_active_terms, int)
        self._weakest_counts = np.zeros(n_active_terms, int)
        self._n_losses = 0
        self.n_replacements = 0

    @property
    def correlations(self) -> dict[str, float]:
        """Each active term's correlation with delta."""
        names = list(TERMS)
        return {
            names[term]: float(correlation)
            for term, correlation in zip(self._active_terms, self._correlations, strict=True)
        }

    def _update_weights(self, position: Position, backed_up_score: int) -> None:
        """Learn from Alpha's previous position and the score just backed up."""
        delta = backed_up_score - self._alpha.score(position)
        mean_weight = np.abs(self._alpha._weights).sum() / len(self._active_terms)
        if abs(delta) <= mean_weight:
            return
        x = advantages(position)[self._active_terms]
        agreement = np.sign(x) * np.sign(delta)
        is_nonzero = x != 0
        self._update_counts[is_nonzero] += 1
        N = np.minimum(np.maximum(self._update_counts, _MIN_WINDOW), _MAX_WINDOW)
        change = (agreement - self._correlations) / N
        self._correlations[is_nonzero] += change[is_nonzero]
        self._replace_weakest_term()
        self._set_weights()

    def _replace_weakest_term(self) -> None:
        """Count one mark against the weakest term, and replace it if it reaches the threshold."""
        weakest = np.abs(self._correlations).argmin()
        self._weakest_counts[weakest] += 1
        if self._reserve_terms and self._weakest_counts[weakest] == self._replacement_threshold:
            self._reserve_terms.append(self._active_terms[weakest])
            self._active_terms[weakest] = self._reserve_terms.popleft()
            self._correlations[weakest] = 0
            self._update_counts[weakest] = 0
            self._weakest_counts[weakest] = 0
            self.n_replacements += 1

    def _set_weights(self) -> None:
        """Recompute Alpha's weights from the correlations."""
        weights = np.zeros(len(TERMS), np.int64)
        weights[self._active_terms] = coefficients(self._correlations)
        self._alpha._weights = weights

    def _record_result(self, result: float) -> None:
        super()._record_result(result)
        if result == 1:
            self._n_losses = 0
        elif result == 0:
            self._n_losses += 1
        if self._n_losses == _LOSSES_BEFORE_RESET:  # a perturbation, to escape a local optimum
            strongest = np.abs(self._correlations).argmax()
            self._correlations[strongest] = 0
            self._update_counts[strongest] = 0
            self._n_losses = 0
            self._set_weights()


class GradientLearner(_SelfPlayLearner):
    """Samuel's self-play and delta, with a semi-gradient TD update in place of his correlations.

    This is not his rule. All 38 terms stay active, and no term is reset after losses.

    Parameters
    ----------
    learning_rate : float in (0, 1)
        The step size. If it is too large the weights diverge, until they are clipped at 64 credits.
    depth : int
        The number of plies that both sides search.
    random_state : int, Generator or None
        Breaks ties between moves.

    Attributes
    ----------
    beta : Player
        The last polynomial that won a game as Alpha. At first it counts material only.
    n_games : int
        The number of games played.
    n_adoptions : int
        The number of times that Beta copied Alpha.

    Examples
    --------
    >>> learner = GradientLearner(random_state=0)
    >>> result = learner.play()
    >>> len(learner.alpha.weights) > 16
    True
    """

    def __init__(
        self, learning_rate: float = 3e-5, depth: int = 3, random_state: Seed = None
    ) -> None:
        super().__init__(depth, random_state)
        self._learning_rate = check_number("learning_rate", learning_rate, 0, 1)
        self._weights = np.zeros(len(TERMS))

    def _update_weights(self, position: Position, backed_up_score: int) -> None:
        """Take one gradient step on the squared delta at Alpha's previous position."""
        delta = backed_up_score - self._alpha.score(position)
        # The score of a win would dominate every other update, so clip at one man.
        delta = min(max(delta, -_MAN_VALUE), _MAN_VALUE)
        x = advantages(position)
        self._weights += self._learning_rate * delta * x
        self._weights = self._weights.clip(-MAX_WEIGHT, MAX_WEIGHT)
        self._alpha._weights = self._weights.astype(np.int64)
