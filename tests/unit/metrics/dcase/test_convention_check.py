"""Predictions in another convention are diagnosed, and merely inaccurate ones are not."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from dcase_cases import (
    YEARS,
    approximate,
    create_frames,
    create_random_clips,
    map_clips,
    repeat_source,
)

from seldbench.benchmark import InputError, score
from seldbench.scenes.dcase.formats import FORMATS


@cache
def create_accurate_system(year):
    """Return two minutes of events, of which three quarters are detected to within about ten degrees."""
    random, rate = np.random.default_rng(0), FORMATS[year].frame_rate
    reference, predictions = {}, {}
    for name in "ab":
        reference_rows, predicted_rows = [], []
        for _ in range(30):
            start, label = random.integers(58), random.integers(len(FORMATS[year].classes))
            frames, position = range(start * rate, (start + 2) * rate), random.uniform([-180, -40, 100], [180, 40, 400])
            reference_rows += repeat_source(frames, label, *position)
            if random.random() < 0.75:
                predicted_rows += repeat_source(frames, label, *random.normal(position, [6, 6, 20]))
        reference[name], predictions[name] = create_frames(*reference_rows), create_frames(*predicted_rows)
    return reference, predictions


def create_azimuth_transform(sign, offset):
    return lambda table: table.assign(azimuth=sign * table["azimuth"] + offset)


def convert_to_radians(table):
    return table.assign(azimuth=np.radians(table["azimuth"]), elevation=np.radians(table["elevation"]))


def swap_angles(table):
    return table.rename(columns={"azimuth": "elevation", "elevation": "azimuth"})


def shift_classes(table):
    return table.assign(**{"class": table["class"] + 1})


def resample_to_20_ms(table):
    return pd.concat([table.assign(frame=table["frame"] * 5 + step) for step in range(5)])


def resample_to_100_ms(table):
    return table[table["frame"] % 5 == 0].assign(frame=lambda kept: kept["frame"] // 5)


@pytest.mark.parametrize(
    ("year", "transform", "expected_text"),
    [
        *[(year, create_azimuth_transform(-1, 0), "left to right") for year in YEARS],
        *[(year, convert_to_radians, "radians") for year in (2019, 2023, 2025)],
        (2021, create_azimuth_transform(1, 90), "-90°"),
        (2025, create_azimuth_transform(1, -90), "+90°"),
        (2024, create_azimuth_transform(1, 180), "180°"),
        (2020, create_azimuth_transform(-1, 180), "front to back"),
        (2022, lambda table: table.assign(elevation=-table["elevation"]), "top to bottom"),
        (2019, swap_angles, "swapped"),
        (2022, resample_to_20_ms, "hop of 20 ms"),
        (2019, resample_to_100_ms, "hop of 100 ms"),
    ],
)
def test_other_convention_is_rejected_or_scored_as_written(year, transform, expected_text):
    reference, predictions = create_accurate_system(year)
    clean = score(reference, predictions, edition=year)
    with pytest.raises(InputError, match=rf"(?s){re.escape(expected_text)}.*--no-check-conventions"):
        score(reference, map_clips(predictions, transform), edition=year)
    transformed = score(reference, map_clips(predictions, transform), edition=year, check_conventions=False)
    assert clean.diagnosis is None
    assert len(transformed.diagnosis.changes) == 1
    assert expected_text in transformed.notes[-1]
    assert transformed.to_dict()["diagnosis"]["corrected"] == approximate(clean.corrected)
    assert transformed.corrected != approximate(clean.corrected, 0.05)


@pytest.mark.parametrize(("transform", "expected_text"), [(shift_classes, "counted from 1"), (swap_angles, "swapped")])
def test_range_error_names_the_convention(transform, expected_text):
    reference, predictions = create_accurate_system(2022)
    f = score(reference, predictions, edition=2022).corrected["f"]
    with pytest.raises(InputError, match=rf"(?s)row \d+: .*range.*{expected_text}.*F {f:.4g}"):
        score(reference, map_clips(predictions, transform), edition=2022)


def test_two_conventions_are_diagnosed_together():
    reference, predictions = create_accurate_system(2021)
    transformed = map_clips(
        predictions, lambda table: create_azimuth_transform(-1, 0)(shift_classes(table[table["class"] < 11]))
    )
    actual = score(reference, transformed, edition=2021, check_conventions=False).diagnosis
    assert sorted(change.split()[1] for change in actual.changes) == ["classes", "left"]


@pytest.mark.parametrize("year", YEARS)
def test_inaccurate_system_gets_no_diagnosis(year):
    reference, predictions = create_accurate_system(year)
    assert score(reference, {"a": predictions["b"], "b": predictions["a"]}, edition=year).diagnosis is None
    assert score(*create_random_clips(year, 0), edition=year).diagnosis is None
