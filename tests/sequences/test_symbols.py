"""Encoding and masking of symbol sequences."""

import numpy as np
import pytest

from lib.sequences import BLANK, MASK, Alphabet, masked


def test_decode_inverts_encode():
    sequences = [("N", "AY", "T"), (), ("#", "?")]
    alphabet = Alphabet(sequences)
    assert alphabet.decode(alphabet.encode(sequences)) == sequences


@pytest.mark.parametrize(("sequences", "message"), [(["ax"], "'x'"), ("ab", "list"), ([], "list")])
def test_encode_rejects_invalid_sequences(sequences, message):
    with pytest.raises(ValueError, match=message):
        Alphabet(["ab"]).encode(sequences)


def test_masking_moves_the_given_fraction_of_symbols_to_the_targets():
    rows = np.tile([2, 3, 4, 0, BLANK], (2000, 1))
    inputs, targets = masked(rows, 0.2, 0)
    is_masked = inputs == MASK
    assert (is_masked == (targets != BLANK)).all()
    assert (np.where(is_masked, targets, inputs) == rows).all()
    assert is_masked.mean(axis=0) == pytest.approx([0.2, 0.2, 0.2, 0, 0], abs=0.03)
