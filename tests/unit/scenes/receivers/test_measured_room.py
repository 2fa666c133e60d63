import pickle

import numpy as np
import pytest
import soundfile
from receiver_cases import (
    OPEN_ARRAY,
    compute_transfer_function,
    create_foa_responses,
    create_receiver,
    measure_intensity_error,
    to_vector,
    write_sofa,
)

from seldbench.scenes.common.errors import ConfigError, DataError
from seldbench.scenes.rooms import Room

POSITIONS = np.array([[0, 0, 1], [0, 0, 3], [40, 10, 2], [-120, -20, 2]], float)
TABLE = "file,azimuth,elevation,distance\n0.wav,0,0,1\n1.wav,0,0,3\n2.wav,40,10,2\n3.wav,-120,-20,2\n"


@pytest.fixture
def directory(tmp_path):
    (directory := tmp_path / "hall").mkdir()
    for index, response in enumerate(create_foa_responses(POSITIONS)):
        soundfile.write(directory / f"{index}.wav", response.T, 24_000, "FLOAT")
    (directory / "positions.csv").write_text(TABLE)
    return directory


def load_room(path, audio_format="foa", array=None, **settings):
    return create_receiver(audio_format, Room(file=str(path), **settings), array=array)


def test_nearest_response_is_rotated_to_source(directory):
    receiver = pickle.loads(pickle.dumps(load_room(directory)))
    requested = np.array([[10, 5, np.nan], [10, 5, 4], [50, 20, 1], [-100, -20, 9]])
    assert receiver.resolve_positions(requested).tolist() == [[10, 5, 1], [10, 5, 3], [50, 20, 2], [-100, -20, 2]]
    for index, position in enumerate(receiver.resolve_positions(requested)):
        response = receiver.response(*position)
        assert np.flatnonzero(response[0]).tolist() == [24, 324 + index]
        assert response[0, [24, 324 + index]] == pytest.approx([1, 0.5])
        assert measure_intensity_error(response[:, :100], *position[:2]) < 0.05


def test_uncovered_direction_is_rejected(directory):
    with pytest.raises(ConfigError, match=r"not cover azimuth 180, elevation 0: .* azimuth -120, .* is 62° away"):
        load_room(directory).response(180)
    assert load_room(directory, tolerance=65).find_position_error(180) is None


@pytest.mark.parametrize(
    "table",
    [
        "Hall\n\nFile name;Azimuth (deg);Elevation [°];Distance (cm)\n3.wav;-120,0;-20;200\n;;;\n0.wav;0;0;100\n"
        "1.wav;0;0;300\n2.wav;40°;10;200\n",
        "x y z path\n"
        + "".join(
            f"{x} {y} {z} {i}.wav\n" for i, (x, y, z) in enumerate(to_vector(*POSITIONS.T[:2]) * POSITIONS[:, 2:])
        ),
    ],
    ids=["spreadsheet", "cartesian"],
)
def test_table_layout_does_not_change_room(directory, table):
    expected = load_room(directory).fingerprint
    (directory / "positions.csv").write_text(table)
    assert load_room(directory).fingerprint == expected


def test_table_in_parent_directory_may_list_other_rooms(directory):
    (directory / "positions.csv").unlink()
    (directory / "README.txt").write_text("Each file has one azimuth and\nthe same distance.\n")
    (directory.parent / "all.csv").write_text("file,azimuth\nhall/0.wav,0\nstudio/0.wav,90\n")
    assert load_room(directory, distance=4).measured_positions.tolist() == [[0, 0, 4]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.wav,40", "2.wav,-40", r"2\.wav: .*from azimuth 40°, elevation 10°, which is 79° from the declared"),
        ("2.wav,40", "2.wav,left", "line 4: azimuth must be a number; got 'left'"),
        ("2.wav,40,10,2", "2.wav,40,10,200", r"line 4: distance must be from 0\.1 to 100 m; got 200"),
        ("2.wav,40,10,2", "2.wav,40,10,2,5", "line 4: has 5 cells"),
        ("2.wav", "1.wav", r"line 4: 1\.wav already has another position"),
        ("2.wav", "9.wav", r"9\.wav, which is no file"),
        ("azimuth", "heading", "has no table of positions"),
    ],
)
def test_invalid_table_is_rejected(directory, old, new, message):
    (directory / "positions.csv").write_text(TABLE.replace(old, new))
    with pytest.raises(DataError, match=message):
        load_room(directory)


@pytest.mark.parametrize("is_relative", [False, True])
def test_direct_sound_decides_origin_of_sofa_positions(tmp_path, is_relative):
    listener = np.array([[0.5, 0.3, 0.2]])
    sources = to_vector(*POSITIONS.T[:2]) * POSITIONS[:, 2:] + (0 if is_relative else listener)
    responses = create_foa_responses(POSITIONS)
    path = write_sofa(tmp_path / "a.sofa", responses, sources, source_type="cartesian", ListenerPosition=listener)
    assert load_room(path).measured_positions == pytest.approx(POSITIONS)


@pytest.mark.parametrize(("audio_format", "array"), [("mic", None), ("mic", OPEN_ARRAY), ("binaural", None)])
def test_responses_of_the_microphone_are_checked_and_move_the_label(tmp_path, audio_format, array):
    free_field = create_receiver(audio_format, array=array)
    responses = np.pad(0.1 * free_field.compute_early_responses(POSITIONS), [(0, 0), (0, 0), (200, 200)])
    receiver = load_room(write_sofa(tmp_path / "a.sofa", responses, POSITIONS), audio_format, array)
    assert receiver.resolve_positions(np.array([[43, 10, 1]])).tolist() == [[40, 10, 2]]
    assert receiver.supports_positions(np.array([[43, 10, 1], [50, 10, 1]])).tolist() == [True, False]
    energies = [np.square(one.response(40, 10, 2)).sum(axis=1) for one in (receiver, free_field)]
    assert energies[0] == pytest.approx(energies[1], rel=0.25)

    wrong_positions = POSITIONS.copy()
    wrong_positions[2, 0] = -10
    with pytest.raises(DataError, match=r"measurement 3: .* from the declared azimuth -10°"):
        load_room(write_sofa(tmp_path / "b.sofa", responses, wrong_positions), audio_format, array)
    with pytest.raises(DataError, match=r"read as sn3d|expected the 4 of FOA"):
        load_room(tmp_path / "a.sofa")


def test_foa_room_is_decoded_for_an_array(directory):
    response, free_field = load_room(directory, "mic").response(15, 0, 1), create_receiver("mic")
    direct = free_field.response(15)
    assert np.abs(response[:, 24 : 24 + direct.shape[1]] - direct).max() < 1e-5
    frequencies = [100, 300]
    expected = compute_transfer_function(0.5 * free_field.response(0, 90), frequencies, 24_000)
    assert compute_transfer_function(response[:, 324:], frequencies, 24_000) == pytest.approx(expected, abs=0.02)


def test_noise_floor_is_cut(tmp_path):
    rng, times = np.random.default_rng(0), np.arange(24_000) / 24_000
    response = rng.standard_normal((4, 24_000)) * np.hypot(0.02 * 10 ** (-10 * times), 2e-4) - 1e-3
    response[:, 0] = [1, 0, 0, 1]
    path = write_sofa(tmp_path / "a.sofa", response[None], [[0, 0, 1]])
    assert load_room(path).response(0).shape[1] / 24_000 == pytest.approx(0.2, abs=0.04)
