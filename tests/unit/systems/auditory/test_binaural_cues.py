import numpy as np
import pytest

from seldbench.systems.auditory import analyse
from seldbench.systems.auditory.binaural_cues import fit_cue_model


def test_left_source_has_negative_cues_and_dominates_its_mask(mixer):
    sound = next(sound for sound in mixer.bank.sounds if sound.label == "crackle")
    analysis = analyse(mixer.render_sources([50], sound).mix([]).audio[8000:24000])
    assert np.median(analysis.itd[:, 4:10]) < -3e-4
    assert np.median(analysis.ild[:, 20:]) < -5
    masks = fit_cue_model(mixer.receiver, False).compute_masks(analysis, [-50, 50])
    assert masks[..., 1].mean() > 0.9
    assert masks.sum(axis=2) == pytest.approx(1, abs=1e-5)


def test_only_full_series_distinguishes_front_from_back(mixer):
    front_ild, back_ild = fit_cue_model(mixer.receiver, False).compute_means([40, 140])[:, 1]
    assert front_ild == pytest.approx(back_ild, abs=1e-3)
    front_ild, back_ild = fit_cue_model(mixer.receiver, True).compute_means([40, 140])[:, 1]
    assert np.abs(front_ild - back_ild).max() > 2
