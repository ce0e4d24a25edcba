import numpy as np

from lib import datasets
from lib.datasets.speech import _compute_log_mel_bands


def test_each_digit_is_spoken_300_times():
    recordings, digits = datasets.load_spoken_digits()
    assert np.bincount(digits).tolist() == [300] * 10
    assert (min(map(len, recordings)), max(map(len, recordings))) == (6, 92)


def test_stops_are_normalised_and_name_their_speakers():
    spectrograms, _, speaker = datasets.load_stops()
    assert np.allclose(spectrograms.mean(axis=(1, 2)), 0)
    assert np.allclose(np.abs(spectrograms).max(axis=(1, 2)), 1)
    assert len(set(speaker)) == 16


def test_a_tone_is_loudest_in_its_own_mel_band():
    mels = np.linspace(0, 2595 * np.log10(1 + 8000 / 700), 18)[1:-1]
    hertz = 700 * (10 ** (mels / 2595) - 1)
    tones = np.sin(2 * np.pi * hertz[:, None] * np.arange(2816) / 16000)
    assert (_compute_log_mel_bands(tones).argmax(axis=2) == np.arange(16)[:, None]).all()
