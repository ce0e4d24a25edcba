import itertools

import numpy as np
import pytest

from lib.perceptrons import mask_activity, separate


@pytest.mark.parametrize(("n", "published"), [(1, 4), (2, 14), (3, 104)])
def test_counts_the_threshold_functions_as_published(n, published):
    tables = itertools.product([0, 1], repeat=2**n)
    assert sum(separate(mask_activity(n, 1), table).separable for table in tables) == published


def test_certificates_of_both_kinds_hold_exactly():
    rng = np.random.default_rng(0)
    outcomes = set()
    for units in range(1, 60, 2):
        activity = rng.integers(2, size=(60, units))
        accepted = rng.integers(2, size=60)
        weights, counts = separate(activity, accepted)
        signed = (2 * accepted - 1)[:, None] * activity
        outcomes.add(weights is None)
        if weights is None:
            assert counts.any() and (counts >= 0).all() and not (counts @ signed).any()
        else:
            assert counts is None and (signed @ weights >= 1).all()
        assert {type(value) for value in (counts if weights is None else weights)} == {int}
    assert outcomes == {True, False}


def test_a_figure_that_fires_no_unit_is_its_own_disproof():
    assert separate([[1], [0]], [1, 0]).counts.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("activity", "accepted", "message"),
    [
        (np.ones((513, 1)), np.ones(513), "limits are 512 and 1,024"),
        (np.ones((1, 1025)), [1], "limits are 512 and 1,024"),
        ([[1], [0]], [1], "1 answers, but there are 2 figures"),
        ([[0.5]], [1], "activity must hold only 0 and 1"),
        ([[1]], [-1], "accepted must hold only 0 and 1"),
        ([1, 0], [1, 0], "activity must be a non-empty 2-D array"),
    ],
)
def test_bad_input_is_named(activity, accepted, message):
    with pytest.raises(ValueError, match=message):
        separate(activity, accepted)
