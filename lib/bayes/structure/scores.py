"""Decomposable scores for structure learning: K2, BDe, log-likelihood and BIC."""

import math
from collections.abc import Iterable

import numpy as np

from lib._random import Seed
from lib._validation.parameters import check_fraction, check_integer, check_number, check_option
from lib.bayes._immutable import Immutable
from lib.bayes.network import BeliefNetwork, check_network
from lib.bayes.structure._counting import ScoringContext, fill_toggle_gains, score_family
from lib.bayes.structure.dataset import DataLike, DiscreteData, build_frame, check_complete_data
from lib.bayes.structure.patterns import Arc


class Score(Immutable):
    """A decomposable log score for graphs: a sum of one local score for each variable.

    Calling it with a list of arcs scores a whole graph. A search skips any family whose table
    would have more than 2**20 cells. Threads may share a score.

    Parameters
    ----------
    data : DataFrame or DiscreteData
        Complete samples.
    kind : {"k2", "bde", "likelihood", "bic"}
        "k2" is the log marginal likelihood with a pseudocount of one in every cell, and "bde" with
        `equivalent_sample_size` divided among each table's cells. "likelihood" is the maximized
        log-likelihood, and "bic" subtracts log(n_samples) / 2 from it for each parameter.
    equivalent_sample_size : float
        For "bde": the total pseudocount of each table.
    prior_network : BeliefNetwork, optional
        For "bde": distributes the pseudocounts, which are otherwise uniform.
    kappa : float
        A graph's prior is multiplied by this for each arc that only one of it and the prior
        network has. With no prior network, that is each of its arcs.
    n_prior_samples : int
        The prior network's probabilities are estimated from this many samples drawn from it, and
        one more spread uniformly. That is one joint distribution, so equivalent graphs still tie.
    random_state : int, Generator or None
        The seed of those samples.

    Attributes
    ----------
    data : DiscreteData
        The encoded samples.
    kind : str
        As given.

    References
    ----------
    Cooper and Herskovits (1992). A Bayesian method for the induction of probabilistic networks
    from data. Machine Learning.

    Heckerman, Geiger and Chickering (1995). Learning Bayesian networks: the combination of
    knowledge and statistical data. Machine Learning.

    Examples
    --------
    >>> import pandas as pd
    >>> score = Score(pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 0, 1, 1]}), "k2")
    >>> round(math.exp(score([("a", "b")]) - score([])), 2)
    3.33
    """

    def __init__(
        self,
        data: DataLike,
        kind: str = "bde",
        *,
        equivalent_sample_size: float = 1.0,
        prior_network: BeliefNetwork | None = None,
        kappa: float = 1.0,
        n_prior_samples: int = 10_000,
        random_state: Seed = None,
    ) -> None:
        self.data = check_complete_data(data)
        self.kind = check_option("kind", kind, ("k2", "bde", "likelihood", "bic"))
        equivalent_sample_size = check_number(
            "equivalent_sample_size", equivalent_sample_size, 1e-9, 1e9
        )
        n_prior_samples = check_integer("n_prior_samples", n_prior_samples)
        n_variables = len(self.data.variables)

        # ScoringContext describes these parameters.
        self._alpha_per_cell = 1.0 if kind == "k2" else 0.0
        self._alpha_per_table = equivalent_sample_size if kind == "bde" else 0.0
        self._alpha_per_sample = 0.0
        self._prior_data: DiscreteData | None = None
        self._prior_graph = np.zeros((n_variables, n_variables), bool)
        if prior_network is not None:
            if kind != "bde":
                raise ValueError(f"prior_network needs kind='bde', not {kind!r}")
            self._prior_data = _sample_prior_data(
                prior_network, self.data, n_prior_samples, random_state
            )
            self._prior_graph = self.data._encode_graph(prior_network.arcs)
            self._alpha_per_sample = equivalent_sample_size / (n_prior_samples + 1)
            self._alpha_per_table = self._alpha_per_sample  # the one uniform sample
        self._parameter_penalty = math.log(len(self.data)) / 2 if kind == "bic" else 0.0
        self._log_kappa = math.log(check_fraction("kappa", kappa))

    def __call__(self, arcs: Iterable[Arc]) -> float:
        """Score a whole graph.

        Parameters
        ----------
        arcs : list of (parent, child)
            An acyclic graph.

        Returns
        -------
        float
            The sum of the local scores, as a natural logarithm.
        """
        context = self._create_scoring_context()
        graph = self.data._encode_graph(arcs)
        return sum(score_family(context, child, is_parent) for child, is_parent in enumerate(graph))

    def family(self, child: str, parents: Iterable[str] = ()) -> float:
        """Compute one variable's local score.

        Parameters
        ----------
        child : str
            The variable.
        parents : list of str
            Its parents.

        Returns
        -------
        float
            The variable's term in the score of any graph that gives it these parents.
        """
        child_index = self.data._get_indices("child", [child]).item()
        parent_indices = self.data._get_indices("parents", parents)
        if child_index in parent_indices:
            raise ValueError(f"{child!r} cannot be its own parent")
        self.data._check_table_size(np.append(parent_indices, child_index))
        is_parent = np.zeros(len(self.data.variables), bool)
        is_parent[parent_indices] = True
        return score_family(self._create_scoring_context(), child_index, is_parent)

    def _create_scoring_context(self) -> ScoringContext:
        """Return a context with its own scratch space, so that threads may share the score."""
        data_context = self.data._create_counting_context()
        if self._prior_data is None:
            prior_context = data_context  # never read, but the kernel needs its type
        else:
            prior_context = self._prior_data._create_counting_context()
        return ScoringContext(
            data_context,
            prior_context,
            self._alpha_per_cell,
            self._alpha_per_table,
            self._alpha_per_sample,
            self._parameter_penalty,
            self._log_kappa,
            self._prior_graph,
            np.empty(len(self.data.variables), np.int64),
        )


def check_score(data: DataLike | Score, kind: str) -> Score:
    """Return `data` if it is a score already, or else its score of this kind."""
    return data if isinstance(data, Score) else Score(data, kind)


def check_max_parents(max_parents: int | None, n_variables: int) -> int:
    """Return the effective maximum in-degree, which is below `n_variables`."""
    if max_parents is None:
        return n_variables - 1
    return min(check_integer("max_parents", max_parents, 0), n_variables - 1)


def compute_toggle_gains(
    context: ScoringContext, child: int, is_parent: np.ndarray, is_candidate: np.ndarray
) -> np.ndarray:
    """Return the gain from adding or removing each candidate parent, and -inf for the others."""
    gains = np.empty(len(is_parent))
    fill_toggle_gains(context, int(child), is_parent, is_candidate, gains)
    return gains


def _sample_prior_data(
    network: BeliefNetwork, data: DiscreteData, n_samples: int, random_state: Seed
) -> DiscreteData:
    """Draw samples from `network`, with the variables and states in the order of `data`."""
    unmatched = sorted(set(check_network(network).variables) ^ set(data.variables))
    if unmatched:
        raise ValueError(f"Only one of prior_network and data has the variables {unmatched}")
    samples = network.sample(n_samples, random_state)
    columns = []
    for name, states in data.states.items():
        if set(states) != set(network.states[name]):
            raise ValueError(
                f"{name!r} has the states {network.states[name]} in prior_network, but {states} "
                "in data. Make the column categorical, with the network's states."
            )
        code_map = np.array([states.index(state) for state in network.states[name]])
        columns.append(code_map[samples[:, network.index[name]]])
    return DiscreteData(build_frame(data.states, np.transpose(columns)))
