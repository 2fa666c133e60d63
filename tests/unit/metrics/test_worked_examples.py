"""The worked examples of docs/formulas.md agree with their own arithmetic, and with the code."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from markdown_pages import DOCS, read_tables

from seldbench import score
from seldbench.metrics.blockwise.counting import count_block_decisions
from seldbench.metrics.blockwise.counts import COUNT_NAMES
from seldbench.metrics.blockwise.rates import METRIC_NAMES, compute_cell_values, compute_derived_metrics
from seldbench.scenes.blocks import BLOCK_MARGIN
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import StaticSceneTruth

EVENTS, *EVENT_METRIC_TABLES, BLOCKS, BLOCK_METRICS = read_tables(DOCS / "formulas.md")


@cache
def compute_event_metrics(edition):
    events = pd.DataFrame(EVENTS).drop(columns=["Outcome"] if edition == 2025 else ["Outcome", "onscreen"])
    reference, predictions = (
        {"clip": events[events["Side"] == side].drop(columns=["Side", *unused_columns])}
        for side, unused_columns in {"reference": ["score"], "prediction": []}.items()
    )
    scores = score(reference, predictions, edition=edition, classes=["dog", "bell"], average="micro", intervals=False)
    return scores.corrected | scores.to_dict()["curves"]


@pytest.fixture(scope="module")
def block_metrics():
    """Block i, counted from 0, starts at i / 3 s and lasts 0.5 s. The target sounds until the end of the fourth."""
    target = EventTable.from_columns(*np.array([[0.0], [1.5], [0], [30]]), track=[0])
    azimuths = (30, -30, 90)
    truth = StaticSceneTruth(("a",), target, len(BLOCKS) / 3 + 1 / 6, azimuths, np.ones((len(BLOCKS), 3), bool))
    positives = [
        (index / 3 + BLOCK_MARGIN, index / 3 + 0.5 - BLOCK_MARGIN, 0, float(azimuth))
        for index, row in enumerate(BLOCKS)
        for azimuth in filter(None, row["Positive streams"].split(","))
    ]
    counts = count_block_decisions(truth, EventTable.from_columns(*np.array(positives).T)).counts[0]
    return compute_derived_metrics(compute_cell_values(dict(zip(COUNT_NAMES, counts, strict=True))))


def assert_example_equals(row, values):
    expression, result = row["Example"].split(" = ")
    arithmetic_value = eval(expression.replace("×", "*").replace("\N{MINUS SIGN}", "-"))
    assert arithmetic_value == pytest.approx(float(result), abs=5e-4)
    assert values[row["Metric"].strip("`")] == pytest.approx(float(result), abs=5e-4)


@pytest.mark.parametrize(
    "row", [row for table in EVENT_METRIC_TABLES for row in table], ids=lambda row: f"{row['Metric']} {row['Edition']}"
)
def test_event_metric_example(row):
    assert_example_equals(row, compute_event_metrics(int(row["Edition"])))


@pytest.mark.parametrize("row", BLOCK_METRICS, ids=lambda row: row["Metric"])
def test_block_metric_example(row, block_metrics):
    assert_example_equals(row, block_metrics)


def test_every_block_metric_has_an_example():
    assert {row["Metric"].strip("`") for row in BLOCK_METRICS} == set(METRIC_NAMES)
