"""Loss functions of one sample, and the output deltas from which backpropagation starts.

A unit's delta is the derivative of the loss with respect to its pre-activation. In every kernel,
`outputs` holds the offsets of the sample's output units in the arrays of the workspace.
"""

import math

import numpy as np

from lib._jit import jit
from lib._numerics.activations import sigmoid

# Activations, activation derivatives, deltas and ones: four flat arrays with the same layout.
Workspace = tuple[np.ndarray, ...]

LOSSES = ("squared_error", "log_loss", "figure_of_merit")
LOSSES_WITH_CURVATURE = ("squared_error", "log_loss")
LOG_LOSS = LOSSES.index("log_loss")
FIGURE_OF_MERIT = LOSSES.index("figure_of_merit")
_MERIT_STEEPNESS = 4.0


@jit(inline=True)
def compute_output_loss(
    outputs: np.ndarray,
    target: np.ndarray,
    is_log_loss: bool,
    is_curvature: bool,
    workspace: Workspace,
) -> float:
    """Return the softmax cross-entropy or half the squared error, and set the output deltas.

    If `is_curvature`, the deltas are the Gauss-Newton second derivatives instead.
    """
    activations, derivatives, deltas, _ = workspace
    log_normalizer = loss = normalizer = 0.0
    if is_log_loss:
        max_logit = -math.inf
        for k in range(len(outputs)):
            max_logit = max(max_logit, activations[outputs[k]])
        # The deltas hold the unnormalized probabilities until the loop below.
        for k in range(len(outputs)):
            deltas[outputs[k]] = math.exp(activations[outputs[k]] - np.float32(max_logit))
            normalizer += deltas[outputs[k]]
        log_normalizer = max_logit + math.log(normalizer)

    for k in range(len(outputs)):
        offset = outputs[k]
        if is_log_loss:
            probability = deltas[offset] / normalizer
            gradient = probability - target[k]
            hessian = probability * (1 - probability)
            loss -= target[k] * (activations[offset] - log_normalizer)
        else:
            gradient = activations[offset] - target[k]
            hessian = 1.0
            loss += gradient * gradient / 2
        deltas[offset] = (
            hessian * derivatives[offset] ** 2 if is_curvature else gradient * derivatives[offset]
        )
    return loss


@jit(callee=True)
def compute_merit_loss(outputs: np.ndarray, target: np.ndarray, workspace: Workspace) -> float:
    """Return one minus the classification figure of merit, and set the output deltas.

    The figure of merit is the mean sigmoid of the true class's margin over each other class.
    """
    activations, derivatives, deltas, _ = workspace
    true_class = 0
    n_other_classes = len(outputs) - 1
    for k in range(len(outputs)):
        if target[k] > target[true_class]:
            true_class = k

    loss = gradient_sum = 0.0
    for k in range(len(outputs)):
        if k != true_class:
            margin = activations[outputs[true_class]] - activations[outputs[k]]
            pair_loss = sigmoid(-_MERIT_STEEPNESS * margin)
            gradient = _MERIT_STEEPNESS * pair_loss * (1 - pair_loss) / n_other_classes
            deltas[outputs[k]] = gradient * derivatives[outputs[k]]
            loss += pair_loss / n_other_classes
            gradient_sum += gradient
    deltas[outputs[true_class]] = -gradient_sum * derivatives[outputs[true_class]]
    return loss


@jit(callee=True)
def compute_code_loss(
    outputs: np.ndarray,
    target: np.ndarray,
    codes: np.ndarray,
    is_log_loss: bool,
    is_curvature: bool,
    workspace: Workspace,
) -> float:
    """Return the loss of the squared distances to `codes`, and set the output deltas.

    The log loss takes minus the distances as logits. See `compute_output_loss` for `is_curvature`.
    """
    activations, derivatives, deltas, _ = workspace
    loss = log_normalizer = 0.0
    if is_log_loss:
        log_normalizer = -math.inf
        for i in range(len(codes)):
            logit = -_compute_squared_distance(activations, outputs, codes[i])
            log_normalizer = np.logaddexp(log_normalizer, logit)

    # Accumulate the gradient with respect to the activations.
    for k in range(len(outputs)):
        deltas[outputs[k]] = 0
    for i in range(len(codes)):
        if is_log_loss or target[i] > 0:
            distance = _compute_squared_distance(activations, outputs, codes[i])
            loss += target[i] * (distance + log_normalizer)
            grad_distance = target[i] - (
                math.exp(-distance - log_normalizer) if is_log_loss else 0.0
            )
            for k in range(len(outputs)):
                deltas[outputs[k]] += 2 * grad_distance * (activations[outputs[k]] - codes[i, k])

    for k in range(len(outputs)):
        offset = outputs[k]
        if not is_curvature:
            deltas[offset] *= derivatives[offset]
        elif is_log_loss:
            variance = _compute_code_variance(activations, outputs, codes, log_normalizer, k)
            deltas[offset] = 4 * variance * derivatives[offset] ** 2
        else:
            deltas[offset] = 2 * derivatives[offset] ** 2
    return loss


@jit(inline=True)
def _compute_squared_distance(
    activations: np.ndarray, outputs: np.ndarray, code: np.ndarray
) -> float:
    total = 0.0
    for k in range(len(outputs)):
        difference = activations[outputs[k]] - code[k]
        total += difference * difference
    return total


@jit(inline=True)
def _compute_code_variance(
    activations: np.ndarray, outputs: np.ndarray, codes: np.ndarray, log_normalizer: float, k: int
) -> float:
    """Return the variance of column `k` of `codes` under the softmax of minus the distances."""
    mean = second_moment = 0.0
    for i in range(len(codes)):
        distance = _compute_squared_distance(activations, outputs, codes[i])
        probability = math.exp(-distance - log_normalizer)
        mean += probability * codes[i, k]
        second_moment += probability * codes[i, k] * codes[i, k]
    return max(second_moment - mean * mean, 0.0)
