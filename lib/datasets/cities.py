"""A travelling salesman problem."""

import numpy as np

from lib.datasets.catalog import read


def load_pcb442() -> np.ndarray:
    """Load the 442 holes of TSPLIB's circuit board.

    With each distance rounded to a whole number, the shortest tour is 50,778 long.

    Returns
    -------
    ndarray of shape (442, 2)
        The (x, y) coordinates.

    Examples
    --------
    >>> load_pcb442().shape
    (442, 2)
    """
    return np.loadtxt(read("misc/pcb442.tsp"), skiprows=6, usecols=(1, 2), comments="EOF")
