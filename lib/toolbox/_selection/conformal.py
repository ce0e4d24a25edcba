"""Prediction intervals from out-of-fold residuals, by normalized conformal prediction."""

from dataclasses import dataclass

import numpy as np

COVERAGE = 0.9
_ROWS_PER_SCALE_BIN = 40
_ROWS_PER_QUANTILE_BIN = 150
_MAX_BINS = 12


@dataclass(frozen=True)
class PredictionIntervals:
    """The offsets of an interval's ends from the prediction, at some predictions, the `knots`."""

    knots: np.ndarray
    lower_offsets: np.ndarray
    upper_offsets: np.ndarray

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        """Return the lower and upper ends, with shape (n_rows, 2)."""
        offsets = [
            -_interpolate_widths(predictions, self.knots, -self.lower_offsets),
            _interpolate_widths(predictions, self.knots, self.upper_offsets),
        ]
        return predictions[:, None] + np.column_stack(offsets)


def fit_prediction_intervals(
    predictions: np.ndarray, y: np.ndarray, n_clusters: int
) -> PredictionIntervals:
    """Fit intervals whose width follows the size of the residuals along the predictions.

    The residuals are divided by their local scale. Their quantiles are then taken in wider bins,
    because a tail needs more rows than a scale does, and the shape may vary too. The rows
    form `n_clusters` independent groups or periods, and few of those call for a further quantile.
    """
    order = np.argsort(predictions, kind="stable")
    predictions = predictions[order]
    residuals = y[order] - predictions
    scale_bins = _split_rows(len(y), int(np.clip(len(y) // 6, 12, _ROWS_PER_SCALE_BIN)))
    knots = np.array([predictions[rows].mean() for rows in scale_bins])
    scales = np.array([np.abs(residuals[rows]).mean() for rows in scale_bins])
    if len(scales) > 2:  # a moving average, which keeps the ends
        scales[1:-1] = (scales[:-2] + 2 * scales[1:-1] + scales[2:]) / 4
    scales = np.maximum(scales, 0.01 * scales.mean() or 1e-300)
    normalized = residuals / _interpolate_widths(predictions, knots, scales)

    tail = (1 - COVERAGE) / 2 - 0.5 * (1 / n_clusters - 1 / len(y))
    quantile_bins = _split_rows(len(y), _ROWS_PER_QUANTILE_BIN)
    centers = [predictions[rows].mean() for rows in quantile_bins]
    lower, upper = np.transpose(
        [_find_conformal_ends(normalized[rows], tail) for rows in quantile_bins]
    )
    return PredictionIntervals(
        knots,
        np.minimum(np.interp(knots, centers, lower), 0) * scales,
        np.maximum(np.interp(knots, centers, upper), 0) * scales,
    )


def _split_rows(n_rows: int, rows_per_bin: int) -> list[np.ndarray]:
    return np.array_split(np.arange(n_rows), np.clip(n_rows // rows_per_bin, 1, _MAX_BINS))


def _find_conformal_ends(values: np.ndarray, tail: float) -> tuple[float, float]:
    rank = max(int(round(max(tail, 0.01) * (len(values) + 1), 9)), 1)
    values = np.sort(values)
    return values[rank - 1], values[-rank]


def _interpolate_widths(x: np.ndarray, knots: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Interpolate `widths`. Beyond the knots they follow their overall slope, upward only."""
    span = knots[-1] - knots[0]
    slope = (widths[-1] - widths[0]) / span if span > 0 else 0.0
    return np.interp(x, knots, widths) + np.maximum(slope * (x - x.clip(knots[0], knots[-1])), 0)
