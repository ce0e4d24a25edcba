"""Which copy of the book a command works on."""

from pathlib import Path


def find_enclosing_book() -> Path | None:
    """Return the checkout or the reader's copy of the book that holds the current directory."""
    for directory in (Path.cwd(), *Path.cwd().parents):
        config = directory / "_config.yml"
        if config.is_file() and b"lib.book.site.extension" in config.read_bytes():
            return directory
    return None
