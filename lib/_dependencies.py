"""Digests of the files that a page reads, for deciding which pages to rerun."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Any

# A path, then the keys that lead to one table inside it if it is a TOML file.
Input = tuple[str, ...]
tables_read: set[Input] = set()


def read_toml(path: Path, *keys: str) -> Any:
    """Return the table at `keys` in a TOML file. Edits elsewhere in the file rerun no page."""
    tables_read.add((str(path), *keys))
    return _load_table(path, keys)


def compute_fingerprint(source: Input) -> str:
    """Return a digest that changes whenever that file, table or directory listing does."""
    path = Path(source[0])
    keys = source[1:]
    try:
        if path.is_dir():
            return repr(sorted(entry.name for entry in path.iterdir()))
        content = json.dumps(_load_table(path, keys)).encode() if keys else path.read_bytes()
    except (OSError, KeyError, ValueError):
        return "unreadable"
    return hashlib.sha256(content).hexdigest()


def _load_table(path: Path, keys: tuple[str, ...]) -> Any:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from error
    for key in keys:
        table = table[key]
    return table
