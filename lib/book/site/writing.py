"""Atomic file writes for the site build, and error messages that name the failed path."""

import contextlib
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.errors import SphinxError


class FileAccessError(SphinxError):
    """An `OSError` as a `SphinxError`, which Sphinx prints without asking for a bug report."""

    category = "The build could not read or write a file"


@contextlib.contextmanager
def replace_on_success(target: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or directory, which then replaces `target`."""
    temporary_path = target.with_name(f"{target.name}.draft")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        if temporary_path.is_dir():
            shutil.rmtree(target, ignore_errors=True)
        temporary_path.replace(target)
    except OSError as error:
        if error.errno is not None:  # the error from a failed write() names no file
            error.filename = error.filename or str(target)
        raise
    finally:
        shutil.rmtree(temporary_path, ignore_errors=True)
        with contextlib.suppress(OSError):
            temporary_path.unlink()


def write_text(target: Path, text: str) -> None:
    """Write `text` to `target` in one atomic step."""
    with replace_on_success(target) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def write_pages_atomically(app: Sphinx) -> None:
    """Make the HTML builder replace each page atomically, and stop at a failed write.

    By default Sphinx truncates the output file, and only logs a warning if the write fails.
    """
    builder: Any = app.builder
    if builder.name not in ("html", "dirhtml"):
        return
    handle_page = builder.handle_page

    def write_page(
        name: str,
        context: dict[str, Any],
        templatename: str = "page.html",
        outfilename: str | None = None,
        event_arg: Any = None,
    ) -> None:
        with replace_on_success(
            Path(outfilename or builder.get_outfilename(name))
        ) as temporary_path:
            handle_page(name, context, templatename, str(temporary_path), event_arg)

    builder.handle_page = write_page
    logging.getLogger("sphinx.sphinx.builders.html").addFilter(_raise_logged_os_error)


def explain_os_error(app: Sphinx, error: BaseException | None) -> None:
    """Raise `FileAccessError` if the build ended with an `error` that an `OSError` caused."""
    while error is not None and not isinstance(error, OSError):
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
    if error is not None:
        path = error.filename or Path(app.outdir).parent
        raise FileAccessError(f"{path}: {error.strerror or error}") from error


def _raise_logged_os_error(record: logging.LogRecord) -> bool:
    for argument in record.args or ():
        if isinstance(argument, OSError):
            raise argument
    return True
