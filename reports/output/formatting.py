"""Format metric values and headings, and escape users' text for each output format."""

import re
import unicodedata
from collections.abc import Sequence
from math import isnan

from ...metrics.base import MetricSpec

MISSING_VALUE = "–"
_MIN_NONZERO = 1e-9
"""A smaller magnitude is a floating-point error."""
_MAX_FIXED_POINT = 1e6
_CONTROL_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_XML_NONCHARACTERS = "\ufffe\uffff"
_BIDIRECTIONAL_CONTROLS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*-'"}  # prevents optional arguments and ligatures
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    | {
        "°": r"\textdegree{}",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "σ": r"$\sigma$",
        "±": r"$\pm$",
        "†": r"\dag{}",
        "–": "--",
    }
)


def is_rate(spec: MetricSpec) -> bool:
    """Return whether the metric is a fraction from 0 to 1, which can be shown in per cent."""
    return (spec.minimum, spec.maximum, spec.unit) == (0, 1, "")


def format_number(
    value: float | None, spec: MetricSpec, *, signed: bool = False, with_unit: bool = True, decimals: int | None = None
) -> str:
    """Format a value of the metric `spec`, or a difference of two. None and NaN give `MISSING_VALUE`.

    A metric without a finite range can have any scale, so a value that would round to zero keeps significant digits.

    Args:
        value: In the metric's unit.
        spec: The metric.
        signed: Whether a positive value has a plus sign.
        with_unit: Whether to append the metric's unit.
        decimals: Replaces `spec.decimals`.
    """
    if value is None or isnan(value):
        return MISSING_VALUE
    decimals = spec.decimals if decimals is None else decimals
    is_unbounded = spec.minimum is None or spec.maximum is None
    if abs(value) >= _MAX_FIXED_POINT:
        precision = ".3g"
    elif is_unbounded and abs(value) > _MIN_NONZERO and round(value, decimals) == 0:
        precision = ".2g"
    else:
        precision = f".{decimals}f"
    text = format(value, f"{'+' if signed else ''}z{precision}")
    if not (with_unit and spec.unit):
        return text
    return text + ("" if spec.unit == "°" else " ") + escape_control_characters(spec.unit)


def format_interval(
    low: float | None, high: float | None, spec: MetricSpec, *, signed: bool = False, decimals: int | None = None
) -> str:
    """Return `[low, high]` without a unit, or an empty string if `low` is None or NaN. See `format_number`."""
    if low is None or isnan(low):
        return ""
    ends = (format_number(end, spec, signed=signed, with_unit=False, decimals=decimals) for end in (low, high))
    return f"[{', '.join(ends)}]"


def format_estimate(value: float | None, low: float | None, high: float | None, spec: MetricSpec) -> str:
    """Return the value with its unit, followed by its interval if it has one."""
    return f"{format_number(value, spec)} {format_interval(low, high, spec)}".rstrip()


def format_heading(spec: MetricSpec, *, with_unit: bool = False, with_direction: bool = True) -> str:
    """Return the metric's title, its unit in parentheses, and an arrow that points in the better direction."""
    parts = [spec.title]
    if with_unit and spec.unit:
        parts.append(f"({spec.unit})")
    if with_direction:
        parts.append("↑" if spec.higher_is_better else "↓")
    return escape_control_characters(" ".join(parts))


def format_definition(spec: MetricSpec) -> str:
    """Return the metric's definition, followed by its better direction."""
    direction = "Higher" if spec.higher_is_better else "Lower"
    return escape_control_characters(f"{spec.definition} {direction} is better.".lstrip())


def format_commit(commit: str | None) -> str | None:
    """Abbreviate a git commit hash, and keep its `-dirty` suffix."""
    return commit and commit[:8] + ("-dirty" if commit.endswith("-dirty") else "")


def format_markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Return a table whose header is `rows[0]`. Every cell is escaped."""
    return join_markdown_table([list(map(escape_markdown, cells)) for cells in rows])


def join_markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Like `format_markdown_table`, for cells that are already Markdown."""
    header, *body = rows
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *body])


def escape_control_characters(value: object) -> str:
    """Return `value` on one line. Characters that control a terminal, reorder text or break XML become escapes."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(ascii(character)[1:-1] if _is_control(character) else character for character in text)


def escape_markdown(value: object) -> str:
    """Return Markdown that renders as the literal `value`. A zero-width space prevents `@name` from being a mention."""
    text = re.sub(r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", escape_control_characters(value))
    return re.sub(r"(?<!\w)@", "@\u200b", text)


def escape_latex(value: object) -> str:
    """Return LaTeX that renders as the literal `value`."""
    return escape_control_characters(value).translate(_LATEX_ESCAPES)


def escape_spreadsheet_cell(value: object) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula. A signed number is unchanged."""
    text = escape_control_characters(value)
    is_formula = re.match(r"\s*[=+\-@]", text) and not re.fullmatch(r"[+-][\d.]+", text)
    return "'" + text if is_formula else text


def _is_control(character: str) -> bool:
    if character in _XML_NONCHARACTERS or character in _BIDIRECTIONAL_CONTROLS:
        return True
    return unicodedata.category(character) in _CONTROL_CATEGORIES
