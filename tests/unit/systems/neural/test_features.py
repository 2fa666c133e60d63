"""The networks' feature extractors."""

from dataclasses import replace
from math import pi

import numpy as np
import pytest
from neural_cases import create_clip

from seldbench.systems.neural.features import MagnitudePhaseExtractor


def test_official_features_contain_magnitude_and_phase_of_tone():
    tone = np.cos(2 * np.pi * 100 / 2048 * np.arange(4800))
    clip = replace(create_clip([]), audio=np.column_stack([tone, -2 * tone]))
    features = MagnitudePhaseExtractor().compute_features(clip)
    assert features.shape == (6, 1024, 4)
    assert features[0, :, 0].argmax() == 99
    assert np.abs(features[0, 99]) == pytest.approx([480, 960, 0, pi], rel=0.002, abs=0.001)
