import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import NMF

from lib.text import AspectModel

rng = np.random.default_rng(0)
TOPICS = np.kron(np.eye(3), np.full(5, 0.2))
X = rng.poisson(60 * rng.dirichlet([0.3] * 3, 90) @ TOPICS)


def test_fit_matches_kl_nmf_and_recovers_planted_topics():
    model = AspectModel(3, max_iter=150, random_state=0).fit(sparse.csr_array(X))
    peer = NMF(3, solver="mu", beta_loss="kullback-leibler", max_iter=500, random_state=0)
    fitted = peer.fit_transform(X) @ peer.components_ + 1e-12
    expected_log_loss = -np.sum(X * np.log(fitted / fitted.sum(axis=1, keepdims=True))) / X.sum()
    assert model.perplexity(X) == pytest.approx(np.exp(expected_log_loss), rel=2e-3)
    assert np.minimum(TOPICS[:, None], model.components_).sum(axis=2).max(axis=1).min() > 0.9
    assert np.allclose(model.transform(X), model.mixtures_, atol=0.01)


def test_tempered_iteration_matches_the_dense_formula():
    model = AspectModel(4, beta=0.7, max_iter=1, warm_start=True, random_state=0).fit(X).fit(X)
    q = (model.mixtures_[:, :, None] * model.components_) ** 0.7
    expected_counts = X[:, None] * q / q.sum(axis=1, keepdims=True)
    model.fit(X)
    assert np.allclose(
        model.mixtures_, expected_counts.sum(axis=2) / X.sum(axis=1)[:, None], atol=1e-5
    )
    assert np.allclose(
        model.components_.T,
        expected_counts.sum(axis=0).T / expected_counts.sum(axis=(0, 2)),
        atol=1e-5,
    )


def test_empty_documents_and_unused_words_give_finite_results():
    padded = np.pad(X, (0, 1))
    model = AspectModel(2, warm_start=True, random_state=0).fit(padded)
    assert model.mixtures_[-1] == pytest.approx(0.5) and np.isfinite(model.perplexity(padded + 1))
    with pytest.raises(ValueError, match="same documents"):
        model.fit(padded[1:])
    with pytest.raises(ValueError, match="some words"):
        model.perplexity(0 * padded)
    with pytest.raises(ValueError, match="scale it down"):
        model.transform(1e50 * padded)
