"""The decompositions, against SciPy, scikit-learn and closed forms."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import mode
from sklearn.metrics import zero_one_loss

from lib.theory import breiman, kohavi_wolpert, kong_dietterich


@pytest.fixture(params=range(5))
def labels(request):
    """Predictions, true labels and the best rule's labels, with two to six classes."""
    rng = np.random.default_rng(request.param)
    y, bayes, *predictions = rng.integers(2 + request.param, size=(10, 200))
    return np.array(predictions), y, bayes


def test_the_terms_sum_to_the_mean_error(labels):
    predictions, y, _ = labels
    error = np.mean([zero_one_loss(y, row) for row in predictions])
    for split in kohavi_wolpert(predictions, y), kong_dietterich(*labels), breiman(*labels):
        assert split.error.mean() == pytest.approx(error)


def test_kohavi_wolpert_variance_is_half_the_hamming_distance_between_fits(labels):
    predictions, y, _ = labels
    variance = kohavi_wolpert(predictions, y).variance.mean()
    assert variance == pytest.approx(pdist(predictions, "hamming").mean() / 2)


@pytest.mark.parametrize("fits", [2, 10])
def test_kohavi_wolpert_is_unbiased_with_few_fits(fits):
    wrong = np.random.default_rng(0).random((fits, 100_000)) < 0.3
    split = kohavi_wolpert(wrong, np.zeros(100_000, bool))
    assert split.bias.mean() == pytest.approx(0.3**2, abs=0.005)
    assert split.variance.mean() == pytest.approx(0.3 * 0.7, abs=0.005)


def test_kong_dietterich_bias_is_the_excess_error_of_the_mode(labels):
    predictions, y, bayes = labels
    excess = zero_one_loss(y, mode(predictions).mode) - zero_one_loss(y, bayes)
    assert kong_dietterich(*labels).bias.mean() == pytest.approx(excess)


def test_breiman_variance_is_the_excess_error_on_the_unbiased_samples(labels):
    predictions, y, bayes = labels
    unbiased = mode(predictions).mode == bayes
    mistakes = [
        zero_one_loss(y[unbiased], row[unbiased], normalize=False) for row in (bayes, *predictions)
    ]
    assert breiman(*labels).variance.sum() == pytest.approx(np.mean(mistakes[1:]) - mistakes[0])


@pytest.mark.parametrize("decompose", [kong_dietterich, breiman])
def test_text_labels_give_the_same_terms(labels, decompose):
    names = np.array(list("abcdef"))
    np.testing.assert_allclose(decompose(*(names[part] for part in labels)), decompose(*labels))


@pytest.mark.parametrize(
    ("predictions", "y", "message"),
    [
        ([0, 1], [0, 1], "a row for each of two or more"),
        ([[0, 1]], [0, 1], "a row for each of two or more"),
        ([[], []], [], "a column for each"),
        ([[0, 1], [1, 1]], [0], "y needs one label for each of 2"),
        ([[0, 1], [1, 1]], ["a", "b"], "both be text"),
        ([[0.2, 0.9], [0.4, 0.7]], [0, 1], "predictions must hold class labels"),
        ([[0, 1], [1, 1]], [0, np.nan], "y must hold class labels"),
    ],
)
def test_bad_input_is_named(predictions, y, message):
    with pytest.raises(ValueError, match=message):
        kohavi_wolpert(predictions, y)
