"""Walls: their entries in `data/claims/<paper>.toml`, and the arithmetic of a faster machine."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from lib._validation.parameters import check_number, check_option
from lib.rerun.claims import SourcedStatement

TRILLION = 1e12
Evidence = tuple[str, dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class WallEntry(SourcedStatement):
    """A limit as its paper states it. A hardware wall has the paper's machine and time.

    `work` names the job, and `changed` says how the one that we time differs, if it does.
    """

    title: str
    kind: str
    machine: str = ""
    seconds: float | None = None
    work: str = ""
    changed: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_option("kind", self.kind, ("hardware", "mathematics", "data", "trust"))
        if self.kind == "hardware" and not (self.machine and self.seconds):
            raise ValueError("a hardware wall needs the paper's `machine` and `seconds`")


def compare_run_times(entry: WallEntry, seconds: float, old_way: float | None) -> Evidence:
    """Compare the two times. A derived time has its own wording and key, and gets no ratio."""
    published_seconds = check_number("the paper's seconds", entry.seconds, 0)
    measured_seconds = check_number("seconds", seconds, 0)
    published_text = f"{format_duration(published_seconds)} on a {entry.machine}"
    measured_text = f"{format_duration(measured_seconds)} on one core now"
    if entry.source == "derived":
        key = "seconds_estimated"
        text = f"Our estimate, not a published time, is {published_text}. It takes {measured_text}."
    else:
        key = "seconds_then"
        direction = "faster" if published_seconds >= measured_seconds else "slower"
        ratio = max(published_seconds, measured_seconds) / min(published_seconds, measured_seconds)
        rounded_ratio = float(f"{ratio:.2g}")
        text = f"{published_text}, {measured_text}: about {rounded_ratio:,.0f} times {direction}."
    numbers = {"machine": entry.machine, key: published_seconds, "seconds_now": measured_seconds}
    numbers |= {"work": entry.work or entry.title, "changed": entry.changed}
    if old_way is not None:
        numbers["seconds_old_way"] = check_number("old_way", old_way, 0)
        text += f" Their own algorithm would take about {format_duration(old_way)} now."
    return text, numbers


def fit_growth_law(sizes: np.ndarray, costs: np.ndarray, law: str, size_name: str) -> Evidence:
    """Fit `law` to the costs, and extrapolate to the size that a trillionfold machine reaches."""
    is_power = check_option("law", law, ("linear", "power", "exponential")) != "exponential"
    if len(np.unique(sizes)) < 3 or min(sizes.min(), costs.min()) <= 0:
        raise ValueError("a growth curve needs positive costs at three or more positive sizes")
    slope = float(np.polyfit(np.log(sizes) if is_power else sizes, np.log(costs), 1)[0])
    if slope <= 0:
        raise ValueError("the costs do not grow with size, so there is no wall")
    slope = 1.0 if law == "linear" else slope  # known from theory; a fit would only add noise
    max_size = float(sizes.max())
    size_gain = math.log(TRILLION) / slope
    reachable_size = max_size * math.exp(size_gain) if is_power else max_size + size_gain
    trends = {
        "linear": f"grows in proportion to the number of {size_name}",
        "power": f"grows as the number of {size_name} to the power {slope:.1f}",
        "exponential": f"is multiplied by {math.exp(slope):.1f} as the {size_name} rise by one",
    }
    text = (
        f"Cost {trends[law]}. A trillion times the cost of {max_size:,.0f} {size_name} "
        f"would buy about {Decimal(f'{reachable_size:.2g}'):,.0f}."
    )
    curve = {"sizes": sizes.tolist(), "costs": costs.tolist(), "size_name": size_name}
    return text, curve | {"law": law, "slope": slope, "trillionfold_size": reachable_size}


def format_duration(seconds: float) -> str:
    """Return a time in the largest unit of which there are at least two."""
    units = (("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1))
    name, length = next((unit for unit in units if seconds >= 2 * unit[1]), units[-1])
    return f"{float(f'{seconds / length:.2g}'):g} {name}"
