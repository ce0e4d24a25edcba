"""Candidates fitted to one set of rows, and the blend that is exported from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from lib.parallel import Map
from lib.toolbox._selection.candidates import Candidate
from lib.toolbox._selection.learners import FittedLearner, TrainingSet
from lib.toolbox._selection.predictors import Predictor
from lib.toolbox._selection.preprocessing import Preprocessor, fit_preprocessor
from lib.toolbox._selection.samples import Features, Samples

_ROWS_PER_BATCH = 2048


@dataclass(frozen=True)
class TargetTransform:
    """How a learner's scores relate to the baseline, the best prediction without features."""

    baseline: np.ndarray  # log class frequencies, or the mean
    scale: float
    present_outputs: np.ndarray  # the classes that the training rows hold

    def compute_offsets(self, scores: np.ndarray) -> np.ndarray:
        """Return what `scores` add to the baseline. The last axis is the output."""
        if len(self.baseline) == 1:
            return scores * self.scale
        # Measured from the most probable class, so a class never seen keeps a small probability.
        scores = scores - self.baseline[self.present_outputs]
        scores -= scores.max(axis=-1, keepdims=True)
        offsets = scores.min(axis=-1, keepdims=True).repeat(len(self.baseline), axis=-1)
        offsets[..., self.present_outputs] = scores
        return offsets


@dataclass(frozen=True)
class Blend:
    """A weighted sum of predictors' offsets and of the baseline."""

    preprocessor: Preprocessor
    target_transform: TargetTransform
    predictors: list[Predictor]
    weights: np.ndarray  # for each predictor, and last for the baseline
    lower_bound: float | None

    def predict_scores(self, features: Features, run: Map) -> np.ndarray:
        """Return log odds, or the predicted number, with a row for each sample."""

        def predict_batch(rows: slice) -> np.ndarray:
            views = self.preprocessor.transform(features.take(rows))
            baseline = self.weights[-1] * self.target_transform.baseline
            scores = np.tile(baseline, (rows.stop - rows.start, 1))
            for predictor, weight in zip(self.predictors, self.weights[:-1], strict=True):
                scores += weight * self.target_transform.compute_offsets(
                    predictor.predict_scores(views)
                )
            return clip_scores(scores, self.lower_bound)

        return np.vstack(run(predict_batch, gen_batches(len(features.X), _ROWS_PER_BATCH)))


def find_lower_bound(samples: Samples) -> float | None:
    """Return 0 for a regression target that is never negative, and None otherwise."""
    return 0.0 if not samples.n_classes and samples.y.min() >= 0 else None


def clip_scores(scores: np.ndarray, lower_bound: float | None) -> np.ndarray:
    """Clip `scores` from below at `lower_bound`, unless it is None."""
    return scores if lower_bound is None else np.maximum(scores, lower_bound)


class FittedCandidates:
    """Candidates fitted to `samples`. `on_fit` is called as each one finishes."""

    def __init__(
        self,
        samples: Samples,
        units: np.ndarray,
        candidates: Sequence[Candidate],
        seed: int,
        run: Map,
        on_fit: Callable[[], object] = lambda: None,
    ) -> None:
        weights = samples.weights / samples.weights.mean()
        distinct, y = np.unique(samples.y, return_inverse=True)
        if samples.n_classes:
            counts = np.bincount(samples.y, weights, samples.n_classes) + 0.5
            self.target_transform = TargetTransform(np.log(counts / counts.sum()), 1.0, distinct)
        else:
            mean = np.average(samples.y, weights=weights)
            scale = float(np.sqrt(np.average((samples.y - mean) ** 2, weights=weights))) or 1.0
            self.target_transform = TargetTransform(np.array([mean]), scale, np.array([0]))
            y = (samples.y - mean) / scale
        views = fit_preprocessor(samples, units)
        data = TrainingSet(views, y, weights, len(distinct) if samples.n_classes else 0, seed)

        def fit_candidate(candidate: Candidate) -> FittedLearner | None:
            learner = candidate.fit(data) if len(distinct) > 1 else None
            on_fit()
            return learner

        self.preprocessor = views.preprocessor
        self._candidates = candidates
        self._learners = run(fit_candidate, candidates)

    def predict_offsets(self, features: Features, run: Map) -> np.ndarray:
        """Return each setting's offsets, and last the baseline.

        The shape is (n_settings + 1, n_rows, n_outputs).
        """
        views = self.preprocessor.transform(features)
        baseline = np.tile(self.target_transform.baseline, (1, len(features.X), 1))

        def predict(index: int) -> np.ndarray:
            learner = self._learners[index]
            if learner is None:
                return np.zeros((len(self._candidates[index].values), *baseline.shape[1:]))
            return self.target_transform.compute_offsets(learner.predict_scores(views))

        return np.concatenate([*run(predict, range(len(self._learners))), baseline])

    def export_blend(self, weights: np.ndarray, lower_bound: float | None) -> Blend:
        """Return the blend that `weights` define over the rows of `predict_offsets`."""
        settings = [
            (learner, index)
            for learner, candidate in zip(self._learners, self._candidates, strict=True)
            for index in range(len(candidate.values))
        ]
        predictors = []
        used_weights = []
        for (learner, index), weight in zip(settings, weights[:-1], strict=True):
            if learner is not None and weight:
                predictors.append(learner.export_predictor(index))
                used_weights.append(weight)
        used_weights.append(weights[-1])
        return Blend(
            self.preprocessor,
            self.target_transform,
            predictors,
            np.array(used_weights),
            lower_bound,
        )


def select_weighted_candidates(
    candidates: Sequence[Candidate], weights: np.ndarray
) -> tuple[list[Candidate], np.ndarray]:
    """Return the candidates with a nonzero weight on some setting, and their part of `weights`."""
    parts = np.split(weights, np.cumsum([len(candidate.values) for candidate in candidates]))
    used = [index for index in range(len(candidates)) if parts[index].any()]
    return [candidates[index] for index in used], np.concatenate([parts[i] for i in [*used, -1]])
