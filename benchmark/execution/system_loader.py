"""In a worker: create, seed and inspect systems. A worker keeps each instance for its later tasks."""

import pickle
import random
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any

import cloudpickle
import numpy as np

from ...scenes.common.errors import InputError, PluginError
from ...systems.capabilities import SystemCapabilities
from ...systems.registry import SystemSpec
from .input_tracking import Inputs, InputTracker
from .prepared_system import PreparedSystem
from .system_cache import SystemInspection
from .worker_context import get_worker_context, monitor_system_call


def inspect_plugin(spec: SystemSpec) -> SystemInspection | InputError:
    """Create the system once. An unknown class or parameter is returned as bad input; any other error is raised."""
    tracker = InputTracker(spec)
    with monitor_system_call(spec.name, "while starting", spec.time_limit):
        try:
            instance = spec.create()
            capabilities = SystemCapabilities.from_system(instance)
            _validate_decoding_params(spec, capabilities, instance)
        except InputError as error:
            return error
    return SystemInspection(capabilities, *tracker.collect_new_inputs())


def load_instance(system: PreparedSystem, *, is_trained: bool) -> Any:
    """Return this worker's instance of `system`: with its trained model, or as its constructor leaves it."""
    needs_model = is_trained and system.capabilities.is_trainable
    key = ("instance", system.name, needs_model)
    return get_worker_context().get_or_create(key, partial(_create_instance, system, needs_model=needs_model))


def load_training_instance(system: PreparedSystem) -> Any:
    """Return this worker's instance for `fit` and `extract_for_fit`. Its decoding parameters have their defaults."""
    create_instance = partial(_create_instance, system, omitted_params=system.decoding_values.keys())
    return get_worker_context().get_or_create(("training instance", system.name), create_instance)


def hash_attributes(system: PreparedSystem, instance: Any) -> dict[str, bytes]:
    """Return a digest of each attribute, if `pickle_instance` needs them to tell which ones `fit` changes."""
    if system.capabilities.can_save_model or not system.capabilities.decoding_params:
        return {}
    digests = {}
    for name, value in getattr(instance, "__dict__", {}).items():
        with suppress(Exception):  # `fit` or `__getstate__` may remove an attribute that cannot be pickled
            digests[name] = sha256(cloudpickle.dumps(value)).digest()
    return digests


def pickle_instance(system: PreparedSystem, instance: Any, initial_digests: dict[str, bytes]) -> bytes:
    """Serialize a trained system without `save`. `initial_digests` is the result of `hash_attributes` before `fit`."""
    unchanged_names = [name for name, _ in initial_digests.items() & hash_attributes(system, instance).items()]
    pickled: bytes = cloudpickle.dumps((instance, unchanged_names))
    return pickled


def seed_global_generators(system: PreparedSystem, seed: int) -> None:
    """Seed `random`, NumPy and PyTorch, so that a user's system gives the same result in any worker."""
    if system.spec.is_built_in:
        return
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed % 2**63)


def collect_new_inputs(system: PreparedSystem) -> Inputs:
    """Return the inputs that a user's system has acquired in this worker since the last call."""
    if system.spec.is_built_in:
        return {}
    own_inputs, library_inputs = _get_input_tracker(system).collect_new_inputs()
    return own_inputs | library_inputs


def collect_all_inputs(system: PreparedSystem) -> Inputs:
    """Return the inputs that a user's system has acquired in a GPU's process, whose results several workers store."""
    inputs: Inputs = get_worker_context().get_or_create(("all inputs", system.name), dict)
    inputs.update(collect_new_inputs(system))
    return inputs


def _get_input_tracker(system: PreparedSystem) -> InputTracker:
    create_tracker = partial(InputTracker, system.spec, system.inspection.inputs)
    return get_worker_context().get_or_create(("input tracker", system.name), create_tracker)


def _validate_decoding_params(spec: SystemSpec, capabilities: SystemCapabilities, instance: Any) -> None:
    """A trained instance that is pickled can receive a variant's value only through an attribute."""
    if capabilities.is_trainable and not capabilities.can_save_model:
        for name in capabilities.decoding_params:
            if name in spec.params and not hasattr(instance, name):
                raise PluginError(
                    f"{type(instance).__name__}.decoding_params: there is no attribute '{name}'; "
                    f"store the parameter as self.{name}, or add the methods save and load"
                )


def _create_instance(system: PreparedSystem, needs_model: bool = False, omitted_params: Collection[str] = ()) -> Any:
    spec = system.spec
    _get_input_tracker(system)  # it must exist before the system imports anything
    with monitor_system_call(spec.name, "while starting", spec.time_limit):
        seed_global_generators(system, 0)
        system_class = get_worker_context().get_or_create(("class", spec.target, spec.snapshot), spec.import_class)
        seed_global_generators(system, spec.derive_seed(0))  # also for the libraries that it has just imported
        instance = spec.instantiate(system_class, omitted_params)
        return _restore_model(system, instance) if needs_model else instance


def _restore_model(system: PreparedSystem, instance: Any) -> Any:
    """Return the trained system, with the decoding parameters of the new `instance`."""
    attributes = {
        name: value for name in system.decoding_values if (value := getattr(instance, name, None)) is not None
    }
    if system.capabilities.can_save_model:
        instance.load(system.cache.model_directory)
    else:
        initial_attributes = getattr(instance, "__dict__", {})
        instance, unchanged_names = pickle.loads(system.cache.pickled_system_path.read_bytes())
        # The constructor may have derived these from a decoding parameter.
        attributes |= {name: initial_attributes[name] for name in unchanged_names if name in initial_attributes}
    for name, value in attributes.items():
        if getattr(instance, name, None) is not value:
            object.__setattr__(instance, name, value)  # also for a frozen dataclass
    return instance
