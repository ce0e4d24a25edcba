"""Loop cutset conditioning: belief propagation in a network that has loops."""

import itertools
import math
from collections.abc import Collection, Iterable
from decimal import Decimal

import networkx as nx
import numpy as np
from scipy.special import softmax

from lib._validation.parameters import check_integer
from lib.bayes.junction_tree import TooLargeError
from lib.bayes.network import BeliefNetwork, Evidence, check_network, make_evidence_error
from lib.bayes.polytree import BeliefPropagation, build_forest, build_skeleton

_ENTRIES_PER_BATCH = 2**21


def loop_cutset(network: BeliefNetwork, observed: Collection[str] = ()) -> list[str]:
    """Find variables whose outgoing arcs, with those of the `observed`, break every loop.

    The choice is greedy, by arcs cut for each bit of the variable, so a smaller set may exist.

    Parameters
    ----------
    network : BeliefNetwork
        The network.
    observed : collection of str
        Variables whose values will be known.

    Returns
    -------
    list of str
        The cutset, which is empty for a polytree.
    """
    check_network(network)
    cutset = []
    core = nx.k_core(build_skeleton(network, observed), 2)  # every loop lies in the 2-core
    while core:
        core_children = {
            name: [child for child in network.children[name] if child in core[name]]
            for name in core
        }
        # The small constant avoids dividing by zero for a variable with one state.
        n_bits = {name: math.log2(len(network.states[name])) + 1e-9 for name in core}
        # Cutting below a variable with two parents in the core leaves the loops that meet at it.
        candidates = (
            name
            for name in network.variables
            if name in core and len(core[name]) - len(core_children[name]) <= 1
        )
        best = max(candidates, key=lambda name: (len(core[name]) - 1) / n_bits[name])
        cutset.append(best)
        core.remove_edges_from((best, child) for child in core_children[best])
        core = nx.k_core(core, 2)
    # Remove any variable that the other choices have made redundant.
    for variable in cutset[::-1]:
        if nx.is_forest(build_skeleton(network, {*observed, *cutset} - {variable})):
            cutset.remove(variable)
    return cutset


def cutset_conditioning(
    network: BeliefNetwork,
    evidence: Evidence = None,
    *,
    cutset: Iterable[str] | None = None,
    max_instantiations: int = 10**6,
) -> dict[str, np.ndarray]:
    """Compute posteriors by one polytree propagation for each instantiation of a loop cutset.

    Parameters
    ----------
    network : BeliefNetwork
        On a polytree the cutset is empty, and this is Kim and Pearl's algorithm.
    evidence : dict, optional
        The observed values, as ``{"variable": "state"}``.
    cutset : list of str, optional
        By default, that of `loop_cutset`.
    max_instantiations : int
        A cutset with more joint states than this raises `TooLargeError`.

    Returns
    -------
    dict of ndarray of shape (n_states,)
        Each variable's posterior.

    References
    ----------
    Pearl (1986). Fusion, propagation, and structuring in belief networks. Artificial Intelligence.

    Examples
    --------
    >>> from lib.bayes import load_network
    >>> cutset_conditioning(load_network("asia"), cutset=["smoke"])["dysp"].round(3).tolist()
    [0.436, 0.564]
    """
    encoded_evidence = check_network(network).encode(evidence)
    observed = list(evidence or ())
    if isinstance(cutset, str):
        raise TypeError(f"cutset must be a list of variables, not {cutset!r}")
    if cutset is None:
        cutset = loop_cutset(network, observed)
    conditioned = [name for name in dict.fromkeys(cutset) if name not in observed]
    forest = build_forest(network, conditioned + observed, "The cutset must break it.")
    columns = [network.index[name] for name in conditioned]
    sizes = network.sizes[columns].tolist()
    n_instantiations = math.prod(sizes)
    if n_instantiations > check_integer("max_instantiations", max_instantiations):
        raise TooLargeError(
            f"The cutset ({', '.join(conditioned)}) has {Decimal(n_instantiations):.3g} "
            f"instantiations, where max_instantiations is {max_instantiations:,}"
        )

    batch_size = max(1, _ENTRIES_PER_BATCH // sum(table.size for table in network.tables.values()))
    instantiations = itertools.product(*map(range, sizes))
    # log P(variable, evidence), summed over the instantiations so far.
    log_joint = {name: np.full(len(states), -math.inf) for name, states in network.states.items()}
    while batch := list(itertools.islice(instantiations, batch_size)):
        samples = np.tile(encoded_evidence, (len(batch), 1))
        samples[:, columns] = batch
        propagation = BeliefPropagation(network, forest, samples)
        is_possible = propagation.log_evidence > -math.inf
        if not is_possible.any():
            continue
        log_weights = propagation.log_evidence[is_possible]
        for name in log_joint:
            # Normalize each belief, and weight it by P(instantiation, evidence).
            log_belief = propagation.compute_log_belief(name)[is_possible]
            log_belief += (log_weights - np.logaddexp.reduce(log_belief, axis=1))[:, None]
            log_joint[name] = np.logaddexp(log_joint[name], np.logaddexp.reduce(log_belief, axis=0))
    if log_joint[network.variables[0]].max() == -math.inf:
        raise make_evidence_error(evidence)
    return {name: softmax(values) for name, values in log_joint.items()}
