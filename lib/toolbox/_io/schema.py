"""Reading new rows by the rules of the training rows, and checking them against their ranges."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lib.toolbox._io.cells import ColumnCells, LocaleFormat
from lib.toolbox._io.columns import ColumnSchema, convert_to_numbers, parse_column, resolve_locale
from lib.toolbox._io.inference import CATEGORY, DATE, IDENTIFIER
from lib.toolbox._io.layout import RawTable
from lib.toolbox._io.names import find_name, normalize_text

_MIN_BLANK_ROWS = 5
_BLANK_P_VALUE = 1e-3
_RANGE_MARGIN = 0.5  # of the training range, beyond which a value gets a warning


class NewRows(NamedTuple):
    """Rows to predict."""

    name: str
    X: pd.DataFrame
    other_cells: pd.DataFrame  # the columns that are not features, as written
    blank_columns: list[str]  # missing significantly more often than in training
    absent_columns: list[str]
    warnings: list[str]

    @property
    def lacking_columns(self) -> list[str]:
        """The features that are absent or blank."""
        return [*self.absent_columns, *self.blank_columns]


@dataclass(frozen=True)
class TableSchema:
    """Everything needed to read new rows as the training rows were read."""

    target: str
    columns: list[ColumnSchema]
    locale: list[Any]  # the fields of a `LocaleFormat`
    separator: str

    def read_rows(
        self, table: RawTable, stated_locale: LocaleFormat, optional: Collection[str] = ()
    ) -> NewRows:
        """Parse `table`, matching columns by name. The `optional` columns may be absent."""
        if table.cells.empty:
            raise ValueError("It has 0 data rows; at least 1 is needed.")
        names = {normalize_text(name): name for name in table.cells}
        columns = []
        absent_columns = []
        for schema in self.columns:
            if normalize_text(schema.name) in names:
                cells = table.cells[names[normalize_text(schema.name)]]
            elif schema.name in optional or schema.column_type == IDENTIFIER:
                cells = pd.Series(None, table.cells.index, object, schema.name)
                if schema.column_type != IDENTIFIER:
                    absent_columns.append(schema.name)
            else:
                cells = table.cells[find_name("column", schema.name, table.cells)]
            columns.append((ColumnCells(cells), schema))

        # Another separator means another program, which may have another locale.
        inherited = self.locale if table.separator in ("", self.separator) else LocaleFormat()
        pairs = zip(stated_locale, inherited, strict=True)
        fallback = LocaleFormat._make(own if stated is None else stated for stated, own in pairs)
        typed_columns = [(column, schema.column_type) for column, schema in columns]
        locale = resolve_locale(typed_columns, table.separator, LocaleFormat(), fallback)
        warnings = list(table.notes)
        values = {s.name: parse_column(column, s, locale, warnings) for column, s in columns}
        blank_columns = []
        for schema in self.columns:
            column = values[schema.name]
            if schema.column_type == IDENTIFIER or schema.name in absent_columns:
                continue
            if column.notna().any():
                continue
            if _is_blank_by_design(len(column), schema):
                blank_columns.append(schema.name)
            elif schema.missing_fraction == 0:
                warnings.append(f"Column {schema.name!r} is empty, as it was in no training row.")

        used = [schema.name for schema in self.columns if schema.column_type != IDENTIFIER]
        used_keys = {normalize_text(name) for name in (self.target, *used)}
        other_cells = table.cells[[name for key, name in names.items() if key not in used_keys]]
        warnings = [f"{table.name}: {warning}" for warning in warnings]
        return NewRows(
            table.name, pd.DataFrame(values), other_cells, blank_columns, absent_columns, warnings
        )

    def check_ranges(self, new_rows: NewRows, exempt: Collection[str]) -> Iterator[str]:
        """Yield a warning for each column not `exempt` that has unusual values."""
        for schema in self.columns:
            if schema.name not in exempt:
                for warning in _check_range(new_rows.X[schema.name].dropna(), schema):
                    yield f"{new_rows.name}: {warning}"


def _is_blank_by_design(row_count: int, schema: ColumnSchema) -> bool:
    return row_count >= _MIN_BLANK_ROWS and schema.missing_fraction**row_count < _BLANK_P_VALUE


def _check_range(values: pd.Series, schema: ColumnSchema) -> Iterator[str]:
    """Yield a warning if some `values` are unlike any training row's."""
    if schema.column_type == CATEGORY and not schema.expects_new_labels:
        unusual = values[~values.isin(schema.labels)]
        reason = "which no training row has, so the model treats it as an average label"
    elif schema.minimum is not None and schema.maximum is not None:
        numbers = convert_to_numbers(values)
        margin = _RANGE_MARGIN * (schema.maximum - schema.minimum)
        is_outside = (numbers < schema.minimum - margin) | (numbers > schema.maximum + margin)
        if schema.minimum >= 0 and schema.maximum > 2 * schema.minimum:
            is_outside |= numbers < 0  # an amount that was never negative
        unusual = values[np.asarray(is_outside)]
        reason = "far outside the range of the training rows"
        if schema.column_type != DATE:
            reason += f", {schema.minimum:.6g} to {schema.maximum:.6g}"
    else:
        return
    if len(unusual):
        value = unusual.iloc[0]
        shown = f"{value:.6g}" if isinstance(value, float) else repr(str(value))
        yield (
            f"On line {unusual.index[0]}, column {schema.name!r} has {shown}, "
            f"{reason}. Such rows: {len(unusual):,}."
        )
