import numpy as np
import pytest

from seldbench.systems.protocol import ExtractedArrays

VALUES = np.arange(20, dtype=np.float32).reshape(10, 2)


@pytest.fixture
def extracted(tmp_path):
    """Two shards of two clips each."""
    directories = (tmp_path / "0", tmp_path / "1")
    for directory, rows in zip(directories, (VALUES[:4], VALUES[4:]), strict=True):
        directory.mkdir()
        ExtractedArrays.write(directory, [{"values": rows[:1]}, {"values": rows[1:]}])
    return ExtractedArrays(directories)


def test_column_concatenates_shards(extracted):
    assert np.array_equal(extracted.column("values"), VALUES)


def test_take_returns_unordered_and_repeated_rows_across_shards(extracted):
    rows = np.array([9, 0, 4, 4, 3])
    assert np.array_equal(extracted.take("values", rows), VALUES[rows])


@pytest.mark.parametrize("row", [-1, 10])
def test_take_rejects_row_out_of_range(extracted, row):
    with pytest.raises(IndexError, match=f"from 0 to 9 for the array 'values'; got {row}"):
        extracted.take("values", np.array([row]))
