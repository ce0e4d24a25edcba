"""Nested cross-validation: fit the candidates on each fold, then tune, calibrate and stack."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lib._forking import can_fork, map_in_forks
from lib.parallel import Map
from lib.toolbox._selection.blend import (
    Blend,
    FittedCandidates,
    clip_scores,
    find_lower_bound,
    select_weighted_candidates,
)
from lib.toolbox._selection.candidates import BASELINE, BLEND, BOOSTING, Candidate
from lib.toolbox._selection.folds import Fold, FoldPlan
from lib.toolbox._selection.samples import Samples
from lib.toolbox._selection.stacking import fit_stacking_weights

_STACKING_PRECISION = 20.0  # prior precision of each member's weight, with mean 1 / n_members
_NEGLIGIBLE_FRACTION = 0.02
# Up to this size a fit is thousands of short calls that each take the GIL, so threads gain little.
_MAX_FORKED_ROWS = 10_000
_MAX_FORKED_CELLS = 200_000


class _Member(NamedTuple):
    """One model of the stack."""

    method: str
    variant: str


class Tuning(NamedTuple):
    """The result of tuning. A weight vector has an entry for each setting and for the baseline."""

    weights: dict[str, np.ndarray]  # for each method, the blend and the baseline
    settings: dict[str, str]  # each method's best
    fractions: dict[str, float]  # of the blend


@dataclass(frozen=True)
class CVResults:
    """A finished cross-validation. `scores` are the out-of-fold predictions for `rows`."""

    samples: Samples
    plan: FoldPlan
    candidates: Sequence[Candidate]
    seed: int
    tuning: Tuning  # on every outer fold
    rows: np.ndarray
    scores: dict[str, np.ndarray]

    @property
    def y(self) -> np.ndarray:
        """The targets of `rows`."""
        return self.samples.y[self.rows]

    def refit_blend(self, rows: np.ndarray, run: Map, method: str = BLEND) -> Blend:
        """Return the tuned blend, or one tuned method, fitted to `rows`."""
        candidates, weights = select_weighted_candidates(
            self.candidates, self.tuning.weights[method]
        )
        units = self.plan.units[rows]
        fitted = FittedCandidates(self.samples.take(rows), units, candidates, self.seed, run)
        return fitted.export_blend(weights, find_lower_bound(self.samples))


def list_folds_by_fit(plan: FoldPlan, nested: bool) -> dict[int, dict[int, Fold]]:
    """Return the folds that each fit must predict, keyed by their first test row."""
    folds_by_fit: dict[int, dict[int, Fold]] = defaultdict(dict)
    for folds in [plan.outer, *plan.inner] if nested else [plan.outer]:
        for fold in folds:
            folds_by_fit[fold.fit_index][fold.test_rows[0]] = fold
    return folds_by_fit


def cross_validate_candidates(
    samples: Samples,
    candidates: Sequence[Candidate],
    plan: FoldPlan,
    nested: bool,
    seed: int,
    run: Map,
    on_fit: Callable[[], object] = lambda: None,
) -> CVResults:
    """Cross-validate `candidates`. If `nested`, no row is scored by weights that it helped tune."""
    offsets = _predict_folds(samples, candidates, plan, nested, seed, run, on_fit)

    def get_offsets(fold: Fold) -> np.ndarray:
        return offsets[fold.fit_index][fold.test_rows[0]]

    def tune_on(folds: list[Fold]) -> Tuning:
        rows = np.concatenate([fold.test_rows for fold in folds])
        weights = samples.weights[rows] / samples.weights[rows].mean()
        stacked = np.hstack([get_offsets(fold) for fold in folds])
        return tune_candidates(candidates, stacked, samples.y[rows], weights, run)

    tuning = tune_on(plan.outer)
    scored = [
        (fold, tune_on(inner) if nested else tuning)
        for fold, inner in zip(plan.outer, plan.inner, strict=True)
        if inner or not nested
    ]
    scores = {}
    for method in tuning.weights:
        parts = [np.tensordot(own.weights[method], get_offsets(fold), 1) for fold, own in scored]
        scores[method] = clip_scores(np.vstack(parts), find_lower_bound(samples))
    rows = np.concatenate([fold.test_rows for fold, _ in scored])
    return CVResults(samples, plan, candidates, seed, tuning, rows, scores)


def should_fork(samples: Samples) -> bool:
    """Return whether fits to `samples` should run in forked workers, and not on threads."""
    is_small = len(samples.y) <= _MAX_FORKED_ROWS and samples.features.X.size <= _MAX_FORKED_CELLS
    return is_small and can_fork()


def _predict_folds(
    samples: Samples,
    candidates: Sequence[Candidate],
    plan: FoldPlan,
    nested: bool,
    seed: int,
    run: Map,
    on_fit: Callable[[], object],
) -> dict[int, dict[int, np.ndarray]]:
    """Return the candidates' offsets on every fold, keyed as in `list_folds_by_fit`."""
    folds_by_fit = list_folds_by_fit(plan, nested)

    def fit_and_predict(
        fit_index: int, run: Map, on_fit: Callable[[], object] = lambda: None
    ) -> dict[int, np.ndarray]:
        rows = plan.training_rows[fit_index]
        training = samples.take(rows)
        fitted = FittedCandidates(training, plan.units[rows], candidates, seed, run, on_fit)
        return {
            key: fitted.predict_offsets(samples.features.take(fold.test_rows), run)
            for key, fold in folds_by_fit[fit_index].items()
        }

    if not should_fork(samples):
        return {fit_index: fit_and_predict(fit_index, run, on_fit) for fit_index in folds_by_fit}
    first, *others = folds_by_fit
    offsets = {first: fit_and_predict(first, run, on_fit)}  # loads the kernels for every worker
    for fit_index, result in zip(others, map_in_forks(fit_and_predict, others), strict=True):
        offsets[fit_index] = result
        for _ in candidates:
            on_fit()
    return offsets


def tune_candidates(
    candidates: Sequence[Candidate],
    offsets: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray,
    run: Map,
) -> Tuning:
    """Calibrate every setting, keep each method's best, and stack those.

    Each depth of boosting is stacked on its own, since they find different structure.
    """
    settings = [(c, c.label.format(value)) for c in candidates for value in c.values]

    def calibrate_setting(index: int) -> tuple[np.ndarray, float]:
        pair = offsets[[index, -1]]
        return fit_stacking_weights(pair, y, sample_weight, np.ones(2), np.full(2, 0.1))

    calibrations = run(calibrate_setting, range(len(settings)))
    identity = np.eye(len(offsets))
    baseline = identity[-1]
    best_labels: dict[str, str] = {}
    method_weights: dict[str, np.ndarray] = {}
    member_weights: dict[_Member, np.ndarray] = {}
    for index in sorted(range(len(settings)), key=lambda index: calibrations[index][1]):
        candidate, label = settings[index]
        weights = calibrations[index][0] @ identity[[index, -1]]
        best_labels.setdefault(candidate.method, label)
        method_weights.setdefault(candidate.method, weights)
        variant = candidate.label if candidate.method == BOOSTING else ""
        member_weights.setdefault(_Member(candidate.method, variant), weights)

    def stack_members(members: list[_Member]) -> tuple[np.ndarray, dict[_Member, float]]:
        basis = np.array([*(member_weights[member] - baseline for member in members), baseline])
        prior_mean = np.append(np.full(len(members), 1 / len(members)), 1)
        prior_precision = np.full(len(basis), _STACKING_PRECISION)
        member_offsets = np.tensordot(basis, offsets, 1)
        fitted, _ = fit_stacking_weights(
            member_offsets, y, sample_weight, prior_mean, prior_precision
        )
        fractions = fitted[:-1] / (fitted[:-1].sum() or 1)
        return fitted @ basis, dict(zip(members, fractions.tolist(), strict=True))

    _, fractions = stack_members(list(member_weights))
    kept_members = [member for member in fractions if fractions[member] > _NEGLIGIBLE_FRACTION]
    blend_weights, fractions = stack_members(kept_members or list(member_weights))
    method_fractions: dict[str, float] = {}
    for member, fraction in fractions.items():
        method_fractions[member.method] = method_fractions.get(member.method, 0) + fraction
    all_weights = {BLEND: blend_weights} | method_weights | {BASELINE: baseline}
    return Tuning(all_weights, best_labels, method_fractions)
