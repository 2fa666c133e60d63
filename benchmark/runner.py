"""Run a benchmark: predict, evaluate, and write the run directory."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter
from typing import Any

from ..reports.folder import open_run
from ..reports.storage.loading import load_run
from ..reports.storage.run import Run
from ..reports.storage.run_directory import (
    find_differences,
    find_usable_directory,
    has_finished_run,
    lock_run_directory,
    write_run,
)
from ..reports.storage.schema import REPORT_FILE, RunInfo
from ..scenes.common.errors import InputError, OutputPathError
from ..scenes.common.progress import ProgressReporter
from .config import BenchmarkSource
from .execution.reference_store import ReferenceStore
from .execution.scheduler import Scheduler
from .execution.stages import format_reuse
from .execution.worker_pool import ExecutionBackend
from .model_export import list_model_files
from .plan import create_plan, prepare_evaluation
from .result_collection import collect_outputs, record_outcomes
from .submission_export import list_submission_files
from .system_objects import SystemArgument

logger = logging.getLogger(__name__)

_IDENTITY_FIELDS = {
    "format",
    "name",
    "data",
    "fingerprints",
    "systems",
    "conditions",
    "evaluators",
    "settings",
    "versions",
}


def run(
    benchmark: BenchmarkSource,
    out: str | Path | None = None,
    *,
    systems: SystemArgument | Sequence[SystemArgument] = (),
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    overwrite: bool = False,
    report: bool = True,
    progress: bool = True,
) -> Run:
    """Train and test the systems of a benchmark, and write a run directory. Interrupted work is resumed.

    Finished work is reused for built-in systems and for entries with a `version`. Other systems are computed again.

    A failing system or metric raises nothing: it is recorded in the result's `failures`, and the others finish.

    Args:
        benchmark: A bundled name, the path of a benchmark file, or a dict with the keys of such a file.
        out: The run directory. By default, the first of `runs/NAME`, `runs/NAME-2`, ... that holds no other run.
        systems: Run only these: names from the file, installed systems, `file.py:Class`, classes, instances, or entries
            such as `{"use": MySystem, "repeats": 3}`. An instance is copied, and is never modified.
        overrides: Values that replace the file's, by dotted key, such as `{"size.min_seconds": 8}`.
        jobs: The number of local worker processes, by default one for each core. With 0, systems and metrics run in
            this process, where `breakpoint()` works and no time limit applies.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
        fresh: Reuse and resume nothing.
        overwrite: Allow replacing a run that is different, or that `fresh` repeats. That run is then lost.
        report: Whether to write `report.html`.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: For bad input, and if a system's results differ from those of the finished run in `out`. The new
            run is then in the directory that the message names.
    """
    start_time = perf_counter()
    plan = create_plan(benchmark, systems, overrides, jobs)
    experiment = plan.experiment
    with ExitStack() as stack:
        backend = stack.enter_context(ExecutionBackend(jobs, scheduler))
        metric_plugins = prepare_evaluation(plan, backend)
        info = plan.create_run_info(metric_plugins)

        def open_identical_run(directory: Path) -> Run | None:
            # What a metric plugin depends on cannot be observed, so its values are never reused.
            return None if metric_plugins else _open_identical_run(directory, info, report)

        def is_writable(directory: Path) -> bool:
            return not (fresh and has_finished_run(directory)) or bool(open_identical_run(directory))

        preferred_directory = Path(out or Path("runs", re.sub(r"[^\w-]+", "_", info.name)))
        first_directory = preferred_directory if out else find_usable_directory(preferred_directory, info)
        if out and fresh and not overwrite and has_finished_run(first_directory):
            raise OutputPathError(
                f"{out}: holds a finished run, which --fresh would replace; add --overwrite or change --out"
            )
        submission_files = list_submission_files(experiment, len(info.systems))
        extra_files = [*submission_files, *list_model_files(plan, first_directory)]
        stack.enter_context(lock_run_directory(first_directory, info, overwrite, extra_files))
        reporter = stack.enter_context(ProgressReporter(progress, allow_bars=not backend.is_in_process))
        for note in plan.notes:
            reporter.print_message(note)
        is_built_in = all(system.spec.is_built_in for system in plan.systems)
        if is_built_in and not fresh and (identical_run := open_identical_run(first_directory)):
            reporter.print_message("\n".join(format_reuse(plan.systems, computed=(), reused=())))
            return identical_run
        reporter.print_message(
            f"{info.data}: {len(experiment.metadata):,} clips, {info.audio_seconds / 3600:,.1f} hours"
        )

        references = ReferenceStore(experiment, fresh)
        task_scheduler = Scheduler(backend, reporter, references)
        with task_scheduler.fill_caches(experiment, plan.systems, fresh):
            successful_systems = record_outcomes(plan, info, task_scheduler.failures)
            differences = [] if overwrite else find_differences(load_run(first_directory).info, info)
            directory = first_directory
            if differences or not (overwrite or is_writable(first_directory)):
                base_directory = preferred_directory.resolve() if out else preferred_directory
                directory = find_usable_directory(base_directory, info, is_writable)
                stack.enter_context(lock_run_directory(directory, info, False, submission_files))
            identical_run = None if fresh and overwrite else open_identical_run(directory)
            if not identical_run:
                logger.info("Evaluating the predictions, and writing %s", directory)
                outputs = collect_outputs(plan, info, successful_systems, references, metric_plugins, backend, reporter)
                with outputs as (tables, file_writers):
                    info.timings = {**task_scheduler.timings, "total": perf_counter() - start_time}
                    write_run(directory, info, tables, file_writers)

        if report and not identical_run:
            from ..reports import page  # plotting takes a second to import

            page.report([directory], directory / REPORT_FILE)
        if differences and out:
            raise OutputPathError(
                f"{out}: holds a different run (it differs in {', '.join(differences)}), which was kept. "
                f"The new run is in {directory}; to replace the old one, pass --overwrite"
            )
        if differences:
            reporter.print_message(
                f"The results of {', '.join(differences)} differ from {first_directory}, so this run is in {directory}"
            )
        return identical_run or open_run(directory)


def _open_identical_run(directory: Path, info: RunInfo, needs_report: bool) -> Run | None:
    """Return the complete run in `directory` if it equals `info`, in its predictions too where `info` has them."""
    try:
        stored_run = open_run(directory)
    except InputError:
        return None
    if stored_run.failures or (needs_report and not (directory / REPORT_FILE).exists()):
        return None
    if _dump_identity(stored_run.info) != _dump_identity(info) or find_differences(stored_run.info, info):
        return None
    logger.info("Reusing the identical finished run in %s", directory)
    return stored_run


def _dump_identity(info: RunInfo) -> dict[str, Any]:
    """Return what determines a run's files, other than its predictions. `versions` has a digest of the source code."""
    excluded = {"systems": {"__all__": {"prediction_digests"}}}
    return info.model_dump(mode="json", include=_IDENTITY_FIELDS, exclude=excluded)
