"""The ten degree-4 machines of Cortes and Vapnik on MNIST, against scikit-learn, one core each.

scikit-learn's ten machines at full size take many minutes. So the first row races all ten
on a sixth of the digits. The second races one machine on all of them: the machine for 1, which
has the fewest support vectors.
"""

from collections.abc import Iterator

import numpy as np
from sklearn import svm
from sklearn.multiclass import OneVsRestClassifier

from lib.datasets import load_mnist
from lib.kernels import SVC
from tests.benchmarks.timing import race

TITLE = "Support vector machines: MNIST"


def rows() -> Iterator[dict]:
    X, y, X_test, y_test = load_mnist()
    gamma = 1 / float(np.mean(np.sum(X**2, axis=1)))
    settings = {"kernel": "poly", "degree": 4, "gamma": gamma, "coef0": 1, "C": 10, "tol": 0.01}
    settings["cache_size"] = 1400

    def compute_test_error(model, n_train: int) -> float:
        return np.mean(model.fit(X[:n_train], y[:n_train]).predict(X_test[:2000]) != y_test[:2000])

    def compute_error_on_ones(outputs: np.ndarray) -> float:
        return np.mean((outputs > 0) != (y_test == 1))

    model = SVC(**settings, n_jobs=1)
    peer = svm.SVC(**settings)
    yield from race(
        "MNIST, 10,000 digits, ten machines",
        lambda: compute_test_error(model, 10_000),
        {"scikit-learn": lambda: compute_test_error(OneVsRestClassifier(peer), 10_000)},
        rounds=1,
    )
    yield from race(
        "MNIST, 60,000 digits, the machine for 1",
        lambda: compute_error_on_ones(model.fit(X, y == 1).decision_function(X_test)),
        {
            "scikit-learn": lambda: compute_error_on_ones(
                peer.fit(X, y == 1).decision_function(X_test)
            )
        },
        rounds=1,
    )
