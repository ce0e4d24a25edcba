"""Belief propagation on a polytree: Kim and Pearl's message-passing algorithm."""

import math
from collections.abc import Collection
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.special import softmax

from lib.bayes.network import BeliefNetwork, Evidence, check_network, make_evidence_error


class Message(NamedTuple):
    """A message along one arc.

    Attributes
    ----------
    sender, receiver : str
        The arc's ends.
    kind : {"pi", "lambda"}
        "pi" from a parent to its child, "lambda" from a child to its parent.
    values : ndarray of shape (n_states,)
        One for each state of the arc's parent, normalized to sum to 1.

    Examples
    --------
    >>> network = BeliefNetwork(
    ...     states={"rain": ["yes", "no"], "grass": ["wet", "dry"]},
    ...     parents={"grass": ["rain"]},
    ...     tables={"rain": [0.2, 0.8], "grass": [[0.9, 0.1], [0.3, 0.7]]},
    ... )
    >>> message = polytree_messages(network, {"grass": "wet"})[0]
    >>> message.sender, message.kind, message.values.round(2).tolist()
    ('grass', 'lambda', [0.75, 0.25])
    """

    sender: str
    receiver: str
    kind: str
    values: np.ndarray


def polytree_messages(network: BeliefNetwork, evidence: Evidence = None) -> list[Message]:
    """Compute the two belief propagation messages of each arc.

    Parameters
    ----------
    network : BeliefNetwork
        It may have no loop, even with its arcs' directions ignored.
    evidence : dict, optional
        The observed values, as ``{"variable": "state"}``.

    Returns
    -------
    list of Message
        In an order in which they can be sent.

    References
    ----------
    Kim and Pearl (1983). A computational model for causal and diagnostic reasoning in inference
    systems. International Joint Conference on Artificial Intelligence.

    Examples
    --------
    >>> from lib.bayes import load_network
    >>> messages = polytree_messages(load_network("earthquake"), {"JohnCalls": "True"})
    >>> [m.values.round(3).tolist() for m in messages if m.sender == "JohnCalls"]
    [[0.947, 0.053]]
    """
    check_network(network)
    forest = build_forest(network, (), "Use cutset_conditioning or a JunctionTree.")
    propagation = BeliefPropagation(network, forest, network.encode(evidence)[None])
    if propagation.log_evidence[0] == -math.inf:
        raise make_evidence_error(evidence)
    messages = []
    for (sender, receiver), log_values in propagation.log_messages.items():
        kind = "pi" if sender in network.parents[receiver] else "lambda"
        messages.append(Message(sender, receiver, kind, softmax(log_values[0])))
    return messages


class BeliefPropagation:
    """All messages for several samples at once, in log space, with a row for each sample.

    An arc that is not in `forest` leaves an observed variable, and carries just its value.
    """

    def __init__(self, network: BeliefNetwork, forest: nx.Graph, samples: np.ndarray) -> None:
        self._network = network
        self.log_messages: dict[tuple[str, str], np.ndarray] = {}
        # An evidence indicator is 1 for each state that is consistent with the sample, else 0.
        self._log_indicators = {}
        self._log_tables = {}
        with np.errstate(divide="ignore"):
            for name, codes in zip(network.variables, samples.T[:, :, None], strict=True):
                is_consistent = (codes < 0) | (codes == np.arange(len(network.states[name])))
                self._log_indicators[name] = np.log(is_consistent.astype(float))
                self._log_tables[name] = np.log(network.tables[name])[None]
        # Each variable's incoming lambda messages, of shape (n_children, n_samples, n_states).
        self._log_lambdas = {
            name: np.zeros((len(children), *self._log_indicators[name].shape))
            for name, children in network.children.items()
        }

        self.log_evidence = np.zeros(len(samples))
        for component in nx.connected_components(forest):
            root = min(component, key=network.position)
            outward_edges = list(nx.bfs_edges(forest, root))
            inward_edges = [edge[::-1] for edge in reversed(outward_edges)]
            for sender, receiver in inward_edges + outward_edges:
                self._send_message(sender, receiver)
            self.log_evidence += np.logaddexp.reduce(self.compute_log_belief(root), axis=1)

    def compute_log_belief(self, name: str, excluded: str | None = None) -> np.ndarray:
        """Return a variable's unnormalized log belief, or its log message to `excluded`."""
        parents = self._network.parents[name]
        children = self._network.children[name]
        log_lambdas = self._log_lambdas[name]
        if excluded in children:
            log_lambdas = np.delete(log_lambdas, children.index(excluded), axis=0)
        log_factors = {name: self._log_indicators[name] + log_lambdas.sum(axis=0)}
        for parent in parents:
            if parent != excluded:
                log_indicator = self._log_indicators[parent]
                log_factors[parent] = self.log_messages.get((parent, name), log_indicator)

        # Multiply each factor into the table, along its variable's axis.
        family = (*parents, name)
        log_product = self._log_tables[name]
        for variable, log_factor in log_factors.items():
            shape = [-1 if other == variable else 1 for other in family]
            log_product = log_product + log_factor.reshape(len(log_factor), *shape)

        # Sum out all variables but one. Axis 0 is the samples'.
        target = excluded if excluded in parents else name
        log_product = np.moveaxis(log_product, 1 + family.index(target), 1)
        return np.logaddexp.reduce(log_product.reshape(*log_product.shape[:2], -1), axis=2)

    def _send_message(self, sender: str, receiver: str) -> None:
        log_message = self.compute_log_belief(sender, excluded=receiver)
        self.log_messages[sender, receiver] = log_message
        if receiver in self._network.parents[sender]:
            child_index = self._network.children[receiver].index(sender)
            self._log_lambdas[receiver][child_index] = log_message


def build_skeleton(network: BeliefNetwork, conditioned: Collection[str]) -> nx.Graph:
    """Return the undirected graph, without the arcs that leave a `conditioned` variable."""
    positions = set(map(network.position, conditioned))
    graph = nx.Graph()
    graph.add_nodes_from(network.variables)
    graph.add_edges_from(
        (parent, child) for parent, child in network.arcs if network.index[parent] not in positions
    )
    return graph


def build_forest(network: BeliefNetwork, conditioned: Collection[str], hint: str) -> nx.Graph:
    """Return the graph of `build_skeleton`, or raise an error with `hint` if it has a loop."""
    graph = build_skeleton(network, conditioned)
    if not nx.is_forest(graph):
        loop = " - ".join(edge[0] for edge in nx.find_cycle(graph))
        raise ValueError(f"The network has a loop through {loop}. {hint}")
    return graph
