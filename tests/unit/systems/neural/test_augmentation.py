"""Cutout and band shifting."""

import numpy as np
import pytest
import torch

from seldbench.systems.neural.augmentation import apply_cutouts, draw_cutouts, shift_bands
from seldbench.systems.neural.features import MelCueExtractor, MelGccExtractor


def test_cutout_fills_one_rectangle_in_half_of_examples():
    original = torch.rand(200, 40, 30, 2, generator=torch.Generator().manual_seed(0))
    augmented = original.clone()
    apply_cutouts(augmented, torch.from_numpy(draw_cutouts(200, 40, 30, np.random.default_rng(0))))
    changed = [(example, mask) for example, mask in zip(augmented, augmented != original, strict=True) if mask.any()]
    assert 80 < len(changed) < 120
    for example, mask in changed:
        band_count = mask.any(2).any(0).sum()
        frame_count = mask.any(2).any(1).sum()
        assert len(example[mask].unique()) == 1
        assert mask.sum() == 2 * band_count * frame_count
        assert 0.01 < mask.float().mean() <= 0.3


@pytest.mark.parametrize(
    ("extractor_type", "channel_count", "mel_channel_count"),
    [
        (MelGccExtractor, 3, 2),
        (MelGccExtractor, 10, 4),
        (MelCueExtractor, 5, 2),
        (MelCueExtractor, 16, 4),
        (MelCueExtractor, 7, 7),
    ],
)
def test_shift_is_equal_for_mel_and_intensity_channels_and_zero_for_other_cues(
    extractor_type, channel_count, mel_channel_count
):
    chunks = np.tile(np.arange(4, dtype=np.float16)[:, None], (30, 2, 1, channel_count))
    shift_bands(chunks, extractor_type.count_shiftable_channels(channel_count), 1, np.random.default_rng(0))
    assert {tuple(chunk[0, :, 0]) for chunk in chunks} == {(0, 0, 1, 2), (0, 1, 2, 3), (1, 2, 3, 3)}
    assert (chunks[..., :mel_channel_count] == chunks[:, :1, :, :1]).all()
    assert (chunks[..., mel_channel_count:] == np.arange(4)[:, None]).all()
