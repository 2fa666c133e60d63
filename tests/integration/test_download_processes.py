"""Downloads that involve another process: an interrupted fetch, and archives written by Info-ZIP."""

import random
import shutil
import subprocess
import sys
import time

import pytest
from download_cases import (
    SOFA,
    assert_not_fetched,
    extract_volumes,
    read_tree,
    write_tree,
)
from download_mirror import published_directory, server

from seldbench.scenes.downloads import registry
from seldbench.scenes.downloads.fetch import fetch_data
from seldbench.scenes.sounds.index import list_sounds

pytestmark = pytest.mark.usefixtures("published_directory")
HEAD_PATH = "/head/head.sofa"

__all__ = ["published_directory", "server"]


def start_fetch_process(name, setup_code):
    code = f"""
import os, pathlib
from seldbench.scenes.downloads import archive, fetch, registry, http
registry.REGISTRY_PATH = pathlib.Path({str(registry.REGISTRY_PATH)!r})
{setup_code}
fetch.fetch_data({name!r}, progress=False)
"""
    return subprocess.Popen([sys.executable, "-c", code])


def test_fetch_resumes_after_kill_during_download(server, tmp_path):
    server.faults[HEAD_PATH] = ["stall"]
    partial_path, deadline = tmp_path / "data/head/.downloads/head.sofa.part", time.monotonic() + 30
    with start_fetch_process("head", "http.CHUNK_SIZE = 16384") as process:
        while not (partial_path.exists() and partial_path.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.02)
        process.kill()
    assert_not_fetched("head")
    assert fetch_data("head").read_bytes() == SOFA
    assert server.requests[-1][1] in ("bytes=16384-", "bytes=32768-")


def test_fetch_resumes_after_kill_during_extraction(tmp_path):
    assert start_fetch_process("sounds", "archive.iter_chunks = lambda *_: os._exit(9)").wait() == 9
    assert read_tree(tmp_path / "data/sounds/.unpacking")
    assert_not_fetched("sounds")
    assert len(list_sounds(fetch_data("sounds"))) == 8
    assert not (tmp_path / "data/sounds/.unpacking").exists()


@pytest.mark.skipif(not shutil.which("zip"), reason="needs Info-ZIP as the independent writer")
@pytest.mark.parametrize("options", [[], ["-0"], ["-fz"]], ids=["deflate", "stored", "zip64"])
def test_split_archive_from_info_zip_is_extracted(tmp_path, options):
    rng = random.Random(1)
    # Enough members for the central directory to span several volumes.
    members = {f"small/{index:060}.csv": b"1,2\n" * (index % 9) for index in range(700)}
    members |= {f"{index}.wav": rng.randbytes(rng.randrange(150_000)) for index in range(5)}
    write_tree(tmp_path / "in" / "set", members)
    subprocess.run(["zip", "-qr", "-s", "64k", *options, "../set.zip", "set"], cwd=tmp_path / "in", check=True)
    volumes = [path.read_bytes() for path in sorted(tmp_path.glob("set.z*"))]
    assert len(volumes) > 3
    assert (b"PK\6\6" in volumes[-1]) == ("-fz" in options)
    assert extract_volumes(tmp_path / "again", volumes) == members
