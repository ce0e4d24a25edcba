"""Sequence models against PyTorch's layers, from the same weights.

The gradients must agree before anything is timed. The error is the cross-entropy of the next
letter of held-out words, divided by that of the uniform distribution.
"""

import copy
from collections.abc import Iterator
from functools import partial

import joblib
import numpy as np
import torch
from torch.nn import functional

from lib.datasets import load_pronunciations
from lib.sequences import Alphabet, Recurrent, Transformer, shifted
from tests.benchmarks.timing import race

TITLE = "Sequence models"


def apply_linear(x, weights):
    return functional.linear(x, weights[:-1].T, weights[-1])


class TorchRecurrent(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.n_symbols = model.n_input_symbols
        self.is_lstm = model.cell == "lstm"
        layer_class = torch.nn.LSTM if self.is_lstm else torch.nn.RNN
        self.layer = layer_class(self.n_symbols, model.width, bias=False, batch_first=True)
        self.layer.weight_ih_l0.data = self.reorder_gates(model.weights["embedding"]).T.contiguous()
        self.layer.weight_hh_l0.data = self.reorder_gates(model.weights["recurrent"]).T.contiguous()
        self.output = torch.nn.Parameter(torch.tensor(model.weights["output"]))

    def reorder_gates(self, array):
        """Swap an LSTM's blocks o and g, which PyTorch stores in the opposite order."""
        blocks = torch.as_tensor(array).clone().chunk(4, dim=1)
        order = (0, 1, 3, 2) if self.is_lstm else range(4)
        return torch.cat([blocks[index] for index in order], dim=1)

    def forward(self, X):
        hidden_states, _ = self.layer(functional.one_hot(X, self.n_symbols).float())
        return apply_linear(hidden_states, self.output)

    def get_gradients(self):
        embedding, recurrent = (self.reorder_gates(p.grad.T) for p in self.layer.parameters())
        return {"embedding": embedding, "recurrent": recurrent, "output": self.output.grad}


class TorchTransformer(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.n_heads = model.n_heads
        self.n_layers = model.n_layers
        tensors = {name: torch.tensor(array) for name, array in model.weights.items()}
        self.weights = torch.nn.ParameterDict(tensors)

    def forward(self, X):
        weights = self.weights
        x = functional.embedding(X, weights["embedding"]) + weights["position"][: X.shape[1]]
        layer_norm = partial(functional.layer_norm, normalized_shape=x.shape[-1:])
        for layer in range(self.n_layers):
            normalized = layer_norm(x)
            Q, K, V = (
                self.split_heads(apply_linear(normalized, weights[f"{name} {layer}"]))
                for name in ("query", "key", "value")
            )
            R = functional.scaled_dot_product_attention(Q, K, V, is_causal=True)
            x = x + apply_linear(R.transpose(1, 2).flatten(2), weights[f"projection {layer}"])
            hidden = apply_linear(layer_norm(x), weights[f"mlp hidden {layer}"]).relu()
            x = x + apply_linear(hidden, weights[f"mlp output {layer}"])
        return apply_linear(layer_norm(x), weights["output"])

    def split_heads(self, x):
        return x.unflatten(2, (self.n_heads, -1)).transpose(1, 2)

    def get_gradients(self):
        return {name: tensor.grad for name, tensor in self.weights.items()}


def compute_total_loss(peer, Y):
    logits = peer(torch.as_tensor(shifted(Y)))
    return functional.cross_entropy(
        logits.flatten(0, 1), torch.as_tensor(Y).ravel(), reduction="sum"
    )


def check_gradient(model, peer, Y):
    (compute_total_loss(peer, Y) / np.log(2)).backward()
    expected = peer.get_gradients()
    for name, gradient in model.gradient(shifted(Y), Y).items():
        np.testing.assert_allclose(gradient, expected[name], atol=1e-4 * np.abs(gradient).max())


def run_library(initial_model, Y_train, Y_test, n_steps):
    model = copy.deepcopy(initial_model).fit(shifted(Y_train), Y_train, steps=n_steps)
    return model.surprisal(shifted(Y_test), Y_test).mean() / np.log2(27)


def run_torch(peer_class, initial_model, Y_train, Y_test, n_steps, n_threads):
    torch.set_num_threads(n_threads)
    peer = peer_class(initial_model)
    rng = np.random.default_rng(0)
    optimizer = torch.optim.Adam(peer.parameters(), betas=(0.9, 0.99), fused=True)
    for step in range(n_steps):
        optimizer.param_groups[0]["lr"] = 0.01 * min(20 * (step + 1) / n_steps, 1 - step / n_steps)
        optimizer.zero_grad()
        (compute_total_loss(peer, rng.choice(Y_train, 64)) / 64).backward()
        torch.nn.utils.clip_grad_norm_(peer.parameters(), 5)
        optimizer.step()
    with torch.no_grad():
        return compute_total_loss(peer, Y_test).item() / Y_test.size / np.log(27)


def rows() -> Iterator[dict]:
    words = [w for w in load_pronunciations() if len(w) == 8 and w.isascii() and w.isalpha()]
    letters = Alphabet(words)
    Y_test, Y_train = np.split(np.random.default_rng(0).permutation(letters.encode(words)), [500])
    thread_counts = {"PyTorch, one thread": 1, "PyTorch, every core": joblib.cpu_count()}
    for name, constructor, peer_class, widths in (
        ("Plain recurrent network", partial(Recurrent, cell="plain"), TorchRecurrent, (64, 256)),
        ("LSTM", Recurrent, TorchRecurrent, (64, 256)),
        ("Transformer", Transformer, TorchTransformer, (32, 128)),
    ):
        for width, n_steps in zip(widths, (200, 40), strict=True):
            model = constructor(len(letters), len(letters), width=width, random_state=0)
            check_gradient(model, peer_class(model), Y_test[:8])
            yield from race(
                f"{name} of width {width}, {n_steps} steps",
                partial(run_library, model, Y_train, Y_test, n_steps),
                {
                    label: partial(run_torch, peer_class, model, Y_train, Y_test, n_steps, count)
                    for label, count in thread_counts.items()
                },
                rounds=2,
            )
