import numpy as np
import pytest

from lib.vision import RoadCamera

camera = RoadCamera()


def test_rendered_road_has_the_given_width_and_center():
    centers = 0.5 + 0.05 * camera.ahead
    (image,) = camera.render_road([centers], 3)
    pixel_width = np.diff(camera.across)[:, 0]
    assert image.sum(axis=1) * pixel_width == pytest.approx(3)
    assert np.abs(np.average(camera.across, axis=1, weights=image) - centers).max() < 0.05


@pytest.mark.parametrize(("shift", "turn"), [(0.6, 0), (0, -0.1), (-0.4, -0.08)])
def test_warped_view_matches_a_direct_rendering(shift, turn):
    (image,) = camera.render_road(np.zeros((1, 30)), 3)
    centers = -shift / np.cos(turn) - np.tan(turn) * camera.ahead
    expected = camera.render_road([centers], 3 / np.cos(turn))
    assert np.abs(camera.move(image, shift, turn) - expected).mean() < 0.02
    assert np.abs(image - expected).mean() > 0.06


def test_zero_motion_is_the_identity():
    image = np.random.default_rng(0).random(camera.shape)
    assert np.allclose(camera.move(image, [0, 0], 0), [image, image])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RoadCamera(nearest=5, farthest=5), "farthest"),
        (lambda: camera.render_road(np.zeros((1, 7)), 3), "30 columns"),
        (lambda: camera.render_road(np.zeros((3, 30)), [3, 3]), "one number or 3"),
        (lambda: camera.render_road(np.zeros((1, 30)), 0), "positive"),
        (lambda: camera.move(np.zeros((3, 3)), 0, 0), "shape"),
        (lambda: camera.move(np.zeros((30, 32)), 0, 6 / 4), "behind the camera"),
        (lambda: camera.move(np.zeros((30, 32)), np.nan, 0), "NaN"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()
