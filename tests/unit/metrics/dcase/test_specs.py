"""The fields that each edition's metrics require."""

import pytest

from seldbench.metrics.base import explain_unsupported_metrics
from seldbench.metrics.dcase.editions import EDITIONS
from seldbench.metrics.dcase.specs import create_metric_specs


@pytest.mark.parametrize(
    ("year", "missing_fields", "expected"),
    [
        (2019, {"azimuth", "distance", "onscreen"}, "er f fr precision recall"),
        (2019, {"label", "distance", "onscreen"}, "de fr"),
        (2019, {"distance", "onscreen"}, "er f de fr seld mf sa precision recall"),
        (2022, {"azimuth", "distance", "onscreen"}, ""),
        (2024, {"distance", "onscreen"}, "doae lr mf sa"),
        (2025, {"onscreen"}, "f doae diste rde mf sa precision recall"),
    ],
)
def test_metric_applies_only_with_its_required_fields(year, missing_fields, expected):
    unsupported = explain_unsupported_metrics(create_metric_specs(EDITIONS[year]), missing_fields, set())
    assert [name for name in EDITIONS[year].metrics if name not in unsupported] == expected.split()
