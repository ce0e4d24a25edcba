"""The sequence models against finite differences, their equations, and their invariances."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import zscore

from lib import parallel
from lib.sequences import (
    BLANK,
    Recurrent,
    Transformer,
    Translator,
    Window,
    gradient_errors,
    operations,
    shifted,
)
from lib.sequences._adam import Adam
from lib.sequences.graph import Node

CAUSAL_PREDICTORS = [Window, Recurrent, partial(Recurrent, cell="plain"), Transformer]
PREDICTORS = [*CAUSAL_PREDICTORS, partial(Transformer, causal=False, n_heads=2)]
MODELS = [*PREDICTORS, Translator, partial(Translator, reverse=False, attend=False)]
X = np.array([[2, 3, 4, 2, 0], [4, 0, -1, -1, -1], [3, 3, 2, 4, 0], [0, -1, -1, -1, -1]])
Y = np.array([[5, 2, 2, 3, 0], [3, 0, -1, -1, -1], [4, 0, -1, -1, -1], [0, -1, -1, -1, -1]])


def build_model(constructor, seed=0):
    return constructor(5, 6, width=8, random_state=seed)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("constructor", MODELS)
def test_gradients_match_finite_differences(constructor, seed):
    model = build_model(constructor, seed).fit(X, Y, steps=5)
    assert max(gradient_errors(model, X, Y, seed).values()) < 1e-4
    assert {gradient.dtype.name for gradient in model.gradient(X, Y).values()} == {"float32"}


def test_gradient_check_detects_an_incorrect_backward_pass(monkeypatch):
    def relu_with_identity_gradient(x):
        return Node(np.maximum(x.value, 0), [x], lambda grad_output: (grad_output,))

    monkeypatch.setattr(operations, "relu", relu_with_identity_gradient)
    errors = gradient_errors(build_model(Window), X, Y, 0)
    assert errors["output"] < 1e-4 < 0.01 < errors["hidden"]


def test_lstm_matches_its_equations():
    model = build_model(Recurrent)
    weights = model.weights
    h = np.zeros(8)
    c = np.zeros(8)
    for symbol, probabilities in zip(X[0], model.predict_proba(X)[0], strict=True):
        i, f, o, g = np.split(weights["embedding"][symbol] + h @ weights["recurrent"], 4)
        c = expit(f) * c + expit(i) * np.tanh(g)
        h = expit(o) * np.tanh(c)
        expected = softmax(np.append(h, 1) @ weights["output"])
        assert probabilities == pytest.approx(expected, abs=1e-5)


def test_attention_matches_its_equation():
    model = build_model(partial(Transformer, n_heads=2, causal=False))
    weights = model.weights
    normalized = zscore(weights["embedding"][X[0]] + weights["position"][:5], axis=1)
    inputs = np.c_[normalized, np.ones(5)]
    Q = inputs @ weights["query 0"][:, 4:]  # the second head
    K = inputs @ weights["key 0"][:, 4:]
    assert model.attention(X)[0, 0, 1] == pytest.approx(softmax(Q @ K.T / 2, axis=1), abs=1e-3)


@pytest.mark.parametrize("constructor", PREDICTORS)
def test_only_causal_models_ignore_later_symbols(constructor):
    first, second = build_model(constructor).predict_proba([[2, 3, 4], [2, 3, 2]])
    assert np.allclose(first[:2], second[:2], atol=1e-6) == (constructor in CAUSAL_PREDICTORS)


@pytest.mark.parametrize("constructor", MODELS)
def test_surprisal_is_independent_of_padding_and_other_rows(constructor):
    model = build_model(constructor)
    batched = model.surprisal(X, Y)
    assert (np.isnan(batched) == (Y == BLANK)).all()
    assert batched[1, :2] == pytest.approx(model.surprisal(X[1:2, :2], Y[1:2, :2])[0], abs=1e-5)


@pytest.mark.parametrize("constructor", MODELS)
def test_random_state_determines_training(constructor):
    losses = [build_model(constructor, seed).fit(X, Y, steps=4).losses for seed in (1, 1, 2)]
    assert losses[0] == losses[1] != losses[2]


def test_language_model_reaches_the_entropy_of_a_markov_chain():
    rng = np.random.default_rng(0)
    chain = np.cumsum(rng.random((3000, 6)) < 0.1, axis=1) % 2  # flips with probability 0.1
    model = Recurrent(2, 2, width=8, random_state=0).fit(shifted(chain), chain, steps=200)
    entropy = -0.1 * np.log2(0.1) - 0.9 * np.log2(0.9)
    assert model.surprisal(shifted(chain), chain).mean() == pytest.approx(entropy, abs=0.02)


def test_translator_learns_to_copy_with_monotonic_attention():
    rows = np.c_[np.random.default_rng(0).integers(2, 12, (2000, 5)), np.zeros(2000, int)]
    model = Translator(12, 12, width=24, random_state=0)
    model.fit(rows[100:], rows[100:], steps=400, batch_size=32, learning_rate=0.02)
    assert np.mean(model.predict(rows[:100], max_length=6) == rows[:100]) > 0.95
    attention = model.attention(rows[:100], rows[:100])
    assert np.allclose(attention.sum(axis=2), 1)
    mean_positions = attention.mean(axis=0) @ np.arange(6)
    assert mean_positions[0] < mean_positions[2] < mean_positions[4]


def test_fine_tuning_leaves_the_original_model_unchanged():
    model = build_model(Transformer)
    expected = model.predict_proba(X)
    fine_tuned = model.with_outputs(9)
    assert (fine_tuned.weights["embedding"] == model.weights["embedding"]).all()
    assert fine_tuned.fit(X, Y, steps=3).predict_proba(X).shape == (4, 5, 9)
    assert (model.predict_proba(X) == expected).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: build_model(Window).fit(X + 1, Y), "only 5 symbols"),
        (lambda: build_model(Window).fit(X / 2, Y), "matrix of integers"),
        (lambda: build_model(Window).fit(X, Y[:2]), "shape"),
        (lambda: build_model(Window).fit(X, np.zeros_like(Y)), "where X is blank"),
        (lambda: build_model(Window).fit(X, np.full_like(Y, BLANK)), "no target"),
        (lambda: build_model(Window).fit(X, Y, steps=0), "steps"),
        (lambda: build_model(Window).predict_proba([[2, -1, 2]]), "then only blanks"),
        (lambda: build_model(Translator).fit(X, Y[:2]), "2 rows"),
        (lambda: Translator(5, 6, attend=False).attention(X, Y), "attend=False"),
        (lambda: Transformer(5, 6, max_length=4).predict_proba(X), "max_length=4"),
        (lambda: Transformer(5, 6, n_heads=5), "n_heads=5"),
        (lambda: Recurrent(5, 6, cell="gru"), "cell"),
    ],
)
def test_invalid_argument_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_divergence_raises_floating_point_error():
    with np.errstate(all="ignore"), pytest.raises(FloatingPointError, match="learning_rate"):
        build_model(Window).fit(X, Y, steps=20, learning_rate=1e30)


def test_adam_matches_its_equations():
    rng = np.random.default_rng(0)
    weights = {"a": np.zeros((2, 3), np.float32), "b": np.zeros((1, 4), np.float32)}
    optimizer = Adam(weights)
    first_moment, second_moment, expected = np.zeros((3, 10))
    for step, scale in enumerate((1, 100, 1), 1):  # the second gradient is clipped
        gradient_sum = rng.normal(0, scale, 10)
        optimizer.step({"b": gradient_sum[None, 6:], "a": gradient_sum[:6].reshape(2, 3)}, 2, 0.1)
        gradient = gradient_sum / 2 * min(1, 5 / np.linalg.norm(gradient_sum / 2))
        first_moment = 0.9 * first_moment + 0.1 * gradient
        second_moment = 0.99 * second_moment + 0.01 * gradient**2
        expected -= 0.1 * first_moment / (1 - 0.9**step) / np.sqrt(second_moment / (1 - 0.99**step))
    assert np.append(weights["a"], weights["b"]) == pytest.approx(expected, abs=1e-5)


def test_a_sharded_batch_trains_as_the_whole_batch_does(monkeypatch):
    targets = np.random.default_rng(0).integers(2, 6, (20, 5))

    def compute_losses():
        model = Recurrent(6, 6, width=8, random_state=0)
        return model.fit(shifted(targets), targets, steps=10, batch_size=65).losses

    expected = compute_losses()
    monkeypatch.setattr("lib.sequences.model._MIN_SHARDED_WORK", 0)
    sharded = compute_losses()
    np.testing.assert_allclose(sharded, expected, rtol=1e-4)
    assert parallel.each(lambda _: compute_losses(), [0]) == [sharded]  # serial inside a pool
