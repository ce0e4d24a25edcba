"""The message-passing schedule of a junction tree, as the flat arrays that `_hugin` takes."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from lib.bayes import _hugin
from lib.bayes._elimination import count_entries
from lib.bayes.network import BeliefNetwork
from lib.bayes.triangulation import Triangulation


class Schedule:
    """Which table is multiplied into which clique, and which is marginalized from which.

    It depends on the network's graph and numbers of states, not on its probabilities.
    """

    def __init__(
        self, network: BeliefNetwork, tree: Triangulation, observed: frozenset[int] = frozenset()
    ) -> None:
        sizes = network.sizes.tolist()
        n_cliques = len(tree.cliques)
        n_variables = len(network.variables)

        # One order of axes serves all potentials. Long axes go last, where loops vectorize.
        rank = {name: (len(network.states[name]), step) for step, name in enumerate(tree.order)}
        scopes = [
            [network.index[name] for name in sorted(scope, key=rank.__getitem__)]
            for scope in tree.cliques + tree.separators
        ]
        # For each variable, the cliques and separators that contain it, smallest first.
        table_sizes = [count_entries(scope, sizes) for scope in scopes]
        containing_scopes: list[list[int]] = [[] for _ in sizes]
        for scope in sorted(range(2 * n_cliques), key=table_sizes.__getitem__):
            for variable in scopes[scope]:
                containing_scopes[variable].append(scope)

        # A clique has no source, and a separator's source is the parent clique. A family's is the
        # smallest clique that contains its unobserved variables.
        sources = [-1] * n_cliques + tree.parents
        for variable, family in enumerate(network._families):
            scopes.append([*family.parents, variable])
            required = set(scopes[-1]) - observed or {variable}
            for scope in min(map(containing_scopes.__getitem__, required), key=len):
                if scope < n_cliques and required.issubset(scopes[scope]):
                    sources.append(scope)
                    break
        factors: list[list[int]] = [[] for _ in range(n_cliques)]
        for scope, clique in enumerate(sources):
            if clique >= 0:
                factors[clique].append(scope)
        scopes += [[variable] for variable in range(n_variables)]
        sources += [containing_scopes[variable][0] for variable in range(n_variables)]

        scope_variables, scope_starts = flatten_lists(scopes)
        self.arrays = (scope_variables, scope_starts, np.array(sources), *flatten_lists(factors))
        self.buffer_size = compute_buffer_size(network, tree)
        self._clique_starts = scope_starts[: n_cliques + 1]
        self._clique_variables = scope_variables[: scope_starts[n_cliques]]

        potential_offsets = [0] * (2 * n_cliques + 1)  # set by the kernel for each sample
        table_offsets = compute_offsets([table.size for table in network.tables.values()])
        marginal_offsets = compute_offsets(sizes)
        self._offsets = np.array(potential_offsets + table_offsets[:-1] + marginal_offsets[:-1])
        self._axes = np.zeros((n_variables, _hugin.N_AXIS_FIELDS), np.int64)
        self._axes[:, _hugin.CARDINALITY] = sizes
        self._max_block_length = _hugin.MIN_BLOCK_LENGTH * max(sizes)

    def count_clique_entries(self, sample: np.ndarray) -> float:
        """Return the total size of the clique potentials without `sample`'s observed axes."""
        lengths = np.where(sample < 0, self._axes[:, _hugin.CARDINALITY], 1)
        clique_lengths = lengths[self._clique_variables]
        return float(np.multiply.reduceat(clique_lengths, self._clique_starts[:-1]).sum())

    def allocate_scratch(self) -> tuple[np.ndarray, ...]:
        """Return new scratch arrays for one kernel call, so that threads may share a tree."""
        block_indices = np.empty(self._max_block_length, np.int64)
        return self._offsets.copy(), self._axes.copy(), block_indices, np.empty(self.buffer_size)


def compute_buffer_size(network: BeliefNetwork, tree: Triangulation) -> int:
    """Return the number of floats in one propagation: each clique, and each separator twice."""
    sizes = network.sizes.tolist()
    separator_sizes = (
        count_entries(map(network.index.__getitem__, names), sizes) for names in tree.separators
    )
    return sum(tree.entries) + 2 * sum(separator_sizes)


def flatten_lists(lists: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenation of `lists`, and their offsets in it."""
    values = np.fromiter(itertools.chain(*lists), np.int64)
    return values, np.array(compute_offsets(map(len, lists)))


def compute_offsets(lengths: Iterable[int]) -> list[int]:
    """Return where each of consecutive segments starts, followed by their total length."""
    return list(itertools.accumulate(lengths, initial=0))
