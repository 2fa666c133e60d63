import pickle

import numpy as np
import pytest
from receiver_cases import measure_itd, write_sofa

from seldbench.scenes.common.errors import ConfigError, DataError
from seldbench.scenes.geometry import convert_to_spherical, create_sphere_grid
from seldbench.scenes.receivers.hrtf import _create_interpolator, load_default_hrir_set
from seldbench.scenes.receivers.sofa import read_sofa

SAMPLE_RATE = 16_000


@pytest.fixture(scope="module")
def kemar():
    """All 710 measured directions and their responses."""
    interpolator = _create_interpolator(load_default_hrir_set())
    return interpolator.directions, interpolator.responses


def load_head(directory, directions, responses):
    sources = np.column_stack([directions, np.ones(len(directions))])
    return read_sofa(write_sofa(directory / "head.sofa", responses, sources, SAMPLE_RATE))


def measure_errors(head, directions, responses):
    """Return the mean absolute errors of the time difference in microseconds and of the level difference in dB."""
    errors = []
    for direction, expected in zip(directions, responses, strict=True):
        response = head.response(*direction)
        level_errors = 10 * np.log10(np.square(response).sum(axis=1) / np.square(expected).sum(axis=1))
        errors.append([measure_itd(response, SAMPLE_RATE) - measure_itd(expected, SAMPLE_RATE), *np.diff(level_errors)])
    return np.abs(errors).mean(axis=0)


@pytest.mark.parametrize("elevations", [[0], [-20, 0, 20]])
def test_thinned_set_gives_held_out_interaural_differences(tmp_path, kemar, elevations):
    directions, responses = kemar
    is_kept = np.isin(directions[:, 1], elevations) & (directions[:, 0] % 15 == 0)
    head = load_head(tmp_path, directions[is_kept], responses[is_kept])
    is_held_out = ~is_kept & (np.abs(directions[:, 1]) <= max(elevations))
    rows = np.flatnonzero(is_held_out)[:: len(elevations)]
    itd_error, ild_error = measure_errors(head, directions[rows], responses[rows])
    assert itd_error < 10
    assert ild_error < 1


def test_set_without_horizontal_plane_gets_one(tmp_path):
    kemar = load_default_hrir_set()
    spiral = convert_to_spherical(create_sphere_grid(100))
    spiral = spiral[spiral[:, 1] > -40]
    head = load_head(tmp_path, spiral[:, :2], kemar.compute_early_responses(spiral))
    assert len(head.azimuths) == 72
    assert measure_errors(head, np.c_[kemar.azimuths, np.zeros(72)][::5], kemar.responses[::5])[0] < 15


def test_measured_direction_gives_its_response(kemar):
    directions, responses = kemar
    interpolated = pickle.loads(pickle.dumps(load_default_hrir_set())).compute_early_responses(directions[::7])
    assert np.abs(interpolated - responses[::7]).max() < 1e-4


def test_uncovered_direction_is_rejected():
    head = load_default_hrir_set()
    positions = np.random.default_rng(0).uniform([-180, -40, 1], [180, 90, 2], (500, 3))
    assert head.supports_positions(positions).all()
    with pytest.raises(ConfigError, match=r"elevations from -40° to 90°.*does not cover azimuth 10, elevation -50"):
        head.response(10, -50)


def test_only_mislabelled_elevated_response_is_rejected(tmp_path, kemar):
    directions, responses = kemar
    is_mislabelled = (directions == [60, 20]).all(axis=1)
    head = load_head(tmp_path, np.where(is_mislabelled[:, None], [-62, 20], directions), responses)
    with pytest.raises(DataError, match="in 1 responses, first at azimuth -62°, elevation 20°"):
        head.find_position_error(0, 20)
