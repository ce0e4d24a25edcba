"""The report's charts, as SVG data URLs. None holds a user's text, which stays in HTML.

They are drawn by a template, since Matplotlib would add over a second to every run of the command.
"""

import base64
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lib.linear import reliability
from lib.toolbox._reporting.templates import render_template
from lib.toolbox._selection.conformal import PredictionIntervals

_MAX_POINTS = 2000
_MAX_TICK_INTERVALS = 5
# The plotting area, in the coordinates of chart.svg.
_LEFT = 84
_RIGHT = 470
_TOP = 12
_BOTTOM = 270


class Axis(NamedTuple):
    """A linear scale from the range of `ticks` to the pixels from `start` to `stop`."""

    label: str
    ticks: np.ndarray
    start: int
    stop: int

    def to_pixels(self, values: Any) -> np.ndarray:
        """Return the coordinates of `values`."""
        return np.interp(values, self.ticks[[0, -1]], [self.start, self.stop]).round(1)

    def label_ticks(self) -> list[tuple[float, str]]:
        """Return each tick's coordinate and text."""
        labels = [f"{tick:,.12g}" for tick in self.ticks]
        return list(zip(self.to_pixels(self.ticks).tolist(), labels, strict=True))


def choose_ticks(low: float, high: float) -> np.ndarray:
    """Return evenly spaced round numbers that span `low` to `high`."""
    min_step = max(high - low, 1e-9 * abs(high)) / _MAX_TICK_INTERVALS or 1.0
    magnitude = 10.0 ** math.floor(math.log10(min_step))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= min_step)
    first = math.floor(low / step)
    return np.arange(first, max(math.ceil(high / step), first + 1) + 1) * step


def draw_calibration(probabilities: np.ndarray, outcomes: np.ndarray) -> str:
    """Draw how often an event happened, against the probability that it was given."""
    n_bins = int(np.clip(len(probabilities) // 40, 3, 10))
    predicted, observed, low, high = reliability(probabilities, outcomes, n_bins)
    error_bars = [("line", [x, x], ends) for x, *ends in zip(predicted, low, high, strict=True)]
    curve = [("line", predicted, observed), ("markers", predicted, observed)]
    series = [("reference", [0, 1], [0, 1]), *error_bars, *curve]
    return _draw_chart("Predicted probability", "Observed frequency", series)


def draw_residuals(
    predictions: np.ndarray,
    y: np.ndarray,
    intervals: PredictionIntervals,
    lower_bound: float | None,
) -> str:
    """Draw each held-out row's residual against its prediction, over the prediction interval."""
    shown = slice(None, None, 1 + len(y) // _MAX_POINTS)
    grid = np.linspace(predictions.min(), predictions.max(), 100)
    low, high = intervals.predict(grid).clip(lower_bound, np.inf).T - grid
    series = [
        ("band", np.append(grid, grid[::-1]), np.append(low, high[::-1])),
        ("reference", grid[[0, -1]], [0, 0]),
        ("scatter", predictions[shown], (y - predictions)[shown]),
    ]
    return _draw_chart("Prediction", "Actual minus prediction", series)


def draw_learning_curve(curve: pd.DataFrame, has_classes: bool) -> str:
    """Draw the held-out loss against the number of training rows."""
    losses = curve.loss if has_classes else np.sqrt(curve.loss)
    series = [
        ("invisible", [0], [0]),  # so that both axes start at zero
        ("line", curve.index, losses),
        ("markers", curve.index, losses),
    ]
    y_label = "Log loss" if has_classes else "Root mean squared error"
    return _draw_chart("Training rows", y_label, series)


def _draw_chart(x_label: str, y_label: str, series: Sequence[tuple[str, Any, Any]]) -> str:
    """Return the chart of `series`, each a style that chart.svg defines and its x and y values."""
    all_x = np.concatenate([x for _, x, _ in series])
    all_y = np.concatenate([y for _, _, y in series])
    x_axis = Axis(x_label, choose_ticks(all_x.min(), all_x.max()), _LEFT, _RIGHT)
    y_axis = Axis(y_label, choose_ticks(all_y.min(), all_y.max()), _BOTTOM, _TOP)
    polylines = [
        (style, np.column_stack([x_axis.to_pixels(x), y_axis.to_pixels(y)]).ravel().tolist())
        for style, x, y in series
    ]
    svg = render_template("chart.svg", x_axis=x_axis, y_axis=y_axis, polylines=polylines)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
