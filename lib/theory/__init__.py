"""Quantities that explain a learner's error, and the learners that theorems are about."""

from lib.theory.automata import Automaton, greedy_automaton, smallest_automaton
from lib.theory.bias_variance import Decomposition, breiman, kohavi_wolpert, kong_dietterich
from lib.theory.cnf import all_clauses, cnf_accepts, learn_cnf, satisfy
from lib.theory.dnf import dnf_accepts, greedy_dnf, shortest_dnf
from lib.theory.multiple_comparisons import probability_of_reaching
from lib.theory.no_free_lunch import all_functions, off_training_errors
from lib.theory.permutation_closure import closed_sets
from lib.theory.risk import vc_confidence
from lib.theory.shattering import largest_shattered_set
from lib.theory.step_rules import StepRule, best_step_rules

__all__ = [
    "Automaton",
    "Decomposition",
    "StepRule",
    "all_clauses",
    "all_functions",
    "best_step_rules",
    "breiman",
    "closed_sets",
    "cnf_accepts",
    "dnf_accepts",
    "greedy_automaton",
    "greedy_dnf",
    "kohavi_wolpert",
    "kong_dietterich",
    "largest_shattered_set",
    "learn_cnf",
    "off_training_errors",
    "probability_of_reaching",
    "satisfy",
    "shortest_dnf",
    "smallest_automaton",
    "vc_confidence",
]
