"""Parsing numbers as people write them: separators, currencies, units, limits and clock times."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PLAIN = r"^-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_INTEGER = r"^-?\d+$"
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})
_CURRENCY = re.compile(r"\s*(US\$|R\$|[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)\b)\s*")
_CURRENCY_CODES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP"}
_NEGATIVE = re.compile(r"\((.+)\)|(.*\d)-")
_QUANTITIES = {
    mark: re.compile(
        rf"(?P<relation>[<>]=?|[≤≥~≈])?\s*(?P<number>[+-]?(?=[{mark}]?[0-9])"
        rf"(?:[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{2}})*(?:[{other}' ][0-9]{{3}})+|[0-9]*)"
        rf"(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?)(?P<open>\+)?\s*"
        r"(?P<unit>%|(?:°|[^\W\d_])(?:[^\W\d_]|[/°]){0,11}(?:(?<=m)[23])?\.?)?"
    )
    for mark, other in (".,", ",.")
}
_DIGITS_ONLY = {mark: str.maketrans(dict.fromkeys(".,' ") | {mark: "."}) for mark in ".,"}
_BEYOND_LIMIT = 0.01  # `<15` is read as 1% below 15, so that it sorts before a measured 15
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?", re.I)

# Each unit's size in the first unit of its dimension.
_DIMENSIONS = [
    {"kg": 1, "g": 1e-3, "mg": 1e-6, "lb": 0.45359237, "oz": 0.028349523125},
    {"m": 1, "km": 1e3, "cm": 1e-2, "mm": 1e-3, "in": 0.0254, "ft": 0.3048, "mile": 1609.344},
    {"l": 1, "dl": 0.1, "cl": 0.01, "ml": 1e-3},
    {"byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    {"s": 1, "ms": 1e-3, "sec": 1, "second": 1, "min": 60, "minute": 60, "day": 86_400}
    | dict.fromkeys(["h", "hr", "hour"], 3600)
    | {"week": 604_800, "month": 2_629_800, "year": 31_557_600, "yr": 31_557_600},
]
_MAGNITUDES = {"k": 1e3, "K": 1e3, "M": 1e6, "bn": 1e9}


class Quantities(NamedTuple):
    """Each cell's number, NaN if it has none, and the unit of each cell that has one."""

    values: np.ndarray
    units: dict[int, str]
    is_plain: np.ndarray  # whether the cell holds digits, a sign and a point, and nothing else


def match_cells(cells: pa.Array, pattern: str) -> np.ndarray:
    """Return which of the string `cells` contain the regular expression `pattern`."""
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def parse_quantities(cells: pa.Array, decimal_mark: str) -> Quantities:
    """Parse string `cells`. A percentage keeps its printed value, with the unit ``%``."""
    values = np.full(len(cells), np.nan)
    is_plain = match_cells(cells, _PLAIN if decimal_mark == "." else _INTEGER)
    values[is_plain] = cells.filter(is_plain).cast(pa.float64()).to_numpy()
    units = {}
    if not is_plain.all():
        indices = np.flatnonzero(~is_plain & match_cells(cells, r"\p{Nd}"))
        for index, cell in zip(indices.tolist(), cells.take(indices).to_pylist(), strict=True):
            values[index], unit = _parse_quantity(cell, decimal_mark)
            if unit:
                units[index] = unit
    values[np.isinf(values)] = np.nan
    return Quantities(values, units, is_plain)


def _parse_quantity(cell: str, decimal_mark: str) -> tuple[float, str]:
    cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS)  # as for full-width digits
    currency = _CURRENCY.search(cell)
    cell = _CURRENCY.sub("", cell)
    if negative := _NEGATIVE.fullmatch(cell):
        cell = "-" + (negative[1] or negative[2])
    if not (match := _QUANTITIES[decimal_mark].fullmatch(cell)):
        return np.nan, ""
    value = float(match["number"].translate(_DIGITS_ONLY[decimal_mark]))
    if match["relation"] in ("<", ">"):
        value += (abs(value) or 1) * _BEYOND_LIMIT * (1 if match["relation"] == ">" else -1)
    unit = (match["unit"] or "").rstrip(".")
    if unit in _MAGNITUDES and not cell.removesuffix(unit).endswith(" "):
        value *= _MAGNITUDES[unit]
        unit = ""
    if currency and not unit:
        return value, _CURRENCY_CODES.get(currency[1], currency[1])
    return value, unit.lower().removesuffix("s") if len(unit) > 2 else unit.lower()


def get_conversion_factor(unit: str, target_unit: str) -> float | None:
    """Return the factor from `unit` to `target_unit`, or None if none is known."""
    if unit == target_unit:
        return 1.0
    for sizes in _DIMENSIONS:
        if unit in sizes and target_unit in sizes:
            return sizes[unit] / sizes[target_unit]
    return None


def parse_clock_times(cells: list[str]) -> np.ndarray:
    """Return each cell such as ``14:55`` or ``2:55 pm`` in hours, and NaN for any other."""
    hours = np.full(len(cells), np.nan)
    for index, cell in enumerate(cells):
        if match := _CLOCK.fullmatch(cell):
            hour = int(match[1])
            if match[4]:
                hour = hour % 12 + (12 if match[4].lower() == "p" else 0)
            hours[index] = hour + int(match[2]) / 60 + float(match[3] or 0) / 3600
    return hours
