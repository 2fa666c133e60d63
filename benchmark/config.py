"""Load a benchmark file: apply overrides, resolve paths, and select the systems."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import zip_longest
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..reports.comparison.gate_file import validate_gate_syntax
from ..reports.storage.schema import format_repeat_name
from ..scenes import downloads
from ..scenes.catalogue import CATALOGUE_DIRECTORY
from ..scenes.common.errors import ConfigError, InputError, format_suggestion, raise_if_errors
from ..scenes.common.yaml_config import KeyPath, YamlDocument, find_yaml
from ..systems.registry import BUILT_IN_SYSTEMS, SystemSpec, find_named_systems, resolve_system
from ..systems.snapshot import SystemSnapshot
from .config_schema import BenchmarkConfig, SystemEntry
from .system_objects import SystemArgument, convert_to_yaml_data, parse_entries

BENCHMARK_DIRECTORY = Path(__file__).parent / "bundled"
_EXTERNAL_SYSTEMS_MODULE = "seldbench.systems.external"

BenchmarkSource = str | Path | Mapping[str, Any]
"""A bundled name, the path of a benchmark file, or the content of one as a mapping."""


@dataclass(frozen=True)
class SelectedSystem:
    """A system to run, or one of its repeats."""

    entry: SystemEntry
    spec: SystemSpec
    location: KeyPath | None
    """The key of its entry in the benchmark file. None if only `--system` names it."""


class _Variant(NamedTuple):
    entry: SystemEntry
    location: KeyPath | None
    system_object: object | None


@dataclass(frozen=True)
class ConfigLoader:
    """A parsed benchmark file. A `location` is the path of a key in it, for relative paths and error messages."""

    name: str
    settings: BenchmarkConfig
    document: YamlDocument
    directory: Path
    """The base of the file's relative paths. For a bundled file or a mapping, it is the working directory."""
    system_objects: Sequence[object | None] = ()
    """For each entry of `systems`, the class or instance for which its `use` stands."""

    def get_base_directory(self, *location: str | int) -> Path:
        """Return the base of a relative path at `location`. That of an override is the working directory."""
        return Path.cwd() if self.document.is_overridden(location) else self.directory

    def resolve_path(self, value: str, *location: str | int) -> Path:
        """Return the path `value` of the key at `location`, which must exist."""
        path = self.get_base_directory(*location) / Path(value).expanduser()
        if not path.exists():
            sibling_names = sorted(sibling.name for sibling in path.parent.glob("*"))
            suggestion = f"; {format_suggestion(path.name, sibling_names, 5)}" if sibling_names else ""
            raise self.create_error(location, f"{path} does not exist{suggestion}")
        return path

    def resolve_data_path(self, value: str, *location: str) -> Path:
        """Return the path `value` or, if there is none, that of the dataset of that name from `data fetch`."""
        if not (self.get_base_directory(*location) / value).exists() and downloads.is_dataset_name(value):
            with self.locate_errors(location):
                return downloads.locate(value)
        return self.resolve_path(value, *location)

    def find_catalogue(self) -> Path:
        """Return the path of the catalogue's file."""
        with self.locate_errors(["catalogue"]):
            return find_yaml(self.settings.catalogue, CATALOGUE_DIRECTORY, self.get_base_directory("catalogue"))

    def create_error(self, location: KeyPath, cause: str) -> ConfigError:
        """Return an error whose message has the file, line and key of `location` before `cause`."""
        return ConfigError(self.document.format_error(location, cause))

    def reject_keys(self, keys: Sequence[str], reason: str) -> None:
        """Raise ConfigError if any of the dotted `keys`, which would have no effect, differs from its default."""
        defaults = BenchmarkConfig()
        changed_keys = [key for key in keys if attrgetter(key)(self.settings) != attrgetter(key)(defaults)]
        messages = [self.document.format_error(key.split("."), f"does not apply, as {reason}") for key in changed_keys]
        raise_if_errors(messages, ConfigError)

    @contextmanager
    def locate_errors(self, location: KeyPath | None) -> Iterator[None]:
        """Prefix any InputError in the block with the file, line and key of `location`, or with `--system`."""
        try:
            yield
        except InputError as error:
            message = self.document.format_error(location, str(error)) if location else f"--system: {error}"
            error.args = (message,)  # keeps the error's type
            raise

    def select_systems(self, systems: SystemArgument | Sequence[SystemArgument] = ()) -> list[SelectedSystem]:
        """Return each repeat of the file's systems, or of `systems`, which the file need not list."""
        selections = []
        names: set[str] = set()
        for entry, location, system_object in self._find_entries(systems):
            spec = self._create_system_spec(entry, location, system_object)
            repeats = [
                replace(spec, name=format_repeat_name(spec.name, index), repeat_index=index)
                for index in range(entry.repeats if entry.repeats > 1 else 0)
            ]
            with self.locate_errors(location):
                for name in (spec.name, *(repeat.name for repeat in repeats)):
                    if name in names:
                        raise ConfigError(f"two systems are called '{name}'; give one another `name`")
                    names.add(name)
            selections += [SelectedSystem(entry, repeat, location) for repeat in repeats or [spec]]
        return selections

    def _find_entries(self, systems: SystemArgument | Sequence[SystemArgument]) -> Iterator[_Variant]:
        """Yield each selected variant. The name of an entry with a grid selects all its variants."""
        variants = [
            (entry.system_name, _Variant(variant, ("systems", index), system_object))
            for index, (entry, system_object) in enumerate(zip_longest(self.settings.systems, self.system_objects))
            for variant in entry.iter_variants()
        ]
        arguments = parse_entries(() if systems is None else systems)
        if not arguments:
            yield from (variant for _, variant in variants)
        for index, argument in enumerate(arguments):
            name = argument.data
            if not isinstance(name, str):
                entry = _MappingDocument(argument.data, f"systems[{index}]").parse(SystemEntry)
                yield from (_Variant(variant, None, argument.system_object) for variant in entry.iter_variants())
            elif any(name == earlier.data for earlier in arguments[:index]):
                continue
            elif matches := [one for entry_name, one in variants if name in (entry_name, one.entry.system_name)]:
                yield from matches
            elif ":" in name or name.endswith(".py") or name in find_named_systems():
                yield _Variant(SystemEntry(use=name), None, None)
            else:
                valid_names = [*(variant.entry.system_name for _, variant in variants), *find_named_systems()]
                raise ConfigError(f"--system: unknown system '{name}'; {format_suggestion(name, valid_names)}")

    def _create_system_spec(self, entry: SystemEntry, location: KeyPath | None, system_object: object) -> SystemSpec:
        loader = self if location else replace(self, directory=Path.cwd())
        keys = tuple(location or ())

        def resolve_input(path: str, *key: str) -> str:
            return str(loader.resolve_path(path, *keys, *key).resolve())

        directory = loader.get_base_directory(*keys, "use")
        files = tuple(resolve_input(file, "files") for file in entry.files)
        outputs = tuple(str((directory / Path(output).expanduser()).resolve()) for output in entry.outputs)
        use, params = entry.use or "", entry.params
        if entry.command:
            use = f"{_EXTERNAL_SYSTEMS_MODULE}:Command"
            params = params | {"arguments": list(entry.command)}
        elif entry.predictions:
            predictions_path = resolve_input(entry.predictions, "predictions")
            use = f"{_EXTERNAL_SYSTEMS_MODULE}:Predictions"
            params = params | {"folder": predictions_path}
            files += (predictions_path,)
        with self.locate_errors(location):
            spec = SystemSpec(
                entry.system_name,
                use if system_object is not None else resolve_system(use, directory),
                directory,
                params,
                files,
                outputs,
                entry.time_limit,
                entry.fit_time_limit,
                entry.version,
                snapshot=_create_snapshot(entry, system_object),
            )
        paths = {
            name: resolve_input(value, "params", name)
            for name in spec.resources.path_params
            if isinstance(value := params.get(name), str)
        }
        return replace(spec, params=params | paths, files=(*files, *paths.values()))


def _create_snapshot(entry: SystemEntry, system_object: object) -> SystemSnapshot | None:
    """Copy the class or instance for which the entry's `use` stands. The class of a built-in system needs no copy."""
    is_class = isinstance(system_object, type)
    if system_object is None or (is_class and entry.use in BUILT_IN_SYSTEMS.values()):
        return None
    if entry.params and not is_class:
        raise ConfigError(f"'{entry.system_name}' is an instance, so params and grid cannot apply; pass its class")
    return SystemSnapshot.from_object(system_object)


class _MappingDocument(YamlDocument):
    """Python data in place of a file. It has no line numbers."""

    def __init__(self, data: Any, origin: str) -> None:
        super().__init__("", origin)
        self.data = convert_to_yaml_data(data)

    def format_error(self, key_path: KeyPath, cause: str) -> str:
        return ": ".join(filter(None, [self.origin, ".".join(map(str, key_path)), cause]))


class _BenchmarkDocument(YamlDocument):
    """Keeps each system's `version` as typed: parsed as numbers, 1.1 and 1.10 would be the same version.

    `key` is the dotted key that `text` is the value of, and is empty for a whole file.
    """

    def __init__(self, text: str, origin: str, key: str = "") -> None:
        super().__init__(text, origin)
        self.data = _restore_version_text(self.data, self.root_node, key)


def _restore_version_text(value: Any, node: yaml.Node | None, key: str) -> Any:
    if isinstance(node, yaml.ScalarNode) and value is not None and re.fullmatch(r"systems(\.\d+)?\.version", key):
        return node.value
    if not re.fullmatch(r"(systems(\.\d+)?)?", key):
        return value
    if isinstance(value, list) and isinstance(node, yaml.SequenceNode):
        return [_restore_version_text(item, node.value[index], f"{key}.{index}") for index, item in enumerate(value)]
    if isinstance(value, dict) and isinstance(node, yaml.MappingNode):
        children = {name.value: child for name, child in node.value}
        return {
            name: _restore_version_text(item, children.get(name), f"{key}.{name}".removeprefix("."))
            for name, item in value.items()
        }
    return value


def load_benchmark(benchmark: BenchmarkSource, overrides: Mapping[str, Any] | None = None) -> ConfigLoader:
    """Read a benchmark. `overrides` replaces values by dotted key, such as `size.min_seconds`."""
    if isinstance(benchmark, Mapping):
        path = None
        document: YamlDocument = _MappingDocument(benchmark, "benchmark")
    elif isinstance(benchmark, str | PathLike):
        path = find_yaml(benchmark, BENCHMARK_DIRECTORY)
        document = _BenchmarkDocument.read(path)
    else:
        raise ConfigError(f"benchmark must be a bundled name, a path or a dict; got {type(benchmark).__name__}")
    for key, value in (overrides or {}).items():
        document.override_value(key, convert_to_yaml_data(value))
    if path:
        validate_gate_syntax(path)
    entries = parse_entries(document.data.get("systems") or ()) if isinstance(document.data, dict) else []
    if any(entry.system_object is not None for entry in entries):
        document.data["systems"] = [entry.data for entry in entries]
    settings = document.parse(BenchmarkConfig)
    directory = path.parent.resolve() if path and path.parent != BENCHMARK_DIRECTORY else Path.cwd()
    name = settings.name or (path or Path(settings.catalogue)).stem
    return ConfigLoader(name, settings, document, directory, [entry.system_object for entry in entries])


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """Parse the `KEY=VALUE` arguments of `--set`, whose values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, separator, value = assignment.partition("=")
        if not (key and separator):
            raise ConfigError(f"--set {assignment}: expected KEY=VALUE, such as size.min_seconds=8")
        if key.strip().startswith("gate.") and not value.strip():
            raise ConfigError(f"--set {assignment}: the value is blank; give a number, or `null` to exclude the metric")
        overrides[key.strip()] = _BenchmarkDocument(value, f"--set {key}", key.strip()).data
    return overrides
