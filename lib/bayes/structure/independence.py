"""Constraint-based structure learning: the G-test of conditional independence, and PC."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import networkx as nx
import numpy as np
from scipy.special import chdtrc

from lib._validation.parameters import check_integer, check_number
from lib.bayes.structure._counting import CountingContext, compute_g_statistics
from lib.bayes.structure.dataset import DataLike, check_complete_data
from lib.bayes.structure.patterns import Pattern, orient_edges

_TESTS_PER_BATCH = 8


def g_test(data: DataLike, a: str, b: str, given: Iterable[str] = ()) -> tuple[float, float]:
    """Test two variables for conditional independence, by the likelihood ratio.

    Within each configuration of `given`, the degrees of freedom count only the states that occur.

    Parameters
    ----------
    data : DataFrame or DiscreteData
        Complete samples.
    a, b : str
        The variables to test.
    given : list of str
        The conditioning set.

    Returns
    -------
    statistic : float
        G: twice the number of samples times the conditional mutual information, in nats.
    p_value : float
        From the chi-squared distribution.
    """
    data = check_complete_data(data)
    given_names = [data.variables[variable] for variable in data._get_indices("given", given)]
    family = data._get_indices("the test", [*given_names, a, b])
    data._check_table_size(family)
    statistics, p_values = run_g_tests(data._create_counting_context(), [family.tolist()])
    return statistics.item(), p_values.item()


def run_g_tests(
    context: CountingContext, families: Sequence[Sequence[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return statistics and p-values, both NaN for a table that is too large to count."""
    statistics, degrees_of_freedom = compute_g_statistics(context, np.array(families, np.int64))
    # With no degrees of freedom the p-value is 1. Multiplying by 0 ensures that, and keeps a NaN.
    tested_statistics = statistics * np.sign(degrees_of_freedom)
    return statistics, chdtrc(np.maximum(degrees_of_freedom, 1), tested_statistics)


def pc(data: DataLike, *, significance: float = 0.05, max_given: int | None = None) -> Pattern:
    """Learn a pattern by the PC algorithm: remove each edge whose ends some set makes independent.

    Edges are removed only after all the sets of one size have been tested, so the skeleton does
    not depend on the order of the columns.

    Parameters
    ----------
    data : DataFrame or DiscreteData
        Complete samples.
    significance : float
        A pair counts as independent if `g_test` gives a p-value above this.
    max_given : int, optional
        The maximum size of a conditioning set. The work can grow exponentially with it.

    Returns
    -------
    Pattern
        The oriented arcs and the undirected edges.

    References
    ----------
    Spirtes, Glymour and Scheines (1993). Causation, Prediction, and Search.

    Examples
    --------
    >>> import pandas as pd
    >>> a, b = np.indices((2, 2)).reshape(2, -1).repeat(50, axis=1)
    >>> pc(pd.DataFrame({"a": a, "b": b, "sum": a + b}))
    Pattern(arcs=[('a', 'sum'), ('b', 'sum')], edges=[])
    """
    data = check_complete_data(data)
    significance = check_number("significance", significance, 0, 1)
    names = data.variables
    context = data._create_counting_context()
    max_given = len(names) if max_given is None else check_integer("max_given", max_given, 0)

    skeleton = nx.complete_graph(len(names))
    separating_sets = {}
    for size in range(max_given + 1):
        if max(degree for _, degree in skeleton.degree) <= size:
            break
        for a, b in skeleton.edges:
            conditioning_sets = _iterate_conditioning_sets(skeleton, a, b, size)
            while batch := list(itertools.islice(conditioning_sets, _TESTS_PER_BATCH)):
                _, p_values = run_g_tests(context, [(*given, a, b) for given in batch])
                is_independent = p_values > significance
                if is_independent.any():
                    separating_sets[a, b] = batch[is_independent.argmax()]
                    break
        skeleton.remove_edges_from(separating_sets)

    # A common neighbor of a separated pair is a collider unless it is in their separating set.
    colliders = [
        (names[a], names[middle], names[b])
        for (a, b), given in separating_sets.items()
        for middle in sorted(nx.common_neighbors(skeleton, a, b))
        if middle not in given
    ]
    return orient_edges(nx.relabel_nodes(skeleton, dict(enumerate(names))), colliders)


def _iterate_conditioning_sets(
    skeleton: nx.Graph, a: int, b: int, size: int
) -> Iterator[tuple[int, ...]]:
    """Yield each set of `size` other neighbors of `a`, or of `b`, once."""
    a_neighbors = set(skeleton[a]) - {b}
    b_neighbors = set(skeleton[b]) - {a}
    yield from itertools.combinations(sorted(a_neighbors), size)
    b_subsets = itertools.combinations(sorted(b_neighbors), size)
    yield from itertools.filterfalse(a_neighbors.issuperset, b_subsets)
