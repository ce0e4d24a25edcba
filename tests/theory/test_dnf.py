import itertools

import numpy as np
import pytest

from lib.theory import all_functions, dnf_accepts, greedy_dnf, shortest_dnf


def test_shortest_dnf_matches_brute_force_on_three_bits():
    X = all_functions(3)
    min_size = {}
    tables = [dnf_accepts([term], X) for term in all_functions(3, 3)]
    for size in range(5):
        for chosen in itertools.combinations(tables, size):
            min_size.setdefault(tuple(np.any([np.zeros(8), *chosen], axis=0)), size)
    assert len(min_size) == 256
    for y, size in min_size.items():
        shortest = shortest_dnf(X, y)
        greedy = greedy_dnf(X, y)
        assert len(shortest) == size <= len(greedy)
        assert tuple(dnf_accepts(shortest, X)) == tuple(dnf_accepts(greedy, X)) == y


def test_parity_needs_a_term_for_each_odd_input():
    X = all_functions(7)
    assert len(shortest_dnf(X, X.sum(axis=1) % 2)) == 64


@pytest.mark.parametrize("learn", [shortest_dnf, greedy_dnf])
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [([[0] * 8], [1], "limit is 7"), ([[0], [0]], [0, 1], "both labels"), ([[0]], [0, 1], "shape")],
)
def test_invalid_arguments_raise_value_error(learn, X, y, message):
    with pytest.raises(ValueError, match=message):
        learn(X, y)
