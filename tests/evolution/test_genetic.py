import itertools

import numba
import numpy as np
import pytest
from scipy.special import expit

from lib.evolution import (
    PhenotypeBatch,
    epnet,
    genetic_algorithm,
    genetic_hill_climber,
    genetic_programming,
    mutating,
    structured_ga,
)

SAMPLES = [[0, 0], [0, 1], [1, 0], [1, 1]]
XOR = [0, 1, 1, 0]
MINIMIZERS = [genetic_algorithm, genetic_hill_climber]


def compute_quadratic(x):
    return (x[0] - 1) ** 2 + (x[1] + 2) ** 2


@pytest.mark.parametrize("seed", range(3))
def test_a_knapsack_agrees_with_brute_force(seed):
    values, weight = np.random.default_rng(seed).random((2, 12))

    def compute_loss(x):
        return np.where(x @ weight > 3, np.inf, -x @ values)

    best = compute_loss(np.array(list(itertools.product((0, 1), repeat=12)))).min()
    result = genetic_algorithm(
        compute_loss, [(0, 1)] * 12, bits=1, mutation=0.2, vectorized=True, random_state=0
    )
    assert result.fun == pytest.approx(best)


@pytest.mark.parametrize("search", MINIMIZERS)
def test_every_form_of_objective_gives_the_same_search(search):
    forms = [
        (compute_quadratic, False),
        (numba.njit(compute_quadratic), False),
        (lambda X: compute_quadratic(X.T), True),
    ]
    runs = [search(f, [(-5, 5)] * 2, goal=0.1, vectorized=v, random_state=1) for f, v in forms]
    for run in runs:
        assert run.success
        assert run.x.tolist() == runs[0].x.tolist()
        assert compute_quadratic(run.x) == pytest.approx(run.fun)
        assert (np.diff(run.history) <= 0).all()


@pytest.mark.parametrize("search", MINIMIZERS)
def test_bounds_hold_and_a_missed_goal_is_reported(search):
    result = search(lambda x: x[0], [(2, 3)], population=10, goal=0, random_state=0)
    assert 2 <= result.fun < 2.01
    assert result.message.startswith("no solution after")


@pytest.mark.parametrize("search", MINIMIZERS)
@pytest.mark.parametrize(
    ("settings", "message"),
    [({}, "returned NaN"), ({"mutation": 2}, "mutation"), ({"population": 1}, "population")],
)
def test_invalid_arguments_raise(search, settings, message):
    with pytest.raises(ValueError, match=message):
        search(lambda _: np.nan, [(0, 1)], **settings)


def test_a_formula_is_recovered_and_prints_as_python():
    X, new = np.random.default_rng(0).uniform(1, 2, (2, 20, 2))
    result = genetic_programming(X, X[:, 0] * X[:, 1] - X[:, 0], goal=1e-9, random_state=0)
    assert result.x.predict(new) == pytest.approx(new[:, 0] * new[:, 1] - new[:, 0])
    assert eval(str(result.x), {"x0": X[:, 0], "x1": X[:, 1]}) == pytest.approx(result.x.fitted)
    with pytest.raises(ValueError, match="uses x1"):
        result.x.predict([[1]])


def test_the_structured_cost_is_that_of_the_network_returned():
    result = structured_ga(SAMPLES, XOR, link_cost=0.001, generations=30, random_state=0)
    error = np.mean((PhenotypeBatch.from_phenotype(result.x).predict(SAMPLES).ravel() - XOR) ** 2)
    assert result.fun == pytest.approx(error + 0.001 * len(result.x.links()))


def test_epnet_grows_to_fit_parity():
    X = np.array(list(itertools.product((0, 1), repeat=5)))
    result = epnet(X, X.sum(1) % 2, hidden=1, goal=0.005, generations=1000, random_state=0)
    assert result.success
    assert result.x.hidden > 1
    assert np.mean(
        (PhenotypeBatch.from_phenotype(result.x).predict(X).ravel() - X.sum(1) % 2) ** 2
    ) == pytest.approx(result.fun)


@pytest.mark.parametrize("unit", [2, 3, 4])
def test_splitting_a_unit_keeps_the_function(unit):
    def compute_output(weights):
        state = [1, 0.3]
        for row in weights[2:]:
            state.append(expit(row[: len(state)] @ state))
        return state[-1]

    weights = np.tril(np.random.default_rng(unit).normal(size=(6, 6)), -1)
    assert compute_output(mutating.split_unit(weights, unit, 0.3)) == pytest.approx(
        compute_output(weights)
    )


@pytest.mark.parametrize("search", [structured_ga, epnet])
def test_bad_examples_are_refused(search):
    with pytest.raises(ValueError, match="between 0 and 1"):
        search(SAMPLES, [0, 1, 2, 0])
    with pytest.raises(ValueError, match="4 rows"):
        search(SAMPLES, [0, 1])
