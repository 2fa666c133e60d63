"""The auditory model against values from the authors' implementation."""

import numpy as np
import pytest
from auditory_cases import assert_analysis_close, compute_match_rate

from seldbench.scenes.receivers.sofa import read_sofa
from seldbench.systems.auditory import analyse
from seldbench.systems.auditory.binaural_cues import CueModel, fit_cue_model
from seldbench.systems.auditory.features import FeatureExtractor, StartFrames


@pytest.fixture(scope="module")
def reference(shared):
    return dict(np.load(shared / "reference/frontend/frontend.npz"))


@pytest.fixture(scope="module")
def reference_cue_model(shared):
    with np.load(shared / "reference/frontend/segregation_model.npz") as arrays:
        return CueModel(arrays["beta"], arrays["cov"])


@pytest.fixture(scope="module")
def analysis(reference):
    return analyse(reference["ears"])


def test_frontend_matches_reference(analysis, reference):
    assert_analysis_close(analysis, reference["ratemap"], reference["ams"], reference["itd"], reference["ild"])


def test_masks_match_reference(analysis, reference, reference_cue_model):
    masks = reference_cue_model.compute_masks(analysis, reference["stream_azimuths"])
    assert compute_match_rate(masks, reference["masks"], 1e-3, 1e-6) > 0.999


def test_features_match_reference(analysis, reference, reference_cue_model):
    # The two complete blocks of the reference, at the frames that the authors' code uses.
    extractor = FeatureExtractor.from_analysis(analysis, StartFrames(np.array([37, 69]), np.array([9, 18])))
    assert compute_match_rate(extractor.extract_fullstream(), reference["features_fullstream"][1:], 5e-4, 1e-6) == 1
    actual = extractor.extract_segregated(reference_cue_model, np.tile(reference["stream_azimuths"], (2, 1)))
    expected = reference["features_segregated"].reshape(4, 1091)
    assert compute_match_rate(actual[:, :224], expected[:, :224], 5e-4, 1e-6) == 1
    assert compute_match_rate(actual[:, 224:993], expected[:, 224:993], 0, 5e-3) == 1
    assert compute_match_rate(actual[:, 993:], expected[:, 993:], 1e-3, 1e-5) > 0.99


@pytest.mark.parametrize(("cue_index", "min_correlation"), [(0, 0.98), (1, 0.99)], ids=["itd", "ild"])
def test_fitted_cue_model_correlates_with_reference(shared, reference_cue_model, cue_index, min_correlation):
    cue_model = fit_cue_model(read_sofa(shared / "data/hrir/KEMAR_HRTFs_lfcorr.sofa"))
    actual = cue_model.compute_means(np.arange(360))[:, cue_index]
    expected = reference_cue_model.compute_means(np.arange(360))[:, cue_index]
    assert np.corrcoef(actual.ravel(), expected.ravel())[0, 1] > min_correlation
