"""A clip on a time axis: its spectrogram, and the reference and predicted events by class and by azimuth."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import soundfile
from PIL import Image

from ...scenes.geometry import wrap_azimuth
from ..output.charts import create_ticks, interpolate_colors
from .clip_table import ClipTable
from .context import ReportContext

_MEL_BAND_COUNT = 64
_MAX_FREQUENCY_HZ = 8000
_MAX_FRAME_COUNT = 1000
_MAGMA = ("#000004", "#1d1147", "#51127c", "#832681", "#b73779", "#e75263", "#fc8961", "#fec488", "#fcfdbf")
_MAX_LISTED_AZIMUTH_COUNT = 8
_LAYOUT_COLUMNS = ["azimuths", "snrs_db"]
_TRACK_OFFSETS = {"target": 1, "distractor": 3, "other": 5, "predicted": 5}
"""The y coordinate of each role in the track of a class, in drawing order."""
_FREQUENCY_TICKS = {
    f"{frequency / 1000:g} kHz": float(np.log1p(frequency / 700) / np.log1p(_MAX_FREQUENCY_HZ / 700))
    for frequency in (500, 2000, 6000)
}


class EventPath(NamedTuple):
    """The events of one class and role."""

    role: str
    label: str
    commands: str
    """SVG path data, with x in seconds."""


class ClipView(NamedTuple):
    row: Any
    """The clip's row of the table `clips`."""
    spectrogram: bytes
    """A JPEG file."""
    class_tracks: dict[str, list[EventPath]]
    azimuth_paths: list[EventPath]
    time_ticks: list[float]
    has_target_event: bool
    is_numbered_scene: bool
    """Otherwise the clip is its own scene, and all its events are targets."""
    sources: str
    """A sentence on the directions and the levels of its sources."""
    audio: bytes | None
    """An MP3 file, which all browsers play."""
    table_row: int | None = None
    """The index of its row in the table of scenes."""

    @property
    def frequency_ticks(self) -> dict[str, float]:
        """The height of each tick label, as a fraction of the spectrogram's height."""
        return _FREQUENCY_TICKS


def create_worst_clip_views(context: ReportContext, table: ClipTable) -> list[ClipView]:
    """Return the clips with the most wrong class decisions, of the systems that predict classes."""
    clips = context.read_table("clips", is_optional=True)
    labels = [system.display_label for system in context.finished_systems if system.info.classifies]
    clips = clips[clips["system"].isin(labels)]
    if context.catalogue is not None:  # older runs store the layouts only there
        layouts = context.catalogue.filter(["scene", *_LAYOUT_COLUMNS])
        clips = clips.drop(columns=_LAYOUT_COLUMNS, errors="ignore").merge(layouts, "left", on="scene")
    views = create_clip_views(clips, context.read_table("clip_events", is_optional=True))
    return [view._replace(table_row=table.find_row(view.row.system, view.row.scene)) for view in views]


def create_clip_views(clips: pd.DataFrame, events: pd.DataFrame) -> list[ClipView]:
    """Return one view per row of `clips`. The arguments have the columns of the tables `clips` and `clip_events`.

    Each system's clips are in descending order of `errors_per_second` or, where a run lacks that, of `error_rate`.
    """
    clips = clips.reindex(columns=clips.columns.union([*_LAYOUT_COLUMNS, "errors_per_second"]))
    severity = clips["errors_per_second"].fillna(clips["error_rate"]).to_numpy(float)
    clips = clips.iloc[np.lexsort((-severity, pd.factorize(clips["system"])[0]))]
    event_rows = events.groupby(["system", "clip"]).indices
    return [
        _create_clip_view(row, events.iloc[event_rows.get((row.system, row.clip), [])])
        for row in clips.astype(object).where(clips.notna(), None).itertuples()
    ]


def _create_clip_view(row: Any, events: pd.DataFrame) -> ClipView:
    is_numbered_scene = not isinstance(row.scene, str)
    sources = _describe_references(events) if row.azimuths is None else _describe_layout(row.azimuths, row.snrs_db)
    events = _assign_roles(events if is_numbered_scene else events.assign(source=0))
    class_tracks: dict[str, list[EventPath]] = {}
    for path in _create_paths(events.assign(y=events["role"].map(_TRACK_OFFSETS))):
        class_tracks.setdefault(path.label, []).append(path)
    azimuth_paths = _create_paths(events.assign(y=-wrap_azimuth(events["azimuth"].astype(float))).dropna(subset="y"))
    return ClipView(
        row,
        _encode_spectrogram(row.spectrogram),
        class_tracks,
        _create_unlabelled_paths(events, row) + azimuth_paths,
        time_ticks=list(create_ticks(0, row.seconds, steps=(1, 2, 5, 10))),
        has_target_event=bool((events["role"] == "target").any()),
        is_numbered_scene=is_numbered_scene,
        sources=sources,
        audio=row.audio and _convert_to_mp3(row.audio),
    )


def _describe_layout(azimuths: Sequence[float], snrs_db: Sequence[float]) -> str:
    target, *others = (f"{azimuth:zg}°" for azimuth in azimuths)
    levels = [f" (SNR {snr_db:zg} dB)" if np.isfinite(snr_db) else "" for snr_db in snrs_db]
    distractors = [azimuth + level for azimuth, level in zip(others, levels, strict=True)]
    if not distractors:
        return f"Target at {target} azimuth, without distractors."
    return f"Target at {target} azimuth; {'distractors' if others[1:] else 'distractor'} at {', '.join(distractors)}."


def _describe_references(events: pd.DataFrame) -> str:
    azimuths = wrap_azimuth(events.loc[events["kind"] == "reference", "azimuth"].dropna().to_numpy(float))
    texts = [f"{azimuth:z.0f}°" for azimuth in np.unique(azimuths.round())]
    if len(texts) > _MAX_LISTED_AZIMUTH_COUNT:
        return f"Sources at azimuths from {texts[0]} to {texts[-1]}."
    return f"Sources at {', '.join(texts)} azimuth." if texts else ""


def _create_unlabelled_paths(events: pd.DataFrame, row: Any) -> list[EventPath]:
    """Return a path over the times at which a distractor has no event: it plays a sound of no class, or pauses."""
    segments = []
    for source, azimuth in list(enumerate([] if row.azimuths is None else row.azimuths))[1:]:
        own_events = events[events["source"].astype(float) == source].sort_values("onset")
        starts, stops = [0, *own_events["offset"].cummax()], [*own_events["onset"], row.seconds]
        y = -float(wrap_azimuth(azimuth))
        segments += [_format_segment(start, stop, y) for start, stop in zip(starts, stops, strict=True) if stop > start]
    return [EventPath("unlabelled", "no listed class", "".join(segments))] if segments else []


def _format_segment(onset: float, offset: float, y: float) -> str:
    return f"M{onset:.2f} {y:z.0f}H{offset:.2f}"


def _assign_roles(events: pd.DataFrame) -> pd.DataFrame:
    """Add `role`. A prediction is `predicted` if it has the class of a target, and `other` if not."""
    is_reference = (events["kind"] == "reference").to_numpy(bool)
    is_target = is_reference & (events["source"].astype(float) == 0).to_numpy()
    has_target_class = events["label"].isin(events["label"][is_target]).to_numpy()
    codes = np.select([is_target, is_reference, ~has_target_class], [0, 1, 2], 3)
    return events.assign(role=pd.Categorical.from_codes(codes, list(_TRACK_OFFSETS)))


def _create_paths(events: pd.DataFrame) -> list[EventPath]:
    commands: dict[tuple[str, str], list[str]] = {}
    rows = events.sort_values(["role", "label", "onset"])[["role", "label", "onset", "offset", "y"]].to_numpy(object)
    for role, label, onset, offset, y in rows:
        commands.setdefault((role, label), []).append(_format_segment(onset, offset, y))
    return [EventPath(role, label, "".join(segments)) for (role, label), segments in commands.items()]


def _encode_spectrogram(spectrogram: bytes) -> bytes:
    """Convert one byte per mel band and frame to JPEG. Max pooling over frames keeps short transients visible."""
    levels = np.frombuffer(spectrogram, np.uint8).reshape(_MEL_BAND_COUNT, -1)
    frame_count = levels.shape[1]
    starts = np.linspace(0, frame_count, min(frame_count, _MAX_FRAME_COUNT), endpoint=False).astype(int)
    pooled = np.maximum.reduceat(levels, starts, axis=1)
    file = BytesIO()
    Image.fromarray(interpolate_colors(_MAGMA, 256)[pooled[::-1]]).save(file, "JPEG", quality=80)
    return file.getvalue()


def _convert_to_mp3(audio: bytes) -> bytes:
    """Older runs store Ogg Vorbis, which not every Safari plays."""
    if not audio.startswith(b"OggS"):
        return audio
    file = BytesIO()
    soundfile.write(file, *soundfile.read(BytesIO(audio)), format="MP3")
    return file.getvalue()
