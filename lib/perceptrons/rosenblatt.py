"""Rosenblatt's randomly wired perceptron: sensory points, association units and responses."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lib._jit import jit
from lib._random import Seed, generator
from lib._validation.arrays import check_shape
from lib._validation.classes import check_classes
from lib._validation.estimators import encode_labels, reset_on_fit, validate_data
from lib._validation.parameters import check_integer, check_option


class RandomPerceptron(ClassifierMixin, BaseEstimator):
    """A fixed random layer of threshold units, each of which votes for one response.

    A sensory point is lit where `X` is positive. The association units are assigned in turn to
    the responses, one for each class, and a response's units are its *source set*. The response
    whose active units have the most value wins; a tie goes to the class that sorts first.

    Parameters
    ----------
    n_units : int
        Association units; at least one for each class.
    reinforcement : {"alpha", "gamma", "bivalent", "correction"}
        "alpha" adds 1 to the value of each active unit of the right response. "gamma" also takes
        that gain back evenly from the whole source set. "bivalent" lets the machine answer, adds 1
        to the active units of that response if it is right and -1 if not, and divides the opposite
        among the other responses. "correction" acts only on a wrong answer, adding 1 to the active
        units of the right response and -1 to those of the one given.
    n_excitatory, n_inhibitory : int
        Each unit's links of each sign, from points drawn at random with replacement.
    threshold : int
        A unit is active when its lit excitatory links outnumber its lit inhibitory ones by this.
    max_iter : int
        The maximum number of epochs under "correction"; the other rules run one. None shuffles.
    random_state : int, Generator or None
        Seeds the wiring.

    Attributes
    ----------
    wiring_ : ndarray of shape (n_features, n_units)
        Excitatory less inhibitory links.
    responses_, values_ : ndarray of shape (n_units,)
        The index of each unit's class, and the value that it has learned.

    References
    ----------
    F. Rosenblatt (1958). The perceptron: a probabilistic model for information storage and
    organization in the brain. Psychological Review 65(6), 386-408.

    Examples
    --------
    >>> X, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> RandomPerceptron(reinforcement="correction", random_state=0).fit(X, xor).score(X, xor)
    1.0
    """

    def __init__(
        self,
        n_units: int = 1000,
        *,
        reinforcement: str = "gamma",
        n_excitatory: int = 5,
        n_inhibitory: int = 5,
        threshold: int = 2,
        max_iter: int = 100,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.reinforcement = reinforcement
        self.n_excitatory = n_excitatory
        self.n_inhibitory = n_inhibitory
        self.threshold = threshold
        self.max_iter = max_iter
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # it sees only the signs of its inputs
        return tags

    @reset_on_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Wire the units at random, then reinforce them from values of zero.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The class labels.

        Returns
        -------
        self
        """
        self._check_parameters()
        stimuli, targets = validate_data(self, X, y)
        classes, labels = encode_labels(targets)
        units = check_integer("n_units", self.n_units, len(classes))
        self.wiring_ = self._draw_wiring(stimuli.shape[1])
        self.responses_ = np.arange(units) % len(classes)
        self.values_ = np.zeros(units)
        self._reinforce_units(self._compute_activity(stimuli), labels, len(classes))
        self.classes_ = classes
        self._n_classes = len(classes)
        return self

    def activity(self, X: ArrayLike) -> np.ndarray:
        """Return which association units each sample activates.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of bool, of shape (n_samples, n_units)
        """
        check_is_fitted(self, "classes_")
        return self._compute_activity(validate_data(self, X, reset=False))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the response whose active units have the most value.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        is_active = self.activity(X)
        values = check_shape("values_", self.values_, is_active.shape[1:])
        classes = check_classes(self.classes_, self._n_classes)
        return classes[_predict_responses(is_active, values, len(classes))]

    def _check_parameters(self) -> None:
        rules = ("alpha", "gamma", "bivalent", "correction")
        check_option("reinforcement", self.reinforcement, rules)
        check_integer("n_inhibitory", self.n_inhibitory, 0)
        check_integer("max_iter", self.max_iter)
        check_integer("n_excitatory", self.n_excitatory)
        if check_integer("threshold", self.threshold, 0) > self.n_excitatory:
            raise ValueError("threshold exceeds n_excitatory, so no unit could ever fire")

    def _draw_wiring(self, n_points: int) -> np.ndarray:
        rng = generator(self.random_state)
        units = np.arange(self.n_units)
        wiring = np.zeros((n_points, self.n_units), np.float32)
        for sign in [1] * self.n_excitatory + [-1] * self.n_inhibitory:
            wiring[rng.integers(n_points, size=self.n_units), units] += sign
        return wiring

    def _compute_activity(self, stimuli: np.ndarray) -> np.ndarray:
        wiring = check_shape("wiring_", self.wiring_, (stimuli.shape[1], None), np.float32)
        return (stimuli > 0).astype(np.float32) @ wiring >= self.threshold

    def _reinforce_units(self, is_active: np.ndarray, labels: np.ndarray, n_responses: int) -> None:
        self.n_iter_ = 1
        if self.reinforcement == "bivalent":
            _run_epoch(is_active, labels, self.values_, n_responses, True)
        elif self.reinforcement == "correction":
            while (
                _run_epoch(is_active, labels, self.values_, n_responses, False)
                and self.n_iter_ < self.max_iter
            ):
                self.n_iter_ += 1
        else:  # the response is forced, so the order of the samples does not matter
            for response in range(n_responses):
                gains = is_active[labels == response, response::n_responses].sum(axis=0)
                cost = gains.mean() if self.reinforcement == "gamma" else 0
                self.values_[response::n_responses] = gains - cost


@jit(callee=True)
def _find_winning_response(is_active: np.ndarray, values: np.ndarray, n_responses: int) -> int:
    winner = 0
    max_total = -np.inf
    for response in range(n_responses):
        total = 0.0
        for unit in range(response, len(values), n_responses):
            total += is_active[unit] * values[unit]
        if total > max_total:
            winner = response
            max_total = total
    return winner


@jit(allocates=True)
def _predict_responses(is_active: np.ndarray, values: np.ndarray, n_responses: int) -> np.ndarray:
    predictions = np.empty(len(is_active), np.int64)
    for sample in range(len(is_active)):
        predictions[sample] = _find_winning_response(is_active[sample], values, n_responses)
    return predictions


@jit
def _run_epoch(
    is_active: np.ndarray,
    labels: np.ndarray,
    values: np.ndarray,
    n_responses: int,
    is_bivalent: bool,
) -> int:
    """Predict each sample and reinforce `values` in place. Return the number of mistakes."""
    n_mistakes = 0
    for sample in range(len(is_active)):
        prediction = _find_winning_response(is_active[sample], values, n_responses)
        label = labels[sample]
        if prediction != label:
            n_mistakes += 1
        reward = 1.0 if prediction == label else -1.0
        for response in range(n_responses):
            if is_bivalent:
                change = reward if response == prediction else -reward / (n_responses - 1)
            elif prediction != label and response in (label, prediction):
                change = 1.0 if response == label else -1.0
            else:
                change = 0.0
            if change:
                for unit in range(response, len(values), n_responses):
                    values[unit] += change * is_active[sample, unit]
    return n_mistakes
