"""Train one stage of a system, or reuse the model of an equal stage that was trained on the same clips."""

import logging
import shutil
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from filelock import FileLock

from ...scenes.common.errors import DataError
from ...scenes.common.hashing import compute_fingerprint
from ...scenes.common.types import Samples
from ...scenes.receivers.channel_swaps import list_channel_swaps
from ..feature_cache import add_attributed_time
from ..protocol import TrainingClips
from .batches import TrainingData
from .configs import StageConfig, Task
from .feature_store import FeatureStore
from .model import Model
from .pretrained import PretrainedFiles
from .targets import EMPTY_LABEL, UNCONSTRAINED_RANGE, LabelRange, pad_slots
from .trainer import Trainer

logger = logging.getLogger(__name__)

CONDITIONING_BATCH_FRAMES = 2**15
"""About this many frames of the training clips are in memory while the detector computes their probabilities."""


def fit_stage(
    stage: StageConfig, clips: TrainingClips, detector: Model | None = None, pretrained: PretrainedFiles | None = None
) -> Model:
    """Return the trained model of `stage`. It is cached in `clips.checkpoints`, and interrupted training resumes.

    Args:
        stage: The network and its training.
        clips: The training clips, with their validation clips.
        detector: The trained model of `stage.initialized_from` or `stage.conditioned_on`.
        pretrained: Files with the initial weights and the feature statistics.
    """
    digests = pretrained.compute_digests() if pretrained else None
    training_key = compute_fingerprint(stage.fingerprint, clips.classes, clips.format, clips.seed, digests)
    directory = clips.checkpoints / f"{stage.task}-{training_key}"
    model_path = directory / "model.npz"
    with FileLock(directory.with_suffix(".lock")):  # a concurrent fit of another system may need the same stage
        if model_path.exists():
            logger.info("Reusing the trained %s stage in %s", stage.task, directory)
            model = Model.load(model_path, stage)
            add_attributed_time(model.training_seconds)
            return model

        logger.info("Training the %s stage in %s", stage.task, directory)
        checkpoint_path = directory / "checkpoint.npz"
        model = _train_model(stage, clips, detector, pretrained, checkpoint_path, training_key)
        model.save(model_path)
        checkpoint_path.unlink(missing_ok=True)
    return model


def derive_seed(run_seed: int, task: Task) -> int:
    """Return the seed of a stage's initial weights and batches. It depends on no other part of the configuration."""
    return int(compute_fingerprint(run_seed, task), 16) % 2**63


def _train_model(
    stage: StageConfig,
    clips: TrainingClips,
    detector: Model | None,
    pretrained: PretrainedFiles | None,
    checkpoint_path: Path,
    training_key: str,
) -> Model:
    conditioning_model = detector if stage.conditioned_on else None
    first_epoch = stage.training.first_epoch
    first_clips = clips.with_epoch(first_epoch) if first_epoch else clips
    directory = clips.scratch / ("training" if first_clips is clips else f"training-{first_epoch}")
    data = _prepare_data(stage, first_clips, conditioning_model, directory) if len(clips) else None
    if data is None or (data.store.targets[..., 0] == EMPTY_LABEL).all():
        raise DataError(f"the {len(clips)} training clips contain no event; use more files or scenes")
    slot_count = data.store.targets.shape[1]
    validation_data = None
    if len(clips.validation) and stage.training.duration:
        directory = clips.scratch / "validation"
        validation_data = _prepare_data(stage, clips.validation, conditioning_model, directory, slot_count)

    seed = derive_seed(clips.seed, stage.task)
    model = _initialize_model(stage, clips, data.store, seed)
    if detector and stage.initialized_from:
        model.network.get_submodule("blocks").load_state_dict(detector.network.get_submodule("blocks").state_dict())
    if pretrained:
        pretrained.load_into(model.network)

    epoch_directory = clips.scratch / f"remix-{training_key}"
    load_epoch = None
    if stage.training.remix and clips.with_epoch(1) is not clips:
        load_epoch = partial(_prepare_epoch, stage, clips, conditioning_model, epoch_directory, slot_count)
    trainer = Trainer(model.network, model.objective, data, seed, load_epoch)
    start_time = perf_counter()
    model.threshold = trainer.train(validation_data, checkpoint_path, training_key) or stage.threshold
    model.training_seconds = perf_counter() - start_time
    shutil.rmtree(epoch_directory, ignore_errors=True)
    return model


def _initialize_model(stage: StageConfig, clips: TrainingClips, store: FeatureStore, seed: int) -> Model:
    band_count, channel_count = store.mean.shape
    label_range = LabelRange.from_targets(store.targets) if stage.training.duration else UNCONSTRAINED_RANGE
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = Model(stage, clips.classes, clips.format, label_range, (band_count, channel_count), stage.threshold)
    if stage.extractor.needs_standardization:
        model.network.mean.copy_(torch.from_numpy(store.mean))
        model.network.deviation.copy_(torch.from_numpy(store.deviation))
    return model


def _prepare_epoch(
    stage: StageConfig, clips: TrainingClips, detector: Model | None, directory: Path, min_slot_count: int, epoch: int
) -> TrainingData:
    """Return the data of the mixtures of `epoch`. They replace those in `directory`, so disk use does not grow."""
    shutil.rmtree(directory, ignore_errors=True)
    epoch_clips = clips.with_epoch(stage.training.first_epoch + epoch)
    return _prepare_data(stage, epoch_clips, detector, directory / str(epoch), min_slot_count)


def _prepare_data(
    stage: StageConfig, clips: TrainingClips, detector: Model | None, directory: Path, min_slot_count: int = 1
) -> TrainingData:
    """Return the features of `clips`, with the class probabilities of `detector` if it is given."""
    store = _open_store(stage, clips, directory)
    store = replace(store, targets=pad_slots(store.targets, min_slot_count))
    conditioning = None
    if detector:
        detector_store = _open_store(detector.stage, clips, directory)
        conditioning = _compute_conditioning(detector, detector_store, store, stage.extractor.frame_rate)
    swaps = list_channel_swaps(clips.format, clips[0].array) if stage.training.channel_swap else ()
    return TrainingData(stage, store, conditioning, swaps)


def _compute_conditioning(
    detector: Model, detector_store: FeatureStore, store: FeatureStore, frame_rate: float
) -> Samples:
    """Return the class probabilities for all frames of `store`, which are at `frame_rate` in Hz."""
    probabilities = {}
    order = detector_store.frame_counts.argsort(stable=True).tolist()  # a GPU batches clips of equal length
    batch_size = max(1, CONDITIONING_BATCH_FRAMES // int(detector_store.frame_counts.max()))
    for indices in batched(order, batch_size, strict=False):
        outputs = detector.compute_outputs([detector_store.read_clip(index) for index in indices])
        for index, clip_outputs in zip(indices, outputs, strict=True):
            probabilities[index] = detector.compute_conditioning(clip_outputs, store.frame_counts[index], frame_rate)
    return np.concatenate([probabilities[index] for index in range(len(order))])


def _open_store(stage: StageConfig, clips: TrainingClips, directory: Path) -> FeatureStore:
    return FeatureStore.from_clips(clips, stage.extractor, stage.training.chunk_frames, directory)
