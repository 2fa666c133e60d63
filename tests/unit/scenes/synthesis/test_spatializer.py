import numpy as np
import pytest
from plain_rendering import render_moving_source
from receiver_cases import OPEN_ARRAY, create_receiver, measure_intensity_error, write_sofa
from scipy.signal import butter, fftconvolve, sosfilt

from seldbench.scenes.rooms import Room
from seldbench.scenes.synthesis.spatializer import Source, Spatializer, compute_position_times


def create_arc(sample_count, sample_rate, speed=40):
    times = compute_position_times(sample_count, sample_rate)
    return np.column_stack([speed * times - 30, 10 + 3 * times, 1 + 0.2 * times])


def assert_matches_plain_sum(receiver, get_response):
    """One source moves for more than a batch of hops. A static one is cut by the end of the mixture."""
    sample_rate = receiver.sample_rate
    signal = np.random.default_rng(0).standard_normal(round(1.93 * sample_rate), np.float32)
    positions, sample_count = receiver.resolve_positions(create_arc(len(signal), sample_rate)), 2 * sample_rate
    sources = [Source(123, signal, positions), Source(sample_rate, signal, positions[:1])]
    responses = [get_response(position).astype(float) / position[2] for position in positions]
    expected = np.zeros((receiver.channel_count, sample_count))
    expected[:, 123:] = render_moving_source(signal, responses, round(sample_rate / 10))[:, : sample_count - 123]
    expected[:, sample_rate:] += fftconvolve(signal[None], responses[0], axes=1)[:, :sample_rate]
    assert np.abs(Spatializer(receiver).mix(sources, sample_count) - expected).max() < 1e-5 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("audio_format", "rt60", "sample_rate", "array"),
    [
        ("foa", None, 8000, None),
        ("foa", {250: 0.3, 2000: 0.2}, 8000, None),
        ("mic", 0.8, 11_025, None),
        ("mic", None, 16_000, OPEN_ARRAY),
        ("binaural", 0.2, 16_000, None),
    ],
)
def test_mixture_matches_plain_sum(audio_format, rt60, sample_rate, array):
    receiver = create_receiver(audio_format, rt60 and Room(size=(8, 6, 3), rt60=rt60), sample_rate, array=array)
    assert_matches_plain_sum(receiver, lambda position: receiver.response(*position))


def test_measured_room_matches_plain_sum(tmp_path):
    responses = 0.01 * np.random.default_rng(0).standard_normal((2, 4, 2500)) * np.exp(-np.arange(2500) / 800)
    responses[..., 0] = [[1, -0.5, 0, 0.87], [1, 0.5, 0, 0.87]]
    path = write_sofa(tmp_path / "a.sofa", responses, [[-30, 0, 1], [30, 0, 2]], 8000)
    receiver = create_receiver("foa", Room(file=str(path), tolerance=40), 8000)
    assert_matches_plain_sum(receiver, lambda position: receiver.response(*position))


def test_intensity_vector_follows_label_at_40_degrees_per_second():
    signal = np.random.default_rng(0).standard_normal(9 * 24_000, np.float32)
    audio = Spatializer(create_receiver("foa")).mix([Source(0, signal, create_arc(len(signal), 24_000))], len(signal))
    times = (np.arange(90) + 0.5) / 10
    errors = map(measure_intensity_error, np.split(audio, 90, axis=1), 40 * times - 30, 10 + 3 * times, strict=True)
    assert max(errors) < 0.2


@pytest.mark.parametrize("audio_format", ["foa", "mic", "binaural"])
def test_moving_tone_has_no_clicks(audio_format):
    tone = np.sin(2 * np.pi * 440 * np.arange(48_000) / 24_000).astype(np.float32)
    receiver = create_receiver(audio_format, Room(size=(8, 6, 3), rt60=0.2))
    audio = Spatializer(receiver).mix([Source(0, tone, create_arc(len(tone), 24_000))], len(tone))
    high_frequencies = sosfilt(butter(8, 2000, "highpass", fs=24_000, output="sos"), audio)
    assert np.abs(high_frequencies[:, 8000:]).max() < 1e-3 * np.abs(audio).max()


def test_too_few_positions_are_rejected():
    with pytest.raises(ValueError, match="needs 1 or 4 positions; got 3"):
        Spatializer(create_receiver("foa")).mix([Source(0, np.ones(5000, np.float32), create_arc(4800, 24_000))], 9000)
