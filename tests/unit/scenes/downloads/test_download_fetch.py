import shutil
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from download_cases import CLIPS, LABELS, SOFA, assert_not_fetched, corrupt_byte, make_zip, read_tree, write_tree

from seldbench.scenes.common.errors import ConfigError, DownloadError
from seldbench.scenes.downloads import archive, http, locate
from seldbench.scenes.downloads.fetch import fetch_data
from seldbench.scenes.sounds.index import list_sounds

pytestmark = pytest.mark.usefixtures("published_directory")
HEAD_PATH = "/head/head.sofa"


def list_visible_names(directory):
    return sorted(path.name for path in directory.glob("[!.]*"))


def test_dataset_is_downloaded_once_and_licence_is_printed(server, capsys):
    assert_not_fetched("clips")
    directory = fetch_data("clips")
    assert "Licence: CC0" in capsys.readouterr().err
    assert (read_tree(directory / "foa_dev"), read_tree(directory / "metadata_dev")) == (CLIPS, LABELS)
    assert list_visible_names(directory) == ["foa_dev", "metadata_dev"]
    assert not (directory / ".downloads").exists()
    assert fetch_data("clips") == locate("clips") == directory
    assert len(server.requests) == 4


def test_only_selected_parts_are_fetched(capsys):
    assert list_visible_names(directory := fetch_data("clips", ["mic"])) == ["mic_dev"]
    assert "No checksum is known for mic_dev.zip" in capsys.readouterr().err
    assert_not_fetched("clips")
    with pytest.raises(DownloadError, match="fetch clips --part evaluation`"):
        locate("clips", ["evaluation"])
    fetch_data("clips", ["evaluation"])
    assert list_visible_names(directory) == ["foa_dev", "foa_eval", "metadata_dev", "mic_dev"]


def test_nested_deflate64_nigens_is_extracted():
    assert [entry.fold for entry in list_sounds(fetch_data("sounds"))] == [1, 2, 3, 4, 5, 6, 7, 8]


def test_registry_url_is_used_without_mirror(server, monkeypatch):
    monkeypatch.delenv("SELDBENCH_MIRROR")
    server.files = {"/origin/head.sofa": SOFA}
    assert fetch_data("head").read_bytes() == SOFA


def test_kept_archives_install_without_download(server, tmp_path, monkeypatch):
    first = fetch_data("clips", keep_archives=True)
    before, server.files = read_tree(first), {}
    monkeypatch.setenv("SELDBENCH_DATA", str(tmp_path / "second"))
    assert read_tree(fetch_data("clips", archives=first) / "foa_dev") == CLIPS
    assert read_tree(first) == before
    with pytest.raises(DownloadError, match=r"expected a directory that contains mic_dev\.zip"):
        fetch_data("clips", ["mic"], archives=first)


def test_retry_count_resets_after_progress(server):
    server.faults[HEAD_PATH] = ["drop"] * 6
    assert fetch_data("head").read_bytes() == SOFA
    assert [range_header for _, range_header in server.requests] == [
        None,
        *(f"bytes={65536 - (32768 >> n)}-" for n in range(6)),
    ]


@pytest.mark.parametrize(
    ("faults", "delays"),
    [
        ([503, (429, {"Retry-After": 7}), 403], [1, 7, 15]),
        (["drop", "ignore range"], [1]),
        (["no length"], []),
        ([corrupt_byte(SOFA, 9)], []),
    ],
    ids=["status", "ignore range", "no length", "corrupt"],
)
def test_transient_failure_is_retried(server, faults, delays):
    server.faults[HEAD_PATH] = list(faults)
    assert fetch_data("head").read_bytes() == SOFA
    assert server.delays == delays


def test_complete_partial_file_is_not_downloaded_again(server, tmp_path):
    (downloads := tmp_path / "data/head/.downloads").mkdir(parents=True)
    (downloads / "head.sofa.part").write_bytes(SOFA)
    assert fetch_data("head").read_bytes() == SOFA
    assert server.requests == [(HEAD_PATH, "bytes=65536-")]


@pytest.mark.parametrize(
    ("fault", "attempt_count", "message"),
    [
        (404, 1, "HTTP status 404"),
        (503, 5, "HTTP status 503"),
        (corrupt_byte(SOFA, 9), 2, "sha256 checksum is .* kept as"),
        ((200, {"Content-Length": 100}, SOFA[:100]), 2, "100 bytes, expected 65,536"),
        (403, 5, "HTTP status 403 .*--archives"),
        (SOFA + b"!", 1, "exceeds the limit"),
    ],
    ids=["not found", "unavailable", "corrupt", "short", "forbidden", "long"],
)
def test_fetch_succeeds_after_persistent_failure(server, fault, attempt_count, message):
    server.faults[HEAD_PATH] = [fault] * attempt_count
    with pytest.raises(DownloadError, match=message):
        fetch_data("head")
    assert len(server.requests) == attempt_count
    assert_not_fetched("head")
    assert fetch_data("head").read_bytes() == SOFA


def test_size_limit_applies_without_content_length(server):
    server.files[HEAD_PATH], server.faults[HEAD_PATH] = SOFA + b"!", ["no length"]
    with pytest.raises(DownloadError, match="exceeds the limit"):
        fetch_data("head")


def test_only_corrupt_volume_is_downloaded_again(server):
    server.faults["/clips/foa_dev.z02"] = [b"wrong"]
    assert read_tree(fetch_data("clips", ["foa"]) / "foa_dev") == CLIPS
    assert [path[-3:] for path, _ in server.requests] == ["z01", "z02", "zip", "z02"]


@pytest.mark.parametrize(
    ("served", "message"),
    [
        (b"<html>", "not a valid zip"),
        (corrupt_byte(make_zip(CLIPS), 20000), "CRC"),
        (make_zip({"../a": b""}), "outside the output directory"),
        (make_zip({"a.wav": b""}), "expected at least 4"),
    ],
    ids=["page", "corrupt", "unsafe", "incomplete"],
)
def test_invalid_archive_without_checksum_is_rejected(server, tmp_path, served, message):
    server.files["/clips/mic_dev.zip"] = served
    with pytest.raises(DownloadError, match=message):
        fetch_data("clips", ["mic"])
    assert list_visible_names(tmp_path / "data/clips") == []


def test_insufficient_disk_space_is_reported_before_writing(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(OSError, match="SELDBENCH_DATA"):
        fetch_data("head")


def test_interrupt_during_extraction_keeps_download(server, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(archive, "iter_chunks", raise_interrupt)
        with pytest.raises(KeyboardInterrupt):
            fetch_data("sounds")
    assert_not_fetched("sounds")
    assert len(list_sounds(fetch_data("sounds"))) == 8
    assert len(server.requests) == 1


def test_concurrent_fetches_download_each_file_once(server):
    with ThreadPoolExecutor(3) as pool:
        (directory,) = set(pool.map(fetch_data, ["clips"] * 3))
    assert read_tree(directory / "foa_dev") == CLIPS
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "clip"}, "did you mean 'clips'"),
        ({"name": "clips", "parts": ["FOA"]}, "did you mean 'foa'"),
        ({"name": "head", "parts": ["foa"]}, "not divided into parts"),
        ({"name": "head", "mirror": "some/directory"}, "use --archives"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        fetch_data(**arguments)
    assert not (tmp_path / "data").exists()


def test_user_agent_names_seldbench(server):
    fetch_data("head")
    (user_agent,) = server.user_agents
    assert user_agent.startswith("seldbench/")


@pytest.mark.parametrize(
    ("headers", "expected_delay"),
    [
        ({"Retry-After": "Sun, 06 Nov 1994 08:50:19 GMT", "Date": "Sun, 06 Nov 1994 08:49:37 GMT"}, 42),
        ({"Retry-After": "Sunday, 06-Nov-94 08:50:19 GMT", "Date": "Sun Nov  6 08:49:37 1994"}, 42),
        ({"Retry-After": formatdate(10**9 + 20, usegmt=True)}, 20),
        ({"Retry-After": formatdate(10**9 - 20, usegmt=True)}, 1),
        ({"Retry-After": formatdate(2 * 10**9, usegmt=True)}, 300),
        ({"Retry-After": "soon"}, 1),
    ],
)
def test_retry_after_date_sets_the_delay(server, monkeypatch, headers, expected_delay):
    monkeypatch.setattr(http, "time", lambda: 10**9)
    server.faults[HEAD_PATH] = [(503, headers)]
    assert fetch_data("head").read_bytes() == SOFA
    assert server.delays == [expected_delay]


def test_short_partial_response_is_continued(server):
    server.faults[HEAD_PATH] = ["drop", "short range", "short range"]
    assert fetch_data("head").read_bytes() == SOFA
    assert [header for _, header in server.requests] == [None, "bytes=32768-", "bytes=33768-", "bytes=34768-"]
    assert server.delays == [1]


def test_range_that_starts_early_or_has_no_total_is_continued(server):
    server.faults[HEAD_PATH] = ["drop", (206, {"Content-Range": "bytes 30000-39999/*"}, SOFA[30000:40000])]
    assert fetch_data("head").read_bytes() == SOFA
    assert [header for _, header in server.requests] == [None, "bytes=32768-", "bytes=40000-"]


@pytest.mark.parametrize(
    "response",
    [
        (200, {"Content-Type": "text/html; charset=utf-8"}, b"<html>" * 10_000),
        (200, {"Content-Type": "text/html", "Content-Length": 6 * 10**9}),
        (200, {"Content-Length": 11}, b"Maintenance"),
        (200, {}, b"Maintenance"),
        (200, {"Content-Length": 0}),
        (206, {"Content-Range": "bytes 60000-60003/65536"}, b"late"),
        (206, {}, b"no range"),
    ],
    ids=["html", "html over limit", "text", "text without length", "empty", "wrong range", "no range"],
)
@pytest.mark.parametrize(
    ("name", "parts", "filename"),
    [("head", [], "head.sofa"), ("clips", ["mic"], "mic_dev.zip")],
    ids=["size", "no size"],
)
def test_unexpected_response_keeps_partial_download(server, tmp_path, response, name, parts, filename):
    url_path = f"/{name}/{filename}"
    prefix = server.files[url_path][:20_000]
    write_tree(tmp_path / "data" / name / ".downloads", {f"{filename}.part": prefix})
    server.faults[url_path] = [response] * 5
    with pytest.raises(DownloadError, match="repeat the command to resume"):
        fetch_data(name, parts)
    assert read_tree(tmp_path / "data" / name / ".downloads") == {f"{filename}.part": prefix}
    fetch_data(name, parts)
    assert server.requests == [(url_path, "bytes=20000-")] * 6


def test_keep_archives_never_overwrites_an_existing_file(server, tmp_path):
    directory = write_tree(tmp_path / "data/clips", {"mic_dev.zip": b"the user's file"})
    with pytest.raises(DownloadError, match="move or delete the existing archive"):
        fetch_data("clips", ["mic"], keep_archives=True)
    assert (directory / "mic_dev.zip").read_bytes() == b"the user's file"
    fetch_data("clips", ["mic"])
    assert (directory / "mic_dev.zip").read_bytes() == b"the user's file"


def test_keep_archives_reuses_a_kept_archive(server):
    shutil.rmtree(fetch_data("clips", ["mic"], keep_archives=True) / "mic_dev")
    directory = fetch_data("clips", ["mic"], keep_archives=True)
    assert read_tree(directory / "mic_dev") == CLIPS
    assert list_visible_names(directory) == ["mic_dev", "mic_dev.zip"]
    assert len(server.requests) == 1


@pytest.mark.parametrize("relative_path", ["mine", "data/clips", "data/clips/.downloads", "data/clips/.unpacking"])
@pytest.mark.parametrize("content", [make_zip(CLIPS), b"corrupt"], ids=["valid", "corrupt"])
def test_archives_directory_is_never_modified(tmp_path, relative_path, content):
    directory = write_tree(tmp_path / relative_path, {"mic_dev.zip": content})
    if content == b"corrupt" or directory.name == ".unpacking":
        with pytest.raises(DownloadError, match=r"not a valid zip|reserved for temporary files"):
            fetch_data("clips", ["mic"], archives=directory)
    else:
        assert read_tree(fetch_data("clips", ["mic"], archives=directory) / "mic_dev") == CLIPS
    assert (directory / "mic_dev.zip").read_bytes() == content


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("head", {"head.sofa": SOFA[:100]}, "100 bytes, expected 65,536"),
        ("clips", {"metadata_dev/a.csv": b""}, "expected at least 4"),
        ("clips", {"metadata_dev": b"notes"}, "not a directory"),
    ],
)
def test_invalid_existing_copy_is_reported_and_kept(tmp_path, name, files, message):
    directory = write_tree(tmp_path / "data" / name, files)
    with pytest.raises(DownloadError, match=f"{message}; move or delete it"):
        fetch_data(name)
    assert read_tree(directory).items() >= files.items()


def test_dangling_symlink_is_not_replaced(tmp_path):
    (directory := tmp_path / "data/head").mkdir(parents=True)
    (directory / "head.sofa").symlink_to(tmp_path / "unmounted")
    with pytest.raises(DownloadError, match="not a regular file"):
        fetch_data("head")
    assert (directory / "head.sofa").is_symlink()


def test_fetch_reports_a_file_deleted_after_extraction():
    (fetch_data("clips") / "foa_dev/dev-train/mix0.wav").unlink()
    with pytest.raises(DownloadError, match=r"mix0\.wav is missing"):
        fetch_data("clips")
