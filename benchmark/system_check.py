"""Run a system on a few clips, and diagnose nondeterminism, and wrong conventions of azimuth and distance."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast, get_args

import numpy as np

from ..scenes.blocks import BLOCK_MARGIN
from ..scenes.catalogue import CATALOGUE_DIRECTORY
from ..scenes.clip import AudioFormat, LabeledClip
from ..scenes.common.errors import InputError
from ..scenes.common.filesystem import create_scratch_directory
from ..scenes.common.progress import ProgressReporter
from ..scenes.common.types import Floats
from ..scenes.events import EventTable
from ..scenes.geometry import DEFAULT_DISTANCE, compute_azimuth_distance
from .catalogues import read_split_catalogue
from .config import BENCHMARK_DIRECTORY, BenchmarkSource, load_benchmark
from .execution.inference_tasks import predict_batch
from .execution.prepared_system import PreparedSystem
from .execution.shard_cache import sort_event_rows
from .execution.stage_resources import open_stage_resources
from .execution.system_cache import SystemCache
from .execution.task_payload import load_task_payload
from .execution.training import train_systems
from .execution.worker_context import SystemExecutionError
from .execution.worker_pool import ExecutionBackend
from .experiment import EvaluationTask
from .plan import create_plan, inspect_system
from .system_objects import SystemArgument

_DEMO_BENCHMARK = BENCHMARK_DIRECTORY / "demo.yaml"
_SCENE_OVERRIDES = {
    "catalogue": str(CATALOGUE_DIRECTORY / "check.yaml"),
    "size": {"train_files_per_class": 3, "test_files_per_class": 1, "min_seconds": 0},
    "conditions": {},
}
_CLIP_LIST_OVERRIDES = {"size": {"train_clips": 8, "test_clips": 4}}
_MIN_SUSPICIOUS_ERROR_DEGREES = 30
_MAX_CONVERTED_ERROR_DEGREES = 40
_MIN_SUSPICIOUS_DISTANCE_RATIO = 20
_MIN_MILLIMETER_RATIO = 400


def check_system(
    target: BenchmarkSource | SystemArgument, *, systems: Sequence[SystemArgument] = (), jobs: int = 1
) -> dict[str, list[str]]:
    """Train and test systems on a few clips, and return the problems of each, by name.

    Args:
        target: A benchmark file or dict, whose systems get its format, sounds and receiver. Or one system, which gets
            a format that it takes: a name, `file.py:Class`, a class or an instance.
        systems: Of a benchmark, check only these.
        jobs: As for `run`.
    """
    is_path = isinstance(target, str | Path)
    if isinstance(target, Mapping) or (is_path and Path(str(target)).suffix.lower() in (".yaml", ".yml")):
        benchmark = cast("BenchmarkSource", target)
        has_whole_clips = read_split_catalogue(load_benchmark(benchmark).find_catalogue())
        plan = create_plan(benchmark, systems, _CLIP_LIST_OVERRIDES if has_whole_clips else _SCENE_OVERRIDES, jobs)
    else:
        argument = str(target) if is_path else target
        audio_format = _select_format(argument, ExecutionBackend(jobs))
        plan = create_plan(_DEMO_BENCHMARK, [argument], _SCENE_OVERRIDES | {"format": audio_format}, jobs)
    scores_distance = any(
        "distance" in metric.required_fields for evaluator in plan.experiment.evaluators for metric in evaluator.metrics
    )
    problems = {info.name: [f"It failed {info.failure}"] if info.failure else [] for info in plan.system_infos}
    for system in plan.systems:
        try:
            problems[system.name] = _train_and_diagnose(
                system, plan.experiment.tasks[0], ExecutionBackend(jobs), scores_distance
            )
        except SystemExecutionError as error:
            problems[system.name] = [f"It failed {error.message}"]
    return problems


def _select_format(system: SystemArgument, backend: ExecutionBackend) -> str:
    """Return the first audio format that `system` takes. If it takes none or fails, `create_plan` reports why."""
    spec = load_benchmark(_DEMO_BENCHMARK).select_systems([system])[0].spec
    formats: Sequence[str] = ()
    with suppress(InputError, SystemExecutionError):
        formats = inspect_system(spec, backend).capabilities.formats
    return next((name for name in get_args(AudioFormat) if name in formats), "binaural")


def _train_and_diagnose(
    system: PreparedSystem, task: EvaluationTask, backend: ExecutionBackend, scores_distance: bool
) -> list[str]:
    with create_scratch_directory() as directory:
        system = replace(system, cache=SystemCache(directory / "system"))
        system.cache.reset(system.inspection)
        with open_stage_resources(system, [task], backend, ProgressReporter(False)) as resources:
            if system.capabilities.is_trainable:
                train_systems([system], resources)
            return resources.pool.call(partial(_diagnose_predictions, system, resources.payload_path, scores_distance))


def _diagnose_predictions(system: PreparedSystem, payload_path: Path, scores_distance: bool) -> list[str]:
    """In a worker, predict every clip twice: the second time in reverse order and with other seeds."""
    task: EvaluationTask = load_task_payload(payload_path)[0]

    def predict_clip(clip: LabeledClip) -> EventTable:
        (events,), _ = predict_batch(system, task, [clip])
        return events

    clips = [task.test.load_clip(index) for index in range(len(task.test))]
    predictions = list(map(predict_clip, clips))
    reseeded_clips = [clip._replace(rendering=replace(clip.rendering, seed=clip.rendering.seed + 1)) for clip in clips]
    repeated_predictions = list(map(predict_clip, reversed(reseeded_clips)))[::-1]
    problems = _diagnose_azimuth_convention(clips, predictions) + _diagnose_distances(
        clips, predictions, scores_distance
    )
    if changed_count := list(map(_are_events_close, predictions, repeated_predictions, strict=True)).count(False):
        problems.append(
            f"Its results vary: {changed_count} of {len(clips)} clips gave other events the second time. Look for "
            "unseeded random numbers, state kept from one clip to the next, or a network left in training mode."
        )
    return problems


def _are_events_close(first: EventTable, second: EventTable) -> bool:
    return len(first) == len(second) and np.allclose(
        sort_event_rows(first), sort_event_rows(second), atol=1e-3, equal_nan=True
    )


def _diagnose_azimuth_convention(clips: list[LabeledClip], predictions: list[EventTable]) -> list[str]:
    """Return a message if converting the azimuths from another convention would at least halve their error."""
    if not any(map(len, predictions)):
        return [f"It found no event in any of {len(clips)} clips, so its output could not be checked."]
    predicted = np.concatenate([events.azimuth for events in predictions])
    expected = np.concatenate(list(map(_get_single_source_azimuths, clips, predictions, strict=True)))
    is_known = np.isfinite(predicted) & np.isfinite(expected)
    if not is_known.any():
        return []
    predicted, expected = predicted[is_known], expected[is_known]
    conversions = {
        "mirrored: positive must be to the left": -predicted,
        "like radians: they must be degrees": np.degrees(predicted),
        "measured from the right ear: 0 must be ahead": predicted - 90,
        "measured from the left ear: 0 must be ahead": 90 - predicted,
    }
    error = np.median(compute_azimuth_distance(predicted, expected))
    converted_error, convention = min(
        (np.median(compute_azimuth_distance(azimuths, expected)), convention)
        for convention, azimuths in conversions.items()
    )
    if error > _MIN_SUSPICIOUS_ERROR_DEGREES and converted_error < min(error / 2, _MAX_CONVERTED_ERROR_DEGREES):
        return [
            f"Its azimuths look {convention}. The median error is {error:.0f}°, and would be {converted_error:.0f}°."
        ]
    return []


def _diagnose_distances(clips: list[LabeledClip], predictions: list[EventTable], scores_distance: bool) -> list[str]:
    """Return a message if distances are scored but missing, or if their scale suggests another unit than meters."""
    predicted = EventTable.concatenate(predictions).distance
    expected = EventTable.concatenate([clip.rendering.truth.events for clip in clips]).distance
    expected = expected[expected > 0]
    if np.isnan(predicted).all():
        is_needed = scores_distance and len(predicted) and len(expected)
        return ["It gives no `distance`, so the metrics that need one will have no value."] if is_needed else []
    predicted_median = np.nanmedian(predicted)
    expected_median = np.median(expected) if len(expected) else DEFAULT_DISTANCE
    ratio = predicted_median / expected_median
    if 1 / _MIN_SUSPICIOUS_DISTANCE_RATIO < ratio < _MIN_SUSPICIOUS_DISTANCE_RATIO:
        return []
    appearance = (
        "too small" if ratio < 1 else "like centimeters" if ratio < _MIN_MILLIMETER_RATIO else "like millimeters"
    )
    return [
        f"Its distances look {appearance}: they must be meters. Their median is {predicted_median:.4g}, and that of "
        f"the sources is {expected_median:.3g} m."
    ]


def _get_single_source_azimuths(clip: LabeledClip, events: EventTable) -> Floats:
    """Return the true azimuth in the block at each event's midpoint, or NaN unless exactly one source is active."""
    truth = clip.rendering.truth
    block_azimuths = np.append(np.where(truth.active_source_counts == 1, truth.streams[:, 0], np.nan), np.nan)
    block_indices = np.searchsorted(truth.blocks[:, 1] - BLOCK_MARGIN, (events.onset + events.offset) / 2)
    return np.asarray(block_azimuths[block_indices])
