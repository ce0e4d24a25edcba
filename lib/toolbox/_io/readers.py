"""Readers of delimited text, workbooks, Parquet and data frames. Each returns a `RawTable`."""

import csv
import gzip
import io
import itertools
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import clevercsv
import narwhals.stable.v2 as nw
import pandas as pd
import pyarrow as pa
from bs4 import UnicodeDammit

from lib._validation.arrays import convert_to_pandas
from lib.toolbox._io import limits
from lib.toolbox._io.layout import (
    HEADER_SEARCH_ROWS,
    RawTable,
    Record,
    build_table,
    check_names,
    drop_subtotal_rows,
)
from lib.toolbox._io.workbooks import read_workbook

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")


def get_source_name(source: Source) -> str:
    """Return what messages call `source`."""
    return Path(source).name if isinstance(source, str | os.PathLike) else "DataFrame"


def read_table(
    source: Source, sheet: str | None = None, encoding: str | None = None, is_training: bool = True
) -> RawTable:
    """Return the cells of a file or a data frame, indexed by line number.

    Unless `is_training`, a doubtful row is kept, since each row should get its prediction.
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        limits.check_byte_count(path.stat().st_size)
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return build_table(path.name, read_workbook(path, sheet), "", is_training)
        if path.suffix.lower() not in PARQUET_SUFFIXES:
            return _read_delimited(path, encoding, is_training)
        table = _read_parquet(path)
    else:
        table = _read_frame(get_source_name(source), source)
    notes: list[str] = []
    cells = drop_subtotal_rows(table.cells, notes) if is_training else table.cells
    return replace(table, cells=cells, notes=tuple(notes))


def _read_frame(name: str, frame: Any) -> RawTable:
    if not nw.dependencies.is_into_dataframe(frame):
        raise ValueError(f"The table must be a path or a data frame, not {type(frame).__name__}.")
    limits.check_table_size(*frame.shape)
    frame = convert_to_pandas(frame)
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex):
        # A named or dated index is data, unless a column already holds it.
        frame = frame.reset_index(drop=not set(frame.index.names).isdisjoint(frame.columns))
    cells = frame.rename(columns=str).set_axis(range(1, len(frame) + 1))
    check_names(list(cells.columns))
    return RawTable(name, cells)


def _read_parquet(path: Path) -> RawTable:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            limits.check_table_size(file.metadata.num_rows, file.metadata.num_columns)
            return _read_frame(path.name, file.read().to_pandas())
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"It cannot be opened as Parquet: {error}") from None


def _read_delimited(path: Path, encoding: str | None, is_training: bool) -> RawTable:
    content = _read_bytes(path)
    encoding, notes = _check_encoding(content, encoding)

    def open_text() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(content), encoding, newline="")

    sample = "".join(itertools.islice(filter(str.strip, open_text()), HEADER_SEARCH_ROWS))
    if "\0" in sample:
        raise ValueError("It is not a text file. Save it as CSV, xlsx or Parquet.")
    sample = re.sub(r"\r\n?", "\n", sample[:50_000])
    dialect = clevercsv.Detector().detect(sample, delimiters=[*",;\t|"])
    separator = (dialect and dialect.delimiter) or ","

    line_count = max(content.count(b"\n"), content.count(b"\r"))
    if line_count > limits.MAX_ROWS or content.count(separator.encode()) > limits.MAX_CELLS / 2:
        _count_records(_split_records(open_text(), separator))
    table = build_table(path.name, _split_records(open_text(), separator), separator, is_training)
    return replace(table, notes=(*notes, *table.notes))


def _read_bytes(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            content = file.read(limits.MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"It cannot be decompressed: {error}.") from None
    limits.check_byte_count(len(content), " uncompressed")
    return content


def _check_encoding(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """Return the codec of `content`, and a note if it had to be assumed."""
    if encoding is None:
        detected = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).original_encoding
        if (detected or "utf").startswith("utf"):
            return (detected or "utf-8"), []
        note = (
            f"It is not Unicode, and was read as {detected}. The option `encoding` names another."
        )
        return str(detected), [note]
    try:
        content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"Line {line} is not {encoding} text. Change the option `encoding`."
        ) from None
    except LookupError:
        raise ValueError(f"There is no encoding named {encoding!r}.") from None
    return encoding, []


def _split_records(lines: Iterator[str], separator: str) -> Iterator[Record]:
    lines = itertools.chain([next(lines, "").removeprefix("\ufeff")], lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    width = 0
    try:
        for row in reader:
            # A cell may span lines. A quote left open also changes the number of cells.
            if reader.line_num > line and len(row) < width:
                raise ValueError(f"Line {line} opens a quotation mark that swallows other rows.")
            if reader.line_num > line + 1 and _holds_records(row, separator, width):
                raise ValueError(f"Line {line} opens a quotation mark that swallows other rows.")
            width = len(row) if any(row) else width
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"Line {line} cannot be read: {error}. Is a quote left open?") from None


def _holds_records(row: list[str], separator: str, width: int) -> bool:
    """Return whether every later line of a cell has `width` fields, with no space after one."""
    lines = max(row, key=len).splitlines()[1:]
    return (
        len(lines) > 1
        and width > 1
        and all(line.count(separator) == width - 1 for line in lines)
        and not any(f"{separator} " in line for line in lines)
    )


def _count_records(records: Iterator[Record]) -> None:
    """Refuse an oversized table without storing any of it."""
    row_count = -2 * HEADER_SEARCH_ROWS  # a title and totals do not count
    for _, row in records:
        row_count += any(row)
        if row_count % 256 == 0:
            limits.check_table_size(row_count, len(row))
