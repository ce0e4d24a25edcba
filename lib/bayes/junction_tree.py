"""The junction tree algorithm: exact inference in a discrete belief network."""

import copy
import itertools
import math
from collections.abc import Mapping
from decimal import Decimal

import numpy as np
import psutil
from numpy.typing import ArrayLike

from lib._validation.estimators import check_sample_weight
from lib._validation.parameters import check_integer
from lib.bayes._hugin import propagate_evidence
from lib.bayes._immutable import Immutable
from lib.bayes._schedule import Schedule, compute_buffer_size, compute_offsets
from lib.bayes.network import BeliefNetwork, Evidence, check_network, make_evidence_error
from lib.bayes.triangulation import search_triangulation

_DEFAULT_MAX_BYTES = 2**32
_MAX_ADDRESSABLE_BYTES = 2**62
_BYTES_PER_ENTRY = 8
# Propagating this many entries for each variable takes about as long as triangulating again.
_MIN_ENTRIES_TO_RETRIANGULATE = 20_000
# Entries to propagate between returns to Python, where an interrupt is noticed.
_ENTRIES_PER_CALL = 2**24
# The budget for narrowing impossible evidence down to the findings that conflict.
_MAX_CONFLICT_QUERIES = 200
_MAX_CONFLICT_ENTRIES = 2**28

# The kernel skips an output that is empty.
_NO_MARGINALS = np.empty((0, 0))
_NO_COUNTS = np.empty(0)
_UNIT_WEIGHT = np.ones(1)


class TooLargeError(ValueError, MemoryError):
    """Exact inference on this network would exceed a limit on memory or time."""


class JunctionTree(Immutable):
    """A belief network compiled into a tree of cliques, which answers any number of queries.

    No amount of evidence causes underflow. Threads may share a tree.

    Parameters
    ----------
    network : BeliefNetwork
        The network to compile.
    max_bytes : int, optional
        The maximum memory for the tables of one query. By default, 4 GiB or half of the free
        memory, whichever is less.

    Attributes
    ----------
    network : BeliefNetwork
        The compiled network.
    triangulation : Triangulation
        The cliques, and the elimination that produced them.

    Raises
    ------
    TooLargeError
        If the cliques need more than `max_bytes`. It names the largest; none has been allocated.

    References
    ----------
    Lauritzen and Spiegelhalter (1988). Local computations with probabilities on graphical
    structures and their application to expert systems. Journal of the Royal Statistical Society,
    Series B.

    Examples
    --------
    >>> from lib.bayes import load_network
    >>> tree = JunctionTree(load_network("asia"))
    >>> tree.marginals({"asia": "yes", "dysp": "yes"})["bronc"].round(3).tolist()
    [0.811, 0.189]
    """

    def __init__(self, network: BeliefNetwork, *, max_bytes: int | None = None) -> None:
        check_network(network)
        if max_bytes is None:
            max_bytes = min(_DEFAULT_MAX_BYTES, psutil.virtual_memory().available // 2)
        max_bytes = check_integer("max_bytes", max_bytes)
        max_entries = min(max_bytes, _MAX_ADDRESSABLE_BYTES) // _BYTES_PER_ENTRY
        tree = search_triangulation(network, set(), max_entries)
        buffer_size = compute_buffer_size(network, tree)
        if buffer_size > max_entries:
            n_entries, clique = max(zip(tree.entries, tree.cliques, strict=True))
            n_bytes = _BYTES_PER_ENTRY * buffer_size
            # Decimal formats integers that are too large for a float.
            raise TooLargeError(
                f"The junction tree is too large for memory. Its clique of {len(clique)} variables "
                f"({', '.join(clique)}) has {Decimal(n_entries):.3g} entries, and the tree needs "
                f"at least {Decimal(n_bytes):.3g} bytes, where max_bytes is {max_bytes:.3g}. "
                "Raise max_bytes, or estimate the answer with likelihood_weighting."
            )
        self.triangulation = tree
        self._schedule = Schedule(network, tree)
        table_sizes = [table.size for table in network.tables.values()]
        self._state_slices = _make_slices(network.variables, network.sizes.tolist())
        self._table_slices = _make_slices(network.variables, table_sizes)
        self._n_states = int(network.sizes.sum())
        self._set_network(network)

    def with_tables(self, tables: Mapping[str, ArrayLike]) -> "JunctionTree":
        """Return a tree for the same graph with some tables replaced, without triangulating again.

        Parameters
        ----------
        tables : mapping
            The new conditional probability tables by variable, as `BeliefNetwork` takes them.

        Returns
        -------
        JunctionTree
            A new tree. This one is unchanged.
        """
        network = self.network
        tree = copy.copy(self)
        del tree.network  # an attribute can be set only once
        new_tables = {**network.tables, **tables}
        tree._set_network(BeliefNetwork(network.states, network.parents, new_tables))
        return tree

    def marginals(self, evidence: Evidence = None) -> dict[str, np.ndarray]:
        """Compute each variable's posterior distribution.

        Parameters
        ----------
        evidence : dict, optional
            The observed values, as ``{"variable": "state"}``.

        Returns
        -------
        dict of ndarray of shape (n_states,)
            By variable, with the states in the network's order.

        Raises
        ------
        ImpossibleEvidenceError
            If the evidence has probability zero.
        """
        marginals = np.zeros((1, self._n_states))
        if self._propagate_single(evidence, marginals, _NO_COUNTS) == -math.inf:
            raise self._make_conflict_error(self.network.encode(evidence))
        row = marginals[0]
        return {name: row[columns] for name, columns in self._state_slices}

    def family_marginals(self, evidence: Evidence = None) -> dict[str, np.ndarray]:
        """Compute the joint posterior of each variable and its parents.

        Parameters
        ----------
        evidence : dict, optional
            The observed values, as ``{"variable": "state"}``.

        Returns
        -------
        dict of ndarray
            By variable, in the shape of its conditional probability table.
        """
        counts = np.zeros(self._tables.shape[1])
        if self._propagate_single(evidence, _NO_MARGINALS, counts) == -math.inf:
            raise self._make_conflict_error(self.network.encode(evidence))
        return self._split_by_family(counts)

    def log_evidence(self, evidence: Evidence = None) -> float:
        """Compute the natural logarithm of the evidence's probability.

        Parameters
        ----------
        evidence : dict, optional
            The observed values, as ``{"variable": "state"}``.

        Returns
        -------
        float
            Minus infinity if the evidence is impossible.
        """
        return self._propagate_single(evidence, _NO_MARGINALS, _NO_COUNTS)

    def posteriors(self, samples: ArrayLike) -> dict[str, np.ndarray]:
        """Compute `marginals` for each of many samples.

        Parameters
        ----------
        samples : array-like of shape (n_samples, n_variables)
            State indices, with -1 where a value is missing.

        Returns
        -------
        dict of ndarray of shape (n_samples, n_states)
            By variable.
        """
        samples = self.network.check_samples(samples, allow_missing=True)
        weights = np.ones(len(samples))
        marginals = np.zeros((len(samples), self._n_states))
        log_likelihoods = self._propagate_batch(samples, weights, marginals, _NO_COUNTS)
        self._check_possible(samples, log_likelihoods)
        return {name: marginals[:, columns] for name, columns in self._state_slices}

    def log_likelihoods(self, samples: ArrayLike) -> np.ndarray:
        """Compute `log_evidence` for each of many samples.

        Parameters
        ----------
        samples : array-like of shape (n_samples, n_variables)
            State indices, with -1 where a value is missing.

        Returns
        -------
        ndarray of shape (n_samples,)
            The log probability of each sample's observed values.
        """
        samples = self.network.check_samples(samples, allow_missing=True)
        return self._propagate_batch(samples, np.ones(len(samples)), _NO_MARGINALS, _NO_COUNTS)

    def expected_counts(
        self, samples: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Compute the expected sufficient statistics: the E-step of EM.

        Parameters
        ----------
        samples : array-like of shape (n_samples, n_variables)
            State indices, with -1 where a value is missing.
        sample_weight : array-like of shape (n_samples,), optional
            By default, ones.

        Returns
        -------
        counts : dict of ndarray
            The weighted sum of the samples' `family_marginals`.
        log_likelihoods : ndarray of shape (n_samples,)
            One for each sample, unweighted.
        """
        samples = self.network.check_samples(samples, allow_missing=True)
        weights = np.array(check_sample_weight(sample_weight, len(samples)))
        # The kernel multiplies potentials by the weights, so those are scaled to at most 1.
        scale = weights.max(initial=1.0)
        counts = np.zeros(self._tables.shape[1])
        log_likelihoods = self._propagate_batch(samples, weights / scale, _NO_MARGINALS, counts)
        self._check_possible(samples, log_likelihoods)
        return self._split_by_family(counts * scale), log_likelihoods

    def _set_network(self, network: BeliefNetwork) -> None:
        """Store `network`, and its tables in the flat form that the kernel reads."""
        self.network = network
        entries = np.concatenate([table.ravel() for table in network.tables.values()])
        with np.errstate(divide="ignore"):
            self._tables = np.stack([entries, np.log(entries)])
        offsets = [table_slice.start for _, table_slice in self._table_slices]
        self._table_minima = np.minimum.reduceat(np.where(entries > 0, entries, 1), offsets)

    def _propagate_single(
        self, evidence: Evidence, marginals: np.ndarray, counts: np.ndarray
    ) -> float:
        """Add to `marginals` and `counts`, and return the evidence's log probability."""
        sample = self.network.encode(evidence)
        schedule = self._select_schedule(sample)
        model = (*schedule.arrays, self._tables, self._table_minima, *schedule.allocate_scratch())
        log_evidence = np.empty(1)
        propagate_evidence(sample[None], _UNIT_WEIGHT, marginals, counts, log_evidence, *model)
        return log_evidence.item()

    def _select_schedule(self, sample: np.ndarray) -> Schedule:
        """Return the compiled schedule, or a cheaper one without the observed variables' edges."""
        default = self._schedule
        min_entries = _MIN_ENTRIES_TO_RETRIANGULATE * len(sample)
        if default.buffer_size < min_entries or sample.max() < 0:
            return default
        n_entries = default.count_clique_entries(sample)
        if n_entries < min_entries:
            return default
        observed = set(np.flatnonzero(sample >= 0).tolist())
        tree = search_triangulation(self.network, observed, math.inf)
        is_cheaper = sum(tree.entries) < n_entries
        if is_cheaper and compute_buffer_size(self.network, tree) <= default.buffer_size:
            return Schedule(self.network, tree, frozenset(observed))
        return default

    def _propagate_batch(
        self, samples: np.ndarray, weights: np.ndarray, marginals: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """Add to `marginals` and `counts`, and return each sample's log-likelihood."""
        schedule = self._schedule
        model = (*schedule.arrays, self._tables, self._table_minima, *schedule.allocate_scratch())
        log_likelihoods = np.empty(len(samples))
        batch_size = max(1, _ENTRIES_PER_CALL // schedule.buffer_size)
        for start in range(0, len(samples), batch_size):
            rows = slice(start, start + batch_size)
            propagate_evidence(
                samples[rows], weights[rows], marginals[rows], counts, log_likelihoods[rows], *model
            )
        return log_likelihoods

    def _split_by_family(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        tables = self.network.tables
        return {
            name: counts[table_slice].reshape(tables[name].shape)
            for name, table_slice in self._table_slices
        }

    def _check_possible(self, samples: np.ndarray, log_likelihoods: np.ndarray) -> None:
        is_impossible = np.isneginf(log_likelihoods)
        if is_impossible.any():
            row = is_impossible.argmax()
            raise self._make_conflict_error(samples[row], f" in sample {row}")

    def _make_conflict_error(self, sample: np.ndarray, location: str = "") -> ValueError:
        """Return an error that names a small subset of the findings that is still impossible."""
        conflict = self.network.decode(sample)
        max_queries = min(
            _MAX_CONFLICT_QUERIES, _MAX_CONFLICT_ENTRIES // self._schedule.buffer_size
        )
        # Drop a group of findings if the others still conflict, and otherwise bisect the group.
        groups = [list(conflict)]
        for _ in range(max_queries):
            if not groups:
                break
            group = groups.pop()
            remainder = {name: conflict[name] for name in conflict.keys() - group}
            if self.log_evidence(remainder) == -math.inf:
                conflict = remainder
            elif len(group) > 1:
                middle = len(group) // 2
                groups += [group[:middle], group[middle:]]
        return make_evidence_error(dict(sorted(conflict.items())), location)


def _make_slices(names: tuple[str, ...], lengths: list[int]) -> list[tuple[str, slice]]:
    """Pair each name with its slice of a flat array."""
    bounds = itertools.pairwise(compute_offsets(lengths))
    return list(zip(names, itertools.starmap(slice, bounds), strict=True))
