"""Delimiters, titles, comments and headers of annotation files."""

import numpy as np
import pytest
from dcase_cases import CLEAN_ROWS, EVENT_HEADER, FRAME_HEADER

from seldbench.benchmark import InputError, score
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.reader import read_annotations


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN_ROWS,
        CLEAN_ROWS.replace("\n", "\r\n"),
        CLEAN_ROWS.replace("\n", "\r"),
        CLEAN_ROWS.strip(),
        CLEAN_ROWS.replace(",", ";").replace(".", ","),
        CLEAN_ROWS.replace(",", "\t"),
        CLEAN_ROWS.replace(",", "  "),
        CLEAN_ROWS.replace(",", " , "),
        CLEAN_ROWS.replace("\n", ",,\n"),
        "\n" + CLEAN_ROWS.replace("\n", "\n\n,,,,\n  \n"),
        "Results of 2 March, run 7\n\n" + CLEAN_ROWS,
        "DCASE 2024 Task 3\n2024 results\n" + CLEAN_ROWS,
        CLEAN_ROWS.replace("\n", "\n# a comment\n"),
        "Source and class estimates\n" + CLEAN_ROWS,
        "Frame, class\n" + FRAME_HEADER + CLEAN_ROWS,
        '"Frame\nindex",class,track,azimuth,elevation\n' + CLEAN_ROWS,
        "sep=,\n" + FRAME_HEADER + CLEAN_ROWS,
        "My system,,,,\n" + FRAME_HEADER.upper() + CLEAN_ROWS,
        "# elevation,frame,class,azimuth\n10,3,1,-30.5\n-20,4,12,120\n",
        ",Frame index,Class ID,Elevation (deg),Azimuth (deg),remark\n0,3,1,10,-30.5,a\n1,4,12,-20,120,b\n",
        '"3","1","0","-30.5","10"\n"4","12","0","120","-20"\n',
        "3.0,1.0,0.0,-3.05e1,+10\n4.0,12.0,0.0,120.0,-20.0\n",
        "3,Male_Speech,0,-30.5,10\n4,KNOCK,0,120,-20\n",
        FRAME_HEADER + "3,Male speech,0,-30.5,10\n4,12,0,120,-20\n",
        EVENT_HEADER + "0.3,0.4,male speech,-30.5,10\n0.4,0.5,Knock,120,-20\n",
    ],
)
def test_text_variants_give_same_rows(read_columns, text):
    assert read_columns(text) == read_columns(CLEAN_ROWS)
    assert read_columns(text)["azimuth"] == [-30.5, 120]


@pytest.mark.parametrize("text", ["", "\n\n", "\ufeff", FRAME_HEADER, "Title\n" + FRAME_HEADER + "\n"])
def test_empty_file_is_silence(read_columns, text):
    assert read_columns(text)["frame"] == []


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["frame,class,elevation,azimuth", "frame class elevation azimuth"])
def test_savetxt_header_names_columns(tmp_path, delimiter, header):
    np.savetxt(tmp_path / "a.txt", [[3, 1, 10, -30]], delimiter=delimiter, header=header)
    rows = read_annotations(tmp_path / "a.txt", FORMATS[2022], "predictions").rows
    assert [*rows.frame, *rows.label, *rows.azimuth, *rows.elevation] == [3, 1, -30, 10]


@pytest.mark.parametrize("header", ["t,c,theta,phi", "# t,c,theta,phi", "# frame class theta phi"])
def test_unrecognised_header_is_not_a_title(read_rows, header):
    with pytest.raises(InputError, match=r"unknown headings: .*'theta'"):
        read_rows(f"{header}\n3,1,10,-30", 2022)


def test_columns_option_replaces_unrecognised_header(read_rows):
    rows = read_rows("t,c,theta,phi\n3,1,10,-30", 2022, columns=["frame", "class", "el", "az"])
    assert rows.azimuth.tolist() == [-30]


def test_error_names_its_file_among_many(tmp_path):
    for name, text in {"a": CLEAN_ROWS, "b": "", "c": "\n" + CLEAN_ROWS + "5,1,0,nan,0", "d": CLEAN_ROWS}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    with pytest.raises(InputError, match=r"c\.csv, line 4: azimuth nan"):
        score(tmp_path, tmp_path, edition=2022)


def test_record_with_heading_words_is_not_a_header(read_columns):
    text = "clip,onset,offset,label,azimuth,elevation,note\nscene1,0,0.1,bell,30,0,end\n"
    assert read_columns(text)["frame"] == [0]


def test_quoted_thousands_separator_is_rejected(read_columns):
    with pytest.raises(InputError, match="line 1: frame '1,000' is not a finite number"):
        read_columns('"1,000",1,0,30,10')
