"""The inputs of a user's system that can be observed: its imported modules and its declared `files`.

A file is identified by its content, a directory by its files' names, sizes and times, and an installed package by its
version. Anything else that the system reads is covered only by the `version` of its entry.
"""

import os
import re
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...scenes.common.hashing import compute_fingerprint, hash_file
from ...systems.registry import SystemSpec

PACKAGE_PREFIX = "package:"
MISSING = "missing"
_EXCLUDED_PACKAGES = ("seldbench", "__main__", "__mp_main__")
_STANDARD_LIBRARY_PREFIX = sysconfig.get_path("stdlib") + os.sep
Inputs = dict[str, str]
"""The digest or version of each input, by absolute path or by `PACKAGE_PREFIX` and distribution name."""


class InputTracker:
    """Lists the inputs of one system in this worker. Modules that are already loaded count unless `known` is given."""

    def __init__(self, spec: SystemSpec, known: Inputs | None = None) -> None:
        self._spec = spec
        self._reported_inputs = set(known or ())
        self._visited_modules = set() if known is None else set(sys.modules)

    def collect_new_inputs(self) -> tuple[Inputs, Inputs]:
        """Return what no earlier call returned: the system's own modules and `files`, and the libraries."""
        module_names = set(sys.modules) - self._visited_modules
        self._visited_modules |= module_names
        own_names = set(self._spec.files)
        library_names = set()
        for module_name in module_names:
            package = module_name.partition(".")[0]
            if not (file := get_module_file(module_name)) or package in _EXCLUDED_PACKAGES:
                continue
            if is_plugin_module(module_name, file, self._spec.package):
                own_names.update(_list_if_file(file))
            elif site_directory := _find_site_directory(file):
                distributions = _index_distributions(site_directory).get(package, ())
                library_names.update([PACKAGE_PREFIX + name for name in distributions] or _list_if_file(file))
        return self._digest_new_inputs(own_names), self._digest_new_inputs(library_names)

    def _digest_new_inputs(self, names: set[str]) -> Inputs:
        new_names = names - self._reported_inputs
        self._reported_inputs |= new_names
        return {name: digest_input(name, self._spec) for name in new_names}


def get_module_file(module_name: str) -> str | None:
    """Return `__file__` of a loaded module. Attribute access would trigger the import of a lazy module."""
    file = getattr(sys.modules.get(module_name), "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


def is_plugin_module(module_name: str, file: str, plugin_package: str | None) -> bool:
    """Return whether a module is a user's code: neither seldbench's, the standard library's nor an installed library's.

    The installed `plugin_package` is a user's code too, since it may be reinstalled under the same version.
    """
    package = module_name.partition(".")[0]
    if package in _EXCLUDED_PACKAGES:
        return False
    if _find_site_directory(file):
        return package == plugin_package
    return not file.startswith(_STANDARD_LIBRARY_PREFIX)


def _find_site_directory(file: str) -> str | None:
    """Return the directory of installed packages that contains `file`."""
    match = re.match(r".*/(site|dist)-packages(?=/)", file)
    return match[0] if match else None


@cache
def _index_distributions(site_directory: str) -> dict[str, set[str]]:
    """Return the distributions of each top-level package. `importlib.metadata` takes seconds for this."""
    distributions = defaultdict(set)
    for record_path in Path(site_directory).glob("*.dist-info/RECORD"):
        for package in set(re.findall(rb"\n(\w+)[./]", b"\n" + record_path.read_bytes())):
            distributions[package.decode()].add(record_path.parent.name.partition("-")[0])
    return distributions


def _find_version(distribution: str) -> str:
    """Return the name of the distribution's first metadata directory in `sys.path`, which includes its version."""
    for entry in sys.path:
        with suppress(OSError):
            for name in os.listdir(entry or "."):  # noqa: PTH208 - much faster than `Path.glob`
                if name.startswith(f"{distribution}-") and name.endswith(".dist-info"):
                    return name
    return MISSING


def _list_if_file(file: str) -> list[str]:
    return [str(Path(file).absolute())] if Path(file).is_file() else []


def digest_input(name: str, spec: SystemSpec) -> str:
    """Return the current state of an input. Files under `spec.outputs` are no part of a directory."""
    with suppress(OSError):
        if name.startswith(PACKAGE_PREFIX):
            return _find_version(name.removeprefix(PACKAGE_PREFIX))
        if not Path(name).is_dir():
            return hash_file(Path(name))
        files = [file for file in _list_files(Path(name)) if not any(map(file.is_relative_to, spec.outputs))]
        stats = {str(file): file.stat() for file in files}
        return compute_fingerprint(
            {file: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats.items()}
        )
    return MISSING


def find_changed_inputs(inputs: Inputs, spec: SystemSpec) -> Inputs:
    """Return the current state of each input that differs from its state in `inputs`."""
    return {name: current for name, stored in inputs.items() if (current := digest_input(name, spec)) != stored}


def _list_files(directory: Path) -> Iterator[Path]:
    """Follow symbolic links, and skip broken ones, bytecode and hidden directories."""
    visited = set()
    for parent, subdirectories, names in directory.walk(follow_symlinks=True):
        if parent.resolve() in visited:
            subdirectories.clear()
            continue
        visited.add(parent.resolve())
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith((".", "__pycache__")))
        yield from (parent / name for name in names if (parent / name).exists())
