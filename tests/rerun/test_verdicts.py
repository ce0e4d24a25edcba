"""The verdict rules, by simulation: right reruns should pass, and wrong ones should not."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from lib.rerun import Claim, verdicts

TRIALS = 2000


def make_claim(kind="estimate", **fields):
    expected = "holds" if kind == "finding" else "reproduced"
    return Claim(
        statement="", source="primary", data="original", kind=kind, expected=expected, **fields
    )


def count_verdict_fractions(simulate_verdict):
    rng = np.random.default_rng(0)
    counts = Counter(simulate_verdict(rng).verdict for _ in range(TRIALS))
    return Counter({verdict: count / TRIALS for verdict, count in counts.items()})


def one_test_set(rng, true_rate, n_test_samples=2000):
    paper = make_claim(
        published=f"{100 * rng.binomial(2000, 0.05) / 2000:.2f}", unit="%", test_cases=2000
    )
    return verdicts.judge_estimate(paper, 100.0 * (rng.random(n_test_samples) < true_rate))


def averaged_runs(rng, bias, runs, paper_runs=20):
    paper = make_claim(published=f"{rng.normal(10, 1, paper_runs).mean():.3f}", runs=paper_runs)
    return verdicts.judge_estimate(paper, rng.normal(10 + bias, 1, runs))


def stated_error(rng, bias, runs):
    paper = make_claim(published=f"{rng.normal(10, 0.25):.3f}", standard_error=0.25)
    return verdicts.judge_estimate(paper, rng.normal(10 + bias, 1, runs))


@pytest.mark.parametrize(
    "simulate_verdict",
    [
        lambda rng: one_test_set(rng, 0.05),
        lambda rng: averaged_runs(rng, 0, 20),
        lambda rng: averaged_runs(rng, 0, 10, paper_runs=1),
        lambda rng: stated_error(rng, 0, 20),
    ],
)
def test_a_right_rerun_is_reproduced_nineteen_times_in_twenty(simulate_verdict):
    assert count_verdict_fractions(simulate_verdict)["reproduced"] == pytest.approx(0.95, abs=0.017)


@pytest.mark.parametrize(
    "simulate_verdict",
    [
        lambda rng: one_test_set(rng, 0.09),
        lambda rng: one_test_set(rng, 0.02),
        lambda rng: averaged_runs(rng, 1.5, 20),
        lambda rng: stated_error(rng, -1.6, 20),
    ],
)
def test_a_wrong_rerun_differs(simulate_verdict):
    assert count_verdict_fractions(simulate_verdict)["differs"] > 0.98


@pytest.mark.parametrize(
    "simulate_verdict",
    [
        lambda rng: one_test_set(rng, 0.09, n_test_samples=200),
        lambda rng: averaged_runs(rng, 1.5, 3),
        lambda rng: averaged_runs(rng, 5, 2, paper_runs=1),
        lambda rng: stated_error(rng, -1.6, 2),
    ],
)
def test_cutting_repeats_does_not_rescue_a_wrong_rerun(simulate_verdict):
    assert count_verdict_fractions(simulate_verdict)["reproduced"] < 0.02


@pytest.mark.parametrize("printed", ["0.1", "5.0"])
def test_a_small_sample_with_no_errors_proves_nothing(printed):
    paper = make_claim(published=printed, unit="%", test_cases=2000)
    assert verdicts.judge_estimate(paper, np.zeros(20)).verdict == "inconclusive"


def test_rounding_is_no_evidence():
    assert (
        verdicts.judge_finding(np.full(10, 0.3), np.full(10, 0.1 + 0.2)).verdict == "inconclusive"
    )


@pytest.mark.parametrize(
    ("gap", "verdict", "least"),
    [(0, "inconclusive", 0.93), (1.5, "holds", 0.97), (-1.5, "differs", 0.97)],
)
def test_findings_use_the_pairing(gap, verdict, least):
    def simulate_verdict(rng):
        common = rng.normal(0, 50, 10)
        return verdicts.judge_finding(common, common + rng.normal(gap, 1, 10))

    assert count_verdict_fractions(simulate_verdict)[verdict] > least


def test_too_few_measurements_are_refused():
    with pytest.raises(ValueError, match="10 or more pairs"):
        verdicts.judge_finding(np.zeros(9), np.ones(9))
    with pytest.raises(ValueError, match="not their mean"):
        verdicts.judge_estimate(make_claim(published="1", runs=1), np.ones(1))


@pytest.mark.parametrize(
    ("printed", "inside", "outside"),
    [
        ("9760", 9760, 9761),
        ("0.055", 0.0554, 0.0556),
        ("2.23e-9", 2.226e-9, 2.22e-9),
        ("5.0", 5.04, 5.1),
    ],
)
def test_exact_means_to_the_printed_digits(printed, inside, outside):
    paper = make_claim("exact", published=printed)
    assert [verdicts.judge_exact(paper, v).verdict for v in (inside, outside)] == [
        "reproduced",
        "differs",
    ]


def test_a_theorem_allows_rounding_but_no_exception():
    assert verdicts.judge_theorem(np.array([0.1 + 0.2, 0]), np.array([0.3, 1])).verdict == "holds"
    assert verdicts.judge_theorem(np.array([0.31, 0]), np.array([0.3, 1])).verdict == "differs"


def test_only_a_broken_expectation_fails_a_strict_build():
    count = make_claim(published="100", deterministic=True)
    judged = [verdicts.judge_estimate(count, np.array([value])) for value in (109.0, 119.0, 121.0)]
    assert [j.verdict for j in judged] == ["reproduced", "differs", "differs"]
    assert [verdicts.breaks_expectation(count, j) for j in judged] == [False, False, True]
    assert not verdicts.breaks_expectation(replace(count, expected="differs", cause="x"), judged[2])
    outcomes = [verdicts.Judgement(v, 0, 0) for v in ("holds", "inconclusive", "differs")]
    assert [verdicts.breaks_expectation(make_claim("finding"), j) for j in outcomes] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(("error_rate", "verdict"), [(0.05, "inconclusive"), (0.02, "holds")])
def test_a_quoted_rate_carries_its_own_sampling_error(error_rate, verdict):
    def simulate_verdict(rng):
        quoted = rng.binomial(2000, 0.05) / 2000
        return verdicts.judge_against_quoted(1.0 * (rng.random(2000) < error_rate), quoted, 2000, 1)

    assert count_verdict_fractions(simulate_verdict)[verdict] > 0.93


def test_a_few_diverging_runs_do_not_stretch_the_band_into_agreement():
    paper = make_claim(published="0.52", runs=100)
    tame = np.linspace(0.4, 0.64, 100)
    assert verdicts.judge_estimate(paper, tame).verdict == "reproduced"
    assert verdicts.judge_estimate(paper, np.append(tame, 1000)).verdict == "inconclusive"
