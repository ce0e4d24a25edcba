"""Hebb's rule, and the cell assemblies that it builds."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from lib._validation.parameters import check_integer


def hebbian_weights(activity: ArrayLike) -> np.ndarray:
    """Return for each pair of cells the fraction of time steps at which both fire.

    Parameters
    ----------
    activity : array-like of shape (n_steps, n_cells)
        Positive where a cell fires.

    Returns
    -------
    ndarray of shape (n_cells, n_cells)
        Symmetric, with a zero diagonal.

    Examples
    --------
    >>> hebbian_weights([[1, 1], [1, 0]]).tolist()
    [[0.0, 0.5], [0.5, 0.0]]
    """
    firing = (check_array(activity, input_name="activity") > 0).astype(float)
    weights = firing.T @ firing / len(firing)
    np.fill_diagonal(weights, 0)
    return weights


def reverberate(weights: ArrayLike, cue: ArrayLike, n_active: int, n_steps: int) -> np.ndarray:
    """Run k-winners-take-all dynamics from a cue.

    Inhibition lets only the `n_active` most excited cells fire, the earliest among equals, and a
    cell with no excitation stays silent.

    Parameters
    ----------
    weights : array-like of shape (n_cells, n_cells)
        The connection strengths.
    cue : array-like of shape (n_cells,)
        Positive for the cells that fire first.
    n_active : int
        The maximum number of cells that fire at once.
    n_steps : int
        The number of updates.

    Returns
    -------
    ndarray of bool, of shape (n_steps + 1, n_cells)
        The cue, then the cells that fire at each step.
    """
    weight_matrix = check_array(weights, input_name="weights")
    states = [check_array(cue, ensure_2d=False, input_name="cue") > 0]
    if weight_matrix.shape != (*states[0].shape, *states[0].shape):
        raise ValueError(
            f"weights of shape {weight_matrix.shape} do not fit a cue of {states[0].shape}"
        )
    check_integer("n_active", n_active)
    for _ in range(check_integer("n_steps", n_steps)):
        excitation = weight_matrix @ states[-1]
        firing = excitation > 0
        firing[np.argsort(-excitation, kind="stable")[n_active:]] = False
        states.append(firing)
    return np.array(states)
