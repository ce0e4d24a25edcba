"""Sequence classification with one hidden Markov model for each class."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.validation import check_is_fitted, column_or_1d
from threadpoolctl import threadpool_limits

from lib._random import Seed, generator
from lib._validation.arrays import remove_float32_rounding
from lib._validation.classes import select_classes
from lib._validation.estimators import encode_labels, reset_on_fit
from lib._validation.parameters import check_integer
from lib.bayes.markov._arrays import Sequences, stack_sequences
from lib.bayes.markov.emissions import compute_min_variance
from lib.bayes.markov.model import HiddenMarkovModel, baum_welch

_KMEANS_MAX_ITER = 20


class HiddenMarkovClassifier(ClassifierMixin, BaseEstimator):
    """An isolated-word recognizer, which fits a left-to-right model to each class.

    It predicts the class whose model gives a sequence the highest likelihood, so the class prior is
    uniform. ``X`` is a list of sequences, and not a table.

    Parameters
    ----------
    n_states : int
        The number of hidden states in each model.
    n_symbols : int, optional
        If given, frames are vector-quantized with a k-means codebook of this size, and states emit
        the index of the nearest center. Otherwise states emit the frames, from Gaussians.
    n_iter : int
        The number of Baum-Welch iterations.
    random_state : int, Generator or None
        Seeds k-means. Nothing else is random.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    models_ : list of HiddenMarkovModel
        One for each class.
    codebook_ : KMeans or None
        The vector quantizer, if `n_symbols` is given.

    References
    ----------
    Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech
    recognition. Proceedings of the IEEE.

    Examples
    --------
    >>> X = [[[0], [0], [5]], [[5], [5], [0]]]
    >>> model = HiddenMarkovClassifier(n_states=2).fit(X, ["up", "down"])
    >>> model.predict([[[5], [0], [0], [0]]]).tolist()
    ['down']
    """

    def __init__(
        self,
        n_states: int = 5,
        n_symbols: int | None = None,
        *,
        n_iter: int = 15,
        random_state: Seed = None,
    ) -> None:
        self.n_states = n_states
        self.n_symbols = n_symbols
        self.n_iter = n_iter
        self.random_state = random_state

    @reset_on_fit
    def fit(self, X: Sequences, y: ArrayLike) -> Self:
        """Train each class's model on that class's sequences alone.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The training sequences, of any lengths.
        y : array-like of shape (n_sequences,)
            Their labels.

        Returns
        -------
        HiddenMarkovClassifier
            The fitted estimator.
        """
        X = list(X)
        frames, offsets = stack_sequences(X, 2)
        frames = remove_float32_rounding(X[0], frames)
        classes, labels = encode_labels(column_or_1d(y))
        if len(labels) != len(X):
            raise ValueError(f"X has {len(X)} sequences, but y has {len(labels)} labels")
        self.codebook_ = None if self.n_symbols is None else self._fit_codebook(frames)
        sequences = self._encode_sequences(frames, offsets)
        # All classes have the same variance floor, since a lower one would favor its class.
        min_variance = compute_min_variance(frames)
        models = []
        for label in range(len(classes)):
            class_sequences = [sequences[index] for index in np.flatnonzero(labels == label)]
            initial_model = HiddenMarkovModel.left_to_right(
                class_sequences, self.n_states, n_symbols=self.n_symbols, min_variance=min_variance
            )
            history = list(baum_welch(initial_model, class_sequences, n_iter=self.n_iter))
            model, _ = history[-1]
            models.append(model)
        self.classes_ = classes
        self.models_ = models
        return self

    def log_likelihoods(self, X: Sequences) -> np.ndarray:
        """Compute each sequence's log-likelihood under each class's model.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
            The log-likelihoods, in the order of `classes_`.
        """
        check_is_fitted(self, "models_")
        frames, offsets = stack_sequences(X, 2)
        sequences = self._encode_sequences(frames, offsets)
        return np.column_stack([model.log_likelihoods(sequences) for model in self.models_])

    def predict(self, X: Sequences) -> np.ndarray:
        """Predict each sequence's most likely class.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        ndarray of shape (n_sequences,)
            The labels.
        """
        scores = self.log_likelihoods(X)
        return select_classes(self.classes_, scores)

    def _fit_codebook(self, frames: np.ndarray) -> KMeans:
        if check_integer("n_symbols", self.n_symbols) > len(frames):
            raise ValueError(f"n_symbols is {self.n_symbols}, but X has {len(frames)} frames")
        seed = generator(self.random_state).integers(2**31)
        codebook = KMeans(self.n_symbols, max_iter=_KMEANS_MAX_ITER, random_state=seed)
        with threadpool_limits(1, "openmp"):  # its rounding depends on its thread count
            return codebook.fit(frames)

    def _encode_sequences(self, frames: np.ndarray, offsets: np.ndarray) -> list[np.ndarray]:
        """Split stacked frames into sequences, after quantizing them if there is a codebook."""
        if self.codebook_ is not None:
            centers = self.codebook_.cluster_centers_
            if frames.shape[1] != centers.shape[1]:
                raise ValueError(f"frames have {frames.shape[1]} features, not {centers.shape[1]}")
            # KMeans.predict expands squared distances about zero, where a large offset cancels.
            origin = centers.mean(axis=0)
            with threadpool_limits(1, "openmp"):
                frames = pairwise_distances_argmin(frames - origin, centers - origin)
        return np.split(frames, offsets[1:-1])
