"""Fingerprints, audio and tables of small runs equal their snapshots. Only documented interfaces are used."""

import json
import lzma
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from golden_runs import GOLDEN_DIRECTORY, TABLES_BY_BENCHMARK, create_snapshot, get_snapshot_path, run_golden_benchmark

from seldbench.benchmark import compare


@pytest.fixture(scope="module", params=TABLES_BY_BENCHMARK)
def golden(request, tmp_path_factory):
    name, directory = request.param, tmp_path_factory.mktemp("golden")
    assert run_golden_benchmark(name, directory).failures == {}
    expected = json.loads(lzma.decompress(get_snapshot_path(name).read_bytes()))
    return SimpleNamespace(name=name, directory=directory, expected=expected, actual=create_snapshot(name, directory))


def test_fingerprints_match_snapshot(golden):
    assert golden.actual["fingerprints"] == golden.expected["fingerprints"]
    assert golden.actual["conditions"] == golden.expected["conditions"]


def test_clip_names_and_audio_match_snapshot(golden):
    actual, expected = golden.actual["audio"], golden.expected["audio"]
    assert list(actual) == list(expected)
    np.testing.assert_allclose(list(actual.values()), list(expected.values()), rtol=0, atol=1e-4)


def test_tables_match_snapshot(golden):
    """A table may gain columns, metrics or the slice `all`, and reorder its rows. Any `reason` equals another."""
    for name, records in golden.expected["tables"].items():
        expected = pd.DataFrame(records)
        actual = pd.DataFrame(golden.actual["tables"][name])[expected.columns]
        if "metric" in expected:
            actual = actual[actual["metric"].isin(expected["metric"])]
        if "factor" in expected and "all" not in {*expected["factor"]}:
            actual = actual[actual["factor"] != "all"]
        pd.testing.assert_frame_equal(
            normalize_table(actual), normalize_table(expected), check_dtype=False, rtol=1e-6, atol=1e-8, obj=name
        )


def test_run_passes_gate_against_format_1_baseline(golden):
    comparison = compare(GOLDEN_DIRECTORY / "format-1" / f"{golden.name}.tar.xz", golden.directory / "run")
    assert comparison.failures == []


def normalize_table(table):
    key_names = ["condition", "factor", "level", "scene", "file", "file_class", "column", "label", "metric"]
    keys = [name for name in (*key_names, "azimuth", "distance") if name in table and not is_count(table, name)]
    if "reason" in table:
        table = table.assign(reason=table["reason"].notna())
    return table.sort_values(keys, ignore_index=True)


def is_count(table, name):
    """In the table `counts`, `distance` is a sum of errors and no key."""
    return name == "distance" and "hits" in table
