import numpy as np
import pandas as pd
import pytest
from scene_counts import create_scene_set

from seldbench.metrics.base import explain_unsupported_metrics
from seldbench.metrics.blockwise.counting import count_block_decisions
from seldbench.metrics.blockwise.counts import COUNT_NAMES
from seldbench.metrics.blockwise.rates import METRIC_NAMES, METRICS
from seldbench.metrics.blockwise.scene_tables import compute_placement_curves, compute_scene_placement
from seldbench.scenes.blocks import BLOCK_MARGIN
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import StaticSceneTruth


def create_events(*rows, track=np.nan):
    """Each row is (onset, offset, class index, azimuth)."""
    return EventTable.from_columns(*np.reshape(np.array(rows, float), (-1, 4)).T, track=track)


def create_truth(rows, tracks, azimuths=(30, -30, 90), active=None):
    """Six blocks: 0-0.5, 0.33-0.83, 0.67-1.17, 1-1.5, 1.33-1.83 and 1.67-2.17 s."""
    active = np.ones((6, len(azimuths)), bool) if active is None else np.array(active, bool)
    return StaticSceneTruth(("a", "b"), create_events(*rows, track=tracks), 13 / 6, azimuths, active)


def create_decisions(*positives):
    """Return events of class a for (block, azimuth) pairs."""
    return create_events(
        *((block / 3 + BLOCK_MARGIN, block / 3 + 0.5 - BLOCK_MARGIN, 0, azimuth) for block, azimuth in positives)
    )


def test_counts_match_hand_computation():
    #  block        0        1        2        3        4          5
    #  target       a        a        a        a        ambiguous  -
    #  positive at  30       30, 90   -40      -        30         -30, 90
    decisions = create_decisions((0, 30), (1, 30), (1, 90), (2, -40), (4, 30), (5, -30), (5, 90))
    result = count_block_decisions(create_truth([(0, 1.5, 0, 30)], [0]), decisions)
    assert dict(zip(COUNT_NAMES, result.counts[0], strict=True)) == pytest.approx(
        {"present": 4, "right_hits": 2, "detected": 3, "sole_hits": 1, "excess": 1, "azimuth_error": 0 + 30 + 70}
        | {"pp": 8, "pp_alarms": 2, "absent": 1, "absent_alarms": 1, "npp": 3, "npp_alarms": 2, "undirected": 0}
    )
    assert sorted(result.placements.tolist()) == [[0, -30, 60, 3, 1], [0, 30, 0, 3, 2], [0, 90, 60, 3, 1]]


def test_azimuth_error_is_not_rounded():
    result = count_block_decisions(create_truth([(0, 0.5, 0, 0)], [0], (0, 22.5)), create_decisions((0, 22.5)))
    assert result.counts[0, COUNT_NAMES.index("azimuth_error")] == 22.5


def test_event_split_into_frames_counts_like_whole_event():
    truth = create_truth([(0, 1.5, 0, 30)], [0])
    frames = create_events(*((frame / 50, (frame + 1) / 50, 0, 20) for frame in range(10, 52)))
    expected = count_block_decisions(truth, create_events((0.2, 1.04, 0, 20))).counts
    assert count_block_decisions(truth, frames).counts == pytest.approx(expected)


def test_events_without_directions_get_only_time_wise_metrics():
    result = count_block_decisions(create_truth([(0, 1.5, 0, 30)], [0]), create_events((0, 1.5, 0, np.nan)))
    counts = dict(zip(COUNT_NAMES, result.counts[0], strict=True))
    assert [counts[name] for name in ("present", "detected", "absent", "absent_alarms")] == [4, 4, 1, 0]
    assert {*METRIC_NAMES} - {*explain_unsupported_metrics(METRICS, {"azimuth"})} == {"bac_tw", "dr_tw", "spec_tw"}


def test_placement_divides_last_and_its_curve_is_weighted_mean():
    rows = [(1, "a1", 0, 10, 9), (1, "a2", 0, 2, 0), (1, "a1", 45, 10, 3), (2, "a1", 45, 10, 9), (3, "a1", 0, 5, 5)]
    placements = pd.DataFrame(rows, columns=["scene", "file", "distance", "streams", "fired"])
    placement = compute_scene_placement(placements.assign(label="a", file_class="a", azimuth=placements["distance"]))
    assert placement["value"].tolist() == pytest.approx([0.75, 0.3, 0.9, 1])
    scenes = {"scene": [1, 2, 3], "weight": [2, 1, 1], "mode": ["bisecting", "target@0", None]}
    curves = compute_placement_curves(placement, create_scene_set(scenes, {"a1": "a"}, "a")).query("factor == 'all'")
    assert curves.set_index("distance")["value"].to_dict() == pytest.approx({0: 0.75, 45: 0.5})
