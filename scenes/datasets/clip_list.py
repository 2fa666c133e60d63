"""The dataset of clips that come with their own events: recordings and soundscapes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import is_
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..clip import DatasetInfo, LabeledClip, Rendering
from ..common.hashing import compute_fingerprint
from ..common.types import Samples
from ..dcase.formats import AnnotationFormat, parse_clip_factors
from ..dcase.reader import Annotations, read_annotations
from ..events import EventTable
from ..ground_truth import AnnotatedTruth
from ..metadata import create_clip_metadata
from ..references import Reference
from .base import AudioSharing, split_into_shards


class ClipSource(Protocol):
    """One recording or soundscape."""

    @property
    def name(self) -> str: ...

    @property
    def fold(self) -> int: ...

    @property
    def seconds(self) -> float: ...

    @property
    def fingerprint(self) -> str:
        """A digest of the audio and the events."""

    @property
    def annotation(self) -> Path | None:
        """The path of its annotation file, if it has one."""

    def load_events(self) -> EventTable: ...

    def load_audio(self) -> tuple[Samples, int]:
        """Return samples x channels, and the sample rate."""


@dataclass(frozen=True, eq=False)
class ClipListDataset:
    """A `Dataset` in which clip `i` is `sources[i]`."""

    info: DatasetInfo
    sources: tuple[ClipSource, ...]
    seed: int
    annotation_format: AnnotationFormat | None = None
    """The format in which its labels are scored. None if it has no labels."""
    audio_sharing: AudioSharing = "opt-in"
    validation: ClipListDataset | None = None
    file_suffix: str = ""
    """Follows the clips' names in their file names, so that files of a condition differ from those of the baseline."""
    remix_source: Callable[[Any, int], ClipSource] | None = None
    """Returns one of `sources` as it is in an epoch. None for recordings."""

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def duration(self) -> float:
        return sum(source.seconds for source in self.sources)

    @cached_property
    def fingerprint(self) -> str:
        info = self.info
        sources = [(source.name, source.fingerprint) for source in self.sources]
        validation = self.validation.fingerprint if self.validation else None
        return compute_fingerprint(info.classes, info.format, info.edition, sources, self.seed, validation)

    @property
    def clip_ids(self) -> list[str]:
        return [source.name for source in self.sources]

    @cached_property
    def annotations(self) -> Annotations | None:
        """The labels of all clips, frame by frame. `sources` must be sorted by name."""
        return _read_labels(self.sources, self.annotation_format) if self.annotation_format else None

    @property
    def metadata(self) -> pd.DataFrame:
        factors = self.annotations.compute_factors() if self.annotations else parse_clip_factors(self.clip_ids)
        table = create_clip_metadata(self.clip_ids, factors, [source.seconds for source in self.sources])
        return table.assign(fold=[source.fold for source in self.sources])

    @cached_property
    def shards(self) -> list[range]:
        return split_into_shards(len(self), self.duration)

    def load_clip(self, index: int) -> LabeledClip:
        source = self.sources[index]
        audio, sample_rate = source.load_audio()
        audio.flags.writeable = False
        truth = AnnotatedTruth(self.info.classes, source.load_events(), len(audio) / sample_rate)
        key = compute_fingerprint(source.name, source.fingerprint)
        rendering = Rendering(audio, truth, int(compute_fingerprint(key, self.seed), 16), sample_rate)
        return LabeledClip(
            index, f"clip_{key[:16]}", source.name + self.file_suffix, source.name, source.fold, rendering
        )

    def iter_clips(self, shard: range) -> Iterator[LabeledClip]:
        return (self.load_clip(self._shuffled_indices[position]) for position in shard)

    def create_reference(self, clip: LabeledClip) -> Reference:
        reference = Reference(clip.rendering.truth, clip.rendering.seed)
        if not self.annotation_format:
            return reference
        frames = _read_labels([self.sources[clip.clip_index]], self.annotation_format).rows
        return replace(reference, frames=frames, frames_edition=self.annotation_format.year)

    def select_clip(self, index: int) -> ClipListDataset:
        return replace(self, sources=(self.sources[index],))

    def with_epoch(self, epoch: int) -> ClipListDataset:
        if not self.remix_source:
            return self
        sources = tuple(self.remix_source(source, epoch) for source in self.sources)
        return self if all(map(is_, sources, self.sources, strict=True)) else replace(self, sources=sources)

    @cached_property
    def _shuffled_indices(self) -> list[int]:
        """The order of the names would reveal a clip's room and overlap."""
        return list(np.random.default_rng(int(self.fingerprint, 16)).permutation(len(self)).tolist())


def _read_labels(sources: Sequence[ClipSource], annotation_format: AnnotationFormat) -> Annotations:
    files = {source.name: source.annotation for source in sources if source.annotation}
    tables = files or {source.name: source.load_events().to_dataframe(annotation_format.classes) for source in sources}
    return read_annotations(tables, annotation_format, "reference")
