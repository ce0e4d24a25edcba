import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import mutual_info_score, precision_score
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from lib.text import break_even, rocchio, word_bayes, word_information

rng = np.random.default_rng(0)
X = rng.poisson(0.4, (80, 12))
Y = rng.random((80, 3)) < 0.3
X[0] = 0


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize(
    ("model", "peer"), [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB)]
)
def test_log_odds_match_scikit_learn_on_each_topics_own_words(container, model, peer):
    feature_mask = np.random.default_rng(1).random((12, 3)) < 0.6
    actual = word_bayes(container(X), Y, model, feature_mask)(container(X))
    for y, words, odds in zip(Y.T, feature_mask.T, actual.T, strict=True):
        fitted = peer(class_prior=(np.bincount(y) + 1) / 82).fit(X[:, words], y)
        assert odds == pytest.approx(np.diff(fitted.predict_log_proba(X[:, words]))[:, 0])


def test_information_matches_scikit_learn():
    expected = [[mutual_info_score(word > 0, y) / np.log(2) for y in Y.T] for word in X.T]
    assert np.allclose(word_information(X, Y), expected)
    assert np.allclose(word_information(X, sparse.csr_array(Y)), expected)


def test_rocchio_is_a_clipped_difference_of_means():
    centroid_difference = np.maximum(X[Y[:, 1]].mean(axis=0) - X[~Y[:, 1]].mean(axis=0), 0)
    assert np.allclose(
        rocchio(X, Y, 1)(X)[:, 1], X @ centroid_difference / np.linalg.norm(centroid_difference)
    )


def test_break_even_is_r_precision_and_averages_over_ties():
    scores = np.random.default_rng(2).random(Y.shape) + Y / 3
    for point, score, y in zip(break_even(scores, Y), scores.T, Y.T, strict=True):
        assert point == pytest.approx(precision_score(y, score >= np.sort(score)[-y.sum()]))
    assert break_even(0 * scores, Y) == pytest.approx(Y.mean(axis=0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: word_bayes(-X, Y), "Negative"),
        (lambda: word_bayes(X, Y[:, 0]), "topics must have shape"),
        (lambda: word_bayes(X, Y, feature_mask=[[True]]), "feature_mask has shape"),
        (lambda: rocchio(X, Y)(X[:, :3]), "3 words"),
        (lambda: break_even(Y * 1.0, 0 * Y), "a document in every column"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()
