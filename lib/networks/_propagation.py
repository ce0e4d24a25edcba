"""Forward propagation and backpropagation, over the index tables of `_memory_layout`.

A layer's feature maps are contiguous and padded to whole SIMD vectors, so every loop below runs
on full vectors. Dense and convolutional layers are both matrix products whose operands are read
through the tables, so no input window is copied. A whole epoch runs in one call.
"""

from typing import Any

import numpy as np

from lib._jit import jit
from lib._numerics.activations import approximate_tanh
from lib._numerics.simd import LANES, broadcast_constant, load_vector, select_if_less, store_vector
from lib.networks._losses import (
    FIGURE_OF_MERIT,
    LOG_LOSS,
    Workspace,
    compute_code_loss,
    compute_merit_loss,
    compute_output_loss,
)
from lib.networks._matmul import accumulate_product, add_scaled, sum_weighted_deltas
from lib.networks._memory_layout import FAN_OUT_START, FAN_OUT_STOP, SOURCE, IndexTables
from lib.networks._pooling import pool_backward, pool_forward

# The `curvature_buffers` with which `backpropagate` computes the gradient.
NO_CURVATURE = (np.empty(0, np.float32),) * 2


@jit(callee=True)
def _apply_activation(
    layer: Any, positions: np.ndarray, activations: np.ndarray, derivatives: np.ndarray
) -> None:
    """Replace each pre-activation of `layer` by its activation, and store the derivative."""
    one = broadcast_constant(1)
    leak = broadcast_constant(layer.leak)
    width = layer.width
    gain = broadcast_constant(layer.gain)
    rate = broadcast_constant(layer.rate)
    output_shift = broadcast_constant(layer.offset)
    if layer.gain == 0:  # ReLU or identity
        for i in range(len(positions)):
            for offset in range(positions[i], positions[i] + width, LANES):
                zero = broadcast_constant(0)
                derivative = select_if_less(zero, load_vector(activations, offset), one, leak)
                store_vector(activations, offset, derivative * load_vector(activations, offset))
                store_vector(derivatives, offset, derivative)
        return
    for lane in range(0, width, LANES):
        for i in range(len(positions)):
            offset = positions[i] + lane
            tanh = approximate_tanh(rate * load_vector(activations, offset))
            store_vector(activations, offset, output_shift + gain * tanh)
            store_vector(derivatives, offset, gain * rate * (one - tanh * tanh))


@jit(callee=True)
def _propagate_forward(
    tables: IndexTables, weights: np.ndarray, X: np.ndarray, batch: np.ndarray, workspace: Workspace
) -> None:
    """Compute every unit's activation and derivative for the samples ``X[batch]``."""
    activations, derivatives, _, ones = workspace

    # Copy one image row at a time, because padding separates the rows.
    row_length = X.shape[1] // tables.inputs.shape[1]
    for slot in range(len(batch)):
        for row in range(tables.inputs.shape[1]):
            destination = activations[tables.inputs[slot, row] :]
            features = X[batch[slot], row * row_length :]
            for j in range(row_length):
                destination[j] = features[j]

    for layer_index in range(len(tables.layers)):
        layer = tables.layers[layer_index]
        span = slice(layer.positions_start, layer.positions_stop)
        positions = tables.positions[span]
        windows = tables.windows[span]
        biases = tables.biases[span]
        taps = tables.taps[layer.taps_start : layer.taps_stop]
        width = layer.width

        # Start each pre-activation at its bias.
        for lane in range(0, width, LANES):
            for i in range(len(positions)):
                offset = positions[i] + lane
                store_vector(activations, offset, load_vector(weights, biases[i] + lane))

        positions_per_kernel = len(positions) // layer.n_kernels
        for kernel in range(layer.n_kernels):
            group = slice(kernel * positions_per_kernel, (kernel + 1) * positions_per_kernel)
            rows = tables.weight_rows[layer.weight_rows_start + kernel * len(taps) :][: len(taps)]
            outputs = positions[group]
            inputs = windows[group]
            if layer.is_pooling:
                pool_forward(activations, weights, rows[0], outputs, inputs, taps, width)
            else:
                accumulate_product(
                    activations, ones, outputs, activations, inputs, taps, weights, rows, width
                )
        _apply_activation(layer, positions, activations, derivatives)


@jit(callee=True)
def _convolve_transposed(
    tables: IndexTables, layer: Any, weights: np.ndarray, workspace: Workspace
) -> None:
    """Compute the deltas of the layer's input, with one matrix product for each window row."""
    _, derivatives, deltas, _ = workspace
    span = slice(layer.positions_start, layer.positions_stop)
    positions = tables.positions[span]
    windows = tables.windows[span]
    taps = tables.taps[layer.taps_start : layer.taps_stop]
    weight_rows = tables.weight_rows[layer.weight_rows_start :]
    transposed = tables.transposed_rows[layer.transposed_rows_start : layer.transposed_rows_stop]
    for offset in range(layer.input_start, layer.input_stop, LANES):
        store_vector(deltas, offset, broadcast_constant(0))

    taps_per_row = len(taps) // layer.window_height
    map_indices = tables.map_indices[: len(transposed)]
    for first_tap in range(0, len(taps), taps_per_row):
        # Transpose this window row's weights into the scratch space at the end of `deltas`.
        for k in range(first_tap, first_tap + taps_per_row):
            column = deltas[taps[k] - taps[first_tap] :]
            row = weights[weight_rows[k] :]
            for m in range(len(transposed)):
                column[np.uint64(transposed[m])] = row[m]
        input_deltas = deltas[taps[first_tap] :]
        input_derivatives = derivatives[taps[first_tap] :]
        accumulate_product(
            input_deltas,
            input_derivatives,
            windows,
            deltas,
            positions,
            map_indices,
            deltas,
            transposed,
            layer.transposed_width,
        )


@jit(callee=True)
def _propagate_backward(
    tables: IndexTables,
    weights: np.ndarray,
    workspace: Workspace,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """Compute ``out += scale * gradient`` from the output deltas.

    `out` may be `weights` itself: a layer propagates its deltas before its weights are updated.
    """
    activations, derivatives, deltas, _ = workspace
    for layer_index in range(len(tables.layers) - 1, -1, -1):
        layer = tables.layers[layer_index]
        span = slice(layer.positions_start, layer.positions_stop)
        positions = tables.positions[span]
        windows = tables.windows[span]
        biases = tables.biases[span]
        taps = tables.taps[layer.taps_start : layer.taps_stop]
        width = layer.width
        sources = tables.sources[layer.sources_start : layer.sources_stop]
        n_maps = layer.n_input_maps

        # The deltas of the layer's input. A layer has transposed rows or sources, never both.
        if layer.transposed_rows_stop > layer.transposed_rows_start:
            _convolve_transposed(tables, layer, weights, workspace)
        for i in range(len(sources)):
            fan_out = tables.connections[sources[i, FAN_OUT_START] : sources[i, FAN_OUT_STOP]]
            for first_map in range(0, n_maps, LANES):
                offset = sources[i, SOURCE] + first_map
                grad_input = sum_weighted_deltas(deltas, weights, fan_out, width, first_map, n_maps)
                store_vector(deltas, offset, grad_input * load_vector(derivatives, offset))

        # The gradient of the weights.
        positions_per_kernel = len(positions) // layer.n_kernels
        for kernel in range(layer.n_kernels):
            group = slice(kernel * positions_per_kernel, (kernel + 1) * positions_per_kernel)
            rows = tables.weight_rows[layer.weight_rows_start + kernel * len(taps) :][: len(taps)]
            outputs = positions[group]
            inputs = windows[group]
            if layer.is_pooling:
                needs_deltas = layer_index > 0
                pool_backward(
                    workspace,
                    weights,
                    rows[0],
                    outputs,
                    inputs,
                    taps,
                    width,
                    needs_deltas,
                    scale,
                    out,
                )
            else:
                accumulate_product(
                    out, scale, rows, activations, taps, inputs, deltas, outputs, width
                )

        # The gradient of the biases.
        for lane in range(0, width, LANES):
            if layer.has_shared_biases:
                delta_sum = broadcast_constant(0)
                for i in range(len(positions)):
                    delta_sum = delta_sum + load_vector(deltas, positions[i] + lane)
                add_scaled(out, scale, biases[0] + lane, delta_sum)
            else:
                for i in range(len(positions)):
                    offset = biases[i] + lane
                    add_scaled(out, scale, offset, load_vector(deltas, positions[i] + lane))


@jit
def compute_activations(
    tables: IndexTables,
    weights: np.ndarray,
    X: np.ndarray,
    sample_order: np.ndarray,
    workspace: Workspace,
    unit_offsets: np.ndarray,
    out: np.ndarray,
) -> None:
    """Propagate each sample forward, and copy the selected activations to its row of `out`.

    `unit_offsets` has shape (batch_size, n_units), and `out` has shape (n_samples, n_units).
    """
    activations, _, _, _ = workspace
    batch_size = len(unit_offsets)
    for start in range(0, len(sample_order), batch_size):
        batch = sample_order[start : start + batch_size]
        _propagate_forward(tables, weights, X, batch, workspace)
        for slot in range(len(batch)):
            for k in range(unit_offsets.shape[1]):
                out[batch[slot], k] = activations[unit_offsets[slot, k]]


@jit
def backpropagate(
    tables: IndexTables,
    weights: np.ndarray,
    X: np.ndarray,
    targets: np.ndarray,
    sample_weight: np.ndarray,
    codes: np.ndarray,
    sample_order: np.ndarray,
    loss_index: int,
    workspace: Workspace,
    scale: np.ndarray,
    out: np.ndarray,
    momentum: float,
    curvature_buffers: tuple[np.ndarray, ...],
) -> float:
    """Compute ``out += scale * gradient`` for each batch in turn, and return the summed loss.

    The gradient is summed over the batch. With `momentum`, `out` is the velocity, and is added to
    `weights` after each batch. An empty `sample_weight` means equal weights, and empty `codes`
    mean no `OutputCodes` layer. If `curvature_buffers` holds the squared weights and a buffer for
    the squared activations, the diagonal Gauss-Newton curvature takes the gradient's role.
    """
    activations, derivatives, deltas, ones = workspace
    squared_weights, squared_activations = curvature_buffers
    is_curvature = len(squared_weights) > 0
    is_log_loss = loss_index == LOG_LOSS
    batch_size = len(tables.inputs)
    total_loss = 0.0
    for start in range(0, len(sample_order), batch_size):
        batch = sample_order[start : start + batch_size]
        _propagate_forward(tables, weights, X, batch, workspace)

        for slot in range(batch_size):
            outputs = tables.outputs[slot]
            if slot >= len(batch):  # an unused slot of the last batch contributes no gradient
                for k in range(len(outputs)):
                    deltas[outputs[k]] = 0
                continue
            target = targets[batch[slot]]
            if loss_index == FIGURE_OF_MERIT:
                loss = compute_merit_loss(outputs, target, workspace)
            elif len(codes):
                loss = compute_code_loss(
                    outputs, target, codes, is_log_loss, is_curvature, workspace
                )
            else:
                loss = compute_output_loss(outputs, target, is_log_loss, is_curvature, workspace)
            if len(sample_weight):
                loss *= sample_weight[batch[slot]]
                for k in range(len(outputs)):
                    deltas[outputs[k]] *= sample_weight[batch[slot]]
            total_loss += loss

        # The curvature is the same backward pass with every factor squared.
        if is_curvature:
            for i in range(len(activations)):
                squared_activations[i] = activations[i] * activations[i]
                derivatives[i] *= derivatives[i]
        backward_activations = squared_activations if is_curvature else activations
        backward_workspace = (backward_activations, derivatives, deltas, ones)
        backward_weights = squared_weights if is_curvature else weights
        _propagate_backward(tables, backward_weights, backward_workspace, scale, out)

        if momentum > 0:
            for i in range(len(weights)):
                weights[i] += out[i]
                out[i] *= np.float32(momentum)
    return total_loss
