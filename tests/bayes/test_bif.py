"""The BIF parser, on several dialects and against pyAgrum."""

import gzip
import io

import numpy as np
import pytest

from lib import datasets
from lib.bayes import load_network, random_network, read_bif
from tests.bayes import oracles

BNLEARN = """network unknown {
}
variable age {
  type discrete [ 2 ] { <5, 5+ };
}
variable dose {
  type discrete [ 2 ] { low, high };
}
variable cure {
  type discrete [ 2 ] { yes, no };
}
probability ( age ) {
  table 0.25, 0.75;
}
probability ( dose ) {
  table 5e-01, 0.5;
}
probability ( cure | age, dose ) {
  (<5, low) 0.1, 0.9;
  (5+, low) 0.3, 0.7;
  (<5, high) 0.2, 0.8;
  (5+, high) 0.4, 0.6;
}
"""
ROWS = BNLEARN[BNLEARN.index("  (<5, low)") : -2]
DIALECTS = {
    "bnlearn": BNLEARN,
    "pgmpy": BNLEARN.replace("(<5", "( <5")
    .replace("h)", "h )")
    .replace("no };", "no };\n    property position = (3, 9) ;\n    property w = {'a': 1} ;"),
    "whole table": BNLEARN.replace(ROWS, "table 0.1, 0.2, 0.3, 0.4, 0.9, 0.8, 0.7, 0.6 ;"),
    "JavaBayes": BNLEARN.replace("cure | age, dose", '"cure" "age" "dose"')
    .replace("variable cure {", 'variable "cure" { //2 values\n property "a; {b} // c" ;')
    .replace("yes, no", '"yes" "no"'),
    "default": BNLEARN.replace("(<5, low)", "/* the\nrest */ default"),
    "Windows": "\ufeff" + BNLEARN.replace("\n", "\r\n"),
    "comments against words": "/*a*//*b*/// c\n"
    + BNLEARN.replace("0.25,", "0.25/*d*/,")
    .replace("[ 2 ]", "[ 2 ]/* e */")
    .replace("variable age {", "variable age// f\n{ property from = file:///data/*.csv;"),
    "letter case": BNLEARN.replace("variable", "VARIABLE")
    .replace("type discrete", "Type Discrete")
    .replace("table", "Table")
    .replace("cure | age", "Cure | AGE")
    .replace("low)", "Low)"),
    "property without a semicolon": BNLEARN.replace("(<5, low)", "default")
    .replace("  (5+, low)", "  property checked\n  (5+, low)")
    .replace("no };", "no };\n  property note = two\n  lines"),
    "hash comments": "#a {\n"
    + BNLEARN.replace("0.75;", "0.75;#b; c")
    .replace("variable age {", "variable age # d\n{ #e")
    .replace("(5+, low)", "#(5+, low) 1, 0;\n(5+, low)"),
    "one line": BNLEARN.replace("\n", ""),
    "tables first": "probability" + "".join(BNLEARN.split("probability", 1)[::-1]),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_parses_to_the_same_network(dialect, tmp_path):
    content = DIALECTS[dialect].encode()
    (tmp_path / "a.bif").write_bytes(content)
    (tmp_path / "a.bif.gz").write_bytes(gzip.compress(content))
    for file in (tmp_path / "a.bif", str(tmp_path / "a.bif.gz"), io.BytesIO(content)):
        network = read_bif(file)
        assert network.states == {
            "age": ("<5", "5+"),
            "dose": ("low", "high"),
            "cure": ("yes", "no"),
        }
        assert np.allclose(network.tables["cure"][..., 0], [[0.1, 0.2], [0.3, 0.4]])


@pytest.mark.parametrize(
    "state", ["very low", "(0,5]", "[0.5,1e+03)", "n/a", "a//b", "élevé", "table", "low (mg)"]
)
def test_state_names_may_contain_punctuation_and_keywords(state):
    network = read_bif(io.StringIO(BNLEARN.replace("low", state)))
    assert network.states["dose"] == (state, "high")
    assert network.tables["cure"][1, 0, 0] == pytest.approx(0.3)


def test_matching_is_case_sensitive_where_names_would_collide():
    text = BNLEARN.replace("high", "LOW")
    assert read_bif(io.StringIO(text)).tables["cure"][0, :, 0] == pytest.approx([0.1, 0.2])
    with pytest.raises(ValueError, match="'dose' has no state 'Low'"):
        read_bif(io.StringIO(text.replace("(5+, low)", "(5+, Low)")))


def test_network_round_trips_through_pyagrum_writer(tmp_path):
    network = random_network(12, 3, max_states=4, concentration=0.2, random_state=0)
    oracles.pyagrum.saveBN(oracles.convert_to_pyagrum(network), str(tmp_path / "a.bif"))
    reloaded = read_bif(tmp_path / "a.bif")
    assert reloaded.states == network.states
    assert set(reloaded.arcs) == set(network.arcs)
    samples = network.sample(200, 0)
    assert np.allclose(reloaded.log_probability(samples), network.log_probability(samples))


@pytest.mark.parametrize("name", ["earthquake", "asia", "insurance", "alarm", "hailfinder"])
def test_tables_match_pyagrum_reader(name, tmp_path):
    (tmp_path / "a.bif").write_bytes(datasets.open_network(name).read())
    reference = oracles.pyagrum.loadBN(str(tmp_path / "a.bif"))
    network = load_network(name)
    for variable, table in network.tables.items():
        axes = [variable, *network.parents[variable][::-1]]
        assert np.allclose(reference.cpt(variable).reorganize(axes).tolist(), table, atol=1e-6)


def test_bundled_networks_match_their_recorded_shapes():
    shapes = {key.split(".")[0]: entry.get("shape") for key, entry in datasets.sources().items()}
    for name in datasets.NETWORKS:
        network = load_network(name)
        shape = f"{len(network.variables)} nodes, {len(network.arcs)} arcs"
        assert shapes[f"networks/{name}"] == shape
    with pytest.raises(ValueError, match="Near matches: alarm"):
        load_network("ALARM")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.3, 0.7", "0.3, 0.6", r"'cure' sums to 0.9, not 1, given age = 5\+, dose = low"),
        ("0.3, 0.7", "0.3", "Line 20: 'cure' needs 2 numbers, not 1"),
        ("0.3, 0.7", "0,3, 0,7", "Line 20: 'cure' needs 2 numbers, not 4"),
        ("0.3, 0.7", "NA, NA", "Line 20: .*'NA'"),
        ("0.3, 0.7;", "0.3, 0.7", "Line 20"),
        ("(5+, low)", "(5+, lo)", "Line 20: 'dose' has no state 'lo'"),
        ("(5+, low)", "(<5, low)", "Line 20: .* gives a row twice"),
        ("(5+, low) 0.3, 0.7;", "", r"lacks the row \(5\+, low\)"),
        ("age, dose", "age, doze", "Line 18: There is no variable named 'doze'"),
        ("[ 2 ] { low", "[ 3 ] { low", "'dose' declares 3 states but lists 2"),
        ("discrete [ 2 ] { low, high }", "continuous", "Line 7: expected 'type discrete"),
        ("( dose )", "( age )", "'age' has a second table"),
        ("variable dose", "variable age", "'age' is declared twice"),
        ("( age ) {\n  table", "( age | cure ) {\n  default", "cycle: age -> cure -> age"),
        ("0.6;\n}", "0.6;", "the end of the file"),
        (BNLEARN, "", "at least one variable"),
        (BNLEARN, "<?xml version='1.0'?>", "Line 1: expected a network"),
    ],
)
def test_parse_error_names_file_and_cause(old, new, message, tmp_path):
    (tmp_path / "a.bif").write_text(BNLEARN.replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=rf"a\.bif.*{message}"):
        read_bif(tmp_path / "a.bif")


def test_corrupt_bytes_and_oversized_tables_are_rejected():
    with pytest.raises(ValueError, match="gzip"):
        read_bif(io.BytesIO(gzip.compress(BNLEARN.encode())[:-20]))
    with pytest.raises(ValueError, match="not UTF-8"):
        read_bif(io.BytesIO(BNLEARN.encode("utf-16")))
    names = [f"v{index}" for index in range(40)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    with pytest.raises(ValueError, match="'v0' has 1,099,511,627,776 entries"):
        read_bif(io.StringIO(f"{text} probability ({' '.join(names)}) {{ default 0.5 0.5; }}"))


def test_hash_inside_a_name_does_not_start_a_comment():
    text = "variable C# { type discrete [ 3 ] { #1, a#b, # }; } probability ( C# ) { table 1 0 0; }"
    assert read_bif(io.StringIO(text)).states == {"C#": ("#1", "a#b", "#")}


def test_row_sums_have_a_tolerance_of_one_hundredth():
    for row, total in [("0.25, 0.74", 0.99), ("0.25, 0.76", 1.01)]:
        network = read_bif(io.StringIO(BNLEARN.replace("0.25, 0.75", row)))
        assert network.tables["age"] == pytest.approx([0.25 / total, 1 - 0.25 / total])
    with pytest.raises(ValueError, match=r"'age' sums to 1\.011"):
        read_bif(io.StringIO(BNLEARN.replace("0.25, 0.75", "0.25, 0.761")))
