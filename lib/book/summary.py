"""Views of a whole build's results, for the pages that sum the book up."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from lib.book._output import RESULTS, display_html, find_parent_directory, is_building
from lib.book.benches import bench
from lib.book.reports import Record, get_anchor, render_claims, render_verdict, render_wall
from lib.rerun.records import Result, Wall

_BUILT_RESULTS = "_build/html/results.json"
_NO_BUILD = "No results yet. Run <code>pregpu build</code> in the book's directory, then this cell."


class Build(NamedTuple):
    """The claims and walls of a build, and the page of each by its anchor."""

    claims: list[Result]
    walls: list[Wall]
    pages: dict[str, str]
    not_run: list[str]

    def page(self, record: Record) -> str:
        """Return the page that made a record, such as ``chapters/01-three-bets/checkers``."""
        return self.pages[get_anchor(record)]

    def link(self, record: Record) -> str:
        """Return the address of a record, from the page that is running."""
        page = (find_parent_directory("_toc.yml") or Path.cwd()) / self.page(record)
        path = Path(os.path.relpath(page)).as_posix()
        return f"{path}.html#{get_anchor(record)}" if is_building() else f"{path}.md"


def last_build() -> Build | None:
    """Load this build's results, or in JupyterLab the last one's.

    The cell that calls it needs the tag ``reads-results``.

    Returns
    -------
    Build or None
        Its ``claims`` and ``walls``, or None if the book has not been built.
    """
    if is_building():
        if RESULTS not in os.environ:
            raise RuntimeError(
                "Tag this cell `reads-results`, so that its page runs after the rest"
            )
        file = Path(os.environ[RESULTS])
    elif directory := find_parent_directory(_BUILT_RESULTS):
        file = directory / _BUILT_RESULTS
    else:
        return None
    results = json.loads(file.read_text(encoding="utf-8"))
    pages = [fields.pop("page") for fields in results["claims"] + results["walls"]]
    claims = [Result(**fields) for fields in results["claims"]]
    walls = [Wall(**fields) for fields in results["walls"]]
    records: list[Record] = [*claims, *walls]
    return Build(
        claims, walls, dict(zip(map(get_anchor, records), pages, strict=True)), results["not_run"]
    )


def tally(build: Build | None) -> None:
    """Display how many claims got each verdict.

    Parameters
    ----------
    build : Build or None
        The result of `last_build`.
    """
    if build is None:
        return display_html(f"<p>{_NO_BUILD}</p>", _NO_BUILD)
    counts = Counter(claim.verdict for claim in build.claims)
    cells = "".join(
        f"<div><strong>{counts[verdict]}</strong>{render_verdict(verdict)}</div>"
        for verdict in ("reproduced", "holds", "differs", "inconclusive")
    )
    notice = f"<p>Pages not run in this build, and so not counted: {len(build.not_run)}.</p>"
    return display_html(
        f'<div class="pregpu-tally">{cells}</div>{notice if build.not_run else ""}',
        str(dict(counts)),
    )


def scoreboard(build: Build | None) -> None:
    """Display every claim and wall, linked to its page, under controls that filter the claims.

    Parameters
    ----------
    build : Build or None
        The result of `last_build`.
    """
    if build is not None and build.claims:
        bench("filter-claims")
        claims = render_claims(build.claims, build.link)
        walls = "".join(render_wall(wall, build.link) for wall in build.walls)
        display_html(
            f'<div class="pregpu-scoreboard">{claims}</div>{walls}', f"{len(build.claims)} claims"
        )
