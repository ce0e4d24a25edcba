"""Backward chaining over rules with certainty factors, as in MYCIN."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from lib._validation.parameters import check_number, check_option
from lib.bayes._checks import check_interval
from lib.bayes.certainty import COMBINING_RULES, belief_and_disbelief, combine_factors
from lib.bayes.rule_base import RuleBase
from lib.bayes.rule_language import COMPARISONS, NUMERIC_VALUES, Condition, Rule, format_clause

# The rules under evaluation, from the goal down, each with its number of satisfied clauses.
_RuleStack: TypeAlias = tuple[tuple[Rule, int], ...]

_THRESHOLD_TOLERANCE = 1e-12  # relative; 0.8 - 0.6 must not exceed a threshold of 0.2


class Question(NamedTuple):
    """A request from a `Consultation` for the value of one attribute.

    Attributes
    ----------
    attribute : str
        The attribute's name.
    options : tuple of str
        The valid answers, or ``("number",)``.
    why : str
        The chain of rules that needs the answer, as `Consultation.why` gives it.

    Examples
    --------
    >>> base = RuleBase('''
    ...     ask lights: bright, dim
    ...     r1: if lights is dim then fault is battery (0.7)
    ... ''')
    >>> questions = []
    >>> Consultation(base, questions.append).find("fault")
    {}
    >>> questions[0].attribute, questions[0].options
    ('lights', ('bright', 'dim'))
    """

    attribute: str
    options: tuple[str, ...]
    why: str


class Conclusion(NamedTuple):
    """The combined evidence for and against one value of an attribute.

    Attributes
    ----------
    belief : float
        The measure of belief, in [0, 1].
    disbelief : float
        The measure of disbelief, in [0, 1].
    factor : float
        The net certainty factor, in [-1, 1].

    Examples
    --------
    >>> base = RuleBase('''
    ...     ask lights: bright, dim
    ...     r1: if lights is dim then fault is battery (0.7)
    ... ''')
    >>> conclusion = Consultation(base, {"lights": "dim"}).find("fault")["battery"]
    >>> round(conclusion.belief, 2), conclusion.disbelief
    (0.7, 0.0)
    """

    belief: float
    disbelief: float
    factor: float


class Step(NamedTuple):
    """One line of a consultation's trace.

    Attributes
    ----------
    depth : int
        The number of rules under evaluation.
    kind : {"goal", "ask", "fire", "fail"}
        What happened.
    text : str
        The line as it is printed.

    Examples
    --------
    >>> base = RuleBase('''
    ...     ask lights: bright, dim
    ...     r1: if lights is dim then fault is battery (0.7)
    ... ''')
    >>> consultation = Consultation(base, {"lights": "bright"})
    >>> consultation.find("fault")
    {}
    >>> consultation.trace[-1]
    Step(depth=1, kind='fail', text='Rule r1 fails at: lights is dim')
    """

    depth: int
    kind: str
    text: str


class Consultation:
    """One run of backward chaining from a goal, which asks only the questions that a rule needs.

    A premise's certainty is the minimum over its clauses, and a clause's is the maximum over its
    alternatives. A rule whose premise exceeds the threshold contributes its factor times that
    certainty.

    Parameters
    ----------
    base : RuleBase
        The rules and questions.
    answers : mapping or callable
        The answers by attribute, or a function that is given each `Question`, once. An answer is
        a value, a number, ``{value: certainty factor}``, or None for unknown, as is one left out.
        A value that an answer omits is disbelieved as much as its best value is believed.
    combining : {"mycin", "emycin"}
        See `combine_factors`.
    threshold : float
        A rule fails at the first clause whose certainty is no more than this.

    Attributes
    ----------
    trace : list of Step
        The steps so far. ``str(consultation)`` formats them.

    References
    ----------
    Shortliffe and Buchanan (1975). A model of inexact reasoning in medicine. Mathematical
    Biosciences.

    Examples
    --------
    >>> base = RuleBase('''
    ...     ask lights: bright, dim
    ...     ask age: number
    ...     r1: if lights is dim then fault is battery (0.7)
    ...     r2: if age < 2 then fault is battery (-0.4)
    ... ''')
    >>> consultation = Consultation(base, {"lights": "dim", "age": 1})
    >>> round(consultation.find("fault")["battery"].factor, 2)
    0.3
    >>> print(consultation.why("age"))
    age is needed by rule r2, to conclude fault is battery (-0.4).
    fault is the goal.
    """

    def __init__(
        self,
        base: RuleBase,
        answers: Mapping[str, Any] | Callable[[Question], Any],
        *,
        combining: str = "mycin",
        threshold: float = 0.2,
    ) -> None:
        if not isinstance(base, RuleBase):
            raise TypeError(f"base must be a RuleBase, not {base!r}")
        self.base = base
        self.combining = check_option("combining", combining, COMBINING_RULES)
        self.threshold = check_number("threshold", threshold, 0, 1, closed=True)
        if isinstance(answers, Mapping):
            answers = dict(answers)
            for attribute, answer in answers.items():
                self._parse_answer(attribute, answer)  # validates those never asked for, too
        elif not callable(answers):
            raise TypeError(f"answers must be a dictionary or a function, not {answers!r}")
        self._answers = answers
        self.trace: list[Step] = []
        # By attribute: each value's factor, the fired rules' contributions, and why it was needed.
        self._factors: dict[str, dict[Any, float]] = {}
        self._fired_rules: dict[str, list[tuple[Rule, float]]] = {}
        self._rule_stacks: dict[str, _RuleStack] = {}

    def __str__(self) -> str:
        return "\n".join("  " * step.depth + step.text for step in self.trace)

    def find(self, goal: str) -> dict[str, Conclusion]:
        """Infer the value of an attribute, asking questions as the rules need them.

        Parameters
        ----------
        goal : str
            An attribute that rules conclude.

        Returns
        -------
        dict of Conclusion
            One for each value on which a rule fired, by descending certainty factor.
        """
        self.base.check(goal)
        if goal in self.base.questions:
            raise ValueError(f"{goal!r} is asked, not concluded, so it cannot be a goal")
        conclusions = {}
        for value, factor in self._resolve_attribute(goal, ()).items():
            belief, disbelief = belief_and_disbelief(self._get_contributions(goal, value))
            conclusions[value] = Conclusion(float(belief), float(disbelief), factor)
        return dict(sorted(conclusions.items(), key=lambda item: -item[1].factor))

    def why(self, attribute: str) -> str:
        """Explain why an attribute was needed.

        Parameters
        ----------
        attribute : str
            An attribute of the rule base.

        Returns
        -------
        str
            The chain of rules from `attribute` back to the goal.
        """
        self.base.check(attribute)
        if attribute not in self._rule_stacks:
            return f"{attribute} has not been needed."
        lines = []
        for rule, n_satisfied in reversed(self._rule_stacks[attribute]):
            lines.append(
                f"{attribute} is needed by rule {rule.name}, to conclude "
                f"{rule.attribute} is {rule.value} ({rule.factor:g})."
            )
            if n_satisfied:
                satisfied = ", ".join(map(format_clause, rule.clauses[:n_satisfied]))
                lines.append(f"  Already met: {satisfied}.")
            attribute = rule.attribute
        return "\n".join([*lines, f"{attribute} is the goal."])

    def how(self, attribute: str, value: str) -> dict[str, float]:
        """Explain how a conclusion was reached.

        Parameters
        ----------
        attribute, value : str
            The conclusion.

        Returns
        -------
        dict of float
            The certainty factor that each fired rule contributed, by the rule's name.
        """
        self.base.check(attribute, value)
        fired_rules = self._fired_rules.get(attribute, ())
        return {rule.name: factor for rule, factor in fired_rules if rule.value == value}

    def _resolve_attribute(self, attribute: str, stack: _RuleStack) -> dict[Any, float]:
        """Return each value's certainty factor, which is computed once and then cached."""
        if attribute not in self._factors:
            self._rule_stacks[attribute] = stack
            if attribute in self.base.questions:
                self._factors[attribute] = self._ask_question(attribute, stack)
            else:
                self._factors[attribute] = self._apply_rules(attribute, stack)
        return self._factors[attribute]

    def _ask_question(self, attribute: str, stack: _RuleStack) -> dict[Any, float]:
        options = self.base.values[attribute]
        if isinstance(self._answers, Mapping):
            answer = self._answers.get(attribute)
        else:
            answer = self._answers(Question(attribute, options, self.why(attribute)))
        factors = self._parse_answer(attribute, answer)
        answer_text = ", ".join(
            f"{value}" if factor == 1 else f"{value} ({factor:g})"
            for value, factor in factors.items()
        )
        self.trace.append(Step(len(stack), "ask", f"{attribute}? {answer_text or 'unknown'}"))
        if options == NUMERIC_VALUES:
            return factors
        omitted_factor = -max([0, *factors.values()])
        return dict.fromkeys(options, omitted_factor) | factors

    def _apply_rules(self, attribute: str, stack: _RuleStack) -> dict[Any, float]:
        self.trace.append(Step(len(stack), "goal", f"Find {attribute}"))
        fired_rules = []
        for rule in self.base.concluding[attribute]:
            premise_certainty = self._evaluate_premise(rule, stack)
            if premise_certainty:
                fired_rules.append((rule, rule.factor * premise_certainty))
        self._fired_rules[attribute] = fired_rules

        factors = {}
        for value in dict.fromkeys(rule.value for rule, _ in fired_rules):
            contributions = self._get_contributions(attribute, value)
            try:
                factors[value] = float(combine_factors(contributions, self.combining))
            except ValueError:
                names = [
                    name for name, factor in self.how(attribute, value).items() if abs(factor) == 1
                ]
                raise ValueError(
                    f"Rules {', '.join(names)} both prove and refute that {attribute} is {value}"
                ) from None
        return factors

    def _get_contributions(self, attribute: str, value: str) -> list[float]:
        return [factor for rule, factor in self._fired_rules[attribute] if rule.value == value]

    def _evaluate_premise(self, rule: Rule, stack: _RuleStack) -> float:
        """Return the certainty of a rule's premise, or 0 if it fails."""
        depth = len(stack) + 1
        premise_certainty = 1.0
        # A clause already known to fail goes first, which avoids the questions before it.
        clauses = sorted(
            enumerate(rule.clauses), key=lambda item: not self._is_known_to_fail(item[1])
        )
        for clause_index, clause in clauses:
            clause_certainty = -1.0
            for condition in clause:
                self._resolve_attribute(condition.attribute, (*stack, (rule, clause_index)))
                clause_certainty = max(clause_certainty, self._evaluate_condition(condition))
                if clause_certainty == 1:
                    break
            if not self._exceeds_threshold(clause_certainty):
                text = f"Rule {rule.name} fails at: {format_clause(clause)}"
                self.trace.append(Step(depth, "fail", text))
                return 0.0
            premise_certainty = min(premise_certainty, clause_certainty)
        text = (
            f"Rule {rule.name}: {rule.attribute} is {rule.value}, "
            f"{rule.factor:g} × {premise_certainty:.3g} = {rule.factor * premise_certainty:.3g}"
        )
        self.trace.append(Step(depth, "fire", text))
        return premise_certainty

    def _exceeds_threshold(self, certainty: float) -> bool:
        return certainty > self.threshold * (1 + _THRESHOLD_TOLERANCE)

    def _is_known_to_fail(self, clause: tuple[Condition, ...]) -> bool:
        return all(
            condition.attribute in self._factors
            and not self._exceeds_threshold(self._evaluate_condition(condition))
            for condition in clause
        )

    def _evaluate_condition(self, condition: Condition) -> float:
        """Return the certainty of a condition whose attribute is already resolved."""
        attribute, relation, value = condition
        factors = self._factors[attribute]
        if relation in COMPARISONS:
            compare = COMPARISONS[relation]
            return 1.0 if any(compare(number, float(value)) for number in factors) else 0.0
        factor = factors.get(value, 0.0)
        return factor if relation == "is" else -factor

    def _parse_answer(self, attribute: str, answer: Any) -> dict[Any, float]:
        """Validate an answer, and return it as ``{value: factor}``."""
        self.base.check(attribute)
        if attribute not in self.base.questions:
            raise ValueError(f"{attribute!r} is concluded by rules, so it takes no answer")
        if answer is None:
            return {}
        if self.base.values[attribute] == NUMERIC_VALUES:
            return {check_number(attribute, answer): 1.0}
        factors = answer if isinstance(answer, Mapping) else {str(answer): 1.0}
        for value, factor in factors.items():
            self.base.check(attribute, str(value))
            if not isinstance(factor, numbers.Real):
                raise ValueError(f"The certainty of {attribute} must be a number, not {factor!r}")
            check_interval(f"The certainty of {attribute}", float(factor), -1, 1)
        return {str(value): float(factor) for value, factor in factors.items()}
