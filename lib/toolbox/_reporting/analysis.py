"""Everything that the report states, computed once from the model selection."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lib.parallel import Map
from lib.toolbox._io.columns import ColumnSchema
from lib.toolbox._io.dataset import Dataset
from lib.toolbox._reporting.classification import get_probabilities, tabulate_thresholds
from lib.toolbox._reporting.effects import describe_effect, tabulate_coefficients
from lib.toolbox._reporting.inspection import inspect_blend
from lib.toolbox._selection.decision import DecisionRule, choose_default_threshold
from lib.toolbox._selection.metrics import build_leaderboard, is_better_than_constant
from lib.toolbox._selection.samples import TableEncoder
from lib.toolbox._selection.search import Selection

_MAX_EFFECTS = 8


@dataclass(frozen=True)
class Analysis:
    """See `Study` for the tables."""

    dataset: Dataset
    encoder: TableEncoder
    selection: Selection
    labels: list[str]  # of the classes; empty for regression
    rule: DecisionRule | None
    is_threshold_lowered: bool
    leaderboard: pd.DataFrame
    importance: pd.DataFrame
    learning_curve: pd.DataFrame
    column_groups: list[list[int]]
    coefficients: pd.DataFrame | None
    thresholds: pd.DataFrame | None

    @property
    def time_name(self) -> str:
        """The name of the column that sets the time order."""
        if self.dataset.times is not None:
            return str(self.dataset.times.name)
        column = self.selection.design.time_column
        return "" if column is None else self.encoder.names[column]

    @property
    def n_copies(self) -> int:
        """How many rows repeat an earlier one, in a pattern too rare to recur by chance."""
        return self.selection.lead_results.plan.n_copies


def analyze_selection(
    dataset: Dataset,
    encoder: TableEncoder,
    schemas: list[ColumnSchema],
    selection: Selection,
    labels: list[str],
    stated_rule: DecisionRule | None,
    rng: np.random.Generator,
    run: Map,
) -> Analysis:
    """Measure and explain the leading scenario's blend."""
    results = selection.lead_results
    rule = stated_rule
    if rule is not None and rule.threshold is None and is_better_than_constant(results):
        threshold = choose_default_threshold(get_probabilities(results), results.y, rule.positive)
        rule = DecisionRule(rule.positive, threshold)
    positive = 0 if rule is None else rule.positive

    importance, learning_curve, column_groups = inspect_blend(results, encoder.names, rng, run)
    importance["effect"] = ""
    blend = selection.lead_route.blend
    is_described = (importance.low > 0) | (np.arange(len(importance)) < 3) & (
        importance["mean"] > 0
    )
    for name in importance.index[is_described][:_MAX_EFFECTS]:
        column = encoder.names.index(name)
        group = next(group for group in column_groups if column in group)
        importance.loc[name, "effect"] = describe_effect(
            results, blend, column, group, encoder, schemas[column], labels, positive, run
        )
    return Analysis(
        dataset=dataset,
        encoder=encoder,
        selection=selection,
        labels=labels,
        rule=rule,
        is_threshold_lowered=rule != stated_rule,
        leaderboard=build_leaderboard(results),
        importance=importance,
        learning_curve=learning_curve,
        column_groups=column_groups,
        coefficients=tabulate_coefficients(results, encoder, labels, positive, run),
        thresholds=None if rule is None else tabulate_thresholds(results, rule),
    )
