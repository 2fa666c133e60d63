"""Fixtures that read a text as an annotation file."""

import pytest

from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.reader import read_annotations


@pytest.fixture
def read_rows(tmp_path):
    def read_rows(text, year=2024, role="predictions", name="clip", **options):
        path = tmp_path / f"{name}.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_annotations(path, FORMATS[year], role, **options).rows

    return read_rows


@pytest.fixture
def read_columns(read_rows):
    def read_columns(text, year=2022, role="predictions", **options):
        return {name: array.tolist() for name, array in read_rows(text, year, role, **options).get_columns().items()}

    return read_columns
