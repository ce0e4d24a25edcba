"""Mitchell's candidate elimination, over conjunctions of attribute values."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from lib._validation.parameters import check_flag, check_integer
from lib.symbolic.search import SearchLimitError

Conjunction = frozenset[tuple[Hashable, Any]]


class EmptyVersionSpaceError(ValueError):
    """No conjunction fits all the examples."""


class VersionSpace:
    """Every conjunction that fits the examples so far, held by its two boundaries.

    A conjunction is a frozenset of (attribute, value) tests, all of which an example must pass.

    Parameters
    ----------
    first : mapping from attribute to value
        A positive example.
    limit : int
        The maximum size of the general boundary. It can double with each example.

    Attributes
    ----------
    specific : frozenset
        The one most specific conjunction that fits.
    general : list of frozenset
        The most general ones.

    Examples
    --------
    >>> space = VersionSpace({"shape": "ball", "size": "big"})
    >>> space.update({"shape": "cube", "size": "big"}, False)
    >>> space.predict({"shape": "ball", "size": "small"}) is None
    True
    >>> space.update({"shape": "ball", "size": "small"}, True)
    >>> space.converged, dict(space.specific)
    (True, {'shape': 'ball'})
    """

    def __init__(self, first: Mapping[Hashable, Any], limit: int = 5000) -> None:
        self._attributes = list(dict(first))
        self._limit = check_integer("limit", limit)
        self.specific = self._convert_to_tests(first)
        self.general: list[Conjunction] = [frozenset()]

    @property
    def converged(self) -> bool:
        """Whether only one conjunction is left."""
        return self.general == [self.specific]

    def update(self, example: Mapping[Hashable, Any], is_positive: bool) -> None:
        """Eliminate the hypotheses that misclassify an example. On an error, nothing changes.

        Parameters
        ----------
        example : mapping from attribute to value
            The training example.
        is_positive : bool
            Its label.
        """
        passed = self._convert_to_tests(example)
        specific = self.specific
        if check_flag("is_positive", is_positive):
            specific &= passed
            general = [hypothesis for hypothesis in self.general if hypothesis <= passed]
        else:
            consistent = [hypothesis for hypothesis in self.general if not hypothesis <= passed]
            specializations = [
                hypothesis | {test}
                for hypothesis in self.general
                if hypothesis <= passed
                for test in self._sort_tests(specific - passed)
            ]
            general = consistent + [
                hypothesis
                for hypothesis in specializations
                if not any(other <= hypothesis for other in consistent)
            ]
        if not general:
            raise EmptyVersionSpaceError(
                f"No conjunction fits {dict(example)} labelled {is_positive} and the earlier "
                "examples too. A label is wrong, or the concept is not a conjunction of these "
                "attributes."
            )
        if len(general) > self._limit:
            raise SearchLimitError(
                f"The general boundary would have {len(general):,} members, and limit is "
                f"{self._limit:,}. Give the positive examples first."
            )
        self.specific = specific
        self.general = general

    def predict(self, example: Mapping[Hashable, Any]) -> bool | None:
        """Classify an example by the unanimous vote of the remaining hypotheses.

        Parameters
        ----------
        example : mapping from attribute to value
            The example.

        Returns
        -------
        bool or None
            The label, or None if the hypotheses disagree.
        """
        passed = self._convert_to_tests(example)
        if self.specific <= passed:
            return True
        return None if any(hypothesis <= passed for hypothesis in self.general) else False

    def __iter__(self) -> Iterator[Conjunction]:
        """Every remaining conjunction, the most general first. There can be exponentially many."""
        tests = self._sort_tests(self.specific)
        for size in range(len(tests) + 1):
            for chosen in map(frozenset, itertools.combinations(tests, size)):
                if any(hypothesis <= chosen for hypothesis in self.general):
                    yield chosen

    def _sort_tests(self, tests: Conjunction) -> Sequence[tuple[Hashable, Any]]:
        return sorted(tests, key=lambda test: self._attributes.index(test[0]))

    def _convert_to_tests(self, example: Mapping[Hashable, Any]) -> Conjunction:
        import pandas as pd

        example = dict(example)
        if example.keys() != set(self._attributes):
            raise ValueError(
                f"example needs the attributes {self._attributes}, not {list(example)}"
            )
        if unknown := [name for name, value in example.items() if pd.isna(value) is True]:
            raise ValueError(f"the value of {unknown[0]!r} is missing")
        return frozenset(example.items())
