"""Index files, NIGENS fold lists and fold assignment."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldbench.scenes.common.errors import DataError
from seldbench.scenes.sounds.bank import load_bank
from seldbench.scenes.sounds.entries import IndexEntry, assign_folds


def format_index(fold_count):
    rows = [
        f"{label}/{index}.wav,{label},{index % fold_count + 1},{label}{index}"
        for label in ("cat", "dog")
        for index in range(8)
    ]
    return "\n".join(["file,label,fold,group", *rows]) + "\n"


@pytest.mark.parametrize(("fold_count", "test_folds"), [(2, {2}), (5, {5}), (7, {7}), (8, {7, 8})])
def test_last_quarter_of_folds_is_test_split(bank_root, fold_count, test_folds):
    (bank_root / "index.csv").write_text(format_index(fold_count))
    assert {sound.fold for sound in load_bank(bank_root).select_targets("test", None, 0)} == test_folds


@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: "My sounds\n\n" + text.replace("\n", "\n,,,\n"),
        lambda text: text.replace("file,label,fold,group", '"File", Label ,FOLD,Group'),
        lambda text: text.replace(",1,", ",1.0,").replace("/", "\\").replace("7.wav,dog", "7.wav,Dog"),
    ],
)
def test_index_format_variants_give_same_bank(bank_root, reformat):
    (bank_root / "index.csv").write_text(format_index(4))
    expected = load_bank(bank_root)
    (bank_root / "index.csv").write_text(reformat(format_index(4)), newline="")
    assert load_bank(bank_root) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dog/3.wav", "dog/33.wav", r"index.csv, line 13: .*dog/33.wav is missing"),
        ("dog,4,dog3", "dog,4,dog0", r"dog/3.wav \(test\) and dog/0.wav \(training\) come from one recording"),
        ("dog,4,dog3", "dog,test,dog3", "line 13: fold 'test' is not an integer"),
        ("dog/3.wav", "dog/2.wav", "line 13: dog/2.wav is listed twice"),
        ("dog,4,", "dog,3,", "class 'dog' is too small to split: it has no test recording"),
        ("label", "kind", "no header with the columns file and label"),
        ("fold", "folds", "did you mean 'fold'"),
        ("group", "FOLD", "column 'fold' occurs twice"),
        ("dog,4,dog3", "dog, barking,4,dog3", "line 13: 5 cells under 4 column names"),
        ("dog,4,dog3", "dog,4,DOG0", "come from one recording"),
    ],
)
def test_invalid_index_is_rejected(bank_root, old, new, message):
    (bank_root / "index.csv").write_text(format_index(4).replace(old, new))
    with pytest.raises(DataError, match=message):
        load_bank(bank_root)


def test_nigens_layout_is_loaded(nigens):
    bank = load_bank(nigens)
    assert (bank.name, bank.classes, len(bank.sounds)) == ("NIGENS", ("alarm", "scream"), 32)
    assert {sound.fold for sound in bank.select_targets("test", None, 0)} == {7, 8}
    assert bank.sounds[0].events == [[0.1, 0.2, "alarm"], [0.3, 0.4, "scream"]]
    assert all(8000 <= sound.length < 8800 for sound in bank.sounds)


@pytest.mark.parametrize(
    "missing_file", ["alarm/a+2.wav", "alarm/a+2.wav.txt", "NIGENS_8-foldSplit_fold3_wo_timit.flist"]
)
def test_missing_nigens_file_is_reported(nigens, missing_file):
    (nigens / missing_file).unlink()
    with pytest.raises(DataError) as raised:
        load_bank(nigens)
    assert missing_file in str(raised.value)


def test_nested_nigens_is_the_same_bank(nigens):
    expected, paths = load_bank(nigens), list(nigens.iterdir())
    (nigens / "NIGENS").mkdir()
    for path in paths:
        path.move_into(nigens / "NIGENS")
    assert load_bank(nigens) == expected


@given(st.lists(st.integers(0, 12), min_size=1, max_size=40), st.integers(0, 100))
def test_fold_assignment_keeps_groups_together_and_balances_folds(groups, seed):
    entries = [IndexEntry(f"{index}.wav", "dog", "dog", group=str(group)) for index, group in enumerate(groups)]
    assignments = {(entry.group, entry.fold) for entry in assign_folds(entries, seed)}
    group_counts = np.bincount([fold for _, fold in assignments], minlength=5)[1:]
    assert len(assignments) == len(set(groups))
    assert np.ptp(group_counts) <= 1
    assert group_counts[-1] >= 1
