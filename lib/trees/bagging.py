"""Bootstrap aggregating (bagging) and the random subspace method."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lib._random import Seed
from lib._validation.parameters import check_flag
from lib.trees._averaging import (
    AveragingClassifierMixin,
    AveragingRegressorMixin,
    BaseAveragingEnsemble,
)
from lib.trees._parameters import count_features
from lib.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor


class BaseBagging(BaseAveragingEnsemble):
    """An ensemble of any estimator, in which each may read its own subset of the features."""

    max_features: int | float | str | None
    bootstrap_features: bool

    def _draw_features(self, seed: int) -> np.ndarray | None:
        n_features = self.n_features_in_
        count = count_features(self.max_features, n_features)
        if check_flag("bootstrap_features", self.bootstrap_features):
            return np.random.default_rng(seed).integers(n_features, size=count)
        if count < n_features:
            return np.random.default_rng(seed).permutation(n_features)[:count]
        return None

    def _store_features(self, previous_count: int, seeds: list[int]) -> None:
        previous = self.estimators_features_[:previous_count] if previous_count else []
        all_features = np.arange(self.n_features_in_)
        self.estimators_features_: list[np.ndarray] = previous + [
            all_features if features is None else features
            for features in map(self._draw_features, seeds)
        ]

    def _pair_with_features(self) -> list[tuple[Any, np.ndarray | None]]:
        pairs = super()._pair_with_features()
        all_features = np.arange(self.n_features_in_)
        subsets = [
            None if np.array_equal(features, all_features) else features
            for features in self.estimators_features_
        ]
        if all(features is None for features in subsets):
            return pairs
        if len(subsets) != len(pairs):
            raise ValueError(
                f"estimators_features_ has {len(subsets)} entries, but estimators_ has {len(pairs)}"
            )
        return list(zip(self.estimators_, subsets, strict=True))


class BaggingClassifier(AveragingClassifierMixin, BaseBagging):
    """Bagging of any classifier, and the random subspace method.

    Parameters
    ----------
    estimator : classifier, optional
        By default a full `DecisionTreeClassifier`. Its ``categorical_features`` is respected.
        It gets a plain matrix, so put any step that needs column names before the ensemble.
    n_estimators : int
        The size of the ensemble.
    max_samples : int, float or None
        How many samples each estimator draws: a count, a fraction, or None for all.
    max_features : int, float, "sqrt", "log2" or None
        How many features each estimator gets, drawn once for the whole estimator.
    bootstrap, bootstrap_features : bool
        Whether the samples, and the features, are drawn with replacement.
    voting : {"soft", "hard"}
        Average the estimators' probabilities, or count their predictions as the paper does.
    oob_score : bool or callable
        Whether to score each training sample with the estimators that did not draw it. A callable
        ``metric(y_true, y_pred)`` replaces accuracy, and gets classes as indices.
    warm_start : bool
        Whether `fit` keeps the existing estimators and adds to them, up to `n_estimators`.
    n_jobs : int or None
        Threads; -1 uses every core. The result does not depend on it.
    random_state : int, Generator or None
        Seeds the draws, and the estimators.
    verbose : int
        If positive, show a progress bar.

    Attributes
    ----------
    estimators_ : list of classifiers
        Estimator ``i`` predicts indices into `classes_` from ``X[:, estimators_features_[i]]``. If
        its draw held one class and `estimator` is not one of this package's trees, it is a
        ``DummyClassifier``.
    estimators_features_ : list of ndarray
        The features of each estimator.
    oob_score_ : float
        The out-of-bag accuracy.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        The out-of-bag probabilities.

    References
    ----------
    Breiman (1996). Bagging predictors.

    Ho (1998). The random subspace method for constructing decision forests.

    Examples
    --------
    >>> from lib.datasets import make_waveform
    >>> bagged = BaggingClassifier(n_estimators=50, random_state=0).fit(*make_waveform(300, 0))
    >>> bagged.score(*make_waveform(1500, 1)) > 0.75
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: int | float | None = None,
        max_features: int | float | str | None = None,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        voting: str = "soft",
        oob_score: bool | Callable[..., float] = False,
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.voting = voting
        self.oob_score = oob_score
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _get_base_estimator(self) -> Any:
        return DecisionTreeClassifier() if self.estimator is None else self.estimator


class BaggingRegressor(AveragingRegressorMixin, BaseBagging):
    """Bagging of any regressor.

    Parameters
    ----------
    estimator : regressor, optional
        By default a full `DecisionTreeRegressor`.
    n_estimators, max_samples, max_features, bootstrap, bootstrap_features
        See `BaggingClassifier`.
    oob_score, warm_start, n_jobs, random_state, verbose
        See `BaggingClassifier`. The out-of-bag score is R².

    Attributes
    ----------
    estimators_, estimators_features_, oob_score_
        See `BaggingClassifier`.
    oob_prediction_ : ndarray of shape (n_samples,)
        The out-of-bag predictions.

    References
    ----------
    Breiman (1996). Bagging predictors.

    Examples
    --------
    >>> from lib.datasets import make_friedman
    >>> bagged = BaggingRegressor(random_state=0).fit(*make_friedman(1, 500, 0))
    >>> bagged.score(*make_friedman(1, 500, 1)) > 0.6
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: int | float | None = None,
        max_features: int | float | str | None = None,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool | Callable[..., float] = False,
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _get_base_estimator(self) -> Any:
        return DecisionTreeRegressor() if self.estimator is None else self.estimator
