"""Linear discriminant analysis: Gaussian classes that share one covariance matrix."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.covariance import ledoit_wolf, shrunk_covariance
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._numerics.scaling import fit_standardization, is_constant_range
from lib._validation.arrays import check_shape
from lib._validation.estimators import encode_labels, reset_on_fit, validate_data
from lib._validation.parameters import check_integer, check_number, check_option, check_probability
from lib.linear._base import SoftmaxClassifier, check_no_overflow

_BLOCK_ROWS = 2048
_MIN_PARALLEL_MULTIPLICATIONS = 1e7


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, SoftmaxClassifier
):
    """Linear discriminant analysis, for classification and dimensionality reduction.

    Each class is scored by its mean, weighted by the inverse of the pooled covariance.

    Directions in which no class varies, such as a constant or repeated column, are ignored.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}
        One algorithm serves all three, with scikit-learn's conventions for each: "lsqr" and
        "eigen" pool the classes' covariances by `priors`, and "eigen" does not center `transform`.
    shrinkage : float in [0, 1] or "auto", optional
        How far to shrink the covariance toward a multiple of the identity, which presumes features
        in one unit. "auto" is Ledoit and Wolf's estimate on each class's standardized features.
    priors : array of shape (classes,), optional
        Each class's probability, in sorted order of label. By default its class frequency.
    n_components : int, optional
        The number of columns that `transform` returns: at most, and by default, one less than
        the number of classes.
    store_covariance : bool
        Accepted as in scikit-learn, with no effect: `covariance_` is always stored.
    tol : float
        A direction of the standardized features with a smaller standard deviation is ignored.
    covariance_estimator : estimator, optional
        Fitted to each class for its ``covariance_``, in place of `shrinkage`.
    n_jobs : int or None
        Threads for the covariance of a large table.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        One row and one value for each class; with two classes, one in all.
    means_ : ndarray of shape (n_classes, n_features)
        The mean of each class.
    priors_, classes_ : ndarray of shape (n_classes,)
        The prior probabilities, and the sorted class labels.
    covariance_ : ndarray of shape (n_features, n_features)
        The pooled within-class covariance, after shrinkage.
    xbar_ : ndarray of shape (n_features,)
        The mean of `means_`, weighted by `priors_`.
    scalings_ : ndarray of shape (n_features, n_directions)
        The discriminant directions, best first, scaled to a within-class variance of 1.
    explained_variance_ratio_ : ndarray
        Each component's fraction of the between-class variance.

    Examples
    --------
    >>> model = LinearDiscriminantAnalysis().fit([[0], [2], [4], [6]], ["a", "a", "b", "b"])
    >>> model.coef_.round(6), model.intercept_.round(6)
    (array([[4.]]), array([-12.]))
    """

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: ArrayLike | None = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
        *,
        n_jobs: int | None = -1,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator
        self.n_jobs = n_jobs

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Estimate the class means and the pooled covariance, and solve for the coefficients.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The class labels.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_option("solver", self.solver, ("svd", "lsqr", "eigen"))
        check_number("tol", self.tol, 0, 1, closed=True)
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32], order="C")
        self.classes_, labels = encode_labels(np.asarray(y))
        counts = np.bincount(labels)
        n_samples = len(labels)
        if self.priors is None:
            self.priors_ = counts / n_samples
        else:
            self.priors_ = _check_priors(self.priors, len(counts))
        class_fractions = counts / n_samples if self.solver == "svd" else self.priors_
        is_large = X.size * X.shape[1] > _MIN_PARALLEL_MULTIPLICATIONS
        with parallel.threads(self.n_jobs, enabled=is_large) as parallel_map:
            self.means_, pooled = _compute_moments(X, labels, class_fractions, parallel_map)
            self.covariance_ = self._regularize_covariance(pooled, X, labels, class_fractions)
            self.xbar_ = self.priors_ @ self.means_
            whitening = _compute_whitening(self.covariance_, self.tol)
            whitened_means = (self.means_ - self.xbar_) @ whitening
            self._fit_components(whitened_means, whitening)
            coef = whitened_means @ whitening.T
        intercept = np.log(self.priors_) - (coef * (self.means_ + self.xbar_)).sum(axis=1) / 2
        if len(coef) == 2:
            coef = np.diff(coef, axis=0)
            intercept = np.diff(intercept)
        self.coef_ = coef
        self.intercept_ = intercept
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Project `X` onto the directions that best separate the classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The projected samples.
        """
        check_is_fitted(self, "scalings_")
        X = validate_data(self, X, reset=False)
        if self.solver != "eigen":
            X = X - check_shape("xbar_", self.xbar_, X.shape[1:])
        scalings = check_shape("scalings_", self.scalings_, (X.shape[1], None))
        return X @ scalings[:, : self._n_features_out]

    def _regularize_covariance(
        self, pooled: np.ndarray, X: np.ndarray, labels: np.ndarray, class_fractions: np.ndarray
    ) -> np.ndarray:
        """Return the pooled covariance after `shrinkage` or `covariance_estimator`."""
        if self.covariance_estimator is not None and self.shrinkage:
            raise ValueError("shrinkage and covariance_estimator cannot both be set")
        if self.covariance_estimator is None and self.shrinkage != "auto":
            if self.shrinkage is None:
                return pooled
            return shrunk_covariance(pooled, check_probability("shrinkage", self.shrinkage))
        covariance = np.zeros_like(pooled)
        for label, fraction in enumerate(class_fractions):
            samples = X[labels == label]
            if self.covariance_estimator is not None:
                covariance += fraction * clone(self.covariance_estimator).fit(samples).covariance_
            elif len(samples) > 1:
                standardization = fit_standardization(samples)
                scale = standardization.scale
                scale = np.where(np.isinf(scale), np.sqrt(pooled.diagonal()), scale)
                correlation = ledoit_wolf(standardization.transform(samples))[0]
                covariance += fraction * correlation * np.outer(scale, scale)
        return covariance

    def _fit_components(self, whitened_means: np.ndarray, whitening: np.ndarray) -> None:
        """Find the discriminant directions, by an SVD of the whitened class means."""
        n_components = min(len(self.classes_) - 1, self.n_features_in_)
        if self.n_components is not None:
            if check_integer("n_components", self.n_components) > n_components:
                raise ValueError(
                    f"n_components is {self.n_components}, but min(n_features, n_classes - 1) "
                    f"is {n_components}"
                )
            n_components = self.n_components
        between = np.sqrt(self.priors_)[:, None] * whitened_means
        _, deviations, directions = np.linalg.svd(between, full_matrices=False)
        self.scalings_ = whitening @ directions[: len(self.classes_) - 1].T
        self._n_features_out = min(n_components, self.scalings_.shape[1])
        variances = deviations**2
        self.explained_variance_ratio_ = variances[:n_components] / (variances.sum() or 1)


def _compute_moments(
    X: np.ndarray, labels: np.ndarray, class_fractions: np.ndarray, parallel_map: parallel.Map
) -> tuple[np.ndarray, np.ndarray]:
    """Return the class means, and the mean of the classes' covariances by `class_fractions`.

    The deviations' own mean corrects the rounding of the first pass, which under a large offset
    can exceed a column's standard deviation.
    """
    n_samples = len(X)
    counts = np.bincount(labels)[:, None]
    class_indicator = sparse.csc_array((np.ones(n_samples), labels, np.arange(n_samples + 1)))
    means = class_indicator @ X / counts
    factors = np.sqrt(class_fractions[:, None] / (counts / n_samples))
    is_reweighted = (factors != 1).any()

    def accumulate_block(start: int) -> tuple[np.ndarray, np.ndarray]:
        block = slice(start, start + _BLOCK_ROWS)
        deviations = means.take(labels[block], axis=0)
        deviations -= X[block]
        sums = class_indicator[:, block] @ deviations
        if is_reweighted:
            deviations *= factors[labels[block]]
        with np.errstate(over="ignore", invalid="ignore"):
            return sums, deviations.T @ deviations

    blocks = parallel_map(accumulate_block, range(0, n_samples, _BLOCK_ROWS))
    sums = sum(block_sums for block_sums, _ in blocks)
    scatter = sum(block_scatter for _, block_scatter in blocks)
    errors = sums / counts
    covariance = (
        check_no_overflow(np.divide(scatter, n_samples)) - (class_fractions * errors.T) @ errors
    )
    magnitude = np.abs(means).max(axis=0)
    deviation = np.sqrt(np.maximum(covariance.diagonal(), 0))
    is_constant = is_constant_range(magnitude, magnitude + deviation, X.dtype)
    covariance[is_constant] = covariance[:, is_constant] = 0
    return means - errors, covariance


def _compute_whitening(covariance: np.ndarray, tol: float) -> np.ndarray:
    """Return W with ``W @ W.T`` the inverse covariance, by way of the unit-free correlations."""
    scale = np.sqrt(covariance.diagonal())
    scale[scale == 0] = np.inf
    variances, eigenvectors = linalg.eigh(
        covariance / scale / scale[:, None], driver="evd", check_finite=False
    )
    is_retained = variances > max(tol**2, 1e-14)
    return eigenvectors[:, is_retained] / np.sqrt(variances[is_retained]) / scale[:, None]


def _check_priors(priors: ArrayLike, n_classes: int) -> np.ndarray:
    probabilities = check_array(
        np.atleast_1d(priors), dtype=float, ensure_2d=False, input_name="priors"
    )
    if (
        probabilities.shape != (n_classes,)
        or probabilities.min() <= 0
        or not np.isclose(probabilities.sum(), 1)
    ):
        raise ValueError(
            f"priors must be {n_classes} positive numbers that sum to 1, not {priors!r}"
        )
    return probabilities
