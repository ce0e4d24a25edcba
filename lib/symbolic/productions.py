"""Production systems: condition-action rules and the recognize-act cycle."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lib._validation.parameters import check_integer
from lib.symbolic.facts import Facts
from lib.symbolic.search import SearchLimitError
from lib.symbolic.terms import (
    SIZE_LIMIT,
    Term,
    exceeds_size_limit,
    find_variables,
    get_predicate,
    rename_variables,
    show,
    term,
    terms,
)


class Production(NamedTuple):
    """A rule that deletes and adds facts when its conditions match.

    Attributes
    ----------
    name : term
        The name, with any variables as arguments.
    conditions : tuple of terms
        The patterns to match, with a different object for each variable.
    adds, deletes : tuple of terms
        The add list and the delete list.

    Examples
    --------
    >>> rule = production("dry(X)", "wet(X)", delete="wet(X)")
    >>> [str(instance) for instance in rule.instances(Facts("wet(a), wet(b)"))]
    ['dry(a)', 'dry(b)']
    """

    name: Term
    conditions: tuple[Term, ...]
    adds: tuple[Term, ...]
    deletes: tuple[Term, ...]

    def __str__(self) -> str:
        return show(self.name)

    def instances(self, facts: Facts) -> Iterator["Production"]:
        """Instantiate the production in each way that its conditions match.

        Parameters
        ----------
        facts : Facts
            The working memory.

        Yields
        ------
        Production
            A copy with its variables bound.
        """
        for bindings in facts.matches(self.conditions, distinct=True):
            yield Production(*rename_variables(self, bindings))

    def fire(self, facts: Facts) -> Facts:
        """Apply the delete list and then the add list of an instantiated production.

        Parameters
        ----------
        facts : Facts
            The working memory, which is not modified.

        Returns
        -------
        Facts
            The new working memory.
        """
        return Facts([*(fact for fact in facts if fact not in self.deletes), *self.adds])


def production(name: str, when: str, add: str = "", delete: str = "") -> Production:
    """Parse a production.

    Parameters
    ----------
    name : str
        One term.
    when, add, delete : str
        The conditions, the add list and the delete list, as comma-separated terms.

    Returns
    -------
    Production
        The parsed rule.
    """
    rule = Production(term(name), terms(when), terms(add), terms(delete))
    bound = find_variables(tuple(c for c in rule.conditions if get_predicate(c) != ("not", 1)))
    if unbound := [
        v for v in find_variables((rule.name, rule.adds, rule.deletes)) if v not in bound
    ]:
        raise ValueError(f"no condition of {name} gives a value to {', '.join(unbound)}")
    return rule


def run_productions(
    productions: Sequence[Production], facts: str | Iterable[Term], limit: int = 10_000
) -> Iterator[tuple[Production, Facts]]:
    """Fire the first production that would change the facts, until none would.

    This is forward chaining, with conflicts resolved by rule order.

    Parameters
    ----------
    productions : sequence of Production
        The rules, highest priority first.
    facts : str or iterable of terms
        The initial working memory.
    limit : int
        More firings than this raise `SearchLimitError`.

    Yields
    ------
    (Production, Facts)
        Each instance fired, and the working memory after it.

    Examples
    --------
    >>> rule = production("flow(A, B)", "wet(A), pipe(A, B)", add="wet(B)")
    >>> [str(fired) for fired, _ in run_productions([rule], "wet(a), pipe(b, c), pipe(a, b)")]
    ['flow(a, b)', 'flow(b, c)']
    """
    memory = Facts(facts)
    for _ in range(check_integer("limit", limit) + 1):
        conflict_set = (instance for rule in productions for instance in rule.instances(memory))
        fired = next(
            (instance for instance in conflict_set if _would_change(instance, memory)), None
        )
        if fired is None:
            return
        if any(map(exceeds_size_limit, fired.adds)):
            raise SearchLimitError(
                f"A fact grew past {SIZE_LIMIT}. Does a rule feed on its result?"
            )
        memory = fired.fire(memory)
        yield fired, memory
    raise SearchLimitError(
        f"The rules were still firing after {limit:,} cycles, last {fired}. Does one undo another?"
    )


def _would_change(instance: Production, facts: Facts) -> bool:
    return any(fact not in facts for fact in instance.adds) or any(
        fact in facts and fact not in instance.adds for fact in instance.deletes
    )
