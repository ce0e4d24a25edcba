"""Rule covering, fit plus predict. The baseline is a tree, the usual way to get rules today."""

from collections.abc import Iterator
from functools import partial

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from lib.datasets import Split, load_table
from lib.symbolic import CoveringClassifier
from tests.benchmarks.bench_kernels import compute_test_error
from tests.benchmarks.classifiers import describe_table
from tests.benchmarks.timing import race

TITLE = "Rule covering"
TABLES = {
    "Mushrooms": "mushroom",
    "House votes": "house_votes",
    "Chess": "kr_vs_kp",
    "Vehicles": "vehicle",
}


def rows() -> Iterator[dict]:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (one_hot, make_column_selector(dtype_include="category")), remainder="passthrough"
    )
    tree = make_pipeline(encoder, DecisionTreeClassifier(min_samples_leaf=3, random_state=0))
    for label, name in TABLES.items():
        table = load_table(name)
        X_train, X_test, y_train, y_test = train_test_split(table.X, table.y, random_state=0)
        data = Split(X_train, y_train, X_test, y_test)
        yield from race(
            describe_table(label, data),
            partial(compute_test_error, CoveringClassifier(), data),
            {"scikit-learn's tree": partial(compute_test_error, tree, data)},
        )
