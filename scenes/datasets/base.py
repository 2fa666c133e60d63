"""The protocol that every dataset meets."""

from collections.abc import Iterator
from typing import Literal, Protocol

import numpy as np
import pandas as pd

from ..clip import DatasetInfo, LabeledClip
from ..references import Reference

TARGET_SHARD_COUNT = 200
SHARD_DURATION_RANGE = (400, 8000)
"""Seconds of audio in one shard: enough to outweigh a task's overhead, and little enough to lose in a crash."""

AudioSharing = Literal["allowed", "opt-in", "forbidden"]
"""Whether a report may embed a dataset's audio: always, only with `share_audio`, or never."""


class Dataset(Protocol):
    """The clips of one split. Each is rendered or read on demand, and is a pure function of its index."""

    @property
    def info(self) -> DatasetInfo: ...

    @property
    def seed(self) -> int: ...

    @property
    def duration(self) -> float:
        """The total duration in seconds."""

    @property
    def fingerprint(self) -> str:
        """A digest of the audio and the labels. It is also a random seed, so its inputs must never change."""

    @property
    def clip_ids(self) -> list[str]:
        """The `clip` column of `metadata`, which is cheaper to compute alone. Conditions do not change it."""

    @property
    def metadata(self) -> pd.DataFrame:
        """One row per clip, with the columns that `scenes.metadata` describes."""

    @property
    def audio_sharing(self) -> AudioSharing: ...

    @property
    def validation(self) -> Dataset | None:
        """A training set's clips for threshold selection and early stopping, if it has any."""

    @property
    def shards(self) -> list[range]:
        """The units of work, which are the same for any number of workers."""

    def __len__(self) -> int: ...

    def load_clip(self, index: int) -> LabeledClip: ...

    def iter_clips(self, shard: range) -> Iterator[LabeledClip]:
        """Yield the clips of one of `shards`, in a fixed order that reveals no label."""

    def create_reference(self, clip: LabeledClip) -> Reference:
        """Return what scoring needs of one of its clips."""

    def select_clip(self, index: int) -> Dataset:
        """Return a dataset of that clip alone."""

    def with_epoch(self, epoch: int) -> Dataset:
        """Return new mixtures of the same sounds, with the same clip ids, durations and `validation` set.

        The result depends only on `epoch`. Epoch 0 is the original dataset, and recordings never change.
        """


def split_into_shards(item_count: int, duration: float) -> list[range]:
    """Divide `item_count` items, which together last `duration` seconds, into consecutive ranges."""
    if not item_count:
        return []
    size = max(1, round(item_count * np.clip(duration / TARGET_SHARD_COUNT, *SHARD_DURATION_RANGE) / duration))
    return [range(start, min(start + size, item_count)) for start in range(0, item_count, size)]
