"""Parsing dates as people write them. Each function takes a column's distinct cells."""

import datetime
import re

import numpy as np
import pandas as pd

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FULL_YEAR = r"(?P<year>[12]\d{3})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = r"(?:(?:,? |T|:)(?P<time>\d\d?:\d\d.*))?"
_DAY_OR_MONTH_FIRST = re.compile(
    rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark){_YEAR}{_TIME}"
)
_FORMATS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_FULL_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}{_TIME}",
        _DAY_OR_MONTH_FIRST.pattern,
        rf"{_WEEKDAY}{_DAY}\.?[ /-]?{_MONTH},?[ /-]?{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH} +{_DAY} (?P<time>\d\d:\d\d:\d\d) {_FULL_YEAR}",
        rf"{_FULL_YEAR}-?W(?P<week>0[1-9]|[1-4]\d|5[0-3])",
        rf"{_WEEKDAY}{_MONTH} {_DAY},?[ -]{_YEAR}{_TIME}",
        rf"{_MONTH}[ /-]'?{_YEAR}",
        rf"{_FULL_YEAR}[ -]{_MONTH}",
        rf"{_FULL_YEAR}(?:[-/]|M)(?P<month>0\d|1[012])",
        r"(?P<month>0?\d|1[012])/(?P<year>(?:19|20)\d\d)",
        rf"{_FULL_YEAR}[ :-]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[ /-]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[012])(?P<day>[0-3]\d)?",
    )
]
_EXCEL_EPOCH = np.datetime64("1899-12-30", "us")
SERIAL_RANGE = (10_000, 60_000)  # Excel's serial numbers for 1927 to 2064


def match_dates(cells: list[str]) -> list[re.Match[str] | None]:
    """Return the fields of each cell that has the shape of a date."""
    return [next(filter(None, (form.fullmatch(cell) for form in _FORMATS)), None) for cell in cells]


def find_day_orders(matches: list[re.Match[str] | None]) -> dict[bool | None, int]:
    """Map True (day first), False (month first) and None (ambiguous) to a match's index."""
    examples: dict[bool | None, int] = {}
    for index, match in enumerate(matches):
        if match and "first" in match.re.groupindex:
            first = int(match["first"])
            second = int(match["second"])
            if first > 12 or (match["mark"] == "." and second <= 12):
                examples.setdefault(True, index)
            elif first != second:
                examples.setdefault(False if second > 12 else None, index)
    return examples


def choose_first_year(matches: list[re.Match[str] | None]) -> int:
    """Return the start of the 100 years in which this column's two-digit years lie.

    The century breaks in the widest gap between the years, and most dates are in the past.
    """
    years = np.unique(
        [int(match["year"]) for match in matches if match and len(match["year"]) == 2]
    )
    if not len(years):
        return get_current_year() - 79
    gaps = np.diff(years, append=years[0] + 100)
    first_year = 1900 + (years[gaps.argmax()] + (gaps.max() + 1) // 2) % 100
    median = np.median(first_year + (years - first_year) % 100)
    return int(first_year + (get_current_year() + 1 - median) // 100 * 100)


def get_current_year() -> int:
    """Return the year by the system clock."""
    return datetime.date.today().year


def parse_dates(
    matches: list[re.Match[str] | None], day_first: bool, first_year: int
) -> np.ndarray:
    """Return each match as a UTC datetime64, or NaT if it is None or no real date."""
    text = pd.Series(
        [match and _format_iso(match.groupdict(), day_first, first_year) for match in matches],
        dtype=object,
    )
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # Times such as "2:55 PM" are not ISO 8601.
    others = pd.to_datetime(text[dates.isna()], format="mixed", errors="coerce", utc=True)
    return dates.fillna(others.dt.as_unit("us")).dt.tz_localize(None).to_numpy(copy=True)


def _format_iso(fields: dict[str, str], day_first: bool, first_year: int) -> str | None:
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year = first_year + (year - first_year) % 100
    if "week" in fields:
        first_monday = datetime.date.fromisocalendar(year, 1, 1)
        return str(first_monday + datetime.timedelta(weeks=int(fields["week"]) - 1))
    day = int(fields.get("day") or 1)
    if "first" in fields:
        day = int(fields["first"])
        month = int(fields["second"])
        if not day_first:
            day, month = month, day
    elif "quarter" in fields:
        month = 3 * int(fields["quarter"]) - 2
    elif fields["month"].isdigit():
        month = int(fields["month"])
    else:
        month = _MONTHS.index(fields["month"].lower()) + 1
    return f"{year}-{month:02}-{day:02} {fields.get('time') or '00:00'}" if month <= 12 else None


def convert_numbers(numbers: np.ndarray) -> np.ndarray:
    """Return Excel's serial numbers and years as datetime64, and any other number as NaT."""
    dates = np.full(len(numbers), np.datetime64("NaT", "us"))
    is_serial = (numbers >= SERIAL_RANGE[0]) & (numbers <= SERIAL_RANGE[1])
    dates[is_serial] = _EXCEL_EPOCH + np.round(numbers[is_serial] * 86_400).astype("timedelta64[s]")
    is_year = (numbers >= 1000) & (numbers <= 2200) & (numbers % 1 == 0)
    dates[is_year] = (numbers[is_year] - 1970).astype(int).astype("datetime64[Y]")
    return dates


def convert_to_serials(dates: np.ndarray) -> np.ndarray:
    """Return datetime64 values as Excel's serial numbers, with NaN for NaT."""
    return (dates - _EXCEL_EPOCH) / np.timedelta64(1, "D")
