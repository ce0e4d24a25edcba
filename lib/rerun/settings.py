"""The two settings that redraw the whole book: its seed, and whether it runs in full."""

import os

from lib._validation.parameters import check_integer, check_option

SEED = "PREGPU_SEED"
FULL = "PREGPU_FULL"


def base_seed() -> int:
    """Return the seed of every page: 0, unless ``--seed`` or ``PREGPU_SEED`` gives another.

    Returns
    -------
    int
    """
    text = os.environ.get(SEED, "0")
    return check_integer(SEED, int(text) if text.isdecimal() else text, 0)


def is_full() -> bool:
    """Return whether ``--full`` or ``PREGPU_FULL=1`` is in force."""
    return check_option(FULL, os.environ.get(FULL, "0"), ("0", "1")) == "1"


def repeats(default: int, paper: int) -> int:
    """Return the number of repeats to run.

    Parameters
    ----------
    default : int
        The number in an ordinary build.
    paper : int
        The paper's own number.

    Returns
    -------
    int
        `default`, raised to `paper` under ``--full`` or ``PREGPU_FULL=1``.
    """
    default = check_integer("default", default)
    paper = check_integer("paper", paper)
    return max(default, paper) if is_full() else default
