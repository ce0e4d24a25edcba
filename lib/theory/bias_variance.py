"""Three bias-variance decompositions of a classifier's zero-one loss.

Each takes the labels that one learner predicted for the same test samples after training on each of
several training sets, a training set to a row.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Decomposition(NamedTuple):
    """Three terms for each test sample, which sum to the fraction of fits that got it wrong.

    Attributes
    ----------
    noise, bias, variance : ndarray of shape (n_samples,)
        The terms.

    Examples
    --------
    >>> kohavi_wolpert([[0, 1], [1, 1]], [0, 0]).error.tolist()
    [0.5, 1.0]
    """

    noise: np.ndarray
    bias: np.ndarray
    variance: np.ndarray

    @property
    def error(self) -> np.ndarray:
        """The sum of the terms."""
        return self.noise + self.bias + self.variance


def kohavi_wolpert(predictions: ArrayLike, y: ArrayLike) -> Decomposition:
    """Decompose the error as Kohavi and Wolpert (1996) do.

    The variance is half the probability that two fits disagree. A fit is never paired with itself,
    so the estimate is unbiased however few fits there are. One label for each sample cannot tell
    noise from bias, so `bias` holds both and `noise` is zero.

    Parameters
    ----------
    predictions : array-like of shape (n_fits, n_samples)
        The labels predicted after each of two or more training sets.
    y : array-like of shape (n_samples,)
        The true labels.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> decomposition = kohavi_wolpert([["a", "b"], ["b", "b"]], ["a", "a"])
    >>> decomposition.bias.tolist(), decomposition.variance.tolist()
    ([0.0, 1.0], [0.5, 0.0])
    """
    predictions, (y,) = _check_predictions(predictions, y=y)
    n_fits = len(predictions)
    _, counts = _count_votes(predictions)
    variance = (counts * (n_fits - counts)).sum(axis=0) / (2 * n_fits * (n_fits - 1))
    error = (predictions != y).mean(axis=0)
    return Decomposition(np.zeros(len(y)), error - variance, variance)


def kong_dietterich(predictions: ArrayLike, y: ArrayLike, bayes: ArrayLike) -> Decomposition:
    """Decompose the error as Kong and Dietterich (1995) do.

    The bias is the excess error of the fits' plurality vote. The variance is negative where single
    fits do better than their vote. A tied vote goes to the first label.

    Parameters
    ----------
    predictions : array-like of shape (n_fits, n_samples)
        The labels predicted after each of two or more training sets.
    y : array-like of shape (n_samples,)
        The true labels.
    bayes : array-like of shape (n_samples,)
        The predictions of the Bayes-optimal rule, whose errors are the noise.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> decomposition = kong_dietterich([[0], [0], [0], [1]], y=[1], bayes=[1])
    >>> decomposition.bias.tolist(), decomposition.variance.tolist()
    ([1.0], [-0.25])
    """
    predictions, (y, bayes) = _check_predictions(predictions, y=y, bayes=bayes)
    noise = (bayes != y).astype(float)
    error = (predictions != y).mean(axis=0)
    vote_error = _find_plurality(predictions) != y
    return Decomposition(noise, vote_error - noise, error - vote_error)


def breiman(predictions: ArrayLike, y: ArrayLike, bayes: ArrayLike) -> Decomposition:
    """Decompose the error as Breiman (1996) does.

    Excess error is variance where the fits' plurality vote agrees with `bayes`, and bias elsewhere.

    Parameters
    ----------
    predictions : array-like of shape (n_fits, n_samples)
        The labels predicted after each of two or more training sets.
    y : array-like of shape (n_samples,)
        The true labels.
    bayes : array-like of shape (n_samples,)
        The predictions of the Bayes-optimal rule, whose errors are the noise.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> decomposition = breiman([[0], [0], [0], [1]], y=[1], bayes=[1])
    >>> decomposition.bias.tolist(), decomposition.variance.tolist()
    ([0.75], [0.0])
    """
    predictions, (y, bayes) = _check_predictions(predictions, y=y, bayes=bayes)
    noise = (bayes != y).astype(float)
    excess = (predictions != y).mean(axis=0) - noise
    bias = np.where(_find_plurality(predictions) != bayes, excess, 0)
    return Decomposition(noise, bias, excess - bias)


def _count_votes(predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels, and for each a row that counts the fits that gave it to each sample."""
    labels = np.unique(predictions)
    return labels, np.array([(predictions == label).sum(axis=0) for label in labels])


def _find_plurality(predictions: np.ndarray) -> np.ndarray:
    labels, counts = _count_votes(predictions)
    return labels[counts.argmax(axis=0)]


def _check_predictions(
    predictions: ArrayLike, **named_labels: ArrayLike
) -> tuple[np.ndarray, list[np.ndarray]]:
    matrix = _check_labels("predictions", predictions)
    if matrix.ndim != 2 or len(matrix) < 2 or not matrix.size:
        raise ValueError(
            "predictions needs a row for each of two or more training sets and a column for each "
            f"test sample, but has shape {matrix.shape}"
        )
    columns = [_check_labels(name, labels) for name, labels in named_labels.items()]
    for name, column in zip(named_labels, columns, strict=True):
        if column.shape != matrix.shape[1:]:
            raise ValueError(
                f"{name} needs one label for each of {matrix.shape[1]} test samples, "
                f"but has shape {column.shape}"
            )
        if isinstance(column.flat[0], str) != isinstance(matrix.flat[0], str):
            raise ValueError(f"{name} and predictions must both be text or both be numbers")
    return matrix, columns


def _check_labels(name: str, values: ArrayLike) -> np.ndarray:
    labels = np.asarray(values)
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise ValueError(f"{name} must hold class labels, not probabilities or missing values")
    return labels
