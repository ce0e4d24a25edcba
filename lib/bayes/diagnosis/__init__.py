"""Diagnosis of several diseases at once: inference in a two-layer noisy-OR network."""

from lib.bayes.diagnosis.exact import PrecisionError, exact_diagnosis, quickscore
from lib.bayes.diagnosis.internist import Internist, ProblemArea
from lib.bayes.diagnosis.noisy_or import Diagnosis, NoisyOrNetwork, random_noisy_or
from lib.bayes.diagnosis.simulation import sampled_diagnosis

__all__ = [
    "Diagnosis",
    "Internist",
    "NoisyOrNetwork",
    "PrecisionError",
    "ProblemArea",
    "exact_diagnosis",
    "quickscore",
    "random_noisy_or",
    "sampled_diagnosis",
]
