"""Symbolic AI: heuristic search, planning, logic programming and rule learning."""

from lib.symbolic.chunking import Chunker
from lib.symbolic.clauses import Clause, clause, invert, least_general, resolve, subsumes
from lib.symbolic.covering import CoveringClassifier, Rule
from lib.symbolic.facts import Facts
from lib.symbolic.itemsets import association_rules, frequent_itemsets
from lib.symbolic.near_misses import NearMissLearner
from lib.symbolic.planning import means_ends
from lib.symbolic.productions import Production, production, run_productions
from lib.symbolic.proofs import Proof, Theory
from lib.symbolic.relational import Learned, covers, learn_clauses
from lib.symbolic.search import Route, SearchLimitError, best_first
from lib.symbolic.terms import show, substitute, term, terms, unify
from lib.symbolic.version_space import EmptyVersionSpaceError, VersionSpace

__all__ = [
    "Chunker",
    "Clause",
    "CoveringClassifier",
    "EmptyVersionSpaceError",
    "Facts",
    "Learned",
    "NearMissLearner",
    "Production",
    "Proof",
    "Route",
    "Rule",
    "SearchLimitError",
    "Theory",
    "VersionSpace",
    "association_rules",
    "best_first",
    "clause",
    "covers",
    "frequent_itemsets",
    "invert",
    "learn_clauses",
    "least_general",
    "means_ends",
    "production",
    "resolve",
    "run_productions",
    "show",
    "substitute",
    "subsumes",
    "term",
    "terms",
    "unify",
]
