"""Relational and transaction data: trains, molecules and shopping baskets."""

import pandas as pd

from lib.datasets.catalog import read_frame


def load_trains() -> pd.DataFrame:
    """Load the East-West Challenge's trains. Michalski's are 1 to 5 and 11 to 15.

    Returns
    -------
    DataFrame
        One car to a row.
    """
    return read_frame("misc/trains.csv")


def load_mutag() -> pd.DataFrame:
    """Load the 188 molecules of the mutagenesis data.

    Returns
    -------
    DataFrame
        ``id``, ``mutagenic``, ``atoms``, and ``bonds`` as pairs of atom indices.
    """
    return read_frame("misc/mutag.jsonl.gz")


def load_groceries() -> list[list[str]]:
    """Load a month of shopping baskets from one shop.

    Returns
    -------
    list of list of str
        The product groups in each basket.
    """
    rows = read_frame("misc/groceries.jsonl.gz")
    return rows["items"].tolist()
