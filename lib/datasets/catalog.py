"""`data/SOURCES.toml`, and verified reading of the files that it lists."""

import hashlib
import io
from typing import TYPE_CHECKING, Any

from lib._dependencies import read_toml
from lib._paths import DATA
from lib._suggestions import describe_unknown_name

if TYPE_CHECKING:
    import pandas as pd

CATALOG = DATA / "SOURCES.toml"
_REPAIR = "Restore it with `git checkout -- data`, or reinstall the package."


class DamagedDataError(OSError):
    """A bundled file is missing, or is not the file that the book was written with."""


def sources() -> dict[str, dict[str, Any]]:
    """Return the origin, credit, terms and checksum of each bundled file.

    Returns
    -------
    dict
        Keyed by the file's path under `data/`.
    """
    return read_toml(CATALOG)


def read(name: str) -> io.BytesIO:
    """Return the contents of a bundled file, once its checksum matches.

    Parameters
    ----------
    name : str
        Its path under `data/`, such as ``"digits/usps.npz"``.

    Returns
    -------
    io.BytesIO
    """
    try:
        expected = read_toml(CATALOG, name, "sha256")
    except KeyError:
        if name in sources():
            raise ValueError(f"The entry for {name} in {CATALOG} has no sha256") from None
        raise ValueError(describe_unknown_name("data file", name, sources())) from None
    path = DATA / name
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise DamagedDataError(f"The data file {path} is missing. {_REPAIR}") from None
    if hashlib.sha256(content).hexdigest() != expected:
        raise DamagedDataError(
            f"The data file {path} is damaged: it fails the checksum in SOURCES.toml. {_REPAIR}"
        )
    return io.BytesIO(content)


def read_frame(name: str, dtype: Any = None) -> "pd.DataFrame":
    """Read a bundled CSV or JSON Lines file, in which only an empty cell is a missing value."""
    import pandas as pd

    options: dict[str, Any] = {"compression": "gzip" if name.endswith(".gz") else None}
    if name.removesuffix(".gz").endswith(".jsonl"):
        return pd.read_json(read(name), lines=True, dtype=dtype, **options)
    return pd.read_csv(read(name), keep_default_na=False, na_values=[""], dtype=dtype, **options)
