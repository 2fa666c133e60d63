"""The schema of a catalogue's key `timelines`, which describes soundscapes."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..catalogue import Snr
from ..common.yaml_config import OneOrMore, Schema
from ..geometry import Azimuth, Elevation
from ..rooms import Distance, Room
from .trajectories import MAX_SPEED

MAX_CLIP_DURATION = 1200
"""Seconds."""
MAX_CLIP_COUNT = 100_000
MAX_EVENT_COUNT = 2_000_000
MAX_OVERLAP = 8

Overlap = Annotated[int, Field(ge=1, le=MAX_OVERLAP)]
AngleStep = Annotated[float, Field(ge=0.1)]
Speed = Annotated[float, Field(ge=0, le=MAX_SPEED)]
Time = Annotated[float, Field(ge=0, le=MAX_CLIP_DURATION)]
Probability = Annotated[float, Field(ge=0, le=1)]
PathShape = Literal["arc", "line"]
SoundSplit = Literal["train", "validation", "test"]
ClipName = Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=200)]
"""It is also a file name."""


class RandomSoundscapeConfig(Schema):
    """Each clip has `overlap` tracks, on which pauses and events alternate."""

    clips: Annotated[int, Field(ge=1, le=MAX_CLIP_COUNT)] | None = None
    """The total number of clips. It is required here, or in each entry of `folds`."""
    seconds: Annotated[float, Field(ge=1, le=MAX_CLIP_DURATION)] = 60
    """The duration of each clip."""
    overlap: Annotated[OneOrMore[Overlap], Field(min_length=1)] = [1, 2]
    """The maximum polyphony. Clips are distributed evenly over the values."""
    same_class: Probability = 0.15
    """The probability that an event which starts during another is assigned its class. A random class may also be
    equal."""
    pause_seconds: Annotated[float, Field(ge=0.1)] = 1
    """The mean pause on a track."""
    max_event_seconds: Annotated[float, Field(ge=0.1)] | None = None
    """Longer sounds are truncated. By default, there is no limit."""
    azimuth_range: tuple[Azimuth, Azimuth] = (-180, 180)
    """The bounds of the azimuths, in degrees. Concurrent events get different azimuths."""
    azimuth_step: AngleStep = 10
    """The spacing of the azimuths."""
    elevation_range: tuple[Elevation, Elevation] = (0, 0)
    """The bounds of the elevations, in degrees."""
    elevation_step: AngleStep = 10
    """The spacing of the elevations."""
    distances: OneOrMore[Distance] = []
    """Metres, from which each event draws one. By default, the room's `distance`."""
    speeds: Annotated[OneOrMore[Speed], Field(min_length=1)] = [0]
    """Degrees per second, from which each event draws one. Repeat a value to make it likelier."""
    paths: Annotated[OneOrMore[PathShape], Field(min_length=1)] = ["arc"]
    """Shapes, from which each moving event draws one. A line ends where the arc would, at most 120° away, and moves
    towards another of `distances`."""
    seed: Annotated[int, Field(ge=0)] = 0
    """The seed of the draws, together with the benchmark's."""

    def validate_size(self) -> None:
        """Raise ValueError if `clips` is missing, or if there would be too many events or none."""
        if self.clips is None:
            raise ValueError("give the number of clips in `random.clips`, or in `clips` of each entry of `folds`")
        event_count = self.clips * self.seconds * max(self.overlap) / self.pause_seconds
        if event_count > MAX_EVENT_COUNT:
            raise ValueError(
                f"clips x seconds x overlap / pause_seconds is {event_count:,.0f}, "
                f"which exceeds the limit of {MAX_EVENT_COUNT:,} events"
            )
        if self.pause_seconds > self.seconds / 2:
            raise ValueError(
                f"pause_seconds must be at most half of seconds ({self.seconds / 2:g}); "
                f"got {self.pause_seconds:g}, which would leave clips empty"
            )


class FoldConfig(RandomSoundscapeConfig):
    """The random clips of one fold. Its keys replace those of `random`."""

    sounds: SoundSplit
    """The part of the bank that it plays."""
    rooms: OneOrMore[Annotated[int, Field(ge=0)]] = []
    """Indices into the catalogue's rooms. By default, all."""


class PositionConfig(Schema):
    azimuth: Azimuth = 0
    """Degrees, 0 ahead and positive to the left."""
    elevation: Elevation = 0
    """Degrees up."""
    distance: Distance | None = None
    """Metres. An event's default is the room's `distance`."""


class WaypointConfig(PositionConfig):
    """A key that a waypoint omits keeps the value of the previous waypoint, or of the event."""

    time: Time
    """Seconds since the onset of the event."""


class EventConfig(PositionConfig):
    """One listed event, with its position at the onset. It is static unless it has `speed` or `waypoints`."""

    label: str
    """A class of the sounds."""
    onset: Time
    """Seconds."""
    offset: Time
    """Seconds. The sound is truncated or repeated to last until then."""
    speed: Annotated[float, Field(ge=-MAX_SPEED, le=MAX_SPEED)] = 0
    """Degrees per second on a circle around the vertical axis; positive is to the left."""
    waypoints: list[WaypointConfig] = []
    """Instead of `speed`, later positions. The source rests after the last one."""
    path: PathShape = "arc"
    """The shape between waypoints. On an `arc`, the angles and the distance change linearly, and the azimuth turns the
    shorter way, or fully for a difference of 360°. A `line` must pass at least 0.1 m from the receiver."""

    @model_validator(mode="after")
    def _validate_times_and_motion(self) -> Self:
        duration, times = self.offset - self.onset, [waypoint.time for waypoint in self.waypoints]
        if duration < 0.01:
            raise ValueError(f"offset must be at least 0.01 s after onset; got {self.onset:g} and {self.offset:g}")
        if self.speed and (self.waypoints or self.path == "line"):
            raise ValueError("speed describes an arc; give either speed, or waypoints with their path")
        if any(later <= earlier for earlier, later in pairwise(times)):
            raise ValueError(f"the times of waypoints must increase; got {', '.join(f'{time:g}' for time in times)}")
        if times and times[-1] > duration + 1e-6:
            raise ValueError(
                f"the times of waypoints count from the onset, and must be at most {duration:g} s; got {times[-1]:g}"
            )
        return self


class InterfererConfig(Schema):
    """Directional sounds without labels, on `overlap` tracks of their own."""

    shorthand = "overlap"

    overlap: Overlap = 1
    """The number of their tracks."""
    classes: OneOrMore[str] = []
    """Classes of the bank that become interferers, beside its `general` sounds."""
    level_db: Snr = 0
    """Relative to the events."""


class AmbienceConfig(Schema):
    """Recorded background sound, of which each clip gets a random excerpt."""

    shorthand = "files"

    files: Annotated[OneOrMore[str], Field(min_length=1)]
    """Audio files, or directories of them."""
    snr_db: Snr = 20
    """The level of the events over that of the ambience."""
    normalisation: Literal["sn3d", "n3d", "fuma", "SN3D", "N3D", "FuMa", "FUMA"] | None = None
    """Of FOA files. By default FuMa for a file with an AMB header, and otherwise SN3D."""


class SoundscapeConfig(Schema):
    """Clips with many events each. Give `annotations`, `events`, or `random` with or without `folds`."""

    version: str | None = None
    """Shown with every result, so that scores can be cited."""
    annotations: str | None = None
    """A directory or zip archive of DCASE annotation files."""
    events: dict[ClipName, list[EventConfig]] = {}
    """Listed events, by clip name."""
    random: RandomSoundscapeConfig | None = None
    """Random events."""
    folds: dict[Annotated[int, Field(ge=1)], FoldConfig] = {}
    """The random clips of each fold, by its number. Without it, random clips have the folds of the bank."""
    classes: dict[str, OneOrMore[str]] = {}
    """An ordered class list, with the other names that each may have: `{telephone: [phone], knock: []}`. It applies if
    the bank has half of these classes, or no others. By default, the classes of the bank."""
    rooms: OneOrMore[Room] = []
    """A clip named `ir2` or `room2` gets room 2, counting from 0, modulo the number of rooms. Other clips get a seeded
    choice. By default, free field."""
    snr_db: Snr | None = None
    """The clip's mean power while any event sounds, over that of diffuse noise. By default, there is no noise."""
    snr_range: tuple[Snr, Snr] | None = None
    """In place of `snr_db`, the bounds from which each clip draws its own."""
    level_db: Annotated[float, Field(ge=-80, le=0)] | None = None
    """The mean RMS level of an event at 1 m, relative to full scale, so that level is a cue to distance across clips. A
    clip that would overload is attenuated. By default, each clip peaks at 0.5."""
    level_spread_db: Annotated[float, Field(ge=0, le=60)] = 12
    """The width of the range from which each event's level at 1 m is drawn uniformly."""
    interferers: InterfererConfig | None = None
    """Sources without labels."""
    ambience: AmbienceConfig | None = None
    """Recorded background sound."""
    subdirectory: ClipName | None = None
    """The directory inside `foa_dev`, `metadata_dev` and so on into which `render` writes."""
    round_labels: bool = False
    """Whether `render` writes whole degrees and centimetres, as the official annotations have."""

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        event_sources = {"annotations": self.annotations, "events": self.events, "random": self.random or self.folds}
        if len(given_keys := [key for key, value in event_sources.items() if value]) > 1:
            raise ValueError(f"give {given_keys[0]} or {given_keys[1]}, not both")
        if self.snr_db is not None and self.snr_range:
            raise ValueError("give snr_db or snr_range, not both")
        if self.annotations and self.classes:
            raise ValueError("annotations have the classes of their edition; remove classes")
        for config in self.resolve_folds().values() or filter(None, [self.random]):
            config.validate_size()
        for fold, config in self.folds.items():
            if config.rooms and max(config.rooms) >= len(self.rooms):
                raise ValueError(
                    f"folds.{fold}.rooms has the index {max(config.rooms)}, but there are {len(self.rooms)} rooms, "
                    "which count from 0"
                )
        return self

    def resolve_folds(self) -> dict[int, FoldConfig]:
        """Return `folds`, each with the values of `random` for the keys that it does not set."""
        defaults = self.random.model_dump(exclude_unset=True) if self.random else {}
        return {
            fold: FoldConfig(**defaults | config.model_dump(exclude_unset=True)) for fold, config in self.folds.items()
        }
