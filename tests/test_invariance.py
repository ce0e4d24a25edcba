"""A method that ignores the offset or unit of its data in theory does so in practice."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from lib import evolution, recommend, text, vision
from lib.energy import HopfieldNetwork
from lib.reinforcement import MDP, value_iteration

RNG = np.random.default_rng(0)
PAIRS = RNG.integers(20, size=(300, 2))
RATINGS = RNG.uniform(1, 5, 300)
IMAGES = RNG.random((3, 12, 12))
POINTS = RNG.random((40, 3))
COUNTS = RNG.integers(5, size=(9, 7))
TRANSITIONS = RNG.dirichlet([0.1] * 12, (12, 3))
REWARDS = RNG.random((12, 3))
UNITS = [(2.0**-50, 0), (2.0**14, 0)]
OFFSETS = [(1, 1e8)]


def predict_ratings(model):
    return lambda unit, offset: (
        (model.fit(PAIRS, RATINGS * unit + offset).predict(PAIRS) - offset) / unit
    )


def transform_images(function):
    return lambda unit, offset: function(IMAGES * unit + offset)


def embed_points(function):
    def compute_distances(unit, offset):
        embedding = function(POINTS * unit + offset)
        return (distances := cdist(embedding, embedding)) / distances.max()

    return compute_distances


def compute_fisher_vectors(unit, offset):
    images = IMAGES * unit + offset
    return vision.fisher_vectors(images, [0.5, 0.5], images[0, :2], np.full((2, 12), unit**2))


def compute_policy(unit, offset):
    return value_iteration(MDP(TRANSITIONS, REWARDS * unit + offset), 0.95).argmax(axis=1)


def recall_patterns(unit, _):
    weights = np.cov(POINTS) * unit
    return HopfieldNetwork(weights).recall(POINTS.T > 0.5, 0)


def find_tour(unit, _):
    return evolution.ant_system(cdist(POINTS, POINTS) * unit, cycles=3, random_state=0).x


def fit_topics(unit, _):
    return text.AspectModel(2, random_state=0).fit(COUNTS * unit).mixtures_


# For each method: its result as a function of the data's unit and offset, and the changes to try.
METHODS = {
    "user neighbors": (predict_ratings(recommend.UserNeighbors()), UNITS + OFFSETS),
    "item neighbors": (predict_ratings(recommend.ItemNeighbors()), UNITS + OFFSETS),
    "latent classes": (predict_ratings(recommend.LatentClasses(random_state=0)), UNITS + OFFSETS),
    "factorization": (predict_ratings(recommend.Factorization(3, random_state=0)), OFFSETS),
    "gradients": (transform_images(vision.gradient_histograms), UNITS + OFFSETS),
    "standardize": (transform_images(vision.standardize), OFFSETS),
    "words": (transform_images(lambda x: vision.bag_of_words(x, x[0, :4])), UNITS + OFFSETS),
    "fisher": (compute_fisher_vectors, [(2.0**-30, 0), *OFFSETS]),
    "eigenfaces": (embed_points(vision.Eigenfaces().fit_transform), UNITS + OFFSETS),
    "isomap": (embed_points(vision.isomap), UNITS + OFFSETS),
    "locally linear": (embed_points(vision.locally_linear), UNITS + OFFSETS),
    "straighten": (lambda unit, _: vision.straighten(IMAGES * unit) / unit, UNITS),
    "aspects": (fit_topics, UNITS),
    "rocchio": (lambda unit, _: text.rocchio(COUNTS * unit, COUNTS > 2).weights, UNITS),
    "value iteration": (compute_policy, UNITS + OFFSETS),
    "hopfield": (recall_patterns, UNITS),
    "ants": (find_tour, UNITS),
}


@pytest.mark.parametrize("name", METHODS)
def test_offset_and_unit_change_nothing(name):
    compute, changes = METHODS[name]
    expected = compute(1, 0)
    for unit, offset in changes:
        assert_allclose(compute(unit, offset), expected, atol=1e-3, err_msg=f"{unit=}, {offset=}")


def test_rounding_error_is_not_contrast():
    blank = np.where(IMAGES > 0.5, 0.3, 0.1 + 0.2)
    assert vision.gradient_histograms(blank).max() < 1e-3
    with pytest.raises(ValueError, match="all the same"):
        vision.Eigenfaces().fit(blank[0])
