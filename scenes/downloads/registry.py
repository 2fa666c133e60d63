"""The datasets of registry.yaml and their paths in the data directory."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path
from pydantic import Field, TypeAdapter

from ..common.errors import ConfigError, DownloadError, format_suggestion
from ..common.yaml_config import Schema, YamlDocument
from ..datasets.directory_layout import find_directory
from ..sounds.index import find_nigens_root

REGISTRY_PATH = Path(__file__).with_name("registry.yaml")
EVALUATION_PART = "evaluation"
"""The part that adds the evaluation set of every other selected part."""


class FileMetadata(Schema):
    """The checksum and the size in bytes of a published file, where known."""

    shorthand = "checksum"
    checksum: str | None = Field(None, pattern=r"^(md5:[0-9a-f]{32}|git-blob:[0-9a-f]{40}|sha256:[0-9a-f]{64})$")
    size: int | None = None


class Resource(Schema):
    """A unit of download: one plain file, one zip archive, or the volumes of one split archive."""

    part: str | None = None
    source: int | str
    """A Zenodo record ID or a base URL."""
    files: dict[str, FileMetadata]
    min_file_counts: dict[str, int] = {}
    """The minimum number of extracted files that match each lower-case file name pattern."""

    @property
    def main_filename(self) -> str:
        return list(self.files)[-1]

    @property
    def is_zip(self) -> bool:
        return self.main_filename.endswith(".zip")

    @property
    def name(self) -> str:
        """The name of the installed file or directory."""
        return self.main_filename.removesuffix(".zip")

    @property
    def has_checksums(self) -> bool:
        return all(metadata.checksum for metadata in self.files.values())

    @property
    def is_evaluation(self) -> bool:
        return self.name.endswith("_eval")

    def get_url(self, filename: str) -> str:
        """Return the download URL of `filename`, a key of `files`."""
        if isinstance(self.source, int):
            return f"https://zenodo.org/records/{self.source}/files/{filename}?download=1"
        return f"{self.source}/{filename}"

    def find_copy(self, root: Path) -> Path | None:
        """Return the installed file or extracted directory under `root`, or None. A directory may be nested."""
        if (root / self.name).exists():
            return root / self.name
        return find_directory(root, self.name.lower()) if self.is_zip and root.is_dir() else None


class DatasetSpec(Schema):
    """One entry of the registry."""

    title: str
    licence: str
    page: str
    note: str = ""
    layout: Literal["file", "nigens", "dcase"] = "dcase"
    default_parts: list[str] = []
    resources: list[Resource]

    @property
    def parts(self) -> list[str]:
        names = list(dict.fromkeys(resource.part for resource in self.resources if resource.part))
        return [*names, EVALUATION_PART] if any(resource.is_evaluation for resource in self.resources) else names

    def select_resources(self, parts: Sequence[str]) -> list[Resource]:
        """Return the resources of `parts`, or of `default_parts` if it is empty. An unknown part is a ConfigError."""
        for part in parts:
            if part not in self.parts:
                hint = (
                    format_suggestion(part, self.parts)
                    if self.parts
                    else "it is not divided into parts, so omit --part"
                )
                raise ConfigError(f"{self.title} has no part '{part}'; {hint}")
        selected_parts = {None, *(set(parts) - {EVALUATION_PART} or self.default_parts)}
        return [
            resource
            for resource in self.resources
            if resource.part in selected_parts and (EVALUATION_PART in parts or not resource.is_evaluation)
        ]


@cache
def load_registry() -> dict[str, DatasetSpec]:
    """Return every dataset by name."""
    return TypeAdapter(dict[str, DatasetSpec]).validate_python(YamlDocument.read(REGISTRY_PATH).data)


def is_dataset_name(name: str) -> bool:
    """Return whether `name` is a key of the registry."""
    return name in load_registry()


def get_dataset_spec(name: str) -> DatasetSpec:
    """Return the registry entry `name`. An unknown name is a ConfigError."""
    if not is_dataset_name(name):
        raise ConfigError(f"unknown dataset '{name}'; {format_suggestion(name, load_registry())}")
    return load_registry()[name]


def get_data_directory() -> Path:
    """Return $SELDBENCH_DATA or the user data directory. Each dataset has one subdirectory in it."""
    return Path(os.environ.get("SELDBENCH_DATA") or user_data_path("seldbench")).expanduser().absolute()


def locate(name: str, parts: Sequence[str] = ()) -> Path:
    """Return the path of a dataset in the data directory.

    Args:
        name: A dataset name from `list_data`.
        parts: The parts that must be present. Empty selects the default parts.

    Returns:
        The SOFA file, the directory with the NIGENS fold lists, or the directory that contains all DCASE parts.

    Raises:
        DownloadError: A part is missing. The message contains the fetch command.
    """
    dataset, directory = get_dataset_spec(name), get_data_directory() / name
    required = dataset.select_resources(parts)
    copies = {resource.name: path for resource in dataset.resources if (path := resource.find_copy(directory))}
    command = " --part ".join([f"seldbench data fetch {name}", *parts])
    if missing := [resource.name for resource in required if resource.name not in copies]:
        raise DownloadError(f"{name}: {directory} has no {', '.join(missing)}; download it with `{command}`")
    if dataset.layout == "dcase":
        return Path(os.path.commonpath([path.parent for path in copies.values()]))
    (path,) = copies.values()
    if dataset.layout == "file":
        return path
    if root := find_nigens_root(path):
        return root
    raise DownloadError(f"{path}: contains no NIGENS fold lists; move or delete this directory and run `{command}`")


def list_data() -> list[dict[str, Any]]:
    """Return one record per dataset: its registry entry, its directory, and the resources present in it."""
    records = []
    for name, dataset in load_registry().items():
        directory = get_data_directory() / name
        files = {filename: metadata for resource in dataset.resources for filename, metadata in resource.files.items()}
        records.append(
            {
                "name": name,
                **dataset.model_dump(include={"title", "licence", "page", "note"}),
                "parts": dataset.parts,
                "default_parts": list(dataset.default_parts),
                "checksums": {filename: metadata.checksum for filename, metadata in files.items()},
                "folder": str(directory),
                "fetched": [resource.name for resource in dataset.resources if resource.find_copy(directory)],
            }
        )
    return records
