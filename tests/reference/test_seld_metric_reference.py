"""`SeldMetric` on real outputs of DCASE 2024 systems, against `score` and the official 2023 scorer."""

import json
from concurrent.futures import ProcessPoolExecutor
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from dcase_cases import approximate
from plain_accdoa import create_output

from seldbench import SeldMetric, score

SYSTEM = "2024-baseline-foa"


@pytest.fixture(scope="module")
def case(shared):
    """The predictions, the references and the scores of the 54 clips, and the official scorer's values."""
    archive_path = shared / "data" / "outputs" / f"{SYSTEM}.zip"
    with ZipFile(archive_path) as archive:
        names = archive.namelist()
        columns = ["frame", "class", "track", "x", "y", "z", "distance"]
        predictions = [pd.read_csv(archive.open(name), names=columns) for name in names]
    paths = [next((shared / "data" / "starss22" / "metadata_dev").rglob(name)) for name in names]
    references = [pd.read_csv(path, names=["frame", "class", "track", "azimuth", "elevation"]) for path in paths]
    expected = json.loads(archive_path.with_name("expected_2023_rules.json").read_text())["systems"][SYSTEM]
    return predictions, references, score(paths, archive_path, edition=2023), expected


def assert_equals_references(metric, scores, expected, tolerance=1e-9):
    values = metric.compute()
    official = values.pop("official")
    assert metric.clip_count == 54
    assert values == approximate(scores.corrected, tolerance)
    assert official == approximate(scores.official, tolerance)
    assert {name: official[name] for name in expected} == approximate(expected, 1e-6)


@pytest.mark.parametrize("batch_size", [1, 7, 54])
def test_tables_equal_official_values(case, batch_size):
    predictions, references, *expected = case
    metric = SeldMetric(2023)
    for start in range(0, 54, batch_size):
        metric.update(predictions[start : start + batch_size], references[start : start + batch_size])
    assert_equals_references(metric, *expected)


@pytest.mark.parametrize("batch_size", [1, 7, 54])
def test_padded_multi_accdoa_equals_official_values(case, outputs, batch_size):
    _, references, *expected = case
    metric = SeldMetric(2023, threshold=0, merge_degrees=0)  # the rows are already thresholded and merged
    for start in range(0, 54, batch_size):
        clips = outputs[start : start + batch_size]
        lengths = list(map(len, clips))
        batch = np.stack([np.pad(clip, [(0, max(lengths) - len(clip)), (0, 0)], constant_values=1) for clip in clips])
        metric.update(batch, references[start : start + batch_size], lengths)
    assert_equals_references(metric, *expected, tolerance=1e-6)  # float32


@pytest.fixture(scope="module")
def outputs(case):
    return [create_output(table.drop(columns="track").to_numpy(), table["frame"].max() + 1, 13) for table in case[0]]


def test_counts_of_two_processes_add(case):
    predictions, references, *expected = case
    metric = SeldMetric(2023)
    with ProcessPoolExecutor(2) as pool:
        halves = [predictions[::2], predictions[1::2]], [references[::2], references[1::2]]
        metric.counts = sum(pool.map(metric.count_batch, *halves))
    assert_equals_references(metric, *expected)
