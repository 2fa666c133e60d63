"""Load and evaluate users' metrics in worker processes, so that one that crashes or hangs fails alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...metrics.aggregation.base import compute_replicates
from ...metrics.base import CORRECTED, ClipStatistics
from ...metrics.families import FAMILY_NAMES
from ...metrics.plugin import ENTRY_POINT_GROUP, ClipError, PluginEvaluator
from ...metrics.registry import TIMING_METRICS, EvaluatorSpec, create_aggregation, create_plugin_spec
from ...reports.storage.replicates import create_replicate_table
from ...scenes.common.errors import ConfigError, MetricError
from ...scenes.common.plugin_loading import find_entry_points, import_target, resolve_target
from ..execution.task_payload import load_task_payload
from ..execution.worker_context import SystemExecutionError, attribute_errors, monitor_system_call
from ..execution.worker_pool import ExecutionBackend
from .inputs import EvaluationInputs, SystemCondition
from .tables import Tables, create_metric_tables, create_null_summary, find_null_reasons

TIMEOUT_SECONDS = 600
"""For loading a metric, for its statistics of one shard, and for its values of one system under one condition."""
_RESERVED_NAMES = {"rank_sum", *(metric.name for metric in TIMING_METRICS)}


@dataclass(frozen=True)
class MetricPlugin:
    """A metric that has been loaded once and found valid."""

    target: str
    """`module:Class` or `/absolute/file.py:Class`."""
    directory: Path
    """Its working directory, from which a module is imported."""
    spec: EvaluatorSpec

    @property
    def name(self) -> str:
        return self.spec.metrics[0].name


def load_metric_plugin(
    use: str, directory: Path, evaluators: Sequence[EvaluatorSpec], backend: ExecutionBackend
) -> MetricPlugin:
    """Load the metric `use`: an entry point's name, `file.py:Class` or `module:Class`, relative to `directory`.

    Raises:
        InputError: If it cannot be loaded, breaks the contract, or has the name of a metric of `evaluators`.
    """
    entry_points = find_entry_points(ENTRY_POINT_GROUP)
    if ":" not in use and not use.endswith(".py") and use not in entry_points:
        names = ", ".join([*FAMILY_NAMES, *entry_points])
        raise ConfigError(f"unknown metric '{use}'; name a family or an installed metric ({names}), or file.py:Class")
    target = resolve_target(use, directory, entry_points, "metric")
    try:
        with backend.open_local_pool(directory) as pool:
            spec = pool.call(partial(_inspect_metric, use, target, directory))
    except SystemExecutionError as error:
        raise MetricError(f"the metric '{use}' failed {error.args[1]}") from None
    plugin = MetricPlugin(target, directory, spec)
    if plugin.name in _RESERVED_NAMES | {metric.name for evaluator in evaluators for metric in evaluator.metrics}:
        raise MetricError(f"the metric '{use}' has the name '{plugin.name}', which another metric has; rename it")
    return plugin


def evaluate_plugin(
    plugin: MetricPlugin, inputs: EvaluationInputs, payload_path: Path, backend: ExecutionBackend
) -> tuple[dict[SystemCondition, Tables], str | None]:
    """Return the plugin's tables for each system and condition, and its error message if it failed.

    `payload_path` is the task payload of `inputs`. After a failure, all of the plugin's values are null.
    """
    try:
        with backend.open_local_pool(plugin.directory) as pool:
            return dict(pool.map(partial(_evaluate_subject, plugin, payload_path), inputs.subjects)), None
    except SystemExecutionError as error:
        null_summary = create_null_summary(inputs, {plugin.name: "the metric failed"})
        return dict.fromkeys(inputs.subjects, null_summary), error.args[1]


def _inspect_metric(use: str, target: str, directory: Path) -> EvaluatorSpec:
    return create_plugin_spec(use, _create_evaluator(use, target, directory).metrics)


def _create_evaluator(name: str, target: str, directory: Path) -> PluginEvaluator:
    with monitor_system_call(name, "while loading", TIMEOUT_SECONDS):
        return PluginEvaluator(import_target(target, directory)())


def _evaluate_subject(plugin: MetricPlugin, payload_path: Path, subject: SystemCondition) -> Tables:
    inputs: EvaluationInputs = load_task_payload(payload_path)
    if reasons := find_null_reasons(inputs, subject, plugin.spec):
        return create_null_summary(inputs, reasons)
    evaluator = _create_evaluator(plugin.name, plugin.target, plugin.directory)
    location = f"for system '{inputs.info.systems[subject.system_index].name}' under {subject.condition}"
    batches, clip_indices = [], []
    for pair in inputs.iter_shard_pairs(subject):
        (indices, references), predictions = inputs.load_references(pair.reference_group), inputs.load_predictions(pair)
        with monitor_system_call(plugin.name, location, TIMEOUT_SECONDS):
            try:
                batches.append(evaluator.compute_statistics(references, predictions))
            except ClipError as error:
                clip = inputs.evaluation_set.metadata["clip"].iloc[indices[error.clip_index]]
                with attribute_errors(plugin.name, f"on clip {clip} {location}"):
                    raise error.__cause__ or error from None
        clip_indices.append(indices)
    statistics = ClipStatistics.concatenate(batches, clip_indices)
    with monitor_system_call(plugin.name, location, TIMEOUT_SECONDS):
        tables = create_metric_tables(inputs, subject, plugin.spec, evaluator, statistics)
        aggregation = create_aggregation(plugin.spec, evaluator, inputs.evaluation_set)
        replicates = compute_replicates(aggregation, statistics.get_variant(CORRECTED), CORRECTED)
    return tables | {"replicates": create_replicate_table(replicates, inputs.evaluation_set)}
