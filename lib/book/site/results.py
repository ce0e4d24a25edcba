"""`results.json`, and what a strict build makes of it."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lib.book.site.pages import Page
from lib.book.site.writing import write_text
from lib.rerun.paper import list_claim_ids

Results = dict[str, list[Any]]


def collect_results(pages: Sequence[Page]) -> Results:
    """Return the records of every page that has a fresh, successful run."""
    runs = {page.name: page.run for page in pages if page.run and not page.run.error}
    return {
        "pages": [
            {"page": name, "seconds": round(run.seconds, 1), "peak_mb": round(run.peak_mb)}
            for name, run in runs.items()
        ],
        "not_run": [page.name for page in pages if page.has_code and page.name not in runs],
        "claims": [{"page": name} | claim for name, run in runs.items() for claim in run.claims],
        "walls": [{"page": name} | wall for name, run in runs.items() for wall in run.walls],
    }


def write_results(results: Results, file: Path) -> None:
    """Write the results as JSON."""
    write_text(file, json.dumps(results, indent=1))


def list_violations(results: Results, is_complete_build: bool) -> list[str]:
    """Return a line for each claim that breaks its expectation, or is not measured exactly once."""
    measurement_counts = Counter(claim["id"] for claim in results["claims"])
    lines = [
        f"{claim['id']} on {claim['page']}: expected {claim['expected']}, but the verdict is "
        f"{claim['verdict']} (measured {claim['measured']:.4g}, band ±{claim['band']:.2g})"
        for claim in results["claims"]
        if claim["breaks_expectation"]
    ]
    lines += [
        f"{name} is measured {count} times"
        for name, count in measurement_counts.items()
        if count > 1
    ]
    if is_complete_build:
        lines += [
            f"{name} is measured by no page"
            for name in list_claim_ids()
            if name not in measurement_counts
        ]
    return lines
