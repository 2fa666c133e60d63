"""Convert between events and frames, for the systems that predict frame by frame."""

import numpy as np
from numpy.typing import ArrayLike

from ..scenes.common.types import Ints
from ..scenes.dcase.frames import compute_group_indices
from ..scenes.events import EventTable


def expand_frame_ranges(start_frames: Ints, stop_frames: Ints) -> tuple[Ints, Ints]:
    """Return the event index and the frame index of each frame that an event covers, ordered by event.

    Args:
        start_frames: The first frame of each event, inclusive.
        stop_frames: The last frame of each event, exclusive.
    """
    frame_counts = stop_frames - start_frames
    event_indices = np.arange(len(frame_counts)).repeat(frame_counts)
    return event_indices, start_frames[event_indices] + compute_group_indices(frame_counts)


def create_frame_events(frames: Ints, frame_rate: float, labels: Ints, **columns: ArrayLike) -> EventTable:
    """Create events that last one frame each.

    Args:
        frames: The frame index of each event.
        frame_rate: Frames per second.
        labels: The class index of each event.
        columns: Optional columns of `EventTable`.
    """
    return EventTable.from_columns(frames / frame_rate, (frames + 1) / frame_rate, labels, **columns)
