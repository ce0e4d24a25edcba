"""Reading the target column, and deciding between classification and regression."""

import numpy as np
import pandas as pd

from lib._validation.parameters import check_option
from lib.toolbox._io import limits
from lib.toolbox._io.cells import ColumnCells, LocaleFormat
from lib.toolbox._io.columns import make_schema, parse_column
from lib.toolbox._io.inference import CATEGORY, NUMBER, TIME
from lib.toolbox._io.names import has_word

CLASSIFICATION = "classification"
REGRESSION = "regression"
TASKS = (CLASSIFICATION, REGRESSION)
_MAX_GRADES = 10  # distinct whole numbers that are still read as classes
_COUNT_WORDS = "count counts n num number visits claims children kids events days times purchases"


def read_target(
    column: ColumnCells,
    value_type: str,
    task: str | None,
    keep_na: bool,
    locale: LocaleFormat,
    notes: list[str],
    warnings: list[str],
) -> tuple[str, pd.Series]:
    """Return the task, and the target of each row that has one."""
    if task is None:
        task = _infer_task(column, value_type, notes)
    check_option("task", task, TASKS)
    is_numeric = task == REGRESSION or (value_type == NUMBER and _holds_integers(column))
    column_type = (TIME if value_type == TIME else NUMBER) if is_numeric else CATEGORY
    schema = make_schema(column, column_type, keep_na, notes)
    values = parse_column(column, schema, locale, warnings)
    y = values.dropna()
    if schema.unit:
        unit = "fractions, so 0.5 is 50%" if schema.unit == "%" else schema.unit
        notes.append(f"{column.name}, its predictions and their errors are in {unit}.")
    if len(y) < len(values):
        spellings = [column.text[code] for code in np.unique(column.codes[values.isna()])]
        hint = " If NA is a class, give the column the type category." if "NA" in spellings else ""
        notes.append(
            f"Rows with no {column.name} were left out: {len(values) - len(y):,}, with "
            f"{', '.join(map(repr, spellings[:5]))}.{hint}"
        )
    if len(y) < limits.MIN_ROWS:
        raise ValueError(
            f"It has {len(y)} rows with a target; at least {limits.MIN_ROWS} are needed."
        )
    if y.nunique() < 2:
        raise ValueError(f"{column.name!r} has only one class or value, {y.tolist()[0]!r}.")
    if task == CLASSIFICATION:
        if y.nunique() > min(limits.MAX_CLASSES, len(y) // 2):
            raise ValueError(
                f"{column.name!r} has {y.nunique():,} classes in {len(y):,} rows. The limit is "
                f"{limits.MAX_CLASSES}, with two rows for each. Is it the right column?"
            )
        y = y.astype(np.int64 if is_numeric else object)
    return task, y


def _holds_integers(column: ColumnCells) -> bool:
    """Return whether the cells are plain whole numbers, but for words that occur once."""
    numbers, _, is_plain = column.quantities
    is_integer = is_plain & (numbers % 1 == 0) & (np.abs(numbers) < 2**53)
    is_stray = np.isnan(numbers) & (column.counts == 1)
    return bool((is_integer | is_stray)[column.is_value].all())


def _infer_task(column: ColumnCells, value_type: str, notes: list[str]) -> str:
    if value_type != NUMBER:
        return REGRESSION if value_type == TIME else CLASSIFICATION
    all_numbers = column.quantities.values
    is_number = ~np.isnan(all_numbers)
    numbers, indices = np.unique(all_numbers[is_number], return_inverse=True)
    if len(numbers) <= 2:
        return CLASSIFICATION
    if (numbers % 1).any():
        return REGRESSION
    frequencies = np.bincount(indices, column.counts[is_number])
    is_count = _holds_integers(column) and _is_count(column.name, numbers, frequencies)
    task = REGRESSION if len(numbers) > _MAX_GRADES or is_count else CLASSIFICATION
    if len(numbers) <= min(limits.MAX_CLASSES, frequencies.sum() // 2):
        other = CLASSIFICATION if task == REGRESSION else REGRESSION
        notes.append(
            f"{column.name} has {len(numbers)} different whole numbers, and the task was taken to "
            f"be {task}. The option `task` can make it {other}."
        )
    return task


def _is_count(name: str, numbers: np.ndarray, frequencies: np.ndarray) -> bool:
    """Return whether whole numbers count something: by name, spacing or distribution."""
    if numbers[0] < 0:
        return False
    mode = frequencies.argmax()
    has_tail = frequencies[-1] < frequencies[mode] / 4 and frequencies[-1] <= frequencies[1]
    is_uneven = (
        len(numbers) > 4 and np.ptp(numbers) >= 2 * len(numbers) and np.ptp(np.diff(numbers)) > 0
    )
    if is_uneven or (len(numbers) > 6 and numbers[0] >= _MAX_GRADES):
        return True
    is_skewed = numbers[0] == 0 and mode < len(numbers) / 2 and has_tail
    return bool(is_skewed or has_word(name, _COUNT_WORDS))
