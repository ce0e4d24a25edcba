import numpy as np
import pytest
from sklearn import decomposition, manifold
from sklearn.datasets import make_s_curve

from lib.vision import Eigenfaces, isomap, locally_linear


def test_eigenfaces_and_their_density_match_scikit_learn():
    X = np.random.default_rng(0).normal(size=(30, 12)) * np.arange(1, 13)
    actual = Eigenfaces(4).fit(X)
    expected = decomposition.PCA(4).fit(X)
    assert np.allclose(np.abs(actual.transform(X + 1)), np.abs(expected.transform(X + 1)))
    assert np.allclose(actual.score_samples(X + 1), expected.score_samples(X + 1))
    assert np.allclose(actual.explained_variance_ratio_, expected.explained_variance_ratio_)


def test_full_rank_eigenfaces_reconstruct_the_training_images():
    X = np.random.default_rng(1).random((5, 300))
    model = Eigenfaces(50).fit(X)
    assert len(model.components_) == 4
    assert np.allclose(model.inverse_transform(model.transform(X)), X)
    with pytest.raises(ValueError, match="2 coordinates, for 4 eigenfaces"):
        model.inverse_transform([[1, 2]])
    with pytest.raises(ValueError, match="all the same"):
        model.fit(np.ones((3, 9)))


@pytest.mark.parametrize(
    ("embed", "peer"),
    [(isomap, manifold.Isomap), (locally_linear, manifold.LocallyLinearEmbedding)],
)
def test_embeddings_match_scikit_learn(embed, peer):
    X = make_s_curve(150, random_state=0)[0]
    expected = peer(n_neighbors=9, eigen_solver="dense").fit_transform(X)
    assert np.allclose(np.abs(embed(X, 9)), np.abs(expected), atol=1e-4)
    with pytest.raises(ValueError, match="2 connected components"):
        embed(np.vstack([X, X + 99]), 9)
