"""Candidates are split from a system's predictions, and stored beside them."""

import numpy as np
import pandas as pd
import pytest

from seldbench.scenes.candidates import decode_candidates, encode_predictions
from seldbench.scenes.common.errors import PluginError
from seldbench.scenes.serialization import decode_events, encode_events
from seldbench.systems.output_validation import validate_predictions


def validate(**columns):
    events = pd.DataFrame({"onset": [0, 1, 2], "offset": 3, "label": "dog", "score": [0.9, 0.1, 0.8]} | columns)
    return validate_predictions(events, ("dog",), 5)


@pytest.mark.parametrize("flags", [[False, True, False], [0, 1, 0], [np.nan, True, None]])
def test_candidates_are_stored_apart_from_the_predictions(flags):
    table = encode_predictions([validate(candidate=flags), validate()])
    assert [events.score.tolist() for events in decode_events(table)] == [[0.9, 0.8], [0.9, 0.1, 0.8]]
    assert [(one.onset.tolist(), one.score.tolist()) for one in decode_candidates(table)] == [([1], [0.1]), ([], [])]


def test_table_without_candidate_columns_has_no_candidates():
    assert [len(events) for events in decode_candidates(encode_events([validate()] * 2))] == [0, 0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"candidate": [0, 2, 0]}, "true or false"), ({"candidate": True, "score": None}, "needs a finite score")],
)
def test_invalid_candidate_is_refused(columns, message):
    with pytest.raises(PluginError, match=message):
        validate(**columns)
