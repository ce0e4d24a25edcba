"""The virtual support vector method, which trains an SVM to be invariant to transformations."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from lib._validation.parameters import check_integer
from lib.kernels.svc import SVC


def virtual_support_vectors(
    estimator: SVC, transforms: Iterable[Callable[[np.ndarray], ArrayLike]], index: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Build a training set from an SVM's support vectors and transformed copies of them.

    Parameters
    ----------
    estimator : SVC
        Fitted, and not to a precomputed kernel.
    transforms : iterable of callable
        Each maps a dense array of samples to samples of the same shape and classes.
    index : int
        Which one-vs-rest SVM to use, if there are more than two classes.

    Returns
    -------
    X : ndarray of shape ((1 + n_transforms) * n_support, n_features)
        The support vectors, followed by one copy for each transform.
    is_positive : ndarray of bool of shape (len(X),)
        Whether each sample is in the SVM's positive class.

    Examples
    --------
    >>> svm = SVC(kernel="linear").fit([[-3], [-1], [1], [4]], [0, 0, 1, 1])
    >>> X, is_positive = virtual_support_vectors(svm, [lambda X: X / 2])
    >>> X.ravel().tolist(), is_positive.tolist()
    ([-1.0, 1.0, -0.5, 0.5], [False, True, False, True])
    """
    if not isinstance(estimator, SVC):
        raise ValueError(f"estimator must be a lib.kernels.SVC, not {type(estimator).__name__}")
    check_is_fitted(estimator, "dual_coef_")
    if estimator._kernel_name == "precomputed":
        raise ValueError("estimator has kernel='precomputed', so it stores no vectors to transform")
    if check_integer("index", index, 0) >= len(estimator.dual_coef_):
        raise ValueError(f"index is {index}, but estimator has {len(estimator.dual_coef_)} SVMs")
    beta = estimator.dual_coef_[index]
    support = estimator.support_vectors_[np.flatnonzero(beta)]
    support = support.toarray() if sparse.issparse(support) else support
    copies = [support, *(np.asarray(transform(support.copy())) for transform in transforms)]
    for copy in copies:
        if copy.shape != support.shape:
            raise ValueError(f"transforms must keep the shape {support.shape}, not {copy.shape}")
    return np.concatenate(copies), np.tile(beta[beta != 0] > 0, len(copies))
