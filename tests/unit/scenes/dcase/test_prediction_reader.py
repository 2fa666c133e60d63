"""The optional columns of a prediction file reach the event table."""

import numpy as np
import pytest
from dcase_cases import write_files

from seldbench.scenes.dcase.prediction_reader import read_predictions


@pytest.fixture
def read_events(tmp_path):
    def read_events(text, **options):
        return read_predictions(write_files(tmp_path, a=text) / "a.csv", ("dog", "bell"), **options)

    return read_events


@pytest.mark.parametrize("heading", ["score", "Confidence", "confidence_score"])
def test_each_frame_keeps_its_score(read_events, heading):
    events = read_events(f"frame,class,azimuth,elevation,{heading}\n0,1,30,0,0.5\n1,1,30,0,0.5\n2,1,30,0,0.75\n")
    assert events[["onset", "offset", "score"]].to_numpy().tolist() == [[0, 0.2, 0.5], [0.2, 0.3, 0.75]]


def test_score_has_precedence_over_confidence_and_text_is_unknown(read_events):
    events = read_events(
        "onset,offset,label,azimuth,elevation,confidence,score\n0,1,dog,0,0,0.1,0.9\n1,2,dog,0,0,0.1,high"
    )
    np.testing.assert_array_equal(events["score"], [0.9, np.nan])


def test_exact_event_keeps_all_columns(read_events):
    text = "onset,offset,label,azimuth,distance_cm,onscreen,score\n0.25,0.33,bell,270,150,TRUE,0.5\n"
    expected = {"onset": 0.25, "offset": 0.33, "label": "bell", "azimuth": -90, "elevation": 0}
    expected |= {"distance": 1.5, "onscreen": 1, "score": 0.5}
    assert read_events(text, is_scored_by_frames=False).to_dict("records") == [expected]
    assert read_events(text)[["onset", "offset", "score"]].to_numpy().tolist() == [[0.2, 0.4, 0.5]]


def test_invalid_unscored_columns_are_dropped(read_events):
    text = "onset,offset,label,azimuth,distance,onscreen\n0,1,dog,0,2,1\n1,2,dog,0,-1,2\n"
    assert list(read_events(text, is_scored_by_frames=False)) == ["onset", "offset", "label", "azimuth", "elevation"]
