"""Validate the clips of a recorded dataset, before any training or inference."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from ..clip import CHANNEL_COUNTS, DatasetInfo
from ..common.errors import DataError, raise_if_errors
from ..common.hashing import compute_fingerprint, hash_file
from ..common.types import Samples
from ..common.wording import format_count
from ..dcase.formats import AnnotationFormat
from ..dcase.wav_writer import N3D_GAINS
from ..events import EventTable
from ..receivers.array_geometry import DCASE_ARRAY, MicrophoneArray
from ..receivers.foa_formats import convert_to_sn3d
from .audio_inspection import AudioFileInfo, inspect_audio_files
from .recording_labels import LabelFile, inspect_label_files

MAX_LABEL_OVERRUN = 5
"""The seconds by which labels may exceed their audio. Those of 2019 reach 62.8 s in clips of about a minute."""
AUDIO_SUFFIXES = (".wav", ".flac", ".amb")


@dataclass(frozen=True)
class ClipFiles:
    """The files of one clip, and what their location or an index says about it."""

    name: str
    audio: Path
    annotation: Path | None
    fold: int
    group: str = ""
    """The source recording that an index gives."""
    factors: Mapping[str, str] = field(default_factory=dict)
    """The levels that an index gives."""
    subdirectories: tuple[str, ...] = ()
    """The directory names between foa_dev or its equivalent and the audio file, then those of the annotation."""


@dataclass(frozen=True, kw_only=True)
class Recording:
    """A `ClipSource` that is read from an audio file and, unless it is unlabelled, an annotation file."""

    files: ClipFiles
    labels: LabelFile | None
    normalisation: str
    """The FOA convention of the file. `sn3d` needs no conversion, and is also used for audio that is not FOA."""
    seconds: float
    content_hash: str
    """The digest of the audio file alone."""
    fingerprint: str
    is_rendered: bool
    is_training_clip: bool = False

    @property
    def name(self) -> str:
        return self.files.name

    @property
    def path(self) -> Path:
        return self.files.audio

    @property
    def fold(self) -> int:
        return self.files.fold

    @property
    def annotation(self) -> Path | None:
        return self.files.annotation

    @property
    def label_end_seconds(self) -> float:
        return self.labels.end_seconds if self.labels else 0

    @property
    def has_labels_past_audio(self) -> bool:
        return self.label_end_seconds > self.seconds + MAX_LABEL_OVERRUN

    def mark_as_training_clip(self) -> Self:
        """Return this recording for use in a training or validation split."""
        return replace(self, is_training_clip=True)

    def load_events(self) -> EventTable:
        """Read the events, with their distances in metres if the annotation file has any.

        An annotated distance of 0 means unknown. It is NaN in a training clip, and stays 0 in a test clip, because
        the official scores depend on that value.
        """
        if not self.labels:
            return EventTable.from_columns((), (), ())
        events = self.labels.read_events(self.seconds if self.has_labels_past_audio else None)
        if self.is_training_clip:
            return replace(events, distance=np.where(events.distance == 0, np.nan, events.distance))
        return events

    def load_audio(self) -> tuple[Samples, int]:
        """Return samples x channels, and the sample rate. FOA is converted to W, Y, Z, X in SN3D."""
        audio, sample_rate = soundfile.read(self.path, dtype="float32", always_2d=True)
        if self.normalisation == "n3d":
            audio /= N3D_GAINS
        elif self.normalisation == "fuma":
            audio = np.ascontiguousarray(convert_to_sn3d(audio.T, "fuma").T, np.float32)
        return audio, sample_rate


def inspect_recordings(
    directory: Path,
    clips: Sequence[ClipFiles],
    info: DatasetInfo,
    annotation_format: AnnotationFormat,
    normalisation: str | None,
) -> list[Recording]:
    """Validate and hash the files of `clips`. Files with the same error are reported together.

    Args:
        directory: Identifies these clips in the cache.
        clips: The files.
        info: The audio format and the array, which the files must match.
        annotation_format: The format of the annotation files.
        normalisation: The FOA convention that the catalogue declares, if any.
    """
    file_infos = inspect_audio_files(directory, [clip.audio for clip in clips])
    annotation_paths = {clip.name: clip.annotation for clip in clips if clip.annotation}
    label_files = inspect_label_files(annotation_paths, annotation_format)
    default_normalisation = "sn3d"
    if info.format == "foa":
        default_normalisation = normalisation or ("n3d" if annotation_format.is_n3d else "sn3d")
    recordings, paths_by_error = [], defaultdict(list)
    for clip, file_info in zip(clips, file_infos, strict=True):
        labels = label_files.get(clip.name)
        error = (
            file_info.error
            or _find_format_error(file_info, info, normalisation)
            or _find_edition_error(file_info, annotation_format, labels)
        )
        if error:
            paths_by_error[error].append(clip.audio)
            continue
        file_normalisation = "fuma" if file_info.is_fuma else default_normalisation
        recordings.append(
            Recording(
                files=clip,
                labels=labels,
                normalisation=file_normalisation,
                seconds=file_info.duration,
                content_hash=file_info.content_hash,
                fingerprint=_compute_recording_fingerprint(file_info, labels, file_normalisation, info.array),
                is_rendered=file_info.is_rendered,
            )
        )
    messages = [
        f"{paths[0]}{f' and {len(paths) - 1:,} more' if len(paths) > 1 else ''}: {error}"
        for error, paths in paths_by_error.items()
    ]
    raise_if_errors(messages, DataError)
    return recordings


def _find_format_error(info: AudioFileInfo, dataset_info: DatasetInfo, normalisation: str | None) -> str | None:
    """Describe a contradiction between the audio header and `dataset_info` or `normalisation`, if there is one."""
    audio_format, array = dataset_info.format, dataset_info.array
    actual = format_count(info.channel_count, "channel")
    if array and array != DCASE_ARRAY:
        if info.channel_count != array.channel_count:
            return f"has {actual}, but `array` has {format_count(array.channel_count, 'position')}"
    elif info.channel_count != CHANNEL_COUNTS[audio_format]:
        return (
            f"has {actual}; expected {CHANNEL_COUNTS[audio_format]} for {audio_format}. For other audio, set `formats` "
            "or the microphone positions in `array` in the catalogue"
        )
    if info.is_fuma and audio_format != "foa":
        return (
            f"its header tags it as FuMa B-format, but `format` is {audio_format}; "
            "move it to foa_dev and set `format: foa`"
        )
    if info.is_fuma and normalisation not in (None, "fuma"):
        return (
            f"its header tags it as FuMa B-format, but the catalogue has `normalisation: {normalisation}`; "
            "remove that key, or save the file as plain WAV if the tag is wrong"
        )
    return None


def _find_edition_error(
    info: AudioFileInfo, annotation_format: AnnotationFormat, labels: LabelFile | None
) -> str | None:
    """Detect a clip that was rendered for another edition: 2019 has its own frame rate and FOA normalisation."""
    year = annotation_format.year
    if not (info.is_rendered and labels) or labels.is_empty or labels.is_event_table == (year == 2019):
        return None
    rendered_edition = "edition 2019" if labels.is_event_table else "an edition after 2019"
    return f"was rendered for {rendered_edition}, not {year}; use a catalogue of the edition that rendered it"


def _compute_recording_fingerprint(
    info: AudioFileInfo, labels: LabelFile | None, normalisation: str, array: MicrophoneArray | None
) -> str:
    # Stored runs depend on this encoding of the normalisation.
    normalisation_code = {"sn3d": False, "n3d": True, "fuma": "fuma"}[normalisation]
    fingerprint = compute_fingerprint(info.content_hash, hash_file(labels.path) if labels else None, normalisation_code)
    return fingerprint if array is None or array == DCASE_ARRAY else compute_fingerprint(fingerprint, array.fingerprint)
