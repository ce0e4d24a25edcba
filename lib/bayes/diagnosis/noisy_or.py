"""The two-layer noisy-OR network of QMR-DT: independent diseases that cause findings."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from lib._random import Seed, generator
from lib._validation.parameters import check_integer
from lib.bayes.network import MAX_TABLE_SIZE, ImpossibleEvidenceError

#: The strengths of the five frequency grades, from "rarely" to "nearly always".
STRENGTH_LEVELS = np.array([0.025, 0.2, 0.5, 0.8, 0.985])

# The distribution of `random_noisy_or`.
_LEVEL_PROBABILITIES = (0.2, 0.3, 0.3, 0.15, 0.05)
_DISEASES_PER_CLUSTER = 25
_SAME_CLUSTER_WEIGHT = 30


class Diagnosis(NamedTuple):
    """The result of inference on one patient's findings.

    Attributes
    ----------
    posterior : ndarray of shape (n_diseases,)
        Each disease's probability, given the findings.
    log_evidence : float
        The logarithm of the findings' probability.

    Examples
    --------
    >>> from lib.bayes.diagnosis import exact_diagnosis
    >>> diagnosis = exact_diagnosis(NoisyOrNetwork([0.1], [[0.5]], [0.0]), positive=[0])
    >>> diagnosis.posterior.tolist(), round(math.exp(diagnosis.log_evidence), 2)
    ([1.0], 0.05)
    """

    posterior: np.ndarray
    log_evidence: float


class NoisyOrNetwork:
    """Independent diseases, each of which causes each finding independently of the others.

    Diseases and findings are identified by their indices. Every probability must lie in [0, 1).

    Parameters
    ----------
    priors : array-like of shape (n_diseases,)
        Each disease's prior probability.
    strengths : array-like of shape (n_findings, n_diseases)
        The probability that a disease, if present, causes a finding. Zero means no arc.
    leaks : array-like of shape (n_findings,)
        The probability that a finding appears with none of these causes.

    References
    ----------
    Shwe et al. (1991). Probabilistic diagnosis using a reformulation of the INTERNIST-1/QMR
    knowledge base. Methods of Information in Medicine.

    Examples
    --------
    >>> network = NoisyOrNetwork([0.1, 0.01], [[0.5, 0.8]], [0.0])
    >>> network.compute_finding_probabilities([0, 1]).tolist()
    [0.9]
    """

    def __init__(self, priors: ArrayLike, strengths: ArrayLike, leaks: ArrayLike) -> None:
        self.priors = _check_probabilities("priors", priors, 1)
        self.strengths = _check_probabilities("strengths", strengths, 2)
        self.leaks = _check_probabilities("leaks", leaks, 1)
        self._check_attributes()

    def compute_finding_probabilities(self, diseases: Iterable[int]) -> np.ndarray:
        """Compute each finding's probability in a patient who has exactly these diseases.

        Parameters
        ----------
        diseases : iterable of int
            The diseases that are present.

        Returns
        -------
        ndarray of shape (n_findings,)
            The conditional probabilities.
        """
        self._check_attributes()
        diseases = _check_index_set("diseases", diseases, len(self.priors))
        return 1 - (1 - self.leaks) * (1 - self.strengths[:, diseases]).prod(axis=1)

    def _check_attributes(self) -> None:
        """Check the shapes, and the values of any attribute that has been replaced."""
        for name, ndim in (("priors", 1), ("strengths", 2), ("leaks", 1)):
            values = getattr(self, name)
            # Checked arrays are read-only, so a large one need not be scanned at every call.
            if not isinstance(values, np.ndarray) or values.flags.writeable or values.ndim != ndim:
                setattr(self, name, _check_probabilities(name, values, ndim))
        expected_shape = (len(self.leaks), len(self.priors))
        if self.strengths.shape != expected_shape:
            raise ValueError(
                "strengths must have a row for each leak and a column for each prior, "
                f"{expected_shape}, not shape {self.strengths.shape}"
            )


class ReducedQuery(NamedTuple):
    """The subnetwork of the positive findings and the candidate diseases, which can cause one."""

    given_negative: Diagnosis  # of all diseases, from the negative findings alone
    candidates: np.ndarray
    priors: np.ndarray  # of the candidates, given the negative findings
    strengths: np.ndarray
    leaks: np.ndarray

    def expand_diagnosis(self, posterior: np.ndarray, log_evidence: float) -> Diagnosis:
        """Return the diagnosis in the whole network, from that in the subnetwork."""
        full_posterior = self.given_negative.posterior.copy()
        full_posterior[self.candidates] = posterior
        return Diagnosis(full_posterior, self.given_negative.log_evidence + float(log_evidence))


def reduce_query(
    network: NoisyOrNetwork, positive: Iterable[int], negative: Iterable[int]
) -> ReducedQuery:
    """Absorb the negative findings into the priors, which leaves the diseases independent."""
    check_noisy_or(network)
    positive, negative = check_findings(positive, negative, len(network.leaks))
    log_likelihood_ratios = np.log1p(-network.strengths[negative]).sum(axis=0)
    priors = expit(logit(network.priors) + log_likelihood_ratios)
    log_evidence = np.log1p(-network.leaks[negative]).sum()
    log_evidence += np.log1p(network.priors * np.expm1(log_likelihood_ratios)).sum()

    can_cause = (network.strengths[positive] > 0) & (priors > 0)
    leaks = network.leaks[positive]
    impossible = positive[~can_cause.any(axis=1) & (leaks == 0)]
    if impossible.size:
        raise ImpossibleEvidenceError(f"Finding {impossible[0]} has no possible cause and no leak")
    candidates = np.flatnonzero(can_cause.any(axis=0))
    strengths = network.strengths[np.ix_(positive, candidates)]
    given_negative = Diagnosis(priors, float(log_evidence))
    return ReducedQuery(given_negative, candidates, priors[candidates], strengths, leaks)


def random_noisy_or(
    n_diseases: int = 534,
    n_findings: int = 4040,
    n_arcs: int = 40_740,
    random_state: Seed = None,
) -> NoisyOrNetwork:
    """Generate a synthetic network, by default of QMR-DT's size. It has no medical meaning.

    Diseases fall into clusters of about 25 with findings in common, and a few findings have very
    many causes. Priors are log-uniform from 2e-5 to 0.02, and leaks from 1e-6 to 0.01.

    Parameters
    ----------
    n_diseases, n_findings : int
        The sizes of the two layers. Their product may be at most 2**26.
    n_arcs : int
        The number of nonzero strengths.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    NoisyOrNetwork
        The network.
    """
    n_findings = check_integer("n_findings", n_findings)
    n_diseases = check_integer("n_diseases", n_diseases)
    n_pairs = n_findings * n_diseases
    if n_pairs > MAX_TABLE_SIZE:
        raise ValueError(f"n_diseases * n_findings is {n_pairs:,}; the limit is {MAX_TABLE_SIZE:,}")
    if check_integer("n_arcs", n_arcs) > n_pairs:
        raise ValueError(f"n_arcs is {n_arcs}, but n_diseases * n_findings is only {n_pairs}")

    rng = generator(random_state)
    n_clusters = math.ceil(n_diseases / _DISEASES_PER_CLUSTER)
    finding_clusters = rng.integers(n_clusters, size=n_findings)
    disease_clusters = rng.integers(n_clusters, size=n_diseases)
    is_same_cluster = finding_clusters[:, None] == disease_clusters
    finding_weights = rng.lognormal(sigma=1.2, size=(n_findings, 1))
    arc_weights = finding_weights * np.where(is_same_cluster, _SAME_CLUSTER_WEIGHT, 1)
    # The earliest of exponential waiting times are a weighted sample without replacement.
    arcs = np.argpartition(rng.exponential(1 / arc_weights).ravel(), n_arcs - 1)[:n_arcs]
    strengths = np.zeros((n_findings, n_diseases))
    strengths.flat[np.sort(arcs)] = rng.choice(STRENGTH_LEVELS, n_arcs, p=_LEVEL_PROBABILITIES)
    priors = 0.02 * 10 ** rng.uniform(-3, 0, n_diseases)
    leaks = 10 ** rng.uniform(-6, -2, n_findings)
    return NoisyOrNetwork(priors, strengths, leaks)


def check_noisy_or(network: NoisyOrNetwork) -> None:
    """Raise an error unless `network` is a `NoisyOrNetwork` with valid attributes."""
    if not isinstance(network, NoisyOrNetwork):
        raise TypeError(f"network must be a NoisyOrNetwork, not {network!r}")
    network._check_attributes()


def check_findings(
    positive: Iterable[int], negative: Iterable[int], n_findings: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return both sets of findings as sorted arrays, if they are disjoint."""
    positive = _check_index_set("positive", positive, n_findings)
    negative = _check_index_set("negative", negative, n_findings)
    overlap = np.intersect1d(positive, negative)
    if overlap.size:
        raise ValueError(f"Finding {overlap[0]} is given as both positive and negative")
    return positive, negative


def _check_index_set(name: str, values: Iterable[int], count: int) -> np.ndarray:
    """Return the sorted distinct `values`, which may be none, if each is an index below `count`."""
    array = np.array(list(values)) if isinstance(values, Iterable) else np.array(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a list of integer indices, not {values!r}")
    invalid = array[(array < 0) | (array >= count)]
    if invalid.size:
        raise ValueError(f"{name} holds {invalid[0]}, but the indices run from 0 to {count - 1}")
    return np.unique(array).astype(np.int64)


def _check_probabilities(name: str, values: ArrayLike, ndim: int) -> np.ndarray:
    """Return a read-only copy of `values`, if it has `ndim` dimensions and lies in [0, 1)."""
    array = np.array(values, float)
    if array.ndim != ndim or not array.size:
        raise ValueError(f"{name} must be a non-empty {ndim}-D array, not of shape {array.shape}")
    invalid = array[~((array >= 0) & (array < 1))]
    if invalid.size:
        raise ValueError(f"{name} must be at least 0 and below 1, but holds {invalid[0]}")
    array.flags.writeable = False
    return array
