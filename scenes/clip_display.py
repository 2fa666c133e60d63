"""Summarize, plot and play a clip, in a notebook or a script. Nothing needs a network."""

from base64 import b64encode
from dataclasses import dataclass, field
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .common.html_tables import format_table_cell, render_summary

if TYPE_CHECKING:
    from .clip import Clip

_MAX_LISTED_EVENTS = 15
_FRAME_SECONDS = 0.032
_MAX_SPECTROGRAM_FRAMES = 2000
_DYNAMIC_RANGE_DB = 80


@dataclass(frozen=True)
class AudioPlayer:
    """A notebook displays it as a player, which embeds the audio."""

    wav: bytes = field(repr=False)
    """The content of a 16-bit WAV file."""

    def _repr_html_(self) -> str:
        return f'<audio controls src="data:audio/wav;base64,{b64encode(self.wav).decode()}"></audio>'


def describe_clip(clip: Clip) -> str:
    """Return one line with the name, duration, format, channel count and sample rate."""
    sample_count, channel_count = clip.audio.shape
    duration = sample_count / clip.sample_rate
    return f"{clip.name}: {duration:.1f} s, {clip.format}, {channel_count} channel(s) at {clip.sample_rate:,} Hz"


def render_clip(clip: Clip) -> str:
    """Return HTML with the first events, if the clip has labels. It has no audio, whose license may forbid sharing."""
    events = _get_events(clip)
    rows = [
        [format_table_cell(cell, 2) if isinstance(cell, float) else str(cell) for cell in row]
        for row in events.head(_MAX_LISTED_EVENTS).itertuples(index=False)
    ]
    notes = [f"The first {len(rows)} of {len(events):,} events."] if len(rows) < len(events) else []
    table = [list(events.columns), *rows] if rows else []
    return render_summary(describe_clip(clip), table, [*notes, "Use .plot() to see it, and .play() to hear it."])


def create_player(clip: Clip) -> AudioPlayer:
    """Return a player of the first two channels, or of left and right cardioids for FOA, normalized to their peak."""
    import soundfile

    audio = clip.audio[:, :1] + clip.audio[:, 1:2] * [1, -1] if clip.format == "foa" else clip.audio[:, :2]
    file = BytesIO()
    soundfile.write(file, 0.9 * audio / (np.abs(audio).max(initial=0) or 1), clip.sample_rate, "PCM_16", format="WAV")
    return AudioPlayer(file.getvalue())


def plot_clip(clip: Clip, predictions: pd.DataFrame | None = None) -> Any:
    """Draw the spectrogram, and the class and azimuth of each event, in a new pyplot figure. Return its three axes."""
    from matplotlib import colormaps, pyplot

    tables = [_get_events(clip), pd.DataFrame() if predictions is None else predictions]
    tables = [table.reindex(columns=["onset", "offset", "label", "azimuth"]) for table in tables]
    tables = [table.assign(label=table["label"].astype(object).fillna("no class").astype(str)) for table in tables]
    labels = sorted({label for table in tables for label in table["label"]})
    figure, axes = pyplot.subplots(3, sharex=True, figsize=(10, 6), layout="constrained")
    spectrogram_axes, class_axes, azimuth_axes = axes
    duration = len(clip.audio) / clip.sample_rate
    levels = _compute_spectrogram(clip)
    extent = (0, duration, 0, clip.sample_rate / 2000)
    spectrogram_axes.imshow(
        levels, origin="lower", aspect="auto", extent=extent, vmin=levels.max() - _DYNAMIC_RANGE_DB, cmap="magma"
    )
    styles: dict[str, dict[str, Any]] = {"reference": {"linewidth": 7, "alpha": 0.4}, "predictions": {"linewidth": 2}}
    for table, (role, style) in zip(tables, styles.items(), strict=True):
        if len(table):
            rows = pd.Index(labels).get_indexer(table["label"])
            colors = colormaps["tab10"](rows % 10)
            azimuths = 180 - (180 - table["azimuth"].to_numpy(float)) % 360
            class_axes.hlines(rows, table["onset"], table["offset"], colors, label=role, **style)
            azimuth_axes.hlines(azimuths, table["onset"], table["offset"], colors, **style)
    if len(tables[1]):
        figure.legend(loc="outside lower right", ncols=2, frameon=False)
    spectrogram_axes.set_title(describe_clip(clip), parse_math=False)
    spectrogram_axes.set_ylabel("Frequency (kHz)")
    class_axes.set_yticks(range(len(labels)), labels, parse_math=False)
    class_axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    azimuth_axes.set(xlim=(0, duration), ylim=(-190, 190), yticks=range(-180, 181, 90))
    azimuth_axes.set(xlabel="Time (s)", ylabel="Azimuth (°, left is up)")
    return axes


def _get_events(clip: Clip) -> pd.DataFrame:
    """A clip that `predict` receives has no labels."""
    return getattr(clip, "events", pd.DataFrame())


def _compute_spectrogram(clip: Clip) -> Any:
    """Return the level of the first channel in dB, shaped frequencies x frames. A long clip is sampled evenly."""
    frame_length = min(round(_FRAME_SECONDS * clip.sample_rate), len(clip.audio))
    frame_count = min(2 * len(clip.audio) // frame_length, _MAX_SPECTROGRAM_FRAMES)
    starts = np.linspace(0, len(clip.audio) - frame_length, frame_count).astype(int)
    frames = clip.audio[starts[:, None] + np.arange(frame_length), 0] * np.hanning(frame_length)
    return 20 * np.log10(np.abs(np.fft.rfft(frames)).T + 1e-10)
