import lzma
import subprocess
import tarfile

import pytest
from paths import STORED

from seldbench.benchmark import compare, save_baseline
from seldbench.reports.comparison.gate_config import Gate
from seldbench.reports.folder import open_run, open_run_or_baseline
from seldbench.scenes.common.errors import InputError


@pytest.fixture(scope="module")
def baseline(runs, tmp_path_factory):
    return save_baseline(runs["good"], tmp_path_factory.mktemp("baseline") / "baseline.tar.xz")


def test_run_passes_against_its_baseline_file_at_zero_tolerance(runs, baseline):
    comparison = compare(baseline, runs["good"], gate=Gate(tolerances={"bac_sw": 0, "azm_err": 0}))
    assert comparison.passed
    assert {change.change for section in comparison.sections for change in section.changes} == {0}


def test_baseline_file_is_reproducible(runs, baseline, tmp_path):
    assert save_baseline(runs["good"], tmp_path / "again.tar.xz").read_bytes() == baseline.read_bytes()


def test_baseline_file_gives_same_comparison_as_its_directory(runs, baseline):
    actual, expected = (compare(source, runs["worse"]) for source in (baseline, runs["good"]))
    assert actual.failures == expected.failures != []
    changes = actual.sections[0].largest_changes
    assert [change.key for change in changes] == [change.key for change in expected.sections[0].largest_changes]
    stored = open_run(runs["good"]).scenes.query("system == 'mine'").set_index(["metric", "scene"])["value"]
    metric, factor, level = changes[0].key
    assert factor == "scene"
    assert changes[0].before == pytest.approx(stored[metric, int(level.split(":")[0])])


def test_damaged_or_foreign_file_is_neither_opened_nor_replaced(runs, tmp_path):
    intact, path = (STORED / "format-1/binaural.tar.xz").read_bytes(), tmp_path / "file.tar.xz"
    for content in (b"notes", intact[:-30], intact[:2000] + b"flip" + intact[2004:]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a baseline file"):
            open_run_or_baseline(path)
        with pytest.raises(InputError, match="exists and is not a baseline"):
            save_baseline(runs["good"], path)
        assert path.read_bytes() == content


def test_baseline_of_newer_format_is_rejected(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 3}')
    with tarfile.open(tmp_path / "file.tar.xz", "w:xz") as archive:
        archive.add(tmp_path / "run.json", "run.json")
    with pytest.raises(InputError, match="newer seldbench"):
        open_run_or_baseline(tmp_path / "file.tar.xz")


def test_baseline_above_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("seldbench.reports.storage.baseline_archive.MAX_UNPACKED_MB", 1)
    (tmp_path / "file.tar.xz").write_bytes(lzma.compress(bytes(2_000_000), preset=0))
    with pytest.raises(InputError, match="limit of 1 MB"):
        open_run_or_baseline(tmp_path / "file.tar.xz")


@pytest.mark.parametrize(
    ("version", "name", "change_count"),
    # SA has nothing to count. The scenes of format 2 have only `fullstream`, with six metrics and one plugin metric.
    [(1, "binaural", 16), (1, "dcase", 6), (2, "binaural", 7), (2, "dcase", 6)],
)
def test_stored_runs_compare_without_starting_processes(version, name, change_count, monkeypatch):
    directory = STORED / f"format-{version}"
    monkeypatch.setattr(subprocess, "Popen", None)
    comparison = compare(directory / f"{name}.tar.xz", directory / name)
    assert comparison.passed
    assert len(comparison.sections[0].changes) == change_count
