"""Genetic programming for symbolic regression, with subtree crossover and mutation."""

import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult
from sklearn.utils import check_array, check_X_y

from lib._random import Seed, draw_seeds
from lib._validation.parameters import check_integer, check_number, check_probability
from lib.evolution._objective import build_result, check_goal

_OPERATORS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda a, b: np.where(b == 0, 1.0, a / b),  # protected, so every tree has a value
}
_MAX_DEPTH = 17
_TOURNAMENT_SIZE = 7


class Formula(NamedTuple):
    """An expression tree: a binary operator over two subtrees, or a leaf that names a column.

    Attributes
    ----------
    symbol : str
        The operator, or a column name such as ``x0``.
    branches : tuple of Formula
        The two subtrees, or none for a leaf.
    size, depth : int
        The number of nodes, and the height of the tree.
    fitted : ndarray of shape (n_samples,)
        The values on the training set, cached so that a child recomputes only the path to its new
        subtree.

    Examples
    --------
    >>> leaf = Formula("x0", (), 1, 0, np.array([2.0]))
    >>> print(Formula("*", (leaf, leaf), 3, 1, np.array([4.0])))
    (x0 * x0)
    """

    symbol: str
    branches: tuple["Formula", ...]
    size: int
    depth: int
    fitted: np.ndarray

    def __str__(self) -> str:
        if not self.branches:
            return self.symbol
        left, right = self.branches
        return f"({left} {self.symbol} {right})"

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Evaluate the formula. A division by zero gives 1.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The inputs.

        Returns
        -------
        ndarray of shape (n_samples,)
            The value on each row.
        """
        with np.errstate(all="ignore"):
            return self._evaluate_tree(check_array(X, dtype=float, input_name="X"))

    def _evaluate_tree(self, X: np.ndarray) -> np.ndarray:
        if self.branches:
            left, right = self.branches
            return _OPERATORS[self.symbol](left._evaluate_tree(X), right._evaluate_tree(X))
        column = int(self.symbol[1:])
        if column >= X.shape[1]:
            raise ValueError(f"the formula uses {self.symbol}, but X has {X.shape[1]} columns")
        return X[:, column]


def genetic_programming(
    X: ArrayLike,
    y: ArrayLike,
    *,
    population: int = 500,
    generations: int = 50,
    crossover: float = 0.9,
    parsimony: float = 0.0,
    goal: float | None = None,
    random_state: Seed = None,
) -> OptimizeResult:
    """Find a formula in the columns of `X` and ``+ - * /`` with a low mean absolute error on `y`.

    Parents win tournaments of seven. No tree grows deeper than 17, and the best is carried over.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The training inputs.
    y : array-like of shape (n_samples,)
        The targets.
    population : int
        The population size, at least 2.
    generations : int
        The maximum number of generations.
    crossover : float
        The probability that a child's new subtree comes from a second parent instead of a random
        tree.
    parsimony : float
        The penalty added to the error for each node.
    goal : float, optional
        Stop as soon as the minimized value is at most this.
    random_state : int, Generator, RandomState or None
        The seed or source of the random draws.

    Returns
    -------
    OptimizeResult
        As for `particle_swarm`, with a `Formula` as ``x``, and each generation's mean number of
        nodes as ``sizes``.

    References
    ----------
    Koza (1992). Genetic Programming: On the Programming of Computers by Means of Natural Selection.
    MIT Press.

    Examples
    --------
    >>> result = genetic_programming([[1], [2], [3]], [2, 6, 12], goal=1e-9, random_state=0)
    >>> result.x.predict([[10]]).round()
    array([110.])
    """
    samples, targets = check_X_y(X, y, dtype=float, y_numeric=True)
    check_integer("population", population, 2)
    check_integer("generations", generations)
    crossover = check_probability("crossover", crossover)
    stop_value = check_goal(goal)
    parsimony = check_number("parsimony", parsimony, 0, closed=True)
    # For one draw at a time, this is far faster than NumPy.
    rng = random.Random(draw_seeds(random_state, 1)[0])
    leaves = [Formula(f"x{i}", (), 1, 0, column.copy()) for i, column in enumerate(samples.T)]

    def generate_operand(depth: int, is_full: bool) -> Formula:
        if depth > 0 and (is_full or rng.random() < 0.5):
            return generate_tree(depth, is_full)
        return rng.choice(leaves)

    def generate_tree(depth: int, is_full: bool) -> Formula:
        left = generate_operand(depth - 1, is_full)
        right = generate_operand(depth - 1, is_full)
        return _make_node(rng.choice([*_OPERATORS]), left, right)

    def select_parent(ranked: list[Formula]) -> Formula:
        # The best of several random ranks, in one draw.
        return ranked[int(population * (1 - (1 - rng.random()) ** (1 / _TOURNAMENT_SIZE)))]

    def create_child(ranked: list[Formula]) -> Formula:
        parent = select_parent(ranked)
        donor = select_parent(ranked) if rng.random() < crossover else generate_tree(3, False)
        child = replace_subtree(
            parent, rng.randrange(parent.size), get_subtree(donor, rng.randrange(donor.size))
        )
        return child if child.depth <= _MAX_DEPTH else parent

    history = []
    sizes = []
    with np.errstate(all="ignore"):  # a tree may overflow, and then it just ranks last
        # Ramped half-and-half initialization, over depths 1 to 5.
        trees = [generate_tree(1 + i // 2 % 5, i % 2 == 0) for i in range(population)]
        while True:
            node_counts = np.array([tree.size for tree in trees])
            errors = (
                np.abs([tree.fitted for tree in trees] - targets).mean(1) + parsimony * node_counts
            )
            errors[np.isnan(errors)] = np.inf
            ranked = [trees[i] for i in errors.argsort(kind="stable")]
            history.append(float(errors.min()))
            sizes.append(node_counts.mean())
            if history[-1] <= stop_value or len(history) == generations:
                break
            trees = [ranked[0], *(create_child(ranked) for _ in range(population - 1))]
    result = build_result(ranked[0], history, len(history) * population, goal)
    result["sizes"] = np.array(sizes)
    return result


def get_subtree(tree: Formula, node: int) -> Formula:
    """Return the subtree at index `node`, counting in preorder."""
    while node:
        left, right = tree.branches
        if node <= left.size:
            tree = left
            node -= 1
        else:
            tree = right
            node -= 1 + left.size
    return tree


def replace_subtree(tree: Formula, node: int, subtree: Formula) -> Formula:
    """Return a copy of `tree` with `subtree` at preorder index `node`."""
    if node == 0:
        return subtree
    left, right = tree.branches
    if node <= left.size:
        return _make_node(tree.symbol, replace_subtree(left, node - 1, subtree), right)
    return _make_node(tree.symbol, left, replace_subtree(right, node - 1 - left.size, subtree))


def _make_node(symbol: str, left: Formula, right: Formula) -> Formula:
    size = 1 + left.size + right.size
    depth = 1 + max(left.depth, right.depth)
    return Formula(
        symbol, (left, right), size, depth, _OPERATORS[symbol](left.fitted, right.fitted)
    )
