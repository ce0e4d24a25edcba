"""The Transformer, with pre-layer normalization and learned position embeddings."""

import numpy as np
from numpy.typing import ArrayLike

from lib._random import Seed
from lib._validation.parameters import check_flag, check_integer
from lib.sequences import operations as ops
from lib.sequences.graph import Node
from lib.sequences.model import WeightNodes
from lib.sequences.predictors import Predictor
from lib.sequences.symbols import BLANK


class Transformer(Predictor):
    """Residual blocks of self-attention and a ReLU network, each after a layer normalization.

    Parameters
    ----------
    n_input_symbols, n_output_symbols : int
        The sizes of the input and output alphabets.
    max_length : int, default=32
        The maximum input length. Each position has a learned embedding.
    causal : bool, default=True
        Whether to mask attention to later positions.
    width : int, default=32
        The size of the vector at each position.
    n_heads : int, default=4
        The number of attention heads, which must divide `width`.
    n_layers : int, default=2
        The number of blocks.
    random_state : int, Generator or None, default=None
        Seeds the initial weights and the batches.

    References
    ----------
    Vaswani et al. (2017). Attention is all you need. Advances in Neural Information Processing
    Systems.

    Examples
    --------
    >>> from lib.sequences import shifted
    >>> Y = [[2, 3, 4, 0]]
    >>> model = Transformer(5, 5, width=16, n_layers=1, random_state=0)
    >>> model = model.fit(shifted(Y), Y, steps=40, batch_size=1)
    >>> model.predict_proba(shifted(Y)).argmax(axis=2)
    array([[2, 3, 4, 0]])
    """

    def __init__(
        self,
        n_input_symbols: int,
        n_output_symbols: int,
        *,
        max_length: int = 32,
        causal: bool = True,
        width: int = 32,
        n_heads: int = 4,
        n_layers: int = 2,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_input_symbols, n_output_symbols, width, random_state)
        self.max_length = check_integer("max_length", max_length)
        self.causal = check_flag("causal", causal)
        self.n_heads = check_integer("n_heads", n_heads)
        self.n_layers = check_integer("n_layers", n_layers)
        if width % n_heads:
            raise ValueError(f"width={width} must be divisible by n_heads={n_heads}")

        self._initialize_matrix("embedding", n_input_symbols, width, 0.3)
        self._initialize_matrix("position", max_length, width, 0.3)
        for layer in range(n_layers):
            for name in ("query", "key", "value", "projection"):
                self._initialize_linear(f"{name} {layer}", width, width)
            self._initialize_linear(f"mlp hidden {layer}", width, 2 * width)
            self._initialize_linear(f"mlp output {layer}", 2 * width, width)
            # Small residual branches start each block near the identity.
            for name in ("projection", "mlp output"):
                self.weights[f"{name} {layer}"] *= 0.1

    def attention(self, X: ArrayLike) -> np.ndarray:
        """Compute the attention weights of every layer and head.

        Parameters
        ----------
        X : array-like of int of shape (n_samples, input_length)
            The input symbols.

        Returns
        -------
        ndarray of shape (n_samples, n_layers, n_heads, length, length)
            The last two axes are the query's position and the key's. The weights are zero where
            `X` is `BLANK`, and `length` is that of the longest unpadded row.
        """

        def compute_batch_attention(inputs: np.ndarray) -> np.ndarray:
            _, attention_weights = self._run_blocks(self._make_weight_nodes(), inputs)
            return np.stack(attention_weights, axis=1)

        return self._map_batches(X, compute_batch_attention)

    def _run_blocks(self, weights: WeightNodes, X: np.ndarray) -> tuple[Node, list[np.ndarray]]:
        """Return the final hidden states, and each layer's attention weights."""
        positions = np.broadcast_to(np.arange(X.shape[1]), X.shape)
        symbol_embeddings = ops.embedding(weights["embedding"], X)
        position_embeddings = ops.embedding(weights["position"], positions)
        x = ops.add(symbol_embeddings, position_embeddings)
        attention_weights = []
        for layer in range(self.n_layers):
            # Self-attention, with a residual connection.
            normalized = ops.layer_norm(x)
            Q = ops.linear(normalized, weights[f"query {layer}"])
            K = ops.linear(normalized, weights[f"key {layer}"])
            V = ops.linear(normalized, weights[f"value {layer}"])
            R, A = ops.multi_head_attention(Q, K, V, self.n_heads, self.causal)
            x = ops.add(x, ops.linear(R, weights[f"projection {layer}"]))
            attention_weights.append(A)

            # One hidden layer at each position, with a residual connection.
            normalized = ops.layer_norm(x)
            hidden = ops.relu(ops.linear(normalized, weights[f"mlp hidden {layer}"]))
            x = ops.add(x, ops.linear(hidden, weights[f"mlp output {layer}"]))
        return ops.layer_norm(x), attention_weights

    def _compute_hidden_states(self, weights: WeightNodes, X: np.ndarray) -> Node:
        hidden_states, _ = self._run_blocks(weights, X)
        return hidden_states

    def _check_inputs(self, X: ArrayLike) -> np.ndarray:
        inputs = super()._check_inputs(X)
        if (inputs[:, self.max_length :] != BLANK).any():
            raise ValueError(f"X has a row longer than max_length={self.max_length}")
        return inputs
