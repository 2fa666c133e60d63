"""The ground truth of one clip: its events, and the streams and labels of its blocks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from .blocks import TIME_EPSILON, compute_block_times, compute_class_coverage, compute_stream_azimuths, merge_directions
from .common.types import Array, Bools, Floats, Ints
from .events import EventTable
from .geometry import compute_azimuth_distance, wrap_azimuth

MIN_POSITIVE_COVERAGE = 0.75 - TIME_EPSILON
"""The coverage from which a class is present in a block. A block with less, but more than 0, is ambiguous."""
CLUSTER_DISTANCE = 7.5
"""Degrees. Annotated azimuths within this distance share a stream.

It is more than a source moves in one frame, and less than the 10° step of the DCASE grids.
"""


@dataclass(frozen=True)
class BlockLabels:
    """Two masks of blocks x classes."""

    is_present: Bools
    """Whether the class is present in the block."""
    is_valid: Bools
    """Whether the label is unambiguous, so that it is used for training and scoring."""


@dataclass(frozen=True)
class GroundTruth(ABC):
    """The reference events of one clip, and the block-wise labels that derive from them. Azimuths are in degrees."""

    classes: tuple[str, ...]
    events: EventTable
    duration: float
    """The clip's length in seconds."""

    @cached_property
    def blocks(self) -> Floats:
        """Blocks x 2: the onset and offset of each scored block."""
        return compute_block_times(self.duration)

    @property
    @abstractmethod
    def directions(self) -> tuple[float, ...]:
        """The distinct azimuths of the whole clip, ascending."""

    @property
    @abstractmethod
    def streams(self) -> Floats:
        """Blocks x streams: the ascending azimuths of the active sources, then NaN. A silent block has one at 0°."""

    @property
    @abstractmethod
    def active_source_counts(self) -> Ints:
        """The number of active sources in each block."""

    @property
    @abstractmethod
    def target_azimuths(self) -> Floats:
        """Blocks x classes: the azimuth of each class. It is meaningful only where the class is present."""

    @property
    @abstractmethod
    def target_labels(self) -> BlockLabels:
        """The labels for detecting a class in its stream."""

    @property
    @abstractmethod
    def mixture_labels(self) -> BlockLabels:
        """The labels for detecting a class in the mixture."""

    def get_source_arrays(self) -> dict[str, Array]:
        """Return the arrays that must be stored beside the events to restore this ground truth."""
        return {}

    def find_target_streams(self, streams: Floats) -> Ints:
        """Return the index (blocks x classes) of the nearest of `streams` (blocks x streams) to each target."""
        return _find_nearest_streams(streams[:, None], self.target_azimuths[..., None])

    def to_dataframe(self) -> pd.DataFrame:
        """Return the events with class names in `label`."""
        return self.events.to_dataframe(self.classes)


@dataclass(frozen=True)
class StaticSceneTruth(GroundTruth):
    """The ground truth of stationary sources. Source 0 is the target, and the others are distractors."""

    azimuths: tuple[float, ...]
    activity: Bools
    """Blocks x sources."""

    @property
    def directions(self) -> tuple[float, ...]:
        return merge_directions(self.azimuths)

    @cached_property
    def streams(self) -> Floats:
        return compute_stream_azimuths(self.azimuths, self.activity)

    @property
    def active_source_counts(self) -> Ints:
        return np.asarray(self.activity.sum(axis=1))

    @cached_property
    def target_azimuths(self) -> Floats:
        return np.full((len(self.blocks), len(self.classes)), float(self.azimuths[0]))

    @cached_property
    def target_labels(self) -> BlockLabels:
        """The labels of the target's events. A block is excluded for each class that a distractor has in it."""
        labels = self._compute_labels(self.events.select(self.events.track == 0))
        distractor_events = self.events.select(self.events.track > 0)
        distractor_coverage = compute_class_coverage(distractor_events, self.blocks, len(self.classes))
        return BlockLabels(labels.is_present, labels.is_valid & (distractor_coverage == 0))

    @cached_property
    def mixture_labels(self) -> BlockLabels:
        return self._compute_labels(self.events)

    def get_source_arrays(self) -> dict[str, Array]:
        return {"source_azimuths": np.array(self.azimuths, float), "source_activity": self.activity}

    def find_target_streams(self, streams: Floats) -> Ints:
        return _find_nearest_streams(streams, self.azimuths[0])[:, None].repeat(len(self.classes), axis=1)

    def to_dataframe(self) -> pd.DataFrame:
        return (
            super()
            .to_dataframe()
            .drop(columns="track", errors="ignore")
            .assign(source=self.events.track.astype(np.int64))
        )

    def _compute_labels(self, events: EventTable) -> BlockLabels:
        """Keep positive blocks in which all sources are active, and negative ones in which all or none are."""
        coverage = compute_class_coverage(events, self.blocks, len(self.classes))
        is_present = coverage >= MIN_POSITIVE_COVERAGE
        are_all_active = self.activity.all(axis=1, keepdims=True)
        is_silent = ~self.activity.any(axis=1, keepdims=True)
        return BlockLabels(is_present, (is_present & are_all_active) | ((coverage == 0) & (are_all_active | is_silent)))


class _StreamAssignment(NamedTuple):
    azimuths: Floats
    """Blocks x streams."""
    has_class: Bools
    """Blocks x classes x streams."""


@dataclass(frozen=True)
class AnnotatedTruth(GroundTruth):
    """The ground truth of a clip that has only its events. Each event is the target of its class."""

    @property
    def directions(self) -> tuple[float, ...]:
        return tuple(np.unique(wrap_azimuth(self.events.azimuth)).tolist())

    @property
    def streams(self) -> Floats:
        return self._stream_assignment.azimuths

    @property
    def active_source_counts(self) -> Ints:
        return np.asarray(self._stream_assignment.has_class.any(axis=1).sum(axis=1))

    @cached_property
    def target_azimuths(self) -> Floats:
        return np.take_along_axis(self.streams, self._stream_assignment.has_class.argmax(axis=2), axis=1)

    @cached_property
    def target_labels(self) -> BlockLabels:
        """The labels of all events. A block is excluded for each class that occurs in several of its streams."""
        stream_counts = self._stream_assignment.has_class.sum(axis=2)
        return BlockLabels(self.mixture_labels.is_present, self.mixture_labels.is_valid & (stream_counts < 2))

    @cached_property
    def mixture_labels(self) -> BlockLabels:
        coverage = compute_class_coverage(self.events, self.blocks, len(self.classes))
        is_present = coverage >= MIN_POSITIVE_COVERAGE
        return BlockLabels(is_present, is_present | (coverage == 0))

    @cached_property
    def _stream_assignment(self) -> _StreamAssignment:
        events = self.events
        event_indices_by_block = [
            np.flatnonzero((events.onset < offset - TIME_EPSILON) & (events.offset > onset + TIME_EPSILON))
            for onset, offset in self.blocks.tolist()
        ]
        centres_by_block = [_compute_cluster_centres(events.azimuth[indices]) for indices in event_indices_by_block]
        stream_count = max(map(len, centres_by_block), default=1)
        azimuths = np.full((len(self.blocks), stream_count), np.nan)
        has_class = np.zeros((len(self.blocks), len(self.classes), stream_count), bool)
        for block, (centres, indices) in enumerate(zip(centres_by_block, event_indices_by_block, strict=True)):
            azimuths[block, : len(centres)] = centres
            stream_indices = compute_azimuth_distance(events.azimuth[indices, None], centres).argmin(axis=1)
            has_class[block, events.label[indices], stream_indices] = True
        return _StreamAssignment(azimuths, has_class)


def _find_nearest_streams(streams: Floats, azimuths: Floats | float) -> Ints:
    """Return the lowest index of the nearest streams along the last axis. NaN padding is ignored."""
    return np.asarray(np.fmin(compute_azimuth_distance(streams, azimuths), 360).argmin(axis=-1))


def _compute_cluster_centres(azimuths: Floats) -> Floats:
    """Return the ascending centres of the single-linkage clusters on the circle, or 0° if `azimuths` is empty."""
    if not len(azimuths):
        return np.zeros(1)
    sorted_azimuths = np.unique(wrap_azimuth(azimuths))
    # Unwrap from the largest gap, so that a cluster may cross 180°.
    start = np.diff(sorted_azimuths, append=sorted_azimuths[0] + 360).argmax() + 1
    unwrapped_azimuths = np.append(sorted_azimuths[start:], sorted_azimuths[:start] + 360)
    clusters = np.split(unwrapped_azimuths, np.flatnonzero(np.diff(unwrapped_azimuths) > CLUSTER_DISTANCE) + 1)
    return np.sort(wrap_azimuth([cluster.mean() for cluster in clusters]))
