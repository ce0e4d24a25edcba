"""Phenotypes: the networks that NEAT and ESP pass to a fitness function.

Unit 0 is a bias of 1. The inputs come next, then the hidden units, and the outputs last. Units are
evaluated in that order, so a backward link carries the activation of the previous step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from lib._jit import jit
from lib._numerics.activations import sigmoid
from lib._validation.parameters import check_integer

STEEPNESS = 4.9  # of the sigmoid, as in NEAT
_MAX_UNITS = 2**31  # so that no index or unit count overflows int64


class Phenotype(NamedTuple):
    """A network of arbitrary topology. Evaluate it with `activate`, from Python or Numba.

    Attributes
    ----------
    inputs, outputs : int
        The numbers of input and output units.
    starts : ndarray of shape (n_units + 1,)
        The links into unit ``u`` are those from ``starts[u]`` up to ``starts[u + 1]``.
    sources, weights : ndarray of shape (n_links,)
        The source unit and weight of each link.
    state : ndarray of shape (n_units,)
        Each unit's last activation. Fill it with zeros to reset a recurrent network.

    Examples
    --------
    >>> network = PhenotypeBatch(1, 1, 0, [1], [2], [[0.5]])[0]
    >>> network.links()
    [(1, 2, 0.5)]
    """

    inputs: int
    outputs: int
    starts: np.ndarray
    sources: np.ndarray
    weights: np.ndarray
    state: np.ndarray

    @property
    def hidden(self) -> int:
        """The number of hidden units."""
        return len(self.state) - 1 - self.inputs - self.outputs

    def links(self) -> list[tuple[int, int, float]]:
        """List the network's links.

        Returns
        -------
        list of (int, int, float)
            The source, target and weight of each link.
        """
        targets = np.repeat(np.arange(len(self.state)), np.diff(self.starts))
        columns = self.sources.tolist(), targets.tolist(), self.weights.tolist()
        return list(zip(*columns, strict=True))


class PhenotypeBatch:
    """A sequence of `Phenotype` networks with the same inputs and outputs.

    Parameters
    ----------
    inputs, outputs : int
        The numbers of input and output units.
    hidden : int or array-like of shape (n_networks,)
        The number of hidden units.
    sources, targets, weights : array-like of shape (n_networks, n_links)
        The links. One of weight 0 is absent. `sources` and `targets` may be one row shared by all.

    Examples
    --------
    >>> either = PhenotypeBatch(2, 1, 0, [0, 1, 2], [3, 3, 3], [[-1, 2, 2]])
    >>> either.predict([[0, 0], [0, 1]]).round().ravel()
    array([0., 1.])
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        hidden: ArrayLike,
        sources: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike,
    ) -> None:
        self._shape = check_integer("inputs", inputs), check_integer("outputs", outputs)
        weights = np.array(weights, float, order="C")
        if weights.ndim != 2 or not len(weights) or not np.isfinite(weights).all():
            raise ValueError("weights must be finite, with a row for each network")
        self._units = 1 + inputs + _broadcast_indices("hidden", hidden, weights.shape[:1]) + outputs
        source_indices = _broadcast_indices("sources", sources, weights.shape)
        target_indices = _broadcast_indices("targets", targets, weights.shape)
        self._starts = np.zeros((len(weights), self._units.max() + 2), np.int64)
        self._sources = np.empty_like(source_indices)
        self._weights = np.empty_like(weights)
        if not _sort_links(source_indices, target_indices, weights, inputs, *self._arrays):
            raise ValueError(
                "a link must join units that exist, and not end at the bias or an input"
            )

    @classmethod
    def from_phenotype(cls, network: Phenotype) -> "PhenotypeBatch":
        """Create a batch of one network.

        Parameters
        ----------
        network : Phenotype
            The network to copy.

        Returns
        -------
        PhenotypeBatch
            A batch of length 1.
        """
        # The zero-weight link is ignored; it lets a network without links unpack too.
        sources, targets, weights = zip((0, 0, 0.0), *network.links(), strict=True)
        return cls(network.inputs, network.outputs, network.hidden, sources, targets, [weights])

    @property
    def inputs(self) -> int:
        """The number of inputs of each network."""
        return self._shape[0]

    @property
    def outputs(self) -> int:
        """The number of outputs of each network."""
        return self._shape[1]

    @property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self._units, self._starts, self._sources, self._weights

    def __len__(self) -> int:
        return len(self._units)

    def __iter__(self) -> Iterator[Phenotype]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Phenotype:
        units = int(self._units[index])
        starts = self._starts[index, : units + 1].copy()
        sources = self._sources[index, : starts[-1]].copy()
        weights = self._weights[index, : starts[-1]].copy()
        return Phenotype(self.inputs, self.outputs, starts, sources, weights, np.zeros(units))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Evaluate every network on every sample, resetting the state before each.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_inputs)
            The inputs.

        Returns
        -------
        ndarray of shape (n_networks, n_samples, n_outputs)
            The output activations.
        """
        samples = np.array(X, float, order="C")
        if samples.ndim != 2 or not np.isfinite(samples).all():
            check_array(samples, input_name="X")  # for its message; it is too slow to call always
        if samples.shape[1] != self.inputs:
            raise ValueError(
                f"X has {samples.shape[1]} columns, but there are {self.inputs} inputs"
            )
        out = np.empty((len(self), len(samples), self.outputs))
        _predict_batch(*self._arrays, samples, np.empty(self._starts.shape[1]), out)
        return out


@jit(allocates=True)
def activate(network: Phenotype, inputs: np.ndarray) -> np.ndarray:
    """Update each unit of a network once.

    Parameters
    ----------
    network : Phenotype
        The network, whose `state` is modified.
    inputs : ndarray of shape (n_inputs,)
        The input values.

    Returns
    -------
    ndarray of shape (n_outputs,)
        The output activations, in [0, 1].
    """
    starts = network.starts
    sources = network.sources
    state = network.state
    if len(inputs) != network.inputs:
        raise ValueError("activate needs one value for each of the network's inputs")
    # The arrays are public, and the kernel does no bounds checks.
    is_consistent = len(starts) == len(state) + 1 and len(sources) == len(network.weights)
    is_consistent &= 0 < network.outputs < len(state) - network.inputs
    for start in starts:
        is_consistent &= 0 <= start <= len(sources)
    for source in sources:
        is_consistent &= 0 <= source < len(state)
    if not is_consistent:
        raise ValueError("the network's arrays do not fit together; take it from a PhenotypeBatch")
    for i in range(len(inputs)):
        state[1 + i] = inputs[i]
    update_units(len(inputs), len(state), starts, sources, network.weights, state)
    return state[len(state) - network.outputs :].copy()


@jit(inline=True)
def update_units(
    inputs: int,
    units: int,
    starts: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    state: np.ndarray,
) -> None:
    """Update the hidden and output units in order.

    Links are stored by target, as in a CSR matrix, so one cursor reads them sequentially. Unsigned
    indices spare Numba's negative-index checks.
    """
    state[0] = 1.0
    link = np.uint64(0)
    for unit in range(1 + inputs, units):
        net_input = 0.0
        end = np.uint64(starts[unit + 1])
        while link < end:
            net_input += weights[link] * state[np.uint64(sources[link])]
            link += np.uint64(1)
        state[unit] = sigmoid(STEEPNESS * net_input)


def _broadcast_indices(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values)
    broadcast = np.empty(shape, np.int64)
    is_integer = array.dtype.kind in "iu"
    if not is_integer or array.min(initial=0) < 0 or array.max(initial=0) >= _MAX_UNITS:
        raise ValueError(f"{name} must hold non-negative integers below {_MAX_UNITS:,}")
    if array.shape != shape[len(shape) - array.ndim :]:
        raise ValueError(f"{name} has shape {array.shape}, but weights calls for {shape}")
    broadcast[:] = array
    return broadcast


@jit
def _sort_links(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    inputs: int,
    units: np.ndarray,
    starts: np.ndarray,
    sorted_sources: np.ndarray,
    sorted_weights: np.ndarray,
) -> bool:
    """Counting-sort each network's links by target. Return False if one is out of range."""
    for n in range(len(weights)):
        for k in range(weights.shape[1]):
            if weights[n, k]:
                if sources[n, k] >= units[n] or not inputs < targets[n, k] < units[n]:
                    return False
                starts[n, targets[n, k] + 2] += 1
        for unit in range(1, starts.shape[1]):
            starts[n, unit] += starts[n, unit - 1]
        for k in range(weights.shape[1]):
            if weights[n, k]:
                offset = starts[n, targets[n, k] + 1]
                sorted_sources[n, offset] = sources[n, k]
                sorted_weights[n, offset] = weights[n, k]
                starts[n, targets[n, k] + 1] = offset + 1
    return True


@jit
def _predict_batch(
    units: np.ndarray,
    starts: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    X: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    inputs = X.shape[1]
    outputs = out.shape[2]
    for n in range(len(units)):
        for sample in range(len(X)):
            for i in range(units[n] - 1):
                state[1 + i] = X[sample, i] if i < inputs else 0.0
            update_units(inputs, units[n], starts[n], sources[n], weights[n], state)
            for i in range(outputs):
                out[n, sample, i] = state[units[n] - outputs + i]
