"""Dropout, implemented through the biases so that the propagation kernels need no mask.

A ReLU with a very large negative bias has zero activation and zero derivative. Each sample of a
batch therefore gets a private copy of the hidden layers' biases, in which the dropped units have
that value. The copies are stored after the packed weights, with shape (batch_size, n_biases).
"""

import numpy as np

from lib._numerics.simd import allocate_aligned
from lib.networks._losses import Workspace
from lib.networks._memory_layout import MemoryLayout
from lib.networks._propagation import NO_CURVATURE, backpropagate
from lib.networks.layers import Dense
from lib.networks.sequential import Sequential

_DROPPED_BIAS = np.float32(-1e30)


class Dropout:
    """Runs epochs in which each sample drops each hidden `Dense` unit with `probability`."""

    def __init__(self, network: Sequential, layout: MemoryLayout, probability: float) -> None:
        hidden_layers = {
            index: layer
            for index, layer in enumerate(network._trainable_layers[:-1])
            if isinstance(layer, Dense)
        }
        if not hidden_layers or any(layer.activation != "relu" for layer in hidden_layers.values()):
            raise ValueError('dropout needs hidden Dense layers, all with activation="relu"')
        self.probability = probability
        self.codes = network._codes
        self.batch_size = len(layout.tables.inputs)

        # Redirect each sample's bias offsets to its own copy, and record the originals' offsets.
        records = layout.tables.layers[list(hidden_layers)]
        redirected_biases = layout.tables.biases.copy()
        original_offsets = []
        copy_offset = layout.packed_size
        sample_stride = records["width"].sum()
        for record in records:
            positions = slice(record["positions_start"], record["positions_stop"])
            original_offsets.append(redirected_biases[positions.start] + np.arange(record["width"]))
            redirected_biases[positions] = copy_offset + sample_stride * np.arange(self.batch_size)
            copy_offset += record["width"]
        self.tables = layout.tables._replace(biases=redirected_biases)
        self.bias_offsets = np.concatenate(original_offsets)

        # The network stores inference weights: the outgoing weights of a layer with dropout are
        # the training weights times the probability of keeping a unit.
        factors = np.ones_like(network.parameters)
        weight_factors, _ = network.split(factors)
        for index in hidden_layers:
            weight_factors[index + 1][:] = 1 - probability
        self.inference_scale = 1 + layout.pack_values(factors - 1)  # 1 in the padding too

    def run_epoch(
        self,
        weights: np.ndarray,
        velocity: np.ndarray,
        step_sizes: np.ndarray,
        momentum: float,
        X: np.ndarray,
        targets: np.ndarray,
        sample_weight: np.ndarray,
        sample_order: np.ndarray,
        loss_index: int,
        workspace: Workspace,
        rng: np.random.Generator,
    ) -> float:
        """Update the packed `weights` and `velocity` in place, and return the summed loss."""
        packed_size = len(weights)
        n_biases = len(self.bias_offsets)
        extended_size = packed_size + self.batch_size * n_biases
        extended_weights = allocate_aligned(extended_size)
        extended_velocity = allocate_aligned(extended_size)
        extended_step_sizes = allocate_aligned(extended_size)
        extended_weights[:packed_size] = weights / self.inference_scale
        extended_velocity[:packed_size] = velocity
        extended_step_sizes[:packed_size] = step_sizes
        bias_copies = extended_weights[packed_size:].reshape(self.batch_size, n_biases)

        # The kernel sums the gradient of a shared bias into the first sample's copy.
        first_copy = slice(packed_size, packed_size + n_biases)
        extended_step_sizes[first_copy] = step_sizes[self.bias_offsets]

        total_loss = 0.0
        for start in range(0, len(sample_order), self.batch_size):
            drop_mask = rng.random(bias_copies.shape, np.float32) < self.probability
            np.add(extended_weights[self.bias_offsets], _DROPPED_BIAS * drop_mask, out=bias_copies)
            total_loss += backpropagate(
                self.tables,
                extended_weights,
                X,
                targets,
                sample_weight,
                self.codes,
                sample_order[start : start + self.batch_size],
                loss_index,
                workspace,
                extended_step_sizes,
                extended_velocity,
                0.0,  # momentum is applied below, once the bias updates have been moved
                NO_CURVATURE,
            )
            extended_velocity[self.bias_offsets] += extended_velocity[first_copy]
            extended_velocity[first_copy] = 0
            extended_weights += extended_velocity
            extended_velocity *= momentum

        weights[:] = extended_weights[:packed_size] * self.inference_scale
        velocity[:] = extended_velocity[:packed_size]
        return total_loss
