"""Draw the clips, events and trajectories of random soundscapes."""

from collections.abc import Iterator, Sequence
from itertools import cycle, filterfalse, islice, product

import numpy as np
from numpy.random import Generator

from ..common.types import Floats
from ..geometry import create_angle_grid, wrap_azimuth
from .event_specs import EventSpec
from .sound_assignment import TICKS_PER_SECOND, ScheduledSound, SegmentsByClass
from .soundscape_config import RandomSoundscapeConfig
from .spatializer import Waypoint
from .trajectories import compute_azimuth_rate, create_arc

MAX_LINE_ANGLE = 120
"""Degrees of azimuth between the ends of a random line, which therefore passes at a distance from the receiver."""


def plan_clips(config: RandomSoundscapeConfig, folds: Sequence[int], room_count: int) -> Iterator[tuple[str, int, int]]:
    """Yield the name, fold and overlap of each clip. The fold varies fastest, so all folds get the same factors."""
    combinations = cycle(product(range(room_count), config.overlap, folds))
    for index, (room, overlap, fold) in enumerate(islice(combinations, config.clips)):
        yield f"split{fold}_ir{room}_ov{overlap}_{index // len(folds) + 1}", fold, overlap


def sample_events(
    config: RandomSoundscapeConfig, overlap: int, segments: SegmentsByClass, rng: Generator
) -> list[EventSpec]:
    """Draw the events of one clip on `overlap` tracks. Each is as long as one of the `segments` of its class."""
    azimuth_grid = create_angle_grid(config.azimuth_range, config.azimuth_step)
    azimuths = (np.unique(-wrap_azimuth(-azimuth_grid)) + 0.0).tolist()  # DCASE has -180, not 180
    elevations = create_angle_grid(config.elevation_range, config.elevation_step).tolist()
    events: list[EventSpec] = []
    last_event_by_track: dict[int, EventSpec] = {}
    next_onsets = rng.uniform(0, 1.5, overlap) * config.pause_seconds
    while True:
        track = int(next_onsets.argmin())
        onset = round(float(next_onsets[track]), 3)
        if onset >= config.seconds:
            return events
        concurrent_events = [event for event in last_event_by_track.values() if event.offset > onset]
        concurrent_labels = [event.label for event in concurrent_events] if rng.random() < config.same_class else []
        label = _choose_item(concurrent_labels or list(segments), rng)
        # Concurrent sources get distinct azimuths, unless the grid has too few.
        used_azimuths = {event.trajectory[0].azimuth for event in concurrent_events}
        azimuth = _choose_item(list(filterfalse(used_azimuths.__contains__, azimuths)) or azimuths, rng)
        distance = float(_choose_item(config.distances, rng)) if config.distances else None
        offset = onset + _choose_item(segments[label], rng).length / TICKS_PER_SECOND
        elevation = _choose_item(elevations, rng)

        events.append(EventSpec(onset, offset, label, (Waypoint(0, azimuth, elevation, distance),)))
        last_event_by_track[track] = events[-1]
        next_onsets[track] = offset + rng.uniform(0.5, 1.5) * config.pause_seconds


def sample_measured_positions(
    sounds: Sequence[ScheduledSound], positions: Floats, rng: Generator
) -> Iterator[ScheduledSound]:
    """Move each of `sounds`, sorted by onset, to one of `positions` (n x 3) that no concurrent sound has, if any."""
    stop_ticks = np.zeros(len(positions), int)
    for sound in sounds:
        unused_indices = np.flatnonzero(stop_ticks <= sound.start)
        index = rng.choice(unused_indices) if len(unused_indices) else rng.integers(len(positions))
        stop_ticks[index] = sound.start + sound.length
        yield sound._replace(trajectory=(Waypoint(0, *positions[index].tolist()),))


def sample_motion(sound: ScheduledSound, config: RandomSoundscapeConfig, rng: Generator) -> ScheduledSound:
    """Draw a speed, a direction and a path on which a static `sound` leaves its position."""
    start = sound.trajectory[0]
    speed = _choose_item(config.speeds, rng) * (1 if rng.random() < 0.5 else -1)
    shape = _choose_item(config.paths, rng)
    end_distance = _choose_item(config.distances, rng) if config.distances else None
    if not speed:
        return sound
    _, end = trajectory = create_arc(start, compute_azimuth_rate(speed, start.elevation), sound.duration)
    if shape == "line":
        angle = float(np.clip(end.azimuth - start.azimuth, -MAX_LINE_ANGLE, MAX_LINE_ANGLE))
        if start.distance and end_distance:
            # The distance changes by no more than the length of the arc, so that a short sound does not jump.
            max_change = start.distance * np.radians(abs(angle))
            end_distance = float(np.clip(end_distance, start.distance - max_change, start.distance + max_change))
        trajectory = start, end._replace(azimuth=start.azimuth + angle, distance=end_distance or start.distance)
    return sound._replace(trajectory=trajectory, interpolation=shape)


def _choose_item[Item](items: Sequence[Item], rng: Generator) -> Item:
    """Draw as `rng.choice` does, without converting `items` to an array."""
    return items[int(rng.integers(len(items)))]
