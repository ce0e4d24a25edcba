"""The interactive demos on which a reader separates two classes of points in the plane."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from lib._suggestions import describe_unknown_name
from lib.book.benches import bench

_KERNELS = ("linear", "poly", "rbf")
_RANGES = {"C": (0.01, 1000), "gamma": (0.1, 100)}
_MAX_POINTS = 300  # a refit takes time cubic in the number of points


def line_bench(X: ArrayLike, y: ArrayLike, *, caption: str) -> None:
    """Display a line that the reader tilts and slides, with a count of its errors.

    Parameters
    ----------
    X : array-like of shape (n_samples, 2)
        The points, within [-1, 1] on both axes.
    y : array-like of shape (n_samples,)
        Two classes. The first in sorted order is drawn as blue discs, and the second as orange
        squares.
    caption : str
        Says what the demo shows.
    """
    bench("tilt-line", points=_encode_points(X, y), caption=_check_caption(caption))


def kernel_playground(
    X: ArrayLike,
    y: ArrayLike,
    *,
    caption: str,
    kernel: str = "rbf",
    C: float = 10.0,
    gamma: float = 2.0,
) -> None:
    """Display a support-vector machine that refits as the reader edits its points and settings.

    The machine is ``SVC(kernel=kernel, C=C, gamma=gamma, degree=2, coef0=1)``.

    Parameters
    ----------
    X : array-like of shape (n_samples, 2)
        The points, within [-1, 1] on both axes. There may be at most 300.
    y : array-like of shape (n_samples,)
        Two classes. The first in sorted order is drawn as blue discs, and the second as orange
        squares.
    caption : str
        Says what the demo shows.
    kernel : {"linear", "poly", "rbf"}
        The initial kernel.
    C, gamma : float
        The initial settings: `C` from 0.01 to 1000, and `gamma` from 0.1 to 100.
    """
    points = _encode_points(X, y)
    if len(points) > _MAX_POINTS:
        raise ValueError(f"The playground takes at most {_MAX_POINTS} points, not {len(points)}.")
    if kernel not in _KERNELS:
        raise ValueError(describe_unknown_name("playground kernel", str(kernel), _KERNELS))
    for name, value in {"C": C, "gamma": gamma}.items():
        low, high = _RANGES[name]
        if not (isinstance(value, Real) and low <= float(value) <= high):
            raise ValueError(f"{name} must be a number from {low} to {high}, not {value!r}.")
    bench(
        "kernel-playground",
        points=points,
        caption=_check_caption(caption),
        settings={"kernel": kernel, "C": float(C), "gamma": float(gamma)},
        ranges=_RANGES,
        maxPoints=_MAX_POINTS,
    )


def _check_caption(caption: str) -> str:
    if not isinstance(caption, str) or not caption.strip():
        raise ValueError("A bench needs a caption that says what it shows.")
    return caption


def _encode_points(X: ArrayLike, y: ArrayLike) -> list[dict[str, float]]:
    """Return each sample as its two coordinates and the sign of its class."""
    X = np.asarray(X, dtype=float)
    y = np.asarray(y)
    if X.ndim != 2 or X.shape[1] != 2:
        raise ValueError(f"X must have shape (n, 2), not {X.shape}.")
    if y.shape != (len(X),):
        raise ValueError(f"y must have one label for each of {len(X)} points, not shape {y.shape}.")
    if not (np.abs(X) <= 1).all():
        raise ValueError("X must be finite and within [-1, 1] on both axes; rescale it.")
    if (y != y).any():
        raise ValueError("y must not contain NaN.")
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) != 2:
        raise ValueError(f"y must have two classes, not {len(classes)}.")
    return [
        {"x": x, "y": height, "sign": 2 * int(c) - 1}
        for (x, height), c in zip(X, codes, strict=True)
    ]
