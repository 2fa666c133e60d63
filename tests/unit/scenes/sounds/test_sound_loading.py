"""Reading one sound, and detecting its events."""

import numpy as np
import pytest
import soundfile
from sound_files import write_two_tones

from seldbench.scenes.sounds.loading import detect_events, read_sound


def test_loudest_channel_is_read_without_dc_offset(tmp_path):
    times = np.arange(44100) / 44100
    channels = [0.1 * np.sin(2 * np.pi * 300 * times), 0.2 + 0.5 * np.sin(2 * np.pi * 1000 * times)]
    soundfile.write(tmp_path / "a.wav", np.column_stack(channels), 44100)
    assert np.abs(np.fft.rfft(read_sound(tmp_path / "a.wav")[0])).argsort()[-1] == 1000
    assert abs(read_sound(tmp_path / "a.wav")[0].mean()) < 1e-4


@pytest.mark.parametrize(("frequency", "expected"), [(7800, 0), (8200, 0.7), (11000, 0.7)])
def test_out_of_band_fraction_of_two_tones(tmp_path, frequency, expected):
    write_two_tones(tmp_path / "a.wav", frequency, 0.7)
    assert read_sound(tmp_path / "a.wav")[1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("sample_rate", [8000, 16000, 22050, 44100])
def test_event_detection_merges_short_gaps_and_ignores_low_levels(sample_rate):
    gains = np.repeat([0, 1, 0, 1, 0.01, 0.2, 0], np.array([5, 3, 2, 2, 6, 2, 4]) * sample_rate // 10)
    signal = (gains * np.sin(np.arange(len(gains))) + 0.2).astype(np.float32)
    events = detect_events(signal, "dog", sample_rate)[:2]
    times = [time for onset, offset, _ in events for time in (onset, offset)]
    # A frame extends up to one hop past each edge. At 22,050 Hz the edges also lie between hops.
    assert times == pytest.approx([0.5, 1.2, 1.8, 2.0], abs=0.02 if sample_rate % 100 else 0.011)
