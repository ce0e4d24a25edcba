"""Counting and enumerating directed acyclic graphs, and drawing topological orders."""

import graphlib
import itertools
import math
from collections.abc import Sequence

from lib._random import Seed, generator
from lib._validation.parameters import check_integer
from lib.bayes._checks import check_names
from lib.bayes.network import BeliefNetwork, check_network
from lib.bayes.structure.patterns import Arc

_MAX_VARIABLES_TO_COUNT = 150
_MAX_VARIABLES_TO_ENUMERATE = 5


def count_structures(n_variables: int) -> int:
    """Count the directed acyclic graphs on labeled variables, by Robinson's recurrence.

    Parameters
    ----------
    n_variables : int
        From 0 to 150.

    Returns
    -------
    int
        The number of graphs.

    References
    ----------
    Robinson (1977). Counting unlabeled acyclic digraphs. Combinatorial Mathematics V.

    Examples
    --------
    >>> [count_structures(n) for n in range(6)]
    [1, 1, 3, 25, 543, 29281]
    """
    if check_integer("n_variables", n_variables, 0) > _MAX_VARIABLES_TO_COUNT:
        raise ValueError(
            f"n_variables must be at most {_MAX_VARIABLES_TO_COUNT}, not {n_variables}"
        )
    counts = [1]
    for n in range(1, n_variables + 1):
        # Inclusion-exclusion over the sets of k variables that have no parents.
        terms = (
            (-1) ** (k + 1) * math.comb(n, k) * 2 ** (k * (n - k)) * counts[n - k]
            for k in range(1, n + 1)
        )
        counts.append(sum(terms))
    return counts[-1]


def all_structures(variables: Sequence[str]) -> list[list[Arc]]:
    """Enumerate every directed acyclic graph on a few variables.

    Parameters
    ----------
    variables : sequence of str
        At most five names.

    Returns
    -------
    list of list of (parent, child)
        The graphs, sorted.
    """
    names = check_names("The variables", variables)
    if len(names) > _MAX_VARIABLES_TO_ENUMERATE:
        raise ValueError(
            f"variables must have at most {_MAX_VARIABLES_TO_ENUMERATE} names, not {len(names)}"
        )
    # Every acyclic graph is a subset of the forward arcs of some order.
    graphs = {
        tuple(sorted(arcs))
        for order in itertools.permutations(names)
        for n_arcs in range(math.comb(len(names), 2) + 1)
        for arcs in itertools.combinations(itertools.combinations(order, 2), n_arcs)
    }
    return [list(arcs) for arcs in sorted(graphs)]


def random_order(network: BeliefNetwork, random_state: Seed = None) -> list[str]:
    """Draw a topological order, each variable uniformly from those whose parents are all drawn.

    Parameters
    ----------
    network : BeliefNetwork
        The network.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    list of str
        The variables, with every parent before its children.
    """
    sorter = graphlib.TopologicalSorter(check_network(network).parents)
    sorter.prepare()
    rng = generator(random_state)
    order = []
    ready = list(sorter.get_ready())
    while ready:
        variable = ready.pop(rng.integers(len(ready)))
        order.append(variable)
        sorter.done(variable)
        ready.extend(sorter.get_ready())
    return order
