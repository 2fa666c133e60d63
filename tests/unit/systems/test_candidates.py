"""Thresholds and candidates of the systems that are not networks."""

import numpy as np
import pandas as pd
import pytest
from neural_cases import create_clip

from seldbench.systems.segregation.baseline import build_events
from seldbench.systems.ss_hist import SsHist


def test_block_logits_split_into_events_and_candidates():
    logits = np.float32([[np.log(9), 0], [-np.log(9), -np.inf]])
    rows = build_events(create_clip([]), logits, np.arange(2), threshold=0.6, min_score=0)
    assert rows.label.tolist() == ["low", "high", "low"]
    assert rows.score.tolist() == pytest.approx([0.9, 0.5, 0.1])
    assert rows.candidate.tolist() == [False, True, True]


def test_ss_hist_candidates_are_events_of_lower_threshold():
    def predict(**params):
        system = SsHist(**params)
        system.smoothing_window, system.thresholds = (2, 2), np.float32([1e6])
        return system.predict(create_clip([(0.5, 1.5, 0, 60, 20)]))

    assert predict().empty
    events = predict(threshold=1e-6)
    assert events.loc[events.score.idxmax(), ["azimuth", "elevation"]].tolist() == [60, 20]
    pd.testing.assert_frame_equal(predict(min_score=1e-6), events.assign(candidate=True))
