"""Gradient checking by central finite differences."""

import copy

import numpy as np
from numpy.typing import ArrayLike

from lib._random import Seed, generator
from lib.sequences.model import SequenceModel

_STEP_SIZE = 1e-8


def gradient_errors(
    model: SequenceModel, X: ArrayLike, Y: ArrayLike, random_state: Seed = None
) -> dict[str, float]:
    """Compare backpropagation with a finite difference, for each array of weights.

    Both derivatives are taken along one random direction, on a float64 copy of the model.

    Parameters
    ----------
    model : SequenceModel
        The model, which is not changed.
    X : array-like of int of shape (n_samples, input_length)
        The input symbols.
    Y : array-like of int of shape (n_samples, target_length)
        The target symbols.
    random_state : int, Generator or None, default=None
        Seeds the directions.

    Returns
    -------
    dict of str to float
        For each key of ``model.weights``, the absolute difference divided by the gradient's norm.
        A correct gradient gives less than 1e-3.
    """
    model = copy.deepcopy(model)
    model.weights = {name: array.astype(float) for name, array in model.weights.items()}
    rng = generator(random_state)
    errors = {}
    for name, gradient in model.gradient(X, Y).items():
        original = model.weights[name]
        direction = rng.normal(size=gradient.shape)
        losses = []
        for step in (_STEP_SIZE, -_STEP_SIZE):
            model.weights[name] = original + step * direction
            losses.append(np.nansum(model.surprisal(X, Y)))
        model.weights[name] = original

        numerical_derivative = (losses[0] - losses[1]) / (2 * _STEP_SIZE)
        analytic_derivative = np.vdot(gradient, direction)
        norm = np.linalg.norm(gradient)
        error = abs(numerical_derivative - analytic_derivative)
        errors[name] = float(error if norm == 0 else error / norm)
    return errors
