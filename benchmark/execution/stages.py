"""Divide an experiment into stages, and determine which cached work each stage can reuse."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..experiment import EvaluationTask, Experiment
from .prepared_system import PreparedSystem


class Stage(NamedTuple):
    """Systems that share worker processes, and tasks that share a training set."""

    systems: list[PreparedSystem]
    """Each with the cache of that training set."""
    tasks: list[EvaluationTask]


def group_tasks_by_training_set(experiment: Experiment) -> list[list[EvaluationTask]]:
    groups = defaultdict(list)
    for task in experiment.tasks:
        groups[task.train.fingerprint].append(task)
    return list(groups.values())


def plan_stages(experiment: Experiment, systems: Sequence[PreparedSystem]) -> list[Stage]:
    """Return the stages in the order of execution: process groups first, then each other system with its variants."""
    process_groups = defaultdict(list)
    isolated_systems = defaultdict(list)
    for system in systems:
        if process_group := system.spec.resources.process_group:
            process_groups[process_group].append(system)
        else:
            isolated_systems[system.cache].append(system)
    return [
        Stage([system.with_training_set(tasks[0].train) for system in group], tasks)
        for group in (*process_groups.values(), *isolated_systems.values())
        for tasks in group_tasks_by_training_set(experiment)
    ]


def find_interrupted_tasks(system: PreparedSystem, tasks: Sequence[EvaluationTask]) -> list[int]:
    """Return the indices of the tasks whose cached predictions must pass a replay."""
    unfinished_keys = system.cache.get_unfinished_keys()
    return [
        index
        for index, task in enumerate(tasks)
        if system.get_prediction_key(task) in unfinished_keys
        and len(system.find_missing_shards(task)) < len(task.test.shards)
    ]


def find_untrained_systems(systems: Sequence[PreparedSystem]) -> list[PreparedSystem]:
    """Return one system for each model that must be trained."""
    trainable_systems = {system.cache: system for system in systems if system.capabilities.is_trainable}
    return [system for cache, system in trainable_systems.items() if not cache.has_model]


def has_reusable_work(system: PreparedSystem, tasks: Sequence[EvaluationTask]) -> bool:
    """Return whether the system's cache holds anything that its stage will use."""
    cache = system.cache
    if cache.model_directory.exists() or cache.extracts_directory.exists():
        return True
    if system.capabilities.is_trainable and any(map(system.find_missing_shards, tasks)):
        return bool(find_interrupted_tasks(system, tasks))  # training deletes the finished predictions
    return any(system.get_prediction_path(task, shard).exists() for task in tasks for shard in task.test.shards)


def format_reuse(systems: Sequence[PreparedSystem], computed: Collection[str], reused: Collection[str]) -> list[str]:
    """Return one line for each system. A name in both `computed` and `reused` stands for a mix of the two."""
    lines = []
    for system in systems:
        if system.name not in computed:
            lines.append(f"{system.name}: reused")
        elif system.name in reused:
            lines.append(f"{system.name}: resumed from stored work")
        elif system.spec.is_reusable:
            lines.append(f"{system.name}: computed")
        else:
            lines.append(f"{system.name}: computed (its entry has no `version`)")
    return lines
