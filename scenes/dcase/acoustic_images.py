"""Read the JSON files of DCASE 2026, in which each sound is an energy map given by scattered points."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from ..common.errors import DataError
from ..common.types import Array, Floats, Ints
from . import limits
from .file_discovery import FileEntry, check_file_limits, get_clip_name, open_files
from .formats import FORMATS, Role

CLASSES = FORMATS[2023].classes
"""Those of STARSS23, from whose recordings the references are made."""
FRAME_RATE = 10
_MAX_LISTED_ERRORS = 5
_NAME_SUFFIXES = {"reference": "_std", "predictions": "_inference"}
"""What follows the clip's name in a file name. The baseline's first version wrote `_inference`."""

_Point = tuple[
    Annotated[float, Field(ge=0, le=360)],
    Annotated[float, Field(ge=0, le=180)],
    Annotated[float, Field(ge=-1e30, le=1e30)],
]


class _Item(TypedDict):
    metadata_frame_index: Annotated[int, Field(ge=0, le=limits.MAX_HOURS * 3600 * FRAME_RATE)]
    category_id: Annotated[int, Field(ge=0, lt=limits.MAX_CLASSES)]
    segmentation: list[list[_Point]]
    score: NotRequired[Annotated[float, Field(allow_inf_nan=False)]]


class _Document(TypedDict):
    annotations: list[_Item]


_DOCUMENT_ADAPTER = TypeAdapter(_Document)


@dataclass(frozen=True)
class ImageItems:
    """The annotated sounds of one clip, one item per sound and frame, in file order."""

    frame: Ints
    label: Ints
    score: Floats
    """0 where the file gives none."""
    polygons: list[list[Array]]
    """For each item, float32 arrays shaped (points, 3): x from 0 to 360, y from 0 to 180, and energy."""

    def __len__(self) -> int:
        return len(self.frame)

    def compute_fingerprint(self) -> str:
        """Hash the items. The formatting of their file does not affect the result."""
        polygons = [points for item in self.polygons for points in item]
        sizes = np.array([*map(len, self.polygons), *map(len, polygons)], np.int64)
        arrays = (self.frame, self.label, self.score, sizes, *polygons)
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


@contextmanager
def open_image_files(path: Path, role: Role) -> Iterator[dict[str, FileEntry]]:
    """Yield the JSON files of a directory or zip, or the file `path`, by clip name and sorted by it."""
    with open_files(path, lambda name: name.lower().endswith(".json")) as files:
        if not files:
            raise DataError(f"{path}: contains no JSON files, which DCASE 2026 needs")
        check_file_limits(path, files)
        by_name: dict[str, FileEntry] = {}
        for file in files:
            name = get_clip_name(file.origin).rpartition(".")[0].removesuffix(_NAME_SUFFIXES[role])
            if by_name.setdefault(name, file) is not file:
                raise DataError(f"{by_name[name].origin} and {file.origin} are the same clip; keep one of them")
        yield dict(sorted(by_name.items()))


def read_image_items(file: FileEntry | None, class_count: int) -> ImageItems:
    """Return the items of `file`, or none if it is None.

    Raises:
        DataError: With the file, the index of each invalid item, and the cause.
    """
    items = _parse_items(file) if file else []
    frame = np.array([item["metadata_frame_index"] for item in items], np.int64)
    label = np.array([item["category_id"] for item in items], np.int64)
    if file and items:
        _check_items(file.origin, frame, label, class_count)
    return ImageItems(
        frame,
        label,
        score=np.array([item.get("score", 0) for item in items], float),
        polygons=[[np.array(points, np.float32) for points in item["segmentation"] if points] for item in items],
    )


def _parse_items(file: FileEntry) -> list[_Item]:
    try:
        return _DOCUMENT_ADAPTER.validate_json(file.read_text())["annotations"]
    except ValidationError as error:
        messages = [
            f"{file.origin}: {_format_location(detail['loc'])}{detail['msg']}"
            + (f"; got {detail['input']!r:.40}" if detail["type"] not in ("missing", "json_invalid") else "")
            for detail in error.errors(include_url=False)[:_MAX_LISTED_ERRORS]
        ]
        remainder = error.error_count() - len(messages)
        raise DataError("\n".join(messages) + (f"\n... and {remainder:,} more" if remainder else "")) from None


def _format_location(location: tuple[int | str, ...]) -> str:
    """Return a JSON path such as `annotations[3].segmentation[0][2]: `, or nothing for the whole document."""
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in location)
    return f"{path[1:]}: " if path else ""


def _check_items(origin: str, frame: Ints, label: Ints, class_count: int) -> None:
    if len(invalid := np.flatnonzero(label >= class_count)):
        raise DataError(
            f"{origin}: annotations[{invalid[0]}].category_id must be from 0 to {class_count - 1}; "
            f"got {label[invalid[0]]} ({len(invalid):,} such items). To score other classes, list them with --classes"
        )
    item_counts = np.bincount(frame)
    if item_counts.max() > limits.MAX_IMAGES_PER_FRAME:
        raise DataError(
            f"{origin}: frame {item_counts.argmax()} has more than the limit of {limits.MAX_IMAGES_PER_FRAME:,} items"
        )
