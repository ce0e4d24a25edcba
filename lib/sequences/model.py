"""The base class of the sequence models: cross-entropy loss, its gradient, and training by Adam."""

import abc
import math
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lib._random import Seed, generator
from lib._validation.arrays import check_shape
from lib._validation.parameters import check_integer, check_number
from lib.parallel import Map, show_progress, threads
from lib.sequences._adam import Adam
from lib.sequences._batching import iterate_length_batches, sample_length_batches
from lib.sequences.graph import Node, backpropagate
from lib.sequences.symbols import BLANK, check_padded_codes

WeightNodes = dict[str, Node]
# Holds BLAS to one thread: the products are small, and its rounding depends on the thread count.
single_threaded = threads(1)
# Multiply-adds in a forward pass. Below this, threads spend their time waiting for the GIL.
_MIN_SHARDED_WORK = 30_000_000
_MIN_SHARDED_BATCH_SIZE = 64  # half of a smaller batch makes inefficient matrix products
_STEPS_PER_WARMUP_STEP = 20  # warmup takes the first twentieth of training


class SequenceModel(abc.ABC):
    """The abstract base of the networks from input symbols `X` to target symbols `Y`.

    Rows are padded on the right with `BLANK`, as `Alphabet.encode` returns them. Each batch holds
    inputs of one length, so padding cannot affect a result.

    Parameters
    ----------
    n_input_symbols, n_output_symbols : int
        The sizes of the input and output alphabets.
    width : int
        The size of the hidden state.
    random_state : int, Generator or None
        Seeds the initial weights and the batches.

    Attributes
    ----------
    weights : dict of str to ndarray
        Every array of weights, by name. Each may be edited, or replaced by one of the same shape.
    losses : list of float
        The loss in bits per target on each batch of the last `fit`, or NaN if it had no target.

    Examples
    --------
    Every subclass is trained and evaluated in the same way.

    >>> from lib.sequences import Window
    >>> model = Window(4, 4, random_state=0).fit([[2, 3]], [[3, 2]], steps=30)
    >>> bool(model.surprisal([[2, 3]], [[3, 2]]).max() < 0.1)
    True
    """

    def __init__(
        self, n_input_symbols: int, n_output_symbols: int, width: int, random_state: Seed
    ) -> None:
        self.n_input_symbols = check_integer("n_input_symbols", n_input_symbols)
        self.n_output_symbols = check_integer("n_output_symbols", n_output_symbols)
        self.width = check_integer("width", width)
        self.weights: dict[str, np.ndarray] = {}
        self.losses: list[float] = []
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._rng = generator(random_state)

    @property
    def n_parameters(self) -> int:
        """The number of weights and biases."""
        return sum(array.size for array in self.weights.values())

    @single_threaded
    def surprisal(self, X: ArrayLike, Y: ArrayLike) -> np.ndarray:
        """Compute the negative log-likelihood of each target, in bits.

        Parameters
        ----------
        X : array-like of int of shape (n_samples, input_length)
            The input symbols.
        Y : array-like of int of shape (n_samples, target_length)
            The target symbols.

        Returns
        -------
        ndarray of shape (n_samples, target_length)
            Minus the base-2 logarithm of each target's probability, or NaN where `Y` is `BLANK`.
        """
        X, Y = self._check_data(X, Y)
        bits = np.zeros(Y.shape)
        for rows, inputs in iterate_length_batches(X):
            _, nats = self._compute_loss(self._make_weight_nodes(), inputs, Y[rows])
            bits[rows, : nats.shape[1]] = nats / math.log(2)
        return np.where(Y == BLANK, np.nan, bits)

    @single_threaded
    def gradient(self, X: ArrayLike, Y: ArrayLike) -> dict[str, np.ndarray]:
        """Compute the gradient of the summed `surprisal`.

        Parameters
        ----------
        X : array-like of int of shape (n_samples, input_length)
            The input symbols.
        Y : array-like of int of shape (n_samples, target_length)
            The target symbols.

        Returns
        -------
        dict of str to ndarray
            The gradient, with the keys and shapes of `weights`.
        """
        X, Y = self._check_data(X, Y)
        batch_gradients = []
        for rows, inputs in iterate_length_batches(X):
            _, gradients = self._compute_loss_and_gradients(inputs, Y[rows])
            batch_gradients.append(gradients)
        return {
            name: np.sum([gradients[name] for gradients in batch_gradients], axis=0) / math.log(2)
            for name in self.weights
        }

    def fit(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        *,
        steps: int = 1000,
        batch_size: int = 64,
        learning_rate: float = 0.01,
    ) -> Self:
        """Train by Adam, starting from the current weights.

        The learning rate warms up over the first twentieth of the steps, and decays linearly to
        zero. The mean gradient of a batch is clipped to a norm of 5. A wide model computes the two
        halves of a large batch on two threads, with the same result as on one.

        Parameters
        ----------
        X : array-like of int of shape (n_samples, input_length)
            The input symbols.
        Y : array-like of int of shape (n_samples, target_length)
            The target symbols. A `BLANK` adds nothing to the loss.
        steps : int, default=1000
            The number of updates.
        batch_size : int, default=64
            The number of sequences in each update, drawn with replacement.
        learning_rate : float, default=0.01
            The scale of the schedule, which peaks just below this value.

        Returns
        -------
        self
            The trained model.
        """
        X, Y = self._check_data(X, Y)
        n_steps = check_integer("steps", steps)
        batch_size = check_integer("batch_size", batch_size)
        learning_rate = check_number("learning_rate", learning_rate, 0)
        if (Y == BLANK).all():
            raise ValueError("Y has no target: every entry is BLANK")

        optimizer = Adam(self.weights)
        self.losses = []
        batches = sample_length_batches(X, n_steps, batch_size, self._rng)
        with threads() as parallel_map:
            for step, (rows, inputs) in enumerate(show_progress(batches, n_steps)):
                loss, gradients = self._compute_in_shards(inputs, Y[rows], parallel_map)
                warmup = _STEPS_PER_WARMUP_STEP * (step + 1) / n_steps
                decay = 1 - step / n_steps
                optimizer.step(gradients, batch_size, learning_rate * min(warmup, decay))
                n_targets = int(np.count_nonzero(Y[rows] != BLANK))
                self.losses.append(loss / math.log(2) / n_targets if n_targets else math.nan)
        return self

    @abc.abstractmethod
    def _compute_loss(
        self, weights: WeightNodes, X: np.ndarray, Y: np.ndarray
    ) -> tuple[Node, np.ndarray]:
        """Return the `cross_entropy` of a batch whose inputs have no padding."""

    @abc.abstractmethod
    def _check_targets(self, X: np.ndarray, Y: ArrayLike) -> np.ndarray:
        """Return `Y` as an array of codes, if it is consistent with `X`."""

    def _check_inputs(self, X: ArrayLike) -> np.ndarray:
        self._check_weights()  # every public method calls `_check_inputs` first
        return check_padded_codes("X", X, self.n_input_symbols)

    def _check_weights(self) -> None:
        """Convert replaced `weights` to arrays of one precision, if they have kept their shapes."""
        if self.weights.keys() != self._shapes.keys():
            raise ValueError(
                f"weights must have the keys {list(self._shapes)}, not {list(self.weights)}"
            )
        dtypes = [getattr(array, "dtype", None) for array in self.weights.values()]
        is_float64 = all(dtype == np.float64 for dtype in dtypes)
        dtype = np.float64 if is_float64 else np.float32
        for name, shape in self._shapes.items():
            self.weights[name] = check_shape(f"weights[{name!r}]", self.weights[name], shape, dtype)

    def _check_data(self, X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        inputs = self._check_inputs(X)
        return inputs, self._check_targets(inputs, Y)

    def _make_weight_nodes(self) -> WeightNodes:
        """Return the leaves of a new computation graph."""
        return {name: Node(array) for name, array in self.weights.items()}

    def _compute_loss_and_gradients(
        self, X: np.ndarray, Y: np.ndarray
    ) -> tuple[float, dict[str, np.ndarray]]:
        """Return one batch's summed loss in nats, and its gradient for each array of weights."""
        weights = self._make_weight_nodes()
        loss, _ = self._compute_loss(weights, X, Y)
        gradients = backpropagate(loss)
        return float(loss.value), {name: gradients[node] for name, node in weights.items()}

    def _compute_in_shards(
        self, X: np.ndarray, Y: np.ndarray, parallel_map: Map
    ) -> tuple[float, dict[str, np.ndarray]]:
        """Return `_compute_loss_and_gradients`, from two halves of the batch if it is large.

        The split depends on the shapes alone, so the number of threads cannot change a result.
        """
        if len(X) < _MIN_SHARDED_BATCH_SIZE or self.n_parameters * X.size < _MIN_SHARDED_WORK:
            return self._compute_loss_and_gradients(X, Y)
        halves = slice(len(X) // 2), slice(len(X) // 2, None)
        (loss, gradients), (other_loss, other_gradients) = parallel_map(
            lambda rows: self._compute_loss_and_gradients(X[rows], Y[rows]), halves
        )
        return loss + other_loss, {
            name: gradients[name] + other_gradients[name] for name in gradients
        }

    def _initialize_matrix(self, name: str, n_rows: int, n_columns: int, std: float) -> None:
        """Set ``weights[name]`` to normal random values."""
        self._shapes[name] = n_rows, n_columns
        self.weights[name] = self._rng.normal(0, std, (n_rows, n_columns)).astype(np.float32)

    def _initialize_linear(self, name: str, n_inputs: int, n_outputs: int) -> None:
        """Set ``weights[name]`` to a linear layer's weights, with a last row of zero biases."""
        self._initialize_matrix(name, n_inputs + 1, n_outputs, n_inputs**-0.5)
        self.weights[name][-1] = 0

    @single_threaded
    def _map_batches(
        self, X: ArrayLike, function: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Apply `function` to each batch of `X`, and gather the results, padded with zeros."""
        inputs = self._check_inputs(X)
        results = [(rows, function(batch)) for rows, batch in iterate_length_batches(inputs)]
        padded_shape = np.max([result.shape[1:] for _, result in results], axis=0)
        _, first_result = results[0]
        gathered = np.zeros((len(inputs), *padded_shape), first_result.dtype)
        for rows, result in results:
            unpadded_slices = [slice(size) for size in result.shape[1:]]
            unpadded_view = gathered[:, *unpadded_slices]
            unpadded_view[rows] = result
        return gathered
