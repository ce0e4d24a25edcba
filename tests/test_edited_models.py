"""An edited or replaced attribute either takes effect or raises ValueError."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lib import bayes, recommend, sequences, vision
from lib.bayes import diagnosis, structure
from lib.energy import BoltzmannMachine, HopfieldNetwork
from lib.evolution import PhenotypeBatch
from lib.text import AspectModel

RNG = np.random.default_rng(0)
PAIRS = RNG.integers(9, size=(80, 2))
RATINGS = RNG.integers(1, 6, 80)
COUNTS = RNG.integers(5, size=(6, 7))
SYMBOLS = RNG.integers(5, size=(4, 3))
TEXTURE = RNG.random((16, 16))


def learn_texture(model):
    model.selected_filters = [0]
    model.learn(1)
    return model.potentials


# For each model: its constructor, a call, and the array attributes that the call reads.
MODELS = {
    "hopfield": (
        lambda: HopfieldNetwork.from_patterns([[1, 0, 1]]),
        lambda model: model.recall([[1, 0, 0]], 0),
        ["weights", "thresholds"],
    ),
    "boltzmann": (
        lambda: BoltzmannMachine(np.ones((3, 3)), 0),
        lambda model: model.learn([[1, 0, 1]], 1) or model.weights,
        ["weights", "links"],
    ),
    "factors": (
        lambda: recommend.Factorization(3, max_iter=2, random_state=0).fit(PAIRS, RATINGS),
        lambda model: model.predict(PAIRS),
        ["user_factors_", "item_factors_"],
    ),
    "classes": (
        lambda: recommend.LatentClasses(3, random_state=0).fit(PAIRS, RATINGS),
        lambda model: model.predict(PAIRS),
        ["memberships_", "item_offsets_"],
    ),
    "aspects": (
        lambda: AspectModel(3, max_iter=2, warm_start=True, random_state=0).fit(COUNTS),
        lambda model: model.fit(COUNTS).transform(COUNTS),
        ["components_", "mixtures_"],
    ),
    "frame": (
        lambda: vision.Frame(TEXTURE, [[[1, -1]], [[1]]], 8, 0),
        learn_texture,
        ["sample", "potentials"],
    ),
    "noisy-or": (
        lambda: diagnosis.NoisyOrNetwork([0.1, 0.2], [[0.5, 0.8], [0, 0.9]], [0.01, 0.01]),
        lambda model: diagnosis.exact_diagnosis(model, [0, 1]).posterior,
        ["priors", "strengths", "leaks"],
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_replaced_attribute_must_keep_its_shape(name):
    construct, call, attributes = MODELS[name]
    expected = call(construct())
    for attribute in attributes:
        model = construct()
        array = getattr(model, attribute)
        setattr(model, attribute, array.tolist())
        assert_allclose(call(model), expected)
        for replacement in (array[:-1], array[..., :-1], array[None]):
            setattr(model := construct(), attribute, replacement)
            with pytest.raises(ValueError, match=r"shape|warm_start"):
                call(model)


def test_edited_hopfield_weights_take_effect_or_raise():
    network = HopfieldNetwork(np.zeros((2, 2)))
    network.weights[:] = [[0, 1], [-1, 0]]
    network.thresholds[:] = [-0.5, 0.5]
    for call in (network.recall, network.energy, lambda cues: network.trajectory(cues[0])):
        with pytest.raises(ValueError, match="weights must be symmetric"):
            call([[1, 0]])
    network.weights[:] = [[-9, 1], [1, -9]]  # the diagonal is ignored
    assert network.recall([[0, 0]]).tolist() == [[1, 1]]
    assert network.trajectory([0, 0]).tolist() == [[0, 0], [1, 0], [1, 1]]


def test_a_word_can_be_removed_from_every_topic():
    model = AspectModel(3, random_state=0).fit(COUNTS)
    before = model.transform(COUNTS)
    model.components_[:, 0] = 0
    assert_allclose(model.transform(COUNTS).sum(axis=1), 1, atol=1e-5)
    assert not np.allclose(model.transform(COUNTS), before)


@pytest.mark.parametrize("kind", [sequences.Window, sequences.Recurrent, sequences.Transformer])
def test_edited_sequence_weights_take_effect_or_raise(kind):
    model = pickle.loads(pickle.dumps(kind(5, 5, width=4, random_state=0)))
    for name, array in model.weights.items():
        edited = copy.deepcopy(model)
        edited.weights[name] = array[:, :1]
        with pytest.raises(ValueError, match="must have shape"):
            edited.gradient(SYMBOLS, SYMBOLS)
    model.weights["output"] = np.zeros((5, 5), int)
    assert_allclose(model.predict_proba(SYMBOLS), 0.2)


def test_belief_networks_refuse_edits():
    for network in (asia := bayes.load_network("asia"), pickle.loads(pickle.dumps(asia))):
        with pytest.raises(ValueError, match="read-only"):
            network.tables["asia"] = np.ones(1)
        with pytest.raises(ValueError, match="read-only"):
            network.sizes[0] = 9
    cases = structure.DiscreteData.sample(asia, 10, 0)
    owners = asia, bayes.JunctionTree(asia), cases, structure.Score(cases)
    for owner, attribute in zip(owners, ["sizes", "network", "codes", "data"], strict=True):
        with pytest.raises(ValueError, match=f"{attribute} is read-only"):
            setattr(owner, attribute, None)


@pytest.mark.parametrize("index", [2**63 - 1, 2**63, 2**64 - 2**40, 2**64 - 1])
def test_an_unsigned_index_does_not_wrap(index):
    huge = np.array([index], np.uint64)
    for hidden, sources, targets in ([huge, [0], [3]], [0, huge, [3]], [0, [0], huge]):
        with pytest.raises(ValueError, match="non-negative integers below"):
            PhenotypeBatch(2, 1, hidden, sources, targets, [[1.0]])
    if index >= 2**63:
        with pytest.raises(ValueError, match="too large for an index"):
            sequences.shifted([huge])
