"""Build the `Experiment` that a benchmark file describes. Only this package distinguishes kinds of catalogue."""

import logging
from dataclasses import replace

from ...metrics.families import select_families
from ..catalogues import read_split_catalogue
from ..config import ConfigLoader
from ..experiment import Experiment
from .clip_lists import build_clip_list_experiment
from .static_scenes import build_scene_experiment

logger = logging.getLogger(__name__)


def build_experiment(benchmark: ConfigLoader) -> Experiment:
    """Load and validate the benchmark's data."""
    path = benchmark.find_catalogue()
    if split_catalogue := read_split_catalogue(path):
        experiment = build_clip_list_experiment(benchmark, path, split_catalogue)
    else:
        experiment = build_scene_experiment(benchmark, path)
    if experiment.is_labelled:
        with benchmark.locate_errors(("metrics",)):
            families = select_families(
                experiment.evaluators, experiment.dataset_info.classes, benchmark.settings.metrics
            )
        experiment = replace(experiment, evaluators=tuple(families))
    logger.info("Built %d evaluation task(s) on %s", len(experiment.tasks), experiment.description)
    return experiment
