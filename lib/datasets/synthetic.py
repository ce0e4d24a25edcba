"""The generated problems of Breiman and Friedman, and label noise. Each returns ``X, y``."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn import datasets

from lib._random import Seed, generator
from lib._validation.estimators import encode_labels
from lib._validation.parameters import check_integer, check_number

Dataset = tuple[np.ndarray, np.ndarray]
_SEGMENTS = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"


def make_twonorm(n_samples: int, random_state: Seed = None, n_features: int = 20) -> Dataset:
    """Draw from two unit Gaussians, four standard deviations apart along the diagonal.

    Parameters
    ----------
    n_samples : int
        The number of samples.
    random_state : int, Generator or None
        Seeds the draws.
    n_features : int
        The dimension.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray of shape (n_samples,)
        Class labels.
    """
    _, noise, y = _draw_noise_and_labels(n_samples, n_features, 2, random_state)
    return noise + (1 - 2 * y[:, None]) * 2 / np.sqrt(n_features), y


def make_threenorm(n_samples: int, random_state: Seed = None, n_features: int = 20) -> Dataset:
    """Draw class 0 from both Gaussians of twonorm, and class 1 from a third.

    The third Gaussian's mean alternates in sign.

    Parameters
    ----------
    n_samples : int
        The number of samples.
    random_state : int, Generator or None
        Seeds the draws.
    n_features : int
        The dimension.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray of shape (n_samples,)
        Class labels.
    """
    rng, noise, y = _draw_noise_and_labels(n_samples, n_features, 2, random_state)
    signs = np.where(y[:, None], (-1) ** np.arange(n_features), rng.choice([-1, 1], (len(y), 1)))
    return noise + signs * 2 / np.sqrt(n_features), y


def make_ringnorm(n_samples: int, random_state: Seed = None, n_features: int = 20) -> Dataset:
    """Draw class 0 from a Gaussian of variance 4, and class 1 from an off-center unit Gaussian.

    Parameters
    ----------
    n_samples : int
        The number of samples.
    random_state : int, Generator or None
        Seeds the draws.
    n_features : int
        The dimension.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray of shape (n_samples,)
        Class labels.
    """
    _, noise, y = _draw_noise_and_labels(n_samples, n_features, 2, random_state)
    return np.where(y[:, None], noise + 1 / np.sqrt(n_features), 2 * noise), y


def make_waveform(n_samples: int, random_state: Seed = None) -> Dataset:
    """Draw three classes, each a random mixture of two of three triangular waves, plus noise.

    Parameters
    ----------
    n_samples : int
        The number of samples.
    random_state : int, Generator or None
        Seeds the draws.

    Returns
    -------
    X : ndarray of shape (n_samples, 21)
        The features.
    y : ndarray of shape (n_samples,)
        Class labels.
    """
    rng, noise, y = _draw_noise_and_labels(n_samples, 21, 3, random_state)
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[7], [11], [15]])), 0)
    mixing_weights = rng.random((len(y), 1))
    return mixing_weights * waves[y] + (1 - mixing_weights) * waves[(y + 1) % 3] + noise, y


def make_led(n_samples: int, random_state: Seed = None, noise: float = 0.1) -> Dataset:
    """Draw digits on a noisy seven-segment display.

    Parameters
    ----------
    n_samples : int
        The number of samples.
    random_state : int, Generator or None
        Seeds the draws.
    noise : float
        The probability that a segment is inverted.

    Returns
    -------
    X : ndarray of shape (n_samples, 7)
        The features.
    y : ndarray of shape (n_samples,)
        The digits.
    """
    rng, _, y = _draw_noise_and_labels(n_samples, 7, 10, random_state)
    is_lit = np.array([list(digit) for digit in _SEGMENTS.split()]) == "1"
    is_flipped = rng.random((len(y), 7)) < check_number("noise", noise, 0, 1, closed=True)
    return (is_lit[y] ^ is_flipped).astype(float), y


def make_friedman(problem: int, n_samples: int, random_state: Seed = None) -> Dataset:
    """Draw one of Friedman's regression problems, with the noise that Breiman (1996) used.

    Parameters
    ----------
    problem : {1, 2, 3}
        The first has 10 features, and the others 4.
    n_samples : int
        The number of samples.
    random_state : int, Generator or None
        Seeds the draws.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray of shape (n_samples,)
        The targets.
    """
    noise = {1: 1.0, 2: 125.0, 3: 0.1}
    if problem not in noise:
        raise ValueError(f"problem must be 1, 2 or 3, not {problem!r}")
    make_problem = getattr(datasets, f"make_friedman{problem}")
    seed = generator(random_state).integers(2**32)
    return make_problem(n_samples, noise=noise[problem], random_state=seed)


def flip_labels(y: ArrayLike, fraction: float, random_state: Seed = None) -> np.ndarray:
    """Return a copy of `y` with label noise.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The labels.
    fraction : float
        The fraction of the labels, chosen at random, that change to another class.
    random_state : int, Generator or None
        Seeds the draws.

    Returns
    -------
    ndarray of shape (n_samples,)
    """
    rng = generator(random_state)
    classes, labels = encode_labels(np.asarray(y))
    count = round(len(labels) * check_number("fraction", fraction, 0, 1, closed=True))
    labels[rng.permutation(len(labels))[:count]] += rng.integers(1, len(classes), count)
    return classes[labels % len(classes)]


def _draw_noise_and_labels(
    n_samples: int, n_features: int, n_classes: int, random_state: Seed
) -> tuple[np.random.Generator, np.ndarray, np.ndarray]:
    shape = check_integer("n_samples", n_samples), check_integer("n_features", n_features)
    rng = generator(random_state)
    return rng, rng.normal(size=shape), rng.integers(n_classes, size=n_samples)
