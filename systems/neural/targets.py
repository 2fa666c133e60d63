"""Frame-wise training targets.

A target array has the shape (frames, slots, 4). Each slot contains the class index, the azimuth and the elevation (in
degrees) and the distance (in metres) of one active event, or `EMPTY_LABEL` and three zeros.
"""

from dataclasses import dataclass

import numpy as np

from ...scenes.common.types import Floats, Samples
from ...scenes.dcase.frames import compute_group_indices
from ...scenes.events import EventTable
from ...scenes.geometry import wrap_azimuth
from ..frames import expand_frame_ranges
from ..spatial.grid import GRID_DEGREES

EMPTY_LABEL = -1
"""The class index of a slot without an event."""
DISTANCE_COLUMN = 3


def create_targets(events: EventTable, frame_count: int, frame_rate: float) -> Samples:
    """Return the targets of one clip, with as many slots as its maximum polyphony, and at least one.

    An event is active in the frames whose center it contains. A frame's events fill its slots in order of onset.

    Args:
        events: The reference events. An unknown angle or distance becomes 0.
        frame_count: The number of frames of the clip.
        frame_rate: Frames per second.
    """
    events = events.select(np.argsort(events.onset, kind="stable"))
    azimuths = 0 - wrap_azimuth(-events.azimuth)  # in [-180, 180), as in DCASE
    rows = np.nan_to_num(np.column_stack([events.label, azimuths, events.elevation, events.distance]))
    bounds = np.ceil(np.array([events.onset, events.offset]) * frame_rate - 0.5).clip(0, frame_count).astype(int)
    event_indices, frames = expand_frame_ranges(*bounds)

    polyphony = np.bincount(frames)
    order = np.argsort(frames, kind="stable")
    targets = _create_empty_targets(frame_count, int(polyphony.max(initial=1)))
    targets[frames[order], compute_group_indices(polyphony)] = rows[event_indices[order]]
    return targets


def pad_slots(targets: Samples, min_slot_count: int) -> Samples:
    """Return `targets` with empty slots appended, so that it has at least `min_slot_count` slots."""
    missing_count = min_slot_count - targets.shape[1]
    if missing_count <= 0:
        return targets
    return np.concatenate([targets, _create_empty_targets(len(targets), missing_count)], axis=1)


def concatenate_targets(target_arrays: list[Samples]) -> Samples:
    """Concatenate target arrays along the frame axis, with the largest of their slot counts."""
    slot_count = max(targets.shape[1] for targets in target_arrays)
    return np.concatenate([pad_slots(targets, slot_count) for targets in target_arrays])


def _create_empty_targets(frame_count: int, slot_count: int) -> Samples:
    return np.tile(np.array([EMPTY_LABEL, 0, 0, 0], np.float32), (frame_count, slot_count, 1))


@dataclass(frozen=True)
class LabelRange:
    """The range of the training targets, to which predictions are constrained. Saved models store the field order."""

    max_polyphony: int
    is_on_grid: bool
    """Whether all angles are multiples of `GRID_DEGREES`, as in DCASE 2019."""
    min_elevation: float
    """Degrees."""
    max_elevation: float
    """Degrees."""
    has_distances: bool = False

    @classmethod
    def from_targets(cls, targets: Samples) -> LabelRange:
        """Return the range of a target array with at least one event."""
        directions = targets[targets[..., 0] != EMPTY_LABEL][:, 1:3]
        elevations = directions[:, 1]
        is_on_grid = not (directions % GRID_DEGREES).any()
        has_distances = bool(targets[..., DISTANCE_COLUMN].any())
        return cls(targets.shape[1], is_on_grid, float(elevations.min()), float(elevations.max()), has_distances)

    def constrain_directions(self, azimuths: Floats, elevations: Floats) -> tuple[Floats, Floats]:
        """Round angles in degrees to the grid if `is_on_grid`, wrap azimuths to [-180, 180), and clip elevations.

        The DCASE 2019 scorer would otherwise round the angles down to its grid, and clip an azimuth of 180 to 170.
        """
        directions = np.array([azimuths, elevations], np.float32)  # the precision of the network's outputs
        if self.is_on_grid:
            directions[:] = np.round(directions / GRID_DEGREES) * GRID_DEGREES
        wrapped_azimuths = (directions[0] + 180) % 360 - 180
        clipped_elevations = directions[1].clip(self.min_elevation, self.max_elevation)
        return wrapped_azimuths.astype(np.float64), clipped_elevations.astype(np.float64)


UNCONSTRAINED_RANGE = LabelRange(3, is_on_grid=False, min_elevation=-90, max_elevation=90, has_distances=True)
"""The range of a model that was trained elsewhere."""
