"""Supervised encoders of categories and text, fitted to training rows alone.

An encoding that uses the target is cross-fitted: a training row's value comes from the other
folds, so that a learner sees values as noisy as those of new rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lib.text import word_bayes, word_information
from lib.toolbox._selection.samples import Features, Samples

_MAX_OUTPUTS = 8  # encoded columns for one feature, however many classes there are
_MISSING_LEVEL = -1e300
_N_WORDS = 40


@dataclass(frozen=True)
class CategoryEncoder:
    """One categorical column. Each array has a row for each level, and a last for a new level."""

    column: int
    levels: np.ndarray
    target_means: np.ndarray  # shrunk toward zero, the overall mean
    ranks: np.ndarray  # in order of target mean, so a tree's split picks a subset of the levels
    indicator_indices: np.ndarray  # -1 for a level that occurs once
    is_narrow: bool  # few enough levels for ranks in trees and for indicators in distances
    has_indicators: bool

    def find_levels(self, features: Features) -> np.ndarray:
        """Return each row's level index."""
        values = np.nan_to_num(features.X[:, self.column], nan=_MISSING_LEVEL)
        indices = self.levels.searchsorted(values).clip(max=len(self.levels) - 1)
        return np.where(self.levels[indices] == values, indices, len(self.levels))

    def make_indicators(self, level_indices: np.ndarray) -> np.ndarray:
        """Return the one-hot columns."""
        columns = np.arange(self.indicator_indices.max() + 1)
        return self.indicator_indices[level_indices, None] == columns


def get_encoding_targets(samples: Samples) -> np.ndarray:
    """Return the centered targets: the number, or indicators of the commonest classes."""
    targets = samples.targets
    if samples.n_classes:
        count = min(samples.n_classes - 1, _MAX_OUTPUTS) if samples.n_classes == 2 else _MAX_OUTPUTS
        targets = targets[:, np.argsort(-targets.sum(axis=0), kind="stable")[:count]]
    return targets - np.average(targets, axis=0, weights=samples.weights)


def fit_category_encoder(
    samples: Samples,
    column: int,
    targets: np.ndarray,
    folds: np.ndarray,
    max_narrow_levels: int,
    max_indicators: int,
) -> tuple[CategoryEncoder, np.ndarray | None]:
    """Return the encoder and, unless it is narrow, the training rows' cross-fitted means."""
    values = np.nan_to_num(samples.features.X[:, column], nan=_MISSING_LEVEL)
    levels, indices, counts = np.unique(values, return_inverse=True, return_counts=True)

    def compute_means(weights: np.ndarray) -> np.ndarray:
        return _compute_shrunk_means(indices, targets, weights, len(levels) + 1)

    means = compute_means(samples.weights)
    scores = means[:, 0]
    if targets.shape[1] > 1:  # the first principal component of the class frequencies
        scatter = (means[:-1].T * counts) @ means[:-1]
        scores = means @ np.linalg.eigh(scatter)[1][:, -1]
    is_recurring = np.append(counts > 1, False)
    encoder = CategoryEncoder(
        column=column,
        levels=levels,
        target_means=means,
        ranks=np.argsort(np.argsort(scores, kind="stable")).astype(float),
        indicator_indices=np.where(is_recurring, is_recurring.cumsum() - 1, -1),
        is_narrow=len(levels) <= max_narrow_levels,
        has_indicators=int(is_recurring.sum()) <= max_indicators,
    )
    if encoder.is_narrow:
        return encoder, None
    cross_fitted = np.empty_like(targets)
    for fold in np.unique(folds):
        is_held_out = folds == fold
        fold_means = compute_means(np.where(is_held_out, 0, samples.weights))
        cross_fitted[is_held_out] = fold_means[indices[is_held_out]]
    return encoder, cross_fitted


def _compute_shrunk_means(
    indices: np.ndarray, targets: np.ndarray, weights: np.ndarray, n_levels: int
) -> np.ndarray:
    """Return each level's posterior mean under a one-way random-effects model."""
    sizes = np.bincount(indices, weights, n_levels)[:, None]
    sums = np.column_stack([np.bincount(indices, weights * t, n_levels) for t in targets.T])
    total = weights @ targets**2
    between = np.sum(sums**2 / np.where(sizes > 0, sizes, 1), axis=0)
    level_count = np.count_nonzero(sizes)
    within_variance = (total - between) / max(np.count_nonzero(weights) - level_count, 1)
    level_variance = (between - level_count * within_variance) / max(weights.sum(), 1)
    prior_size = np.divide(
        within_variance, level_variance, out=np.full(len(total), np.inf), where=level_variance > 0
    )
    return sums / (sizes + prior_size.clip(0.05, 100))


@dataclass(frozen=True)
class TextEncoder:
    """One text column, as naive Bayes log odds and the counts of its most informative words."""

    column: int
    word_weights: np.ndarray
    word_indices: np.ndarray

    def transform(self, features: Features) -> np.ndarray:
        """Return the scores, then the word counts."""
        counts = _get_documents(features, self.column)
        return _stack_text_features(counts @ self.word_weights, counts[:, self.word_indices])


def fit_text_encoder(
    samples: Samples, column: int, targets: np.ndarray, folds: np.ndarray
) -> tuple[TextEncoder, np.ndarray]:
    """Return the encoder and the training rows' cross-fitted features."""
    counts = _get_documents(samples.features, column)
    topics = targets > (0 if samples.n_classes else np.quantile(targets, [0.2, 0.5, 0.8]))
    scores = np.zeros(topics.shape)
    for fold in np.unique(folds) if np.ptp(folds) else ():
        is_held_out = folds == fold
        scorer = word_bayes(counts[~is_held_out], topics[~is_held_out])
        scores[is_held_out] = counts[is_held_out] @ scorer.weights
    information = word_information(counts, topics).max(axis=1)
    word_indices = np.argsort(-information, kind="stable")[:_N_WORDS]
    encoder = TextEncoder(column, word_bayes(counts, topics).weights, word_indices)
    return encoder, _stack_text_features(scores, counts[:, word_indices])


def _get_documents(features: Features, column: int) -> sparse.csr_array:
    documents = features.documents[column]
    empty_index = documents.shape[0] - 1
    return documents[np.nan_to_num(features.X[:, column], nan=empty_index).astype(int)]


def _stack_text_features(scores: np.ndarray, word_counts: Any) -> np.ndarray:
    return np.hstack([scores, word_counts.toarray()])
