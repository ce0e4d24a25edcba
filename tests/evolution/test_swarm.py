import numba
import numpy as np
import pytest
from scipy import optimize

from lib.evolution import particle_swarm

BOX = [(-5, 5)] * 3


def compute_quadratic(x):
    return (x[0] - 1) ** 2 + (x[1] + 2) ** 2 + abs(x[2])


def test_finds_what_scipy_finds_on_rosenbrock():
    reference = optimize.minimize(optimize.rosen, [0, 0])
    result = particle_swarm(optimize.rosen, [(-2, 2)] * 2, iterations=400, random_state=0)
    assert result.x == pytest.approx(reference.x, abs=1e-3) and result.success
    assert result.fun == optimize.rosen(result.x) == result.history[-1]
    assert np.all(np.diff(result.history) <= 0) and result.nfev == 400 * 30


def test_python_compiled_and_vectorized_objectives_agree():
    forms = [
        (compute_quadratic, False),
        (numba.njit(compute_quadratic), False),
        (lambda X: compute_quadratic(X.T), True),
    ]
    runs = [particle_swarm(f, BOX, iterations=20, vectorized=v, random_state=1) for f, v in forms]
    assert all(np.allclose(run.history, runs[0].history) for run in runs)


def test_a_step_has_the_mean_and_variance_of_the_rule():
    positions = []
    setting = {
        "particles": 20_000,
        "iterations": 2,
        "inertia": 0,
        "acceleration": 2,
        "max_velocity": 9,
    }
    particle_swarm(
        lambda X: X[:, 0], [(0, 1)], confined=False, vectorized=True, callback=positions.append,
        random_state=0, **setting,
    )  # fmt: skip
    before, after = np.squeeze(positions)
    offset = before.min() - before
    fraction = (after - before)[offset < 0] / offset[offset < 0]
    assert (fraction.mean(), fraction.var()) == pytest.approx((1, 1 / 3), abs=0.02)


@pytest.mark.parametrize("confined", [True, False])
def test_bounds_apply_only_if_confined(confined):
    positions = []
    result = particle_swarm(
        compute_quadratic, [(2, 5)] * 3, iterations=200, confined=confined, max_velocity=0.1,
        callback=positions.append, random_state=0,
    )  # fmt: skip
    assert result.x == pytest.approx([2, 2, 2] if confined else [1, -2, 0], abs=1e-3)
    assert np.abs(np.diff(positions, axis=0)).max() <= 0.3 + 1e-12


def test_goal_stops_early_and_is_reported():
    met, missed = (
        particle_swarm(compute_quadratic, BOX, iterations=99, goal=g, random_state=0)
        for g in (1, -1)
    )
    assert met.success and met.history[-2] > 1 >= met.fun
    assert not missed.success and missed.nit == 99


def test_inf_forbids_points_and_the_objective_may_modify_its_argument():
    def constrained_objective(x):
        value = compute_quadratic(x) if x[0] < 0 else np.inf
        x[:] = 99
        return value

    result = particle_swarm(constrained_objective, BOX, iterations=200, random_state=0)
    assert result.x == pytest.approx([0, -2, 0], abs=0.01)
    assert not particle_swarm(lambda x: np.inf, BOX, iterations=2).success


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"objective": lambda x: np.nan if x[0] > 0 else 1.0}, "returned NaN at"),
        ({"objective": lambda x: None}, "returned NaN at"),
        ({"objective": lambda x: [1.0, 2.0]}, r"one number for a point, not shape \(2,\)"),
        ({"objective": numba.njit(lambda x: x)}, "one number for a point"),
        ({"objective": lambda x: int("own")}, "invalid literal"),
        ({"objective": 3}, "must be a function"),
        ({"objective": np.sum, "vectorized": True}, "one value for each of the 30 rows"),
        ({"bounds": (0, 1)}, "pair for each coordinate"),
        ({"bounds": [(0, 1), (2, 2)]}, r"bounds\[1\]"),
        ({"bounds": [(0, np.inf)]}, "infinity"),
        ({"inertia": (1, 2, 3)}, "inertia"),
        ({"callback": 3}, "callback must be a function"),
        ({"particles": 0}, "particles"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        particle_swarm(
            **{"objective": compute_quadratic, "bounds": BOX, "random_state": 0} | arguments
        )
