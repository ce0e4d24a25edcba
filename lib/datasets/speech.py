"""Recorded speech, as short-time spectra."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lib.datasets.catalog import read

_SAMPLE_RATE = 16_000
_WINDOW_LENGTH = 256  # 16 ms
_HOP_LENGTH = 80  # 5 ms
_N_FRAMES = 15
_N_BANDS = 16


class Stops(NamedTuple):
    """Spectrograms of stop consonants.

    Attributes
    ----------
    spectrograms : ndarray of shape (n_tokens, n_frames, n_bands)
        Normalized log energies.
    consonant, speaker : ndarray of shape (n_tokens,)
        Each token's label and speaker.

    Examples
    --------
    >>> len(set(load_stops().speaker))
    16
    """

    spectrograms: np.ndarray
    consonant: np.ndarray
    speaker: np.ndarray


def load_spoken_digits() -> tuple[list[np.ndarray], np.ndarray]:
    """Load the Free Spoken Digit Dataset: 3,000 recordings in shuffled order.

    A recording has one row of 13 mel-frequency cepstral coefficients for each frame. Six people
    speak, but this copy does not say who speaks when.

    Returns
    -------
    recordings : list of ndarray of shape (n_frames, 13)
        The cepstral coefficients.
    digits : ndarray of shape (3000,)
        The labels.

    Examples
    --------
    >>> recordings, digits = load_spoken_digits()
    >>> len(recordings), recordings[0].shape[1]
    (3000, 13)
    """
    with np.load(read("speech/spoken_digits_mfcc.npz")) as file:
        ends = np.cumsum(file["lengths"], dtype=int)
        return np.split(file["frames"].astype(float), ends[:-1]), file["digit"].astype(int)


def load_stops() -> Stops:
    """Load 245 tokens of /b/, /d/ and /g/ (labels 0, 1, 2) by 16 speakers of the TIMIT sample.

    A token is 15 frames of 10 ms, centered on the end of the consonant's release. A frame is the
    log energy in 16 mel-spaced bands, lowest first. Each token has mean 0 and lies within ±1.

    Returns
    -------
    Stops

    Examples
    --------
    >>> stops = load_stops()
    >>> stops.spectrograms.shape, np.bincount(stops.consonant).tolist()
    ((245, 15, 16), [74, 109, 62])
    """
    with np.load(read("speech/timit_bdg.npz")) as file:
        bands = _compute_log_mel_bands(file["wave"].astype(float))
        consonant = np.unique(file["phone"], return_inverse=True)[1]
        speaker = file["speaker"]
    bands -= bands.mean(axis=(1, 2), keepdims=True)
    return Stops(bands / np.abs(bands).max(axis=(1, 2), keepdims=True), consonant, speaker)


def _compute_log_mel_bands(waves: np.ndarray) -> np.ndarray:
    """Return the middle of each wave as frames, each the mean of two spectra 5 ms apart."""
    span = _WINDOW_LENGTH + (2 * _N_FRAMES - 1) * _HOP_LENGTH
    middle = waves[:, (waves.shape[1] - span) // 2 :][:, :span]
    windows = sliding_window_view(middle, _WINDOW_LENGTH, axis=1)[:, ::_HOP_LENGTH]
    power = np.abs(np.fft.rfft(windows * np.hamming(_WINDOW_LENGTH))) ** 2
    mels = np.log1p(np.fft.rfftfreq(_WINDOW_LENGTH, 1 / _SAMPLE_RATE) / 700)
    centers, spacing = np.linspace(0, mels[-1], _N_BANDS + 2, retstep=True)
    filter_bank = np.maximum(0, 1 - np.abs(mels[:, None] - centers[1:-1]) / spacing)
    return np.log1p((power @ filter_bank).reshape(len(waves), _N_FRAMES, 2, _N_BANDS).mean(axis=2))
