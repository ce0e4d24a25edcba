"""Dense, convolutional and subsampling layers.

A layer is an immutable specification. It holds no weights, so many networks can share it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lib._validation.parameters import check_integer, check_number, check_option

Shape = tuple[int, int, int]  # rows, columns, feature maps
Pair = tuple[int, int]  # rows, columns


class Activation(NamedTuple):
    """The function ``offset + gain * tanh(rate * a)``, or a leaky ReLU if `gain` is zero."""

    gain: float = 0.0
    rate: float = 0.0
    offset: float = 0.0
    leak: float = 0.0  # the leaky ReLU's slope for negative inputs


ACTIVATIONS = {
    "scaled_tanh": Activation(gain=1.7159, rate=2 / 3),
    "tanh": Activation(gain=1.0, rate=1.0),
    "logistic": Activation(gain=0.5, rate=0.5, offset=0.5),
    "relu": Activation(leak=0.0),
    "identity": Activation(leak=1.0),
}


@dataclass(frozen=True, eq=False)
class LayerGeometry:
    """A layer's shapes for one input shape. Every kind of layer is described as a convolution."""

    input_shape: Shape
    output_shape: Shape
    window: Pair
    stride: Pair
    padding: Pair
    padding_value: float
    connectivity: np.ndarray  # connectivity[i, m] is whether input map i feeds map m
    weights_shape: tuple[int, ...]
    biases_shape: tuple[int, ...]
    activation: str
    is_pooling: bool = False  # each map sums a window of its own input map, with one weight

    @property
    def n_input_maps(self) -> int:
        """The number of feature maps in the input."""
        return self.input_shape[-1]

    @property
    def n_maps(self) -> int:
        """The number of feature maps in the output."""
        return self.output_shape[-1]

    @property
    def fan_in(self) -> np.ndarray:
        """The number of inputs to a unit of each map, without its bias."""
        return math.prod(self.window) * self.connectivity.sum(axis=0)

    @property
    def weight_mask(self) -> np.ndarray:
        """A mask of the entries of the weight array that are connections."""
        if self.is_pooling:
            return np.ones(self.weights_shape, bool)
        n_repeats = math.prod(self.weights_shape) // self.connectivity.size
        return np.tile(self.connectivity, (n_repeats, 1)).reshape(self.weights_shape)


@dataclass(frozen=True)
class Dense:
    """A fully connected layer, whose weights have shape (n_inputs, units).

    Parameters
    ----------
    units : int
        The number of units.
    activation : {"scaled_tanh", "tanh", "logistic", "relu", "identity"}, default="scaled_tanh"
        The activation function. The scaled tanh, ``1.7159 * tanh(2a / 3)``, maps ±1 to ±1.

    Examples
    --------
    >>> from lib.networks import Sequential
    >>> network = Sequential(4, [Dense(8, "relu"), Dense(2, "identity")])
    >>> [weights.shape for weights in network.weights]
    [(4, 8), (8, 2)]
    """

    units: int
    activation: str = "scaled_tanh"

    def __post_init__(self) -> None:
        check_integer("units", self.units)
        check_option("activation", self.activation, ACTIVATIONS)

    def _infer_geometry(self, input_shape: Shape) -> LayerGeometry:
        n_rows, n_columns, n_input_maps = input_shape
        return LayerGeometry(
            input_shape=input_shape,
            output_shape=(1, 1, self.units),
            window=(n_rows, n_columns),
            stride=(1, 1),
            padding=(0, 0),
            padding_value=0.0,
            connectivity=np.ones((n_input_maps, self.units), bool),
            weights_shape=(math.prod(input_shape), self.units),
            biases_shape=(self.units,),
            activation=self.activation,
        )


@dataclass(frozen=True)
class Convolution:
    """A two-dimensional convolutional layer.

    Its weights have shape (window rows, window columns, input maps, maps). A window one row high
    over an input of shape (1, n_frames, n_bands) is a time-delay layer.

    Parameters
    ----------
    maps : int
        The number of feature maps, or output channels.
    window : int or (rows, columns)
        The kernel size.
    stride : int or (rows, columns), default=1
        The distance between adjacent windows.
    padding : int or (rows, columns), default=0
        The width of the border added to each side of the input.
    padding_value : float, default=0.0
        The value of that border.
    connection_table : sequence of sequences of int, optional
        For each map, the indices of the input maps that feed it. By default, all of them.
    share_weights, share_biases : bool, default=True
        Whether all units of a map use the same weights, or bias. An unshared array gains two
        leading axes: the unit's row and column.
    activation : str, default="scaled_tanh"
        The activation function, as for `Dense`.

    References
    ----------
    LeCun et al. (1989). Backpropagation applied to handwritten zip code recognition. Neural
    Computation.

    Examples
    --------
    >>> from lib.networks import Sequential
    >>> network = Sequential((16, 16), [Convolution(12, window=5, stride=2, padding=2)])
    >>> network.states(np.zeros((1, 256)), layer=0).shape
    (1, 8, 8, 12)
    """

    maps: int
    window: int | Pair
    stride: int | Pair = 1
    padding: int | Pair = 0
    padding_value: float = 0.0
    connection_table: Sequence[Sequence[int]] | None = None
    share_weights: bool = True
    share_biases: bool = True
    activation: str = "scaled_tanh"

    def __post_init__(self) -> None:
        check_integer("maps", self.maps)
        check_number("padding_value", self.padding_value)
        check_option("activation", self.activation, ACTIVATIONS)
        # Store tuples, because a layer is hashed as part of the key of a cached memory layout.
        for name, minimum in (("window", 1), ("stride", 1), ("padding", 0)):
            object.__setattr__(self, name, _check_pair(name, getattr(self, name), minimum))
        if self.connection_table is not None:
            table = tuple(
                tuple(check_integer("a map in connection_table", i, 0) for i in np.ravel(row))
                for row in self.connection_table
            )
            if len(table) != self.maps or not all(table):
                raise ValueError(
                    f"connection_table must list input maps for each of the {self.maps} maps"
                )
            object.__setattr__(self, "connection_table", table)

    def _infer_geometry(self, input_shape: Shape) -> LayerGeometry:
        n_input_rows, n_input_columns, n_input_maps = input_shape
        window, stride, padding = np.array([self.window, self.stride, self.padding])
        padded_size = np.array([n_input_rows, n_input_columns]) + 2 * padding
        n_rows, n_columns = ((padded_size - window) // stride + 1).tolist()
        if min(n_rows, n_columns) < 1:
            raise ValueError(
                f"window {self.window} does not fit an input of {n_input_rows} by "
                f"{n_input_columns}; for images, give input_shape as (rows, columns)"
            )

        connectivity = np.full((n_input_maps, self.maps), self.connection_table is None)
        for index, input_maps in enumerate(self.connection_table or ()):
            if max(input_maps) >= n_input_maps:
                raise ValueError(
                    f"connection_table names map {max(input_maps)}, "
                    f"but the input has {n_input_maps} maps"
                )
            connectivity[list(input_maps), index] = True

        output_shape = (n_rows, n_columns, self.maps)
        kernel_shape = (*window.tolist(), n_input_maps, self.maps)
        unshared_shape = (n_rows, n_columns, *kernel_shape)
        return LayerGeometry(
            input_shape=input_shape,
            output_shape=output_shape,
            window=tuple(window.tolist()),
            stride=tuple(stride.tolist()),
            padding=tuple(padding.tolist()),
            padding_value=self.padding_value,
            connectivity=connectivity,
            weights_shape=kernel_shape if self.share_weights else unshared_shape,
            biases_shape=(self.maps,) if self.share_biases else output_shape,
            activation=self.activation,
        )


@dataclass(frozen=True)
class Subsampling:
    """A pooling layer: each unit sums a window of one map, then applies a coefficient and a bias.

    Windows do not overlap. The weights have shape (maps,): one trained coefficient for each map.

    Parameters
    ----------
    window : int or (rows, columns), default=2
        The pool size, which must divide the size of the input maps.
    activation : str, default="scaled_tanh"
        The activation function, as for `Dense`.

    References
    ----------
    LeCun, Bottou, Bengio and Haffner (1998). Gradient-based learning applied to document
    recognition. Proceedings of the IEEE.

    Examples
    --------
    >>> from lib.networks import Sequential
    >>> network = Sequential((2, 4), [Subsampling(2, "identity")])
    >>> network.parameters[:] = [0.25, 0]  # average pooling
    >>> network.outputs([[1, 1, 2, 2, 1, 1, 4, 4]]).tolist()
    [[1.0, 3.0]]
    """

    window: int | Pair = 2
    activation: str = "scaled_tanh"

    def __post_init__(self) -> None:
        check_option("activation", self.activation, ACTIVATIONS)
        object.__setattr__(self, "window", _check_pair("window", self.window, 1))

    def _infer_geometry(self, input_shape: Shape) -> LayerGeometry:
        n_rows, n_columns, n_maps = input_shape
        window = _check_pair("window", self.window, 1)
        window_height, window_width = window
        if n_rows % window_height or n_columns % window_width:
            raise ValueError(f"window {window} does not tile an input of {n_rows} by {n_columns}")
        return LayerGeometry(
            input_shape=input_shape,
            output_shape=(n_rows // window_height, n_columns // window_width, n_maps),
            window=window,
            stride=window,
            padding=(0, 0),
            padding_value=0.0,
            connectivity=np.eye(n_maps, dtype=bool),
            weights_shape=(n_maps,),
            biases_shape=(n_maps,),
            activation=self.activation,
            is_pooling=True,
        )


Layer = Dense | Convolution | Subsampling


def infer_geometry(input_shape: Shape, layers: Sequence[Layer]) -> list[LayerGeometry]:
    """Return each layer's geometry, with the output of one as the input of the next."""
    geometries = []
    for layer in layers:
        geometry = layer._infer_geometry(input_shape)
        geometries.append(geometry)
        input_shape = geometry.output_shape
    return geometries


def _check_pair(name: str, value: Any, minimum: int) -> Pair:
    """Return an integer or a pair of integers as (rows, columns)."""
    values = value if isinstance(value, tuple | list) else (value, value)
    if len(values) != 2:
        raise ValueError(f"{name} must be an integer or (rows, columns), not {value!r}")
    return check_integer(name, values[0], minimum), check_integer(name, values[1], minimum)
