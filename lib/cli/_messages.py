"""The toolbox's messages on the command line, where an option is a flag."""

import contextlib
import re
from collections.abc import Iterator

import click


def format_options(message: str) -> str:
    """Return `message` with each option name in backticks written as its flag."""

    def format_flag(match: re.Match[str]) -> str:
        name = "type" if match[1] == "types" else match[1]
        return "--" + name.replace("_", "-")

    return re.sub(r"`([a-z_]+)`", format_flag, message)


@contextlib.contextmanager
def report_errors() -> Iterator[None]:
    """Turn bad input or a failed write into a message and exit status 1."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise click.ClickException(format_options(str(error))) from error
