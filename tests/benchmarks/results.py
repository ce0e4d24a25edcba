"""The results file that the speed appendix reads; `lib.book.speed` describes its format."""

import datetime
import json
import platform
from pathlib import Path

import joblib
from llvmlite.binding import get_host_cpu_name

from lib._paths import ROOT

RESULTS_PATH = ROOT / "chapters" / "appendix" / "speed.json"


def describe_processor() -> str:
    """Return the core count, the microarchitecture as LLVM names it, and the operating system."""
    architecture = f"{get_host_cpu_name()} ({platform.machine()})"
    return f"{joblib.cpu_count()} cores of {architecture} under {platform.system()}"


def round_floats(row: dict) -> dict:
    """Return `row` with four significant digits in each float, which keeps diffs readable."""
    return {
        column: float(f"{value:.4g}") if isinstance(value, float) else value
        for column, value in row.items()
    }


def save_results(method: str, title: str, rows: list[dict], path: Path = RESULTS_PATH) -> None:
    """Replace the entry for `method` in the file at `path`, and keep every other entry."""
    results = json.loads(path.read_text(encoding="utf-8"))
    results[method] = {
        "title": title,
        "processor": describe_processor(),
        "date": datetime.date.today().isoformat(),
        "rows": [round_floats(row) for row in rows],
    }
    text = json.dumps(dict(sorted(results.items())), indent=1, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")
