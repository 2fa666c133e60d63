import h5py
import numpy as np
import pytest

from seldbench.scenes.common.errors import InputError
from seldbench.scenes.receivers.sofa import read_sofa


def create_impulses(azimuths):
    """Return impulses whose left ear is louder by the sine of the azimuth."""
    impulses = np.zeros((len(azimuths), 2, 32))
    impulses[..., 4] = 1 + 0.5 * np.outer(np.sin(np.radians(azimuths)), [1, -1])
    return impulses


def write_sofa(path, impulses, **positions):
    with h5py.File(path, "w") as file:
        file["Data.IR"], file["Data.SamplingRate"] = impulses, [16000.0]
        for name, (coordinate_type, values) in positions.items():
            file[name.replace("_", ".")] = values
            file[name.replace("_", ".")].attrs["Type"] = coordinate_type
    return path


def create_spherical_positions(azimuths, elevation=0):
    return "spherical", [(azimuth, elevation, 2) for azimuth in azimuths]


def measure_laterality(head, azimuth):
    left, right = head.response(azimuth).max(axis=1)
    return (left - right) / (left + right) * 2


def test_cartesian_source_positions_are_read(tmp_path):
    azimuths = np.array([180, 270, 0, 30, 30])
    x, y = np.cos(np.radians(azimuths)), np.sin(np.radians(azimuths))
    impulses = create_impulses([180, 270, 0, 21, 30])  # the fourth is from above, and must not stand for 30°
    path = write_sofa(tmp_path / "a.sofa", impulses, SourcePosition=("cartesian", np.c_[x, y, [0, 0, 0, 1, 0]]))
    head = read_sofa(path)
    assert [measure_laterality(head, 30), measure_laterality(head, -90)] == pytest.approx([0.5, -1], abs=1e-6)
    assert not head.find_position_error(32.5)
    assert head.find_position_error(33)


def test_room_measured_by_head_orientation_is_read(tmp_path):
    head_azimuths, speakers = np.arange(-90, 91, 10), np.array([0, 40])
    impulses = np.stack([create_impulses(speaker - head_azimuths) for speaker in speakers], axis=2)
    emitters = np.c_[1 + 3 * np.cos(np.radians(speakers)), 2 + 3 * np.sin(np.radians(speakers)), [1.7, 1.7]]
    path = write_sofa(
        tmp_path / "a.sofa",
        impulses,
        SourcePosition=("cartesian", [[0, 0, 0]]),
        EmitterPosition=("cartesian", emitters[..., None]),
        ListenerPosition=("cartesian", [[1, 2, 1.6]]),
        ListenerView=create_spherical_positions(head_azimuths),
    )
    head = read_sofa(path, loudspeaker=2)
    assert head.azimuths.min() == -50
    assert head.azimuths.max() == 130
    assert measure_laterality(head, 30) == pytest.approx(0.5, abs=1e-6)
    assert head != read_sofa(path, loudspeaker=1)
    with pytest.raises(InputError, match="holds 2 loudspeaker"):
        read_sofa(path)


def test_stored_delays_are_applied(tmp_path):
    path = tmp_path / "a.sofa"
    write_sofa(
        path,
        create_impulses([0, 90]),
        SourcePosition=create_spherical_positions([0, 90]),
        Data_Delay=("", [[2, 2], [0, 9]]),
    )
    assert np.diff(read_sofa(path).response(90).argmax(axis=1)) == 9


def test_clockwise_file_requires_clockwise_option(tmp_path):
    path = write_sofa(
        tmp_path / "a.sofa", create_impulses([30, 0, -30]), SourcePosition=create_spherical_positions([-30, 0, 30])
    )
    with pytest.raises(InputError, match="clockwise: true"):
        read_sofa(path)
    assert measure_laterality(read_sofa(path, clockwise=True), 30) > 0


def test_invalid_files_are_rejected(tmp_path):
    (tmp_path / "a.sofa").write_text("not HDF5")
    with pytest.raises(InputError, match=r"a\.sofa: cannot be read"):
        read_sofa(tmp_path / "a.sofa")
    with pytest.raises(InputError, match="two ears"):
        read_sofa(write_sofa(tmp_path / "b.sofa", np.ones((1, 4, 9)), SourcePosition=create_spherical_positions([0])))
    with pytest.raises(InputError, match="no direction in the horizontal plane"):
        read_sofa(
            write_sofa(tmp_path / "c.sofa", create_impulses([0]), SourcePosition=create_spherical_positions([0], 40))
        )


@pytest.fixture(scope="module")
def kemar(mixer):
    return mixer.receiver


@pytest.mark.parametrize(
    ("relabel", "message"),
    [
        (lambda azimuths: -azimuths, "counts clockwise"),
        (lambda azimuths: azimuths + 90, "contradict the declared azimuths"),
        (lambda azimuths: azimuths + 40, "contradict the declared azimuths"),
        (lambda azimuths: azimuths + 180, "spectrum of frontal sources"),
        (lambda azimuths: 180 - azimuths, "spectrum of frontal sources"),
        (lambda azimuths: np.where(abs(azimuths) == 60, -azimuths, azimuths), "in 2 responses, first at -60°"),
    ],
)
def test_mislabelled_azimuths_are_rejected(tmp_path, kemar, relabel, message):
    path = write_sofa(
        tmp_path / "a.sofa", kemar.responses, SourcePosition=create_spherical_positions(relabel(kemar.azimuths))
    )
    with pytest.raises(InputError, match=message):
        read_sofa(path)


def test_swapped_ears_are_detected_from_time_differences_alone(tmp_path):
    delays = ("", [[0, 9], [0, 0], [9, 0]])
    path = write_sofa(
        tmp_path / "a.sofa",
        create_impulses([0, 0, 0]),
        SourcePosition=create_spherical_positions([-90, 0, 90]),
        Data_Delay=delays,
    )
    with pytest.raises(InputError, match="has its ears swapped"):
        read_sofa(path)
    assert np.diff(read_sofa(path, clockwise=True).response(90).argmax(axis=1)) == 9


def test_delay_and_emitter_position_are_broadcast_over_emitters(tmp_path):
    path = write_sofa(
        tmp_path / "a.sofa",
        np.stack([create_impulses([0, 0]), create_impulses([0, 30])], axis=2),
        SourcePosition=create_spherical_positions([0, 30]),
        EmitterPosition=("cartesian", np.zeros((1, 3, 1))),
        Data_Delay=("", np.zeros((1, 2, 1))),
    )
    assert measure_laterality(read_sofa(path, loudspeaker=2), 30) == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize(
    "orientation",
    [
        {"ListenerView": ("spherical", [(-30, 20, 1), (-30, 0, 1)]), "ListenerUp": ("", [(0, 0, 1)])},
        {"ListenerView": ("spherical", [(-30, 0, 1)]), "ListenerUp": ("", [(60, 50, 1), (0, 90, 1)])},
    ],
    ids=["pitch", "roll"],
)
def test_response_of_a_tilted_head_is_not_used_as_horizontal(tmp_path, orientation):
    path = write_sofa(
        tmp_path / "a.sofa", create_impulses([10, 30]), SourcePosition=create_spherical_positions([0]), **orientation
    )
    head = read_sofa(path)
    assert head.azimuths.tolist() == [30]
    assert measure_laterality(head, 30) == pytest.approx(0.5, abs=1e-6)


def test_rows_at_distance_zero_keep_their_azimuths(tmp_path):
    positions = "spherical", [(0, 0, 1), (90, 0, 0), (180, 0, 0), (270, 0, 0)]
    head = read_sofa(write_sofa(tmp_path / "a.sofa", create_impulses([0, 90, 180, 270]), SourcePosition=positions))
    assert head.azimuths.tolist() == [-90, 0, 90, 180]
    assert measure_laterality(head, 90) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("azimuths", "description"),
    [
        (range(0, 360, 60), "every 60°; use"),
        (range(-90, 91, 5), "every 5°, with a gap of 180° to the left of azimuth 90°"),
    ],
)
def test_missing_direction_message_gives_the_grid_spacing(tmp_path, azimuths, description):
    head = read_sofa(
        write_sofa(tmp_path / "a.sofa", create_impulses(azimuths), SourcePosition=create_spherical_positions(azimuths))
    )
    assert description in head.find_position_error(130)
