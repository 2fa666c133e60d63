"""Load a sound bank: validate it, split it into training and test sounds, and decode it once into the cache."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..audio import DEFAULT_SAMPLE_RATE
from ..common.errors import ConfigError, DataError, raise_if_errors
from ..common.filesystem import get_cache_directory, write_atomically
from ..common.hashing import compute_fingerprint, hash_file, hash_source_code
from ..common.threads import map_in_threads
from ..common.types import Samples
from . import synthetic
from .decoding import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, DecodedSound, decode_sounds
from .entries import GENERAL_CLASS, IndexEntry, assign_folds, select_test_folds
from .index import is_nigens, list_annotations, list_sounds, resolve_bank_root
from .index_files import SoundsConfig
from .loading import SoundEvent, detect_events
from .validation import INDEX_ADVICE

if TYPE_CHECKING:
    from ..datasets.base import AudioSharing

logger = logging.getLogger(__name__)

NIGENS = "NIGENS"
SYNTHETIC = "synthetic sounds"
SOURCE_DEPENDENCIES = tuple(Path(__file__).parents[1] / name for name in ("sounds", "common", "audio.py"))
"""The source code that determines the content of a decoded bank, and therefore its cache key."""
SAMPLES_FILE_NAME = "samples"
MANIFEST_FILE_NAME = "bank.json"
BYTES_PER_SAMPLE = 4


@dataclass(frozen=True, kw_only=True)
class Sound(IndexEntry):
    """A decoded sound of a bank."""

    fold: int
    start: int
    """The index of its first sample in the bank's sample file."""
    length: int
    """The sample count at the bank's sample rate."""
    events: list[SoundEvent]


@dataclass(frozen=True, kw_only=True)
class SoundBank:
    """Labelled mono sounds at one sample rate, whose samples are read from the cache on demand."""

    cache_directory: Path
    name: str
    """Display text, such as "NIGENS"."""
    fingerprint: str
    sample_rate: int
    audio_sharing: AudioSharing
    """Whether a report may embed clips that are rendered from these sounds."""
    sounds: tuple[Sound, ...]

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The sorted names of the target classes."""
        return tuple(sorted({sound.label for sound in self.sounds} - {GENERAL_CLASS}))

    @cached_property
    def folds(self) -> dict[int, list[Sound]]:
        """The sounds of each fold."""
        sounds_by_fold = defaultdict(list)
        for sound in self.sounds:
            sounds_by_fold[sound.fold].append(sound)
        return dict(sounds_by_fold)

    def read_samples(self, sound: Sound) -> Samples:
        """Read the `sound.length` samples of `sound`."""
        path = self.cache_directory / SAMPLES_FILE_NAME
        return np.fromfile(path, np.float32, sound.length, offset=BYTES_PER_SAMPLE * sound.start)

    def select_targets(self, split: Literal["train", "test"], per_class: int | None, seed: int) -> list[Sound]:
        """Select all sounds of `split`, or a seeded sample of `per_class` that is spread evenly over its folds."""
        test_folds = select_test_folds(self.folds)
        sounds_by_class: dict[str, dict[int, list[Sound]]] = defaultdict(lambda: defaultdict(list))
        for sound in sorted(self.sounds, key=lambda sound: compute_fingerprint(seed, sound.file)):
            if (sound.fold in test_folds) == (split == "test"):
                sounds_by_class[sound.label][sound.fold].append(sound)
        selected_sounds = []
        for sounds_by_fold in sounds_by_class.values():
            interleaved_sounds = [sound for row in zip_longest(*sounds_by_fold.values()) for sound in row if sound]
            selected_sounds += interleaved_sounds[:per_class]
        return sorted(selected_sounds, key=lambda sound: sound.file)

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker reads the manifest once, instead of receiving it with every task.
        return _open_cached_bank, (self.cache_directory,)


def load_bank(
    path: Path | None = None, seed: int = 0, sample_rate: int = DEFAULT_SAMPLE_RATE, config: SoundsConfig | None = None
) -> SoundBank:
    """Load and validate a sound bank, so that no invalid file is first discovered during a run.

    Args:
        path: The directory of the sounds, or None for the synthetic bank.
        seed: Assigns the folds of a bank that defines none.
        sample_rate: The rate in Hz to which the sounds are resampled.
        config: The index tables of `path` with their columns, and whether invalid sounds are skipped.
    """
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        raise ConfigError(f"sample_rate must be from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz; got {sample_rate}")
    if path is None:
        return _load_cached_bank(
            _decode_synthetic_sounds(sample_rate),
            name=SYNTHETIC,
            content_digest=synthetic.VERSION,
            sample_rate=sample_rate,
            audio_sharing="allowed",
        )

    root = path if config and config.index else resolve_bank_root(path)
    skip_invalid = bool(config and config.skip_invalid)
    entries = _assign_groups(root, list_sounds(root, config))
    if entries[0].fold is None:
        entries = assign_folds(entries, seed)
    listed_count = len(entries)
    if skip_invalid:
        leaked_files = {entry.file for entry, _ in _find_leaked_sounds(entries)}
        entries = [entry for entry in entries if entry.file not in leaked_files]
    _validate_split(root, entries)
    annotation_paths = list_annotations(root, entries)
    content_digest = compute_fingerprint(
        [
            (entry.file, entry.original_label, entry.label, entry.fold, entry.group, entry.content_hash)
            for entry in entries
        ],
        [entry.file in annotation_paths and hash_file(annotation_paths[entry.file]) for entry in entries],
    )
    bank = _load_cached_bank(
        decode_sounds(root, entries, annotation_paths, sample_rate, skip_invalid),
        name=NIGENS if is_nigens(root) else f"the sounds in '{root.resolve().name}'",
        content_digest=compute_fingerprint(content_digest, listed_count) if skip_invalid else content_digest,
        sample_rate=sample_rate,
        audio_sharing="forbidden" if is_nigens(root) else "opt-in",
        listed_count=listed_count,
    )
    if len(bank.sounds) < len(entries):
        _validate_split(root, bank.sounds)
    return bank


def _assign_groups(root: Path, entries: list[IndexEntry]) -> list[IndexEntry]:
    """Set the content hash and the group of every entry. Identical files without a group form one group."""
    content_hashes = map_in_threads(hash_file, [root / entry.file for entry in entries])
    first_file_by_hash: dict[str, str] = {}
    return [
        replace(entry, content_hash=digest, group=entry.group or first_file_by_hash.setdefault(digest, entry.file))
        for entry, digest in zip(entries, content_hashes, strict=True)
    ]


def _split_entries(entries: Sequence[IndexEntry]) -> tuple[list[IndexEntry], list[IndexEntry]]:
    """Return the training sounds and the test sounds."""
    test_folds = select_test_folds(entry.fold or 0 for entry in entries)
    training_entries = [entry for entry in entries if entry.fold not in test_folds]
    return training_entries, [entry for entry in entries if entry.fold in test_folds]


def _find_leaked_sounds(entries: Sequence[IndexEntry]) -> Iterator[tuple[IndexEntry, IndexEntry]]:
    """Yield each training sound that has the group or the content of a test sound, with that test sound."""
    training_entries, test_entries = _split_entries(entries)
    test_entry_by_key = {key: entry for entry in test_entries for key in (entry.group, entry.content_hash)}
    for entry in training_entries:
        if test_entry := test_entry_by_key.get(entry.group) or test_entry_by_key.get(entry.content_hash):
            yield entry, test_entry


def _validate_split(root: Path, entries: Sequence[IndexEntry]) -> None:
    """Require every class in both splits, and no source recording in both."""
    training_entries, test_entries = _split_entries(entries)
    errors = [
        f"{root}: {test_entry.file} (test) and {entry.file} (training) come from one recording; assign them to one "
        "fold, or leave out the training sound with `skip_invalid: true` in `sounds`"
        for entry, test_entry in _find_leaked_sounds(entries)
    ]
    labels = {entry.label for entry in entries}
    for split, split_entries in (("training", training_entries), ("test", test_entries)):
        missing_classes = labels - {GENERAL_CLASS} - {entry.label for entry in split_entries}
        errors += [
            f"{root}: class '{label}' is too small to split: it has no {split} recording"
            for label in sorted(missing_classes)
        ]
    if len(labels) < 2:
        errors.append(
            f"{root}: needs two classes, or one and a directory '{GENERAL_CLASS}' of other sounds; found only "
            f"'{min(labels)}'. Set `sounds` to the parent of the class directories, or {INDEX_ADVICE.format(root=root)}"
        )
    raise_if_errors(errors, DataError)


def _decode_synthetic_sounds(sample_rate: int) -> Iterator[DecodedSound]:
    for entry, samples in synthetic.synthesize_sounds(sample_rate):
        yield DecodedSound(entry, samples, detect_events(samples, entry.label, sample_rate))


def _load_cached_bank(
    decoded_sounds: Iterator[DecodedSound],
    *,
    name: str,
    content_digest: str,
    sample_rate: int,
    audio_sharing: AudioSharing,
    listed_count: int = 0,
) -> SoundBank:
    """Open the bank in the cache. The lazy iterator `decoded_sounds` is consumed only on a cache miss.

    If it yields fewer than `listed_count` sounds, the bank's name says how many were skipped.
    """
    # The fingerprint seeds the rendering, so stored runs at the default rate depend on its value.
    is_default_rate = sample_rate == DEFAULT_SAMPLE_RATE
    fingerprint = content_digest if is_default_rate else compute_fingerprint(content_digest, sample_rate)
    metadata = {"name": name, "fingerprint": fingerprint, "sample_rate": sample_rate, "audio_sharing": audio_sharing}
    directory = get_cache_directory() / "sounds" / compute_fingerprint(metadata, hash_source_code(*SOURCE_DEPENDENCIES))
    if not directory.exists():
        logger.info("Decoding %s at %d Hz into %s", name, sample_rate, directory)
        with write_atomically(directory) as temporary_directory:
            temporary_directory.mkdir()
            records = _write_samples(temporary_directory / SAMPLES_FILE_NAME, decoded_sounds)
            if len(records) < listed_count:
                metadata["name"] = f"{name} ({listed_count - len(records):,} of {listed_count:,} skipped as invalid)"
            (temporary_directory / MANIFEST_FILE_NAME).write_text(json.dumps(metadata | {"sounds": records}))
    return _open_cached_bank(directory)


def _write_samples(path: Path, decoded_sounds: Iterable[DecodedSound]) -> list[dict[str, Any]]:
    """Concatenate the samples of the sounds in the file `path`, and return the fields of each `Sound`."""
    records = []
    with path.open("wb") as file:
        for sound in decoded_sounds:
            events = [
                (onset, offset, label) for onset, offset, label in sound.events if label not in ("", GENERAL_CLASS)
            ]
            start = file.tell() // BYTES_PER_SAMPLE
            records.append(asdict(sound.entry) | {"start": start, "length": len(sound.samples), "events": events})
            file.write(sound.samples.tobytes())
    return records


@lru_cache(4)
def _open_cached_bank(directory: Path) -> SoundBank:
    manifest = json.loads((directory / MANIFEST_FILE_NAME).read_text())
    sounds = tuple(Sound(**record) for record in manifest.pop("sounds"))
    return SoundBank(cache_directory=directory, sounds=sounds, **manifest)
