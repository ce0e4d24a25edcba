"""Files as people save them give the clean file's table, or say why not."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lib.toolbox._io import limits, workbooks
from lib.toolbox._io.dataset import ColumnOptions, load_dataset, make_locale
from lib.toolbox._io.readers import read_table
from tests.toolbox.patients import make_patient_table

TABLE = make_patient_table()
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")


@pytest.fixture
def read_dataset(tmp_path):
    def read_dataset(
        content, target="outcome", sheet=None, encoding=None, decimal=None, dates=None, **roles
    ):
        file = tmp_path / "table.csv"
        if isinstance(content, str | bytes):
            file.write_bytes(content.encode() if isinstance(content, str) else content)
            content = file
        table = read_table(content, sheet, encoding)
        return load_dataset(table, ColumnOptions(target, **roles), make_locale(decimal, dates))

    return read_dataset


def assert_same(actual, expected):
    for actual_frame, expected_frame in (
        (actual.X, expected.X),
        (actual.y.to_frame(), expected.y.to_frame()),
    ):
        pd.testing.assert_frame_equal(
            actual_frame.reset_index(drop=True), expected_frame.reset_index(drop=True)
        )


def format_csv(table=TABLE, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def test_the_clean_file_is_read_as_it_was_made(read_dataset):
    actual = read_dataset(CLEAN)
    assert list(actual.X) == ["age", "city", "cost", "visit"]
    for name in actual.X:
        assert actual.X[name].dropna().tolist() == TABLE[name].dropna().tolist()
    assert actual.identifiers.patient_id.iloc[1] == "0001"
    assert (actual.task, actual.key_schemas, actual.y.index[0]) == ("classification", [], 2)


SPELLINGS = {
    "semicolons": format_csv(sep=";", decimal=","),
    "quoted decimal commas": format_csv(decimal=","),
    "tabs": format_csv(sep="\t"),
    "mark and CRLF": "\ufeff" + format_csv(lineterminator="\r\n"),
    "old Mac": format_csv(lineterminator="\r"),
    "blank rows": CLEAN.replace("ill\n", "ill\n\n,,,,,\n"),
    "title": "Clinic visits, 2023\nExported:,today\n\n" + CLEAN,
    "padded title": "Clinic visits;;;;;\n" + format_csv(sep=";"),
    "total": CLEAN + "Total,,3300,99,,\nSource: our own records\n",
    "header twice": CLEAN + CLEAN.splitlines()[0],
    "NA": format_csv(na_rep="NA"),
    "question marks": format_csv(na_rep=" ? "),
    "dashes": format_csv(na_rep="-"),
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("ill", "ILL", 3).replace("Oslo", "oslo", 2),
    "thousands": format_csv(float_format="${:,.2f}".format),
    "day first": format_csv(date_format="%d/%m/%Y"),
    "month first": format_csv(date_format="%m/%d/%y"),
    "dots": format_csv(date_format="%d.%m.%Y"),
    "month names": format_csv(date_format="%b %d, %Y"),
    "Excel's dates": format_csv(date_format="%d-%b-%y"),
    "row numbers": format_csv(index=True),
    "other order": format_csv(TABLE.iloc[:, ::-1]),
    "cp1252": CLEAN.encode("cp1252"),
    "UTF-16": format_csv(sep="\t").encode("utf-16"),
    "compact dates": format_csv(date_format="%Y%m%d"),
    "times of day": format_csv(date_format="%d/%m/%Y 12:00 AM"),
    "units": format_csv(TABLE.assign(age=TABLE.age.astype(str) + " years")),
    "a full stop": CLEAN.replace("well", "well.", 1),
    "questions under the header": CLEAN.replace(
        "\n", "\nWho?,When?,How old?,Price?,Where?,Well?\n", 1
    ),
    "units under the header": CLEAN.replace("\n", "\n,,years,USD,,\n", 1),
    "trailing separators": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_a_spelling_changes_nothing(read_dataset, text):
    assert_same(read_dataset(text), read_dataset(CLEAN))


def test_a_frame_and_a_workbook_change_nothing(read_dataset, tmp_path):
    assert_same(read_dataset(TABLE), read_dataset(CLEAN))
    with pd.ExcelWriter(file := tmp_path / "book.xlsx") as book:
        TABLE.to_excel(book, sheet_name="Visits", index=False, startrow=2, startcol=1)
        TABLE[:30].to_excel(book, sheet_name="Old", index=False)
    actual = read_dataset(file, sheet="visits")
    assert_same(actual, read_dataset(CLEAN))
    assert actual.y.index[0] == 4
    with pytest.raises(ValueError, match="`sheet`: 'Visits', 'Old'"):
        read_dataset(file)


def test_a_merged_cell_belongs_to_each_of_its_rows(read_dataset, tmp_path):
    table = TABLE.assign(patient_id=TABLE.index // 3).set_index(["patient_id", "visit"])
    table.to_excel(file := tmp_path / "book.xlsx", startrow=1, startcol=2, merge_cells=True)
    assert read_dataset(file).identifiers.patient_id.tolist() == [str(i // 3) for i in range(60)]


AMBIGUOUS = {
    "line 2.*`dates`": (
        format_csv(TABLE.assign(visit=["1/2/2024", "3/4/2024"] * 30)),
        {"dates": "day-first"},
        "visit",
        pd.Timestamp("2024-02-01"),
    ),
    "line 2.*`decimal`": (
        format_csv(TABLE.assign(cost=["1,234", "5,678"] * 30)),
        {"decimal": "comma"},
        "cost",
        1.234,
    ),
}


@pytest.mark.parametrize("message", AMBIGUOUS)
def test_an_ambiguous_file_names_the_option_that_settles_it(read_dataset, message):
    content, option, column, value = AMBIGUOUS[message]
    with pytest.raises(ValueError, match=message):
        read_dataset(content)
    assert value in read_dataset(content, **option).X[column].tolist()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (CLEAN.splitlines()[0], {}, "0 rows"),
        (format_csv(TABLE[:19]), {}, "19 rows"),
        (CLEAN.replace("well", "ill"), {}, "only one class"),
        (CLEAN.replace("outcome", "Outcomes"), {}, "Near matches: Outcomes"),
        (CLEAN, {"target": "patient_id", "task": "classification"}, "60 classes"),
        (CLEAN, {"task": "regression"}, "line 2.*not a number"),
        (CLEAN, {"drop": ["outcome"]}, "is the target"),
        (CLEAN, {"time": "city"}, "a date or a number"),
        (CLEAN, {"types": {"age": "integer"}}, "type of 'age' must be one of"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "is not utf-8 text"),
        (b"\x00\x01\x02,\x00", {}, "not a text file"),
        (CLEAN, {"encoding": "klingon"}, "no encoding named"),
        (CLEAN.replace("city", "AGE"), {}, "Two columns are named"),
        (CLEAN.replace("0005,", "0005,,"), {}, "Line 7 has 7 cells"),
        (CLEAN.replace("0005,", '"0005,'), {}, "Line 7 opens a quot"),
        (
            format_csv(TABLE.assign(age=["5 kg", *TABLE.age[1:].astype(str) + " cm"])),
            {},
            "one unit",
        ),
        (format_csv(TABLE.assign(visit=["13/1/2024", "1/13/2024"] * 30)), {}, "in one way"),
        (format_csv(TABLE.assign(age=["20%", *TABLE.age[1:]])), {}, "line 3.*percent sign"),
        (format_csv(TABLE[["patient_id", "outcome"]]), {}, "No column is left"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_table_that_cannot_be_used_says_why(read_dataset, content, options, message):
    with pytest.raises(ValueError, match=message):
        read_dataset(content, **options)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_BYTES"])
def test_a_table_past_a_limit_is_refused(read_dataset, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(ValueError, match="limit"):
        read_dataset(CLEAN)


def test_the_target_sets_the_task(read_dataset):
    assert read_dataset(CLEAN, target="cost").task == "regression"
    assert len(read_dataset(CLEAN, target="cost").y) == 58
    grades = read_dataset(format_csv(TABLE.assign(outcome=TABLE.age // 30)))
    assert (grades.task, set(grades.y)) == ("classification", {0, 1, 2})


@pytest.fixture
def read_new(tmp_path):
    def read_new(old, text, **options):
        (file := tmp_path / "new.csv").write_text(text, encoding="utf-8")
        return old.schema.read_rows(read_table(file), make_locale(options.get("decimal"), None))

    return read_new


def test_new_rows_in_another_dialect_do_not_inherit_the_decimal_mark(read_dataset, read_new):
    table = TABLE[["age", "cost", "outcome"]]
    german = read_dataset(format_csv(table, sep=";", decimal=","), decimal="comma")
    assert read_new(german, "age,cost\n40,5.125\n").X.cost.item() == 5.125
    assert read_new(german, "age;cost\n40;5.125\n").X.cost.item() == 5125
    assert read_new(german, "age,cost\n40.5,5.125\n", decimal="comma").X.cost.item() == 5.125
    with pytest.raises(ValueError, match="`decimal`"):
        read_new(read_dataset(format_csv(table)), "age;cost\n40;5,125\n")


def test_new_rows_are_matched_by_name_and_keep_the_training_locale(read_dataset, read_new):
    old = read_dataset(format_csv(date_format="%d/%m/%Y"))
    new = read_new(old, "CITY,cost,age,visit,note\nOSLO,,40,01/02/2024,x\n")
    assert new.X.iloc[0].dropna().tolist() == [40, "Oslo", pd.Timestamp("2024-02-01")]
    assert (list(new.other_cells), new.warnings) == (["note"], [])


def test_unusual_new_cells_get_a_warning(read_dataset, read_new):
    old = read_dataset(format_csv(TABLE[["city", "age", "outcome"]]))
    new = read_new(old, "city,age\nOslo,450\nAverage,40\n")
    age_warning, city_warning = old.schema.check_ranges(new, exempt=[])
    assert "line 2, column 'age' has 450, far outside" in age_warning
    assert "line 3, column 'city' has 'Average', which no training row has" in city_warning
    assert read_new(old, "city,age\n" + "Oslo,\n" * 5).blank_columns == ["age"]


@pytest.mark.parametrize(
    ("old_format", "new_cell", "expected"),
    [
        (lambda age: age, "50%", 50),
        (lambda age: age / 100, "50%", 0.5),
        (lambda age: f"{age}%", "50", 0.5),
        (lambda age: f"{age}%", "0.5", 0.5),
        (lambda age: f"{age} kg", "500 g", 0.5),
        (lambda age: f"{age} kg", "50", 50),
        (lambda age: 45_000 + age, "2023-03-15", 45_000),
    ],
)
def test_new_cells_are_put_on_the_training_scale(
    read_dataset, read_new, old_format, new_cell, expected
):
    old = read_dataset(format_csv(TABLE[["outcome"]].assign(x=TABLE.age.map(old_format))))
    assert read_new(old, f"x,note\n{new_cell},a\n").X.x.item() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["patient", "Subject No.", "userid", "visit_id", "SUBJID", "ptid"])
def test_a_repeated_identifier_may_set_the_groups(read_dataset, name):
    dataset = read_dataset(format_csv(TABLE.assign(**{name: TABLE.index // 3})))
    assert ([schema.name for schema in dataset.key_schemas], name in dataset.X) == ([name], False)


def test_amounts_and_years_are_features_and_keep_overrides_an_identifier(read_dataset):
    features = {
        "# of staff": TABLE.index**2,
        "uric acid": TABLE.index**2,
        "year": range(1960, 2020),
    }
    table = TABLE.assign(serial=range(1001, 1061), **features)
    for keep in ([], ["serial"]):
        assert set(read_dataset(table, keep=keep).X) == {
            "age",
            "city",
            "cost",
            "visit",
            *features,
            *keep,
        }


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "rownames", "index"])
def test_a_saved_row_index_is_no_feature_even_after_filtering(read_dataset, name):
    table = TABLE.set_axis(np.random.default_rng(0).permutation(500)[:60]).rename_axis(name)
    assert_same(read_dataset(format_csv(table, index=True)), read_dataset(CLEAN))


@pytest.mark.parametrize(
    ("cell", "other_cells", "expected"),
    [
        ("58.4 kg", "{}.5 kg", 58.4),
        ("2 lb", "{} kg", 0.90718474),
        ("$1.2k", "${}", 1200),
        ("３１.５", "{}", 31.5),
        ("40 m²", "{} m2", 40),
        ("<15", "{}", 14.85),
        (">90", "{}", 90.9),
        ("14:55", "9:{:02}", 14 + 55 / 60),
        ("2:30 PM", "9:{:02} AM", 14.5),
        ("refused", "{}", np.nan),
    ],
)
def test_cells_with_units_limits_and_clock_times_are_numbers(
    read_dataset, cell, other_cells, expected
):
    cells = [cell, *(other_cells.format(i % 7 * 8) for i in range(59))]
    dataset = read_dataset(format_csv(TABLE.assign(x=cells)))
    assert dataset.X.x.iloc[0] == pytest.approx(expected, nan_ok=True)
    assert any("'refused'" in warning for warning in dataset.warnings) == (cell == "refused")


def test_excel_serial_numbers_under_a_date_name_are_dates(read_dataset):
    serials = (TABLE.visit - pd.Timestamp("1899-12-30")).dt.days
    assert (
        read_dataset(format_csv(TABLE.assign(visit_date=serials))).X.visit_date.tolist()
        == TABLE.visit.tolist()
    )


@pytest.mark.parametrize(("name", "first_year"), [("born", 1935), ("signed", 1945), ("due", 2005)])
def test_two_digit_years_keep_their_century(read_dataset, name, first_year):
    years = first_year + TABLE.index % (40 if name == "due" else 60)
    table = TABLE.assign(**{name: [f"13/01/{year % 100:02}" for year in years]})
    assert read_dataset(format_csv(table)).X[name].dt.year.tolist() == years.tolist()


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("x", ["AA", "Aa", "aa"], {"AA", "Aa", "aa"}),
        ("x", ["Yes", "yes", "Yes", "No", "no", "No"], {"Yes", "No"}),
        ("x", ["hid", "hId", "had"], {"hid", "hId", "had"}),
        ("x", ["NA", "EMEA", "APAC"], {"NA", "EMEA", "APAC"}),
        ("x", ["NA", "yes", "no"], {"yes", "no"}),
        ("x", ["01", "02", "10"], {"01", "02", "10"}),
        ("x", ["1", "2", "many"], {"1", "2", "many"}),
        ("zip", ["10001", "94110", "60614"], {"10001", "94110", "60614"}),
    ],
)
def test_labels_are_read_as_meant_in_a_feature_and_in_the_target(
    read_dataset, name, cells, expected
):
    content = format_csv(TABLE.assign(**{name: np.resize(cells, 60)}))
    assert set(read_dataset(content).X[name].dropna()) == expected
    assert set(read_dataset(content, target=name).y) == expected


def test_a_stated_type_and_a_categorical_dtype_override_the_cells(read_dataset):
    table = TABLE.assign(ward=TABLE.index % 4, zip=10_000 + TABLE.index % 7)
    dataset = read_dataset(table, types={"WARD": "category", "zip": "number"})
    assert (dataset.X.ward.iloc[1], dataset.X.zip.iloc[1]) == ("1", 10_001)
    assert read_dataset(table.astype({"ward": "category"})).X.ward.iloc[1] == "1"


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([0] * 6 + [1, 1, 1, 2], "regression"),
        ([0, 1, 2], "classification"),
        ([1, 2, 3, 4, 5], "classification"),
    ],
)
def test_counts_are_a_regression_and_grades_are_classes(read_dataset, values, task):
    assert read_dataset(format_csv(TABLE.assign(outcome=np.resize(values, 60)))).task == task


@pytest.mark.parametrize("label", ["Subtotal", "Total", "{} Total", ""])
def test_subtotal_rows_are_skipped(read_dataset, label):
    table = TABLE[["city", "age", "cost"]].sort_values("city", kind="stable")
    parts = []
    for city, rows in table.groupby("city"):
        parts += [
            rows,
            pd.DataFrame(
                [[label.format(city), rows.age.sum(), rows.cost.sum()]], None, rows.columns
            ),
        ]
    assert_same(
        read_dataset(format_csv(pd.concat(parts)), target="age"),
        read_dataset(format_csv(table), target="age"),
    )


def test_a_label_named_total_is_data(read_dataset):
    assert len(read_dataset(CLEAN.replace("Oslo", "Total")).y) == 60


def test_a_quoted_cell_may_span_lines_and_free_text_is_a_feature(read_dataset):
    comments = [
        f"Dear team,\nparcel {i} was late, cold, wet, old, torn, and dented" for i in range(60)
    ]
    dataset = read_dataset(format_csv(TABLE.assign(comment=comments)))
    assert (dataset.X.comment.tolist(), dataset.descriptions["comment"]) == (comments, "text")


def test_gzip_parquet_and_polars_change_nothing(read_dataset, tmp_path):
    (compressed := tmp_path / "table.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    TABLE.to_parquet(parquet := tmp_path / "table.parquet")
    for source in (compressed, parquet, pl.from_pandas(TABLE)):
        assert_same(read_dataset(source), read_dataset(CLEAN))


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx"])
def test_a_damaged_file_names_its_format(read_dataset, tmp_path, suffix):
    (file := tmp_path / f"table.{suffix}").write_bytes(CLEAN.encode())
    with pytest.raises(ValueError, match=r"cannot be (decompressed|opened as)"):
        read_dataset(file)


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(read_dataset, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "book.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<c r="XFD5000"><v>1</v></c>')
    with pytest.raises(ValueError, match="row 5000 and column XFD"):
        read_dataset(file)


def test_a_far_cell_of_an_ods_sheet_is_refused_but_empty_padding_is_not(read_dataset, tmp_path):
    def write_sheet(last_cell):
        filled = '<table:table-cell office:value-type="float" office:value="{}"/>'
        rows = [filled.format(i % 7) + filled.format(i % 2) for i in range(31)]
        content = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        content += (
            '<table:table-row table:number-rows-repeated="900000"/><table:table-row>'
            f'<table:table-cell table:number-columns-repeated="999"/>{last_cell}</table:table-row>'
        )
        with zipfile.ZipFile(file := tmp_path / "book.ods", "w") as archive:
            archive.writestr("content.xml", f"<table:table>{content}</table:table>")
        return file

    with pytest.raises(ValueError, match="row 900032 and column 1000"):
        read_dataset(write_sheet('<table:table-cell office:value-type="float"/>'))
    assert workbooks._check_workbook_extent(write_sheet("")) is None


@pytest.mark.parametrize("spelling", ["%m/%Y", "%d%b%Y", "%b-%y", "%Y%m"])
def test_months_and_run_together_dates(read_dataset, spelling):
    table = TABLE.assign(visit=pd.date_range("2010", periods=60, freq="MS"))
    assert_same(
        read_dataset(format_csv(table, date_format=spelling)), read_dataset(format_csv(table))
    )


def test_a_comment_about_a_subtotal_is_data_and_a_frames_total_row_is_not(read_dataset):
    assert len(read_dataset(CLEAN.replace("Oslo", "Subtotal gastrectomy")).y) == 60
    table = TABLE[["city", "age", "cost"]]
    total = pd.DataFrame([["Total", table.age.sum(), table.cost.sum()]], columns=table.columns)
    assert len(read_dataset(pd.concat([table, total]), target="age").y) == 60


@pytest.mark.parametrize("name", ["Medicaid", "maxbid", "lines_of_code"])
def test_a_name_that_resembles_a_key_is_a_feature(read_dataset, name):
    assert read_dataset(TABLE.assign(**{name: TABLE.index**3})).X[name].iloc[3] == 27


def test_a_stated_date_order_applies_to_new_rows(read_dataset, tmp_path):
    (file := tmp_path / "new.csv").write_text("visit,note\n03/04/2023,a\n", encoding="utf-8")
    schema = read_dataset(format_csv(TABLE[["visit", "outcome"]], date_format="%d/%m/%Y")).schema
    new = schema.read_rows(read_table(file), make_locale(None, "month-first"))
    assert new.X.visit.item() == pd.Timestamp("2023-03-04")
