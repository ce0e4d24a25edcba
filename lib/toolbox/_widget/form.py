"""The options of `bakeoff` as form controls."""

import re
from collections.abc import Iterable
from html import escape
from typing import Any

import ipywidgets as widgets
import pandas as pd

from lib.toolbox._io import limits
from lib.toolbox._io.dataset import DATE_ORDERS, DECIMAL_MARKS
from lib.toolbox._io.inference import COLUMN_TYPES
from lib.toolbox._io.target import TASKS
from lib.toolbox._selection.candidates import METHODS

LABELS = {
    "target": "Target",
    "predict": "New rows",
    "drop": "Leave out",
    "keep": "Always use",
    "types": "Column type",
    "group": "Group column",
    "time": "Time column",
    "task": "Task",
    "methods": "Methods",
    "positive": "Positive class",
    "threshold": "Threshold",
    "costs": "Costs",
    "sheet": "Sheet",
    "encoding": "Encoding",
    "predict_sheet": "Sheet of new rows",
    "predict_encoding": "Encoding of new rows",
    "decimal": "Decimal mark",
    "dates": "Date order",
}
_FILE_OPTIONS = ("sheet", "encoding", "predict_sheet", "predict_encoding")
_AUTOMATIC = "(automatic)"
_SUGGESTION_ROWS = 10_000


def format_options(message: str) -> str:
    """Return `message` with each option name in backticks written as its control's label."""
    return re.sub(f"`({'|'.join(LABELS)})`", lambda match: f"“{LABELS[match[1]]}”", message)


def format_paragraph(text: str, role: str = "status") -> str:
    """Return `text` as an HTML paragraph with the ARIA `role`."""
    # MathJax would otherwise typeset whatever lies between two dollar signs.
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<p role="{role}" class="{classes}">{escape(format_options(text))}</p>'


class OptionForm(widgets.VBox):
    """The target, and the other options in collapsed sections. `controls` are by option name."""

    def __init__(self) -> None:
        self.types: dict[str, str] = {}
        self._class_suggestions: dict[str, list[str]] = {}
        choices = {"task": TASKS, "decimal": DECIMAL_MARKS, "dates": DATE_ORDERS}
        self.controls = {
            "target": _make_control(widgets.Dropdown, LABELS["target"]),
            "positive": _make_control(widgets.Combobox, LABELS["positive"], placeholder=_AUTOMATIC),
        }
        for name in ("drop", "keep"):
            self.controls[name] = _make_control(widgets.SelectMultiple, LABELS[name])
        for name in ("group", "time", *choices):
            self.controls[name] = _make_dropdown(LABELS[name], choices.get(name, ()))
        for name in _FILE_OPTIONS:
            self.controls[name] = _make_control(
                widgets.Text, LABELS[name], placeholder=_AUTOMATIC, continuous_update=False
            )
        self.methods = {
            name: widgets.Checkbox(True, description=name, indent=False, layout={"width": "11rem"})
            for name in sorted(METHODS, key=str.lower)
        }
        self.typed_column = _make_control(widgets.Dropdown, "Set the type of")
        self.column_type = _make_dropdown(LABELS["types"], COLUMN_TYPES)
        self._type_summary = widgets.HTML().add_class("pregpu-message")
        self.rule = _make_dropdown("Decide by", [LABELS["threshold"], LABELS["costs"]])
        self.threshold = _make_control(widgets.FloatText, LABELS["threshold"], value=0.5, step=0.05)
        self.costs = [
            _make_control(widgets.FloatText, f"Cost of a false {kind}", value=1)
            for kind in ("positive", "negative")
        ]
        super().__init__([self.controls["target"], self._build_sections()])
        self.controls["target"].observe(self._reset_positive_class, "value")
        self.typed_column.observe(self._show_column_type, "value")
        self.column_type.observe(self._store_column_type, "value")
        self.rule.observe(self._show_rule_controls, "value")
        self._show_rule_controls()

    def get_options(self) -> dict[str, Any]:
        """Return the keyword arguments of `bakeoff`."""
        options = {name: control.value or None for name, control in self.controls.items()}
        options |= {name: self.controls[name].value for name in ("drop", "keep")}
        options["types"] = dict(self.types)
        options["methods"] = [name for name, checkbox in self.methods.items() if checkbox.value]
        if self.rule.value == LABELS["threshold"]:
            options["threshold"] = self.threshold.value
        elif self.rule.value == LABELS["costs"]:
            options["costs"] = tuple(control.value for control in self.costs)
        return options

    def set_columns(self, cells: pd.DataFrame) -> list[str]:
        """Offer the columns of `cells`, and keep every selection that is still among them.

        Returns the columns that were selected and are now absent.
        """
        names = list(cells)
        previous = self.get_options()
        self._class_suggestions = {name: _suggest_classes(cells[name]) for name in names}
        for option in ("drop", "keep"):
            self.controls[option].options = names
            self.controls[option].value = [name for name in previous[option] if name in names]
        for option in ("group", "time"):
            self.controls[option].options = _add_automatic(names)
            self.controls[option].value = previous[option] if previous[option] in names else ""
        target = self.controls["target"]
        target.options = names
        target.value = previous["target"] if previous["target"] in names else names[-1]
        self._reset_positive_class()
        if target.value == previous["target"]:
            self.controls["positive"].value = previous["positive"] or ""
        self.typed_column.options = names
        self.typed_column.value = names[0]
        self.types = {name: value for name, value in previous["types"].items() if name in names}
        self._show_column_type()
        selected = [previous[option] for option in ("target", "group", "time")]
        selected += [*previous["drop"], *previous["keep"], *previous["types"]]
        return [name for name in dict.fromkeys(selected) if name and name not in names]

    def _build_sections(self) -> widgets.Accordion:
        def get_controls(*names: str) -> list[widgets.Widget]:
            return [self.controls[name] for name in names]

        type_controls = [self.typed_column, self.column_type, self._type_summary]
        sections = {
            "Columns": [*get_controls("task", "drop", "keep"), *type_controls],
            "Groups and time": get_controls("group", "time"),
            "Methods": [widgets.Box([*self.methods.values()], layout={"flex_flow": "row wrap"})],
            "Classes": [*get_controls("positive"), self.rule, self.threshold, *self.costs],
            "File format": get_controls(*_FILE_OPTIONS, "decimal", "dates"),
        }
        return widgets.Accordion([*map(widgets.VBox, sections.values())], titles=[*sections])

    def _reset_positive_class(self, _: Any = None) -> None:
        positive = self.controls["positive"]
        positive.options = self._class_suggestions.get(self.controls["target"].value, [])
        positive.value = ""

    def _show_column_type(self, _: Any = None) -> None:
        self.column_type.value = self.types.get(self.typed_column.value, "")
        summary = "; ".join(f"{name}: {value}" for name, value in self.types.items())
        self._type_summary.value = format_paragraph(summary)

    def _store_column_type(self, _: Any) -> None:
        if self.column_type.value and self.typed_column.value is not None:
            self.types[self.typed_column.value] = self.column_type.value
        else:
            self.types.pop(self.typed_column.value, None)
        self._show_column_type()

    def _show_rule_controls(self, _: Any = None) -> None:
        for name, controls in {"threshold": [self.threshold], "costs": self.costs}.items():
            for control in controls:
                control.layout.display = "flex" if self.rule.value == LABELS[name] else "none"


def _make_control(control_class: type[widgets.Widget], label: str, **traits: Any) -> Any:
    layout = {"width": "26rem", "max_width": "98%"}
    return control_class(
        description=label, style={"description_width": "10rem"}, layout=layout, **traits
    )


def _make_dropdown(label: str, choices: Iterable[str]) -> Any:
    return _make_control(widgets.Dropdown, label, options=_add_automatic(choices))


def _add_automatic(choices: Iterable[str]) -> list[tuple[str, str]]:
    return [(_AUTOMATIC, ""), *((choice, choice) for choice in choices)]


def _suggest_classes(cells: pd.Series) -> list[str]:
    labels = set(map(str, cells.head(_SUGGESTION_ROWS).dropna())) - {""}
    return sorted(labels) if len(labels) <= limits.MAX_CLASSES else []
