"""The loaded clips of a catalogue of whole clips, before they are split into training and test sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...scenes.clip import DatasetInfo
from ...scenes.datasets.base import AudioSharing
from ...scenes.datasets.clip_list import ClipListDataset, ClipSource
from ...scenes.datasets.splits import FoldSplit
from .conditions import AudioTransforms


@dataclass(frozen=True, kw_only=True)
class ClipCollection:
    """Recordings or soundscapes, and everything in which the two differ."""

    info: DatasetInfo
    clips: Sequence[ClipSource]
    fold_splits: Sequence[FoldSplit]
    """The selected ones, with any additional training folds that the data has."""
    description: str
    transforms: AudioTransforms[ClipListDataset]
    is_rendered: bool
    """Whether seldbench rendered the audio, now or into the files that are read."""
    is_resynthesis: bool
    audio_sharing: AudioSharing = "opt-in"
    has_edition_durations: bool = False
    """Whether the clips are scored as if they had the fixed duration of the edition's own."""
    has_evaluation_fold: bool = True
    """Whether fold 0 is an evaluation set, for which submissions are written."""
    describe_clips: Callable[[pd.DataFrame], pd.DataFrame] = lambda metadata: metadata
    """Adds the factors and resampling units that an index gives to the metadata of test clips."""
    unlabelled_names: frozenset[str] = frozenset()
    notes: Sequence[str] = ()
    """Differences from the published dataset."""
    prepare_for_training: Callable[[ClipSource], ClipSource] = lambda clip: clip
    """Returns a clip as a training or validation set contains it."""
    remix_source: Callable[[Any, int], ClipSource] | None = None
    """Returns a training clip as it is in an epoch. None for recordings."""
    validate_split: Callable[[ClipListDataset, ClipListDataset, FoldSplit], None] = lambda *_: None
    """Raises InputError if the training set shares audio with the test set."""
