import shutil

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from lib import datasets
from lib._paths import DATA

NOT_DATA = (".toml", "_LICENSE.txt")


def test_every_file_is_listed_credited_and_intact():
    files = {f.relative_to(DATA).as_posix() for f in DATA.rglob("*.*")}
    assert {name for name in files if not name.endswith(NOT_DATA)} == set(datasets.sources())
    for name, entry in datasets.sources().items():
        assert len(datasets.read(name).read()) == entry["bytes"]
        assert all(entry[field] for field in ("creators", "citation", "licence", "terms"))


def test_usps_has_its_published_class_counts_and_nearest_neighbor_error():
    X, y, X_test, y_test = datasets.load_usps()
    assert np.bincount(y).tolist() == [1194, 1005, 731, 658, 652, 556, 664, 645, 542, 644]
    assert (X.min(), X.max()) == (-1, 1)
    assert np.sum(KNeighborsClassifier(1).fit(X, y).predict(X_test) != y_test) == 113


def test_a_damaged_or_missing_file_is_named(tmp_path, monkeypatch):
    file = tmp_path / "digits/usps.npz"
    shutil.copytree(DATA / "digits", file.parent)
    monkeypatch.setattr(datasets.catalog, "DATA", tmp_path)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(datasets.DamagedDataError, match=r"usps\.npz is damaged"):
        datasets.load_usps()
    file.unlink()
    with pytest.raises(datasets.DamagedDataError, match=r"usps\.npz is missing"):
        datasets.load_usps()


def test_an_unknown_file_gets_near_matches():
    with pytest.raises(ValueError, match=r"Near matches: digits/usps\.npz"):
        datasets.read("usps.npz")


def test_mnist_has_its_published_class_counts():
    X, y, X_test, y_test = datasets.load_mnist()
    assert np.bincount(y).tolist() == [5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949]
    assert np.bincount(y_test).tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    assert (X.min(), X.max(), X_test.min(), X_test.max()) == (0, 1, 0, 1)
