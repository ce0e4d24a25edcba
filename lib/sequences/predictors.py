"""Sequence labeling and language models, which predict one symbol at each input position."""

import abc
import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lib._random import Seed
from lib._validation.parameters import check_integer, check_number, check_option
from lib.sequences import operations as ops
from lib.sequences.graph import Node
from lib.sequences.model import SequenceModel, WeightNodes
from lib.sequences.recurrence import make_gate_biases, run_lstm, run_tanh_rnn
from lib.sequences.symbols import BLANK, BOUNDARY, check_codes


class Predictor(SequenceModel):
    """The abstract base of the models with a softmax output at each input position.

    `Y` has the shape of `X`, with `BLANK` at each position that has no target.

    Parameters
    ----------
    n_input_symbols, n_output_symbols : int
        The sizes of the input and output alphabets.
    width : int
        The size of the hidden state that the output layer reads.
    random_state : int, Generator or None
        Seeds the initial weights and the batches.

    Examples
    --------
    Any subclass can be fine-tuned for another output alphabet.

    >>> pretrained = Window(5, 5, random_state=0)
    >>> pretrained.with_outputs(3).predict_proba([[2, 3, 4, 0]]).shape
    (1, 4, 3)
    """

    def __init__(
        self, n_input_symbols: int, n_output_symbols: int, width: int, random_state: Seed
    ) -> None:
        super().__init__(n_input_symbols, n_output_symbols, width, random_state)
        self._initialize_linear("output", self.width, self.n_output_symbols)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute the distribution of the output symbol at each position.

        Parameters
        ----------
        X : array-like of int of shape (n_samples, input_length)
            The input symbols.

        Returns
        -------
        ndarray of shape (n_samples, length, n_output_symbols)
            The probabilities, which are zero where `X` is `BLANK`. `length` is that of the longest
            unpadded row.
        """

        def predict_batch(inputs: np.ndarray) -> np.ndarray:
            logits = self._compute_logits(self._make_weight_nodes(), inputs)
            return ops.softmax(logits.value)

        return self._map_batches(X, predict_batch)

    def with_outputs(self, n_output_symbols: int) -> Self:
        """Copy the model with a new, untrained output layer, for fine-tuning on another task.

        Parameters
        ----------
        n_output_symbols : int
            The size of the new output alphabet.

        Returns
        -------
        Predictor
            The copy.
        """
        model = copy.deepcopy(self)
        model.n_output_symbols = check_integer("n_output_symbols", n_output_symbols)
        model._initialize_linear("output", self.width, model.n_output_symbols)
        return model

    @abc.abstractmethod
    def _compute_hidden_states(self, weights: WeightNodes, X: np.ndarray) -> Node:
        """Return the input of the output layer, of shape (n_samples, length, width)."""

    def _compute_logits(self, weights: WeightNodes, X: np.ndarray) -> Node:
        return ops.linear(self._compute_hidden_states(weights, X), weights["output"])

    def _compute_loss(
        self, weights: WeightNodes, X: np.ndarray, Y: np.ndarray
    ) -> tuple[Node, np.ndarray]:
        return ops.cross_entropy(self._compute_logits(weights, X), Y[:, : X.shape[1]])

    def _check_targets(self, X: np.ndarray, Y: ArrayLike) -> np.ndarray:
        targets = check_codes("Y", Y, self.n_output_symbols)
        if targets.shape != X.shape:
            raise ValueError(f"Y has shape {targets.shape}, but X has shape {X.shape}")
        if (targets[X == BLANK] != BLANK).any():
            raise ValueError("Y has a target where X is blank")
        return targets


class Window(Predictor):
    """A feedforward language model: embeddings of the last `span` symbols, and one ReLU layer.

    Parameters
    ----------
    n_input_symbols, n_output_symbols : int
        The sizes of the input and output alphabets.
    span : int, default=3
        The context length, in symbols.
    embedding_dim : int, default=16
        The size of each symbol's embedding.
    width : int, default=64
        The number of hidden units.
    random_state : int, Generator or None, default=None
        Seeds the initial weights and the batches.

    References
    ----------
    Bengio, Ducharme, Vincent and Jauvin (2003). A neural probabilistic language model. Journal of
    Machine Learning Research.

    Examples
    --------
    >>> from lib.sequences import shifted
    >>> Y = [[2, 3, 4, 0]]
    >>> model = Window(5, 5, span=2, random_state=0).fit(shifted(Y), Y, steps=30)
    >>> model.predict_proba(shifted(Y)).argmax(axis=2)
    array([[2, 3, 4, 0]])
    """

    def __init__(
        self,
        n_input_symbols: int,
        n_output_symbols: int,
        *,
        span: int = 3,
        embedding_dim: int = 16,
        width: int = 64,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_input_symbols, n_output_symbols, width, random_state)
        self.span = check_integer("span", span)
        check_integer("embedding_dim", embedding_dim)
        self._initialize_matrix("embedding", n_input_symbols, embedding_dim, 1)
        self._initialize_linear("hidden", span * embedding_dim, width)

    def _compute_hidden_states(self, weights: WeightNodes, X: np.ndarray) -> Node:
        length = X.shape[1]
        # Pad on the left, so that the first positions have a full context too.
        padded = np.pad(X, [(0, 0), (self.span - 1, 0)], constant_values=BOUNDARY)
        context = [
            ops.embedding(weights["embedding"], padded[:, offset : offset + length])
            for offset in range(self.span)
        ]
        return ops.relu(ops.linear(ops.concatenate(context), weights["hidden"]))


class Recurrent(Predictor):
    """A recurrent neural network with one layer, which reads from left to right.

    Parameters
    ----------
    n_input_symbols, n_output_symbols : int
        The sizes of the input and output alphabets.
    cell : {"lstm", "plain"}, default="lstm"
        Long short-term memory with a forget gate, or tanh units.
    width : int, default=64
        The size of the hidden state.
    gate_bias : float, default=0.0
        An LSTM's forget gates start with this bias and its input gates with its negative, so an
        untrained cell has a time constant of about ``1 + exp(gate_bias)`` steps.
    random_state : int, Generator or None, default=None
        Seeds the initial weights and the batches.

    References
    ----------
    Hochreiter and Schmidhuber (1997). Long short-term memory. Neural Computation.

    Gers, Schmidhuber and Cummins (2000). Learning to forget: continual prediction with LSTM. Neural
    Computation.

    Examples
    --------
    >>> from lib.sequences import Alphabet, shifted
    >>> letters = Alphabet(["abcab"])
    >>> Y = letters.encode(["abcab"])
    >>> model = Recurrent(5, 5, width=16, random_state=0).fit(shifted(Y), Y, steps=200)
    >>> letters.decode(model.predict_proba(shifted(Y)).argmax(axis=2))
    [('a', 'b', 'c', 'a', 'b')]
    """

    def __init__(
        self,
        n_input_symbols: int,
        n_output_symbols: int,
        *,
        cell: str = "lstm",
        width: int = 64,
        gate_bias: float = 0.0,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_input_symbols, n_output_symbols, width, random_state)
        self.cell = check_option("cell", cell, ("lstm", "plain"))
        gate_bias = check_number("gate_bias", gate_bias)
        n_units = 4 * width if cell == "lstm" else width
        self._initialize_matrix("embedding", n_input_symbols, n_units, 0.5)
        self._initialize_matrix("recurrent", width, n_units, width**-0.5)
        if cell == "lstm":
            # Exactly one embedding is added at each step, so it can hold the biases too.
            self.weights["embedding"] += make_gate_biases(width, gate_bias)

    def _compute_hidden_states(self, weights: WeightNodes, X: np.ndarray) -> Node:
        inputs = ops.embedding(weights["embedding"], X)
        if self.cell == "plain":
            return run_tanh_rnn(inputs, weights["recurrent"])
        initial_state = Node(np.zeros((len(X), 2 * self.width), inputs.value.dtype))
        states = run_lstm(inputs, weights["recurrent"], initial_state)
        return ops.take_slice(states, np.s_[..., : self.width])  # h, without c
