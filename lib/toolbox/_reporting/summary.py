"""The headline, the notes on validation, and the warnings, as sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lib.toolbox._reporting.analysis import Analysis
from lib.toolbox._reporting.classification import get_probabilities, measure_flags
from lib.toolbox._reporting.formatting import format_score, join_names
from lib.toolbox._selection.candidates import BASELINE, BLEND
from lib.toolbox._selection.cross_validation import CVResults
from lib.toolbox._selection.metrics import (
    Interval,
    IntervalEstimator,
    compute_losses,
    is_better_than_constant,
)
from lib.toolbox._selection.routing import CAUTIOUS, KNOWN_GROUPS, SAME_PERIOD, WITHOUT_COLUMNS

_MIN_CLASS_UNITS = 10


def write_summary(analysis: Analysis) -> str:
    """Return what to expect on new rows: the leading scenario, and then each other one."""
    design = analysis.selection.design
    results = analysis.selection.lead_results
    estimator = IntervalEstimator(results)
    baseline_loss = estimator.compute_mean(compute_losses(results.scores[BASELINE], results.y))
    opening = (
        f"{_describe_scenario(analysis, design.lead)}, expect {_describe_error(analysis, results)}"
    )
    if results.samples.n_classes:
        baseline_rate = 1 - np.bincount(results.y).max() / len(results.y)
        sentences = [
            f"{opening}, against {baseline_rate:.1%} for always naming the commonest class.",
            f"The log loss is {_format_interval(_estimate_loss(results))}, against "
            f"{format_score(baseline_loss)}.",
            *_describe_positive_class(analysis),
        ]
    else:
        sentences = [
            f"{opening}, against {format_score(baseline_loss**0.5)} for guessing the mean."
        ]
    sentences += _describe_leaks(analysis)
    for name, other_results in analysis.selection.results.items():
        if name != design.lead:
            error = _describe_error(analysis, other_results)
            sentences.append(f"{_describe_scenario(analysis, name)}, expect {error}.")
    return " ".join(sentences)


def _describe_scenario(analysis: Analysis, name: str) -> str:
    """Return the rows that a scenario is about, such as "On new rows with a new patient"."""
    design = analysis.selection.design
    names = analysis.encoder.names
    scenario = design.scenarios[name]
    conditions = []
    if design.group is not None:
        key = design.group.column
        is_known = name == KNOWN_GROUPS or (name == WITHOUT_COLUMNS and not scenario.has_groups)
        conditions.append(f"a {'known' if is_known else 'new'} {names[key]}")
    if scenario.plan.periods is not None:
        conditions.append(f"a later {analysis.time_name or 'time'}")
    elif SAME_PERIOD in design.scenarios:
        conditions.append(f"a {analysis.time_name or 'time'} within the table's own period")
    description = "On new rows" + (f" with {' and '.join(conditions)}" if conditions else "")
    if WITHOUT_COLUMNS in design.scenarios and WITHOUT_COLUMNS in (name, design.lead):
        optional = join_names([names[j] for j in analysis.selection.model.optional_columns])
        preposition = "without" if name == WITHOUT_COLUMNS else "using"
        description += f"{',' if conditions else ''} {preposition} {optional}"
    return description


def _estimate_loss(results: CVResults) -> Interval:
    losses = compute_losses(results.scores[BLEND], results.y)
    return IntervalEstimator(results).estimate_loss(losses)


def _format_interval(interval: Interval) -> str:
    estimate, low, high = map(format_score, interval)
    return f"{estimate} (95% interval {low} to {high})"


def _describe_error(analysis: Analysis, results: CVResults) -> str:
    if analysis.rule is None:
        rmse = Interval(*np.sqrt(_estimate_loss(results)))
        return f"a root mean squared error of {_format_interval(rmse)}"
    is_wrong = analysis.rule.predict_classes(get_probabilities(results)) != results.y
    rate, low, high = IntervalEstimator(results).estimate_rate(is_wrong)
    return f"{rate:.1%} errors (95% interval {low:.1%} to {high:.1%})"


def _describe_positive_class(analysis: Analysis) -> Iterator[str]:
    rule = analysis.rule
    results = analysis.selection.lead_results
    if rule is None:
        return
    is_by_threshold = len(analysis.labels) == 2 or rule.threshold is not None
    is_flagged = rule.predict_classes(get_probabilities(results)) == rule.positive
    measures = measure_flags(is_flagged, results.y == rule.positive)
    label = analysis.labels[rule.positive]
    opening = (
        f"At a threshold of {rule.threshold or 0.5:.3g}, {label} is"
        if is_by_threshold
        else f"The class {label} is"
    )
    if np.isnan(measures["lift"]):
        yield f"{opening} {'never predicted' if not is_flagged.any() else 'never tested'}."
    else:
        yield (
            f"{opening} predicted with precision {measures['precision']:.0%}, recall "
            f"{measures['recall']:.0%} and lift {measures['lift']:.1f}."
        )


def _describe_leaks(analysis: Analysis) -> Iterator[str]:
    leaks = analysis.selection.design.leaks
    if not leaks:
        return
    subject = join_names([analysis.encoder.names[leak.column] for leak in leaks])
    subject = f"Each of {subject}" if len(leaks) > 1 else subject
    target = str(analysis.dataset.y.name)
    classes = {leak.class_index for leak in leaks}
    extent = ""
    if classes != {None}:
        class_index = classes.pop()
        extent = (
            ", wholly or for one class"
            if classes
            else f" for the class {analysis.labels[class_index or 0]}"
        )
    yield (
        f"{subject} alone gives {target} away{extent}. That is a leak if it is recorded after the "
        "outcome, which the data cannot tell."
    )


def list_validation_notes(analysis: Analysis) -> Iterator[str]:
    """Yield what was decided about groups, time order and the threshold."""
    design = analysis.selection.design
    dataset = analysis.dataset
    if design.group is not None:
        name = analysis.encoder.names[design.group.column]
        if dataset.group is not None:
            yield f"Rows with the same {name} stayed in one fold."
        elif design.lead == KNOWN_GROUPS:
            yield (
                f"The score depends on whether a row's {name} is known. New rows are taken to have "
                "known ones; if they will not, name that column in the option `group`."
            )
        else:
            cause = "the score depends on that" if design.group.effect else "it repeats"
            yield (
                f"Rows with the same {name} stayed in one fold, because {cause}. The option "
                "`group` names another column."
            )
    if SAME_PERIOD in design.scenarios:
        yield (
            f"The score depends on the order of {analysis.time_name or 'the rows'}, so it was "
            "measured on later rows and within the period. The option `time` names another "
            "column."
        )
    plan = design.scenarios[CAUTIOUS].plan
    if plan.periods is not None:
        yield (
            f"In time order, each fold predicts the next 1/{plan.n_blocks} of the rows. A longer "
            "horizon usually errs more, and a shorter one less."
        )
    if analysis.is_threshold_lowered and analysis.rule is not None:
        yield (
            f"{analysis.labels[analysis.rule.positive]} is rare and seldom the likelier class, so "
            "the threshold flags as many rows as have it. The options `threshold` and `costs` "
            "set another."
        )
    matches = dataset.X.duplicated().sum() - analysis.n_copies
    if matches > 0 and design.group is None:
        yield (
            f"Rows that match an earlier one, as so few values often would by chance: {matches:,}. "
            "They count as separate samples. If they are copies, they flatter the scores."
        )


def list_warnings(analysis: Analysis) -> Iterator[str]:
    """Yield what may make the scores mislead."""
    results = analysis.selection.lead_results
    yield from analysis.dataset.warnings
    if analysis.n_copies:
        yield (
            f"Duplicate rows: {analysis.n_copies:,} repeat an earlier row in every column used to "
            "predict. Each stayed in the fold of its original."
        )
    if analysis.labels:
        counts = pd.Series(results.plan.units).groupby(results.samples.y).nunique()
        rare = [f"{analysis.labels[c]} ({n})" for c, n in counts.items() if n < _MIN_CLASS_UNITS]
        if rare:
            design = analysis.selection.design
            units = "groups" if design.scenarios[design.lead].has_groups else "rows"
            yield f"Some classes have too few {units} to learn or to judge: {', '.join(rare)}."
    if not is_better_than_constant(results):
        yield "The model is not clearly better than a guess that uses no column."
