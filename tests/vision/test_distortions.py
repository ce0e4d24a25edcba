import numpy as np
import pytest
from scipy import ndimage

from lib.vision import distort, random_distortions


@pytest.mark.parametrize("shape", [(1, 1), (5, 9), (28, 28)])
def test_resampling_matches_scipy(shape):
    rng = np.random.default_rng(0)
    images = rng.random((20, *shape))
    maps = rng.normal(size=(20, 2, 3))
    center = (np.array(shape) - 1) / 2
    for image, affine, actual in zip(
        images, maps, distort(images, maps, background=-1), strict=True
    ):
        offset = center + affine[:, 2] - affine[:, :2] @ center
        expected = ndimage.affine_transform(
            image, affine[:, :2], offset, order=1, mode="grid-constant", cval=-1
        )
        np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_zero_distortion_is_the_identity():
    images = np.random.default_rng(0).random((3, 4, 5), np.float32)
    np.testing.assert_array_equal(distort(images, random_distortions(3)), images)


def test_each_distortion_spans_its_range():
    maps = random_distortions(5000, shift=2, scale=0.1, squeeze=0.2, shear=0.3, random_state=0)
    height = np.log(maps[:, 0, 0])
    width = np.log(maps[:, 1, 1])
    amounts = [*maps[:, :, 2].T, (height + width) / 2, (height - width) / 2]
    amounts.append(maps[:, 1, 0] / maps[:, 1, 1])
    for extreme in (np.max(amounts, axis=1), -np.min(amounts, axis=1)):
        np.testing.assert_allclose(extreme, [2, 2, 0.1, 0.2, 0.3], rtol=0.01)


def test_a_map_that_overflows_reads_the_background():
    assert not distort(np.ones((1, 6, 6)), [[[1e308, -1e308, 1e300]] * 2]).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: distort(np.ones((2, 4)), random_distortions(2)), "images must have shape"),
        (lambda: distort(np.ones((2, 4, 4)), random_distortions(3)), "maps must have shape"),
        (lambda: distort(np.ones((1, 4, 4)), np.full((1, 2, 3), np.nan)), "maps contains NaN"),
        (lambda: random_distortions(2, shear=-1), "shear"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()
