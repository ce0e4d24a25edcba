"""Dependency tracking inside a page's kernel: the files and packages that the page uses."""

import functools
import json
import os
import sys
from pathlib import Path
from typing import Any

from lib._dependencies import tables_read
from lib._paths import DATA, PACKAGE

_CACHES = {".pyc", ".nbi", ".nbc"}
_PREFIX = Path(sys.prefix).resolve()
_read_paths: set[Path] = set()
# Each file that was opened by a relative path, and that path. It is an input wherever it lies,
# since the page's directory may be a link that leads out of the book.
_relative_paths: dict[Path, Path] = {}


def install_audit_hook() -> None:
    """Record each file that is read, and each directory that is listed, from now on."""
    sys.addaudithook(_record_event)


def list_inputs(*watched: str) -> str:
    """Return as JSON what was imported or read from `lib`, `data` and the `watched` paths."""
    modules = [
        getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]
    ]
    paths = _read_paths | {Path(name) for name in modules if name}
    paths -= {Path(table[0]) for table in tables_read}
    roots = {root.resolve() for root in (PACKAGE, DATA, *map(Path, watched))}
    # Paths are recorded unresolved, so that retargeting a symbolic link changes their fingerprints.
    used = [(str(path),) for path in paths if _is_input(path, roots)]
    return json.dumps(sorted([*used, *tables_read]))


def list_imports() -> str:
    """Return as JSON the name of each top-level module that has been imported."""
    return json.dumps(sorted({name.partition(".")[0] for name in [*sys.modules]}))


def _is_input(path: Path, roots: set[Path]) -> bool:
    """Return whether `path` passes through one of `roots`, before or after resolving a link."""
    if path.suffix in _CACHES:
        return False
    if path in _relative_paths:
        return not _is_hidden(_relative_paths[path]) and not _resolve_path(path).is_relative_to(
            _PREFIX
        )
    # Most paths hold no link, and need no search through their parents.
    prefixes = [path] if _resolve_path(path) == path else [path, *path.parents]
    aliases = {_resolve_path(prefix) / path.relative_to(prefix) for prefix in prefixes}
    return any(_is_tracked(alias, root) for alias in aliases for root in roots)


def _is_tracked(path: Path, root: Path) -> bool:
    """Return whether `path` is under `root`, and not in a cache or an environment there."""
    if not path.is_relative_to(root) or ".." in path.parts:
        return False
    is_installed = path.is_relative_to(_PREFIX) and not root.is_relative_to(_PREFIX)
    return not is_installed and not _is_hidden(path.relative_to(root))


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") and part != ".." for part in path.parts)


@functools.cache
def _resolve_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def _record_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        is_read = not arguments[2] & (os.O_WRONLY | os.O_RDWR)
    elif event in ("os.listdir", "os.scandir"):  # the import system's own searches do not count
        is_read = "importlib" not in sys._getframe(1).f_code.co_filename
    else:
        return
    if is_read and not isinstance(arguments[0], int):
        path = Path(os.fsdecode(arguments[0] or "."))
        _read_paths.add(path.absolute())
        if not path.is_absolute():
            _relative_paths[path.absolute()] = path
