"""Validation of objective functions and bounds, shared by the minimizers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult
from sklearn.utils import check_array

from lib._jit import compile_row_loop
from lib._validation.parameters import check_flag, check_number

Objective = Callable[[np.ndarray], Any]


def make_evaluator(objective: Objective, vectorized: bool) -> Callable[[np.ndarray], np.ndarray]:
    """Wrap `objective` as a function from rows of points to their values, rejecting NaN."""
    if not callable(objective):
        raise ValueError(f"objective must be a function, not {objective!r}")
    row_loop = None if check_flag("vectorized", vectorized) else compile_row_loop(objective)

    def evaluate_points(points: np.ndarray) -> np.ndarray:
        points_copy = points.copy()  # the objective may write to its argument
        if row_loop:
            try:
                values = np.empty(len(points))
                row_loop(points_copy, values)
            except Exception:
                _check_scalar_output(objective, points[0].copy())
                raise
        else:
            values = np.array(objective(points_copy), float)
        if values.shape != (len(points),):
            raise ValueError(
                f"a vectorized objective must give one value for each of the {len(points)} rows, "
                f"not shape {values.shape}"
            )
        first = values.argmin()  # argmin finds a NaN before any number
        if np.isnan(values[first]):
            raise ValueError(
                f"objective returned NaN at {np.array2string(points[first], threshold=8)}; "
                "return inf for a point that is not allowed"
            )
        return values

    return evaluate_points


def _check_scalar_output(objective: Objective, point: np.ndarray) -> None:
    """Raise if `objective` returns a vector, which NumPy and Numba report obscurely."""
    try:
        shape = np.shape(objective(point))
    except Exception:
        return  # the objective's own error says more
    if shape:
        raise ValueError(
            f"objective must give one number for a point, not shape {shape}; "
            "combine several objectives into one, for example by a weighted sum"
        ) from None


def check_bounds(bounds: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper bounds as two arrays of shape (n_dimensions,)."""
    if np.ndim(bounds) != 2 or np.shape(bounds)[1] != 2:
        raise ValueError(
            f"bounds must be a (low, high) pair for each coordinate, not shape {np.shape(bounds)}"
        )
    low, high = check_array(bounds, dtype=float, input_name="bounds").T.copy()
    if not (low < high).all():
        raise ValueError(f"bounds[{np.argmin(low < high)}] must have its low below its high")
    return low, high


def check_goal(goal: float | None) -> float:
    """Return the objective value at which a minimizer stops."""
    return -np.inf if goal is None else check_number("goal", goal)


def wrap_callback(callback: Objective | None) -> Objective:
    """Return a function that passes a copy of the points to `callback`, if it is given."""
    if callback is None:
        return lambda _: None
    if not callable(callback):
        raise ValueError(f"callback must be a function or None, not {callback!r}")
    return lambda points: callback(points.copy())


def build_result(
    x: Any, history: list[float], n_evaluations: int, goal: float | None
) -> OptimizeResult:
    """Build a minimizer's result from its best value after each iteration."""
    success = history[-1] < np.inf if goal is None else history[-1] <= goal
    return OptimizeResult(
        x=x,
        fun=history[-1],
        nit=len(history),
        nfev=n_evaluations,
        history=np.array(history),
        success=success,
        message=f"{'finished' if success else 'no solution'} after {n_evaluations:,} evaluations",
    )


def check_training_data(X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return `X` and `Y` as matrices, if `Y` is within the range of sigmoid outputs."""
    samples = check_array(X, dtype=float, order="C", copy=True, input_name="X")
    targets = check_array(Y, dtype=float, order="C", copy=True, ensure_2d=False, input_name="Y")
    if len(targets) != len(samples):
        raise ValueError(f"X has {len(samples)} rows, but Y has {len(targets)}")
    if targets.min() < 0 or targets.max() > 1:
        raise ValueError("Y must lie between 0 and 1, as the outputs do")
    return samples, targets.reshape(len(samples), -1)
