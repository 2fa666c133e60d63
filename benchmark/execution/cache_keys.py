"""The cache keys of models, predictions and references. Each covers only the source code that its stage executes.

No key covers the metrics, the evaluation stage, the reports or the command line.
"""

import os
import sys
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ... import metrics, reports, scenes, systems
from ...scenes.common.hashing import compute_fingerprint, hash_source_code
from ...scenes.datasets.base import Dataset
from ...systems.registry import SystemSpec
from ..experiment import EvaluationTask, Experiment

_EXECUTION_DIRECTORY = Path(__file__).parent
_SCENES_DIRECTORY = Path(scenes.__path__[0])
_SYSTEMS_DIRECTORY = Path(systems.__path__[0])
_OUTPUT_VALIDATION_FILE = _SYSTEMS_DIRECTORY / "output_validation.py"
_TRAINING_FILES = ("system_cache.py", "system_loader.py", "training.py", "training_tasks.py", "training_clips.py")
_INFERENCE_FILES = ("inference_tasks.py", "batch_prediction.py", "shard_cache.py")
_OUTPUT_SOURCE_SUFFIXES = (".py", ".html", ".css", ".js", ".yaml")


def compute_model_key(spec: SystemSpec, train: Dataset, decoding_params: Collection[str] = ()) -> str:
    """Return the key of a system that is trained on `train`. Its name and its `decoding_params` are no part of it."""
    # The same target may name other code in another directory or environment.
    environment = None if spec.is_built_in else (str(spec.directory), sys.prefix, os.environ.get("PYTHONPATH"))
    params = {name: value for name, value in spec.params.items() if name not in decoding_params}
    source = (spec.target, spec.snapshot and spec.snapshot.digest)
    entry = (source, params, spec.version, spec.files, spec.outputs, spec.repeat_index)
    return compute_fingerprint(hash_model_source(), entry, environment, train.fingerprint)


def compute_checkpoint_key(process_group: str, train: Dataset) -> str:
    """Return the key of the checkpoints that the systems of `process_group` share."""
    return compute_fingerprint(hash_model_source(), process_group, train.fingerprint)


def compute_prediction_key(task: EvaluationTask, decoding_values: Mapping[str, Any]) -> str:
    """Return the key of the predictions for `task`, among those of one model."""
    return compute_fingerprint(hash_prediction_source(), task.fingerprint, decoding_values)


def compute_reference_key(experiment: Experiment, test: Dataset) -> str:
    """Return the key of the references of `test`. Only the references of a labelled experiment have frames."""
    source_digest = hash_source_code(_SCENES_DIRECTORY, *(_EXECUTION_DIRECTORY / name for name in _INFERENCE_FILES))
    annotation_fingerprint = experiment.run_fields["fingerprints"].get("reference")
    return compute_fingerprint(source_digest, test.fingerprint, annotation_fingerprint)


@cache
def hash_model_source() -> str:
    """Return a digest of the source code on which a trained model depends."""
    system_files = [file for file in sorted(_SYSTEMS_DIRECTORY.rglob("*.py")) if file != _OUTPUT_VALIDATION_FILE]
    training_files = [_EXECUTION_DIRECTORY / name for name in _TRAINING_FILES]
    return hash_source_code(_SCENES_DIRECTORY, *system_files, *training_files)


@cache
def hash_prediction_source() -> str:
    """Return a digest of the source code on which predictions depend, including that of the model."""
    inference_files = [_EXECUTION_DIRECTORY / name for name in _INFERENCE_FILES]
    return compute_fingerprint(hash_model_source(), hash_source_code(_OUTPUT_VALIDATION_FILE, *inference_files))


@cache
def hash_output_source() -> str:
    """Return a digest of the code and templates that turn predictions into a run's tables and report."""
    directories = (Path(metrics.__path__[0]), Path(reports.__path__[0]), _EXECUTION_DIRECTORY.parent)
    files = [file for directory in directories for file in sorted(directory.rglob("*"))]
    return hash_source_code(*(file for file in files if file.suffix in _OUTPUT_SOURCE_SUFFIXES and file.is_file()))
