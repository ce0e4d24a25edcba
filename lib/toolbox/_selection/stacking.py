"""Stacking: non-negative weights for models' scores, fitted to held-out rows.

With one model and the baseline, the same fit calibrates that model.
"""

import numpy as np
from scipy import linalg, optimize

from lib._jit import jit

_MAX_NEWTON_STEPS = 30


def fit_stacking_weights(
    scores: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray,
    prior_mean: np.ndarray,
    prior_precision: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Return the non-negative weights of greatest posterior density, and their summed loss.

    `scores` has shape (n_models, n_rows, n_outputs), and the last model is the baseline. Each
    weight has a normal prior.
    """
    if scores.shape[2] == 1:
        return _fit_least_squares(scores[..., 0], y, sample_weight, prior_mean, prior_precision)
    # Platt's targets: of a class seen n times, the next sample may still be the exception.
    n_classes = scores.shape[2]
    label_smoothing = 2 / n_classes / (np.bincount(y, minlength=n_classes) + 2)[y]
    scores_by_row = np.ascontiguousarray(scores.transpose(1, 0, 2))

    def evaluate_objective(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the penalized log loss at `weights`, with its gradient and Hessian."""
        deviation = weights - prior_mean
        gradient = prior_precision * deviation
        hessian = np.diag(prior_precision)
        penalty = gradient @ deviation / 2
        log_loss = _accumulate_log_loss(
            scores_by_row, y, sample_weight, label_smoothing, weights, gradient, hessian
        )
        return penalty + log_loss, gradient, hessian

    weights = prior_mean
    loss, gradient, hessian = evaluate_objective(weights)
    for _ in range(_MAX_NEWTON_STEPS):
        step = _minimize_quadratic(hessian, hessian @ weights - gradient) - weights
        if -gradient @ step < 1e-3:
            break
        while (trial := evaluate_objective(weights + step))[0] > loss and np.abs(step).max() > 1e-9:
            step /= 2
        weights = weights + step
        loss, gradient, hessian = trial
    return weights, loss


def _fit_least_squares(
    scores: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray,
    prior_mean: np.ndarray,
    prior_precision: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Fit the other models to the residuals of the baseline, whose weight stays 1."""
    residuals = y - scores[-1]
    row_scale = np.sqrt(sample_weight) / (np.abs(residuals).max() or 1)
    residuals = residuals * row_scale
    regressors = scores[:-1] * row_scale
    noise_variance = np.mean((regressors - residuals) ** 2, axis=1).min() + 1e-12
    precision = noise_variance * prior_precision[:-1]
    weights = _minimize_quadratic(
        regressors @ regressors.T + np.diag(precision),
        regressors @ residuals + precision * prior_mean[:-1],
    )
    return np.append(weights, 1), float(np.sum((weights @ regressors - residuals) ** 2))


def _minimize_quadratic(hessian: np.ndarray, linear_term: np.ndarray) -> np.ndarray:
    """Return the w >= 0 that minimizes ``w' hessian w / 2 - linear_term' w``."""
    hessian = hessian + 1e-12 * np.diag(hessian.diagonal())
    unconstrained = np.linalg.solve(hessian, linear_term)
    if unconstrained.min() >= 0:
        return unconstrained
    factor = np.linalg.cholesky(hessian)
    return optimize.nnls(factor.T, linalg.solve_triangular(factor, linear_term, lower=True))[0]


@jit(allocates=True)
def _accumulate_log_loss(
    scores: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray,
    label_smoothing: np.ndarray,
    weights: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> float:
    """Return the summed loss against smoothed labels, and add its derivatives in place."""
    n_rows, n_models, n_classes = scores.shape
    odds = np.empty(n_classes)
    expected_scores = np.empty(n_models)
    loss = 0.0
    for i in range(n_rows):
        row = scores[i]
        max_score = -np.inf
        for c in range(n_classes):
            odds[c] = 0.0
            for a in range(n_models):
                odds[c] += weights[a] * row[a, c]
            max_score = max(max_score, odds[c])
        total = 0.0
        for c in range(n_classes):
            odds[c] = np.exp(odds[c] - max_score)
            total += odds[c]
        loss += sample_weight[i] * (max_score + np.log(total))
        off_target = label_smoothing[i] / (n_classes - 1)
        for a in range(n_models):
            weighted_sum = 0.0
            plain_sum = 0.0
            for c in range(n_classes):
                weighted_sum += odds[c] * row[a, c]
                plain_sum += row[a, c]
            expected_scores[a] = weighted_sum / total
            target = (1 - label_smoothing[i] - off_target) * row[a, y[i]] + off_target * plain_sum
            loss -= sample_weight[i] * weights[a] * target
            gradient[a] += sample_weight[i] * (expected_scores[a] - target)
            for b in range(a + 1):
                covariance = 0.0
                for c in range(n_classes):
                    deviation = row[a, c] - expected_scores[a]
                    covariance += odds[c] * deviation * (row[b, c] - expected_scores[b])
                hessian[a, b] += sample_weight[i] * covariance / total
                hessian[b, a] = hessian[a, b]
    return loss
