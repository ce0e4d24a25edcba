import numpy as np
import pytest
from scipy import ndimage
from sklearn.datasets import load_digits

from lib.neighbors import KNeighborsClassifier, TangentDistanceClassifier, tangent_vectors

X, y = load_digits(return_X_y=True)
AFFINE_GENERATORS = [  # the derivative of each affine map, on (row, column, 1)
    [[0, 0, 0], [0, 0, 1]],
    [[0, 0, 1], [0, 0, 0]],
    [[0, -1, 0], [1, 0, 0]],
    [[1, 0, 0], [0, 1, 0]],
    [[-1, 0, 0], [0, 1, 0]],
    [[0, 1, 0], [1, 0, 0]],
]


@pytest.mark.parametrize("index", range(6))
def test_a_tangent_is_the_derivative_of_scipys_warp(index):
    noise = np.random.default_rng(index).normal(size=(41, 51))
    image = ndimage.gaussian_filter(noise, 4)
    center = np.array([20, 25])
    warp = np.eye(2, 3) + 1e-4 * np.array(AFFINE_GENERATORS[index])
    offset = warp[:, 2] + center - warp[:, :2] @ center
    change = (ndimage.affine_transform(image, warp[:, :2], offset) - image)[4:-4, 4:-4] / 1e-4
    tangent = tangent_vectors([image])[0, index, 4:-4, 4:-4]
    assert np.linalg.norm(tangent - change) < 0.05 * np.linalg.norm(change)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_distances_match_least_squares(scale):
    model = TangentDistanceClassifier(20, smoothing=0).fit(scale * X[:20], y[:20])
    distances, indices = model.kneighbors(scale * X[20:24])
    tangents = tangent_vectors(X[:24].reshape(-1, 8, 8)).reshape(24, 7, 64)
    for query, actual, neighbors in zip(range(20, 24), distances, indices, strict=True):
        planes = [np.vstack([tangents[query], tangents[neighbor]]).T for neighbor in neighbors]
        squared_distances = [
            np.linalg.lstsq(A, X[query] - X[c], rcond=None)[1][0]
            for A, c in zip(planes, neighbors, strict=True)
        ]
        assert actual / scale == pytest.approx(np.sqrt(squared_distances), rel=5e-3)
        assert (np.diff(actual) >= 0).all()


def test_blank_and_identical_images_have_zero_distance():
    images = np.vstack([np.zeros(64), X[:3]])
    distances, indices = TangentDistanceClassifier().fit(images, range(4)).kneighbors(images)
    assert indices.ravel().tolist() == [0, 1, 2, 3]
    assert not distances.any()


def test_more_robust_to_translation_than_euclidean_distance():
    shifted = ndimage.shift(X[1000:1300].reshape(-1, 8, 8), (0, 0, 0.8), order=1).reshape(-1, 64)
    tangent, euclidean = (
        np.mean(model.fit(X[:1000], y[:1000]).predict(shifted) != y[1000:1300])
        for model in (TangentDistanceClassifier(), KNeighborsClassifier(1))
    )
    assert tangent < euclidean / 2


def test_tie_goes_to_the_nearest_neighbor_and_multiply_adds_are_counted():
    model = TangentDistanceClassifier(3, n_candidates=3).fit(X[:10], y[:10])
    assert model.predict(X[:10]).tolist() == y[:10].tolist()
    assert model.multiply_adds_ == (10 + 3 * 64) * 64


@pytest.mark.parametrize(
    ("settings", "scale", "message"),
    [
        ({"image_shape": (7, 9)}, 1, "64 features"),
        ({"image_shape": 8}, 1, "rows, columns"),
        ({"image_shape": (-8, -8)}, 1, "each side"),
        ({"n_neighbors": 5, "n_candidates": 4}, 1, "n_candidates"),
        ({"n_neighbors": 11}, 1, "n_samples=10"),
        ({"smoothing": -1}, 1, "smoothing"),
        ({}, 1e30, "scale it"),
    ],
)
def test_invalid_parameters_raise(settings, scale, message):
    with pytest.raises(ValueError, match=message):
        TangentDistanceClassifier(**settings).fit(scale * X[:10], y[:10])
