"""Short synthetic clips of band-limited noise, and an in-memory implementation of `TrainingClips`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.signal import butter, sosfilt

from seldbench.scenes.blocks import compute_block_times
from seldbench.scenes.clip import CHANNEL_COUNTS, TrainingClip
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth

CLASSES = ("low", "high")
PASSBANDS_HZ = ((300, 1500), (3000, 6000))
EMPTY_SLOT = [-1.0, 0, 0, 0]


def create_clip(events, seconds=2.4, format="foa", head=None, sample_rate=16_000):
    """Return a training clip. Each of `events` is (onset, offset, class index, azimuth, elevation)."""
    rng = np.random.default_rng(len(events))
    audio = rng.normal(0, 0.003, (int(seconds * sample_rate), CHANNEL_COUNTS[format]))
    for onset, offset, label, azimuth, elevation in events:
        start, stop = int(onset * sample_rate), int(offset * sample_rate)
        bandpass = butter(4, PASSBANDS_HZ[label], "band", fs=sample_rate, output="sos")
        sound = sosfilt(bandpass, rng.normal(size=stop - start))
        if head:
            channels = [np.convolve(sound, response)[: len(sound)] for response in head.response(azimuth)]
            audio[start:stop] += np.column_stack(channels)
        else:
            phi, theta = np.radians([azimuth, elevation])
            gains = [1, np.sin(phi) * np.cos(theta), np.sin(theta), np.cos(phi) * np.cos(theta)]
            audio[start:stop] += np.outer(sound, gains[: CHANNEL_COUNTS[format]])
    blocks = compute_block_times(seconds)
    return TrainingClip(
        classes=CLASSES,
        format=format,
        head=head,
        name="clip",
        audio=audio.astype(np.float32),
        sample_rate=sample_rate,
        blocks=blocks,
        truth=AnnotatedTruth(CLASSES, EventTable.from_columns(*np.reshape(events, (-1, 5)).T), blocks),
        fold=1,
        seed=0,
    )


@dataclass
class InMemoryClips:
    """The members of `TrainingClips` that the networks use."""

    clips: list
    directory: Path
    validation_clips: list = field(default_factory=list)
    seed: int = 0
    clips_by_epoch: Callable | None = None
    classes = CLASSES

    @property
    def format(self):
        return self.clips[0].format

    @property
    def validation(self):
        return replace(self, clips=self.validation_clips, validation_clips=[])

    @property
    def checkpoints(self):
        return self.directory / "checkpoints"

    @property
    def scratch(self):
        return self.directory / "scratch"

    def __len__(self):
        return len(self.clips)

    def __getitem__(self, index):
        return self.clips[index]

    def with_epoch(self, epoch):
        return replace(self, clips=self.clips_by_epoch(epoch)) if self.clips_by_epoch and epoch else self

    def map(self, function, items):
        return [function(item) for item in items]
