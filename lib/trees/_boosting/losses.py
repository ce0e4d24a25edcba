"""The loss functions of gradient boosting. Scores have shape (trees per stage, n_samples)."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from lib._jit import jit
from lib._numerics.exponential import compute_exp
from lib._numerics.float_bits import compute_log
from lib.trees._boosting.quantiles import compute_group_quantiles, compute_quantile
from lib.trees._inputs import TrainingSet

_MAX_STEP = 4.0  # in log odds; a confident mistake would otherwise ask for an unbounded step
_MIN_PROBABILITY = 1e-12
_MAX_EXPONENT = 300.0
_ROWS_PER_CHUNK = 512  # whose scores stay in the cache between passes over the classes


class LossTerms(NamedTuple):
    """Each sample's loss, on scikit-learn's scale, and its derivatives for each score."""

    losses: np.ndarray
    negative_gradients: np.ndarray
    hessians: np.ndarray  # they start at 1, where the regression losses leave them


class Loss:
    """A loss. If it `refits_leaves`, a Newton step does not minimize it within a leaf."""

    refits_leaves = False

    def fit_baseline(self, data: TrainingSet) -> np.ndarray:
        """Return the best constant scores."""
        raise NotImplementedError

    def write_terms(self, data: TrainingSet, scores: np.ndarray, terms: LossTerms) -> None:
        """Write the loss and its derivatives at `scores`."""
        raise NotImplementedError

    def fit_leaves(
        self, residuals: np.ndarray, weights: np.ndarray, leaves: np.ndarray, n_nodes: int
    ) -> np.ndarray:
        """Return the value of each node as a leaf, given each residual's leaf."""
        raise NotImplementedError

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return the probabilities, of shape (n_classes, n_samples)."""
        raise NotImplementedError


class SquaredError(Loss):
    """The squared residual."""

    def fit_baseline(self, data: TrainingSet) -> np.ndarray:
        """Return the mean of `y`."""
        return np.array([np.average(data.y, weights=data.weights)])

    def write_terms(self, data: TrainingSet, scores: np.ndarray, terms: LossTerms) -> None:
        """Write the squared residuals, and the derivatives of half of them."""
        residuals = terms.negative_gradients[0]
        np.subtract(data.y, scores[0], out=residuals)
        np.square(residuals, out=terms.losses)


class QuantileLoss(Loss):
    """The pinball loss times `scale`. With a `quantile` of 0.5 and `scale` 2, absolute error."""

    refits_leaves = True

    def __init__(self, quantile: float, scale: float = 1.0) -> None:
        self._quantile = quantile
        self._scale = scale

    def fit_baseline(self, data: TrainingSet) -> np.ndarray:
        """Return the quantile of `y`."""
        return np.array([compute_quantile(data.y, data.weights, self._quantile)])

    def write_terms(self, data: TrainingSet, scores: np.ndarray, terms: LossTerms) -> None:
        """Write the losses and the negative gradients."""
        residuals = data.y - scores[0]
        negative_gradients = self._scale * (self._quantile - (residuals < 0))
        # Exact fits get no gradient, or a target that is mostly one value would never be split.
        negative_gradients[residuals == 0] = 0
        terms.negative_gradients[0] = negative_gradients
        terms.losses[:] = negative_gradients * residuals

    def fit_leaves(
        self, residuals: np.ndarray, weights: np.ndarray, leaves: np.ndarray, n_nodes: int
    ) -> np.ndarray:
        """Return the quantile of each leaf's `residuals`."""
        return compute_group_quantiles(residuals, weights, leaves, n_nodes, self._quantile)


class HuberLoss(Loss):
    """Squared error up to the `quantile` of the absolute residuals, and linear beyond it."""

    refits_leaves = True

    def __init__(self, quantile: float) -> None:
        self._quantile = quantile
        self._delta = 0.0

    def fit_baseline(self, data: TrainingSet) -> np.ndarray:
        """Return the median of `y`."""
        return np.array([compute_quantile(data.y, data.weights, 0.5)])

    def write_terms(self, data: TrainingSet, scores: np.ndarray, terms: LossTerms) -> None:
        """Write the losses and the negative gradients, and set the transition point."""
        residuals = data.y - scores[0]
        errors = np.abs(residuals)
        self._delta = compute_quantile(errors, data.weights, self._quantile)
        if not self._delta:  # most fits are exact, and every gradient would be clipped to zero
            self._delta = compute_quantile(errors, data.weights * (errors > 0), self._quantile)
        clipped = residuals.clip(-self._delta, self._delta)
        terms.negative_gradients[0] = clipped
        terms.losses[:] = clipped * (residuals - clipped / 2)

    def fit_leaves(
        self, residuals: np.ndarray, weights: np.ndarray, leaves: np.ndarray, n_nodes: int
    ) -> np.ndarray:
        """Return Friedman's one-step estimate from each leaf's median."""
        medians = compute_group_quantiles(residuals, weights, leaves, n_nodes, 0.5)
        deviations = (residuals - medians[leaves]).clip(-self._delta, self._delta)
        totals = np.bincount(leaves, weights, n_nodes)
        totals[totals == 0] = 1
        return medians + np.bincount(leaves, weights * deviations, n_nodes) / totals


class LogLoss(Loss):
    """Cross-entropy, with one score for two classes and otherwise one for each class."""

    def fit_baseline(self, data: TrainingSet) -> np.ndarray:
        """Return the log odds, or the log probabilities, of the classes."""
        priors = np.bincount(data.y, data.weights) / data.weights.sum()
        log_priors = np.log(priors.clip(_MIN_PROBABILITY))
        return log_priors[1:] - log_priors[0] if data.n_classes == 2 else log_priors

    def write_terms(self, data: TrainingSet, scores: np.ndarray, terms: LossTerms) -> None:
        """Write `terms`. For two classes the loss is the deviance, twice the cross-entropy."""
        write_terms = _write_binomial_terms if len(scores) == 1 else _write_multinomial_terms
        write_terms(data.y, scores, *terms)

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return the logistic function, or the softmax, of `scores`."""
        if len(scores) == 1:
            return expit(np.vstack([-scores, scores]))
        # SciPy's softmax costs more than a small tree.
        exponentials = np.exp(scores - scores.max(axis=0))
        return exponentials / exponentials.sum(axis=0)


class ExponentialLoss(LogLoss):
    """AdaBoost's loss for two classes. The score is half the log odds."""

    def fit_baseline(self, data: TrainingSet) -> np.ndarray:
        """Return half the log odds of the classes."""
        if data.n_classes != 2:
            raise ValueError(f"loss='exponential' needs 2 classes, not {data.n_classes}")
        return super().fit_baseline(data) / 2

    def write_terms(self, data: TrainingSet, scores: np.ndarray, terms: LossTerms) -> None:
        """Write the exponential loss and its derivatives."""
        signs = 2.0 * data.y - 1
        losses = np.exp((-signs * scores[0]).clip(-_MAX_EXPONENT, _MAX_EXPONENT))
        terms.losses[:] = losses
        terms.negative_gradients[0] = signs * losses
        terms.hessians[0] = losses

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return the logistic function of twice the `scores`."""
        return super().compute_probabilities(2 * scores)


@jit(inline=True)
def _compute_hessian(residual: float) -> float:
    """Return p (1 - p), raised so that the Newton step of a `residual` is bounded."""
    error = abs(residual)
    return error * max(1 - error, 1 / _MAX_STEP) + _MIN_PROBABILITY


@jit
def _write_binomial_terms(
    y: np.ndarray,
    scores: np.ndarray,
    losses: np.ndarray,
    residuals: np.ndarray,
    hessians: np.ndarray,
) -> None:
    for i in range(len(y)):
        sign = 1.0 if y[i] else -1.0
        odds_against = compute_exp(-sign * scores[0, i])
        losses[i] = 2 * compute_log(1 + odds_against)
        residuals[0, i] = sign * odds_against / (1 + odds_against)
        hessians[0, i] = _compute_hessian(residuals[0, i])


@jit
def _write_multinomial_terms(
    y: np.ndarray,
    scores: np.ndarray,
    losses: np.ndarray,
    residuals: np.ndarray,
    hessians: np.ndarray,
) -> None:
    """Write the terms of the softmax. Every inner loop runs along the rows, and vectorizes."""
    for first_row in range(0, len(y), _ROWS_PER_CHUNK):
        rows = range(np.uint64(first_row), np.uint64(min(first_row + _ROWS_PER_CHUNK, len(y))))
        # Until the last passes, `losses` holds the sum of the odds against the true class.
        true_scores = hessians[0]
        for i in rows:
            true_scores[i] = scores[y[i], i]
            losses[i] = 0.0
        for k in range(len(scores)):
            for i in rows:
                residuals[k, i] = compute_exp(scores[k, i] - true_scores[i])
                losses[i] += residuals[k, i]
        for k in range(len(scores)):
            for i in rows:
                residuals[k, i] = (1.0 if y[i] == k else 0.0) - residuals[k, i] / losses[i]
                hessians[k, i] = _compute_hessian(residuals[k, i])
        for i in rows:
            losses[i] = compute_log(losses[i])
