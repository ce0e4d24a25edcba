"""Integer encoding of sequences, and the inputs for causal and masked language modeling."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lib._random import Seed, generator
from lib._validation.parameters import check_fraction

BLANK = -1  # pads a row, or marks a target that the loss ignores
BOUNDARY = 0  # starts an input and ends a target
MASK = 1  # replaces a masked symbol
_FIRST_SYMBOL_CODE = 2


class Alphabet:
    """A vocabulary that numbers symbols from 2, after the boundary ``#`` and the mask ``?``.

    Parameters
    ----------
    sequences : iterable of sequences of str
        The sequences whose distinct symbols, sorted, form the vocabulary.

    Attributes
    ----------
    symbols : list of str
        The symbol of each code.

    Examples
    --------
    >>> letters = Alphabet(["cab", "be"])
    >>> letters.encode(["cab", "be"])
    array([[ 4,  2,  3,  0],
           [ 3,  5,  0, -1]])
    >>> letters.decode([[3, 5, 0, -1]])
    [('b', 'e')]
    """

    def __init__(self, sequences: Iterable[Sequence[str]]) -> None:
        vocabulary = sorted(set().union(*sequences))
        self.symbols = ["#", "?", *vocabulary]
        self._codes = {symbol: code for code, symbol in enumerate(vocabulary, _FIRST_SYMBOL_CODE)}

    def __len__(self) -> int:
        return len(self.symbols)

    def encode(self, sequences: Iterable[Sequence[str]]) -> np.ndarray:
        """Convert sequences of symbols to padded rows of codes.

        Parameters
        ----------
        sequences : iterable of sequences of str
            One or more sequences.

        Returns
        -------
        ndarray of int of shape (n_sequences, max_length + 1)
            Each row holds a sequence's codes, then `BOUNDARY`, then `BLANK` as padding.
        """
        sequence_list = [] if isinstance(sequences, str) else list(sequences)
        if not sequence_list:
            raise ValueError("sequences must be a list of one or more sequences")
        lengths = np.array([len(sequence) for sequence in sequence_list])[:, None]
        try:
            codes = [self._codes[symbol] for sequence in sequence_list for symbol in sequence]
        except KeyError as error:
            raise ValueError(f"the symbol {error} is not in the alphabet") from None
        positions = np.arange(lengths.max() + 1)
        rows = np.where(positions == lengths, BOUNDARY, BLANK)
        rows[positions < lengths] = codes
        return rows

    def decode(self, rows: ArrayLike) -> list[tuple[str, ...]]:
        """Convert rows of codes to symbols, omitting `BOUNDARY` and `BLANK`.

        Parameters
        ----------
        rows : array-like of int of shape (n_sequences, length)
            The codes.

        Returns
        -------
        list of tuple of str
            The symbols of each row.
        """
        codes = check_codes("rows", rows, len(self)).tolist()
        return [tuple(self.symbols[code] for code in row if code > BOUNDARY) for row in codes]


def shifted(targets: ArrayLike) -> np.ndarray:
    """Shift targets right by one position, to make the inputs for next-symbol prediction.

    Parameters
    ----------
    targets : array-like of int of shape (n_sequences, length)
        The codes to predict.

    Returns
    -------
    ndarray of int of shape (n_sequences, length)
        The inputs, which start with `BOUNDARY` and are `BLANK` wherever `targets` is.

    Examples
    --------
    >>> shifted([[3, 5, 0, -1]])
    array([[ 0,  3,  5, -1]])
    """
    codes = check_codes("targets", targets)
    inputs = np.roll(codes, 1, axis=1)
    inputs[:, 0] = BOUNDARY
    return np.where(codes == BLANK, BLANK, inputs)


def masked(
    rows: ArrayLike, probability: float = 0.15, random_state: Seed = None
) -> tuple[np.ndarray, np.ndarray]:
    """Mask random symbols, to make the inputs and targets of a masked language model.

    Parameters
    ----------
    rows : array-like of int of shape (n_sequences, length)
        The codes. `BOUNDARY` and `BLANK` are never masked.
    probability : float, default=0.15
        The probability of masking each symbol.
    random_state : int, Generator or None, default=None
        Seeds the choice of symbols.

    Returns
    -------
    inputs : ndarray of int of shape (n_sequences, length)
        `rows`, with each chosen symbol replaced by `MASK`.
    targets : ndarray of int of shape (n_sequences, length)
        The chosen symbols, and `BLANK` elsewhere.

    References
    ----------
    Devlin, Chang, Lee and Toutanova (2019). BERT: pre-training of deep bidirectional transformers
    for language understanding. Proceedings of NAACL-HLT.
    """
    codes = check_codes("rows", rows)
    probability = check_fraction("probability", probability)
    is_masked = generator(random_state).random(codes.shape) < probability
    is_masked &= codes >= _FIRST_SYMBOL_CODE
    return np.where(is_masked, MASK, codes), np.where(is_masked, codes, BLANK)


def check_codes(name: str, rows: ArrayLike, n_symbols: int | None = None) -> np.ndarray:
    """Return `rows` as a matrix of indices, if each entry is `BLANK` or in [0, n_symbols)."""
    codes = np.asarray(rows)
    if codes.ndim != 2 or not codes.size or codes.dtype.kind not in "iu":
        raise ValueError(f"{name} must be a non-empty matrix of integers, one sequence in each row")
    if codes.min() < BLANK:
        raise ValueError(f"{name} holds {codes.min()}; the only negative code is {BLANK}")
    if n_symbols is not None and codes.max() >= n_symbols:
        raise ValueError(f"{name} holds {codes.max()}, but there are only {n_symbols} symbols")
    if codes.max() > np.iinfo(np.intp).max:
        raise ValueError(f"{name} holds {codes.max()}, which is too large for an index")
    return codes.astype(np.intp, copy=False)


def check_padded_codes(name: str, rows: ArrayLike, n_symbols: int) -> np.ndarray:
    """Apply `check_codes`, and require non-empty rows that are padded only on the right."""
    codes = check_codes(name, rows, n_symbols)
    is_blank = codes == BLANK
    has_symbol_after_blank = (is_blank[:, :-1] & ~is_blank[:, 1:]).any()
    if is_blank[:, 0].any() or has_symbol_after_blank:
        raise ValueError(f"each row of {name} must be one or more symbols, then only blanks")
    return codes
