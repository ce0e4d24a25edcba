"""The message for a name that is not among those known."""

import difflib
from collections.abc import Iterable


def describe_unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that there is no such `kind`, and list the near matches, or else every name."""
    names = sorted(known)
    containing = [other for other in names if name.lower() in other.lower()]
    lowered = {other.lower(): other for other in names}
    similar = [lowered[match] for match in difflib.get_close_matches(name.lower(), lowered)]
    if near := similar or containing:
        return f"There is no {kind} named {name!r}. Near matches: {', '.join(near)}."
    return f"There is no {kind} named {name!r}. Choose from: {', '.join(names)}."
