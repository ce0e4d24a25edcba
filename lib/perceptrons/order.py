"""Masks, and the order of a predicate in the sense of Minsky and Papert's Perceptrons."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lib._validation.parameters import check_integer
from lib.perceptrons.separability import MAX_FIGURES, Certificate, separate

MAX_POINTS = MAX_FIGURES.bit_length() - 1


class Order(NamedTuple):
    """The order of a predicate, with its proof.

    Attributes
    ----------
    order : int
        The smallest mask size with which a perceptron computes the predicate.
    certificates : list of Certificate
        One for each mask size from zero to `order`.

    Examples
    --------
    >>> result = least_order(lambda figure: figure.any(), (1, 2))
    >>> [certificate.separable for certificate in result.certificates]
    [False, True]
    """

    order: int
    certificates: list[Certificate]


def all_figures(n_points: int) -> np.ndarray:
    """List every binary figure, in order of its number of lit points.

    Parameters
    ----------
    n_points : int
        The size of the retina, at most 9.

    Returns
    -------
    ndarray of shape (2 ** n_points, n_points)
    """
    if check_integer("n_points", n_points) > MAX_POINTS:
        raise ValueError(
            f"cannot list every figure on {n_points} points; the limit is {MAX_POINTS}"
        )
    figures = np.arange(2**n_points)[:, None] >> np.arange(n_points) & 1
    return figures[np.argsort(figures.sum(axis=1), kind="stable")]


def mask_activity(n_points: int, order: int) -> np.ndarray:
    """Return which masks of at most `order` points each figure covers.

    Both run in the sequence of `all_figures`, so the first mask is empty and always active.

    Parameters
    ----------
    n_points : int
        The size of the retina, at most 9.
    order : int
        The maximum size of a mask.

    Returns
    -------
    ndarray of shape (n_figures, n_masks)
        1 where the figure covers the mask, and otherwise 0.
    """
    figures = all_figures(n_points)
    masks = figures[figures.sum(axis=1) <= check_integer("order", order, 0)]
    return (figures @ masks.T == masks.sum(axis=1)).astype(int)


def least_order(predicate: Callable[[np.ndarray], object], shape: tuple[int, int]) -> Order:
    """Find the fewest points that units must see for a perceptron to compute `predicate`.

    Parameters
    ----------
    predicate : callable
        Takes a binary figure. It is called on every one.
    shape : (int, int)
        The retina's rows and columns, of at most 9 points in all.

    Returns
    -------
    Order

    Examples
    --------
    >>> least_order(lambda figure: figure.sum() % 2, (1, 3)).order
    3
    """
    if np.shape(shape) != (2,):
        raise ValueError(f"shape must be (rows, columns), not {shape!r}")
    n_points = check_integer("rows", shape[0]) * check_integer("columns", shape[1])
    accepted = [bool(predicate(figure.reshape(shape))) for figure in all_figures(n_points)]
    certificates: list[Certificate] = []
    while not certificates or not certificates[-1].separable:
        certificates.append(separate(mask_activity(n_points, len(certificates)), accepted))
    return Order(len(certificates) - 1, certificates)
