"""How often the bake-off's 95% intervals cover the true loss of the model that it fits."""

import numpy as np
from scipy.special import expit

from lib import parallel
from lib.toolbox import BakeoffClassifier, BakeoffRegressor

TITLE = "The toolbox: intervals"
N_ROWS = 200
N_TEST_ROWS = 20_000
N_REPEATS = 100
METHODS = ["linear", "tree", "neighbours"]

# Each draws a target around `signal`. The first two are classes.
TARGETS = {
    "Two equal classes": lambda signal, rng: rng.random(len(signal)) < expit(2 * signal),
    "A class of one in ten": lambda signal, rng: rng.random(len(signal)) < expit(1.5 * signal - 3),
    "Normal noise": lambda signal, rng: signal + rng.normal(size=len(signal)),
    "Counts": lambda signal, rng: rng.poisson(np.exp(0.6 * signal)) * 1.0,
    "Lognormal money, σ = 0.9": lambda signal, rng: rng.lognormal(0.5 * signal, 0.9),
    "Money, zero in two rows of three": lambda signal, rng: (
        (rng.random(len(signal)) < 1 / 3) * rng.lognormal(0.4 * signal, 0.7)
    ),
}


def run_trial(draw_target, rng):
    """Return whether the interval covers the true loss, and the ratio of its ends."""
    X = rng.normal(size=(N_ROWS + N_TEST_ROWS, 5))
    y = draw_target(0.8 * X[:, 0] + 0.6 * X[:, 1] * (X[:, 2] > -0.5), rng)
    has_classes = y.dtype == bool
    estimator_class = BakeoffClassifier if has_classes else BakeoffRegressor
    model = estimator_class(methods=METHODS, random_state=rng).fit(X[:N_ROWS], y[:N_ROWS])
    if has_classes:
        probabilities = model.predict_proba(X[N_ROWS:])[np.arange(N_TEST_ROWS), y[N_ROWS:] * 1]
        true_loss = -np.log(probabilities).mean()
    else:
        true_loss = np.sqrt(np.mean((model.predict(X[N_ROWS:]) - y[N_ROWS:]) ** 2))
    _, low, high = model.leaderboard_.loc["blend"].iloc[:3]
    return low <= true_loss <= high, high / low


def summarize_trials(target, trials):
    return {
        "Target": target,
        "Coverage, %": 100 * trials[..., 0].mean(),
        "Upper end over lower, median": np.median(trials[..., 1]),
    }


def rows():
    results = np.array(parallel.sweep(run_trial, TARGETS.values(), N_REPEATS, random_state=1))
    yield from map(summarize_trials, TARGETS, results)
    yield summarize_trials("All", results)
