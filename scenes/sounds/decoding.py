"""Decode the sounds of a bank in parallel, with their events, and validate their bandwidth."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..audio import DEFAULT_SAMPLE_RATE
from ..common.errors import DataError, InputError, raise_if_errors
from ..common.threads import map_in_threads
from ..common.types import Samples
from .annotations import read_annotation
from .entries import GENERAL_CLASS, IndexEntry
from .index import is_nigens
from .loading import SoundEvent, detect_events, read_sound

logger = logging.getLogger(__name__)

MIN_SAMPLE_RATE = 8_000
MAX_SAMPLE_RATE = 48_000
MAX_OUT_OF_BAND_FRACTION = 0.95
"""The limit for one sound's energy. Recordings of keys and glass reach 0.9 at 16 kHz and remain recognizable."""
MAX_CLASS_OUT_OF_BAND_FRACTION = 0.5
"""A class is rejected if all of its sounds exceed this fraction."""


class DecodedSound(NamedTuple):
    entry: IndexEntry
    samples: Samples
    events: list[SoundEvent]
    out_of_band_fraction: float = 0.0


def decode_sounds(
    root: Path,
    entries: Sequence[IndexEntry],
    annotation_paths: Mapping[str, Path],
    sample_rate: int,
    skip_invalid: bool,
) -> Iterator[DecodedSound]:
    """Yield the valid sounds among `entries` at `sample_rate`, then raise one `DataError` for all invalid ones.

    With `skip_invalid`, an invalid or out-of-band sound is left out instead.
    """
    decoder = _SoundDecoder(
        root=root,
        sample_rate=sample_rate,
        annotation_paths=annotation_paths,
        annotated_kinds={entry.original_label for entry in entries if entry.file in annotation_paths},
        class_by_name={name.lower(): entry.label for entry in entries for name in (entry.original_label, entry.label)},
        strict=not is_nigens(root),
    )
    errors = []
    out_of_band_fractions = {}
    for result in map_in_threads(decoder.try_decode_sound, entries):
        if isinstance(result, InputError):
            errors.append(str(result))
        elif skip_invalid and result.out_of_band_fraction > MAX_OUT_OF_BAND_FRACTION:
            errors.append(f"{root / result.entry.file}: nearly all of its energy is above half the sample rate")
        else:
            out_of_band_fractions[result.entry] = result.out_of_band_fraction
            yield result
    while skip_invalid and errors:
        logger.info("Skipping %s", errors.pop())
    # The published NIGENS results use every sound at the default rate.
    if decoder.strict or sample_rate < DEFAULT_SAMPLE_RATE:
        errors += _find_bandwidth_errors(root, out_of_band_fractions, sample_rate)
    raise_if_errors(errors, DataError)


@dataclass(frozen=True, kw_only=True)
class _SoundDecoder:
    root: Path
    sample_rate: int
    annotation_paths: Mapping[str, Path]
    annotated_kinds: set[str]
    class_by_name: dict[str, str]
    """The class of each lower-case label or kind."""
    strict: bool
    """False for an official dataset, whose annotations are accepted as published."""

    def try_decode_sound(self, entry: IndexEntry) -> DecodedSound | InputError:
        """Return the decoded sound, or the error, so that one invalid file does not hide the others."""
        try:
            samples, out_of_band_fraction = read_sound(self.root / entry.file, self.sample_rate)
            return DecodedSound(entry, samples, self._load_events(entry, samples), out_of_band_fraction)
        except InputError as error:
            return error

    def _load_events(self, entry: IndexEntry, samples: Samples) -> list[SoundEvent]:
        path = self.annotation_paths.get(entry.file)
        duration = len(samples) / self.sample_rate
        if entry.label == GENERAL_CLASS:
            if self.strict and path:
                self._validate_general_annotation(path, duration)
            return []
        if path:
            return read_annotation(path, entry.label, duration, self.class_by_name, self.strict)
        if self.strict and entry.original_label not in self.annotated_kinds:
            return detect_events(samples, entry.label, self.sample_rate)
        raise DataError(
            f"{self.root / entry.file}.txt: is missing, although class '{entry.original_label}' has annotations"
        )

    def _validate_general_annotation(self, path: Path, duration: float) -> None:
        for _, _, label in read_annotation(path, GENERAL_CLASS, duration, self.class_by_name, strict=False):
            if label not in ("", GENERAL_CLASS):
                raise DataError(
                    f"{path}: lists an event of class '{label}', but sounds of class '{GENERAL_CLASS}' have no events; "
                    f"assign the sound to class '{label}'"
                )


def _find_bandwidth_errors(root: Path, out_of_band_fractions: dict[IndexEntry, float], sample_rate: int) -> list[str]:
    """Reject out-of-band sounds: rendering sets the level after resampling, which would amplify aliases or noise."""
    nyquist_limit = f"{sample_rate / 2000:g} kHz"
    cause = f"above {nyquist_limit}, the Nyquist frequency at `sample_rate: {sample_rate}`"
    advice = f"or shift its pitch below {nyquist_limit}"
    if sample_rate < MAX_SAMPLE_RATE:
        advice += f", or set a higher `sample_rate` (at most {MAX_SAMPLE_RATE}) in the benchmark file"

    in_band_classes = {
        entry.label for entry, fraction in out_of_band_fractions.items() if fraction <= MAX_CLASS_OUT_OF_BAND_FRACTION
    }
    rejected_classes = {entry.label for entry in out_of_band_fractions} - {GENERAL_CLASS} - in_band_classes
    class_errors = [
        f"{root}: every sound of class '{label}' has most of its energy {cause}; remove the class, {advice}"
        for label in sorted(rejected_classes)
    ]
    sound_errors = [
        f"{root / entry.file}: {fraction:.0%} of the energy is {cause}; remove the sound, {advice}"
        for entry, fraction in out_of_band_fractions.items()
        if fraction > MAX_OUT_OF_BAND_FRACTION and entry.label not in rejected_classes
    ]
    return class_errors + sound_errors
