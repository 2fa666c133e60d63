"""The summary values of papers, from `published.yaml`, and the notes on whether a run compares with them."""

import re
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import pandas as pd
import yaml

from ..metrics.dcase.editions import get_edition
from ..metrics.registry import EvaluatorSpec, restore_edition
from .storage.schema import RunInfo

_LABEL_PREFIX = "Published: "
SYSTEM_LABELS = {
    "segregated": f"{_LABEL_PREFIX}segregated (oracle-assisted)",
    "fullstream": f"{_LABEL_PREFIX}fullstream",
}
"""The systems of Trowitzsch et al. (2019)."""
_PAPER_CATALOGUE = "trowitzsch2019"
_PAPER_SCENE_COUNT = 468
_PAPER_SOUNDS = "NIGENS"
_PAPER_MIN_SECONDS = 30
_FOA_DIFFERENCE = "these scenes are rendered in Ambisonics, and not through a head"


class _ChallengeData(NamedTuple):
    """The test clips on which an edition's results were published."""

    catalogues: Collection[str]
    name_pattern: str
    clip_counts: Collection[int]


_STARSS_NAME = r"fold4_room\d+_mix\d+"
_STARSS23 = _ChallengeData({"starss23", "dcase2024"}, _STARSS_NAME, {78})
_CHALLENGE_DATA = {
    2019: _ChallengeData({"dcase2019"}, r"split[0-4](_ir\d_ov\d)?_\d+", {100, 400}),
    2020: _ChallengeData({"dcase2020"}, r"fold1_room\d+_mix\d+_ov\d", {100}),
    2021: _ChallengeData({"dcase2021"}, r"fold6_room\d+_mix\d+", {100}),
    2022: _ChallengeData({"starss22"}, _STARSS_NAME, {54}),
    2023: _STARSS23,
    2024: _STARSS23,
    2025: _ChallengeData({"dcase2025"}, rf"{_STARSS_NAME}_deg\d+_start\d+", range(10_000, 30_000)),
}


def has_challenge_data(info: RunInfo, evaluator: EvaluatorSpec, clip_names: Collection[str]) -> bool:
    """Return whether the published results of the edition of `evaluator` belong to the run's dataset and rules.

    A run names its catalogue. Scored predictions are recognised by the names and the number of their clips.
    """
    if (data := _CHALLENGE_DATA.get(evaluator.options.get("edition", 0))) is None or info.is_resynthesis:
        return False
    edition, original = restore_edition(evaluator.options), get_edition(evaluator.options["edition"])
    rules = ((len(one.format.classes), one.threshold_degrees, one.average) for one in (edition, original))
    if len(set(rules)) > 1:
        return False
    if "catalogue" in info.sources:
        return info.sources["catalogue"] in data.catalogues
    return len(clip_names) in data.clip_counts and all(re.fullmatch(data.name_pattern, name) for name in clip_names)


def has_paper_catalogue(info: RunInfo) -> bool:
    """Return whether the tables of Trowitzsch et al. belong to the run's catalogue."""
    return info.sources.get("catalogue") == _PAPER_CATALOGUE


def load_scene_summary() -> pd.DataFrame:
    """Return Table II of Trowitzsch et al., as rows of `system`, `metric` and `value`."""
    summary = _load_published_values()["binaural"]["summary"]
    return _create_rows({SYSTEM_LABELS[name]: values for name, values in summary.items()}, "system")


def load_room_summary() -> pd.DataFrame:
    """Return Table III of Trowitzsch et al., as rows of `system`, `condition`, `metric` and `value`."""
    rows = _create_rows(_load_published_values()["binaural"]["room"], "condition")
    return rows.assign(system=SYSTEM_LABELS["segregated"])


def load_dcase_summary(year: int) -> pd.DataFrame:
    """Return the published results of the DCASE edition `year`, as rows of `system`, `metric` and `value`."""
    summary = _load_published_values()["dcase"][str(year)]
    return _create_rows({_LABEL_PREFIX + name: values for name, values in summary.items()}, "system")


def load_trend(name: str) -> pd.DataFrame:
    """Return rows of `system`, `metric`, `level` and `value` from Trowitzsch et al.

    `name` is a factor, a kind of condition or `quantile`. The result is empty if the paper has no such values.
    """
    trend = _load_published_values()["binaural"]["trends"].get(name, {})
    rows = [
        (label, metric, level, float(value), True)
        for system, label in SYSTEM_LABELS.items()
        for metric, values in trend.get(system, {}).items()
        for level, value in zip(trend["levels"], values, strict=True)
    ]
    return pd.DataFrame(rows, columns=["system", "metric", "level", "value", "is_published"])


def has_paper_scenes(info: RunInfo, scene_count: int) -> bool:
    """Return whether a run with `scene_count` scenes tests all scenes of Trowitzsch et al."""
    return has_paper_catalogue(info) and scene_count == _PAPER_SCENE_COUNT


def describe_markers(info: RunInfo) -> str:
    """Return the sentences for the caption of a figure that shows published values."""
    caveat = "" if info.sources.get("sounds") == _PAPER_SOUNDS else ", not on this run's sounds"
    sentence = f"Hollow marks are the published values, measured on {_PAPER_SOUNDS}{caveat}."
    return f"{sentence} The protocol differs: {_FOA_DIFFERENCE}." if _is_foa(info) else sentence


def describe_scene_comparability(info: RunInfo, scene_count: int) -> str:
    """Return the note on how a run on static scenes differs from the experiment of Trowitzsch et al."""
    size = info.settings.get("size") or {}
    differences = []
    if info.sources.get("sounds") != _PAPER_SOUNDS:
        differences.append(info.sources.get("sounds", "unnamed sounds"))
    if _is_foa(info):
        differences.append(f"another protocol: {_FOA_DIFFERENCE}")
    if not has_paper_scenes(info, scene_count):
        differences.append("other scenes")
    if size.get("train_files_per_class") or size.get("test_files_per_class"):
        differences.append("a limited number of files")
    if size.get("min_seconds", _PAPER_MIN_SECONDS) != _PAPER_MIN_SECONDS:
        differences.append("another clip length")
    comparison = (
        f"They do not compare directly with this run ({', '.join(differences)})."
        if differences
        else "This run has the same scenes and sound bank, though the paper probably also had TIMIT speech."
    )
    head = f" The run's head is {info.sources['hrir']}." if "hrir" in info.sources else ""
    return (
        "Published figures are from Trowitzsch et al. (2019) and its supplement: 468 scenes of NIGENS sounds, in clips "
        f"of 30 s or more, through TU Berlin's KEMAR. {comparison}{head} The protocol also differs in small ways; for "
        "one, the paper rounds AzmErr to 5°."
    )


def describe_dcase_comparability(year: int) -> str:
    """Return the note on whether the published results of the edition `year` compare with a run's."""
    paper = " and from Nguyen, Jones and Gan (2020), whose MF and SA have no public code" if year == 2019 else ""
    return (
        f"Published figures are from the challenge's baseline{paper}. They compare only where this run has the split "
        "and the audio format that their rows name."
    )


def _is_foa(info: RunInfo) -> bool:
    return info.settings.get("format") == "foa"


def _create_rows(values_by_key: Mapping[str, Mapping[str, str]], key_column: str) -> pd.DataFrame:
    rows = [
        (key, metric, float(text), len(text.partition(".")[2]), True)
        for key, values in values_by_key.items()
        for metric, text in values.items()
    ]
    return pd.DataFrame(rows, columns=[key_column, "metric", "value", "decimals", "is_published"])


@cache
def _load_published_values() -> Any:
    """Read every value as text, so that tables show exactly the published digits."""
    return yaml.load(files(__package__).joinpath("published.yaml").read_text(encoding="utf-8"), yaml.BaseLoader)
