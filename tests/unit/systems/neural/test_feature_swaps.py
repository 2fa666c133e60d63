"""A channel swap of features equals the features of the swapped audio."""

from dataclasses import replace

import numpy as np
import pytest
from neural_cases import create_clip

from seldbench.scenes.receivers.channel_swaps import list_channel_swaps
from seldbench.systems.neural.augmentation import swap_channels
from seldbench.systems.neural.features import DcaseExtractor, HistogramExtractor, MagnitudePhaseExtractor
from seldbench.systems.neural.recipes import SIZES

MEL_CUES = SIZES["small-v2"].joint.extractor
MEL_GCC = SIZES["published"].joint.extractor


@pytest.mark.parametrize(
    ("extractor", "audio_format"),
    [
        *(
            (extractor, name)
            for extractor in (MEL_CUES, MEL_GCC, DcaseExtractor())
            for name in ("foa", "mic", "stereo")
        ),
        (DcaseExtractor("salsa-lite"), "mic"),
        (DcaseExtractor("none"), "stereo"),
        (MagnitudePhaseExtractor(), "foa"),
        (HistogramExtractor(16_000), "foa"),
    ],
)
def test_swapped_features_match_features_of_swapped_audio(extractor, audio_format):
    clip = create_clip([(0.05, 0.2, 0, 32, 21)], 0.2, audio_format)
    features = extractor.compute_features(clip).astype(np.float16)
    for swap in list_channel_swaps(audio_format):
        actual = features.copy()
        extractor.swap_channels(actual, swap)
        expected = extractor.compute_features(replace(clip, audio=swap.transform_audio(clip.audio)))
        # Band 0 has the lag that a reversed pair lacks. A few phases of ±π may wrap the other way.
        is_close = np.isclose(actual, expected, rtol=2e-3, atol=5e-3)[1:-1, 1:]
        assert is_close.mean() >= 0.999


def test_targets_follow_swap_of_their_example():
    swaps = list_channel_swaps("foa")
    targets = np.tile(np.float32([1, 90, 20, 2.5]), (len(swaps), 1, 1, 1))
    swap_channels(np.zeros((len(swaps), 1, 4, 7), np.float16), targets, MEL_CUES, swaps)
    for (label, azimuth, elevation, distance), swap in zip(targets[:, 0, 0], swaps, strict=True):
        expected_azimuth, expected_elevation = swap.transform_directions(90, 20)
        assert (label, azimuth % 360, elevation, distance) == (1, expected_azimuth % 360, expected_elevation, 2.5)
        assert -180 <= azimuth < 180
