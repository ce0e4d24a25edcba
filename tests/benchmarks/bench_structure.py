"""Structure learning against pyAgrum.

The error is how far the graph's score falls short of the true graph's, as a fraction of it, and
is negative for a graph that scores higher. Counting wrong arcs would mislead: some of
Hailfinder's variables are functions of others, so very different graphs tie, and rounding
picks among them.

The library's time includes encoding the DataFrame. pyAgrum's excludes reading its CSV file. With
its default number of threads it can be far slower, so it is given one and then two.
"""

import functools
import tempfile
from pathlib import Path

from lib.bayes import load_network, random_network
from lib.bayes.structure import DiscreteData, Score, hill_climb, k2
from tests.bayes.oracles import convert_to_pyagrum
from tests.bayes.structure_oracles import create_pyagrum_learner, learn_pyagrum_arcs
from tests.benchmarks.timing import race

TITLE = "Belief networks: structure"
N_ROUNDS = 3


def benchmark_learners(name, network, n_samples, directory):
    frame = DiscreteData.sample(network, n_samples, 0).to_frame()
    template = convert_to_pyagrum(network)

    @functools.cache  # so that only the first round's time includes it
    def compute_error(kind, arcs):
        score = Score(frame, kind)
        return score(arcs) / score(network.arcs) - 1

    def make_pyagrum_runner(kind, configure_learner, n_threads):
        # A learner caches its scores, so each round needs a new one.
        learners = [
            create_pyagrum_learner(frame, template, directory, n_threads) for _ in range(N_ROUNDS)
        ]
        for learner in learners:
            configure_learner(learner)
        return lambda: compute_error(kind, tuple(learn_pyagrum_arcs(learners.pop())))

    def compare_learners(method, kind, learn_arcs, configure_learner):
        peers = {
            "pyAgrum": make_pyagrum_runner(kind, configure_learner, 1),
            "pyAgrum, two threads": make_pyagrum_runner(kind, configure_learner, 2),
        }
        label = f"{method}, {n_samples:,} cases of {name}"
        return race(label, lambda: compute_error(kind, tuple(learn_arcs())), peers, N_ROUNDS)

    def configure_k2(learner):
        learner.useScoreK2()
        learner.useK2([network.index[variable] for variable in network.order])

    def configure_hill_climbing(learner):
        learner.useScoreBDeu()
        learner.useGreedyHillClimbing()

    yield from compare_learners("K2", "k2", lambda: k2(frame, network.order), configure_k2)
    yield from compare_learners(
        "Hill climbing", "bde", lambda: hill_climb(frame), configure_hill_climbing
    )


def rows():
    with tempfile.TemporaryDirectory() as directory:
        for name, network, n_samples in [
            ("ALARM", load_network("alarm"), 10_000),
            ("ALARM", load_network("alarm"), 500),
            ("Hailfinder", load_network("hailfinder"), 10_000),
            ("a random network", random_network(40, 3, max_states=3, random_state=0), 50_000),
        ]:
            yield from benchmark_learners(name, network, n_samples, Path(directory))
