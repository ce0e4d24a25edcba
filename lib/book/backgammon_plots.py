"""A backgammon board, with checkers on it or with a hidden unit's weights."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Polygon, Rectangle

from lib.book.style import COLORS, INK
from lib.games.backgammon import Position

_FILLS = {"white": "white", "black": "#333333"}
_HEIGHT = 11


def _locate_checker(point: int, level: float) -> tuple[float, float]:
    """Return the center of the checker at `level` on `point`, as white numbers the points."""
    column = 12 - point if point <= 12 else point - 13
    if column > 5:
        column += 1  # skip the bar
    return column + 0.5, level + 0.5 if point <= 12 else _HEIGHT - level - 0.5


def _draw_points(ax: Axes, labeled_points: range | list[int]) -> None:
    ax.add_patch(Rectangle((0, 0), 13, _HEIGHT, fc="#faf6ee", ec="#777777", clip_on=False))
    ax.add_patch(Rectangle((6, 0), 1, _HEIGHT, fc="#d8d2c4", lw=0))
    for point in range(1, 25):
        x, edge = _locate_checker(point, -0.5)
        tip = _locate_checker(point, 4.3)
        shade = "#cfc6b2" if point % 2 else "#e9e2d2"
        ax.add_patch(Polygon([(x - 0.5, edge), (x + 0.5, edge), tip], fc=shade, lw=0))
        if point in labeled_points:
            ax.text(*_locate_checker(point, -1.05), str(point), ha="center", va="center", size=9)
    ax.set(xlim=(0, 13), ylim=(-1, _HEIGHT + 1), aspect="equal")
    ax.set_axis_off()


def draw_backgammon(ax: Axes, position: Position) -> None:
    """Draw a position, with the points numbered as white sees them.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    position : lib.games.backgammon.Position
        The position.
    """
    _draw_points(ax, range(1, 25))
    for (side, fill), (off, *points, bar) in zip(_FILLS.items(), position.counts, strict=True):
        is_white = side == "white"
        stacks = [
            [
                _locate_checker(point if is_white else 25 - point, level)
                for level in range(min(n_checkers, 5))
            ]
            for point, n_checkers in enumerate(points, 1)
        ]
        stacks.append([(6.5, 7.0 if is_white else 4.0)] * min(bar, 1))
        for centers, n_checkers in zip(stacks, [*points, bar], strict=True):
            for center in centers:
                ax.add_patch(Circle(center, 0.45, fc=fill, ec=INK, lw=0.8))
            if n_checkers > len(centers):
                text_color = INK if is_white else "white"
                ax.text(
                    *centers[-1],
                    str(n_checkers),
                    ha="center",
                    va="center",
                    size=9,
                    color=text_color,
                )
        if off:
            ax.text(3 if is_white else 10, 5.5, f"{side}: {off} off", ha="center", va="center")


def draw_backgammon_weights(ax: Axes, weights: np.ndarray, side: str, max_weight: float) -> None:
    """Draw a Hinton diagram of one unit's weights from one side's checkers, on the board.

    A square's area is its weight's magnitude. Blue is positive, and red with a white dot negative.
    In the middle row are the weights from the bar and, at the right, from the checkers borne off.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    weights : ndarray of shape (n_inputs,)
        The unit's input weights.
    side : {"white", "black"}
        Whose inputs to draw.
    max_weight : float
        The magnitude at which a square has its full size.
    """
    _draw_points(ax, [1, 6, 12, 13, 19, 24])
    is_white = side == "white"
    centers = [
        _locate_checker(p if is_white else 25 - p, level)
        for p in range(1, 25)
        for level in range(4)
    ]
    side_weights = weights[:98] if is_white else weights[98:196]
    for (x, y), weight in zip([*centers, (6.5, 5.5), (12.5, 5.5)], side_weights, strict=True):
        half_width = 0.48 * min(abs(weight) / max_weight, 1) ** 0.5
        color = COLORS[0] if weight > 0 else COLORS[1]
        ax.add_patch(
            Rectangle(
                (x - half_width, y - half_width), 2 * half_width, 2 * half_width, fc=color, lw=0
            )
        )
        if weight < 0:
            ax.add_patch(Circle((x, y), half_width / 3, fc="white", lw=0))
    for x, label in ((5.9, "bar"), (11.9, "off")):
        ax.text(x, 5.5, label, ha="right", va="center", size=9)
