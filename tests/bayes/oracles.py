"""Reference implementations of inference: the full joint table, and pyAgrum."""

import warnings

import numpy as np

from lib.bayes import BeliefNetwork

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)  # from its SWIG bindings
    import pyagrum


def compute_joint(network, evidence):
    """Return every joint state's probability, with zero for those that contradict `evidence`."""
    codes = np.indices(network.sizes)
    joint = np.ones(network.sizes)
    for name in network.variables:
        family = [network.index[variable] for variable in (*network.parents[name], name)]
        joint *= network.tables[name][tuple(codes[family])]
    for name, state in evidence.items():
        joint[codes[network.index[name]] != network.states[name].index(state)] = 0
    return joint


def marginalize_joint(network, joint, *names):
    """Return the normalized distribution of `names`."""
    axes = [network.index[name] for name in names]
    return np.einsum(joint, range(joint.ndim), axes) / joint.sum()


def convert_to_pyagrum(network):
    reference = pyagrum.BayesNet()
    for name, states in network.states.items():
        reference.add(pyagrum.LabelizedVariable(name, name, list(states)))
    for name, table in network.tables.items():
        for parent in reversed(network.parents[name]):
            reference.addArc(parent, name)
        reference.cpt(name).fillWith(table.ravel().tolist())
    return reference


def compute_pyagrum_marginals(engine, network, evidence):
    engine.setEvidence(
        {name: network.states[name].index(state) for name, state in evidence.items()}
    )
    engine.makeInference()
    return {name: np.array(engine.posterior(name).tolist()) for name in network.variables}


def draw_evidence(network, observed_fraction, rng):
    """Return a random subset of one sample's values, so that its probability is positive."""
    sample = network.sample(1, rng)[0]
    is_observed = rng.random(len(sample)) < observed_fraction
    return network.decode(np.where(is_observed, sample, -1))


def make_irregular_network(rng, n_variables=8):
    """Return a network with shuffled variables, zero entries, and some with one state or no arc."""
    sizes = {f"v{index}": rng.choice([1, 2, 2, 2, 3, 4]) for index in range(n_variables)}
    names = list(sizes)
    density = rng.uniform(0.1, 0.7)
    parents = {
        name: [names[parent] for parent in rng.permutation(index) if rng.random() < density]
        for index, name in enumerate(names)
    }
    tables = {}
    for name in names:
        table = rng.random([sizes[variable] for variable in (*parents[name], name)])
        table[table < 0.3 * table.max(axis=-1, keepdims=True)] = 0
        tables[name] = table / table.sum(axis=-1, keepdims=True)
    states = {name: list("abcd"[: sizes[name]]) for name in rng.permutation(names).tolist()}
    return BeliefNetwork(states, parents, tables)


def compute_max_error(actual, expected):
    """Return the maximum absolute difference between two dictionaries of marginals."""
    assert list(actual) == list(expected)
    return np.max([abs(actual[name] - expected[name]).max() for name in actual])
