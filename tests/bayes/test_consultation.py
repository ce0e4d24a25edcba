"""The rule parser, and backward chaining against a forward evaluation."""

import numpy as np
import pytest

from lib.bayes import Consultation, RuleBase

CAR_RULES = """
ask lights: bright, dim, dead  # with the engine off
ask starter: turns, clicks
ask age: number
r1: if (lights is dim or lights is dead) and starter is not turns
    then charge is low (0.8)
r2: if age >= 5 and charge is low then fault is battery (0.5)
r3: if age < 2 then fault is battery (-0.4)
"""


def make_rule_chain(length):
    rules = [f"r{k}: if s{k} is yes then s{k + 1} is yes (1)" for k in range(length)]
    return "\n".join(["ask s0: yes", *rules])


def test_combination_matches_norvig_worked_example():
    # Paradigms of Artificial Intelligence Programming, chapter 16: 0.76 and 0.36 make 0.8464.
    base = RuleBase("""
        ask a: yes
        ask b: yes
        1: if a is yes and b is yes then c is yes (.9)
        ask d: yes
        2: if d is yes then c is yes (.76)
    """)
    consultation = Consultation(base, {"a": {"yes": 0.6}, "b": {"yes": 0.4}, "d": "yes"})
    assert consultation.find("c")["yes"] == pytest.approx((0.8464, 0, 0.8464))
    assert consultation.how("c", "yes") == pytest.approx({"1": 0.36, "2": 0.76})


@pytest.mark.parametrize("seed", range(30))
def test_backward_chaining_matches_forward_evaluation_in_any_rule_order(seed):
    rng = np.random.default_rng(seed)
    expected = rng.uniform(-1, 1, 4).tolist()  # each attribute's certainty factor
    answers = {f"x{index}": {"yes": factor} for index, factor in enumerate(expected)}
    lines = [f"ask {name}: yes" for name in answers]
    for goal in range(4, 9):
        belief = 0
        disbelief = 0
        for rule_index, factor in enumerate(rng.uniform(-0.9, 0.9, 8)):
            a, b, c = rng.integers(goal, size=3)
            premise = f"(x{a} is yes or x{b} is not yes) and x{c} is yes"
            lines.append(f"r{goal}-{rule_index}: if {premise} then x{goal} is yes ({factor})")
            certainty = min(max(expected[a], -expected[b]), expected[c])
            if certainty > 0.2:
                belief += max(factor, 0) * certainty * (1 - belief)
                disbelief += max(-factor, 0) * certainty * (1 - disbelief)
        expected.append(belief - disbelief)
    consultation = Consultation(RuleBase("\n".join(rng.permutation(lines))), answers)
    for goal in range(8, 3, -1):
        conclusions = consultation.find(f"x{goal}").values()
        assert sum(conclusion.factor for conclusion in conclusions) == pytest.approx(expected[goal])


def test_each_question_is_asked_once_with_its_rule_chain():
    answers = {"age": 6, "lights": "dead", "starter": "clicks"}
    questions = []

    def answer_question(question):
        questions.append(question)
        return answers[question.attribute]

    consultation = Consultation(RuleBase(CAR_RULES), answer_question)
    assert consultation.find("fault")["battery"].factor == pytest.approx(0.4)
    assert [question.attribute for question in questions] == list(answers)
    assert questions[2].why.splitlines() == [
        "starter is needed by rule r1, to conclude charge is low (0.8).",
        "  Already met: (lights is dim or lights is dead).",
        "charge is needed by rule r2, to conclude fault is battery (0.5).",
        "  Already met: age >= 5.",
        "fault is the goal.",
    ]


def test_rule_with_a_known_false_clause_asks_no_questions():
    base = RuleBase(CAR_RULES + "r4: if lights is dead and age > 9 then fault is wiring (0.3)")
    consultation = Consultation(base, {"age": 3})
    assert consultation.find("fault") == {}
    assert [step.text for step in consultation.trace if step.kind == "ask"] == ["age? 3.0"]
    assert consultation.why("lights") == "lights has not been needed."


def test_unknown_answer_satisfies_no_condition():
    assert Consultation(RuleBase(CAR_RULES), {"lights": "dim"}).find("charge") == {}


def test_rules_round_trip_through_str_and_windows_text():
    rules = RuleBase(CAR_RULES).rules
    windows_text = "\ufeff" + CAR_RULES.replace("\n", "\r\n").replace(" ", "\t")
    assert RuleBase(windows_text).rules == rules
    question_lines = CAR_RULES.splitlines()[:4]
    assert RuleBase("\n".join([*question_lines, *map(str, rules.values())])).rules == rules


def test_chain_depth_is_limited_to_100():
    assert (
        Consultation(RuleBase(make_rule_chain(100)), {"s0": "yes"}).find("s100")["yes"].factor == 1
    )
    with pytest.raises(ValueError, match="100 deep"):
        RuleBase(make_rule_chain(101))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("if age > 1 then a is b (1)", "Line 9: expected"),
        ("r: if age > 1 then a is b (7)", r"\[-1, 1\]"),
        ("r1: if age > 1 then a is b (1)", "already a rule"),
        ("ask age: number", "already asked"),
        ("r: if light is dim then a is b (1)", "Rule r: .*Near matches: lights"),
        ("r: if lights is dimm then a is b (1)", "Near matches: dim"),
        ("r: if lights > 1 then a is b (1)", "for a number"),
        ("r: if age > 1 or age < 0 and age > 2 then a is b (1)", "alternatives"),
        ("r: if age > 1 then lights is dim (1)", "which is asked"),
        ("r: if fault is battery then charge is low (1)", "cycle"),
    ],
)
def test_invalid_rules_raise_descriptive_errors(line, message):
    with pytest.raises(ValueError, match=message):
        RuleBase(CAR_RULES + line)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"light": "dim"}, "Near matches: lights"),
        ({"lights": "off"}, "value of lights"),
        ({"lights": {"dim": 2}}, "certainty of lights"),
        ({"age": "old"}, "age must be a number"),
        ({"charge": "low"}, "takes no answer"),
    ],
)
def test_invalid_answers_raise_descriptive_errors(answers, message):
    with pytest.raises(ValueError, match=message):
        Consultation(RuleBase(CAR_RULES), answers)


def test_contradiction_error_names_both_rules():
    base = RuleBase("ask a: y\np: if a is y then b is y (1)\nq: if a is y then b is y (-1)")
    with pytest.raises(ValueError, match="Rules p, q both prove and refute"):
        Consultation(base, {"a": "y"}).find("b")
