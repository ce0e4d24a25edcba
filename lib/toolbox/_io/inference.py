"""Inferring a column's type from its cells and its name."""

import re

import numpy as np

from lib.toolbox._io.cells import ColumnCells
from lib.toolbox._io.dates import SERIAL_RANGE
from lib.toolbox._io.names import has_word, is_identifier_name, is_time_name, split_words
from lib.toolbox._io.numbers import get_conversion_factor, match_cells

NUMBER = "number"
CATEGORY = "category"
DATE = "date"
TIME = "time"
TEXT = "text"
IDENTIFIER = "identifier"
COLUMN_TYPES = (NUMBER, CATEGORY, DATE, TIME, TEXT, IDENTIFIER)

_ROW_INDEX_NAME = re.compile(
    r"(?i:unnamed: ?\d+(\.\d+)?|column 1|index|idx|level_0|row[ ._]?(names?|id|no|number|index)?"
    r"|\.{3}1|__index_level_0__|)"
)
_CODE_WORDS = "zip zipcode postcode postal plz fips naics"
_DATE_WORDS = "date datum fecha dob born birthday birthdate timestamp day at on"
_NEARLY_ALL = 0.9
_FEW_VALUES = 10


def infer_value_type(column: ColumnCells) -> str:
    """Return the type of the column's values, whether or not they identify rows."""
    if column.is_categorical_dtype:
        return CATEGORY
    numbers = column.quantities.values
    is_number = ~np.isnan(numbers)
    is_date = np.array([match is not None for match in column.date_matches], bool)
    if _is_mostly(column, is_number):
        if _holds_codes(column):
            return CATEGORY
        # Six digits such as 202303 may be an amount, unless there are many and all are months.
        has_many = is_date.sum() > 5 or is_time_name(column.name)
        if is_date[is_number].all() and is_date.any() and has_many:
            return DATE
        is_serial = (numbers >= SERIAL_RANGE[0]) & (numbers <= SERIAL_RANGE[1])
        if is_serial[is_number].all() and is_serial.any() and has_word(column.name, _DATE_WORDS):
            return DATE
        return NUMBER
    if _is_mostly(column, is_date):
        return DATE
    if _is_mostly(column, ~np.isnan(column.clock_times)):
        return TIME
    return TEXT if is_free_text(column.text[:1000], column.counts[:1000]) else CATEGORY


def is_free_text(distinct: list[str], counts: np.ndarray) -> bool:
    """Return whether strings with these `counts` are sentences, and not labels or names."""
    word_counts = [len(cell.split()) for cell in distinct]
    is_varied = len(distinct) > _FEW_VALUES and np.mean(counts == 1) > 0.5
    return bool(is_varied and np.mean(word_counts) >= 3)


def _is_mostly(column: ColumnCells, is_parsed: np.ndarray) -> bool:
    """Return whether the cells that do not parse are few enough to be stray words."""
    fraction = column.get_fraction(is_parsed)
    word_count = (column.is_value & ~is_parsed).sum()
    has_few_words = word_count <= 3 and is_parsed.sum() > _FEW_VALUES
    return fraction >= _NEARLY_ALL or (fraction >= 0.5 and has_few_words)


def _holds_codes(column: ColumnCells) -> bool:
    """Return whether cells that parse as numbers are codes, such as 02134 or 12A."""
    numbers, units, _ = column.quantities
    if units:
        first_unit, *other_units = unit_set = set(units.values())
        if all(get_conversion_factor(unit, first_unit) for unit in other_units):
            return False
        has_spaces = match_cells(column.distinct.take(list(units)), r"\s|[%$€£¥₹]").mean() > 0.5
        return len(unit_set) > 3 or len(units) <= _FEW_VALUES or not has_spaces
    if not match_cells(column.distinct, r"^\d+$")[~np.isnan(numbers)].all():
        return False
    is_padded = match_cells(column.distinct, r"^0\d+$").any() and not is_time_name(column.name)
    has_one_length = (
        np.ptp(np.log10(numbers[numbers > 0]).astype(int)) == 0 if (numbers > 0).any() else False
    )
    is_named = has_word(column.name, _CODE_WORDS) or (
        has_word(column.name, "code") and has_one_length
    )
    return bool(is_padded or is_named)


def is_row_index(column: ColumnCells) -> bool:
    """Return whether the column numbers the rows, as one that pandas or R saved does."""
    numbers = column.quantities.values
    if len(numbers) < 2 or not (numbers % 1 == 0).all():
        return False
    is_unique = len(numbers) == len(column.codes)
    steps = np.diff(numbers[column.codes])
    if column.name == "X" and (steps > 0).all():  # R's name for it
        return True
    if _ROW_INDEX_NAME.fullmatch(column.name):
        return (
            is_unique
            or np.mean(steps > 0) > _NEARLY_ALL
            or column.name.lower().startswith(("unnamed", "column"))
        )
    is_dense = is_unique and np.ptp(numbers) < 1.05 * len(numbers)
    return bool(is_dense and numbers.min() in (0, 1) and not is_time_name(column.name))


def is_identifier(column: ColumnCells, value_type: str) -> bool:
    """Return whether the column names rows or their owners, and does not describe them."""
    distinct_count = (~column.is_missing).sum()
    is_unique = distinct_count > _NEARLY_ALL * column.counts[~column.is_missing].sum()
    has_many = distinct_count >= 2 * _FEW_VALUES or (is_unique and distinct_count > _FEW_VALUES)
    if value_type not in (NUMBER, CATEGORY) or not has_many:
        return False
    if value_type == CATEGORY:
        return bool(is_unique or is_identifier_name(column.name))
    numbers = column.quantities.values[column.is_value]
    if (numbers % 1 > 0).any() or column.quantities.units:
        return False
    if is_identifier_name(column.name):
        return True
    if not is_unique or is_time_name(column.name):
        return False
    # A serial number has no gaps, or else a name such as "order no". A year has no gaps either.
    is_serial = np.ptp(numbers) < 1.05 * len(numbers) and numbers.min() >= 100
    is_year = numbers.min() >= 1500 and numbers.max() <= 2200
    last_word = ["", *split_words(column.name)][-1]
    return bool(
        (is_serial and not is_year) or last_word in ("no", "nr", "num", "number", "key", "#")
    )
