"""Standard backgammon move notation, such as ``bar/22 13/8* 6/off(2)``."""

import itertools
import re

from lib.games.backgammon.rules import BAR, N_LOCATIONS, OFF

#: The locations that have a name in place of a number.
LOCATION_NAMES = {BAR: "bar", OFF: "off"}
LOCATIONS_BY_NAME = {
    LOCATION_NAMES.get(location, str(location)): location for location in range(N_LOCATIONS)
}

# Two or more locations between slashes, then an optional repeat count.
_TOKEN_PATTERN = re.compile(r"(?P<route>\w+(?:/\w+)+)(?:\((?P<n_repeats>[1-4])\))?")


def format_step(source: int, target: int) -> str:
    """Return one step as text, such as ``bar/22``."""
    return f"{LOCATION_NAMES.get(source, source)}/{LOCATION_NAMES.get(target, target)}"


def parse_move(move: str) -> list[tuple[int, int]]:
    """Return each step's source and target, rearmost first, which is legal if any order is."""
    if not isinstance(move, str):
        raise ValueError(f"move must be a string such as '13/8 24/23', not {move!r}")
    tokens = move.lower().replace(",", " ").split()
    if tokens == ["pass"]:
        return []
    steps = []
    for token in tokens:
        match = _TOKEN_PATTERN.fullmatch(token.replace("*", ""))
        if not match or not set(match["route"].split("/")) <= LOCATIONS_BY_NAME.keys():
            raise ValueError(f"cannot read {token!r}: write steps as 13/8, bar/22 or 6/off(2)")
        route = [LOCATIONS_BY_NAME[name] for name in match["route"].split("/")]
        n_repeats = int(match["n_repeats"] or 1)
        steps += list(itertools.pairwise(route)) * n_repeats
    return sorted(steps, reverse=True)
