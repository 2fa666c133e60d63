"""The assignment solver against SciPy."""

import numpy as np
import pytest
from dcase_cases import create_random_clips
from scipy.optimize import linear_sum_assignment

from seldbench.benchmark import score
from seldbench.metrics.dcase import matching
from seldbench.metrics.dcase.matching import group_into_cells, match_rows


@pytest.mark.parametrize("row_count", range(1, 7))
@pytest.mark.parametrize("column_count", range(1, 7))
def test_assignment_equals_scipy_including_ties(row_count, column_count):
    cell_count = 40
    costs = np.random.default_rng(0).integers(4, size=(cell_count, row_count, column_count)).astype(float)
    actual = match_rows(
        group_into_cells(np.arange(cell_count).repeat(row_count), np.arange(cell_count).repeat(column_count)),
        lambda i, j: costs[i // row_count, i % row_count, j % column_count],
        break_ties_as_scipy=True,
    )
    expected = {
        (cell, *pair) for cell in range(cell_count) for pair in zip(*linear_sum_assignment(costs[cell]), strict=True)
    }
    assert (
        set(zip(actual.cell, actual.reference_row % row_count, actual.predicted_row % column_count, strict=True))
        == expected
    )


def test_chunk_size_does_not_change_scores(monkeypatch):
    clips = create_random_clips(2024, 0)
    expected = score(*clips, edition=2024)
    monkeypatch.setattr(matching, "_MAX_CHUNK_COSTS", 7)
    actual = score(*clips, edition=2024)
    assert (actual.official, actual.corrected) == (expected.official, expected.corrected)
