"""Every callable that the manual lists has a complete numpydoc docstring.

Ruff checks a docstring's format. It cannot tell which names are exported, so this does the rest.
"""

import importlib
import inspect
import re

import pytest

from lib._paths import ROOT

MANUAL = "".join(
    page.read_text(encoding="utf-8") for page in (ROOT / "chapters/appendix").glob("library*.md")
)
MODULES = sorted(set(re.findall(r"automodule:: (\S+)", MANUAL)))


def is_library_object(value):
    return getattr(value, "__module__", "").startswith("lib.")


def iterate_public_callables(module):
    """Yield the name and value of each exported function and class, and of the classes' methods."""
    own_names = [
        name
        for name, value in vars(module).items()
        if name[0] != "_" and getattr(value, "__module__", None) == module.__name__
    ]
    for name in getattr(module, "__all__", own_names):
        value = getattr(module, name)
        value = getattr(value, "py_func", value)
        if inspect.isclass(value) and is_library_object(value):
            yield name, value
            for method_name, method in inspect.getmembers(value, inspect.isroutine):
                if method_name[0] != "_" and is_library_object(inspect.unwrap(method)):
                    yield f"{name}.{method_name}", method
        elif inspect.isfunction(inspect.unwrap(value)) and is_library_object(value):
            yield name, value


def parse_sections(docstring):
    _, *parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", docstring)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def find_omissions(value):
    sections = parse_sections(inspect.getdoc(value) or "")
    if inspect.isclass(value) and issubclass(value, Exception):
        return []
    signature = inspect.signature(value)
    entries = "".join(sections.get(title, "") for title in ("Parameters", "Attributes"))
    documented = re.findall(r"\w+", " ".join(re.findall(r"(?m)^[^\s:][^:\n]*", entries)))
    omissions = [
        name
        for name in signature.parameters
        if name != "self" and name[0] != "_" and name not in documented
    ]
    if inspect.isclass(value):
        required = [{"Examples"}]
    else:
        required = [] if signature.return_annotation in (None, "None") else [{"Returns", "Yields"}]
    return omissions + [min(titles) for titles in required if not titles & set(sections)]


@pytest.mark.filterwarnings("ignore:Widget.*is deprecated")  # inherited, and only listed here
@pytest.mark.parametrize("module_name", MODULES)
def test_public_callables_document_parameters_returns_and_examples(module_name):
    callables = iterate_public_callables(importlib.import_module(module_name))
    omissions = {name: find_omissions(value) for name, value in callables}
    assert {name: missing for name, missing in omissions.items() if missing} == {}
