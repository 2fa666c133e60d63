"""A network's outputs for one clip, and their conversion to events. Importing this module does not import PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...scenes.common.types import Array, Bools, Ints, Samples
from ...scenes.events import EventTable
from ..accdoa_layout import AccdoaArray
from ..accdoa_sources import DEFAULT_MERGE_DEGREES, check_finite, decode_sources
from ..candidates import append_candidates
from ..frames import create_frame_events
from .targets import LabelRange


@dataclass(frozen=True)
class ScoredOutputs:
    """One possible event for each class or slot. All arrays have the shape (frames, classes or slots)."""

    scores: Samples
    labels: Ints
    columns: dict[str, Array] = field(default_factory=dict)
    """Further columns of `EventTable`."""
    is_selected: Bools | None = None
    """The active events, if the network decides them without a threshold."""

    def select_events(self, threshold: float, frame_rate: float) -> EventTable:
        """Return an event of one frame for each score above `threshold`."""
        return self._create_events(self._find_active(threshold), frame_rate)

    def select_candidates(self, threshold: float, min_score: float, frame_rate: float) -> EventTable:
        """Return the events with at least `min_score` that `select_events` omits."""
        return self._create_events(~self._find_active(threshold) & (self.scores >= min_score), frame_rate)

    def _find_active(self, threshold: float) -> Bools:
        return self.scores > threshold if self.is_selected is None else self.is_selected

    def _create_events(self, mask: Bools, frame_rate: float) -> EventTable:
        columns = {name: values[mask] for name, values in self.columns.items()}
        return create_frame_events(mask.nonzero()[0], frame_rate, self.labels[mask], score=self.scores[mask], **columns)


@dataclass(frozen=True)
class TrackOutputs:
    """Multi-ACCDOA outputs. The score of an event is the length of its vector."""

    tracks: AccdoaArray

    def select_events(self, threshold: float, frame_rate: float) -> EventTable:
        """Return an event of one frame for each group of similar tracks that are longer than `threshold`."""
        check_finite([self.tracks], ["the network's output"])
        sources = decode_sources([self.tracks], threshold, DEFAULT_MERGE_DEGREES)
        return create_frame_events(sources.frame, frame_rate, sources.label, **sources.columns)

    def select_candidates(self, threshold: float, min_score: float, frame_rate: float) -> EventTable:
        """Return the events of the other tracks above `min_score`, unless they would merge with an active track."""
        values = self.tracks.values
        vectors = values[..., : self.tracks.vector_size].astype(float)
        lengths = np.linalg.norm(vectors, axis=-1)
        # Both are (frames, tracks, tracks, classes).
        products = np.einsum("ficv,fjcv->fijc", vectors, vectors)
        min_products = np.cos(np.radians(DEFAULT_MERGE_DEGREES)) * lengths[:, :, None] * lengths[:, None]
        is_reported = ((products > min_products) & (lengths > threshold)[:, None]).any(axis=2)
        other_tracks = replace(self.tracks, values=np.where(is_reported[..., None], 0, values))
        return TrackOutputs(other_tracks).select_events(min_score, frame_rate)


FrameOutputs = ScoredOutputs | TrackOutputs


@dataclass(frozen=True)
class ClipPrediction:
    """The outputs for one clip, with all that decoding needs to know about the model."""

    outputs: FrameOutputs
    frame_rate: float
    """Output frames per second."""
    threshold: float
    """The model's own threshold."""
    label_range: LabelRange

    def decode(
        self, classes: Sequence[str], threshold: float | None = None, min_score: float | None = None
    ) -> pd.DataFrame:
        """Return one event per active source and output frame, with its direction constrained to `label_range`.

        Args:
            classes: The class names.
            threshold: Overrides the model's threshold.
            min_score: If given, the candidates from this score up to the threshold follow the events.
        """
        threshold = threshold or self.threshold
        events = self._convert_events(self.outputs.select_events(threshold, self.frame_rate), classes)
        if min_score is None:
            return events
        candidates = self.outputs.select_candidates(threshold, min_score, self.frame_rate)
        return append_candidates(events, self._convert_events(candidates, classes))

    def _convert_events(self, events: EventTable, classes: Sequence[str]) -> pd.DataFrame:
        azimuth, elevation = self.label_range.constrain_directions(events.azimuth, events.elevation)
        distance = events.distance if self.label_range.has_distances else np.full(len(events), np.nan)
        elevation = np.where(np.isnan(azimuth), events.elevation, elevation)
        return replace(events, azimuth=azimuth, elevation=elevation, distance=distance).to_dataframe(classes)
