"""Michalski's sequential covering: learn a rule, remove the samples that it covers, and repeat."""

import operator
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lib._numerics.scaling import find_constant_columns
from lib._validation.encoding import FeatureEncoder
from lib._validation.estimators import encode_labels, reset_on_fit
from lib._validation.parameters import check_integer, check_number
from lib.symbolic._bitsets import count_intersections, pack_bits

_MAX_THRESHOLDS = 31  # thresholds tried on a numeric column
_RELATIONS = {
    "is": operator.eq,
    "is not": lambda column, value: (column != value) & (column == column),
    "≤": operator.le,
    ">": operator.gt,
}


class Rule(NamedTuple):
    """If all `conditions` hold, predict `label`.

    Attributes
    ----------
    conditions : tuple of str
        The conjunction, in words.
    label : object
        The predicted class.
    n_correct, n_errors : int
        The training samples that the rule decides correctly and incorrectly.

    Examples
    --------
    >>> print(Rule(("age > 16", "hue is red"), "ripe", 40, 2))
    if age > 16 and hue is red then ripe
    """

    conditions: tuple[str, ...]
    label: Any
    n_correct: int
    n_errors: int

    def __str__(self) -> str:
        premise = f"if {' and '.join(self.conditions)} then" if self.conditions else "otherwise"
        return f"{premise} {self.label}"


class _Condition(NamedTuple):
    column: int
    relation: str
    value: float

    def evaluate(self, X: np.ndarray) -> np.ndarray:
        return _RELATIONS[self.relation](X[:, self.column], self.value)


class CoveringClassifier(ClassifierMixin, BaseEstimator):
    """A decision list learned by sequential covering. The first matching rule decides.

    Rules are learned for each class in turn, from the rarest; the majority class is the default. A
    missing value, or a category not seen in training, fails every condition on its column.

    Parameters
    ----------
    beam : int
        The beam width: how many conjunctions of each length to extend. With 1, the search is
        greedy.
    noise : float
        The maximum error rate of a rule on the training samples that it decides.
    min_samples_rule : int
        The minimum number of training samples that a rule must classify correctly.
    categorical_features : "from_dtype", "all", None, or array-like
        The categorical columns, by name, index or mask.

    Attributes
    ----------
    rules_ : list of Rule
        The rules in order. The last has no conditions.
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    Examples
    --------
    >>> from lib.datasets import load_table
    >>> votes = load_table("house_votes")
    >>> print(CoveringClassifier().fit(votes.X, votes.y).rules_[0])
    if physician_fee_freeze is y then republican
    """

    def __init__(
        self,
        beam: int = 5,
        *,
        noise: float = 0.1,
        min_samples_rule: int = 3,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self.beam = beam
        self.noise = noise
        self.min_samples_rule = min_samples_rule
        self.categorical_features = categorical_features

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @reset_on_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the rules.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            The class labels.

        Returns
        -------
        self
            The fitted classifier.
        """
        check_integer("beam", self.beam)
        check_number("noise", self.noise, 0, 0.5, closed=True)
        check_integer("min_samples_rule", self.min_samples_rule)
        self._encoder = FeatureEncoder(self.categorical_features)
        matrix, targets = self._encoder.fit(self, X, y)
        classes, labels = encode_labels(targets)
        matrix = np.asfortranarray(matrix)
        tests = list(self._enumerate_conditions(matrix))
        undecided = pack_bits(np.ones(len(labels), bool))
        coverage = np.reshape(
            [pack_bits(test.evaluate(matrix)) for test in tests], (-1, len(undecided))
        )
        coverage = coverage.astype(np.uint64)

        self._tests: list[list[_Condition]] = []
        self.rules_: list[Rule] = []

        def append_rule(chosen: tuple[int, ...], label: int) -> None:
            covered = undecided & np.bitwise_and.reduce(coverage[list(chosen)])
            members = pack_bits(labels == label)
            counts = count_intersections(covered[None], np.array([members, ~members]))[0].tolist()
            self._tests.append([tests[index] for index in chosen])
            conditions = tuple(map(self._format_condition, self._tests[-1]))
            self.rules_.append(Rule(conditions, classes.tolist()[label], *counts))
            undecided[:] &= ~covered

        *minority_labels, majority_label = np.argsort(np.bincount(labels), kind="stable")
        for label in minority_labels:
            positives_left = pack_bits(labels == label)
            negatives = pack_bits(labels != label)
            while (positives_left & undecided).any():
                sample_sets = np.array([positives_left, negatives]) & undecided
                chosen, inseparable = self._find_best_conjunction(coverage, sample_sets)
                if chosen:
                    append_rule(chosen, label)
                else:  # those samples cannot be separated, but the rest may be
                    positives_left &= ~inseparable
        append_rule((), majority_label)
        self.classes_ = classes
        return self

    def apply(self, X: ArrayLike) -> np.ndarray:
        """Find the rule that decides each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            Indices into `rules_`.
        """
        check_is_fitted(self)
        matrix = np.asfortranarray(self._encoder.transform(self, X))
        rule_indices = np.zeros(len(matrix), int)
        for index, tests in reversed(list(enumerate(self._tests))):
            is_covered = np.ones(len(matrix), bool)
            for test in tests:
                is_covered &= test.evaluate(matrix)
            rule_indices[is_covered] = index
        return rule_indices

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the label of the first rule that matches each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class labels.
        """
        rule_indices = self.apply(X)
        return np.array([rule.label for rule in self.rules_], self.classes_.dtype)[rule_indices]

    def _find_best_conjunction(
        self, coverage: np.ndarray, sample_sets: np.ndarray
    ) -> tuple[tuple[int, ...], np.ndarray]:
        """Beam-search for the conjunction that covers the most positives minus negatives.

        `sample_sets` holds the bitsets of the positives and the negatives. Return the indices of
        the conditions, if any are acceptable, and the positives that the last beam's best member
        covers.
        """
        positives, negatives = np.bitwise_count(sample_sets).sum(axis=1).tolist()
        beam: list[tuple[tuple[int, ...], np.ndarray]] = [((), sample_sets)]
        best: tuple[int, ...] = ()
        best_score = 0
        last_positives = sample_sets[0]
        while beam and len(coverage):
            last_positives = beam[0][1][0]
            counts = count_intersections(np.concatenate([covered for _, covered in beam]), coverage)
            true_positives = counts[::2]
            false_positives = counts[1::2]
            # A condition must exclude some negative, if there are any, so the search ends.
            parent_negatives = np.bitwise_count([covered[1] for _, covered in beam]).sum(axis=1)[
                :, None
            ]
            is_useful = (true_positives >= self.min_samples_rule) & (
                false_positives < np.maximum(parent_negatives, 1)
            )
            scores = np.where(
                is_useful & (false_positives <= self.noise * (true_positives + false_positives)),
                true_positives - false_positives,
                0,
            )
            if scores.max() > best_score:
                parent, test = divmod(int(scores.argmax()), len(coverage))
                best = (*beam[parent][0], test)
                best_score = scores.max()
            parents, tests = np.nonzero(
                is_useful & (true_positives > best_score) & (false_positives > 0)
            )
            p = true_positives[parents, tests]
            n = false_positives[parents, tests]
            # FOIL's information gain ranks the conjunctions to extend.
            gain = p * np.log(p / (p + n) * (positives + negatives) / positives)
            next_beam: dict[bytes, tuple[tuple[int, ...], np.ndarray]] = {}
            for k in np.argsort(-gain, kind="stable"):
                chosen, covered = beam[parents[k]]
                covered = covered & coverage[tests[k]]
                next_beam.setdefault(covered.tobytes(), ((*chosen, tests[k]), covered))
                if len(next_beam) == self.beam:
                    break
            beam = list(next_beam.values())
        return best, last_positives

    def _enumerate_conditions(self, matrix: np.ndarray) -> Iterator[_Condition]:
        for index, column in enumerate(matrix.T):
            if index in self._encoder.categories:
                count = len(self._encoder.categories[index])
                # With two categories, "is not" would duplicate "is".
                relations = ("is", "is not") if count > 2 else ("is",)
                for relation in relations:
                    yield from (_Condition(index, relation, code) for code in range(count))
            elif not find_constant_columns(column[:, None])[0]:
                observed = column[column == column]
                values = np.unique(observed)
                if len(values) > _MAX_THRESHOLDS + 1:
                    quantiles = np.arange(1, _MAX_THRESHOLDS + 2) / (_MAX_THRESHOLDS + 1)
                    values = np.unique(np.quantile(observed, quantiles, method="lower"))
                yield from (
                    _Condition(index, relation, threshold)
                    for threshold in values[:-1]
                    for relation in "≤>"
                )

    def _format_condition(self, test: _Condition) -> str:
        name = getattr(self, "feature_names_in_", {test.column: f"x{test.column}"})[test.column]
        categories = self._encoder.categories.get(test.column)
        value = f"{test.value:.15g}" if categories is None else categories[int(test.value)]
        return f"{name} {test.relation} {value}"
