import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from lib.linear import LinearSVC, transductive_svm

rng = np.random.default_rng(0)
X = sparse.random_array((200, 40), density=0.1, rng=rng, format="csr")
y = (X @ rng.normal(size=(40, 3)) + rng.normal(0, 0.3, (200, 3))).argmax(axis=1)


@pytest.mark.parametrize("C", [0.1, 5])
@pytest.mark.parametrize("labels", [y, y == 0], ids=["three", "two"])
def test_weights_match_liblinear(C, labels):
    actual = LinearSVC(C=C, loss="hinge", tol=1e-7).fit(X, labels)
    reference = svm.LinearSVC(C=C, loss="hinge", tol=1e-7, max_iter=10**6).fit(X.toarray(), labels)
    assert np.allclose(actual.coef_, reference.coef_, atol=1e-4)
    assert np.allclose(actual.intercept_, reference.intercept_, atol=1e-4)
    assert np.array_equal(actual.coef_, clone(actual).set_params(n_jobs=1).fit(X, labels).coef_)


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="scale X"):
        LinearSVC(max_iter=1).fit(X, y)


def test_transduction_follows_a_chain_of_shared_words():
    chain = np.eye(4, 5) + np.eye(4, 5, 1)
    documents = np.repeat(np.kron(np.eye(2), chain), 10, axis=0)
    scores = transductive_svm(documents[[0, 40]], [True, False], documents)
    assert np.array_equal(scores > 0, np.arange(80) < 40)


def test_transduction_rejects_one_class_and_mismatched_features():
    with pytest.raises(ValueError, match="both classes"):
        transductive_svm(X, y >= 0, X)
    with pytest.raises(ValueError, match="40 columns"):
        transductive_svm(X, y == 0, X[:, :5])
