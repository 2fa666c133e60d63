"""The blockwise metrics, and the two steps that compute them: values per cell, then metrics from means of cells."""

import numpy as np

from ...scenes.common.types import Floats
from ..base import MetricSpec, MetricValues, Statistics, create_angle_spec, create_rate_spec

_LABELLED = ("label",)
_LOCATED = ("label", "azimuth")

METRICS = (
    create_rate_spec(
        "bac_sw", "BAC_sw", "Stream-wise balanced accuracy: the mean of SENS_sw and SPEC_sw.", _LOCATED, is_plotted=True
    ),
    create_rate_spec(
        "sens_sw", "SENS_sw", "Share of blocks with the class in which the target's stream is positive.", _LOCATED
    ),
    create_rate_spec(
        "spec_sw", "SPEC_sw", "The mean of SPEC_pp and SPEC_npp; SPEC_npp alone with a single stream.", _LOCATED
    ),
    create_rate_spec(
        "spec_pp", "SPEC_pp", "Share of negatives among the other streams of blocks with the class.", _LOCATED
    ),
    create_rate_spec(
        "spec_npp", "SPEC_npp", "Share of negatives among the streams of blocks without the class.", _LOCATED
    ),
    create_rate_spec("bac_tw", "BAC_tw", "Time-wise balanced accuracy: the mean of DR_tw and SPEC_tw.", _LABELLED),
    create_rate_spec(
        "dr_tw",
        "DR_tw",
        "Detection rate: share of blocks with the class in which any stream is positive.",
        _LABELLED,
        is_plotted=True,
    ),
    create_rate_spec(
        "spec_tw",
        "SPEC_tw",
        "Share of blocks without the class in which no stream is positive.",
        _LABELLED,
        is_plotted=True,
    ),
    create_rate_spec(
        "bapr",
        "BAPR",
        "Share of detected blocks in which the target's stream is the only positive one.",
        _LOCATED,
        is_plotted=True,
    ),
    MetricSpec(
        "nep",
        "NEP",
        "Number of excess positives: positive streams after the first, per detected block.",
        higher_is_better=False,
        tolerance=0.02,
        required_fields=_LOCATED,
        is_plotted=True,
    ),
    create_angle_spec(
        "azm_err", "AzmErr", "Mean angle between a detected block's positive streams and the target.", _LOCATED
    ),
)
METRIC_NAMES = tuple(metric.name for metric in METRICS)
STREAM_WISE = ("bac_sw", "sens_sw", "spec_sw", "spec_pp", "spec_npp")
SUPPORT_CELLS = {name: name for name in METRIC_NAMES} | {
    "bac_sw": "sens_sw",
    "spec_sw": "spec_npp",
    "bac_tw": "dr_tw",
    "bapr": "detected",
}
"""For each metric, the cell value that a class must have to count towards the metric's support."""


@np.errstate(divide="ignore", invalid="ignore")
def compute_cell_values(counts: Statistics) -> dict[str, Floats]:
    """Return the values that are averaged, in the shape of `counts`. NaN means that there is nothing to count."""

    def compute_ratio(numerator: str, denominator: str) -> Floats:
        return np.where(counts[denominator] > 0, counts[numerator] / counts[denominator], np.nan)

    return {
        "sens_sw": compute_ratio("right_hits", "present"),
        "spec_pp": 1 - compute_ratio("pp_alarms", "pp"),
        "spec_npp": 1 - compute_ratio("npp_alarms", "npp"),
        "dr_tw": compute_ratio("detected", "present"),
        "spec_tw": 1 - compute_ratio("absent_alarms", "absent"),
        "nep": compute_ratio("excess", "detected"),
        "azm_err": compute_ratio("azimuth_error", "detected"),
        # BAPR averages its numerator and denominator separately, and divides last.
        **{name: np.where(counts["detected"] > 0, counts[name], np.nan) for name in ("sole_hits", "detected")},
    }


def compute_derived_metrics(means: dict[str, Floats]) -> MetricValues:
    """Return all blockwise metrics from means of the results of `compute_cell_values`."""
    spec_sw = np.where(np.isnan(means["spec_pp"]), means["spec_npp"], (means["spec_pp"] + means["spec_npp"]) / 2)
    values = means | {
        "spec_sw": spec_sw,
        "bac_sw": (means["sens_sw"] + spec_sw) / 2,
        "bac_tw": (means["dr_tw"] + means["spec_tw"]) / 2,
        "bapr": means["sole_hits"] / means["detected"],
    }
    return {name: values[name] for name in METRIC_NAMES}
