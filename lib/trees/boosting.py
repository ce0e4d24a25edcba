"""AdaBoost and Breiman's arcing algorithms, which upweight misclassified samples in each round."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._random import Seed, draw_seeds
from lib._validation.arrays import check_shape
from lib._validation.classes import select_classes
from lib._validation.estimators import reset_on_fit
from lib._validation.parameters import check_flag, check_integer, check_number, check_option
from lib.trees._base_learners import Trainer
from lib.trees._ensemble import BaseEnsemble
from lib.trees._inputs import TrainingSet, encode_features
from lib.trees._probabilities import ProbabilisticClassifierMixin
from lib.trees._sampling import draw_weighted_bootstrap
from lib.trees.decision_tree import DecisionTreeClassifier

_ALGORITHMS = ("SAMME", "M1", "arc-x4", "arc-gv")
_MIN_ERROR = 1e-10  # on which a perfect estimator's vote is based
_MIN_LOG_WEIGHT = -60.0
_MAX_RESTARTS = 25
_ROWS_PER_TASK = 4096


class _Round(NamedTuple):
    estimator: Any
    vote: float
    error: float
    sample_weights: np.ndarray | None


class AdaBoostClassifier(ProbabilisticClassifierMixin, BaseEnsemble):
    """AdaBoost, and its relatives, over any classifier.

    Parameters
    ----------
    estimator : classifier, optional
        By default a stump, ``DecisionTreeClassifier(max_depth=1)``. Its ``categorical_features``
        is respected. The weights that it gets sum to the number of samples.
    n_estimators : int
        The maximum number of rounds.
    algorithm : {"SAMME", "M1", "arc-x4", "arc-gv"}
        An estimator of weighted error e gets a vote of log((1 - e) / e) under "M1", and the weights
        of its errors are multiplied by the exponential of that. "SAMME" adds log(n_classes - 1), so
        an estimator need only beat random guessing; with two classes they are the same. "arc-gv"
        subtracts log((1 + r) / (1 - r)) for the minimum training margin r, and caps the vote at 2.
        "arc-x4" gives equal votes, and weights each sample by one plus the fourth power of its
        number of errors.
    learning_rate : float
        Multiplies each vote.
    resample : bool
        Fit each estimator to a draw from the weights, and not to the weights themselves. One that
        is perfect or too poor to earn a vote then resets the weights. Otherwise it ends the fit.
    keep_weights : bool
        Whether to record `sample_weights_`.
    n_jobs : int or None
        Threads within each round; -1 uses every core. The result does not depend on it.
    random_state : int, Generator or None
        Seeds the resampling, and the estimators.

    Attributes
    ----------
    estimators_ : list of classifiers
        One for each round.
    estimator_weights_, estimator_errors_ : ndarray of shape (n_rounds,)
        Each estimator's vote and weighted error.
    sample_weights_ : ndarray of shape (n_rounds, n_samples)
        The weights, summing to one, that each estimator was fitted to.

    References
    ----------
    Freund and Schapire (1997). A decision-theoretic generalization of on-line learning and an
    application to boosting.

    Breiman (1999). Prediction games and arcing algorithms.

    Examples
    --------
    >>> from lib.datasets import make_twonorm
    >>> boosted = AdaBoostClassifier(n_estimators=100, random_state=0).fit(*make_twonorm(300, 0))
    >>> boosted.score(*make_twonorm(3000, 1)) > 0.92
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        algorithm: str = "SAMME",
        learning_rate: float = 1.0,
        resample: bool = False,
        keep_weights: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.algorithm = algorithm
        self.learning_rate = learning_rate
        self.resample = resample
        self.keep_weights = keep_weights
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _get_base_estimator(self) -> Any:
        return DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Boost for `n_estimators` rounds, or until an estimator is perfect or earns no vote.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training samples, which may have missing values.
        y : array-like of shape (n_samples,)
            The class labels or the targets.
        sample_weight : array-like of shape (n_samples,), optional
            The initial weights. By default, all are equal.

        Returns
        -------
        self
        """
        check_integer("n_estimators", self.n_estimators)
        check_option("algorithm", self.algorithm, _ALGORITHMS)
        check_number("learning_rate", self.learning_rate, 0, 1e6)
        check_flag("resample", self.resample)
        check_flag("keep_weights", self.keep_weights)
        data, trainer = self._prepare_training(X, y, sample_weight, use_class_indices=False)
        with parallel.threads(self.n_jobs) as run:
            rounds = self._run_rounds(data, trainer, run)
        if not rounds:
            if self.algorithm == "SAMME":
                requirement = "beat random guessing"
            else:
                requirement = "err on less than half the weight"
            raise ValueError(f"the estimator is too weak to boost: it must {requirement}")
        estimators, votes, errors, sample_weights = zip(*rounds, strict=True)
        self.estimators_ = list(estimators)
        self.estimator_weights_ = np.array(votes)
        self.estimator_errors_ = np.array(errors)
        if self.keep_weights:
            self.sample_weights_ = np.array(sample_weights)
        return self

    def _run_rounds(self, data: TrainingSet, trainer: Trainer, run: parallel.Map) -> list[_Round]:
        is_active = data.weights > 0
        total_weight = max(data.weights.sum(), is_active.sum())
        batches = [data.X[rows] for rows in gen_batches(len(data.y), _ROWS_PER_TASK)]
        attempts_per_round = 1 + _MAX_RESTARTS if self.resample else 1
        wrong_votes = np.zeros(len(data.y))  # for each sample, the votes cast against its class
        total_vote = 0.0
        n_restarts = 0
        rounds = []
        for seed in draw_seeds(self.random_state, self.n_estimators * attempts_per_round):
            max_wrong_votes = wrong_votes[is_active].max()
            if self.algorithm == "arc-x4":
                factors = 1 + wrong_votes**4
            else:
                factors = np.exp((wrong_votes - max_wrong_votes).clip(_MIN_LOG_WEIGHT, 0))
            weights = data.weights * factors
            weights /= weights.sum()

            if self.resample:
                fit_weights = draw_weighted_bootstrap(weights, seed)
            else:
                fit_weights = total_weight * weights
            estimator = trainer.fit_estimator(fit_weights, seed, run=run)
            predict_batch = functools.partial(self._predict_encoded, estimator)
            is_wrong = np.concatenate(run(predict_batch, batches)) != data.y
            error = float(np.where(is_wrong, weights, 0.0).sum())

            min_margin = 1 - 2 * max_wrong_votes / total_vote if total_vote else 0.0
            vote = self._compute_vote(error, data.n_classes, min_margin)
            if vote > 0:
                stored_weights = weights if self.keep_weights else None
                rounds.append(_Round(estimator, vote, error, stored_weights))
                wrong_votes += np.where(is_wrong, vote, 0.0)
                total_vote += vote
                n_restarts = 0
            if self.algorithm != "arc-x4" and (vote <= 0 or error == 0):
                if not self.resample or n_restarts == _MAX_RESTARTS:
                    break
                wrong_votes[:] = 0
                total_vote = 0.0
                n_restarts += 1
            if len(rounds) == self.n_estimators:
                break
        return rounds

    def _compute_vote(self, error: float, n_classes: int, min_margin: float) -> float:
        if self.algorithm == "arc-x4":
            return 1.0
        odds = max(1 - error, _MIN_ERROR) / (error if error > 0 else _MIN_ERROR)
        if self.algorithm == "SAMME":
            odds *= n_classes - 1
        elif self.algorithm == "arc-gv":
            odds = min(odds * (1 - min_margin) / max(1 + min_margin, _MIN_ERROR), math.e**2)
        return self.learning_rate * math.log(odds) if odds > 1 + 1e-9 else 0.0

    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean of the estimators' importances, weighted by their votes."""
        check_is_fitted(self)
        importances = [estimator.feature_importances_ for estimator in self.estimators_]
        return np.average(importances, axis=0, weights=self.estimator_weights_)

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Iterate over `predict_proba` after each round.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        iterator of ndarray of shape (n_samples, n_classes)
        """
        staged_votes = self._accumulate_votes(encode_features(self, X))
        return (votes / total for votes, total in staged_votes)

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Iterate over `decision_function` after each round.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        iterator of ndarray of shape (n_samples,) or (n_samples, n_classes)
        """
        return map(_compute_decision, self.staged_predict_proba(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Iterate over `predict` after each round.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        iterator of ndarray of shape (n_samples,)
        """
        staged_votes = self._accumulate_votes(encode_features(self, X))
        return (select_classes(self.classes_, votes) for votes, _ in staged_votes)

    def staged_score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Iterate over the accuracy after each round.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. By default, all are equal.

        Returns
        -------
        iterator of float
        """
        return (
            accuracy_score(y, predictions, sample_weight=sample_weight)
            for predictions in self.staged_predict(X)
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's fraction of the weighted vote, which is not calibrated.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        *_, (votes, total) = self._accumulate_votes(encode_features(self, X))
        return votes / total

    def decision_function(self, X: Any) -> np.ndarray:
        """Return SAMME's scores: a vote adds 1 to its class and -1 / (n_classes - 1) to the rest.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            For two classes, the second score minus the first.
        """
        return _compute_decision(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the largest fraction of the weighted vote.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        probabilities = self.predict_proba(X)
        return select_classes(self.classes_, probabilities)

    def _accumulate_votes(self, X: Any) -> Iterator[tuple[np.ndarray, float]]:
        """Yield one array of votes, and their total, after each estimator has added to it."""
        pairs = self._pair_with_features()
        weights = check_shape("estimator_weights_", self.estimator_weights_, (len(pairs),))
        votes = np.zeros((X.shape[0], len(self._labels)))
        rows = np.arange(X.shape[0])
        for (estimator, _), weight, total in zip(pairs, weights, weights.cumsum(), strict=True):
            votes[rows, self._predict_encoded(estimator, X)] += weight
            yield votes, total


def _compute_decision(vote_fractions: np.ndarray) -> np.ndarray:
    n_classes = vote_fractions.shape[1]
    scores = (n_classes * vote_fractions - 1) / (n_classes - 1)
    return scores[:, 1] - scores[:, 0] if n_classes == 2 else scores
