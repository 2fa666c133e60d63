"""Find the scenes and classes whose values changed most between two runs."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from ...metrics.base import MetricSpec
from ...metrics.uncertainty.estimates import ROUNDING
from ..results import SystemResults
from ..storage.files import detect_corruption
from ..storage.run import Run
from .paired_tests import Change

MAX_SCENE_COUNT = 5
MAX_CLASS_COUNT = 3


def find_largest_changes(
    before: SystemResults, after: SystemResults, spec: MetricSpec, condition: str, variant: str
) -> list[Change]:
    """Return the scenes, then the classes, with the largest change of the metric `spec` in either direction."""
    scene_values = [system.load_scene_values(spec.name, condition, variant) for system in (before, after)]
    class_values = [_read_class_values(system, spec.name, condition, variant) for system in (before, after)]
    scene_labels = _create_scene_labels(after.run)
    return [
        *_select_largest(spec, "scene" if scene_labels else "clip", scene_values, MAX_SCENE_COUNT, scene_labels),
        *_select_largest(spec, "class", class_values, MAX_CLASS_COUNT, {}),
    ]


def _select_largest(
    spec: MetricSpec, factor: str, values: list[pd.Series], count: int, labels: Mapping[int, str]
) -> Iterator[Change]:
    old, new = values
    magnitudes = (new - old).abs()
    for level in magnitudes[magnitudes > ROUNDING].nlargest(count).index:
        yield Change.from_values(spec, float(old[level]), float(new[level]), factor, str(labels.get(level, level)))


def _read_class_values(system: SystemResults, metric: str, condition: str, variant: str) -> pd.Series:
    values = system.read_values("classes", ["metric", "label"], condition, variant)
    return values[values.index.get_level_values("metric") == metric].groupby("label").first()


def _create_scene_labels(run: Run) -> dict[int, str]:
    """Describe each scene of the run's catalogue by its number. Without a catalogue, scenes are named clips."""
    if "file" not in run.evaluation_set.clip_keys:
        return {}
    labels = {}
    with detect_corruption(run.folder):
        for row in run.table("catalogue").itertuples():
            label = f"{row.scene}: {_join_numbers(row.azimuths, '°')}"
            if len(row.snrs_db):
                label += f" at {_join_numbers(dict.fromkeys(row.snrs_db), ' dB')}"
            labels[row.scene] = f"{label}, {row.mode}" if isinstance(row.mode, str) else label
    return labels


def _join_numbers(numbers: Iterable[float], unit: str) -> str:
    return ", ".join(f"{number:g}{unit}" for number in numbers)
