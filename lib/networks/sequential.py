"""A feedforward network: a stack of layers, with their weights."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.utils import check_array

from lib._random import Seed, generator
from lib._validation.arrays import check_shape
from lib._validation.estimators import check_sample_weight
from lib._validation.parameters import check_integer, check_option
from lib.networks._losses import LOSSES, LOSSES_WITH_CURVATURE
from lib.networks._memory_layout import MemoryLayout, build_layout
from lib.networks._propagation import NO_CURVATURE, backpropagate, compute_activations
from lib.networks.codes import OutputCodes
from lib.networks.layers import ACTIVATIONS, Layer, Shape, infer_geometry

_INFERENCE_BATCH_SIZE = 8  # fills the largest block of the matrix product


class Sequential:
    """A feedforward network in single precision. `train` fits it.

    Parameters
    ----------
    input_shape : int, (rows, columns) or (rows, columns, maps)
        The shape of one sample. A row of ``X`` is its flattened form.
    layers : sequence of `Dense`, `Convolution` and `Subsampling`
        From the first hidden layer to the output. `OutputCodes` may follow the last of them.
    init : {"fan_in", "root_fan_in"}, default="root_fan_in"
        Weights and biases start uniform in ±2.4/F, as in LeCun et al. (1989), or in ±√(3/F),
        which preserves the variance of the input. F is the unit's fan-in.
    random_state : int, Generator or None, default=None
        Seeds the initial weights.

    Attributes
    ----------
    layers : tuple
        The layers.
    parameters : ndarray of shape (n_entries,)
        Every weight and bias in one vector. `weights` and `biases` are views of it.
    free : ndarray of bool of shape (n_entries,)
        False for the entries of `parameters` that a connection table omits. They stay zero.

    Examples
    --------
    >>> from lib.networks import Convolution, Dense
    >>> network = Sequential((8, 8), [Convolution(4, window=3), Dense(2)], random_state=0)
    >>> network.n_parameters, network.n_connections
    (330, 1730)
    >>> network.outputs(np.zeros((5, 64))).shape
    (5, 2)
    """

    def __init__(
        self,
        input_shape: int | Sequence[int],
        layers: Sequence[Layer | OutputCodes],
        *,
        init: str = "root_fan_in",
        random_state: Seed = None,
    ) -> None:
        check_option("init", init, ("fan_in", "root_fan_in"))
        self._trainable_layers, self._code_layer = _check_layers(layers)
        self.layers = tuple(layers)
        self._geometries = infer_geometry(_check_input_shape(input_shape), self._trainable_layers)
        self._n_outputs = math.prod(self._geometries[-1].output_shape)
        if self._code_layer:
            n_classes, code_length = self._code_layer.codes.shape
            if code_length != self._n_outputs:
                raise ValueError(
                    f"codes have {code_length} values, "
                    f"but the previous layer has {self._n_outputs} units"
                )
            self._n_outputs = n_classes

        rng = generator(random_state)
        initial_values = []
        masks = []
        for layer in self._geometries:
            bound = 2.4 / layer.fan_in if init == "fan_in" else np.sqrt(3 / layer.fan_in)
            bias_mask = np.ones(layer.biases_shape, bool)
            for mask in (layer.weight_mask, bias_mask):
                initial_values.append((rng.uniform(-bound, bound, mask.shape) * mask).ravel())
                masks.append(mask.ravel())
        self.parameters = np.concatenate(initial_values, dtype=np.float32)
        self.free = np.concatenate(masks)

    def __repr__(self) -> str:
        return f"Sequential({self.input_shape}, {list(self.layers)})"

    @property
    def input_shape(self) -> Shape:
        """The rows, columns and maps of one sample."""
        return self._geometries[0].input_shape

    @property
    def weights(self) -> list[np.ndarray]:
        """Each layer's weights. `OutputCodes` has no entry here or in `biases`."""
        weights, _ = self.split(self.parameters)
        return weights

    @property
    def biases(self) -> list[np.ndarray]:
        """Each layer's biases."""
        _, biases = self.split(self.parameters)
        return biases

    @property
    def n_units(self) -> int:
        """The number of units, inputs included."""
        shapes = [self.input_shape] + [layer.output_shape for layer in self._geometries]
        return sum(map(math.prod, shapes)) + len(self._codes)

    @property
    def n_connections(self) -> int:
        """The number of connections, counting each unit's bias as one."""
        n_connections = self._codes.size
        for layer in self._geometries:
            n_rows, n_columns, _ = layer.output_shape
            n_connections += n_rows * n_columns * int((layer.fan_in + 1).sum())
        return n_connections

    @property
    def n_parameters(self) -> int:
        """The number of trainable parameters."""
        return int(self.free.sum())

    def split(self, vector: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Split a vector like `parameters` into views shaped as each layer's weights and biases.

        Parameters
        ----------
        vector : ndarray of shape (n_entries,)
            One value for each entry of `parameters`, such as a gradient.

        Returns
        -------
        weights, biases : list of ndarray
            One view for each layer that has parameters.
        """
        shapes = self._get_parameter_shapes()
        boundaries = np.cumsum([math.prod(shape) for shape in shapes[:-1]])
        parts = np.split(vector, boundaries)
        arrays = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        return arrays[::2], arrays[1::2]

    def outputs(self, X: ArrayLike) -> np.ndarray:
        """Compute the activations of the last layer.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            The outputs, in float32.
        """
        activations = self.states(X, layer=-1)
        return activations.reshape(len(activations), -1)

    def states(self, X: ArrayLike, layer: int) -> np.ndarray:
        """Compute the activations of one layer.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        layer : int
            An index into `layers`, which may be negative.

        Returns
        -------
        ndarray of shape (n_samples, n_rows, n_columns, n_maps)
            The activations, in float32. A `Dense` layer has one row and one column.
        """
        X = self._check_inputs(X)
        if check_integer("layer", layer, -len(self.layers)) >= len(self.layers):
            raise ValueError(f"layer is {layer}, but the network has {len(self.layers)} layers")
        layer %= len(self.layers)
        if self._code_layer and layer == len(self._geometries):
            features = self.states(X, layer - 1).reshape(len(X), -1)
            distances = cdist(features, self._codes, "sqeuclidean").astype(np.float32)
            return _check_no_overflow(distances)[:, None, None]

        layout = self._get_layout(_INFERENCE_BATCH_SIZE)
        unit_offsets = layout.unit_offsets[layer].reshape(_INFERENCE_BATCH_SIZE, -1)
        activations = np.empty((len(X), unit_offsets.shape[1]), np.float32)
        compute_activations(
            layout.tables,
            self._pack_parameters(layout),
            X,
            np.arange(len(X)),
            layout.allocate_workspace(),
            np.ascontiguousarray(unit_offsets),
            activations,
        )
        _check_no_overflow(activations)
        return activations.reshape(len(X), *self._geometries[layer].output_shape)

    def gradient(self, X: ArrayLike, targets: ArrayLike, loss: str = "squared_error") -> np.ndarray:
        """Compute the gradient of the mean loss with respect to `parameters`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        targets : array-like of shape (n_samples, n_outputs)
            Their target outputs.
        loss : {"squared_error", "log_loss", "figure_of_merit"}, default="squared_error"
            The loss function, as for `train`.

        Returns
        -------
        ndarray of shape (n_entries,)
            The gradient, which is zero where `free` is False.
        """
        X, targets = self._check_training_data(X, targets, loss)
        return self._compute_derivative(X, targets, None, loss, is_curvature=False)

    def curvature(
        self, X: ArrayLike, loss: str = "squared_error", sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Estimate the diagonal of the Hessian of the mean loss with respect to `parameters`.

        This is the diagonal Gauss-Newton approximation of the paper's appendix C: backpropagation
        with every weight, activation and derivative squared.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples. The estimate does not depend on their targets.
        loss : {"squared_error", "log_loss"}, default="squared_error"
            The loss function, as for `train`.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the mean.

        Returns
        -------
        ndarray of shape (n_entries,)
            The second derivatives, which are never negative.

        References
        ----------
        LeCun, Bottou, Bengio and Haffner (1998). Gradient-based learning applied to document
        recognition. Proceedings of the IEEE.
        """
        X = self._check_inputs(X)
        check_option("loss", loss, LOSSES_WITH_CURVATURE)
        unused_targets = np.zeros((len(X), self._n_outputs), np.float32)
        return self._compute_derivative(X, unused_targets, sample_weight, loss, is_curvature=True)

    def to_dict(self) -> list[dict[str, Any]]:
        """Export a network of `Dense` and `Convolution` layers as data that JSON can hold.

        Returns
        -------
        list of dict
            Each layer's geometry, activation function, and flattened weights and biases.
        """
        if self._code_layer or any(layer.is_pooling for layer in self._geometries):
            raise ValueError("to_dict describes only Dense and Convolution layers")
        layers = zip(self._geometries, self.weights, self.biases, strict=True)
        return [
            {
                "input_shape": layer.input_shape,
                "shape": layer.output_shape,
                "window": layer.window,
                "stride": layer.stride,
                "padding": layer.padding,
                "background": layer.padding_value,
                **ACTIVATIONS[layer.activation]._asdict(),
                "weights": _convert_to_short_floats(weights),
                "biases": _convert_to_short_floats(biases),
            }
            for layer, weights, biases in layers
        ]

    def _compute_derivative(
        self, X: np.ndarray, targets: np.ndarray, sample_weight: Any, loss: str, is_curvature: bool
    ) -> np.ndarray:
        """Return the gradient or the curvature of the mean loss on validated data."""
        layout = self._get_layout(batch_size=1)
        weights = self._pack_parameters(layout)
        curvature_buffers = NO_CURVATURE
        if is_curvature:
            squared_weights = layout.pack_values(weights[layout.parameter_offsets] ** 2)
            squared_activations, _, _, _ = layout.allocate_workspace()
            curvature_buffers = (squared_weights, squared_activations)
        scale = layout.pack_values(self._check_free_mask() / len(X))
        derivative = layout.pack_values(0)
        backpropagate(
            layout.tables,
            weights,
            X,
            targets,
            normalize_sample_weight(sample_weight, len(X)),
            self._codes,
            np.arange(len(X)),
            LOSSES.index(loss),
            layout.allocate_workspace(),
            scale,
            derivative,
            0.0,  # no momentum
            curvature_buffers,
        )
        return _check_no_overflow(derivative[layout.parameter_offsets])

    def _get_layout(self, batch_size: int) -> MemoryLayout:
        # A layout grows with its batch size, so large ones bypass the cache.
        is_cached = batch_size <= _INFERENCE_BATCH_SIZE
        build = build_layout if is_cached else build_layout.__wrapped__
        return build(self.input_shape, self._trainable_layers, batch_size)

    @property
    def _codes(self) -> np.ndarray:
        """The validated output codes, with no rows if the network has none."""
        n_units = math.prod(self._geometries[-1].output_shape)
        if self._code_layer is None:
            return np.empty((0, n_units), np.float32)
        return check_shape("codes", self._code_layer.codes, (self._n_outputs, n_units), np.float32)

    def _get_parameter_shapes(self) -> list[tuple[int, ...]]:
        """Return the shapes in `parameters`: each layer's weights, then its biases."""
        return [
            shape
            for layer in self._geometries
            for shape in (layer.weights_shape, layer.biases_shape)
        ]

    def _check_free_mask(self) -> np.ndarray:
        n_entries = sum(map(math.prod, self._get_parameter_shapes()))
        return check_shape("free", self.free, (n_entries,), bool)

    def _pack_parameters(self, layout: MemoryLayout) -> np.ndarray:
        free_mask = self._check_free_mask()
        parameters = check_shape("parameters", self.parameters, free_mask.shape, np.float32)
        return layout.pack_values(parameters * free_mask)

    def _check_inputs(self, X: Any) -> np.ndarray:
        X = check_array(X, dtype=np.float32, order="C", force_writeable=True, input_name="X")
        n_features = math.prod(self.input_shape)
        if X.shape[1] != n_features:
            raise ValueError(
                f"X has {X.shape[1]} features, "
                f"but input_shape {self.input_shape} needs {n_features}"
            )
        return X

    def _check_training_data(
        self, X: Any, targets: Any, loss: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `X` and `targets` in float32, if they suit the network and `loss`."""
        check_option("loss", loss, LOSSES)
        X = self._check_inputs(X)
        targets = check_array(targets, dtype=np.float32, order="C", copy=True, input_name="targets")
        expected_shape = (len(X), self._n_outputs)
        if targets.shape != expected_shape:
            raise ValueError(
                f"targets has shape {targets.shape}; X and the outputs need {expected_shape}"
            )
        if loss == "figure_of_merit" and (self._code_layer or self._n_outputs < 2):
            raise ValueError("figure_of_merit needs two or more outputs, and no OutputCodes")
        needs_probabilities = self._code_layer is not None or loss == "log_loss"
        if needs_probabilities and (targets.min() < 0 or not np.allclose(targets.sum(axis=1), 1)):
            raise ValueError(
                "with log_loss or OutputCodes, each row of targets must be probabilities "
                "summing to 1"
            )
        return X, targets


def normalize_sample_weight(sample_weight: Any, n_samples: int) -> np.ndarray:
    """Return `sample_weight` scaled to a mean of 1 for the kernels. None gives an empty array."""
    if sample_weight is None:
        return np.empty(0, np.float32)
    weights = check_sample_weight(sample_weight, n_samples)
    return (weights / weights.mean()).astype(np.float32)


def _check_layers(layers: Any) -> tuple[tuple[Layer, ...], OutputCodes | None]:
    """Return the layers that have parameters, and the `OutputCodes` after them, if any."""
    trainable_layers = list(layers) if isinstance(layers, Sequence) else []
    code_layer = None
    if trainable_layers and isinstance(trainable_layers[-1], OutputCodes):
        code_layer = trainable_layers.pop()
    if not trainable_layers or not all(isinstance(layer, Layer) for layer in trainable_layers):
        raise ValueError(
            "layers must be a list of Dense, Convolution and Subsampling, "
            f"with OutputCodes only after the last of them, not {layers!r}"
        )
    return tuple(trainable_layers), code_layer


def _check_input_shape(input_shape: Any) -> Shape:
    """Return `input_shape` as (rows, columns, maps)."""
    sizes = [check_integer("input_shape", size) for size in np.ravel(input_shape).tolist()]
    match sizes:
        case [n_features]:
            return 1, 1, n_features
        case [n_rows, n_columns]:
            return n_rows, n_columns, 1
        case [n_rows, n_columns, n_maps]:
            return n_rows, n_columns, n_maps
    raise ValueError(f"input_shape must have one, two or three sizes, not {input_shape!r}")


def _check_no_overflow(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise FloatingPointError("The network overflowed; scale X to about ±1")
    return values


def _convert_to_short_floats(values: np.ndarray) -> list[float]:
    """Return Python floats that print no more digits than float32 holds."""
    return values.ravel().astype(str).astype(float).tolist()
