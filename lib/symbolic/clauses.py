"""Horn clauses: resolution, inverse resolution, subsumption and least general generalization."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from lib._validation.parameters import check_integer
from lib.symbolic.facts import Facts
from lib.symbolic.search import StepBudget
from lib.symbolic.terms import (
    Bindings,
    Term,
    check_term,
    find_variables,
    generate_variable_names,
    get_predicate,
    is_variable,
    match_pattern,
    rename_variables,
    show,
    substitute,
    term,
    terms,
    unify,
)

MAX_COMPARISONS = 200_000  # a second or two


class Clause(NamedTuple):
    """A Horn clause: `head` is true if all of `body` is.

    Attributes
    ----------
    head : term
        The conclusion.
    body : tuple of terms
        The conditions. A fact has none.

    Examples
    --------
    >>> print(Clause(("mortal", "X"), (("human", "X"),)))
    mortal(X) :- human(X)
    """

    head: Term
    body: tuple[Term, ...] = ()

    def __str__(self) -> str:
        return f"{show(self.head)} :- {show(*self.body)}" if self.body else show(self.head)

    def __repr__(self) -> str:
        return f"clause({str(self)!r})"

    def normalize(self) -> "Clause":
        """Remove repeated conditions, and rename the variables A, B, C and so on.

        Returns
        -------
        Clause
            An equivalent clause.
        """
        head, body = rename_variables(
            self, dict(zip(find_variables(self), generate_variable_names(), strict=False))
        )
        return Clause(head, tuple(dict.fromkeys(body)))

    def standardize_apart(self, suffix: object) -> "Clause":
        """Rename the variables so that no parsed clause can share them.

        Parameters
        ----------
        suffix : object
            Appended to each variable's name, after an apostrophe.

        Returns
        -------
        Clause
            An equivalent clause.
        """
        return Clause(
            *rename_variables(self, {name: f"{name}'{suffix}" for name in find_variables(self)})
        )


def clause(text: str | Clause) -> Clause:
    """Parse a Horn clause.

    Parameters
    ----------
    text : str or Clause
        Such as ``"mortal(X) :- human(X)"``, where ``:-`` means "if". A `Clause` is only validated.

    Returns
    -------
    Clause
        The parsed clause.
    """
    if isinstance(text, Clause):
        for literal in (text.head, *text.body):
            check_term(literal)
        return text
    head, _, body = str(text).strip().removesuffix(".").partition(":-")
    return Clause(term(head), terms(body))


def resolve(lemma: str | Clause, rule: str | Clause) -> Iterator[Clause]:
    """Resolve the head of `lemma` with each condition of `rule` that unifies with it.

    Parameters
    ----------
    lemma, rule : str or Clause
        The parent clauses.

    Yields
    ------
    Clause
        Each resolvent.

    Examples
    --------
    >>> list(resolve(clause("human(socrates)"), clause("mortal(X) :- human(X)")))
    [clause('mortal(socrates)')]
    """
    lemma = clause(lemma).standardize_apart("lemma")
    rule = clause(rule)
    for index, condition in enumerate(rule.body):
        if (bindings := unify(lemma.head, condition)) is not None:
            body = rule.body[:index] + lemma.body + rule.body[index + 1 :]
            yield Clause(*substitute((rule.head, body), bindings)).normalize()


def invert(known: str | Clause, conclusion: str | Clause) -> Iterator[Clause]:
    """Find by inverse resolution the clauses that resolve with `known` to give `conclusion`.

    They are as specific as can be: no constant is turned into a variable. Over 200,000
    comparisons of conditions raise `SearchLimitError`.

    Parameters
    ----------
    known, conclusion : str or Clause
        One parent clause, and the resolvent.

    Yields
    ------
    Clause
        Each candidate for the other parent.

    Examples
    --------
    >>> list(invert(clause("human(socrates)"), clause("mortal(socrates)")))
    [clause('mortal(socrates) :- human(socrates)')]
    """
    known = clause(known).standardize_apart("known")
    conclusion = clause(conclusion)
    conditions = conclusion.body
    budget = StepBudget("invert", MAX_COMPARISONS)

    def remove_conditions(used: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(condition for condition in conditions if condition not in used)

    # Absorption: `known` was the lemma, so its head replaces its body.
    for bindings in _iterate_matches(known.body, conditions, {}, budget):
        head, body = rename_variables(known, bindings)
        yield Clause(conclusion.head, (head, *remove_conditions(body))).normalize()
    # Identification: `known` was the rule, so the missing clause supplies one of its conditions.
    if (head_bindings := match_pattern(known.head, conclusion.head, {})) is not None:
        for index, condition in enumerate(known.body):
            if get_predicate(condition) == ("not", 1):  # no clause concludes a `not`
                continue
            others = known.body[:index] + known.body[index + 1 :]
            for bindings in _iterate_matches(others, conditions, head_bindings, budget):
                yield Clause(
                    rename_variables(condition, bindings),
                    remove_conditions(rename_variables(others, bindings)),
                ).normalize()


def subsumes(
    general: str | Clause, specific: str | Clause, *, limit: int = MAX_COMPARISONS
) -> bool:
    """Test whether `general` theta-subsumes `specific`, which is NP-complete.

    The test is NP-complete. Over `limit` comparisons of conditions raise `SearchLimitError`.

    Parameters
    ----------
    general, specific : str or Clause
        The clauses to compare.
    limit : int
        More comparisons of conditions than this raise `SearchLimitError`.

    Returns
    -------
    bool
        Whether a substitution maps the head of `general` to that of `specific`, and its body into
        that of `specific`.
    """
    budget = StepBudget("subsumes", check_integer("limit", limit))
    return _test_subsumption(clause(general), clause(specific), budget)


def least_general(
    first: str | Clause, second: str | Clause, reduce: bool = True, *, limit: int = MAX_COMPARISONS
) -> Clause:
    """Compute the least general generalization of two clauses.

    This is the most specific clause that subsumes both.

    Parameters
    ----------
    first, second : str or Clause
        Clauses whose heads have the same predicate.
    reduce : bool
        Whether to remove redundant conditions.
    limit : int
        More comparisons than this, in pairing and reducing conditions, raise `SearchLimitError`.

    Returns
    -------
    Clause
        The generalization.

    Examples
    --------
    >>> least_general(clause("dies(plato) :- man(plato)"), clause("dies(zeno) :- man(zeno)"))
    clause('dies(A) :- man(A)')
    """
    first = clause(first)
    second = clause(second)
    if get_predicate(first.head) != get_predicate(second.head):
        raise ValueError(
            f"the heads of first ({first}) and second ({second}) have different predicates"
        )
    budget = StepBudget("least_general", check_integer("limit", limit))
    budget.spend(len(first.body) * len(second.body))
    names: dict[tuple[Term, Term], str] = {}

    def anti_unify(a: Term, b: Term) -> Term:
        if isinstance(a, tuple) and get_predicate(a) == get_predicate(b):
            return tuple(map(anti_unify, a, b))
        return a if a == b and not is_variable(a) else names.setdefault((a, b), f"V{len(names)}")

    pairs = itertools.product(first.body, second.body)
    body = dict.fromkeys(
        anti_unify(a, b) for a, b in pairs if _get_signed_predicate(a) == _get_signed_predicate(b)
    )
    result = Clause(anti_unify(first.head, second.head), tuple(body))
    if not reduce:
        return result.normalize()
    for condition in reversed(result.body):
        shorter = Clause(result.head, tuple(other for other in result.body if other != condition))
        if _test_subsumption(result, shorter, budget):
            result = shorter
    return result.normalize()


def _test_subsumption(general: Clause, specific: Clause, budget: StepBudget) -> bool:
    if (bindings := match_pattern(general.head, specific.head, {})) is None:
        return False
    return next(_iterate_matches(general.body, specific.body, bindings, budget), None) is not None


def _iterate_matches(
    patterns: tuple[Term, ...], conditions: tuple[Term, ...], bindings: Bindings, budget: StepBudget
) -> Iterator[Bindings]:
    """Yield each binding that maps every pattern into `conditions`. `not` is a plain functor."""
    budget.spend(len(conditions))
    has_wildcard = any(is_variable(get_predicate(pattern)[0]) for pattern in patterns)

    def quote_literal(literal: Term) -> Term:
        # A plain literal stays as it is, so that `Facts` can index it by its arguments.
        is_plain = isinstance(literal, tuple) and get_predicate(literal) != ("not", 1)
        return literal if is_plain and not has_wildcard else ("<quoted>", literal)

    return Facts(map(quote_literal, conditions)).matches(
        [*map(quote_literal, patterns)], bindings, budget=budget
    )


def _get_signed_predicate(condition: Term) -> Term:
    """Return a condition's predicate, which for ``not p`` includes that of `p`."""
    result = get_predicate(condition)
    return (result, _get_signed_predicate(condition[1])) if result == ("not", 1) else result
