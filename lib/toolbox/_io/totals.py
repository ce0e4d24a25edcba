"""Finding subtotal rows, by their labels and by checking their arithmetic."""

import functools

import numpy as np
import pandas as pd
import pyarrow as pa

from lib.toolbox._io.numbers import match_cells, parse_quantities

_CERTAIN = r"(?i)^(sub[- ]?total|grand total)s?:?$"
_TOTAL = r"((sub[- ]?|grand )?totals?|sum)"
_POSSIBLE = rf"(?i)^({_TOTAL}|all)($|[\s:])|\s{_TOTAL}:?$"
_LABEL_COLUMN_COUNT = 5  # a subtotal's label is in one of the first columns
_MAX_CHECKED_COLUMNS = 30
_ROUNDING = 0.002


def find_subtotal_rows(cells: pd.DataFrame) -> np.ndarray:
    """Return a mask of the rows of `cells` that total other rows."""

    @functools.cache
    def get_strings(index: int) -> pa.Array:
        strings = cells.iloc[:, index].astype("string[pyarrow]").fillna("")
        return pa.table({"cells": strings})["cells"].combine_chunks()

    indices = range(min(cells.shape[1], _MAX_CHECKED_COLUMNS))
    is_subtotal = np.zeros(len(cells), bool)
    for index in indices[:_LABEL_COLUMN_COUNT]:
        if cells.dtypes.iloc[index].kind not in "OUT":
            continue
        column = get_strings(index)
        is_certain = match_cells(column, _CERTAIN)
        is_subtotal |= is_certain
        # "Total" may be a brand and a blank cell a missing value, so the sums must agree.
        for pattern in (_POSSIBLE, "^$")[: 1 if index else 2]:
            is_candidate = match_cells(column, pattern) | is_subtotal
            is_new = is_candidate & ~is_subtotal
            if 0 < is_new.sum() < len(cells) / 2 and any(
                _has_totals(get_strings(other), is_candidate, is_new)
                for other in indices
                if other != index
            ):
                is_subtotal |= is_candidate
    return is_subtotal


def _has_totals(column: pa.Array, is_candidate: np.ndarray, is_checked: np.ndarray) -> bool:
    """Return whether nearly every checked row holds the sum of the rows above or below it."""
    for decimal_mark in ".," if match_cells(column, r"\d,\d").any() else ".":
        values = parse_quantities(column, decimal_mark).values
        stated = values[is_candidate]
        blocks = np.cumsum(is_candidate)[~is_candidate]
        sums = np.bincount(blocks, np.nan_to_num(values[~is_candidate]), len(stated) + 1)
        sizes = np.bincount(blocks, minlength=len(stated) + 1)
        # A few small whole numbers add up by chance.
        is_informative = (np.abs(stated) > 10) | (stated % 1 > 0)
        is_grand_total = np.isclose(stated, sums.sum(), _ROUNDING)
        for side in (slice(None, -1), slice(1, None)):
            is_sum = np.isclose(stated, sums[side], _ROUNDING) & (sizes[side] > 1)
            agrees = ((is_sum | is_grand_total) & is_informative)[is_checked[is_candidate]]
            if agrees.mean() > 0.6:
                return True
    return False
