"""The direction of each column's effect: partial dependence, and a linear model's coefficients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from lib.parallel import Map
from lib.toolbox._io.columns import ColumnSchema
from lib.toolbox._io.inference import CATEGORY, TEXT
from lib.toolbox._reporting.formatting import format_number, format_score, format_value
from lib.toolbox._selection.blend import Blend
from lib.toolbox._selection.cross_validation import CVResults
from lib.toolbox._selection.predictors import LinearPredictor
from lib.toolbox._selection.preprocessing import CALENDAR_FIELDS, Preprocessor
from lib.toolbox._selection.samples import TableEncoder

_BACKGROUND_ROWS = 60
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_MAX_LEVELS = 10
_TURN = 0.2  # of the curve's range, by which it must go back to count as turning


def describe_effect(
    results: CVResults,
    blend: Blend,
    column: int,
    duplicates: Sequence[int],
    encoder: TableEncoder,
    schema: ColumnSchema,
    labels: Sequence[str],
    positive: int,
    run: Map,
) -> str:
    """Return how the mean prediction moves as `column` is set to its typical values in turn.

    `duplicates` includes `column`. With more than two class `labels`, it describes the class that
    moves most.
    """
    samples = results.samples
    values = samples.features.X[:, column]
    values = values[~np.isnan(values)]
    if samples.column_types[column] == TEXT:
        return _describe_words(blend, column, encoder, samples.n_classes)
    is_category = samples.column_types[column] == CATEGORY
    if is_category:
        levels, counts = np.unique(values, return_counts=True)
        grid = levels[np.argsort(-counts, kind="stable")[:_MAX_LEVELS]]
    else:
        grid = np.unique(np.quantile(values, _QUANTILES, method="nearest"))
        grid = grid if len(grid) > 1 else np.unique([values.min(), values.max()])
    if len(grid) == 1:
        grid = np.append(np.nan, grid)
        is_category = True
    background = samples.features.take(results.plan.row_order[:_BACKGROUND_ROWS])
    X = np.tile(background.X, (len(grid), 1))
    # Duplicates move along, or the rows would be unlike any real one.
    donors = find_rows_with_values(samples.features.X[:, column], grid)
    X[:, duplicates] = samples.features.X[donors][:, duplicates].repeat(len(background.X), axis=0)
    scores = blend.predict_scores(background._replace(X=X), run)
    outputs = softmax(scores, axis=1) if samples.n_classes else scores
    curves = outputs.reshape(len(grid), len(background.X), -1).mean(axis=1)
    output = positive if samples.n_classes == 2 else np.ptp(curves, axis=0).argmax()
    curve = curves[:, output]

    def describe_point(index: int | np.integer) -> str:
        prediction = f"{curve[index]:.0%}" if samples.n_classes else format_score(curve[index])
        return f"{prediction} at {format_value(grid[index], schema, encoder.levels[column])}"

    subject = f"The probability of {labels[output]}" if samples.n_classes else "The prediction"
    if is_category:
        lowest = describe_point(curve.argmin())
        return f"{subject} runs from {lowest} to {describe_point(curve.argmax())}."
    margin = _TURN * np.ptp(curve)
    for verbs, turn in [(("rises", "falls"), curve.argmax()), (("falls", "rises"), curve.argmin())]:
        if min(abs(curve[turn] - curve[0]), abs(curve[turn] - curve[-1])) > margin:
            return (
                f"{subject} {verbs[0]} from {describe_point(0)} to {describe_point(turn)}, then "
                f"{verbs[1]} to {describe_point(-1)}."
            )
    verb = "rises" if curve[-1] > curve[0] else "falls"
    return f"{subject} {verb} from {describe_point(0)} to {describe_point(-1)}."


def find_rows_with_values(column: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the index of a row for each of `values`, which `column` must contain."""
    order = np.argsort(column, kind="stable")
    return order[column[order].searchsorted(values).clip(max=len(column) - 1)]


def _describe_words(blend: Blend, column: int, encoder: TableEncoder, n_classes: int) -> str:
    text = next(text for text in blend.preprocessor.texts if text.column == column)
    words = np.array(encoder.levels[column])[text.word_indices[:12]]
    if n_classes:
        return f"Its most informative words are {', '.join(words[:8])}."
    weights = text.word_weights[text.word_indices[:12]].mean(axis=1)
    raising = ", ".join(words[weights > 0][:4]) or "no word"
    lowering = ", ".join(words[weights < 0][:4]) or "no word"
    return f"The prediction rises with {raising}, and falls with {lowering}."


def tabulate_coefficients(
    results: CVResults, encoder: TableEncoder, labels: Sequence[str], positive: int, run: Map
) -> pd.DataFrame | None:
    """Return the tuned and calibrated linear model in the columns' own units, if it was tried.

    There is one column for a number or for the log odds of the `positive` class of two, and
    otherwise one for each class's score.
    """
    if "linear" not in results.tuning.settings:
        return None
    blend = results.refit_blend(results.plan.row_order, run, "linear")
    if not blend.predictors or not isinstance(predictor := blend.predictors[0], LinearPredictor):
        return None
    state = blend.preprocessor
    names, mean, scale = _describe_terms(state, encoder, predictor.is_robust)
    transform = blend.target_transform
    weight, baseline_weight = blend.weights
    factor = weight * transform.scale
    coefficients = factor * predictor.coefficients[: len(names)] / scale[:, None]
    intercepts = factor * predictor.intercepts - mean @ coefficients
    intercepts += (baseline_weight - (weight if labels else 0)) * transform.baseline
    table = np.vstack([intercepts, coefficients[np.isfinite(scale)]])
    index = pd.Index(["(intercept)", *np.array(names, object)[np.isfinite(scale)]], name="term")
    if len(labels) == 2:
        return pd.DataFrame({"coefficient": table[:, positive] - table[:, 1 - positive]}, index)
    return pd.DataFrame(table, index, list(labels) or ["coefficient"])


def _describe_terms(
    state: Preprocessor, encoder: TableEncoder, is_robust: bool
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the name, mean and scale of each column of the robust or the standard view."""
    names = [
        encoder.names[j] + (" (days since 1970)" if j in state.date_columns else "")
        for j in state.numeric_columns
    ]
    names += [
        f"{encoder.names[j]} ({field})" for field in CALENDAR_FIELDS for j in state.date_columns
    ]
    for category in state.categories:
        count = 0 if category.is_narrow else category.target_means.shape[1]
        names += [f"{encoder.names[category.column]} (target mean {i + 1})" for i in range(count)]
    for text in state.texts:
        name = encoder.names[text.column]
        names += [f"{name} (word score {i + 1})" for i in range(text.word_weights.shape[1])]
        names += [f"{name} (count of {encoder.levels[text.column][i]})" for i in text.word_indices]
    indicators = [f"{name} is missing" for name in np.array(names, object)[state.has_missing]]
    for category in state.categories:
        if category.is_narrow if is_robust else category.has_indicators:
            levels = encoder.levels[category.column]
            for level in category.levels[category.indicator_indices[:-1] >= 0]:
                label = "missing" if level < -1e299 else levels[int(level)] if levels else level
                indicators.append(f"{encoder.names[category.column]} = {label}")
    for j in np.flatnonzero(state.tail_widths) if is_robust else ():
        median = format_number(state.medians[j])
        names[j] = f"asinh(({names[j]} − {median}) / {format_number(state.tail_widths[j])})"
    mean = state.robust_mean if is_robust else state.standard_mean
    scale = state.robust_scale if is_robust else state.standard_scale
    padding = np.zeros(len(indicators))
    return names + indicators, np.append(mean, padding), np.append(scale, padding + 1)
