"""The transductive support vector machine, trained by label switching."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from lib._validation.arrays import check_binary
from lib._validation.parameters import check_number
from lib.linear._coordinate_descent import DualCoordinateDescent

_COST_SCHEDULE = 1e-5 * 2.0 ** np.arange(18)  # fractions of C for the unlabeled samples
_MAX_SWAP_ROUNDS = 50  # with an inexact solver, a pair could swap indefinitely


def transductive_svm(
    X: Any, y: ArrayLike, X_unlabeled: Any, positive_fraction: float | None = None, C: float = 1.0
) -> np.ndarray:
    """Score unlabeled samples with a hyperplane whose margin takes them into account.

    This is Joachims's (1999) local search: assign pseudo-labels, swap pairs that are on the wrong
    side, and gradually raise the cost of their slack to `C`. It swaps many pairs at a time.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_labeled, n_features)
        The labeled samples.
    y : array-like of bool of shape (n_labeled,)
        Their labels.
    X_unlabeled : {array-like, sparse matrix} of shape (n_unlabeled, n_features)
        The samples to score.
    positive_fraction : float, optional
        The fraction of `X_unlabeled` with a positive pseudo-label. By default, that of `y`.
    C : float
        The penalty on a unit of slack.

    Returns
    -------
    ndarray of shape (n_unlabeled,)
        The decision function on `X_unlabeled`.
    """
    X = _convert_to_csr("X", X)
    X_unlabeled = _convert_to_csr("X_unlabeled", X_unlabeled)
    is_positive = check_binary("y", np.ravel(y))
    n_labeled, n_features = X.shape
    if len(is_positive) != n_labeled or is_positive.all() or not is_positive.any():
        raise ValueError(
            f"y must have a label for each of the {n_labeled} rows of X, and both classes"
        )
    if X_unlabeled.shape[1] != n_features:
        raise ValueError(f"X has {n_features} columns, but X_unlabeled has {X_unlabeled.shape[1]}")
    if positive_fraction is None:
        fraction = is_positive.mean()
    else:
        fraction = check_number("positive_fraction", positive_fraction, 0, 1)

    # The unlabeled samples follow the labeled ones, and start with a cost of zero.
    solver = DualCoordinateDescent(sparse.vstack([X, X_unlabeled], format="csr"))
    signs, costs, alpha = np.zeros((3, n_labeled + X_unlabeled.shape[0]))
    signs[:n_labeled] = np.where(is_positive, 1, -1)
    costs[:n_labeled] = check_number("C", C, 0)
    pseudo_labels = signs[n_labeled:]  # a view

    def refit_and_score() -> np.ndarray:
        weights, _ = solver.solve(signs, costs, alpha, tol=0.05, max_epochs=1000)
        return X_unlabeled @ weights[:-1] + weights[-1]

    ranks = np.argsort(np.argsort(-refit_and_score()))
    pseudo_labels[:] = np.where(ranks < round(fraction * len(ranks)), 1, -1)
    # Until the cost reaches C, the two pseudo-classes have equal total weight, so that the larger
    # cannot dominate.
    class_weights = np.array([1 - fraction, fraction]) / min(fraction, 1 - fraction)
    for relative_cost in _COST_SCHEDULE:
        positive_cost, negative_cost = C * np.minimum(relative_cost * class_weights, 1)
        for _ in range(_MAX_SWAP_ROUNDS):
            costs[n_labeled:] = np.where(pseudo_labels > 0, positive_cost, negative_cost)
            scores = refit_and_score()
            swapped = _find_pairs_to_swap(pseudo_labels, scores)
            if not swapped.size:
                break
            pseudo_labels[swapped] *= -1
            alpha[n_labeled + swapped] = 0
    return scores


def _find_pairs_to_swap(pseudo_labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return index pairs, of shape (2, n_pairs), for which a label swap lowers the loss."""
    slack = np.maximum(1 - pseudo_labels * scores, 0)
    order = np.argsort(-slack)
    positives = order[pseudo_labels[order] == 1]
    negatives = order[pseudo_labels[order] == -1]
    n_pairs = min(len(positives), len(negatives))
    pairs = np.array([positives[:n_pairs], negatives[:n_pairs]])
    return pairs[:, (slack[pairs].sum(axis=0) > 2) & (slack[pairs].min(axis=0) > 0)]


def _convert_to_csr(name: str, X: Any) -> sparse.csr_array:
    return sparse.csr_array(check_array(X, accept_sparse="csr", dtype=float, input_name=name))
