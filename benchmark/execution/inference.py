"""Coordinate the inference of a group of systems, and cache its results."""

import logging
from collections.abc import Sequence
from functools import partial

from .inference_tasks import InferenceJob, predict_shard
from .prepared_system import PreparedSystem
from .reference_store import ReferenceStore
from .stage_resources import StageResources

logger = logging.getLogger(__name__)


def run_inference(
    systems: Sequence[PreparedSystem], resources: StageResources, references: ReferenceStore | None = None
) -> None:
    """Cache the missing predictions of `systems` and, from the same rendering, the missing `references`."""
    jobs = _plan_jobs(systems, resources, references)
    title = "Testing " + ", ".join(system.name for system in systems) if systems else "Rendering references"
    logger.info("%s: %d shard(s) are not cached", title, len(jobs))
    completed = resources.pool.map(partial(predict_shard, resources.payload_path), jobs)
    for job, result in resources.progress.track(completed, title, len(jobs)):
        if references and job.reference_path and result.references:
            references.add_shard(job.reference_path, result.references)
        for (system, task_index), (shard, new_inputs) in zip(job.requests, result.predictions, strict=True):
            system.cache.add_inputs(new_inputs)
            shard.write(system.get_prediction_path(resources.tasks[task_index], job.shard))


def _plan_jobs(
    systems: Sequence[PreparedSystem], resources: StageResources, references: ReferenceStore | None
) -> list[InferenceJob]:
    jobs: dict[tuple[str, range], InferenceJob] = {}

    def get_job(task_index: int, shard: range) -> InferenceJob:
        return jobs.setdefault((resources.tasks[task_index].test.fingerprint, shard), InferenceJob(task_index, shard))

    for task_index, task in enumerate(resources.tasks):
        for shard, path in references.find_missing_shards(task.test).items() if references else ():
            get_job(task_index, shard).reference_path = path
        for system in systems:
            for shard in system.find_missing_shards(task):
                get_job(task_index, shard).requests.append((system, task_index))
    return list(jobs.values())
