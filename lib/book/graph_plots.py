"""A graph of named boxes, drawn with its arcs pointing down."""

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch, FancyArrowPatch
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from lib.book._graph_layout import Arc, Point, compute_layered_layout
from lib.book.style import COLORS, INK

_STYLES: dict[str, dict[str, Any]] = {
    "arcs": {"color": "#666666", "lw": 0.9},
    "undirected": {"color": "#666666", "lw": 0.9},
    "missing": {"color": COLORS[0], "lw": 1.8, "ls": (0, (2, 1.5))},
    "extra": {"color": COLORS[1], "lw": 1.5},
    "reversed": {"color": COLORS[2], "lw": 1.8, "ls": (0, (5, 1, 1, 1))},
}
_CHARACTER_WIDTH = 0.68  # the mean width of a capital, in units of the font's size


class _ArrowBehind(FancyArrowPatch):
    """An arrow from one label's box to another's, which passes behind any label on its way."""

    def __init__(self, tail: Text, head: Text, **style: Any) -> None:
        style |= {"patchA": tail.get_bbox_patch(), "patchB": head.get_bbox_patch(), "zorder": 2}
        super().__init__(tail.get_position(), head.get_position(), **style)
        self._ends = tail, head

    def draw(self, renderer: RendererBase) -> None:
        # The arrow is cut at the boxes, which otherwise get their size only when they are drawn.
        for end in self._ends:
            end.update_bbox_position_size(renderer)
        super().draw(renderer)


def draw_graph(
    ax: Axes,
    arcs: Iterable[Arc],
    *,
    nodes: Iterable[str] = (),
    missing: Iterable[Arc] = (),
    extra: Iterable[Arc] = (),
    flipped: Iterable[Arc] = (),
    undirected: Iterable[Arc] = (),
    layout: Iterable[Arc] | None = None,
    positions: Mapping[str, Point] | None = None,
    labels: Mapping[str, str] | None = None,
    fills: Mapping[str, str] | None = None,
    size: float = 8,
) -> dict[str, Point]:
    """Draw a directed graph in layers, with its arcs pointing down.

    The layout fits every arc given. To keep the nodes still over several figures, give each the
    same `nodes` and `layout`, or `positions`. ALARM needs about 7.2 by 5.5 inches.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    arcs : iterable of (str, str)
        The tail and head of each arc.
    nodes : iterable of str
        Further nodes, which no arc touches.
    missing, extra, flipped : iterable of (str, str)
        Arcs drawn dashed blue, heavy red and green, whether or not they are also in `arcs`.
        ``ax.legend()`` names them.
    undirected : iterable of (str, str)
        Edges drawn without a head.
    layout : iterable of (str, str), optional
        The arcs from which to compute the layout.
    positions : dict, optional
        Each node's (x, y), in place of a computed layout.
    labels, fills : dict, optional
        A node's text, and the color that tints its box.
    size : float
        The font size.

    Returns
    -------
    dict
        Each node's (x, y).
    """
    undirected_arcs = list(undirected)
    kinds: dict[Arc, str] = {}
    for kind, group in zip(_STYLES, (arcs, undirected_arcs, missing, extra, flipped), strict=True):
        for tail, head in group:
            if kind != "arcs":
                kinds.pop((head, tail), None)
            kinds[tail, head] = kind
    layout_arcs = list(kinds if layout is None else layout)
    names = dict.fromkeys(itertools.chain(nodes, *layout_arcs, *sorted(kinds)))
    text = {name: (labels or {}).get(name, str(name)) for name in names}
    widths = {name: max(map(len, text[name].split("\n"))) + 1.0 for name in names}
    if not names:
        raise ValueError("There is nothing to draw: give arcs or nodes")
    if positions is None:
        points, routes = _compute_cached_layout(tuple(widths.items()), tuple(layout_arcs))
    elif absent := [name for name in names if name not in positions]:
        raise ValueError(f"positions has no entry for {absent}")
    else:
        points = {name: positions[name] for name in names}
        routes = {}

    boxes = {}
    for name in names:
        fill = [0.72 + 0.28 * part for part in to_rgb((fills or {}).get(name, "white"))]
        box = {"boxstyle": "round,pad=0.25", "fc": fill, "ec": INK, "lw": 0.7}
        label = ax.text(*points[name], text[name], ha="center", va="center", size=size, bbox=box)
        label.set_parse_math(False)
        boxes[name] = label

    def locate_port(point: Point, toward: Point, name: str | None = None) -> tuple[Point, Any]:
        """Return where an arc meets the top or bottom of a box, or of a dummy node."""
        n_lines = 1 if name is None else text[name].count("\n") + 1
        max_offset = 0 if name is None else 0.35 * widths[name] * _CHARACTER_WIDTH * size
        x_offset = max_offset * np.tanh((toward[0] - point[0]) / 15)
        y_offset = np.sign(toward[1] - point[1]) * size * (0.6 * n_lines + 0.2)
        return point, offset_copy(
            ax.transData, cast(Figure, ax.figure), x_offset, y_offset, "points"
        )

    for (tail, head), kind in kinds.items():
        arrow_style = "-" if {(tail, head), (head, tail)} & {*undirected_arcs} else "-|>"
        style: dict[str, Any] = _STYLES[kind] | {
            "mutation_scale": size + 1,
            "zorder": 4,
            "shrinkA": 0,
        }
        if (tail, head) in routes or (head, tail) in routes:
            waypoints = routes[tail, head] if (tail, head) in routes else routes[head, tail][::-1]
            path = [points[tail], *waypoints, points[head]]
            ports = [locate_port(path[0], path[1], tail)]
            for before, waypoint, after in zip(path, waypoints, path[2:], strict=False):
                ports += [locate_port(waypoint, before), locate_port(waypoint, after)]
            ports.append(locate_port(path[-1], path[-2], head))
            for step, ((a, transform_a), (b, transform_b)) in enumerate(
                itertools.pairwise(ports), 2
            ):
                end = arrow_style if step == len(ports) else "-"
                ax.add_artist(
                    ConnectionPatch(a, b, transform_a, transform_b, arrowstyle=end, **style)
                )
        else:
            # An arc that the layout made no room for is bowed, to clear the boxes in line with it.
            connection_style = f"arc3,rad={0.25 if positions is None else 0}"
            style |= {"arrowstyle": arrow_style, "connectionstyle": connection_style}
            ax.add_artist(_ArrowBehind(boxes[tail], boxes[head], **style))
    for kind in ("missing", "extra", "reversed"):
        if kind in kinds.values():
            ax.plot([], [], label=kind, **_STYLES[kind])

    x, y = np.array([*points.values(), *itertools.chain(*routes.values())]).T
    if positions is None:
        left = min(x.min(), *(points[name][0] - widths[name] / 2 for name in names))
        right = max(x.max(), *(points[name][0] + widths[name] / 2 for name in names))
        ax.set(xlim=(left - 1, right + 1), ylim=(y.min() - 0.4, 0.4))
    else:
        x_margin = 0.2 * (np.ptp(x) or 1)
        y_margin = 0.12 * (np.ptp(y) or 1)
        ax.set(
            xlim=(x.min() - x_margin, x.max() + x_margin),
            ylim=(y.min() - y_margin, y.max() + y_margin),
        )
    ax.set_axis_off()
    return dict(points)


@functools.lru_cache(maxsize=8)
def _compute_cached_layout(
    widths: tuple[tuple[str, float], ...], arcs: tuple[Arc, ...]
) -> tuple[dict[str, Point], dict[Arc, list[Point]]]:
    """Return the layout, which the frames of one figure share."""
    return compute_layered_layout(dict(widths), arcs)
