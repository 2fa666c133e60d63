"""The built-in systems, from a benchmark file to a run directory."""

import json
from io import BytesIO
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import plain_auditory
import pytest
import soundfile
from project import Project, assert_same_tables, get_summary_values, run_in_process

from seldbench import InputError, dry_run, run, show
from seldbench.benchmark.plan import create_plan
from seldbench.metrics.blockwise.counts import COUNT_NAMES

CONDITIONS = {"azimuth_error": "random", "count_error": [-2, 1], "diffuse_noise": -10, "head_rotation": True}


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("built-in"))


@pytest.fixture(scope="module")
def benchmark(shared_project):
    return shared_project.write_benchmark("segregated", "fullstream", conditions=CONDITIONS)


@pytest.fixture(scope="module")
def result(benchmark):
    return run(benchmark, benchmark.with_name("out"), jobs=2, progress=False)


def get_modification_times(paths):
    return {path: path.stat().st_mtime_ns for path in paths}


def test_run_directory_has_documented_content(result):
    info = json.loads((result.folder / "run.json").read_text())
    assert info["format"] == 2
    assert [system["oracle"] for system in info["systems"]] == [True, False]
    assert info["audio_seconds"] == pytest.approx(5 * result.table("files")["seconds"].sum())
    assert {"system", "condition", "metric", "value", "low", "high"} <= set(result.summary)
    assert {"system", "condition", "scene", "metric", "value", "n_sources", "snr_db", "mode"} <= set(result.scenes)
    assert "synthetic" in info["data"]
    assert "synthetic" in (result.folder / "report.html").read_text()
    assert (result.table("timings")["value"] > 0).all()
    assert result.read_predictions("segregated")["condition"].nunique() == 6
    clips_without_events = set(result.table("metadata")["clip"]) - set(result.read_references("baseline")["clip"])
    assert [clip.partition("/")[0] for clip in clips_without_events] == ["1:general"]
    stored_conditions = {shard.condition for shard in result.open_references().shards}
    assert stored_conditions == {"baseline", "diffuse_noise=-10", "head_rotation"}


def test_both_systems_score_between_chance_and_perfect(result):
    assert 0.6 < get_summary_values(result, "segregated")["bac_sw"] < 0.95
    assert 0.6 < get_summary_values(result, "fullstream")["bac_tw"] < 0.95
    null_rows = result.summary.query("system == 'fullstream' and metric == 'bapr'")
    assert null_rows["value"].isna().all()
    assert null_rows["reason"].str.contains("no directions").all()


def test_counts_match_plain_implementation_with_stored_models(benchmark, result):
    plan = create_plan(benchmark, (), None)
    dataset = plan.experiment.tasks[0].test
    instances = [system.spec.create() for system in plan.systems]
    for index, instance in enumerate(instances):
        instance.load(result.folder / f"models/{index}/baseline")
    clips = [(scene, target) for scene in dataset.scenes[3:] for target in dataset.targets]
    plain_counts = [plain_auditory.evaluate_clip(dataset.mixer, scene, target, *instances) for scene, target in clips]
    time_wise_columns = ["present", "detected", "absent", "absent_alarms"]
    for index, columns in enumerate([list(COUNT_NAMES[:-1]), time_wise_columns]):
        counts = result.table(f"counts/{index}", "baseline").set_index(["scene", "file"]).sort_index()
        actual = pd.concat([counts.loc[scene.id, target.file] for scene, target in clips])[columns].to_numpy()
        expected = pd.DataFrame([row for clip in plain_counts for row in clip[index]])[columns].to_numpy()
        assert expected.sum(axis=0).min() > 0
        assert np.isclose(actual, expected).all(axis=1).mean() > 0.97  # float32 may flip a decision at the threshold


def test_perturbations_apply_only_to_oracle_systems(result):
    conditions = result.summary.groupby("system")["condition"].unique()
    assert list(conditions["fullstream"]) == ["baseline", "diffuse_noise=-10", "head_rotation"]
    assert len(conditions["segregated"]) == 6
    assert get_summary_values(result, "segregated")["azm_err"] < 50
    assert get_summary_values(result, "segregated", "azimuth_error=random")["azm_err"] > 50
    assert get_summary_values(result, "segregated", "count_error=-2")["nep"] == 0
    assert (
        get_summary_values(result, "fullstream", "diffuse_noise=-10")["bac_tw"]
        < get_summary_values(result, "fullstream")["bac_tw"]
    )


def test_fresh_in_process_run_gives_the_tables_of_two_workers(benchmark, result, tmp_path):
    assert_same_tables(result.folder, run_in_process(benchmark, tmp_path, fresh=True).folder)


def test_models_are_cached_without_pickle_and_reused(benchmark, result, tmp_path):
    systems = create_plan(benchmark, (), None).systems
    model_paths = [path for system in systems for path in system.cache.model_directory.iterdir()]
    assert {path.suffix for path in model_paths} == {".npy", ".npz"}
    original_times = get_modification_times(model_paths)
    overrides = {"size.test_files_per_class": 2, "conditions": {}}
    training, inference = dry_run(benchmark, overrides=overrides, jobs=0).steps
    assert (training.description, training.clip_count, training.cached_fraction) == ("train", 81, 1)
    assert (inference.description, inference.clip_count, inference.cached_fraction) == ("test baseline", 90, 0)
    assert inference.remaining_seconds > 0
    larger_run = run_in_process(benchmark, tmp_path, overrides=overrides)
    assert get_modification_times(model_paths) == original_times
    assert len(result.table("counts/0").merge(larger_run.table("counts/0"))) == 5 * 9 * 8


def test_finished_run_is_neither_rewritten_nor_replaced(shared_project, benchmark, result):
    original_times = get_modification_times(result.folder.rglob("[!.]*"))
    repeated = shared_project.run_command("run", benchmark, "--out", result.folder)
    assert repeated.returncode == 0
    assert "BAC_sw" in repeated.stdout
    assert "synthetic" in repeated.stdout
    for options, difference in [
        ({"overrides": {"seed": 1}}, "seed"),
        ({"systems": ["fullstream"]}, "segregated"),
        ({"overrides": {"conditions": {}}}, "head_rotation"),
    ]:
        with pytest.raises(InputError, match=f"different run.*{difference}"):
            run_in_process(benchmark, result.folder, **options)
    assert get_modification_times(result.folder.rglob("[!.]*")) == original_times


def test_worst_clips_have_the_highest_error_rates(result):
    counts = result.table("counts/1", "baseline").astype({"file": str})
    error_counts = counts.eval("present - detected + absent_alarms").groupby([counts["scene"], counts["file"]]).sum()
    rates = error_counts / result.table("files").set_index("file")["seconds"]
    worst_clips = result.table("clips").query("system == 'fullstream'")
    keys = list(zip(worst_clips["scene"], worst_clips["file"], strict=True))
    assert rates[keys].tolist() == sorted(rates, reverse=True)[:3]
    assert [soundfile.info(BytesIO(audio)).format for audio in worst_clips["audio"]] == ["MP3"] * 3
    events = result.table("clip_events").query("system == 'fullstream' and kind == 'predicted'")
    predictions = result.read_predictions("fullstream", "baseline")
    for (scene, file), name in zip(keys, worst_clips["clip"], strict=True):
        expected = predictions[predictions["clip"] == f"{scene}:{file}"]
        assert events[events["clip"] == name]["onset"].tolist() == expected["onset"].tolist()


def test_show_selects_clip_by_scene_and_file(benchmark, result, tmp_path):
    clip = result.table("clips").iloc[0]
    page_path = tmp_path / "clip.html"
    assert clip["clip"] in show(benchmark, clip["scene"], clip["file"], page_path, jobs=0, progress=False).read_text()
    with pytest.raises(InputError, match=r"no scene 6.*from 1 to 5"):
        show(benchmark, 6, clip["file"], page_path)
    with pytest.raises(InputError, match="did you mean 'head_rotation'"):
        show(benchmark, 1, clip["file"], page_path, condition="head_rotate")


def test_room_condition_equals_a_benchmark_in_that_room(project, mixer):
    head = mixer.receiver
    tails = np.random.default_rng(0).normal(0, 0.03, (72, 2, 4000)) * np.exp(-np.arange(4000) / 1000)
    with h5py.File("room.sofa", "w") as file:
        file["Data.IR"] = np.concatenate([head.responses, tails], axis=2)
        file["Data.SamplingRate"] = [16000]
        file["SourcePosition"] = [(azimuth, 0, 1) for azimuth in head.azimuths]
        file["SourcePosition"].attrs["Type"] = "spherical"
    with_condition = run_in_process(
        project.write_benchmark("segregated", conditions={"rooms": {"a/hall": "room.sofa"}})
    )
    room_only = run_in_process(project.write_benchmark("segregated", hrir="room.sofa"))
    assert (with_condition.folder, room_only.folder) == (Path("runs/bench"), Path("runs/bench-2"))
    room_values = get_summary_values(with_condition, "segregated", "room=a/hall")
    assert room_values.equals(get_summary_values(room_only, "segregated"))
    assert not room_values.equals(get_summary_values(with_condition, "segregated"))
    assert {path.name for path in Path("runs/bench/models/0").iterdir()} == {"baseline", "room-a-hall"}


def test_foa_scenes_with_elevation_accept_binaural_systems_and_localizers(project):
    test_scenes = "test: {layouts: [{azimuths: 60, elevations: 30}, [-40, 40]]}"
    project.write_file("elevated.yaml", f"{test_scenes}\ntrain: {{layouts: [[0], [40, -40], [-20, 70, 20]]}}")
    room = {"size": [9, 8, 5], "rt60": 0.2}
    benchmark = project.write_benchmark("segregated", "ss-hist", catalogue="elevated.yaml", format="foa", room=room)
    result = run_in_process(benchmark)
    binaural_values, localizer_values = get_summary_values(result, "segregated"), get_summary_values(result, "ss-hist")
    assert binaural_values["bac_sw"] > 0.6
    assert binaural_values["de"] > 5  # it predicts an elevation of 0 for every source
    assert localizer_values["de"] < 10
    assert localizer_values.dropna().index.tolist() == ["de", "fr"]
    assert "elevations" not in set(result.table("slices")["factor"])
