"""The bake-off behind scikit-learn's interface."""

from collections.abc import Callable, Collection
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._random import Seed, draw_seeds
from lib._validation.arrays import convert_to_pandas
from lib._validation.estimators import (
    check_sample_weight,
    encode_labels,
    reset_on_fit,
    validate_data,
)
from lib._validation.parameters import check_flag, check_integer
from lib.toolbox._io import limits
from lib.toolbox._io.dataset import parse_times
from lib.toolbox._io.inference import NUMBER
from lib.toolbox._selection.decision import DecisionRule
from lib.toolbox._selection.folds import N_FOLDS
from lib.toolbox._selection.metrics import build_leaderboard
from lib.toolbox._selection.samples import (
    Features,
    Samples,
    TableEncoder,
    check_magnitude,
    fit_table_encoder,
)
from lib.toolbox._selection.scenarios import Problem, design_validation
from lib.toolbox._selection.search import Progress, Selection, check_methods, select_model
from lib.toolbox._selection.similarity import build_similarity_index

_MAX_MEAN_REPEATS = 5  # larger whole-number weights are prices or survey weights, and not counts


class BaseBakeoff(BaseEstimator):
    """The base class of the classifier and the regressor."""

    def __init__(
        self,
        *,
        methods: Collection[str] | None = None,
        nested: bool = True,
        n_jobs: int | None = -1,
        random_state: Seed = 0,
    ) -> None:
        self.methods = methods
        self.nested = nested
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    @reset_on_fit
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        times: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Cross-validate the methods, then fit their blend to every row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            A data frame may hold numbers, categories, text, dates and missing values.
        y : array of shape (n_samples,)
            The class labels or the targets.
        sample_weight : array of shape (n_samples,), optional
            Weights in every fit and every score. Small whole numbers equal repeated rows.
        groups : array of shape (n_samples,), optional
            Rows with the same value stay in one fold, as copies of a row always do. By default
            the groups come from a column of `X`, if the score depends on one.
        times : array of numbers, dates or date strings, of shape (n_samples,), optional
            Each fold is then scored by a model of earlier rows only. By default the order comes
            from a date or year in `X`, if the score depends on one.
        progress : callable, optional
            Called with the number of fits done and their total.

        Returns
        -------
        self
        """
        methods = check_methods(self.methods)
        nested = check_flag("nested", self.nested)
        seed = draw_seeds(self.random_state, 1)[0]
        y = validate_data(self, y=y)
        table = self._validate_table(X, reset=True)
        check_consistent_length(table, y)
        weights = check_sample_weight(sample_weight, len(y))
        rows, weights = _expand_counts(weights)
        if len(rows) < N_FOLDS:
            raise ValueError(f"X has {len(rows)} sample(s), and five folds need at least five")
        n_classes = 0
        if is_classifier(self):
            self.classes_, targets = encode_labels(y[rows])
            n_classes = len(self.classes_)
            if n_classes > limits.MAX_CLASSES:
                raise ValueError(f"y has {n_classes} classes; the limit is {limits.MAX_CLASSES}")
        else:
            targets = check_magnitude("y", y[rows].astype(float))
        encoder = fit_table_encoder(table)
        features = encoder.transform(table).take(rows)
        group_numbers = time_numbers = None
        if groups is not None:
            group_numbers = pd.factorize(_check_column("groups", groups, len(y)))[0][rows]
        if times is not None:
            time_numbers = parse_times(_check_column("times", times, len(y)))[rows]
        samples = Samples(features, tuple(encoder.column_types), targets, weights, n_classes, rows)
        problem = Problem(samples, encoder.names, groups=group_numbers, times=time_numbers)
        with parallel.threads(self.n_jobs) as run:
            design = design_validation(problem, seed)
            selection = select_model(design, methods, nested, seed, run, progress)
        self._store_selection(encoder, selection, rows)
        return self

    def similar_samples(self, X: Any, count: int = 3) -> np.ndarray:
        """Find the training rows that are nearest to each new row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The new rows.
        count : int
            The number of neighbors.

        Returns
        -------
        ndarray of shape (n_samples, count)
            Positions in the training table, nearest first.
        """
        features = self._encode(X)
        return self._training_rows[
            self._similarity.find_rows(features, check_integer("count", count))
        ]

    def _store_selection(
        self,
        encoder: TableEncoder,
        selection: Selection,
        rows: np.ndarray,
        rule: DecisionRule | None = None,
        encode_frame: Callable[[Any], Features] | None = None,
    ) -> None:
        """Set the fitted attributes. `rows` are the positions in `X` of the training samples."""
        results = selection.lead_results
        design = selection.design
        self._encoder = encoder
        self._routed_model = selection.model
        self._rule = rule or DecisionRule(0, None)
        self._encode_frame = encode_frame
        self._training_rows, first_samples = np.unique(rows, return_index=True)
        self._similarity = build_similarity_index(
            selection.lead_route.blend.preprocessor, results.samples.features.take(first_samples)
        )
        self.skipped_methods_ = selection.skipped_methods
        self.n_copies_ = results.plan.n_copies
        self.group_column_ = None if design.group is None else encoder.names[design.group.column]
        self.time_column_ = (
            None if design.time_column is None else encoder.names[design.time_column]
        )
        self.leaking_columns_ = [encoder.names[leak.column] for leak in design.leaks]
        self.scenarios_ = pd.DataFrame(
            {
                name: build_leaderboard(own).loc["blend"][:4]
                for name, own in selection.results.items()
            },
            dtype=float,
        ).T.rename_axis("scenario")
        self.leaderboard_ = build_leaderboard(results)

    def _validate_table(self, X: Any, reset: bool) -> Any:
        """Return `X` as a DataFrame, a float array, or a sparse matrix too large to densify."""
        if reset:
            is_large = sparse.issparse(X) and X.shape[0] * X.shape[-1] > limits.MAX_CELLS
            self._is_sparse = is_large or (sparse.issparse(X) and X.shape[-1] > limits.MAX_COLUMNS)
        if nw.dependencies.is_into_dataframe(X) and min(X.shape) > 0:
            validate_data(self, X, reset=reset, skip_check_array=True)
            return convert_to_pandas(X)
        if not reset and set(self._encoder.column_types) != {NUMBER} and not self._is_sparse:
            return pd.DataFrame(
                validate_data(self, X, reset=False, dtype=object, ensure_all_finite=False)
            )
        X = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=np.float64,
            ensure_all_finite="allow-nan",
        )
        if self._is_sparse:
            return sparse.csr_array(X)
        return X.toarray() if sparse.issparse(X) else X

    def _encode(self, X: Any) -> Features:
        check_is_fitted(self, "leaderboard_")
        if self._encode_frame is None:
            return self._encoder.transform(self._validate_table(X, reset=False))
        if not nw.dependencies.is_into_dataframe(X):
            X = pd.DataFrame(X, columns=self.feature_names_in_)
        return self._encode_frame(X)

    def _predict_scores(self, features: Features) -> np.ndarray:
        with parallel.threads(self.n_jobs) as run:
            return self._routed_model.predict_scores(features, run)


class BakeoffClassifier(ClassifierMixin, BaseBakeoff):
    """Tunes the book's classifiers by cross-validation, calibrates them, and blends them.

    Imputation, scaling and the encoding of categories and text all happen inside each fold. The
    blend is a weighted sum of the methods' log odds.

    Parameters
    ----------
    methods : list of str, optional
        Some of "linear", "naive Bayes", "neighbours", "tree", "random forest", "extra trees",
        "AdaBoost", "gradient boosting", "SVM" and "network". By default, all.
    nested : bool
        Whether to repeat the tuning and blending inside each fold. False gives the same
        predictions in under half the time, but then `leaderboard_` is optimistic.
    n_jobs : int or None
        Threads; -1 uses every core. The result does not depend on it.
    random_state : int, Generator or None
        Seeds the folds and the learners.

    Attributes
    ----------
    leaderboard_ : DataFrame
        For each method, the blend and the baseline: the held-out loss with its 95% interval,
        whether it is clearly behind the blend, its fraction of the blend and its best setting.
    scenarios_ : DataFrame
        The blend's loss for each kind of new row: "cautious" (a new group and a later time, where
        those matter), and where they apply "known groups", "same period" and "without columns".
    group_column_, time_column_ : str or None
        The columns of `X` that set the groups and the time order.
    leaking_columns_ : list of str
        The columns that alone give the target away. Rows that lack them get a model without them.
    skipped_methods_ : dict
        The methods that did not run, each with its reason.
    n_copies_ : int
        How many rows repeat an earlier one, in a pattern too rare to recur by chance.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    Examples
    --------
    >>> from lib.datasets import load_table
    >>> votes = load_table("house_votes")  # categories, with missing values
    >>> model = BakeoffClassifier(methods=["linear", "tree"]).fit(votes.X[:300], votes.y[:300])
    >>> model.leaderboard_.index[-1], model.score(votes.X[300:], votes.y[300:]) > 0.85
    ('baseline', True)
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability, in the order of `classes_`.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The new rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return softmax(self._predict_scores(self._encode(X)), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class, unless a `Study` has set a threshold.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The new rows.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        probabilities = self.predict_proba(X)
        return self.classes_[self._rule.predict_classes(probabilities)]


class BakeoffRegressor(RegressorMixin, BaseBakeoff):
    """The bake-off for a number, scored by squared error. See `BakeoffClassifier`.

    If no training target is negative, no prediction is.

    Parameters
    ----------
    methods, nested, n_jobs, random_state
        See `BakeoffClassifier`. Naive Bayes and AdaBoost predict only classes, and are skipped.

    Examples
    --------
    >>> from lib.datasets import make_friedman
    >>> model = BakeoffRegressor(methods=["linear"]).fit(*make_friedman(1, 200, 0))
    >>> model.score(*make_friedman(1, 500, 1)) > 0.6
    True
    """

    def predict(self, X: Any) -> np.ndarray:
        """Return the blend's prediction.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The new rows.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._predict_scores(self._encode(X))[:, 0]

    def predict_interval(self, X: Any) -> np.ndarray:
        """Return each row's 90% prediction interval.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The new rows.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and the upper limit.
        """
        features = self._encode(X)
        return self._routed_model.predict_intervals(features, self._predict_scores(features)[:, 0])


def _expand_counts(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to learn from and their weights. Small whole numbers become repeats."""
    rows = np.flatnonzero(weights)
    if (
        not (weights % 1).any()
        and np.ptp(weights[rows])
        and weights[rows].mean() <= _MAX_MEAN_REPEATS
    ):
        rows = rows.repeat(weights[rows].astype(int))
        return rows, np.ones(len(rows))
    return rows, weights[rows] / weights[rows].mean()


def _check_column(name: str, values: Any, n_rows: int) -> pd.Series:
    if np.shape(values) != (n_rows,):
        raise ValueError(f"{name} has shape {np.shape(values)}, but there are {n_rows} rows")
    column = pd.Series(values, name=name).reset_index(drop=True)
    if column.isna().any():
        raise ValueError(f"{name} is missing at position {column.isna().argmax()}")
    return column
