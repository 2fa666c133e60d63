"""Validate and hash the audio files of a recorded dataset, and cache the results."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from ..common.filesystem import get_cache_directory, write_atomically
from ..common.hashing import compute_fingerprint, hash_file, hash_source_code
from ..common.threads import map_in_threads
from ..common.wav_header import find_truncation_error
from ..dcase.wav_writer import RENDERED_COMMENT
from ..receivers.foa_formats import detect_normalisation

logger = logging.getLogger(__name__)

MAX_CLIP_DURATION = 3600
"""Seconds."""
SOURCE_DEPENDENCIES = (Path(__file__), *(Path(__file__).parents[1] / name for name in ("common", "receivers")))
"""The source code that determines an `AudioFileInfo`, and therefore its cache key."""


class AudioFileInfo(NamedTuple):
    """The properties of an audio file. If `error` is set, the other fields have no meaning."""

    error: str | None = None
    duration: float = 0
    channel_count: int = 0
    content_hash: str = ""
    is_rendered: bool = False
    """Whether the header says that seldbench rendered the file."""
    is_fuma: bool = False
    """Whether the header has the B-format tag."""


def inspect_audio_files(directory: Path, paths: Sequence[Path]) -> list[AudioFileInfo]:
    """Inspect `paths`, which are under `directory`. A file is read again only if its size or timestamps change."""
    code_digest = hash_source_code(*SOURCE_DEPENDENCIES)
    cache_key = compute_fingerprint(str(directory.absolute()), code_digest, RENDERED_COMMENT)
    cache_path = get_cache_directory() / "recordings" / cache_key
    records: dict[str, Any] = json.loads(cache_path.read_text()) if cache_path.exists() else {}
    file_keys = list(map(_compute_file_key, paths))
    uncached_paths = {key: path for key, path in zip(file_keys, paths, strict=True) if key not in records}
    if uncached_paths:
        logger.info("Inspecting %d of the %d audio files in %s", len(uncached_paths), len(paths), directory)
        records |= zip(uncached_paths, map_in_threads(_inspect_audio_file, uncached_paths.values()), strict=True)
        with write_atomically(cache_path) as temporary_path:
            temporary_path.write_text(json.dumps({key: records[key] for key in file_keys}))
    return [AudioFileInfo(*records[key]) for key in file_keys]


def _compute_file_key(path: Path) -> str:
    with suppress(OSError):  # a broken symbolic link is reported as unreadable audio
        status = path.stat()
        return f"{path}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return str(path)


def _inspect_audio_file(path: Path) -> AudioFileInfo:
    try:
        with soundfile.SoundFile(path) as file:
            if error := find_truncation_error(path) or _find_sample_error(file):
                return AudioFileInfo(error)
            return AudioFileInfo(
                duration=file.frames / file.samplerate,
                channel_count=file.channels,
                content_hash=hash_file(path),
                is_rendered=file.comment == RENDERED_COMMENT,
                is_fuma=detect_normalisation(path) == "fuma",
            )
    except soundfile.LibsndfileError as read_error:
        return AudioFileInfo(f"not readable as audio ({read_error.error_string})")


def _find_sample_error(file: soundfile.SoundFile) -> str | None:
    duration = file.frames / file.samplerate
    if not duration:
        return "contains no samples"
    if duration > MAX_CLIP_DURATION:
        return f"its duration of {duration:g} s exceeds the limit of {MAX_CLIP_DURATION} s"
    # Uncompressed integer samples are always valid, so only the other encodings are decoded.
    is_uncompressed_pcm = file.format != "FLAC" and file.subtype.startswith("PCM")
    if is_uncompressed_pcm or all(np.isfinite(block).all() for block in file.blocks(2**20, dtype="float32")):
        return None
    return "some samples are NaN or infinite"
