"""From a raw table to a `Dataset`: each column's role, type and values."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lib._validation.parameters import check_option
from lib.toolbox._io import inference
from lib.toolbox._io.cells import ColumnCells, LocaleFormat
from lib.toolbox._io.columns import (
    ColumnSchema,
    convert_to_numbers,
    make_schema,
    parse_column,
    record_range,
    resolve_locale,
)
from lib.toolbox._io.inference import CATEGORY, COLUMN_TYPES, DATE, IDENTIFIER, NUMBER, TIME
from lib.toolbox._io.labels import is_na_a_label
from lib.toolbox._io.layout import RawTable
from lib.toolbox._io.names import find_name, normalize_text
from lib.toolbox._io.readers import Source, get_source_name
from lib.toolbox._io.schema import TableSchema
from lib.toolbox._io.target import CLASSIFICATION, read_target

DECIMAL_MARKS = {"point": ".", "comma": ","}
DATE_ORDERS = {"day-first": True, "month-first": False}
_ROW_INDEX = "it is a row index"
_MIN_GROUPS = 3


@dataclass(frozen=True)
class ColumnOptions:
    """What the user states about the columns. See `bakeoff`."""

    target: str
    task: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    group: str | None = None
    time: str | None = None


@dataclass(frozen=True)
class Dataset:
    """A table ready to learn from. Its index holds each row's line in the file."""

    name: str
    task: str
    X: pd.DataFrame  # the features, sorted by name so that the file's order changes nothing
    y: pd.Series
    identifiers: pd.DataFrame
    key_schemas: list[ColumnSchema]  # of the identifiers that repeat, and so may set the groups
    group: str | None  # the column that the user named
    times: pd.Series | None
    schema: TableSchema
    descriptions: dict[str, str]  # each column's type, in the file's order
    unused: dict[str, str]  # the reason for each column that is not a feature
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def make_locale(decimal: str | None, dates: str | None) -> LocaleFormat:
    """Return the locale that the options `decimal` and `dates` state."""
    return LocaleFormat(
        None if decimal is None else DECIMAL_MARKS[check_option("decimal", decimal, DECIMAL_MARKS)],
        None if dates is None else DATE_ORDERS[check_option("dates", dates, DATE_ORDERS)],
    )


@contextlib.contextmanager
def prefix_errors(source: Source) -> Iterator[None]:
    """Start the message of any `ValueError` with the name of `source`."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{get_source_name(source)}: {error}") from None


def load_dataset(table: RawTable, options: ColumnOptions, stated_locale: LocaleFormat) -> Dataset:
    """Decide each column's role and type, and parse it."""
    options = _resolve_names(options, list(table.cells))
    columns = {
        name: ColumnCells(cells)
        for name, cells in table.cells.items()
        if name not in options.drop or name in (options.group, options.time)
    }
    types = {
        name: options.types.get(name) or inference.infer_value_type(column)
        for name, column in columns.items()
    }
    typed_columns = [(column, types[name]) for name, column in columns.items()]
    locale = resolve_locale(typed_columns, table.separator, stated_locale, LocaleFormat())
    numbers_use_na = any(
        "NA" in column.distinct.filter(column.is_missing).to_pylist()
        for column, column_type in typed_columns
        if column_type == NUMBER
    )

    def should_keep_na(name: str) -> bool:
        if types[name] != CATEGORY:
            return False
        return name in options.types or is_na_a_label(columns[name], numbers_use_na)

    notes = list(table.notes)
    warnings: list[str] = []
    target = options.target
    stated_task = options.task or (
        CLASSIFICATION if options.types.get(target) == CATEGORY else None
    )
    task, y = read_target(
        columns[target], types[target], stated_task, should_keep_na(target), locale, notes, warnings
    )
    if y.dtype == object:  # a data frame's labels keep their own type, such as bool
        original = table.cells[target].loc[y.index].astype(object).infer_objects()
        y = original if original.dtype.kind in "biuf" else y
    unused = dict.fromkeys(options.drop, "dropped as asked")
    schemas = {}
    values = {}
    for name in sorted(set(columns) - {target}, key=normalize_text):
        column = columns[name]
        if reason := _explain_identifier(column, types[name], options):
            types[name] = IDENTIFIER
            unused[name] = reason
        schema = make_schema(column, types[name], should_keep_na(name), notes)
        values[name] = parse_column(column, schema, locale, warnings).loc[y.index]
        schemas[name] = record_range(schema, values[name])
        if name not in unused and values[name].nunique(dropna=False) < 2:
            unused[name] = "it is the same in every row"

    X = pd.DataFrame({name: column for name, column in values.items() if name not in unused})
    if X.empty:
        reasons = "".join(f" {name!r} is left out: {reason}." for name, reason in unused.items())
        raise ValueError(f"No column is left to learn from.{reasons}")
    if options.group and values[options.group].nunique() < _MIN_GROUPS:
        raise ValueError(
            f"{options.group!r} has too few groups; at least {_MIN_GROUPS} are needed."
        )
    time = options.time
    if time and (types[time] not in (NUMBER, DATE, TIME) or values[time].isna().any()):
        raise ValueError(f"To keep time order, {time!r} needs a date or a number in every row.")
    identifiers = [name for name in columns if types[name] == IDENTIFIER and name != target]
    if identifiers:
        notes.append(
            f"Identifiers are not features: {', '.join(identifiers)}. The option `keep` "
            "overrides that."
        )
    keys = [options.group] if options.group else []
    for name in identifiers if not keys else ():
        repeats = values[name].dropna().duplicated().any() and values[name].nunique() >= _MIN_GROUPS
        if repeats and name not in options.drop and unused[name] != _ROW_INDEX:
            keys.append(name)
    return Dataset(
        name=table.name,
        task=task,
        X=X,
        y=y,
        identifiers=pd.DataFrame({name: values[name] for name in identifiers}, y.index),
        key_schemas=[schemas[name] for name in keys],
        group=options.group,
        times=values[time] if time else None,
        schema=TableSchema(target, [schemas[name] for name in X], list(locale), table.separator),
        descriptions={name: types.get(name, "") for name in table.cells},
        unused=unused,
        notes=tuple(notes),
        warnings=tuple(warnings),
    )


def parse_times(cells: pd.Series) -> np.ndarray:
    """Return numbers, dates or their spellings as numbers in the same order."""
    if cells.dtype.kind in "iufmM":
        return cells.rank(method="dense").to_numpy(float)
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
        return cells.cat.codes.to_numpy(float)
    column = ColumnCells(cells.astype(object))
    column_type = inference.infer_value_type(column)
    if column_type in (NUMBER, DATE, TIME):
        locale = resolve_locale([(column, column_type)], "", LocaleFormat(), LocaleFormat())
        values = parse_column(column, make_schema(column, column_type, False, []), locale, [])
        if values.notna().all():
            return convert_to_numbers(values)
    raise ValueError(f"{cells.name} needs a date or a number in every row")


def _resolve_names(options: ColumnOptions, names: list[str]) -> ColumnOptions:
    """Return `options` with each column spelled as the table spells it."""

    def find_column(name: str) -> str:
        return find_name("column", str(name), names)

    resolved = ColumnOptions(
        target=find_column(options.target),
        task=options.task,
        drop=[find_column(name) for name in options.drop],
        keep=[find_column(name) for name in options.keep],
        types={
            find_column(name): check_option(f"The type of {name!r}", column_type, COLUMN_TYPES)
            for name, column_type in options.types.items()
        },
        group=options.group and find_column(options.group),
        time=options.time and find_column(options.time),
    )
    if resolved.target in (*resolved.drop, resolved.group, resolved.time):
        raise ValueError(f"{resolved.target!r} is the target, so it cannot have another role too.")
    if resolved.group and resolved.group == resolved.time:
        raise ValueError(f"{resolved.group!r} cannot set both the groups and the time order.")
    return resolved


def _explain_identifier(column: ColumnCells, value_type: str, options: ColumnOptions) -> str | None:
    """Return why the column is an identifier, or None if it is not one."""
    if column.name == options.group:
        return "it sets the groups"
    if value_type == IDENTIFIER:
        return "it names rows, and describes nothing"
    if column.name in (*options.keep, *options.types):
        return None
    if inference.is_row_index(column):
        return None if column.name == options.time else _ROW_INDEX
    if column.name != options.time and inference.is_identifier(column, value_type):
        return "it names rows, and describes nothing"
    return None
