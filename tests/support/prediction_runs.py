"""The execution stage alone, for tests that need no scores. Evaluation takes most of the time of a small run."""

from typing import NamedTuple

from seldbench.benchmark.execution.prediction_store import compute_prediction_digests, list_prediction_stores
from seldbench.benchmark.execution.scheduler import Scheduler
from seldbench.benchmark.execution.worker_pool import ExecutionBackend
from seldbench.benchmark.plan import create_plan
from seldbench.scenes.common.progress import ProgressReporter


class ExecutionResult(NamedTuple):
    """Each field is a dict by system name."""

    failures: dict
    digests: dict
    azimuths: dict
    """The set of all predicted azimuths."""


def execute_systems(benchmark, systems=(), jobs=0, scheduler=None, fresh=False, progress=False):
    """Train and test as `run` does, without evaluating or writing a run directory."""
    plan = create_plan(benchmark, systems, None, jobs)
    with ExecutionBackend(jobs, scheduler) as backend:
        task_scheduler = Scheduler(backend, ProgressReporter(progress))
        with task_scheduler.fill_caches(plan.experiment, plan.systems, fresh):
            result = ExecutionResult(plan.failures | task_scheduler.failures, {}, {})
            for system in plan.systems:
                if system.name not in result.failures:
                    stores = list_prediction_stores(system, plan.experiment)
                    tables = [events for store in stores for _, events in store.iter_clips()]
                    result.digests[system.name] = compute_prediction_digests(system, plan.experiment)
                    result.azimuths[system.name] = {azimuth for events in tables for azimuth in events.azimuth}
    return result
