"""The bag-of-words vectorizer for English text."""

from sklearn.feature_extraction.text import CountVectorizer

from lib._validation.parameters import check_integer


def word_counter(min_df: int = 3, min_letters: int = 2) -> CountVectorizer:
    """Create an unfitted vectorizer that counts English words, except stop words.

    A word is a run of the letters a to z, in either case.

    Parameters
    ----------
    min_df : int, default=3
        The minimum number of training documents that must contain a word.
    min_letters : int, default=2
        The minimum length of a word.

    Returns
    -------
    sklearn.feature_extraction.text.CountVectorizer

    Examples
    --------
    >>> counter = word_counter(min_df=2).fit(["The wheat rose 3%", "Wheat and the corn fell"])
    >>> counter.get_feature_names_out().tolist()
    ['wheat']
    """
    return CountVectorizer(
        stop_words="english",
        min_df=check_integer("min_df", min_df),
        token_pattern=f"[a-z]{{{check_integer('min_letters', min_letters)},}}",
    )
