"""The scoring and partitioning of INTERNIST-1, without its questions or links between diseases."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lib.bayes.diagnosis.noisy_or import (
    STRENGTH_LEVELS,
    NoisyOrNetwork,
    check_findings,
    check_noisy_or,
)

# The points for each grade, and the probabilities that separate the grades.
_EVOKING_POINTS = np.array([1, 4, 10, 20, 40, 80])
_EVOKING_THRESHOLDS = np.array([0.01, 0.06, 0.35, 0.65, 0.96])
_FREQUENCY_POINTS = np.array([1, 4, 7, 15, 30])
_FREQUENCY_THRESHOLDS = (STRENGTH_LEVELS[1:] + STRENGTH_LEVELS[:-1]) / 2
_IMPORT_POINTS = np.array([2, 6, 10, 20, 40])
_IMPORT_THRESHOLDS = np.array([3e-3, 3e-4, 3e-5, 3e-6])
_MIN_MARGIN = 90


class ProblemArea(NamedTuple):
    """One round of `Internist.diagnose`.

    Attributes
    ----------
    leader : int
        The disease with the highest score.
    competitors : list of int
        The diseases that are alternatives to it, by descending score.
    explained : list of int
        The positive findings that the leader explains, and that later rounds ignore.
    concluded : bool
        Whether it leads every competitor by 90 points. If not, it is only tentative.

    Examples
    --------
    >>> network = NoisyOrNetwork([0.01, 0.01], [[0.8, 0.2], [0.8, 0.0]], [1e-6, 1e-6])
    >>> Internist(network).diagnose(positive=[0, 1])
    [ProblemArea(leader=0, competitors=[1], explained=[0, 1], concluded=True)]
    """

    leader: int
    competitors: list[int]
    explained: list[int]
    concluded: bool


class Internist:
    """Diagnosis by heuristic scores, with grades quantized from a network, not a physician's.

    The points and the rule for competitors are from recollection of the paper.

    Parameters
    ----------
    network : NoisyOrNetwork
        The source of the grades.

    Attributes
    ----------
    evoking : ndarray of shape (n_findings, n_diseases)
        Points for a positive finding, which rise with the disease's probability given it alone.
    frequency : ndarray of shape (n_findings, n_diseases)
        Points lost for a negative finding, which rise with the strength of the arc.
    imports : ndarray of shape (n_findings,)
        Points lost for a positive finding that a disease cannot cause, which fall with its leak.

    References
    ----------
    Miller, Pople and Myers (1982). INTERNIST-1, an experimental computer-based diagnostic
    consultant for general internal medicine. New England Journal of Medicine.

    Examples
    --------
    >>> network = NoisyOrNetwork([0.01, 0.01], [[0.8, 0.2], [0.8, 0.0]], [1e-6, 1e-6])
    >>> Internist(network).scores(positive=[0, 1]).tolist()
    [120, -30]
    """

    def __init__(self, network: NoisyOrNetwork) -> None:
        check_noisy_or(network)
        has_arc = network.strengths > 0
        # The evoking grade quantizes P(the disease causes the finding) / P(finding).
        causal_probabilities = network.priors * network.strengths
        marginals = 1 - (1 - network.leaks) * (1 - causal_probabilities).prod(axis=1)
        thresholds = marginals[:, None, None] * _EVOKING_THRESHOLDS
        evoking_grades = (causal_probabilities[..., None] > thresholds).sum(axis=-1)
        frequency_grades = np.digitize(network.strengths, _FREQUENCY_THRESHOLDS)
        import_grades = np.digitize(network.leaks, _IMPORT_THRESHOLDS)
        self.evoking = np.where(has_arc, _EVOKING_POINTS[evoking_grades], 0)
        self.frequency = np.where(has_arc, _FREQUENCY_POINTS[frequency_grades], 0)
        self.imports = _IMPORT_POINTS[import_grades]

    def scores(self, positive: Iterable[int], negative: Iterable[int] = ()) -> np.ndarray:
        """Compute each disease's score.

        Parameters
        ----------
        positive, negative : iterable of int
            The findings observed present, and those observed absent.

        Returns
        -------
        ndarray of shape (n_diseases,)
            The evoking points, minus the frequency and import points.
        """
        positive, negative = check_findings(positive, negative, len(self.imports))
        evoking = self.evoking[positive]
        is_unexplained = evoking == 0
        import_penalty = self.imports[positive] @ is_unexplained
        frequency_penalty = self.frequency[negative].sum(axis=0)
        return evoking.sum(axis=0) - frequency_penalty - import_penalty

    def diagnose(self, positive: Iterable[int], negative: Iterable[int] = ()) -> list[ProblemArea]:
        """Select the best disease, remove the findings that it explains, and repeat.

        Parameters
        ----------
        positive, negative : iterable of int
            The findings observed present, and those observed absent.

        Returns
        -------
        list of ProblemArea
            One for each round, until no disease explains a remaining finding.
        """
        remaining, negative = check_findings(positive, negative, len(self.imports))
        areas: list[ProblemArea] = []
        while True:
            explains = self.evoking[remaining] > 0  # by finding and disease
            if not explains.any():
                return areas

            scores = self.scores(remaining, negative)
            ranking = np.argsort(-scores, kind="stable")
            is_candidate = explains.any(axis=0)
            leader, *others = ranking[is_candidate[ranking]].tolist()

            # Two diseases compete if together they explain no more than one does alone.
            is_explained = explains[:, leader]
            explains_subset = ~explains[~is_explained].any(axis=0)
            explains_superset = explains[is_explained].all(axis=0)
            is_competitor = explains_subset | explains_superset
            competitors = [disease for disease in others if is_competitor[disease]]

            margin = scores[leader] - scores[competitors[0]] if competitors else np.inf
            is_concluded = bool(margin >= _MIN_MARGIN)
            explained = remaining[is_explained].tolist()
            areas.append(ProblemArea(leader, competitors, explained, is_concluded))
            remaining = remaining[~is_explained]
