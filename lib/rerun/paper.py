"""A page's handle on one paper: it hands over measurements and gets back verdicts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lib._dependencies import read_toml
from lib._paths import DATA
from lib._suggestions import describe_unknown_name
from lib._validation.parameters import check_integer, check_number
from lib.rerun import verdicts, walls
from lib.rerun.claims import Claim, SourcedStatement
from lib.rerun.records import Result, Wall
from lib.rerun.settings import is_full

Entry = TypeVar("Entry", bound=SourcedStatement)
_CLAIMS_DIRECTORY = DATA / "claims"


def list_claim_ids() -> list[str]:
    """Return the id of every recorded claim."""
    papers = [Paper(file.stem) for file in sorted(_CLAIMS_DIRECTORY.glob("*.toml"))]
    return [f"{paper.key}/{name}" for paper in papers for name in paper._list_names("claims")]


class Paper:
    """The claims and walls in ``data/claims/<key>.toml``.

    Measurements are raw: one for each seed, test sample or game, with rates as fractions.

    Parameters
    ----------
    key : str
        The file's name without its suffix, such as "lecun1989".

    Examples
    --------
    >>> paper = Paper("lecun1989")
    >>> paper.exact("parameters", 9760).verdict
    'reproduced'
    >>> paper.estimate("test-error", np.linspace(0.08, 0.09, 10)).verdict
    'differs'
    """

    def __init__(self, key: str) -> None:
        self.key = key
        self._file = Path(_CLAIMS_DIRECTORY, f"{key}.toml")
        if not self._file.is_file():
            raise ValueError(
                describe_unknown_name(
                    "paper", key, (file.stem for file in _CLAIMS_DIRECTORY.glob("*.toml"))
                )
            )

    def claim(self, name: str) -> Claim:
        """Return the claim as recorded.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.

        Returns
        -------
        Claim
        """
        return self._load_entry("claims", name, Claim)

    def published(self, name: str) -> float:
        """Return the claim's published number, in the claim's unit.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.

        Returns
        -------
        float
        """
        return self.claim(name).value

    def quoted(self, name: str) -> dict[str, Any]:
        """Return figures that the paper gives for comparison and that are not rerun.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.

        Returns
        -------
        dict
        """
        return self._load_entry("quoted", name, dict)  # type: ignore[type-var]

    def exact(self, name: str, value: float) -> Result:
        """Judge a count or a closed form.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.
        value : float
            The computed value.

        Returns
        -------
        Result
        """
        claim = self._load_claim_of_kind(name, "exact")
        (measured,) = _check_measurements("value", [value]) * claim.scale
        return self._build_result(name, claim, verdicts.judge_exact(claim, float(measured)), 1)

    def estimate(self, name: str, values: ArrayLike) -> Result:
        """Judge a measured quantity.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.
        values : array-like of shape (n_measurements,)
            One measurement for each seed, test sample or game.

        Returns
        -------
        Result
        """
        claim = self._load_claim_of_kind(name, "estimate")
        measured = _check_measurements("values", values) * claim.scale
        judgement = verdicts.judge_estimate(claim, measured)
        return self._build_result(name, claim, judgement, len(measured))

    def finding(self, name: str, *, lower: ArrayLike, higher: ArrayLike) -> Result:
        """Judge an ordering, by the 95% interval of paired differences.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.
        lower, higher : array-like of shape (n_pairs,)
            Paired measurements of what should be lower and higher.

        Returns
        -------
        Result
        """
        return self._judge_pairs(name, verdicts.judge_finding, lower, higher)

    def beats_quoted(self, name: str, errors: ArrayLike, *, rate: float, test_cases: int) -> Result:
        """Judge whether the measured error rate is below a rival's published one.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.
        errors : array-like of shape (n_samples,)
            1 for each misclassified test sample, and otherwise 0.
        rate : float
            The rival's error rate, as a fraction.
        test_cases : int
            The size of the rival's test set.

        Returns
        -------
        Result
        """
        claim = self._load_claim_of_kind(name, "finding")
        measured = _check_measurements("errors", errors) * claim.scale
        quoted_rate = check_number("rate", rate, 0, 1) * claim.scale
        check_integer("the number of errors", len(measured), verdicts.MIN_MEASUREMENTS)
        n_test_samples = check_integer("test_cases", test_cases)
        judgement = verdicts.judge_against_quoted(
            measured, quoted_rate, n_test_samples, claim.scale
        )
        return self._build_result(
            name, claim, judgement, len(measured), (float(measured.mean()), quoted_rate)
        )

    def theorem(self, name: str, *, lower: ArrayLike, higher: ArrayLike) -> Result:
        """Judge an inequality that must hold in every instance.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.
        lower, higher : array-like of shape (n_pairs,)
            Paired measurements of what should be lower and higher.

        Returns
        -------
        Result
        """
        return self._judge_pairs(name, verdicts.judge_theorem, lower, higher)

    def hardware_wall(self, name: str, *, seconds: float, old_way: float | None = None) -> Wall:
        """Compare the time that the paper's work took on one core with the paper's own time.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.
        seconds : float
            The measured time.
        old_way : float, optional
            If `seconds` is for a better algorithm, the time of the paper's algorithm on this
            machine.

        Returns
        -------
        Wall
        """
        entry = self._load_wall_entry(name, "hardware")
        return self._build_wall(name, entry, walls.compare_run_times(entry, seconds, old_way))

    def growth_wall(
        self, name: str, *, sizes: ArrayLike, costs: ArrayLike, law: str, size_name: str
    ) -> Wall:
        """Fit a growth law to a mathematical wall's costs.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.
        sizes, costs : array-like of shape (n_sizes,)
            Three or more problem sizes, and the cost of each.
        law : {"linear", "power", "exponential"}
            The form to fit.
        size_name : str
            What a size counts, in the plural.

        Returns
        -------
        Wall
        """
        curve = _check_pairs(sizes=sizes, costs=costs)
        return self._build_wall(
            name,
            self._load_wall_entry(name, "mathematics"),
            walls.fit_growth_law(*curve, law, size_name),
        )

    def wall(self, name: str, evidence: str, **measured: ArrayLike) -> Wall:
        """Record a wall of data or trust, or a counterexample.

        Parameters
        ----------
        name : str
            The key of the entry in the paper's file.
        evidence : str
            One sentence on the measurement.
        **measured : array-like
            The numbers behind it.

        Returns
        -------
        Wall
        """
        entry = self._load_wall_entry(name, "data", "trust", "mathematics")
        numbers = {key: np.asarray(value).tolist() for key, value in measured.items()}
        return self._build_wall(name, entry, (evidence, numbers))

    def _judge_pairs(
        self,
        name: str,
        rule: Callable[..., verdicts.Judgement],
        lower: ArrayLike,
        higher: ArrayLike,
    ) -> Result:
        claim = self._load_claim_of_kind(name, "finding")
        low, high = (side * claim.scale for side in _check_pairs(lower=lower, higher=higher))
        sides = (float(low.mean()), float(high.mean()))
        return self._build_result(name, claim, rule(low, high), len(low), sides)

    def _build_result(
        self,
        name: str,
        claim: Claim,
        judgement: verdicts.Judgement,
        n: int,
        sides: tuple[float, float] | None = None,
    ) -> Result:
        is_unsettled = claim.turns_on_seed and not is_full()
        reported = judgement._replace(verdict="inconclusive") if is_unsettled else judgement
        return Result(
            **self._get_common_fields(name, claim),
            **reported._asdict(),
            **{
                field: getattr(claim, field)
                for field in ("data", "stand_in", "unit", "expected", "cause")
            },
            printed=claim.published,
            published=None if claim.kind == "finding" else claim.value,
            turns_on_seed=is_unsettled,
            sides=sides,
            n=n,
            breaks_expectation=verdicts.breaks_expectation(claim, judgement),
        )

    def _build_wall(self, name: str, entry: walls.WallEntry, evidence: walls.Evidence) -> Wall:
        common_fields = self._get_common_fields(name, entry)
        return Wall(**common_fields, title=entry.title, evidence=evidence[0], measured=evidence[1])

    def _get_common_fields(self, name: str, entry: SourcedStatement) -> dict[str, Any]:
        citation = read_toml(self._file, "paper")["citation"]
        shared = {
            key: getattr(entry, key) for key in ("statement", "kind", "source", "via", "where")
        }
        return {"id": f"{self.key}/{name}", "paper": self.key, "citation": citation} | shared

    def _load_claim_of_kind(self, name: str, kind: str) -> Claim:
        claim = self.claim(name)
        if claim.kind != kind:
            raise ValueError(f"{self.key}/{name} is recorded as {claim.kind!r}, not {kind!r}")
        return claim

    def _load_wall_entry(self, name: str, *kinds: str) -> walls.WallEntry:
        entry = self._load_entry("walls", name, walls.WallEntry)
        if entry.kind not in kinds:
            raise ValueError(
                f"{self.key}/{name} is a wall of {entry.kind}, not of {' or '.join(kinds)}"
            )
        return entry

    def _load_entry(self, section: str, name: str, constructor: Callable[..., Entry]) -> Entry:
        try:
            fields = read_toml(self._file, section, name)
        except KeyError:
            kind = f"entry under [{section}] in {self._file.name}"
            raise ValueError(describe_unknown_name(kind, name, self._list_names(section))) from None
        try:
            return constructor(**fields)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self._file.name}, [{section}.{name}]: {error}") from error

    def _list_names(self, section: str) -> list[str]:
        return list(read_toml(self._file).get(section, ()))


def _check_measurements(name: str, values: ArrayLike) -> np.ndarray:
    array = np.atleast_1d(values)
    if array.dtype == bool and array.size == 1:
        raise ValueError(f"{name} must be measurements; the verdict is not the page's to give")
    array = array.astype(float)
    if array.ndim != 1 or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} must be a flat, non-empty list of finite numbers")
    return array


def _check_pairs(**named_values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    first, second = (_check_measurements(name, values) for name, values in named_values.items())
    if len(first) != len(second):
        raise ValueError(
            f"{' and '.join(named_values)} must pair up, but number {len(first)} and {len(second)}"
        )
    return first, second
