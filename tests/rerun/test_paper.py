import numpy as np
import pytest

from lib.rerun import Claim, Paper, base_seed, repeats
from lib.rerun.paper import list_claim_ids

GOOD = {
    "statement": "",
    "kind": "estimate",
    "published": "5.0",
    "runs": 3,
    "data": "original",
    "source": "primary",
    "expected": "reproduced",
}


def test_every_recorded_claim_is_valid():
    claims = [Paper(key).claim(name) for key, name in (id.split("/") for id in list_claim_ids())]
    assert {claim.kind for claim in claims} == {"exact", "estimate", "finding"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"published": 5.0}, "in quotes"),
        ({"source": "secondary"}, "via"),
        ({"expected": "differs"}, "cause"),
        ({"expected": "holds"}, "expected"),
        ({"data": "stand-in", "stand_in": "MNIST"}, "never a number"),
        ({"kind": "finding", "expected": "holds", "data": "stand-in"}, "what stood in"),
        ({"test_cases": 10}, "exactly one"),
        ({"runs": None, "test_cases": 10}, "for a rate"),
    ],
)
def test_a_badly_recorded_claim_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Claim(**GOOD | change)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda _: Paper("lecun89"), "Near matches: lecun1989"),
        (lambda paper: paper.exact("parameter", 1), "Near matches: parameters"),
        (lambda paper: paper.exact("test-error", 0.05), "recorded as 'estimate'"),
        (lambda paper: paper.exact("units", True), "not the page's to give"),
        (lambda paper: paper.estimate("test-error", [0.05, np.nan]), "finite"),
        (lambda paper: paper.finding("sharing-errs-less", lower=[0] * 10, higher=[1]), "pair up"),
        (lambda paper: paper.hardware_wall("scarce-digits", seconds=1), "wall of data"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse(Paper("lecun1989"))


def test_rates_are_passed_as_fractions():
    result = Paper("lecun1989").estimate("test-error", np.arange(2007) < 102)
    assert (result.verdict, result.measured) == ("reproduced", pytest.approx(5.08, abs=0.01))


def test_each_kind_of_wall_reports_its_measurement():
    assert "3 days" in Paper("lecun1989").hardware_wall("training-time", seconds=2).evidence
    sizes = np.array([10, 20, 30])
    paper = Paper("cortes1995")
    for law, costs, reach in (("power", sizes**2, 30e6), ("exponential", 10.0**sizes, 42)):
        wall = paper.growth_wall("sample-size", sizes=sizes, costs=costs, law=law, size_name="rows")
        assert wall.measured["trillionfold_size"] == pytest.approx(reach)


def test_a_slower_rerun_is_reported_as_slower():
    wall = Paper("lecun1989").hardware_wall("training-time", seconds=30 * 86_400)
    assert wall.evidence.endswith("about 10 times slower.")


def test_an_estimated_time_cannot_pass_for_a_published_one():
    quoted = Paper("lecun1989").hardware_wall("training-time", seconds=2)
    errors = Paper("puskorius1991").hardware_wall("full-filter", seconds=2)
    assert quoted.evidence.startswith("3 days on a Sun-4/260, 2 seconds")
    assert errors.evidence.startswith("Our estimate, not a published time, is 48 minutes")
    assert "seconds_then" in quoted.measured.keys() - errors.measured.keys()


def test_the_settings_come_from_the_environment(monkeypatch):
    assert (base_seed(), repeats(10, 100)) == (0, 10)
    monkeypatch.setenv("PREGPU_SEED", "7")
    monkeypatch.setenv("PREGPU_FULL", "1")
    assert (base_seed(), repeats(10, 100), repeats(10, 1)) == (7, 100, 10)
    monkeypatch.setenv("PREGPU_SEED", "seven")
    with pytest.raises(ValueError, match="PREGPU_SEED"):
        base_seed()


def test_a_verdict_that_turns_on_the_seed_is_withheld_until_the_full_run(monkeypatch):
    def get_verdict():
        return Paper("breiman1996").estimate("soybean-bagged", np.linspace(0.2, 0.21, 100)).verdict

    assert get_verdict() == "inconclusive"
    monkeypatch.setenv("PREGPU_FULL", "1")
    assert get_verdict() == "differs"


def test_a_hardware_wall_keeps_the_old_algorithms_time_apart():
    wall = Paper("cooper1992").hardware_wall("search-time", seconds=1, old_way=5)
    assert (wall.measured["seconds_now"], wall.measured["seconds_old_way"]) == (1, 5)
    assert wall.evidence.endswith("about 5 seconds now.")
