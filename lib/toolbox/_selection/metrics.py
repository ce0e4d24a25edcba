"""Out-of-fold scores as losses, with 95% confidence intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from lib.toolbox._selection.candidates import BASELINE, BLEND
from lib.toolbox._selection.cross_validation import CVResults

# The folds share training rows, so their errors are correlated and the usual standard error is too
# small. This factor and the next were set by simulation; the benchmarks measure the coverage.
_STANDARD_ERROR_INFLATION = 1.2
_TAIL_EXTRAPOLATION = 1.2


class Interval(NamedTuple):
    """An estimate and the ends of its 95% interval."""

    estimate: float
    low: float
    high: float


def compute_losses(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each row's log loss, or with one output its squared error."""
    if scores.shape[1] == 1:
        return (scores[:, 0] - y) ** 2
    return -special.log_softmax(scores, axis=1)[np.arange(len(y)), y]


class IntervalEstimator:
    """Intervals for weighted means over some `rows` of a cross-validation.

    Rows of one unit, or of one period, count as one observation. The wider interval is kept.
    """

    def __init__(self, results: CVResults, rows: np.ndarray | None = None) -> None:
        rows = results.rows if rows is None else rows
        self._weights = results.samples.weights[rows] / results.samples.weights[rows].sum()
        partitions = [p[rows] for p in (results.plan.units, results.plan.periods) if p is not None]
        self._clusters = [np.unique(p, return_inverse=True)[1] for p in partitions]

    def compute_mean(self, values: np.ndarray) -> float:
        """Return the weighted mean."""
        return float(self._weights @ values)

    def estimate_difference(self, differences: np.ndarray) -> Interval:
        """Return a symmetric interval, for paired differences between two losses."""
        mean = self.compute_mean(differences)
        margin = special.ndtri(0.975) * self._compute_standard_error(differences)
        return Interval(mean, mean - margin, mean + margin)

    def estimate_loss(self, losses: np.ndarray) -> Interval:
        """Return a gamma interval for the mean of non-negative, right-skewed `losses`.

        A sample usually misses the rare large losses that make much of a skewed mean. So the upper
        end counts one more observation, beyond the largest by the tail's own rate of growth.
        """
        mean = self.compute_mean(losses)
        if mean <= 0:
            return Interval(mean, mean, mean)
        relative = losses / mean
        variance = self._compute_standard_error(relative) ** 2 + 1e-24
        extra = _extrapolate_tail(np.bincount(self._clusters[0], self._weights * relative))
        low = _get_gamma_quantile(0.025, 1, variance)
        high = _get_gamma_quantile(0.975, 1 + extra, variance + extra**2)
        return Interval(mean, mean * low, mean * high)

    def estimate_rate(self, events: np.ndarray) -> Interval:
        """Return Wilson's interval for the rate of Boolean `events`, at their effective count."""
        rate = self.compute_mean(events)
        count = 1 / np.sum(self._weights**2) / _STANDARD_ERROR_INFLATION**2
        if 0 < rate < 1:
            variance = self._compute_standard_error(events.astype(float)) ** 2
            count = min(count, rate * (1 - rate) / (variance or 1e-300))
        else:
            count = min(count, self._clusters[0].max() + 1)
        shift = special.ndtri(0.975) ** 2 / count
        center = (rate + shift / 2) / (1 + shift)
        margin = np.sqrt(shift * rate * max(1 - rate, 0) + shift**2 / 4) / (1 + shift)
        return Interval(rate, max(center - margin, 0.0), min(center + margin, 1.0))

    def _compute_standard_error(self, values: np.ndarray) -> float:
        """Return the cluster-robust standard error, widened to Student's t."""
        deviations = self._weights * (values - self.compute_mean(values))
        errors = []
        for clusters in self._clusters:
            sums = np.bincount(clusters, deviations)
            freedom = max(len(sums) - 1, 1)
            widening = special.stdtrit(freedom, 0.975) / special.ndtri(0.975)
            errors.append(widening * np.sqrt(np.sum(sums**2) * len(sums) / freedom))
        return _STANDARD_ERROR_INFLATION * max(errors)


def _extrapolate_tail(values: np.ndarray) -> float:
    """Return a value beyond the largest of `values`, by Hill's estimate of their tail index."""
    largest = np.sort(values[values > 0])[::-1][: 1 + max(5, int(len(values) ** 0.5))]
    tail_index = np.mean(np.log(largest[:-1] / largest[-1])) if len(largest) > 1 else 0.0
    return float(largest[0] * np.exp(_TAIL_EXTRAPOLATION * min(tail_index, 2.0)))


def _get_gamma_quantile(level: float, mean: float, variance: float) -> float:
    return float(special.gammaincinv(mean**2 / variance, level) * variance / mean)


def build_leaderboard(results: CVResults) -> pd.DataFrame:
    """Return a row for each method, the blend and the baseline, the least loss first."""
    estimator = IntervalEstimator(results)
    y = results.y
    blend_losses = compute_losses(results.scores[BLEND], y)
    rows = {}
    for method, scores in results.scores.items():
        losses = compute_losses(scores, y)
        interval = np.array(estimator.estimate_loss(losses))
        if results.samples.n_classes:
            metric = "log_loss"
            secondary = {"error_rate": estimator.compute_mean(scores.argmax(axis=1) != y)}
        else:
            metric = "rmse"
            interval = np.sqrt(interval)
            secondary = {"mae": estimator.compute_mean(np.sqrt(losses))}
        is_method = method in results.tuning.settings
        rows[method] = {
            **dict(
                zip([metric, f"{metric}_low", f"{metric}_high"], interval.tolist(), strict=True)
            ),
            **secondary,
            "behind_blend": bool(estimator.estimate_difference(losses - blend_losses).low > 0),
            "share_of_blend": results.tuning.fractions.get(method, 0.0 if is_method else None),
            "setting": results.tuning.settings.get(method, ""),
        }
    leaderboard = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
    return leaderboard.sort_values(leaderboard.columns[0], kind="stable")


def is_better_than_constant(results: CVResults) -> bool:
    """Return whether the blend is clearly better than any prediction that ignores the features.

    The baseline is too easy to beat where classes are scarce: holding out a few of one class
    makes that class rarer in training.
    """
    y = results.y
    if results.samples.n_classes:
        weights = results.samples.weights[results.rows]
        constant_losses = -np.log(np.bincount(y, weights)[y] / weights.sum())
    else:
        constant_losses = compute_losses(results.scores[BASELINE], y)
    differences = constant_losses - compute_losses(results.scores[BLEND], y)
    estimator = IntervalEstimator(results)
    gain = estimator.estimate_difference(differences)
    # With a few very large groups, even a gain of most of the loss has a wide interval.
    return gain.low > 0 or gain.estimate > estimator.compute_mean(constant_losses) / 2
