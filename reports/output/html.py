"""The Jinja environment of every HTML page. It escapes all values, and a page embeds everything that it needs.

A template is named by its path under `reports/`, so each subpackage keeps its own in its `templates/` directory. A page
extends `output/templates/base.html` and fills the blocks `title`, `body` and, for further CSS rules, `style`.
`output/templates/macros.html` renders tables, figures and panels.
"""

from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...scenes.common.wording import format_count
from .formatting import escape_control_characters, format_definition, format_heading, format_interval, format_number
from .svg import render_chart


def render_template(name: str, /, **context: Any) -> str:
    """Render the template `name`, such as `sections/templates/report.html`. `context` may include functions."""
    return _get_environment().get_template(name).render(context)


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parents[1]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"data_url": _encode_data_url, "printable": escape_control_characters}
    functions = (format_count, format_definition, format_heading, format_interval, format_number, render_chart)
    environment.globals |= {function.__name__: function for function in functions}
    return environment


def _encode_data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
