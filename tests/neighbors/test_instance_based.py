"""IB1, IB2 and IB3 against scikit-learn, SciPy's intervals and a reference implementation."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from lib.datasets import flip_labels, make_waveform
from lib.neighbors import InstanceBasedClassifier, instance_based


@functools.cache
def compute_wilson_interval(successes, trials, confidence):
    return binomtest(successes, trials).proportion_ci(confidence, "wilson")


def fit_reference(X, y, algorithm, draws):
    """Return the stored instances and their records. Only column 0 is categorical."""
    differences = (X[:, None] - X) / (np.nanmax(X, axis=0) - np.nanmin(X, axis=0))
    differences[..., 0] = np.sign(differences[..., 0])
    squared_distances = (np.nan_to_num(differences, nan=1) ** 2).sum(axis=2)
    records = {0: (1, 1)}

    def compute_frequency_interval(instance, n_seen, confidence):
        return compute_wilson_interval(int(np.sum(y[:n_seen] == y[instance])), n_seen, confidence)

    for sample in range(1, len(X)):
        acceptable = [
            instance
            for instance, record in records.items()
            if algorithm == "IB2"
            or compute_wilson_interval(*record, 0.9).low
            > compute_frequency_interval(instance, sample, 0.9).high
        ]
        random_instance = list(records)[int(draws[sample] * len(records))]
        nearest = min(
            acceptable, key=squared_distances[sample].__getitem__, default=random_instance
        )
        for instance, (successes, trials) in list(records.items()):
            if (
                algorithm == "IB3"
                and squared_distances[sample, instance] <= squared_distances[sample, nearest]
            ):
                records[instance] = successes + int(y[instance] == y[sample]), trials + 1
                if (
                    compute_wilson_interval(*records[instance], 0.75).high
                    < compute_frequency_interval(instance, sample + 1, 0.75).low
                ):
                    del records[instance]
        if y[nearest] != y[sample]:
            records[sample] = 1, 1
    return records


def test_ib1_is_nearest_neighbor_on_scaled_features():
    (X, y), (queries, _) = make_waveform(300, 0), make_waveform(1500, 1)
    reference = make_pipeline(MinMaxScaler(), KNeighborsClassifier(1)).fit(X, y)
    model = InstanceBasedClassifier("IB1").fit(X, y)
    assert_array_equal(model.predict(queries), reference.predict(queries))


@pytest.mark.parametrize("algorithm", ["IB2", "IB3"])
@pytest.mark.parametrize("seed", range(3))
def test_instance_selection_matches_reference(algorithm, seed, monkeypatch):
    monkeypatch.setattr(instance_based, "_BATCH_SIZE", 50)
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(3, size=160), rng.normal(size=(160, 3))])
    y = flip_labels((X[:, 1] > 0) + (X[:, 0] == 1).astype(int), 0.15, rng)
    X[rng.random(X.shape) < 0.05] = np.nan
    model = InstanceBasedClassifier(algorithm, categorical_features=[0], random_state=7).fit(X, y)
    records = fit_reference(X, y, algorithm, np.random.default_rng(7).random(160))
    assert model.stored_indices_.tolist() == list(records)
    if algorithm == "IB3":
        assert_array_equal(model.records_, list(records.values()))
        max_frequency = [
            compute_wilson_interval(int(count), 160, 0.9).high for count in np.bincount(y)
        ]
        expected = [
            instance
            for instance in records
            if compute_wilson_interval(*records[instance], 0.9).low > max_frequency[y[instance]]
        ]
        assert model.prototype_indices_.tolist() == expected


def test_missing_values_and_unseen_categories_add_unit_distance():
    X = pd.DataFrame({"colour": ["red", "blue", "green"], "size": [0.0, 10, 5], "empty": np.nan})
    queries = pd.DataFrame({"colour": ["green", "pink", None], "size": [0, 9, np.nan], "empty": 1})
    distances, indices = InstanceBasedClassifier("IB1").fit(X, [0, 1, 1]).retrieve(queries)
    assert_allclose(distances**2, [1.25, 2.01, 3])
    assert indices.tolist() == [2, 1, 0]


def test_ib3_uses_all_stored_instances_if_none_is_acceptable():
    model = InstanceBasedClassifier(random_state=0).fit([[0], [1]], ["a", "b"])
    assert model.predict([[0.1], [0.9]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "options", [{"algorithm": "IB4"}, {"accept_confidence": 1}, {"drop_confidence": 0}]
)
def test_invalid_parameter_raises(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        InstanceBasedClassifier(**options).fit([[0], [1]], [0, 1])
