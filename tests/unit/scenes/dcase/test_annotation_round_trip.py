"""References and submissions of every edition are read back as they were written."""

import numpy as np
import pytest

from seldbench.scenes.dcase.annotation_writer import write_reference, write_submission
from seldbench.scenes.dcase.event_conversion import convert_frames_to_events
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.reader import read_annotations
from seldbench.scenes.events import EventTable


@pytest.mark.parametrize("year", FORMATS)
@pytest.mark.parametrize(("write_file", "role"), [(write_reference, "reference"), (write_submission, "predictions")])
def test_written_events_are_read_back(tmp_path, year, write_file, role):
    annotation_format = FORMATS[year]
    elevations = 0 if year == 2025 else [20, -30, 0]
    expected = EventTable.from_columns([0.2, 0.4, 1], [0.9, 0.6, 1.5], [1, 1, 3], [40, -70, 10], elevations, 2, 1)
    write_file(tmp_path / "clip.csv", expected, annotation_format)
    frames = read_annotations(tmp_path / "clip.csv", annotation_format, role).rows
    actual = convert_frames_to_events(frames, annotation_format)
    columns = ["onset", "offset", "label", "azimuth", "elevation"]
    if annotation_format.distance_unit:
        columns.append("distance")
    if year == 2025:
        columns.append("onscreen")
    for name in columns:
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), rtol=0, atol=1e-5, err_msg=name)
