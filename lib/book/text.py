"""Tables, source code and worked answers."""

import ast
import inspect
import textwrap
from html import escape
from typing import TYPE_CHECKING, Any

from IPython.display import Markdown, display

from lib.book._output import display_html

if TYPE_CHECKING:
    import pandas as pd


def table(frame: "pd.DataFrame", *, caption: str, formats: dict[str, str] | None = None) -> None:
    """Display a data frame as a table.

    Parameters
    ----------
    frame : DataFrame
        The data. Its index is the first column.
    caption : str
        Says what the table shows.
    formats : dict, optional
        Maps a column to a format such as ``"{:.1%}"``.
    """
    styles = dict.fromkeys(frame.select_dtypes("number"), "{}") | (formats or {})

    def render_cell(tag: str, column: Any, value: Any, style: str = "{}") -> str:
        text = "–" if value is None or value != value else style.format(value)
        return f'<{tag} class="{"number" if column in styles else "words"}">{escape(text)}</{tag}>'

    def render_row(name: Any, *row: Any) -> str:
        cells = (
            render_cell("td", c, v, styles.get(c, "{}")) for c, v in zip(frame, row, strict=True)
        )
        return f"<tr>{render_cell('th', None, name)}{''.join(cells)}</tr>"

    head = render_cell("th", None, frame.index.name or "") + "".join(
        render_cell("th", c, c) for c in frame
    )
    body = "".join(render_row(*row) for row in frame.itertuples(name=None))
    display_html(
        f'<figure class="pregpu-figure"><div class="pregpu-table" tabindex="0"><table>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        f"<figcaption>{escape(caption)}</figcaption></figure>",
        frame.to_string(),
    )


def show_source(function: Any) -> None:
    """Display a function's real source, with its docstring cut to the first line.

    Parameters
    ----------
    function : function or class
        A compiled function is shown as its Python source.
    """
    source = textwrap.dedent(inspect.getsource(getattr(function, "py_func", function)))
    lines = source.splitlines()
    definition = ast.parse(source).body[0]
    if isinstance(definition, ast.FunctionDef | ast.ClassDef) and (
        doc := ast.get_docstring(definition)
    ):
        docstring = definition.body[0]
        lines[docstring.lineno - 1 : docstring.end_lineno] = [f'    """{doc.splitlines()[0]}"""']
    display(Markdown("\n".join(["```python", *lines, "```"])))


def answer(text: str) -> None:
    """Display the Markdown that closes an exercise's solution.

    Parameters
    ----------
    text : str
        Markdown, which is dedented.
    """
    display(Markdown(inspect.cleandoc(text)))
