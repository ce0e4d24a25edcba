"""Formulas in conjunctive normal form: learning one, and satisfying one.

A formula has a row for each clause. The literal ``i`` asks that bit *i*, counted from 1, be set,
and ``-i`` that it be clear.
"""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.parameters import check_integer
from lib.theory import _bits

MAX_CLAUSES = 10**6
MAX_SEARCHED_BITS = 40
MAX_SEARCHED_WIDTH = 3


def all_clauses(n_bits: int, width: int) -> np.ndarray:
    """List every clause on `width` different bits. More than a million are refused.

    Parameters
    ----------
    n_bits, width : int
        The number of variables, and of literals in a clause.

    Returns
    -------
    ndarray of shape (n_clauses, width)

    Examples
    --------
    >>> all_clauses(2, 2).tolist()
    [[1, 2], [1, -2], [-1, 2], [-1, -2]]
    """
    width = check_integer("width", width)
    n_bits = check_integer("n_bits", n_bits, width)
    if width > math.log2(MAX_CLAUSES) or 2**width * math.comb(n_bits, width) > MAX_CLAUSES:
        raise ValueError(
            f"{n_bits} bits make too many clauses of width {width}; the limit is {MAX_CLAUSES:,}"
        )
    bits = np.array(list(itertools.combinations(range(1, n_bits + 1), width)))
    signs = np.array(list(itertools.product((1, -1), repeat=width)))
    return (bits[:, None] * signs).reshape(-1, width)


def learn_cnf(positives: ArrayLike, width: int) -> np.ndarray:
    """Return the clauses of the given width that no positive sample violates.

    Parameters
    ----------
    positives : array-like of shape (n_samples, n_bits)
        The positive samples.
    width : int
        The number of literals in a clause.

    Returns
    -------
    ndarray of shape (n_clauses, width)

    References
    ----------
    Valiant, "A theory of the learnable", 1984.

    Examples
    --------
    >>> learn_cnf([[1, 0, 0], [1, 1, 0]], width=1).tolist()
    [[1], [-3]]
    """
    samples = _bits.check_bit_matrix("positives", positives)
    clauses = all_clauses(samples.shape[1], width)
    for sample in samples:
        is_literal_true = sample[np.abs(clauses) - 1] == (clauses > 0)
        clauses = clauses[is_literal_true.any(axis=1)]
    return clauses


def cnf_accepts(clauses: ArrayLike, X: ArrayLike) -> np.ndarray:
    """Return whether each row of `X` satisfies every clause.

    Parameters
    ----------
    clauses : array-like of shape (n_clauses, width)
        Signed bit numbers, counted from 1.
    X : array-like of shape (n_samples, n_bits)
        0s and 1s.

    Returns
    -------
    ndarray of bool, of shape (n_samples,)
    """
    samples = _bits.check_bit_matrix("X", X)
    is_accepted = np.ones(len(samples), bool)
    for clause in _check_formula(clauses, samples.shape[1]):
        is_accepted &= (samples[:, np.abs(clause) - 1] == (clause > 0)).any(axis=1)
    return is_accepted


def satisfy(clauses: ArrayLike, n_bits: int) -> tuple[np.ndarray | None, int]:
    """Search for a satisfying assignment, by backtracking with unit propagation (DPLL).

    The search sets a literal of a shortest clause. A unit clause forces its literal, which does not
    count as a decision. The limits are 40 bits and a width of 3.

    Parameters
    ----------
    clauses : array-like of shape (n_clauses, width)
        Signed bit numbers, counted from 1.
    n_bits : int
        The number of variables.

    Returns
    -------
    assignment : ndarray of shape (n_bits,), or None
        None if the formula is unsatisfiable.
    n_decisions : int
        The number of branching decisions.

    Examples
    --------
    >>> satisfy([[1, 2], [-1, -1]], n_bits=2)
    (array([False,  True]), 0)
    """
    formula = _check_formula(clauses, check_integer("n_bits", n_bits))
    if n_bits > MAX_SEARCHED_BITS or formula.shape[1] > MAX_SEARCHED_WIDTH:
        raise ValueError(
            f"the formula has {n_bits} bits and a width of {formula.shape[1]}; "
            f"the limits are {MAX_SEARCHED_BITS} and {MAX_SEARCHED_WIDTH}"
        )
    n_decisions = 0

    def search_assignments(
        remaining: list[frozenset[int]], assignment: list[int]
    ) -> list[int] | None:
        nonlocal n_decisions
        if not remaining:
            return assignment
        if not (shortest_clause := min(remaining, key=len)):
            return None
        first = min(shortest_clause, key=abs)
        is_decision = len(shortest_clause) > 1
        if is_decision:
            n_decisions += 1
        for literal in (first, -first) if is_decision else (first,):
            simplified = [
                c - {-literal} if -literal in c else c for c in remaining if literal not in c
            ]
            if (solution := search_assignments(simplified, [*assignment, literal])) is not None:
                return solution
        return None

    literals = search_assignments([frozenset(clause) for clause in formula.tolist()], [])
    return None if literals is None else np.isin(range(1, n_bits + 1), literals), n_decisions


def _check_formula(clauses: ArrayLike, n_bits: int) -> np.ndarray:
    formula = np.asarray(clauses)
    is_table = formula.ndim == 2 and formula.dtype.kind == "i"
    if not is_table or not np.isin(np.abs(formula), range(1, n_bits + 1)).all():
        raise ValueError(f"clauses must be a table of signed bit numbers from 1 to {n_bits}")
    return formula
