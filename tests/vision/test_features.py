"""Gradient histograms, their two encodings, and cluttered scenes."""

import numpy as np
import pytest
from scipy.cluster.vq import vq
from scipy.special import logsumexp
from scipy.stats import norm

from lib.vision import bag_of_words, clutter, fisher_vectors, gradient_histograms, random_crops


@pytest.mark.parametrize(("cell", "block", "n_orientations"), [(3, 2, 8), (4, 1, 5), (1, 3, 2)])
def test_histograms_match_a_pixel_by_pixel_count(cell, block, n_orientations):
    image = np.random.default_rng(0).random((11, 14))
    gradient_y, gradient_x = np.gradient(image)
    cells = np.zeros((11 // cell + 1, 14 // cell + 1, n_orientations))
    for i, j in np.ndindex(9, 12):
        gradient = complex(gradient_x[i + 1, j + 1], gradient_y[i + 1, j + 1])
        angles = np.angle(
            gradient / np.exp(2j * np.pi * np.arange(n_orientations) / n_orientations)
        )
        fractions = np.maximum(1 - np.abs(angles) * n_orientations / (2 * np.pi), 0)
        cells[(i + 1) // cell, (j + 1) // cell] += abs(gradient) * fractions
    positions = np.ndindex(11 // cell - block + 1, 14 // cell - block + 1)
    blocks = np.array([cells[i : i + block, j : j + block].ravel() for i, j in positions])
    actual = gradient_histograms([image], cell=cell, block=block, n_orientations=n_orientations)
    np.testing.assert_allclose(actual[0] ** 2, blocks / blocks.sum(axis=1)[:, None], atol=1e-5)


def test_a_blank_image_has_empty_histograms():
    assert not gradient_histograms(np.ones((2, 12, 12))).any()


@pytest.mark.parametrize("offset", [0, 1000])
def test_bag_of_words_matches_scipy_vector_quantization(offset):
    rng = np.random.default_rng(1)
    descriptors = rng.normal(offset, size=(5, 40, 6))
    words = rng.normal(offset, size=(9, 6))
    expected = [np.bincount(vq(image, words)[0], minlength=9) / 40 for image in descriptors]
    np.testing.assert_allclose(bag_of_words(descriptors, words), expected, atol=1e-6)


def test_fisher_vectors_match_finite_difference_gradients():
    rng = np.random.default_rng(2)
    descriptors = rng.normal(size=(2, 30, 4))
    weights = rng.dirichlet([5] * 3)
    parameters = np.stack([rng.normal(size=(3, 4)), rng.uniform(0.5, 2, (3, 4))], axis=1)

    def compute_log_likelihood(x, parameters):
        log_densities = norm.logpdf(x[:, None], parameters[:, 0], parameters[:, 1]).sum(axis=2)
        return logsumexp(log_densities, b=weights, axis=1).sum()

    actual = fisher_vectors(descriptors, weights, parameters[:, 0], parameters[:, 1] ** 2)
    perturbations = 1e-6 * np.eye(parameters.size).reshape(-1, *parameters.shape)
    information = np.outer(weights, [1, 2])[:, :, None] / parameters[:, 1:] ** 2
    for x, vector in zip(descriptors, actual, strict=True):
        gradient = np.array(
            [
                compute_log_likelihood(x, parameters + h)
                - compute_log_likelihood(x, parameters - h)
                for h in perturbations
            ]
        )
        gradient /= np.sqrt(information).ravel()
        np.testing.assert_allclose(vector * abs(vector), gradient / abs(gradient).sum(), atol=1e-5)


def test_crops_cover_every_position():
    images = np.tile(np.arange(20).reshape(4, 5), (200, 1, 1))
    crops = random_crops(images, 3, 0)
    assert set(crops[:, 0, 0]) == {0, 1, 2, 5, 6, 7}
    assert (crops - crops[:, :1, :1] == images[0, :3, :3]).all()


def test_distractors_never_darken_a_pixel():
    images = np.random.default_rng(3).random((20, 6, 6), np.float32)
    clean, cluttered = (
        clutter(images, 10, n_distractors=n, distractor_size=3, random_state=0) for n in (0, 2)
    )
    np.testing.assert_array_equal(clean[clean > 0], images.ravel())
    assert (cluttered >= clean).all() and np.isin(cluttered[cluttered > 0], images).all()
    assert 9 < (cluttered != clean).sum(axis=(1, 2)).max() <= 18


ONES = np.ones((2, 8, 8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gradient_histograms(ONES), "does not fit"),
        (lambda: gradient_histograms(ONES[0]), "images must have shape"),
        (lambda: gradient_histograms(ONES * np.nan, cell=2), "NaN"),
        (lambda: gradient_histograms([np.eye(8) * 1e30], cell=2), "too large"),
        (lambda: bag_of_words(ONES, [[1, 2]]), "8 features"),
        (lambda: fisher_vectors(ONES, [1], ONES[0], ONES[0]), "do not match"),
        (lambda: fisher_vectors(ONES, ONES[0, 0], ONES[0], 0 * ONES[0]), "positive"),
        (lambda: clutter(ONES, 7), "size"),
        (lambda: clutter(ONES, 12, distractor_size=9), "distractor_size"),
        (lambda: random_crops(ONES, 9), "at least 9"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("size", "variance"), [(1e25, 1), (1, 1e-40)])
def test_fisher_vectors_refuse_what_would_overflow(size, variance):
    with pytest.raises(ValueError, match="single precision"):
        fisher_vectors([[[size]]], [1], [[0]], [[variance]])
