"""Users' own recordings: splits as directories, as folds, and from an index table."""

import zlib

import numpy as np
import pytest
import soundfile
import yaml

from seldbench.benchmark.config import load_benchmark
from seldbench.benchmark.experiment_builder import build_experiment
from seldbench.scenes.common.errors import InputError

POSITIONS = [[0.05, 0, 0], [-0.05, 0, 0], [0, 0.05, 0]]
DIRECTORIES = {"development": {"train": "train/", "test": "test/"}}
INDEX = {"index": "clips.csv", "splits": {"development": {"train": "train", "validation": "val", "test": "test"}}}
INDEX_ROWS = [
    "file,split,group,room",
    "a.wav,train,r1,hall",
    "b.wav,val,r2,hall",
    "c.wav,Test,r3,hall",
    "d.wav,test,R3,office",
    "e.wav,test,r4,office",
]


def write_clips(root, *names, channel_count=3, label="dog"):
    for name in names:
        path = root / f"{name}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(
            path, np.random.default_rng(zlib.crc32(name.encode())).normal(0, 0.1, (4000, channel_count)), 8000
        )
        path.with_suffix(".csv").write_text(f"onset,offset,label,azimuth\n0.1,0.3,{label},30\n")


def write_index(root, rows):
    write_clips(root, *"abcde")
    (root / "clips.csv").write_text("\n".join(rows))


def build(root, **keys):
    catalogue = {"edition": 2023, "classes": ["dog", "baby"], "array": {"positions": POSITIONS}, "splits": DIRECTORIES}
    catalogue = {key: value for key, value in (catalogue | keys).items() if value is not None}
    (root / "mine.yaml").write_text(yaml.safe_dump(catalogue))
    (root / "benchmark.yaml").write_text("catalogue: mine.yaml")
    return build_experiment(load_benchmark(root / "benchmark.yaml"))


def test_directories_give_the_splits_and_may_repeat_names(tmp_path):
    write_clips(tmp_path, "train/1", "test/1", "test/hall/2", "test/office/2")
    experiment = build(tmp_path)
    (task,) = experiment.tasks
    assert task.train.clip_ids == ["train_1"]
    assert task.test.clip_ids == ["1", "test_hall_2", "test_office_2"]
    assert task.test.info.array.coordinates.tolist() == POSITIONS
    assert task.test.load_clip(0).rendering.audio.shape == (4000, 3)
    assert task.test.annotations.rows.frame.tolist() == [1, 2] * 3
    assert "testing test: 3 mic clips" in experiment.description


def test_array_geometry_changes_the_dataset_fingerprint(tmp_path):
    write_clips(tmp_path, "train/1", "test/1")
    tests = [build(tmp_path, array={"positions": order}).tasks[0].test for order in (POSITIONS, POSITIONS[::-1])]
    assert tests[0].fingerprint != tests[1].fingerprint


def test_folds_come_from_file_or_directory_names(tmp_path):
    write_clips(tmp_path, "fold1_a", "fold2/b")
    experiment = build(tmp_path, splits={"cv": [{"train": 1, "test": 2}, {"train": 2, "test": 1}]})
    assert [(task.train.clip_ids, task.test.clip_ids) for task in experiment.tasks] == [
        (["fold1_a"], ["b"]),
        (["b"], ["fold1_a"]),
    ]


def test_edition_changes_neither_the_gain_nor_the_duration(tmp_path):
    write_clips(tmp_path, "train/1", "test/1", channel_count=4)
    experiment = build(tmp_path, edition=2019, array=None)
    expected, _ = soundfile.read(tmp_path / "test/1.wav", dtype="float32")
    np.testing.assert_array_equal(experiment.tasks[0].test.load_clip(0).rendering.audio, expected)
    assert experiment.evaluators[0].options["clip_seconds"] == 0.5


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_index_gives_splits_groups_and_factors(tmp_path, separator):
    write_index(tmp_path, ["Recordings of May", *(row.replace(",", separator) for row in INDEX_ROWS)])
    experiment = build(tmp_path, **INDEX)
    (task,) = experiment.tasks
    assert (task.train.clip_ids, task.train.validation.clip_ids, task.test.clip_ids) == (["a"], ["b"], ["c", "d", "e"])
    assert experiment.metadata["resampling_unit"].tolist() == ["r3", "r3", "r4"]
    assert experiment.metadata["factor.room"].tolist() == ["hall", "office", "office"]


@pytest.mark.parametrize(("heading", "factor"), [("ROOM", "room"), ("Scene", "clip_scene")])
def test_factor_names_are_lower_case_and_differ_from_result_columns(tmp_path, heading, factor):
    write_index(tmp_path, [f"file,split,group,{heading}", *INDEX_ROWS[1:]])
    assert build(tmp_path, **INDEX).metadata[f"factor.{factor}"].tolist() == ["hall", "office", "office"]


def test_index_fold_zero_is_an_ordinary_fold(tmp_path):
    write_index(tmp_path, ["file,fold", "a.wav,0", "b.wav,1"])
    experiment = build(tmp_path, index="clips.csv", splits={"development": {"train": 1, "test": 0}})
    assert "testing fold 0: 1 mic clips" in experiment.description
    assert experiment.submission_format is None


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*INDEX_ROWS[:-1], "e.wav,test,r1,hall"], r"e.wav: .* same recording \(r1\) as .*a.wav, a training clip"),
        ([*INDEX_ROWS, "a.wav,test,r9,hall"], "line 7: a.wav is also in line 2"),
        ([*INDEX_ROWS[:-1], "e.wav,tset,r4,hall"], "line 6: `splits` has no split 'tset'; did you mean 'test'"),
        ([*INDEX_ROWS, "z.wav,test,r9,hall"], "line 7: file .*z.wav is missing"),
        (["file,split,group,speaker", *INDEX_ROWS[1:]], "column 'speaker' has 'hall' in both training and test"),
        (["file,split,group,start", *INDEX_ROWS[1:]], "column 'start' is not supported"),
        (["file,part,group,room", *INDEX_ROWS[1:]], "has no column `split` or `fold`"),
    ],
)
def test_invalid_index_is_rejected(tmp_path, rows, message):
    write_index(tmp_path, rows)
    with pytest.raises(InputError, match=message):
        build(tmp_path, **INDEX)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"array": {"positions": POSITIONS[:2]}}, r"1.wav and 2 more: has 3 channels, but `array` has 2 positions$"),
        ({"array": None}, "has 3 channels; expected 4 for foa"),
        ({"classes": None}, "list the class names in `classes`"),
        ({"classes": ["dogs", "baby"]}, "1.csv, line 2: unknown class 'dog'; did you mean 'dogs'"),
        ({"edition": 2024}, "test/1.csv: has no distance column"),
        ({"splits": {"development": {"train": "train", "test": "tests"}}}, "does not exist; did you mean 'test'"),
        ({"splits": {"development": {"train": "test", "test": "./test/"}}}, "named twice"),
    ],
)
def test_invalid_catalogue_is_rejected(tmp_path, keys, message):
    write_clips(tmp_path, "train/1", "train/2", "test/1")
    with pytest.raises(InputError, match=message):
        build(tmp_path, **keys)


def test_unpaired_and_duplicated_files_are_rejected(tmp_path):
    write_clips(tmp_path, "train/1", "test/1", "test/2")
    (tmp_path / "test/2.csv").rename(tmp_path / "test/3.csv")
    with pytest.raises(InputError, match=r"2.wav: has no annotation 2.csv.*\n.*3.csv: has no audio file"):
        build(tmp_path)
    (tmp_path / "train/1.wav").copy(tmp_path / "test/3.wav")
    (tmp_path / "test/2.wav").unlink()
    with pytest.raises(InputError, match=r"3.wav: this test clip is the same audio as .*train/1.wav"):
        build(tmp_path)
