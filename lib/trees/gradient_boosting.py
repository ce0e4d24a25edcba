"""Gradient boosting estimators: each tree is one step of gradient descent in function space."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from lib._random import Seed
from lib._validation.classes import select_classes
from lib._validation.parameters import check_number, check_option
from lib.trees._boosting import losses
from lib.trees._boosting.stages import BaseGradientBoosting
from lib.trees._inputs import encode_features
from lib.trees._probabilities import ProbabilisticClassifierMixin


class GradientBoostingRegressor(RegressorMixin, BaseGradientBoosting):
    """Gradient boosting: each tree is fitted to the negative gradient of the loss.

    Parameters
    ----------
    n_estimators : int
        The number of stages.
    loss : {"squared_error", "absolute_error", "huber", "quantile"}
        The loss to minimize.
    alpha : float
        The quantile to predict, or for "huber" the quantile of the absolute residuals at which the
        loss becomes linear.
    learning_rate : float
        The fraction of each tree's step that is taken.
    subsample : float
        The fraction of the samples that each stage sees.
    max_leaf_nodes : int or None
        If given, a tree always makes the split of highest gain next, until it has this many leaves.
        `max_depth` still applies.
    l2_regularization : float
        The penalty on half the squared leaf values: it is added to each leaf's sum of weighted
        Hessians. With the absolute, Huber and quantile losses it affects only the choice of splits.
    n_iter_no_change, validation_fraction, tol
        Unless `n_iter_no_change` is None, hold out `validation_fraction` of the samples, and stop
        when their loss has not improved by `tol` in that many stages.
    warm_start : bool
        Whether `fit` keeps the existing stages and adds to them.
    n_jobs : int or None
        The number of threads, which does not affect the result. -1 uses every core.
    verbose : int
        If positive, show a progress bar.
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        See `DecisionTreeClassifier`.
    max_features, min_impurity_decrease, ccp_alpha, max_bins
        See `DecisionTreeClassifier`.
    categorical_features, random_state
        See `DecisionTreeClassifier`.

    Attributes
    ----------
    estimators_ : ndarray of DecisionTreeRegressor, of shape (n_stages, n_scores)
        The fitted trees.
    baseline_ : ndarray of shape (n_scores,)
        A score is this plus `learning_rate` times the sum of its trees' predictions.
    train_score_ : ndarray of shape (n_stages,)
        The loss after each stage, on the samples that it saw.

    References
    ----------
    Friedman (2001). Greedy function approximation: a gradient boosting machine.

    Examples
    --------
    >>> from lib.datasets import make_friedman
    >>> model = GradientBoostingRegressor(random_state=0).fit(*make_friedman(1, 500, 0))
    >>> model.score(*make_friedman(1, 500, 1)) > 0.8
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        loss: str = "squared_error",
        alpha: float = 0.9,
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        criterion: str = "squared_error",
        max_depth: int | None = 3,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        l2_regularization: float = 0.0,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-4,
        max_bins: int | None = 255,
        categorical_features: Any = "from_dtype",
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.loss = loss
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.l2_regularization = l2_regularization
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.tol = tol
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _build_loss(self) -> losses.Loss:
        alpha = check_number("alpha", self.alpha, 0, 1)
        choices = {
            "squared_error": losses.SquaredError(),
            "absolute_error": losses.QuantileLoss(0.5, scale=2),
            "huber": losses.HuberLoss(alpha),
            "quantile": losses.QuantileLoss(alpha),
        }
        return choices[check_option("loss", self.loss, choices)]

    def apply(self, X: Any) -> np.ndarray:
        """Return the index of each sample's leaf in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_stages)
        """
        return self._find_leaves(X)[:, :, 0]

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Iterate over `predict` after each stage.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        iterator of ndarray of shape (n_samples,)
        """
        return (scores[0].copy() for scores in self._iterate_scores(encode_features(self, X)))

    def predict(self, X: Any) -> np.ndarray:
        """Return the baseline plus every tree's step.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._compute_scores(encode_features(self, X))[0]


class GradientBoostingClassifier(ProbabilisticClassifierMixin, BaseGradientBoosting):
    """Gradient boosting with Newton steps, for classification.

    Each stage grows one tree for two classes, and otherwise one for each class. As in XGBoost and
    LightGBM, a tree weights each sample by the Hessian of its loss.

    Parameters
    ----------
    loss : {"log_loss", "exponential"}
        The loss to minimize. The exponential loss needs two classes.
    n_estimators, learning_rate, subsample, n_iter_no_change, validation_fraction, tol
        See `GradientBoostingRegressor`.
    max_leaf_nodes, l2_regularization, warm_start, n_jobs, verbose
        See `GradientBoostingRegressor`.
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        See `DecisionTreeRegressor`.
    max_features, min_impurity_decrease, ccp_alpha, max_bins
        See `DecisionTreeRegressor`.
    categorical_features, random_state
        See `DecisionTreeRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    estimators_, baseline_, train_score_
        See `GradientBoostingRegressor`.

    References
    ----------
    Friedman (2001). Greedy function approximation: a gradient boosting machine.

    Examples
    --------
    >>> from lib.datasets import make_twonorm
    >>> model = GradientBoostingClassifier(random_state=0).fit(*make_twonorm(300, 0))
    >>> model.score(*make_twonorm(1000, 1)) > 0.85
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        criterion: str = "squared_error",
        max_depth: int | None = 3,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        l2_regularization: float = 0.0,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-4,
        max_bins: int | None = 255,
        categorical_features: Any = "from_dtype",
        warm_start: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.loss = loss
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.l2_regularization = l2_regularization
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.tol = tol
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _build_loss(self) -> losses.Loss:
        choices = {"log_loss": losses.LogLoss(), "exponential": losses.ExponentialLoss()}
        return choices[check_option("loss", self.loss, choices)]

    def apply(self, X: Any) -> np.ndarray:
        """Return the index of each sample's leaf in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_stages, n_scores)
        """
        return self._find_leaves(X)

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Iterate over `decision_function` after each stage.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        iterator of ndarray of shape (n_samples,) or (n_samples, n_classes)
        """
        return map(_format_scores, self._iterate_scores(encode_features(self, X)))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Iterate over `predict_proba` after each stage.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        iterator of ndarray of shape (n_samples, n_classes)
        """
        staged_scores = self._iterate_scores(encode_features(self, X))
        return (self._loss.compute_probabilities(scores).T for scores in staged_scores)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Iterate over `predict` after each stage.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        iterator of ndarray of shape (n_samples,)
        """
        return (
            select_classes(self.classes_, probabilities)
            for probabilities in self.staged_predict_proba(X)
        )

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the raw scores.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            For two classes, one score, which is positive for the second class.
        """
        return _format_scores(self._compute_scores(encode_features(self, X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        scores = self._compute_scores(encode_features(self, X))
        return self._loss.compute_probabilities(scores).T

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        probabilities = self.predict_proba(X)
        return select_classes(self.classes_, probabilities)


def _format_scores(scores: np.ndarray) -> np.ndarray:
    return (scores[0] if len(scores) == 1 else scores.T).copy()
