import itertools
import math

import numpy as np
import pytest

from lib.datasets import load_brown, load_pronunciations
from lib.text import align_letters

WORDS = {"box": "B AA K S", "knot": "N AA T", "bob": "B AA B", "tonn": "T AA N", "ox": "AA K S"}
SMALL = {word: phones.split() for word, phones in WORDS.items()}


def enumerate_alignments(word, phones):
    for lengths in itertools.product(range(3), repeat=len(word)):
        if sum(lengths) == len(phones):
            spans = itertools.pairwise(np.cumsum([0, *lengths]))
            yield [tuple(phones[start:stop]) for start, stop in spans]


def compute_probability(word, sounds, probabilities):
    return math.prod(probabilities[c].get(sound, 0) for c, sound in zip(word, sounds, strict=True))


@pytest.mark.parametrize("n_iter", [1, 2, 6])
def test_likelihood_and_best_path_match_enumeration(n_iter):
    alignment = align_letters(SMALL, n_iter)
    total = 0
    for word, phones in SMALL.items():
        path_probabilities = [
            compute_probability(word, path, alignment.probabilities)
            for path in enumerate_alignments(word, phones)
        ]
        assert compute_probability(
            word, alignment.sounds[word], alignment.probabilities
        ) == pytest.approx(max(path_probabilities))
        total += math.log(sum(path_probabilities))
    assert align_letters(SMALL, n_iter + 1).log_likelihoods[-1] == pytest.approx(total)


def test_planted_spelling_is_recovered_and_the_likelihood_never_falls():
    code = {"a": ("A",), "b": ("B",), "x": ("K", "S"), "h": (), "o": ("O",)}
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list(code), rng.integers(1, 9))) for _ in range(200)]
    alignment = align_letters({word: sum(map(code.get, word), ()) for word in words})
    assert alignment.sounds == {word: [code[letter] for letter in word] for word in words}
    assert np.diff(alignment.log_likelihoods).min() > -1e-9


def test_the_longest_word_does_not_underflow_among_many_sounds():
    words = {chr(300 + i) * 60: [f"{i}.{j}" for j in range(120)] for i in range(20)}
    assert np.isfinite(align_letters(words, 2).log_likelihoods).all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({}, "one or more words"),
        ({"": []}, "1 to 60 letters"),
        ({"a" * 61: ["A"]}, "1 to 60 letters"),
        ({"at": "A T"}, "not one string"),
        ({"at": {"A", "T"}}, "must be a list"),
        ({"w": ["D", "AH", "B"]}, "at most two"),
    ],
)
def test_invalid_dictionaries_raise(words, message):
    with pytest.raises(ValueError, match=message):
        align_letters(words)


def test_the_bundled_dictionary_and_corpus_have_their_published_sizes():
    dictionary = load_pronunciations()
    brown = load_brown()
    assert len(dictionary) == 126_052 and dictionary["null"] == ("N", "AH1", "L")
    for column in (brown.text, brown.tags):
        assert column.str.split().str.len().sum() == 1_161_192
