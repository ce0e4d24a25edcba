from itertools import product

import numpy as np
import pytest

from lib.theory import best_step_rules


@pytest.mark.parametrize("seed", range(40))
def test_matches_brute_force_with_repeated_points(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(8, size=1 + seed)
    y = rng.integers(2, size=1 + seed)
    labellings = np.array(list(product((0, 1), repeat=8)))
    changes = np.count_nonzero(np.diff(labellings), axis=1)
    mistakes = (labellings[:, x] != y).sum(axis=1)
    for k, rule in enumerate(best_step_rules(x, y, 9)):
        assert len(rule.cuts) <= k
        assert (rule.predict(x) != y).sum() == mistakes[changes <= k].min()


@pytest.mark.parametrize(
    ("x", "y", "cuts", "cause"),
    [
        ([], [], 1, "x must"),
        ([np.nan], [0], 1, "x must"),
        ([1, 2], [0], 1, "y must"),
        ([1, 2], [-1, 1], 1, "y must"),
        ([1], [0], -1, "max_cuts"),
    ],
)
def test_bad_input_is_named(x, y, cuts, cause):
    with pytest.raises(ValueError, match=cause):
        best_step_rules(x, y, cuts)
