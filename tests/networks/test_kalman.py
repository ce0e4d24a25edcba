"""The Kalman filter against its matrix equations, and the network with shortcut connections."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import approx_fprime
from sklearn.linear_model import Ridge

from lib.networks import KalmanFilter, ShortcutNetwork


def test_one_epoch_on_a_linear_model_is_ridge_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 5))
    y = rng.normal(size=30)
    weights = np.zeros(5)
    kalman = KalmanFilter([5], learning_rate=0.5, initial_variance=4, process_noise=0)
    for x, target in zip(X, y, strict=True):
        weights += kalman.step([x], [target - weights @ x])
    np.testing.assert_allclose(weights, Ridge(1 / (0.5 * 4), fit_intercept=False).fit(X, y).coef_)


@pytest.mark.parametrize("groups", [[7], [3, 1, 3], [1] * 7])
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_steps_match_the_matrix_equations(groups, n_outputs):
    rng = np.random.default_rng(1)
    P = 100 * np.eye(7)
    block_mask = block_diag(*(np.ones((size, size)) for size in groups))
    kalman = KalmanFilter(groups, learning_rate=0.3, process_noise=0.01)
    for _ in range(10):
        H = rng.normal(size=(n_outputs, 7))
        errors = rng.normal(size=n_outputs)
        gain = P @ H.T @ np.linalg.inv(np.eye(n_outputs) / 0.3 + H @ P @ H.T)
        P = block_mask * (P - gain @ H @ P) + 0.01 * np.eye(7)
        np.testing.assert_allclose(kalman.step(H, errors), gain @ errors)
    np.testing.assert_allclose(block_diag(*kalman.covariances), P)


@pytest.mark.parametrize("uses_filter", [False, True])
def test_training_matches_a_finite_difference_jacobian(uses_filter):
    network, reference_network = (ShortcutNetwork([2, 3, 2, 2], 0) for _ in range(2))
    X = [[0.3, -0.7]]
    target = np.array([0.5, -0.2])
    expected = network.parameters.copy()

    def compute_outputs(weights):
        reference_network.parameters[:] = weights
        return reference_network.outputs(X)[0]

    reference_filter = KalmanFilter(network.fan_in, initial_variance=0.1)
    rule = KalmanFilter(network.fan_in, initial_variance=0.1) if uses_filter else 0.1
    velocity = 0
    for loss in network.train(X, [target], rule, n_epochs=3, momentum=0 if uses_filter else 0.5):
        jacobian = approx_fprime(expected, compute_outputs)
        errors = target - compute_outputs(expected)
        velocity = 0.5 * velocity + 0.1 * errors @ jacobian
        expected += reference_filter.step(jacobian, errors) if uses_filter else velocity
        assert loss == pytest.approx(np.mean(errors**2), abs=1e-6)
        np.testing.assert_allclose(network.parameters, expected, atol=1e-6)


def test_nan_is_rejected_before_the_covariances_change():
    kalman = KalmanFilter([2])
    with pytest.raises(ValueError, match="NaN"):
        kalman.step([[np.nan, 1]], [1])
    assert np.array_equal(kalman.covariances[0], 100 * np.eye(2))


def test_lang_and_witbrock_network_has_138_weights():
    assert ShortcutNetwork([2, 5, 5, 5, 1]).parameters.size == 138


def test_divergence_names_the_learning_rate_and_keeps_the_weights():
    network = ShortcutNetwork([1, 2, 1], 0)
    initial_parameters = network.parameters.copy()
    with pytest.raises(FloatingPointError, match=r"learning rate of 1e\+300"):
        list(network.train([[1]], [[1e100]], 1e300, n_epochs=3))
    np.testing.assert_array_equal(network.parameters, initial_parameters)
    with pytest.raises(FloatingPointError, match=r"learning rate of 0\.5"):
        KalmanFilter([2], learning_rate=0.5).step([[1e308, 1]], [1])


def start_training(X=((0, 1),), targets=((1,),), rule=0.1, **options):
    return ShortcutNetwork([2, 1]).train(X, targets, rule, n_epochs=1, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KalmanFilter(5), "groups must list"),
        (lambda: KalmanFilter([2, 0]), "each of groups"),
        (lambda: KalmanFilter([60_000]), "smaller groups"),
        (lambda: KalmanFilter([2], process_noise=-1), "process_noise"),
        (lambda: KalmanFilter([2]).step([[1, 2, 3]], [1]), "jacobian has shape"),
        (lambda: ShortcutNetwork([2]), "sizes"),
        (lambda: start_training(X=[[1]]), "X has 1 columns"),
        (lambda: start_training(targets=[[1], [1]]), "targets has 2"),
        (lambda: start_training(rule=KalmanFilter([4])), "filter has 4 weights"),
        (lambda: start_training(rule=KalmanFilter([3]), momentum=0.5), "momentum"),
        (lambda: start_training(rule=0), "learning rate"),
    ],
)
def test_invalid_argument_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
