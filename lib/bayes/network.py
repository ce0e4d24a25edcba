"""A discrete belief network: a directed acyclic graph with conditional probability tables."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lib._random import Seed, generator
from lib._suggestions import describe_unknown_name
from lib._validation.parameters import check_integer
from lib.bayes._checks import check_names
from lib.bayes._immutable import Immutable

Evidence: TypeAlias = Mapping[str, str] | None

#: Marks a missing value in an array of samples.
MISSING = -1
#: The maximum entries in a table that is read or generated. A short file can describe any number.
MAX_TABLE_SIZE = 2**26
# Files round their tables. pgmpy and bnlearn allow a row's sum to be off by 0.01.
_SUM_TOLERANCE = 0.01 + 1e-9


class ImpossibleEvidenceError(ValueError):
    """The network gives the evidence probability zero, so no posterior exists."""


class _Family(NamedTuple):
    """A variable's table as a matrix, with one row for each configuration of its parents."""

    parents: list[int]
    strides: np.ndarray
    table: np.ndarray

    def compute_row_indices(self, samples: np.ndarray) -> np.ndarray:
        return samples[:, self.parents] @ self.strides


class BeliefNetwork(Immutable):
    """A joint distribution factorized into one conditional probability table for each variable.

    An array of samples has a row for each sample and a column for each of `variables`. It holds
    indices into `states`, with -1 for a missing value. A network is immutable; construct another
    to change a table.

    Parameters
    ----------
    states : mapping
        Each variable's name, and the names of its states.
    parents : mapping
        Each variable's parents. A variable that is left out has none.
    tables : mapping
        Each variable's probabilities, with an axis for each parent, in order, and a last axis
        for its own states. A row must sum to one within 0.01, and is normalized.

    Attributes
    ----------
    variables : tuple of str
        The names, in the order of `states`.
    states, parents, children, tables : dict
        By variable.
    index : dict
        Each variable's position in `variables`.
    sizes : ndarray of shape (n_variables,)
        Each variable's number of states.
    arcs : tuple of (parent, child)
        The graph.
    order : tuple of str
        The variables in a topological order: every parent before its children.

    Examples
    --------
    >>> network = BeliefNetwork(
    ...     states={"rain": ["yes", "no"], "grass": ["wet", "dry"]},
    ...     parents={"grass": ["rain"]},
    ...     tables={"rain": [0.2, 0.8], "grass": [[0.9, 0.1], [0.3, 0.7]]},
    ... )
    >>> network.encode({"grass": "dry"}).tolist()
    [-1, 1]
    >>> np.exp(network.log_probability([[0, 1]])).round(2).tolist()
    [0.02]
    """

    def __init__(
        self,
        states: Mapping[str, Sequence[str]],
        parents: Mapping[str, Sequence[str]],
        tables: Mapping[str, ArrayLike],
    ) -> None:
        for parameter, value in (("states", states), ("parents", parents), ("tables", tables)):
            if not isinstance(value, Mapping):
                raise TypeError(f"{parameter} must be a dictionary by variable, not {value!r}")
        self.variables = check_names("The variables", states)
        if not self.variables:
            raise ValueError("A network needs at least one variable")
        self.index = {name: position for position, name in enumerate(self.variables)}
        self.states = {
            name: check_names(f"The states of {name!r}", states[name]) for name in states
        }
        self.parents = {
            name: check_names(f"The parents of {name!r}", parents.get(name, ())) for name in states
        }
        self.arcs = tuple((parent, name) for name in states for parent in self.parents[name])
        for name in (*parents, *tables, *(parent for parent, _ in self.arcs)):
            self.position(name)  # raises for an unknown name

        children: dict[str, tuple[str, ...]] = dict.fromkeys(states, ())
        for parent, child in self.arcs:
            children[parent] += (child,)
        self.children = children
        try:
            self.order = tuple(graphlib.TopologicalSorter(self.parents).static_order())
        except graphlib.CycleError as error:
            raise ValueError(f"The arcs form a cycle: {' -> '.join(error.args[1])}") from None

        self.sizes = np.array([len(self.states[name]) for name in states])
        self.tables = {name: self._check_table(name, tables.get(name)) for name in states}
        self._families = [self._build_family(name) for name in states]
        # Each variable's column and state codes, so that `encode` needs one lookup for both.
        self._encodings = {
            name: (self.index[name], {state: code for code, state in enumerate(self.states[name])})
            for name in states
        }

    def __repr__(self) -> str:
        return f"<BeliefNetwork of {len(self.variables)} variables and {len(self.arcs)} arcs>"

    def position(self, variable: str) -> int:
        """Return a variable's column in an array of samples.

        Parameters
        ----------
        variable : str
            The name. An unknown one raises `ValueError`, with near matches.

        Returns
        -------
        int
            Its index in `variables`.
        """
        if variable not in self.index:
            raise ValueError(describe_unknown_name("variable", str(variable), self.variables))
        return self.index[variable]

    def encode(self, evidence: Evidence) -> np.ndarray:
        """Convert evidence to a sample of state indices.

        Parameters
        ----------
        evidence : dict or None
            The observed values, as ``{"variable": "state"}``.

        Returns
        -------
        ndarray of shape (n_variables,)
            State indices, with -1 for each variable that is not in `evidence`.
        """
        sample = np.empty(len(self.variables), np.int64)
        sample.fill(MISSING)
        if evidence is None:
            return sample
        if not isinstance(evidence, dict | Mapping):  # dict first, since its check is faster
            raise TypeError(f"evidence must be a dictionary of variable: state, not {evidence!r}")
        for variable, state in evidence.items():
            try:
                position, codes = self._encodings[variable]
                sample[position] = codes[state]
            except (KeyError, TypeError):
                self.position(variable)  # raises if it is the variable that is unknown
                raise ValueError(
                    f"{variable!r} has no state {state!r}. Its states are "
                    f"{', '.join(map(repr, self.states[variable]))}."
                ) from None
        return sample

    def decode(self, sample: ArrayLike) -> dict[str, str]:
        """Convert a sample of state indices to evidence: the inverse of `encode`.

        Parameters
        ----------
        sample : array-like of shape (n_variables,)
            State indices, with -1 where a value is missing.

        Returns
        -------
        dict
            The observed values, as ``{"variable": "state"}``.
        """
        codes = self.check_samples([np.asarray(sample)], allow_missing=True)[0].tolist()
        return {
            name: self.states[name][code]
            for name, code in zip(self.variables, codes, strict=True)
            if code != MISSING
        }

    def check_samples(self, samples: ArrayLike, *, allow_missing: bool = False) -> np.ndarray:
        """Validate an array of samples.

        Parameters
        ----------
        samples : array-like of shape (n_samples, n_variables)
            State indices.
        allow_missing : bool
            Whether -1 is accepted.

        Returns
        -------
        ndarray of shape (n_samples, n_variables)
            `samples` as a C-ordered int64 array.
        """
        samples = np.asarray(samples)
        if samples.ndim != 2 or samples.shape[1] != len(self.variables):
            raise ValueError(
                f"samples must have shape (n_samples, {len(self.variables)}), not {samples.shape}"
            )
        if samples.dtype.kind not in "iub":
            raise ValueError(f"samples must hold the indices of states, not {samples.dtype} values")
        min_code = MISSING if allow_missing else 0
        is_invalid = (samples < min_code) | (samples >= self.sizes)
        if is_invalid.any():
            row, column = np.argwhere(is_invalid)[0]
            raise ValueError(
                f"Sample {row} gives {self.variables[column]!r} the value {samples[row, column]}, "
                f"but its states are numbered 0 to {self.sizes[column] - 1}"
            )
        return np.require(samples, np.int64, ["C", "W"])

    def sample(self, n_samples: int, random_state: Seed = None) -> np.ndarray:
        """Draw complete samples by ancestral sampling: each variable after its parents.

        Parameters
        ----------
        n_samples : int
            The number of samples.
        random_state : int, Generator or None
            The seed.

        Returns
        -------
        ndarray of shape (n_samples, n_variables)
            State indices.

        References
        ----------
        Henrion (1988). Propagating uncertainty in Bayesian networks by probabilistic logic
        sampling. Uncertainty in Artificial Intelligence 2.
        """
        n_samples = check_integer("n_samples", n_samples)
        return self._sample_forward(n_samples, self.encode(None), generator(random_state))

    def log_probability(self, samples: ArrayLike) -> np.ndarray:
        """Compute the joint log probability of complete samples.

        Parameters
        ----------
        samples : array-like of shape (n_samples, n_variables)
            State indices, with no missing value.

        Returns
        -------
        ndarray of shape (n_samples,)
            Natural logarithms.
        """
        return self._sum_log_probabilities(self.check_samples(samples), range(len(self.variables)))

    def _sample_forward(
        self, n_samples: int, clamped: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Sample the variables that are missing in `clamped`, and copy the others from it."""
        samples = np.empty((n_samples, len(clamped)), np.int64, order="F")
        for position in map(self.position, self.order):
            if clamped[position] != MISSING:
                samples[:, position] = clamped[position]
                continue
            family = self._families[position]
            rows = family.compute_row_indices(samples)
            uniforms = rng.random(n_samples)
            cdf = family.table.cumsum(axis=1)
            cdf /= cdf[:, -1:]  # so that rounding never selects a state of probability zero
            # Inverse transform sampling: the state is the number of thresholds that a draw reaches.
            samples[:, position] = sum(uniforms >= thresholds[rows] for thresholds in cdf.T[:-1])
        return np.ascontiguousarray(samples)

    def _sum_log_probabilities(self, samples: np.ndarray, positions: Iterable[int]) -> np.ndarray:
        """Return each sample's sum of log P(variable | parents) over the given variables."""
        total = np.zeros(len(samples))
        with np.errstate(divide="ignore"):
            for position in positions:
                family = self._families[position]
                rows = family.compute_row_indices(samples)
                total += np.log(family.table[rows, samples[:, position]])
        return total

    def _build_family(self, name: str) -> _Family:
        table = self.tables[name]
        parent_shape = table.shape[:-1]
        # In C order, an axis's stride is the product of the later axes' lengths.
        strides = np.cumprod((1, *reversed(parent_shape)))[:-1][::-1]
        parents = [self.index[parent] for parent in self.parents[name]]
        return _Family(parents, strides, table.reshape(-1, table.shape[-1]))

    def _check_table(self, name: str, values: ArrayLike | None) -> np.ndarray:
        """Return a normalized, read-only copy of a variable's table."""
        if not self.states[name]:
            raise ValueError(f"{name!r} has no states")
        if values is None:
            raise ValueError(f"{name!r} has no table")
        try:
            table = np.array(values, float, order="C")
        except (TypeError, ValueError) as error:
            raise ValueError(f"The table of {name!r} is not an array of numbers") from error
        family = (*self.parents[name], name)
        expected_shape = tuple(len(self.states[variable]) for variable in family)
        if table.shape != expected_shape:
            raise ValueError(
                f"The table of {name!r} has shape {table.shape}, but needs {expected_shape}: "
                f"an axis for each of {', '.join(family)}"
            )
        if not (table >= 0).all():
            raise ValueError(f"The table of {name!r} holds {table.min()}, not a probability")
        sums = table.sum(axis=-1, keepdims=True)
        is_invalid = abs(sums - 1) > _SUM_TOLERANCE
        if is_invalid.any():
            index = tuple(np.argwhere(is_invalid)[0])
            configuration = ", ".join(
                f"{parent} = {self.states[parent][code]}"
                for parent, code in zip(self.parents[name], index[:-1], strict=True)
            )
            condition = f", given {configuration}" if configuration else ""
            raise ValueError(f"The table of {name!r} sums to {sums[index]:g}, not 1{condition}")
        table /= sums
        table.flags.writeable = False
        return table


def check_network(network: BeliefNetwork) -> BeliefNetwork:
    """Return `network`, if it is a `BeliefNetwork`."""
    if not isinstance(network, BeliefNetwork):
        raise TypeError(f"network must be a BeliefNetwork, as read_bif returns, not {network!r}")
    return network


def make_evidence_error(evidence: Evidence, location: str = "") -> ImpossibleEvidenceError:
    """Return the error for findings whose joint probability is zero."""
    findings = ", ".join(f"{name} = {state}" for name, state in (evidence or {}).items())
    return ImpossibleEvidenceError(
        f"The evidence{location} is impossible: the network gives probability zero to {findings}"
    )
