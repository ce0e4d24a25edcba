"""The frictionless cart-pole dynamics of Sutton and Anderson's program ``pole.c``.

A state is the tuple (position in m, velocity in m/s, angle from upright in rad, angular velocity
in rad/s), all positive to the right. The functions run from Python, and are inlined into any
kernel that calls them.
"""

import math

from lib._jit import jit

State = tuple[float, float, float, float]

GRAVITY = 9.8  # m/s²
CART_MASS = 1.0  # kg
POLE_MASS = 0.1  # kg
HALF_LENGTH = 0.5  # m
FORCE_MAGNITUDE = 10.0  # N
TIME_STEP = 0.02  # s
TRACK_LIMIT = 2.4  # m
ANGLE_LIMIT = math.radians(12)
INITIAL_STATE = (0.0, 0.0, 0.0, 0.0)


@jit(inline=True)
def step(state: State, force: float) -> State:
    """Advance the simulation by 0.02 s, using Euler's method.

    Parameters
    ----------
    state : tuple of four float
        The position, velocity, angle and angular velocity.
    force : float
        The horizontal force on the cart, in newtons.

    Returns
    -------
    tuple of four float
        The next state.
    """
    position, velocity, angle, angular_velocity = state
    sin = math.sin(angle)
    cos = math.cos(angle)
    mass_fraction = POLE_MASS / (CART_MASS + POLE_MASS)
    # The acceleration due to the applied force and the pole's centrifugal force.
    base_acceleration = (
        force / (CART_MASS + POLE_MASS)
        + mass_fraction * HALF_LENGTH * angular_velocity * angular_velocity * sin
    )
    angular_acceleration = (GRAVITY * sin - base_acceleration * cos) / (
        HALF_LENGTH * (4 / 3 - mass_fraction * cos * cos)
    )
    acceleration = base_acceleration - mass_fraction * HALF_LENGTH * angular_acceleration * cos
    return (
        position + TIME_STEP * velocity,
        velocity + TIME_STEP * acceleration,
        angle + TIME_STEP * angular_velocity,
        angular_velocity + TIME_STEP * angular_acceleration,
    )


@jit(inline=True)
def has_failed(state: State, angle_limit: float) -> bool:
    """Test whether a state is terminal.

    Parameters
    ----------
    state : tuple of four float
        The position, velocity, angle and angular velocity.
    angle_limit : float
        The largest allowed angle from upright, in radians.

    Returns
    -------
    bool
        Whether the cart has left the track or the pole exceeds `angle_limit`. NaN is a failure.
    """
    position, _, angle, _ = state
    return not (abs(position) <= TRACK_LIMIT and abs(angle) <= angle_limit)
