"""A clip with its ground truth, and the view of it that a system receives."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import pandas as pd
import soxr

from .clip_display import AudioPlayer, create_player, describe_clip, plot_clip, render_clip
from .common.types import Floats, Samples
from .ground_truth import GroundTruth
from .perturbations import OracleDirections
from .receivers.array_geometry import MicrophoneArray
from .receivers.hrtf import HrirSet

AudioFormat = Literal["binaural", "foa", "mic", "stereo"]
CHANNEL_COUNTS: dict[AudioFormat, int] = {"binaural": 2, "foa": 4, "mic": 4, "stereo": 2}


@dataclass(frozen=True)
class Rendering:
    """A clip as it was rendered or read."""

    audio: Samples
    """Samples x channels, read-only."""
    truth: GroundTruth
    seed: int
    """Seeds any further random draw for this clip."""
    sample_rate: int
    """The sample rate of `audio` in Hz."""
    _audio_by_rate: dict[int, Samples] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def duration(self) -> float:
        return len(self.audio) / self.sample_rate

    def copy_at_rate(self, sample_rate: int) -> Samples:
        """Return a writable copy of the audio at `sample_rate` in Hz. The resampling is cached for each rate."""
        if sample_rate != self.sample_rate and sample_rate not in self._audio_by_rate:
            self._audio_by_rate[sample_rate] = soxr.resample(self.audio, self.sample_rate, sample_rate)
        return self._audio_by_rate.get(sample_rate, self.audio).copy(order="K")


class LabeledClip(NamedTuple):
    """One clip of a dataset."""

    clip_index: int
    """Its index in the dataset."""
    name: str
    """The name that a system receives, which reveals nothing about the clip."""
    file_stem: str
    """The name of its files: in a recorded dataset, in the output of `render`, and among external predictions."""
    description: str
    """Identifies it in error messages."""
    fold: int
    rendering: Rendering


@dataclass(frozen=True, kw_only=True)
class DatasetInfo:
    """The properties that all clips of a dataset share."""

    classes: tuple[str, ...]
    format: AudioFormat = "binaural"
    """Channels are left and right; W, Y, Z and X in SN3D; or the microphones of `array`."""
    sample_rate: int | None = None
    """The rate of rendering in Hz. None for recordings, where each file has its own."""
    head: HrirSet | None = None
    """The impulse responses of binaural audio, always at 16 kHz."""
    array: MicrophoneArray | None = None
    """The geometry of the format `mic`."""
    edition: int | None = None
    """The DCASE year of a catalogue of recordings or soundscapes."""
    wav_gain: float = 1.0
    """The factor by which samples are multiplied when they are written to a WAV file, so that they do not clip."""
    is_scored_by_frames: bool = False
    """Whether the labels are the frames of a DCASE edition. Static scenes are scored by exact event times."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Clip(DatasetInfo):
    """The input of a system's `predict`."""

    name: str
    """A unique name that reveals nothing about the clip."""
    audio: Samples
    """Samples x channels. The system's own copy."""
    sample_rate: int = field()
    """The rate of `audio` in Hz: the system's `sample_rate` if it declares one, and otherwise the dataset's."""
    blocks: Floats
    """Blocks x 2: the onset and offset in seconds of each half-second block that is scored."""
    directions: tuple[float, ...] | None = None
    """The distinct azimuths of the sources, ascending. Only for a system with `needs_directions`."""
    streams: Floats | None = None
    """Blocks x streams: the ascending azimuths of the active sources, then NaN. Only with `needs_directions`."""

    def __repr__(self) -> str:
        return f"<{describe_clip(self)}>"

    def _repr_html_(self) -> str:
        return render_clip(self)

    def plot(self, predictions: pd.DataFrame | None = None) -> Any:
        """Draw the spectrogram, and the classes and azimuths of the reference and of `predictions`. Return the axes."""
        return plot_clip(self, predictions)

    def play(self) -> AudioPlayer:
        """Return a player for a notebook, which embeds a normalized stereo downmix."""
        return create_player(self)


@dataclass(frozen=True, kw_only=True, repr=False)
class TrainingClip(Clip):
    """A clip with its labels, as a system's `fit` receives it."""

    truth: GroundTruth
    fold: int
    seed: int
    """Seeds any random draw for this clip."""

    @property
    def events(self) -> pd.DataFrame:
        return self.truth.to_dataframe()


def create_test_clip(
    clip: LabeledClip, info: DatasetInfo, sample_rate: int | None = None, oracle: OracleDirections | None = None
) -> Clip:
    """Return `clip` without its labels, at `sample_rate` in Hz (by default its own) and with `oracle` directions."""
    return Clip(**_collect_clip_fields(clip, info, sample_rate, oracle))


def create_training_clip(clip: LabeledClip, info: DatasetInfo, sample_rate: int | None = None) -> TrainingClip:
    """Return `clip` with its labels and true directions, at `sample_rate` in Hz (by default its own)."""
    truth, seed = clip.rendering.truth, clip.rendering.seed
    fields = _collect_clip_fields(clip, info, sample_rate, OracleDirections.from_truth(truth, seed))
    return TrainingClip(**fields, truth=truth, fold=clip.fold, seed=seed)


def _collect_clip_fields(
    clip: LabeledClip, info: DatasetInfo, sample_rate: int | None, oracle: OracleDirections | None
) -> dict[str, Any]:
    rendering = clip.rendering
    sample_rate = sample_rate or rendering.sample_rate
    return vars(info) | {
        "name": clip.name,
        "audio": rendering.copy_at_rate(sample_rate),
        "sample_rate": sample_rate,
        "blocks": rendering.truth.blocks.copy(),
        "directions": oracle and oracle.directions,
        "streams": oracle and oracle.streams.copy(),
    }
