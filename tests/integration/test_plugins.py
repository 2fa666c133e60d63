"""Each way to plug in a user's system, and the commands `systems new`, `list` and `check`."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from paths import REPOSITORY
from project import assert_same_tables, get_summary_values, run_in_process

from seldbench import InputError, check_system, list_systems, new_system, render

SINGLE_SCENE = "test: [{layouts: [[45]]}]\ntrain: [{layouts: [[0]]}]"


def test_new_system_passes_check_and_runs(project):
    assert project.run_command("systems", "new", "owl-net").returncode == 0
    checked = project.run_command("systems", "check", "owl_net.yaml")
    assert (checked.returncode, checked.stdout) == (0, "owl-net: no problem found.\n")
    result = run_in_process("owl_net.yaml", overrides={"catalogue": "scenes.yaml"})
    assert result.folder == Path("runs/owl_net")
    assert get_summary_values(result, "owl-net")["bac_tw"] > 0.55
    with pytest.raises(InputError, match="exists already"):
        new_system("owl-net")


def test_example_systems_score_above_chance(project):
    pytest.importorskip("torch")
    overrides = {
        "catalogue": "scenes.yaml",
        "size.test_files_per_class": 1,
        "systems.0.grid.floor_db": [-25],
        "systems.1.params.steps": 200,
    }
    result = run_in_process(REPOSITORY / "examples/systems/benchmark.yaml", overrides=overrides)
    assert not result.failures
    assert min(get_summary_values(result, name)["bac_tw"] for name in ("numpy[floor_db=-25]", "torch")) > 0.55
    single_source_errors = result.scenes.query("scene == 1 and metric == 'azm_err'").set_index("system")["value"]
    assert single_source_errors[["numpy[floor_db=-25]", "command"]].max() < 40


def test_rendered_references_score_as_perfect_predictions(project):
    entries = {"name": "events", "predictions": "clips/events_eval"}, {"predictions": "clips/metadata_eval"}
    benchmark = project.write_benchmark(*entries)
    clips = render(benchmark, "clips", jobs=0, progress=False)
    assert clips.columns.tolist() == ["condition", "scene", "file", "fold", "clip"]
    assert len(clips) == len(list(Path("clips/binaural_eval").glob("*.wav"))) == 45
    assert soundfile.info(f"clips/binaural_eval/{clips['clip'][0]}.wav").channels == 2
    result = run_in_process(benchmark)
    metrics = ["bac_sw", "bapr", "nep", "azm_err"]
    assert get_summary_values(result, "events")[metrics].tolist() == pytest.approx([1, 1, 0, 0])
    assert get_summary_values(result, "metadata_eval")[metrics].tolist() == pytest.approx(
        [1, 1, 0, 0], abs=0.02
    )  # 100 ms frames
    with pytest.raises(InputError, match=r"clips: .*empty"):
        render(benchmark, "clips")

    file_name = f"{clips['clip'][7]}.csv"
    Path("clips/events_eval", file_name).unlink()
    assert file_name in run_in_process(benchmark, systems=["events"]).failures["events"]


def test_command_receives_literal_arguments_and_may_write_event_tables(project):
    script = """
        import sys, pathlib
        argument, classes_path, input_directory, output_directory = sys.argv[1:]
        assert argument == "$(touch expanded); 0.5", argument
        label = pathlib.Path(classes_path).read_text().split()[0].upper()
        for path in pathlib.Path(input_directory).iterdir():
            table = f"onset;offset;label;azimuth\\n0;9,5;{label};405\\n"
            pathlib.Path(output_directory, path.stem + ".CSV").write_text(table)
    """
    project.write_file("tool/main.py", script)
    project.write_file("scenes.yaml", SINGLE_SCENE)
    command = [sys.executable, "tool/main.py", "$(touch expanded); {level}", "{classes}"]
    result = run_in_process(project.write_benchmark({"name": "tool", "command": command, "params": {"level": 0.5}}))
    assert not result.failures
    assert get_summary_values(result, "tool")["azm_err"] == 0
    assert not Path("expanded").exists()


def test_installed_systems_run_by_name_and_fail_independently(project, monkeypatch):
    project.write_file("scenes.yaml", SINGLE_SCENE)
    project.write_plugin("good", "def predict(self, clip): return loud(clip)")
    site_directory = project.write_file("site-packages/bad.py", "raise SystemExit(3)").parent
    project.write_file("site-packages/birds-1.0.dist-info/METADATA", "Name: birds\nVersion: 1.0\n")
    entry_points = "[seldbench.systems]\nowl = good:System\ndodo = bad:System\n"
    project.write_file("site-packages/birds-1.0.dist-info/entry_points.txt", entry_points)
    shutil.move("good.py", site_directory)
    monkeypatch.syspath_prepend(site_directory)
    monkeypatch.setenv("PYTHONPATH", str(site_directory), prepend=os.pathsep)
    result = run_in_process(project.write_benchmark("owl", "dodo"))
    assert list(result.failures) == ["dodo"]
    assert set(result.summary["system"]) == {"owl"}
    assert "good" not in sys.modules

    project.write_file("site-packages/bad.py", "import os; os._exit(3)")
    notes = {system.name: system.note for system in list_systems()}
    assert notes["owl"] == "binaural"
    assert notes["segregated"] == "binaural, foa, oracle-assisted"
    assert "exited with status 3" in notes["dodo"]


def test_system_receives_no_labels_and_its_own_copy_of_the_audio(project):
    body = """
        needs_directions, sample_rate, batch_size = {oracle}, 24000, 4
        def predict_batch(self, clips):
            import json
            for clip in clips:
                record = dict(name=clip.name, level=float(clip.audio.std()), fields=sorted(vars(clip)))
                record.update(directions=clip.directions, batch_size=len(clips))
                record.update(extra_seconds=len(clip.audio) / 24000 - clip.blocks[-1, 1])
                with open("{oracle}.log", "a") as log:
                    print(json.dumps(record), file=log)
            tables = [loud(clip) for clip in clips]
            for clip in clips:
                clip.audio[:] = clip.blocks[:] = 0
            return tables
    """
    entries = [project.write_plugin(name, body.format(oracle=name == "oracle")) for name in ("blind", "oracle")]
    result = run_in_process(project.write_benchmark(*entries, conditions={"azimuth_error": 1e-9}))
    blind, oracle = (list(map(json.loads, Path(f"{flag}.log").read_text().splitlines())) for flag in (False, True))
    assert {(row["name"], row["level"]) for row in blind} == {(row["name"], row["level"]) for row in oracle}
    dataset_fields = {"array", "classes", "edition", "format", "head", "is_scored_by_frames", "wav_gain"}
    fields = sorted(dataset_fields | {"audio", "blocks", "directions", "name", "sample_rate", "streams"})
    for row in blind:
        assert row["fields"] == fields
        assert row["directions"] is None
        assert abs(row["extra_seconds"]) < 1e-3
    assert {tuple(np.round(row["directions"])) for row in oracle} == {(45,), (-30, 30), (-60, 0, 60)}
    assert max(row["batch_size"] for row in blind) == 4
    assert [system.oracle for system in result.info.systems] == [False, True]
    assert get_summary_values(result, "blind").equals(get_summary_values(result, "oracle"))


def test_in_process_backend_gives_the_tables_of_worker_processes(project):
    """The system has no `save`, draws from the global generator, and passes its own class through `clips.map`."""
    body = """
        def fit(self, clips):
            assert len(clips) == len(list(clips)) == 81
            assert all(type(copy) is System for copy in clips.map(lambda item: item, [System()]))
            self.azimuth = sum(clips.map(abs, [-40, 5])) + clips[0].events["azimuth"][0]
        def predict(self, clip):
            events = loud(clip, self.azimuth)
            return events.assign(score=np.random.rand(len(events)))
    """
    benchmark = project.write_benchmark(project.write_plugin("mine", body))
    in_process = run_in_process(benchmark, "in-process")
    in_workers = run_in_process(benchmark, "workers", jobs=1)
    assert in_process.scenes.query("scene == 1 and metric == 'azm_err'")["value"].item() == 0
    assert in_process.read_predictions("mine")["score"].between(0, 1).all()
    assert in_process.info.systems == in_workers.info.systems
    assert not Path("workers/models").exists()
    assert_same_tables("in-process", "workers")


def test_breakpoint_reads_the_users_standard_input(project):
    project.write_file("scenes.yaml", SINGLE_SCENE)
    body = "def fit(self, clips):\n  breakpoint()\n  return\ndef predict(self, clip): return loud(clip)"
    benchmark = project.write_benchmark(project.write_plugin("mine", body))
    completed = project.run_command("run", benchmark, "--jobs", 0, "--no-report", input="p len(clips) * 1000\nc\n")
    assert completed.returncode == 0
    assert "(Pdb) 27000" in completed.stdout


def test_system_for_another_audio_format_is_rejected(project):
    with pytest.raises(InputError, match=r"'mine' .*foa"):
        run_in_process(
            project.write_benchmark(project.write_plugin("mine", "formats = ('foa',)\ndef predict(self, clip): ..."))
        )


def test_check_diagnoses_each_problem(project):
    azimuth = "np.sign(clip.audio[:, 0].std() - clip.audio[:, 1].std()) * 50"
    cases = {
        "mirrored": (f"loud(clip, -{azimuth})", "look mirrored"),
        "radians": (f"loud(clip, np.radians({azimuth}))", "look like radians"),
        "unseeded": (f"loud(clip, {azimuth} + np.random.rand())", "results vary"),
        "silent": ("loud(clip)[:0]", "found no event"),
        "misspelled": ("loud(clip).assign(label='bel')", "did you mean 'bell'"),
    }
    entries = [
        project.write_plugin(name, f"def predict(self, clip): return {code}") for name, (code, _) in cases.items()
    ]
    entries.append(project.write_plugin("correct", f"def predict(self, clip): return loud(clip, {azimuth})"))
    problems = check_system(project.write_benchmark(*entries), jobs=0)
    assert problems["correct"] == []
    for name, (_, expected) in cases.items():
        (problem,) = problems[name]
        assert expected in problem
