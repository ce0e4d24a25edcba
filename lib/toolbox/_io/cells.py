"""One column's distinct cells, each parsed at most once in each way."""

import re
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lib.toolbox._io.dates import find_day_orders, match_dates
from lib.toolbox._io.numbers import Quantities, match_cells, parse_clock_times, parse_quantities

_MISSING = pa.array(
    ["", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n"]
    + [f"#{error}" for error in ("n/a", "div/0!", "value!", "ref!", "num!", "name?", "null!")]
)
# These may be real labels, so they are missing values only among numbers or dates.
_MISSING_AMONG_NUMBERS = pa.array(
    ["-", "--", "–", "—", ".", "..", "none", "missing", "unknown", "nil"]
)
_SAMPLE_SIZE = 200  # distinct cells, on which a parser is tried before it reads them all


class LocaleFormat(NamedTuple):
    """How a file writes what could be read in two ways. None means that it is not known."""

    decimal_mark: str | None = None
    day_first: bool | None = None


class ColumnCells:
    """A column as `distinct` strings. The other arrays have one entry for each of those."""

    def __init__(self, cells: pd.Series) -> None:
        self.name = str(cells.name)
        self.lines = cells.index
        self.is_categorical_dtype = isinstance(cells.dtype, pd.CategoricalDtype)
        self._is_numeric_dtype = cells.dtype.kind in "iufm"
        encoded = _convert_to_strings(cells).fill_null("").dictionary_encode()
        self.codes = encoded.indices.to_numpy()
        self.distinct = encoded.dictionary
        self.counts = np.bincount(self.codes, minlength=len(self.distinct))
        lower_case = pc.utf8_lower(self.distinct)
        self.is_missing = np.asarray(pc.is_in(lower_case, _MISSING), bool)
        is_placeholder = np.asarray(pc.is_in(lower_case, _MISSING_AMONG_NUMBERS), bool)
        #: The cells that a column of numbers or dates must parse.
        self.is_value = ~self.is_missing & ~is_placeholder

    @cached_property
    def text(self) -> list[str]:
        """The distinct cells as Python strings."""
        return self.distinct.to_pylist()

    @cached_property
    def has_commas(self) -> bool:
        """Whether any cell has a comma between digits."""
        return bool(match_cells(self.distinct, r"\d,\d").any())

    @cached_property
    def quantities_by_mark(self) -> dict[str, Quantities]:
        """The numbers under each decimal mark that parses the most cells."""
        marks = "."
        if not self._is_numeric_dtype:
            has_points = match_cells(self.distinct, r"\d\.\d").any()
            proves_point = match_cells(self.distinct, r"\d\.(\d{0,2}|\d{4,})(\D|$)").any()
            if self.has_commas or (has_points and not proves_point):
                marks = ".,"
        parsed = {mark: parse_quantities(self.distinct, mark) for mark in marks}
        counts = {mark: self.counts[~np.isnan(parsed[mark].values)].sum() for mark in marks}
        if len(parsed) == 2 and counts["."] != counts[","]:
            # A cell that only the other mark parses is still a number.
            best, other = sorted(marks, key=counts.__getitem__, reverse=True)
            values = np.where(
                np.isnan(parsed[best].values), parsed[other].values, parsed[best].values
            )
            units = parsed[other].units | parsed[best].units
            return {best: parsed[best]._replace(values=values, units=units)}
        return parsed

    @property
    def quantities(self) -> Quantities:
        """The numbers under the first possible decimal mark, for inferring the column's type."""
        return next(iter(self.quantities_by_mark.values()))

    @cached_property
    def date_matches(self) -> list[re.Match[str] | None]:
        """The fields of each cell that has the shape of a date."""
        if not any(match_dates(self.distinct[:_SAMPLE_SIZE].to_pylist())):
            return [None] * len(self.distinct)
        return match_dates(self.text)

    @cached_property
    def clock_times(self) -> np.ndarray:
        """Each cell in hours, if it is a time of day."""
        if not match_cells(self.distinct, r"^\d+:\d\d").any():
            return np.full(len(self.distinct), np.nan)
        return parse_clock_times(self.text)

    def get_fraction(self, mask: np.ndarray) -> float:
        """Return the fraction of the rows with a value whose cell is in `mask`."""
        return self.counts[mask & self.is_value].sum() / max(self.counts[self.is_value].sum(), 1)

    def infer_locale(self, is_date: bool) -> LocaleFormat:
        """Return what this column of dates, or else of numbers, proves about its file."""
        if is_date:
            orders = set(find_day_orders(self.date_matches)) - {None}
            return LocaleFormat(day_first=orders.pop() if len(orders) == 1 else None)
        if len(self.quantities_by_mark) == 1 and match_cells(self.distinct, r"\d[.,]\d").any():
            return LocaleFormat(decimal_mark=next(iter(self.quantities_by_mark)))
        return LocaleFormat()

    def describe_cell(self, index: np.integer | int) -> str:
        """Return the line, column and text of a distinct cell's first occurrence."""
        line = self.lines[np.argmax(self.codes == index)]
        return f"On line {line}, column {self.name!r} has {self.distinct[index].as_py()[:60]!r}"


def format_cell(cell: Any) -> str:
    """Return a typed cell as text that can be parsed in only one way."""
    if not isinstance(cell, float):
        return str(cell)
    text = repr(float(cell)).removesuffix(".0")
    is_like_thousands = text[-4:-3] == "." and text[-3:].isdigit()
    return text + "0" if is_like_thousands else text


def _convert_to_strings(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds() / 86_400
    if cells.dtype.kind in "iuf" or isinstance(cells.dtype, pd.StringDtype):
        strings = pa.chunked_array(pa.table({"cells": cells})["cells"]).combine_chunks()
        return pc.utf8_trim_whitespace(strings.cast(pa.large_string()))
    text = [format_cell(cell).strip() for cell in cells]
    return pa.array(text, pa.large_string(), mask=cells.isna().to_numpy())
