"""Read and augment batches in host memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...scenes.common.types import Ints, Samples
from ...scenes.receivers.channel_swaps import ChannelSwap
from .augmentation import draw_cutouts, shift_bands, swap_channels
from .configs import StageConfig
from .devices import create_host_tensor
from .feature_store import FeatureStore
from .feature_swaps import Float16Array
from .features import MelCueExtractor, MelGccExtractor


class Batch(NamedTuple):
    inputs: Tensor
    """Features of shape (examples, frames, bands, channels), not standardized."""
    targets: Tensor
    """Shape (examples * target frames, slots, 4)."""
    conditioning: Tensor | None
    """Shape (examples, frames, classes)."""
    cutouts: Tensor | None
    """The result of `draw_cutouts`."""


@dataclass(frozen=True)
class TrainingData:
    """The inputs and targets of the training or the validation clips of one stage."""

    stage: StageConfig
    store: FeatureStore
    conditioning: Samples | None = None
    """The detector's class probabilities, of shape (frames, classes)."""
    swaps: tuple[ChannelSwap, ...] = ()
    """The channel swaps that the audio allows."""

    def sample_batch(self, rng: np.random.Generator, device: torch.device) -> Batch:
        """Return random chunks with the stage's augmentations, for a later copy to `device`."""
        config = self.stage.training
        chunk_starts = self.store.sample_chunk_starts(rng, config.batch_size, config.chunk_frames, config.target_stride)
        chunks, targets = self._read_examples(chunk_starts)
        if config.channel_swap:
            swaps = [self.swaps[index] for index in rng.integers(len(self.swaps), size=len(chunks))]
            swap_channels(chunks, targets, self.stage.extractor, swaps)
        if config.max_band_shift:
            extractor = self.stage.extractor
            assert isinstance(extractor, MelCueExtractor | MelGccExtractor)
            shift_bands(chunks, extractor.count_shiftable_channels(chunks.shape[3]), config.max_band_shift, rng)
        batch = self._create_batch(chunk_starts, chunks, targets, device)
        if not config.cutout:
            return batch
        cutouts = draw_cutouts(config.batch_size, config.chunk_frames, chunks.shape[2], rng)
        return batch._replace(cutouts=create_host_tensor(cutouts, device))

    def iter_consecutive_batches(self, device: torch.device) -> Iterator[Batch]:
        """Yield the consecutive chunks of all clips, without augmentation."""
        config = self.stage.training
        all_starts = self.store.list_chunk_starts(config.chunk_frames)
        for index in range(0, len(all_starts), config.batch_size):
            chunk_starts = all_starts[index : index + config.batch_size]
            yield self._create_batch(chunk_starts, *self._read_examples(chunk_starts), device)

    def _read_examples(self, chunk_starts: Ints) -> tuple[Float16Array, Samples]:
        config = self.stage.training
        target_offsets = np.arange(config.target_stride // 2, config.chunk_frames, config.target_stride)
        targets = self.store.targets.take(chunk_starts[:, None] + target_offsets, axis=0)
        return self.store.read_chunks(chunk_starts, config.chunk_frames), targets

    def _create_batch(self, chunk_starts: Ints, chunks: Float16Array, targets: Samples, device: torch.device) -> Batch:
        conditioning = None
        if self.conditioning is not None:
            frames = chunk_starts[:, None] + np.arange(chunks.shape[1])
            conditioning = create_host_tensor(self.conditioning[frames], device)
        frame_targets = targets.reshape(-1, *targets.shape[2:])
        return Batch(create_host_tensor(chunks, device), create_host_tensor(frame_targets, device), conditioning, None)
