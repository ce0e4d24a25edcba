"""The Jinja templates of the report and its charts."""

from pathlib import Path
from typing import Any

import jinja2

from lib.toolbox._reporting import formatting

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_ENVIRONMENT.filters["score"] = formatting.format_score
_ENVIRONMENT.filters["relative_change"] = formatting.format_relative_change


def render_template(name: str, **variables: Any) -> str:
    """Return the template `name` filled with `variables`, each of which is escaped."""
    return _ENVIRONMENT.get_template(name).render(**variables)
