"""Letter-to-phone alignment of a pronouncing dictionary, by expectation-maximization."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._validation.parameters import check_integer

Sound = tuple[str, ...]
MAX_WORD_LENGTH = 60  # a longer word's probability could underflow
_MAX_PHONES_PER_LETTER = 2
_TIE_TOLERANCE = 1e-9  # rounding error must not break a tie


class Alignment(NamedTuple):
    """The result of `align_letters`. A sound is a tuple of zero, one or two phones.

    Attributes
    ----------
    sounds : dict of str to list of tuple
        For each word, the sound of each of its letters on the most probable alignment.
    probabilities : dict of str to dict
        For each letter, the probability of each sound.
    log_likelihoods : list of float
        The log-likelihood of the dictionary before each iteration.

    Examples
    --------
    >>> alignment = align_letters({"a": ["A"], "ax": ["A", "K", "S"]})
    >>> round(alignment.probabilities["x"]["K", "S"], 2)
    1.0
    """

    sounds: dict[str, list[Sound]]
    probabilities: dict[str, dict[Sound, float]]
    log_likelihoods: list[float]


def align_letters(pronunciations: Mapping[str, Sequence[str]], n_iter: int = 20) -> Alignment:
    """Align each word's letters with its phones, by expectation-maximization.

    In the model each letter emits zero, one or two phones, with probabilities that depend only on
    the letter. They start uniform, so nothing about the language is assumed.

    Parameters
    ----------
    pronunciations : mapping of str to sequence of str
        The phones of each word. A word has 1 to 60 letters, and at most two phones per letter.
    n_iter : int, default=20
        The number of EM iterations.

    Returns
    -------
    Alignment

    Examples
    --------
    >>> words = {"at": "A T", "ax": "A K S", "tax": "T A K S", "tat": "T A T", "ate": "A T"}
    >>> align_letters({word: phones.split() for word, phones in words.items()}).sounds["tax"]
    [('T',), ('A',), ('K', 'S')]
    """
    check_integer("n_iter", n_iter)
    _check_pronunciations(pronunciations)
    alphabet, letters = np.unique(list("".join(pronunciations)), return_inverse=True)
    sound_indices: dict[Sound, int] = {(): 0}
    # Each word has a block of rows. Entry (j, n) is the index of the sound phones[j - n : j].
    sound_table = np.array(
        [
            sound_indices.setdefault(phones[end - n : end], len(sound_indices)) if n <= end else 0
            for phones in map(tuple, pronunciations.values())
            for end in range(len(phones) + 1)
            for n in range(_MAX_PHONES_PER_LETTER + 1)
        ]
    ).reshape(-1, _MAX_PHONES_PER_LETTER + 1)
    letter_indptr = np.cumsum([0] + [len(word) for word in pronunciations])
    sound_indptr = np.cumsum([0] + [len(phones) + 1 for phones in pronunciations.values()])

    probabilities = np.full((len(alphabet), len(sound_indices)), 1 / len(sound_indices))
    log_likelihoods = []
    for _ in range(n_iter):
        counts = np.zeros_like(probabilities)
        log_likelihoods.append(
            _accumulate_expected_counts(
                letters, sound_table, letter_indptr, sound_indptr, probabilities, counts
            )
        )
        probabilities = counts / counts.sum(axis=1, keepdims=True)

    unique_sounds = list(sound_indices)
    best_path = _decode_viterbi(letters, sound_table, letter_indptr, sound_indptr, probabilities)
    aligned_sounds = (unique_sounds[sound] for sound in best_path.tolist())
    return Alignment(
        {word: list(itertools.islice(aligned_sounds, len(word))) for word in pronunciations},
        {
            letter: {
                unique_sounds[sound]: float(row[sound]) for sound in np.argsort(-row) if row[sound]
            }
            for letter, row in zip(alphabet.tolist(), probabilities, strict=True)
        },
        log_likelihoods,
    )


def _check_pronunciations(pronunciations: Mapping[str, Sequence[str]]) -> None:
    if not isinstance(pronunciations, Mapping) or not pronunciations:
        raise ValueError("pronunciations must map one or more words to their phones")
    for word, phones in pronunciations.items():
        if not isinstance(word, str) or not 0 < len(word) <= MAX_WORD_LENGTH:
            raise ValueError(f"a word must be text of 1 to {MAX_WORD_LENGTH} letters, not {word!r}")
        if isinstance(phones, str):
            raise ValueError(f"the phones of {word!r} must be a list, not one string")
        if not isinstance(phones, Sequence | np.ndarray):
            raise ValueError(f"the phones of {word!r} must be a list, not {phones!r}")
        if len(phones) > _MAX_PHONES_PER_LETTER * len(word):
            raise ValueError(f"{word!r} has {len(phones)} phones, but a letter makes at most two")


@jit(allocates=True)
def _accumulate_expected_counts(
    letters: np.ndarray,
    sound_table: np.ndarray,
    letter_indptr: np.ndarray,
    sound_indptr: np.ndarray,
    probabilities: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Add the expected (letter, sound) counts to `counts`, and return the log-likelihood.

    This is the forward-backward algorithm. State (i, j) has consumed i letters and j phones.
    """
    log_likelihood = 0.0
    for index in range(len(letter_indptr) - 1):
        word = letters[letter_indptr[index] : letter_indptr[index + 1]]
        sounds = sound_table[sound_indptr[index] : sound_indptr[index + 1]]
        forward = np.zeros((len(word) + 1, len(sounds)))
        forward[0, 0] = 1.0
        for i, letter in enumerate(word):
            for j in range(len(sounds)):
                for n in range(min(j, _MAX_PHONES_PER_LETTER) + 1):
                    forward[i + 1, j] += forward[i, j - n] * probabilities[letter, sounds[j, n]]
        backward = np.zeros(forward.shape)
        backward[-1, -1] = 1.0
        for i in range(len(word) - 1, -1, -1):
            for j in range(len(sounds)):
                for n in range(min(j, _MAX_PHONES_PER_LETTER) + 1):
                    suffix_probability = probabilities[word[i], sounds[j, n]] * backward[i + 1, j]
                    backward[i, j - n] += suffix_probability
                    counts[word[i], sounds[j, n]] += (
                        forward[i, j - n] * suffix_probability / forward[-1, -1]
                    )
        log_likelihood += np.log(forward[-1, -1])
    return log_likelihood


@jit(allocates=True)
def _decode_viterbi(
    letters: np.ndarray,
    sound_table: np.ndarray,
    letter_indptr: np.ndarray,
    sound_indptr: np.ndarray,
    probabilities: np.ndarray,
) -> np.ndarray:
    """Return each letter's sound on its word's best path. A tie gives the earlier one the phone."""
    best_sounds = np.zeros(len(letters), np.int64)
    for index in range(len(letter_indptr) - 1):
        word = letters[letter_indptr[index] : letter_indptr[index + 1]]
        sounds = sound_table[sound_indptr[index] : sound_indptr[index + 1]]
        best = np.zeros((len(word) + 1, len(sounds)))
        n_phones = np.zeros(best.shape, np.int64)
        best[0, 0] = 1.0
        for i, letter in enumerate(word):
            for j in range(len(sounds)):
                for n in range(min(j, _MAX_PHONES_PER_LETTER) + 1):
                    probability = best[i, j - n] * probabilities[letter, sounds[j, n]]
                    if probability > best[i + 1, j] * (1 + _TIE_TOLERANCE):
                        best[i + 1, j] = probability
                        n_phones[i + 1, j] = n
        # Backtrack from the state that has consumed every letter and phone.
        j = len(sounds) - 1
        for i in range(len(word), 0, -1):
            best_sounds[letter_indptr[index] + i - 1] = sounds[j, n_phones[i, j]]
            j -= n_phones[i, j]
    return best_sounds
