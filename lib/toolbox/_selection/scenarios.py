"""Deciding how to validate: the groups, the time order, and the scenarios that get a score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lib.toolbox._io.inference import CATEGORY
from lib.toolbox._selection.folds import DEFAULT_HORIZON, FoldPlan, make_fold_plan
from lib.toolbox._selection.groups import (
    GroupFinding,
    encode_groups,
    find_group_column,
    measure_group_effect,
)
from lib.toolbox._selection.leakage import Leak, find_leaking_columns
from lib.toolbox._selection.routing import (
    CAUTIOUS,
    KNOWN_GROUPS,
    SAME_PERIOD,
    WITHOUT_COLUMNS,
    RowFilter,
)
from lib.toolbox._selection.samples import IGNORED, Features, Samples
from lib.toolbox._selection.time_order import encode_times, find_time_column, is_time_series

_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Problem:
    """What is known before any fit. An ignored column of `samples` is a repeated identifier."""

    samples: Samples
    names: Sequence[str]
    groups: np.ndarray | None = None  # as the user stated them, like the next three
    group_column: int | None = None
    times: np.ndarray | None = None
    time_column: int | None = None
    new_rows: Features | None = None  # they show how the model will be used


class Scenario(NamedTuple):
    """One kind of new row, and the cross-validation that imitates it."""

    row_filter: RowFilter
    samples: Samples
    plan: FoldPlan
    has_groups: bool


@dataclass(frozen=True)
class ValidationDesign:
    """The scenarios by name, and the findings behind them."""

    scenarios: dict[str, Scenario]
    lead: str  # the scenario of the leaderboard
    group: GroupFinding | None
    time_column: int | None
    leaks: list[Leak]

    @property
    def optional_columns(self) -> list[int]:
        """The columns that new rows need not have: leaks, and the label of a group."""
        columns = [leak.column for leak in self.leaks]
        used_columns = self.scenarios[CAUTIOUS].samples.used_columns
        if self.group is not None and self.group.column not in used_columns:
            columns.append(self.group.column)
        return columns


def design_validation(problem: Problem, seed: int) -> ValidationDesign:
    """Measure what the score depends on, and return the scenarios that follow."""
    samples = problem.samples
    X = samples.features.X
    group = _choose_group(problem, seed)
    groups = problem.groups if group is None else encode_groups(X[:, group.column])
    if group is not None and group.is_label:
        samples = samples.retype_columns(
            [group.column], IGNORED
        )  # a new group's label tells nothing

    times = problem.times
    time_column = problem.time_column
    if times is None:
        variants = [samples]
        if group is not None and group.has_known_groups:
            variants.append(_control_for_groups(samples, group.column))
        time_column = find_time_column(variants, problem.names, problem.new_rows, seed)
        if time_column is not None:
            times = encode_times(X[:, time_column])
        elif groups is None and is_time_series(samples, seed):
            times = np.arange(len(X), dtype=float)

    horizon = _measure_horizon(problem, time_column)
    scenarios = {}
    splits = {}

    def add_scenario(
        name: str,
        columns: Sequence[int],
        values: np.ndarray,
        own_samples: Samples,
        own_split: tuple[np.ndarray | None, np.ndarray | None],
    ) -> None:
        row_filter = RowFilter(name, np.array(columns, int), values)
        plan = make_fold_plan(own_samples, *own_split, seed, horizon)
        scenarios[name] = Scenario(row_filter, own_samples, plan, own_split[0] is not None)
        splits[name] = own_split

    add_scenario(CAUTIOUS, [], np.zeros(0), samples, (groups, times))
    lead = CAUTIOUS
    if times is not None and problem.times is None:
        columns = [] if time_column is None else [time_column]
        add_scenario(
            SAME_PERIOD, columns, np.nanmax(X[:, columns], axis=0), samples, (groups, None)
        )
        if _get_matching_fraction(scenarios[SAME_PERIOD], problem, 0.0) >= _NEARLY_ALL:
            lead = SAME_PERIOD
    if group is not None and group.has_known_groups:
        keyed_samples = samples.retype_columns([group.column], CATEGORY)
        split = (None, None if lead == SAME_PERIOD else times)
        add_scenario(
            KNOWN_GROUPS, [group.column], np.unique(X[:, group.column]), keyed_samples, split
        )
        default_fraction = 0.0 if group.is_subject else 1.0
        known_fraction = _get_matching_fraction(scenarios[KNOWN_GROUPS], problem, default_fraction)
        # Random folds meet unseen levels of a category about as often as new rows do.
        needed_fraction = _NEARLY_ALL if group.is_subject else 0.5
        if problem.group_column is None and known_fraction >= needed_fraction:
            lead = KNOWN_GROUPS

    tested = scenarios[CAUTIOUS]
    exempt = [] if time_column is None else [time_column]
    if group is not None and not group.is_subject and samples.n_classes:
        tested = scenarios[KNOWN_GROUPS]  # a category may itself encode the class
    leaks = find_leaking_columns(tested.samples, tested.plan, exempt)
    blank_features = set(problem.new_rows.absent_columns if problem.new_rows else ())
    blank_features &= set(samples.used_columns)
    if optional := sorted({*(leak.column for leak in leaks), *blank_features}):
        reduced = scenarios[lead].samples.retype_columns(optional, IGNORED)
        missing_fractions = np.isnan(X[:, optional]).mean(axis=0)
        add_scenario(WITHOUT_COLUMNS, optional, missing_fractions, reduced, splits[lead])
        if _get_matching_fraction(scenarios[WITHOUT_COLUMNS], problem, 0.0) >= _NEARLY_ALL:
            lead = WITHOUT_COLUMNS
    return ValidationDesign(scenarios, lead, group, time_column, leaks)


def _control_for_groups(samples: Samples, column: int) -> Samples:
    """Return `samples` as a model of known groups sees them, so that their levels hide no trend."""
    if samples.n_classes:
        return samples.retype_columns([column], CATEGORY)
    groups = encode_groups(samples.features.X[:, column])
    group_means = np.bincount(groups, samples.y) / np.bincount(groups)
    return replace(samples, y=samples.y - group_means[groups])


def _measure_horizon(problem: Problem, time_column: int | None) -> float:
    """Return how far the new rows reach past the training rows, as a fraction of their span."""
    if problem.new_rows is None or time_column is None:
        return DEFAULT_HORIZON
    times = problem.samples.features.X[:, time_column]
    reach = np.fmax.reduce(problem.new_rows.X[:, time_column]) - np.nanmax(times)
    return reach / (np.nanmax(times) - np.nanmin(times)) if reach > 0 else DEFAULT_HORIZON


def _choose_group(problem: Problem, seed: int) -> GroupFinding | None:
    if problem.group_column is not None:
        effect = measure_group_effect(problem.samples, problem.group_column, seed)
        return GroupFinding(problem.group_column, True, True, effect)
    if problem.groups is not None:
        return None
    return find_group_column(problem.samples, problem.names, seed)


def _get_matching_fraction(scenario: Scenario, problem: Problem, default: float) -> float:
    """Return the fraction of the new rows to which `scenario` applies, or `default` without any."""
    if problem.new_rows is None:
        return default
    return float(scenario.row_filter.select_rows(problem.new_rows).mean())
