import numpy as np
import pytest
from scipy import ndimage

from lib.vision import straighten


@pytest.mark.parametrize("seed", range(5))
def test_a_sheared_gaussian_is_centered_and_deskewed(seed):
    slant, y_shift, x_shift = np.random.default_rng(seed).uniform(-1, 1, 3)
    rows, columns = (
        np.indices((31, 35)) - np.array([15 + 2 * y_shift, 17 + 2 * x_shift])[:, None, None]
    )
    blob = np.exp(-(rows**2) / 18 - (columns - slant * rows) ** 2 / 4)
    (deskewed,) = straighten([blob - 1], background=-1) + 1
    covariance = np.cov(np.indices(blob.shape).reshape(2, -1), aweights=deskewed.ravel().clip(0))
    assert ndimage.center_of_mass(deskewed) == pytest.approx((15, 17), abs=0.01)
    # It began near 9 * slant. Interpolating between two rows leaves at most slant / 4.
    assert abs(covariance[0, 1]) < abs(slant) / 4
    assert deskewed.sum() == pytest.approx(blob.sum(), rel=1e-3)


def test_blank_and_single_row_images_are_unchanged():
    images = np.zeros((2, 5, 5))
    images[1, 2] = 1
    np.testing.assert_allclose(straighten(images), images, atol=1e-12)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.ones((4, 4)), "shape"),
        (-np.ones((1, 4, 4)), "below background"),
        (np.full((1, 2, 2), np.nan), "NaN"),
    ],
)
def test_invalid_images_raise(images, message):
    with pytest.raises(ValueError, match=message):
        straighten(images)
