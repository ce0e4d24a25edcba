"""Imputation, scaling and encoding, fitted inside each fold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lib._numerics.scaling import Standardization, find_constant_columns, fit_standardization
from lib.toolbox._io.inference import CATEGORY, DATE, NUMBER, TEXT
from lib.toolbox._selection.encoders import (
    CategoryEncoder,
    TextEncoder,
    fit_category_encoder,
    fit_text_encoder,
    get_encoding_targets,
)
from lib.toolbox._selection.folds import N_FOLDS
from lib.toolbox._selection.samples import Features, Samples

MAX_NARROW_LEVELS = 40
CALENDAR_FIELDS = ("month", "weekday", "time of day")
_MAX_INDICATORS_PER_COLUMN = 400
_MAX_INDICATORS = 2000
_MAX_INDICATOR_CELLS = 40_000_000
_HEAVY_TAILED = 6.0  # kurtosis, of which a normal distribution has 3
_ROBUST_LIMIT = 6.0  # standard deviations
_STANDARD_LIMIT = 1e3


@dataclass(frozen=True)
class Preprocessor:
    """Everything learned from the training rows' features.

    The arrays describe the numeric block: numbers and dates, calendar fields, the target means of
    wide categories, and text features, in that order.
    """

    numeric_columns: np.ndarray
    date_columns: np.ndarray
    categories: list[CategoryEncoder]
    texts: list[TextEncoder]
    medians: np.ndarray
    has_missing: np.ndarray
    tail_widths: np.ndarray  # positive where the robust view takes the inverse hyperbolic sine
    standard_mean: np.ndarray
    standard_scale: np.ndarray
    robust_mean: np.ndarray
    robust_scale: np.ndarray

    def transform(self, features: Features) -> "Views":
        """Return the views of new rows."""
        level_indices = [encoder.find_levels(features) for encoder in self.categories]
        blocks = _get_numeric_blocks(features.X, self.numeric_columns, self.date_columns)
        for encoder, indices in zip(self.categories, level_indices, strict=True):
            if not encoder.is_narrow:
                blocks.append(encoder.target_means[indices])
        blocks += [encoder.transform(features) for encoder in self.texts]
        return Views(self, np.hstack(blocks), level_indices)


class Views:
    """The same rows as each kind of learner needs them. A view is computed on first use."""

    def __init__(
        self, preprocessor: Preprocessor, numbers: np.ndarray, level_indices: list[np.ndarray]
    ) -> None:
        self.preprocessor = preprocessor
        self._is_missing = np.isnan(numbers)
        is_constant = np.isinf(preprocessor.robust_scale)  # so that no rule splits on rounding
        self._imputed = np.where(self._is_missing | is_constant, preprocessor.medians, numbers)
        self._categories = list(zip(preprocessor.categories, level_indices, strict=True))

    @cached_property
    def ordinal(self) -> np.ndarray:
        """Numbers, then the ranks of narrow categories: for trees and naive Bayes.

        A missing value stays NaN only in a column that had some in training.
        """
        numbers = np.where(self._is_missing & self.preprocessor.has_missing, np.nan, self._imputed)
        ranks = [encoder.ranks[levels] for encoder, levels in self._categories if encoder.is_narrow]
        return _ensure_one_column(np.column_stack([numbers, *ranks]))

    @cached_property
    def standard(self) -> np.ndarray:
        """Standard scores, missing-value flags and indicators: for linear models."""
        state = self.preprocessor
        scores = Standardization(state.standard_mean, state.standard_scale).transform(self._imputed)
        encoded = [pair for pair in self._categories if pair[0].has_indicators]
        return self._append_indicators(scores.clip(-_STANDARD_LIMIT, _STANDARD_LIMIT), encoded)

    @cached_property
    def robust(self) -> np.ndarray:
        """The same with heavy tails compressed, so that no outlier dominates a distance."""
        state = self.preprocessor
        compressed = _compress_tails(self._imputed, state.medians, state.tail_widths)
        scores = Standardization(state.robust_mean, state.robust_scale).transform(compressed)
        encoded = [pair for pair in self._categories if pair[0].is_narrow]
        return self._append_indicators(scores.clip(-_ROBUST_LIMIT, _ROBUST_LIMIT), encoded)

    def _append_indicators(
        self, scores: np.ndarray, categories: list[tuple[CategoryEncoder, np.ndarray]]
    ) -> np.ndarray:
        flags = self._is_missing[:, self.preprocessor.has_missing]
        indicators = [encoder.make_indicators(levels) for encoder, levels in categories]
        return _ensure_one_column(np.hstack([scores, flags, *indicators]))


def fit_preprocessor(samples: Samples, units: np.ndarray) -> Views:
    """Return the views of the training `samples`, which hold the fitted `Preprocessor`."""
    features = samples.features
    types = np.array(samples.column_types)
    numeric_columns = np.flatnonzero((types == NUMBER) | (types == DATE))
    date_columns = np.flatnonzero(types == DATE)
    blocks = _get_numeric_blocks(features.X, numeric_columns, date_columns)
    is_linear_term = [True] * sum(block.shape[1] for block in blocks)

    targets = get_encoding_targets(samples)
    folds = np.unique(units, return_inverse=True)[1] % N_FOLDS
    category_columns = np.flatnonzero(types == CATEGORY).tolist()
    budget = min(_MAX_INDICATORS, _MAX_INDICATOR_CELLS // len(folds))
    budget = int(np.clip(budget // max(len(category_columns), 1), 3, _MAX_INDICATORS_PER_COLUMN))
    categories = []
    for column in category_columns:
        encoder, means = fit_category_encoder(
            samples, column, targets, folds, min(budget, MAX_NARROW_LEVELS), budget
        )
        categories.append(encoder)
        if means is not None:
            blocks.append(means)
            # Beside indicators, a cross-fitted mean would reveal a row's own residual.
            is_linear_term += [not encoder.has_indicators] * means.shape[1]
    texts = []
    for column in np.flatnonzero(types == TEXT).tolist():
        text_encoder, text_features = fit_text_encoder(samples, column, targets, folds)
        texts.append(text_encoder)
        blocks.append(text_features)
        is_linear_term += [True] * text_features.shape[1]

    numbers = np.hstack(blocks)
    is_missing = np.isnan(numbers)
    is_empty = is_missing.all(axis=0)
    medians = (np.nanmedian if is_missing.any() else np.median)(np.where(is_empty, 0, numbers), 0)
    imputed = np.where(is_missing, medians, numbers)
    standard = fit_standardization(imputed, samples.weights)
    tail_widths = _find_tail_widths(imputed, medians, standard)
    robust = fit_standardization(_compress_tails(imputed, medians, tail_widths), samples.weights)
    preprocessor = Preprocessor(
        numeric_columns=numeric_columns,
        date_columns=date_columns,
        categories=categories,
        texts=texts,
        medians=medians,
        has_missing=is_missing.any(axis=0) & ~is_empty,
        tail_widths=tail_widths,
        standard_mean=standard.mean,
        standard_scale=np.where(is_linear_term, standard.scale, np.inf),
        robust_mean=robust.mean,
        robust_scale=np.where(find_constant_columns(imputed), np.inf, robust.scale),
    )
    return Views(preprocessor, numbers, [encoder.find_levels(features) for encoder in categories])


def _get_numeric_blocks(
    X: np.ndarray, numeric_columns: np.ndarray, date_columns: np.ndarray
) -> list[np.ndarray]:
    """Return the numeric columns, and then a block for each of `CALENDAR_FIELDS`."""
    days = X[:, date_columns]
    whole_days = np.floor(days)
    months = np.nan_to_num(whole_days).astype("datetime64[D]").astype("datetime64[M]").astype(int)
    months = np.where(np.isnan(days), np.nan, months % 12 + 1)
    return [X[:, numeric_columns], months, (whole_days + 3) % 7, np.round(days % 1, 6)]


def _find_tail_widths(X: np.ndarray, medians: np.ndarray, standard: Standardization) -> np.ndarray:
    """Return the median nonzero deviation of each heavy-tailed column, and 0 for the others."""
    kurtosis = np.mean(np.square(np.square(standard.transform(X))), axis=0)
    widths = np.zeros(X.shape[1])
    for column in np.flatnonzero(kurtosis > _HEAVY_TAILED):
        deviations = np.abs(X[:, column] - medians[column])
        widths[column] = np.median(deviations[deviations > 0])
    return widths


def _compress_tails(X: np.ndarray, medians: np.ndarray, widths: np.ndarray) -> np.ndarray:
    columns = np.flatnonzero(widths)
    compressed = X.copy()
    compressed[:, columns] = np.arcsinh((X[:, columns] - medians[columns]) / widths[columns])
    return compressed


def _ensure_one_column(view: np.ndarray) -> np.ndarray:
    """Return `view` in C order, with a column of zeros if it has none, since learners need one."""
    return np.ascontiguousarray(view) if view.shape[1] else np.zeros((len(view), 1))
