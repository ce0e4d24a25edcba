"""Sending HTML to the reader, who is either in JupyterLab or in front of the built site."""

import os
from pathlib import Path
from typing import Any

from IPython.display import display

STATIC = Path(__file__).parent / "static"

# The build sets these for each page that it runs.
FRAMES = "PREGPU_FRAMES"
RESULTS = "PREGPU_RESULTS"


def is_building() -> bool:
    """Return whether this page is being run for the site."""
    return FRAMES in os.environ


def add_style_sheet(html: str) -> str:
    """Return `html` with the style sheet, unless it is for the site, which links to that."""
    if is_building():
        return html
    return f"<style>{(STATIC / 'outputs.css').read_text(encoding='utf-8')}</style>{html}"


def display_html(html: str, summary: str, extra: dict[str, Any] | None = None) -> None:
    """Display `html`, with a line of plain text for consoles."""
    display({"text/html": add_style_sheet(html), "text/plain": summary} | (extra or {}), raw=True)


def find_parent_directory(marker: str) -> Path | None:
    """Return the nearest directory, from the current one upward, that contains `marker`."""
    directories = (Path.cwd(), *Path.cwd().parents)
    return next((directory for directory in directories if (directory / marker).exists()), None)
