"""`pregpu bakeoff` and `pregpu predict`, and their files."""

import os
import sys
from unittest import mock

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner

from lib._paths import ROOT
from lib.cli import main
from lib.toolbox import study
from lib.toolbox._reporting.files import encode_csv
from lib.toolbox._reporting.report import CHAPTERS
from tests.toolbox.patients import make_patient_table

TAG = "<img src=x onerror=alert(1)>"
FORMULA = "=1+1"


@pytest.fixture(autouse=True)
def write_training_file(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    make_patient_table(100).to_csv("past.csv", index=False)


def run_bakeoff(*options, file="past.csv", target="outcome"):
    return CliRunner().invoke(
        main, ["bakeoff", file, "--target", target, "--methods=linear,tree", *options]
    )


def read_report(tmp_path):
    text = (tmp_path / "past-bakeoff/report.html").read_text(encoding="utf-8")
    return BeautifulSoup(text, "html.parser")


def test_predictions_keep_order_and_identifiers_and_find_an_identical_row(tmp_path):
    new = make_patient_table(100).iloc[::-1, ::-1]
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    assert "Wrote" in run_bakeoff("--predict", "new.csv").output
    actual = pd.read_csv("past-bakeoff/predictions.csv", dtype={"patient_id": str})
    assert list(actual)[:4] == ["patient_id", "prediction", "probability_ill", "probability_well"]
    assert actual.patient_id.tolist() == new.patient_id.tolist()
    assert (actual.prediction == new.outcome.to_numpy()).mean() > 0.8
    assert actual.similar_1[0] == f"0099 (line 101): {new.outcome[99]}"
    assert pd.read_csv("past-bakeoff/leaderboard.csv").method.iloc[-1] == "baseline"
    matters = read_report(tmp_path).find("h2", string="Which columns matter")
    assert matters.find_next("td").text.startswith("age")


def test_a_number_in_time_order(tmp_path):
    assert (
        "root mean squared" in run_bakeoff("--time", "visit", "--drop", "city", target="age").output
    )
    text = read_report(tmp_path).text
    assert all(words in text for words in ("Residuals", "earlier rows only", "dropped as asked"))


def test_the_small_tree_gives_each_bound_once(tmp_path):
    pd.DataFrame({"x": range(0, 10**7, 10**5), "y": range(100)}).to_csv("past.csv", index=False)
    run_bakeoff(target="y")
    rules = read_report(tmp_path).find("h2", string="A small tree").find_next("table").text
    assert "x ≤ 4,950,000" in rules
    assert all(rule.count("≤") < 2 and rule.count(">") < 2 for rule in rules.splitlines())


def test_leaks_and_duplicates_are_pointed_out():
    assert "Warning" not in run_bakeoff().output
    table = make_patient_table(100).assign(ward=lambda rows: rows.outcome.map({"ill": 7}))
    pd.concat([table, table[:4]]).to_csv("past.csv", index=False)
    output = run_bakeoff().output
    assert "ward alone gives outcome away" in output
    assert "Duplicate rows: 4" in output


def test_a_column_that_is_fixed_for_a_patient_is_no_leak():
    table = make_patient_table(30).assign(outcome=["ill", "well"] * 15)
    pd.concat([table.assign(visit=visit) for visit in range(5)]).to_csv("past.csv", index=False)
    output = run_bakeoff().output
    assert ("Wrote" in output, "away" in output) == (True, False)


def test_rows_that_may_match_by_chance_are_counted():
    make_patient_table()[["city", "outcome"]].to_csv("past.csv", index=False)
    assert "by chance: 57." in run_bakeoff().output


def test_few_groups_of_noise_are_not_called_a_success():
    table = make_patient_table(96).assign(patient_id=lambda rows: rows.index // 8)
    table.assign(outcome=table.patient_id % 3).to_csv("past.csv", index=False)
    output = run_bakeoff("--group", "patient_id").output
    assert "too few groups to learn or to judge: 0 (4)" in output
    assert "not clearly better" in output


def test_names_and_cells_stay_text(tmp_path):
    table = (
        make_patient_table(100).replace({"ill": FORMULA, "Oslo": TAG}).rename(columns={"age": TAG})
    )
    table.assign(patient_id="@" + table.patient_id).to_csv("past.csv", index=False)
    assert run_bakeoff("--predict", "past.csv").exit_code == 0
    page = read_report(tmp_path)
    assert TAG in page.text
    assert all(image["src"].startswith("data:") for image in page.find_all("img"))
    cells = pd.read_csv("past-bakeoff/predictions.csv", header=None, dtype=str).stack()
    assert "'=1+1" in cells.tolist()
    assert not cells.str.match(r"\s*[=@+]").any()


def test_only_formulas_are_marked():
    cells = pd.DataFrame({"=a": ["-1", "-a", " +1+1", "a;=1", "a-b"], "n": -1.5})
    lines = encode_csv(cells).decode().splitlines()
    assert [line.removesuffix(",-1.5") for line in lines] == [
        "'=a,n", "-1", "'-a", "' +1+1", "a;'=1", "a-b",
    ]  # fmt: skip


def test_an_input_is_never_replaced(tmp_path):
    before = (tmp_path / "past.csv").rename("predictions.csv").read_bytes()
    result = run_bakeoff("--out", ".", file="predictions.csv")
    assert (result.exit_code, "is an input" in result.output) == (1, True)
    assert (tmp_path / "predictions.csv").read_bytes() == before


def test_an_interrupted_run_leaves_the_earlier_results(tmp_path, monkeypatch):
    run_bakeoff()
    files = {file: file.read_bytes() for file in (tmp_path / "past-bakeoff").iterdir()}

    def raise_interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", raise_interrupt)
    assert run_bakeoff("--seed", "1").exit_code == 1
    assert {file: file.read_bytes() for file in (tmp_path / "past-bakeoff").iterdir()} == files


def test_a_bad_file_to_predict_stops_the_run_before_training(tmp_path, monkeypatch):
    monkeypatch.delattr(study, "select_model")
    make_patient_table().drop(columns="age").to_csv("new.csv", index=False)
    assert "new.csv: There is no column named 'age'" in run_bakeoff("--predict", "new.csv").output


@pytest.mark.parametrize("out", ["past.csv/results", "taken"])
def test_an_unwritable_directory_stops_the_run_before_training(tmp_path, monkeypatch, out):
    monkeypatch.delattr(study, "select_model")
    (tmp_path / "taken/report.html").mkdir(parents=True)
    assert "Cannot write to" in run_bakeoff("--out", out).output


def test_a_rerun_deletes_the_predictions_of_an_earlier_model(tmp_path):
    run_bakeoff("--predict", "past.csv")
    assert (tmp_path / "past-bakeoff/predictions.csv").exists()
    run_bakeoff("--seed", "1")
    assert not (tmp_path / "past-bakeoff/predictions.csv").exists()


def test_predict_writes_the_same_file_as_the_run(tmp_path):
    make_patient_table(20, seed=1).assign(age=500).to_csv(
        "new.csv", index=False, sep=";", decimal=","
    )
    run_bakeoff("--predict", "new.csv", "--type", "city=category", "--threshold", "0.3")
    arguments = ["predict", "past-bakeoff/model.pregpu", "new.csv"]
    assert "column 'age' has 500, far outside" in CliRunner().invoke(main, arguments).output
    expected = (tmp_path / "past-bakeoff/predictions.csv").read_bytes()
    assert (tmp_path / "new-predictions.csv").read_bytes() == expected
    assert "is an input" in CliRunner().invoke(main, [*arguments, "--out", "new.csv"]).output


def test_each_file_has_its_own_encoding_and_messages_name_the_flag():
    make_patient_table().assign(patient_id="Łódź", city="Oslo").to_csv(
        "new.csv", index=False, encoding="cp1250"
    )
    run_bakeoff("--predict=new.csv", "--predict-encoding=cp1250")
    assert set(pd.read_csv("past-bakeoff/predictions.csv").patient_id) == {"Łódź"}
    assert (
        "--predict-encoding" in run_bakeoff("--predict=new.csv", "--predict-encoding=utf-8").output
    )


def test_every_link_of_the_report_leads_to_a_page():
    assert [p for p in CHAPTERS.values() if not (ROOT / f"chapters/{p}.md").exists()] == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_command_with_forked_folds_writes_the_same_files_as_the_function(tmp_path, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    with mock.patch("os.fork", wraps=os.fork) as fork:
        assert "Wrote" in run_bakeoff().output
    assert fork.called
    study.bakeoff("past.csv", "outcome", methods=["linear", "tree"]).save("threads")
    for name in ("leaderboard.csv", "out_of_fold.csv", "model.pregpu"):
        expected = (tmp_path / "threads" / name).read_bytes()
        assert (tmp_path / "past-bakeoff" / name).read_bytes() == expected
