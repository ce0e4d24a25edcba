"""Winston's learning of structures from examples and near misses."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from lib._validation.parameters import check_flag
from lib.symbolic.facts import Facts
from lib.symbolic.terms import Term, show

MAX_PARTS = 8  # every way to pair up the parts is tried
Scene = str | Iterable[Term]


class NearMissLearner:
    """A structural concept description, updated after each example or near miss.

    Parameters
    ----------
    example : str or iterable of tuples
        Facts about a first example, of up to eight parts. Later scenes have as many.
    kinds : mapping, optional
        The broader kind of each kind, such as ``{"brick": "block"}``. A fact like ``brick(a)``
        then gives a part's kind, which must always fit.

    Attributes
    ----------
    seen, must, must_not : set of facts
        What all examples have shared, what is required, and what is forbidden. They use the first
        example's names for the parts.

    Examples
    --------
    >>> tower = NearMissLearner("cube(a), cube(b), on(a, b)")
    >>> tower.teach("cube(p), cube(q)", False)
    'requires on(a, b)'
    >>> tower.accepts("cube(x), cube(y), on(y, x)")
    True
    """

    def __init__(self, example: Scene, kinds: Mapping[str, str] | None = None) -> None:
        facts = Facts(example)
        self._parent_kinds = dict(kinds or {})
        self._parts = facts.objects
        if not 0 < len(self._parts) <= MAX_PARTS:
            raise ValueError(f"example must have 1 to {MAX_PARTS} parts, not {len(self._parts)}")
        for kind in self._parent_kinds:
            if len(self._list_ancestors(kind)) > len(self._parent_kinds) + 1:
                raise ValueError(f"kinds contains a cycle from {kind!r}")
        self.seen = self._add_ancestor_kinds(facts)
        self.must: set[Term] = set()
        self.must_not: set[Term] = set()
        self._allowed = set(self.seen)

    @property
    def kinds(self) -> set[Term]:
        """The kinds that the parts must have, broader ones included."""
        names = self._parent_kinds.keys() | self._parent_kinds.values()
        return {fact for fact in self.seen if len(fact) == 2 and fact[0] in names}

    def accepts(self, scene: Scene) -> bool:
        """Classify a scene, under the closest matchings of its parts to the description's.

        Parameters
        ----------
        scene : str or iterable of tuples
            The facts about the scene.

        Returns
        -------
        bool
            Whether it satisfies the description.
        """
        required = self.must | self.kinds
        return any(
            required <= matching and not matching & self.must_not
            for matching in self._find_closest_matchings(scene)
        )

    def teach(self, scene: Scene, is_example: bool) -> str:
        """Generalize from an example, or specialize from a near miss.

        Parameters
        ----------
        scene : str or iterable of tuples
            The facts about the scene.
        is_example : bool
            True for a positive example, False for a near miss.

        Returns
        -------
        str
            A description of the change.
        """
        facts = Facts(scene)
        if len(facts.objects) != len(self._parts):
            raise ValueError(f"scene has {len(facts.objects)} parts, not {len(self._parts)}")
        matchings = self._find_closest_matchings(facts)
        if not check_flag("is_example", is_example):
            return self._specialize(matchings)
        matching = matchings[0]
        dropped = self.seen - matchings[0]
        self.seen = self.seen & matching
        self.must = self.must & matching
        self.must_not = self.must_not - matching
        self._allowed = self._allowed | matching
        return _describe_changes(drops=dropped)

    def _specialize(self, matchings: list[set[Term]]) -> str:
        """Add constraints until no matching fits. Similar parts can match in several ways."""
        must = set(self.must)
        must_not = set(self.must_not)
        kinds = self.kinds
        for matching in matchings:
            if not (must | kinds <= matching and matching.isdisjoint(must_not)):
                continue
            if missing := self.seen - matching:
                must |= missing
            elif extra := matching - self._allowed:
                must_not |= extra
            else:
                raise ValueError(
                    "The near miss differs from the examples "
                    "in no fact that can be required or forbidden"
                )
        description = _describe_changes(requires=must - self.must, forbids=must_not - self.must_not)
        self.must = must
        self.must_not = must_not
        return description

    def _find_closest_matchings(self, scene: Scene) -> list[set[Term]]:
        """Return the matchings that differ least from the facts common to all examples."""
        matchings = list(self._iterate_matchings(scene))
        min_distance = min((len(matching ^ self.seen) for matching in matchings), default=0)
        return [matching for matching in matchings if len(matching ^ self.seen) == min_distance]

    def _iterate_matchings(self, scene: Scene) -> Iterator[set[Term]]:
        """Yield the scene under each renaming of its parts to the first example's."""
        facts = Facts(scene)
        if len(facts.objects) == len(self._parts):
            full = self._add_ancestor_kinds(facts)
            for parts in itertools.permutations(self._parts):
                part_names = dict(zip(facts.objects, parts, strict=True))
                yield {(name, *map(part_names.get, arguments)) for name, *arguments in full}

    def _add_ancestor_kinds(self, facts: Facts) -> set[Term]:
        if atoms := [fact for fact in facts if not isinstance(fact, tuple)]:
            raise ValueError(f"each fact must be about some part, but {atoms[0]!r} is not")
        return {
            (kind, *arguments) for name, *arguments in facts for kind in self._list_ancestors(name)
        }

    def _list_ancestors(self, kind: str) -> list[str]:
        ancestors = [kind]
        while ancestors[-1] in self._parent_kinds and len(ancestors) <= len(self._parent_kinds) + 1:
            ancestors.append(self._parent_kinds[ancestors[-1]])
        return ancestors


def _describe_changes(**changes: set[Term]) -> str:
    listed = {verb: ", ".join(sorted(map(show, facts))) for verb, facts in changes.items()}
    return "; ".join(f"{verb} {facts}" for verb, facts in listed.items() if facts) or "nothing"
