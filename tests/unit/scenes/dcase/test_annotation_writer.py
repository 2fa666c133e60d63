"""The layouts of written event tables, references and submissions."""

import pytest

from seldbench.scenes.dcase.annotation_writer import write_events, write_reference, write_submission
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.prediction_reader import read_predictions
from seldbench.scenes.events import EventTable

EVENTS = EventTable.from_columns([0.2], [0.4], [3], [90.4], [-20], [1.5])


def test_event_table_has_distance_in_metres(tmp_path):
    write_events(tmp_path / "a.csv", EVENTS)
    assert (
        tmp_path / "a.csv"
    ).read_text() == "onset,offset,label,azimuth,elevation,distance\n0.2,0.4,3,90.4,-20.0,1.5\n"
    assert read_predictions(tmp_path / "a.csv", FORMATS[2024].classes, 2024)["distance"].tolist() == [1.5]


@pytest.mark.parametrize(
    ("edition", "expected"),
    [
        (2022, ["2,3,90,-20", "3,3,90,-20"]),
        (2023, ["2,3,90,-20", "3,3,90,-20"]),
        (2024, ["2,3,90,-20,150", "3,3,90,-20,150"]),
        (2025, ["frame,class,source,azimuth,distance,onscreen", "2,3,0,90.4,150,0", "3,3,0,90.4,150,0"]),
    ],
)
def test_polar_submission_layout(tmp_path, edition, expected):
    write_submission(tmp_path / "a.csv", EVENTS, FORMATS[edition], "polar")
    assert (tmp_path / "a.csv").read_text().splitlines() == expected


@pytest.mark.parametrize(
    ("edition", "expected_reference", "expected_submission"),
    [
        (2019, "phone,0.2,0.4,0,90,1.5", "19,3,90,0"),
        (2022, "3,3,0,90,0", "3,3,0,0,1,0"),
        (2023, "3,3,0,90,0", "3,3,0,0,1,0,1.5"),
        (2024, "3,3,0,90,0,150", "3,3,0,0,1,0,1.5"),
        (2025, "3,3,0,90,150,0", "3,3,0,90,150,0"),
    ],
)
def test_last_row_has_layout_of_edition(tmp_path, edition, expected_reference, expected_submission):
    events = EventTable.from_columns([0.2], [0.4], [3], [90], [0], [1.5])
    for write_file, expected in ((write_reference, expected_reference), (write_submission, expected_submission)):
        write_file(tmp_path / "a.csv", events, FORMATS[edition])
        assert (tmp_path / "a.csv").read_text().splitlines()[-1] == expected
