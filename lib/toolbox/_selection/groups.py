"""Measuring whether the score depends on keeping groups of rows in one fold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from lib.toolbox._io.inference import CATEGORY, NUMBER
from lib.toolbox._io.names import is_identifier_name, is_subject_name, is_time_name
from lib.toolbox._selection.folds import N_FOLDS
from lib.toolbox._selection.probes import (
    MAX_PROBE_ROWS,
    MAX_PROBES,
    MIN_PROBE_ROWS,
    compute_residuals,
    get_probe_targets,
)
from lib.toolbox._selection.samples import IGNORED, Samples

_MIN_NAMED_GROUPS = 3
_MIN_GROUPS = 10  # fewer unnamed ones cannot be told from the treatments of an experiment
_MIN_CATEGORY_LEVELS = 20
_SIGNIFICANCE = 1e-3
_MIN_GROUP_EFFECT = 0.05  # of the residual variance
_STRONG_GROUP_EFFECT = 0.5


class GroupFinding(NamedTuple):
    """A column whose equal values mark related rows."""

    column: int
    #: Whether the rows look sampled by subject, and not one by one with a category as attribute.
    is_subject: bool
    #: Whether it names the groups, unlike a measurement that is constant within each.
    is_label: bool
    effect: float  # see `measure_group_effect`

    @property
    def has_known_groups(self) -> bool:
        """Whether a new row is predicted better if its group has been seen."""
        return self.is_label and self.effect > 0


def encode_groups(values: np.ndarray) -> np.ndarray:
    """Return consecutive group numbers. Each missing value is a group of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def find_group_column(samples: Samples, names: Sequence[str], seed: int) -> GroupFinding | None:
    """Return the column that should set the groups, if any.

    An ignored column is an identifier that repeats. It sets the groups even if the test finds no
    effect, since that costs nothing, unless it lies within a larger unit that has one.
    """
    X = samples.features.X
    findings = []
    for candidate, min_effect in _list_candidates(samples, names)[:MAX_PROBES]:
        # A subject's number is no quantity, even where the subjects were numbered by size.
        ignored = [candidate.column] if is_subject_name(names[candidate.column]) else []
        effect = measure_group_effect(
            samples.retype_columns(ignored, IGNORED), candidate.column, seed
        )
        if effect >= min_effect:
            findings.append(candidate._replace(effect=effect))
    identifiers = [
        j for j, column_type in enumerate(samples.column_types) if column_type == IGNORED
    ]
    if not identifiers:
        return max(findings, key=lambda f: (f.is_subject, f.is_label, f.effect), default=None)
    best = max(
        (
            GroupFinding(j, True, True, measure_group_effect(samples, j, seed))
            for j in identifiers[:MAX_PROBES]
        ),
        key=lambda finding: (finding.effect, -encode_groups(X[:, finding.column]).max()),
    )
    groups = encode_groups(X[:, best.column])
    for finding in findings:
        other_groups = encode_groups(X[:, finding.column])
        is_nested = len(np.unique(groups * len(X) + other_groups)) == groups.max() + 1
        if (
            finding.is_subject
            and finding.is_label
            and is_nested
            and other_groups.max() < groups.max()
        ):
            return finding
    return best


def _list_candidates(samples: Samples, names: Sequence[str]) -> list[tuple[GroupFinding, float]]:
    """Return the columns that could mark groups, best first, each with the effect it must show."""
    X = samples.features.X
    targets = get_probe_targets(samples)
    ranked = []
    for j in samples.used_columns if len(X) >= MIN_PROBE_ROWS else ():
        if samples.column_types[j] not in (NUMBER, CATEGORY) or is_time_name(names[j]):
            continue
        levels, sizes = np.unique(X[~np.isnan(X[:, j]), j], return_counts=True)
        is_named = is_subject_name(names[j])
        if len(levels) < (_MIN_NAMED_GROUPS if is_named else _MIN_GROUPS) or sizes.mean() < 1.2:
            continue
        if sizes.max() > max(0.2, 1.5 / len(levels)) * len(X) or sizes.sum() < len(X) / 2:
            continue
        groups = encode_groups(X[:, j])
        is_named |= is_identifier_name(names[j])
        has_layout = _has_panel_layout(groups)
        is_category = samples.column_types[j] == CATEGORY
        is_integer = not (levels % 1).any()
        is_smooth = not is_category and _has_smooth_effect(groups, targets)
        if not (is_named or has_layout) and (is_smooth or not is_integer or sizes.mean() < 2):
            continue
        has_attributes = _has_group_attributes(samples, j, groups)
        if is_smooth and not (is_named or has_attributes):
            continue  # a quantity, such as a dose
        is_subject = is_named or has_layout or has_attributes or not is_category or sizes.mean() < 5
        if not is_subject and len(levels) < _MIN_CATEGORY_LEVELS:
            continue
        is_serial = is_integer and np.mean(np.diff(levels) == 1) > 0.9
        is_label = is_category or is_named or is_serial or (is_integer and not has_attributes)
        # A number with nothing else in its favor is more probably a measurement.
        is_doubtful = not (is_category or is_named or has_layout)
        rank = (not (is_named or has_layout), not is_label, -_test_group_effect(groups, targets)[0])
        finding = GroupFinding(j, bool(is_subject), bool(is_label), 0.0)
        ranked.append((rank, finding, _STRONG_GROUP_EFFECT if is_doubtful else _MIN_GROUP_EFFECT))
    return [(finding, min_effect) for _, finding, min_effect in sorted(ranked)]


def measure_group_effect(samples: Samples, column: int, seed: int) -> float:
    """Return the fraction of the residual variance on new groups that lies between the groups.

    That is the part of the error which random folds would hide. It is 0 unless clearly present.
    """
    groups = encode_groups(samples.features.X[:, column])
    ranks = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    # Whole groups while they are small, and otherwise an equal part of each.
    rows = np.argsort(ranks, kind="stable")
    rows = rows[:: max(1, min(len(rows) // (10 * (groups.max() + 1)), len(rows) // MAX_PROBE_ROWS))]
    rows = rows[:MAX_PROBE_ROWS]
    folds = ranks[rows] % N_FOLDS
    if len(np.unique(folds)) < 2:
        return 0.0
    # A number stays a feature, so that its effect as a quantity is not taken for its groups'.
    is_number = samples.column_types[column] == NUMBER
    subset = samples.retype_columns([] if is_number else [column], IGNORED).take(rows)
    residuals = compute_residuals(
        subset, [(folds != k, folds == k) for k in np.unique(folds)], seed
    )
    # A held-out fold's residuals share an offset, which is no property of its groups.
    for fold in np.unique(folds) if groups.max() >= 4 * N_FOLDS else ():
        residuals[folds == fold] -= residuals[folds == fold].mean(axis=0)
    effect, p_value = _test_group_effect(encode_groups(groups[rows]), residuals)
    return effect if p_value < _SIGNIFICANCE and effect > _MIN_GROUP_EFFECT else 0.0


def _test_group_effect(groups: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """Return the intraclass correlation of `values`, and the p-value of a one-way ANOVA."""
    values = values - values.mean(axis=0)
    sizes = np.bincount(groups)
    between = sum(np.sum(np.bincount(groups, column) ** 2 / sizes) for column in values.T)
    within = np.sum(values**2) - between
    between_freedom = len(sizes) - 1
    within_freedom = len(groups) - len(sizes)
    if between <= 0 or not between_freedom or not within_freedom:
        return 0.0, 1.0
    ratio = between / between_freedom / (max(within, 1e-12 * between) / within_freedom)
    correlation = (ratio - 1) / (ratio - 1 + sizes.mean())
    return correlation, special.fdtrc(between_freedom, within_freedom, ratio)


def _has_smooth_effect(groups: np.ndarray, targets: np.ndarray) -> bool:
    """Return whether adjacent values have similar targets, as those of a quantity do."""
    sizes = np.bincount(groups)
    deviations = targets - targets.mean(axis=0)
    means = np.array([np.bincount(groups, column) / np.sqrt(sizes) for column in deviations.T])
    return bool(np.sum(means[:, 1:] * means[:, :-1]) > 0.6 * np.sum(means**2))


def _has_panel_layout(groups: np.ndarray) -> bool:
    """Return whether a group's rows are adjacent, or the group sizes are underdispersed."""
    sizes = np.bincount(groups)
    repeat_count = len(groups) - len(sizes)
    expected_count = np.sum(sizes * (sizes - 1.0)) / len(groups)
    if np.sum(groups[1:] == groups[:-1]) - expected_count > (repeat_count - expected_count) / 2:
        return True
    dispersion = np.sum((sizes - sizes.mean()) ** 2) / sizes.mean()
    is_regular = dispersion < 0.5 * len(sizes) and special.chdtr(len(sizes) - 1, dispersion) < 1e-4
    return bool(is_regular and sizes.mean() >= 2)


def _has_group_attributes(samples: Samples, column: int, groups: np.ndarray) -> bool:
    """Return whether another feature is constant within the groups, like a patient's sex."""
    order = np.argsort(groups, kind="stable")[:MAX_PROBE_ROWS]
    others = np.array([j for j in samples.used_columns if j != column], int)
    X = np.nan_to_num(samples.features.X[np.ix_(order, others)], nan=np.inf)
    is_same_group = np.diff(groups[order]) == 0
    if not is_same_group.any():
        return False
    change_rate_within = (X[1:] != X[:-1])[is_same_group].mean(axis=0)
    change_rate_overall = (np.roll(X, len(X) // 2, axis=0) != X).mean(axis=0)
    return bool(np.any((change_rate_within < 0.02) & (change_rate_overall > 0.2)))
