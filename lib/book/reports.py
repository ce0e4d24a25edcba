"""The tables of claims and walls."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from decimal import Decimal
from html import escape

from lib.book._output import display_html
from lib.rerun.claims import RECALLED
from lib.rerun.records import RECORDS_MIME, Result, Wall

Record = Result | Wall
Link = Callable[[Record], str]


def report(*records: Record) -> None:
    """Display claims and walls, and record them for the scoreboard.

    Parameters
    ----------
    *records : Result or Wall
        What a `lib.rerun.Paper` returned.
    """
    if not records or not all(isinstance(record, Record) for record in records):
        raise TypeError("report takes one or more results or walls from a Paper")
    claims = [record for record in records if isinstance(record, Result)]
    walls = [record for record in records if isinstance(record, Wall)]
    display_html(
        render_claims(claims) + "".join(map(render_wall, walls)),
        "\n".join(
            [f"{c.id}: {c.verdict}" for c in claims] + [f"{w.id}: {w.evidence}" for w in walls]
        ),
        {RECORDS_MIME: {"claims": list(map(asdict, claims)), "walls": list(map(asdict, walls))}},
    )


def get_anchor(record: Record) -> str:
    """Return the HTML id of a record on its page."""
    return f"{'wall' if isinstance(record, Wall) else 'claim'}-{record.id.replace('/', '-')}"


def render_verdict(verdict: str) -> str:
    """Return a verdict's badge."""
    return f'<span class="pregpu-verdict {verdict}">{verdict}</span>'


def render_claims(claims: Sequence[Result], link: Link | None = None) -> str:
    """Return a table of claims. Sources and causes are footnotes, or with `link` in each row."""
    if not claims:
        return ""
    notes = [_list_claim_notes(claim) for claim in claims]
    if link:
        marks = list(map(_render_notes, notes))
        footnotes = ""
    else:
        marks, footnotes = _number_footnotes(notes)
    rows = "".join(
        _render_row(claim, mark, link) for claim, mark in zip(claims, marks, strict=True)
    )
    head = "".join(
        f"<th>{name}</th>" for name in ("Claim", "Published", "Rerun", "Band", "Verdict")
    )
    return (
        f'<div class="pregpu-table pregpu-claims"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{rows}</tbody></table>{footnotes}</div>"
    )


def render_wall(wall: Wall, link: Link | None = None) -> str:
    """Return a wall's box."""
    return (
        f'<div class="pregpu-wall" id="{get_anchor(wall)}">'
        f"<strong>{escape(wall.title)}: a wall of {wall.kind}</strong>"
        f"<p>{_render_statement(wall, link)} {escape(wall.evidence)}</p>"
        f"{_render_notes([_describe_provenance(wall)])}</div>"
    )


def _list_claim_notes(claim: Result) -> list[str]:
    notes = [_describe_provenance(claim)]
    if claim.verdict == "differs":
        notes.append(f"Likely cause: {claim.cause}" if claim.cause else "No cause has been found.")
    if claim.turns_on_seed:
        notes.append("Two base seeds gave different verdicts.")
    return notes


def _number_footnotes(notes: list[list[str]]) -> tuple[list[str], str]:
    """Return each row's marks, and the notes. A note that every row has needs no mark."""
    distinct = list(dict.fromkeys(note for row in notes for note in row))
    common = [note for note in distinct if all(note in row for row in notes)]
    numbers = {note: n for n, note in enumerate((d for d in distinct if d not in common), 1)}
    marks = ["".join(f" <sup>({numbers[n]})</sup>" for n in row if n in numbers) for row in notes]
    return marks, _render_notes([*common, *(f"({n}) {note}" for note, n in numbers.items())])


def _render_row(claim: Result, notes: str, link: Link | None) -> str:
    cells = zip(("Published", "Rerun", "Band"), _format_numbers(claim), strict=True)
    return (
        f'<tr id="{get_anchor(claim)}" data-verdict="{claim.verdict}" data-kind="{claim.kind}" '
        f'data-paper="{escape(claim.citation)}">'
        f"<td>{_render_statement(claim, link)}{notes}</td>"
        + "".join(
            f'<td class="number" data-label="{label}">{escape(text)}</td>' for label, text in cells
        )
        + f"<td>{render_verdict(claim.verdict)}</td></tr>"
    )


def _render_statement(record: Record, link: Link | None) -> str:
    text = escape(record.statement)
    return f'<a href="{escape(link(record))}">{text}</a>' if link else text


def _render_notes(notes: list[str]) -> str:
    return "".join(f"<small>{escape(note)}</small>" for note in notes)


def _describe_provenance(record: Record) -> str:
    reference = ", ".join(filter(None, (record.citation, record.where)))
    sources = {"secondary": f"second-hand, from {record.via}", "derived": "derived, not quoted"}
    source = "unconfirmed" if record.via == RECALLED else sources.get(record.source, record.source)
    if isinstance(record, Wall) or (record.source, record.data) == ("derived", "original"):
        return f"{reference} ({source})."
    data = f"Stand-in data: {record.stand_in}" if record.data == "stand-in" else "Original data"
    return f"{reference} ({source}). {data}."


def _format_numbers(claim: Result) -> tuple[str, str, str]:
    """Return the published value, the measured one and the band, to the digits that matter."""
    unit = claim.unit if claim.unit in ("", "%") else f"\N{NO-BREAK SPACE}{claim.unit}"
    published = (f"{int(claim.printed):,}" if claim.printed.isdecimal() else claim.printed) + unit
    if claim.kind == "exact":
        max_count = 1e15 if claim.printed.isdecimal() else 1e7  # write it as the paper does
        is_count = claim.measured.is_integer() and abs(claim.measured) < max_count
        n_digits = len(Decimal(claim.printed).as_tuple().digits) + 2
        measured = f"{claim.measured:,.0f}" if is_count else f"{claim.measured:.{n_digits}g}"
        return published, re.sub(r"e\+0?", "e", measured) + unit, "as printed"
    scale = claim.band or max(map(abs, claim.sides or (claim.measured,))) / 10 or 1
    digits = min(max(0, 1 - math.floor(math.log10(scale))), 8)

    def format_value(value: float) -> str:
        if value and not claim.band and not round(value, digits):  # small, but no noise hides it
            return f"{value:.1e}"
        return f"{value:,.{digits}f}"

    if claim.sides is None:
        measured = format_value(claim.measured)
        measured = f"{claim.measured:,.0f}" if claim.measured.is_integer() else measured
        return published, measured + unit, f"±{format_value(claim.band)}"
    sides = "\nvs ".join(format_value(side) + unit for side in claim.sides)
    if not claim.band:
        means = "means: " if claim.n > 1 else ""
        return "–", means + sides, f"least gap {float(f'{claim.measured:.2g}'):,g}"
    return "–", sides, f"gap {format_value(claim.measured)}\n±{format_value(claim.band)}"
