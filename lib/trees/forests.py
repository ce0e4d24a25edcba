"""Random forests and Extra-Trees: ensembles of trees that choose among random splits."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from lib._random import Seed
from lib.trees._averaging import (
    AveragingClassifierMixin,
    AveragingRegressorMixin,
    BaseAveragingEnsemble,
)
from lib.trees._impurity import normalize_importances
from lib.trees._inputs import encode_features
from lib.trees.decision_tree import BaseDecisionTree, DecisionTreeClassifier, DecisionTreeRegressor


class BaseForest(BaseAveragingEnsemble):
    """An ensemble that passes its own parameters on to its trees."""

    _tree_class: type[BaseDecisionTree]
    _splitter: str

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's fraction of the decrease in impurity, averaged over the trees."""
        check_is_fitted(self)
        importances = [estimator.feature_importances_ for estimator in self.estimators_]
        return normalize_importances(np.sum(importances, axis=0))

    def apply(self, X: Any) -> np.ndarray:
        """Return the index of each sample's leaf in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators)
        """
        X = encode_features(self, X)
        leaves = [estimator.tree_._find_leaves(X) for estimator in self.estimators_]
        return np.array(leaves, np.intp).T

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Return an indicator of the nodes that each sample passes, in every tree.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        indicator : sparse matrix of shape (n_samples, n_nodes)
            The trees' indicators, side by side.
        offsets : ndarray of shape (n_estimators + 1,)
            The first column of each tree, and the total.
        """
        X = encode_features(self, X)
        paths = [estimator.tree_._find_paths(X) for estimator in self.estimators_]
        return sparse.hstack(paths, "csr"), np.cumsum([0] + [path.shape[1] for path in paths])

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.max_samples is not None and not self.bootstrap:
            raise ValueError("max_samples needs bootstrap=True")

    @classmethod
    @functools.cache  # every `predict` needs the tags, and reading two signatures takes 0.2 ms
    def _list_tree_parameters(cls) -> frozenset[str]:
        names = frozenset(cls._tree_class._get_param_names()) & frozenset(cls._get_param_names())
        return names - {"class_weight"}  # the forest applies it, before or after each draw

    def _get_base_estimator(self) -> BaseDecisionTree:
        parameters = {name: getattr(self, name) for name in self._list_tree_parameters()}
        return self._tree_class(splitter=self._splitter, **parameters)


class RandomForestClassifier(AveragingClassifierMixin, BaseForest):
    """A random forest: bagged trees that try `max_features` random features at each node.

    Parameters
    ----------
    n_estimators, bootstrap, max_samples, oob_score, warm_start, n_jobs, random_state, verbose
        See `BaggingClassifier`. `max_samples` needs ``bootstrap=True``.
    criterion, max_features, max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes
        See `DecisionTreeClassifier`.
    min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha, max_bins, categorical_features
        See `DecisionTreeClassifier`.
    class_weight : dict, "balanced", "balanced_subsample" or None
        Multiplies the sample weights before the bootstrap. "balanced_subsample" instead balances
        the classes within each tree's draw.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The fitted trees.
    oob_score_ : float
        The out-of-bag accuracy, if `oob_score` is set.

    References
    ----------
    Breiman (2001). Random forests.

    Examples
    --------
    >>> from lib.datasets import load_table
    >>> votes = load_table("house_votes")  # categorical, with missing values
    >>> forest = RandomForestClassifier(oob_score=True, random_state=0).fit(votes.X, votes.y)
    >>> forest.oob_score_ > 0.95
    True
    """

    _tree_class = DecisionTreeClassifier
    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        class_weight: Any = None,
        max_features: int | float | str | None = "sqrt",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        oob_score: bool | Callable[..., float] = False,
        max_bins: int | None = 255,
        categorical_features: Any = "from_dtype",
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.class_weight = class_weight
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose


class RandomForestRegressor(AveragingRegressorMixin, BaseForest):
    """A random forest of regression trees.

    Parameters
    ----------
    n_estimators, bootstrap, max_samples, oob_score, warm_start, n_jobs, random_state, verbose
        See `BaggingClassifier`. `max_samples` needs ``bootstrap=True``.
    criterion, max_features, max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes
        See `DecisionTreeRegressor`.
    min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha, max_bins, categorical_features
        See `DecisionTreeRegressor`.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The fitted trees.
    oob_score_ : float
        The out-of-bag R², if `oob_score` is set.

    References
    ----------
    Breiman (2001). Random forests.

    Examples
    --------
    >>> from lib.datasets import make_friedman
    >>> forest = RandomForestRegressor(30, random_state=0).fit(*make_friedman(1, 500, 0))
    >>> forest.score(*make_friedman(1, 500, 1)) > 0.6
    True
    """

    _tree_class = DecisionTreeRegressor
    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_features: int | float | str | None = 1.0,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        oob_score: bool | Callable[..., float] = False,
        max_bins: int | None = 255,
        categorical_features: Any = "from_dtype",
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose


class ExtraTreesClassifier(AveragingClassifierMixin, BaseForest):
    """Extremely randomized trees, which try one random cut of each feature that they draw.

    By default, each tree is fitted to every sample.

    Parameters
    ----------
    n_estimators, bootstrap, max_samples, oob_score, warm_start, n_jobs, random_state, verbose
        See `BaggingClassifier`. `max_samples` needs ``bootstrap=True``.
    criterion, max_features, max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes
        See `DecisionTreeClassifier`.
    min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha, max_bins, categorical_features
        See `DecisionTreeClassifier`.
    class_weight : dict, "balanced", "balanced_subsample" or None
        Multiplies the sample weights before the bootstrap. "balanced_subsample" instead balances
        the classes within each tree's draw.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The fitted trees.
    oob_score_ : float
        The out-of-bag accuracy, if `oob_score` is set.

    References
    ----------
    Geurts, Ernst and Wehenkel (2006). Extremely randomized trees.

    Examples
    --------
    >>> from lib.datasets import make_waveform
    >>> forest = ExtraTreesClassifier(random_state=0).fit(*make_waveform(300, 0))
    >>> forest.score(*make_waveform(1500, 1)) > 0.75
    True
    """

    _tree_class = DecisionTreeClassifier
    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        class_weight: Any = None,
        max_features: int | float | str | None = "sqrt",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = False,
        max_samples: int | float | None = None,
        oob_score: bool | Callable[..., float] = False,
        max_bins: int | None = 255,
        categorical_features: Any = "from_dtype",
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.class_weight = class_weight
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose


class ExtraTreesRegressor(AveragingRegressorMixin, BaseForest):
    """Extremely randomized regression trees.

    Parameters
    ----------
    n_estimators, bootstrap, max_samples, oob_score, warm_start, n_jobs, random_state, verbose
        See `BaggingClassifier`. `max_samples` needs ``bootstrap=True``.
    criterion, max_features, max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes
        See `DecisionTreeRegressor`.
    min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha, max_bins, categorical_features
        See `DecisionTreeRegressor`.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The fitted trees.
    oob_score_ : float
        The out-of-bag R², if `oob_score` is set.

    References
    ----------
    Geurts, Ernst and Wehenkel (2006). Extremely randomized trees.

    Examples
    --------
    >>> from lib.datasets import make_friedman
    >>> forest = ExtraTreesRegressor(30, random_state=0).fit(*make_friedman(1, 500, 0))
    >>> forest.score(*make_friedman(1, 500, 1)) > 0.6
    True
    """

    _tree_class = DecisionTreeRegressor
    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_features: int | float | str | None = 1.0,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = False,
        max_samples: int | float | None = None,
        oob_score: bool | Callable[..., float] = False,
        max_bins: int | None = 255,
        categorical_features: Any = "from_dtype",
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
