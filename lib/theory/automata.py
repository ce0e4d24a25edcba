"""Small finite automata that fit labeled strings of 0s and 1s, by merging states."""

from collections.abc import Sequence
from typing import NamedTuple

from numpy.typing import ArrayLike

from lib._validation.parameters import check_integer
from lib.theory import _bits

MAX_STATES = 5
MAX_PREFIXES = 2000
_UNKNOWN = -1


class Automaton(NamedTuple):
    """A deterministic finite automaton over the symbols 0 and 1, with initial state 0.

    Attributes
    ----------
    transitions : sequence of shape (n_states, 2)
        The next state, by state and symbol.
    accepting : sequence of bool
        Whether each state accepts.

    Examples
    --------
    >>> parity = Automaton([[0, 1], [1, 0]], [True, False])
    >>> parity.accepts("101")
    True
    """

    transitions: Sequence[Sequence[int]]
    accepting: Sequence[bool]

    def accepts(self, string: str) -> bool:
        """Return whether the string ends in an accepting state.

        Parameters
        ----------
        string : str
            The symbols.

        Returns
        -------
        bool
        """
        state = 0
        for symbol in _parse_symbols(string):
            state = self.transitions[state][symbol]
        return bool(self.accepting[state])


class _PartialAutomaton(NamedTuple):
    transitions: list[int]  # two entries for each node
    labels: list[int]
    states: list[int]  # the nodes that have become states; the others form subtrees below them


def greedy_automaton(strings: Sequence[str], y: ArrayLike) -> Automaton:
    """Fit an automaton by greedy state merging: the first consistent merge, with no backtracking.

    Parameters
    ----------
    strings : sequence of str
        Strings of 0s and 1s.
    y : array-like of shape (n_strings,)
        Whether each string is accepted.

    Returns
    -------
    Automaton

    Examples
    --------
    >>> greedy_automaton(["", "1", "11", "0", "10"], [1, 0, 1, 1, 0]).transitions
    [[0, 1], [1, 0]]
    """
    partial = _build_prefix_tree(strings, y)
    while (transition := _find_frontier_transition(partial)) is not None:
        merges = (_merge_node(partial, transition, state) for state in partial.states)
        partial = next(filter(None, merges), _promote_node(partial, transition))
    return _complete_automaton(partial)


def smallest_automaton(
    strings: Sequence[str], y: ArrayLike, max_states: int = MAX_STATES
) -> tuple[Automaton | None, int]:
    """Find a consistent automaton with the fewest states, by backtracking over state merges.

    The strings may have at most 2,000 different prefixes.

    Parameters
    ----------
    strings : sequence of str
        Strings of 0s and 1s.
    y : array-like of shape (n_strings,)
        Whether each string is accepted.
    max_states : int
        The largest size to try, at most 5.

    Returns
    -------
    automaton : Automaton or None
        None if `max_states` are too few.
    n_merges : int
        The number of merges tried.
    """
    if check_integer("max_states", max_states) > MAX_STATES:
        raise ValueError(f"max_states is {max_states}; the limit is {MAX_STATES}")
    tree = _build_prefix_tree(strings, y)
    n_merges = 0
    if len(tree.labels) > MAX_PREFIXES:
        raise ValueError(
            f"the strings have {len(tree.labels):,} prefixes; the limit is {MAX_PREFIXES:,}"
        )
    for n_states in range(1, max_states + 1):
        stack = [tree]
        while stack:
            partial = stack.pop()
            if (transition := _find_frontier_transition(partial)) is None:
                return _complete_automaton(partial), n_merges
            if len(partial.states) < n_states:
                stack.append(_promote_node(partial, transition))
            stack.extend(
                filter(
                    None, (_merge_node(partial, transition, s) for s in reversed(partial.states))
                )
            )
            n_merges += len(partial.states)
    return None, n_merges


def _parse_symbols(string: str) -> list[int]:
    if not isinstance(string, str) or set(string) - {"0", "1"}:
        raise ValueError(f"expected a string of 0s and 1s, not {string!r}")
    return [int(symbol) for symbol in string]


def _build_prefix_tree(strings: Sequence[str], y: ArrayLike) -> _PartialAutomaton:
    transitions = [_UNKNOWN] * 2
    labels = [_UNKNOWN]
    for string, label in zip(strings, _bits.check_binary_labels("y", y, len(strings)), strict=True):
        node = 0
        for symbol in _parse_symbols(string):
            if transitions[2 * node + symbol] == _UNKNOWN:
                transitions[2 * node + symbol] = len(labels)
                transitions += [_UNKNOWN] * 2
                labels.append(_UNKNOWN)
            node = transitions[2 * node + symbol]
        if labels[node] not in (_UNKNOWN, label):
            raise ValueError(f"y gives {string!r} both labels, so no automaton fits")
        labels[node] = int(label)
    return _PartialAutomaton(transitions, labels, [0])


def _find_frontier_transition(partial: _PartialAutomaton) -> int | None:
    """Return the first transition from a state to a node that is not yet a state."""
    resolved = {_UNKNOWN, *partial.states}
    transitions = (2 * state + symbol for state in partial.states for symbol in (0, 1))
    return next(
        (
            transition
            for transition in transitions
            if partial.transitions[transition] not in resolved
        ),
        None,
    )


def _promote_node(partial: _PartialAutomaton, transition: int) -> _PartialAutomaton:
    return partial._replace(states=[*partial.states, partial.transitions[transition]])


def _merge_node(
    partial: _PartialAutomaton, transition: int, state: int
) -> _PartialAutomaton | None:
    """Redirect `transition` to `state` and fold in its subtree. Return None if labels conflict."""
    transitions = partial.transitions.copy()
    labels = partial.labels.copy()
    pairs = [(state, transitions[transition])]
    transitions[transition] = state
    while pairs:
        target, source = pairs.pop()
        if labels[target] == _UNKNOWN:
            labels[target] = labels[source]
        elif labels[source] not in (_UNKNOWN, labels[target]):
            return None
        for symbol in (0, 1):
            child = transitions[2 * source + symbol]
            if transitions[2 * target + symbol] == _UNKNOWN:
                transitions[2 * target + symbol] = child
            elif child != _UNKNOWN:
                pairs.append((transitions[2 * target + symbol], child))
    return _PartialAutomaton(transitions, labels, partial.states)


def _complete_automaton(partial: _PartialAutomaton) -> Automaton:
    """Send unused transitions to state 0, and make the states where no string ended reject."""
    numbers = {node: number for number, node in enumerate(partial.states)} | {_UNKNOWN: 0}
    transitions = [
        [numbers[partial.transitions[2 * node + symbol]] for symbol in (0, 1)]
        for node in partial.states
    ]
    return Automaton(transitions, [partial.labels[node] == 1 for node in partial.states])
