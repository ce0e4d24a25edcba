"""Inductive logic programming: top-down beam search for clauses, given background facts."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lib._validation.parameters import check_integer, check_number
from lib.symbolic.clauses import Clause
from lib.symbolic.facts import Facts
from lib.symbolic.search import SearchLimitError
from lib.symbolic.terms import (
    Term,
    check_term,
    generate_variable_names,
    get_predicate,
    match_pattern,
    show,
    term,
)

Body = tuple[Term, ...]  # a variable is its position in a row
Row = tuple[Term, ...]  # an object for each variable
Rows = dict[Term, list[Row]]  # for each example, the ways that a body fits it
Candidate = tuple[Body, Rows, Rows]  # with the positives and the negatives that it covers

_ROW_CACHE_SIZE = 20_000  # many bodies share a row


class Learned(NamedTuple):
    """The result of `learn_clauses`.

    Attributes
    ----------
    clauses : list of Clause
        The learned definition.
    unexplained : list of terms
        The positive examples that no clause covers.
    tried : int
        The number of clause bodies evaluated.

    Examples
    --------
    >>> result = learn_clauses("p(a), p(b)", "p(c)", "q(a), q(b)")
    >>> result.clauses, result.unexplained
    ([clause('p(A) :- q(A)')], [])
    """

    clauses: list[Clause]
    unexplained: list[Term]
    tried: int


def covers(clauses: Iterable[Clause], example: Term, facts: str | Iterable[Term]) -> bool:
    """Test whether some clause derives an example, with a different object for each variable.

    Parameters
    ----------
    clauses : iterable of Clause
        The hypothesis.
    example : str or term
        A ground fact.
    facts : str or iterable of terms
        The background knowledge.

    Returns
    -------
    bool
        Whether the example is covered.
    """
    example = term(example) if isinstance(example, str) else check_term(example)
    background = facts if isinstance(facts, Facts) else Facts(facts)
    for rule in clauses:
        bindings = match_pattern(rule.head, example, {})
        if bindings is None:
            continue
        if next(background.matches(rule.body, bindings, distinct=True), None) is not None:
            return True
    return False


def learn_clauses(
    positives: str | Iterable[Term],
    negatives: str | Iterable[Term],
    facts: str | Iterable[Term],
    *,
    max_length: int = 4,
    beam: int | None = 20,
    noise: float = 0.0,
    min_positives: int = 2,
    limit: int = 5_000_000,
) -> Learned:
    """Learn clauses by sequential covering that derive the positives and not the negatives.

    A clause grows by taking a fact about an object that it already mentions, and turning the fact's
    objects into variables. Different variables stand for different objects. The best clause has
    the most new positives minus negatives, and then the fewest conditions.

    Parameters
    ----------
    positives, negatives : str or iterable of terms
        The examples. All have the same predicate, and none names an object twice.
    facts : str or iterable of terms
        The background knowledge. Every argument is an object, so write a property as
        ``short(car)``, not ``length(car, short)``.
    max_length : int
        The maximum number of conditions in a clause.
    beam : int or None
        How many clauses of each length to extend. None extends all that could still be best.
    noise : float
        The maximum fraction of negatives among the examples that a clause covers.
    min_positives : int
        The minimum number of new positives that a clause must cover.
    limit : int
        Holding more variable bindings than this at once raises `SearchLimitError`.

    Returns
    -------
    Learned
        The clauses, the uncovered positives and the search effort.

    Examples
    --------
    >>> facts = "parent(ann, bob), parent(bob, cy), parent(cy, di)"
    >>> learn_clauses("child(bob, ann), child(di, cy)", "child(bob, cy), child(cy, ann)", facts)[0]
    [clause('child(A, B) :- parent(B, A)')]
    """
    uncovered = list(Facts(positives))
    negative_examples = list(Facts(negatives))
    background = Facts(facts)
    name, arity = _check_target(uncovered, negative_examples, background)
    search = _BeamSearch(
        background,
        check_integer("max_length", max_length),
        None if beam is None else check_integer("beam", beam),
        check_number("noise", noise, 0, 1, closed=True),
        check_integer("min_positives", min_positives),
        check_integer("limit", limit),
    )
    clauses = []
    while best := search.find_best_body(uncovered, negative_examples):
        indexed_body, covered = best
        names = list(
            itertools.islice(generate_variable_names(), arity + sum(map(len, indexed_body)))
        )
        body = tuple(
            (relation, *(names[index] for index in indices)) for relation, *indices in indexed_body
        )
        clauses.append(Clause((name, *names[:arity]), body))
        uncovered = [example for example in uncovered if example not in covered]
    return Learned(clauses, uncovered, search.tried)


def _check_target(positives: list[Term], negatives: list[Term], facts: Facts) -> tuple[str, int]:
    if not positives or not negatives:
        raise ValueError("both positive and negative examples are needed")
    target = get_predicate(positives[0])
    for example in positives + negatives:
        if get_predicate(example) != target or not 0 < len(set(example[1:])) == target[1]:
            raise ValueError(
                f"{show(example)} must be like {show(positives[0])}: the same predicate, over one "
                "or more different objects"
            )
    if any(get_predicate(fact) == target for fact in facts):
        raise ValueError(f"facts must not hold {target[0]}, which is what is to be learned")
    return target


class _BeamSearch:
    def __init__(
        self,
        facts: Facts,
        max_length: int,
        beam: int | None,
        noise: float,
        min_positives: int,
        limit: int,
    ) -> None:
        self.max_length = max_length
        self.beam = beam
        self.noise = noise
        self.min_positives = min_positives
        self.limit = limit
        self.tried = 0
        self._get_conditions = functools.lru_cache(_ROW_CACHE_SIZE)(
            functools.partial(_list_conditions, facts)
        )

    def find_best_body(
        self, positives: list[Term], negatives: list[Term]
    ) -> tuple[Body, Rows] | None:
        """Return the best acceptable body, and the positives that it covers."""
        positive_rows, negative_rows = (
            {e: [e[1:]] for e in examples} for examples in (positives, negatives)
        )
        level: Iterable[Candidate] = [((), positive_rows, negative_rows)]
        best = None
        best_score = 0
        for _ in range(self.max_length):
            refinements = sorted(
                self._refine_bodies(level, best_score), key=lambda c: len(c[2]) - len(c[1])
            )
            for body, positive_rows, negative_rows in refinements:
                is_acceptable = len(negative_rows) <= self.noise * (
                    len(positive_rows) + len(negative_rows)
                )
                if is_acceptable and len(positive_rows) - len(negative_rows) > best_score:
                    best = (body, positive_rows)
                    best_score = len(positive_rows) - len(negative_rows)
            # A longer body covers no more positives, so the others can never win.
            level = itertools.islice(
                _drop_permutations([c for c in refinements if len(c[1]) > best_score]), self.beam
            )
        return best

    def _refine_bodies(self, level: Iterable[Candidate], best_score: int) -> Iterator[Candidate]:
        """Yield each body with one more condition that covers over `best_score` positives."""
        n_rows = 0
        min_positives = max(self.min_positives, best_score + 1)
        for body, positive_rows, negative_rows in level:
            positive_extensions: dict[Term, Rows] = defaultdict(lambda: defaultdict(list))
            for example, rows in positive_rows.items():
                for row in rows:
                    for condition, extended_row in self._get_conditions(row):
                        positive_extensions[condition][example].append(extended_row)
            new = [condition for condition in positive_extensions if condition not in body]
            self.tried += len(new)
            negative_extensions: dict[Term, Rows] = {
                condition: defaultdict(list)
                for condition in new
                if len(positive_extensions[condition]) >= min_positives
            }
            for example, rows in negative_rows.items() if negative_extensions else ():
                for row in rows:
                    for condition, extended_row in self._get_conditions(row):
                        if condition in negative_extensions:
                            negative_extensions[condition][example].append(extended_row)
            for condition, extensions in negative_extensions.items():
                n_rows += sum(
                    map(len, [*positive_extensions[condition].values(), *extensions.values()])
                )
                if n_rows > self.limit:
                    raise SearchLimitError(
                        f"Clauses of {len(body) + 1} conditions fit the examples in over "
                        f"{self.limit:,} ways. Lower max_length or beam."
                    )
                yield (*body, condition), positive_extensions[condition], extensions


def _list_conditions(facts: Facts, row: Row) -> list[tuple[Term, Row]]:
    """Return each fact about an object in `row` as a condition, with the extended row."""
    conditions = []
    for fact in dict.fromkeys([fact for argument in row for fact in facts.about(argument)]):
        extended_row = tuple(dict.fromkeys(row + fact[1:]))
        conditions.append(((fact[0], *map(extended_row.index, fact[1:])), extended_row))
    return conditions


def _drop_permutations(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Skip a body that is an earlier one in another order, and so fits the same objects."""
    visited = set()
    for body, positive_rows, negative_rows in candidates:
        coverage = [
            (e, frozenset(map(frozenset, rows)))
            for e, rows in (positive_rows | negative_rows).items()
        ]
        key = frozenset(coverage), tuple(sorted(str(condition[0]) for condition in body))
        if key not in visited:
            visited.add(key)
            yield body, positive_rows, negative_rows
