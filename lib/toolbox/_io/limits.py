"""The sizes of table that the toolbox accepts."""

MAX_BYTES = 250_000_000
MAX_ROWS = 500_000
MAX_COLUMNS = 2_000
MAX_CELLS = 20_000_000
MAX_CLASSES = 50
MIN_ROWS = 20


def check_byte_count(byte_count: int, state: str = "") -> None:
    """Refuse a file of `byte_count` bytes. `state` qualifies the size, as in " uncompressed"."""
    if byte_count > MAX_BYTES:
        raise ValueError(f"It has more than {MAX_BYTES / 1e6:g} MB{state}, which is the limit.")


def check_table_size(row_count: int, column_count: int) -> None:
    """Refuse a table that exceeds a limit, and name that limit."""
    sizes = {
        "rows": (row_count, MAX_ROWS),
        "columns": (column_count, MAX_COLUMNS),
        "cells": (row_count * column_count, MAX_CELLS),
    }
    for quantity, (size, limit) in sizes.items():
        if size > limit:
            raise ValueError(f"It has more than {limit:,} {quantity}, which is the limit.")
