"""Backward chaining over Horn clauses (SLD resolution), and explanation-based generalization."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from lib._validation.parameters import check_integer
from lib.symbolic.clauses import Clause, clause
from lib.symbolic.search import SearchLimitError
from lib.symbolic.terms import (
    SIZE_LIMIT,
    Bindings,
    Term,
    exceeds_size_limit,
    find_variables,
    get_predicate,
    is_variable,
    show,
    substitute,
    term,
    unify,
)

MAX_DEPTH = 100
_HINT = "Does a rule call itself before it has made progress?"


class Proof(NamedTuple):
    """A proof tree.

    Attributes
    ----------
    goal : term
        The statement proved.
    rule : Clause or None
        The clause applied, or None for a computed test or a negation.
    parts : tuple of Proof
        A proof of each of the clause's conditions.

    Examples
    --------
    >>> Theory([clause("wet :- rain"), clause("rain")]).prove("wet").rule
    clause('wet :- rain')
    """

    goal: Term
    rule: Clause | None
    parts: tuple["Proof", ...] = ()

    def __str__(self) -> str:
        lines = []
        pending = [(self, 0)]
        while pending:
            proof, depth = pending.pop()
            lines.append("  " * depth + show(proof.goal))
            pending.extend((part, depth + 1) for part in reversed(proof.parts))
        return "\n".join(lines)

    def generalized(self) -> Clause:
        """Derive a rule from the proof by explanation-based generalization.

        The rule's conditions are the tests at the leaves.

        Returns
        -------
        Clause
            The rule that covers every goal with a proof of this structure.
        """
        suffixes = itertools.count()
        bindings: Bindings = {}
        tests: list[Term] = []

        def replay_proof(proof: Proof, goal: Term) -> None:
            if proof.rule is None:
                tests.append(goal)
                return
            rule = proof.rule.standardize_apart(next(suffixes))
            bindings.update(unify(rule.head, goal, bindings) or {})
            for part, condition in zip(proof.parts, rule.body, strict=True):
                replay_proof(part, condition)

        replay_proof(self, "Goal")
        return Clause(*substitute(("Goal", tuple(tests)), bindings)).normalize()

    def _apply_bindings(self, bindings: Bindings) -> "Proof":
        parts = tuple(part._apply_bindings(bindings) for part in self.parts)
        return Proof(substitute(self.goal, bindings), self.rule, parts)


class Theory:
    """Clauses from which goals are proved depth first, in the order written, as in Prolog.

    Parameters
    ----------
    clauses : str with one clause to a line, or iterable of `Clause`
        The condition ``not p`` holds if `p` cannot be proved.
    tests : mapping from a name to a Python function, optional
        Predicates that are computed from their arguments, which must be bound by then.
    limit : int
        The maximum clauses tried for one goal. Past it, or 100 levels deep, or at a goal of over
        10,000 symbols, the search raises `SearchLimitError`.

    Attributes
    ----------
    tried : int
        How many clauses have been tried for the latest goal.

    Examples
    --------
    >>> theory = Theory([clause("human(socrates)"), clause("mortal(X) :- human(X)")])
    >>> print(theory.prove("mortal(Who)"))
    mortal(socrates)
      human(socrates)
    """

    def __init__(
        self,
        clauses: str | Iterable[Clause],
        tests: Mapping[str, Callable[..., bool]] | None = None,
        limit: int = 100_000,
    ) -> None:
        if isinstance(clauses, str):
            clauses = [clause(line) for line in clauses.splitlines() if line.strip()]
        self.clauses = tuple(clauses)
        self.tests = dict(tests or {})
        self.limit = check_integer("limit", limit)
        self.tried = 0
        self._clauses_by_head: dict[Term, list[Clause]] = defaultdict(list)
        for rule in self.clauses:
            if not isinstance(rule, Clause):
                raise ValueError(f"clauses must be one string, or each a Clause, not {rule!r}")
            if is_variable(rule.head):
                raise ValueError(f"the head of `{rule}` is a variable; names begin in lower case")
            self._clauses_by_head[get_predicate(rule.head)].append(clause(rule))

    def proofs(self, goal: str | Term) -> Iterator[Proof]:
        """Enumerate the proofs of a goal.

        Parameters
        ----------
        goal : str or term
            The goal, which may have variables.

        Yields
        ------
        Proof
            Each proof, with its variables bound.
        """
        if isinstance(goal, Clause):
            raise ValueError(f"a goal is a term, such as {show(goal.head)!r}, not a Clause")
        self.tried = 0
        goals = (term(goal) if isinstance(goal, str) else goal,)
        try:
            for bindings, (proof,) in self._prove_conjunction(goals, {}, 0, itertools.count()):
                yield proof._apply_bindings(bindings)
        except RecursionError:  # long bodies use up Python's stack before the depth is reached
            raise SearchLimitError(f"The proof grew too deep to follow. {_HINT}") from None

    def prove(self, goal: str | Term) -> Proof | None:
        """Find the first proof of a goal.

        Parameters
        ----------
        goal : str or term
            The goal, which may have variables.

        Returns
        -------
        Proof or None
            None if the goal cannot be proved.
        """
        return next(self.proofs(goal), None)

    def _prove_conjunction(
        self, goals: tuple[Term, ...], bindings: Bindings, depth: int, suffixes: Iterator[int]
    ) -> Iterator[tuple[Bindings, tuple[Proof, ...]]]:
        if not goals:
            yield bindings, ()
            return
        for partial_bindings, first in self._prove_goal(goals[0], bindings, depth, suffixes):
            for final, rest in self._prove_conjunction(
                goals[1:], partial_bindings, depth, suffixes
            ):
                yield final, (first, *rest)

    def _prove_goal(
        self, goal: Term, bindings: Bindings, depth: int, suffixes: Iterator[int]
    ) -> Iterator[tuple[Bindings, Proof]]:
        goal = substitute(goal, bindings)
        name, arity = get_predicate(goal)
        if is_variable(name):
            raise ValueError("a goal cannot be just a variable")
        if exceeds_size_limit(goal):
            raise SearchLimitError(f"A goal about {name} grew past {SIZE_LIMIT}. {_HINT}")
        if (name, arity) == ("not", 1):
            if next(self._prove_goal(goal[1], bindings, depth, suffixes), None) is None:
                yield bindings, Proof(goal, None)
        elif name in self.tests:
            if find_variables(goal):
                raise ValueError(f"the test {name} was reached before its arguments were bound")
            if self.tests[name](*(goal[1:] if arity else ())):
                yield bindings, Proof(goal, None)
        else:
            for rule in self._clauses_by_head.get((name, arity), ()):
                self.tried += 1
                if self.tried > self.limit or depth > MAX_DEPTH:
                    raise SearchLimitError(
                        f"The proof had tried {self.tried:,} clauses and was {depth} levels deep "
                        f"at `{rule}`. {_HINT}"
                    )
                head, body = rule.standardize_apart(next(suffixes))
                unified = unify(head, goal, bindings)
                if unified is not None:
                    for final, parts in self._prove_conjunction(body, unified, depth + 1, suffixes):
                        yield final, Proof(goal, rule, parts)
