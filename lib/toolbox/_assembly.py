"""The conversions between the stages: `Dataset` to `Problem`, and `Analysis` to its products."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from lib._suggestions import describe_unknown_name
from lib._validation.parameters import check_number
from lib.toolbox._io.cells import LocaleFormat
from lib.toolbox._io.dataset import Dataset, parse_times
from lib.toolbox._io.inference import CATEGORY, IDENTIFIER, NUMBER, TIME
from lib.toolbox._io.labels import normalize_label
from lib.toolbox._io.readers import read_table
from lib.toolbox._io.schema import NewRows, TableSchema
from lib.toolbox._io.target import CLASSIFICATION
from lib.toolbox._reporting.analysis import Analysis
from lib.toolbox._reporting.reasons import build_explainer
from lib.toolbox._reporting.summary import write_summary
from lib.toolbox._selection.candidates import BLEND
from lib.toolbox._selection.decision import DecisionRule
from lib.toolbox._selection.samples import (
    IGNORED,
    Features,
    Samples,
    TableEncoder,
    check_magnitude,
    fit_table_encoder,
)
from lib.toolbox._selection.scenarios import Problem
from lib.toolbox._selection.similarity import build_similarity_index
from lib.toolbox.estimators import BakeoffClassifier, BakeoffRegressor
from lib.toolbox.model import Model, join_columns, tabulate_classes

_MAX_SIMILARITY_ROWS = 100_000


def find_classes(dataset: Dataset) -> list[Any]:
    """Return the sorted class labels, or an empty list for regression."""
    return sorted(dataset.y.unique().tolist()) if dataset.task == CLASSIFICATION else []


def build_rule(
    dataset: Dataset, classes: list[Any], positive: Any, threshold: Any, costs: Any
) -> DecisionRule | None:
    """Return the decision rule that the options state, or None for regression."""
    if not classes:
        if any(option is not None for option in (positive, threshold, costs)):
            raise ValueError(
                f"{dataset.y.name!r} is a number, so the options `positive`, `threshold` and "
                "`costs` do not apply."
            )
        return None
    labels = [str(label) for label in classes]
    if positive is None:
        counts = dataset.y.value_counts()[classes].to_numpy()
        index = len(classes) - 1 - int(counts[::-1].argmin())  # of two as rare, "yes" or 1
    elif str(positive) in labels:
        index = labels.index(str(positive))
    elif normalize_label(str(positive)) in (keys := list(map(normalize_label, labels))):
        index = keys.index(normalize_label(str(positive)))
    else:
        raise ValueError(describe_unknown_name("class", str(positive), labels))
    if costs is not None:
        if threshold is not None or np.shape(costs) != (2,):
            raise ValueError("The option `costs` takes two numbers, and replaces `threshold`.")
        false_positive, false_negative = (check_number("each of costs", cost, 0) for cost in costs)
        threshold = false_positive / (false_positive + false_negative)
    return DecisionRule(
        index, None if threshold is None else check_number("threshold", threshold, 0, 1)
    )


def build_problem(
    dataset: Dataset, schema: TableSchema, classes: list[Any], new_rows: NewRows | None
) -> tuple[TableEncoder, Problem]:
    """Encode the columns of `schema`: the features, and the identifiers that may set the groups."""
    frame = pd.concat(
        [dataset.X, dataset.identifiers[[s.name for s in dataset.key_schemas]]], axis=1
    )
    stated_types = [column.column_type for column in schema.columns]
    encoded_types = [{TIME: NUMBER, IDENTIFIER: CATEGORY}.get(t, t) for t in stated_types]
    encoder = fit_table_encoder(frame, encoded_types)
    if classes:
        y = pd.Index(classes).get_indexer(dataset.y)
    else:
        y = check_magnitude(repr(dataset.y.name), dataset.y.to_numpy(float))
    samples = Samples(
        encoder.transform(frame), tuple(encoded_types), y, np.ones(len(y)), len(classes)
    )
    keys = [j for j, column_type in enumerate(stated_types) if column_type == IDENTIFIER]
    indices = {name: j for j, name in enumerate(encoder.names)}
    return encoder, Problem(
        samples.retype_columns(keys, IGNORED),
        encoder.names,
        group_column=None if dataset.group is None else indices[dataset.group],
        times=None if dataset.times is None else parse_times(dataset.times),
        time_column=None if dataset.times is None else indices.get(dataset.times.name),
        new_rows=None
        if new_rows is None
        else encoder.transform(new_rows.X, new_rows.lacking_columns),
    )


def build_model(analysis: Analysis, schema: TableSchema, classes: list[Any]) -> Model:
    """Return the `Model` that a study saves and predicts with."""
    selection = analysis.selection
    results = selection.lead_results
    dataset = analysis.dataset
    rows = np.sort(results.plan.row_order[:_MAX_SIMILARITY_ROWS])
    descriptions = "line " + dataset.y.index[rows].astype(str)
    if identifier := next(iter(dataset.identifiers), None):
        labels = dataset.identifiers[identifier].iloc[rows].fillna("").to_numpy()
        descriptions = labels + " (" + descriptions + ")"
    descriptions += ": " + dataset.y.iloc[rows].map(str).to_numpy(object)

    group = selection.design.group
    key_column = group.column if group is not None and group.has_known_groups else None
    return Model(
        summary=write_summary(analysis),
        classes=classes,
        _schema=schema,
        _encoder=analysis.encoder,
        _routed_model=selection.model,
        _rule=analysis.rule,
        _explainer=build_explainer(results.samples, analysis.column_groups, key_column),
        _similarity=build_similarity_index(
            selection.lead_route.blend.preprocessor, results.samples.features.take(rows)
        ),
        _row_descriptions=descriptions.tolist(),
    )


def build_estimator(
    analysis: Analysis, model: Model, locale: LocaleFormat
) -> BakeoffClassifier | BakeoffRegressor:
    """Return a fitted scikit-learn estimator that reads frames and predicts as `model` does."""
    estimator = BakeoffClassifier() if model.classes else BakeoffRegressor()
    dataset = analysis.dataset
    names = [name for name in dataset.descriptions if name in analysis.encoder.names]
    estimator.feature_names_in_ = np.array(names, object)
    estimator.n_features_in_ = len(names)
    if model.classes:
        estimator.classes_ = np.array(model.classes, dataset.y.dtype)
    encode_frame = partial(_encode_frame, model, locale)
    rows = np.arange(len(dataset.y))
    estimator._store_selection(
        analysis.encoder, analysis.selection, rows, analysis.rule, encode_frame
    )
    return estimator


def _encode_frame(model: Model, locale: LocaleFormat, frame: Any) -> Features:
    new_rows = model._read_rows(read_table(frame, is_training=False), locale)
    return model._encoder.transform(new_rows.X, new_rows.lacking_columns)


def tabulate_out_of_fold(analysis: Analysis, classes: list[Any]) -> pd.DataFrame:
    """Return the line, identifiers, target and held-out prediction of each scored row."""
    results = analysis.selection.lead_results
    order = np.argsort(results.rows)
    scores = results.scores[BLEND][order]
    y = analysis.dataset.y.iloc[results.rows[order]]
    columns: dict[str, Any] = {"line": y.index.to_numpy(), "actual": y.to_numpy()}
    if analysis.rule is None:
        columns["prediction"] = scores[:, 0]
    else:
        columns |= tabulate_classes(
            classes, analysis.rule.predict_classes(softmax(scores, axis=1)), scores
        )
    return join_columns(analysis.dataset.identifiers.loc[y.index], columns)
