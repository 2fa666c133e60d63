"""Directories, zips, Parquet files and DataFrames as sources."""

from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pytest
from dcase_cases import CLEAN_ROWS, create_random_clips, write_clips, write_files

from seldbench.benchmark import InputError, score
from seldbench.scenes.dcase import limits
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.reader import read_annotations


def test_every_container_gives_the_same_scores(tmp_path):
    reference, predictions = create_random_clips(2024, 0)
    directory = write_clips(tmp_path / "out" / "dev-test", predictions)
    with ZipFile(tmp_path / "submission.ZIP", "w") as archive:
        archive.writestr("team/README.txt", "Our system")
        for path in directory.iterdir():
            archive.write(path, f"team/{path.stem}.CSV")
            archive.writestr(f"__MACOSX/team/._{path.name}", b"\0\5\xff")
    (directory / "._hidden.csv").write_bytes(b"\0\5\xff")
    combined = pd.concat([table.assign(file=f"{name}.wav") for name, table in predictions.items()])
    combined = combined.sort_values("frame", kind="stable")
    combined.to_parquet(tmp_path / "all.parquet")
    combined.to_csv(tmp_path / "all.csv")
    expected = score(reference, predictions, edition=2024)
    for source in (
        directory.parent,
        str(tmp_path / "submission.ZIP"),
        tmp_path / "all.parquet",
        tmp_path / "all.csv",
        combined,
    ):
        actual = score(reference, source, edition=2024)
        assert (actual.official, actual.corrected) == (expected.official, expected.corrected)


def test_invalid_source_is_rejected(tmp_path):
    def assert_rejected(source, message):
        with pytest.raises(InputError, match=message):
            read_annotations(source, FORMATS[2022], "predictions")

    assert_rejected(tmp_path / "nowhere", "no such file or directory")
    assert_rejected(tmp_path, "contains no CSV or Parquet files")
    assert_rejected([1, 2], "got list")
    assert_rejected(
        pd.DataFrame({"file": [None], "frame": 0, "class": 0, "az": 0, "el": 0}), "row 1: the clip has no name"
    )
    for name, message in {"a.zip": "cannot be opened as a zip", "a.parquet": "not a readable Parquet file"}.items():
        (tmp_path / name).write_text(CLEAN_ROWS)
        assert_rejected(tmp_path / name, message)
    with ZipFile(tmp_path / "twice.zip", "w") as archive:
        archive.writestr("one/a.csv", CLEAN_ROWS)
        archive.writestr("two/a.csv", CLEAN_ROWS)
    assert_rejected(tmp_path / "twice.zip", "one/a.csv and .*two/a.csv are the same clip")
    (tmp_path / "damaged.zip").write_bytes((tmp_path / "twice.zip").read_bytes().replace(b"120", b"121"))
    assert_rejected(tmp_path / "damaged.zip", "a.csv: cannot be read")


@pytest.mark.parametrize("limit", ["MAX_FILE_MB", "MAX_TOTAL_MB", "MAX_FILES", "MAX_ROWS"])
def test_zip_above_size_limit_is_rejected(tmp_path, monkeypatch, limit):
    with ZipFile(tmp_path / "large.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", CLEAN_ROWS * 40_000)
        archive.writestr("b.csv", CLEAN_ROWS)
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="the limit of 1 "):
        read_annotations(tmp_path / "large.zip", FORMATS[2022], "predictions")


def test_file_with_other_suffix_is_not_silence(tmp_path):
    reference = write_files(tmp_path / "reference", a="0,1,0,0", b="0,1,0,0")
    predictions = write_files(tmp_path / "predictions", a="0,1,0,0")
    (predictions / "b.txt").write_text("0 1 0 0")
    with pytest.raises(InputError, match=r"b\.txt: only CSV"):
        score(reference, predictions, edition=2022, missing="silence")
