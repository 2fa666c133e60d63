import pytest
from download_cases import CLIPS, LABELS, NIGENS, SOFA, corrupt_byte, make_zip, read_tree, write_tree

from seldbench.scenes.common.errors import InputError
from seldbench.scenes.downloads import locate
from seldbench.scenes.downloads.fetch import fetch_data
from seldbench.scenes.downloads.verify import verify_data

pytestmark = pytest.mark.usefixtures("published_directory")


def get_statuses(*arguments):
    return {result.path.name: result.status for result in verify_data(*arguments) if result.status != "absent"}


def get_errors(*arguments):
    return "\n".join(result.detail for result in verify_data(*arguments) if result.status == "bad")


def test_verified_status_requires_checksum(published_directory):
    before = read_tree(published_directory)
    with_checksum = dict.fromkeys(["metadata_dev.zip", "foa_dev.z01", "foa_dev.z02", "foa_dev.zip"], "verified")
    assert get_statuses("clips", published_directory / "clips") == with_checksum | {
        "mic_dev.zip": "intact",
        "foa_eval.zip": "intact",
    }
    assert get_statuses("clips", published_directory / "clips/mic_dev.zip") == {"mic_dev.zip": "intact"}
    assert read_tree(published_directory) == before


def test_corrupt_archives_are_bad(published_directory):
    directory = published_directory / "clips"
    (directory / "foa_dev.z01").unlink()
    for name in ("foa_dev.z02", "foa_eval.zip"):
        (directory / name).write_bytes(corrupt_byte((directory / name).read_bytes(), 5000))
    (directory / "mic_dev.zip").write_bytes(make_zip(LABELS))
    bad = {name for name, status in get_statuses("clips", directory).items() if status == "bad"}
    assert bad == {"foa_dev.z01", "foa_dev.z02", "foa_eval.zip", "mic_dev.zip"}


def test_single_file_is_verified_under_any_name(tmp_path):
    write_tree(tmp_path, {"mine.sofa": SOFA, "other.sofa": corrupt_byte(SOFA, 0)})
    assert get_statuses("head", tmp_path / "mine.sofa") == {"mine.sofa": "verified"}
    assert get_statuses("head", tmp_path / "other.sofa") == {"other.sofa": "bad"}


def test_fetched_copy_is_compared_with_manifest():
    clips = fetch_data("clips") / "foa_dev/dev-train"
    assert get_statuses("clips") == {"foa_dev": "intact", "metadata_dev": "intact"}
    (clips / "mix0.wav").unlink()
    write_tree(clips, {"mix1.wav": b"short", "mix2.wav": corrupt_byte(CLIPS["dev-train/mix2.wav"], 999)})
    assert get_errors("clips").replace("dev-train/", "") == (
        "mix0.wav is missing; mix1.wav has 5 bytes, expected 8,044; mix2.wav has a CRC mismatch"
    )


def test_path_returned_by_fetch_passes_verification():
    for name in ("head", "sounds", "clips"):
        assert set(get_statuses(name, fetch_data(name)).values()) <= {"verified", "intact", "plausible"}


@pytest.mark.parametrize(
    "nesting", ["foa_dev", "foa_dev/foa_dev", "proj/dataset/foa_dev", "foa_dev/proj/dataset/foa_dev"]
)
def test_extracted_copy_is_compared_with_adjacent_archive(published_directory, nesting):
    directory = write_tree(published_directory / "clips" / nesting, CLIPS)
    assert get_statuses("clips", published_directory / "clips")["foa_dev"] == "intact"
    write_tree(directory, {"dev-train/mix2.wav": corrupt_byte(CLIPS["dev-train/mix2.wav"], 999)})
    assert get_errors("clips", published_directory / "clips") == "dev-train/mix2.wav has a CRC mismatch"


def test_extracted_copy_without_archive_is_at_most_plausible(tmp_path):
    directory = write_tree(tmp_path / "mine/foa_dev", CLIPS)
    assert get_statuses("clips", directory) == get_statuses("clips", directory.parent) == {"foa_dev": "plausible"}
    assert get_statuses("clips", directory.parent, ["foa", "mic"]) == {"foa_dev": "plausible", "mic_dev": "bad"}
    (directory / "dev-train/mix0.wav").rename(directory / "dev-train/._mix0.wav")
    write_tree(directory, {"dev-train/mix1.wav": CLIPS["dev-train/mix1.wav"][:5000], "dev-train/mix2.wav": b""})
    assert get_errors("clips", directory).replace("dev-train/", "") == (
        "contains 3 *.wav files, expected at least 4; mix1.wav is truncated (5,000 of 8,044 bytes); "
        "mix2.wav is not a WAV file"
    )


@pytest.mark.parametrize("relative_path", ["mine", "mine/NIGENS", "mine/NIGENS/deeper"])
def test_nested_nigens_is_verified(tmp_path, relative_path):
    root = write_tree(tmp_path / "mine/NIGENS/deeper", NIGENS)
    assert get_statuses("sounds", tmp_path / relative_path) == {"deeper": "plausible"}
    (root / "dog/2.wav.txt").unlink()
    assert get_errors("sounds", tmp_path / relative_path) == "dog/2.wav.txt is missing"
    (root / "dog/3.wav").rename(root / "dog/stray.wav")
    assert "3.wav is missing" in get_errors("sounds", tmp_path / relative_path)


def test_path_without_dataset_is_rejected(tmp_path, published_directory):
    for path, message in [
        (None, "not fetched"),
        (tmp_path / "nowhere", "no such file"),
        (published_directory / "head", "no part of clips found"),
        (published_directory / "head/head.sofa", "no part of clips found"),
    ]:
        with pytest.raises(InputError, match=message):
            verify_data("clips", path)


def test_manually_extracted_evaluation_set_is_found(server, tmp_path):
    directory = tmp_path / "data/clips"
    write_tree(directory / "proj/asignal/DCASE2019/dataset/foa_eval", CLIPS)
    assert get_statuses("clips") == {"foa_eval": "plausible"}
    assert fetch_data("clips", ["evaluation"]) == directory
    assert "/clips/foa_eval.zip" not in dict(server.requests)


def test_locate_returns_the_parent_of_nested_parts(tmp_path):
    root = tmp_path / "data/clips/TAU"
    write_tree(root / "FOA_dev", CLIPS)
    write_tree(root / "metadata_dev", LABELS)
    assert locate("clips") == root


@pytest.mark.parametrize("nesting", ["NIGENS", "NIGENS/NIGENS", "download/NIGENS/NIGENS"])
def test_locate_returns_the_nigens_root(tmp_path, nesting):
    root = write_tree(tmp_path / "data/sounds" / nesting, NIGENS)
    assert locate("sounds") == root
    assert get_statuses("sounds") == {"NIGENS": "plausible"}


def test_manifest_with_unstripped_prefix_is_still_read(tmp_path):
    """Earlier versions kept the archive's full paths, in the directory and in its manifest."""
    directory = write_tree(tmp_path / "data/clips/foa_eval", {"proj/foa_eval/a.wav": b"123456789"})
    directory.with_name(".foa_eval.contents.json").write_text(f'{{"proj/foa_eval/a.wav": [9, {0xCBF43926}]}}')
    assert get_statuses("clips") == {"foa_eval": "intact"}
