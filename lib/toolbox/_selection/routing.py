"""The fitted model: one blend for each kind of new row, and the rule that picks among them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lib.parallel import Map
from lib.toolbox._selection.blend import Blend, clip_scores
from lib.toolbox._selection.conformal import PredictionIntervals
from lib.toolbox._selection.samples import Features

#: The scenarios, in the order in which a row is offered to them.
WITHOUT_COLUMNS = "without columns"
KNOWN_GROUPS = "known groups"
SAME_PERIOD = "same period"
CAUTIOUS = "cautious"  # a new group and a later time, where those matter
SCENARIOS = (WITHOUT_COLUMNS, KNOWN_GROUPS, SAME_PERIOD, CAUTIOUS)


@dataclass(frozen=True)
class RowFilter:
    """The new rows to which a scenario applies.

    `values` holds each column's missing fraction in training for `WITHOUT_COLUMNS`, the training
    levels for `KNOWN_GROUPS`, and the last training time for `SAME_PERIOD`. If time is only the
    order of the rows, that scenario has no column and no new row.
    """

    scenario: str
    columns: np.ndarray
    values: np.ndarray

    def select_rows(self, features: Features) -> np.ndarray:
        """Return a mask of the rows that match."""
        cells = features.X[:, self.columns]
        if self.scenario == WITHOUT_COLUMNS:
            # Where training rows had missing values too, a missing value is evidence.
            is_absent = (self.values == 0) | np.isin(self.columns, features.absent_columns)
            return np.any(np.isnan(cells) & is_absent, axis=1)
        if self.scenario == KNOWN_GROUPS:
            return np.isin(cells[:, 0], self.values)
        if self.scenario == SAME_PERIOD:
            return np.any(cells <= self.values, axis=1)
        return np.ones(len(cells), bool)


@dataclass(frozen=True)
class Route:
    """A blend, the rows that it predicts, and for regression its prediction intervals."""

    row_filter: RowFilter
    blend: Blend
    intervals: PredictionIntervals | None


@dataclass(frozen=True)
class RoutedModel:
    """Predicts each row by the first of `routes` that matches it. The last matches every row."""

    routes: list[Route]

    def assign_rows(self, features: Features) -> Iterator[tuple[Route, np.ndarray]]:
        """Yield each route that has rows, with their indices."""
        is_unassigned = np.ones(len(features.X), bool)
        for route in self.routes:
            rows = np.flatnonzero(route.row_filter.select_rows(features) & is_unassigned)
            is_unassigned[rows] = False
            if len(rows):
                yield route, rows

    def predict_scores(self, features: Features, run: Map) -> np.ndarray:
        """Return log odds, or the predicted number, with a row for each sample."""
        n_outputs = len(self.routes[-1].blend.target_transform.baseline)
        scores = np.full((len(features.X), n_outputs), np.nan)
        for route, rows in self.assign_rows(features):
            scores[rows] = route.blend.predict_scores(features.take(rows), run)
        return scores

    def predict_intervals(self, features: Features, predictions: np.ndarray) -> np.ndarray:
        """Return the prediction interval around each of the regression `predictions`."""
        ends = np.full((len(predictions), 2), np.nan)
        for route, rows in self.assign_rows(features):
            if route.intervals is not None:
                unclipped = route.intervals.predict(predictions[rows])
                ends[rows] = clip_scores(unclipped, route.blend.lower_bound)
        return ends

    @property
    def key_columns(self) -> list[int]:
        """The label of a group, if it serves only to recognize known groups. It may be absent."""
        numeric_columns = self.routes[-1].blend.preprocessor.numeric_columns
        filters = [route.row_filter for route in self.routes]
        keys = [int(f.columns[0]) for f in filters if f.scenario == KNOWN_GROUPS]
        return [column for column in keys if column not in numeric_columns]

    @property
    def optional_columns(self) -> list[int]:
        """The features that new rows may lack."""
        return [
            column
            for route in self.routes
            if route.row_filter.scenario == WITHOUT_COLUMNS
            for column in route.row_filter.columns.tolist()
        ]
