"""Find and import a user's class: by entry point, as `module:Class` or as `file.py:Class`."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import takewhile
from pathlib import Path
from shlex import quote
from types import ModuleType
from typing import Any

from .errors import ConfigError, format_suggestion

_REPOSITORY_MARKERS = (".git", "pyproject.toml", "setup.py")


def find_entry_points(group: str) -> dict[str, str]:
    """Return `module:Class` by name for the installed entry points of `group`. Nothing is imported."""
    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=group)}


def resolve_target(use: str, directory: Path, named_targets: Mapping[str, str], noun: str) -> str:
    """Return `module:Class` or `/absolute/file.py:Class` for what a user wrote.

    Args:
        use: A key of `named_targets`, `module:Class`, or `file.py:Class`.
        directory: Where a relative path starts.
        named_targets: The targets that have a plain name.
        noun: What is looked up, such as "system", for error messages.
    """
    location, colon, class_name = use.rpartition(":")
    if use.endswith(".py"):
        raise ConfigError(f"name the class too, as in '{use}:My{noun.capitalize()}'")
    if not colon:
        if use not in named_targets:
            hint = format_suggestion(use, named_targets) if named_targets else "give it as file.py:Class"
            raise ConfigError(f"unknown {noun} '{use}'; {hint}")
        return named_targets[use]
    if not location.endswith(".py"):
        return use
    path = (directory / Path(location).expanduser()).resolve()
    if not path.is_file():
        raise ConfigError(f"{path}: no such file")
    return f"{path}:{class_name}"


def import_target(target: str, directory: Path) -> Any:
    """Import and return the object that a result of `resolve_target` names. `directory` is searched for a module."""
    location, _, name = target.rpartition(":")
    module = _import_module(location, directory)
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise ConfigError(f"{location} has no '{name}'; {format_suggestion(name, classes)}")
    return getattr(module, name)


def clear_import_cache() -> None:
    """Forget the imported plugin modules, so that the next use of a plugin executes its file again."""
    _import_module.cache_clear()


@cache
def _import_module(location: str, directory: Path) -> ModuleType:
    is_file = location.endswith(".py")
    if not is_file and location.startswith("seldbench."):
        return _import_named_module(location, directory)
    sys.dont_write_bytecode = True  # bytecode timestamps have a resolution of 1 s, and would hide a quick edit
    start = Path(location).parent if is_file else directory
    roots = [_find_repository_root(start), *([directory] if is_file else [])]
    sys.path += [str(root) for root in roots if root and str(root) not in sys.path]
    if is_file:
        return _import_file(Path(location))
    sys.path.insert(0, str(directory))
    return _import_named_module(location, directory)


def _find_repository_root(directory: Path) -> Path | None:
    candidates = (directory, *directory.parents)
    return next((path for path in candidates if any((path / name).exists() for name in _REPOSITORY_MARKERS)), None)


def _import_named_module(name: str, directory: Path) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise ConfigError(
                f"no module named '{name}' is installed or in {directory}; give its file as path/to/file.py:Class"
            ) from None
        raise


def _import_file(path: Path) -> ModuleType:
    """Import `path` as a module of its package, if it is in one. Its siblings are also importable by their names."""
    package_parts = _prepare_package(path.parent)
    sys.path.insert(0, str(path.parent))
    try:
        if package_parts and "." not in path.stem:
            return import_module(".".join(package_parts + ([] if path.stem == "__init__" else [path.stem])))
        spec = spec_from_file_location(f"{path.stem}_plugin" if path.stem in sys.modules else path.stem, path)
        assert spec
        assert spec.loader
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)
    except ImportError as error:
        if advice := _explain_import_error(error, path):
            raise ConfigError(f"{path}: {error}; {advice}") from None
        raise
    return module


def _prepare_package(directory: Path) -> list[str]:
    """Make the package of `directory` importable, and return the parts of its name.

    Returns no parts if it is in no package, or if the package's name refers to another module.
    """
    packages = list(takewhile(lambda path: (path / "__init__.py").is_file(), (directory, *directory.parents)))
    packages = list(takewhile(lambda path: path.name.isidentifier(), packages))
    if not packages:
        return []
    top_package = packages[-1]
    sys.path.insert(0, str(top_package.parent))
    loaded_module = sys.modules.get(top_package.name)
    spec = getattr(loaded_module, "__spec__", None) if loaded_module else find_spec(top_package.name)
    is_shadowed = any((directory / name).exists() for name in (top_package.name, f"{top_package.name}.py"))
    if not spec or str(top_package) not in (spec.submodule_search_locations or ()):
        return []
    if is_shadowed:
        import_module(top_package.name)  # before `directory` precedes it on the path
    return [package.name for package in reversed(packages)]


def _explain_import_error(error: ImportError, path: Path) -> str | None:
    """Return how to make a module of the user's own project importable, if that is what failed."""
    if str(error).startswith("attempted relative import"):
        return "add an empty __init__.py to each directory of its package, and give the package a unique name"
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        for parent in path.parents[:-1]:
            if (parent / f"{error.name}.py").is_file() or any((parent / error.name).glob("*.py")):
                return f"it is in {parent}, so move the benchmark file there, or set PYTHONPATH={quote(str(parent))}"
    return None
