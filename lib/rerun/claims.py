"""One published result, as recorded in `data/claims/<paper>.toml`."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from lib._validation.parameters import check_number, check_option

_AGREEING_VERDICTS = {"exact": "reproduced", "estimate": "reproduced", "finding": "holds"}
RECALLED = "recollection"  # as `via`: no source could be found to confirm it


@dataclass(frozen=True, kw_only=True)
class SourcedStatement:
    """The fields that claims and walls share: a statement, and its source."""

    statement: str
    source: str
    via: str = ""
    where: str = ""

    def __post_init__(self) -> None:
        check_option("source", self.source, ("primary", "secondary", "derived"))
        if self.source == "secondary" and not self.via:
            raise ValueError("a secondary source needs `via`, to say whose account it is")


@dataclass(frozen=True, kw_only=True)
class Claim(SourcedStatement):
    """One published result. The appendix on contributing describes each field in full.

    Attributes
    ----------
    statement : str
        What is claimed.
    source, via, where : str
        Whether the source is primary, whose account it is if not, and the table or page.
    kind : {"exact", "estimate", "finding"}
        The rule that judges it.
    data, stand_in : str
        "original", or "stand-in" and a description of the substitute.
    expected, cause : str
        The expected verdict, and the cause if that is "differs".
    published, unit : str
        The number as printed, and its unit.
    standard_error, test_cases, runs, deterministic
        The uncertainty of a published estimate, which has exactly one of these.
    turns_on_seed : bool
        Whether another seed gives another verdict.

    Examples
    --------
    >>> from lib.rerun import Paper
    >>> claim = Paper("lecun1989").claim("test-error")
    >>> claim.value, claim.unit, claim.rounding
    (5.0, '%', 0.05)
    """

    kind: str
    data: str
    expected: str
    published: str = ""
    unit: str = ""
    stand_in: str = ""
    cause: str = ""
    standard_error: float | None = None
    test_cases: int | None = None
    runs: int | None = None
    deterministic: bool = False
    turns_on_seed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_option("kind", self.kind, _AGREEING_VERDICTS)
        check_option("data", self.data, ("original", "stand-in"))
        check_option(
            "expected", self.expected, (_AGREEING_VERDICTS[self.kind], "differs", "inconclusive")
        )
        if self.expected == "differs" and not self.cause:
            raise ValueError("a claim expected to differ needs a `cause`")
        if self.data == "stand-in" and self.kind != "finding":
            raise ValueError("stand-in data can support a finding, never a number")
        if self.data == "stand-in" and not self.stand_in:
            raise ValueError("stand-in data needs `stand_in`, to say what stood in")
        if self.via == RECALLED and self.kind != "finding":
            raise ValueError("a recalled number cannot be scored until a source confirms it")
        if self.kind != "finding":
            self._check_published()
        if self.kind == "estimate":
            self._check_uncertainty()

    @property
    def value(self) -> float:
        """The published number."""
        return float(self.published)

    @property
    def rounding(self) -> float:
        """Half a unit in the last digit that the paper printed."""
        return 0.5 * 10.0 ** int(Decimal(self.published).as_tuple().exponent)

    @property
    def scale(self) -> int:
        """The factor from a measurement to the claim's unit: pages pass rates as fractions."""
        return 100 if self.unit == "%" else 1

    def _check_published(self) -> None:
        try:
            if isinstance(self.published, str) and Decimal(self.published).is_finite():
                return
        except InvalidOperation:
            pass
        raise ValueError('`published` must be a number in quotes, as printed: "5.0", not 5.0')

    def _check_uncertainty(self) -> None:
        names = ("standard_error", "test_cases", "runs", "deterministic")
        given = [name for name in names if getattr(self, name)]
        if len(given) != 1:
            raise ValueError(f"an estimate needs exactly one of {', '.join(names)}")
        if not self.deterministic:
            check_number(given[0], getattr(self, given[0]), 0)
        if self.test_cases and not 0 <= self.value / self.scale <= 1:
            raise ValueError('`test_cases` is for a rate; is `unit = "%"` missing?')
