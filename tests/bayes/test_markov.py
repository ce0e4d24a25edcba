"""Hidden Markov models, against hmmlearn and enumeration."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from lib.bayes import (
    DiscreteEmissions,
    GaussianEmissions,
    HiddenMarkovClassifier,
    HiddenMarkovModel,
    baum_welch,
)
from lib.datasets import load_spoken_digits
from tests.bayes.markov_oracles import (
    convert_to_hmmlearn,
    make_model_and_sequences,
    stack_for_hmmlearn,
)

LEFT_TO_RIGHT = [[0.5, 0.5], [0, 1]]
GAUSSIAN_MODEL = HiddenMarkovModel(
    [1, 0], LEFT_TO_RIGHT, GaussianEmissions([[0], [100]], [[1], [1]])
)
DISCRETE_MODEL = HiddenMarkovModel([1, 0], LEFT_TO_RIGHT, DiscreteEmissions(np.eye(2)))


def assert_matches_hmmlearn(model, sequences, n_iter):
    reference = convert_to_hmmlearn(model, n_iter)
    X, lengths = stack_for_hmmlearn(sequences)
    expected = [reference.score(*stack_for_hmmlearn([sequence])) for sequence in sequences]
    assert_allclose(model.log_likelihoods(sequences), expected, atol=1e-9)
    gamma = np.concatenate(model.posteriors(sequences))
    assert_allclose(gamma, reference.predict_proba(X, lengths), atol=1e-8)

    model, log_likelihood = list(baum_welch(model, sequences, n_iter=n_iter))[-1]
    reference.fit(X, lengths)
    assert_allclose(log_likelihood, reference.score(X, lengths))
    assert_allclose(model.start, reference.startprob_, atol=1e-8)
    assert_allclose(model.transitions, reference.transmat_, atol=1e-8)
    if isinstance(model.emissions, DiscreteEmissions):
        assert_allclose(model.emissions.probabilities, reference.emissionprob_, atol=1e-8)
    else:
        assert_allclose(model.emissions.means, reference.means_, atol=1e-7)
        assert_allclose(model.emissions.variances, reference.covars_.diagonal(0, 1, 2), rtol=1e-6)
        assert_array_equal(np.concatenate(model.viterbi(sequences)), reference.predict(X, lengths))


@pytest.mark.parametrize("is_discrete", [False, True])
@pytest.mark.parametrize("n_states", [1, 2, 5])
def test_random_models_match_hmmlearn(is_discrete, n_states):
    rng = np.random.default_rng(n_states)
    model, sequences = make_model_and_sequences(rng, is_discrete, n_states, 3, [1, 2, 40, 500])
    assert_matches_hmmlearn(model, sequences, n_iter=5)


def test_spoken_digit_model_matches_hmmlearn():
    recordings, digits = load_spoken_digits()
    sevens = [recordings[i] for i in np.flatnonzero(digits == 7)[:50]]
    assert_matches_hmmlearn(HiddenMarkovModel.left_to_right(sevens, 5), sevens, n_iter=10)


def test_smoothing_matches_hmmlearn():
    sequences = list(np.random.default_rng(0).integers(6, size=(20, 12)))
    model = HiddenMarkovModel.left_to_right(sequences, 3, n_symbols=8)
    assert_matches_hmmlearn(model, sequences, n_iter=4)


@pytest.mark.parametrize("seed", range(5))
def test_forward_and_viterbi_match_enumeration(seed):
    model, (symbols,) = make_model_and_sequences(np.random.default_rng(seed), True, 3, 6, [6])
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    joint = model.start[paths[:, 0]] * model.transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    joint *= model.emissions.probabilities[paths, symbols].prod(axis=1)
    assert_allclose(model.log_likelihoods([symbols]), np.log(joint.sum()))
    assert_allclose(joint[(paths == model.viterbi([symbols])[0]).all(axis=1)], joint.max())


@pytest.mark.parametrize("is_discrete", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_baum_welch_never_decreases_the_likelihood(is_discrete, seed):
    model, sequences = make_model_and_sequences(
        np.random.default_rng(seed), is_discrete, 4, 2, [3, 9, 20]
    )
    scores = [score for _, score in baum_welch(model, sequences, n_iter=40)]
    assert np.diff([model.log_likelihoods(sequences).sum(), *scores]).min() > -1e-9


def test_state_that_underflows_can_dominate_later():
    sequence = np.array([[0.0], [100], [0], [0], [0]])
    assert_allclose(
        GAUSSIAN_MODEL.log_likelihoods([sequence]),
        convert_to_hmmlearn(GAUSSIAN_MODEL).score(sequence),
    )
    assert_allclose(GAUSSIAN_MODEL.posteriors([sequence])[0][:, 0], 1)


def test_unvisited_state_is_unchanged_and_variance_is_floored():
    ((model, _),) = baum_welch(GAUSSIAN_MODEL, [[[1.0], [1.0]]], n_iter=1)
    assert model.emissions.means.ravel().tolist() == [1, 100]
    assert model.emissions.variances.ravel().tolist() == [1e-3, 1]


def test_failed_refit_leaves_classifier_unfitted():
    X = np.random.default_rng(0).normal(size=(6, 8, 2))
    y = [0, 1] * 3
    classifier = HiddenMarkovClassifier(2, 4, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="n_states"):
        classifier.set_params(n_states=99, random_state=1).fit(X, y)
    with pytest.raises(NotFittedError):
        classifier.predict(X)


@pytest.mark.parametrize("n_symbols", [None, 6])
@pytest.mark.parametrize(("unit", "offset"), [(0.01, 0), (1e-9, 0), (1e9, 0), (1000, 1.7e12)])
def test_classifier_is_invariant_to_unit_and_offset(n_symbols, unit, offset):
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 12, 2)) * (1 + y)[:, None, None]  # the classes differ in variance
    model = HiddenMarkovClassifier(2, n_symbols, random_state=0)
    expected = np.diff(model.fit(X, y).log_likelihoods(X))
    X = X * unit + offset
    assert_allclose(np.diff(model.fit(X, y).log_likelihoods(X)), expected, atol=1e-3)
    assert model.score(X, y) > 0.8


def test_classifier_ignores_a_near_constant_feature():
    rng = np.random.default_rng(0)
    y = np.arange(20) % 2
    X = rng.normal(size=(20, 12, 1))
    model = HiddenMarkovClassifier(2)
    expected = np.diff(model.fit(X, y).log_likelihoods(X))
    model.fit(np.dstack([X, rng.choice([0.3, 0.1 + 0.2], X.shape)]), y)
    actual = np.diff(model.log_likelihoods(np.dstack([X, np.full(X.shape, np.float32(0.3))])))
    assert_allclose(actual, expected, atol=1e-6)


def test_overflow_raises_floating_point_error():
    with pytest.raises(FloatingPointError, match="scale the frames"):
        GAUSSIAN_MODEL.log_likelihoods([[[1e200]]])


def test_impossible_sequence_has_log_likelihood_minus_infinity():
    assert DISCRETE_MODEL.log_likelihoods([[0, 1, 0, 1], [0, 1]]).tolist() == [-np.inf, np.log(0.5)]
    ergodic_model = HiddenMarkovModel([1, 0], np.full((2, 2), 0.5), DISCRETE_MODEL.emissions)
    assert ergodic_model.log_likelihoods([[1, 0], [0, 1]]).tolist() == [-np.inf, np.log(0.5)]


@pytest.mark.parametrize("probability", [1e-30, 1e-89, 1e-91, 1e-250])
def test_tiny_transition_probabilities_match_hmmlearn(probability):
    model = HiddenMarkovModel(
        [1, 0], [[1, probability], [probability, 1]], GAUSSIAN_MODEL.emissions
    )
    sequence = np.random.default_rng(0).choice([0.0, 48, 51, 100], (60, 1))
    assert_allclose(model.log_likelihoods([sequence]), convert_to_hmmlearn(model).score(sequence))
    assert_allclose(
        model.posteriors([sequence])[0],
        convert_to_hmmlearn(model).predict_proba(sequence),
        atol=1e-8,
    )


@pytest.mark.parametrize("n_symbols", [None, 2])
def test_classifier_separates_classes_by_frame_order(n_symbols):
    rng = np.random.default_rng(0)
    y = np.tile(["up", "down"], 15)
    levels = {"up": [0, 9], "down": [9, 0]}
    X = [rng.normal(np.repeat(levels[label], rng.integers(3, 9)))[:, None] for label in y]
    assert cross_val_score(HiddenMarkovClassifier(2, n_symbols, random_state=0), X, y).min() == 1
    with pytest.raises(NotFittedError):
        HiddenMarkovClassifier().predict(X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GAUSSIAN_MODEL.viterbi([]), "empty"),
        (
            lambda: GAUSSIAN_MODEL.viterbi(np.zeros((4, 1))),
            "sequences must be a list of non-empty 2-D",
        ),
        (lambda: GAUSSIAN_MODEL.viterbi([np.zeros((0, 1))]), "non-empty"),
        (lambda: GAUSSIAN_MODEL.viterbi([[[0, 1]]]), "2 features, not 1"),
        (lambda: GAUSSIAN_MODEL.viterbi([[[0]], [[0, 1]]]), "differ"),
        (lambda: GAUSSIAN_MODEL.viterbi([[[np.nan]]]), "NaN"),
        (lambda: GAUSSIAN_MODEL.viterbi([[["a"]]]), "numbers"),
        (lambda: DISCRETE_MODEL.viterbi([[0, 2]]), "from 0 to 1"),
        (lambda: DISCRETE_MODEL.viterbi([[0.5]]), "integers"),
        (lambda: DISCRETE_MODEL.viterbi([[0], [1, 1]]), "sequence 1 has probability zero"),
        (lambda: DISCRETE_MODEL.posteriors([[0], [1, 1]]), "sequence 1 has probability zero"),
        (lambda: HiddenMarkovModel([1], [[1]], GAUSSIAN_MODEL.emissions), "emissions has 2 states"),
        (lambda: HiddenMarkovModel([1, 1], LEFT_TO_RIGHT, GAUSSIAN_MODEL.emissions), "sum to 1"),
        (lambda: GaussianEmissions([[0]], [[0]]), "positive"),
        (lambda: HiddenMarkovModel.left_to_right([[[0], [1]]], 3), "n_states is 3"),
        (lambda: baum_welch(GAUSSIAN_MODEL, [[[0]]], n_iter=0), "n_iter"),
        (lambda: HiddenMarkovClassifier(1).fit([[[0]]], [0, 1]), "2 labels"),
        (lambda: HiddenMarkovClassifier(1, 9).fit([[[0]], [[1]]], [0, 1]), "n_symbols is 9"),
    ],
)
def test_invalid_input_raises_descriptive_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
