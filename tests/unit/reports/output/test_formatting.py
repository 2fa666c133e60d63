from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldbench.metrics.base import MetricSpec, create_angle_spec, create_rate_spec
from seldbench.reports.output import formatting

RATE = create_rate_spec("f", "F", "")
ANGLE = create_angle_spec("le", "LE", "", ())
UNBOUNDED = MetricSpec("level", "Level", "", higher_is_better=True, unit="dB", minimum=None)


@pytest.mark.parametrize(
    ("value", "spec", "expected"),
    [
        (0.12345, RATE, "0.123"),
        (-0.0001, RATE, "0.000"),
        (12.34, ANGLE, "12.3°"),
        (-3, UNBOUNDED, "-3.000 dB"),
        (1.234e-5, UNBOUNDED, "1.2e-05 dB"),
        (-1e-16, UNBOUNDED, "0.000 dB"),
        (1.234e12, UNBOUNDED, "1.23e+12 dB"),
        (nan, ANGLE, "–"),
        (None, RATE, "–"),
    ],
)
def test_number(value, spec, expected):
    assert formatting.format_number(value, spec) == expected


def test_interval_and_heading():
    assert formatting.format_interval(-1, 2.26, ANGLE, signed=True) == "[-1.0, +2.3]"
    assert formatting.format_estimate(2, 1, 3, ANGLE) == "2.0° [1.0, 3.0]"
    assert formatting.format_estimate(2, nan, nan, ANGLE) == "2.0°"
    assert formatting.format_heading(ANGLE, with_unit=True) == "LE (°) ↓"


def test_markup_is_escaped():
    assert formatting.escape_markdown("a_b _c_ @team <b>") == "a_b \\_c\\_ @\u200bteam \\<b\\>"
    assert formatting.escape_latex("50% a_b") == r"50\% a\_b"
    assert [formatting.escape_spreadsheet_cell(text) for text in ("=1+1", "-10", "-x")] == ["'=1+1", "-10", "'-x"]


@given(st.lists(st.integers(0, 0x2100).map(chr), min_size=1).map("".join))
def test_escaped_text_is_one_line_without_terminal_controls(text):
    escaped = formatting.escape_control_characters(text)
    assert escaped.splitlines() == [escaped]
    assert min(escaped) >= " "
    assert formatting.escape_control_characters(escaped) == escaped
