"""Recorded multichannel ambience, of which only the excerpt of a clip is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.random import Generator

from ..audio import resample
from ..common.errors import DataError
from ..common.hashing import compute_fingerprint, hash_file
from ..common.types import Samples
from ..receivers.base import Receiver
from ..receivers.foa_formats import convert_to_sn3d, detect_normalisation
from ..sounds.index import AUDIO_SUFFIXES
from .soundscape_config import AmbienceConfig

MIN_DURATION = 1
"""Seconds."""
CROSSFADE_DURATION = 0.25
"""Seconds in which the end of a recording that is shorter than the clip passes into its start."""
_FOA_TO_STEREO = np.array([[1, 1, 0, 0], [1, -1, 0, 0]], np.float32)


class _Recording(NamedTuple):
    path: Path
    normalisation: str | None
    """That of an FOA file. None if the channels are used as they are."""


@dataclass(frozen=True)
class Ambience:
    """Validated recordings for one receiver format. It is a `DiffuseNoiseModel`."""

    recordings: tuple[_Recording, ...]
    snr_db: float
    fingerprint: str
    sample_rate: int
    channel_count: int
    level_channels: slice

    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        """Return channels x samples of a random excerpt, whose power summed over `level_channels` is 1."""
        path, normalisation = self.recordings[rng.integers(len(self.recordings))]
        with soundfile.SoundFile(path) as file:
            file_rate = file.samplerate
            frame_count = -(-sample_count * file_rate // self.sample_rate)
            is_too_short = file.frames < frame_count
            file.seek(0 if is_too_short else int(rng.integers(file.frames - frame_count + 1)))
            excerpt = file.read(frame_count, "float32", always_2d=True).T
        if is_too_short:
            excerpt = _loop_recording(excerpt, frame_count, round(CROSSFADE_DURATION * file_rate), rng)
        if normalisation:
            excerpt = convert_to_sn3d(excerpt, normalisation)
        if len(excerpt) != self.channel_count:
            excerpt = _FOA_TO_STEREO @ excerpt
        excerpt = resample(excerpt, file_rate, self.sample_rate)[:, :sample_count]
        power = np.square(excerpt[self.level_channels]).sum(dtype=float) / sample_count
        return np.asarray(excerpt / np.float32(np.sqrt(power) or 1))


def load_ambience(config: AmbienceConfig, base_directory: Path, receiver: Receiver) -> Ambience:
    """Return the ambience of `config`, whose paths are relative to `base_directory`.

    Raises:
        DataError: If a file is missing, unreadable, silent or too short, or its channels do not fit `receiver`.
    """
    paths = [path for name in config.files for path in _list_files(base_directory / Path(name).expanduser())]
    recordings = []
    for path in paths:
        is_foa = _validate_file(path, receiver) == 4 and receiver.audio_format != "mic"
        normalisation = (config.normalisation or detect_normalisation(path)).lower() if is_foa else None
        recordings.append(_Recording(path.absolute(), normalisation))
    fingerprint = compute_fingerprint([(hash_file(path), name) for path, name in recordings], config.snr_db)
    return Ambience(
        tuple(recordings),
        config.snr_db,
        fingerprint,
        receiver.sample_rate,
        receiver.channel_count,
        receiver.level_channels,
    )


def _list_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise DataError(f"{path}: no such file or directory")
    files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in AUDIO_SUFFIXES)
    if not files:
        raise DataError(f"{path}: the directory has no audio file")
    return files


def _validate_file(path: Path, receiver: Receiver) -> int:
    """Return the file's channel count."""
    accepted_counts = [receiver.channel_count, *([4] if receiver.audio_format == "stereo" else [])]
    try:
        with soundfile.SoundFile(path) as file:
            if file.channels not in accepted_counts:
                raise DataError(
                    f"{path}: {file.channels} channel(s), but the format {receiver.audio_format} needs "
                    f"{' or '.join(map(str, accepted_counts))}; use a recording of that format, or snr_db for "
                    "simulated diffuse noise"
                )
            if (duration := file.frames / file.samplerate) < MIN_DURATION:
                raise DataError(f"{path}: lasts {duration:g} s, less than the minimum of {MIN_DURATION} s")
            peak = np.max([np.abs(block).max() for block in file.blocks(2**18, dtype="float32")])
            channel_count: int = file.channels
    except soundfile.LibsndfileError as error:
        raise DataError(f"{path}: not readable as audio ({error.error_string})") from None
    if not 0 < peak < np.inf:
        raise DataError(f"{path}: {'the recording is silent' if peak == 0 else 'some samples are NaN or infinite'}")
    return channel_count


def _loop_recording(channels: Samples, frame_count: int, fade_length: int, rng: Generator) -> Samples:
    """Repeat `channels` from a random start to `frame_count` samples, with a crossfade of constant power."""
    phases = np.linspace(0, np.pi / 2, fade_length, dtype=np.float32)
    period = channels[:, :-fade_length].copy()
    period[:, :fade_length] = period[:, :fade_length] * np.sin(phases) + channels[:, -fade_length:] * np.cos(phases)
    return period[:, (rng.integers(period.shape[1]) + np.arange(frame_count)) % period.shape[1]]
