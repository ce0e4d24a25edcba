"""The 1989 network and LeNet-5 against PyTorch, and a multilayer perceptron against scikit-learn.

Each timed function trains a network and returns its test error rate.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits
from torch.nn import functional

from lib.datasets import Split, load_mnist, load_usps
from lib.networks import Dense, NetworkClassifier, one_hot, train
from tests.benchmarks import torch_lenet
from tests.benchmarks.bench_kernels import compute_test_error
from tests.benchmarks.bench_linear import standardize_split
from tests.benchmarks.bench_neighbors import split_table
from tests.benchmarks.classifiers import describe_table, generate_mixture
from tests.benchmarks.timing import race
from tests.benchmarks.torch_lenet import scaled_tanh
from tests.networks.lenet import CODES, build_lenet5
from tests.networks.zip_code_net import build_zip_code_net

TITLE = "Networks"
X, y, X_test, y_test = load_usps()
TARGETS = one_hot(y, 10, off=-1)
N_EPOCHS = 23
EPOCH_COUNTS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120)
LEARNING_RATE = 0.003


def run_zip_code_net() -> float:
    network = build_zip_code_net(random_state=0)
    list(train(network, X, TARGETS, n_epochs=N_EPOCHS, learning_rate=LEARNING_RATE))
    return np.mean(network.outputs(X_test).argmax(axis=1) != y_test)


def run_torch_zip_code_net() -> float:
    """Use the same initial weights, sample order and updates, with no optimizer object."""
    network = build_zip_code_net(random_state=0)
    k1, k2, w3, w4 = map(torch.tensor, network.weights)
    b1, b2, b3, b4 = map(torch.tensor, network.biases)
    weight_masks, _ = network.split(network.free)
    k2_mask = torch.tensor(weight_masks[1]).permute(3, 2, 0, 1).contiguous()
    # Convert from channels last to channels first.
    k1, k2 = (kernel.permute(3, 2, 0, 1) for kernel in (k1, k2))
    b1, b2 = (biases.permute(2, 0, 1) for biases in (b1, b2))
    w3 = w3.reshape(4, 4, 12, 30).permute(2, 0, 1, 3).reshape(192, 30)
    parameters = [p.contiguous().requires_grad_() for p in (k1, k2, b1, b2, w3, w4, b3, b4)]
    k1, k2, b1, b2, w3, w4, b3, b4 = parameters

    def pad_maps(maps: torch.Tensor) -> torch.Tensor:
        return functional.pad(maps, (2, 2, 2, 2), value=-1.0)

    def forward(padded_images: torch.Tensor) -> torch.Tensor:
        h = scaled_tanh(functional.conv2d(padded_images, k1, stride=2) + b1)
        h = scaled_tanh(functional.conv2d(pad_maps(h), k2, stride=2) + b2)
        h = scaled_tanh(torch.addmm(b3, h.flatten(1), w3))
        return scaled_tanh(torch.addmm(b4, h, w4))

    images = pad_maps(torch.tensor(X).float().reshape(-1, 1, 16, 16))
    test_images = pad_maps(torch.tensor(X_test).float().reshape(-1, 1, 16, 16))
    samples = list(zip(images.split(1), torch.tensor(TARGETS).split(1), strict=True))
    for _ in range(N_EPOCHS):
        for image, target in samples:
            outputs = forward(image)
            gradients = torch.autograd.grad(outputs, parameters, outputs.detach() - target)
            with torch.no_grad():
                gradients[1].mul_(k2_mask)
                torch._foreach_add_(parameters, gradients, alpha=-LEARNING_RATE)
    return np.mean(forward(test_images).argmax(dim=1).numpy() != y_test)


def benchmark_lenet() -> list[dict]:
    """Time one epoch of plain SGD on MNIST: online in the library, and in batches in PyTorch."""
    digits, labels, test_digits, test_labels = load_mnist()
    digits = 1.275 * digits - 0.1
    test_digits = 1.275 * test_digits - 0.1
    images = torch_lenet.pad_images(digits)
    test_images = torch_lenet.pad_images(test_digits)
    codes = torch.tensor(CODES[labels])

    def run_library() -> float:
        network = build_lenet5(0, "root_fan_in")
        list(train(network, digits, one_hot(labels, 10), n_epochs=1, learning_rate=2e-4))
        return np.mean(network.outputs(test_digits).argmin(axis=1) != test_labels)

    def run_torch(batch_size: int) -> float:
        """Use channels last, PyTorch's faster layout, and the codes as regression targets."""
        network = build_lenet5(0, "root_fan_in")
        parameters = [
            (p.to(memory_format=torch.channels_last) if p.ndim == 4 else p).requires_grad_()
            for p in torch_lenet.convert_to_torch(network, network.parameters)
        ]
        c3_mask = torch_lenet.convert_to_torch(network, network.free)[2]
        for inputs, targets in zip(images.split(batch_size), codes.split(batch_size), strict=True):
            f6 = torch_lenet.compute_f6(parameters, inputs)
            gradients = torch.autograd.grad(f6, parameters, 2 * (f6.detach() - targets))
            with torch.no_grad():
                gradients[2].mul_(c3_mask)
                torch._foreach_add_(parameters, gradients, alpha=-5e-3 / batch_size)
        with torch.no_grad():
            distances = [
                torch_lenet.compute_distances(parameters, batch)
                for batch in test_images.split(batch_size)
            ]
        return np.mean(torch.cat(distances).argmin(dim=1).numpy() != test_labels)

    peers = {f"PyTorch, batches of {size}": partial(run_torch, size) for size in (64, 128, 256)}
    return race("LeNet-5, one pass over MNIST", run_library, peers, rounds=2)


def benchmark_multilayer_perceptron() -> Iterator[dict]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    features = X.astype(np.float32)
    test_features = X_test.astype(np.float32)

    def run_estimator(estimator) -> float:
        return 1 - estimator.fit(features, y).score(test_features, y_test)

    for batch_size in (16, 200):
        options = {
            "batch_size": batch_size,
            "max_iter": 20,
            "learning_rate_init": 0.02,
            "random_state": 0,
        }
        model = NetworkClassifier([Dense(100, "relu")], standardize=False, **options)
        peer = MLPClassifier(solver="sgd", alpha=0, nesterovs_momentum=False, tol=0, **options)
        yield from race(
            f"256-100-10 on USPS, 20 passes, batches of {batch_size}",
            partial(run_estimator, model),
            {"scikit-learn": partial(run_estimator, peer)},
        )


def benchmark_time_to_equal_error(name: str, data: Split) -> list[dict]:
    """Time each default estimator for the fewest epochs that reach an error which both can."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    factories = [partial(factory, random_state=0) for factory in (NetworkClassifier, MLPClassifier)]
    curves = [
        [compute_test_error(factory(max_iter=n_epochs), data) for n_epochs in EPOCH_COUNTS]
        for factory in factories
    ]
    target = max(map(min, curves))
    n_epochs, peer_epochs = (
        next(n for n, error in zip(EPOCH_COUNTS, curve, strict=True) if error <= target)
        for curve in curves
    )
    return race(
        f"{describe_table(name, data)}, to equal error, our {n_epochs} epochs",
        partial(compute_test_error, factories[0](max_iter=n_epochs), data),
        {
            f"scikit-learn, {peer_epochs} epochs": partial(
                compute_test_error, factories[1](max_iter=peer_epochs), data
            )
        },
    )


def rows() -> Iterator[dict]:
    torch.set_num_threads(1)
    peers = {"PyTorch": run_torch_zip_code_net}
    yield from race("1989 network, 167,693 updates", run_zip_code_net, peers, rounds=2)
    yield from benchmark_lenet()
    with threadpool_limits(1):
        yield from benchmark_multilayer_perceptron()
        for name, data in [
            ("Mixture", generate_mixture(800, 15)),
            ("Mixture", generate_mixture(10_000, 25, 4)),
            ("Letter", split_table("letter", 16_000)),
        ]:
            yield from benchmark_time_to_equal_error(name, standardize_split(data))
