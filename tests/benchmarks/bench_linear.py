"""The linear classifiers, fit plus predict, against each of scikit-learn's solvers that suits."""

from collections.abc import Iterator
from functools import partial

from sklearn import discriminant_analysis, linear_model, svm
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from lib.datasets import Split, load_usps
from lib.linear import LinearDiscriminantAnalysis, LinearSVC, LogisticRegression
from tests.benchmarks.bench_kernels import compute_test_error
from tests.benchmarks.bench_neighbors import split_table
from tests.benchmarks.classifiers import describe_table, generate_mixture, race_single_rows
from tests.benchmarks.timing import race

TITLE = "Linear classifiers"
# Rows, columns and classes.
MIXTURE_SHAPES = [
    (500, 20, 4),
    (10_000, 25, 4),
    (5_000, 600, 2),
    (100_000, 50, 2),
    (1_000_000, 20, 2),
]


def standardize_split(data: Split) -> Split:
    """The peer's default solver needs this, and ours does not."""
    scale = StandardScaler().fit(data.X_train.astype(float)).transform
    train, test = (scale(X.astype(float)) for X in (data.X_train, data.X_test))
    return Split(train, data.y_train, test, data.y_test)


def build_contests(data: Split) -> dict:
    """Return our estimator and its peers, for each method."""
    n_classes = len(set(data.y_train))
    discriminant = discriminant_analysis.LinearDiscriminantAnalysis
    logistic = partial(linear_model.LogisticRegression, max_iter=1000)
    solvers = ["lbfgs", "newton-cg"]
    if data.X_train.shape[1] * n_classes < 2000:  # its Hessian has this many rows
        solvers.append("newton-cholesky")
    logistic_peers = {f"scikit-learn, {solver}": logistic(solver=solver) for solver in solvers}
    if n_classes > 2:  # by default it then stops well short of our training loss
        logistic_peers["scikit-learn, lbfgs, tol=1e-5"] = logistic(tol=1e-5)
    return {
        "discriminant": (
            LinearDiscriminantAnalysis(),
            {f"scikit-learn, {solver}": discriminant(solver) for solver in ("svd", "lsqr")},
        ),
        "logistic": (LogisticRegression(), logistic_peers),
        "LinearSVC": (LinearSVC(), {"scikit-learn": svm.LinearSVC()}),
    }


def race_contests(name: str, data: Split) -> Iterator[dict]:
    for method, (model, peers) in build_contests(data).items():
        yield from race(
            f"{describe_table(name, data)}, {method}",
            partial(compute_test_error, model, data),
            {label: partial(compute_test_error, peer, data) for label, peer in peers.items()},
        )


def rows() -> Iterator[dict]:
    with threadpool_limits(1, "blas"):  # a second thread slows scikit-learn
        yield from race_contests(
            "German credit", standardize_split(split_table("german_credit", 700))
        )
        yield from race_contests("Letter", standardize_split(split_table("letter", 16_000)))
        yield from race_contests("USPS", standardize_split(load_usps()))
        for shape in MIXTURE_SHAPES:
            yield from race_contests("Mixture", standardize_split(generate_mixture(*shape)))
        data = generate_mixture(*MIXTURE_SHAPES[0])
        for method, (model, peers) in build_contests(data).items():
            yield from race_single_rows(
                f"{describe_table('Mixture', data)}, {method}", model, peers, data
            )
