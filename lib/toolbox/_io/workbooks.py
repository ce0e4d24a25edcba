"""Reading a spreadsheet workbook, after checking its extent without loading it."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.parsers import expat

from lib.toolbox._io import limits
from lib.toolbox._io.cells import format_cell
from lib.toolbox._io.layout import HEADER_SEARCH_ROWS, Record
from lib.toolbox._io.names import find_name

_CELL_REFERENCE = re.compile(rb"<(?:\w+:)?c [^>]*?\br=\"([A-Z]+)(\d+)\"[^>]*(?<!/)>")
_MAX_WORKBOOK_XML_BYTES = 100 * limits.MAX_CELLS


def read_workbook(path: Path, sheet_name: str | None) -> Iterator[Record]:
    """Yield the rows of the named sheet, or of the only one that is not empty."""
    from python_calamine import CalamineError, CalamineWorkbook

    has_merges = path.suffix.lower() != ".ods"
    try:
        if path.suffix.lower() != ".xls":  # whose largest sheet is within the limits
            _check_workbook_extent(path)
        with CalamineWorkbook.from_path(path) as workbook:
            names = workbook.sheet_names
            if sheet_name is not None:
                names = [find_name("sheet", sheet_name, names)]
            sheets = [workbook.get_sheet_by_name(n, load_merged_cells=has_merges) for n in names]
    except (CalamineError, zipfile.BadZipFile, zlib.error, expat.ExpatError) as error:
        raise ValueError(f"It cannot be opened as a workbook: {error}.") from None
    sheets = [sheet for sheet in sheets if sheet.height > 1]
    if len(sheets) > 1:
        choices = ", ".join(repr(sheet.name) for sheet in sheets)
        raise ValueError(f"It has several sheets. Choose one with the option `sheet`: {choices}.")
    for sheet in sheets:
        limits.check_table_size(sheet.height - HEADER_SEARCH_ROWS, sheet.width)
        rows = [list(map(format_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
        # A cell merged downwards, such as a patient beside her visits, belongs to each of its rows.
        for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else ():
            for row in rows[top + 1 : bottom + 1]:
                if left == right and any(row):
                    row[left : left + 1] = rows[top][left : left + 1]
        yield from enumerate(rows, 1)


def _check_workbook_extent(path: Path) -> None:
    """Refuse a sheet whose cells span too large a rectangle, which Calamine would allocate."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_WORKBOOK_XML_BYTES:
            raise ValueError(f"It unpacks to over {_MAX_WORKBOOK_XML_BYTES / 1e9:g} GB, the limit.")
        for member in archive.namelist():
            with archive.open(member) as file:
                if "worksheets/" in member:
                    _check_xlsx_extent(file)
                elif member == "content.xml":
                    _check_ods_extent(file)


def _check_xlsx_extent(file: IO[bytes]) -> None:
    row_count = 0
    last_column = b"A"
    overlap = b""
    while block := file.read(1 << 22):
        if references := _CELL_REFERENCE.findall(overlap + block):
            columns, rows = zip(*references, strict=True)
            last_column = max({last_column, *columns}, key=lambda letters: (len(letters), letters))
            row_count = max(row_count, *map(int, set(rows)))
        overlap = block[-256:]
        column_count = sum((c - 64) * 26**power for power, c in enumerate(last_column[::-1]))
        _check_extent(row_count, column_count, last_column.decode())


def _check_ods_extent(file: IO[bytes]) -> None:
    """Check an OpenDocument file, in which one element may stand for a run of rows or cells."""
    row = column = max_column = 0

    def advance_position(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, max_column
        if tag == "table:table":
            row = max_column = 0
        elif tag == "table:table-row":
            row += int(attributes.get("table:number-rows-repeated", 1))
            column = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:  # the cell is not empty
                max_column = max(max_column, column)
                _check_extent(row, max_column, max_column)

    parser = expat.ParserCreate()
    parser.StartElementHandler = advance_position
    parser.ParseFile(file)


def _check_extent(row_count: int, column_count: int, column_label: str | int) -> None:
    try:
        limits.check_table_size(row_count - HEADER_SEARCH_ROWS, column_count)
    except ValueError as error:
        extent = f"row {row_count} and column {column_label}"
        raise ValueError(f"{error} A sheet's cells reach {extent}; clear any stray one.") from None
