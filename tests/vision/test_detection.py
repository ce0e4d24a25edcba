import numpy as np
import pytest

from lib.vision import (
    Cascade,
    WaveletHistograms,
    crop,
    face_windows,
    integral_image,
    rectangle_features,
    scan,
    standardize,
)

rng = np.random.default_rng(0)
IMAGE = rng.random((40, 40))


def test_crops_are_exact_averages_and_scanned_windows_match_their_boxes():
    expected = IMAGE[3:15, 5:17].reshape(4, 3, 4, 3).mean(axis=(1, 3))
    assert np.allclose(crop(IMAGE, [(3, 5, 12)], 4), expected)
    windows, boxes = scan(IMAGE, size=16, stride=3)
    assert np.allclose(windows, crop(IMAGE, boxes, 16), atol=1e-5) and len(set(boxes[:, 2])) == 5


def test_rectangle_features_are_complete_and_offset_invariant():
    assert rectangle_features(24).shape[0] == 162_336
    pixel_weights = (
        rectangle_features(6) @ integral_image(np.eye(36).reshape(36, 6, 6)).reshape(36, -1).T
    )
    assert (
        len(np.unique(pixel_weights, axis=0)) == len(pixel_weights)
        and not pixel_weights.sum(axis=1).any()
    )
    assert pixel_weights[0].reshape(6, 6)[0].tolist() == [1, -1, 0, 0, 0, 0]


def test_both_detectors_find_a_planted_bar():
    noise = np.random.default_rng(1).normal(size=(4, 300, 8, 8))
    noise[::2, :, 1:3] += 2
    positives, negatives, test_positives, test_negatives = map(standardize, noise)
    histograms = WaveletHistograms(positives, negatives)
    assert (
        np.mean(histograms(test_positives) > 0)
        > 0.9
        > 0.1
        > np.mean(histograms(test_negatives) > 0)
    )
    cascade = Cascade(positives, negatives, (1, 5), subsample_size=200, random_state=0)
    detection_rates = [
        np.mean(cascade(w) == len(cascade.features)) for w in (test_positives, test_negatives)
    ]
    assert detection_rates[0] > 0.9 > 0.1 > detection_rates[1]
    with pytest.raises(ValueError, match="must each have the shape"):
        cascade(np.zeros((1, 9, 9)))


def test_constant_windows_become_zero_and_invalid_arguments_raise():
    assert not standardize(np.ones((2, 4, 4))).any()
    with pytest.raises(ValueError, match="outside the image"):
        crop(IMAGE, [(30, 0, 12)])
    with pytest.raises(ValueError, match="square"):
        scan(IMAGE[:30])
    with pytest.raises(ValueError, match="height, width"):
        integral_image([1, 2])
    with pytest.raises(ValueError, match="a number for each stage"):
        Cascade([IMAGE], [IMAGE], n_rounds=())


def test_face_windows_exclude_the_top_rows_and_include_mirror_images():
    portraits = np.tile(np.linspace(0, 1, 92), (3, 112, 1))
    portraits[:, :23] = 99
    original, mirrored = np.split(face_windows(portraits, 2, random_state=0), 2)
    assert original.shape == (6, 24, 24) and np.allclose(original, mirrored[:, :, ::-1], atol=1e-5)
    assert np.allclose(original, original[:, -1:], atol=1e-4) and (np.diff(original) > 0).all()
    with pytest.raises(ValueError, match="112, 92"):
        face_windows(IMAGE)


def test_a_window_past_the_size_limit_is_refused():
    with pytest.raises(ValueError, match="at most 64 pixels, not 65"):
        rectangle_features(65)
