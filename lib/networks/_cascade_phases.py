"""The output phase and the candidate phase of cascade-correlation, trained by quickprop.

`activations` has shape (n_inputs, n_samples): the bias, the features and the frozen hidden units.
Samples are contiguous, so every inner loop runs over the whole batch and vectorizes. `state` has
shape (3, n_units, n_inputs): the weights in training, their previous steps and previous gradients.
"""

import math

import numpy as np

from lib._jit import jit
from lib._numerics.activations import sigmoid
from lib.networks._quickprop import quickprop

WEIGHTS, PREVIOUS_STEPS, PREVIOUS_GRADIENTS = range(3)  # the first axis of `state`

# The settings that Fahlman's program suggests for the two spirals.
_DERIVATIVE_OFFSET = 0.1  # keeps the gradient of a saturated output from vanishing
_WEIGHT_DECAY = 1e-4
_ERROR_TOLERANCE = 0.4
# A phase ends after so many epochs in which its objective changes by less than this fraction.
_OUTPUT_N_ITER_NO_CHANGE = 12
_OUTPUT_MIN_CHANGE = 0.01
_CANDIDATE_N_ITER_NO_CHANGE = 8
_CANDIDATE_MIN_CHANGE = 0.03


@jit(callee=True)
def _compute_unit_output(
    state: np.ndarray, unit: int, activations: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with the activation of `unit` on each sample: a sigmoid shifted to ±0.5."""
    for sample in range(len(out)):
        out[sample] = 0.0
    for source in range(len(activations)):
        weight = state[WEIGHTS, unit, source]
        for sample in range(len(out)):
            out[sample] += weight * activations[source, sample]
    for sample in range(len(out)):
        out[sample] = sigmoid(out[sample]) - 0.5


@jit(callee=True)
def _update_weights(
    state: np.ndarray,
    unit: int,
    activations: np.ndarray,
    deltas: np.ndarray,
    learning_rate: float,
    weight_decay: float,
) -> None:
    """Take one quickprop step on each weight of `unit`, given its delta on each sample."""
    for source in range(len(activations)):
        gradient = weight_decay * state[WEIGHTS, unit, source]
        for sample in range(len(deltas)):
            gradient += deltas[sample] * activations[source, sample]
        previous_gradient = state[PREVIOUS_GRADIENTS, unit, source]
        previous_step = state[PREVIOUS_STEPS, unit, source]
        step = quickprop(gradient, previous_gradient, previous_step, learning_rate)
        state[WEIGHTS, unit, source] += step
        state[PREVIOUS_STEPS, unit, source] = step
        state[PREVIOUS_GRADIENTS, unit, source] = gradient


@jit
def train_outputs(
    state: np.ndarray,
    activations: np.ndarray,
    targets: np.ndarray,
    deltas: np.ndarray,
    learning_rate: float,
    max_iter: int,
) -> tuple[int, int]:
    """Minimize the squared error, and return the numbers of epochs and of outputs still wrong.

    `targets` and `deltas` have shape (n_outputs, n_samples). `deltas` receives the final residuals,
    times the derivative of the activation.
    """
    epoch = 0
    stop_epoch = _OUTPUT_N_ITER_NO_CHANGE
    reference_loss = 0.0
    while True:
        n_wrong = 0
        loss = 0.0
        for unit in range(len(targets)):
            _compute_unit_output(state, unit, activations, deltas[unit])
            for sample in range(targets.shape[1]):
                output = deltas[unit, sample]
                residual = output - targets[unit, sample]
                is_wrong = not abs(residual) < _ERROR_TOLERANCE  # true of NaN too
                n_wrong += int(is_wrong)  # branch-free, so that the loop vectorizes
                loss += residual * residual
                deltas[unit, sample] = residual * (0.25 - output * output + _DERIVATIVE_OFFSET)

        if abs(loss - reference_loss) > _OUTPUT_MIN_CHANGE * reference_loss:
            reference_loss = loss
            stop_epoch = epoch + _OUTPUT_N_ITER_NO_CHANGE
        if n_wrong == 0 or epoch == max_iter or epoch > stop_epoch:
            return epoch, n_wrong

        for unit in range(len(targets)):
            _update_weights(state, unit, activations, deltas[unit], learning_rate, _WEIGHT_DECAY)
        epoch += 1


@jit
def train_candidates(
    state: np.ndarray,
    activations: np.ndarray,
    errors: np.ndarray,
    covariances: np.ndarray,
    workspace: np.ndarray,
    learning_rate: float,
    max_iter: int,
) -> int:
    """Maximize each candidate's summed absolute covariance with `errors`; return the epoch count.

    `errors` is centered and has shape (n_outputs, n_samples). `covariances` receives the final
    values, of shape (n_candidates, n_outputs). `workspace` has shape (2, n_samples).
    """
    epoch = 0
    stop_epoch = max_iter
    reference_score = 0.0
    is_last_epoch = False  # the last epoch only evaluates the final weights
    values = workspace[0]
    deltas = workspace[1]
    while True:
        best_score = 0.0
        for unit in range(len(covariances)):
            _compute_unit_output(state, unit, activations, values)
            for sample in range(len(values)):
                deltas[sample] = 0.0
            score = 0.0
            for output in range(len(errors)):
                covariance = 0.0
                for sample in range(len(values)):
                    covariance += values[sample] * errors[output, sample]
                covariances[unit, output] = covariance
                score += abs(covariance)
                # Quickprop minimizes, so the deltas are those of minus the score.
                sign = math.copysign(1.0, covariance)
                for sample in range(len(values)):
                    deltas[sample] -= (
                        sign * errors[output, sample] * (0.25 - values[sample] * values[sample])
                    )
            best_score = max(best_score, score)
            if not is_last_epoch:
                _update_weights(state, unit, activations, deltas, learning_rate, 0.0)

        epoch += 1
        if is_last_epoch:
            return epoch
        if epoch == 1:
            reference_score = best_score
        elif abs(best_score - reference_score) > _CANDIDATE_MIN_CHANGE * reference_score:
            reference_score = best_score
            stop_epoch = epoch + _CANDIDATE_N_ITER_NO_CHANGE
        is_last_epoch = epoch >= min(stop_epoch, max_iter)
