"""The multilayer perceptron that both backgammon learners use as a value function."""

import copy
import math
from typing import Any, Self

import numpy as np

from lib._numerics.simd import LANES, allocate_aligned
from lib._random import Seed, draw_seeds
from lib._validation.parameters import check_flag, check_integer
from lib.games.backgammon import Position
from lib.games.backgammon.encoding import N_EXTRA_FEATURES, N_RAW_INPUTS
from lib.games.backgammon.position import check_position
from lib.reinforcement.gammon._kernels import (
    N_OUTPUTS,
    PAYOFF,
    Workspace,
    allocate_workspace,
    evaluate_position,
)

_LAYER_ATTRIBUTES = ("_layer1", "_layer2")


class ValueNetwork:
    """A sigmoid network that maps a backgammon position to four outputs, one for each outcome.

    Parameters
    ----------
    hidden : int
        The number of hidden units. With 0, the inputs feed the outputs directly.
    extra_features : bool
        Whether to add the nine hand-crafted features of `Position.inputs` to the 198 raw inputs.
    random_state : int, Generator or None
        Seeds the initial weights, which are uniform in [-0.5, 0.5), and all later training.

    Examples
    --------
    >>> network = ValueNetwork(hidden=10, random_state=0)
    >>> [array.shape for array in network.weights]
    [(198, 10), (10,), (10, 4), (4,)]
    >>> -3 < network.score(Position()) < 3
    True
    """

    def __init__(
        self, hidden: int = 40, *, extra_features: bool = False, random_state: Seed = None
    ) -> None:
        self._n_hidden = check_integer("hidden", hidden, 0)
        n_inputs = N_RAW_INPUTS
        if check_flag("extra_features", extra_features):
            n_inputs += N_EXTRA_FEATURES
        # Each layer's last row holds its biases.
        self._layer1 = self._pad_layer(np.zeros((n_inputs + 1, self._n_columns)))
        self._layer2 = self._pad_layer(np.zeros((N_OUTPUTS + 1, self._n_columns)))
        self._rng = np.random.default_rng(draw_seeds(random_state, 2))
        for weights in self.weights:
            weights[:] = self._rng.uniform(-0.5, 0.5, weights.shape)

    @property
    def weights(self) -> list[np.ndarray]:
        """Views of each layer's matrix, of shape (n_inputs, n_units), and then of its biases."""
        if not self._n_hidden:
            return [self._layer1[:-1, :N_OUTPUTS], self._layer1[-1, :N_OUTPUTS]]
        return [
            self._layer1[:-1, : self._n_hidden],
            self._layer1[-1, : self._n_hidden],
            self._layer2[:-1, : self._n_hidden].T,
            self._layer2[-1, :N_OUTPUTS],
        ]

    def outputs(self, position: Position) -> np.ndarray:
        """Compute the network's outputs for a position.

        Parameters
        ----------
        position : lib.games.backgammon.Position
            A backgammon position.

        Returns
        -------
        ndarray of shape (4,)
            The outputs for white's plain win, white's gammon, black's plain win and its gammon.
        """
        net = self._allocate_workspace()
        evaluate_position(net, check_position(position)._board, position._side)
        return net.y[:N_OUTPUTS].astype(float)

    def score(self, position: Position) -> float:
        """Compute white's equity in a position.

        Parameters
        ----------
        position : lib.games.backgammon.Position
            A backgammon position.

        Returns
        -------
        float
            The sum of the outputs, weighted by white's points for each: 1, 2, -1 and -2.
        """
        return float(self.outputs(position) @ PAYOFF)

    def copy(self) -> Self:
        """Copy the network, with the state of its random generator.

        Returns
        -------
        ValueNetwork
            A network of the same class, which further training of this one does not change.
        """
        return copy.deepcopy(self)

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes without the padding, which depends on the vector width."""
        state = dict(vars(self))
        for name in _LAYER_ATTRIBUTES:
            state[name] = state[name][:, : self._n_columns].copy()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name in _LAYER_ATTRIBUTES:
            setattr(self, name, self._pad_layer(state[name]))

    @property
    def _n_columns(self) -> int:
        """The length of a layer's rows before padding."""
        return max(self._n_hidden, N_OUTPUTS)

    def _pad_layer(self, layer: np.ndarray) -> np.ndarray:
        """Return an aligned copy of `layer` whose rows are whole vectors on this processor."""
        width = math.ceil(self._n_columns / LANES) * LANES
        padded = allocate_aligned(len(layer) * width).reshape(-1, width)
        padded[:, : self._n_columns] = layer
        return padded

    def _allocate_workspace(self) -> Workspace:
        return allocate_workspace(self._layer1, self._layer2, self._n_hidden)
