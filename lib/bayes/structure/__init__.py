"""Structure and parameter learning for discrete belief networks.

Every learner takes a DataFrame of discrete columns. A graph is a list of (parent, child) arcs.

Examples
--------
>>> from lib.bayes import JunctionTree
>>> from lib.datasets import load_table
>>> votes = load_table("house_votes").X
>>> arcs = hill_climb(votes.dropna())
>>> network = fit_tables(votes, arcs).network
>>> posterior = JunctionTree(network).marginals({"el_salvador_aid": "y"})
>>> network.states["aid_to_nicaraguan_contras"][posterior["aid_to_nicaraguan_contras"].argmax()]
'n'
"""

from lib.bayes.structure.dataset import DiscreteData
from lib.bayes.structure.graphs import all_structures, count_structures, random_order
from lib.bayes.structure.greedy import chow_liu, entropy_search, k2
from lib.bayes.structure.independence import g_test, pc
from lib.bayes.structure.local_search import anneal, hill_climb
from lib.bayes.structure.mcmc import Chain, order_chain, structure_chain
from lib.bayes.structure.parameters import Fit, fit_tables
from lib.bayes.structure.patterns import Differences, Pattern, compare, pattern_of
from lib.bayes.structure.scores import Score

__all__ = [
    "Chain",
    "Differences",
    "DiscreteData",
    "Fit",
    "Pattern",
    "Score",
    "all_structures",
    "anneal",
    "chow_liu",
    "compare",
    "count_structures",
    "entropy_search",
    "fit_tables",
    "g_test",
    "hill_climb",
    "k2",
    "order_chain",
    "pattern_of",
    "pc",
    "random_order",
    "structure_chain",
]
