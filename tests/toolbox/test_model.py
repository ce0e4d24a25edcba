"""The kept model: its file, its thresholds and its explanations."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from lib.toolbox import bakeoff, load_model
from lib.toolbox.model import _FILE_CLASSES
from tests.toolbox.patients import make_patient_table

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture(scope="module")
def study():
    return bakeoff(make_patient_table(100), "outcome", predict=make_patient_table(30, seed=1))


@pytest.fixture
def model_path(study, tmp_path):
    study._kept_model.save(path := tmp_path / "model.pregpu")
    return path


def rewrite_archive(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    manifest = json.loads(arrays["manifest"].tobytes())
    change(manifest, arrays)
    arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez(buffer := io.BytesIO(), **arrays)
    path.write_bytes(buffer.getvalue())


def test_a_loaded_model_predicts_exactly_as_the_run_did(study, model_path):
    new = make_patient_table(30, seed=1)
    pd.testing.assert_frame_equal(
        load_model(model_path).predict(new), study.predictions, check_exact=True
    )
    assert (
        study.model.predict_proba(new.iloc[:, ::-1])[:, 0].tolist()
        == study.predictions.probability_ill.tolist()
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.filterwarnings("ignore:v1-new.csv")
def test_a_version_1_file_opens_and_predicts_as_it_did(task):
    expected = pd.read_csv(FIXTURES / f"v1-{task}.csv", keep_default_na=False)
    actual = load_model(FIXTURES / f"v1-{task}.pregpu").predict(FIXTURES / "v1-new.csv")
    pd.testing.assert_frame_equal(actual[list(expected)], expected, check_dtype=False, rtol=1e-4)


def test_the_version_1_files_use_every_class_of_the_format():
    manifests = b"".join(
        np.load(path)["manifest"].tobytes() for path in FIXTURES.glob("v1-*.pregpu")
    )
    assert [
        cls for cls in _FILE_CLASSES if f'"class": "{cls.__name__}"'.encode() not in manifests
    ] == []


def test_a_damaged_file_gets_a_clear_error(model_path):
    content = model_path.read_bytes()
    member = max(zipfile.ZipFile(io.BytesIO(content)).infolist(), key=lambda info: info.file_size)
    flipped = bytearray(content)
    flipped[member.header_offset + member.file_size // 2] ^= 1
    for damaged in (b"", content[: len(content) // 2], bytes(flipped), b"a,b\n1,2\n"):
        model_path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"model\.pregpu is damaged, or is not a model"):
            load_model(model_path)


def test_a_newer_file_asks_for_an_upgrade(model_path):
    rewrite_archive(model_path, lambda manifest, _: manifest.update(version=2))
    with pytest.raises(ValueError, match=r"format version 2.*Upgrade"):
        load_model(model_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest, _: manifest["model"].update({"class": "Popen"}),
        lambda _, arrays: arrays.update(array_0=np.array([print], object)),
        lambda _, arrays: arrays.update(
            {k: v + 10**6 for k, v in arrays.items() if v.dtype == np.uint32}
        ),
    ],
    ids=["unlisted class", "pickled array", "tree index"],
)
def test_a_file_cannot_name_code_or_index_out_of_bounds(tmp_path, change):
    (path := tmp_path / "model.pregpu").write_bytes(
        (FIXTURES / "v1-regression.pregpu").read_bytes()
    )
    rewrite_archive(path, change)
    with pytest.raises(ValueError, match="damaged"):
        load_model(path)


def test_a_rare_class_is_predicted_and_the_options_set_the_threshold():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=900)})
    table["y"] = np.where(rng.logistic(size=900) < 0.8 * table.x - 3, "Yes", "No")
    study = bakeoff(table, "y", methods=["linear"], predict=table)
    assert np.mean(study.predictions.prediction == "Yes") == pytest.approx(
        np.mean(table.y == "Yes"), abs=0.02
    )
    assert "Yes is predicted with precision" in study.summary()

    study = bakeoff(table, "y", methods=["linear"], positive="no", costs=(9, 1))
    held_out = study.out_of_fold
    assert held_out.actual.tolist() == table.y.tolist()
    is_flagged = held_out.probability_No >= 0.9
    assert (held_out.prediction == "No").tolist() == is_flagged.tolist()
    assert study.thresholds.precision[0.9] == pytest.approx(
        np.mean(held_out.actual[is_flagged] == "No")
    )
    assert study.thresholds.recall[0.9] == pytest.approx(is_flagged[held_out.actual == "No"].mean())


@pytest.fixture(scope="module")
def linear_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"kg": rng.uniform(50, 90, 300), "dose": rng.normal(size=300)})
    table["lb"] = table.kg * 2.2
    table["ward"] = rng.choice(["east", "west"], 300)
    return table.assign(
        y=0.2 * table.kg - 3 * table.dose + (table.ward == "west") + rng.normal(size=300)
    )


def test_effects_duplicates_and_reasons_have_the_right_direction(linear_table):
    study = bakeoff(linear_table, "y", methods=["linear"])
    assert study.importance.duplicates[["kg", "lb", "dose"]].tolist() == ["lb", "kg", ""]
    assert study.importance.effect["kg"].startswith("The prediction rises")
    assert study.importance.effect["dose"].startswith("The prediction falls")
    new = pd.DataFrame({"kg": [70, 90], "lb": [154, 198], "dose": [2, 0], "ward": "east"})
    first, second = study.predict(new).reason_1
    assert first.startswith("dose = 2 (−") and float(first[11:-1]) == pytest.approx(6, abs=0.7)
    assert second.startswith("kg = 90 (+")


@pytest.mark.parametrize("has_classes", [False, True])
def test_the_coefficients_reproduce_the_linear_model(linear_table, has_classes):
    table = linear_table.assign(y=linear_table.y > 17) if has_classes else linear_table
    study = bakeoff(table, "y", methods=["linear"])
    terms = table.assign(**{f"ward = {ward}": table.ward == ward for ward in ("east", "west")})
    terms["(intercept)"] = 1
    coefficients = study.coefficients.coefficient
    actual = terms[coefficients.index].to_numpy(float) @ coefficients.to_numpy()
    expected = (
        logit(study.model.predict_proba(table)[:, 1]) if has_classes else study.model.predict(table)
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6)
