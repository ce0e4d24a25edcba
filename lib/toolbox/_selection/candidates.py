"""The candidates of the bake-off: each method's hyperparameter settings, sized to the table."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from lib.toolbox._selection import learners
from lib.toolbox._selection.learners import FittedLearner, TrainingSet

BASELINE = "baseline"
BLEND = "blend"
BOOSTING = "gradient boosting"
#: The slowest come first, so that no core is idle at the end of a fold.
METHODS = (
    BOOSTING,
    "network",
    "random forest",
    "extra trees",
    "AdaBoost",
    "SVM",
    "linear",
    "neighbours",
    "tree",
    "naive Bayes",
)
_MAX_ROWS = {"SVM": 10_000, "neighbours": 100_000}
# Depth, learning rate, trees, and the fractions of the features and of the rows.
_BOOSTING_SHAPES = [(6, 0.04, 384, 0.3, 0.7), (4, 0.06, 512, 0.7, 0.7), (2, 0.15, 512, 0.5, 0.5)]
_CLASSIFIERS_ONLY = ("naive Bayes", "AdaBoost")


class Candidate(NamedTuple):
    """One training run of a method, which yields one setting for each of `values`."""

    method: str
    label: str  # a format string for a value
    values: Sequence[Any]
    fit_learner: Callable[..., FittedLearner]
    options: dict[str, Any]

    def fit(self, data: TrainingSet) -> FittedLearner:
        """Train on `data`."""
        return self.fit_learner(data, self.values, **self.options)


def find_skipped_methods(methods: Collection[str], n_rows: int, n_classes: int) -> dict[str, str]:
    """Return the reason for each of `methods` that cannot run on this table."""
    reasons = {
        method: f"its cost grows as the square of the rows, so it stops at {limit:,}"
        for method, limit in _MAX_ROWS.items()
        if n_rows > limit
    }
    if not n_classes:
        reasons |= dict.fromkeys(_CLASSIFIERS_ONLY, "it predicts only classes")
    return {method: reason for method, reason in reasons.items() if method in methods}


def build_candidates(
    methods: Collection[str], n_rows: int, n_classes: int, has_heavy_tails: bool
) -> list[Candidate]:
    """Return the candidates of `methods`."""
    candidates = [
        *_list_boosting_candidates(n_rows, n_classes),
        *_list_other_candidates(n_rows, n_classes, has_heavy_tails),
    ]
    return [candidate for candidate in candidates if candidate.method in methods]


def _list_boosting_candidates(n_rows: int, n_classes: int) -> Iterator[Candidate]:
    """Yield long runs of short steps. Choosing among their checkpoints is the early stopping."""
    n_scores = n_classes if n_classes > 2 else 1
    extra_depth = 2 if n_rows > 10_000 else 0
    for depth, learning_rate, n_trees, max_features, subsample in _BOOSTING_SHAPES:
        if depth == 2 and n_scores > 1:
            continue
        # Several classes need a tree each in every round, so they take fewer and longer steps.
        max_rounds = max(n_trees // n_scores, 32)
        if n_rows > 2000:
            max_rounds *= 2
        rounds = [max_rounds >> shift for shift in range(5, -1, -1)]
        options = {
            "learning_rate": min(learning_rate * n_scores, 0.2),
            "max_depth": depth + extra_depth,
            "min_samples_leaf": min(20, 3 + n_rows // 2000),
            "max_features": max_features,
            "subsample": subsample,
            "l2_regularization": 3,
            "max_bins": 64 if n_rows <= 10_000 else 255,
        }
        label = f"depth {depth + extra_depth}, {{}} rounds"
        yield Candidate(BOOSTING, label, rounds, learners.fit_gradient_boosting, options)


def _list_other_candidates(
    n_rows: int, n_classes: int, has_heavy_tails: bool
) -> Iterator[Candidate]:
    max_epochs = 20 if n_rows > 10_000 else 60
    epochs = [max_epochs // 10, max_epochs // 3, max_epochs]
    label = "64 hidden units, {} epochs"
    yield Candidate("network", label, epochs, learners.fit_network, {"n_hidden": 64})

    for method, family, max_features in [
        ("random forest", "RandomForest", "sqrt" if n_classes else 0.33),
        ("extra trees", "ExtraTrees", 0.5),
    ]:
        options = {
            "family": family,
            "n_estimators": 100,
            "max_features": max_features,
            "min_samples_leaf": 1 + n_rows // 25_000,  # bounds the memory that a forest takes
        }
        yield Candidate(method, "{} trees", [100], learners.fit_forest, options)

    depths = [4 if n_classes <= 2 else 8]
    yield Candidate(
        "AdaBoost", "depth {}, 60 rounds", depths, learners.fit_adaboost, {"n_rounds": 60}
    )

    for gamma, costs in [(0.2, [1, 10, 100]), (1, [1, 10]), (4, [3])]:
        label = f"relative gamma {gamma}, C = {{}}"
        yield Candidate("SVM", label, costs, learners.fit_svm, {"relative_gamma": gamma})

    strengths = [0.01, 0.1, 1, 10]
    yield Candidate("linear", "C = {}", strengths, learners.fit_linear, {"is_robust": False})
    if has_heavy_tails:
        label = "C = {}, heavy tails compressed"
        yield Candidate("linear", label, strengths, learners.fit_linear, {"is_robust": True})

    yield Candidate("neighbours", "{} neighbours", [3, 8, 20, 50], learners.fit_neighbors, {})

    for leaf_size in sorted({max(2, n_rows // 200), max(5, n_rows // 25)}):
        options = {"family": "DecisionTree", "min_samples_leaf": leaf_size, "max_bins": 255}
        yield Candidate(
            "tree", "leaves of {} rows or more", [leaf_size], learners.fit_forest, options
        )

    for n_bins in (4, 10):
        yield Candidate("naive Bayes", "{} bins", [n_bins], learners.fit_naive_bayes, {})
