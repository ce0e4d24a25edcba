"""Each prediction's main reasons: the columns that move it most from a typical row's."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from lib.parallel import Map
from lib.toolbox._io.columns import ColumnSchema
from lib.toolbox._io.inference import CATEGORY, TEXT
from lib.toolbox._reporting.formatting import format_score, format_value
from lib.toolbox._reporting.inspection import predict_with_replacements
from lib.toolbox._selection.routing import RoutedModel
from lib.toolbox._selection.samples import Features, Samples, TableEncoder

N_REASONS = 3
_MAX_COLUMNS = 6
_NEGLIGIBLE = 0.05  # of the largest effect on the same row


@dataclass(frozen=True)
class Explainer:
    """The most important columns, each with its duplicates, and a typical value of every column."""

    column_groups: list[list[int]]
    typical_row: np.ndarray

    def explain_predictions(
        self,
        model: RoutedModel,
        features: Features,
        scores: np.ndarray,
        predicted: np.ndarray | None,
        encoder: TableEncoder,
        schemas: list[ColumnSchema],
        run: Map,
    ) -> np.ndarray:
        """Return `N_REASONS` strings for each row, the strongest first.

        An effect is the prediction minus what it would be with a typical value in that column. For
        classes it is the factor on the odds of the `predicted` class.
        """
        n_rows = len(scores)
        replaced = np.empty((len(self.column_groups), *scores.shape))
        for route, rows in model.assign_rows(features):
            groups_scores = predict_with_replacements(
                route.blend, features.take(rows), self.column_groups, self.typical_row, run
            )
            for index, group_scores in enumerate(groups_scores):
                replaced[index, rows] = group_scores
        if predicted is None:
            effects = (scores - replaced)[..., 0].T
        else:
            effects = (_get_log_odds(scores, predicted) - _get_log_odds(replaced, predicted)).T
        strengths = np.abs(effects)
        rounding = 1e-6 * np.abs(scores).max(axis=1, keepdims=True)
        is_shown = (
            strengths > _NEGLIGIBLE * strengths.max(axis=1, keepdims=True, initial=0) + rounding
        )

        reasons = np.full((n_rows, N_REASONS), "", object)
        order = np.argsort(-strengths, axis=1, kind="stable")[:, :N_REASONS]
        for row, rank in zip(*np.take_along_axis(is_shown, order, 1).nonzero(), strict=True):
            effect = effects[row, order[row, rank]]
            column = self.column_groups[order[row, rank]][0]
            cause = encoder.names[column]
            if encoder.column_types[column] != TEXT:
                value = features.X[row, column]
                cause += f" = {format_value(value, schemas[column], encoder.levels[column])}"
            reasons[row, rank] = f"{cause} ({_format_effect(effect, predicted is not None)})"
        return reasons


def build_explainer(
    samples: Samples, column_groups: list[list[int]], key_column: int | None
) -> Explainer:
    """Return the explainer of the first `column_groups`, and of a group's key if one is used.

    A typical value is the median or the commonest level. Text and the key are compared with none.
    """
    column_groups = [group for group in column_groups if group != [key_column]][:_MAX_COLUMNS]
    X = samples.features.X
    typical_row = np.full(X.shape[1], np.nan)
    for group in column_groups:
        values = X[~np.isnan(X[:, group[0]]), group[0]]
        if samples.column_types[group[0]] == TEXT or not len(values):
            continue
        levels, counts = np.unique(values, return_counts=True)
        is_category = samples.column_types[group[0]] == CATEGORY
        typical = (
            levels[counts.argmax()] if is_category else np.quantile(values, 0.5, method="lower")
        )
        typical_row[group] = X[np.argmax(X[:, group[0]] == typical), group]
    return Explainer(column_groups + ([] if key_column is None else [[key_column]]), typical_row)


def _get_log_odds(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each row's log odds of its entry in `classes`. The last axis is the class."""
    is_own = classes[:, None] == np.arange(scores.shape[-1])
    return scores[..., is_own] - logsumexp(np.where(is_own, -np.inf, scores), axis=-1)


def _format_effect(effect: float, is_log_odds: bool) -> str:
    if is_log_odds:
        return f"odds {'×' if effect >= 0 else '÷'}{format_score(np.exp(abs(effect)))}"
    return f"{'+' if effect >= 0 else '−'}{format_score(abs(effect))}"
