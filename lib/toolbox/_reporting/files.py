"""Result files that are whole or untouched, with cells that a spreadsheet will not run."""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

# A spreadsheet set to another separator starts a new cell at a semicolon or a tab.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@＝＋－＠])""")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def encode_csv(frame: pd.DataFrame) -> bytes:
    """Return `frame` as CSV. Text that would start a formula gets an apostrophe in front."""
    safe = frame.apply(lambda c: c if c.dtype.kind in "biuf" else c.map(_escape_formula))
    text = safe.rename(columns=_escape_formula).to_csv(index=False, lineterminator="\r\n")
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # or Excel garbles accents


def check_writable(directory: Path, names: Iterable[str], inputs: Iterable[Any]) -> None:
    """Refuse a `directory` in which `names` cannot be written, or would replace one of `inputs`."""
    input_paths = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    try:
        for path in (directory / name for name in names):
            if path.exists():
                if any(other.exists() and path.samefile(other) for other in input_paths):
                    raise ValueError(f"{path} is an input, and would be replaced. Write elsewhere.")
                path.open("ab").close()  # fails for a directory, or a file open in Excel
        absolute = directory.absolute()
        existing = next(path for path in (absolute, *absolute.parents) if os.path.lexists(path))
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=existing):
            pass
    except OSError as error:
        raise ValueError(f"Cannot write to {directory}: {error.strerror}.") from None


def write_files(directory: Path, contents: dict[str, bytes | None]) -> list[Path]:
    """Write every file under a temporary name, and only then move them all into place.

    A name whose content is None is deleted, since it would belong to an earlier run.
    """
    directory.mkdir(parents=True, exist_ok=True)
    written = {name: content for name, content in contents.items() if content is not None}
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=directory) as staging:
        for name, content in written.items():
            with Path(staging, name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for name in contents.keys() - written.keys():
            (directory / name).unlink(missing_ok=True)
        return [Path(staging, name).replace(directory / name) for name in written]


def _escape_formula(cell: Any) -> Any:
    is_text = isinstance(cell, str) and not _PLAIN_NUMBER.fullmatch(cell)
    return _FORMULA.sub(r"\1'", cell) if is_text else cell
