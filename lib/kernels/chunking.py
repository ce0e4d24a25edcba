"""Chunking: training an SVM whose Gram matrix does not fit in memory."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_X_y

from lib._validation.estimators import encode_labels
from lib._validation.parameters import check_integer
from lib.kernels.svc import SVC


def chunking(
    estimator: SVC, X: ArrayLike, y: ArrayLike, chunk_size: int = 1000
) -> Iterator[tuple[np.ndarray, SVC]]:
    """Train a binary SVM one chunk of the data at a time.

    Each subproblem holds the previous support vectors and the next chunk's margin violators. The
    chunks are revisited until none has a violator, so the last fit solves the whole problem.

    Parameters
    ----------
    estimator : SVC
        The SVM to clone for each subproblem.
    X : array-like of shape (n_samples, n_features)
        The samples.
    y : array-like of shape (n_samples,)
        The class labels.
    chunk_size : int
        The maximum number of samples in a chunk.

    Yields
    ------
    working_set : ndarray of int
        The indices of the subproblem's samples.
    fitted : SVC
        The SVM fitted to them.

    References
    ----------
    Cortes and Vapnik (1995). Support-vector networks. Machine Learning 20, 273-297.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(600, noise=0.1, random_state=0)
    >>> *_, (indices, last) = chunking(SVC(gamma=1.0), X, y, chunk_size=100)
    >>> bool(np.allclose(last.dual_objective_, SVC(gamma=1.0).fit(X, y).dual_objective_))
    True
    """
    inputs, labels = check_X_y(X, y)
    signs = _check_problem(estimator, labels)
    n_chunks = math.ceil(len(signs) / check_integer("chunk_size", chunk_size))
    chunks = itertools.cycle(np.array_split(np.arange(len(signs)), n_chunks))
    # Start from the first chunk, and one sample of each class.
    working_set = np.union1d(next(chunks), [signs.argmin(), signs.argmax()])
    best_objective = -math.inf
    while True:
        fitted = clone(estimator).fit(inputs[working_set], labels[working_set])
        yield working_set, fitted

        # Find the next chunk with samples inside the margin. If there is none, stop.
        for chunk in itertools.islice(chunks, n_chunks):
            margins = signs[chunk] * fitted.decision_function(inputs[chunk])
            violators = np.setdiff1d(chunk[margins < 1 - 2 * estimator.tol], working_set)
            if len(violators):
                break
        else:
            return

        # Keep only the support vectors. Without progress, dropping samples could cycle.
        if fitted.dual_objective_[0] > best_objective:
            best_objective = fitted.dual_objective_[0]
            working_set = working_set[fitted.support_]
        working_set = np.union1d(working_set, violators)


def _check_problem(estimator: SVC, y: np.ndarray) -> np.ndarray:
    """Return each sample's sign, if every chunk would pose the same binary problem."""
    classes, labels = encode_labels(y)
    if len(classes) > 2:
        raise ValueError(f"chunking trains one binary SVM, but y has {len(classes)} classes")
    is_gamma_adaptive = estimator.gamma == "scale" and estimator.kernel != "linear"
    if (
        is_gamma_adaptive
        or estimator.kernel == "precomputed"
        or estimator.class_weight == "balanced"
    ):
        raise ValueError(
            "chunking needs a named kernel, a numeric gamma and fixed class weights, not "
            f"kernel={estimator.kernel!r}, gamma={estimator.gamma!r}, "
            f"class_weight={estimator.class_weight!r}"
        )
    if estimator.max_iter != -1:
        raise ValueError(f"chunking needs max_iter=-1 (no limit), not {estimator.max_iter}")
    return 2 * labels - 1
