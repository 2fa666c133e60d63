"""Runs on datasets in the DCASE layout. The audio is synthetic: noise bursts, encoded as plane waves."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from project import assert_same_tables, get_summary_values, run_in_process

from seldbench import InputError, check_system, dry_run, leaderboard, render, score, show
from seldbench.scenes.common.filesystem import get_cache_directory
from seldbench.scenes.dcase.formats import FORMATS

SAMPLE_RATE = 8000
HEADER_2019 = "sound_event_recording,start_time,end_time,ele,azi,dist"
AUDIO_FILE = "foa_dev/split2_ir1_ov1_1.wav"
LABEL_FILE = "metadata_dev/split2_ir1_ov1_1.csv"
INTENSITY_SYSTEM = """
formats = ("foa",)

def fit(self, clips):
    self.folds = [sorted({clip.fold for clip in subset}) for subset in (clips, clips.validation)]

def save(self, directory):
    (directory / "folds.txt").write_text(str(self.folds))

def load(self, directory):
    pass

def predict(self, clip):
    '''Predict the first class wherever there is sound, with a direction that is correct only in SN3D.'''
    import pandas as pd
    assert clip.name.startswith("clip_") and not hasattr(clip, "truth")
    w, y, z, x = clip.audio.T.reshape(4, -1, clip.sample_rate // 10)
    frames = np.flatnonzero((w**2).mean(axis=1) > 1e-4)
    y, z, x = ((w * axis)[frames].sum(axis=1) / (w**2)[frames].sum(axis=1) for axis in (y, z, x))
    angles = {"azimuth": np.degrees(np.arctan2(y, x)), "elevation": np.degrees(np.arcsin(z.clip(-1, 1)))}
    return pd.DataFrame({"onset": frames / 10, "offset": (frames + 1) / 10, "label": clip.classes[0], **angles})
"""


def write_clip(root, name, year, subset="dev", has_labels=True, sample_rate=SAMPLE_RATE):
    """Write 3 s of audio, with the first class from 1 to 2 s at a direction that is derived from `name`."""
    rng = np.random.default_rng(list(name.encode()))
    azimuth, elevation = 10 * rng.integers(-17, 17), 10 * rng.integers(1, 4)
    phi, theta = np.radians([azimuth, elevation])
    gains = np.array([np.sin(phi) * np.cos(theta), np.sin(theta), np.cos(phi) * np.cos(theta)])
    if year == 2019:
        gains *= 3**0.5  # N3D
    audio = np.zeros((3 * sample_rate, 4))
    audio[sample_rate : 2 * sample_rate] = rng.uniform(-0.3, 0.3, (sample_rate, 1)) * [1, *gains]
    subdirectory = ""
    if year >= 2021:
        subdirectory = "dev-test-tau" if name.startswith("fold4") else "dev-train-tau"
    audio_directory = Path(root, f"foa_{subset}", subdirectory)
    audio_directory.mkdir(parents=True, exist_ok=True)
    soundfile.write(audio_directory / f"{name}.wav", audio, sample_rate)
    if has_labels:
        label_directory = Path(root, f"metadata_{subset}", subdirectory)
        label_directory.mkdir(parents=True, exist_ok=True)
        rows = [f"{frame},0,0,{azimuth},{elevation},150" for frame in range(10, 20)]
        if year == 2019:
            rows = [HEADER_2019, f"knock,1,2,{elevation},{azimuth},1"]
        (label_directory / f"{name}.csv").write_text("\n".join(rows))


@pytest.fixture
def dataset(project):
    """The directory of a DCASE 2019 development set with two clips per fold."""
    for fold in range(1, 5):
        for number in (1, 2):
            write_clip("tau", f"split{fold}_ir{number}_ov1_{number}", 2019)
    return Path("tau")


@pytest.fixture
def write_benchmark(project):
    def write_file(*systems, **settings):
        settings = {"catalogue": "dcase2019", "recordings": "tau", "size": {}} | settings
        return project.write_benchmark(*(systems or [project.write_plugin("mine", INTENSITY_SYSTEM)]), **settings)

    return write_file


def test_cross_validation_trains_each_fold_and_pools_the_counts(dataset, write_benchmark):
    benchmark = write_benchmark()
    result = run_in_process(benchmark, "out")
    assert not result.failures
    assert {path.parent.name: path.read_text() for path in Path("out/models/0").glob("*/folds.txt")} == {
        "test-fold-1": "[[3, 4], [2]]",
        "test-fold-2": "[[1, 4], [3]]",
        "test-fold-3": "[[1, 2], [4]]",
        "test-fold-4": "[[2, 3], [1]]",
    }
    actual = get_summary_values(result, "mine")
    assert actual[["er", "f", "fr", "mf", "sens_sw", "bapr"]].tolist() == [0, 1, 1, 1, 1, 1]
    assert actual["de"] < 0.01  # N3D read as SN3D would raise every elevation
    assert result.scenes["scene"].nunique() == 8
    assert set(result.table("slices")["factor"]) >= {"fold", "room", "overlap"}
    assert "8 of the 400" in result.info.data
    assert "resynthesis" not in result.info.data

    assert check_system(benchmark, jobs=0) == {"mine": []}
    page_path = show(benchmark, None, "split3_ir1_ov1_1.wav", "clip.html", jobs=0, progress=False)
    assert "split3_ir1_ov1_1" in page_path.read_text()


def test_prediction_files_get_the_values_and_the_ranking_of_score(project, dataset, write_benchmark):
    for path in (dataset / "metadata_dev").iterdir():
        project.write_file(f"given/{path.name}", "\n".join(f"{frame},0,20,10" for frame in range(60, 120)))
    result = run_in_process(write_benchmark({"name": "given", "predictions": "given"}), "out")
    scores = score(dataset / "metadata_dev", "given", edition=2019, out="scored", name="submitted")
    rows = result.summary.set_index("metric")
    for metric in ("er", "f", "de", "fr", "mf"):
        expected = [scores.corrected[metric], scores.official[metric]]
        assert rows.loc[metric, ["value", "official"]].tolist() == pytest.approx(expected)
    leaderboard(["out", "scored"], "board")
    assert "submitted" in Path("board/leaderboard.html").read_text()


def test_tables_are_independent_of_the_worker_count(dataset, write_benchmark):
    benchmark = write_benchmark(folds=2)
    assert "2 clips" in str(dry_run(benchmark, jobs=0))
    run_in_process(benchmark, "in-process")
    run_in_process(benchmark, "workers", jobs=2, fresh=True)
    assert_same_tables("in-process", "workers")


def test_replaced_audio_and_labels_invalidate_the_cache(project, dataset, write_benchmark):
    benchmark = write_benchmark(project.write_plugin("mine", INTENSITY_SYSTEM) | {"version": "a"}, folds=2)
    assert get_summary_values(run_in_process(benchmark, "out"), "mine")["f"] == 1
    soundfile.write(dataset / AUDIO_FILE, np.zeros((3 * SAMPLE_RATE, 4)), SAMPLE_RATE)
    assert get_summary_values(run_in_process(benchmark, "out", overwrite=True), "mine")["f"] == pytest.approx(2 / 3)
    (dataset / LABEL_FILE).write_text(f"{HEADER_2019}\nknock,0,2,0,0,1")
    assert get_summary_values(run_in_process(benchmark, "out", overwrite=True), "mine")["f"] == pytest.approx(1 / 2)


def test_unlabelled_evaluation_set_gives_predictions_and_a_submission(project, write_benchmark):
    for name in ("fold3_room1_mix001", "fold4_room2_mix001"):
        write_clip("tau", name, 2022)
    write_clip("tau", "mix001", 2022, "eval", has_labels=False, sample_rate=24_000)
    write_clip("truth", "mix001", 2022, "eval")
    detector = project.write_plugin(
        "sed", "formats = ['foa']\ndef predict(self, c): return loud(c, floor=0).iloc[:, :3]"
    )
    settings = {"catalogue": "starss22", "split": "evaluation", "metrics": "never_loaded.py:Metric"}
    benchmark = write_benchmark(project.write_plugin("mine", INTENSITY_SYSTEM), detector, **settings)
    result = run_in_process(benchmark, "out", report=True)
    assert result.summary.empty
    assert list(result.failures) == ["sed"]
    assert "gives no directions" in result.failures["sed"]
    assert result.read_predictions("mine")["onset"].tolist() == pytest.approx(np.arange(10, 20) / 10)
    scores = score("truth/metadata_eval", "out/submissions/0", edition=2022).corrected
    assert (scores["f"], scores["le"]) == pytest.approx((1, 0), abs=0.01)
    with pytest.raises(InputError, match=r"'segregated' .*true directions"):
        run_in_process(write_benchmark("segregated", **settings))


def truncate_audio(root):
    (root / AUDIO_FILE).write_bytes((root / AUDIO_FILE).read_bytes()[:-5000])


def replace_audio_with_archive(root):
    shutil.rmtree(root / "foa_dev")
    (root / "foa_dev.z01").touch()


@pytest.mark.parametrize(
    ("corrupt_dataset", "message"),
    [
        (truncate_audio, r"split2_ir1_ov1_1.wav: .*(cut off|truncated)"),
        (replace_audio_with_archive, r"foa_dev.*foa_dev.z01"),
        (lambda root: (root / AUDIO_FILE).unlink(), r"split2_ir1_ov1_1.csv: .*audio"),
        (lambda root: (root / LABEL_FILE).unlink(), r"_1.wav: .*annotation"),
        (lambda root: (root / AUDIO_FILE).write_text("<html>"), r"_1.wav: .*audio"),
        (lambda root: soundfile.write(root / AUDIO_FILE, np.ones((99, 2)), 33), r"2 channel"),
        (lambda root: (root / LABEL_FILE).write_text("900,0,0,0,0"), r"18.0 s"),
        (lambda root: (root / LABEL_FILE).write_text("9,44,0,0,0"), r"_1.csv, line 1"),
        (lambda root: write_clip(root, "extra", 2019), r"extra.wav: .*fold"),
        (lambda root: [path.unlink() for path in root.glob("*/split3*")], r"fold 3"),
        (
            lambda root: shutil.copy(root / "foa_dev/split1_ir1_ov1_1.wav", root / "foa_dev/split3_ir2_ov1_2.wav"),
            r"split1_ir1_ov1_1.wav: .*same audio.*split3_ir2_ov1_2.wav",
        ),
    ],
)
def test_corrupt_dataset_is_rejected_before_any_work(dataset, write_benchmark, corrupt_dataset, message):
    corrupt_dataset(dataset)
    with pytest.raises(InputError, match=message):
        run_in_process(write_benchmark(), "out")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split": "coa"}, "split: .*'coa'.*did you mean 'cao'"),
        ({"folds": 5}, "folds: .*fold 5"),
        ({"format": "stereo"}, "format: .*foa.*mic"),
        ({"sounds": "tau"}, "sounds: does not apply.*dcase2019"),
        ({"conditions": {"head_rotation": True}}, "head_rotation"),
        ({"catalogue": "pairs"}, "recordings: does not apply.*pairs"),
        ({"recordings": None}, "seldbench data fetch dcase2019"),
    ],
)
def test_inapplicable_setting_is_rejected(dataset, write_benchmark, settings, message):
    with pytest.raises(InputError, match=message):
        run_in_process(write_benchmark(**settings))


def test_system_for_another_audio_format_is_rejected(dataset, write_benchmark):
    shutil.copytree(dataset / "foa_dev", dataset / "mic_dev")
    with pytest.raises(InputError, match=r"'segregated' .*binaural or foa.* mic"):
        run_in_process(write_benchmark("segregated", format="mic"))


def test_rendered_soundscapes_are_read_back_as_a_resynthesis(project):
    rng = np.random.default_rng(0)
    for label in FORMATS[2019].classes:
        Path("sounds", label).mkdir(parents=True)
        for number in range(4):
            soundfile.write(f"sounds/{label}/{number}.wav", rng.uniform(-0.5, 0.5, 16_000), 16_000)
    for fold in range(1, 5):
        project.write_file(f"labels/split{fold}_ir0_ov1_1.csv", f"{HEADER_2019}\nknock,1,2,30,{40 * fold},1\n")
    project.write_file("own.yaml", "edition: 2019\ntimelines: {annotations: labels}\nsplits: {s: {train: 2, test: 1}}")
    entry = project.write_plugin("mine", INTENSITY_SYSTEM)
    benchmark = project.write_benchmark(entry, catalogue="own.yaml", sounds="sounds", size={})
    direct = run_in_process(benchmark, "direct")
    clips = render(benchmark, "tau", jobs=1, progress=False)
    assert clips.to_dict("records") == [{"fold": fold, "clip": f"split{fold}_ir0_ov1_1"} for fold in range(1, 5)]
    from_files = run_in_process(
        project.write_benchmark(entry, catalogue="dcase2019", recordings="tau", folds=1, size={})
    )
    for result in (direct, from_files):
        assert "resynthesis" in result.info.data
        assert get_summary_values(result, "mine")["de"] < 0.1
        assert get_summary_values(result, "mine")["mf"] > 0.9
    pd.testing.assert_series_equal(
        get_summary_values(direct, "mine"), get_summary_values(from_files, "mine"), atol=0.01
    )


def test_built_in_networks_share_trained_stages(dataset, write_benchmark, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("SELDBENCH_CACHE", str(tmp_path / "cache"))
    cache_directory = get_cache_directory() / "systems"
    detector, matcher = ({"use": name, "params": {"size": "small", "steps": 2}} for name in ("sed-net", "smn"))
    first_run = run_in_process(write_benchmark(detector, "ss-hist", folds=1), "out")
    assert get_summary_values(first_run, "ss-hist")["de"] < 1
    assert "no directions" in first_run.summary.query("system == 'sed-net' and metric == 'de'")["reason"].item()
    (stage_path,) = cache_directory.glob("*/checkpoints/*/model.npz")
    original_time = stage_path.stat().st_mtime_ns
    assert not run_in_process(write_benchmark(detector, "ss-hist", matcher, folds=1), "out").failures
    assert stage_path.stat().st_mtime_ns == original_time
    assert len(list(cache_directory.glob("*/checkpoints/*/"))) == 2
    assert not list(cache_directory.glob("*/extracts"))
