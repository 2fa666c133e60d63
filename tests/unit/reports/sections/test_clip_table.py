"""The encoding of the table of scenes for the page's script."""

import re

import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from seldbench.metrics.base import MetricSpec
from seldbench.reports.output.formatting import format_number
from seldbench.reports.sections.clip_table import ClipTable

METRIC = MetricSpec("bias", "Bias", "", higher_is_better=False, minimum=None)


def decode_token(token):
    """Return the text that `page.js` shows."""
    if not token:
        return "–"
    return token if re.search("[.e]", token) else f"{int(token) / 1000:.3f}"


@given(st.lists(st.floats(allow_infinity=False) | st.integers(-9999, 9999).map(lambda value: value / 2000), min_size=1))
@example([0.0625, 0.0005, -0.0004, 1e-7, 999999.9996, -3e12, float("nan")])
def test_tokens_give_same_text_as_other_tables(values):
    table = ClipTable("scene", pd.DataFrame(), pd.DataFrame({"bias": values}), [METRIC])
    (column,) = table.to_json()["columns"]
    assert list(map(decode_token, column["tokens"].split(","))) == [format_number(value, METRIC) for value in values]
