"""A column's schema, and parsing cells by it. Training rows and new rows share this code."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from lib.toolbox._io import dates
from lib.toolbox._io.cells import ColumnCells, LocaleFormat
from lib.toolbox._io.inference import CATEGORY, DATE, IDENTIFIER, NUMBER, TEXT, TIME
from lib.toolbox._io.labels import find_labels, map_labels
from lib.toolbox._io.names import is_birth_name
from lib.toolbox._io.numbers import Quantities, get_conversion_factor

_LARGEST_FRACTION = 1.5  # a larger proportion is in percentage points


@dataclass(frozen=True)
class ColumnSchema:
    """How a column is read, and what it held in the training rows."""

    name: str
    column_type: str
    unit: str = ""  # "%" means that values are stored as fractions
    labels: list[str] = field(default_factory=list)
    first_year: int | None = None  # of the century for two-digit years; None ends it this year
    minimum: float | None = None  # dates are in Excel's serial numbers
    maximum: float | None = None
    missing_fraction: float = 0.0
    expects_new_labels: bool = False


def make_schema(
    column: ColumnCells, column_type: str, keep_na: bool, notes: list[str]
) -> ColumnSchema:
    """Return the schema that reads `column` as `column_type`. Decisions are added to `notes`."""
    schema = ColumnSchema(column.name, column_type)
    if column_type in (CATEGORY, IDENTIFIER):
        labels, merged = find_labels(column, keep_na)
        if merged and column_type == CATEGORY:
            notes.append(f"In {column.name}, these spellings were merged: {', '.join(merged[:3])}.")
        if "NA" in labels:
            notes.append(f"In {column.name}, NA was read as a label and not as a missing value.")
        return replace(schema, labels=labels)
    if column_type == DATE and not is_birth_name(column.name):
        return replace(schema, first_year=dates.choose_first_year(column.date_matches))
    if column_type == NUMBER and (units := column.quantities.units):
        return replace(schema, unit=Counter(sorted(units.values())).most_common(1)[0][0])
    return schema


def record_range(schema: ColumnSchema, values: pd.Series) -> ColumnSchema:
    """Return `schema` with the statistics of the training `values`."""
    schema = replace(schema, missing_fraction=float(values.isna().mean()))
    if schema.column_type == CATEGORY:
        return replace(schema, expects_new_labels=bool((values.value_counts() == 1).mean() > 0.25))
    if schema.column_type not in (NUMBER, TIME, DATE) or schema.missing_fraction == 1:
        return schema
    numbers = convert_to_numbers(values.dropna())
    return replace(
        schema,
        minimum=float(numbers.min()),
        maximum=float(numbers.max()),
    )


def convert_to_numbers(values: pd.Series) -> np.ndarray:
    """Return parsed numbers as they are, and parsed dates as Excel's serial numbers."""
    array = values.to_numpy()
    return dates.convert_to_serials(array) if array.dtype.kind == "M" else array


def parse_column(
    column: ColumnCells, schema: ColumnSchema, locale: LocaleFormat, warnings: list[str]
) -> pd.Series:
    """Return the column's values. A stray word becomes a missing value, and adds to `warnings`."""
    if schema.column_type in (CATEGORY, IDENTIFIER):
        values = map_labels(column, schema.labels)
    elif schema.column_type == TEXT:
        values = np.array(column.text, object)
        values[column.is_missing] = None
    else:
        if schema.column_type == NUMBER:
            values = _parse_numbers(column, schema, locale, warnings)
        elif schema.column_type == DATE:
            values = _parse_dates(column, schema, locale)
        else:
            values = column.clock_times
        is_stray = column.is_value & pd.isna(values)
        if is_stray.any():
            cause = (
                f"{column.describe_cell(is_stray.argmax())}, which is not a {schema.column_type}"
            )
            count = column.counts[is_stray].sum()
            if column.get_fraction(is_stray) > 0.5 and count > 2:
                raise ValueError(f"{cause}, nor are most of its cells. Correct or drop the column.")
            warnings.append(f"{cause}. Such cells were read as missing values: {count:,}.")
    return pd.Series(values[column.codes], column.lines, values.dtype, schema.name)


def _parse_numbers(
    column: ColumnCells, schema: ColumnSchema, locale: LocaleFormat, warnings: list[str]
) -> np.ndarray:
    values, units, _ = _choose_decimal_mark(column, locale)
    values = values.copy()
    if np.isnan(values).all() and _has_serial_range(schema):
        return dates.convert_to_serials(_parse_dates(column, schema, locale))
    is_percentage = np.zeros(len(values), bool)
    for index, unit in units.items():
        factor = get_conversion_factor(unit, schema.unit or units[min(units)])
        if not schema.unit and unit != units[min(units)]:
            factor = None  # the training rows do not say which unit they are in
        if factor is None:
            raise ValueError(
                f"{column.describe_cell(index)}, but its other values are in "
                f"{schema.unit or units[min(units)]}. Give them all one unit."
            )
        values[index] *= factor
        is_percentage[index] = unit == "%"
    is_nonzero = np.abs(values) > 0
    if (is_nonzero & is_percentage).any() and (is_bare := is_nonzero & ~is_percentage).any():
        raise ValueError(
            f"{column.describe_cell(is_bare.argmax())}, but other cells there have a percent sign. "
            "Give one to all of them or to none."
        )
    has_sign = bool(is_percentage.any())
    if has_sign == (schema.unit == "%") or not is_nonzero.any() or schema.maximum is None:
        return values / 100 if has_sign else values
    # Only one of the two files has percent signs, so 50 may stand for 50 or for 0.5.
    largest = max(abs(schema.minimum or 0), abs(schema.maximum or 0))
    if has_sign:
        is_in_points = largest <= _LARGEST_FRACTION
    else:
        nonzero = values[is_nonzero]
        is_in_points = (
            np.abs(nonzero).max() > _LARGEST_FRACTION * max(largest, 1) or not (nonzero % 1).any()
        )
    divisor = 100 if is_in_points else 1
    index = is_nonzero.argmax()
    warnings.append(
        f"{column.describe_cell(index)}, but the training rows had {'no ' * has_sign}percent "
        f"signs there. It was read as {values[index] / divisor:g}, which is on their scale."
    )
    return values / divisor


def _has_serial_range(schema: ColumnSchema) -> bool:
    low, high = dates.SERIAL_RANGE
    return low <= (schema.minimum or 0) <= (schema.maximum or 0) <= high


def _choose_decimal_mark(column: ColumnCells, locale: LocaleFormat) -> Quantities:
    first, *others = column.quantities_by_mark.values()
    if not others:
        return first
    differs = np.nan_to_num(first.values) != np.nan_to_num(others[0].values)
    if differs.any() and locale.decimal_mark is None:
        raise ValueError(
            f"{column.describe_cell(differs.argmax())}, in which the mark may set off decimals or "
            "thousands. Set the option `decimal` to point or comma."
        )
    return column.quantities_by_mark[locale.decimal_mark or "."]


def _parse_dates(column: ColumnCells, schema: ColumnSchema, locale: LocaleFormat) -> np.ndarray:
    orders = dates.find_day_orders(column.date_matches)
    if True in orders and False in orders:
        raise ValueError(
            f"{column.describe_cell(orders[False])} with the month first, and also "
            f"{column.text[orders[True]]!r} with the day first. Write all its dates in one way."
        )
    day_first = next((order for order in orders if order is not None), locale.day_first)
    if orders and day_first is None:
        raise ValueError(
            f"{column.describe_cell(orders[None])}, in which the day or the month may come first. "
            "Set the option `dates` to day-first or month-first."
        )
    first_year = schema.first_year or dates.get_current_year() - 99
    parsed = dates.parse_dates(column.date_matches, bool(day_first), first_year)
    return np.where(np.isnat(parsed), dates.convert_numbers(column.quantities.values), parsed)


def resolve_locale(
    columns: Iterable[tuple[ColumnCells, str]],
    separator: str,
    stated: LocaleFormat,
    fallback: LocaleFormat,
) -> LocaleFormat:
    """Return `stated`, completed by what the typed `columns` prove, and then by `fallback`."""
    decimal_marks = set()
    day_orders = set()
    has_commas = False
    for column, column_type in columns:
        if column_type in (NUMBER, DATE):
            decimal_mark, day_first = column.infer_locale(column_type == DATE)
            decimal_marks |= {decimal_mark} - {None}
            day_orders |= {day_first} - {None}
            has_commas |= column_type == NUMBER and column.has_commas
    proven = LocaleFormat(
        decimal_marks.pop() if len(decimal_marks) == 1 else None,
        day_orders.pop() if len(day_orders) == 1 else None,
    )
    # With no semicolons and no comma in any number, nobody would read 1.234 as a whole number.
    usual = LocaleFormat("." if separator != ";" and not has_commas else None)
    sources = (stated, proven, fallback, usual)
    return LocaleFormat(
        next((s.decimal_mark for s in sources if s.decimal_mark is not None), None),
        next((s.day_first for s in sources if s.day_first is not None), None),
    )
