import numpy as np
import plain_auditory
import pytest
from auditory_cases import compute_match_rate, render_three_sources

from seldbench.systems.auditory import analyse
from seldbench.systems.auditory.binaural_cues import fit_cue_model
from seldbench.systems.auditory.features import FeatureExtractor, StartFrames, compute_start_frames


def test_features_match_plain_implementation(mixer):
    scene = render_three_sources(mixer)
    cue_model = fit_cue_model(mixer.receiver, False)
    blocks = scene.truth.blocks
    analysis = analyse(scene.audio)
    extractor = FeatureExtractor.from_analysis(analysis, compute_start_frames(analysis, blocks))
    # The blocks have 1, 2 and 3 streams in turn.
    streams = np.where(np.arange(3) <= np.arange(len(blocks))[:, None] % 3, [-45.0, 30, 90], np.nan)

    float64_analysis = [array.astype(float) for array in vars(analysis).values()]
    expected = [
        plain_auditory.compute_block_features(float64_analysis, block, cue_model, azimuths[np.isfinite(azimuths)])
        for block, azimuths in zip(blocks, streams, strict=True)
    ]
    expected_fullstream = np.array([vector for vector, _ in expected])
    expected_segregated = np.concatenate([vectors for _, vectors in expected])
    assert compute_match_rate(extractor.extract_fullstream(), expected_fullstream, 1e-3, 1e-5) > 0.998
    assert compute_match_rate(extractor.extract_segregated(cue_model, streams), expected_segregated, 1e-3, 1e-5) > 0.998


def test_frames_are_centered_on_blocks():
    ears = np.zeros((48000, 2))
    ears[16000:24000] = np.random.default_rng(0).normal(size=(8000, 2))
    analysis = analyse(ears)
    start_frames = compute_start_frames(analysis, np.array([[0.5, 1], [1, 1.5], [1.5, 2]]))
    active_counts = [(analysis.ratemap[start : start + 50, 25, 0] > 1e-4).sum() for start in start_frames.ratemap]
    assert active_counts[0] <= 5
    assert active_counts[1] == 50
    assert active_counts[2] <= 5


def test_extractor_rejects_block_outside_signal():
    with pytest.raises(ValueError, match="ratemap must be from 0 to 49; got 60"):
        FeatureExtractor.from_analysis(analyse(np.zeros((16000, 2))), StartFrames(np.array([60]), np.array([0])))
