"""The structured genetic algorithm: one tier of genes switches the links, another weighs them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from lib._validation.parameters import check_integer, check_number
from lib.evolution._objective import check_training_data
from lib.evolution.genetic import genetic_algorithm
from lib.evolution.phenotypes import PhenotypeBatch

_MAX_WEIGHT = 4.0
_BITS_PER_WEIGHT = 6


def structured_ga(
    X: ArrayLike, Y: ArrayLike, *, hidden: int = 4, link_cost: float = 0.002, **settings: Any
) -> OptimizeResult:
    """Evolve a network's links and weights together, after Dasgupta and McGregor (1992).

    The string starts with a switch for each link that might exist, and goes on with six bits for
    each one's weight. A weight that is switched off is still inherited, and still mutates.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_inputs)
        The training inputs.
    Y : array-like of shape (n_samples, n_outputs)
        The targets, in [0, 1].
    hidden : int
        The maximum number of units in the hidden layer. Inputs reach the outputs only through it.
    link_cost : float
        The penalty added to the mean squared error for each active link.
    **settings
        Passed to `genetic_algorithm`: `population`, `generations`, `random_state` and so on.

    Returns
    -------
    OptimizeResult
        As for `genetic_algorithm`, with a `Phenotype` as ``x``.

    Examples
    --------
    >>> result = structured_ga([[0], [1]], [[1], [0]], generations=50, random_state=0)
    >>> PhenotypeBatch.from_phenotype(result.x).predict([[0], [1]]).round().ravel()
    array([1., 0.])
    """
    samples, expected = check_training_data(X, Y)
    link_cost = check_number("link_cost", link_cost, 0, closed=True)
    inputs = samples.shape[1]
    outputs = expected.shape[1]
    layer = range(1 + inputs, 1 + inputs + check_integer("hidden", hidden))
    links = [(source, unit) for unit in layer for source in range(1 + inputs)]
    links += [(source, layer.stop + k) for k in range(outputs) for source in (0, *layer)]
    sources, targets = np.transpose(links)
    n_links = len(links)

    def decode_networks(points: np.ndarray) -> PhenotypeBatch:
        weights = points[:, :n_links] * points[:, n_links:]
        return PhenotypeBatch(inputs, outputs, hidden, sources, targets, weights)

    def compute_cost(points: np.ndarray) -> np.ndarray:
        error = ((decode_networks(points).predict(samples) - expected) ** 2).mean(axis=(1, 2))
        return error + link_cost * points[:, :n_links].sum(axis=1)

    bounds = [(0, 1)] * n_links + [(-_MAX_WEIGHT, _MAX_WEIGHT)] * n_links
    bits = [1] * n_links + [_BITS_PER_WEIGHT] * n_links
    result = genetic_algorithm(compute_cost, bounds, bits=bits, vectorized=True, **settings)
    result["x"] = decode_networks(result.x[None])[0]
    return result
