"""In a worker: convert test clips to a system's inputs, call it in batches, and validate its outputs."""

import pickle
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from ...reports.storage.schema import BASELINE_CONDITION
from ...scenes.clip import Clip, LabeledClip, create_test_clip
from ...scenes.common.errors import PluginError
from ...scenes.events import EventTable
from ...scenes.perturbations import OracleDirections
from ...systems.feature_cache import get_attributed_time
from ...systems.output_validation import validate_predictions
from ..experiment import EvaluationTask
from .gpu_calls import SharedValue, call_on_gpu, get_transfer_directory, pickle_with_buffers
from .input_tracking import Inputs
from .prepared_system import PreparedSystem
from .system_loader import collect_all_inputs, load_instance, seed_global_generators
from .worker_context import attribute_errors, get_worker_context, monitor_system_call

_OUT_OF_MEMORY_MARKERS = ("outofmemory", "out of memory", "resource_exhausted", "resourceexhausted", "alloc_failed")
"""In the lower-case name or message of the errors of PyTorch (CUDA and MPS), CuPy, JAX, TensorFlow and cuBLAS."""


@dataclass
class BatchPredictor:
    """Collects clips into batches of the system's size, and accumulates its predictions."""

    system: PreparedSystem
    task: EvaluationTask
    predictions: list[EventTable] = field(default_factory=list)
    seconds: float = 0
    """The time spent in the system's code."""
    gpu_process_inputs: Inputs = field(default_factory=dict)
    """The modules and libraries that the system has imported in the processes of the GPUs."""
    _clips: list[LabeledClip] = field(default_factory=list)
    _inputs: list[Any] = field(default_factory=list)

    def add_clip(self, clip: LabeledClip) -> None:
        self._clips.append(clip)
        self._inputs.append(self._create_input(clip))  # at once, so that systems can share the features of a clip
        if len(self._clips) >= self.system.capabilities.max_batch_size:
            self.flush()

    def flush(self) -> None:
        """Predict the collected clips. If the GPU's memory is exhausted, halve this worker's batches from then on."""
        clips, inputs, self._clips, self._inputs = self._clips, self._inputs, [], []
        size_limits: dict[str, int] = get_worker_context().get_or_create("batch size limits", dict)
        while clips:
            batch = clips[: size_limits.get(self.system.name)]
            outputs = self._call_model(batch, inputs[: len(batch)])
            if outputs is None:
                size_limits[self.system.name] = (len(batch) + 1) // 2
                inputs[: len(batch)] = map(self._create_input, batch)  # the call may have modified them
            else:
                self.predictions += map(self._convert_output, outputs, batch, strict=True)
                clips, inputs = clips[len(batch) :], inputs[len(batch) :]

    def _create_input(self, clip: LabeledClip) -> Any:
        test_clip = self._create_test_clip(clip)
        if "extract_for_predict" not in self.system.capabilities.methods:
            return test_clip
        return self._call_untrained("extract_for_predict", clip, test_clip)

    def _call_model(self, clips: list[LabeledClip], inputs: list[Any]) -> list[Any] | None:
        call = _ModelCall(self.system, self._describe_clips(clips), clips[0].rendering.seed)
        if self.system.uses_gpu and get_transfer_directory():
            outputs, seconds, tracked_inputs = call.run_on_gpu(inputs)
            self.gpu_process_inputs |= tracked_inputs
        else:
            outputs, seconds = call.run(inputs)
        self.seconds += seconds
        return outputs

    def _convert_output(self, output: Any, clip: LabeledClip) -> EventTable:
        capabilities = self.system.capabilities
        if "decode_prediction" in capabilities.methods:
            output = self._call_untrained("decode_prediction", clip, output, self._create_test_clip(clip))
        with attribute_errors(self.system.name, f"on {clip.description}"):
            classes = self.task.test.info.classes
            return validate_predictions(output, classes, clip.rendering.duration, capabilities.classifies)

    def _call_untrained(self, method_name: str, clip: LabeledClip, *arguments: Any) -> Any:
        instance = load_instance(self.system, is_trained=False)
        with monitor_system_call(self.system.name, self._describe_clips([clip]), self.system.spec.time_limit):
            seed_global_generators(self.system, clip.rendering.seed)
            start_time = get_attributed_time()
            result = getattr(instance, method_name)(*arguments)
            self.seconds += get_attributed_time() - start_time
        return result

    def _create_test_clip(self, clip: LabeledClip) -> Clip:
        capabilities = self.system.capabilities
        directions = None
        if capabilities.needs_directions:
            directions = OracleDirections.from_truth(clip.rendering.truth, clip.rendering.seed, self.task.perturbation)
        if capabilities.reads_by_name:
            clip = clip._replace(name=clip.file_stem)
        return create_test_clip(clip, self.task.test.info, capabilities.sample_rate, directions)

    def _describe_clips(self, clips: Sequence[LabeledClip]) -> str:
        location = f"on {clips[0].description}"
        if len(clips) > 1:
            location += f" or the {len(clips) - 1} after it in its batch"
        if self.task.condition != BASELINE_CONDITION:
            location += f" under {self.task.condition}"
        return location


@dataclass(frozen=True)
class _ModelCall:
    """One call of a trained system's `predict` or `predict_batch`."""

    system: PreparedSystem
    location: str
    seed: int

    def run(self, inputs: list[Any]) -> tuple[list[Any] | None, float]:
        """Return the output for each of `inputs`, and the seconds that the system took.

        The outputs are None if the GPU's memory is exhausted and a smaller batch is possible.
        """
        system = self.system
        instance = load_instance(system, is_trained=True)
        with monitor_system_call(system.name, self.location, system.spec.time_limit * len(inputs)):
            seed_global_generators(system, self.seed)
            start_time = get_attributed_time()
            try:
                if "predict_batch" in system.capabilities.methods:
                    outputs = list(instance.predict_batch(inputs))
                else:
                    outputs = [instance.predict(item) for item in inputs]
            except Exception as error:
                description = f"{type(error).__name__} {error}".lower()
                if len(inputs) > 1 and any(marker in description for marker in _OUT_OF_MEMORY_MARKERS):
                    return None, 0
                raise
            seconds = get_attributed_time() - start_time
            if len(outputs) != len(inputs):
                raise PluginError(f"predict_batch returned {len(outputs)} tables for {len(inputs)} clips")
        return outputs, seconds

    def run_on_gpu(self, inputs: list[Any]) -> tuple[list[Any] | None, float, Inputs]:
        """Return the results of `run` in a GPU's process, and the modules that the system has imported there."""
        with self._attribute_copy_errors():
            pickled, buffers = pickle_with_buffers(inputs)
        pickled_result, tracked_inputs = call_on_gpu(self._serve, pickled, buffers)
        with self._attribute_copy_errors():
            outputs, seconds = pickle.loads(pickled_result)
        return outputs, seconds, tracked_inputs

    def _serve(self, shared_inputs: SharedValue) -> tuple[bytes, Inputs]:
        load_instance(self.system, is_trained=True)  # imports the modules to which the pickle refers
        with self._attribute_copy_errors():
            inputs = shared_inputs.load()
        result = self.run(inputs)
        with self._attribute_copy_errors():
            return cloudpickle.dumps(result), collect_all_inputs(self.system)

    def _attribute_copy_errors(self) -> AbstractContextManager[None]:
        return monitor_system_call(self.system.name, f"{self.location}, while copying it to or from the GPU's process")
