"""The validation of the events that a system returns."""

import numpy as np
import pandas as pd
import pytest

from seldbench.scenes.common.errors import InputError
from seldbench.systems.output_validation import validate_predictions

VALID_EVENTS = pd.DataFrame({"onset": [0.0, 1], "offset": [1.0, 9], "label": "a", "azimuth": [10, 350]})


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([], "must return a pandas DataFrame of events, not list"),
        (VALID_EVENTS.drop(columns="offset"), "no column 'offset'"),
        (VALID_EVENTS.rename(columns={"azimuth": "Azimuth"}), "did you mean 'azimuth'"),
        (VALID_EVENTS.assign(Elevation=30), "did you mean 'elevation'"),
        (VALID_EVENTS.assign(dist_cm=150), "did you mean 'distance'"),
        (VALID_EVENTS.assign(on_screen=1), "did you mean 'onscreen'"),
        (VALID_EVENTS.drop(columns="azimuth").assign(x=1, y=0, z=0), "Cartesian columns"),
        (VALID_EVENTS.assign(onset=[0, np.nan]), r"must be finite \(row 1"),
        (VALID_EVENTS.assign(onset=["x", "y"]), "'onset' must hold numbers"),
        (VALID_EVENTS.assign(offset=0.5), "offset must come after onset"),
        (VALID_EVENTS.assign(onset=[0, 1000], offset=2000), "times are in seconds"),
        (VALID_EVENTS.assign(azimuth=[0, np.nan]), "on every event or on none"),
        (VALID_EVENTS.assign(azimuth=400), "from -360 to 360"),
        (VALID_EVENTS.assign(elevation=120), "from -90 to 90"),
        (VALID_EVENTS.assign(label=0), "label 0 is not among clip.classes"),
    ],
)
def test_invalid_events_are_rejected(events, message):
    with pytest.raises(InputError, match=message):
        validate_predictions(events, ("a",), 5)


def test_events_are_clipped_and_may_be_empty():
    assert validate_predictions(VALID_EVENTS, ("b", "a"), 5).offset.tolist() == [1, 5]
    assert validate_predictions(VALID_EVENTS, ("b", "a"), 5).label.tolist() == [1, 1]
    assert len(validate_predictions(pd.DataFrame(), ("a",), 5).onset) == 0
