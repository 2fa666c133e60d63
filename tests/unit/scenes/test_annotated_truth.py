"""The block labels and streams of a clip with annotated events."""

import numpy as np
import pytest

from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth


def test_streams_match_hand_computed_values():
    # Blocks span 0 to 0.5, 1/3 to 5/6 and 2/3 to 7/6 s. Class 0 crosses 180°, and class 1 has two directions.
    events = EventTable.from_columns([0, 0.1, 0, 0.5], [0.1, 0.3, 0.66, 0.6], [0, 0, 1, 1], [178, -176, 30, -90])
    truth = AnnotatedTruth(("a", "b"), events, 7 / 6)
    assert truth.streams == pytest.approx(np.array([[-179, 30], [-90, 30], [0, np.nan]]), nan_ok=True)
    assert truth.active_source_counts.tolist() == [2, 2, 0]
    assert truth.find_target_streams(truth.streams)[0].tolist() == [0, 1]
    assert truth.target_labels.is_present[0].tolist() == [True, True]
    assert truth.target_labels.is_valid.tolist() == [[True, True], [True, False], [True, True]]
