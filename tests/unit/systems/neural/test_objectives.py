"""Losses, validation errors and decoding, on hand-computed cases."""

from math import log, pi

import pytest
import torch
from neural_cases import EMPTY_SLOT

from seldbench.systems.neural.objectives import (
    AzimuthCellObjective,
    ClasswiseObjective,
    DistanceObjective,
    SlotObjective,
)
from seldbench.systems.neural.targets import LabelRange

SLOT_OBJECTIVE = SlotObjective(class_count=2, slot_count=2)


def create_slot_outputs(event_count, *slots):
    """Return one frame of outputs. Each of `slots` is (class index, class logit, azimuth cell, elevation cell)."""
    counts, classes, azimuths, elevations = torch.zeros(3), torch.zeros(2, 3), torch.zeros(2, 36), torch.zeros(2, 9)
    counts[event_count] = 30
    for slot, (label, logit, azimuth_cell, elevation_cell) in enumerate(slots):
        classes[slot, label] = logit
        azimuths[slot, azimuth_cell] = 30
        elevations[slot, elevation_cell] = 30
    return torch.cat([logits.flatten() for logits in (counts, classes, azimuths, elevations)])[None]


def test_later_event_of_class_determines_direction():
    targets = torch.tensor([[[1, 30, 0, 1], [1, -60, 10, 2]], [[0, 20, 0, 3], EMPTY_SLOT]])
    is_active, directions = ClasswiseObjective(2, "angles", True, True).convert_targets(targets)
    assert is_active.tolist() == [[False, True], [True, False]]
    assert directions[is_active].tolist() == [[-60, 10, 2], [20, 0, 3]]


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        (ClasswiseObjective(2, "angles", True, False), log(2)),
        (ClasswiseObjective(2, "angles", False, True), pi / 2 + pi / 6),
        (ClasswiseObjective(2, "angles", True, True), 0.8 * log(2) + 0.2 * (pi / 2 + pi / 6)),
        (ClasswiseObjective(2, "vectors", False, True), 3**0.5 / 2 + 0.5),
        (ClasswiseObjective(2, "official", True, True), log(2) + 50 * pi**2 * (0.5**2 + 0.6**2 + 1 + 1) / 4),
        (DistanceObjective(2, "vectors and distance", True, True), 0.1 * log(2) + 1 / 6 + 0.5 * 2**2 / 2),
        (AzimuthCellObjective(2, "azimuth cells", True, True), 0.8 * log(2) + 0.2 * (log(36) + 5 * pi / 6)),
        (SLOT_OBJECTIVE, log(3) + 2 * log(3) + log(36) + log(9)),
    ],
)
def test_loss_of_zero_outputs(objective, expected):
    outputs = torch.zeros(1, sum(objective.head_sizes))
    loss = objective.compute_loss(outputs, torch.tensor([[[0, 90, 30, 2], EMPTY_SLOT]]))
    assert loss.item() == pytest.approx(expected)


def test_evaluate_selects_lowest_threshold_with_best_f_score():
    outputs = torch.tensor([[0.9], [0.72], [0.62], [0.1]]).logit()
    targets = torch.tensor([[[0.0, 0, 0, 0]], [[0, 0, 0, 0]], [EMPTY_SLOT], [EMPTY_SLOT]])
    assert ClasswiseObjective(1, "angles", True, False).evaluate(outputs, targets) == (0, 0.65)


def test_azimuth_cells_with_lowest_loss_decode_to_target_across_180_degrees():
    objective = AzimuthCellObjective(1, "azimuth cells", False, True)
    outputs = torch.full((1, 37), -30.0)
    outputs[0, [35, 0, 36]] = torch.tensor([log(0.25), log(0.75), pi / 9])
    loss = objective.compute_loss(outputs, torch.tensor([[[0, 177.5, 20, 0]]]))
    assert loss.item() == pytest.approx(-0.25 * log(0.25) - 0.75 * log(0.75))
    assert objective.compute_directions(outputs)[0, 0].tolist() == pytest.approx([177.5 - 360, 20])


def test_slot_loss_is_permutation_invariant():
    outputs = create_slot_outputs(2, (1, 30, 0, 8), (0, 30, 21, 4))
    targets = torch.tensor([[[0.0, 32, 0, 0], [1, 177, 60, 0]]])
    assert SLOT_OBJECTIVE.compute_loss(outputs, targets) < 1e-6
    assert SLOT_OBJECTIVE.compute_loss(outputs, targets.flip(1)) < 1e-6
    assert SLOT_OBJECTIVE.evaluate(outputs, torch.tensor([[[0.0, 30, 0, 0], EMPTY_SLOT]])) == (2, None)


def test_event_count_selects_most_probable_slots():
    slots = (0, 2, 0, 0), (1, 5, 27, 5)
    outputs = torch.cat([create_slot_outputs(event_count, *slots) for event_count in (0, 1, 2)])
    events = SLOT_OBJECTIVE.convert_outputs(outputs).select_events(0.5, frame_rate=1)
    assert events.onset.tolist() == [1, 2, 2]
    assert events.label.tolist() == [1, 0, 1]
    assert events.azimuth == pytest.approx([90, -180, 90])
    assert events.elevation == pytest.approx([10, -40, 10])


def test_azimuth_interpolation_wraps_at_180_degrees():
    outputs = create_slot_outputs(1, (0, 30, 0, 4), (2, 30, 0, 0))
    outputs[0, 3 + 6 + 35] = 30 - log(3)  # the first slot's cell at 170° has a third of the probability of -180°
    events = SLOT_OBJECTIVE.convert_outputs(outputs).select_events(0.5, frame_rate=1)
    azimuths, elevations = LabelRange(2, False, 0, 0).constrain_directions(events.azimuth, events.elevation)
    assert azimuths == pytest.approx([177.5])
    assert elevations.tolist() == [0]
