"""Hofmann's aspect model, or probabilistic latent semantic analysis."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lib._jit import jit
from lib._numerics.conditioning import choose_unit
from lib._random import Seed, generator
from lib._validation.arrays import check_shape
from lib._validation.estimators import reset_on_fit, validate_data
from lib._validation.parameters import check_flag, check_fraction, check_integer
from lib.parallel import show_progress

_MIN_PROBABILITY = np.float32(1e-12)  # keeps every product a normal number, and so fast
_MAX_COUNT = 1e12  # a count divided by such a product must still fit in single precision


class AspectModel(TransformerMixin, BaseEstimator):
    """Probabilistic latent semantic analysis, fitted by tempered EM.

    Each document is a mixture of topics, and each topic a distribution over words.

    Parameters
    ----------
    n_components : int, default=32
        The number of topics.
    beta : float, default=1.0
        The inverse temperature: the E step raises its probabilities to this power. 1 is plain EM.
    max_iter : int, default=50
        The number of EM iterations, in `fit` and in `transform`.
    warm_start : bool, default=False
        Whether `fit` resumes from the last fit to the same documents, so `beta` can be lowered.
    random_state : int, Generator or None, default=None
        Seeds the initial topics.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_words)
        The probability of each word in each topic.
    mixtures_ : ndarray of shape (n_documents, n_components)
        The topic proportions of the training documents. Those of an empty document are uniform.
    n_iter_ : int
        The number of iterations of the last fit.

    Examples
    --------
    >>> counts = [[9, 9, 0], [0, 0, 9], [4, 4, 8]]
    >>> model = AspectModel(2, random_state=0).fit(counts)
    >>> np.sort(model.transform([[1, 1, 6]])).round(1).tolist()
    [[0.2, 0.8]]
    """

    components_: np.ndarray
    mixtures_: np.ndarray

    def __init__(
        self,
        n_components: int = 32,
        *,
        beta: float = 1.0,
        max_iter: int = 50,
        warm_start: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.beta = beta
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags

    @reset_on_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the topics and the documents' topic proportions.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            The word counts.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        n_components = check_integer("n_components", self.n_components)
        is_warm_start = check_flag("warm_start", self.warm_start) and hasattr(self, "components_")
        counts = self._validate_counts(X, reset=not is_warm_start)
        if is_warm_start:
            topics = self._check_probabilities("components_", counts.shape[1]).T
            mixtures = self._check_probabilities("mixtures_", topics.shape[1])
            if mixtures.shape != (counts.shape[0], n_components):
                raise ValueError(
                    f"warm_start needs the same documents and n_components as before: "
                    f"mixtures_ has "
                    f"shape {mixtures.shape}, not {(counts.shape[0], n_components)}"
                )
        else:
            rng = generator(self.random_state)
            mixtures = np.full((counts.shape[0], n_components), 1 / n_components)
            topics = _normalize_counts(
                rng.uniform(0.5, 1.5, (counts.shape[1], n_components)), axis=0
            )
        self.mixtures_, topics = self._run_em(counts, mixtures, topics, update_topics=True)
        self.components_ = topics.T
        self.n_iter_ = self.max_iter
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Fold in new documents, by EM with the topics held fixed.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            The word counts.

        Returns
        -------
        ndarray of shape (n_documents, n_components)
            The topic proportions.
        """
        check_is_fitted(self, "components_")
        counts = self._validate_counts(X, reset=False)
        components = self._check_probabilities("components_", counts.shape[1])
        uniform = np.full((counts.shape[0], len(components)), 1 / len(components))
        mixtures, _ = self._run_em(counts, uniform, components.T, update_topics=False)
        return mixtures

    def perplexity(self, held_out: Any) -> float:
        """Compute the perplexity of held-out words from the training documents.

        Parameters
        ----------
        held_out : {array-like, sparse matrix} of shape (n_documents, n_words)
            The held-out counts, with a row for each training document.

        Returns
        -------
        float
            The exponential of the mean negative log-likelihood per word.
        """
        check_is_fitted(self, "components_")
        counts = self._validate_counts(held_out, reset=False).tocoo()
        components = self._check_probabilities("components_", counts.shape[1])
        mixtures = self._check_probabilities("mixtures_", len(components))
        if counts.shape[0] != len(mixtures) or not counts.sum():
            raise ValueError("held_out needs some words, and a row for each training document")
        probabilities = sum(
            mixture[counts.row] * topic[counts.col]
            for mixture, topic in zip(mixtures.T, components, strict=True)
        )
        return float(np.exp(-np.average(np.log(probabilities), weights=counts.data)))

    def _check_probabilities(self, name: str, n_columns: int) -> np.ndarray:
        """Return the attribute `name`, with any zeros raised to the floor that EM maintains."""
        table = check_shape(name, getattr(self, name), (None, n_columns))
        if not table.size or not 0 <= table.min() <= table.max() <= 1:
            raise ValueError(f"{name} must hold one or more rows of probabilities in [0, 1]")
        return np.maximum(table, _MIN_PROBABILITY)

    def _validate_counts(self, X: Any, reset: bool) -> Any:
        """Return `X` as a float32 CSR array."""
        X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_non_negative=True)
        if (max_count := X.max()) > _MAX_COUNT:
            raise ValueError(f"X has a count above {_MAX_COUNT:g}; scale it down")
        if (unit := float(choose_unit(max_count))) != 1:
            X = X / unit  # or _MIN_PROBABILITY would outweigh the counts
        counts = sparse.csr_array(X, dtype=np.float32, copy=True)
        counts.check_format()
        return counts

    def _run_em(
        self, counts: Any, mixtures: np.ndarray, topics: np.ndarray, update_topics: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the updated mixtures and topics. `topics` has shape (n_words, n_components)."""
        beta = np.float32(check_fraction("beta", self.beta))
        max_iter = check_integer("max_iter", self.max_iter)
        indices = counts.indices.astype(np.uint32)
        indptr = counts.indptr.astype(np.int64)
        mixtures = np.ascontiguousarray(mixtures, np.float32)
        topics = np.ascontiguousarray(topics, np.float32)
        for _ in show_progress(range(max_iter), max_iter):
            tempered_mixtures = mixtures if beta == 1 else mixtures**beta
            tempered_topics = topics if beta == 1 else topics**beta
            document_sums = np.zeros_like(tempered_mixtures)
            word_sums = np.zeros_like(tempered_topics)
            _accumulate_expected_counts(
                counts.data,
                indices,
                indptr,
                tempered_mixtures,
                tempered_topics,
                document_sums,
                word_sums,
            )
            mixtures = _normalize_counts(document_sums * tempered_mixtures, axis=1)
            if update_topics:
                topics = _normalize_counts(word_sums * tempered_topics, axis=0)
        return mixtures.astype(float), topics.astype(float)


def _normalize_counts(counts: np.ndarray, axis: int) -> np.ndarray:
    """Turn `counts` into strictly positive probabilities along `axis`, in place."""
    counts += _MIN_PROBABILITY
    counts /= counts.sum(axis=axis, keepdims=True)
    return np.maximum(counts, _MIN_PROBABILITY, out=counts)


@jit
def _accumulate_expected_counts(
    counts: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    mixtures: np.ndarray,
    topics: np.ndarray,
    document_sums: np.ndarray,
    word_sums: np.ndarray,
) -> None:
    """Run the E step over the nonzero counts of a CSR matrix.

    The expected counts are ``document_sums * mixtures`` and ``word_sums * topics``. The caller
    applies those factors, so the posterior over topics is never stored. The topic is the last axis
    of every table, so the inner loops are contiguous and vectorized.
    """
    for d in range(len(mixtures)):
        for entry in range(indptr[d], indptr[d + 1]):
            w = indices[entry]
            probability = np.float32(0)
            for z in range(topics.shape[1]):
                probability += mixtures[d, z] * topics[w, z]
            ratio = counts[entry] / probability
            for z in range(topics.shape[1]):
                document_sums[d, z] += ratio * topics[w, z]
            for z in range(topics.shape[1]):
                word_sums[w, z] += ratio * mixtures[d, z]
