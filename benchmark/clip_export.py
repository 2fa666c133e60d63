"""Write a benchmark's clips as files, for systems that run elsewhere."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..scenes.common.outputs import populate_directory, validate_empty_directory
from ..scenes.common.progress import ProgressReporter
from ..scenes.dcase.annotation_writer import write_events, write_reference
from ..scenes.dcase.wav_writer import N3D_GAINS, RENDERED_COMMENT, write_wav_file
from .config import load_benchmark
from .execution.task_payload import load_task_payload, write_task_payload
from .execution.worker_pool import ExecutionBackend
from .experiment import ExportPlan
from .experiment_builder import build_experiment


class _ExportDirectories(NamedTuple):
    audio: Path
    metadata: Path
    events: Path


class _ExportJob(NamedTuple):
    dataset_index: int
    """Its index in `ExportPlan.datasets`."""
    shard: range


def render(
    benchmark: str | Path,
    out: str | Path,
    *,
    train: bool = False,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Write clips and their references in the DCASE layout. Return the list of clips, which is also `clips.parquet`.

    Args:
        benchmark: A bundled name, or the path of a benchmark file.
        out: A new or empty directory.
        train: Write the training clips of scenes, in place of the test clips of every condition. Soundscapes are
            always written with all folds.
        overrides: As for `run`.
        jobs: As for `run`.
        progress: Whether to show progress on standard error.
    """
    out = Path(out)
    validate_empty_directory(out)
    backend = ExecutionBackend(jobs)
    experiment = build_experiment(load_benchmark(benchmark, overrides))
    plan, dataset_info = experiment.plan_export(train), experiment.dataset_info
    export_jobs = [
        _ExportJob(index, shard) for index, (_, dataset) in enumerate(plan.datasets) for shard in dataset.shards
    ]
    with populate_directory(out) as root, ProgressReporter(progress) as reporter:
        prefixes = (dataset_info.format, "metadata", "events")
        directories = _ExportDirectories(*(root / f"{prefix}_{plan.subset}" / plan.subdirectory for prefix in prefixes))
        for directory in directories:
            directory.mkdir(parents=True)
        file_stems: list[dict[int, str]] = [{} for _ in plan.datasets]
        with write_task_payload(plan, root) as payload_path, backend.open_local_pool(root) as pool:
            completed = pool.map(partial(_export_shard, payload_path, directories), export_jobs)
            for job, shard_stems in reporter.track(completed, "Rendering", len(export_jobs)):
                file_stems[job.dataset_index] |= shard_stems
        table = _create_clip_table(plan, file_stems)
        table.to_parquet(root / "clips.parquet", index=False)
        (root / "classes.txt").write_text("\n".join(dataset_info.classes) + "\n", encoding="utf-8")
        sources = ", ".join(experiment.run_fields["sources"].values())
        (root / "README.txt").write_text(f"{RENDERED_COMMENT}: {sources}.\n", encoding="utf-8")
    return table


def _create_clip_table(plan: ExportPlan, file_stems: list[dict[int, str]]) -> pd.DataFrame:
    """`file_stems` has the name of each clip's files, by dataset index and clip index."""
    columns = [*plan.index_columns, "clip"]
    tables = [
        dataset.metadata.assign(condition=condition, clip=[stems[index] for index in range(len(dataset))])[columns]
        for (condition, dataset), stems in zip(plan.datasets, file_stems, strict=True)
    ]
    return pd.concat(tables).sort_values(columns, ignore_index=True)


def _export_shard(payload_path: Path, directories: _ExportDirectories, job: _ExportJob) -> dict[int, str]:
    """In a worker, write the files of one shard. Return their names without a suffix, by clip index."""
    plan: ExportPlan = load_task_payload(payload_path)
    _, dataset = plan.datasets[job.dataset_index]
    file_stems = {}
    for clip in dataset.iter_clips(job.shard):
        rendering, stem = clip.rendering, clip.file_stem
        audio = rendering.audio * N3D_GAINS if plan.is_n3d else rendering.audio
        write_wav_file(directories.audio / f"{stem}.wav", audio, rendering.sample_rate, dataset.info.wav_gain)
        write_reference(directories.metadata / f"{stem}.csv", rendering.truth.events, plan.annotation_format)
        write_events(directories.events / f"{stem}.csv", rendering.truth.events)
        file_stems[clip.clip_index] = stem
    return file_stems
