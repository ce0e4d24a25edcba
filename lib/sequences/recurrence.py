"""The tanh RNN and the LSTM, with backpropagation through time.

In both, `inputs` is the input's term in the pre-activations, of shape (n_samples, length, n_units),
and `recurrent_weights` multiplies the previous hidden state.

The LSTM stores its gates as (n_samples, length, 4, width), and its states h and c as (n_samples,
length + 1, 2, width). Each vector is contiguous, and a time step is one BLAS product followed by
short loops, each of which touches few enough arrays for the compiler to vectorize it.
"""

import numpy as np

from lib._jit import jit
from lib._numerics.activations import approximate_sigmoid, approximate_tanh
from lib.sequences._kernels import ONE, apply_tanh, multiply_by_tanh_derivative
from lib.sequences.graph import Node
from lib.sequences.operations import Gradients, as_matrix

INPUT, FORGET, OUTPUT, CANDIDATE = range(4)  # the gates i, f and o, and the candidate g
HIDDEN, CELL = range(2)  # the states h and c


def run_tanh_rnn(inputs: Node, recurrent_weights: Node) -> Node:
    """Return the hidden state at each time step, starting from a state of zero."""
    U = recurrent_weights.value
    h = inputs.value.swapaxes(0, 1).copy()  # time is the first axis here
    for t in range(len(h)):
        if t > 0:
            h[t] += h[t - 1] @ U
        apply_tanh(h[t])

    def backward(grad_output: np.ndarray) -> Gradients:
        grad_x = grad_output.swapaxes(0, 1).copy()
        for t in reversed(range(len(h))):
            if t + 1 < len(h):
                grad_x[t] += grad_x[t + 1] @ U.T
            multiply_by_tanh_derivative(grad_x[t], h[t])
        grad_U = as_matrix(h[:-1]).T @ as_matrix(grad_x[1:])
        return grad_x.swapaxes(0, 1), grad_U

    return Node(h.swapaxes(0, 1), [inputs, recurrent_weights], backward)


def run_lstm(inputs: Node, recurrent_weights: Node, initial_state: Node) -> Node:
    """Return h and c at each time step, concatenated as in `initial_state`."""
    U = recurrent_weights.value
    width = len(U)
    n_samples, length, _ = inputs.value.shape
    gates = inputs.value.reshape(n_samples, length, 4, width).copy()
    states = np.empty((n_samples, length + 1, 2, width), U.dtype)
    states[:, 0] = initial_state.value.reshape(n_samples, 2, width)
    h = states[:, :, HIDDEN]
    for t in range(length):
        recurrent_inputs = (h[:, t] @ U).reshape(n_samples, 4, width)
        step_forward(t, recurrent_inputs, gates, states)

    def backward(grad_output: np.ndarray) -> Gradients:
        grad_output = np.ascontiguousarray(grad_output)
        grad_output = grad_output.reshape(n_samples, length, 2, width)
        grad_gates = np.empty_like(gates)
        grad_inputs = grad_gates.reshape(n_samples, length, -1)  # a view
        grad_h, grad_c = np.zeros((2, n_samples, width), U.dtype)
        for t in reversed(range(length)):
            step_backward(t, grad_output, grad_h, grad_c, gates, states, grad_gates)
            grad_h = grad_inputs[:, t] @ U.T
        grad_U = as_matrix(h[:, :-1]).T @ as_matrix(grad_inputs)
        return grad_inputs, grad_U, np.hstack([grad_h, grad_c])

    outputs = states[:, 1:].reshape(n_samples, length, -1)
    return Node(outputs, [inputs, recurrent_weights, initial_state], backward)


@jit
def step_forward(
    t: int, recurrent_inputs: np.ndarray, gates: np.ndarray, states: np.ndarray
) -> None:
    """Replace the inputs in `gates` at step `t` by i, f, o and g; compute h and c."""
    for n in range(len(gates)):
        z = gates[n, t]
        recurrent = recurrent_inputs[n]
        i = z[INPUT]
        f = z[FORGET]
        o = z[OUTPUT]
        g = z[CANDIDATE]
        previous_c = states[n, t, CELL]
        h = states[n, t + 1, HIDDEN]
        c = states[n, t + 1, CELL]
        for gate in range(CANDIDATE):  # i, f and o
            for k in range(len(c)):
                z[gate, k] = approximate_sigmoid(z[gate, k] + recurrent[gate, k])
        for k in range(len(c)):
            g[k] = approximate_tanh(g[k] + recurrent[CANDIDATE, k])
        for k in range(len(c)):
            c[k] = f[k] * previous_c[k] + i[k] * g[k]
        for k in range(len(c)):
            h[k] = o[k] * approximate_tanh(c[k])


@jit
def step_backward(
    t: int,
    grad_output: np.ndarray,
    grad_hidden: np.ndarray,
    grad_cell: np.ndarray,
    gates: np.ndarray,
    states: np.ndarray,
    grad_gates: np.ndarray,
) -> None:
    """Compute the gates' pre-activation gradients; move `grad_cell` one step back."""
    for n in range(len(gates)):
        z = gates[n, t]
        grad_z = grad_gates[n, t]
        grad_h = grad_hidden[n]
        grad_c = grad_cell[n]
        i = z[INPUT]
        f = z[FORGET]
        o = z[OUTPUT]
        g = z[CANDIDATE]
        previous_c = states[n, t, CELL]
        c = states[n, t + 1, CELL]
        # Through h = o * tanh(c).
        for k in range(len(c)):
            tanh_c = approximate_tanh(c[k])
            total_grad_h = grad_h[k] + grad_output[n, t, HIDDEN, k]
            grad_z[OUTPUT, k] = total_grad_h * tanh_c * o[k] * (ONE - o[k])
            grad_c[k] += grad_output[n, t, CELL, k] + total_grad_h * o[k] * (ONE - tanh_c * tanh_c)
        # Through c = f * previous_c + i * g.
        for k in range(len(c)):
            grad_z[INPUT, k] = grad_c[k] * g[k] * i[k] * (ONE - i[k])
            grad_z[CANDIDATE, k] = grad_c[k] * i[k] * (ONE - g[k] * g[k])
        for k in range(len(c)):
            grad_z[FORGET, k] = grad_c[k] * previous_c[k] * f[k] * (ONE - f[k])
            grad_c[k] *= f[k]


def make_gate_biases(width: int, gate_bias: float) -> np.ndarray:
    """Return initial LSTM biases: `gate_bias` for forget gates, its negative for input gates."""
    biases = np.zeros(4, np.float32)
    biases[INPUT] = -gate_bias
    biases[FORGET] = gate_bias
    return np.repeat(biases, width)
