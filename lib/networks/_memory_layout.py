"""The memory layout of a network, as index tables that let one compiled kernel run any stack.

Activations are stored in one flat float32 array, layer after layer, in NHWC order: (sample, row,
column, map). Each layer is surrounded by the next layer's padding, and its maps are rounded up to
whole SIMD vectors. Derivatives and deltas have the same offsets in arrays of their own.

A *position* is one sample, row and column of a layer, with all its maps. A *tap* is one input in a
window, so the input that position i reads through tap k is ``activations[windows[i] + taps[k]]``.
The packed weights have one row for each tap, with one entry for each map, followed by the biases.
"""

import functools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from lib._numerics.simd import LANES, allocate_aligned
from lib.networks._losses import Workspace
from lib.networks.layers import ACTIVATIONS, Activation, Layer, LayerGeometry, Shape, infer_geometry

# The columns of `IndexTables.sources`, and of `IndexTables.connections`.
SOURCE, FAN_OUT_START, FAN_OUT_STOP = range(3)
DESTINATION, WEIGHT_ROW = range(2)
# `sum_weighted_deltas` reads this many weight rows at a time, and may overrun a layer's last row.
ROW_BLOCK_SIZE = 8

_CACHE_LINE = 16  # in float32 values
_MIN_POSITIONS_TO_TRANSPOSE = 32  # with fewer, transposing the weights costs more than it saves

# The tables of which a layer's record holds a start and a stop index.
_SLICED_TABLES = ("positions", "taps", "weight_rows", "sources", "transposed_rows")
_INTEGER_FIELDS = (
    "width",  # the number of maps, rounded up to whole vectors
    "n_input_maps",
    "n_kernels",  # 1 if the weights are shared, and otherwise one for each row and column
    "is_pooling",
    "has_shared_biases",
    # The next four are set only if the layer is backpropagated by a transposed convolution.
    "window_height",
    "transposed_width",
    "input_start",
    "input_stop",
    *(f"{table}_{end}" for table in _SLICED_TABLES for end in ("start", "stop")),
)
_LAYER_DTYPE = np.dtype(
    [(name, np.int64) for name in _INTEGER_FIELDS]
    + [(name, np.float32) for name in Activation._fields]
)


class IndexTables(NamedTuple):
    """The offsets through which the kernels read the activations and the packed weights."""

    layers: np.ndarray  # per layer: its sizes, its activation and its slices of the tables below
    inputs: np.ndarray  # (batch_size, n_input_rows): the offset of each image row
    outputs: np.ndarray  # (batch_size, n_outputs): the offset of each output unit
    positions: np.ndarray  # per position: the offset of its first map
    windows: np.ndarray  # per position: the offset of the first input in its window
    biases: np.ndarray  # per position: the offset of its first bias
    taps: np.ndarray  # per tap: its offset from the start of the window
    weight_rows: np.ndarray  # per tap of each kernel: the offset of its row of weights
    sources: np.ndarray  # per input position: its offset, and its slice of `connections`
    connections: np.ndarray  # per position that a source feeds: its offset, and the weight row
    transposed_rows: np.ndarray  # per map: scratch space in the deltas for one window row's weights
    map_indices: np.ndarray  # 0, 1, 2, ...


class MemoryLayout(NamedTuple):
    """The index tables, and the offsets that move values in and out of the kernels' arrays."""

    tables: IndexTables
    initial_activations: np.ndarray  # each layer's padding value, and zero in the scratch space
    unit_offsets: list[np.ndarray]  # per layer: an array of shape (batch_size, rows, columns, maps)
    parameter_offsets: np.ndarray  # per parameter of the network: its offset in the packed weights
    packed_size: int

    def pack_values(self, values: np.ndarray | float) -> np.ndarray:
        """Return one value for each parameter in the layout of the packed weights."""
        packed = allocate_aligned(self.packed_size)
        packed[self.parameter_offsets] = values
        return packed

    def allocate_workspace(self) -> Workspace:
        """Return new arrays of activations, derivatives, deltas and ones."""
        size = len(self.initial_activations)
        activations, derivatives, deltas, ones = (allocate_aligned(size) for _ in range(4))
        activations[:] = self.initial_activations
        ones[:] = 1
        return activations, derivatives, deltas, ones


@functools.lru_cache(maxsize=16)
def build_layout(input_shape: Shape, layers: tuple[Layer, ...], batch_size: int) -> MemoryLayout:
    """Return the layout for propagating `batch_size` samples at a time."""
    geometries = infer_geometry(input_shape, layers)
    # Entry 0 of both lists describes the input, so entry i describes the input of layer i.
    padded_offsets, unit_offsets, initial_activations = _lay_out_activations(geometries, batch_size)
    records = np.zeros(len(geometries), _LAYER_DTYPE)
    table_parts: defaultdict[str, list[np.ndarray]] = defaultdict(list)
    parameter_offsets: list[np.ndarray] = []
    packed_size = 0

    for index, (layer, record) in enumerate(zip(geometries, records, strict=True)):
        # Allocate the layer's weight rows, and then its bias rows.
        width = _round_up_to_vectors(layer.n_maps)
        weight_rows = _make_offsets(packed_size, layer.weights_shape[:-1], width)
        packed_size += weight_rows.size * width
        bias_rows = _make_offsets(packed_size, layer.biases_shape[:-1], width)
        packed_size += (bias_rows.size + ROW_BLOCK_SIZE - 1) * width
        for rows in (weight_rows, bias_rows):
            parameter_offsets.append((rows[..., None] + np.arange(layer.n_maps)).ravel())

        positions = unit_offsets[index + 1][..., 0]
        tables = _build_forward_tables(
            layer, padded_offsets[index], positions, weight_rows, bias_rows
        )
        n_kernels = 1 if layer.is_pooling else weight_rows.size // len(tables["taps"])

        # Pooling is backpropagated through its forward tables, and the input needs no deltas.
        if index > 0 and not layer.is_pooling:
            if n_kernels == 1 and positions.size >= _MIN_POSITIONS_TO_TRANSPOSE:
                window_height, window_width = layer.window
                row_length = window_width * _round_up_to_vectors(layer.n_input_maps)
                scratch_start = len(initial_activations)
                initial_activations = np.pad(initial_activations, (0, layer.n_maps * row_length))
                tables["transposed_rows"] = _make_offsets(
                    scratch_start, (layer.n_maps,), row_length
                )
                record["window_height"] = window_height
                record["transposed_width"] = row_length
                record["input_start"] = padded_offsets[index].min()
                record["input_stop"] = padded_offsets[index].max() + 1
            else:
                n_connections = sum(map(len, table_parts["connections"]))
                input_positions = unit_offsets[index][..., 0]
                tables |= _build_backward_tables(layer, input_positions, tables, n_connections)

        for name in _SLICED_TABLES:
            start = sum(map(len, table_parts[name]))
            record[f"{name}_start"] = start
            record[f"{name}_stop"] = start + len(tables.get(name, ()))
        for name, table in tables.items():
            table_parts[name].append(table)
        record["width"] = width
        record["n_input_maps"] = layer.n_input_maps
        record["n_kernels"] = n_kernels
        record["is_pooling"] = layer.is_pooling
        record["has_shared_biases"] = bias_rows.size == 1
        for name, value in ACTIVATIONS[layer.activation]._asdict().items():
            record[name] = value

    # A table that no layer uses still needs its dtype and its number of dimensions.
    table_parts["sources"].append(np.empty((0, 3), np.int64))
    table_parts["connections"].append(np.empty((0, 2), np.int64))
    table_parts["transposed_rows"].append(np.empty(0, np.int64))
    index_tables = IndexTables(
        layers=records,
        inputs=np.ascontiguousarray(unit_offsets[0][:, :, 0, 0]),
        outputs=np.ascontiguousarray(unit_offsets[-1].reshape(batch_size, -1)),
        map_indices=np.arange(max(layer.n_maps for layer in geometries), dtype=np.int64),
        **{name: np.concatenate(parts) for name, parts in table_parts.items()},
    )
    return MemoryLayout(
        index_tables,
        initial_activations,
        unit_offsets[1:],
        np.concatenate(parameter_offsets),
        packed_size,
    )


def _round_up_to_vectors(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


def _make_offsets(start: int, shape: tuple[int, ...], stride: int = 1) -> np.ndarray:
    """Return an array of `shape` that counts from `start` in steps of `stride`."""
    return np.asarray(start + stride * np.arange(math.prod(shape), dtype=np.int64).reshape(shape))


def _lay_out_activations(
    geometries: list[LayerGeometry], batch_size: int
) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
    """Return each layer's offsets with padding and without it, and the initial activations."""
    shapes = [geometries[0].input_shape] + [layer.output_shape for layer in geometries]
    paddings = [(layer.padding, layer.padding_value) for layer in geometries] + [((0, 0), 0.0)]
    padded_offsets: list[np.ndarray] = []
    unit_offsets: list[np.ndarray] = []
    blocks: list[np.ndarray] = []
    for shape, (padding, padding_value) in zip(shapes, paddings, strict=True):
        n_rows, n_columns, n_maps = shape
        top, left = padding
        is_input = not blocks
        width = n_maps if is_input else _round_up_to_vectors(n_maps)
        padded_shape = (n_rows + 2 * top, n_columns + 2 * left, width)
        sample_stride = math.prod(padded_shape)
        # Samples a power of two apart would all map to the same few cache sets.
        if sample_stride % (4 * _CACHE_LINE) == 0:
            sample_stride += _CACHE_LINE

        sample_starts = _make_offsets(sum(map(len, blocks)), (batch_size, 1, 1, 1), sample_stride)
        offsets = sample_starts + _make_offsets(0, padded_shape)[..., :n_maps]
        padded_offsets.append(offsets)
        unit_offsets.append(offsets[:, top : top + n_rows, left : left + n_columns])
        block_size = _round_up_to_vectors(batch_size * sample_stride + LANES)
        blocks.append(np.full(block_size, padding_value, np.float32))
    return padded_offsets, unit_offsets, np.concatenate(blocks)


def _build_forward_tables(
    layer: LayerGeometry,
    input_offsets: np.ndarray,
    positions: np.ndarray,
    weight_rows: np.ndarray,
    bias_rows: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return one layer's tables for the forward pass. `input_offsets` includes the padding."""
    n_rows, n_columns, _ = layer.output_shape
    row_stride, column_stride = layer.stride
    window_height, window_width = layer.window
    windows = input_offsets[:, ::row_stride, ::column_stride, 0][:, :n_rows, :n_columns]
    first_window = input_offsets[0, :window_height, :window_width]
    if layer.is_pooling:  # each map reads only its own input map, at the same taps
        first_window = first_window[..., :1]
    return {
        "positions": _flatten_samples_last(positions),
        "windows": _flatten_samples_last(windows),
        "biases": _flatten_samples_last(np.broadcast_to(bias_rows, positions.shape)),
        "taps": (first_window - input_offsets[0, 0, 0, 0]).ravel(),
        "weight_rows": weight_rows.ravel(),
    }


def _flatten_samples_last(table: np.ndarray) -> np.ndarray:
    """Flatten with the sample varying fastest, so that positions with one kernel are adjacent."""
    return np.moveaxis(table, 0, -1).ravel()


def _build_backward_tables(
    layer: LayerGeometry,
    input_positions: np.ndarray,
    forward_tables: dict[str, np.ndarray],
    first_connection: int,
) -> dict[str, np.ndarray]:
    """Invert `forward_tables`: list, for each input position, the positions that it feeds."""
    positions = forward_tables["positions"]
    # One entry for each position and each row and column of its window.
    spatial_taps = forward_tables["taps"][:: layer.n_input_maps]
    sources = (forward_tables["windows"][:, None] + spatial_taps).ravel()
    destinations = np.repeat(positions, len(spatial_taps))
    kernels = forward_tables["weight_rows"][:: layer.n_input_maps].reshape(-1, len(spatial_taps))
    weight_rows = np.repeat(kernels, len(positions) // len(kernels), axis=0).ravel()

    # Group the connections by source, as in a CSR matrix.
    order = np.argsort(sources, kind="stable")
    sorted_sources = sources[order]
    input_positions = input_positions.ravel()
    starts = first_connection + np.searchsorted(sorted_sources, input_positions, "left")
    stops = first_connection + np.searchsorted(sorted_sources, input_positions, "right")
    return {
        "sources": np.column_stack([input_positions, starts, stops]),
        "connections": np.column_stack([destinations, weight_rows])[order],
    }
