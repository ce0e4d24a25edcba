"""A page, its stored run, and whether that run is up to date."""

import contextlib
import copy
import functools
import hashlib
import json
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from jupytext.myst import myst_to_notebook
from nbformat import NotebookNode

from lib._dependencies import Input, compute_fingerprint
from lib._paths import PACKAGE
from lib.book.site.distributions import are_installed
from lib.book.site.writing import write_text
from lib.rerun.settings import base_seed, is_full

_EXPRESSION = re.compile(r"(?<!`)``[^`\n].*?``|\{eval\}`([^`]+)`")  # unless quoted as code


def find_expressions(prose: str) -> list[str]:
    """Return the code of each inline expression."""
    return list(filter(None, _EXPRESSION.findall(prose)))


def substitute_expressions(prose: str, value: Callable[[str], str]) -> str:
    """Return `prose`, with each inline expression replaced by the `value` of its code."""
    return _EXPRESSION.sub(lambda match: value(match[1]) if match[1] else match[0], prose)


@dataclass
class Run:
    """What running a page produced, and what it depended on."""

    key: str
    notebook: dict[str, Any]
    inputs: list[tuple[Input, str]] = field(default_factory=list)
    distributions: dict[str, str] = field(default_factory=dict)  # imported, with their versions
    claims: list[dict[str, Any]] = field(default_factory=list)
    walls: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0.0
    peak_mb: float = 0.0
    error: str = ""


class Page:
    """One Markdown file of the book. Its run is cached under `cache_directory`."""

    def __init__(self, name: str, source: Path, cache_directory: Path) -> None:
        self.name = name
        self.source = source
        self._directory = cache_directory / name
        self.text = source.read_text(encoding="utf-8-sig")
        self.frames = self._directory / f"{source.stem}-frames"
        self._file = self._directory / "run.json"
        self.log = self._directory / "kernel.log"
        location = str(source), str(source.parent.resolve())
        setting = (self.text, location, base_seed(), is_full(), _describe_environment())
        self.key = hashlib.sha256(repr(setting).encode()).hexdigest()
        code = [cell for cell in self._notebook.cells if cell.cell_type == "code"]
        self.has_code = bool(code)
        self.is_lesson = source.parent.name[:1].isdigit()
        self.reads_results = any("reads-results" in cell.metadata.get("tags", ()) for cell in code)
        self.run: Run | None = None
        self.last_seconds = 0.0
        self.start_time: float | None = None  # of its run in this build

    def parse_notebook(self) -> NotebookNode:
        """Return a new copy of the page as written, not yet run."""
        return copy.deepcopy(self._notebook)

    @functools.cached_property
    def _notebook(self) -> NotebookNode:
        try:
            notebook = myst_to_notebook(self.text, add_source_map=True)
        except Exception as error:
            raise ValueError(f"{self.name} is not a valid MyST notebook: {error}") from error
        notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
        for index, cell in enumerate(notebook.cells):
            cell.id = f"cell-{index}"
        return notebook

    def load_cached_run(self) -> bool:
        """Load the cached run if it succeeded and nothing that it used has changed."""
        with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
            stored = json.loads(self._file.read_text(encoding="utf-8"))
            self.last_seconds = 0.0 if stored["error"] else stored["seconds"]
            if (
                stored["key"] == self.key
                and not stored["error"]
                and are_installed(stored["distributions"])
                and all(
                    compute_fingerprint(source) == digest for source, digest in stored["inputs"]
                )
            ):
                self.run = Run(**stored)
        return self.run is not None

    def delete_cached_run(self) -> None:
        """Delete the stored run, its record first, so that a partial one is never loaded."""
        self._file.unlink(missing_ok=True)
        shutil.rmtree(self.frames, ignore_errors=True)
        self._directory.mkdir(parents=True, exist_ok=True)

    def save_run(self, run: Run) -> None:
        """Cache a run atomically."""
        write_text(self._file, json.dumps(asdict(run)))
        self.run = run


@functools.cache
def _describe_environment() -> tuple[Any, ...]:
    """Return the inputs of every run: the interpreter and the runner."""
    runner = [
        compute_fingerprint((str(Path(__file__).with_name(name)),))
        for name in ("execute.py", "pages.py", "probe.py")
    ]
    return sys.version, str(PACKAGE), runner
