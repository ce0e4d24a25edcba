"""Means-ends analysis: productions chosen backward from a goal."""

from collections.abc import Iterable, Iterator, Sequence

from lib._validation.parameters import check_flag, check_integer
from lib.symbolic.facts import Facts
from lib.symbolic.productions import Production
from lib.symbolic.search import Route, SearchLimitError, best_first
from lib.symbolic.terms import Term, find_variables, get_predicate, rename_variables, terms

_MAX_DEPTH = 100


def means_ends(
    productions: Sequence[Production],
    facts: str | Iterable[Term],
    goals: str,
    limit: int = 100_000,
    *,
    complete: bool = True,
) -> Route:
    """Plan by means-ends analysis: choose an action for a goal, then achieve its preconditions.

    Goals are met one at a time in the order given, and again if a later one undoes them. The
    analysis keeps the first way that it finds to meet each, and never pursues a fact for the sake
    of that same fact. So its plan need not be the shortest, and it can be stuck although a plan
    exists, as when one goal uses up what the next needs, or in a Tower of Hanoi.

    Parameters
    ----------
    productions : sequence of Production
        Every variable must be in a condition that no production changes, such as ``block(X)``,
        and no other condition may use ``not``.
    facts : str or iterable of terms
        The initial state.
    goals : str
        Facts without variables.
    limit : int
        The maximum number of actions considered, and of states expanded by the forward search.
    complete : bool
        Whether to search forward from `facts`, blindly, when the analysis is stuck.

    Returns
    -------
    Route
        Its ``moves`` are None if no plan exists or, with ``complete=False``, if the analysis is
        stuck. ``expanded`` counts the actions considered and any states searched.

    Raises
    ------
    SearchLimitError
        If `limit` is passed, or goals are nested more than 100 deep.
    """
    start = Facts(facts)
    n_considered = 0
    actions = _ground_productions(productions, start)
    check_integer("limit", limit)
    check_flag("complete", complete)
    Plan = tuple[list[Production], Facts] | None

    def achieve_all(subgoals: Sequence[Term], state: Facts, pending: tuple[Term, ...]) -> Plan:
        plan: list[Production] = []
        visited = set()
        while missing := [goal for goal in subgoals if goal not in state]:
            if frozenset(state) in visited:
                return None
            step = achieve_goal(missing[0], state, pending)
            if step is None:
                return None
            visited.add(frozenset(state))
            step_actions, state = step
            plan = plan + step_actions
        return plan, state

    def achieve_goal(goal: Term, state: Facts, pending: tuple[Term, ...]) -> Plan:
        nonlocal n_considered
        if goal in pending:
            return None
        relevant = [action for action in actions if goal in action.adds]
        for action in sorted(relevant, key=lambda a: sum(c not in state for c in a.conditions)):
            n_considered += 1
            if n_considered > limit or len(pending) > _MAX_DEPTH:
                raise SearchLimitError(
                    f"No plan was found after {n_considered:,} actions, {len(pending)} goals deep."
                )
            subplan = achieve_all(action.conditions, state, (*pending, goal))
            if subplan is not None:
                preparation, prepared_state = subplan
                return [*preparation, action], action.fire(prepared_state)
        return None

    subgoals = terms(goals)
    if find_variables(subgoals) or ("not", 1) in map(get_predicate, subgoals):
        raise ValueError(f"goals must be facts, with no variables and no `not`: {goals!r}")
    solution = achieve_all(subgoals, start, ())
    if solution is not None:
        return Route(solution[0], n_considered)
    if not complete:
        return Route(None, n_considered)
    moves, expanded = _search_forward(actions, start, subgoals, limit)
    return Route(moves, n_considered + expanded)


def _search_forward(
    actions: Sequence[Production], start: Facts, subgoals: Sequence[Term], limit: int
) -> Route:
    """Return a shortest plan by breadth-first search, with no moves if there is none."""
    if not set(subgoals) <= set(start).union(*(action.adds for action in actions)):
        return Route(None, 0)

    def generate_successors(state: frozenset[Term]) -> Iterator[tuple[Production, frozenset[Term]]]:
        for action in actions:
            if state.issuperset(action.conditions):
                yield action, state.difference(action.deletes).union(action.adds)

    try:
        return best_first(
            frozenset(start), generate_successors, set(subgoals).issubset, limit=limit
        )
    except SearchLimitError:
        raise SearchLimitError(
            f"Means-ends analysis was stuck, and a search of {limit:,} states found no plan. "
            "There may be none; if there is, reorder the goals or raise limit."
        ) from None


def _ground_productions(productions: Sequence[Production], facts: Facts) -> list[Production]:
    """Instantiate the productions on their static conditions, and drop those conditions."""
    fluents = {get_predicate(fact) for rule in productions for fact in rule.adds + rule.deletes}
    actions = []
    for rule in productions:
        preconditions = tuple(c for c in rule.conditions if get_predicate(c) in fluents)
        static_conditions = tuple(c for c in rule.conditions if c not in preconditions)
        if any(
            get_predicate(c) == ("not", 1) and get_predicate(c[1]) in fluents
            for c in static_conditions
        ):
            raise ValueError(f"{rule} has `not` before a fact that can change")
        if unbound := set(find_variables((rule.name, preconditions, rule.adds))) - set(
            find_variables(static_conditions)
        ):
            raise ValueError(f"{rule} needs a fixed condition that says what {min(unbound)} can be")
        for bindings in facts.matches(static_conditions, distinct=True):
            actions.append(
                Production(*rename_variables(rule._replace(conditions=preconditions), bindings))
            )
    return actions
