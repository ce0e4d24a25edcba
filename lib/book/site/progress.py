"""The build's progress bar, and its estimate of the time left."""

import heapq
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from lib.book.site.pages import Page

#: Each page's seconds in a cold build on two cores. `python -m tests.page_durations` writes it.
DURATIONS_FILE = Path(__file__).with_name("durations.json")
_DEFAULT_SECONDS = 20.0
# The weight of the expected durations against the measured ones, in estimating the machine's speed.
_PRIOR_SECONDS = 60.0


def load_expected_seconds(pages: Sequence[Page]) -> dict[str, float]:
    """Return each page's expected duration: that of its last run, or else the recorded one."""
    recorded = json.loads(DURATIONS_FILE.read_text(encoding="utf-8"))
    return {
        page.name: page.last_seconds or recorded.get(page.name, _DEFAULT_SECONDS) for page in pages
    }


def estimate_seconds_left(
    finished: Sequence[tuple[float, float]],
    running: Sequence[tuple[float, float]],
    queued: Sequence[float],
    n_workers: int,
) -> float:
    """Simulate the rest of the schedule, at the speed measured so far.

    `finished` and `running` hold each page's expected and elapsed seconds, and `queued` the
    expected seconds of the others, in order.
    """
    measured = [*finished, *(pair for pair in running if pair[1] > pair[0])]
    slowdown = (_PRIOR_SECONDS + sum(elapsed for _, elapsed in measured)) / (
        _PRIOR_SECONDS + sum(expected for expected, _ in measured)
    )
    # A page that has overrun is assumed to need a further tenth of its elapsed time.
    end_times = [max(slowdown * expected - elapsed, elapsed / 10) for expected, elapsed in running]
    end_times += [0.0] * (n_workers - len(running))
    heapq.heapify(end_times)
    for expected in queued:
        heapq.heapreplace(end_times, end_times[0] + slowdown * expected)
    return max(end_times)


class Progress:
    """One bar on a terminal. A log gets a line for each page instead."""

    def __init__(self, pages: Sequence[Page], n_workers: int) -> None:
        self._pages = pages
        self._n_workers = n_workers
        self._expected_seconds = load_expected_seconds(pages)
        self._start_time = time.monotonic()
        self._bar = tqdm(
            total=1,
            file=sys.stdout,
            disable=None,
            leave=False,
            dynamic_ncols=True,
            bar_format="{percentage:3.0f}%|{bar:20}| {desc}",
        )

    def refresh_bar(self) -> None:
        """Redraw the bar with the current estimate."""
        seconds_left = self._estimate_seconds_left()
        elapsed = time.monotonic() - self._start_time
        running = [page.source.stem for page in self._pages if page.start_time and not page.run]
        self._bar.n = elapsed / (elapsed + seconds_left + 1)
        self._bar.set_description_str(
            f"{self._format_count()} pages, {_format_time_left(seconds_left)}: {', '.join(running)}"
        )

    def report_page(self, page: Page) -> None:
        """Print the outcome of a finished page, unless the bar shows it."""
        assert page.run is not None
        run = page.run
        if run.error or self._bar.disable:
            outcome = "FAILED" if run.error else f"{run.seconds:.0f} s, {run.peak_mb:.0f} MB"
            time_left = _format_time_left(self._estimate_seconds_left())
            print_message(f"  [{self._format_count()}] {page.name}: {outcome}; {time_left}")

    def close(self) -> None:
        """Erase the bar."""
        self._bar.close()

    def _format_count(self) -> str:
        return f"{sum(page.run is not None for page in self._pages)}/{len(self._pages)}"

    def _estimate_seconds_left(self) -> float:
        finished, running, queued = [], [], []
        for page in self._pages:
            expected = self._expected_seconds[page.name]
            if page.run:
                # A failed page ended early, and says nothing about the machine's speed.
                finished += [] if page.run.error else [(expected, page.run.seconds)]
            elif page.start_time:
                running.append((expected, time.time() - page.start_time))
            else:
                queued.append(expected)
        return estimate_seconds_left(finished, running, queued, self._n_workers)


def print_message(message: str) -> None:
    """Print a line above the progress bar, if there is one."""
    tqdm.write(message, file=sys.stdout)
    sys.stdout.flush()


def _format_time_left(seconds: float) -> str:
    return f"about {seconds / 60:.0f} min left" if seconds >= 60 else "under a minute left"
