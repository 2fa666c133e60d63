import pickle
from pathlib import Path

import numpy as np
import pytest
import soundfile
from foa_directions import SPHERE_DIRECTIONS, compute_angle, estimate_direction
from pyroomacoustics.experimental import measure_rt60

from seldbench.scenes.common.errors import InputError
from seldbench.scenes.common.yaml_config import YamlDocument
from seldbench.scenes.foa import microphone
from seldbench.scenes.rooms import Room

HALL = Room(size=(10, 8, 6), rt60=0.5, position=(4, 3, 2.5), distance=1)


def create_receiver(room=None, base=Path(), seed=0, sample_rate=16_000):
    return microphone(room, base, seed, sample_rate)


@pytest.mark.parametrize(
    ("direction", "wyzx"),
    [
        ((0, 0), [1, 0, 0, 1]),
        ((90, 0), [1, 1, 0, 0]),
        ((180, 0), [1, 0, 0, -1]),
        ((45, 90), [1, 0, 1, 0]),
        ((-30, -60), [1, -1 / 4, -(3**0.5) / 2, 3**0.5 / 4]),
    ],
)
def test_free_field_gains_match_hand_computed_values(direction, wyzx):
    assert create_receiver().response(*direction)[:, 0] == pytest.approx(wyzx, abs=1e-6)


def test_simulated_direct_sound_has_source_direction():
    for direction in SPHERE_DIRECTIONS:
        response = create_receiver(HALL).response(*direction)
        assert response[0, 0] == pytest.approx(1)
        assert compute_angle(estimate_direction(response[:, :40]), direction) < 0.05


def test_first_reflection_matches_hand_computed_values():
    """The source is 3 m ahead and 2 m above the floor, so its image is 5 m away: 3 ahead and 4 below."""
    response = create_receiver(Room(size=(20, 20, 10), rt60=1, position=(10, 10, 2))).response(0, 0, 3)
    delay = round(2 / 343 * 16000)
    assert np.flatnonzero(response[0])[:2].tolist() == [0, delay]
    reflected = np.exp(-0.161 * 4000 / 1600) ** 0.5  # Eyring
    assert response[:, delay] == pytest.approx(0.6 * reflected * np.array([1, 0, -0.8, 0.6]), abs=1e-3)


@pytest.mark.parametrize(("size", "rt60"), [((5, 4, 3), 0.3), ((24, 5, 3), 0.55), ((18, 12, 7), 1.5)])
def test_simulated_room_has_requested_rt60_and_sabine_level(size, rt60):
    responses = [create_receiver(Room(size=size, rt60=rt60)).response(azimuth, 10, 1)[0] for azimuth in (0, 100, 230)]
    assert [measure_rt60(response, 16000, 30) for response in responses] == pytest.approx([rt60] * 3, rel=0.08)
    critical_distance = 0.057 * (np.prod(size) / rt60) ** 0.5
    reverberant = np.mean([np.square(response[1:]).sum() for response in responses])
    assert 10 * np.log10(reverberant) == pytest.approx(-20 * np.log10(critical_distance), abs=2)


def test_reverberant_tail_is_diffuse_and_seeded_by_position():
    tail = create_receiver(HALL).response(30, 10)[:, 900:]
    assert np.cov(tail) / tail[0].var() == pytest.approx(np.diag([1, 1 / 3, 1 / 3, 1 / 3]), abs=0.07)
    assert np.array_equal(tail, pickle.loads(pickle.dumps(create_receiver(HALL))).response(30.0, 10.0)[:, 900:])
    for other in (create_receiver(HALL).response(40, 10), create_receiver(HALL, seed=1).response(30, 10)):
        assert abs(np.corrcoef(tail[0], other[0, 900:])[0, 1]) < 0.15
    assert len({create_receiver(room, seed=seed).fingerprint for room, seed in [(None, 0), (HALL, 0), (HALL, 1)]}) == 3


def test_source_outside_room_is_rejected():
    receiver = create_receiver(Room(size=(8, 8, 2.5), rt60=0.3, distance=2))
    assert not receiver.find_position_error(0, 20)
    assert receiver.find_position_error(0, 60)
    with pytest.raises(InputError, match=r"elevation 60 and 2 m is outside a simulated room of 8 x 8 x 2\.5 m"):
        receiver.response(0, 60)


@pytest.mark.parametrize(("normalisation", "gain"), [("sn3d", 1), ("N3D", 3**0.5)])
def test_measured_response_rotates_with_reflections(tmp_path, normalisation, gain):
    """Measured from the left and 30° up, with a stronger echo from the front."""
    measured = np.zeros((4800, 4))
    measured[900], measured[1500] = [0.4, 0.4 * 0.75**0.5, 0.2, 0], [0.5, 0, 0, 0.5]
    soundfile.write(tmp_path / "room.wav", measured * [1, gain, gain, gain], 48000, "FLOAT")
    receiver = create_receiver(Room(file="room.wav", azimuth=90, elevation=30, normalisation=normalisation), tmp_path)
    for direction in SPHERE_DIRECTIONS:
        response = receiver.response(*direction)
        assert compute_angle(estimate_direction(response[:, :100]), direction) < 0.1
        assert compute_angle(estimate_direction(response[:, 100:]), (direction[0] - 90, 0)) < 0.1
        assert np.square(response[1:]).sum() == pytest.approx(np.square(response[0]).sum(), rel=1e-4)
    assert np.abs(response[0, :100]).argmax() <= 16
    assert len(pickle.dumps(receiver)) < 2000


def write_impulse(path, gains, **options):
    soundfile.write(path, np.pad([gains], [(100, 100), (0, 0)]) / 2, 16000, "FLOAT", **options)


def test_fuma_response_is_converted_to_sn3d(tmp_path):
    write_impulse(tmp_path / "room.wav", [0.5**0.5, 0, 0.75**0.5, 0.5])  # W, X, Y, Z at azimuth 90, elevation 30
    receiver = create_receiver(Room(file="room.wav", azimuth=90, elevation=30, normalisation="FuMa"), tmp_path)
    assert receiver.response(60).sum(axis=1) == pytest.approx([1, 0.75**0.5, 0, 0.5], abs=1e-6)


def test_amb_header_selects_fuma(tmp_path):
    write_impulse(path := tmp_path / "room.amb", [0.5**0.5, 1, 0, 0], format="WAVEX")
    float_guid, b_format_guid = "0300000000001000800000aa00389b71", "030000002107d3118644c8c1ca000000"
    path.write_bytes(path.read_bytes().replace(bytes.fromhex(float_guid), bytes.fromhex(b_format_guid)))
    assert estimate_direction(create_receiver(Room(file="room.amb"), tmp_path).response(60)) == pytest.approx(
        [60, 0], abs=0.01
    )


@pytest.mark.parametrize(
    ("gains", "settings", "message"),
    [
        ([0.5**0.5, 1, 0, 0], {}, "from azimuth 90°, elevation 0°.*`normalisation: fuma`"),
        ([1, 0, 0, 1], {"normalisation": "fuma"}, "elevation 90°.*`normalisation: sn3d`"),
        ([1, 0, 0, 3**0.5], {}, "gain of 1.73.*`normalisation: n3d`"),
        ([1, 0, 0, 1], {"normalisation": "n3d"}, "gain of 0.58.*`normalisation: sn3d`"),
        ([1, -0.5, 0, 0.75**0.5], {"azimuth": 30}, "from azimuth -30°, elevation 0°, which is 60° from the declared"),
        ([1, 0, 0, 0], {}, "gain of 0.00"),
    ],
)
def test_response_that_contradicts_declaration_is_rejected(tmp_path, gains, settings, message):
    write_impulse(tmp_path / "room.wav", gains)
    with pytest.raises(InputError, match=message):
        create_receiver(Room(file="room.wav", **settings), tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"RIFF", "not readable as audio"),
        (np.ones((100, 2)), r"2 channel\(s\), but an FOA response has 4"),
        (np.zeros((100, 4)), "the W channel is silent"),
        (np.ones((11 * 8000, 4)), ".*limit of 10 s"),
    ],
)
def test_invalid_response_file_is_rejected(tmp_path, content, message):
    if isinstance(content, bytes):
        (tmp_path / "room.wav").write_bytes(content)
    elif content is not None:
        soundfile.write(tmp_path / "room.wav", content, 8000)
    with pytest.raises(InputError, match=f"room.wav: {message}"):
        create_receiver(Room(file="room.wav"), tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size: [5, 4, 3]", "give size and rt60"),
        ("{file: a.wav, rt60: 1}", "cannot be combined with file"),
        ("{size: [5, 4, 3], rt60: 1, azimuth: 30}", "require file"),
        ("{size: [5, 4, 3], rt60: 1, position: [1, 1, 3]}", "position is outside the room"),
        ("{size: [500, 400, 300], rt60: 1}", "less than or equal to 200"),
        ("{size: [5, 4, 3], rt60: 500}", "less than or equal to 10"),
    ],
)
def test_invalid_room_is_rejected(text, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        YamlDocument(text, "mine.yaml").parse(Room)


def test_diffuse_noise_matches_uniformly_distributed_sources():
    rng = np.random.default_rng(0)
    directions = zip(rng.uniform(-180, 180, 4000), np.degrees(np.arcsin(rng.uniform(-1, 1, 4000))), strict=True)
    gains = np.hstack([create_receiver().response(*direction) for direction in directions])
    assert np.cov(create_receiver().generate_diffuse_noise(50_000, rng)) == pytest.approx(
        gains @ gains.T / 4000, abs=0.03
    )


@pytest.mark.parametrize("sample_rate", [8000, 44_100])
def test_simulated_room_keeps_rt60_and_reverberant_level_at_other_rate(sample_rate):
    expected = create_receiver(HALL).response(30, 10)
    response = create_receiver(HALL, sample_rate=sample_rate).response(30, 10)
    assert measure_rt60(response[0], sample_rate, 30) == pytest.approx(0.5, rel=0.08)
    assert np.square(response[0]).sum() == pytest.approx(np.square(expected[0]).sum(), rel=0.1)
    assert compute_angle(estimate_direction(response[:, : sample_rate // 400]), (30, 10)) < 0.05


@pytest.mark.parametrize("sample_rate", [8000, 44_100])
def test_measured_response_keeps_direction_and_echo_delay_at_other_rate(tmp_path, sample_rate):
    measured = np.zeros((4800, 4))
    measured[900], measured[2340] = [0.5, 0, 0, 0.5], [0.2, 0.2, 0, 0]
    soundfile.write(tmp_path / "room.wav", measured, 48_000, "FLOAT")
    response = create_receiver(Room(file="room.wav"), tmp_path, sample_rate=sample_rate).response(45)
    direct, echo = np.split(response, [sample_rate // 100], axis=1)
    assert compute_angle(estimate_direction(direct), (45, 0)) < 0.1
    assert compute_angle(estimate_direction(echo), (135, 0)) < 0.1
    assert direct[0].argmax() / sample_rate <= 0.00115
    assert (direct.shape[1] + echo[0].argmax() - direct[0].argmax()) / sample_rate == pytest.approx(0.03, abs=2e-4)
