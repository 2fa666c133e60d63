"""Apply the factors of paired conditions to whole test sets, and measure their levels under the baseline."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, cast

from ...scenes.common.errors import ConfigError
from ...scenes.datasets.clip_list import ClipListDataset
from ...scenes.receivers.factory import ReceiverFactory
from ...scenes.rooms import Room
from ...scenes.synthesis import paired_factors
from ...scenes.synthesis.soundscape_mixer import Soundscape
from .conditions import PairedFactor

SIMULATED_ROOM_REASON = "it needs simulated rooms; give `room: {size: [8, 6, 3], rt60: 0.4}`, for example"


def get_rt60(room: Room) -> float:
    """Return the RT60 in seconds of a simulated room: the mean over its bands, if it has several."""
    assert room.rt60
    return fmean(room.rt60.values()) if isinstance(room.rt60, Mapping) else room.rt60


def set_rt60(room: Room, rt60: float) -> Room:
    """Return the simulated `room` with a `get_rt60` of `rt60` seconds. Its bands keep their ratios."""
    if not isinstance(room.rt60, Mapping):
        return room.model_copy(update={"rt60": rt60})
    scale = rt60 / get_rt60(room)
    return room.model_copy(update={"rt60": {frequency: seconds * scale for frequency, seconds in room.rt60.items()}})


def create_soundscape_factors(
    rooms: Sequence[Room], factory: ReceiverFactory
) -> dict[str, PairedFactor[ClipListDataset] | str]:
    """Return the factors of soundscapes in the catalogue's `rooms`, by their key in `conditions`."""
    is_simulated = bool(rooms) and all(room.rt60 for room in rooms)
    rt60_factor = PairedFactor(
        partial(_set_room_rt60, rooms, factory), lambda _: _get_common_value(map(get_rt60, rooms))
    )
    return {
        "rt60": rt60_factor if is_simulated else SIMULATED_ROOM_REASON,
        "speed": PairedFactor(partial(_map_clips, paired_factors.set_speed), _measure_speed),
        "polyphony": PairedFactor(_set_polyphony, _measure_polyphony),
        "separation": PairedFactor(_set_separation, lambda _: None),
        "distance": PairedFactor(partial(_map_clips, paired_factors.set_distance), _measure_distance),
        "same_class": PairedFactor(_set_same_class, _measure_same_class),
    }


def _list_clips(*datasets: ClipListDataset) -> list[Soundscape]:
    return [cast("Soundscape", source) for dataset in datasets for source in dataset.sources]


def _map_clips(
    set_level: Callable[[Soundscape, Any], Soundscape], level: float, dataset: ClipListDataset
) -> ClipListDataset:
    return replace(dataset, sources=tuple(set_level(clip, level) for clip in _list_clips(dataset)))


def _set_room_rt60(
    rooms: Sequence[Room], factory: ReceiverFactory, rt60: float, dataset: ClipListDataset
) -> ClipListDataset:
    receivers = {
        factory.create_receiver(room).fingerprint: factory.create_receiver(set_rt60(room, rt60)) for room in rooms
    }
    return _map_clips(lambda clip, _: replace(clip, receiver=receivers[clip.receiver.fingerprint]), rt60, dataset)


def _set_polyphony(polyphony: int, dataset: ClipListDataset) -> ClipListDataset:
    clips = _list_clips(dataset)
    if not clips[0].sampler.random and polyphony > (given_polyphony := _find_max_polyphony(dataset)):
        raise ConfigError(
            f"the given events reach a polyphony of {given_polyphony}, and events are added only to `random` timelines"
        )
    return _map_clips(paired_factors.set_polyphony, polyphony, dataset)


def _set_separation(separation: float, dataset: ClipListDataset) -> ClipListDataset:
    polyphony = _require_concurrent_events(dataset)
    if polyphony * separation > 360:
        raise ConfigError(
            f"the test clips have up to {polyphony} concurrent events, and {polyphony} sources on a circle are at "
            f"most {360 / polyphony:.4g}° apart; lower the separation or the catalogue's `overlap`"
        )
    return _map_clips(paired_factors.set_separation, separation, dataset)


def _set_same_class(probability: float, dataset: ClipListDataset) -> ClipListDataset:
    polyphony = _require_concurrent_events(dataset)
    class_count = min(len(clip.sampler.segments) for clip in _list_clips(dataset))
    if probability < 1 and class_count < polyphony:
        raise ConfigError(
            f"the test clips have up to {polyphony} concurrent events, but their sounds have only {class_count} classes"
        )
    return _map_clips(paired_factors.set_same_class, probability, dataset)


def _find_max_polyphony(dataset: ClipListDataset) -> int:
    return max(map(paired_factors.measure_polyphony, _list_clips(dataset)))


def _require_concurrent_events(dataset: ClipListDataset) -> int:
    """Return the largest polyphony, or raise ConfigError if it is less than 2."""
    if (polyphony := _find_max_polyphony(dataset)) < 2:
        raise ConfigError(f"it needs concurrent events, and the polyphony of the test clips is {polyphony}")
    return polyphony


def _measure_speed(datasets: Sequence[ClipListDataset]) -> float | None:
    clips = _list_clips(*datasets)
    if all(len(sound.trajectory) == 1 for clip in clips for sound in clip.scheduled_sounds):
        return 0
    configs = [clip.sampler.random for clip in clips]
    if not all(config and set(config.paths) == {"arc"} for config in configs):
        return None
    return _get_common_value(speed for config in configs if config for speed in config.speeds)


def _measure_polyphony(datasets: Sequence[ClipListDataset]) -> float | None:
    clips = _list_clips(*datasets)
    return _get_common_value(clip.sampler.overlap or paired_factors.measure_polyphony(clip) for clip in clips)


def _measure_distance(datasets: Sequence[ClipListDataset]) -> float | None:
    return _get_common_value(value for clip in _list_clips(*datasets) for value in clip.load_events().distance.tolist())


def _measure_same_class(datasets: Sequence[ClipListDataset]) -> float | None:
    flags = [flag for clip in _list_clips(*datasets) for flag in paired_factors.list_same_class_flags(clip)]
    return round(fmean(flags), 2) if flags else None


def _get_common_value(values: Iterable[float]) -> float | None:
    distinct_values = set(values)
    return distinct_values.pop() if len(distinct_values) == 1 else None
