"""The chi-squared distance on bags of words, judged by the nearest neighbour's error."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel

from lib.datasets import load_mnist
from lib.kernels import chi_squared_distances
from lib.vision import bag_of_words, gradient_histograms
from tests.benchmarks.timing import race

TITLE = "Bags of words"


def compute_test_error(distances, bags, labels) -> float:
    train, test = np.split(bags, 2)
    y_train, y_test = np.split(labels, 2)
    return np.mean(y_train[distances(test, train).argmin(axis=1)] != y_test)


def compute_peer_distances(A, B):
    return -additive_chi2_kernel(A, B)


def rows() -> Iterator[dict]:
    mnist = load_mnist()
    for n_samples, n_words in ((200, 32), (2000, 512)):
        descriptors = gradient_histograms(
            mnist.X_train[: 2 * n_samples].reshape(-1, 28, 28), cell=3
        )
        words = np.random.default_rng(0).choice(np.vstack(descriptors), n_words, replace=False)
        data = bag_of_words(descriptors, words), mnist.y_train[: 2 * n_samples]
        yield from race(
            f"Chi-squared distances, {n_samples:,} by {n_samples:,} bags of {n_words} words",
            partial(compute_test_error, chi_squared_distances, *data),
            {"scikit-learn": partial(compute_test_error, compute_peer_distances, *data)},
        )
