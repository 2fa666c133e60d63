"""Invalid cells are reported with their file, line and cause."""

import re

import pandas as pd
import pytest
from dcase_cases import (
    CLEAN_ROWS,
    EVENT_HEADER,
)

from seldbench.benchmark import InputError
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.reader import read_annotations


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN_ROWS + "5,1,0,nan,0\n", "line 3: azimuth nan is not a finite number"),
        (CLEAN_ROWS + "5,1,0,0,inf\n", "line 3: elevation inf is not a finite number"),
        ("Title\n\n" + CLEAN_ROWS + "\n\n5,1,0,,0\n", "line 7: azimuth '' is not a finite number"),
        (CLEAN_ROWS + "5,1,0,left,0\n", "line 3: azimuth 'left' is not"),
        (CLEAN_ROWS + "#N/A,1,0,0,0\n", "line 3: frame '#N/A' is not"),
        ("x,1,0,0,0\n" + CLEAN_ROWS, "line 1: frame 'x' is not"),
        (CLEAN_ROWS + "5,13,0,0,0\n", "line 3: class 13 is out of range; 2022 has classes 0 to 12"),
        (CLEAN_ROWS + "5,-1,0,0,0\n", "line 3: class -1 is out of range"),
        (CLEAN_ROWS + "5,1.5,0,0,0\n", "line 3: class 1.5 is not an integer"),
        (CLEAN_ROWS + "5,musik,0,0,0\n", "line 3: unknown class 'musik'; did you mean 'music'?"),
        (CLEAN_ROWS + "5,1,0,0,91\n", "line 3: elevation 91 is out of the range"),
        (CLEAN_ROWS + "-1,1,0,0,0\n", "line 3: frame -1 is negative"),
        (CLEAN_ROWS + "0.5,1,0,0,0\n", "line 3: frame 0.5 is not an integer"),
        (CLEAN_ROWS + "1e30,1,0,0,0\n", "line 3: frame 1e+30 exceeds the limit of 864,000"),
        (CLEAN_ROWS + "\n5,1,0,0\n", "line 4: expected 5 column(s), got 4"),
        (CLEAN_ROWS + '5,1,0,0,"0\n6,1,0,0,0"\n', "line 3: a quotation mark is not closed"),
        ("3,1,0,0,0,\n4,1,0,0,0,7\n", "line 2: more than the 5 columns"),
        ("3,1,-30,100,20\n", "line 1: column 3 should be a track number"),
        ("3,1,0\n", "line 1: no layout of this edition has 3 column(s)"),
        ("0,1,2,3,4\n" + CLEAN_ROWS, "line 1: this is either a record or the column numbers"),
        ("Traceback (most recent call last)\n", "line 1: neither a row of numbers nor a header"),
        (
            "frame,class,azimuth,height\n0,0,0,0\n",
            "no column for elevation, which 2022 needs (unknown headings: 'height')",
        ),
        ("frame,class,azi,azimuth,ele\n0,0,0,0,0\n", "more than one column could be the azimuth"),
        (EVENT_HEADER + "2,1,bell,0,0\n", "line 2: offset 1 is before onset 2"),
        (EVENT_HEADER + "-1,1,bell,0,0\n", "line 2: onset -1 is negative"),
        (EVENT_HEADER + "0,1e9,bell,0,0\n", "line 2: offset 1000000000 s exceeds the limit of 24 hours"),
        (EVENT_HEADER + "0,86000,bell,0,0\n" * 30, "line 25: the events exceed the limit of 20,000,000 frames"),
        (CLEAN_ROWS + "9,1,0,0,0\n" * 101, "line 3: frame 9 has more than the limit of 100 sources"),
        ("1," * 10_000, "line 1: longer than the limit"),
        (CLEAN_ROWS.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_invalid_file_is_rejected_with_line_and_cause(read_columns, text, message):
    with pytest.raises(InputError, match=rf"clip\.csv.*{re.escape(message)}"):
        read_columns(text)


def test_invalid_distance_or_onscreen_flag_is_rejected(read_columns):
    with pytest.raises(InputError, match="reference distance -1 is negative"):
        read_columns("0,0,0,10,0,-1\n", 2024, "reference")
    with pytest.raises(InputError, match="no column for distance"):
        read_columns("0,0,0,10,-20\n", 2024)
    with pytest.raises(InputError, match="onscreen must be 0 or 1; got 2"):
        read_columns("0,0,0,10,100,2\n", 2025)


def test_float32_times_stay_in_their_frames():
    events = pd.DataFrame({"onset": [57.1], "offset": [57.4], "label": [0], "azimuth": [0]}, dtype="float32")
    assert read_annotations(events, FORMATS[2022], "predictions").rows.frame.tolist() == [571, 572, 573]


def test_duration_column_gives_offset(read_rows):
    assert read_rows("onset,duration,label,azimuth\n0.2,0.1,bell,0", 2022).frame.tolist() == [2]
    with pytest.raises(InputError, match="duration 3 is not offset minus onset"):
        read_rows("onset,offset,duration,label,azimuth\n1,2,3,bell,0", 2022)
    with pytest.raises(InputError, match="'frame' and 'duration' both give the time"):
        read_rows("frame,duration,class,az,el\n1,2,3,0,0", 2022)
