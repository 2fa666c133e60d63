"""Every name that a released manual shows is defined where it says."""

from importlib import import_module
from operator import attrgetter

import pytest

FUNCTIONS = (
    "run score leaderboard save_baseline compare history fetch_data list_data verify_data InputError check_system "
    "dry_run list_scenes list_systems new_system render report show rescore open_run"
)
DOCUMENTED_NAMES = {
    "seldbench": f"{FUNCTIONS} __version__ Run.read_predictions Run.read_references Run.summary Run.failures",
    "seldbench.benchmark": FUNCTIONS,
    "seldbench.scenes.downloads": "locate",
    "seldbench.scenes.foa": "microphone",
    "seldbench.scenes.rooms": "Room",
    "seldbench.reports.page": "report",
    "seldbench.reports.dcase": "read_counts",
    "seldbench.reports.folder": "open_run",
    "seldbench.metrics.dcase.counts": "total",
    "seldbench.metrics.dcase.rates": "rates",
    "seldbench.metrics.dcase.scores": " ".join(
        f"Scores.{name}" for name in ("official", "corrected", "notes", "to_dict", "by_class", "by_file", "by_factor")
    ),
    "seldbench.systems.accdoa": "decode",
    "seldbench.systems.auditory": "analyse",
    "seldbench.systems.spatial.histogram": "histograms",
    "seldbench.systems.spatial.features": "Spectra.of",
    "seldbench.systems.spatial.decode": "to_ears decoded_head",
}


@pytest.mark.parametrize("module_name", DOCUMENTED_NAMES)
def test_documented_names_are_defined(module_name):
    members = [attrgetter(name)(import_module(module_name)) for name in DOCUMENTED_NAMES[module_name].split()]
    assert None not in members
