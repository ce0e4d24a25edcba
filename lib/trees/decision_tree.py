"""Decision tree estimators. ID3, C4.5 and CART are settings of one algorithm."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._random import Seed, draw_seeds
from lib._validation.classes import check_classes
from lib._validation.encoding import FeatureEncoder
from lib._validation.estimators import check_sample_weight, reset_on_fit
from lib.trees import _impurity, _pruning
from lib.trees._inputs import allow_missing_and_sparse, encode_features, encode_training_set
from lib.trees._parameters import count_features
from lib.trees._probabilities import ProbabilisticClassifierMixin
from lib.trees._trainer import TreeTrainer
from lib.trees.tree import Tree


class BaseDecisionTree(BaseEstimator):
    """The base class of the classification tree and the regression tree."""

    _encoder: FeatureEncoder

    def __sklearn_tags__(self) -> Tags:
        return allow_missing_and_sparse(super().__sklearn_tags__())

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree, and prune it as `pruning` specifies.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training samples, which may have missing values.
        y : array-like of shape (n_samples,)
            The class labels or the targets.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. By default, all are equal.

        Returns
        -------
        self
        """
        if self.pruning == "whole-sample":
            raise ValueError(
                "pruning='whole-sample' is for the trees of an ensemble that resamples"
            )
        data = encode_training_set(self, X, y, sample_weight, self.categorical_features)
        with parallel.threads(self.n_jobs) as run:
            trainer = TreeTrainer(self, data, run, shuffle_features=False)
            (seed,) = draw_seeds(self.random_state, 1)
            self.tree_ = trainer.fit_tree(data.weights, seed, run=run)
        self.max_features_ = count_features(self.max_features, self.n_features_in_)
        return self

    def _copy_with_encoding(self, ensemble: Any, classes: np.ndarray) -> Self:
        """Return a copy with the fitted attributes for `ensemble`'s input, but no `tree_`."""
        template = type(self)(**self.get_params(deep=False))
        template._encoder = ensemble._encoder
        template.n_outputs_ = 1
        template.n_features_in_ = ensemble.n_features_in_
        template.max_features_ = count_features(self.max_features, ensemble.n_features_in_)
        if hasattr(ensemble, "feature_names_in_"):
            template.feature_names_in_ = ensemble.feature_names_in_
        if len(classes):
            template.classes_ = classes
            template.n_classes_ = len(classes)
        return template

    def _copy_with_tree(self, tree: Tree, features: np.ndarray | None = None) -> Self:
        """Return a copy that holds `tree`. Given `features`, it reads ``X[:, features]``."""
        fitted = object.__new__(type(self))  # `clone` costs more than growing a stump
        fitted.__dict__.update(vars(self), tree_=tree)
        if features is None:
            return fitted
        fitted.tree_ = tree._renumber_features(features)
        fitted.n_features_in_ = len(features)
        fitted.max_features_ = count_features(self.max_features, len(features))
        encoder = copy.copy(self._encoder)
        encoder.is_categorical = encoder.is_categorical[features]
        encoder.categories = {
            index: encoder.categories[features[index]]
            for index in np.flatnonzero(encoder.is_categorical).tolist()
        }
        fitted._encoder = encoder
        if hasattr(self, "feature_names_in_"):
            fitted.feature_names_in_ = self.feature_names_in_[features]
        return fitted

    def apply(self, X: Any) -> np.ndarray:
        """Return the index of each sample's leaf.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = encode_features(self, X)
        return self.tree_._find_leaves(X).astype(np.intp)

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """Return an indicator of the nodes that each sample passes.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        sparse matrix of shape (n_samples, n_nodes)
        """
        X = encode_features(self, X)
        return self.tree_._find_paths(X)

    def get_depth(self) -> int:
        """Return the length of the longest path from the root to a leaf.

        Returns
        -------
        int
        """
        check_is_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves.

        Returns
        -------
        int
        """
        check_is_fitted(self)
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's fraction of the impurity that the splits remove."""
        check_is_fitted(self)
        decreases = _impurity.sum_impurity_decreases(
            self.tree_, self.criterion, self.n_features_in_
        )
        return _impurity.normalize_importances(decreases)

    def cost_complexity_pruning_path(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """Fit a copy with ``ccp_alpha=0``, and return its pruning sequence.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training samples, which may have missing values.
        y : array-like of shape (n_samples,)
            The class labels or the targets.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. By default, all are equal.

        Returns
        -------
        Bunch
            ``ccp_alphas`` is the copy's `pruning_path`. ``impurities`` is the total impurity of
            the leaves that remain at each of those values.
        """
        fitted = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        tree = fitted.tree_
        alphas = fitted.pruning_path()
        if tree.is_regression:
            weights = check_sample_weight(sample_weight, len(np.ravel(y)))
            impurity = np.average((np.ravel(y) - fitted.predict(X)) ** 2, weights=weights)
        else:
            impurity = _impurity.compute_risks(tree, self.criterion)[tree.is_leaf].sum()
        # At each alpha, the impurity rises by alpha for each leaf that is lost.
        is_split = ~tree.is_leaf
        effective_alphas = _pruning.compute_effective_alphas(tree, self.criterion)
        steps = alphas.searchsorted(effective_alphas[is_split])
        lost_leaves = np.bincount(steps, tree.nodes["n_children"][is_split] - 1, len(alphas))
        return Bunch(ccp_alphas=alphas, impurities=impurity + np.cumsum(alphas * lost_leaves))

    def pruning_path(self) -> np.ndarray:
        """Return the values of `ccp_alpha` at which this tree would lose some of its splits.

        Returns
        -------
        ndarray of shape (n_alphas,)
            In increasing order, from 0.
        """
        check_is_fitted(self)
        effective_alphas = _pruning.compute_effective_alphas(self.tree_, self.criterion)
        return _pruning.list_path_alphas(effective_alphas)

    def question(self, node: int) -> tuple[str, list[str]]:
        """Describe the split at a node.

        Missing values, and categories that never reached the node, take one of the branches too.

        Parameters
        ----------
        node : int
            An index into ``tree_.nodes`` that is not a leaf.

        Returns
        -------
        feature_name : str
            The feature that the node tests.
        conditions : list of str
            The condition that leads to each child.
        """
        check_is_fitted(self)
        if self.tree_.is_leaf[node]:
            raise ValueError(f"node {node} is a leaf")
        record = self.tree_.nodes[node]
        feature = int(record["feature"])
        threshold = float(record["threshold"])
        name = f"x{feature}"
        if hasattr(self, "feature_names_in_"):
            name = str(self.feature_names_in_[feature])
        categories = self._encoder.categories.get(feature)
        if threshold == np.inf:
            return name, ["is known", "is missing"]
        if categories is None:
            digits = 12 if abs(threshold) < 1e9 else 15  # Unix milliseconds have 13
            return name, [f"≤ {threshold:.{digits}g}", f"> {threshold:.{digits}g}"]
        # A feature of two categories is split by a threshold, and has no route.
        route = self.tree_._routes[record["route"] :] if record["route"] >= 0 else np.arange(2)
        conditions = []
        for child in range(record["n_children"]):
            labels = [str(label) for label in categories[route[: len(categories)] == child]]
            conditions.append(f"= {' or '.join(labels)}" if labels else "is missing")
        return name, conditions

    def rules(self) -> Iterator[tuple[list[str], Any]]:
        """Yield a rule for each leaf, in depth-first order.

        Yields
        ------
        conditions : list of str
            The conditions on the path from the root.
        prediction : object
            The leaf's class or value.
        """
        check_is_fitted(self)
        stack: list[tuple[int, list[str]]] = [(0, [])]
        while stack:
            node, path = stack.pop()
            children = self.tree_.children(node)
            if children:
                name, conditions = self.question(node)
                for child, condition in zip(children[::-1], conditions[::-1], strict=True):
                    stack.append((child, [*path, f"{name} {condition}"]))
            else:
                predictions = self.tree_._get_leaf_predictions(np.array([node]))
                yield path, self._decode_predictions(predictions).tolist()[0]

    def predict(self, X: Any) -> np.ndarray:
        """Predict the majority class, or the mean target, of each sample's leaf.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = encode_features(self, X)
        return self._decode_predictions(self.tree_._predict(X))

    def _decode_predictions(self, predictions: np.ndarray) -> np.ndarray:
        if self.tree_.is_regression:
            return predictions
        return check_classes(self.classes_, self.tree_.n_outputs)[predictions]


class DecisionTreeClassifier(ProbabilisticClassifierMixin, BaseDecisionTree):
    """A classification tree on numeric, categorical or sparse features, with missing values.

    The defaults grow a full CART tree. ID3 is ``criterion="entropy", multiway=True``. For a tree
    like C4.5's, use ``criterion="gain_ratio", multiway=True, pruning="pessimistic"``.

    Missing values go down the branch that suits them best in training, and to the heavier branch if
    there were none. An unseen category counts as missing. Of equally good splits the first wins,
    or inside an ensemble, a random one.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss", "gain_ratio"}
        "log_loss" is another name for "entropy". The gain ratio is chosen among the features whose
        best gain is at least average.
    class_weight : dict, "balanced" or None
        Multiplies each sample's weight. "balanced" is inversely proportional to a class's count.
    splitter : {"best", "random"}
        Try every cut of a feature, or one at random, as Extra-Trees do.
    multiway : bool
        Give each category a branch of its own. Otherwise categories are split into two subsets,
        exactly for two classes, and by ranking them on each class in turn for more.
    max_depth : int, optional
        The maximum distance from the root to a leaf.
    min_samples_split, min_samples_leaf : int or float
        The minimum size of a node that is split, and of a leaf: a count, or a fraction of the
        samples. A multiway split needs only two branches that are large enough.
    min_weight_fraction_leaf : float
        The minimum fraction of the total weight in a leaf.
    max_features : int, float, "sqrt", "log2" or None
        How many features to draw at each node. More are drawn if none of those can split it.
    n_best : int
        Choose at random among this many best splits, as Dietterich (2000) does.
    pruning : {None, "pessimistic", "cross-validation", "holdout", "whole-sample", "leaf-count"}
        "pessimistic" is C4.5's subtree replacement, and reads weights as sample counts. The rest
        choose from CART's cost-complexity sequence: by ten-fold cross-validation, on a tenth of
        the samples held out, or, inside an ensemble, on the training set before it was resampled.
        "leaf-count" prunes the full tree's weakest links until `max_leaf_nodes` leaves remain.
    confidence : float
        For pessimistic pruning; lower prunes more.
    ccp_alpha : float
        The complexity parameter: the cost of a leaf, in impurity.
    max_leaf_nodes : int, optional
        Grow best first, by decrease in impurity, to this many leaves. But see "leaf-count".
    min_impurity_decrease : float
        The minimum weighted decrease in impurity of a split.
    max_bins : int, optional
        Search each numeric feature in this many bins, then move the chosen cut to the best value
        in the two bins beside it. By default every value of every feature is searched.
    categorical_features : "from_dtype", "all", None, or column names, indices or a mask
        By default, the columns of a DataFrame that are not numeric. Each may have 255 categories.
    n_jobs : int or None
        Threads for a large tree; -1 uses every core. The result does not depend on it.
    random_state : int, Generator or None
        Seeds the draws of features, cuts and pruning folds.

    Attributes
    ----------
    tree_ : Tree
        The fitted structure.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    References
    ----------
    Quinlan (1986). Induction of decision trees.

    Examples
    --------
    >>> from lib.datasets import load_table
    >>> weather = load_table("weather")
    >>> id3 = DecisionTreeClassifier(criterion="entropy", multiway=True).fit(weather.X, weather.y)
    >>> next(id3.rules())
    (['outlook = overcast'], 'yes')
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        class_weight: Any = None,
        splitter: str = "best",
        multiway: bool = False,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        n_best: int = 1,
        pruning: str | None = None,
        confidence: float = 0.25,
        ccp_alpha: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.criterion = criterion
        self.class_weight = class_weight
        self.splitter = splitter
        self.multiway = multiway
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.n_best = n_best
        self.pruning = pruning
        self.confidence = confidence
        self.ccp_alpha = ccp_alpha
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's fraction of the training weight in each sample's leaf.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        leaves = self.apply(X)
        return self.tree_.values[leaves]


class DecisionTreeRegressor(RegressorMixin, BaseDecisionTree):
    """A regression tree on numeric, categorical or sparse features, with missing values.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse"}
        Both choose the same splits.
    splitter, multiway, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        See `DecisionTreeClassifier`.
    max_features, n_best, pruning, ccp_alpha, max_leaf_nodes, min_impurity_decrease, max_bins
        See `DecisionTreeClassifier`. There is no pessimistic pruning.
    categorical_features, n_jobs, random_state
        See `DecisionTreeClassifier`.

    Attributes
    ----------
    tree_ : Tree
        The fitted structure.

    Examples
    --------
    >>> DecisionTreeRegressor(max_depth=1).fit([[0], [1], [5]], [1, 2, 9]).predict([[2]]).tolist()
    [1.5]
    """

    class_weight = None

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        multiway: bool = False,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        n_best: int = 1,
        pruning: str | None = None,
        ccp_alpha: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.multiway = multiway
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.n_best = n_best
        self.pruning = pruning
        self.ccp_alpha = ccp_alpha
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
