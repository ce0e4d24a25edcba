"""The model selection: cross-validate each scenario, and fit its blend to every row."""

import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lib._validation.parameters import check_option
from lib.parallel import Map
from lib.toolbox._selection.candidates import (
    BLEND,
    METHODS,
    build_candidates,
    find_skipped_methods,
)
from lib.toolbox._selection.conformal import fit_prediction_intervals
from lib.toolbox._selection.cross_validation import (
    CVResults,
    cross_validate_candidates,
    list_folds_by_fit,
)
from lib.toolbox._selection.preprocessing import fit_preprocessor
from lib.toolbox._selection.routing import SCENARIOS, Route, RoutedModel
from lib.toolbox._selection.scenarios import ValidationDesign

Progress: TypeAlias = Callable[[int, int], object]
#: A scenario that does not lead uses these alone, which takes under half the time.
_SECONDARY_METHODS = ("linear", "gradient boosting", "extra trees")
_TAIL_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Selection:
    """The outcome of the model selection."""

    design: ValidationDesign
    results: dict[str, CVResults]  # by scenario
    model: RoutedModel
    skipped_methods: dict[str, str]

    @property
    def lead_results(self) -> CVResults:
        """The cross-validation behind the leaderboard."""
        return self.results[self.design.lead]

    @property
    def lead_route(self) -> Route:
        """The blend that the leaderboard scores."""
        return next(r for r in self.model.routes if r.row_filter.scenario == self.design.lead)


def check_methods(methods: Collection[str] | None) -> Collection[str]:
    """Return the names in `methods` as `METHODS` spells them, or all of those for None."""
    if methods is None:
        return METHODS
    if isinstance(methods, str) or not len(methods):
        raise ValueError(f"methods must list some of {METHODS}, not {methods!r}")
    spellings = {method.lower(): method for method in METHODS} | {"neighbors": "neighbours"}
    return [
        check_option("each of methods", spellings.get(str(name).strip().lower(), name), METHODS)
        for name in methods
    ]


def select_model(
    design: ValidationDesign,
    methods: Collection[str],
    nested: bool,
    seed: int,
    run: Map,
    progress: Progress | None,
) -> Selection:
    """Run the bake-off. `progress` is called with the number of fits done and their total."""
    lead = design.scenarios[design.lead]
    n_rows = len(lead.samples.y)
    n_classes = lead.samples.n_classes
    skipped = find_skipped_methods(methods, n_rows, n_classes)
    methods = [method for method in methods if method not in skipped]
    if not methods:
        raise ValueError(f"none of the methods can run on this table: {skipped}")
    has_all = set(_SECONDARY_METHODS) <= set(methods)
    secondary_methods = _SECONDARY_METHODS if has_all else methods

    rows = lead.plan.row_order[:_TAIL_SAMPLE_ROWS]
    views = fit_preprocessor(lead.samples.take(rows), lead.plan.units[rows])
    has_heavy_tails = bool(np.any(views.preprocessor.tail_widths))
    candidates = {
        name: build_candidates(
            methods if name == design.lead else secondary_methods,
            n_rows,
            n_classes,
            has_heavy_tails,
        )
        for name in design.scenarios
    }
    total = sum(
        len(candidates[name]) * len(list_folds_by_fit(scenario.plan, nested))
        for name, scenario in design.scenarios.items()
    )
    counter = itertools.count(1)

    def report_fit() -> None:
        if progress is not None:
            progress(next(counter), total)

    results = {}
    routes = []
    for name in sorted(design.scenarios, key=SCENARIOS.index):
        row_filter, samples, plan, _ = design.scenarios[name]
        results[name] = own = cross_validate_candidates(
            samples, candidates[name], plan, nested, seed, run, report_fit
        )
        intervals = None
        if not n_classes:
            partitions = [p[own.rows] for p in (plan.units, plan.periods) if p is not None]
            n_clusters = min(len(np.unique(partition)) for partition in partitions)
            intervals = fit_prediction_intervals(own.scores[BLEND][:, 0], own.y, n_clusters)
        routes.append(Route(row_filter, own.refit_blend(plan.row_order, run), intervals))
    return Selection(design, results, RoutedModel(routes), skipped)
