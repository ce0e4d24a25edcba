"""Marks and plots that more than one page uses."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike

from lib.book.style import INK


def mark_published(ax: Axes, x: ArrayLike, y: ArrayLike, label: str | None = "published") -> None:
    """Draw published values. Throughout the book they are open black diamonds.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    x, y : array-like
        The coordinates.
    label : str or None
        The legend entry.
    """
    ax.plot(x, y, "D", ms=7.5, mfc="none", mec=INK, mew=1.4, label=label, zorder=5, clip_on=False)


def plot_spread(ax: Axes, x: ArrayLike, runs: ArrayLike, **style: Any) -> None:
    """Draw the mean of several runs, over a band from their minimum to their maximum.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    x : array-like of shape (n_points,)
        The horizontal coordinates.
    runs : array-like of shape (n_runs, n_points)
        One curve to a row.
    **style
        Passed to Matplotlib.
    """
    runs = np.asarray(runs)
    (line,) = ax.plot(x, runs.mean(axis=0), **style)
    ax.fill_between(x, runs.min(axis=0), runs.max(axis=0), color=line.get_color(), alpha=0.18, lw=0)


def scatter_runs(ax: Axes, x: float, runs: ArrayLike, **style: Any) -> None:
    """Draw a strip plot: one dot for each run, spread out around `x`.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    x : float
        The strip's center.
    runs : array-like of shape (n_runs,)
        The values.
    **style
        Passed to Matplotlib.
    """
    ax.plot(x + np.linspace(-0.16, 0.16, np.size(runs)), runs, "o", alpha=0.75, mew=0, **style)


def draw_images(
    ax: Axes, images: ArrayLike, columns: int, labels: Sequence[Any] | None = None, **style: Any
) -> AxesImage:
    """Tile images in a grid.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    images : array-like of shape (n_images, height, width)
        The images.
    columns : int
        The number in each row of the grid.
    labels : sequence, optional
        The text under each image.
    **style
        Passed to ``imshow``.

    Returns
    -------
    matplotlib.image.AxesImage
    """
    images = np.asarray(images, float)
    n_images, height, width = images.shape
    spacing = max(1, round(width / 8))
    label_height = round(np.clip(18, 0.2 * height, 0.6 * height))  # for a label
    row_pitch = height + (spacing if labels is None else label_height)
    column_pitch = width + spacing
    mosaic = np.full(
        (math.ceil(n_images / columns) * row_pitch, columns * column_pitch - spacing), np.nan
    )
    for index, image in enumerate(images):
        top = index // columns * row_pitch
        left = index % columns * column_pitch
        mosaic[top : top + height, left : left + width] = image
        if labels is not None:
            label_anchor = left + width / 2 - 0.5, top + height - 0.5
            ax.annotate(
                labels[index],
                label_anchor,
                (0, -2.5),
                textcoords="offset points",
                ha="center",
                va="top",
                size=9,
                annotation_clip=False,
            )
    ax.set_axis_off()
    return ax.imshow(mosaic, **style)


def plot_against_published(
    ax: Axes,
    names: Sequence[str],
    runs: Sequence[np.ndarray],
    published: ArrayLike,
    shift: float = 0,
    **style: Any,
) -> None:
    """Draw means with 95% intervals, beside the published values.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    names : sequence of str
        The label of each row.
    runs : sequence of ndarray
        Each row's measurements.
    published : array-like of shape (n_rows,)
        Each row's published value.
    shift : float
        A vertical offset, for several series in one plot.
    **style
        Passed to Matplotlib.
    """
    rows = np.arange(len(names)) + shift
    margins = [1.96 * np.std(r, ddof=1) / np.size(r) ** 0.5 for r in runs]
    ax.errorbar([np.mean(r) for r in runs], rows, xerr=margins, fmt="o", **style)
    is_first = "published" not in ax.get_legend_handles_labels()[1]
    mark_published(ax, published, rows, "published" if is_first else None)
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
