"""Validate YAML files against a schema, with errors that name the file, line and key."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from .errors import ConfigError, format_suggestion, raise_if_errors
from .filesystem import read_text

MAX_FILE_MB = 2
MAX_VALUE_COUNT = 500_000
MAX_DEPTH = 30

KeyPath = Sequence[str | int]
Item = TypeVar("Item")
OneOrMore = Annotated[list[Item], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class Schema(BaseModel):
    """A mapping in a user's file. An unknown key is an error, with a suggestion from the keys of that mapping."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    shorthand: ClassVar[str | None] = None
    """The key that a bare value stands for."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand_and_validate_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {cls.shorthand: value} if cls.shorthand and not isinstance(value, cls) else value
        for key in value:
            if key not in cls.model_fields:
                context = {"key": key, "hint": format_suggestion(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key; {hint}", context)
        return value


class _Yaml12Loader(yaml.SafeLoader):
    """A loader that resolves scalars as YAML 1.2 does: `045` is 45, `no` is a string and `1e-3` is a number."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Yaml12Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)
_Yaml12Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))


class YamlDocument:
    """Parsed YAML in `data`, with the line of each key for error messages. `origin` names the source in them."""

    def __init__(self, text: str, origin: str) -> None:
        self.origin = origin
        self._overridden_keys: list[tuple[str | int, ...]] = []
        try:
            loader = _Yaml12Loader(text)
            self.root_node = loader.get_single_node()
            self._validate_structure()
            self.data: Any = loader.construct_document(self.root_node) if self.root_node else None
        except yaml.MarkedYAMLError as error:
            line_number = error.problem_mark.line + 1 if error.problem_mark else 1
            context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
            raise ConfigError(f"{origin}, line {line_number}: {error.problem}{context}") from None
        except yaml.YAMLError as error:
            raise ConfigError(f"{origin}: {error}") from None
        except RecursionError:
            raise ConfigError(f"{origin}: nested deeper than the limit of {MAX_DEPTH} levels") from None

    @classmethod
    def read(cls, path: Path) -> YamlDocument:
        """Read the YAML file at `path`."""
        return cls(read_text(path, MAX_FILE_MB, ConfigError), str(path))

    def override_value(self, key: str, value: Any) -> None:
        """Set a dotted key, such as `size.min_seconds` or `systems.0.params.threshold`."""
        key_path = tuple(int(part) if part.isdecimal() else part for part in key.split("."))
        self._overridden_keys.append(key_path)
        try:
            parent = self.data
            for part in key_path[:-1]:
                parent = parent[part] if isinstance(parent, list) else parent.setdefault(part, {})  # type: ignore[index]
            parent[key_path[-1]] = value
        except AttributeError, IndexError, TypeError:
            raise ConfigError(f"--set {key}: {self.origin} has no mapping or list item at this key path") from None

    def is_overridden(self, key_path: KeyPath) -> bool:
        """Return whether `override` has set `key_path`, one of its ancestors or one of its descendants."""
        if not key_path:
            return False
        return any(tuple(key_path[: len(key)]) == key[: len(key_path)] for key in self._overridden_keys)

    def parse[Model: Schema](self, schema: type[Model]) -> Model:
        """Validate `data` against `schema`, and raise one ConfigError for all violations."""
        try:
            return schema.model_validate(self.data)
        except ValidationError as error:
            raise_if_errors([self._format_violation(details) for details in error.errors()], ConfigError)
            raise

    def format_error(self, key_path: KeyPath, cause: str) -> str:
        """Return an error message: the file, line and key of `key_path`, then `cause`."""
        key = ".".join(map(str, key_path))
        if self.is_overridden(key_path):
            return f"--set {key}: {cause}"
        return ": ".join(filter(None, [f"{self.origin}, line {self._find_line_number(key_path)}", key, cause]))

    def _format_violation(self, details: ErrorDetails) -> str:
        key_path = details["loc"]
        cause = details["msg"].removeprefix("Value error, ")
        if details["type"] == "unknown_key":
            key_path = (*key_path, details["ctx"]["key"])
        elif details["type"] == "model_type":
            cause = "expected `key: value` lines"
        elif not isinstance(details["input"], dict | list):
            cause += f" (found {details['input']!r})"
        return self.format_error(key_path, cause)

    def _find_line_number(self, key_path: KeyPath) -> int:
        """Return the line of the deepest part of `key_path` that the text contains."""
        node = self.root_node
        line_index = 0
        for part in key_path:
            if isinstance(node, yaml.MappingNode):
                for key_node, value_node in node.value:
                    if key_node.value == str(part):
                        node = value_node
                        line_index = key_node.start_mark.line
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
                node = node.value[part]
                line_index = node.start_mark.line
        return line_index + 1

    def _validate_structure(self) -> None:
        """Reject duplicate keys, and aliases that expand past `MAX_DEPTH` or `MAX_VALUE_COUNT`."""
        stack = [(self.root_node, 0)]
        value_count = 0
        while stack:
            node, depth = stack.pop()
            if depth > MAX_DEPTH:
                raise RecursionError
            value_count += 1
            if value_count > MAX_VALUE_COUNT:
                raise ConfigError(f"{self.origin}: expands to more than the limit of {MAX_VALUE_COUNT:,} values")
            if isinstance(node, yaml.SequenceNode):
                stack += [(item_node, depth + 1) for item_node in node.value]
            elif isinstance(node, yaml.MappingNode):
                keys = set()
                for key_node, value_node in node.value:
                    key = str(key_node.value)
                    if key in keys:
                        line_number = key_node.start_mark.line + 1
                        raise ConfigError(f"{self.origin}, line {line_number}: {key}: given twice; keep one")
                    keys.add(key)
                    stack.append((value_node, depth + 1))


def find_yaml(name: str | Path, bundled_directory: Path, base_directory: Path = Path()) -> Path:
    """Resolve `name` as a path relative to `base_directory`, or else as the stem of a file in `bundled_directory`."""
    path = base_directory / Path(name).expanduser()
    if path.is_file():
        return path
    bundled_paths = {file.stem: file for file in sorted(bundled_directory.glob("*.yaml"))}
    if str(name) in bundled_paths:
        return bundled_paths[str(name)]
    sibling_names = [file.name for file in sorted(path.parent.glob("*.y*ml"))]
    suggestion = format_suggestion(path.name, [*bundled_paths, *sibling_names])
    raise ConfigError(f"'{name}' is neither a file nor a bundled name; {suggestion}")
