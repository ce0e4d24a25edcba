"""Differentiable operations on arrays of shape (n_samples, length, width).

An operation on nodes returns a `Node` that holds its result and its backward pass. Where PyTorch
has the same operation, the name is PyTorch's.
"""

import functools
from typing import Any

import numpy as np

from lib.sequences._kernels import layer_norm_backward, layer_norm_forward, scatter_add_rows
from lib.sequences.graph import Node
from lib.sequences.symbols import BLANK

Gradients = tuple[np.ndarray, ...]  # one for each input of an operation


def as_matrix(array: np.ndarray) -> np.ndarray:
    """Merge all axes but the last, so that BLAS gets one large product."""
    return array.reshape(-1, array.shape[-1])


@functools.lru_cache(maxsize=64)
def _get_ones(size: int, dtype: np.dtype) -> np.ndarray:
    """Return a cached vector of ones, for sums computed as products."""
    return np.ones(size, dtype)


def sum_rows(array: np.ndarray) -> np.ndarray:
    """Sum along the last axis, and keep it. On short rows a product is far faster than `sum`."""
    sums = as_matrix(array) @ _get_ones(array.shape[-1], array.dtype)
    return sums.reshape(*array.shape[:-1], 1)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax along the last axis."""
    columns = as_matrix(logits).T.copy()  # NumPy reduces across rows much faster than along them
    columns -= columns.max(axis=0)
    np.exp(columns, out=columns)
    columns /= columns.sum(axis=0)
    return np.ascontiguousarray(columns.T).reshape(logits.shape)


def embedding(table: Node, codes: np.ndarray) -> Node:
    """Look up the row of `table` for each code."""

    def backward(grad_output: np.ndarray) -> Gradients:
        grad_table = np.zeros(table.value.shape, grad_output.dtype)
        scatter_add_rows(np.ascontiguousarray(as_matrix(grad_output)), codes.flatten(), grad_table)
        return (grad_table,)

    return Node(table.value.take(codes, axis=0), [table], backward)


def linear(x: Node, weights: Node) -> Node:
    """Apply a linear layer, whose biases are the last row of `weights`."""
    inputs = as_matrix(x.value)
    matrix = weights.value[:-1]
    biases = weights.value[-1]
    outputs = inputs @ matrix
    outputs += biases

    def backward(grad_output: np.ndarray) -> Gradients:
        grad_output = as_matrix(grad_output)
        grad_weights = np.empty_like(weights.value)
        np.matmul(inputs.T, grad_output, out=grad_weights[:-1])
        np.matmul(_get_ones(len(inputs), inputs.dtype), grad_output, out=grad_weights[-1])
        grad_x = grad_output @ matrix.T
        return grad_x.reshape(x.value.shape), grad_weights

    return Node(outputs.reshape(*x.value.shape[:-1], -1), [x, weights], backward)


def add(a: Node, b: Node) -> Node:
    """Add two arrays of the same shape."""
    return Node(a.value + b.value, [a, b], lambda grad_output: (grad_output, grad_output))


def relu(x: Node) -> Node:
    """Replace negative values by zero."""
    derivative = (x.value > 0).astype(x.value.dtype)
    return Node(x.value * derivative, [x], lambda grad_output: (grad_output * derivative,))


def concatenate(parts: list[Node]) -> Node:
    """Concatenate arrays of the same width along the last axis."""
    value = np.concatenate([part.value for part in parts], axis=-1)
    return Node(value, parts, lambda grad_output: np.split(grad_output, len(parts), axis=-1))


def take_slice(x: Node, index: Any) -> Node:
    """Return ``x[index]``, for an index that selects no element twice."""

    def backward(grad_output: np.ndarray) -> Gradients:
        grad_x = np.zeros_like(x.value)
        grad_x[index] = grad_output
        return (grad_x,)

    return Node(x.value[index], [x], backward)


def layer_norm(x: Node) -> Node:
    """Standardize each position's vector to mean 0 and variance 1, with no learned gain or bias."""
    inputs = np.ascontiguousarray(as_matrix(x.value))
    outputs = np.empty_like(inputs)
    inverse_stds = np.empty(len(inputs), inputs.dtype)
    layer_norm_forward(inputs, outputs, inverse_stds)

    def backward(grad_output: np.ndarray) -> Gradients:
        grad_x = np.empty_like(outputs)
        grad_rows = np.ascontiguousarray(as_matrix(grad_output))
        layer_norm_backward(grad_rows, outputs, inverse_stds, grad_x)
        return (grad_x.reshape(grad_output.shape),)

    return Node(outputs.reshape(x.value.shape), [x], backward)


def multi_head_attention(
    queries: Node, keys: Node, values: Node, n_heads: int = 1, is_causal: bool = False
) -> tuple[Node, np.ndarray]:
    """Return scaled dot-product attention, and its weights A."""
    Q = split_heads(queries.value, n_heads)
    K = split_heads(keys.value, n_heads)
    V = split_heads(values.value, n_heads)
    scale = Q.shape[-1] ** -0.5
    S = Q @ K.mT.copy() * scale
    if is_causal:
        S += np.triu(np.full(S.shape[2:], -np.inf, S.dtype), 1)
    A = softmax(S)
    R = A @ V

    def backward(grad_output: np.ndarray) -> Gradients:
        grad_R = split_heads(grad_output, n_heads)
        grad_V = A.mT @ grad_R
        grad_A = grad_R @ V.mT.copy()
        grad_S = A * (grad_A - sum_rows(A * grad_A))
        grad_S *= scale
        grad_Q = grad_S @ K
        grad_K = grad_S.mT @ Q
        return merge_heads(grad_Q), merge_heads(grad_K), merge_heads(grad_V)

    return Node(merge_heads(R), [queries, keys, values], backward), A


def split_heads(array: np.ndarray, n_heads: int) -> np.ndarray:
    """Return a view of shape (n_samples, n_heads, length, width // n_heads)."""
    n_samples, length, _ = array.shape
    return array.reshape(n_samples, length, n_heads, -1).swapaxes(1, 2)


def merge_heads(array: np.ndarray) -> np.ndarray:
    """Invert `split_heads`."""
    n_samples, _, length, _ = array.shape
    return array.swapaxes(1, 2).reshape(n_samples, length, -1)


def cross_entropy(logits: Node, targets: np.ndarray) -> tuple[Node, np.ndarray]:
    """Return the summed softmax cross-entropy in nats, and each target's, which is 0 if blank."""
    probabilities = as_matrix(softmax(logits.value))
    codes = targets.ravel()
    target_entries = (np.arange(len(codes)), codes)
    target_mask = codes != BLANK
    min_probability = np.finfo(probabilities.dtype).tiny  # keeps the logarithm finite
    losses = -np.log(np.maximum(probabilities[target_entries], min_probability)) * target_mask

    def backward(grad_output: np.ndarray) -> Gradients:
        errors = probabilities.copy()
        errors[target_entries] -= 1
        grad_logits = errors * (grad_output * target_mask)[:, None]
        return (grad_logits.reshape(logits.value.shape),)

    return Node(losses.sum(), [logits], backward), losses.reshape(targets.shape)
