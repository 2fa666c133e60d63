"""Reuse of finished work, resumption after an interruption, and protection of finished runs."""

import logging
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from project import assert_same_tables, get_summary_values, run_in_process

from seldbench import InputError, dry_run, open_run

CLIP_COUNT = 18
PREDICT = """
    def predict(self, clip):
        with open("calls.log", "a") as log:
            print(clip.name, file=log)
        return loud(clip, {azimuth})
"""
READ_AZIMUTH = "float(Path('azimuth.txt').read_text())"
TRAINING = f"""
    def extract_for_fit(self, clip): return {{"azimuth": np.array([{READ_AZIMUTH}])}}
    def fit(self, clips):
        if not (checkpoint := clips.checkpoints / "azimuth").exists():
            checkpoint.write_text(str(clips.extracted.column("azimuth").mean()))
        self.azimuth = float(checkpoint.read_text())
        assert not Path("fail").exists()
    def save(self, directory): (directory / "azimuth").write_text(str(self.azimuth))
    def load(self, directory): self.azimuth = float((directory / "azimuth").read_text())
""" + PREDICT.format(azimuth="self.azimuth")
METRIC = """
    class Constant:
        name, higher_is_better, by_class = "constant", True, False
        def compute_statistics(self, reference, predictions): return {{"clip_count": 1}}
        def compute_value(self, totals): return {value}
"""


@pytest.fixture(autouse=True)
def small_project(project):
    """All sources are at 45°, so the azimuth error is the distance of azimuth.txt from 45."""
    project.write_file("scenes.yaml", "test: [{layouts: [[45], [45, 45]]}]\ntrain: [{layouts: [[0]]}]")
    project.write_file("azimuth.txt", "45")
    project.write_benchmark = partial(project.write_benchmark, metrics="blockwise")  # the other families cost seconds


@pytest.fixture
def versioned_entry(project):
    return project.write_plugin("mine", TRAINING) | {"version": "a"}


def pop_call_count():
    """Return the number of predictions since the last call."""
    log_path = Path("calls.log")
    call_count = len(log_path.read_text().splitlines()) if log_path.exists() else 0
    log_path.unlink(missing_ok=True)
    return call_count


def get_azimuth_error(result):
    return pytest.approx(get_summary_values(result, "mine")["azm_err"])


def get_cached_fractions(benchmark):
    return [step.cached_fraction for step in dry_run(benchmark, jobs=0).steps]


def interrupt_run(benchmark, monkeypatch):
    """Stop a run after its last prediction, before it evaluates them."""

    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("seldbench.benchmark.runner.collect_outputs", raise_interrupt)
        with pytest.raises(KeyboardInterrupt):
            run_in_process(benchmark, "out")
    pop_call_count()


def test_unversioned_system_is_recomputed_and_finished_runs_are_kept(project, capsys):
    benchmark = project.write_benchmark(project.write_plugin("mine", PREDICT.format(azimuth=READ_AZIMUTH)))
    for azimuth, directory_name in ((45, "bench"), (55, "bench-2"), (55, "bench-2")):
        project.write_file("azimuth.txt", str(azimuth))
        result = run_in_process(benchmark, progress=True)
        assert get_azimuth_error(result) == azimuth - 45
        assert result.folder.name == directory_name
        assert pop_call_count() == CLIP_COUNT
        assert "mine: computed" in capsys.readouterr().err
    assert get_cached_fractions(benchmark) == [0]

    with pytest.raises(InputError, match=r"differs in system 'mine'.*The new run is in .*bench-2"):
        run_in_process(benchmark, "runs/bench")
    with pytest.raises(InputError, match="--fresh would replace"):
        run_in_process(benchmark, "runs/bench-2", fresh=True)
    assert sorted(path.name for path in Path("runs").iterdir()) == ["bench", "bench-2"]
    assert get_azimuth_error(open_run("runs/bench")) == 0
    assert get_azimuth_error(run_in_process(benchmark, "runs/bench", overwrite=True)) == 10


def test_versioned_system_is_reused_until_an_input_changes(project, caplog):
    caplog.set_level(logging.INFO, "seldbench")
    project.write_file("late.py", "OFFSET = 0")
    body = PREDICT.format(azimuth=f"{READ_AZIMUTH} + __import__('late').OFFSET")
    entry = project.write_plugin("mine", body) | {"version": 1, "files": "azimuth.txt"}
    benchmark = project.write_benchmark(entry)
    for expected_call_count in (CLIP_COUNT, 0):
        assert get_azimuth_error(run_in_process(benchmark)) == 0
        assert pop_call_count() == expected_call_count
    assert "mine: reused" in caplog.messages
    assert dry_run(benchmark, jobs=0).reuse == ["mine: reused"]
    project.write_file("late.py", "OFFSET = 5")
    assert get_azimuth_error(run_in_process(benchmark)) == 5
    project.write_file("azimuth.txt", "55")
    assert get_azimuth_error(run_in_process(benchmark)) == 15
    assert dry_run(project.write_benchmark(entry | {"version": 2}), jobs=0).reuse == ["mine: computed"]


def test_added_system_is_the_only_one_computed(project, versioned_entry):
    run_in_process(project.write_benchmark(versioned_entry), "out")
    assert pop_call_count() == CLIP_COUNT
    added_entry = project.write_plugin("added", "def predict(self, clip): return loud(clip)")
    result = run_in_process(project.write_benchmark(added_entry, versioned_entry), "out")
    assert pop_call_count() == 0
    assert set(result.summary["system"]) == {"added", "mine"}
    assert [path.as_posix() for path in Path("out/models").glob("*/*/*")] == ["out/models/1/baseline/azimuth"]
    assert float(Path("out/models/1/baseline/azimuth").read_text()) == 45


def test_conflict_with_a_model_file_is_refused_before_training(project, versioned_entry):
    benchmark = project.write_benchmark(versioned_entry | {"version": None})
    run_in_process(benchmark, "out")
    notes_path = project.write_file("out/models/0/baseline/notes.txt", "the user's")
    run_in_process(benchmark, "out")
    assert pop_call_count() == 2 * CLIP_COUNT
    project.write_file("fail", "")
    project.write_file("out/models/0/baseline/azimuth", "edited")
    with pytest.raises(InputError, match="0/baseline/azimuth: exists, and was not written by seldbench"):
        run_in_process(benchmark, "out")
    Path("out/models/0/baseline/azimuth").unlink()
    project.write_file("out/models/1/baseline/other", "the user's")
    with pytest.raises(InputError, match="1/baseline/other: exists, and was not written by seldbench"):
        run_in_process(
            project.write_benchmark(versioned_entry | {"version": None}, versioned_entry | {"name": "b"}), "out"
        )
    assert notes_path.read_text() == "the user's"


def test_edited_metric_is_evaluated_again_from_cached_predictions(project, versioned_entry):
    benchmark = project.write_benchmark(versioned_entry, metrics=["blockwise", "constant.py:Constant"])
    for value, expected_call_count in ((1, CLIP_COUNT), ("1 + None", 0), (2, 0), (3, 0)):
        project.write_file("constant.py", METRIC.format(value=value))
        result = run_in_process(benchmark, "out")
        assert pop_call_count() == expected_call_count
        assert result.read_predictions("mine")["azimuth"].unique().tolist() == [45]
        if isinstance(value, int):
            assert get_summary_values(result, "mine")["constant"] == value
            assert not result.failures
        else:
            assert "TypeError" in result.failures["metric constant"]


def test_edited_output_source_rewrites_the_same_directory(project, versioned_entry, monkeypatch):
    benchmark = project.write_benchmark(versioned_entry)
    summary_path = run_in_process(benchmark).folder / "summary.parquet"
    pop_call_count()
    original_time = summary_path.stat().st_mtime_ns
    run_in_process(benchmark)
    assert summary_path.stat().st_mtime_ns == original_time
    monkeypatch.setattr("seldbench.benchmark.plan.hash_output_source", lambda: "edited")
    assert run_in_process(benchmark).folder == summary_path.parent
    assert summary_path.stat().st_mtime_ns > original_time
    assert pop_call_count() == 0


def test_missing_references_are_rendered_without_predicting(project, versioned_entry, tmp_path, monkeypatch):
    monkeypatch.setattr("seldbench.benchmark.execution.reference_store.get_cache_directory", lambda: tmp_path)
    benchmark = project.write_benchmark(versioned_entry)
    run_in_process(benchmark, "first")
    pop_call_count()
    shutil.rmtree(tmp_path / "references")
    run_in_process(benchmark, "second")
    assert pop_call_count() == 0
    assert_same_tables("first", "second")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metrics": ["missing.py:Metric"]}, r"bench.yaml, line \d+: metrics.*missing.py"),
        ({"gate": {"floors": {"bapp": 0.5}}}, r"bench.yaml, line \d+: gate.*did you mean 'bapr'"),
    ],
)
def test_invalid_metric_or_gate_is_rejected_before_any_work(project, versioned_entry, settings, message):
    with pytest.raises(InputError, match=message):
        run_in_process(project.write_benchmark(versioned_entry, **settings), "out")
    assert pop_call_count() == 0
    assert not Path("out").exists()


@pytest.mark.parametrize(("version", "azimuth"), [(None, 45), (None, 55), ("a", 55)])
def test_interrupted_run_resumes_only_if_the_replay_matches(project, monkeypatch, version, azimuth):
    body = PREDICT.format(azimuth=READ_AZIMUTH)
    benchmark = project.write_benchmark(project.write_plugin("mine", body) | {"version": version})
    interrupt_run(benchmark, monkeypatch)
    project.write_file("azimuth.txt", str(azimuth))
    assert get_cached_fractions(benchmark) == [azimuth == 45]
    pop_call_count()
    assert get_azimuth_error(run_in_process(benchmark, "out")) == azimuth - 45
    assert pop_call_count() in (range(4, 9) if azimuth == 45 else [1 + CLIP_COUNT])


def test_interrupted_command_is_replayed_in_its_original_batches(project, monkeypatch, capsys):
    script = """
        import pathlib, sys
        paths = sorted(pathlib.Path(sys.argv[1]).iterdir())
        for index, path in enumerate(paths):
            pathlib.Path(sys.argv[2], path.stem + ".csv").write_text(f"onset,offset,label,azimuth\\n0,1,bell,{index}")
    """
    project.write_file("tool.py", script)
    benchmark = project.write_benchmark(
        {"name": "mine", "command": [sys.executable, "tool.py"], "params": {"batch_size": 5}}
    )
    interrupt_run(benchmark, monkeypatch)
    run_in_process(benchmark, "out", progress=True)
    assert "mine: resumed" in capsys.readouterr().err


@pytest.mark.parametrize(("version", "expected_error"), [(None, 10), ("a", 0)])
def test_only_a_version_keeps_extracts_and_checkpoints(project, version, expected_error):
    benchmark = project.write_benchmark(project.write_plugin("mine", TRAINING) | {"version": version})
    project.write_file("fail", "")
    assert list(run_in_process(benchmark, "out").failures) == ["mine"]
    Path("fail").unlink()
    project.write_file("azimuth.txt", "55")
    assert get_azimuth_error(run_in_process(benchmark, "out")) == expected_error


def test_unversioned_model_is_trained_again_before_the_replay(project, monkeypatch):
    benchmark = project.write_benchmark(project.write_plugin("mine", TRAINING))
    interrupt_run(benchmark, monkeypatch)
    project.write_file("azimuth.txt", "55")
    assert get_azimuth_error(run_in_process(benchmark, "out")) == 10
