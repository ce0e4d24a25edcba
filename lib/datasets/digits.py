"""Handwritten digits."""

from typing import NamedTuple

import numpy as np

from lib.datasets.catalog import read


class Split(NamedTuple):
    """A training set and a test set.

    Attributes
    ----------
    X_train, X_test : ndarray of shape (n_samples, n_features)
        The samples.
    y_train, y_test : ndarray of shape (n_samples,)
        Their labels.

    Examples
    --------
    >>> split = load_usps()
    >>> split.X_test.shape, split.y_test.shape
    ((2007, 256), (2007,))
    """

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def load_usps() -> Split:
    """Load the US Postal Service zip-code digits: 7,291 to train and 2,007 to test.

    A row is a 16 by 16 image, read line by line, from -1 (paper) to +1 (ink).

    Returns
    -------
    Split
        In the original order.

    Examples
    --------
    >>> X_train, y_train, X_test, y_test = load_usps()
    >>> X_train.shape, X_test.shape
    ((7291, 256), (2007, 256))
    """
    with np.load(read("digits/usps.npz")) as file:
        train, test = (file[part].reshape(-1, 256) / 1000 - 1 for part in ("x_train", "x_test"))
        return Split(train, file["y_train"].astype(int), test, file["y_test"].astype(int))


def load_mnist() -> Split:
    """Load the MNIST digits: 60,000 to train and 10,000 to test.

    A row is a 28 by 28 image, read line by line, from 0 (paper) to 1 (ink), in single precision.

    Returns
    -------
    Split
        In the original order.

    Examples
    --------
    >>> X_train, y_train, X_test, y_test = load_mnist()
    >>> X_train.shape, X_test.shape
    ((60000, 784), (10000, 784))
    """
    with np.load(read("digits/mnist.npz")) as file:
        train, test = (
            np.divide(file[part].reshape(-1, 784), 255, dtype=np.float32)
            for part in ("x_train", "x_test")
        )
        return Split(train, file["y_train"].astype(int), test, file["y_test"].astype(int))
