"""Column layouts of files without a header."""

import pytest
from dcase_cases import CLEAN_ROWS, approximate, write_files

from seldbench.benchmark import InputError
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.reader import read_annotations


@pytest.mark.parametrize(
    ("year", "row", "distance"),
    [
        (2019, "-45,0", None),
        (2020, "-45,0", None),
        (2021, "0,-45,0", None),
        (2021, "0.5,-0.5,0", None),
        (2022, "0,7,-7,0", None),
        (2023, "0,0.5,-0.5,0,0", None),
        (2023, "0,-45,0,250", None),
        (2024, "-45,0,2.5", 2.5),
        (2024, "0,-45,0,2.5", 2.5),
        (2024, "0,0.5,-0.5,0,2.5", 2.5),
        (2025, "0,-45,250,1", 250),
        (2025, "0,-45,250", 250),
        (2025, "-45,250,1", 250),
        (2025, "-45,250", 250),
    ],
)
def test_layout_is_inferred_without_header(read_columns, year, row, distance):
    actual = read_columns(f"7,2,{row}\n", year)
    assert [*actual["frame"], *actual["label"], *actual["azimuth"], *actual["elevation"]] == approximate([7, 2, -45, 0])
    assert actual.get("distance") == (distance and [distance])


@pytest.mark.parametrize("header", ["sound_event_recording,start_time,end_time,ele,azi,dist\n", ""])
def test_2019_events_have_elevation_first(read_columns, header):
    actual = read_columns(header + "keysdrop,0.03,0.05,-10,120,2\n", 2019, "reference")
    assert (actual["frame"], actual["is_padding"]) == ([1, 2, 3], [False, False, True])
    assert (actual["label"][0], actual["azimuth"][0], actual["elevation"][0]) == (4, 120, -10)


@pytest.mark.parametrize(
    ("year", "text"),
    [(2023, "0,0,0,0.5,0.5,0.7"), (2022, "0,0,0,30,10,250"), (2024, "0,0,1,30,10"), (2025, "0,0,3,90,1")],
)
def test_ambiguous_layout_is_rejected(read_columns, year, text):
    with pytest.raises(InputError, match=r"line 1: the columns could be read two ways.*--columns"):
        read_columns(text, year)


def test_columns_option_resolves_ambiguous_layout(read_columns):
    assert read_columns("0,0,0,0.5,0.5,0.7", 2023, columns=["frame", "class", "track", "x", "y", "z"])["azimuth"] == [
        45
    ]
    with pytest.raises(InputError, match="but 2 were named"):
        read_columns(CLEAN_ROWS, columns=["frame", "class"])


@pytest.mark.parametrize("year", range(2019, 2025))
@pytest.mark.parametrize(
    ("row", "expected"), [("0,70,-20,2.5", [70, -20]), ("0,0,0,2.5", [0, 0]), ("-70,20,2.5", [-70, 20])]
)
def test_polar_rows_with_distance_are_read_as_polar(read_rows, year, row, expected):
    rows = read_rows(f"0,1,{row}", year)
    assert [*rows.azimuth, *rows.elevation] == expected


@pytest.mark.parametrize(
    ("year", "first", "second"),
    [
        (2022, "0,70.5,-20.5,2.5", "0,70.5,-20.5,2.5"),
        (2022, "0,70,-20,0", "0,70,-20,0"),
        (2022, "0,0.6,0,-0.8", "0,70,-20,2.5"),
        (2023, "0,70,-20,250", "0,0.6,0,-0.8"),
        (2023, "0,1,0,0", "0,0,1,0"),
        (2024, "0,70,-20,2.5,1", "0,70,-20,2.5,1"),
        (2021, "70,20,2.5", "70,20,2.5"),
    ],
)
def test_ambiguous_coordinates_are_rejected(tmp_path, year, first, second):
    write_files(tmp_path, a=f"0,1,{first}", b=f"0,1,{second}")
    with pytest.raises(InputError, match=r"two ways.*--columns"):
        read_annotations(tmp_path, FORMATS[year], "predictions")
