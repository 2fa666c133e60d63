"""Parse `run.json` of any format."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from ...scenes.common.errors import CorruptRunError
from . import format1
from .files import RunFiles
from .run import Run
from .schema import FORMAT_VERSION, RUN_INFO_FILE, RunInfo


class _Versioned(BaseModel):
    format: int


def load_run(path: Path, members: Mapping[str, bytes] | None = None) -> Run:
    """Return the run, finished or not, in the directory `path` or in the unpacked `members` of that baseline file."""
    info_path, files = path / RUN_INFO_FILE, RunFiles(path, members)
    if members is None and not info_path.is_file():
        raise CorruptRunError(f"{path}: not a run directory, it has no {RUN_INFO_FILE}")
    text = info_path.read_bytes() if members is None else members[RUN_INFO_FILE]
    try:
        if (version := _Versioned.model_validate_json(text).format) > FORMAT_VERSION:
            raise CorruptRunError(
                f"{info_path}: format {version} comes from a newer seldbench; this one reads up to {FORMAT_VERSION}"
            )
        fields = {"commit": None} | from_json(text)  # the default would be the reader's own commit
        return format1.upgrade_run(files, fields) if version == 1 else Run(files, RunInfo.model_validate(fields))
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise CorruptRunError(f"{info_path}: damaged ({cause})") from None
