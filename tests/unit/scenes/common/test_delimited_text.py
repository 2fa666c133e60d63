"""The shared rules for delimiters, titles and numbers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldbench.scenes.common.delimited_text import parse_number, read_table


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("-1,5", -1.5), (".5e1", 5), ("+3.", 3), ("1_0", None), ("nan", None), ("1,2,3", None), ("", None)],
)
def test_parse_number(cell, expected):
    assert parse_number(cell) == expected


@given(
    delimiter=st.sampled_from(";\t|, "),
    title=st.sampled_from(["", "Sounds of May, 2024\n\n", "# a comment\n", "file,label\n,,\n"]),
    rows=st.lists(st.lists(st.text("ab ;,|\n", max_size=4).map("a{}b".format), min_size=2, max_size=2), max_size=3),
)
def test_quoted_cells_are_read_below_any_title(tmp_path_factory, delimiter, title, rows):
    path = tmp_path_factory.getbasetemp() / "delimited.csv"
    lines = [delimiter.join(f'"{cell}"' for cell in row) for row in [["file", "label"], *rows]]
    path.write_text(title + "\n\n".join(lines))
    table = read_table(path, 1, lambda cells: cells == ["file", "label"])
    assert table.header.line_number == title.count("\n") + 1
    assert [row.cells for row in table.rows] == rows


def test_records_choose_delimiter_without_header(tmp_path):
    (tmp_path / "a.txt").write_text("0,5  1,25 \n;;\n2\t3\tdog; loud\n")
    table = read_table(tmp_path / "a.txt", 1, lambda _: False, lambda cells: None not in map(parse_number, cells[:2]))
    assert table.header is None
    assert [(row.line_number, row.cells) for row in table.rows] == [(1, ["0,5", "1,25"]), (3, ["2", "3", "dog; loud"])]
