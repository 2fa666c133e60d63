"""The dataset of static scenes: every scene of a catalogue with every target sound."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..audio import HOPS_PER_SECOND
from ..catalogue import Scene
from ..clip import DatasetInfo, LabeledClip
from ..common.hashing import compute_fingerprint
from ..geometry import wrap_azimuth
from ..metadata import create_catalogue_table, create_scene_metadata
from ..references import Reference
from ..sounds.bank import Sound
from ..synthesis.source_tracks import SourceTracks
from ..synthesis.static_mixer import StaticMixer, encode_elevations
from .base import AudioSharing, split_into_shards

MAX_AZIMUTH_GAP = 45
"""Degrees. Scenes whose azimuths leave no larger gap count as covering the full circle."""


@dataclass(frozen=True)
class StaticSceneDataset:
    """A `Dataset` in which clip `i * len(targets) + j` is scene `i` with target `j`."""

    mixer: StaticMixer
    scenes: tuple[Scene, ...]
    targets: tuple[Sound, ...]
    validation = None

    def __len__(self) -> int:
        return len(self.scenes) * len(self.targets)

    @property
    def info(self) -> DatasetInfo:
        return self.mixer.info

    @property
    def seed(self) -> int:
        return self.mixer.seed

    @property
    def audio_sharing(self) -> AudioSharing:
        return self.mixer.bank.audio_sharing

    @cached_property
    def duration(self) -> float:
        return len(self.scenes) * sum(map(self.mixer.count_hops, self.targets)) / HOPS_PER_SECOND

    @cached_property
    def fingerprint(self) -> str:
        return compute_fingerprint(
            self.mixer.fingerprint,
            [(scene.id, scene.azimuths, scene.snrs_db, *encode_elevations(scene.elevations)) for scene in self.scenes],
            [target.file for target in self.targets],
        )

    @property
    def clip_ids(self) -> list[str]:
        return [f"{scene.id}:{target.file}" for scene in self.scenes for target in self.targets]

    @property
    def metadata(self) -> pd.DataFrame:
        return create_scene_metadata(self.create_catalogue_table(), self.create_file_table())

    def create_catalogue_table(self) -> pd.DataFrame:
        """Return a run's table `catalogue`."""
        return create_catalogue_table([scene.to_record() for scene in self.scenes])

    def create_file_table(self) -> pd.DataFrame:
        """Return a run's table `files`."""
        rows = [
            (target.file, target.label, target.group, target.fold, self.mixer.count_hops(target) / HOPS_PER_SECOND)
            for target in self.targets
        ]
        return pd.DataFrame(rows, columns=["file", "file_class", "recording", "fold", "seconds"])

    @cached_property
    def shards(self) -> list[range]:
        """Ranges of (layout, target) pairs. All SNRs of a pair share the rendering of its sources."""
        return split_into_shards(len(self._scene_indices_by_layout) * len(self.targets), self.duration)

    def load_clip(self, index: int) -> LabeledClip:
        scene_index, target_index = divmod(index, len(self.targets))
        return self._mix_clip(scene_index, target_index, self._render_sources(scene_index, target_index))

    def iter_clips(self, shard: range) -> Iterator[LabeledClip]:
        """Yield the clips of `shard`, with targets and SNRs shuffled."""
        target_orders: dict[int, list[int]] = {}
        for pair_index in shard:
            layout_index, position = divmod(pair_index, len(self.targets))
            if layout_index not in target_orders:
                target_orders = {layout_index: self._shuffle_indices(len(self.targets), layout_index)}
            scene_indices = self._scene_indices_by_layout[layout_index]
            target_index = target_orders[layout_index][position]
            tracks = self._render_sources(scene_indices[0], target_index)
            for index in self._shuffle_indices(len(scene_indices), layout_index, position):
                yield self._mix_clip(scene_indices[index], target_index, tracks)

    def create_reference(self, clip: LabeledClip) -> Reference:
        return Reference(clip.rendering.truth, clip.rendering.seed)

    def select_clip(self, index: int) -> StaticSceneDataset:
        scene_index, target_index = divmod(index, len(self.targets))
        return replace(self, scenes=(self.scenes[scene_index],), targets=(self.targets[target_index],))

    def with_epoch(self, epoch: int) -> StaticSceneDataset:
        """Keep the targets, draw other distractors and noise, and rotate each layout by a random azimuth."""
        return self if epoch == self.mixer.epoch else replace(self, mixer=replace(self.mixer, epoch=epoch))

    def _render_sources(self, scene_index: int, target_index: int) -> SourceTracks:
        scene = self.scenes[scene_index]
        target = self.targets[target_index]
        return self.mixer.render_sources(self._rotate_scene(scene, target), target, scene.elevations)

    def _rotate_scene(self, scene: Scene, target: Sound) -> tuple[float, ...]:
        """Return the scene's azimuths in this epoch. Scenes that leave a sector empty are not turned into it."""
        if not (self.mixer.epoch and self._covers_full_circle):
            return scene.azimuths
        seed = compute_fingerprint(self.mixer.fingerprint, wrap_azimuth(scene.azimuths).tolist(), target.file)
        azimuths = tuple(azimuth + int(seed, 16) % 360 for azimuth in scene.azimuths)
        directions = zip(self.mixer.get_relative_azimuths(azimuths), scene.elevations, strict=True)
        is_unsupported = any(self.mixer.receiver.find_position_error(*direction) for direction in directions)
        return scene.azimuths if is_unsupported else azimuths

    @cached_property
    def _covers_full_circle(self) -> bool:
        azimuths = np.unique(wrap_azimuth([azimuth for scene in self.scenes for azimuth in scene.azimuths]))
        return bool(np.diff(azimuths, append=azimuths[0] + 360).max() <= MAX_AZIMUTH_GAP)

    def _mix_clip(self, scene_index: int, target_index: int, tracks: SourceTracks) -> LabeledClip:
        scene, target = self.scenes[scene_index], self.targets[target_index]
        rendering = tracks.mix(scene.snrs_db)
        name = "clip_" + compute_fingerprint(self.mixer.fingerprint, rendering.seed)[:16]
        index = scene_index * len(self.targets) + target_index
        description = f"{name} (scene {scene.id}, {target.file})"
        return LabeledClip(index, name, name, description, target.fold, rendering)

    def _shuffle_indices(self, count: int, *seed_words: int) -> list[int]:
        return list(np.random.default_rng([int(self.fingerprint, 16), *seed_words]).permutation(count).tolist())

    @cached_property
    def _scene_indices_by_layout(self) -> list[list[int]]:
        layouts = defaultdict(list)
        for index, scene in enumerate(self.scenes):
            layouts[tuple(wrap_azimuth(scene.azimuths).tolist()), scene.elevations].append(index)
        return list(layouts.values())
