"""Text and ratings.

Errors are test error, log-loss over that of no model, RMSE over 5 stars, or choices missed.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import surprise
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from sklearn import svm
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from threadpoolctl import threadpool_limits

from lib.datasets import load_movielens, load_reuters, make_ratings
from lib.linear import LinearSVC
from lib.recommend import Factorization, PreferenceFactorization
from lib.text import AspectModel
from tests.benchmarks.timing import race

TITLE = "Text and ratings"


def evaluate_classifier(model, X, Y, is_train):
    train = X[is_train]
    test = X[~is_train]
    return np.mean([model.fit(train, y[is_train]).predict(test) != y[~is_train] for y in Y])


def compute_log_loss(counts, mixtures, topics):
    subset = counts[::20]
    fitted = mixtures[::20] @ topics + 1e-12
    log_probabilities = np.log(fitted / fitted.sum(axis=1, keepdims=True))
    return -subset.multiply(log_probabilities).sum() / subset.sum() / np.log(counts.shape[1])


def evaluate_plsa(counts, k):
    model = AspectModel(k, max_iter=20, random_state=0).fit(counts)
    return compute_log_loss(counts, model.mixtures_, model.components_)


def evaluate_nmf(counts, k):
    model = NMF(k, init="random", solver="mu", beta_loss=1, max_iter=20, tol=0, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return compute_log_loss(counts, model.fit_transform(counts), model.components_)


def evaluate_sgd(X, y):
    model = Factorization(100, max_iter=20, learning_rate=0.005, penalty=0.02, random_state=0)
    return np.std(model.fit(X[2000:], y[2000:]).predict(X[:2000]) - y[:2000]) / 5


def evaluate_surprise_sgd(trainset, X, y):
    model = surprise.SVD(random_state=0).fit(trainset)
    return np.std([model.predict(*pair).est for pair in X[:2000].tolist()] - y[:2000]) / 5


def compute_miss_rate(P, Q, users, items):
    """Return the fraction of held-out pairs that rank below the median of every tenth item."""
    with threadpool_limits(1, "blas"):
        medians = np.median(P[users] @ Q[::10].T, axis=1)
    return np.mean(np.vecdot(P[users], Q[items]) < medians)


def evaluate_als(X):
    model = PreferenceFactorization(64, random_state=0).fit(X[2000:], np.full(len(X) - 2000, 3))
    held_out = model.users_.get_indexer(X[:2000, 0]), model.items_.get_indexer(X[:2000, 1])
    return compute_miss_rate(model.user_factors_, model.item_factors_, *held_out)


def evaluate_implicit_als(X):
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(64, regularization=10, iterations=15, random_state=0)
        table = sparse.csr_matrix((np.full(len(X) - 2000, 3.0), X[2000:].T), X.max(axis=0) + 1)
        model.fit(table, show_progress=False)
        return compute_miss_rate(model.user_factors, model.item_factors, *X[:2000].T)


def rows() -> Iterator[dict]:
    stories = load_reuters()
    counts = CountVectorizer(stop_words="english", min_df=3).fit_transform(stories.text)
    X = TfidfTransformer().fit_transform(counts)
    is_train = (stories.split == "train").to_numpy()
    names = stories.topics.explode().value_counts().index[:10]
    Y = np.array([[name in topics for topics in stories.topics] for name in names])
    peers = {
        "LinearSVC": svm.LinearSVC(),
        "LinearSVC, hinge": svm.LinearSVC(loss="hinge", tol=0.01),
    }
    yield from race(
        "Linear SVMs, ten Reuters topics",
        partial(evaluate_classifier, LinearSVC(loss="hinge"), X, Y, is_train),
        {name: partial(evaluate_classifier, peer, X, Y, is_train) for name, peer in peers.items()},
    )
    for subset, k in ((counts[:500], 8), (counts, 32)):
        yield from race(
            f"Aspect model, {subset.shape[0]:,} stories, {k} topics",
            partial(evaluate_plsa, subset, k),
            {"scikit-learn NMF": partial(evaluate_nmf, subset.astype(np.float32), k)},
            rounds=2,
        )
    real = load_movielens()[0].sample(frac=1, random_state=0)
    pairs = np.column_stack([real.user.factorize()[0], real.movie.factorize()[0]])
    for name, (X, y) in {
        "MovieLens": (pairs, real.rating.to_numpy()),
        "a million generated": make_ratings(10**6, 10_000, 3000, 0),
    }.items():
        table = pd.DataFrame(X[2000:]).assign(rating=y[2000:])
        reader = surprise.Reader(rating_scale=(y.min(), y.max()))
        trainset = surprise.Dataset.load_from_df(table, reader).build_full_trainset()
        peer = {"Surprise": partial(evaluate_surprise_sgd, trainset, X, y)}
        yield from race(f"Factors by SGD, {name}", partial(evaluate_sgd, X, y), peer, rounds=2)
        X = pd.DataFrame(X).drop_duplicates().to_numpy()
        peer = {"implicit": partial(evaluate_implicit_als, X)}
        yield from race(f"Factors of choices, {name}", partial(evaluate_als, X), peer, rounds=2)
