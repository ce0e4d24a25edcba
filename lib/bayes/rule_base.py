"""A validated set of production rules with certainty factors."""

import graphlib

from lib._suggestions import describe_unknown_name
from lib.bayes.rule_language import COMPARISONS, NUMERIC_VALUES, Condition, Rule, parse_rules

#: The maximum length of a chain of rules. A consultation recurses along it.
MAX_DEPTH = 100


class RuleBase:
    """Production rules in the manner of MYCIN, for a `Consultation` to apply.

    Parameters
    ----------
    text : str
        One statement to a line. A line that starts with ``and``, ``or`` or ``then`` continues the
        last, and ``#`` starts a comment. Names and values are single words, and case-sensitive.

        - ``ask ATTRIBUTE: VALUE, VALUE`` or ``ask ATTRIBUTE: number`` declares a question.
        - ``NAME: if PREMISE then ATTRIBUTE is VALUE (FACTOR)`` is a rule, with a factor in [-1, 1].

        A premise is conditions joined by ``and``, with alternatives as ``(... or ...)``. A
        condition uses ``is``, ``is not``, ``<``, ``<=``, ``>`` or ``>=``. Each attribute is either
        asked or concluded. Rules may chain 100 deep, but may not form a cycle.

    Attributes
    ----------
    rules : dict
        Each `Rule` by name.
    questions : dict
        The valid answers for each attribute that is asked.
    concluding : dict
        The rules that conclude each of the other attributes.
    values : dict
        The values of every attribute.

    Examples
    --------
    >>> base = RuleBase('''
    ...     ask lights: bright, dim
    ...     r1: if lights is dim then fault is battery (0.7)
    ... ''')
    >>> base.values
    {'lights': ('bright', 'dim'), 'fault': ('battery',)}
    """

    def __init__(self, text: str) -> None:
        self.questions, self.rules = parse_rules(text)
        if not self.rules:
            raise ValueError("text holds no rules")
        self.concluding: dict[str, list[Rule]] = {}
        for rule in self.rules.values():
            if rule.attribute in self.questions:
                raise ValueError(f"Rule {rule.name} concludes {rule.attribute!r}, which is asked")
            self.concluding.setdefault(rule.attribute, []).append(rule)
        self.values = self.questions | {
            attribute: tuple(dict.fromkeys(rule.value for rule in rules))
            for attribute, rules in self.concluding.items()
        }
        for rule in self.rules.values():
            try:
                for condition in rule.conditions:
                    self._check_condition(condition)
            except ValueError as error:
                raise ValueError(f"Rule {rule.name}: {error}") from None
        self._check_dependencies()

    def __repr__(self) -> str:
        return f"<RuleBase of {len(self.rules)} rules and {len(self.questions)} questions>"

    def check(self, attribute: str, value: str | None = None) -> None:
        """Raise `ValueError` unless the rule base has this attribute, with this value.

        Parameters
        ----------
        attribute : str
            The attribute's name.
        value : str, optional
            One of its values.
        """
        if attribute not in self.values:
            raise ValueError(describe_unknown_name("attribute", str(attribute), self.values))
        if value is not None and value not in self.values[attribute]:
            raise ValueError(
                describe_unknown_name(f"value of {attribute}", str(value), self.values[attribute])
            )

    def _check_condition(self, condition: Condition) -> None:
        attribute, relation, value = condition
        self.check(attribute)
        is_comparison = relation in COMPARISONS
        is_numeric = self.questions.get(attribute) == NUMERIC_VALUES
        if is_comparison != is_numeric:
            raise ValueError(f"in '{condition}', use < or > for a number and 'is' for the rest")
        if not is_comparison:
            self.check(attribute, value)

    def _check_dependencies(self) -> None:
        """Reject a cycle of rules, or a chain longer than `MAX_DEPTH`."""
        dependencies = {
            attribute: [condition.attribute for rule in rules for condition in rule.conditions]
            for attribute, rules in self.concluding.items()
        }
        depths: dict[str, int] = {}
        try:
            for attribute in graphlib.TopologicalSorter(dependencies).static_order():
                chain_lengths = (depths[other] + 1 for other in dependencies.get(attribute, ()))
                depths[attribute] = max(chain_lengths, default=0)
                if depths[attribute] > MAX_DEPTH:
                    raise ValueError(f"The rules for {attribute!r} chain over {MAX_DEPTH} deep")
        except graphlib.CycleError as error:
            raise ValueError(f"The rules form a cycle: {' -> '.join(error.args[1])}") from None
