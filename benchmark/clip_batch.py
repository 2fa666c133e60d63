"""The batch that a PyTorch `DataLoader` makes of clips by default."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from ..scenes.clip import TrainingClip
from ..scenes.common.errors import DataError

if TYPE_CHECKING:
    from torch import Tensor


class ClipBatch(NamedTuple):
    """Clips of one sample rate, padded with zeros to the longest."""

    audio: Tensor
    """float32 of the shape (batch, samples, channels)."""
    sample_counts: Tensor
    """The length of each clip before padding."""
    events: list[pd.DataFrame]
    """The reference events of each clip."""
    sample_rate: int


def collate_clips(clips: Sequence[TrainingClip], **_: Any) -> ClipBatch:
    """Return the batch of `clips`. Its audio is a tensor, which leaves a worker through shared memory."""
    import torch

    sample_rates = sorted({clip.sample_rate for clip in clips})
    if len(sample_rates) > 1:
        raise DataError(f"a batch must have one sample rate; got {sample_rates} Hz. Pass sample_rate to load_dataset")
    audio = torch.nn.utils.rnn.pad_sequence([torch.from_numpy(clip.audio) for clip in clips], batch_first=True)
    sample_counts = torch.tensor([len(clip.audio) for clip in clips])
    return ClipBatch(audio, sample_counts, [clip.events for clip in clips], sample_rates[0])
