"""Reverse-mode automatic differentiation on a computation graph."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

# Maps the gradient of an operation's output to the gradients of its inputs.
Backward = Callable[[np.ndarray], Sequence[np.ndarray]]
_node_counter = itertools.count()


class Node:
    """An array, the nodes that it was computed from, and the backward pass of that operation."""

    def __init__(
        self, value: np.ndarray, inputs: Sequence["Node"] = (), backward: Backward = lambda _: ()
    ) -> None:
        self.value = value
        self.inputs = inputs
        self.backward = backward
        self.creation_index = next(_node_counter)  # a topological order


def backpropagate(loss: Node) -> dict[Node, np.ndarray]:
    """Return the gradient of `loss` with respect to each node that has no inputs."""
    pending = {loss: np.ones_like(loss.value)}
    leaf_gradients = {}
    while pending:
        # Every user of the newest node is newer still, so its gradient is complete.
        node = max(pending, key=lambda node: node.creation_index)
        grad_output = pending.pop(node)
        if not node.inputs:
            leaf_gradients[node] = grad_output
        grad_inputs = node.backward(grad_output)
        for source, grad_input in zip(node.inputs, grad_inputs, strict=True):
            if source in pending:
                pending[source] = pending[source] + grad_input
            else:
                pending[source] = grad_input
    return leaf_gradients
