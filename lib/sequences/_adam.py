"""The Adam optimizer, with gradient clipping by global norm."""

import math

import numpy as np

from lib._jit import jit

_BETA1 = 0.9
_BETA2 = 0.99
_MAX_GRADIENT_NORM = 5
# The kernel's constants are float32, since any other type would make Numba widen the arithmetic.
_FIRST_MOMENT_RATE = np.float32(1 - _BETA1)
_SECOND_MOMENT_RATE = np.float32(1 - _BETA2)
_EPSILON = np.float32(1e-8)


class Adam:
    """Updates `weights` in place by the gradient's running mean over its running RMS."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights = weights
        self.n_steps = 0
        # The moments of all the arrays are concatenated, so that one kernel call updates them.
        self.end_offsets = np.cumsum([array.size for array in weights.values()]).tolist()
        self.first_moments, self.second_moments = np.zeros((2, self.end_offsets[-1]), np.float32)

    def step(self, gradients: dict[str, np.ndarray], n_samples: int, learning_rate: float) -> None:
        """Take one step. `gradients` is a sum over `n_samples`, whose mean is clipped."""
        parts = [gradients[name].ravel() for name in self.weights]
        gradient = np.concatenate(parts, dtype=np.float32)
        norm = math.sqrt(gradient @ gradient)
        if not math.isfinite(norm):
            raise FloatingPointError("training diverged; lower learning_rate")

        self.n_steps += 1
        bias_correction = math.sqrt(1 - _BETA2**self.n_steps) / (1 - _BETA1**self.n_steps)
        step_size = np.float32(learning_rate * bias_correction)
        gradient_scale = np.float32(1 / max(n_samples, norm / _MAX_GRADIENT_NORM))
        _convert_to_updates(
            gradient, self.first_moments, self.second_moments, gradient_scale, step_size
        )
        updates = gradient  # overwritten by the kernel
        for array, end in zip(self.weights.values(), self.end_offsets, strict=True):
            array -= updates[end - array.size : end].reshape(array.shape)


@jit
def _convert_to_updates(
    values: np.ndarray,
    first_moments: np.ndarray,
    second_moments: np.ndarray,
    gradient_scale: np.float32,
    step_size: np.float32,
) -> None:
    """Update the moments, and replace the gradient in `values` by the update, in one pass."""
    for k in range(len(values)):
        gradient = values[k] * gradient_scale
        first = first_moments[k] + _FIRST_MOMENT_RATE * (gradient - first_moments[k])
        second = second_moments[k] + _SECOND_MOMENT_RATE * (gradient * gradient - second_moments[k])
        first_moments[k] = first
        second_moments[k] = second
        values[k] = step_size * first / (np.sqrt(second) + _EPSILON)
