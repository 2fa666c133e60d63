"""The system protocol. A system is any class with a method `predict`, and needs no base class.

All other members are optional:

    formats = ("binaural",)       the audio formats that it accepts
    needs_directions = True       receive `clip.directions` and `clip.streams`, and be marked as oracle-assisted
    classifies = False            predict directions only, without a `label`
    sample_rate = 24_000          receive audio resampled from the rendering rate (the benchmark key `sample_rate`)
    training_data, citation       text that is shown with its results
    predict_batch(clips)          return one DataFrame for each of up to `batch_size` clips, instead of `predict`
    uses_gpu = True               run `fit`, `load` and `predict` in processes that each see one GPU
    gpu_memory_gb = 6             what one `fit` needs, so that several can share a GPU
    extract_for_predict(clip)     compute, on the CPU workers, what `predict` receives instead of the clip
    decode_prediction(output, clip)   convert, on the CPU workers, what `predict` returned to a DataFrame
    decoding_params = ("threshold",)  parameters that do not affect `fit`, so that their variants share one model
    fit(clips)                    train on `TrainingClips`
    extract_for_fit(clip)         convert one training clip to named arrays, on all workers, for `clips.extracted`
    save(directory)               write the trained model, which the run stores as models/N
    load(directory)               restore the model that `save` wrote

`extract_for_fit`, `extract_for_predict` and `decode_prediction` are called on an instance that has not been trained.

A later run, also after an interruption, reuses the saved model, `clips.checkpoints` and `clips.scratch` only if the
system's entry in the benchmark file has a `version`.

`--jobs 0` runs systems in the main process, where `breakpoint()` works.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from ..scenes.clip import AudioFormat, Clip, TrainingClip
from ..scenes.common.types import Array, Ints
from ..scenes.receivers.hrtf import HrirSet


class System(Protocol):
    """The required part of the protocol."""

    def predict(self, clip: Clip) -> pd.DataFrame:
        """Return one row for each detected event.

        The required columns are `onset` and `offset` in seconds, and `label`, one of `clip.classes`. The optional ones
        are `azimuth` and `elevation` in degrees, `distance` in meters, `onscreen`, `score` (a confidence) and `track`.
        A run stores all of them.
        """


@dataclass(frozen=True)
class ExtractedArrays:
    """The arrays that `extract_for_fit` returned for all training clips, concatenated along axis 0, on disk."""

    shard_directories: tuple[Path, ...]
    """Each has one .npy file per array, for a range of clips."""
    prefix: str = ""
    """Prepended to every array name, for a system that extracts arrays for several subsystems."""

    @staticmethod
    def write(shard_directory: Path, arrays_by_clip: list[dict[str, Array]]) -> None:
        """Write the results of `extract_for_fit` for the clips of one shard."""
        for name in arrays_by_clip[0]:
            array = np.concatenate([arrays[name] for arrays in arrays_by_clip])
            np.save(shard_directory / f"{name}.npy", array, allow_pickle=False)

    def column(self, name: str) -> Array:
        """Load the whole array `name`."""
        return np.concatenate([np.load(path) for path in self._list_paths(name)])

    def take(self, name: str, rows: Ints) -> Array:
        """Load the given `rows` of the array `name`, which may be larger than memory. They may be in any order."""
        result = None
        row_count = 0
        for path in self._list_paths(name):
            shard = np.load(path, mmap_mode="r")
            if result is None:
                result = np.empty((len(rows), *shard.shape[1:]), shard.dtype)
            indices = np.flatnonzero((rows >= row_count) & (rows < row_count + len(shard)))
            result[indices] = shard[rows[indices] - row_count]
            row_count += len(shard)
        if result is None:
            raise IndexError(f"the array '{name}' does not exist, because extract_for_fit has processed no clips")
        invalid_rows = rows[(rows < 0) | (rows >= row_count)]
        if len(invalid_rows):
            raise IndexError(f"rows must be from 0 to {row_count - 1} for the array '{name}'; got {invalid_rows[0]}")
        return result

    def _list_paths(self, name: str) -> list[Path]:
        return [directory / f"{self.prefix}{name}.npy" for directory in self.shard_directories]


class TrainingClips(Protocol):
    """The argument of `fit`: a sequence of training clips, each rendered on access."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names."""

    @property
    def format(self) -> AudioFormat:
        """The audio format of all clips."""

    @property
    def sample_rate(self) -> int | None:
        """Of the clips in Hz. None for recordings that arrive at their files' own rates."""

    @property
    def head(self) -> HrirSet | None:
        """The head-related impulse responses of binaural audio, at 16 kHz for any rendering rate."""

    @property
    def validation(self) -> TrainingClips:
        """The catalogue's validation clips, for thresholds and early stopping. The sequence may be empty."""

    @property
    def checkpoints(self) -> Path:
        """A directory that a later run reuses, given a `version`. The built-in systems share one per training set."""

    @property
    def scratch(self) -> Path:
        """A directory like `checkpoints`, but deleted when training ends."""

    @property
    def seed(self) -> int:
        """The seed for random choices in training. It differs between repeats, which have the same audio."""

    @property
    def fingerprint(self) -> str:
        """A digest of the audio and the labels, as a key for cached features."""

    @property
    def extracted(self) -> ExtractedArrays:
        """The results of `extract_for_fit`."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> TrainingClip: ...

    def __iter__(self) -> Iterator[TrainingClip]: ...

    def with_epoch(self, epoch: int) -> TrainingClips:
        """Return new mixtures of the same sounds, or this sequence itself for `epoch` 0 and for recordings."""

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], max_concurrency: int | None = None, /
    ) -> list[Result]:
        """Return `function(item)` for each of `items`, computed on up to `max_concurrency` workers (default: all)."""
