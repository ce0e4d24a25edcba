"""A data set of discrete variables, ordinally encoded for counting contingency tables."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lib._random import Seed
from lib._suggestions import describe_unknown_name
from lib._validation.arrays import convert_to_pandas
from lib.bayes._checks import check_names
from lib.bayes._immutable import Immutable
from lib.bayes.network import MISSING, BeliefNetwork, check_network
from lib.bayes.structure import _counting
from lib.bayes.structure.patterns import Arc, check_arcs

#: Codes are bytes, and a missing value takes one.
MAX_STATES = 255
# A column with at most this many distinct values is never taken for an identifier.
_MAX_UNCHECKED_STATES = 20
_MAX_EXACT_INTEGER = 2**53


class DiscreteData(Immutable):
    """The samples of a DataFrame, encoded once for any number of learners.

    Parameters
    ----------
    frame : DataFrame of shape (n_samples, n_variables)
        A column for each variable, with at most 255 distinct values; NaN or None is a missing
        value. A categorical column keeps its categories, used or not. Names and states become
        strings. Any other column is rejected if it has non-integer numbers, or looks like an
        identifier: over 20 distinct values, and fewer than two samples for each.

    Attributes
    ----------
    variables : tuple of str
        The columns' names.
    states : dict
        Each variable's states: its categories, or else its values in sorted order.
    codes : ndarray of shape (n_samples, n_variables)
        Indices into `states`, with -1 for a missing value, as a `BeliefNetwork` takes them.

    Examples
    --------
    >>> data = DiscreteData(pd.DataFrame({"rain": [0, 0, 1], "grass": ["dry", "wet", "wet"]}))
    >>> data.counts("rain", "grass").tolist()
    [[1, 1], [0, 1]]
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        frame = convert_to_pandas(frame)
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"data must be a DataFrame, not {type(frame).__name__}")
        if frame.empty:
            raise ValueError(f"data must have rows and columns, but its shape is {frame.shape}")
        self.variables = check_names("The columns", map(str, frame.columns))
        states = {}
        codes_by_variable = np.empty(frame.shape[::-1], np.int16)
        for variable, (name, column) in enumerate(frame.items()):
            codes_by_variable[variable], states[str(name)] = _encode_column(str(name), column)
        codes_by_variable.flags.writeable = False
        self.states = states
        self.codes = codes_by_variable.T
        self._index = {name: variable for variable, name in enumerate(self.variables)}
        self._sizes = np.array(list(map(len, states.values())), np.int64)
        self._has_missing = codes_by_variable.min(axis=1) == MISSING
        # The kernels count a missing value as one more state.
        self._padded_sizes = np.where(self._has_missing, self._sizes + 1, self._sizes)

    @classmethod
    def sample(
        cls, network: BeliefNetwork, n_samples: int, random_state: Seed = None
    ) -> "DiscreteData":
        """Draw a data set from a belief network.

        Parameters
        ----------
        network : BeliefNetwork
            The network.
        n_samples : int
            The number of samples.
        random_state : int, Generator or None
            The seed.

        Returns
        -------
        DiscreteData
            The samples, with the variables and states in the network's order.
        """
        codes = check_network(network).sample(n_samples, random_state)
        return cls(build_frame(network.states, codes))

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        return f"<DiscreteData: {len(self):,} samples of {len(self.variables)} variables>"

    def to_frame(self) -> pd.DataFrame:
        """Decode the samples.

        Returns
        -------
        DataFrame of shape (n_samples, n_variables)
            Categorical columns.
        """
        return build_frame(self.states, self.codes)

    def counts(self, *variables: str) -> np.ndarray:
        """Count a contingency table, over the samples in which all its variables are observed.

        Parameters
        ----------
        *variables : str
            One or more names. The table may have at most 2**20 cells.

        Returns
        -------
        ndarray
            The counts, with an axis for each variable.
        """
        family = self._get_indices("variables", variables)
        if not len(family):
            raise ValueError("variables must name at least one variable to count")
        self._check_table_size(family)
        padded_shape = self._padded_sizes[family].tolist()
        context = self._create_counting_context(math.prod(padded_shape))
        _counting.count_family(context, family)
        observed_cells = tuple(map(slice, self._sizes[family]))
        return context.counts.reshape(padded_shape)[observed_cells]

    def _get_indices(self, parameter: str, names: Iterable[Any]) -> np.ndarray:
        """Return the column indices of distinct `names`. Errors refer to `parameter`."""
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise TypeError(f"{parameter} must be a list of names, not {names!r}")
        names = check_names(f"The names in {parameter}", map(str, names))
        for name in names:
            if name not in self._index:
                raise ValueError(describe_unknown_name("variable", name, self.variables))
        return np.array([self._index[name] for name in names], np.int64)

    def _encode_order(self, order: Iterable[str] | None) -> np.ndarray:
        """Return a permutation of the variables as indices. None is the order of the columns."""
        indices = self._get_indices("order", self.variables if order is None else order)
        omitted = [self.variables[index] for index in set(self._index.values()) - set(indices)]
        if omitted:
            raise ValueError(f"order must name every variable, but leaves out {omitted}")
        return indices

    def _encode_graph(self, arcs: Iterable[Arc]) -> np.ndarray:
        """Return a Boolean adjacency matrix, indexed by child and then parent."""
        n_variables = len(self.variables)
        graph = np.zeros((n_variables, n_variables), bool)
        for arc in check_arcs(arcs):
            parent, child = self._get_indices("an arc", arc)
            graph[child, parent] = True
        for child, is_parent in enumerate(graph):
            self._check_table_size(np.append(np.flatnonzero(is_parent), child))
        return graph

    def _decode_graph(self, graph: np.ndarray) -> list[Arc]:
        names = self.variables
        return [(names[parent], names[child]) for child, parent in np.argwhere(graph).tolist()]

    def _check_table_size(self, family: np.ndarray) -> None:
        if math.prod(self._padded_sizes[family].tolist()) > _counting.MAX_CELLS:
            names = ", ".join(self.variables[variable] for variable in family)
            raise ValueError(
                f"A table over {names} would have more than {_counting.MAX_CELLS:,} cells"
            )

    @functools.cached_property
    def _kernel_arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `codes`, `bitsets` and `state_offsets` of a counting context."""
        codes = self.codes.T.astype(np.uint8, order="C")
        for variable in np.flatnonzero(self._has_missing):
            codes[variable, self.codes[:, variable] == MISSING] = self._sizes[variable]
        state_offsets = self._padded_sizes.cumsum() - self._padded_sizes
        n_words = math.ceil(len(self) / _counting.BITS_PER_WORD)
        bitsets = np.zeros((self._padded_sizes.sum(), n_words), np.uint64)
        _counting.fill_bitsets(codes, state_offsets, bitsets)
        return codes, bitsets, state_offsets

    def _create_counting_context(
        self, max_cells: int = _counting.MAX_CELLS
    ) -> _counting.CountingContext:
        """Return a context with its own scratch space, so that threads may share the data."""
        codes, bitsets, state_offsets = self._kernel_arrays
        n_intersections = min(max_cells, _counting.MAX_BITSET_CELLS)
        intersections = np.empty((n_intersections, bitsets.shape[1]), np.uint64)
        cell_indices = np.empty(len(self), np.uint32)
        counts = np.empty(max_cells, np.int64)
        return _counting.CountingContext(
            codes, self._padded_sizes, bitsets, state_offsets, intersections, cell_indices, counts
        )


DataLike: TypeAlias = pd.DataFrame | DiscreteData


def check_data(data: DataLike) -> DiscreteData:
    """Return `data`, encoded if it is not yet."""
    return data if isinstance(data, DiscreteData) else DiscreteData(data)


def check_complete_data(data: DataLike) -> DiscreteData:
    """Return `data` as `DiscreteData`, if it has no missing values."""
    data = check_data(data)
    if data._has_missing.any():
        variable = data._has_missing.argmax()
        n_missing = np.count_nonzero(data.codes[:, variable] == MISSING)
        raise ValueError(
            f"Structure learning needs complete data, but {data.variables[variable]!r} is missing "
            f"in {n_missing:,} of {len(data):,} samples. Drop those samples, or encode the missing "
            "value as a state. fit_tables accepts missing values."
        )
    return data


def build_frame(states: Mapping[str, Sequence[str]], codes: np.ndarray) -> pd.DataFrame:
    """Return a DataFrame of categorical columns, from each variable's states and their indices."""
    columns = {
        name: pd.Categorical.from_codes(column, pd.Index(states[name]))
        for name, column in zip(states, codes.T, strict=True)
    }
    return pd.DataFrame(columns)


def _encode_column(name: str, column: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a column's codes and the names of its states."""
    categorical = column.array
    if not isinstance(categorical, pd.Categorical):
        column = column.infer_objects()
        try:
            categorical = pd.Categorical(column)
        except TypeError as error:
            raise TypeError(f"Column {name!r} holds values that cannot be states") from error
        if column.dtype.kind == "f":
            values = categorical.categories.to_numpy(float)
            is_integer = (values == values.round()) & (abs(values) < _MAX_EXACT_INTEGER)
            if not is_integer.all():
                raise ValueError(
                    f"Column {name!r} holds continuous values, not states. Bin it with "
                    "pandas.qcut, or mark it as discrete with astype('category')."
                )
            # A missing value makes a column of integers floats, which should not rename its states.
            categorical = categorical.rename_categories(values.astype(np.int64))
    states = categorical.categories.tolist()
    if not states:
        raise ValueError(
            f"Column {name!r} is empty. To learn it as a latent variable, give it categories."
        )
    if len(states) > MAX_STATES:
        raise ValueError(
            f"Column {name!r} has {len(states):,} distinct values, and the limit is "
            f"{MAX_STATES}. Bin it with pandas.qcut, or drop it."
        )
    n_observed = column.count()
    if column.dtype != "category" and len(states) > max(_MAX_UNCHECKED_STATES, n_observed / 2):
        raise ValueError(
            f"Column {name!r} has {len(states)} distinct values in {n_observed} samples, like an "
            "identifier or a continuous variable. Drop it, bin it with pandas.qcut, or mark it as "
            "discrete with astype('category')."
        )
    return categorical.codes, check_names(f"The states of {name!r}", map(str, states))
