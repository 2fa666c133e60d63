"""Limits that could never fail are rejected."""

import pytest
from comparison_cases import copy_run, score_angular_errors

from seldbench.benchmark import compare, history
from seldbench.metrics.base import MetricSpec
from seldbench.reports.comparison.gate_config import Gate
from seldbench.reports.comparison.gate_validation import validate_gate
from seldbench.scenes.common.errors import ConfigError

CORRELATION = MetricSpec("correlation", "r", "", higher_is_better=True, minimum=-1, maximum=1)


@pytest.fixture(scope="module")
def scored_run(tmp_path_factory):
    return score_angular_errors([5, 50], tmp_path_factory.mktemp("scored"))


def test_limits_are_checked_against_range_of_spec():
    validate_gate(Gate(floors={"correlation": -1}, tolerances={"correlation": 1.5}), [CORRELATION], [])
    with pytest.raises(ConfigError, match=r"gate\.floors\.correlation: correlation must be at least -1; got -2"):
        validate_gate(Gate(floors={"correlation": -2}), [CORRELATION], [])
    with pytest.raises(ConfigError, match="correlation must be below 2"):
        validate_gate(Gate(tolerances={"correlation": 2}), [CORRELATION], [])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"floors": {"le": 20}}, "no metric 'le'"),
        ({"systems": {"mien": {}}}, "no system 'mien'"),
        ({"column": "official"}, "has no official column"),
        ({"tolerances": {"training_time": 10}}, "'training_time', which has no value for any system"),
        (
            {"systems": {"undirected": {"tolerances": {"bapr": 0.1}}}},
            "'bapr', which has no value for the system 'undirected'",
        ),
    ],
)
def test_limit_that_matches_nothing_is_rejected(runs, fields, message):
    with pytest.raises(ConfigError, match=message):
        compare(runs["two systems"], runs["two systems"], gate=Gate(**fields))


def test_common_tolerance_needs_only_one_system_with_metric(runs):
    assert compare(
        runs["two systems"], runs["two systems"], gate=Gate(tolerances={"bapr": 0.1, "training_time": None})
    ).passed


@pytest.mark.parametrize("metric", ["er", "seld"])
def test_percentage_is_rejected_for_unbounded_ratio(scored_run, metric):
    assert compare(scored_run, scored_run, gate=Gate(floors={metric: 1.5})).passed
    with pytest.raises(ConfigError, match=r"for 35%, write 0\.35"):
        compare(scored_run, scored_run, gate=Gate(floors={metric: 35}))


def test_invalid_stored_gate_is_rejected(scored_run, tmp_path):
    edited = copy_run(scored_run, tmp_path / "edited", settings={"gate": {"tolerances": {"f": 2}}})
    with pytest.raises(ConfigError, match=r"gate\.tolerances\.f: f must be below 1.*--gate FILE"):
        compare(scored_run, edited)


def test_history_rejects_limit_for_unknown_system(scored_run):
    runs = [scored_run, scored_run]
    assert history(runs, gate=Gate(systems={"system": {"tolerances": {"le": 2}}})).steps == []
    with pytest.raises(ConfigError, match="no system 'sytsem'"):
        history(runs, gate=Gate(systems={"sytsem": {"tolerances": {"le": 2}}}))
