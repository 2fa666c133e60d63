"""Apply new metrics or another edition's rules to the stored predictions of a run."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from ..metrics.base import CORRECTED, OFFICIAL
from ..metrics.dcase.editions import Edition
from ..metrics.families import FAMILY_NAMES, get_family_name, update_families
from ..metrics.registry import adapt_edition, get_edition_options, update_edition_fingerprints
from ..metrics.result_tables import RESULT_TABLES, VARIANT_COLUMNS
from ..reports.folder import open_run
from ..reports.storage.run import Run
from ..reports.storage.run_directory import list_data_files, lock_run_directory, write_run
from ..reports.storage.schema import REFERENCES_FILE, REPORT_FILE, RunInfo
from ..scenes.common.errors import InputError
from ..scenes.common.progress import ProgressReporter
from .evaluation.inputs import EvaluationInputs, SystemCondition
from .evaluation.plugins import MetricPlugin, load_metric_plugin
from .evaluation.stage import evaluate_predictions
from .evaluation.tables import Tables
from .execution.worker_pool import ExecutionBackend

_COPIED_TABLES = ("metadata", "catalogue", "files", "timings", "clips", "clip_events")


def rescore(
    run: str | Path | Run,
    out: str | Path,
    *,
    metrics: Sequence[str] = (),
    edition: int | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: bool = True,
) -> Run:
    """Score the stored predictions of a run again, and write a new run. No audio and no system is needed.

    The built-in metrics are always computed again. The run's plugin metrics keep their stored values, unless `metrics`
    has one of the same name. A metric's failure raises nothing: it is recorded in the result's `failures`.

    Args:
        run: A run directory, or the result of `run`.
        out: The new run directory.
        metrics: Metrics to add: built-in families, names of entry points, `file.py:Class` or `module:Class`.
        edition: The DCASE year, 2019 to 2025, whose rules replace those that scored the events.
        jobs: The number of local workers. By default, one for each core.
        overwrite: Allow replacing a different run in `out`, which is then lost.
        report: Whether to write `report.html`.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: If the run has no stored predictions or no labels, or a metric cannot be loaded.
    """
    source, out = run if isinstance(run, Run) else open_run(run), Path(out)
    if not (source.files.members or source.info.format < 2 or (source.folder / REFERENCES_FILE).exists()):
        raise InputError(f"{source.folder}: stores no events, so it cannot be rescored; score the files again")
    references = source.open_references()
    if not source.info.is_labelled:
        raise InputError(f"{source.folder}: its test clips have no labels, so there is nothing to score")
    info = source.info.model_copy(deep=True)
    names = [metrics] if isinstance(metrics, str) else metrics
    rules = None if edition is None else _select_rules(edition, source)
    info.evaluators = update_families(info.evaluators, info.classes, info.settings.get("metrics", ()), names, rules)
    if rules:
        _apply_edition(info, rules)
    with (
        ExecutionBackend(jobs) as backend,
        ProgressReporter(progress, allow_bars=not backend.is_in_process) as reporter,
    ):
        plugins = _add_plugins(info, [name for name in names if name not in FAMILY_NAMES], backend)
        predictions = {
            index: source.open_predictions(index) for index, system in enumerate(info.systems) if not system.failure
        }
        inputs = EvaluationInputs(info, source.evaluation_set, references, predictions)
        file_writers = {name: partial(shutil.copyfile, source.folder / name) for name in list_data_files(source.folder)}
        with lock_run_directory(out, info, overwrite, file_writers):
            stored_tables = _read_stored_results(source, inputs, {plugin.name for plugin in plugins})
            results = evaluate_predictions(inputs, plugins, backend, reporter, stored_tables)
            copies = ((name, source.table(name)) for name in _COPIED_TABLES if source.has_table(name))
            write_run(out, info, chain(copies, results), file_writers)
            if report:
                from ..reports import page  # plotting takes a second to import

                page.report([out], out / REPORT_FILE)
    return open_run(out)


def _select_rules(year: int, source: Run) -> Edition:
    """Return the rules of `year` for the run's classes and, if that year has a fixed clip length, for its clips."""
    stored_seconds = (spec.options.get("clip_seconds") for spec in source.info.evaluators)
    clip_seconds = next(filter(None, stored_seconds), None) or source.evaluation_set.metadata["duration"].max()
    edition = adapt_edition(year, source.info.classes, clip_seconds)
    threshold = source.info.settings.get("threshold_degrees", edition.threshold_degrees)
    return edition if edition.hit_unit == "activity" else replace(edition, threshold_degrees=threshold)


def _apply_edition(info: RunInfo, edition: Edition) -> None:
    old_year = info.settings.get("edition")
    info.fingerprints = update_edition_fingerprints(info.fingerprints, info.evaluators)
    info.settings |= get_edition_options(edition)
    info.name, info.data = (
        text.replace(f"DCASE {old_year}", f"DCASE {edition.year}") if not info.sources else text
        for text in (info.name, info.data)
    )


def _add_plugins(info: RunInfo, uses: Sequence[str], backend: ExecutionBackend) -> list[MetricPlugin]:
    """Load the metrics `uses`, and add them to `info` in place of stored plugin metrics of the same names."""
    built_in = [spec for spec in info.evaluators if not spec.is_plugin]
    plugins: list[MetricPlugin] = []
    for use in dict.fromkeys(uses):
        plugins.append(load_metric_plugin(use, Path.cwd(), [*built_in, *(one.spec for one in plugins)], backend))
    names = {plugin.name for plugin in plugins}
    kept = [spec for spec in info.evaluators if spec.metrics[0].name not in names]
    info.evaluators = [*kept, *(plugin.spec for plugin in plugins)]
    info.metric_failures = {name: message for name, message in info.metric_failures.items() if name not in names}
    return plugins


def _read_stored_results(source: Run, inputs: EvaluationInputs, replaced: set[str]) -> dict[SystemCondition, Tables]:
    """Return the rows of the metrics that cannot be computed from the run alone, except those in `replaced`."""
    specs = [spec for spec in source.info.evaluators if not get_family_name(spec)]
    names = {metric.name for spec in specs for metric in spec.metrics} - replaced
    results: dict[SystemCondition, Tables] = {subject: {} for subject in inputs.subjects}
    for table_name in filter(source.has_table, (*RESULT_TABLES, "replicates")) if names else ():
        table = source.read_repeat_rows(table_name)
        table = table[table["metric"].isin(names)]
        if table_name != "replicates":
            official = dict(zip(VARIANT_COLUMNS[OFFICIAL], VARIANT_COLUMNS[CORRECTED], strict=True))
            official |= {"official_sd": "sd", "official_method": "method"}
            if OFFICIAL not in inputs.info.variants:
                table = table.drop(columns=list(official), errors="ignore")
            elif "official" not in table:
                table = table.assign(**{name: table[origin] for name, origin in official.items() if origin in table})
        for (system, condition), rows in table.groupby(["system", "condition"]):
            subject = SystemCondition(source.find_system(system), condition)
            results[subject][table_name] = rows.drop(columns=["system", "condition"])
    return results
