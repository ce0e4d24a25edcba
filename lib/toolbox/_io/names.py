"""Column names and labels, compared without regard to letter case and spacing."""

import re
import unicodedata
from collections.abc import Iterable

from lib._suggestions import describe_unknown_name

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|#")
_SUBJECT_NOUNS = (
    "patient|subject|subj|participant|person|customer|client|user|student|speaker|respondent|"
    "individual"
)
_KEY_NAME = re.compile(
    rf"(?:{_SUBJECT_NOUNS}|u?subj?|pt|pat|hh|cust|case|study|order|record|fam|[psu])id"
)
_UNIT_WORDS = (
    "household family litter animal dog rat mouse worker operator rater site school clinic "
    "hospital firm batch block replicate"
)
_SUBJECT_NAME = re.compile(rf"(?:{_SUBJECT_NOUNS})(?:id|no|nr|num|number|code|name|#)?")


def normalize_text(text: str) -> str:
    """Return what all the spellings of one name have in common."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def find_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Return the one of `known` that `name` spells. Otherwise the error lists near matches."""
    spellings = {normalize_text(other): other for other in known}
    if normalize_text(name) not in spellings:
        raise ValueError(describe_unknown_name(kind, name, spellings.values()))
    return spellings[normalize_text(name)]


def split_words(name: str) -> list[str]:
    """Return the lower-case words of a name in snake case, camel case or prose."""
    return [word.lower() for word in _WORD.findall(name)]


def has_word(name: str, words: str) -> bool:
    """Return whether `name` contains one of the space-separated `words`."""
    return not set(words.split()).isdisjoint(split_words(name))


def is_identifier_name(name: str) -> bool:
    """Return whether a name such as ``patient_id``, ``SUBJID`` or ``subject`` denotes a key."""
    joined = "".join(split_words(name))
    return bool(
        has_word(name, "id uuid guid mrn identifier")
        or _SUBJECT_NAME.fullmatch(joined)
        or _KEY_NAME.fullmatch(joined)
    )


def is_subject_name(name: str) -> bool:
    """Return whether `name` denotes a unit that is sampled whole, such as a patient or a school."""
    words = [
        word for word in split_words(name) if word not in ("id", "no", "number", "code", "name")
    ]
    return bool(_SUBJECT_NAME.fullmatch("".join(words))) or (
        len(words) == 1 and has_word(name, _UNIT_WORDS)
    )


def is_birth_name(name: str) -> bool:
    """Return whether `name` denotes a date or year of birth."""
    return has_word(name, "birth born dob yob birthday birthdate birthyear geburtsdatum naissance")


def is_time_name(name: str) -> bool:
    """Return whether `name` denotes a position in time."""
    words = "t time timestamp date datum fecha year yr quarter month week day hour period season"
    return has_word(name, words) and not is_birth_name(name)
