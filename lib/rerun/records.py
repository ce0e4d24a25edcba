"""What a page reports to the build: plain data, as it appears in `results.json`."""

from dataclasses import dataclass, field
from typing import Any

RECORDS_MIME = "application/vnd.before-the-gpu.records+json"


@dataclass(frozen=True, kw_only=True)
class Result:
    """A claim, its measurement and its verdict. Made by `Paper`, shown by `lib.book.report`.

    For a finding, `measured` is the difference between the two `sides`, and `band` is the
    half-width of its 95% interval.

    Attributes
    ----------
    id, paper, citation : str
        The claim's identifier, its paper's key, and the paper's citation.
    statement, kind, data, stand_in, source, via, where, unit, expected, cause : str
        As in `Claim`.
    printed : str
        The published number as printed.
    published : float or None
        Its value, or None for a finding.
    measured, band : float
        The measurement, and the half-width of the band that decided the verdict.
    sides : tuple of float or None
        A finding's two means.
    n : int
        The number of measurements.
    verdict : {"reproduced", "holds", "differs", "inconclusive"}
        The outcome.
    turns_on_seed : bool
        Whether the verdict was withheld because it depends on the seed.
    breaks_expectation : bool
        Whether a strict build fails.

    Examples
    --------
    >>> from lib.rerun import Paper
    >>> result = Paper("lecun1989").exact("parameters", 9760)
    >>> result.id, result.verdict
    ('lecun1989/parameters', 'reproduced')
    """

    id: str
    paper: str
    citation: str
    statement: str
    kind: str
    data: str
    stand_in: str
    source: str
    via: str
    where: str
    unit: str
    printed: str
    published: float | None
    measured: float
    band: float
    sides: tuple[float, float] | None
    n: int
    verdict: str
    expected: str
    cause: str
    turns_on_seed: bool
    breaks_expectation: bool


@dataclass(frozen=True, kw_only=True)
class Wall:
    """A limit that a paper's authors met, with what was just measured of it.

    Attributes
    ----------
    id, paper, citation, statement, source, via, where : str
        As in `Result`.
    kind : {"hardware", "mathematics", "data", "trust"}
        The nature of the limit.
    title, evidence : str
        A heading, and a sentence on the measurement.
    measured : dict
        The numbers behind `evidence`.

    Examples
    --------
    >>> from lib.rerun import Paper
    >>> wall = Paper("lecun1989").hardware_wall("training-time", seconds=2.0)
    >>> wall.kind, wall.measured["seconds_now"]
    ('hardware', 2.0)
    """

    id: str
    paper: str
    citation: str
    statement: str
    kind: str
    source: str
    via: str
    where: str
    title: str
    evidence: str
    measured: dict[str, Any] = field(default_factory=dict)
