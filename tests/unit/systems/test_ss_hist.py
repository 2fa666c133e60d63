"""SS-hist on synthetic sources of known direction."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soxr
from plain_spatial import N3D_GAINS, encode_plane_wave, generate_noise
from scipy.signal import butter, sosfilt
from spatial_cases import SAMPLE_RATE, get_default_head, render_binaural, wrap_audio

from seldbench.scenes.clip import TrainingClip
from seldbench.scenes.common.errors import DataError
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth
from seldbench.systems.ss_hist import SsHist

PASSBANDS_HZ = [(300, 1200), (4000, 7000)]


class ClipList(list):
    seed = 0
    validation = ()


def create_scene(events, head=None, seed=0, sample_rate=SAMPLE_RATE):
    """Return 3 s of low-level noise. Each event (onset, offset, azimuth, elevation) is noise in its own band."""
    audio = 0.01 * generate_noise(3 * SAMPLE_RATE, 2 if head else 4, seed) / (1 if head else N3D_GAINS)
    for (onset, offset, azimuth, elevation), passband in zip(events, PASSBANDS_HZ, strict=False):
        bandpass = butter(8, passband, "band", fs=SAMPLE_RATE, output="sos")
        sound = sosfilt(bandpass, generate_noise(len(audio), seed=seed + 1), axis=0)
        sound[: round(onset * SAMPLE_RATE)] = 0
        sound[round(offset * SAMPLE_RATE) :] = 0
        audio += render_binaural(head, azimuth, sound) if head else sound * encode_plane_wave(azimuth, elevation)
    if sample_rate != SAMPLE_RATE:
        audio = soxr.resample(audio, SAMPLE_RATE, sample_rate)
    onsets, offsets, azimuths, elevations = np.reshape(events, (-1, 4)).T
    truth = AnnotatedTruth(("a",), EventTable.from_columns(onsets, offsets, 0, azimuths, elevations), np.zeros((0, 2)))
    return TrainingClip(**vars(wrap_audio(audio, sample_rate, head)), truth=truth, fold=0, seed=0)


def list_active_directions(events, time):
    active = events[(events.onset <= time) & (time < events.offset)]
    return sorted(zip(active.azimuth, active.elevation, strict=True))


@pytest.mark.parametrize("sample_rate", [16_000, 24_000])
@pytest.mark.parametrize("audio_format", ["foa", "binaural"])
def test_overlapping_sources_are_localized(audio_format, sample_rate, tmp_path):
    head = get_default_head() if audio_format == "binaural" else None
    elevation = 0 if head else 30
    trained = SsHist()
    trained.fit(
        ClipList(
            create_scene([(0.3, 2, 10 * seed, 0), (1, 2.6, -20 * seed, elevation)], head, seed, sample_rate)
            for seed in range(2, 7)
        )
    )
    trained.save(tmp_path)
    loaded = SsHist()
    loaded.load(tmp_path)

    first, second = (-60, -elevation), (170, elevation)
    clip = create_scene([(0.5, 1.8, *first), (1.2, 3, *second)], head, sample_rate=sample_rate)
    events = loaded.predict(clip)
    pd.testing.assert_frame_equal(events, trained.predict(clip))
    assert list(events) == ["onset", "offset", "azimuth", "elevation", "score"]
    actual = [list_active_directions(events, time) for time in (0.3, 0.8, 1.5, 2.95)]
    assert actual == [[], [first], [first, second], [second]]
    assert loaded.predict(replace(clip, audio=0 * clip.audio)).empty
    assert loaded.predict(replace(clip, audio=clip.audio[:0])).empty


def test_fit_prefers_validation_clips():
    system = SsHist()
    clips = ClipList([create_scene([(0.5, 2.5, 30, 0), (1, 2, -90, 0)])])
    system.fit(clips)
    assert len(system.thresholds) == 2

    clips.validation = ClipList([create_scene([(0.5, 2.5, 30, 0)])])
    system.fit(clips)
    assert len(system.thresholds) == 1

    clips.validation = ClipList([create_scene([])])
    system.fit(clips)
    assert system.predict(clips[0]).empty


def test_fit_rejects_empty_clip_list():
    with pytest.raises(DataError, match="at least one training or validation clip"):
        SsHist().fit(ClipList())
