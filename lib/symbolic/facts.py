"""An indexed database of facts that answers conjunctive queries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from lib.symbolic.search import StepBudget
from lib.symbolic.terms import (
    Bindings,
    Term,
    check_term,
    find_variables,
    get_predicate,
    match_pattern,
    rename_variables,
    show,
    terms,
)


class Facts:
    """A fixed collection of facts, in the order given.

    Parameters
    ----------
    facts : str, or iterable of tuples such as ``("parent", "ann", "bob")``
        In a tuple any hashable value can name an object. In a query, though, a string that begins
        with a capital is a variable, so pass such a name in `bindings`.

    Examples
    --------
    >>> family = Facts("parent(ann, bob), parent(bob, cy), parent(bob, di)")
    >>> [bindings["Z"] for bindings in family.matches("parent(ann, Y), parent(Y, Z)")]
    ['cy', 'di']
    """

    def __init__(self, facts: str | Iterable[Term]) -> None:
        self._facts = dict.fromkeys(
            terms(facts) if isinstance(facts, str) else map(_check_arguments, facts)
        )
        self._by_predicate: dict[Term, list[Term]] = defaultdict(list)
        self._by_argument: dict[Term, list[Term]] = defaultdict(list)
        for fact in self._facts:
            if isinstance(fact, str) and not fact.isidentifier():
                raise ValueError(f"give facts as one string, or as tuples; {fact!r} is neither")
            self._by_predicate[get_predicate(fact)].append(fact)
            for argument in dict.fromkeys(fact[1:] if isinstance(fact, tuple) else ()):
                self._by_argument[argument].append(fact)

    def __iter__(self) -> Iterator[Term]:
        return iter(self._facts)

    def __contains__(self, fact: Term) -> bool:
        return fact in self._facts

    def __len__(self) -> int:
        return len(self._facts)

    def __repr__(self) -> str:
        return f"Facts({show(*self)!r})"

    @property
    def objects(self) -> list[Term]:
        """Everything that is an argument of a fact."""
        return list(self._by_argument)

    def about(self, argument: Term) -> Sequence[Term]:
        """Look up the facts that mention an object.

        Parameters
        ----------
        argument : term
            The object.

        Returns
        -------
        sequence of terms
            The facts that have it as an argument.
        """
        return self._by_argument.get(argument, ())

    def matches(
        self,
        query: str | Sequence[Term],
        bindings: Bindings | None = None,
        distinct: bool = False,
        *,
        budget: StepBudget | None = None,
    ) -> Iterator[Bindings]:
        """Find each binding of the variables that makes every pattern of `query` a fact.

        ``not p`` holds if nothing matches `p`, given the patterns before it.

        Parameters
        ----------
        query : str or sequence of terms
            A conjunction of patterns.
        bindings : dict, optional
            Variables that are already bound.
        distinct : bool
            Whether different variables must be bound to different objects.
        budget : StepBudget, optional
            Charged one step for each fact that is tried.

        Yields
        ------
        dict
            A value for each variable.
        """
        patterns = terms(query) if isinstance(query, str) else query
        # Depth first, with an iterator for each pattern, so that a long query needs no recursion.
        stack = [iter([bindings or {}])]
        while stack:
            bound = next(stack[-1], None)
            if bound is None:
                stack.pop()
            elif distinct and len(set(bound.values())) < len(bound):
                continue
            elif len(stack) > len(patterns):
                yield bound
            else:
                stack.append(self._match_pattern(patterns[len(stack) - 1], bound, budget))

    def _match_pattern(
        self, pattern: Term, bindings: Bindings, budget: StepBudget | None
    ) -> Iterator[Bindings]:
        if get_predicate(pattern) == ("not", 1):
            if next(self._match_pattern(check_term(pattern)[1], bindings, budget), None) is None:
                yield bindings
            return
        for fact in self._find_candidates(pattern, bindings):
            if budget:
                budget.spend()
            extended = match_pattern(pattern, fact, bindings)
            if extended is not None:
                yield extended

    def _find_candidates(self, pattern: Term, bindings: Bindings) -> Sequence[Term]:
        """Return the shortest index entry that contains every fact matching `pattern`."""
        arguments = pattern[1:] if isinstance(pattern, tuple) else ()
        ground_arguments = (
            rename_variables(a, bindings)
            for a in arguments
            if bindings.keys() >= set(find_variables(a))
        )
        return min(
            [
                self._by_predicate.get(get_predicate(pattern), ()),
                *map(self.about, ground_arguments),
            ],
            key=len,
        )


def _check_arguments(fact: Term) -> Term:
    for argument in fact if isinstance(fact, tuple) else ():
        if isinstance(argument, tuple):
            check_term(argument)
    return fact
