"""Columns, directories and files that would change the meaning of a bank if they were ignored."""

import pytest
from sound_files import write_noise

from seldbench.scenes.common.errors import DataError
from seldbench.scenes.sounds.bank import load_bank


def write_index(root, header, get_cells):
    rows = [f"{label}/{index}.wav,{label},{get_cells(label, index)}" for label in ("cat", "dog") for index in range(8)]
    (root / "index.csv").write_text("\n".join([f"file,label,{header}", *rows]))


@pytest.mark.parametrize(
    ("header", "get_cells", "message"),
    [
        ("group_id", lambda label, index: f"{label}{index // 2}", "'group_id' .* make it the 'group'"),
        ("Sprecher", lambda label, index: f"{label}{index // 2}", "'Sprecher' .* make it the 'group'"),
        ("group,speakerID", lambda label, index: f"{label}{index},{index // 2}", "'speakerID' .* make it the 'group'"),
        (
            "fold,src_file",
            lambda label, index: f"{index % 4},{index // 2}",
            "'src_file' has '1' in both training and test",
        ),
        ("purpose", lambda label, index: "test" if index < 2 else "train", "'purpose' looks like a split"),
        ("cv_fold", lambda label, index: index % 4, "'cv_fold' looks like a split"),
        ("is_test", lambda label, index: index < 2, "'is_test' looks like a split"),
        ("group,bucket", lambda label, index: f"{label}{index},{index % 4}", "'bucket' may hold folds"),
        (
            "fold,split",
            lambda label, index: "1,test" if index < 2 else "2,train",
            "'split' disagrees with column 'fold'",
        ),
        ("fold,onset", lambda label, index: f"{index % 4},0.1", "'onset' is not supported"),
    ],
)
def test_index_column_that_affects_the_split_is_rejected(bank_root, header, get_cells, message):
    write_index(bank_root, header, get_cells)
    with pytest.raises(DataError, match=message):
        load_bank(bank_root)


@pytest.mark.parametrize(
    ("header", "get_cells"),
    [
        ("#speaker", lambda label, index: index // 2),
        ("licence,duration_s,url,classID", lambda label, index: f"CC{index % 2},0.3,{label}{index},{label == 'dog'}"),
    ],
)
def test_descriptive_index_columns_do_not_change_the_bank(bank_root, header, get_cells):
    write_index(bank_root, "notes", lambda label, index: "")
    expected = load_bank(bank_root)
    write_index(bank_root, header, get_cells)
    assert load_bank(bank_root) == expected


def test_split_and_speaker_columns_that_agree_with_the_folds_are_accepted(bank_root):
    write_index(bank_root, "fold,split,speaker", lambda label, index: "2,test,a" if index < 2 else "1,train,b")
    test_files = {sound.file for sound in load_bank(bank_root).select_targets("test", None, 0)}
    assert test_files == {"cat/0.wav", "cat/1.wav", "dog/0.wav", "dog/1.wav"}


@pytest.mark.parametrize(
    ("directories", "message"),
    [
        (["train/cat", "test/cat"], "test, train look like splits"),
        (["audio/fold1", "audio/fold2"], "fold1, fold2 look like splits"),
        (["cat/train", "cat/val", "dog"], "train, val look like splits"),
        (["FSD50K.dev_audio", "FSD50K.eval_audio"], "look like splits"),
        (["oslo/cat", "oslo/dog", "rome/cat", "rome/dog"], "rome/cat: this subdirectory may be a class"),
        (["cat/session1", "cat/session2", "dog"], "session1: this subdirectory may be .* a source recording"),
        (["cat", "dog", "."], "outside any class directory"),
    ],
)
def test_directories_that_may_not_be_classes_are_rejected(tmp_path, directories, message):
    for directory in directories:
        write_noise(tmp_path / directory / "a.wav")
    with pytest.raises(DataError, match=f"{message}.*index.csv with the columns"):
        load_bank(tmp_path)


def test_class_names_that_resemble_splits_are_accepted(bank_root):
    (bank_root / "cat").rename(bank_root / "train")
    (bank_root / "README.txt").write_text("0.wav and 1.wav are by Anna")
    assert load_bank(bank_root).classes == ("dog", "train")


def test_index_without_folds_over_split_directories_is_rejected(tmp_path):
    for directory in ("train", "test"):
        write_noise(tmp_path / directory / "a.wav")
    (tmp_path / "index.csv").write_text("file,label\ntrain/a.wav,dog\ntest/a.wav,dog")
    with pytest.raises(DataError, match="look like splits"):
        load_bank(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("meta/esc50.csv", "filename,fold\n0.wav,1\n1.wav,2", "only index.csv is read"),
        ("testing_list.txt", "dog/0.wav\ndog/1.wav", "only index.csv is read"),
        ("dog/8.m4a", "", r"\.m4a audio is not supported"),
        ("dog/0.TextGrid", "", r"\.textgrid annotations are not supported"),
        ("dog/0.json", '[{"onset": 0.1}]', r"\.json annotations are not supported"),
        ("labels/0.txt", "0.1 0.2", "only from the directory of their sound"),
        ("General/0.txt", "0.1 0.2 dog", "lists an event of class 'dog'"),
    ],
)
def test_file_that_cannot_be_used_is_rejected(bank_root, name, text, message):
    (bank_root / name).parent.mkdir(exist_ok=True)
    (bank_root / name).write_text(text)
    with pytest.raises(DataError, match=message):
        load_bank(bank_root)
