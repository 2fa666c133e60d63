"""Build the experiment of a catalogue of static scenes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from ...metrics.registry import EvaluatorSpec, adapt_edition, create_scene_specs, update_edition_fingerprints
from ...scenes.catalogue import load_catalogue
from ...scenes.common.errors import ConfigError
from ...scenes.common.hashing import compute_fingerprint
from ...scenes.datasets.base import Dataset
from ...scenes.datasets.static_scenes import StaticSceneDataset
from ...scenes.dcase.formats import FORMATS, SCENE_EDITION
from ...scenes.receivers.factory import ReceiverFactory
from ...scenes.rooms import Room
from ...scenes.synthesis import static_mixer
from ..config import ConfigLoader
from ..experiment import EvaluationTask, Experiment, ExportPlan
from .conditions import AudioTransforms, PairedFactor, build_tasks
from .paired_factors import SIMULATED_ROOM_REASON, get_rt60, set_rt60
from .rendering_inputs import (
    describe_sample_rate,
    get_sample_rate_fingerprints,
    load_receiver_factory,
    select_audio_format,
)
from .sounds import load_sounds
from .soundscapes import STEREO_EDITION

_CLIP_LIST_KEYS = ("recordings", "annotations", "split", "folds", "size.train_clips", "size.test_clips")


def build_scene_experiment(benchmark: ConfigLoader, path: Path) -> Experiment:
    """Return the experiment of the scene catalogue at `path`."""
    settings, size = benchmark.settings, benchmark.settings.size
    catalogue = load_catalogue(path)
    benchmark.reject_keys(_CLIP_LIST_KEYS, f"{catalogue.name} is a catalogue of scenes")
    sample_rate = settings.sample_rate or catalogue.sample_rate
    audio_format = select_audio_format(benchmark, ("binaural", "foa", "mic", "stereo"), catalogue.name)
    factory = load_receiver_factory(benchmark, audio_format, sample_rate)
    with benchmark.locate_errors(["room"]):
        receiver = factory.create_receiver(settings.room, benchmark.get_base_directory("room"))
    bank = load_sounds(benchmark, sample_rate)
    mixer = static_mixer.StaticMixer(bank, receiver, settings.seed, size.min_seconds, settings.noise_snr_db)
    train_targets = tuple(bank.select_targets("train", size.train_files_per_class, settings.seed))
    test_targets = tuple(bank.select_targets("test", size.test_files_per_class, settings.seed))
    train = StaticSceneDataset(mixer, catalogue.train, train_targets)
    test = StaticSceneDataset(mixer, catalogue.test, test_targets)

    transforms = AudioTransforms[StaticSceneDataset](
        set_noise=lambda snr_db, dataset: _replace_mixer(dataset, noise_snr_db=snr_db),
        rotate_head=lambda dataset: _replace_mixer(dataset, rotates_head=True),
        set_receiver=lambda receiver, dataset: _replace_mixer(dataset, receiver=receiver),
        paired_factors=_create_paired_factors(benchmark, factory, catalogue.name),
        baseline_snr_db=settings.noise_snr_db,
    )
    tasks, conditions = build_tasks(benchmark, [(train, test)], transforms)
    _validate_positions([task.test for task in tasks], "test", catalogue.name)

    metadata = test.metadata
    edition = adapt_edition(settings.edition, bank.classes, metadata["duration"].max()) if settings.edition else None
    evaluators = create_scene_specs(edition)
    return Experiment(
        tasks=tasks,
        conditions=conditions,
        metadata=metadata,
        evaluators=tuple(evaluators),
        description=_describe_test_set(test, catalogue.name),
        run_fields=_create_run_fields(test, catalogue.name, evaluators),
        tables={"catalogue": test.create_catalogue_table(), "files": test.create_file_table()},
        plan_export=partial(_plan_export, tasks, catalogue.name),
        validate_training=partial(_validate_positions, [task.train for task in tasks], "training", catalogue.name),
    )


def _create_paired_factors(
    benchmark: ConfigLoader, factory: ReceiverFactory, catalogue_name: str
) -> dict[str, PairedFactor[StaticSceneDataset] | str]:
    """Static scenes have only the factors of a simulated room."""
    reason = f"{catalogue_name} has static scenes with given sources; use soundscapes, such as `catalogue: robustness`"
    factors: dict[str, PairedFactor[StaticSceneDataset] | str] = dict.fromkeys(
        ("speed", "polyphony", "separation", "same_class"), reason
    )
    room = benchmark.settings.room
    if not (room and room.rt60):
        return factors | dict.fromkeys(("rt60", "distance"), SIMULATED_ROOM_REASON)

    def set_room(changed_room: Room, dataset: StaticSceneDataset) -> StaticSceneDataset:
        dataset = _replace_mixer(dataset, receiver=factory.create_receiver(changed_room))
        _validate_positions([dataset], "test", catalogue_name)
        return dataset

    return factors | {
        "rt60": PairedFactor(lambda rt60, dataset: set_room(set_rt60(room, rt60), dataset), lambda _: get_rt60(room)),
        "distance": PairedFactor(
            lambda distance, dataset: set_room(room.model_copy(update={"distance": distance}), dataset),
            lambda _: room.distance,
        ),
    }


def _replace_mixer(dataset: StaticSceneDataset, **changes: Any) -> StaticSceneDataset:
    return replace(dataset, mixer=replace(dataset.mixer, **changes))


def _describe_test_set(test: StaticSceneDataset, catalogue_name: str) -> str:
    mixer = test.mixer
    sounds = f"{mixer.bank.name} ({len(test.targets)} test files)"
    description = f"{catalogue_name} ({len(test.scenes)} scenes), {sounds}, {mixer.receiver.name}"
    if mixer.noise_snr_db is not None:
        description += f", noise at {mixer.noise_snr_db:g} dB SNR"
    return description + describe_sample_rate(mixer.sample_rate)


def _create_run_fields(
    test: StaticSceneDataset, catalogue_name: str, evaluators: list[EvaluatorSpec]
) -> dict[str, Any]:
    mixer = test.mixer
    receiver_key = "hrir" if test.info.format == "binaural" else "room"
    # Separate entries let a message name the one that differs. Stored runs have these keys.
    fingerprints = get_sample_rate_fingerprints(mixer.sample_rate) | {
        "catalogue": compute_fingerprint([scene.to_record() for scene in test.scenes]),
        "sounds": mixer.bank.fingerprint,
        receiver_key: mixer.receiver.fingerprint,
        "seed": str(mixer.seed),
        "test files": compute_fingerprint([target.file for target in test.targets]),
        "min_seconds": f"{mixer.min_seconds:g}",
        "rendering version": static_mixer.VERSION,
    }
    if mixer.noise_snr_db is not None:
        fingerprints["noise_snr_db"] = f"{mixer.noise_snr_db:g}"
    return {
        "kind": "binaural",
        "sources": {"catalogue": catalogue_name, "sounds": mixer.bank.name, receiver_key: mixer.receiver.name},
        "fingerprints": update_edition_fingerprints(fingerprints, evaluators),
        "settings": {"format": test.info.format, "sample_rate": mixer.sample_rate},
    }


def _validate_positions(datasets: Sequence[Dataset], split: str, catalogue_name: str) -> None:
    """Raise ConfigError if a scene has a source at a position that the receiver does not support."""
    distinct_datasets = {dataset.fingerprint: cast("StaticSceneDataset", dataset) for dataset in datasets}
    for dataset in distinct_datasets.values():
        mixer = dataset.mixer
        first_scene_ids = {
            position: scene.id
            for scene in reversed(dataset.scenes)
            for position in zip(mixer.get_relative_azimuths(scene.azimuths), scene.elevations, strict=True)
        }
        context = f"{catalogue_name}, after the head rotation" if mixer.rotates_head else catalogue_name
        errors = [
            f"{error} ({split} scene {scene_id} of {context})"
            for position, scene_id in sorted(first_scene_ids.items())
            if (error := mixer.receiver.find_position_error(*position))
        ]
        if errors:
            raise ConfigError(errors[0] + (f"; {len(errors)} source positions are affected" if errors[1:] else ""))


def _plan_export(tasks: Sequence[EvaluationTask], catalogue_name: str, is_training: bool) -> ExportPlan:
    """Export each distinct dataset once, under the name of the first condition that has it."""
    if is_training:
        _validate_positions([task.train for task in tasks], "training", catalogue_name)
    datasets = [(task.condition, task.train if is_training else task.test) for task in reversed(tasks)]
    distinct_datasets = {dataset.fingerprint: (condition, dataset) for condition, dataset in datasets}
    info = tasks[0].test.info
    return ExportPlan(
        datasets=list(distinct_datasets.values()),
        subset="dev" if is_training else "eval",
        annotation_format=replace(
            FORMATS[STEREO_EDITION if info.format == "stereo" else SCENE_EDITION], classes=info.classes
        ),
        index_columns=("condition", "scene", "file", "fold"),
    )
