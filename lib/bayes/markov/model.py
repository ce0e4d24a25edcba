"""A hidden Markov model, with forward-backward inference, Viterbi decoding and Baum-Welch."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.parameters import check_integer
from lib.bayes.markov import _trellis
from lib.bayes.markov._arrays import (
    Sequences,
    check_distributions,
    divide_by_counts,
    replace_unchecked,
    stack_sequences,
)
from lib.bayes.markov.emissions import DiscreteEmissions, Emissions, GaussianEmissions


@dataclass(frozen=True, eq=False)
class HiddenMarkovModel:
    """A Markov chain whose states are observed only through their emissions.

    Methods take a list of sequences, of any lengths. A sequence may end in any state. The arrays
    are read-only copies; `baum_welch` returns new models.

    Parameters
    ----------
    start : array-like of shape (n_states,)
        The initial state distribution.
    transitions : array-like of shape (n_states, n_states)
        ``transitions[i, j]`` is the probability of a transition from i to j.
    emissions : GaussianEmissions or DiscreteEmissions
        The states' emission distributions, which determine the shape of a sequence.

    References
    ----------
    Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech
    recognition. Proceedings of the IEEE.

    Examples
    --------
    >>> emissions = DiscreteEmissions([[0.8, 0.2], [0.1, 0.9]])
    >>> model = HiddenMarkovModel([1, 0], [[0.5, 0.5], [0, 1]], emissions)
    >>> np.exp(model.log_likelihoods([[0, 1, 1], [1]])).round(3).tolist()
    [0.368, 0.2]
    >>> model.viterbi([[0, 0, 1]])[0].tolist()
    [0, 0, 1]
    """

    start: np.ndarray
    transitions: np.ndarray
    emissions: Emissions

    def __init__(self, start: ArrayLike, transitions: ArrayLike, emissions: Emissions) -> None:
        if not isinstance(emissions, Emissions):
            raise ValueError(
                "emissions must be GaussianEmissions or DiscreteEmissions, "
                f"not {type(emissions).__name__}"
            )
        start = check_distributions("start", start, 1)
        transitions = check_distributions("transitions", transitions, 2)
        n_states = len(emissions)
        if start.shape != (n_states,) or transitions.shape != (n_states, n_states):
            raise ValueError(
                f"start and transitions have shapes {start.shape} and {transitions.shape}, "
                f"but emissions has {n_states} states"
            )
        # A frozen dataclass rejects attribute assignment.
        vars(self).update(start=start, transitions=transitions, emissions=emissions)

    @classmethod
    def left_to_right(
        cls,
        sequences: Sequences,
        n_states: int,
        *,
        n_symbols: int | None = None,
        smoothing: float = 0.1,
        min_variance: ArrayLike | None = None,
    ) -> Self:
        """Initialize a model in which each state may only repeat or pass to the next.

        Every sequence is split into `n_states` equal segments, and a state is fitted to each.

        Parameters
        ----------
        sequences : list of array-like
            Each of shape (n_frames,) if `n_symbols` is given, and otherwise (n_frames, n_features).
        n_states : int
            The number of states, at most the length of the longest sequence.
        n_symbols : int, optional
            If given, the emissions are discrete. Otherwise they are Gaussian.
        smoothing : float
            For `DiscreteEmissions`.
        min_variance : float or array-like of shape (n_features,), optional
            For `GaussianEmissions`.

        Returns
        -------
        HiddenMarkovModel
            An initial model for `baum_welch`.
        """
        n_states = check_integer("n_states", n_states)
        placeholder: Emissions
        if n_symbols is None:
            frames, offsets = stack_sequences(sequences, 2)
            ones = np.ones((n_states, frames.shape[1]))
            placeholder = GaussianEmissions(ones, ones, min_variance)
        else:
            ones = np.ones((n_states, check_integer("n_symbols", n_symbols)))
            placeholder = DiscreteEmissions(ones / n_symbols, smoothing)
            frames, offsets = placeholder._validate_sequences(sequences)
        lengths = np.diff(offsets)
        if n_states > lengths.max():
            raise ValueError(
                f"n_states is {n_states}, but no sequence has over {lengths.max()} frames"
            )
        # One M-step, with each frame assigned wholly to the state of its segment.
        segments = np.concatenate([np.arange(length) * n_states // length for length in lengths])
        identity = np.eye(n_states)
        emissions = placeholder._run_m_step(frames, identity[segments])
        transitions = (identity + np.eye(n_states, k=1)) / 2
        transitions[-1, -1] = 1
        return cls(identity[0], transitions, emissions)

    def log_likelihoods(self, sequences: Sequences) -> np.ndarray:
        """Compute each sequence's log-likelihood, by the forward algorithm.

        Parameters
        ----------
        sequences : list of array-like
            Each of shape (n_frames, n_features), or (n_frames,) for discrete emissions.

        Returns
        -------
        ndarray of shape (n_sequences,)
            The log probability or density, summed over all paths; minus infinity if impossible.
        """
        frames, offsets = self.emissions._validate_sequences(sequences)
        log_likelihoods, _ = self._run_forward(frames, offsets)
        return log_likelihoods

    def posteriors(self, sequences: Sequences) -> list[np.ndarray]:
        """Compute the state posteriors, by the forward-backward algorithm.

        Parameters
        ----------
        sequences : list of array-like
            Each of shape (n_frames, n_features), or (n_frames,) for discrete emissions.

        Returns
        -------
        list of ndarray of shape (n_frames, n_states)
            The probability of each state at each frame, given the whole sequence.
        """
        frames, offsets = self.emissions._validate_sequences(sequences)
        log_likelihoods, trellis = self._run_forward(frames, offsets)
        gamma, _ = self._run_backward(offsets, log_likelihoods, trellis)
        return np.split(gamma, offsets[1:-1])

    def viterbi(self, sequences: Sequences) -> list[np.ndarray]:
        """Decode each sequence's most probable path of states.

        Parameters
        ----------
        sequences : list of array-like
            Each of shape (n_frames, n_features), or (n_frames,) for discrete emissions.

        Returns
        -------
        list of ndarray of shape (n_frames,)
            State indices.
        """
        frames, offsets = self.emissions._validate_sequences(sequences)
        scores = self.emissions._compute_log_densities(frames)
        backpointers = np.empty(scores.shape, np.int32)
        path = np.empty(len(frames), np.int64)
        _trellis.run_viterbi(self._chain, offsets, scores, backpointers, path)
        last_frames = offsets[1:] - 1
        _check_possible(scores[last_frames].max(axis=1))
        return np.split(path, offsets[1:-1])

    @functools.cached_property
    def _chain(self) -> _trellis.MarkovChain:
        incoming = self.transitions.T.copy()
        with np.errstate(divide="ignore"):
            return _trellis.MarkovChain(np.log(self.start), incoming, np.log(incoming))

    def _run_forward(
        self, frames: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, _trellis.Trellis]:
        """Return each sequence's log-likelihood, and the forward variables."""
        log_densities = self.emissions._compute_log_densities(frames)
        log_likelihoods = np.empty(len(offsets) - 1)
        trellis = _trellis.Trellis(
            log_densities, np.empty_like(log_densities), np.empty_like(log_densities)
        )
        if self.transitions.min() > _trellis.MIN_SCALED_TRANSITION:
            _trellis.subtract_frame_maxima(self._chain, offsets, log_densities, log_likelihoods)
            np.exp(log_densities, out=trellis.alpha)
            _trellis.run_forward_scaled(self._chain, offsets, trellis, log_likelihoods)
        else:
            _trellis.run_forward_log(self._chain, offsets, trellis, log_likelihoods)
        return log_likelihoods, trellis

    def _run_backward(
        self, offsets: np.ndarray, log_likelihoods: np.ndarray, trellis: _trellis.Trellis
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each frame's state posterior, and the expected transition counts."""
        _check_possible(log_likelihoods)
        gamma = np.zeros(trellis.alpha.shape)
        incoming_counts = np.zeros(self.transitions.shape)
        _trellis.run_backward(self._chain, offsets, trellis, gamma, incoming_counts)
        return gamma, incoming_counts.T


def baum_welch(
    model: HiddenMarkovModel, sequences: Sequences, *, n_iter: int
) -> Iterator[tuple[HiddenMarkovModel, float]]:
    """Train a hidden Markov model by expectation-maximization.

    The likelihood never decreases, unless the emissions are smoothed or start below their own
    `min_variance`. A zero transition probability stays zero, and a state that no frame visits
    keeps its parameters.

    Parameters
    ----------
    model : HiddenMarkovModel
        The initial model.
    sequences : list of array-like
        Each of shape (n_frames, n_features), or (n_frames,) for discrete emissions.
    n_iter : int
        The number of iterations.

    Returns
    -------
    iterator of (HiddenMarkovModel, float)
        The model after each iteration, and its total log-likelihood.

    References
    ----------
    Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech
    recognition. Proceedings of the IEEE.

    Examples
    --------
    >>> words = [[[0], [1], [7]], [[0], [1], [0], [1], [9]]]
    >>> history = list(baum_welch(HiddenMarkovModel.left_to_right(words, 2), words, n_iter=20))
    >>> model, log_likelihood = history[-1]
    >>> model.emissions.means.round(2).ravel().tolist()
    [0.5, 8.0]
    """
    if not isinstance(model, HiddenMarkovModel):
        raise ValueError(f"model must be a HiddenMarkovModel, not {type(model).__name__}")
    frames, offsets = model.emissions._validate_sequences(sequences)
    # The generator is a separate function, so that invalid arguments fail at the call.
    return _iterate_em(model, frames, offsets, check_integer("n_iter", n_iter))


def _iterate_em(
    model: HiddenMarkovModel, frames: np.ndarray, offsets: np.ndarray, n_iter: int
) -> Iterator[tuple[HiddenMarkovModel, float]]:
    log_likelihoods, trellis = model._run_forward(frames, offsets)
    for _ in range(n_iter):
        gamma, transition_counts = model._run_backward(offsets, log_likelihoods, trellis)
        row_totals = transition_counts.sum(axis=1, keepdims=True)
        model = replace_unchecked(
            model,
            start=gamma[offsets[:-1]].sum(axis=0) / len(log_likelihoods),
            transitions=divide_by_counts(transition_counts, row_totals, model.transitions),
            emissions=model.emissions._run_m_step(frames, gamma),
        )
        # This forward pass both scores the new model and starts the next E-step.
        log_likelihoods, trellis = model._run_forward(frames, offsets)
        yield model, float(log_likelihoods.sum())


def _check_possible(log_likelihoods: np.ndarray) -> None:
    if log_likelihoods.min() == -np.inf:
        index = log_likelihoods.argmin()
        raise ValueError(f"sequence {index} has probability zero under this model")
