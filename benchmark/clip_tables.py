"""Create the tables `clips` and `clip_events`, from which a report shows single clips."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import spectrogram

from ..scenes.clip import LabeledClip
from ..scenes.common.types import Samples
from ..scenes.datasets.base import AudioSharing
from ..scenes.events import EventTable

SAMPLE_RATE = 16_000
"""Of the spectrogram and of the embedded audio."""
MEL_BAND_COUNT = 64
MAX_FRAME_COUNT = 400
DYNAMIC_RANGE_DB = 80
MAX_AUDIO_SECONDS = 60
_EVENT_COLUMNS = ["system", "clip", "kind", "onset", "offset", "label", "azimuth", "source"]


class ClipResult(NamedTuple):
    """One system's result on one clip."""

    system: str
    clip: LabeledClip
    metadata: pd.Series
    """The clip's row of `Experiment.metadata`."""
    audio_sharing: AudioSharing
    predictions: EventTable
    error_count: float
    """The number of wrong block decisions."""
    decision_count: float


def create_clip_tables(results: Iterable[ClipResult], share_audio: bool) -> dict[str, pd.DataFrame]:
    """Return both tables by name, for at least one result. `share_audio` is the benchmark's key of that name."""
    clip_rows = []
    event_tables = []
    for result in results:
        keys = {"system": result.system, "clip": result.clip.name}
        truth = result.clip.rendering.truth
        clip_rows.append(keys | _describe_clip(result, share_audio))
        event_tables.append(truth.to_dataframe().assign(**keys, kind="reference"))
        event_tables.append(result.predictions.to_dataframe(truth.classes).assign(**keys, kind="predicted"))
    events = pd.concat(event_tables, ignore_index=True).reindex(columns=_EVENT_COLUMNS)
    return {
        "clips": pd.DataFrame(clip_rows).astype({"audio_note": "string"}),
        "clip_events": events.astype({"source": "Int64", "label": "string"}),
    }


def _describe_clip(result: ClipResult, share_audio: bool) -> dict[str, Any]:
    rendering = result.clip.rendering
    audio = rendering.copy_at_rate(SAMPLE_RATE)
    if audio.shape[1] > 2:
        audio = audio[:, :1]
    audio_note = _explain_omitted_audio(result.audio_sharing, share_audio, rendering.duration)
    azimuths = rendering.truth.get_source_arrays().get("source_azimuths")
    return {
        "scene": result.metadata["scene"],
        "file": result.metadata.get("file", result.metadata["clip"]),
        "seconds": rendering.duration,
        "error_rate": result.error_count / result.decision_count if result.decision_count else np.nan,
        "errors_per_second": result.error_count / rendering.duration,
        "azimuths": azimuths,
        "snrs_db": None if azimuths is None else np.full(len(azimuths) - 1, result.metadata["factor.snr_db"], float),
        "spectrogram": _encode_spectrogram(audio),
        "audio": None if audio_note else _encode_mp3(audio),
        "audio_note": audio_note,
    }


def _explain_omitted_audio(audio_sharing: AudioSharing, share_audio: bool, seconds: float) -> str | None:
    if audio_sharing == "forbidden":
        return "The licence of NIGENS does not allow redistributing rendered scenes."
    if audio_sharing == "opt-in" and not share_audio:
        return "If the sounds' licence allows redistribution, set `share_audio: true` in the benchmark file."
    return f"The clip is longer than {MAX_AUDIO_SECONDS} s." if seconds > MAX_AUDIO_SECONDS else None


def _encode_spectrogram(audio: Samples) -> bytes:
    """Return mel bands x frames, from the lowest band up, with one byte for each level."""
    frequencies, _, power = spectrogram(audio.T, SAMPLE_RATE, "hann", nperseg=512, noverlap=352)
    frame_starts = np.unique(np.linspace(0, power.shape[2], MAX_FRAME_COUNT, endpoint=False).astype(int))
    frames = np.maximum.reduceat(power.mean(axis=0), frame_starts, axis=1)
    band_positions = np.log1p(frequencies / 700) / np.log1p(frequencies[-1] / 700) * MEL_BAND_COUNT - 0.5
    filters = np.maximum(0, 1 - np.abs(band_positions - np.arange(MEL_BAND_COUNT)[:, None]))
    decibels = 10 * np.log10(filters @ frames / filters.sum(axis=1, keepdims=True) + 1e-30)
    levels = np.clip(1 + (decibels - decibels.max()) / DYNAMIC_RANGE_DB, 0, 1)
    return bytes((255 * levels).round().astype(np.uint8).tobytes())


def _encode_mp3(audio: Samples) -> bytes:
    buffer = BytesIO()
    soundfile.write(buffer, audio * (0.9 / (np.abs(audio).max() or 1)), SAMPLE_RATE, format="MP3")
    return buffer.getvalue()
