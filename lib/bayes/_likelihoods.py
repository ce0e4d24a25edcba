"""Class-conditional likelihoods for naive Bayes: categorical, binned and Gaussian.

Every sample weight is positive, and NaN is a missing value.
"""

import numpy as np

from lib._jit import jit

_MIN_ALPHA = 1e-100  # keeps a sample classifiable when every class has a count of zero


class CategoricalLikelihood:
    """Smoothed relative frequencies of features whose values are 0, 1, 2 and so on.

    All features share one table, with a row for each category and a column for each class, so a
    lookup reads one contiguous row.
    """

    def __init__(
        self, X: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int, alpha: float
    ) -> None:
        n_categories = np.fmax.reduce(X, axis=0, initial=0).astype(np.intp) + 1
        self._offsets = np.concatenate([[0], n_categories.cumsum()])  # each feature's first row
        counts = np.zeros((self._offsets[-1], n_classes))
        _count_categories(X, labels, weights, self._offsets, counts)
        # An unseen category keeps a log probability of 0 in every class, so it has no effect.
        is_seen = counts.any(axis=1)
        counts[is_seen] += max(alpha, _MIN_ALPHA)
        totals = np.add.reduceat(counts, self._offsets[:-1]).repeat(n_categories, axis=0)
        self._log_probabilities = np.zeros_like(counts)
        self._log_probabilities[is_seen] = np.log(counts[is_seen] / totals[is_seen])

    def add_log_likelihoods(self, X: np.ndarray, scores: np.ndarray) -> None:
        """Add each sample's log-likelihood in each class to `scores`."""
        _add_log_probabilities(X, self._offsets, self._log_probabilities, scores)


class BinnedLikelihood(CategoricalLikelihood):
    """Relative frequencies of equal-width bins. The first and last bins are unbounded.

    A feature whose `minimum` is NaN is skipped.
    """

    def __init__(
        self,
        X: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        n_classes: int,
        alpha: float,
        n_bins: int,
        minimum: np.ndarray,
        maximum: np.ndarray,
    ) -> None:
        self._n_bins = n_bins
        self._minimum = minimum
        self._range = maximum - minimum
        # A value on an edge belongs to the upper bin, however its unit and offset round it.
        self._tolerance = 4 * np.spacing(np.maximum(np.abs(minimum), np.abs(maximum)))
        super().__init__(self._assign_bins(X), labels, weights, n_classes, alpha)

    def add_log_likelihoods(self, X: np.ndarray, scores: np.ndarray) -> None:
        """Add each sample's log-likelihood in each class to `scores`."""
        super().add_log_likelihoods(self._assign_bins(X), scores)

    def _assign_bins(self, X: np.ndarray) -> np.ndarray:
        bins = np.floor((X - self._minimum + self._tolerance) * self._n_bins / self._range)
        return bins.clip(0, self._n_bins - 1)


class GaussianLikelihood:
    """A mean and a variance for each feature in each class.

    A feature whose `minimum` is NaN is skipped.
    """

    def __init__(
        self,
        X: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        n_classes: int,
        var_smoothing: float,
        minimum: np.ndarray,
    ) -> None:
        self._origin = minimum.copy()  # subtracted, so that a large offset loses no precision
        total_weights, means, variances = _compute_moments(
            X - self._origin, labels, weights, n_classes
        )
        # Each feature's moments over all classes, by the law of total variance.
        with np.errstate(invalid="ignore", over="ignore"):
            fractions = total_weights / total_weights.sum(axis=0)
            overall_mean = (fractions * means).sum(axis=0)
            overall_variance = (fractions * (variances + (means - overall_mean) ** 2)).sum(axis=0)
        if not np.isfinite(overall_variance[total_weights.any(axis=0)]).all():
            raise ValueError("X has values so large that their variance overflows")
        epsilon = var_smoothing * overall_variance
        self._origin[~(epsilon > 0)] = np.nan  # a feature with no variance becomes missing
        # A class in which a feature was never observed gets the feature's overall Gaussian.
        is_observed = total_weights > 0
        self._means = np.where(is_observed, means, overall_mean)
        self._variances = np.where(is_observed, variances, overall_variance) + epsilon

    def add_log_likelihoods(self, X: np.ndarray, scores: np.ndarray) -> None:
        """Add each sample's log-likelihood in each class to `scores`, up to a common constant."""
        _add_log_densities(X - self._origin, self._means, self._variances, scores)


@jit
def _count_categories(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray, offsets: np.ndarray, counts: np.ndarray
) -> None:
    for sample in range(len(X)):
        for feature in range(X.shape[1]):
            if not np.isnan(X[sample, feature]):
                row = offsets[feature] + int(X[sample, feature])
                counts[row, labels[sample]] += weights[sample]


@jit
def _add_log_probabilities(
    X: np.ndarray, offsets: np.ndarray, log_probabilities: np.ndarray, scores: np.ndarray
) -> None:
    for sample in range(len(X)):
        for feature in range(X.shape[1]):
            row = offsets[feature] + X[sample, feature]
            if row < offsets[feature + 1]:  # false for NaN too
                for label in range(log_probabilities.shape[1]):
                    scores[sample, label] += log_probabilities[int(row), label]


@jit(allocates=True)
def _compute_moments(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return total weight, mean and variance by class and feature, by West's one-pass update."""
    shape = (n_classes, X.shape[1])
    total_weights = np.zeros(shape)
    means = np.zeros(shape)
    variances = np.zeros(shape)
    for sample in range(len(X)):
        label = labels[sample]
        for feature in range(X.shape[1]):
            deviation = X[sample, feature] - means[label, feature]
            if not np.isnan(deviation):
                total_weights[label, feature] += weights[sample]
                fraction = weights[sample] / total_weights[label, feature]
                means[label, feature] += fraction * deviation
                unscaled_variance = variances[label, feature] + fraction * deviation * deviation
                variances[label, feature] = (1 - fraction) * unscaled_variance
    return total_weights, means, variances


@jit(allocates=True)
def _add_log_densities(
    X: np.ndarray, means: np.ndarray, variances: np.ndarray, scores: np.ndarray
) -> None:
    log_variances = np.log(variances)
    precisions = 1 / variances
    for sample in range(len(X)):
        for label in range(len(means)):
            total = 0.0
            for feature in range(X.shape[1]):
                deviation = X[sample, feature] - means[label, feature]
                term = (
                    deviation * deviation * precisions[label, feature]
                    + log_variances[label, feature]
                )
                total += 0.0 if np.isnan(deviation) else term  # a select, so the loop vectorizes
            scores[sample, label] -= total / 2
