"""Multi-label text categorization by naive Bayes and Rocchio. Sparse input stays sparse."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special
from sklearn.preprocessing import normalize
from sklearn.utils import check_array

from lib._numerics.conditioning import choose_unit
from lib._validation.arrays import canonicalize_sparse, check_binary
from lib._validation.parameters import check_number, check_option

# The first axis of the per-class counts: documents with the topic, and those without it.
_POSITIVE = 0
_NEGATIVE = 1


class LinearScorer(NamedTuple):
    """A linear model for each topic. Call it on word counts for their scores.

    Attributes
    ----------
    weights : ndarray of shape (n_words, n_topics)
        The weight of each word for each topic.
    biases : ndarray of shape (n_topics,)
        The intercept of each topic.
    binarize : bool
        Whether counts are replaced by indicators of presence.

    Examples
    --------
    >>> scorer = LinearScorer(weights=np.array([[2.0], [-1.0]]), biases=np.array([0.5]))
    >>> scorer([[3, 1]]).tolist()
    [[5.5]]
    """

    weights: np.ndarray
    biases: np.ndarray
    binarize: bool = False

    def __call__(self, X: Any) -> np.ndarray:
        """Score each document for each topic.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            The word counts.

        Returns
        -------
        ndarray of shape (n_documents, n_topics)
        """
        X = _check_counts(X)
        if X.shape[1] != len(self.weights):
            raise ValueError(f"X has {X.shape[1]} words, but the scorer has {len(self.weights)}")
        return (X.sign() if self.binarize else X) @ self.weights + self.biases


def word_bayes(
    X: Any, topics: ArrayLike, model: str = "multinomial", feature_mask: ArrayLike | None = None
) -> LinearScorer:
    """Fit one-versus-rest naive Bayes for each topic, with add-one smoothing.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_documents, n_words)
        The word counts.
    topics : array-like of bool, of shape (n_documents, n_topics)
        Whether each document has each topic.
    model : {"multinomial", "bernoulli"}, default="multinomial"
        The event model: a sequence of word draws, or the presence and absence of each word.
    feature_mask : array-like of bool, of shape (n_words, n_topics), optional
        The words that each topic may use.

    Returns
    -------
    LinearScorer
        Its scores are log-odds.

    Examples
    --------
    >>> scorer = word_bayes([[3, 0], [0, 3]], [[True], [False]])
    >>> np.exp(scorer([[1, 0], [0, 0]])).round(2).tolist()
    [[4.0], [1.0]]
    """
    binarize = check_option("model", model, ("multinomial", "bernoulli")) == "bernoulli"
    X = _check_counts(X)
    counts, class_sizes = _count_by_class(X.sign() if binarize else X, topics)
    if feature_mask is None:
        mask = np.ones(counts.shape[1:], bool)
    else:
        mask = check_binary("feature_mask", np.array(feature_mask))
    if mask.shape != counts.shape[1:]:
        raise ValueError(
            f"feature_mask has shape {mask.shape}, but (n_words, n_topics) is {counts.shape[1:]}"
        )
    biases = np.log((class_sizes[_POSITIVE] + 1) / (class_sizes[_NEGATIVE] + 1))[0]
    if binarize:
        presence = (counts + 1) / (class_sizes + 2)
        # The bias scores a document with every word absent, and each present word corrects it.
        class_weights = special.logit(presence)
        log_absence = np.log1p(-presence) * mask
        biases += (log_absence[_POSITIVE] - log_absence[_NEGATIVE]).sum(axis=0)
    else:
        totals = np.maximum(((counts + 1) * mask).sum(axis=1, keepdims=True), 1)
        class_weights = np.log((counts + 1) / totals)
    return LinearScorer(
        (class_weights[_POSITIVE] - class_weights[_NEGATIVE]) * mask, biases, binarize
    )


def rocchio(X: Any, topics: ArrayLike, negative_weight: float = 0.25) -> LinearScorer:
    """Fit a Rocchio classifier for each topic.

    The weights are the centroid of the topic's documents minus a multiple of the other documents'
    centroid, clipped at zero and scaled to unit length.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_documents, n_words)
        The word counts.
    topics : array-like of bool, of shape (n_documents, n_topics)
        Whether each document has each topic.
    negative_weight : float, default=0.25
        The multiple of the other documents' centroid.

    Returns
    -------
    LinearScorer
        For documents of unit length, its scores are cosines.
    """
    check_number("negative_weight", negative_weight, 0, closed=True)
    sums, class_sizes = _count_by_class(_check_counts(X), topics)
    positive, negative = sums / np.maximum(class_sizes, 1)
    weights = np.maximum(positive - negative_weight * negative, 0)
    # normalize leaves a column alone if its norm is below about 1e-15.
    weights = normalize(weights / choose_unit(weights.max(axis=0)), axis=0)
    return LinearScorer(weights, np.zeros(weights.shape[1]))


def word_information(X: Any, topics: ArrayLike) -> np.ndarray:
    """Compute the mutual information between each word's presence and each topic.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_documents, n_words)
        The word counts.
    topics : array-like of bool, of shape (n_documents, n_topics)
        Whether each document has each topic.

    Returns
    -------
    ndarray of shape (n_words, n_topics)
        The mutual information, in bits.
    """
    presence, class_sizes = _count_by_class(_check_counts(X).sign(), topics)
    joint = np.array([presence, class_sizes - presence]) / class_sizes.sum(axis=0)
    independent = joint.sum(axis=0, keepdims=True) * joint.sum(axis=1, keepdims=True)
    return special.rel_entr(joint, independent).sum(axis=(0, 1)) / np.log(2)


def break_even(scores: ArrayLike, topics: ArrayLike) -> np.ndarray:
    """Compute each topic's precision-recall break-even point.

    It is the precision among as many top-scoring documents as have the topic. Documents tied at the
    threshold share the remaining ranks equally.

    Parameters
    ----------
    scores : array-like of shape (n_documents, n_topics)
        The score of each document for each topic.
    topics : array-like of bool, of shape (n_documents, n_topics)
        Whether each document has each topic.

    Returns
    -------
    ndarray of shape (n_topics,)

    Examples
    --------
    >>> break_even([[0.9], [0.5], [0.5], [0.1]], [[1], [1], [0], [0]]).tolist()
    [0.75]
    """
    score_matrix = check_array(scores, input_name="scores")
    is_relevant = _check_topics(topics, len(score_matrix))
    n_relevant = is_relevant.sum(axis=0)
    if is_relevant.shape != score_matrix.shape or not n_relevant.all():
        raise ValueError(
            f"topics must have the shape of scores, {score_matrix.shape}, "
            f"and a document in every column"
        )
    threshold = np.sort(score_matrix, axis=0)[-n_relevant, np.arange(len(n_relevant))]
    is_above = score_matrix > threshold
    is_tied = score_matrix == threshold
    tie_fraction = (n_relevant - is_above.sum(axis=0)) / is_tied.sum(axis=0)
    retrieved = np.where(is_tied, tie_fraction, is_above)
    return (retrieved * is_relevant).sum(axis=0) / n_relevant


def _check_counts(X: Any) -> Any:
    X = check_array(X, accept_sparse="csr", dtype=float, ensure_non_negative=True, input_name="X")
    return canonicalize_sparse(sparse.csr_array(X))


def _check_topics(topics: ArrayLike, n_documents: int) -> np.ndarray:
    if np.ndim(topics) != 2 or np.shape(topics)[0] != n_documents:
        raise ValueError(
            f"topics must have shape ({n_documents}, n_topics), not {np.shape(topics)}"
        )
    dense = cast(Any, topics).toarray() if sparse.issparse(topics) else np.asarray(topics)
    return check_binary("topics", dense)


def _count_by_class(X: Any, topics: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return word totals (2, n_words, n_topics) and document counts (2, 1, n_topics)."""
    is_relevant = _check_topics(topics, X.shape[0])
    positive = (X.T @ sparse.csr_array(is_relevant, dtype=float)).toarray()
    class_sizes = is_relevant.sum(axis=0)
    negative = np.maximum(X.sum(axis=0)[:, None] - positive, 0)
    return np.array([positive, negative]), np.array([class_sizes, len(is_relevant) - class_sizes])[
        :, None
    ]
