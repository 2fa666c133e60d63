import numpy as np
import pytest
from pydantic import ValidationError
from pyroomacoustics.experimental import measure_rt60
from receiver_cases import OPEN_ARRAY, create_receiver, measure_itd
from scipy.signal import butter, sosfilt

from seldbench.scenes.common.errors import ConfigError
from seldbench.scenes.receivers.hrtf import HrirSet
from seldbench.scenes.receivers.path_kernels import find_image_sources
from seldbench.scenes.rooms import Room, ShoeboxRoom
from seldbench.scenes.synthesis.spatializer import Source, Spatializer

FORMATS = [("foa", None), ("mic", None), ("mic", OPEN_ARRAY), ("stereo", None), ("binaural", None)]


def render_impulse(receiver, position, duration):
    source = Source(0, np.ones(1, np.float32), np.array([position], float))
    return Spatializer(receiver).mix([source], round(duration * receiver.sample_rate))


def test_image_sources_match_pyroomacoustics():
    room, source = ShoeboxRoom.from_dimensions((5, 4, 2.7), 0.4, (1, 2.3, 1.2)), np.array([1.3, -0.7, 0.4])
    expected_points, amplitudes = room.compute_image_sources(source)
    _, points, orders = find_image_sources(source[None], np.array(room.size, float), np.array(room.position), 17.15)
    nearest = np.linalg.norm(points[:, None] - expected_points.T, axis=2).argmin(axis=1)
    assert len(set(nearest)) == len(points) == len(amplitudes) - 1
    assert np.abs(points - expected_points.T[nearest]).max() < 1e-4
    assert np.allclose(room.compute_reflection_coefficients() ** orders, amplitudes[nearest], rtol=1e-4)


@pytest.mark.parametrize(("audio_format", "array"), FORMATS)
def test_reflection_arrives_from_its_own_direction(audio_format, array):
    """The source is 3 m ahead and the left wall 2 m away, so the first image is 3 m ahead and 4 m to the left."""
    room = Room(size=(40, 40, 40), rt60=4, position=(20, 38, 20))
    free_field = create_receiver(audio_format, array=array)
    (response,) = create_receiver(audio_format, room, array=array).compute_early_responses(np.array([[0.0, 0, 3]]))
    direct, reflection = free_field.response(0, 0, 3), free_field.response(53.13, 0, 5)
    response[:, : direct.shape[1]] -= direct
    delay = round(2 / 343 * 24_000)
    expected = 0.6 * np.exp(-0.161 * 64_000 / (9600 * 4)) ** 0.5 * reflection  # Eyring
    assert np.abs(response[:, :delay]).max() < 1e-6
    assert np.abs(response[:, delay : delay + reflection.shape[1]] - expected).max() < 0.01


@pytest.mark.parametrize(("audio_format", "array"), FORMATS)
@pytest.mark.parametrize(("size", "rt60"), [((4, 3, 2.5), 0.2), ((8, 6, 3), 0.4), ((18, 12, 7), 1.2)])
def test_measured_rt60_is_within_ten_percent(audio_format, array, size, rt60):
    receiver = create_receiver(audio_format, Room(size=size, rt60=rt60), array=array)
    for azimuth in (0, 130):
        response = render_impulse(receiver, (azimuth, 10, 1.2), 1.2 * rt60)
        assert measure_rt60(response[0], 24_000, 30) == pytest.approx(rt60, rel=0.1)


@pytest.mark.parametrize("audio_format", ["foa", "mic"])
def test_rt60_varies_by_band(audio_format):
    rt60s = {500: 0.9, 1000: 0.7, 2000: 0.5, 4000: 0.35, 8000: 0.25}
    response = render_impulse(create_receiver(audio_format, Room(size=(8, 6, 3), rt60=rt60s)), (30, 0, 2), 1)[0]
    for frequency, rt60 in rt60s.items():
        band = sosfilt(butter(6, [frequency / 1.25, frequency * 1.25], "bandpass", fs=24_000, output="sos"), response)
        assert measure_rt60(band, 24_000, 30) == pytest.approx(rt60, rel=0.1)


def test_equal_bands_give_the_early_response_of_one_rt60():
    flat, banded = (
        create_receiver("mic", Room(size=(8, 6, 3), rt60=rt60)).compute_early_responses(np.array([[30.0, 0, 2]]))
        for rt60 in (0.4, {250: 0.4, 4000: 0.4})
    )
    assert np.abs(banded[..., : flat.shape[2]] - flat).max() < 1e-5


@pytest.mark.parametrize(("audio_format", "array"), FORMATS)
def test_distance_lowers_direct_sound_but_not_reverberation(audio_format, array):
    free_field = create_receiver(audio_format, array=array)
    receiver = create_receiver(audio_format, Room(size=(12, 9, 5), rt60=1), array=array)
    for distance in (1, 3):
        direct = render_impulse(free_field, (20, 0, distance), 1)
        reverberation = render_impulse(receiver, (20, 0, distance), 1) - direct
        assert np.linalg.norm(direct) == pytest.approx(np.linalg.norm(free_field.response(20)) / distance, rel=0.05)
        ratio = np.linalg.norm(direct[receiver.level_channels]) / np.linalg.norm(reverberation[receiver.level_channels])
        critical_distance = 0.057 * (12 * 9 * 5) ** 0.5  # Sabine
        assert 20 * np.log10(ratio) == pytest.approx(20 * np.log10(critical_distance / distance), abs=2)


def test_binaural_room_keeps_time_difference_of_direct_sound():
    response = create_receiver("binaural", Room(size=(9, 8, 5), rt60=0.4, position=(4, 4, 2.5))).response(60, 20, 1)
    expected = measure_itd(create_receiver("binaural").response(60, 20)[:, :150], 24_000)
    assert measure_itd(response[:, :150], 24_000) == pytest.approx(expected, abs=2)


def test_path_that_leaves_room_is_reported():
    receiver = create_receiver("mic", Room(size=(8, 4, 3), rt60=0.3))
    positions = np.array([[0, 0, 3], [30, 0, 3], [60, 0, 3], [90, 0, np.nan]])
    assert receiver.supports_positions(positions).tolist() == [True, True, False, True]
    index, message = receiver.find_trajectory_error(positions)
    assert index == 2
    assert message.startswith("a source at azimuth 60, elevation 0 and 3 m is outside a simulated room of 8 x 4 x 3 m")


def test_microphone_that_does_not_fit_room_is_rejected():
    with pytest.raises(ConfigError, match=r"microphone at \[0.0, 0.12, 0.03\] m is outside"):
        create_receiver("mic", Room(size=(4, 4, 3), rt60=0.3, position=(2, 3.9, 1)), array=OPEN_ARRAY)
    responses = np.zeros((1, 2, 900), np.float32)
    responses[..., [0, 800]] = [1, 0.5]
    with pytest.raises(ConfigError, match="already include a room"):
        create_receiver("binaural", Room(size=(4, 4, 3), rt60=0.3), head=HrirSet("hall", "0", np.zeros(1), responses))


@pytest.mark.parametrize(("rt60", "message"), [([0.3, 0.2], "seconds by frequency"), ({500: 20}, r"rt60\.500\n.*10")])
def test_invalid_rt60_is_rejected(rt60, message):
    with pytest.raises(ValidationError, match=message):
        Room(size=(4, 4, 3), rt60=rt60)
