"""Copy the saved models of a system from the cache into a run directory."""

import re
import shutil
from functools import partial
from itertools import product
from pathlib import Path

from ..reports.storage.run_directory import FileWriters
from ..reports.storage.schema import BASELINE_CONDITION, MODELS_DIRECTORY
from ..scenes.common.outputs import OutputDirectory
from .execution.prepared_system import PreparedSystem
from .execution.stages import group_tasks_by_training_set
from .experiment import EvaluationTask, Experiment
from .plan import Plan


def create_model_writers(system: PreparedSystem, system_index: int, experiment: Experiment) -> FileWriters:
    """Return the writers of all files that the system's `save` wrote, under `models/INDEX/TRAINING/`."""
    writers = {}
    for name, task in _create_directory_names(experiment).items():
        model_directory = system.with_training_set(task.train).cache.model_directory
        for path in sorted(model_directory.rglob("*", recurse_symlinks=True)):
            if path.is_file():
                relative_path = path.relative_to(model_directory).as_posix()
                writers[f"{MODELS_DIRECTORY}/{system_index}/{name}/{relative_path}"] = partial(shutil.copyfile, path)
    return writers


def list_model_files(plan: Plan, run_directory: Path) -> list[str]:
    """Return the relative paths in `run_directory` that must be writable, before `save` has chosen its file names.

    They are the files that an earlier run wrote to a model's directory or, if it wrote none, all files there. For an
    empty directory, a placeholder stands for any name.
    """
    if not (run_directory / MODELS_DIRECTORY).exists():
        return []
    recorded_names = OutputDirectory(run_directory).recorded_names
    saving_systems = {system.name for system in plan.systems if system.capabilities.can_save_model}
    indices = [index for index, info in enumerate(plan.system_infos) if info.name in saving_systems]
    names = []
    for index, directory_name in product(indices, _create_directory_names(plan.experiment)):
        prefix = f"{MODELS_DIRECTORY}/{index}/{directory_name}/"
        files = filter(Path.is_file, (run_directory / prefix).rglob("[!.]*"))
        existing_names = [file.relative_to(run_directory).as_posix() for file in files]
        names += [name for name in recorded_names if name.startswith(prefix)] or existing_names or [f"{prefix}model"]
    return sorted(names)


def _create_directory_names(experiment: Experiment) -> dict[str, EvaluationTask]:
    """Return the first task of each training set, by a directory name: `baseline`, `room-NAME` or `test-fold-N`."""
    tasks_by_name: dict[str, EvaluationTask] = {}
    for task, *_ in group_tasks_by_training_set(experiment):
        name = re.sub(r"\W+", "-", task.condition)
        if len(experiment.baseline_tasks) > 1:
            folds = sorted(set(experiment.metadata["fold"].iloc[experiment.get_clip_indices(task)]))
            fold_name = "test-fold-" + "-".join(map(str, folds))
            name = fold_name if task.condition == BASELINE_CONDITION else f"{name}-{fold_name}"
        while name.casefold() in map(str.casefold, tasks_by_name):
            name += f"-{len(tasks_by_name)}"
        tasks_by_name[name] = task
    return tasks_by_name
