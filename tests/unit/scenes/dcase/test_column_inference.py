"""Columns that change the interpretation of a table are used or rejected."""

import pytest
from dcase_cases import create_events

from seldbench.benchmark import InputError, score


@pytest.mark.parametrize("heading", ["recording", "audio_filename", "fname", "path", "Recording ID"])
def test_clip_column_separates_clips(heading):
    reference, predictions = (create_events(**{heading: names}) for names in (["a", "b"], ["b", "a"]))
    assert score(reference, predictions, edition=2022).corrected["f"] == 0


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("take", ["a", "b"]),
        ("id", [7, 8]),
        ("", ["a", "b"]),
        ("source", ["a.wav", "b.wav"]),
        ("active", [0, 0]),
        ("angle_unit", ["rad", "rad"]),
        ("probability", [0.1, 0.9]),
    ],
)
def test_unknown_column_is_rejected_unless_ignored(heading, cells):
    table = create_events(**{heading: cells})
    with pytest.raises(InputError, match=f"unknown column '{heading}'.*--ignore-column"):
        score(table, table, edition=2022)
    assert score(table, table, edition=2022, ignore_columns=[heading]).corrected["f"] == 1


def test_irrelevant_columns_are_skipped():
    table = create_events(system="mine", loudness=[-3.5, -6], comment=["a", "b"], index=[0, 1])
    assert score(create_events(), table, edition=2022).corrected["f"] == 1


def test_clips_are_never_merged():
    with pytest.raises(InputError, match="both have the clip name 'x'"):
        score(create_events(file=["a/x.wav", "b/x.wav"]), create_events(), edition=2022)
    with pytest.raises(InputError, match="clip column has 'b' in the file of clip 'all'"):
        score({"all": create_events(file=["a", "b"])}, create_events(), edition=2022)
