from seldbench.reports.output.terminal import format_split_table, format_table


def test_columns_align_by_display_width():
    assert format_table([["name", "n"], ["猫", "10"], ["a\n", "2"]]).splitlines() == [
        "name   n",
        "猫    10",
        r"a\n    2",
    ]


def test_wide_table_is_split_and_repeats_first_column():
    rows = [["", "a", "b", "c"], ["x", "111", "222", "333"]]
    assert format_split_table(rows, 11) == "     a    b\nx  111  222\n\n     c\nx  333"
