import numpy as np
import pytest
from receiver_cases import create_receiver

from seldbench.scenes.events import EventTable
from seldbench.scenes.rooms import Room


def test_gains_are_those_of_two_cardioids():
    assert create_receiver("stereo").response(30, 60)[:, 0] == pytest.approx([1.25, 0.75])


def test_room_is_sum_and_difference_of_foa():
    room, positions = Room(size=(6, 5, 3), rt60=0.2), np.array([[30.0, 10, 1]])
    stereo, foa = create_receiver("stereo", room), create_receiver("foa", room)
    matrix = np.array([[1, 1, 0, 0], [1, -1, 0, 0]], np.float32)
    assert np.allclose(stereo.compute_early_responses(positions), matrix @ foa.compute_early_responses(positions))
    assert np.allclose(stereo.get_late_response(), matrix @ foa.get_late_response())


def test_noise_has_coherence_of_one_half():
    noise = create_receiver("stereo").generate_diffuse_noise(100_000, np.random.default_rng(0))
    assert np.cov(noise) == pytest.approx(np.array([[0.5, 0.25], [0.25, 0.5]]), abs=0.01)


def test_labels_are_flagged_before_folding():
    azimuths, elevations = [0, 50, -51, 0, 0, 45, 170, -100, 350], [0, 0, 0, 33, -35, 30, 0, 20, 0]
    events = EventTable.from_columns(np.zeros(9), 1, 0, azimuths, elevations, distance=2)
    labels = create_receiver("stereo").convert_labels(events)
    assert labels.azimuth.tolist() == [0, 50, -51, 0, 0, 45, 10, -80, -10]
    assert labels.onscreen.tolist() == [1, 1, 0, 1, 0, 0, 0, 0, 1]
    assert (labels.elevation.tolist(), labels.distance.tolist()) == ([0] * 9, [2] * 9)
