"""The syntax of production rules with certainty factors: their records, parser and formatter."""

import operator
import re
from typing import NamedTuple

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
#: The declared values of an attribute that is answered with a number.
NUMERIC_VALUES = ("number",)

_CONTINUATION_WORDS = ("and", "or", "then")
_WORD = r"\w[\w+-]*"
_DECIMAL = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_QUESTION = re.compile(rf"ask ({_WORD}) ?: ?({_WORD}(?: ?, ?{_WORD})*)")
_RULE = re.compile(rf"({_WORD}) ?: ?if (.+) then ({_WORD}) is ({_WORD}) ?\( ?({_DECIMAL}) ?\)")
_EQUALITY = re.compile(rf"({_WORD}) (is not|is) ({_WORD})")
_COMPARISON = re.compile(rf"({_WORD}) ?([<>]=?) ?({_DECIMAL})")


class Condition(NamedTuple):
    """A test of one attribute, such as ``shape is rod`` or ``age < 18``."""

    attribute: str
    relation: str
    value: str

    def __str__(self) -> str:
        return " ".join(self)


class Rule(NamedTuple):
    """A production rule, with its premise in conjunctive normal form.

    Attributes
    ----------
    name : str
        The rule's label.
    clauses : tuple of tuple of (attribute, relation, value)
        The premise, which holds if some condition holds in every clause.
    attribute, value : str
        The conclusion.
    factor : float
        The conclusion's certainty factor when the premise is certain.

    Examples
    --------
    >>> from lib.bayes import RuleBase
    >>> base = RuleBase('''
    ...     ask age: number
    ...     r1: if age > 5 then fault is battery (0.4)
    ... ''')
    >>> rule = base.rules["r1"]
    >>> str(rule.conditions[0]), rule.value, rule.factor
    ('age > 5', 'battery', 0.4)
    """

    name: str
    clauses: tuple[tuple[Condition, ...], ...]
    attribute: str
    value: str
    factor: float

    @property
    def conditions(self) -> list[Condition]:
        """The conditions of all the clauses."""
        return [condition for clause in self.clauses for condition in clause]

    def __str__(self) -> str:
        premise = " and ".join(map(format_clause, self.clauses))
        return f"{self.name}: if {premise} then {self.attribute} is {self.value} ({self.factor:g})"


def format_clause(clause: tuple[Condition, ...]) -> str:
    """Return a clause as it is written in a rule."""
    text = " or ".join(map(str, clause))
    return f"({text})" if len(clause) > 1 else text


def parse_rules(text: str) -> tuple[dict[str, tuple[str, ...]], dict[str, Rule]]:
    """Return the questions with their valid answers, and the rules by name."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a string of rules, not {text!r}")
    questions: dict[str, tuple[str, ...]] = {}
    rules: dict[str, Rule] = {}
    for line_number, statement in _split_statements(text):
        try:
            if match := _QUESTION.fullmatch(statement):
                attribute, options = match.groups()
                if attribute in questions:
                    raise ValueError(f"{attribute!r} is already asked")
                questions[attribute] = tuple(map(str.strip, options.split(",")))
            else:
                rule = _parse_rule(statement)
                if rule.name in rules:
                    raise ValueError(f"there is already a rule named {rule.name!r}")
                rules[rule.name] = rule
        except ValueError as error:
            raise ValueError(f"Line {line_number}: {error}") from None
    return questions, rules


def _split_statements(text: str) -> list[tuple[int, str]]:
    """Return each statement's first line number and its text, with whitespace normalized."""
    statements: list[tuple[int, list[str]]] = []
    for line_number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        words = line.partition("#")[0].split()
        if not words:
            continue
        if statements and words[0] in _CONTINUATION_WORDS:
            _, previous_words = statements[-1]
            previous_words.extend(words)
        else:
            statements.append((line_number, words))
    return [(line_number, " ".join(words)) for line_number, words in statements]


def _parse_rule(statement: str) -> Rule:
    match = _RULE.fullmatch(statement)
    if not match:
        raise ValueError(
            "expected 'ask ATTRIBUTE: VALUE, VALUE' or "
            f"'NAME: if PREMISE then ATTRIBUTE is VALUE (FACTOR)', not {statement!r}"
        )
    name, premise, attribute, value, factor = match.groups()
    if abs(float(factor)) > 1:
        raise ValueError(f"a certainty factor must lie in [-1, 1], not {factor}")
    clauses = premise.split(" and ")
    has_bare_or = any(" or " in clause and not _is_parenthesized(clause) for clause in clauses)
    if len(clauses) > 1 and has_bare_or:
        raise ValueError("beside 'and', write alternatives as '(CONDITION or CONDITION)'")
    return Rule(name, tuple(map(_parse_clause, clauses)), attribute, value, float(factor))


def _is_parenthesized(text: str) -> bool:
    return text.startswith("(") and text.endswith(")")


def _parse_clause(text: str) -> tuple[Condition, ...]:
    if _is_parenthesized(text):
        text = text[1:-1].strip()
    return tuple(map(_parse_condition, text.split(" or ")))


def _parse_condition(text: str) -> Condition:
    match = _EQUALITY.fullmatch(text) or _COMPARISON.fullmatch(text)
    if not match:
        raise ValueError(f"expected a condition like 'shape is rod' or 'age < 18', not {text!r}")
    return Condition(*match.groups())
