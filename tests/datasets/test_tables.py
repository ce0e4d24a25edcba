import numpy as np
import pytest
from scipy.stats import multivariate_normal

from lib import datasets

TABLES = {
    name[7:].partition(".")[0]: entry
    for name, entry in datasets.sources().items()
    if name.startswith("tables/")
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_matches_its_catalogue_entry(name):
    table = datasets.load_table(name)
    entry = TABLES[name]
    assert table.matrix.shape == (int(entry["shape"].split()[0]), entry["features"])
    assert np.isnan(table.matrix).sum() + np.sum(table.y != table.y) == entry["missing_cells"]
    declared = table.X.columns if entry["categorical"] == "all" else entry["categorical"]
    assert set(table.X.columns[table.categorical]) == set(declared)


def test_an_unknown_table_gets_near_matches():
    with pytest.raises(ValueError, match="Near matches: sonar"):
        datasets.load_table("sonnar")


A = np.full(20, 20**-0.5)


@pytest.mark.parametrize(
    ("make", "densities", "bayes_error"),
    [
        (datasets.make_twonorm, [[(2 * A, 1)], [(-2 * A, 1)]], 0.023),
        (
            datasets.make_threenorm,
            [[(2 * A, 1), (-2 * A, 1)], [(2 * A * np.resize([1, -1], 20), 1)]],
            0.105,
        ),
        (datasets.make_ringnorm, [[(0 * A, 4)], [(A, 1)]], 0.015),
    ],
)
def test_the_gaussian_problems_have_their_bayes_errors(make, densities, bayes_error):
    X, y = make(100_000, 0)
    odds = [
        np.mean([multivariate_normal(*part).pdf(X) for part in mix], axis=0) for mix in densities
    ]
    assert np.mean(np.argmax(odds, axis=0) != y) == pytest.approx(bayes_error, abs=0.003)


def test_led_has_its_bayes_error_of_26_per_cent():
    clean, digits = datasets.make_led(200, 0, noise=0)
    X, y = datasets.make_led(50_000, 0)
    nearest = digits[np.abs(X[:, None] - clean[:80]).sum(axis=2).argmin(axis=1)]
    assert np.mean(nearest != y) == pytest.approx(0.26, abs=0.006)


def test_each_waveform_class_averages_two_waves():
    X, y = datasets.make_waveform(30_000, 0)
    peaks = [X[y == label][:, [6, 10, 14]].mean(axis=0) for label in range(3)]
    np.testing.assert_allclose(peaks, [[4, 4, 1], [1, 4, 4], [3, 2, 3]], atol=0.08)


def test_flipped_labels_always_change():
    y = np.resize(["a", "b", "c"], 300)
    assert np.sum(datasets.flip_labels(y, 0.2, 0) != y) == 60
