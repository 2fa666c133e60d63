"""Reading the audio and annotation files of recorded clips."""

import numpy as np
import pytest
from recorded_clips import write_clip, write_labels

from seldbench.scenes.clip import DatasetInfo
from seldbench.scenes.common.errors import DataError, InputError
from seldbench.scenes.datasets.dcase_layout import list_dcase_clips
from seldbench.scenes.datasets.recordings import inspect_recordings
from seldbench.scenes.dcase.formats import FORMATS

CLIP_NAME = "fold3_room4_mix001"


def load_recording(root, year):
    info = DatasetInfo(classes=FORMATS[year].classes, format="foa")
    (recording,) = inspect_recordings(root, list_dcase_clips(root, "foa", "dev"), info, FORMATS[year], None)
    return recording


@pytest.mark.parametrize(("year", "expected"), [(2019, 1), (2022, 1.5), (2023, 1.5), (2024, 1.5)])
def test_events_have_distances_under_every_edition(tmp_path, year, expected):
    write_clip(tmp_path, CLIP_NAME, year)
    events = load_recording(tmp_path, year).load_events()
    assert (events.onset.tolist(), events.offset.tolist(), events.distance.tolist()) == ([1], [2], [expected])


@pytest.mark.parametrize("distance_cell", ["", ",2", ",-1"], ids=["absent", "ambiguous unit", "negative"])
def test_unusable_distance_is_unknown_if_edition_does_not_score_it(tmp_path, distance_cell):
    write_clip(tmp_path, CLIP_NAME, 2023)
    write_labels(tmp_path, CLIP_NAME, [f"10,2,0,30,-10{distance_cell}"])
    events = load_recording(tmp_path, 2023).load_events()
    assert events.azimuth.tolist() == [30]
    np.testing.assert_array_equal(events.distance, [np.nan])


@pytest.mark.parametrize("year", [2023, 2024])
def test_zero_distance_is_unknown_in_training_clips_only(tmp_path, year):
    write_clip(tmp_path, CLIP_NAME, year)
    write_labels(tmp_path, CLIP_NAME, ["10,2,0,30,-10,0", "11,2,0,30,-10,235"])
    recording = load_recording(tmp_path, year)
    assert recording.load_events().distance.tolist() == [0, 2.35]
    np.testing.assert_array_equal(recording.mark_as_training_clip().load_events().distance, [np.nan, 2.35])


def test_clip_column_with_several_clips_is_rejected(tmp_path):
    write_clip(tmp_path, CLIP_NAME, 2023)
    recording = load_recording(tmp_path, 2023)
    write_labels(tmp_path, CLIP_NAME, ["clip,frame,class,azimuth,elevation", "a,1,2,30,0", "b,1,2,60,0"])
    with pytest.raises(DataError, match=f"{CLIP_NAME}.csv: its clip column names 2 clips"):
        recording.load_events()
    with pytest.raises(InputError, match=f"{CLIP_NAME}.csv.*clip column"):
        load_recording(tmp_path, 2023)


def test_file_that_is_truncated_after_inspection_is_rejected(tmp_path):
    write_clip(tmp_path, CLIP_NAME, 2023)
    path = load_recording(tmp_path, 2023).path
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(DataError, match=rf"{CLIP_NAME}.wav: is truncated \(1,000 of 192,044 bytes\)"):
        load_recording(tmp_path, 2023)


def test_streamed_wav_without_sizes_is_accepted(tmp_path):
    write_clip(tmp_path, CLIP_NAME, 2023)
    path = load_recording(tmp_path, 2023).path
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    path.write_bytes(content)
    assert load_recording(tmp_path, 2023).seconds == 3
