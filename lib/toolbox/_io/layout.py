"""Finding the table among a file's records: its header, without titles, totals or remarks."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lib.toolbox._io import limits
from lib.toolbox._io.names import normalize_text
from lib.toolbox._io.totals import find_subtotal_rows

Record: TypeAlias = tuple[int, list[str]]  # a line number and its cells
HEADER_SEARCH_ROWS = 60
_MAX_EXTRA_HEADER_ROWS = 3
_CELLS_PER_CHUNK = 500_000
_TOTAL = re.compile(r"(grand )?(totals?|sum)\s*:?")
_MEAN = re.compile(r"(mean|average)\s*:?")
_STARTS_AS_NUMBER = re.compile(r"[-+(<>$€£.,\s]*\d")
_BLANK_WORDS = {"", "na", "n/a", "nan", "null", "none", "unknown", "missing", "?", "-", "."}


@dataclass(frozen=True)
class RawTable:
    """Cells, indexed by their line in the file. `notes` say what was skipped."""

    name: str
    cells: pd.DataFrame
    separator: str = ""
    notes: tuple[str, ...] = ()


def build_table(
    name: str, records: Iterable[Record], separator: str, is_training: bool
) -> RawTable:
    """Return the table that `records` hold, as strings. See `read_table`."""
    filled = (record for record in records if _has_data(record[1]))
    top = [
        (line, [cell.strip() for cell in row])
        for line, row in itertools.islice(filled, HEADER_SEARCH_ROWS)
    ]
    if not top:
        raise ValueError("It is empty.")
    start = _find_header([row for _, row in top])
    header_line, header = top[start]
    limits.check_table_size(0, len(header))
    notes = []
    if start:
        notes.append(f"The header is on line {header_line}. What stands above it was skipped.")
    extra_count = _count_extra_header_rows([row for _, row in top[start + 1 :]], len(header))
    header_rows = [row for _, row in top[start : start + 1 + extra_count]]
    for line, _ in top[start + 1 : start + 1 + extra_count]:
        notes.append(f"Line {line} describes the columns, so it was read as part of the header.")

    body = itertools.chain(top[start + 1 + extra_count :], filled)
    # The header recurs where two exports were pasted together.
    body_records = (record for record in body if record[1] not in header_rows)
    cells, ragged_widths = _collect_cells(body_records, header)
    cells = drop_subtotal_rows(cells, notes)
    if footer_count := _count_footer_rows(cells, ragged_widths, is_training):
        line = cells.index[-footer_count]
        notes.append(f"From line {line} on there are only totals or notes, which were skipped.")
        cells = cells.iloc[:-footer_count]
    for line, width in ragged_widths.items():
        if line in cells.index:
            raise ValueError(
                f"Line {line} has {width} cells, but the header on line {header_line} has "
                f"{len(header)}. Is a separator missing, or is there one inside an unquoted cell?"
            )
    limits.check_table_size(*cells.shape)
    is_used = [bool(cell) or (cells.iloc[:, i] != "").any() for i, cell in enumerate(header)]
    cells = cells.set_axis(_name_columns(header_rows), axis=1).loc[:, is_used]
    check_names(list(cells.columns))
    return RawTable(name, cells, separator, tuple(notes))


def drop_subtotal_rows(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return `cells` without the rows that total others, and add a note if there are any."""
    lines = cells.index[find_subtotal_rows(cells)]
    if not len(lines):
        return cells
    notes.append(
        f"Rows that total others were skipped: {len(lines):,}, the first on line {lines[0]}."
    )
    return cells.drop(lines)


def check_names(names: list[str]) -> None:
    """Refuse two columns with the same name."""
    counts = Counter(map(normalize_text, names))
    for name in names:
        if counts[normalize_text(name)] > 1:
            raise ValueError(f"Two columns are named {name!r}. Rename one, or add a header row.")


def _has_data(row: list[str]) -> bool:
    is_comment = len(row) == 1 and row[0].startswith("#")
    return any(map(str.strip, row)) and not is_comment


def _find_header(rows: list[list[str]]) -> int:
    """Return the index of the first row that is about as full as the rows usually are."""
    counts = [sum(map(bool, row)) for row in rows]
    minimum = 0.75 * sorted(counts)[len(counts) * 3 // 4]
    for index, count in enumerate(counts):
        has_empty_corner = count > 1 and not rows[index][0]  # above the rows' own names
        if count + has_empty_corner >= minimum:
            return index
    return 0


def _count_extra_header_rows(rows: list[list[str]], width: int) -> int:
    """Return how many leading `rows` hold questions or units, and not data."""
    rows = list(itertools.takewhile(lambda row: len(row) == width, rows))
    for count in range(min(_MAX_EXTRA_HEADER_ROWS, len(rows) - 1), 0, -1):
        columns = list(zip(*rows[count:], strict=True))
        if all(_is_unlike_columns(row, columns) for row in rows[:count]):
            return count
    return 0


def _is_unlike_columns(row: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Return whether `row` has words above numbers, and new labels above recurring ones."""
    unlike_count = 0
    other_count = 0
    for cell, column in zip(row, columns, strict=True):
        values = [value for value in column if value.lower() not in _BLANK_WORDS]
        if cell.lower() in _BLANK_WORDS or not values:
            continue
        if cell in values:
            return False
        if all(map(_STARTS_AS_NUMBER.match, values)):
            if _STARTS_AS_NUMBER.match(cell):
                return False
            unlike_count += 1
        elif len(values) >= 15 and min(Counter(values).values()) > 1:
            if normalize_text(cell) in map(normalize_text, values):
                return False
            unlike_count += 1
        else:
            other_count += 1
    return unlike_count > 1 or (unlike_count == 1 and not other_count and len(row) > 1)


def _name_columns(header_rows: list[list[str]]) -> list[str]:
    """Return the first row's names. A blank or repeated one takes the cell below it too."""
    counts = Counter(header_rows[0])
    names = []
    for number, cells in enumerate(zip(*header_rows, strict=True), 1):
        parts = cells[:1] if cells[0] and counts[cells[0]] == 1 else cells[:2]
        names.append(" ".join(" ".join(parts).split()) or f"column {number}")
    return names


def _collect_cells(
    records: Iterator[Record], header: list[str]
) -> tuple[pd.DataFrame, dict[int, int]]:
    """Return the cells, and the width of each row that does not fit `header`, by line.

    Rows go into Arrow arrays a chunk at a time; Python strings would take five times the memory.
    """
    width = len(header)
    lines: list[int] = []
    ragged_widths = {}
    chunks: list[list[pa.Array]] = [[] for _ in header]
    while batch := list(itertools.islice(records, 1 + _CELLS_PER_CHUNK // width)):
        for line, row in batch:
            if len(row) != width:
                if any(map(str.strip, row[width:])) or any(header[len(row) :]):
                    ragged_widths[line] = len(row)
                row[width:] = [""] * (width - len(row))
            lines.append(line)
        limits.check_table_size(len(lines) - HEADER_SEARCH_ROWS, width)
        for chunk, column in zip(chunks, zip(*(row for _, row in batch), strict=True), strict=True):
            chunk.append(pc.utf8_trim_whitespace(pa.array(column, pa.large_string())))
    columns = {
        index: pd.arrays.ArrowStringArray(pa.chunked_array(chunk, pa.large_string()))
        for index, chunk in enumerate(chunks)
    }
    return pd.DataFrame(columns, np.array(lines, int)), ragged_widths


def _count_footer_rows(
    cells: pd.DataFrame, ragged_widths: dict[int, int], is_training: bool
) -> int:
    """Return how many of the last rows hold a total or a lone remark."""
    width = cells.shape[1]
    for count in range(len(cells)):
        row = cells.iloc[-1 - count].tolist()
        filled = [index for index, cell in enumerate(row) if cell] or [0]
        is_short = cells.index[-1 - count] in ragged_widths
        is_remark = len(filled) == 1 and (is_short or (is_training and width > 2 and " " in row[0]))
        word = normalize_text(row[filled[0]])
        # In a full row, "average" is more probably a grade.
        is_summary = _TOTAL.fullmatch(word) or (_MEAN.fullmatch(word) and len(filled) < width)
        is_total = is_summary and (cells.iloc[:, filled[0]] == row[filled[0]]).sum() == 1
        if not (is_remark or is_total):
            return count
    return len(cells)
