"""A whole build's walls, as a frame, a chart and a list."""

from html import escape

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from lib.book._output import display_html
from lib.book.plots import mark_published
from lib.book.style import COLORS
from lib.book.summary import Build

_NUMBERS = ["seconds_then", "seconds_now", "seconds_old_way", "slope"]
_COLUMNS = ["title", "citation", "work", "changed", "law", "sizes", "size_name", *_NUMBERS]
_TIMES = {1e-3: "1 ms", 1: "1 s", 60: "1 min", 3600: "1 h", 86_400: "1 day"}


def wall_frame(build: Build | None, kind: str) -> pd.DataFrame:
    """Tabulate the walls of one kind, with what was measured of them.

    Parameters
    ----------
    build : Build or None
        The result of `last_build`.
    kind : {"hardware", "mathematics", "data", "trust"}
        The kind of wall.

    Returns
    -------
    DataFrame
        Indexed by the walls' identifiers. It is empty without a build.
    """
    rows = {
        wall.id: vars(wall) | wall.measured
        for wall in (build.walls if build else ())
        if wall.kind == kind
    }
    frame = pd.DataFrame(list(rows.values()), list(rows), _COLUMNS)
    return frame.astype(dict.fromkeys(_NUMBERS, float))


def draw_then_and_now(walls: pd.DataFrame) -> Figure:
    """Draw a line for each hardware wall, from the published time to the measured one.

    Parameters
    ----------
    walls : DataFrame
        The result of `wall_frame`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    walls = walls.sort_values("seconds_then")
    figure, ax = plt.subplots(figsize=(6.4, 1.2 + 0.4 * len(walls)))
    rows = range(len(walls))
    ax.hlines(rows, walls.seconds_now, walls.seconds_then, color="#bbbbbb")
    mark_published(ax, walls.seconds_then, rows, "then")
    ax.plot(walls.seconds_now, rows, "o", color=COLORS[0], ms=7, label="now")
    if walls.seconds_old_way.notna().any():
        ax.plot(walls.seconds_old_way, rows, "|", c=COLORS[1], ms=11, label="their algorithm now")
    ax.set(xscale="log", xlabel="Time", xlim=(5e-5, 1e7), ylim=(-0.6, len(walls) - 0.4))
    ax.set_xticks(list(_TIMES), _TIMES.values())
    ax.set_yticks(rows, walls.work + "\n" + walls.citation, size=9)
    ax.minorticks_off()
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def list_walls(build: Build | None, walls: pd.DataFrame) -> None:
    """Display the walls of a `wall_frame`, each with its evidence and a link to its page.

    Parameters
    ----------
    build : Build or None
        The result of `last_build`.
    walls : DataFrame
        The result of `wall_frame`.
    """
    if build is not None and len(walls):
        items = "".join(
            f'<li><a href="{escape(build.link(wall))}">{escape(wall.title)}</a> '
            f"({escape(wall.citation)}). {escape(wall.evidence)}</li>"
            for wall in build.walls
            if wall.id in walls.index
        )
        display_html(f"<ul>{items}</ul>", f"{len(walls)} walls")
