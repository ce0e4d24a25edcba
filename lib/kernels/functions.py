"""Kernel functions, each computed as one matrix product and one elementwise operation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.metrics.pairwise import check_pairwise_arrays
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from lib._jit import jit
from lib._numerics.exponential import exponentiate_in_place
from lib._numerics.packed_matmul import PackedMatrix
from lib._validation.arrays import canonicalize_sparse
from lib._validation.parameters import check_integer, check_number, check_option

KERNELS = ("linear", "poly", "rbf", "sigmoid")
Matrix = Any  # an array, or a CSR matrix


@dataclass(frozen=True)
class Kernel:
    """A kernel function. Call it on two sets of samples for the matrix of its values.

    Parameters
    ----------
    name : {"linear", "poly", "rbf", "sigmoid"}
        ``u·v``, ``(gamma u·v + coef0) ** degree``, ``exp(-gamma |u - v|²)`` or
        ``tanh(gamma u·v + coef0)``.
    degree : int
        The exponent of "poly".
    gamma, coef0 : float
        The scale and the offset in the formulas above.

    Examples
    --------
    >>> Kernel("poly", degree=2, coef0=1)([[1, 2]], [[3, 4], [0, 0]])
    array([[144.,   1.]])
    """

    name: str
    degree: int = 3
    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        check_option("kernel", self.name, KERNELS)
        check_integer("degree", self.degree, 0)
        check_number("gamma", self.gamma, 0, closed=True)
        check_number("coef0", self.coef0)

    def __call__(self, A: Matrix, B: Matrix) -> np.ndarray:
        """Evaluate the kernel on every pair of rows.

        Parameters
        ----------
        A : {array-like, sparse matrix} of shape (n_samples_A, n_features)
            The first set of samples.
        B : {array-like, sparse matrix} of shape (n_samples_B, n_features)
            The second set of samples.

        Returns
        -------
        ndarray of shape (n_samples_A, n_samples_B)
            The kernel matrix.
        """
        A, B = map(canonicalize_sparse, check_pairwise_arrays(A, B, dtype=np.float64))
        if self.name == "rbf" and not (sparse.issparse(A) or sparse.issparse(B)):
            center = B.mean(axis=0)  # centering reduces cancellation in the squared distances
            A = A - center
            B = B - center
        return self._evaluate_augmented(
            self._augment_left(A, np.float64), self._augment_right(B, np.float64)
        )

    def _augment_left(self, A: Matrix, dtype: DTypeLike) -> Matrix:
        """Return `A` augmented so that ``left @ right.T`` is the elementwise step's argument."""
        if self.name == "rbf":
            return _scale_and_append(
                A, 2 * self._scale, [-self.gamma * row_norms(A, squared=True), -1], dtype
            )
        return _scale_and_append(
            A, self._scale, [0 if self.name == "linear" else self.coef0], dtype
        )

    def _augment_right(self, B: Matrix, dtype: DTypeLike) -> Matrix:
        """Return `B` augmented as the counterpart of `_augment_left`."""
        extra_columns = [1, self.gamma * row_norms(B, squared=True)] if self.name == "rbf" else [1]
        return _scale_and_append(B, self._scale, extra_columns, dtype)

    @property
    def _scale(self) -> float:
        """The square root of gamma. Applied to each factor, it avoids a needless overflow."""
        return 1 if self.name == "linear" else self.gamma**0.5

    def _evaluate_augmented(
        self, left: Matrix, right: Matrix, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the kernel matrix of two augmented sets of samples."""
        if out is None:
            out = np.empty((left.shape[0], right.shape[0]), left.dtype)
        if isinstance(right, PackedMatrix):
            right.multiply(left, out)
        elif sparse.issparse(left) or sparse.issparse(right):
            out[:] = safe_sparse_dot(left, right.T, dense_output=True)
        else:
            np.matmul(left, right.T, out=out)
        if self.name == "poly":
            _raise_to_power(out, int(self.degree))
        elif self.name == "rbf":
            exponentiate_in_place(out)
        elif self.name == "sigmoid":
            np.tanh(out, out=out)
        return out

    def _estimate_rounding_gain(self, X: Matrix) -> np.ndarray:
        """Estimate the error in each row's kernel values, in machine epsilons."""
        squared_norms = row_norms(X, squared=True)
        if self.name == "rbf":  # only near neighbors contribute, and their norms are similar
            return 1 + 2 * self.gamma * squared_norms
        magnitudes = (
            squared_norms if self.name == "linear" else self.gamma * squared_norms + abs(self.coef0)
        )
        power = self.degree if self.name == "poly" else 1
        with np.errstate(over="ignore"):
            return max(power, 1) * np.sqrt(magnitudes * magnitudes.max()) ** power


def _scale_and_append(A: Matrix, factor: float, columns: list[Any], dtype: DTypeLike) -> Matrix:
    """Return ``A * factor`` with `columns` appended, each a scalar or a vector."""
    extra_columns = np.column_stack([np.broadcast_to(column, A.shape[0]) for column in columns])
    if sparse.issparse(A):
        return sparse.hstack(
            [A * factor, sparse.csr_array(extra_columns)], format="csr", dtype=dtype
        )
    augmented = np.empty((len(A), A.shape[1] + len(columns)), dtype)
    np.multiply(A, factor, out=augmented[:, : A.shape[1]], casting="same_kind")
    augmented[:, A.shape[1] :] = extra_columns
    return augmented


@jit(allocates=True)
def _raise_to_power(matrix: np.ndarray, degree: int) -> None:
    """Compute ``matrix **= degree`` by repeated products, far faster than NumPy's power.

    Each row stays in cache for all its products, and the inner loops are contiguous.
    """
    base = np.empty(matrix.shape[1], matrix.dtype)
    for i in range(len(matrix)):
        row = matrix[i]
        for j in range(len(row)):
            base[j] = row[j]
            row[j] = 1
        for _ in range(degree):
            for j in range(len(row)):
                row[j] *= base[j]
