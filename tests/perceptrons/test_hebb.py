import itertools

import numpy as np
import pytest

from lib.perceptrons import hebbian_weights, reverberate


def test_weights_count_coincidences():
    activity = np.random.default_rng(0).random((40, 5)) < 0.5
    weights = hebbian_weights(activity)
    for i, j in itertools.product(range(5), repeat=2):
        assert weights[i, j] == (i != j) * sum(row[i] and row[j] for row in activity) / 40


def test_partial_cue_activates_its_assembly_and_empty_cue_nothing():
    assemblies = np.repeat(np.eye(2, dtype=bool), 4, axis=1)
    weights = hebbian_weights(assemblies)
    assert (reverberate(weights, [0, 0, 0, 0, 1, 1, 0, 0], 4, 3)[1:] == assemblies[1]).all()
    assert not reverberate(weights, np.zeros(8), 4, 3).any()


def test_a_cue_of_the_wrong_size_is_named():
    with pytest.raises(ValueError, match="do not fit a cue"):
        reverberate(np.eye(3), [1, 0], 1, 1)
