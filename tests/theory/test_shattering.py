import numpy as np
import pytest

from lib.theory import all_functions, largest_shattered_set


@pytest.mark.parametrize("max_ones", range(7))
def test_sets_of_at_most_k_points_have_dimension_k(max_ones):
    rules = all_functions(6)
    assert len(largest_shattered_set(rules[rules.sum(axis=1) <= max_ones])) == max_ones


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_trying_every_subset(seed):
    rules = np.random.default_rng(seed).integers(2, size=(3 + 3 * seed, 6))
    subsets = [tuple(np.flatnonzero(row)) for row in all_functions(6)]
    shattered = [s for s in subsets if len({tuple(r[list(s)]) for r in rules}) == 2 ** len(s)]
    result = largest_shattered_set(rules)
    assert result in shattered
    assert len(result) == max(map(len, shattered))


@pytest.mark.parametrize(
    ("rules", "message"),
    [(np.eye(17), "limit is 16"), ([[2]], "0 and 1"), ([1], "shape"), (np.ones((0, 2)), "empty")],
)
def test_invalid_arguments_raise_value_error(rules, message):
    with pytest.raises(ValueError, match=message):
        largest_shattered_set(rules)
