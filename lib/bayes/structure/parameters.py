"""Parameter learning for a given graph, by expectation-maximization where values are missing."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lib._random import Seed, generator
from lib._validation.parameters import check_integer, check_number
from lib.bayes.junction_tree import JunctionTree
from lib.bayes.network import BeliefNetwork
from lib.bayes.structure.dataset import DataLike, check_data
from lib.bayes.structure.patterns import Arc


class Fit(NamedTuple):
    """The result of `fit_tables`.

    Attributes
    ----------
    network : BeliefNetwork
        The graph, with its estimated tables.
    trace : ndarray of shape (n_iter,)
        EM's objective before each iteration: the log-likelihood, plus `pseudocount` times the
        logarithm of every table entry, over the number of samples. Empty if no value is missing.

    Examples
    --------
    >>> import pandas as pd
    >>> fit = fit_tables(pd.DataFrame({"a": [0, 0, 0, 1]}), [], pseudocount=0)
    >>> fit.network.tables["a"].tolist(), len(fit.trace)
    ([0.75, 0.25], 0)
    """

    network: BeliefNetwork
    trace: np.ndarray


def fit_tables(
    data: DataLike,
    arcs: Iterable[Arc],
    *,
    pseudocount: float = 1.0,
    max_iter: int = 200,
    tol: float = 1e-4,
    random_state: Seed = None,
) -> Fit:
    """Estimate each conditional probability table from its counts, or its expected counts.

    Where values are missing, EM starts from the samples in which a whole family is observed, and
    finds a local maximum. It assumes that values are missing at random: whether one is missing
    says nothing more about it, once the rest of the sample is known.

    Parameters
    ----------
    data : DataFrame or DiscreteData
        The samples. A categorical column that is entirely missing is a latent variable.
    arcs : list of (parent, child)
        The graph.
    pseudocount : float
        Added to every cell. At zero, a row without samples is uniform.
    max_iter : int
        The maximum number of EM iterations. Zero returns EM's starting point.
    tol : float
        EM stops when an iteration raises its objective by less than this.
    random_state : int, Generator or None
        Seeds the initial table of a family that is never completely observed.

    Returns
    -------
    Fit
        The network, and the trace of EM's objective.

    References
    ----------
    Lauritzen (1995). The EM algorithm for graphical association models with missing data.
    Computational Statistics and Data Analysis.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"a": [0, 0, 1, None], "b": [0, 0, 1, 1]})
    >>> fit = fit_tables(frame, [("a", "b")], pseudocount=0, tol=1e-9)
    >>> fit.network.tables["a"].round(2).tolist()
    [0.5, 0.5]
    """
    data = check_data(data)
    rng = generator(random_state)
    pseudocount = check_number("pseudocount", pseudocount, 0, closed=True)
    max_iter = check_integer("max_iter", max_iter, 0)
    tol = check_number("tol", tol, 0)
    # The round trip validates the arcs, and puts each variable's parents in column order.
    parents: dict[str, list[str]] = {name: [] for name in data.variables}
    for parent, child in data._decode_graph(data._encode_graph(arcs)):
        parents[child].append(parent)
    counts = {name: data.counts(*parents[name], name) for name in parents}
    if max_iter == 0 or not data._has_missing.any():
        tables = _normalize_counts(counts, pseudocount)
        return Fit(BeliefNetwork(data.states, parents, tables), np.empty(0))

    # EM never changes a zero, and never breaks the symmetry of latent states that start equal.
    for name, family_counts in counts.items():
        if not family_counts.any():
            counts[name] = rng.exponential(2, family_counts.shape)
    initial_tables = _normalize_counts(counts, pseudocount if pseudocount > 0 else 1)
    tree = JunctionTree(BeliefNetwork(data.states, parents, initial_tables))

    unique_samples, weights = np.unique(data.codes, axis=0, return_counts=True)
    trace: list[float] = []
    for _ in range(max_iter):
        counts, log_likelihoods = tree.expected_counts(unique_samples, weights)
        log_prior = 0.0
        if pseudocount > 0:
            log_entry_sum = sum(np.log(table).sum() for table in tree.network.tables.values())
            log_prior = pseudocount * log_entry_sum
        trace.append(((weights * log_likelihoods).sum() + log_prior) / len(data))
        tree = tree.with_tables(_normalize_counts(counts, pseudocount))
        if len(trace) > 1 and trace[-1] - trace[-2] < tol:
            break
    else:
        warnings.warn(
            f"EM did not converge in {max_iter=} iterations", ConvergenceWarning, stacklevel=2
        )
    return Fit(tree.network, np.array(trace))


def _normalize_counts(counts: dict[str, np.ndarray], pseudocount: float) -> dict[str, np.ndarray]:
    """Return the conditional probability tables of smoothed counts. An empty row is uniform."""
    tables = {}
    for name, family_counts in counts.items():
        smoothed = family_counts + pseudocount
        smoothed = np.where(smoothed.any(axis=-1, keepdims=True), smoothed, 1.0)
        tables[name] = smoothed / smoothed.sum(axis=-1, keepdims=True)
    return tables
