"""Random belief networks, for experiments on cost and accuracy."""

import numpy as np

from lib._random import Seed, generator
from lib._validation.parameters import check_integer, check_number
from lib.bayes.network import MAX_TABLE_SIZE, BeliefNetwork


def random_network(
    n_variables: int,
    n_parents: int = 2,
    *,
    max_states: int = 2,
    window: int | None = None,
    concentration: float = 1.0,
    random_state: Seed = None,
) -> BeliefNetwork:
    """Generate a belief network with a random graph and random tables.

    Parameters
    ----------
    n_variables : int
        The number of variables.
    n_parents : int
        How many earlier variables each takes as parents, where there are that many.
    max_states : int
        Each variable has from two to this many states.
    window : int, optional
        Parents come from this many preceding variables, which bounds the size of the cliques.
    concentration : float
        The parameter of the symmetric Dirichlet distribution that each row is drawn from. Below 1,
        the probabilities tend toward 0 and 1.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    BeliefNetwork
        Its variables are named x0, x1, ..., and their states s0, s1, ...

    Examples
    --------
    >>> random_network(10, 2, random_state=0)
    <BeliefNetwork of 10 variables and 17 arcs>
    """
    n_variables = check_integer("n_variables", n_variables)
    n_parents = check_integer("n_parents", n_parents, 0)
    max_states = check_integer("max_states", max_states, 2)
    window = n_variables if window is None else check_integer("window", window)
    concentration = check_number("concentration", concentration, 0)
    max_family_size = min(n_parents, window, n_variables - 1) + 1
    if max_states**max_family_size > MAX_TABLE_SIZE:
        raise ValueError(
            f"n_parents={n_parents} and max_states={max_states} allow a table of over "
            f"{MAX_TABLE_SIZE:,} entries"
        )

    rng = generator(random_state)
    names = [f"x{variable}" for variable in range(n_variables)]
    sizes = rng.integers(2, max_states, size=n_variables, endpoint=True)
    states = {}
    parents = {}
    tables = {}
    for variable, name in enumerate(names):
        n_candidates = min(variable, window)
        lags = rng.choice(n_candidates, min(n_parents, n_candidates), replace=False)
        parent_indices = variable - 1 - lags
        states[name] = [f"s{state}" for state in range(sizes[variable])]
        parents[name] = [names[parent] for parent in parent_indices]
        alpha = np.full(sizes[variable], concentration)
        tables[name] = rng.dirichlet(alpha, tuple(sizes[parent_indices]))
    return BeliefNetwork(states, parents, tables)
