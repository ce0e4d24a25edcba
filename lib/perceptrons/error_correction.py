"""The perceptron's error-correction rule."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from lib._jit import jit
from lib._numerics.blas import limit_blas_threads
from lib._random import Seed, generator
from lib._validation.arrays import check_shape
from lib._validation.classes import select_classes
from lib._validation.estimators import (
    apply_class_weight,
    check_sample_weight,
    encode_labels,
    reset_on_fit,
    validate_data,
)
from lib._validation.parameters import check_flag, check_integer, check_number

_INPUT_OPTIONS: dict[str, Any] = {"dtype": [np.float64, np.float32], "order": "C"}


class Perceptron(ClassifierMixin, BaseEstimator):
    """A linear threshold unit that adds each sample it gets wrong to its weights.

    Several classes get a unit each, one against the rest, and the largest output wins. A unit
    stops learning after an epoch with no mistake. `X` must be dense.

    Parameters
    ----------
    fit_intercept : bool
        Whether to learn an intercept, as the weight of an input that is always 1.
    max_iter : int
        The maximum number of epochs through the samples.
    tol : float or None
        A unit also stops when `n_iter_no_change` epochs in a row fail to lower its best loss by
        `tol`. The loss is the mean distance of an output on the wrong side of zero. None turns
        this off, as the convergence theorem requires.
    shuffle : bool
        Whether each epoch takes the samples in a fresh random order.
    eta0 : float
        The size of a correction. It scales the weights and the loss, and nothing else.
    n_iter_no_change : int
        See `tol`.
    random_state : int, Generator or None
        Seeds the shuffling.
    class_weight : dict or "balanced", optional
        A factor on the corrections for each class. With more than two, it applies in that
        class's unit.
    warm_start : bool
        Whether `fit` starts from the previous weights.
    penalty, early_stopping
        scikit-learn's additions to the rule. Only their defaults, None and False, are supported.
    alpha, l1_ratio, validation_fraction, verbose, n_jobs
        Accepted as in scikit-learn, with no effect.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        Each unit's weights and intercept. Two classes share one unit.
    n_mistakes_ : ndarray
        How many corrections each unit made.
    converged_ : ndarray
        Whether each unit finished with an error-free epoch.
    n_iter_ : int
        The epochs made.

    References
    ----------
    F. Rosenblatt (1962). Principles of Neurodynamics. Spartan Books.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron(tol=None).fit(X, [0, 0, 0, 1]).predict(X).tolist()
    [0, 0, 0, 1]
    """

    def __init__(
        self,
        *,
        penalty: None = None,
        alpha: float = 0.0001,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start

    @reset_on_fit
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train from zero weights, or from those given.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The class labels.
        coef_init : array-like of shape (n_units, n_features), optional
            The initial weights.
        intercept_init : array-like of shape (n_units,), optional
            The initial intercepts.
        sample_weight : array-like of shape (n_samples,), optional
            Scales each sample's correction.

        Returns
        -------
        self
        """
        self._check_parameters()
        samples, targets = validate_data(self, X, y, **_INPUT_OPTIONS)
        classes, labels = encode_labels(targets)
        if self.warm_start and hasattr(self, "coef_"):
            coef_init = self.coef_ if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        initial = coef_init, intercept_init
        is_unfinished = self._train_units(
            samples, classes, labels, sample_weight, initial, self.max_iter
        )
        if self.tol is not None and is_unfinished:
            message = f"the loss was still falling after max_iter={self.max_iter} epochs"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run one epoch from the current weights.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The class labels.
        classes : array-like, optional
            Every label. The first call needs it.
        sample_weight : array-like of shape (n_samples,), optional
            Scales each sample's correction.

        Returns
        -------
        self
        """
        self._check_parameters()
        if self.class_weight == "balanced":
            raise ValueError("class_weight='balanced' needs all of y; give partial_fit a dict")
        is_first = not hasattr(self, "coef_")
        if is_first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        all_classes = self.classes_ if classes is None else encode_labels(np.asarray(classes))[0]
        if not is_first and not np.array_equal(all_classes, self.classes_):
            raise ValueError(f"classes={classes!r} differs from the earlier {self.classes_!r}")
        samples, targets = validate_data(self, X, y, reset=is_first, **_INPUT_OPTIONS)
        if len(unknown := np.setdiff1d(targets, all_classes)):
            raise ValueError(f"y has labels that are not in classes: {unknown.tolist()}")
        initial = (None, None) if is_first else (self.coef_, self.intercept_)
        self._train_units(
            samples, all_classes, all_classes.searchsorted(targets), sample_weight, initial, 1
        )
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return each unit's weighted sum.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            For two classes, one number, which is positive for the second.
        """
        check_is_fitted(self, "classes_")
        samples = validate_data(self, X, reset=False, **_INPUT_OPTIONS)
        coef = check_shape("coef_", self.coef_, (None, samples.shape[1]))
        with limit_blas_threads():
            outputs = samples @ coef.T + check_shape("intercept_", self.intercept_, (len(coef),))
        return outputs.ravel() if len(coef) == 1 else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class with the largest weighted sum.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        outputs = self.decision_function(X)
        return select_classes(self.classes_, outputs)

    def _check_parameters(self) -> None:
        if self.penalty is not None or self.early_stopping:
            raise ValueError(
                f"penalty={self.penalty!r} with early_stopping={self.early_stopping!r} is not "
                "supported: Perceptron is the plain rule, so they must be None and False"
            )
        check_flag("fit_intercept", self.fit_intercept)
        check_flag("shuffle", self.shuffle)
        check_integer("max_iter", self.max_iter)
        check_integer("n_iter_no_change", self.n_iter_no_change)
        check_number("eta0", self.eta0, 0)
        if self.tol is not None:
            check_number("tol", self.tol, 0, closed=True)

    def _train_units(
        self,
        X: np.ndarray,
        classes: np.ndarray,
        labels: np.ndarray,
        sample_weight: ArrayLike | None,
        initial: tuple[Any, Any],
        max_epochs: int,
    ) -> bool:
        """Set the fitted attributes, and return whether a unit was still learning at the end."""
        positive_labels = np.arange(len(classes)) if len(classes) > 2 else np.array([1])
        rng = generator(self.random_state)
        order = np.arange(len(X))
        n_units = len(positive_labels)
        negative_steps = check_sample_weight(sample_weight, len(X))
        positive_steps = apply_class_weight(self.class_weight, classes, labels, negative_steps)
        steps = np.array([positive_steps if n_units == 1 else negative_steps, positive_steps])
        weights = np.zeros((n_units, X.shape[1]))
        intercepts = np.zeros(n_units)
        if initial[0] is not None:
            weights += (
                check_shape("coef_init", np.atleast_2d(initial[0]), weights.shape) / self.eta0
            )
        if initial[1] is not None:
            intercepts += (
                check_shape("intercept_init", np.ravel(initial[1]), (n_units,)) / self.eta0
            )
        self.n_mistakes_ = np.zeros(n_units, int)
        self.n_iter_ = 0
        is_learning = np.ones(n_units, bool)
        best_loss = np.full(n_units, np.inf)
        n_no_improvement = np.zeros(n_units)
        self.converged_ = np.zeros(n_units, bool)
        bias_input = float(self.fit_intercept)
        while is_learning.any() and self.n_iter_ < max_epochs:
            if self.shuffle:
                rng.shuffle(order)
            n_mistakes, loss = _run_epoch(
                X,
                labels,
                steps,
                order,
                positive_labels,
                is_learning,
                bias_input,
                weights,
                intercepts,
            )
            if not np.isfinite(loss).all():
                raise ValueError("X is so large that the outputs overflow; scale it down")
            self.n_iter_ += 1
            self.n_mistakes_ += n_mistakes
            self.converged_ |= is_learning & (n_mistakes == 0)
            is_learning &= n_mistakes > 0
            if self.tol is not None:
                loss *= float(self.eta0) / len(X)
                n_no_improvement = np.where(loss > best_loss - self.tol, n_no_improvement + 1, 0)
                best_loss = np.minimum(best_loss, loss)
                is_learning &= n_no_improvement < self.n_iter_no_change
        self.coef_ = float(self.eta0) * weights
        self.intercept_ = float(self.eta0) * intercepts
        self.classes_ = classes
        return bool(is_learning.any())


@jit(allocates=True)
def _run_epoch(
    X: np.ndarray,
    labels: np.ndarray,
    steps: np.ndarray,
    order: np.ndarray,
    positive_labels: np.ndarray,
    is_learning: np.ndarray,
    bias_input: float,
    weights: np.ndarray,
    intercepts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Update the weights in place, and return each unit's mistake count and loss.

    The inner loop is over the units, so each row of `X` is read from memory once.

    `steps` holds each sample's correction size as a negative example, then as a positive one.
    """
    n_mistakes = np.zeros(len(weights), np.int64)
    loss = np.zeros(len(weights))
    for sample in order:
        for unit in range(len(weights)):
            if not is_learning[unit]:
                continue
            output = 0.0
            for feature in range(X.shape[1]):
                output += weights[unit, feature] * X[sample, feature]
            sign = 1.0 if labels[sample] == positive_labels[unit] else -1.0
            margin = sign * (output + intercepts[unit])
            if not 0 < margin < np.inf:  # an overflow reaches the loss, and is caught there
                step = sign * steps[1 if sign > 0 else 0, sample]
                if step == 0:
                    continue
                for feature in range(X.shape[1]):
                    weights[unit, feature] += step * X[sample, feature]
                intercepts[unit] += step * bias_input
                n_mistakes[unit] += 1
                loss[unit] -= margin
    return n_mistakes, loss
