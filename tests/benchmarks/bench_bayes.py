"""Inference in belief networks against pyAgrum."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from lib import bayes
from tests.bayes import oracles
from tests.benchmarks.timing import race

TITLE = "Belief networks: inference"


def create_single_thread_engine(reference: Any) -> Any:
    """On small networks pyAgrum's threads can cost more than they save."""
    engine = oracles.pyagrum.ShaferShenoyInference(reference)
    engine.setNumberOfThreads(1)
    return engine


ENGINES = {
    "pyAgrum, lazy": oracles.pyagrum.LazyPropagation,
    "pyAgrum, Shafer-Shenoy": oracles.pyagrum.ShaferShenoyInference,
    "pyAgrum, Shafer-Shenoy, one thread": create_single_thread_engine,
}


def benchmark_marginals(
    title: str,
    network: bayes.BeliefNetwork,
    n_queries: int,
    observed_fraction: float = 0.2,
    recompile: bool = False,
) -> list[dict]:
    """Time all posteriors for each query. The error is the last one's difference from pyAgrum.

    Each side compiles the network beforehand and reuses its engine, unless `recompile`.
    """
    rng = np.random.default_rng(0)
    queries = [oracles.draw_evidence(network, observed_fraction, rng) for _ in range(n_queries)]
    reference = oracles.convert_to_pyagrum(network)
    reference_engine = oracles.pyagrum.LazyPropagation(reference)
    expected = oracles.compute_pyagrum_marginals(reference_engine, network, queries[-1])
    compiled_tree = bayes.JunctionTree(network)
    engines = {name: create_engine(reference) for name, create_engine in ENGINES.items()}

    def run_library() -> float:
        for evidence in queries:
            tree = bayes.JunctionTree(network) if recompile else compiled_tree
            marginals = tree.marginals(evidence)
        return oracles.compute_max_error(marginals, expected)

    def run_pyagrum(engine_name: str) -> float:
        for evidence in queries:
            engine = ENGINES[engine_name](reference) if recompile else engines[engine_name]
            engine.setEvidence(evidence)
            engine.makeInference()
            tensors = {name: engine.posterior(node) for node, name in enumerate(network.variables)}
        marginals = {name: np.array(tensor.tolist()) for name, tensor in tensors.items()}
        return oracles.compute_max_error(marginals, expected)

    label = f"All marginals, {title}, {n_queries} cases, {observed_fraction:.0%} observed"
    if recompile:
        label += ", compiling for each"
    return race(
        label, run_library, {name: functools.partial(run_pyagrum, name) for name in ENGINES}
    )


def rows() -> Iterator[dict]:
    alarm = bayes.load_network("alarm")
    pathfinder = bayes.load_network("pathfinder")
    for observed_fraction in (0.05, 0.4):
        yield from benchmark_marginals("ALARM", alarm, 200, observed_fraction)
        yield from benchmark_marginals("Pathfinder", pathfinder, 10, observed_fraction)
    yield from benchmark_marginals("ALARM", alarm, 50, recompile=True)
    for name in ("asia", "child", "insurance", "hailfinder"):
        yield from benchmark_marginals(name.capitalize(), bayes.load_network(name), 50)
    banded = bayes.random_network(1000, 2, max_states=4, window=8, random_state=0)
    yield from benchmark_marginals("1,000 random variables", banded, 3)
    dense = bayes.random_network(60, 3, random_state=0)
    for observed_fraction in (0.05, 0.3):
        yield from benchmark_marginals("60 densely linked variables", dense, 3, observed_fraction)
