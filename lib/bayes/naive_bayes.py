"""The naive Bayes classifier, for numeric and categorical features with missing values."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lib._numerics.scaling import is_constant_range
from lib._validation.arrays import check_shape
from lib._validation.classes import select_classes
from lib._validation.encoding import FeatureEncoder
from lib._validation.estimators import check_sample_weight, encode_labels, reset_on_fit
from lib._validation.parameters import check_integer, check_number
from lib.bayes._likelihoods import BinnedLikelihood, CategoricalLikelihood, GaussianLikelihood


class NaiveBayesClassifier(ClassifierMixin, BaseEstimator):
    """Bayes's rule, with the features assumed independent within each class.

    A missing value, or a category or bin with no training sample, is left out of the likelihood.
    So is a numeric feature that is constant up to rounding.

    Parameters
    ----------
    alpha : float
        Added to the count of every category in every class. Sample weights are counts, so weights
        that sum to 1 need a far smaller `alpha`. At 0, the limit of vanishing smoothing is taken.
    n_bins : int, optional
        Discretize each numeric feature into this many equal-width bins, treated as categories.
        By default a numeric feature is Gaussian within each class.
    var_smoothing : float
        The fraction of a feature's overall variance that is added to its variance in each class.
        Unlike scikit-learn's, it does not depend on the units of the other features.
    categorical_features : "from_dtype", "all", None, or column names, indices or a mask
        By default, the columns of a DataFrame that are not numeric.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_prior_ : ndarray of shape (n_classes,)
        Each class's fraction of the total sample weight.

    Examples
    --------
    >>> from lib.datasets import load_table
    >>> weather = load_table("weather")
    >>> model = NaiveBayesClassifier(alpha=0).fit(weather.X, weather.y)
    >>> model.predict_proba(weather.X[:1]).round(3)
    array([[0.795, 0.205]])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        n_bins: int | None = None,
        var_smoothing: float = 1e-9,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self.alpha = alpha
        self.n_bins = n_bins
        self.var_smoothing = var_smoothing
        self.categorical_features = categorical_features

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Estimate the class priors and each feature's class-conditional distribution.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 equals giving a sample twice.

        Returns
        -------
        NaiveBayesClassifier
            The fitted estimator.
        """
        alpha = check_number("alpha", self.alpha, 0, closed=True)
        var_smoothing = check_number("var_smoothing", self.var_smoothing, 0)
        n_bins = None if self.n_bins is None else check_integer("n_bins", self.n_bins, 2)
        self._encoder = FeatureEncoder(self.categorical_features)
        X, targets = self._encoder.fit(self, X, y)
        classes, labels = encode_labels(targets)
        n_classes = len(classes)
        weights = check_sample_weight(sample_weight, len(X))
        if not weights.all():
            has_weight = weights > 0
            X = X[has_weight]
            labels = labels[has_weight]
            weights = weights[has_weight]

        # Each likelihood is stored with the mask of the features that it models.
        self._likelihoods: list[tuple[np.ndarray, CategoricalLikelihood | GaussianLikelihood]] = []
        likelihood: CategoricalLikelihood | GaussianLikelihood
        is_categorical = self._encoder.is_categorical
        if is_categorical.any():
            X_categorical = X.compress(is_categorical, axis=1)
            likelihood = CategoricalLikelihood(X_categorical, labels, weights, n_classes, alpha)
            self._likelihoods.append((is_categorical, likelihood))
        if not is_categorical.all():
            X_numeric = X.compress(~is_categorical, axis=1)
            minimum = np.fmin.reduce(X_numeric)
            maximum = np.fmax.reduce(X_numeric)
            minimum[is_constant_range(minimum, maximum)] = np.nan  # marks a feature to skip
            if n_bins:
                likelihood = BinnedLikelihood(
                    X_numeric, labels, weights, n_classes, alpha, n_bins, minimum, maximum
                )
            else:
                likelihood = GaussianLikelihood(
                    X_numeric, labels, weights, n_classes, var_smoothing, minimum
                )
            self._likelihoods.append((~is_categorical, likelihood))
        self.class_prior_ = np.bincount(labels, weights, n_classes) / weights.sum()
        self.classes_ = classes
        self._n_classes = n_classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict each sample's most probable class.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        scores = self._compute_joint_log_likelihood(X)
        return select_classes(self.classes_, scores)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the posterior probability of each class.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Predict the logarithm of `predict_proba`, without its underflow.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The log probabilities, in the order of `classes_`.
        """
        scores = self._compute_joint_log_likelihood(X)
        scores -= scores.max(axis=1, keepdims=True)
        return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))

    def _compute_joint_log_likelihood(self, X: Any) -> np.ndarray:
        """Return log P(x, class) for each sample and class, up to a constant for each sample."""
        check_is_fitted(self)
        X = self._encoder.transform(self, X)
        prior = check_shape("class_prior_", self.class_prior_, (self._n_classes,))
        with np.errstate(divide="ignore"):
            scores = np.tile(np.log(prior), (len(X), 1))
        for feature_mask, likelihood in self._likelihoods:
            likelihood.add_log_likelihoods(X.compress(feature_mask, axis=1), scores)
        # The first test is cheaper, and usually settles it.
        if not np.isfinite(scores).all() and not np.isfinite(scores.max(axis=1)).all():
            raise ValueError("X has values so large that every class's likelihood overflows")
        return scores
