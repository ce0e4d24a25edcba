"""Emission distributions of a hidden Markov model: diagonal Gaussian and categorical."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._numerics.scaling import fit_standardization
from lib._validation.arrays import broadcast_finite_array
from lib._validation.parameters import check_number
from lib.bayes.markov._arrays import (
    Sequences,
    check_distributions,
    check_parameter,
    divide_by_counts,
    replace_unchecked,
    stack_sequences,
)

_RELATIVE_MIN_VARIANCE = 1e-3


def compute_min_variance(frames: np.ndarray) -> np.ndarray:
    """Return each feature's default variance floor, in that feature's own unit."""
    mean, scale = fit_standardization(frames)
    # A constant feature gets a floor far above its rounding error, so that it favors no state.
    magnitude = np.where(mean != 0, np.abs(mean), 1)
    return _RELATIVE_MIN_VARIANCE * np.where(np.isinf(scale), magnitude, scale) ** 2


@dataclass(frozen=True, eq=False)
class GaussianEmissions:
    """For each state, a Gaussian with diagonal covariance.

    A sequence has shape (n_frames, n_features).

    Parameters
    ----------
    means, variances : array-like of shape (n_states, n_features)
        The Gaussians' parameters.
    min_variance : float or array-like of shape (n_features,), optional
        A floor in training, without which a state could collapse onto one frame and give it
        infinite density. By default, a thousandth of each feature's variance in the training
        frames.

    Examples
    --------
    >>> from lib.bayes import HiddenMarkovModel
    >>> emissions = GaussianEmissions(means=[[0], [5]], variances=[[1], [1]])
    >>> model = HiddenMarkovModel([1, 0], [[0.5, 0.5], [0, 1]], emissions)
    >>> model.viterbi([[[0.2], [4.6], [5.1]]])[0].tolist()
    [0, 1, 1]
    """

    means: np.ndarray
    variances: np.ndarray
    min_variance: np.ndarray | None

    def __init__(
        self, means: ArrayLike, variances: ArrayLike, min_variance: ArrayLike | None = None
    ) -> None:
        means = check_parameter("means", means, 2)
        variances = check_parameter("variances", variances, 2)
        if min_variance is not None:
            min_variance = broadcast_finite_array("min_variance", min_variance, means.shape[1:])
            if min_variance.min() <= 0:
                raise ValueError(f"min_variance must be positive, not {min_variance.min():g}")
        if variances.shape != means.shape:
            raise ValueError(f"variances has shape {variances.shape}, not {means.shape}")
        if variances.min() < np.finfo(float).tiny:
            raise ValueError(f"variances must be positive, but holds {variances.min():g}")
        # A frozen dataclass rejects attribute assignment.
        vars(self).update(means=means, variances=variances, min_variance=min_variance)

    def __len__(self) -> int:
        return len(self.means)

    def _validate_sequences(self, sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
        """Return the stacked frames and the sequences' offsets."""
        frames, offsets = stack_sequences(sequences, 2)
        if frames.shape[1] != self.means.shape[1]:
            raise ValueError(f"frames have {frames.shape[1]} features, not {self.means.shape[1]}")
        return frames, offsets

    def _compute_log_densities(self, frames: np.ndarray) -> np.ndarray:
        log_densities = np.empty((len(frames), len(self)))
        log_normalizers = np.log(2 * np.pi * self.variances).sum(axis=1) / -2
        half_precisions = 0.5 / self.variances
        total = _fill_log_densities(
            frames, self.means, half_precisions, log_normalizers, log_densities
        )
        if not np.isfinite(total):
            raise FloatingPointError("A frame's distance from a mean overflowed; scale the frames")
        return log_densities

    def _run_m_step(self, frames: np.ndarray, gamma: np.ndarray) -> "GaussianEmissions":
        """Return the emissions fitted to `frames`, with the state posteriors `gamma` as weights."""
        occupancies = np.einsum("tj->j", gamma)[:, None]
        means = divide_by_counts(gamma.T @ frames, occupancies, self.means)
        squared_deviations = np.zeros_like(means)
        _add_squared_deviations(frames, means, gamma, squared_deviations)
        variances = divide_by_counts(squared_deviations, occupancies, self.variances)
        min_variance = self.min_variance
        if min_variance is None:
            min_variance = compute_min_variance(frames)
        variances = np.maximum(variances, min_variance)
        return replace_unchecked(self, means=means, variances=variances, min_variance=min_variance)


@dataclass(frozen=True, eq=False)
class DiscreteEmissions:
    """For each state, a categorical distribution over symbols numbered from 0.

    A sequence has shape (n_frames,).

    Parameters
    ----------
    probabilities : array-like of shape (n_states, n_symbols)
        Each row sums to 1.
    smoothing : float
        Added to every count in training, so that an unseen symbol stays possible.

    Examples
    --------
    >>> from lib.bayes import HiddenMarkovModel
    >>> emissions = DiscreteEmissions([[0.8, 0.2], [0.1, 0.9]])
    >>> model = HiddenMarkovModel([1, 0], [[0.5, 0.5], [0, 1]], emissions)
    >>> np.exp(model.log_likelihoods([[0], [1]])).round(2).tolist()
    [0.8, 0.2]
    """

    probabilities: np.ndarray
    smoothing: float

    def __init__(self, probabilities: ArrayLike, smoothing: float = 0.0) -> None:
        probabilities = check_distributions("probabilities", probabilities, 2)
        smoothing = check_number("smoothing", smoothing, 0, closed=True)
        vars(self).update(probabilities=probabilities, smoothing=smoothing)

    def __len__(self) -> int:
        return len(self.probabilities)

    def _validate_sequences(self, sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
        """Return the stacked symbols and the sequences' offsets."""
        symbols, offsets = stack_sequences(sequences, 1)
        max_symbol = self.probabilities.shape[1] - 1
        if symbols.min() < 0 or symbols.max() > max_symbol or (symbols % 1).any():
            raise ValueError(f"symbols must be integers from 0 to {max_symbol}")
        return symbols.astype(np.int64), offsets

    def _compute_log_densities(self, symbols: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities).T.take(symbols, axis=0)

    def _run_m_step(self, symbols: np.ndarray, gamma: np.ndarray) -> "DiscreteEmissions":
        """Return the emissions fitted to `symbols`, with the posteriors `gamma` as weights."""
        counts = np.full(self.probabilities.shape, self.smoothing)
        _add_symbol_counts(symbols, gamma, counts)
        totals = counts.sum(axis=1, keepdims=True)
        probabilities = divide_by_counts(counts, totals, self.probabilities)
        return replace_unchecked(self, probabilities=probabilities)


Emissions = GaussianEmissions | DiscreteEmissions


@jit
def _add_symbol_counts(symbols: np.ndarray, gamma: np.ndarray, counts: np.ndarray) -> None:
    for t in range(len(symbols)):
        for state in range(len(counts)):
            counts[state, symbols[t]] += gamma[t, state]


@jit
def _fill_log_densities(
    frames: np.ndarray,
    means: np.ndarray,
    half_precisions: np.ndarray,
    log_normalizers: np.ndarray,
    log_densities: np.ndarray,
) -> float:
    """Fill `log_densities`, and return their sum, which reveals an overflow in the same pass."""
    total = 0.0
    for t in range(len(frames)):
        for state in range(len(means)):
            exponent = 0.0
            for feature in range(frames.shape[1]):
                deviation = frames[t, feature] - means[state, feature]
                exponent += deviation * deviation * half_precisions[state, feature]
            log_densities[t, state] = log_normalizers[state] - exponent
            total += log_normalizers[state] - exponent
    return total


@jit
def _add_squared_deviations(
    frames: np.ndarray, means: np.ndarray, gamma: np.ndarray, sums: np.ndarray
) -> None:
    """Add weighted squares about the means. About zero, cancellation would lose small variances."""
    for t in range(len(frames)):
        for state in range(len(means)):
            weight = gamma[t, state]
            if weight > 0:
                for feature in range(frames.shape[1]):
                    deviation = frames[t, feature] - means[state, feature]
                    sums[state, feature] += weight * deviation * deviation
