"""The sequence-to-sequence model: an LSTM encoder and decoder, with optional attention."""

import numpy as np
from numpy.typing import ArrayLike

from lib._random import Seed
from lib._validation.parameters import check_flag, check_integer
from lib.sequences import operations as ops
from lib.sequences._batching import iterate_length_batches
from lib.sequences.graph import Node
from lib.sequences.model import SequenceModel, WeightNodes, single_threaded
from lib.sequences.recurrence import run_lstm
from lib.sequences.symbols import BLANK, BOUNDARY, check_padded_codes, shifted


class Translator(SequenceModel):
    """An LSTM encoder-decoder. A row of `Y` has any length, and ends in `BOUNDARY`.

    Parameters
    ----------
    n_input_symbols, n_output_symbols : int
        The sizes of the input and output alphabets.
    width : int, default=64
        The size of each LSTM's hidden state.
    reverse : bool, default=True
        Whether the encoder reads from right to left.
    attend : bool, default=True
        Whether the decoder attends to all the encoder's outputs at each step.
    random_state : int, Generator or None, default=None
        Seeds the initial weights and the batches.

    References
    ----------
    Sutskever, Vinyals and Le (2014). Sequence to sequence learning with neural networks. Advances
    in Neural Information Processing Systems.

    Luong, Pham and Manning (2015). Effective approaches to attention-based neural machine
    translation. EMNLP.

    Examples
    --------
    >>> model = Translator(4, 4, width=16, random_state=0)
    >>> model = model.fit([[2, 3], [3, 2]], [[3, 3, 0], [2, 0, -1]], steps=100)
    >>> model.predict([[3, 2]], max_length=4)
    array([[ 2,  0, -1, -1]])
    """

    def __init__(
        self,
        n_input_symbols: int,
        n_output_symbols: int,
        *,
        width: int = 64,
        reverse: bool = True,
        attend: bool = True,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_input_symbols, n_output_symbols, width, random_state)
        self.reverse = check_flag("reverse", reverse)
        self.attend = check_flag("attend", attend)
        for name, n_symbols in (("encoder", n_input_symbols), ("decoder", n_output_symbols)):
            self._initialize_matrix(f"{name} embedding", n_symbols, 4 * width, 0.5)
            self._initialize_matrix(f"{name} recurrent", width, 4 * width, width**-0.5)
        self._initialize_linear("hidden", 2 * width if attend else width, width)
        self._initialize_linear("output", width, n_output_symbols)
        if attend:
            self._initialize_linear("query", width, width)

    @single_threaded
    def predict(self, X: ArrayLike, max_length: int = 32) -> np.ndarray:
        """Decode greedily, until a `BOUNDARY` or `max_length` symbols.

        Parameters
        ----------
        X : array-like of int of shape (n_samples, input_length)
            The input symbols.
        max_length : int, default=32
            The maximum number of output symbols.

        Returns
        -------
        ndarray of shape (n_samples, max_length)
            The output symbols, padded with `BLANK`.
        """
        X = self._check_inputs(X)
        weights = self._make_weight_nodes()
        predictions = np.full((len(X), check_integer("max_length", max_length)), BLANK)
        for rows, inputs in iterate_length_batches(X):
            encoder_outputs, state = self._run_encoder(weights, inputs)
            symbols = np.full((len(rows), 1), BOUNDARY)
            is_unfinished = np.ones(len(rows), bool)
            for position in range(max_length):
                logits, state, _ = self._run_decoder(weights, symbols, encoder_outputs, state)
                symbols = logits.value.argmax(axis=2)
                predictions[rows[is_unfinished], position] = symbols[is_unfinished, 0]
                is_unfinished &= symbols[:, 0] != BOUNDARY
                if not is_unfinished.any():
                    break
        return predictions

    @single_threaded
    def attention(self, X: ArrayLike, Y: ArrayLike) -> np.ndarray:
        """Compute the decoder's attention weights under teacher forcing.

        Parameters
        ----------
        X : array-like of int of shape (n_samples, input_length)
            The input symbols.
        Y : array-like of int of shape (n_samples, target_length)
            The target symbols, which are fed to the decoder.

        Returns
        -------
        ndarray of shape (n_samples, target_length, input_length)
            The weight of each input position at each output step, or 0 where either is `BLANK`.
        """
        if not self.attend:
            raise ValueError("attention needs attend=True, but this translator has attend=False")
        X, Y = self._check_data(X, Y)
        weights = self._make_weight_nodes()
        alignments = np.zeros((*Y.shape, X.shape[1]))
        for rows, inputs in iterate_length_batches(X):
            encoder_outputs, state = self._run_encoder(weights, inputs)
            _, _, attention = self._run_decoder(weights, shifted(Y[rows]), encoder_outputs, state)
            attention = attention[:, 0]  # the only head
            if self.reverse:
                attention = attention[..., ::-1]
            alignments[rows, :, : inputs.shape[1]] = attention
        alignments[Y == BLANK] = 0
        return alignments

    def _run_encoder(self, weights: WeightNodes, X: np.ndarray) -> tuple[Node, Node]:
        """Return the encoder's output at each position, and its final state."""
        inputs = ops.embedding(weights["encoder embedding"], X[:, ::-1] if self.reverse else X)
        initial_state = Node(np.zeros((len(X), 2 * self.width), inputs.value.dtype))
        states = run_lstm(inputs, weights["encoder recurrent"], initial_state)
        outputs = ops.take_slice(states, np.s_[..., : self.width])
        final_state = ops.take_slice(states, np.s_[:, -1])
        return outputs, final_state

    def _run_decoder(
        self, weights: WeightNodes, previous_symbols: np.ndarray, encoder_outputs: Node, state: Node
    ) -> tuple[Node, Node, np.ndarray]:
        """Return the logits after each previous symbol, the final state, and any attention."""
        inputs = ops.embedding(weights["decoder embedding"], previous_symbols)
        states = run_lstm(inputs, weights["decoder recurrent"], state)
        features = ops.take_slice(states, np.s_[..., : self.width])
        attention = np.empty(0)
        if self.attend:
            queries = ops.linear(features, weights["query"])
            context, attention = ops.multi_head_attention(queries, encoder_outputs, encoder_outputs)
            features = ops.concatenate([features, context])
        hidden = ops.relu(ops.linear(features, weights["hidden"]))
        logits = ops.linear(hidden, weights["output"])
        final_state = ops.take_slice(states, np.s_[:, -1])
        return logits, final_state, attention

    def _compute_loss(
        self, weights: WeightNodes, X: np.ndarray, Y: np.ndarray
    ) -> tuple[Node, np.ndarray]:
        Y = Y[:, (Y != BLANK).any(axis=0)]  # drop the columns that hold only padding
        encoder_outputs, state = self._run_encoder(weights, X)
        logits, _, _ = self._run_decoder(weights, shifted(Y), encoder_outputs, state)
        return ops.cross_entropy(logits, Y)

    def _check_targets(self, X: np.ndarray, Y: ArrayLike) -> np.ndarray:
        targets = check_padded_codes("Y", Y, self.n_output_symbols)
        if len(targets) != len(X):
            raise ValueError(f"Y has {len(targets)} rows, but X has {len(X)}")
        return targets
