"""Numbers and encoded values as a reader expects them."""

from collections.abc import Sequence

import numpy as np

from lib.toolbox._io.columns import ColumnSchema
from lib.toolbox._io.inference import CATEGORY, DATE, IDENTIFIER, TIME


def format_score(value: float) -> str:
    """Return a number to three significant digits, or to the unit if it has more."""
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e12 else f"{value:#.3g}"


def format_number(value: float) -> str:
    """Return a cell's value. Four digits get no separator, since they may be a year."""
    if 10_000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.6g}"


def format_relative_change(change: float) -> str:
    """Return a change relative to 1 as a percentage, or as a factor once it doubles."""
    if change < 1:
        return f"{change:+.1%}"
    return f"×{format_score(1 + change)}"


def format_value(value: float, schema: ColumnSchema, levels: Sequence[str]) -> str:
    """Return an encoded cell as the column's type and unit call for."""
    if np.isnan(value):
        return "missing"
    if schema.column_type in (CATEGORY, IDENTIFIER):
        return levels[int(value)] if value >= 0 else "a new label"
    if schema.column_type == DATE:
        return str(np.datetime64(int(np.floor(value)), "D"))
    if schema.column_type == TIME:
        return "{}:{:02}".format(*divmod(round(value * 60), 60))
    if schema.unit == "%":
        return f"{format_number(100 * value)}%"
    return f"{format_number(value)} {schema.unit}".rstrip()


def join_names(names: Sequence[str], limit: int = 5) -> str:
    """Return `names` as an English list, of at most `limit` and a count of the rest."""
    if len(names) > limit:
        return f"{', '.join(names[:limit])} and {len(names) - limit} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
