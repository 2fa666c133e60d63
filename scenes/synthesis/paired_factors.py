"""Change one factor of a soundscape, and keep its other sounds, times and random draws.

Sounds are concurrent if they share a label frame. Interferers never change.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.random import Generator

from ..common.errors import ConfigError
from ..common.hashing import compute_fingerprint
from ..geometry import compute_unit_vector, convert_to_spherical, wrap_azimuth
from .sound_assignment import TICKS_PER_SECOND, ScheduledSound, draw_filling_segment
from .soundscape_mixer import TICKS_PER_FRAME, Soundscape
from .spatializer import Waypoint
from .trajectories import compute_azimuth_rate, create_arc


def set_speed(soundscape: Soundscape, speed: float) -> Soundscape:
    """Move every source from its first position along an arc, at `speed` degrees per second.

    A source that moves already keeps its direction of rotation. Any other draws one, the same at every speed.
    """
    signs = _create_generator(soundscape, "speed").choice([-1, 1], len(soundscape.scheduled_sounds)).tolist()
    sounds = []
    for sound, sign in zip(soundscape.scheduled_sounds, signs, strict=True):
        start = sound.trajectory[0]
        azimuth_rate = compute_azimuth_rate(speed * (np.sign(_measure_azimuth_rate(sound)) or sign), start.elevation)
        sounds.append(_set_arc(sound, start, azimuth_rate))
    return _replace_sounds(soundscape, sounds)


def set_distance(soundscape: Soundscape, distance: float) -> Soundscape:
    """Put every waypoint at `distance` metres. A line becomes an arc between the same directions."""
    receiver = soundscape.receiver
    if receiver.resolve_distance(distance) != distance or receiver.measured_positions is not None:
        raise ConfigError(f"{receiver.name} is measured at fixed distances; use a simulated room")
    sounds = [
        sound._replace(
            trajectory=tuple(waypoint._replace(distance=distance) for waypoint in sound.trajectory),
            interpolation="arc" if sound.interpolation == "line" else sound.interpolation,
        )
        for sound in soundscape.scheduled_sounds
    ]
    return _replace_sounds(soundscape, sounds)


def set_polyphony(soundscape: Soundscape, polyphony: int) -> Soundscape:
    """Remove or add tracks, so that at most `polyphony` events sound at once. A level has all events of lower ones."""
    sounds, sampler = soundscape.scheduled_sounds, soundscape.sampler
    if sampler.random and polyphony >= sampler.overlap:
        added_sounds = [
            sound for index in range(sampler.overlap, polyphony) for sound in sampler.sample_extra_track(index)
        ]
        return _replace_sounds(soundscape, [*sounds, *added_sounds])
    tracks: list[int] = []
    for concurrent_indices in _iter_concurrent_indices(sounds):
        used_tracks = {tracks[index] for index in concurrent_indices}
        tracks.append(next(track for track in count() if track not in used_tracks))
    return _replace_sounds(
        soundscape, [sound for sound, track in zip(sounds, tracks, strict=True) if track < polyphony]
    )


def set_separation(soundscape: Soundscape, separation: float) -> Soundscape:
    """Start each event `separation` degrees from its nearest concurrent one.

    A group of overlapping events occupies equally spaced slots on a great circle through its first event, which keeps
    its direction. The group turns with that event, so that its angles stay constant. Distances are kept.
    """
    sounds = list(soundscape.scheduled_sounds)
    slot_count = measure_polyphony(soundscape)
    signs = _create_generator(soundscape, "separation").choice([-1, 1], len(sounds)).tolist()
    slots: list[int] = []
    for index, concurrent_indices in enumerate(_iter_concurrent_indices(soundscape.scheduled_sounds)):
        sound = sounds[index]
        if not concurrent_indices:
            first_sound, step = sound, signs[index] * separation
            slots.append(0)
            continue
        used_slots = {slots[other] for other in concurrent_indices}
        free_slots = [slot for slot in range(slot_count) if slot not in used_slots]
        slots.append(next(slot for slot in free_slots if {slot - 1, slot + 1} & used_slots))
        if concurrent_indices == [index - 1] and sounds[index - 1] is first_sound:
            sounds[index - 1] = _move_to_slot(first_sound, first_sound, 0)
        sounds[index] = _move_to_slot(sound, first_sound, step * slots[index])
    return _replace_sounds(soundscape, sounds)


def set_same_class(soundscape: Soundscape, probability: float) -> Soundscape:
    """Give an event that starts during others the class of one of them with `probability`, and otherwise of none.

    An event that changes its class keeps its times, level and trajectory. Its new sound is truncated or repeated.
    """
    sounds, segments = list(soundscape.scheduled_sounds), soundscape.sampler.segments
    for index, concurrent_indices in enumerate(_iter_concurrent_indices(soundscape.scheduled_sounds)):
        if not concurrent_indices:
            continue
        sound, rng = sounds[index], _create_generator(soundscape, "same_class", index)
        concurrent_labels = {sounds[other].label for other in concurrent_indices}
        labels = concurrent_labels if rng.random() < probability else segments.keys() - concurrent_labels
        if labels and sound.label not in labels:
            label = int(rng.choice(sorted(labels)))
            used_segments = {sounds[other].segment for other in concurrent_indices}
            candidates = [segment for segment in segments[label] if segment not in used_segments] or segments[label]
            sounds[index] = sound._replace(label=label, segment=draw_filling_segment(candidates, sound.length, rng))
    return _replace_sounds(soundscape, sounds)


def measure_polyphony(soundscape: Soundscape) -> int:
    """Return the largest number of concurrent events."""
    return max((len(indices) + 1 for indices in _iter_concurrent_indices(soundscape.scheduled_sounds)), default=0)


def list_same_class_flags(soundscape: Soundscape) -> list[bool]:
    """Return, for each event that starts during others, whether one of those has its class."""
    sounds = soundscape.scheduled_sounds
    return [
        any(sounds[index].label == sound.label for index in indices)
        for sound, indices in zip(sounds, _iter_concurrent_indices(sounds), strict=True)
        if indices
    ]


def _iter_concurrent_indices(sounds: Sequence[ScheduledSound]) -> Iterator[list[int]]:
    """Yield, for each of `sounds`, which are sorted by onset, the indices of the earlier ones in its first frame."""
    indices: list[int] = []
    for index, sound in enumerate(sounds):
        frame_start = sound.start // TICKS_PER_FRAME * TICKS_PER_FRAME
        indices = [other for other in indices if sounds[other].start + sounds[other].length > frame_start]
        yield indices
        indices = [*indices, index]


def _measure_azimuth_rate(sound: ScheduledSound) -> float:
    """Return the mean degrees per second from the first waypoint to the last."""
    steps = np.diff([waypoint.azimuth for waypoint in sound.trajectory])
    angle = (wrap_azimuth(steps) if sound.interpolation == "step" else steps).sum()
    return float(angle and angle / (sound.trajectory[-1].time - sound.trajectory[0].time))


def _move_to_slot(sound: ScheduledSound, first_sound: ScheduledSound, angle: float) -> ScheduledSound:
    """Place `sound` `angle` degrees to the left of `first_sound`, on the great circle that is level at the latter."""
    origin, azimuth_rate = first_sound.trajectory[0], _measure_azimuth_rate(first_sound)
    start = origin._replace(distance=sound.trajectory[0].distance)
    if sound is not first_sound:
        azimuth = origin.azimuth + azimuth_rate * (sound.start - first_sound.start) / TICKS_PER_SECOND
        ahead, left = compute_unit_vector(azimuth, origin.elevation), compute_unit_vector(azimuth + 90, 0)
        direction = np.cos(np.radians(angle)) * ahead + np.sin(np.radians(angle)) * left
        azimuth, elevation, _ = (convert_to_spherical(direction[None])[0].round(6) + 0.0).tolist()
        start = start._replace(azimuth=azimuth, elevation=elevation)
    return _set_arc(sound, start, azimuth_rate)


def _set_arc(sound: ScheduledSound, start: Waypoint, azimuth_rate: float) -> ScheduledSound:
    if azimuth_rate:
        return sound._replace(trajectory=create_arc(start, azimuth_rate, sound.duration), interpolation="arc")
    return sound._replace(trajectory=(start._replace(time=0) if start.time else start,), interpolation="step")


def _replace_sounds(soundscape: Soundscape, sounds: Sequence[ScheduledSound]) -> Soundscape:
    changed = replace(soundscape, scheduled_sounds=tuple(sounds))
    changed.validate_positions()
    return changed


def _create_generator(soundscape: Soundscape, *keys: object) -> Generator:
    return np.random.default_rng(int(compute_fingerprint(soundscape.noise_seed, *keys), 16))
