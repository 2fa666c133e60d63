"""Loading recorded datasets: directory layouts, extra training clips, completeness and label units."""

import shutil

import numpy as np
import pytest
import soundfile
from recorded_clips import SAMPLE_RATE, load_experiment, write_clip, write_labels

from seldbench.benchmark import InputError
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.prediction_reader import read_predictions
from seldbench.scenes.synthesis.event_specs import read_soundscape_specs


@pytest.fixture
def root(project):
    return project.directory / "data"


@pytest.mark.parametrize(
    "layout", ["{name}/{name}", "proj/asignal/DCASE2019/dataset/{name}", "{name} (1)/proj/dataset/{name}"]
)
def test_nested_directories_are_found(project, root, layout):
    flat = project.directory / "flat"
    for fold in range(1, 5):
        write_clip(flat, f"split{fold}_ir0_ov1_1", 2019)
    write_clip(flat, "split0_1", 2019, "eval")
    for directory in list(flat.iterdir()):
        shutil.copytree(directory, root / layout.format(name=directory.name))
        shutil.copytree(directory, root / "__MACOSX" / directory.name)
    experiment = load_experiment(project, "dcase2019", split="evaluation", size={"test_clips": 1})
    assert experiment.tasks[0].test.clip_ids == ["split0_1"]
    assert experiment.tasks[0].train.clip_ids == [f"split{fold}_ir0_ov1_1" for fold in (2, 3, 4)]
    assert experiment.is_labelled


def test_two_nested_datasets_are_rejected(project, root):
    for name in ("first", "second"):
        write_clip(root / name, "split1_ir0_ov1_1", 2019)
    with pytest.raises(InputError, match=r"more than one metadata_dev directory .*first.*second"):
        load_experiment(project, "dcase2019")


def test_symbolic_links_to_directories_are_followed(project, root):
    for name in ("fold3_room1_mix001", "fold4_room2_mix001"):
        write_clip(root, name, 2022)
    write_clip(project.directory / "synthetic", "fold1_room1_mix001", 2022)
    for name in ("foa_dev", "metadata_dev"):
        (root / name / "synthetic").symlink_to(project.directory / "synthetic" / name)
        (root / name / "cycle").symlink_to(root / name)
    assert load_experiment(project, "starss22").tasks[0].train.clip_ids == ["fold1_room1_mix001", "fold3_room1_mix001"]


@pytest.fixture
def starss(root):
    for name in ("fold3_room4_mix001", "fold4_room2_mix001"):
        write_clip(root, name, 2024)
    return root


def move_clip(root, name, subdirectory):
    for path in list(root.glob(f"*_dev/*/{name}.*")):
        (directory := path.parent.with_name(subdirectory)).mkdir(exist_ok=True)
        path.rename(directory / path.name)


def test_synthetic_clips_of_any_fold_are_trained_on_and_do_not_complete_the_dataset(project, starss):
    project.write_file("small.yaml", "{extends: dcase2024, clips: {dev: 4}, fold_clips: {3: 2, 4: 2}}")
    synthetic = [f"fold{fold}_room2_mix001" for fold in (1, 5, 9)]
    for name in synthetic:
        write_clip(starss, name, 2024)
    experiment = load_experiment(project, "small.yaml")
    assert experiment.tasks[0].train.clip_ids == sorted([*synthetic, "fold3_room4_mix001"])
    assert experiment.tasks[0].test.clip_ids == ["fold4_room2_mix001"]
    assert "only 2 of the 4 dev clips, 3 extra training clips in fold 1 and 5 and 9" in experiment.description


@pytest.mark.parametrize(("catalogue", "total"), [("starss22", 121), ("starss23", 168), ("dcase2024", 168)])
def test_incomplete_copy_is_described_as_incomplete(project, starss, catalogue, total):
    assert f"only 2 of the {total} dev clips" in load_experiment(project, catalogue).description


def test_additional_training_clips_do_not_replace_missing_test_clips(project, starss):
    project.write_file("small.yaml", "{extends: starss23, clips: {dev: 3}, fold_clips: {3: 1, 4: 2}}")
    write_clip(starss, "fold3_room1_mix002", 2023)
    assert (
        "1 more clip in fold 3 than were published, only 2 of the 3"
        in load_experiment(project, "small.yaml").description
    )


def test_additional_test_clips_are_rejected(project, starss):
    project.write_file("small.yaml", "{extends: starss23, clips: {dev: 3}, fold_clips: {3: 2, 4: 1}}")
    write_clip(starss, "fold4_room1_mix002", 2023)
    with pytest.raises(InputError, match="has 1 clips in fold 4, but this copy has 2"):
        load_experiment(project, "small.yaml")
    project.write_file("other.yaml", "{extends: small.yaml, clips: {}, fold_clips: {}}")
    assert len(load_experiment(project, "other.yaml").tasks[0].test) == 2


def test_unlisted_fold_is_rejected_trained_on_or_counted(project, root):
    for fold in range(1, 6):
        write_clip(root, f"split{fold}_ir0_ov1_1", 2019)
    with pytest.raises(InputError, match=r"split5_ir0_ov1_1.wav: dcase2019 has no fold 5.*unlisted_folds: train"):
        load_experiment(project, "dcase2019")
    project.write_file("custom.yaml", "{extends: dcase2019, unlisted_folds: train}")
    assert [recording.fold for recording in load_experiment(project, "custom.yaml").tasks[0].train.sources] == [3, 4, 5]
    project.write_file("custom.yaml", "{edition: 2019, splits: {s: {train: [1, 2], test: 4}}}")
    assert "2 unused clips in fold 3 and 5" in load_experiment(project, "custom.yaml").description


@pytest.mark.parametrize(
    ("name", "subdirectory", "message"),
    [
        ("fold1_room4_mix002", "dev-test-sony", "training fold 1, but .* in a test directory"),
        ("fold3_room4_mix002", "Dev-Test-Tau", "training fold 3, but .* in a test directory"),
        ("fold4_room4_mix002", "dev-train-synth", "test fold 4, but .* in a train directory"),
        ("fold4_room4_mix002", "spatialscaper", "test fold 4, but it is outside the test directories"),
    ],
)
def test_directory_that_contradicts_the_fold_is_rejected(project, starss, name, subdirectory, message):
    write_clip(starss, name, 2023)
    move_clip(starss, name, subdirectory)
    with pytest.raises(InputError, match=f"{name}.wav: its name assigns it to {message}"):
        load_experiment(project, "starss23")


def test_custom_catalogue_may_reassign_the_official_folds(project, starss):
    project.write_file("custom.yaml", "{edition: 2023, splits: {s: {train: 4, test: 3}}}")
    assert load_experiment(project, "custom.yaml").tasks[0].test.clip_ids == ["fold3_room4_mix001"]


def test_cuts_of_one_recording_in_both_splits_are_rejected(project, root):
    project.write_file("custom.yaml", "{extends: starss23}")
    for name in ("fold1_room2_mix001_deg010_start0000", "fold3_room4_mix001_deg000_start0000"):
        write_clip(root, name, 2023)
    write_clip(root, "fold4_room2_mix001_deg000_start0000", 2023)
    assert len(load_experiment(project, "custom.yaml").tasks[0].train) == 2
    write_clip(root, "fold3_room2_mix001_deg090_start0020", 2023)
    with pytest.raises(InputError, match=r"same recording \(room2_mix001\) as .*fold3_room2_mix001_deg090"):
        load_experiment(project, "custom.yaml")


def test_only_training_clips_may_omit_distance(project, starss):
    write_clip(starss, "fold5_room1_mix001", 2024)
    write_labels(starss, "fold5_room1_mix001", ["10,2,0,30,-10", "11,2,0,30,-10"])
    official, synthetic = (
        recording.load_events() for recording in load_experiment(project, "dcase2024").tasks[0].train.sources
    )
    assert official.distance.tolist() == [1.5]
    assert [column.item() for column in list(synthetic.get_columns().values())[:6]] == pytest.approx(
        [1, 1.2, 2, 30, -10, np.nan], nan_ok=True
    )
    write_labels(starss, "fold4_room2_mix001", ["10,2,0,30,-10"])
    with pytest.raises(InputError, match=r"fold4_room2_mix001.csv: has no distance column"):
        load_experiment(project, "dcase2024")


def test_metres_among_centimetres_reach_systems_and_the_scorer_as_metres(project, starss):
    write_clip(starss, "fold5_room1_mix001", 2024)
    write_labels(starss, "fold5_room1_mix001", ["10,2,0,30,-10,2.350"])
    write_labels(starss, "fold4_room2_mix001", ["10,2,0,30,-10,0", "11,2,0,30,-10,235", "12,2,0,30,-10,235"])
    experiment = load_experiment(project, "dcase2024")
    assert [recording.load_events().distance.tolist() for recording in experiment.tasks[0].train.sources] == [
        [1.5],
        [2.35],
    ]
    assert experiment.tasks[0].test.annotations.rows.distance.tolist() == [0, 2.35, 2.35]


def test_resynthesis_reads_metres_and_centimetres(project):
    project.write_file("labels/fold1_a.csv", "10,2,0,30,-10,2.350")
    project.write_file("labels/fold1_b.csv", "10,2,0,30,-10,235")
    project.write_file("labels/fold1_c.csv", "onset,duration,class,azimuth,elevation,distance_cm\n1,2,2,30,-10,235")
    specs = read_soundscape_specs(project.directory / "labels", FORMATS[2023])
    assert [spec.events[0].trajectory[0].distance for spec in specs] == [2.35] * 3
    assert specs[2].events[0].offset == 3


def test_resynthesis_rejects_several_clips_in_one_file(project):
    path = project.write_file("labels/all.csv", "clip,frame,class,azimuth,elevation\na,1,2,30,0\nb,1,2,60,0")
    with pytest.raises(InputError, match="line 3: the clip column has several values"):
        read_soundscape_specs(path.parent, FORMATS[2023])


@pytest.mark.parametrize(("edition", "row"), [(2024, "10,2,0,30,-10,235"), (2025, "10,2,0,30,2.35,1")])
def test_prediction_file_in_the_wrong_unit_is_rejected(project, edition, row):
    with pytest.raises(InputError, match="state the unit"):
        read_predictions(project.write_file("clip.csv", row), FORMATS[edition].classes, edition)


def test_labels_past_audio_are_truncated_in_training_clips_only(project, starss):
    rows = [f"{frame},0,0,30,0,150" for frame in range(10, 200)]
    write_labels(starss, "fold3_room4_mix001", rows)
    experiment = load_experiment(project, "dcase2024")
    assert experiment.tasks[0].train.sources[0].load_events().offset.tolist() == [3]
    assert "labels past the end of the audio in 1 clip" in experiment.description
    write_labels(starss, "fold4_room2_mix001", rows)
    with pytest.raises(InputError, match=r"goes on to 19.9 s.*\{extends: dcase2024, allow_labels_past_audio: true\}"):
        load_experiment(project, "dcase2024")
    project.write_file("custom.yaml", "{extends: dcase2024, allow_labels_past_audio: true}")
    assert len(load_experiment(project, "custom.yaml").tasks[0].test.annotations.rows) == 190


def test_fuma_recordings_are_converted(project, starss):
    (path,) = starss.glob("foa_dev/*/fold4*")
    expected, _ = soundfile.read(path)
    w, y, z, x = expected.T
    soundfile.write(path, np.c_[w / 2**0.5, x, y, z], SAMPLE_RATE, "FLOAT", format="WAVEX")
    project.write_file("fuma.yaml", "{extends: starss23, normalisation: fuma}")
    assert load_experiment(project, "fuma.yaml").tasks[0].test.sources[0].load_audio()[0] == pytest.approx(
        expected, abs=1e-6
    )
    float_guid, b_format_guid = map(
        bytes.fromhex, ("0300000000001000800000aa00389b71", "030000002107d3118644c8c1ca000000")
    )
    path.write_bytes(path.read_bytes().replace(float_guid, b_format_guid))
    assert load_experiment(project, "starss23").tasks[0].test.sources[0].load_audio()[0] == pytest.approx(
        expected, abs=1e-6
    )
    project.write_file("sn3d.yaml", "{extends: starss23, normalisation: sn3d}")
    with pytest.raises(InputError, match="tags it as FuMa B-format, but the catalogue has `normalisation: sn3d`"):
        load_experiment(project, "sn3d.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: custom.yaml", "extends itself"),
        ("extends: trowitzsch2019", "not a catalogue of recordings"),
        ("{extends: starss23, clips: {dev: 5}}", "`fold_clips` sums to 168, but `clips.dev` is 5"),
        ("{edition: 2019, normalisation: sn3d, timelines: {}, splits: {s: {train: 1, test: 2}}}", "`normalisation`"),
    ],
)
def test_inconsistent_catalogue_is_rejected(project, text, message):
    project.write_file("custom.yaml", text)
    with pytest.raises(InputError, match=message):
        load_experiment(project, "custom.yaml")
