"""A synthetic arc-welding process, smooth and nonlinear. It is fitted to no real weld."""

import numpy as np

from lib._random import Seed, generator
from lib._validation.parameters import check_integer, check_number

# Current (A), voltage (V), torch speed (mm/s) and wire speed (mm/s).
_MIN_SETTINGS = (90, 9, 1.5, 5)
_MAX_SETTINGS = (220, 15, 5, 20)
_WIRE_SECTION = 0.6  # mm²


def make_welds(
    n_samples: int, random_state: Seed = None, noise: float = 0.03
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate welds at random settings, and return the shapes of their beads.

    The arc's heat, less what the plate conducts away, melts a half-ellipse. A high current digs
    it deeper and a high voltage spreads it. The wire piles up on top as a parabola.

    Parameters
    ----------
    n_samples : int
        The number of welds.
    random_state : int, Generator or None
        Seeds the settings and the noise.
    noise : float
        The standard deviation of the logarithm of each measurement.

    Returns
    -------
    settings : ndarray of shape (n_samples, 4)
        Current in A, voltage in V, and the speeds of torch and wire in mm/s.
    beads : ndarray of shape (n_samples, 4)
        Width, penetration and height in mm, and the area of the cross-section in mm².
    """
    rng = generator(random_state)
    shape = (check_integer("n_samples", n_samples), 4)
    settings = rng.uniform(_MIN_SETTINGS, _MAX_SETTINGS, shape)
    current, voltage, speed, wire_speed = settings.T
    power = 0.7 * current * voltage
    filler_area = _WIRE_SECTION * wire_speed / speed
    melting_efficiency = 0.45 / (
        1 + 4000 / (power * speed)
    )  # a slow, weak arc only warms the plate
    melted_area = melting_efficiency * power / speed / 10  # at 10 J for each mm³
    depth_to_width = (0.3 + 0.1 * np.tanh((current - 170) / 25)) * 12 / voltage
    width = np.sqrt(4 * melted_area / (np.pi * depth_to_width))
    beads = np.column_stack(
        [width, depth_to_width * width, 1.5 * filler_area / width, melted_area + filler_area]
    )
    return settings, beads * rng.lognormal(0, check_number("noise", noise, 0, closed=True), shape)
