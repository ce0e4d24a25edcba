"""Interactive demos (benches): ES modules that run in the browser, with or without a kernel."""

import base64
import json
import re
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.display import display

from lib._suggestions import describe_unknown_name
from lib.book._output import display_html, is_building

_MODULES = Path(__file__).parent / "modules"


def _encode_data_url(source: str) -> str:
    return f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"


def bundle_module(name: str) -> str:
    """Return ``modules/<name>.js`` with its imports inlined, since a widget cannot resolve them."""
    source = (_MODULES / f"{name}.js").read_text(encoding="utf-8")
    return re.sub(
        r'from "\./([\w-]+)\.js"',
        lambda match: f'from "{_encode_data_url(bundle_module(match[1]))}"',
        source,
    )


def bench(name: str, **state: Any) -> None:
    """Display an interactive JavaScript demo.

    Parameters
    ----------
    name : str
        The module is ``modules/<name>.js``.
    **state
        JSON-serializable values, which the module reads from its widget model.
    """
    names = [module.stem for module in _MODULES.glob("[!_]*.js")]
    if name not in names:
        raise ValueError(describe_unknown_name("bench", name, names))
    source = bundle_module(name)
    # "<" is escaped so that no text in the state can close the script element.
    data = json.dumps(state, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")

    class Bench(anywidget.AnyWidget):
        _esm = source
        state = traitlets.Dict().tag(sync=True)

    widget = Bench(state=json.loads(data))  # built for the site too, so that CI tests it
    if not is_building():
        display_html("", "")  # loads the style sheet
        return display(widget)
    module = _encode_data_url(source)
    return display_html(
        f'<div class="pregpu-bench" data-name="{escape(name)}" data-module="{module}">'
        f'<script type="application/json">{data}</script></div>',
        f"The {name} bench",
    )
