"""One build's page runs, on a background thread that outlives each pass of Sphinx."""

import contextlib
import posixpath
import re
import signal
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent import futures
from contextvars import ContextVar
from pathlib import Path

from lib.book.site import results
from lib.book.site.execute import count_workers, run_pages
from lib.book.site.pages import Page
from lib.book.site.progress import Progress, load_expected_seconds
from lib.book.site.rendering import render_notebook

_MARKDOWN_LINK = re.compile(r"\]\(([^)#]+)\.md[)#]")
_POLL_SECONDS = 0.2
# A pass of Sphinx takes several seconds from the pages, so passes become rarer as a build goes on.
_PASS_INTERVAL_FRACTION = 1 / 2
_MAX_PASS_INTERVAL_SECONDS = 180

#: The session that the extension joins. Without one, it runs every page within a single pass.
active_session: ContextVar["Session | None"] = ContextVar("active_session", default=None)


class Session:
    """Runs the stale pages. With `is_incremental`, Sphinx may write the site before they finish."""

    def __init__(self, is_incremental: bool) -> None:
        self.pages: dict[str, Page] = {}
        self.is_complete = False  # whether every run had ended when `wait_for_results` returned
        self._is_incremental = is_incremental
        self._scheduled: list[Page] = []
        self._notebooks: dict[tuple[str, bool], str] = {}  # by page, and whether it has run
        self._n_reported: int | None = None
        self._start_time = time.monotonic()
        self._future: futures.Future[None] | None = None
        self._is_cancelled = threading.Event()
        self._is_site_written = threading.Event()
        if not is_incremental:
            self._is_site_written.set()

    def start_runs(self, root: str, selected: Collection[str], results_file: Path) -> None:
        """Start running the stale pages among `selected`, unless they have been started."""
        if self._future is not None:
            return
        pages = [page for page in self.pages.values() if page.has_code]
        experiments = [page for page in pages if not page.reads_results]
        stale = [
            page for page in experiments if not page.load_cached_run() and page.name in selected
        ]
        stale = sort_pages(stale, self.pages[root], load_expected_seconds(stale))
        summaries = [page for page in pages if page.reads_results]
        # The tally is always kept true. A lesson that sums up others waits until it is chosen.
        self._scheduled = stale + [p for p in summaries if p.name in selected or not p.is_lesson]
        executor = futures.ThreadPoolExecutor(1)
        self._future = executor.submit(self._run_stages, experiments, summaries, results_file)
        executor.shutdown(wait=False)
        # With no experiment to run, the final site is seconds away.
        self._is_incremental &= bool(stale)
        if not self._is_incremental:
            self._is_site_written.set()

    def wait_for_results(self) -> None:
        """Block until another pass of Sphinx is due. An error of the runner is raised here."""
        assert self._future is not None
        if self._n_reported is not None:
            self._is_site_written.set()
        elapsed = time.monotonic() - self._start_time
        interval = min(elapsed * _PASS_INTERVAL_FRACTION, _MAX_PASS_INTERVAL_SECONDS)
        deadline = time.monotonic() + interval
        while not self._future.done() and not self._is_pass_due(deadline):
            futures.wait([self._future], _POLL_SECONDS)
        if self._is_cancelled.is_set():
            raise KeyboardInterrupt
        self._n_reported = self._count_finished()
        self.is_complete = self._future.done()
        if self.is_complete:
            self._future.result()

    def get_notebook(self, page: Page) -> str:
        """Return the notebook of `page` in its present state, as JSON."""
        run = page.run  # read once, since the runner's thread may set it at any time
        key = page.name, run is not None
        if key not in self._notebooks:
            is_pending = run is None and page in self._scheduled
            self._notebooks[key] = render_notebook(page, run, is_pending)
        return self._notebooks[key]

    def handle_interrupt(self, *_: object) -> None:
        """Handle SIGINT. The flag survives even if a finalizer swallows the exception."""
        self._is_cancelled.set()
        raise KeyboardInterrupt

    def cancel_runs(self) -> None:
        """Stop any running pages, and wait until their kernels have exited."""
        self._is_cancelled.set()
        if self._future is not None:
            futures.wait([self._future])

    def _is_pass_due(self, deadline: float) -> bool:
        if not self._is_incremental:
            return False
        if self._n_reported is None:
            return True
        return time.monotonic() >= deadline and self._count_finished() > self._n_reported

    def _count_finished(self) -> int:
        return sum(page.run is not None for page in self._scheduled)

    def _run_stages(self, experiments: list[Page], summaries: list[Page], file: Path) -> None:
        with contextlib.closing(Progress(self._scheduled, count_workers())) as progress:

            def poll() -> None:
                if self._is_cancelled.is_set():
                    raise futures.CancelledError
                progress.refresh_bar()

            def run_stage(pages: list[Page], results_file: Path | None) -> None:
                stale = [page for page in self._scheduled if page in pages and page.run is None]
                run_pages(stale, results_file, progress.report_page, poll, self._is_site_written)

            run_stage(experiments, None)
            # Timings are left out, so that summaries rerun only when a record changes.
            results.write_results(results.collect_results(experiments) | {"pages": []}, file)
            for page in summaries:
                page.load_cached_run()
            run_stage(summaries, file)


@contextlib.contextmanager
def open_session(is_incremental: bool) -> Iterator[Session]:
    """Yield the session that every pass of Sphinx in this block joins."""
    session = Session(is_incremental)
    token = active_session.set(session)
    previous_handler = signal.signal(signal.SIGINT, session.handle_interrupt)
    try:
        yield session
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        active_session.reset(token)
        session.cancel_runs()


def sort_pages(
    pages: Sequence[Page], front_page: Page, expected_seconds: Mapping[str, float]
) -> list[Page]:
    """Return first the pages that `front_page` links to, in order, then the rest, slowest first."""
    directory = posixpath.dirname(front_page.name)
    linked = [
        posixpath.normpath(posixpath.join(directory, target))
        for target in _MARKDOWN_LINK.findall(front_page.text)
    ]

    def get_priority(page: Page) -> tuple[int, float]:
        link_index = linked.index(page.name) if page.name in linked else len(linked)
        return link_index, -expected_seconds[page.name]

    return sorted(pages, key=get_priority)
