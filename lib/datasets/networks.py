"""Published belief networks."""

import io

from lib._suggestions import describe_unknown_name
from lib.datasets.catalog import read

#: The bundled networks, from the fewest variables to the most.
NETWORKS = ("earthquake", "asia", "child", "insurance", "alarm", "hailfinder", "pathfinder")


def open_network(name: str) -> io.BytesIO:
    """Open a bundled BIF file. `lib.bayes.load_network` also parses it.

    Parameters
    ----------
    name : str
        One of `NETWORKS`.

    Returns
    -------
    io.BytesIO
    """
    if name not in NETWORKS:
        raise ValueError(describe_unknown_name("network", str(name), NETWORKS))
    return read(f"networks/{name}.bif{'.gz' if name == 'pathfinder' else ''}")
