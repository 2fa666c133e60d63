"""Class lists from an option or a classes.txt file."""

from zipfile import ZipFile

import pytest
from dcase_cases import create_events, write_files

from seldbench.benchmark import InputError, score


def test_classes_file_of_dataset_is_used(tmp_path):
    text = "".join(f"{frame},{label},0,30,0\n" for frame in range(5) for label in (0, 1))
    reference = write_files(tmp_path / "data" / "metadata_dev", a=text)
    (tmp_path / "data" / "classes.txt").write_text("dog\nbaby\n")
    predictions = write_files(tmp_path / "predictions", a=text)
    with ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("classes.txt", "dog\nbaby\n")
        archive.writestr("metadata_dev/a.csv", text)
    for source in (reference, reference / "a.csv", reference.parent, tmp_path / "data.zip"):
        scores = score(source, predictions, edition=2022)
        assert (scores.by_class.levels, scores.official["f"]) == (("dog", "baby"), 1)
    (predictions / "classes.txt").write_text("baby\ndog\n")
    with pytest.raises(InputError, match=r"different classes.*--classes"):
        score(reference, predictions, edition=2022)


def test_classes_option_accepts_file_list_or_count(tmp_path):
    (tmp_path / "names.txt").write_text("dog\r\nZipper\r\n\r\n")
    by_name, by_index = create_events(label=["zipper", "dog"]), create_events(label=[1, 0])
    for classes in (tmp_path / "names.txt", str(tmp_path / "names.txt"), "dog, Zipper", ["dog", "Zipper"]):
        assert score(by_name, by_index, edition=2022, classes=classes).official["f"] == 1
    assert score(by_index, by_index, edition=2022, classes=4).official["f"] == 0.5
    for classes, message in {"a,a": "more than once", "a,,b": "no name", "no.txt": "not a file", 0: "from 1"}.items():
        with pytest.raises(InputError, match=message):
            score(by_index, by_index, edition=2022, classes=classes)
