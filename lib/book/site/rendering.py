"""The notebook that Sphinx is given for a page, with or without its results."""

import re

import nbformat
from nbformat import NotebookNode

from lib.book.site.pages import Page, Run, find_expressions, substitute_expressions

# Each cell tag that collapses a cell with its outputs, and its label.
_COLLAPSED_CELL_LABELS = {
    "solution": "solution",
    "setup": "imports",
    "all-claims": "claims, one by one",
}
# The functions of `lib.book` that display something, by the name that a placeholder gives it.
_DISPLAY_FUNCTIONS = {
    "figure": "show|explore",
    "table": "table|report|tally|scoreboard|list_walls",
    "interactive figure": r"\w*bench|kernel_playground|checkers_board|play_backgammon",
    "listing": "show_source",
    "answer": "answer",
}
_AUTODOC_BLOCK = re.compile(r"^```\{eval-rst\}\n\.\. auto.*?^```$", re.MULTILINE | re.DOTALL)
_MISSING_VALUE = r"\[…\]"


def render_notebook(page: Page, run: Run | None, is_pending: bool) -> str:
    """Return the notebook of `page` as JSON. Without a successful `run`, it has a notice."""
    notebook = nbformat.from_dict(run.notebook) if run else page.parse_notebook()
    if page.has_code and (run is None or run.error):
        _add_notice(notebook, _describe_state(page, run, is_pending), is_pending)
        if run is None:
            _add_placeholders(notebook)
    for cell in notebook.cells:
        for tag in _COLLAPSED_CELL_LABELS.keys() & cell.metadata.get("tags", ()):
            cell.metadata.tags = [*cell.metadata.tags, "hide-cell"]
            cell.metadata.mystnb = {
                "code_prompt_show": f"Show the {_COLLAPSED_CELL_LABELS[tag]}",
                "code_prompt_hide": f"Hide the {_COLLAPSED_CELL_LABELS[tag]}",
            }
    return nbformat.writes(notebook)


def render_without_autodoc(page: Page) -> str | None:
    """Return the notebook of `page` less its API reference, or None if it has none."""
    if page.has_code or not _AUTODOC_BLOCK.search(page.text):
        return None
    notebook = page.parse_notebook()
    for cell in notebook.cells:
        cell.source = _AUTODOC_BLOCK.sub("", cell.source)
    notice = "The reference to each class and function is still being built; reload in a minute."
    _add_notice(notebook, notice, is_pending=True)
    return nbformat.writes(notebook)


def _describe_state(page: Page, run: Run | None, is_pending: bool) -> str:
    command = f"`pregpu build {page.source.stem}`"
    if not is_pending:
        return (
            f"This page {'failed' if run else 'was not run'} in this build. To run it: {command}."
        )
    if page.reads_results:
        return (
            "The book is still being built. This page sums up the others, so its results come "
            "last. If the build has stopped, `pregpu build` resumes it."
        )
    return (
        "This page's results are still being computed; reload it later to see them. "
        f"If the build has stopped, run {command}."
    )


def _add_notice(notebook: NotebookNode, notice: str, is_pending: bool) -> None:
    """Put `notice` under the title, and a marker in place of each unevaluated expression."""
    prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    if any(find_expressions(cell.source) for cell in prose):
        notice += f" In the text, {_MISSING_VALUE} marks a value that has not been computed."
    for cell in prose:
        cell.source = substitute_expressions(cell.source, lambda _: _MISSING_VALUE)
    for cell in prose[:1]:
        title, _, rest = cell.source.partition("\n")
        directive = "note" if is_pending else "warning"
        cell.source = f"{title}\n\n:::{{{directive}}}\n{notice}\n:::\n{rest}"


def _add_placeholders(notebook: NotebookNode) -> None:
    """Give each code cell an output that stands for what it would display."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [
                nbformat.v4.new_output(
                    "display_data",
                    {"text/html": f'<p class="pregpu-placeholder">{name} not computed yet</p>'},
                )
                for name, functions in _DISPLAY_FUNCTIONS.items()
                if re.search(rf"\bbook\.({functions})\(", cell.source)
            ]
