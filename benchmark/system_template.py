"""Create a new system and its benchmark file from the templates."""

import keyword
import re
from pathlib import Path

from ..scenes.common.errors import ConfigError, OutputPathError, raise_if_errors
from ..scenes.common.filesystem import attribute_write_errors
from ..scenes.dcase.formats import validate_choice

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
_IMPORTED_NAMES = ("Any", "Iterable")
"""The capitalized names that the template imports, which its class must not shadow."""
_FORMAT_EXAMPLES = {
    "binaural": ("# hrir: data/kemar.sofa    # without it, the MIT KEMAR", "fullstream"),
    "foa": ("# room: {rt60: 0.4}        # without it, free field", "ss-hist"),
    "mic": (
        "# array: {positions: [[0.05, 0, 0], [-0.05, 0, 0], [0, 0.05, 0]]}   # without it, the DCASE array",
        "seldnet",
    ),
    "stereo": ("# room: {rt60: 0.4}        # without it, free field", "seldnet"),
}
"""For each audio format, a comment on its receiver, and a built-in system that takes it."""
_DIRECTION_FUNCTION = "def estimate_directions"
"""The last function of the system template. `directions_FORMAT.py` has its replacement."""


def new_system(name: str = "my_system", directory: str | Path = ".", *, format: str = "binaural") -> tuple[Path, Path]:
    """Write a working system and its benchmark file into `directory`, and return their paths.

    Args:
        name: The name of the system and of its two files.
        directory: Where to write them.
        format: The audio that the system takes: "binaural", "foa", "mic" or "stereo".

    Raises:
        InputError: If `name` or `format` is invalid, or one of the files exists.
    """
    audio_format = validate_choice("format", format.lower(), _FORMAT_EXAMPLES)
    if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
        raise ConfigError(f"name must start with a letter, and contain only letters, digits, _ and -; got '{name}'")
    module_name = name.replace("-", "_")
    source_path = Path(directory, f"{module_name}.py")
    benchmark_path = Path(directory, f"{module_name}.yaml")
    templates = {source_path: _read_system_template(audio_format), benchmark_path: _read_template("benchmark.yaml")}
    raise_if_errors(
        [f"{path}: exists already; choose another name" for path in templates if path.exists()], OutputPathError
    )
    Path(directory).mkdir(parents=True, exist_ok=True)
    replacements = {
        "MySystem": _create_class_name(module_name),
        "my_system.py": source_path.name,
        "my_system": f'"{name}"',
        "binaural": audio_format,
        **dict(zip(("RECEIVER_EXAMPLE", "BUILT_IN_SYSTEM"), _FORMAT_EXAMPLES[audio_format], strict=True)),
    }
    placeholder = re.compile("|".join(map(re.escape, replacements)))
    for path, template in templates.items():
        with attribute_write_errors(path):
            path.write_text(placeholder.sub(lambda match: replacements[match[0]], template), encoding="utf-8")
    return source_path, benchmark_path


def _read_template(file_name: str) -> str:
    return (TEMPLATE_DIRECTORY / file_name).read_text(encoding="utf-8")


def _read_system_template(audio_format: str) -> str:
    template = _read_template("system.py")
    if audio_format == "binaural":
        return template
    replacement = _read_template(f"directions_{audio_format}.py")
    return template[: template.index(_DIRECTION_FUNCTION)] + replacement[replacement.index(_DIRECTION_FUNCTION) :]


def _create_class_name(module_name: str) -> str:
    class_name = "".join(word[:1].upper() + word[1:] for word in module_name.split("_"))
    return f"{class_name}System" if keyword.iskeyword(class_name) or class_name in _IMPORTED_NAMES else class_name
