"""Read a catalogue of either schema: static scenes, or splits of whole clips."""

from pathlib import Path
from typing import Any, Literal

from ..scenes.catalogue import CATALOGUE_DIRECTORY
from ..scenes.catalogue import list_scenes as list_static_scenes
from ..scenes.common.errors import ConfigError, InputError
from ..scenes.common.yaml_config import YamlDocument, find_yaml
from ..scenes.datasets.splits import SplitCatalogue

_SPLIT_CATALOGUE_KEYS = {"edition", "splits", "timelines", "extends"}


def list_scenes(catalogue: str | Path, split: Literal["test", "train"] = "test") -> list[dict[str, Any]]:
    """Return one record for each scene of `split` or, in a catalogue of whole clips, for each fold split.

    Args:
        catalogue: The name of a bundled catalogue, or a path.
        split: The scenes to list. A catalogue of whole clips ignores it.
    """
    if split_catalogue := read_split_catalogue(find_yaml(catalogue, CATALOGUE_DIRECTORY)):
        return split_catalogue.to_records()
    return list_static_scenes(catalogue, split)


def read_split_catalogue(path: Path) -> SplitCatalogue | None:
    """Read the catalogue of whole clips at `path`. Return None if it is a catalogue of static scenes."""
    document = YamlDocument.read(path)
    if not (isinstance(document.data, dict) and _SPLIT_CATALOGUE_KEYS & document.data.keys()):
        return None
    document.data = _merge_base_catalogues(document, [path.resolve()])
    return document.parse(SplitCatalogue)


def _merge_base_catalogues(document: YamlDocument, chain: list[Path]) -> dict[str, Any]:
    """Return the document's keys over those of the catalogue that it `extends`. `chain` ends with its own path."""
    data = dict(document.data)
    if (base_name := data.pop("extends", None)) is None:
        return data
    try:
        base_path = find_yaml(str(base_name), CATALOGUE_DIRECTORY, chain[-1].parent).resolve()
        if base_path in chain:
            raise ConfigError(f"{base_path} extends itself")
        base = YamlDocument.read(base_path)
        if not isinstance(base.data, dict) or "timelines" in base.data or not {"splits", "extends"} & base.data.keys():
            raise ConfigError(f"'{base_name}' is not a catalogue of recordings")
        return _merge_base_catalogues(base, [*chain, base_path]) | data
    except InputError as error:
        raise ConfigError(document.format_error(["extends"], str(error))) from None
