"""The schema of a benchmark file."""

from collections.abc import Iterator
from datetime import date
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from ..reports.comparison.gate_config import Gate
from ..scenes.audio import SampleRate
from ..scenes.catalogue import DEFAULT_CATALOGUE, Snr
from ..scenes.clip import AudioFormat
from ..scenes.common.yaml_config import OneOrMore, Schema
from ..scenes.dcase.annotation_writer import SubmissionLayout
from ..scenes.perturbations import RANDOM_SIGMA
from ..scenes.receivers.array_geometry import MicrophoneArray
from ..scenes.rooms import MAX_RESPONSE_DURATION, Distance, Room
from ..scenes.sounds.index_files import SoundsConfig
from ..scenes.synthesis.soundscape_config import Overlap, Probability, Speed
from ..systems.registry import DEFAULT_SYSTEMS, SystemSpec

MAX_VARIANTS = 1000
MAX_REPEATS = 100

Count = Annotated[int, Field(ge=1, strict=True)]
Seconds = Annotated[float, Field(gt=0, le=1e8)]
Sigma = Annotated[float, Field(gt=0), BeforeValidator(lambda value: RANDOM_SIGMA if value == "random" else value)]
Version = Annotated[
    str, Field(min_length=1), BeforeValidator(lambda value: str(value) if isinstance(value, date) else value)
]


class SizeConfig(Schema):
    """Limits on the amount of data. The first three apply to static scenes, and the others to whole clips."""

    train_files_per_class: Count | None = None
    """The number of target sounds of each class in the training scenes. By default, all."""
    test_files_per_class: Count | None = None
    """The same for the test scenes."""
    min_seconds: Annotated[float, Field(ge=0, le=600)] = 30.0
    """The minimum duration of a scene's clip."""
    train_clips: Count | None = None
    """The maximum size of a seeded sample of each fold's training clips. For `timelines.folds`, their number."""
    test_clips: Count | None = None
    """The same for the test clips."""


class SofaConfig(Schema):
    """A SOFA file of binaural responses."""

    shorthand = "file"

    file: str
    """A path, or the name of a fetched dataset."""
    clockwise: bool = False
    """Whether the file's azimuths increase to the right, or its ears are swapped."""
    loudspeaker: Count | None = None
    """In a file that was measured by head orientation, the loudspeaker to use, counting from 1."""


def _parse_room(value: Any) -> Any:
    """Select the schema by the keys, so that an error concerns only that one. A bare file fits either format."""
    foa_keys = Room.model_fields.keys() - SofaConfig.model_fields.keys()
    if isinstance(value, Room) or (isinstance(value, dict) and foa_keys & value.keys()):
        return Room.model_validate(value)
    return SofaConfig.model_validate(value)


class ConditionsConfig(Schema):
    """Further tests beside the baseline. Each value is one condition, which changes only that factor."""

    azimuth_error: OneOrMore[Sigma] = []
    """Degrees: the standard deviation of a Gaussian error in the directions that an oracle-assisted system receives.
    `random` gives unrelated directions."""
    count_error: OneOrMore[Annotated[int, Field(ge=-8, le=8, strict=True)]] = []
    """The number of random directions that an oracle-assisted system also receives or, if negative, of true ones that
    it loses."""
    diffuse_noise: OneOrMore[Snr] = []
    """The SNR in dB of diffuse white noise."""
    rt60: OneOrMore[Annotated[float, Field(ge=0.05, le=MAX_RESPONSE_DURATION)]] = []
    """The reverberation time in seconds of every simulated room."""
    speed: OneOrMore[Speed] = []
    """Degrees per second at which every source moves."""
    polyphony: OneOrMore[Overlap] = []
    """The maximum number of concurrent events."""
    separation: OneOrMore[Annotated[float, Field(ge=0, le=180)]] = []
    """Degrees between an event and its nearest concurrent one."""
    distance: OneOrMore[Distance] = []
    """Metres to every source."""
    same_class: OneOrMore[Probability] = []
    """The probability that an event which starts during another has its class."""
    head_rotation: bool = False
    """Whether to test again with the head turned so that the two closest sources are furthest apart."""
    rooms: dict[str, Annotated[SofaConfig | Room, BeforeValidator(_parse_room)]] = {}
    """Rooms by name, in each of which the systems are trained and tested again."""


class SystemEntry(Schema):
    """One system. Give one of `use`, `command` and `predictions`."""

    shorthand = "use"

    name: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """The name in the results. By default, that of the class, the program or the directory."""
    use: str | None = None
    """A built-in or installed system, `file.py:Class` or `package.module:Class`."""
    command: Annotated[list[str], Field(min_length=1)] | None = None
    """A program and its arguments, which may contain `{input}`, `{output}`, `{classes}` and the names of `params`."""
    predictions: str | None = None
    """A directory with one CSV file of predictions for each test clip."""
    version: Version | None = None
    """Any text. Later runs reuse the work on a system of your own only if it has one, and while it is unchanged."""
    params: dict[str, JsonValue] = {}
    """The keyword arguments of the class, or the values of the command's placeholders."""
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}
    """Lists of values by parameter. Each combination is a system of its own."""
    repeats: Annotated[Count, Field(le=MAX_REPEATS)] = 1
    """The number of times that the system is trained, each with another seed."""
    files: OneOrMore[str] = []
    """Further files or directories that the system reads. A change in them prevents reuse."""
    outputs: OneOrMore[str] = []
    """Paths inside a directory of `files` that the system writes to. They do not affect reuse."""
    time_limit: Seconds = SystemSpec.time_limit
    """The timeout in seconds for starting, and for one clip."""
    fit_time_limit: Seconds | None = None
    """The timeout in seconds for `fit`. By default, there is none."""
    training_data: str | None = None
    """What the system was trained on, which is shown with its results."""
    citation: str | None = None
    """A reference that is shown with its results."""
    optional: bool = False
    """Whether to skip the system if the extra that it requires is not installed."""

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        if sum(map(bool, (self.use, self.command, self.predictions))) > 1 or not self.system_name:
            raise ValueError("give one of use, command and predictions")
        if shared_keys := sorted(self.params.keys() & self.grid.keys()):
            raise ValueError(f"'{shared_keys[0]}' is in both params and grid")
        if (variant_count := prod(map(len, self.grid.values()))) > MAX_VARIANTS:
            raise ValueError(f"grid has {variant_count:,} variants, more than the limit of {MAX_VARIANTS}")
        return self

    @property
    def system_name(self) -> str:
        """`name`, or else the name of the class, the program or the directory of predictions."""
        path = self.command[0] if self.command else self.predictions or ""
        return self.name or (self.use or "").rpartition(":")[2] or Path(path).name

    def iter_variants(self) -> Iterator[SystemEntry]:
        """Yield one named entry for each combination of the values in `grid`, or one if `grid` is empty."""
        use = self.use or (None if self.command or self.predictions else self.name)
        for values in product(*self.grid.values()):
            grid_params = dict(zip(self.grid, values, strict=True))
            suffix = f"[{','.join(f'{key}={value}' for key, value in grid_params.items())}]" if grid_params else ""
            yield self.model_copy(
                update={"name": self.system_name + suffix, "use": use, "params": self.params | grid_params, "grid": {}}
            )


class BenchmarkConfig(Schema):
    """The systems, the data and the conditions of a run. Paths are relative to the file."""

    name: Annotated[str, Field(min_length=1)] | None = None
    """The name of the run. By default, that of the file."""
    catalogue: str = DEFAULT_CATALOGUE
    """The scenes, timelines or recordings: a bundled name or a file."""
    sounds: SoundsConfig | None = None
    """The isolated sounds from which clips are rendered. By default, synthetic ones."""
    format: AudioFormat | None = None
    """The audio format. By default `binaural` for scenes, `foa` for timelines, and the catalogue's first for
    recordings."""
    sample_rate: SampleRate | None = None
    """The rate of rendering in Hz. By default, the catalogue's."""
    hrir: SofaConfig | None = None
    """The head for binaural audio. By default, the MIT KEMAR."""
    array: MicrophoneArray | None = None
    """The microphones for `format: mic`. By default, the DCASE tetrahedron."""
    room: Room | None = None
    """The room in which clips are rendered. By default, the catalogue's rooms, or else free field."""
    noise_snr_db: Snr | None = None
    """The SNR in dB of diffuse noise in training and test clips. It replaces the catalogue's."""
    recordings: str | None = None
    """The directory of a recorded dataset, in which `foa_dev` and the like may be nested. By default, the fetched
    copy."""
    annotations: str | None = None
    """DCASE annotation files from which timelines are rendered, instead of the catalogue's."""
    split: str | None = None
    """One of the catalogue's `splits`. By default the first, which is `development` in the bundled ones."""
    folds: OneOrMore[Annotated[int, Field(ge=0, strict=True)]] = []
    """Test only these folds of the split. By default, all."""
    seed: Annotated[int, Field(ge=0, strict=True)] = 0
    """The seed of the distractors, the selection of files and all other sampling."""
    size: SizeConfig = SizeConfig()
    """Limits on the amount of data."""
    conditions: ConditionsConfig = ConditionsConfig()
    """Further tests beside the baseline."""
    gate: Gate | None = None
    """The limits that `compare` applies to this benchmark's runs."""
    edition: Annotated[int, Field(ge=2019, le=2025)] | None = None
    """The DCASE year whose rules score the events. By default the catalogue's, or 2019 for scenes."""
    metrics: OneOrMore[str] = []
    """Metric plugins to add, such as `my_metric.py:EventCount`, and families of built-in metrics to select. Without a
    family, all are computed."""
    share_audio: bool = False
    """Whether the report contains the audio of the worst clips. That of synthetic sounds always does, and that of
    NIGENS never."""
    submission_layout: SubmissionLayout = "cartesian"
    """The columns of the submission for an evaluation set: `cartesian` as the year's scorer reads them, or `polar`, in
    integer degrees and centimetres."""
    systems: Annotated[OneOrMore[SystemEntry], Field(min_length=1)] = [
        SystemEntry(use=name) for name in DEFAULT_SYSTEMS
    ]
    """The systems to train and test."""
