"""The book's learners behind one interface. Each function returns a `FittedLearner`."""

import copy
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from lib import trees
from lib.bayes import NaiveBayesClassifier
from lib.kernels import SVC, Kernel
from lib.linear import LogisticRegression
from lib.networks import Dense, Sequential, train
from lib.toolbox._selection import predictors
from lib.toolbox._selection.predictors import Predictor
from lib.toolbox._selection.preprocessing import MAX_NARROW_LEVELS, Views

_N_LANDMARKS = 800
_MAX_SPLIT_FEATURES = 100
_BOTH_SIGNS = np.array([-0.5, 0.5])  # spreads one log odds over two classes


class TrainingSet(NamedTuple):
    """Rows to learn from. `y` numbers the classes present, or is standardized if there are none."""

    views: Views
    y: np.ndarray
    weights: np.ndarray  # with mean 1
    n_classes: int
    seed: int

    @property
    def sample_weight(self) -> np.ndarray | None:
        """The weights, or None if they are equal, which lets a learner take its fast path."""
        return self.weights if np.ptp(self.weights) else None


class FittedLearner(NamedTuple):
    """One training run, from which several hyperparameter settings may be read."""

    #: Returns the scores of every setting, with shape (n_settings, n_rows, n_outputs).
    predict_scores: Callable[[Views], np.ndarray]
    #: Returns one setting, by its index, as plain arrays.
    export_predictor: Callable[[int], Predictor]


def _wrap_predictors(settings: Sequence[Predictor]) -> FittedLearner:
    return FittedLearner(
        lambda views: np.array([predictor.predict_scores(views) for predictor in settings]),
        settings.__getitem__,
    )


def _spread_binary(scores: np.ndarray, n_classes: int) -> np.ndarray:
    """Return `scores` with a last axis that has one entry for each class."""
    return scores * _BOTH_SIGNS if n_classes == 2 else scores


def fit_linear(data: TrainingSet, costs: Sequence[float], is_robust: bool) -> FittedLearner:
    """Fit logistic or ridge regression at each inverse regularization strength."""
    X = data.views.robust if is_robust else data.views.standard
    solutions = []
    if data.n_classes:
        for C in costs:
            model = LogisticRegression(C=C, tol=0.01).fit(X, data.y, data.sample_weight)
            parameters = (model.coef_.T, model.intercept_)
            solutions.append([_spread_binary(array, data.n_classes) for array in parameters])
    else:
        mean = data.weights @ X / len(X)
        for coefficients in solve_ridge_path(X - mean, data, np.eye(X.shape[1]), costs):
            solutions.append([coefficients, -mean @ coefficients])
    return _wrap_predictors([predictors.LinearPredictor(is_robust, *pair) for pair in solutions])


def solve_ridge_path(
    X: np.ndarray, data: TrainingSet, penalty: np.ndarray, costs: Sequence[float]
) -> list[np.ndarray]:
    """Return for each C the column w that minimizes ``C |X w - y|² + w' penalty w``."""
    weighted = X if data.sample_weight is None else X * data.weights[:, None]
    gram = weighted.T @ X
    gram[np.diag_indices_from(gram)] += 1e-10 * (1 + gram.diagonal().max())  # columns may repeat
    moments = weighted.T @ data.y[:, None]
    factors = (linalg.cho_factor(gram + penalty / C, check_finite=False) for C in costs)
    return [linalg.cho_solve(factor, moments) for factor in factors]


def fit_svm(data: TrainingSet, costs: Sequence[float], relative_gamma: float) -> FittedLearner:
    """Fit Gaussian-kernel machines. For regression they are least-squares ones on landmarks."""
    X = data.views.robust
    gamma = float(relative_gamma / (X.var(axis=0).sum() or 1))
    if not data.n_classes:
        landmarks = np.random.default_rng(data.seed).permutation(len(X))[:_N_LANDMARKS]
        kernel = Kernel("rbf", gamma=gamma)
        K = kernel(X, X[landmarks])
        path = solve_ridge_path(K, data, K[landmarks], costs)
        return FittedLearner(
            lambda views: kernel(views.robust, X[landmarks]) @ np.array(path),
            lambda index: predictors.KernelPredictor(gamma, X[landmarks], path[index], np.zeros(1)),
        )
    models = [SVC(C=C, gamma=gamma, tol=0.03).fit(X, data.y, data.sample_weight) for C in costs]

    def predict_scores(views: Views) -> np.ndarray:
        margins = np.array([model.decision_function(views.robust) for model in models])
        return _spread_binary(np.atleast_3d(margins), data.n_classes)

    def export_predictor(index: int) -> Predictor:
        model = models[index]
        coefficients = _spread_binary(model.dual_coef_.T, data.n_classes)
        intercepts = _spread_binary(model.intercept_, data.n_classes)
        return predictors.KernelPredictor(gamma, X[model.support_], coefficients, intercepts)

    return FittedLearner(predict_scores, export_predictor)


def fit_network(data: TrainingSet, epochs: Sequence[int], n_hidden: int) -> FittedLearner:
    """Fit one hidden layer, with weight decay, and keep it after each number of `epochs`."""
    X = data.views.robust
    targets = np.eye(data.n_classes)[data.y] if data.n_classes else data.y[:, None]
    layers = [Dense(n_hidden), Dense(targets.shape[1], "identity")]
    network = Sequential(X.shape[1], layers, init="root_fan_in", random_state=data.seed)
    peak_rate = (0.05 if data.n_classes else 0.01) / max(1, X.var(axis=0).sum() / 30) ** 0.5
    schedule = np.linspace(1, 0.05, max(epochs))
    losses = train(
        network,
        X,
        targets,
        n_epochs=len(schedule),
        learning_rate=(peak_rate * schedule).tolist(),
        momentum=0.9,
        batch_size=32,
        shuffle=True,
        loss="log_loss" if data.n_classes else "squared_error",
        # A few heavy samples would otherwise make single steps diverge.
        sample_weight=None if data.sample_weight is None else data.weights.clip(max=10),
        random_state=data.seed,
    )
    checkpoints = []
    for epoch, _ in enumerate(losses, 1):
        if epoch in epochs:
            weights = [matrix.astype(np.float64) for matrix in network.weights]
            biases = [vector.astype(np.float64) for vector in network.biases]
            checkpoints.append(predictors.NetworkPredictor(weights, biases))
        network.parameters *= 1 - 0.02 * schedule[epoch - 1]
    return _wrap_predictors(checkpoints)


def fit_neighbors(data: TrainingSet, counts: Sequence[int]) -> FittedLearner:
    """Index the rows. One search serves every neighbor count."""
    predictor = predictors.NeighborsPredictor(
        max(counts), data.views.robust, data.y, data.weights, data.n_classes
    )

    def predict_scores(views: Views) -> np.ndarray:
        distances, indices = predictor.find_neighbors(views, max(counts))
        return np.array(
            [predictor.average_targets(distances[:, :k], indices[:, :k]) for k in counts]
        )

    return FittedLearner(
        predict_scores, lambda index: replace(predictor, n_neighbors=counts[index])
    )


def fit_naive_bayes(data: TrainingSet, bin_counts: Sequence[int]) -> FittedLearner:
    """Fit naive Bayes to quantile bins of the numbers, and to the narrow categories' levels."""
    X = data.views.ordinal
    (n_bins,) = bin_counts
    n_numbers = len(data.views.preprocessor.medians)
    edges = np.full((X.shape[1], MAX_NARROW_LEVELS + 1), np.inf)
    edges[n_numbers:, :-1] = np.arange(MAX_NARROW_LEVELS) + 0.5
    numbers = np.sort(X[:, :n_numbers], axis=0)  # NaN sorts last
    positions = np.outer(np.arange(1, n_bins), (~np.isnan(numbers)).sum(axis=0)) // n_bins
    edges[:n_numbers, : n_bins - 1] = np.take_along_axis(numbers, positions, axis=0).T
    model = NaiveBayesClassifier(categorical_features="all")
    model.fit(predictors.find_bins(X, edges), data.y, data.sample_weight)

    def predict_scores(views: Views) -> np.ndarray:
        probabilities = model.predict_proba(predictors.find_bins(views.ordinal, edges))
        return predictors.compute_naive_bayes_scores(probabilities)[None]

    def export_predictor(_: int) -> Predictor:
        # The model skips missing values, so a row with one value reads out that value's term.
        log_priors = np.log(model.class_prior_)
        tables = np.zeros((X.shape[1], edges.shape[1] + 1, data.n_classes))
        probes = np.full((X.shape[1], X.shape[1]), np.nan)
        for bin_index in np.unique(predictors.find_bins(X, edges)):
            np.fill_diagonal(probes, bin_index)
            tables[:, bin_index] = model.predict_log_proba(probes) - log_priors
        return predictors.NaiveBayesPredictor(edges, tables, log_priors)

    return FittedLearner(predict_scores, export_predictor)


def _limit_feature_fraction(fraction: float, data: TrainingSet) -> float:
    """Return `fraction`, lowered in a very wide table so that a split's cost stays bounded."""
    return min(fraction, _MAX_SPLIT_FEATURES / data.views.ordinal.shape[1])


def _fit_tree_estimator(data: TrainingSet, family: str, **options: Any) -> Any:
    """Fit the classifier or regressor of `lib.trees` whose name starts with `family`."""
    estimator_class = getattr(trees, family + ("Classifier" if data.n_classes else "Regressor"))
    if isinstance(options.get("max_features"), float):
        options["max_features"] = _limit_feature_fraction(options["max_features"], data)
    estimator = estimator_class(random_state=data.seed, **options)
    return estimator.fit(data.views.ordinal, data.y, data.sample_weight)


def fit_forest(data: TrainingSet, _: Sequence[Any], family: str, **options: Any) -> FittedLearner:
    """Fit a forest, or a single tree."""
    if data.sample_weight is not None:  # a leaf of one row would ignore that row's weight
        options["min_samples_leaf"] = max(options.get("min_samples_leaf", 1), 5)
    model = _fit_tree_estimator(data, family, **options)
    floor = 0.02 / data.n_classes if data.n_classes else 0.0

    def predict_scores(views: Views) -> np.ndarray:
        if data.n_classes:
            return np.log(model.predict_proba(views.ordinal) + floor)[None]
        return model.predict(views.ordinal)[None, :, None]

    def export_predictor(_: int) -> Predictor:
        members = [member.tree_ for member in getattr(model, "estimators_", [model])]
        leaf_values = (tree.leaf_values / len(members) for tree in members)
        return predictors.join_trees(members, leaf_values, np.zeros(data.n_classes or 1), floor)

    return FittedLearner(predict_scores, export_predictor)


def fit_adaboost(data: TrainingSet, depths: Sequence[int], n_rounds: int) -> FittedLearner:
    """Fit AdaBoost. Its scores are the logarithms of the classes' fractions of the vote."""
    (depth,) = depths
    base_estimator = trees.DecisionTreeClassifier(
        max_depth=depth,
        min_samples_leaf=3,
        max_features=_limit_feature_fraction(0.3, data),
        max_bins=255,
    )
    try:
        model = _fit_tree_estimator(
            data, "AdaBoost", estimator=base_estimator, n_estimators=n_rounds
        )
    except ValueError:  # no tree beats random guessing, as when every column is constant
        return fit_forest(data, depths, "DecisionTree", max_depth=1)
    members = [member.tree_ for member in model.estimators_]
    vote_weights = model.estimator_weights_[: len(members)] / model.estimator_weights_.sum()
    one_hot = np.eye(data.n_classes)
    leaf_values = (
        weight * one_hot[tree.nodes["label"]]
        for weight, tree in zip(vote_weights, members, strict=True)
    )
    predictor = predictors.join_trees(members, leaf_values, np.zeros(data.n_classes), 0.05)
    return _wrap_predictors([predictor])


def fit_gradient_boosting(
    data: TrainingSet, rounds: Sequence[int], **options: Any
) -> FittedLearner:
    """Fit gradient boosting once, and read it after each number of `rounds`."""
    model = _fit_tree_estimator(data, "GradientBoosting", n_estimators=max(rounds), **options)

    def predict_increment(X: np.ndarray, start: int, stop: int) -> np.ndarray:
        # One call for many stages is several times as fast as staged prediction.
        part = copy.copy(model)
        part.estimators_ = model.estimators_[start:stop]
        part.baseline_ = model.baseline_ * (start == 0)
        return part.decision_function(X) if data.n_classes else part.predict(X)

    def predict_scores(views: Views) -> np.ndarray:
        ranges = itertools.pairwise([0, *rounds])
        scores = np.cumsum([predict_increment(views.ordinal, *pair) for pair in ranges], axis=0)
        return _spread_binary(np.atleast_3d(scores), data.n_classes)

    def export_predictor(index: int) -> Predictor:
        stages = model.estimators_[: rounds[index]]
        members = [member.tree_ for stage in stages for member in stage]
        steps = model.learning_rate * _spread_binary(np.eye(len(stages[0])), data.n_classes)
        leaf_values = (tree.leaf_values * steps[i % len(steps)] for i, tree in enumerate(members))
        baseline = _spread_binary(model.baseline_, data.n_classes)
        return predictors.join_trees(members, leaf_values, baseline, 0.0)

    return FittedLearner(predict_scores, export_predictor)
