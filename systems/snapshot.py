"""A copy of a class or an instance that was passed to `run`, from which any worker can recreate it."""

import inspect
import pickle
import shutil
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from types import ModuleType
from typing import Any, Self

import cloudpickle

from ..scenes.common.errors import ConfigError
from ..scenes.common.filesystem import attribute_write_errors, get_cache_directory
from ..scenes.common.hashing import hash_file


@dataclass(frozen=True)
class SystemSnapshot:
    """The pickle of a class or an instance. Code of `__main__`, a notebook or a function is stored by value."""

    path: Path
    """It is deleted with the snapshot that `from_object` returned."""
    digest: str
    is_class: bool
    search_path: tuple[str, ...]
    """The caller's `sys.path`, for the modules to which the pickle refers."""

    @classmethod
    def from_object(cls, system: object) -> Self:
        """Copy the class or instance `system` as it is now. Raise ConfigError if it cannot be pickled."""
        parent = get_cache_directory() / "scratch"
        parent.mkdir(parents=True, exist_ok=True)
        path = Path(mkdtemp(dir=parent), "system.pickle")
        try:
            _write_pickle(system, path)
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        search_path = tuple(str(Path(entry).absolute()) for entry in sys.path)
        snapshot = cls(path, hash_file(path), isinstance(system, type), search_path)
        weakref.finalize(snapshot, shutil.rmtree, path.parent, ignore_errors=True)
        return snapshot

    def load_factory(self) -> Callable[..., Any]:
        """Return the class, or a function without parameters that returns a new copy of the instance."""
        sys.path[:] = dict.fromkeys([*self.search_path, *sys.path])
        sys.dont_write_bytecode = True  # as for any plugin

        def load_object() -> Any:
            return pickle.loads(self.path.read_bytes())

        return load_object() if self.is_class else load_object


def get_system_class(system: object) -> type:
    """Return `system` if it is a class, and otherwise its class."""
    return system if isinstance(system, type) else type(system)


class _UntrackedPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Omits the random id by which cloudpickle tracks a class that it stores by value.

    With the id, equal classes would have different digests, and unpickling in the calling process would overwrite the
    methods of the original class with copies that no longer see changes to its global variables.
    """

    def reducer_override(self, value: Any) -> Any:
        reduction = super().reducer_override(value)
        if reduction is NotImplemented or not isinstance(value, type):
            return reduction
        constructor, arguments, *state = reduction
        names = list(inspect.signature(constructor).parameters) if inspect.isfunction(constructor) else []
        if "class_tracker_id" in names:
            index = names.index("class_tracker_id")
            arguments = (*arguments[:index], None, *arguments[index + 1 :])
        return constructor, arguments, *state


def _write_pickle(system: object, path: Path) -> None:
    system_class = get_system_class(system)
    with attribute_write_errors(path), path.open("wb") as file, _store_unimportable_modules(system_class):
        try:
            _UntrackedPickler(file).dump(system)
        except OSError:
            raise
        except Exception as error:
            raise ConfigError(
                f"{system_class.__name__} cannot be copied to the workers ({error}); create that object in a method "
                "of the class instead of an attribute or a global variable, or give the system as file.py:Class"
            ) from None


@contextmanager
def _store_unimportable_modules(system_class: type) -> Iterator[None]:
    """Pickle by value each module of the class and its bases that was loaded from a path outside `sys.path`."""
    names = {base.__module__ for base in system_class.__mro__} - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names if name in sys.modules and not _is_importable(sys.modules[name])]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_importable(module: ModuleType) -> bool:
    """Return whether a new process with this `sys.path` would import the same top-level module or package."""
    name = module.__name__.partition(".")[0]
    loaded_spec = getattr(sys.modules.get(name), "__spec__", None)
    found_spec = next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)
    return bool(loaded_spec and found_spec and loaded_spec.origin == found_spec.origin)
