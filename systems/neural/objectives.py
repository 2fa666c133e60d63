"""The interpretation of a network's outputs: training loss, validation error, and conversion for decoding.

`outputs` has the shape (frames, sum of `head_sizes`), and `targets` the shape (frames, slots, 4) of `create_targets`.
Directions are azimuth and elevation in degrees, on the last axis.
"""

from dataclasses import dataclass
from itertools import permutations
from math import pi

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from ...scenes.common.types import Array
from ..spatial.grid import AZIMUTH_COUNT, ELEVATION_COUNT, GRID_DEGREES
from .configs import DirectionEncoding, StageConfig
from .decoding import ScoredOutputs
from .devices import get_device_constant
from .directions import convert_to_cartesian, convert_to_spherical, find_peak_azimuths
from .targets import DISTANCE_COLUMN, EMPTY_LABEL, LabelRange
from .track_objective import TrackObjective

CANDIDATE_THRESHOLDS = tuple(step / 20 for step in range(2, 19))
MAX_SLOT_COUNT = 4
"""The loss evaluates every permutation of the slots, so their number must be small."""
OFFICIAL_INACTIVE_DIRECTION = (180.0, 50.0)
"""The official network's target for an inactive class, in degrees. Its encoding scales each of these angles to π."""
LOSS_WEIGHTS = {
    "angles": (0.8, 0.2),
    "vectors": (0.8, 0.2),
    "official": (1, 50),
    "azimuth cells": (0.8, 0.2),
    "vectors and distance": (0.1, 1),
}
"""The weights of the activity loss and of the position loss, for each direction encoding."""
DISTANCE_WEIGHT = 0.5
ELEVATION_WEIGHT = 5
"""The weight of the absolute error in radians, beside the cross-entropy of the azimuth cells."""


@dataclass(frozen=True)
class ClasswiseObjective:
    """The outputs are an activity logit for each class, a direction for each class, or both in this order."""

    class_count: int
    direction_encoding: DirectionEncoding
    predicts_activity: bool
    predicts_direction: bool

    @property
    def head_sizes(self) -> tuple[int, ...]:
        sizes = (1,) * self.predicts_activity + self._position_sizes * self.predicts_direction
        return tuple(size * self.class_count for size in sizes)

    def convert_targets(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the activity mask, of shape (frames, classes), and the positions, of shape (frames, classes, 3).

        A position is a direction and a distance. If two events of a class overlap, that with the later onset counts.
        """
        inactive_row = get_device_constant((EMPTY_LABEL, *OFFICIAL_INACTIVE_DIRECTION, 0), targets.device)
        by_class = inactive_row.repeat(len(targets), self.class_count + 1, 1)
        frames = torch.arange(len(targets), device=targets.device)
        for slot in targets.unbind(1):
            by_class[frames, slot[:, 0].long()] = slot  # EMPTY_LABEL is -1, which indexes the extra last column
        return by_class[:, :-1, 0] != EMPTY_LABEL, by_class[:, :-1, 1:]

    def compute_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Return the scalar training loss."""
        is_active, positions = self.convert_targets(targets)
        if not self.predicts_activity:
            return self._compute_position_loss(outputs, is_active, positions)
        activity_loss = binary_cross_entropy_with_logits(outputs[:, : self.class_count], is_active.float())
        if not self.predicts_direction:
            return activity_loss
        activity_weight, position_weight = LOSS_WEIGHTS[self.direction_encoding]
        position_loss = self._compute_position_loss(outputs, is_active, positions)
        return activity_weight * activity_loss + position_weight * position_loss

    def evaluate(self, outputs: Tensor, targets: Tensor) -> tuple[float, float | None]:
        """Return the validation error, and the lowest threshold with the best frame-wise F-score, if there is one.

        The error is the sum of 1 - F at that threshold and the mean angular error divided by 180°.
        """
        is_active, positions = self.convert_targets(targets)
        error = 0.0
        best_threshold = None
        if self.predicts_activity:
            probabilities = self.compute_probabilities(outputs)
            errors = {
                threshold: 1 - _compute_f_score(probabilities > threshold, is_active)
                for threshold in CANDIDATE_THRESHOLDS
            }
            best_threshold = min(errors, key=errors.__getitem__)
            error += errors[best_threshold]
        if self.predicts_direction and is_active.any():
            predictions = convert_to_cartesian(self.compute_directions(outputs)[is_active])
            references = convert_to_cartesian(positions[is_active][:, :2])
            error += (predictions * references).sum(dim=1).clamp(-1, 1).acos().mean().item() / pi
        return error, best_threshold

    def compute_probabilities(self, outputs: Tensor) -> Tensor:
        """Return the probability that each class is active, of shape (frames, classes)."""
        return outputs[:, : self.class_count].sigmoid()

    def compute_directions(self, outputs: Tensor) -> Tensor:
        """Return the direction of each class, of shape (frames, classes, 2)."""
        encoded = self._get_encoded_directions(outputs)
        if self.direction_encoding == "vectors":
            return convert_to_spherical(encoded)
        return encoded / self._encode_directions(encoded.new_ones(2))  # the other encodings are linear

    def convert_outputs(self, outputs: Tensor) -> ScoredOutputs:
        """Return the CPU tensor `outputs` of a network that predicts activity, in the form that is decoded."""
        scores = self.compute_probabilities(outputs).numpy()
        labels = np.broadcast_to(np.arange(self.class_count), scores.shape)
        return ScoredOutputs(scores, labels, self.compute_position_columns(outputs) if self.predicts_direction else {})

    def compute_position_columns(self, outputs: Tensor) -> dict[str, Array]:
        """Return columns of `EventTable` by name, each of shape (frames, classes), for the CPU tensor `outputs`."""
        azimuths, elevations = self.compute_directions(outputs).unbind(2)
        return {"azimuth": azimuths.numpy(), "elevation": elevations.numpy()}

    @property
    def _position_sizes(self) -> tuple[int, ...]:
        """The number of values per class of each head after the activity head."""
        return (3,) if self.direction_encoding == "vectors" else (2,)

    def _compute_position_loss(self, outputs: Tensor, is_active: Tensor, positions: Tensor) -> Tensor:
        errors = self._get_encoded_directions(outputs) - self._encode_directions(positions[..., :2])
        if self.direction_encoding == "official":
            return errors.square().mean()
        return _compute_masked_mean(errors.abs().sum(dim=2), is_active)

    def _get_encoded_directions(self, outputs: Tensor) -> Tensor:
        start = self.class_count if self.predicts_activity else 0
        stop = start + self.class_count * self._position_sizes[0]
        return outputs[:, start:stop].reshape(len(outputs), self.class_count, -1)

    def _encode_directions(self, directions: Tensor) -> Tensor:
        if self.direction_encoding == "official":
            return directions * pi / get_device_constant(OFFICIAL_INACTIVE_DIRECTION, directions.device)
        return convert_to_cartesian(directions) if self.direction_encoding == "vectors" else directions.deg2rad()


class DistanceObjective(ClasswiseObjective):
    """The outputs of the ResNet-Conformer: activity logits, vectors before tanh, and distances in metres."""

    def compute_directions(self, outputs: Tensor) -> Tensor:
        return convert_to_spherical(self._get_encoded_directions(outputs).tanh())

    def compute_position_columns(self, outputs: Tensor) -> dict[str, Array]:
        distances = outputs[:, -self.class_count :].relu()
        return super().compute_position_columns(outputs) | {"distance": distances.numpy()}

    @property
    def _position_sizes(self) -> tuple[int, ...]:
        return (3, 1)

    def _compute_position_loss(self, outputs: Tensor, is_active: Tensor, positions: Tensor) -> Tensor:
        vector_errors = self._get_encoded_directions(outputs).tanh() - convert_to_cartesian(positions[..., :2])
        distances = positions[..., DISTANCE_COLUMN - 1]
        # The loss omits the ReLU, which gives no gradient to a class whose distance is negative.
        distance_errors = (outputs[:, -self.class_count :] - distances) * (distances > 0)
        return (
            vector_errors * is_active[..., None]
        ).square().mean() + DISTANCE_WEIGHT * distance_errors.square().mean()


class AzimuthCellObjective(ClasswiseObjective):
    """The direction of a class is a logit for each azimuth cell, and then the elevation in radians."""

    def compute_directions(self, outputs: Tensor) -> Tensor:
        encoded = self._get_encoded_directions(outputs)
        return torch.stack([find_peak_azimuths(encoded[..., :-1].softmax(2)), encoded[..., -1].rad2deg()], dim=2)

    @property
    def _position_sizes(self) -> tuple[int, ...]:
        return (AZIMUTH_COUNT + 1,)

    def _compute_position_loss(self, outputs: Tensor, is_active: Tensor, positions: Tensor) -> Tensor:
        """An azimuth between two cells is a mixture of both, with weights that interpolate it linearly."""
        encoded = self._get_encoded_directions(outputs)
        cells = positions[..., :1] / GRID_DEGREES + AZIMUTH_COUNT // 2
        neighbors = torch.cat([cells.floor(), cells.floor() + 1], dim=2)
        log_probabilities = encoded[..., :-1].log_softmax(2).gather(2, neighbors.long() % AZIMUTH_COUNT)
        cross_entropy = (((neighbors - cells).abs() - 1) * log_probabilities).sum(dim=2)
        elevation_errors = (encoded[..., -1] - positions[..., 1].deg2rad()).abs()
        return _compute_masked_mean(cross_entropy + ELEVATION_WEIGHT * elevation_errors, is_active)


@dataclass(frozen=True)
class SlotObjective:
    """The outputs of SMN-event: logits of the event count, and of each slot's class, azimuth cell and elevation cell.

    The last class index means that the slot is empty.
    """

    class_count: int
    slot_count: int

    @property
    def head_sizes(self) -> tuple[int, ...]:
        sizes_per_slot = (self.class_count + 1, AZIMUTH_COUNT, ELEVATION_COUNT)
        return (self.slot_count + 1, *(self.slot_count * size for size in sizes_per_slot))

    def compute_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Return the permutation-invariant sum of the cross-entropies, averaged over the frames."""
        return self._compute_mean_cost([-logits.log_softmax(-1) for logits in self._split_heads(outputs)], targets)

    def evaluate(self, outputs: Tensor, targets: Tensor) -> tuple[float, float | None]:
        """Return the mean number of misclassifications per frame, and None because there is no threshold."""
        costs = [1.0 - one_hot(logits.argmax(-1), logits.shape[-1]) for logits in self._split_heads(outputs)]
        return self._compute_mean_cost(costs, targets).item(), None

    def convert_outputs(self, outputs: Tensor) -> ScoredOutputs:
        """Select the predicted number of events for each frame, from the slots with the highest class probability."""
        counts, classes, azimuths, elevations = (logits.softmax(-1) for logits in self._split_heads(outputs))
        scores, labels = classes[..., :-1].max(-1)
        ranks = scores.argsort(dim=1, descending=True).argsort(dim=1)
        columns = {
            "azimuth": find_peak_azimuths(azimuths).numpy(),
            "elevation": GRID_DEGREES * (elevations.argmax(-1).numpy() - ELEVATION_COUNT // 2),
        }
        return ScoredOutputs(scores.numpy(), labels.numpy(), columns, is_selected=(ranks < counts.argmax(-1)).numpy())

    def _split_heads(self, outputs: Tensor) -> list[Tensor]:
        """Return the count logits as (frames, 1, categories), and the other three as (frames, slots, categories)."""
        count_logits, *slot_logits = torch.split(outputs, list(self.head_sizes), dim=1)
        return [count_logits[:, None], *(logits.reshape(len(outputs), self.slot_count, -1) for logits in slot_logits)]

    def _compute_mean_cost(self, costs: list[Tensor], targets: Tensor) -> Tensor:
        """Return the mean cost of the true categories, under each frame's cheapest assignment of events to slots.

        `costs` has the cost of every category, in the layout of `_split_heads`.
        """
        count_costs, class_costs, azimuth_costs, elevation_costs = costs
        labels, azimuths, elevations = targets[:, : self.slot_count, :3].unbind(-1)
        is_active = labels != EMPTY_LABEL
        azimuth_cells = ((azimuths / GRID_DEGREES).round() + AZIMUTH_COUNT // 2) % AZIMUTH_COUNT
        elevation_cells = (elevations / GRID_DEGREES + ELEVATION_COUNT // 2).clamp(0, ELEVATION_COUNT - 1)

        direction_costs = _gather_costs(azimuth_costs, azimuth_cells) + _gather_costs(elevation_costs, elevation_cells)
        label_costs = _gather_costs(class_costs, labels.where(is_active, self.class_count))
        pair_costs = label_costs + direction_costs * is_active[:, None]
        assignments = get_device_constant(tuple(permutations(range(self.slot_count))), targets.device)
        min_costs = pair_costs[:, assignments[0], assignments].sum(-1).min(-1).values
        return min_costs.mean() + _gather_costs(count_costs, is_active.sum(1, keepdim=True).float()).mean()


Objective = ClasswiseObjective | SlotObjective | TrackObjective


def create_objective(stage: StageConfig, class_count: int, label_range: LabelRange) -> Objective:
    """Return the objective of `stage.task`."""
    if stage.task == "slots":
        return SlotObjective(class_count, min(label_range.max_polyphony, MAX_SLOT_COUNT))
    if stage.task == "tracks":
        return TrackObjective(class_count, stage.direction_encoding)
    special_types = {"vectors and distance": DistanceObjective, "azimuth cells": AzimuthCellObjective}
    return special_types.get(stage.direction_encoding, ClasswiseObjective)(
        class_count,
        stage.direction_encoding,
        predicts_activity=stage.task != "direction",
        predicts_direction=stage.task != "activity",
    )


def _compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mask is a factor, because boolean indexing would synchronize the CPU with the GPU."""
    return (values * mask).sum() / mask.sum().clamp(min=1)


def _compute_f_score(is_predicted: Tensor, is_active: Tensor) -> float:
    return 2 * int((is_predicted & is_active).sum()) / max(int(is_predicted.sum() + is_active.sum()), 1)


def _gather_costs(costs: Tensor, categories: Tensor) -> Tensor:
    """Index `costs` (frames, slots, categories) with `categories` (frames, events); return (frames, slots, events)."""
    return costs.gather(2, categories.round().long()[:, None].expand(-1, costs.shape[1], -1))
