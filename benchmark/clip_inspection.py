"""Write a page with one clip's reference events and each system's predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..metrics.blockwise.counting import count_block_decisions, count_errors
from ..reports.page import clip_page, validate_page_output
from ..reports.storage.output_kinds import CLIP_PAGE
from ..reports.storage.schema import BASELINE_CONDITION
from ..scenes.clip import LabeledClip
from ..scenes.common.errors import ConfigError, PluginError, format_suggestion, raise_if_errors
from ..scenes.common.progress import ProgressReporter
from ..scenes.perturbations import OracleDirections
from .clip_tables import ClipResult, create_clip_tables
from .execution.prediction_store import PredictionStore
from .execution.prepared_system import PreparedSystem
from .execution.scheduler import Scheduler
from .execution.worker_pool import ExecutionBackend
from .experiment import EvaluationTask, Experiment
from .plan import create_plan


def show(
    benchmark: str | Path,
    scene: int | None,
    file: str,
    out: str | Path,
    *,
    condition: str = BASELINE_CONDITION,
    systems: Sequence[str] = (),
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Path:
    """Write an HTML page on one test clip, and return its path. Systems without a cached model are trained.

    Args:
        benchmark: A bundled name, or the path of a benchmark file.
        scene: The number of a test scene. None for a recording or a soundscape.
        file: The scene's target sound, or the name of the recording or soundscape.
        out: The HTML file to write.
        condition: The name of one of the benchmark's conditions.
        systems: As for `run`.
        overrides: As for `run`.
        jobs: As for `run`.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: If there is no such clip or condition, or a system fails.
    """
    validate_page_output(out, CLIP_PAGE)
    plan = create_plan(benchmark, systems, overrides, jobs)
    row = _find_clip_row(plan.experiment.metadata, scene, file)
    task = _create_clip_task(plan.experiment, condition, row)
    classifiers = [system for system in plan.systems if system.supports_task(task) and system.capabilities.classifies]
    backend = ExecutionBackend(jobs)
    with ProgressReporter(progress, allow_bars=not backend.is_in_process) as reporter:
        scheduler = Scheduler(backend, reporter)
        with scheduler.fill_caches(replace(plan.experiment, tasks=(task,)), classifiers):
            failures = plan.failures | scheduler.failures
            raise_if_errors([f"{name} failed {message}" for name, message in failures.items()], PluginError)
            if not classifiers:
                raise ConfigError(f"no system that gives classes is tested under {condition}")
            clip = task.test.load_clip(0)
            results = [_load_result(system, task, clip, plan.experiment.metadata.iloc[row]) for system in classifiers]
    tables = create_clip_tables(results, plan.benchmark.settings.share_audio)
    return clip_page(tables["clips"], tables["clip_events"], f"{plan.experiment.description}; {condition}", Path(out))


def _find_clip_row(metadata: pd.DataFrame, scene: int | None, file: str) -> int:
    """Return the clip's row in `metadata`. Where scenes have no target files, `file` is the name of a clip."""
    clip_ids = metadata["clip"].tolist()
    if "file" not in metadata:
        name = file if file in clip_ids else Path(file).stem
        if name not in clip_ids:
            raise ConfigError(f"'{name}' is not one of the test clips; {format_suggestion(name, clip_ids)}")
        return int(clip_ids.index(name))
    has_file = metadata["file"] == file
    if not has_file.any():
        raise ConfigError(
            f"'{file}' is not one of the test files; {format_suggestion(file, metadata['file'].unique())}"
        )
    is_match = has_file & (metadata["scene"] == scene)
    if not is_match.any():
        cause = "a scene is required" if scene is None else f"there is no scene {scene}"
        raise ConfigError(f"{cause}; scenes are numbered from {metadata['scene'].min()} to {metadata['scene'].max()}")
    return int(is_match.argmax())


def _create_clip_task(experiment: Experiment, condition: str, row: int) -> EvaluationTask:
    """Return the task that tests only the clip `row` of the metadata, under `condition`."""
    for task in experiment.tasks:
        if task.condition == condition and row in (rows := experiment.get_clip_indices(task).tolist()):
            return replace(task, test=task.test.select_clip(rows.index(row)))
    conditions = [task.condition for task in experiment.tasks]
    raise ConfigError(f"the benchmark has no condition '{condition}'; {format_suggestion(condition, conditions)}")


def _load_result(system: PreparedSystem, task: EvaluationTask, clip: LabeledClip, metadata: pd.Series) -> ClipResult:
    predictions = PredictionStore(system, task).load_events(0)
    truth = clip.rendering.truth
    streams = OracleDirections.from_truth(truth, clip.rendering.seed, task.perturbation).streams
    error_count, decision_count = count_errors(count_block_decisions(truth, predictions, streams).counts)
    name = f"{system.name} (oracle-assisted)" if system.capabilities.needs_directions else system.name
    return ClipResult(name, clip, metadata, task.test.audio_sharing, predictions, error_count, decision_count)
