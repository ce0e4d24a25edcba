"""Random streams: NumPy generators in Python, and SplitMix64 inside kernels."""

from typing import TypeAlias

import numpy as np

from lib._jit import jit

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64's increment


def generator(random_state: Seed) -> np.random.Generator:
    """Return a NumPy generator for `random_state`.

    Parameters
    ----------
    random_state : int, Generator, RandomState or None
        A generator is returned as it is. None draws entropy from the operating system.

    Returns
    -------
    numpy.random.Generator
    """
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"random_state must be a non-negative integer, a generator or None: {random_state!r}"
        ) from error


def draw_seeds(random_state: Seed, count: int) -> list[int]:
    """Draw seeds for compiled tasks, which are too short to spawn a generator each.

    Parameters
    ----------
    random_state : int, Generator, RandomState or None
        The source of the seeds.
    count : int
        The number of seeds.

    Returns
    -------
    list of int
        Each is in [0, 2**63).
    """
    return generator(random_state).integers(2**63, size=count).tolist()


@jit(inline=True)
def mix_bits(z: np.uint64) -> np.uint64:
    """Apply SplitMix64's finalizer, which makes a generator of a `GOLDEN_GAMMA` counter."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@jit(inline=True)
def draw_uniform(state: np.ndarray) -> float:
    """Return the next number in [0, 1), and advance `state`, a uint64 array of length 1."""
    state[0] += GOLDEN_GAMMA
    return np.int64(mix_bits(state[0]) >> np.uint64(11)) * 2.0**-53
