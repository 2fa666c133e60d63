"""The features and targets of a sequence of clips, computed once and stored on disk."""

import logging
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from ...scenes.common.filesystem import write_atomically
from ...scenes.common.hashing import compute_fingerprint
from ...scenes.common.types import Array, Ints, Samples
from ..protocol import TrainingClips
from .configs import list_field_values
from .feature_swaps import Float16Array
from .features import FeatureExtractor
from .targets import concatenate_targets, create_targets

logger = logging.getLogger(__name__)

MAX_SHARD_COUNT = 32
"""Each shard is one task. This number balances the load between the workers."""
MIN_VARIANCE = 1e-8


class _Shard(NamedTuple):
    directory: Path
    clip_indices: range


@dataclass(frozen=True)
class FeatureStore:
    """Reads features on demand, so that memory use does not depend on their size.

    A frame index counts through the concatenation of all clips.
    """

    feature_paths: list[Path]
    """For each clip, the file with its features."""
    file_offsets: Ints
    """For each clip, the number of frames that precede it in that file."""
    frame_counts: Ints
    """For each clip, its length in frames."""
    targets: Samples
    """Shape (frames, slots, 4); see `create_targets`."""
    mean: Samples
    """The mean of the features over all frames, of shape (bands, channels)."""
    deviation: Samples
    """Their standard deviation, of the same shape."""

    @classmethod
    def from_clips(
        cls, clips: TrainingClips, extractor: FeatureExtractor, min_frame_count: int, directory: Path
    ) -> FeatureStore:
        """Open the store of `clips` under `directory`, and compute its missing shards on the run's workers.

        A clip with fewer than `min_frame_count` frames is repeated to that length.
        """
        store_directory = directory / compute_fingerprint(list_field_values(extractor), min_frame_count)
        bounds = np.linspace(0, len(clips), min(len(clips), MAX_SHARD_COUNT) + 1).astype(int).tolist()
        shards = [_Shard(store_directory / str(start), range(start, stop)) for start, stop in pairwise(bounds)]
        with FileLock(store_directory.with_suffix(".lock")):  # concurrent fits share the store
            missing_shards = [shard for shard in shards if not shard.directory.exists()]
            if missing_shards:
                logger.info("Computing %d feature shards in %s", len(missing_shards), store_directory)
                clips.map(partial(_write_shard, clips, extractor, min_frame_count), missing_shards)

        def load_arrays(name: str) -> list[Array]:
            return [np.load(shard.directory / f"{name}.npy") for shard in shards]

        counts_by_shard = load_arrays("frame_counts")
        frame_counts = np.concatenate(counts_by_shard)
        mean, mean_square = np.sum(load_arrays("sums"), axis=0) / frame_counts.sum()
        return cls(
            feature_paths=[shard.directory / "features" for shard in shards for _ in shard.clip_indices],
            file_offsets=np.concatenate([counts.cumsum() - counts for counts in counts_by_shard]),
            frame_counts=frame_counts,
            targets=concatenate_targets(load_arrays("targets")),
            mean=mean.astype(np.float32),
            deviation=np.sqrt(np.maximum(mean_square - mean**2, MIN_VARIANCE)).astype(np.float32),
        )

    @cached_property
    def clip_starts(self) -> Ints:
        """The index of each clip's first frame."""
        return np.asarray(self.frame_counts.cumsum() - self.frame_counts)

    def sample_chunk_starts(
        self, rng: np.random.Generator, chunk_count: int, chunk_frames: int, alignment: int = 1
    ) -> Ints:
        """Return the first frames of chunks that are centered on random frames and moved to lie inside one clip.

        Within its clip, each chunk starts at a multiple of `alignment` frames.
        """
        centers = rng.integers(len(self.targets), size=chunk_count)
        clip_indices = self._find_clip_indices(centers)
        min_starts = self.clip_starts[clip_indices]
        max_starts = min_starts + self.frame_counts[clip_indices] - chunk_frames
        starts = np.clip(centers - chunk_frames // 2, min_starts, max_starts)
        return np.asarray(starts - (starts - min_starts) % alignment)

    def list_chunk_starts(self, chunk_frames: int) -> Ints:
        """Return the first frames of the consecutive chunks of each clip, without an incomplete last chunk."""
        return np.concatenate(
            [
                np.arange(start, start + frame_count - chunk_frames + 1, chunk_frames)
                for start, frame_count in zip(self.clip_starts, self.frame_counts, strict=True)
            ]
        )

    def read_chunks(self, chunk_starts: Ints, chunk_frames: int) -> Float16Array:
        """Return the features from each frame of `chunk_starts` on, of shape (chunks, frames, bands, channels)."""
        chunks = np.empty((len(chunk_starts), chunk_frames, *self.mean.shape), np.float16)
        clip_indices = self._find_clip_indices(chunk_starts)
        offsets = (chunk_starts - self.clip_starts[clip_indices] + self.file_offsets[clip_indices]) * chunks.strides[1]
        for chunk, offset, clip_index in zip(chunks, offsets.tolist(), clip_indices.tolist(), strict=True):
            path = self.feature_paths[clip_index]
            with path.open("rb", buffering=0) as file:
                file.seek(offset)
                byte_count = file.readinto(chunk)
            if byte_count < chunk.nbytes:
                raise EOFError(f"{path} is truncated: expected {chunk.nbytes} bytes of features; got {byte_count}")
        return chunks

    def read_clip(self, index: int) -> Float16Array:
        """Return the features of one clip, of shape (frames, bands, channels)."""
        return np.asarray(self.read_chunks(self.clip_starts[[index]], self.frame_counts[index])[0])

    def _find_clip_indices(self, frames: Ints) -> Ints:
        return np.searchsorted(self.clip_starts, frames, side="right") - 1


def _write_shard(clips: TrainingClips, extractor: FeatureExtractor, min_frame_count: int, shard: _Shard) -> None:
    """Write the shard's features, frame counts, targets, and the sums of the features and of their squares."""
    targets_by_clip = []
    sums_by_clip = []
    with write_atomically(shard.directory) as temporary_directory:
        temporary_directory.mkdir()
        with (temporary_directory / "features").open("wb") as file:
            for clip_index in shard.clip_indices:
                clip = clips[clip_index]
                features = extractor.compute_features(clip)
                targets = create_targets(clip.truth.events, len(features), extractor.frame_rate)
                if len(features) < min_frame_count:
                    features = np.resize(features, (min_frame_count, *features.shape[1:]))
                    targets = np.resize(targets, (min_frame_count, *targets.shape[1:]))
                features.astype(np.float16).tofile(file)
                targets_by_clip.append(targets)
                sums_by_clip.append([features.sum(axis=0, dtype=float), np.square(features).sum(axis=0, dtype=float)])
        np.save(temporary_directory / "frame_counts", [len(targets) for targets in targets_by_clip])
        np.save(temporary_directory / "targets", concatenate_targets(targets_by_clip))
        np.save(temporary_directory / "sums", np.sum(sums_by_clip, axis=0))
