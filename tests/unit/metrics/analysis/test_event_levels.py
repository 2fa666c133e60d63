"""Slices by the properties of each reference event."""

import numpy as np
import pytest
from analysis_cases import SILENCE, analyze_clips, create_edition, create_event, join_events

from seldbench.metrics.dcase.counts import total
from seldbench.scenes.events import EventTable


def get_counts(analysis, factor, name="references"):
    return {one.level.name: one.statistics[name].sum() for one in analysis.list_event_slices() if one.factor == factor}


def create_moving_event(start_azimuth, speed, label=0):
    """Return 4 s of frames whose azimuths are rounded to integers, as in DCASE files."""
    onsets = np.arange(40) / 10
    azimuths = (start_azimuth + speed * onsets + 180).round() % 360 - 180
    return EventTable.from_columns(onsets, onsets + 0.1, label, azimuths, 0, 2)


@pytest.mark.parametrize("year", [2019, 2024])
def test_levels_of_two_overlapping_events(year):
    reference = join_events(create_event(0, 2, distance=1), create_event(1, 4, 1, 40, elevation=-35, distance=6))
    analysis, frame_rate = analyze_clips([reference], [SILENCE], create_edition(year)), 50 if year == 2019 else 10
    for factor, seconds in {
        "event_polyphony": {"1": 3, "2": 2},
        "event_speed": {"under 2": 5},
        "event_distance": {"1 to 2": 2, "5 or more": 3},
        "event_elevation": {"under -30": 3, "-10 to 10": 2},
        "event_separation": {"20 to 45": 2, "alone": 3},
    }.items():
        assert get_counts(analysis, factor) == {level: frame_rate * count for level, count in seconds.items()}


def test_speeds_of_one_class_stay_apart_across_the_seam():
    reference = join_events(
        create_moving_event(150, 20),
        create_moving_event(0, -40),
        create_moving_event(60, 5),
        create_moving_event(10, 0, 1),
    )
    expected = {"under 2": 40, "2 to 15": 40, "15 to 30": 40, "30 to 60": 40}
    assert get_counts(analyze_clips([reference], [SILENCE]), "event_speed") == expected


def test_false_prediction_belongs_to_its_partner_or_else_to_the_nearest_reference():
    reference = join_events(create_event(distance=1.5), create_event(label=1, azimuth=-90, distance=4))
    mislocated = create_event(azimuth=-130, elevation=30, distance=1.5)
    background = create_event(1, 4, label=2, azimuth=-150)
    analysis = analyze_clips([reference], [join_events(mislocated, background)])
    assert get_counts(analysis, "event_distance", "predictions") == {"1 to 2": 20, "3 to 5": 20}
    records = [one for one in analysis.list_errors({}) if one["factor"] == "event_distance" and one["count"]]
    assert (records[-1]["level"], records[-1]["type"], records[-1]["count"]) == ("no reference", "background", 10)


def test_level_metrics_match_hand_computation():
    predictions = join_events(create_event(1, 2, azimuth=50), create_event(2, 2.5, azimuth=80))
    analysis = analyze_clips([create_event()], [predictions])
    actual = analysis.compute_level_metrics(total(analysis.list_event_slices()[0].statistics))
    assert actual == pytest.approx({"frame_f": 20 / 35, "precision": 2 / 3, "recall": 0.5, "lr": 0.75, "doae": 20})


def test_factor_that_no_reference_has_is_omitted():
    analysis = analyze_clips([create_event(distance=np.nan)], [SILENCE], create_edition(2022))
    assert {one.factor for one in analysis.list_event_slices()} == {"event_polyphony", "event_speed", "event_elevation"}
