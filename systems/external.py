"""Systems that run outside this process: a command, and a directory of existing prediction files."""

import logging
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pandas as pd
import soundfile

from ..scenes.clip import CHANNEL_COUNTS, Clip
from ..scenes.common.errors import ConfigError, DataError, PluginError
from ..scenes.common.filesystem import attribute_write_errors, create_scratch_directory
from ..scenes.dcase.prediction_reader import read_predictions
from ..scenes.dcase.wav_writer import write_wav_file

logger = logging.getLogger(__name__)

_MAX_OUTPUT_CHARACTERS = 4000
"""The length of the end of a failed command's output that the error message quotes."""
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Predictions:
    """Reads each clip's `CLIP.csv` from a directory or its subdirectories.

    `frame_rate` is the files' frames per second, if it differs from the edition's.
    """

    formats = tuple(CHANNEL_COUNTS)
    reads_by_name = True  # a recording's `clip.name` is then the stem of its file

    def __init__(self, folder: str, frame_rate: int | None = None) -> None:
        self.directory = Path(folder)
        self.frame_rate = frame_rate
        if not self.directory.is_dir():
            raise ConfigError(f"{self.directory}: not a directory")
        self.paths_by_clip: dict[str, list[Path]] = {}
        for path in sorted(self.directory.rglob("[!.]*.[cC][sS][vV]")):
            self.paths_by_clip.setdefault(path.stem, []).append(path)

    def predict(self, clip: Clip) -> pd.DataFrame:
        """Return the events in the file of `clip`."""
        if clip.name not in self.paths_by_clip:
            raise DataError(f"there is no {clip.name}.csv in {self.directory}; for silence, write an empty file")
        path, *duplicates = self.paths_by_clip[clip.name]
        if duplicates:
            raise DataError(f"{path} and {duplicates[0]} are the same clip; keep one")
        return read_predictions(
            path, clip.classes, clip.edition, self.frame_rate, is_scored_by_frames=clip.is_scored_by_frames
        )


class Command:
    """Runs a program without a shell, on one batch of clips at a time.

    In `arguments`, `{input}` is replaced by a directory of WAV files, `{output}` by the directory in which the program
    writes one CSV file for each, `{classes}` by a file of class names, and `{NAME}` by the keyword argument NAME.
    """

    formats = tuple(CHANNEL_COUNTS)

    def __init__(
        self,
        arguments: list[str],
        sample_rate: int | None = None,
        batch_size: int = 64,
        frame_rate: int | None = None,
        **placeholder_values: object,
    ) -> None:
        if not shutil.which(arguments[0]):
            raise ConfigError(f"'{arguments[0]}' is not a program that can be run; give each argument as its own item")
        placeholders = set(_PLACEHOLDER.findall(" ".join(arguments)))
        if unused_names := sorted(set(placeholder_values) - placeholders):
            raise ConfigError(f"params: no argument of the command contains {{{unused_names[0]}}}")
        self.arguments = [*arguments, *(f"{{{name}}}" for name in ("input", "output") if name not in placeholders)]
        self.sample_rate = sample_rate
        self.batch_size = batch_size
        self.frame_rate = frame_rate
        self.placeholder_values = placeholder_values

    def predict_batch(self, clips: list[Clip]) -> list[pd.DataFrame]:
        """Run the program once, and return the events of each clip."""
        with create_scratch_directory() as directory:
            input_directory, output_directory = directory / "input", directory / "output"
            input_directory.mkdir()
            output_directory.mkdir()
            for clip in clips:
                write_wav_file(input_directory / f"{clip.name}.wav", clip.audio, clip.sample_rate, clip.wav_gain)
            classes_path = directory / "classes.txt"
            with attribute_write_errors(classes_path):
                classes_path.write_text("\n".join(clips[0].classes) + "\n", encoding="utf-8")
            self._run_program(input_directory, output_directory, classes_path)
            predictions = Predictions(str(output_directory), self.frame_rate)
            return [predictions.predict(clip) for clip in clips]

    def _run_program(self, input_directory: Path, output_directory: Path, classes_path: Path) -> None:
        values = {
            **self.placeholder_values,
            "input": input_directory,
            "output": output_directory,
            "classes": classes_path,
        }
        arguments = [
            _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), argument) for argument in self.arguments
        ]
        logger.debug("Running %s on %s", arguments[0], input_directory)
        process = subprocess.run(
            arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", check=False
        )
        if process.returncode:
            raise PluginError(
                f"{arguments[0]} exited with status {process.returncode}\n"
                f"{process.stdout[-_MAX_OUTPUT_CHARACTERS:]}{_describe_float_inputs(input_directory)}"
            )


def _describe_float_inputs(input_directory: Path) -> str:
    with suppress(soundfile.LibsndfileError):  # the command may have modified its inputs
        if any(soundfile.info(path).subtype == "FLOAT" for path in input_directory.glob("*.wav")):
            return (
                "\nSome inputs were 32-bit float WAV files, because 16 bits would clip them or round them away. "
                "If the command reads only 16-bit PCM, as Python's wave module does, read them with soundfile."
            )
    return ""
