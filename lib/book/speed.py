"""The chart and tables of the speed appendix, from the results that `make bench` records.

The results map each benchmark's name to its ``title``, ``processor``, ``date`` and ``rows``. The
row of a race has the keys ``work``, ``seconds``, ``error``, ``peer``, ``peer_seconds`` and
``peer_error``. Any other row maps column headings to values, and its optional key ``table`` is the
caption of the table that it belongs to.
"""

import itertools
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lib.book._output import display_html
from lib.book.style import COLORS, INK

Results = dict[str, dict[str, Any]]

TARGET_RATIO = 2


def compute_speed_ratios(results: Results) -> pd.DataFrame:
    """Return each race's ``title``, ``work`` and ``ratio``, the fastest peer's time over ours."""
    races = pd.DataFrame(
        {"title": benchmark["title"]} | row
        for benchmark in results.values()
        for row in benchmark["rows"]
        if "peer_seconds" in row
    )
    races["ratio"] = races.peer_seconds / races.seconds
    return races.groupby(["title", "work"], sort=False).ratio.min().reset_index()


def draw_speed_ratios(ratios: pd.DataFrame) -> Figure:
    """Return a strip plot of `ratios`, with a row for each benchmark in order of its median."""
    by_title = ratios.groupby("title").ratio
    titles = by_title.median().sort_values().index
    # Spreads a benchmark's points evenly over its row, so that equal ratios stay visible.
    offsets = (by_title.cumcount() + 0.5) / by_title.transform("size") - 0.5
    heights = titles.get_indexer(ratios.title) + 0.6 * offsets
    bands = np.digitize(ratios.ratio, [1, TARGET_RATIO])

    figure, axes = plt.subplots(figsize=(7.2, 1.2 + 0.3 * len(titles)))
    styles = [
        ("Slower", COLORS[1], "X"),
        ("Faster", COLORS[4], "s"),
        ("At least twice as fast", COLORS[0], "o"),
    ]
    for band, (label, color, marker) in enumerate(styles):
        is_in_band = bands == band
        axes.scatter(
            ratios.ratio[is_in_band],
            heights[is_in_band],
            s=24,
            color=color,
            marker=marker,
            linewidths=0,
            label=f"{label} ({is_in_band.sum()})",
            zorder=3,
        )
    axes.axvline(1, color=INK, linewidth=1)
    axes.axvline(TARGET_RATIO, color=INK, linewidth=1, linestyle=":")
    axes.set(xscale="log", xlabel="The fastest peer's time over ours")
    axes.set_ylim(-0.6, len(titles) - 0.4)
    axes.set_yticks(range(len(titles)), titles)
    axes.xaxis.set_major_formatter("{x:,g}")
    figure.legend(loc="outside upper right", ncols=len(styles), handletextpad=0)
    return figure


def show_speed_tables(results: Results) -> None:
    """Display each benchmark's tables, folded under its title, with its processor and date."""
    sections = []
    for method, benchmark in sorted(results.items(), key=lambda item: item[1]["title"]):
        rows = map(_format_race, benchmark["rows"])
        tables = itertools.groupby(rows, key=lambda row: (row.get("table", ""), list(row)))
        sections.append(
            f"<details><summary>{escape(benchmark['title'])}</summary>"
            + "".join(_render_table(caption, list(group)) for (caption, _), group in tables)
            + f"<p><code>make bench METHOD={escape(method)}</code>, on "
            + escape(f"{benchmark['processor']}, {benchmark['date']}.")
            + "</p></details>"
        )
    display_html("".join(sections), f"The tables of {len(results)} benchmarks")


def _format_race(row: dict[str, Any]) -> dict[str, Any]:
    """Return a race's row keyed by column heading, with its ratio. Other rows are unchanged."""
    if "peer_seconds" not in row:
        return row
    return {
        "Work": row["work"],
        "Ours, s": row["seconds"],
        "Error, %": 100.0 * row["error"],
        "Peer": row["peer"],
        "Peer, s": row["peer_seconds"],
        "Its error, %": 100.0 * row["peer_error"],
        "Ratio": row["peer_seconds"] / row["seconds"],
    }


def _render_cell(tag: str, value: Any, is_numeric: bool) -> str:
    if isinstance(value, float):
        value = np.format_float_positional(round(value, 7), 3, fractional=False, trim="-")
    return f'<{tag} class="{"number" if is_numeric else "words"}">{escape(str(value))}</{tag}>'


def _render_table(caption: str, rows: list[dict[str, Any]]) -> str:
    is_numeric = {
        column: not isinstance(value, str) for column, value in rows[0].items() if column != "table"
    }
    head = "".join(_render_cell("th", column, is_numeric[column]) for column in is_numeric)
    body = "".join(
        f"<tr>{''.join(_render_cell('td', row[c], is_numeric[c]) for c in is_numeric)}</tr>"
        for row in rows
    )
    heading = f"<p>{escape(caption)}</p>" if caption else ""
    return (
        f'{heading}<div class="pregpu-table" tabindex="0"><table>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )
