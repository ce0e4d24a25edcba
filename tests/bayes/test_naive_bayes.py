"""Naive Bayes against GaussianNB and CategoricalNB, and on missing and degenerate features."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import KBinsDiscretizer

from lib.bayes import NaiveBayesClassifier

rng = np.random.default_rng(0)
y = rng.integers(3, size=300)
X_NUMERIC = rng.normal(size=(300, 4)) * [1, 2, 3, 4] + y[:, None]
X_CATEGORICAL = rng.binomial([1, 2, 4], (y[:, None] + 1) / 4)
X_MIXED = np.column_stack([X_CATEGORICAL, X_NUMERIC])
WEIGHTS = rng.exponential(size=300)


def fit_predict_log_proba(model, X, weights=None):
    return model.fit(X, y, weights).predict_log_proba(X)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("alpha", [0.01, 1, 5])
def test_categorical_likelihood_matches_scikit_learn(alpha, weights):
    model = NaiveBayesClassifier(alpha=alpha, categorical_features="all")
    expected = fit_predict_log_proba(CategoricalNB(alpha=alpha), X_CATEGORICAL, weights)
    assert_allclose(fit_predict_log_proba(model, X_CATEGORICAL, weights), expected)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("offset", [0, 1e8])
def test_gaussian_likelihood_matches_scikit_learn(offset, weights):
    actual = fit_predict_log_proba(NaiveBayesClassifier(), X_NUMERIC + offset, weights)
    assert_allclose(actual, fit_predict_log_proba(GaussianNB(), X_NUMERIC, weights), atol=1e-5)


def test_binned_likelihood_matches_scikit_learn():
    binned = KBinsDiscretizer(5, encode="ordinal", strategy="uniform").fit_transform(X_NUMERIC)
    assert_allclose(
        fit_predict_log_proba(NaiveBayesClassifier(n_bins=5), X_NUMERIC),
        fit_predict_log_proba(CategoricalNB(), binned),
    )


def test_mixed_frame_multiplies_both_likelihoods():
    frame = pd.DataFrame(X_MIXED).astype({0: str, 1: "category", 2: str})
    product = np.exp(
        fit_predict_log_proba(CategoricalNB(), X_CATEGORICAL)
        + fit_predict_log_proba(GaussianNB(), X_NUMERIC)
    ) / np.bincount(y)
    actual = NaiveBayesClassifier().fit(frame, y).predict_proba(frame)
    assert_allclose(actual, product / product.sum(axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("n_bins", [None, 4])
@pytest.mark.parametrize(("column", "value"), [(0, np.nan), (0, 77), (6, np.nan)])
def test_missing_or_unseen_value_equals_dropping_its_feature(column, value, n_bins):
    model = NaiveBayesClassifier(n_bins=n_bins, categorical_features=[0, 1, 2]).fit(X_MIXED, y)
    X = X_MIXED.copy()
    X[:, column] = value
    n_categorical = 2 if column == 0 else 3
    reduced_model = NaiveBayesClassifier(n_bins=n_bins, categorical_features=range(n_categorical))
    expected = fit_predict_log_proba(reduced_model, np.delete(X_MIXED, column, axis=1))
    assert_allclose(model.predict_log_proba(X), expected)


@pytest.mark.parametrize("parameters", [{}, {"n_bins": 3}, {"categorical_features": [4, 5]}])
def test_constant_and_all_missing_features_are_ignored(parameters):
    padded = np.column_stack([X_NUMERIC, np.full(300, 0.1), np.full(300, np.nan)])
    model = NaiveBayesClassifier(**parameters).fit(padded, y, WEIGHTS)
    padded[::2, 4:] = 9
    baseline = NaiveBayesClassifier(n_bins=parameters.get("n_bins"))
    assert_allclose(
        model.predict_log_proba(padded), fit_predict_log_proba(baseline, X_NUMERIC, WEIGHTS)
    )


def test_samples_with_missing_values_count_toward_the_prior_only():
    X = np.where(np.arange(300)[:, None] < 100, np.nan, X_NUMERIC[:, :1])
    reference = GaussianNB(priors=np.bincount(y) / 300).fit(X[100:], y[100:])
    actual = fit_predict_log_proba(NaiveBayesClassifier(), X)[100:]
    assert_allclose(actual, reference.predict_log_proba(X[100:]), atol=1e-6)


@pytest.mark.parametrize("n_bins", [None, 4])
def test_integer_weights_equal_repeated_samples(n_bins):
    n_repeats = rng.integers(3, size=300)
    n_repeats[X_CATEGORICAL[:, 2] == 4] = 0  # removes one category altogether
    model = NaiveBayesClassifier(n_bins=n_bins, categorical_features=[0, 1, 2])
    weighted = fit_predict_log_proba(model, X_MIXED, n_repeats)
    model.fit(X_MIXED.repeat(n_repeats, axis=0), y.repeat(n_repeats))
    assert_allclose(weighted, model.predict_log_proba(X_MIXED))


def test_class_with_zero_weight_has_zero_probability():
    model = NaiveBayesClassifier(categorical_features=[0, 1, 2]).fit(X_MIXED, y, y != 1)
    probabilities = model.predict_proba(X_MIXED)
    assert not probabilities[:, 1].any()
    assert_allclose(probabilities.sum(axis=1), 1)


def test_zero_alpha_gives_probabilities_when_every_likelihood_is_zero():
    model = NaiveBayesClassifier(alpha=0, categorical_features="all").fit([[0, 0], [1, 1]], [0, 1])
    assert_allclose(model.predict_proba([[0, 1], [0, 0]]), [[0.5, 0.5], [1, 0]], atol=1e-12)


@pytest.mark.parametrize("parameters", [{"alpha": -1}, {"n_bins": 1}, {"var_smoothing": 0}])
def test_invalid_parameter_is_named_in_the_error(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        NaiveBayesClassifier(**parameters).fit(X_NUMERIC, y)


def test_overflow_raises_value_error():
    with pytest.raises(ValueError, match="so large"):
        NaiveBayesClassifier().fit(X_NUMERIC * 1e200, y)
    with pytest.raises(ValueError, match="so large"):
        NaiveBayesClassifier().fit(X_NUMERIC, y).predict(X_NUMERIC * 1e200)
