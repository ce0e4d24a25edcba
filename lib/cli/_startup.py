"""Faster start-up for the commands that import the scientific packages."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def freeze_imported_objects() -> Iterator[None]:
    """Exempt the objects that exist after this block from garbage collection.

    Imports create about a million objects that live until the process ends. Scanning them during
    the imports, the run and the exit would take over a second.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
