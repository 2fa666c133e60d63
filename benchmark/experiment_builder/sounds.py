"""Load the sound bank that a benchmark file names."""

from pathlib import Path

from ...scenes.sounds.bank import SoundBank, load_bank
from ...scenes.sounds.index import list_sounds, resolve_bank_root
from ...scenes.sounds.index_files import SoundsConfig
from ..config import ConfigLoader


def load_sounds(benchmark: ConfigLoader, sample_rate: int) -> SoundBank:
    """Load the benchmark's `sounds`, or else the synthetic bank."""
    if not benchmark.settings.sounds:
        return load_bank(None, benchmark.settings.seed, sample_rate)
    root, config = _resolve_paths(benchmark, benchmark.settings.sounds)
    return load_bank(root, benchmark.settings.seed, sample_rate, config)


def has_declared_folds(benchmark: ConfigLoader) -> bool:
    """Return whether the folds of `sounds` come from an index or from the lists of NIGENS, and not from the seed."""
    if not benchmark.settings.sounds:
        return False
    return list_sounds(*_resolve_paths(benchmark, benchmark.settings.sounds))[0].fold is not None


def _resolve_paths(benchmark: ConfigLoader, config: SoundsConfig) -> tuple[Path, SoundsConfig]:
    """Return the bank's root, and `config` with the absolute paths of its index tables."""
    if config.directory:
        location = ("sounds", "directory") if config.index else ("sounds",)
        root = benchmark.resolve_data_path(config.directory, *location)
        if root.is_file():
            return root.parent, config.model_copy(update={"index": [root.name]})
        if not config.index:
            return resolve_bank_root(root), config
        paths = [benchmark.resolve_path(str(root.absolute() / path), "sounds", "index") for path in config.index]
    else:
        paths = [benchmark.resolve_path(path, "sounds", "index").absolute() for path in config.index]
        root = paths[0].parent
    return root, config.model_copy(update={"index": list(map(str, paths))})
