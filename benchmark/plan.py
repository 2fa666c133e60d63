"""Load a benchmark's data and metrics and inspect its systems, so that bad input is rejected before any long work."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..metrics.families import FAMILY_NAMES
from ..reports.comparison.gate_validation import validate_gate
from ..reports.storage.schema import RunInfo, SystemInfo
from ..scenes.common.errors import ConfigError, InputError, raise_if_errors
from ..systems.capabilities import SystemCapabilities
from ..systems.registry import SystemSpec
from .config import BenchmarkSource, ConfigLoader, SelectedSystem, load_benchmark
from .evaluation.plugins import MetricPlugin, load_metric_plugin
from .execution.cache_keys import compute_model_key, hash_output_source
from .execution.input_tracking import digest_input
from .execution.prepared_system import PreparedSystem
from .execution.system_cache import SystemCache, SystemInspection
from .execution.system_loader import inspect_plugin
from .execution.worker_context import SystemExecutionError
from .execution.worker_pool import ExecutionBackend
from .experiment import Experiment
from .experiment_builder import build_experiment
from .system_objects import SystemArgument

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """A benchmark that is ready to run."""

    benchmark: ConfigLoader
    experiment: Experiment
    systems: list[PreparedSystem]
    """The systems that could be created."""
    system_infos: list[SystemInfo]
    """Those of all systems. One that could not be created has a `failure`."""
    notes: list[str]
    """Messages about the optional systems that were skipped."""

    @property
    def failures(self) -> dict[str, str]:
        """The error message of each system that could not be created."""
        return {info.name: info.failure for info in self.system_infos if info.failure}

    def create_run_info(self, metric_plugins: Sequence[MetricPlugin] = ()) -> RunInfo:
        """Return the content of `run.json`, as far as it is known before the run."""
        experiment = self.experiment
        settings = self.benchmark.settings.model_dump(mode="json", exclude={"systems"})
        info = RunInfo(
            name=self.benchmark.name,
            data=experiment.description,
            classes=list(experiment.dataset_info.classes),
            systems=[info.model_copy() for info in self.system_infos],
            conditions=list(experiment.conditions),
            evaluators=[*experiment.evaluators, *(plugin.spec for plugin in metric_plugins)],
            audio_seconds=experiment.duration,
            **{**experiment.run_fields, "settings": settings | experiment.run_fields["settings"]},
        )
        info.versions["source"] = hash_output_source()
        return info


def create_plan(
    benchmark: BenchmarkSource,
    systems: SystemArgument | Sequence[SystemArgument],
    overrides: Mapping[str, Any] | None,
    jobs: int | None = None,
) -> Plan:
    """Load the data and inspect the systems. The arguments are those of `run`."""
    backend = ExecutionBackend(jobs)
    config = load_benchmark(benchmark, overrides)
    selections = []
    notes = []
    for selection in config.select_systems(systems):
        dependency = selection.spec.find_missing_dependency()
        if dependency and selection.entry.optional and not systems:
            if not selection.spec.repeat_index:
                notes.append(f"Left out {selection.entry.system_name}, which needs {dependency}")
        else:
            selections.append(selection)
    if not selections:
        raise_if_errors(notes, ConfigError)
    experiment = build_experiment(config)
    logger.info("Loaded %s", experiment.description)
    prepare_system = partial(_prepare_system, config, experiment, backend)
    if backend.is_in_process:
        results = list(map(prepare_system, selections))
    else:
        with ThreadPoolExecutor(backend.jobs) as executor:
            results = list(executor.map(prepare_system, selections))
    prepared_systems = [system for system, _ in results if system]
    if any(system.capabilities.is_trainable for system in prepared_systems):
        experiment.validate_training()
    return Plan(config, experiment, prepared_systems, [info for _, info in results], notes)


def prepare_evaluation(plan: Plan, backend: ExecutionBackend) -> list[MetricPlugin]:
    """Load the benchmark's `metrics`, and validate its `gate`. Neither applies to test clips without labels."""
    config, experiment = plan.benchmark, plan.experiment
    if not experiment.is_labelled:
        return []
    uses = config.settings.metrics
    plugins: list[MetricPlugin] = []
    for use in dict.fromkeys(use for use in uses if use not in FAMILY_NAMES):
        location = ("metrics", uses.index(use))
        evaluators = [*experiment.evaluators, *(plugin.spec for plugin in plugins)]
        with config.locate_errors(location):
            plugins.append(load_metric_plugin(use, config.get_base_directory(*location), evaluators, backend))
    if gate := config.settings.gate:
        evaluators = [*experiment.evaluators, *(plugin.spec for plugin in plugins)]
        metrics = [metric for evaluator in evaluators for metric in evaluator.metrics]
        # Only `compare` knows which systems the gate applies to, so any system name is accepted here.
        validate_gate(
            gate, metrics, gate.systems, lambda keys, cause: config.document.format_error(("gate", *keys), cause)
        )
    return plugins


def inspect_system(spec: SystemSpec, backend: ExecutionBackend) -> SystemInspection:
    """Create the system once: a built-in one in this process, and any other in a new worker.

    Raises:
        InputError: If its class, a parameter or a dependency is missing, or it breaks the plugin contract.
        SystemExecutionError: If its own code fails.
    """
    if dependency := spec.find_missing_dependency():
        raise ConfigError(f"'{spec.name}' needs {dependency}")
    if spec.is_built_in:
        file_digests = {file: digest_input(file, spec) for file in spec.files}
        return SystemInspection(SystemCapabilities.from_system(spec.create()), file_digests)
    with backend.open_worker(spec.directory, plugin_package=spec.package) as worker:
        result = worker.call(partial(inspect_plugin, spec))
    if isinstance(result, InputError):
        raise result
    return result


def _prepare_system(
    config: ConfigLoader, experiment: Experiment, backend: ExecutionBackend, selection: SelectedSystem
) -> tuple[PreparedSystem | None, SystemInfo]:
    entry, spec = selection.entry, selection.spec
    info = SystemInfo(name=spec.name, settings=entry.model_dump(exclude_defaults=True, exclude={"name", "optional"}))
    info.repeat_of = entry.system_name if entry.repeats > 1 else None
    train = experiment.tasks[0].train
    cache = SystemCache.from_key(compute_model_key(spec, train))
    inspection = cache.load_inspection(spec) if spec.is_reusable and not spec.find_missing_dependency() else None
    try:
        with config.locate_errors(selection.location):
            if not inspection or inspection.capabilities.decoding_params:  # it may be that of another variant
                inspection = inspect_system(spec, backend)
            if incompatibility := experiment.find_incompatibility(inspection.capabilities):
                raise ConfigError(f"'{spec.name}' {incompatibility}")
    except SystemExecutionError as error:
        info.failure = error.message
        return None, info
    system = PreparedSystem(spec, inspection, cache).with_training_set(train)
    info.oracle = system.capabilities.needs_directions
    info.classifies = system.capabilities.classifies
    info.training_data = entry.training_data or system.capabilities.training_data
    info.citation = entry.citation or system.capabilities.citation
    system_rate, rendering_rate = system.capabilities.sample_rate, experiment.dataset_info.sample_rate
    if system_rate and rendering_rate and system_rate > rendering_rate:
        info.settings["notes"] = [
            f"It asks for {system_rate / 1000:g} kHz, but the clips were rendered at {rendering_rate / 1000:g} kHz and "
            f"upsampled, so they are empty above {rendering_rate / 2000:g} kHz; set `sample_rate: {system_rate}`."
        ]
    info.fingerprint = system.compute_fingerprint(experiment)
    return system, info
