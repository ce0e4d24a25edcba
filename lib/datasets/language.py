"""Dictionaries and running text."""

import pandas as pd

from lib.datasets.catalog import read_frame


def load_pronunciations() -> dict[str, tuple[str, ...]]:
    """Load the CMU Pronouncing Dictionary.

    A vowel ends in its stress: 1 for primary, 2 for secondary and 0 for none.

    Returns
    -------
    dict
        For each word, the phones of its first pronunciation.

    Examples
    --------
    >>> load_pronunciations()["knight"]
    ('N', 'AY1', 'T')
    """
    rows = read_frame("speech/cmudict.csv.gz")
    first = rows.drop_duplicates("word")
    return dict(zip(first.word, map(tuple, map(str.split, first.phones)), strict=True))


def load_brown() -> pd.DataFrame:
    """Load the Brown corpus.

    Splitting ``text`` and ``tags`` at white space gives each token and its part of speech.

    Returns
    -------
    DataFrame
        One text to a row: ``id``, ``genre``, ``text`` and ``tags``.
    """
    return read_frame("text/brown.jsonl.gz")


def load_reuters() -> pd.DataFrame:
    """Load the 10,788 Reuters stories in the 90 ModApte topics.

    The first line of ``text`` is the headline. These are for research only.

    Returns
    -------
    DataFrame
        One story to a row: ``id``, ``split``, ``topics`` and ``text``.
    """
    return read_frame("text/reuters21578_modapte.jsonl.gz")


def load_spam() -> pd.DataFrame:
    """Load the word counts of 6,046 email messages.

    Returns
    -------
    DataFrame
        ``id``, ``label`` ("ham" or "spam"), and ``counts``, a dict of words.
    """
    return read_frame("text/spamassassin_counts.jsonl.gz")


def load_synonyms() -> pd.DataFrame:
    """Load WordNet's synonym sets.

    Returns
    -------
    DataFrame
        ``id``, ``words``, and each word's ``sense`` rank and ``count``.
    """
    return read_frame("text/wordnet_synonyms.jsonl.gz")
