"""The HTML that notebooks display for runs, scores and clips. All text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape
from math import isnan


def render_summary(title: str, rows: Sequence[Sequence[str]] = (), notes: Iterable[str] = ()) -> str:
    """Return `title`, a table whose first row is the header, and one paragraph for each of `notes`."""
    lines = [
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in zip(["th", *["td"] * len(rows)], rows, strict=False)
    ]
    table = f"<table><thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>" if lines else ""
    paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
    # The classes stop MathJax from typesetting text between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b></p>{table}{paragraphs}</div>'


def format_table_cell(value: float, decimals: int, low: float = float("nan"), high: float = float("nan")) -> str:
    """Return `value` and its interval, if it has one. NaN gives a dash."""
    if isnan(value):
        return "–"
    precision = "z.2g" if 1e-9 < abs(value) < 10**-decimals else f"z.{decimals}f"
    return f"{value:{precision}}" + ("" if isnan(low) else f" [{low:{precision}}, {high:{precision}}]")
