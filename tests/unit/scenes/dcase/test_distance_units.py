"""Distance units are converted, or rejected where they are implausible."""

import pytest
from dcase_cases import STEREO_HEADER, write_files

from seldbench.benchmark import InputError
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.reader import read_annotations


def test_default_and_stated_units_are_converted(read_columns):
    assert read_columns("0,0,0,10,0,250\n", 2024, "reference")["distance"] == [2.5]
    assert read_columns("frame,class,azimuth,distance (m)\n0,0,10,2.5\n", 2025)["distance"] == [250]
    assert read_columns("onset,offset,label,azimuth,distance\n0,0.1,bell,10,2.5\n", 2025, "reference")["distance"] == [
        250
    ]


@pytest.mark.parametrize(
    ("text", "year", "role", "options", "expected"),
    [
        ("0,1,0,70,-20,2.676", 2024, "reference", {}, 2.676),
        ("0,1,0,70,2.5,1", 2025, "reference", {}, 250),
        ("0,1,0,70,-20,0", 2024, "reference", {}, 0),
        ("0,1,0,70,-20,30", 2024, "reference", {}, 0.3),
        ("0,1,0,70,-20,2", 2024, "reference", {"distance_unit": "m"}, 2),
        (STEREO_HEADER + "0,1,0,70,4,1", 2025, "reference", {"name": "fold3_room4_mix001_deg090_start0050"}, 4),
        ("0,1,5,1,210", 2024, "predictions", {"distance_unit": "cm"}, 2.1),
        ("frame,class,azimuth,elevation,cm\n0,1,-58,1,210", 2024, "predictions", {}, 2.1),
        ("0,1,-58,1,210", 2024, "predictions", {"columns": ["frame", "class", "az", "el", "distance_cm"]}, 2.1),
        ("frame,class,az,el,distance (m)\n0,1,-58,1,210", 2024, "predictions", {}, 210),
        ("0,1,-58,1,30", 2024, "predictions", {}, 30),
        (STEREO_HEADER + "0,1,0,70,0,1", 2025, "predictions", {}, 0),
    ],
)
def test_distance_is_converted_to_edition_unit(read_rows, text, year, role, options, expected):
    assert read_rows(text, year, role, **options).distance == pytest.approx([expected])


@pytest.mark.parametrize(
    ("text", "year", "role", "option"),
    [
        ("0,1,-58,1,210", 2024, "predictions", "--distance-unit cm"),
        (STEREO_HEADER + "0,1,0,70,2.5,1", 2025, "predictions", "--distance-unit m"),
        ("0,1,0,70,-20,2", 2024, "reference", "--reference-distance-unit m"),
        ("0,1,0,70,-20,22.5", 2024, "reference", "--reference-distance-unit m"),
        ("onset,offset,label,azimuth,distance\n0,1,bell,0,250", 2024, "reference", "--reference-distance-unit cm"),
    ],
)
def test_implausible_default_unit_is_rejected(read_rows, text, year, role, option):
    with pytest.raises(InputError, match=rf"clip\.csv, line \d.*{option}"):
        read_rows(text, year, role)


def test_unit_option_must_match_heading(read_rows):
    with pytest.raises(InputError, match="in cm, and the option in m"):
        read_rows("frame,class,az,el,dist_cm\n0,1,0,0,200", distance_unit="m")


def test_reference_unit_is_detected_per_file(tmp_path):
    write_files(tmp_path, real="0,1,0,70,-20,250", synthetic="0,1,0,70,-20,3.125")
    assert read_annotations(tmp_path, FORMATS[2024], "reference").rows.distance.tolist() == [2.5, 3.125]


def test_one_clip_with_outlier_distances_is_scored(tmp_path):
    write_files(tmp_path, a="0,1,0,70,5,1", **{f"b{index}": "0,1,0,70,200,1" for index in range(10)})
    assert read_annotations(tmp_path, FORMATS[2025], "predictions").rows.distance[0] == 5
