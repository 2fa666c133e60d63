"""Write run directories of static scenes whose statistics are random numbers. No system and no audio is involved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import soundfile

from seldbench.benchmark.evaluation.inputs import EvaluationInputs, SystemCondition
from seldbench.benchmark.evaluation.tables import add_key_columns, concatenate_tables, iter_result_tables
from seldbench.metrics.base import CORRECTED, ClipStatistics
from seldbench.metrics.blockwise.counts import COUNT_NAMES, PLACEMENT_COLUMNS
from seldbench.metrics.dcase.interval_counting import COUNT_NAMES as INTERVAL_COUNT_NAMES
from seldbench.metrics.evaluation_set import EvaluationSet
from seldbench.metrics.registry import create_scene_specs
from seldbench.reports.folder import open_run
from seldbench.reports.storage.run import Run
from seldbench.reports.storage.run_directory import lock_run_directory, write_run
from seldbench.reports.storage.schema import BASELINE_CONDITION, ConditionInfo, RunInfo, SystemInfo
from seldbench.scenes.catalogue import Scene
from seldbench.scenes.geometry import compute_azimuth_distance
from seldbench.scenes.metadata import create_catalogue_table, create_scene_metadata

NO_DIRECTIONS = "no-directions"
"""The name of a system that predicts no azimuths."""
_PERTURBATION_KINDS = ("azimuth_error", "count_error")


def create_condition(kind: Any, level: float | None = None, name: str | None = None) -> ConditionInfo:
    name = name or f"{kind}={'random' if level is None else level}"
    return ConditionInfo(name=name, kind=kind, level=level, description=f"A fabricated {kind}.", fingerprint=name)


def create_scenes(factor: str = "floor", levels: Sequence[str] = ("wood", "carpet")) -> list[Scene]:
    """Return five scenes of one to three sources, whose levels of `factor` cycle through `levels`."""
    layouts = [((0,), ()), ((30, -30), (0,)), ((30, -30), (10,)), ((0, 60, 90), (0, 0)), ((0, 60, 90), (10, 10))]
    return [
        Scene(number, azimuths, snrs_db, weight=1 + number % 2, factors={factor: levels[number % len(levels)]})
        for number, (azimuths, snrs_db) in enumerate(layouts, 1)
    ]


def write_fabricated_run(
    directory: Path,
    systems: Sequence[SystemInfo],
    *,
    scenes: Sequence[Scene] | None = None,
    conditions: Sequence[ConditionInfo] = (),
    classes: Sequence[str] = ("bell", "dog"),
    files_per_class: int = 2,
    worst_clip_count: int = 0,
    **info_fields: Any,
) -> Run:
    """Write a run and open it. Only oracle-assisted systems are tested under direction errors."""
    catalogue = create_catalogue_table([scene.to_record() for scene in scenes or create_scenes()])
    files = pd.DataFrame(
        [(f"{label}/{index}", label, f"{label}/{index}") for label in classes for index in range(files_per_class)],
        columns=["file", "file_class", "recording"],
    )
    clips = EvaluationSet(create_scene_metadata(catalogue, files), tuple(classes))
    defaults: dict[str, Any] = {"name": "fabricated", "data": "fabricated counts", "fingerprints": {"seed": "0"}}
    info = RunInfo(
        kind="binaural",
        classes=list(classes),
        systems=list(systems),
        conditions=list(conditions),
        evaluators=create_scene_specs(),
        **defaults | info_fields,
    )
    tables = [("metadata", clips.metadata), ("catalogue", catalogue), ("files", files)]
    with lock_run_directory(directory, info):
        write_run(directory, info, [*tables, *_iter_system_tables(info, clips, catalogue, worst_clip_count)])
    return open_run(directory)


def create_clip_tables(
    system: str, clip: str, classes: Sequence[str], *, seed: int = 0, seconds: int = 30, has_audio: bool = False
) -> dict[str, pd.DataFrame]:
    """Return the rows of one clip for the tables `clips` and `clip_events`."""
    rng = np.random.default_rng(seed)
    audio = BytesIO()
    soundfile.write(audio, np.zeros((1600, 2)), 16000, format="OGG")
    keys = {"system": system, "clip": clip}
    row = {
        **keys,
        "scene": 2,
        "file": f"{classes[0]}/0",
        "seconds": seconds,
        "error_rate": 0.25,
        "spectrogram": rng.integers(256, size=64 * 400, dtype=np.uint8).tobytes(),
        "audio": audio.getvalue() if has_audio else None,
        "audio_note": None if has_audio else "Fabricated.",
    }
    references = [("reference", 1, seconds / 2, classes[0], 30, 0), ("reference", 0, seconds, classes[-1], -30, 1)]
    predictions = [
        ("predicted", onset, onset + 1 / 3, rng.choice(classes), rng.choice([-30, 30]), None)
        for onset in rng.uniform(0, seconds - 1, 10 * seconds)
    ]
    events = pd.DataFrame(
        [*references, *predictions], columns=["kind", "onset", "offset", "label", "azimuth", "source"]
    )
    return {"clips": pd.DataFrame([row]), "clip_events": events.astype({"source": "Int64"}).assign(**keys)}


class _Outcome(NamedTuple):
    """Everything that determines the results of one system under one condition."""

    seed: int
    missing_fields: frozenset[str]
    is_perturbed: bool


@dataclass(frozen=True)
class _FabricatedInputs:
    """What `iter_result_tables` reads of `EvaluationInputs`, for one system under one condition."""

    info: RunInfo
    evaluation_set: EvaluationSet
    missing_fields: frozenset[str]
    subjects = (SystemCondition(0, BASELINE_CONDITION),)
    missing_reference_fields = frozenset[str]()
    class_presence = None  # only the jackknife reads it

    def find_missing_fields(self, subject: SystemCondition) -> frozenset[str]:
        return self.missing_fields


def _iter_system_tables(
    info: RunInfo, clips: EvaluationSet, catalogue: pd.DataFrame, worst_clip_count: int
) -> Iterator[tuple[str, pd.DataFrame]]:
    @cache  # a large run repeats a few outcomes, which are as much work for the report as distinct ones
    def compute_tables(outcome: _Outcome) -> dict[str, pd.DataFrame]:
        statistics = _create_statistics(outcome, clips, catalogue)
        inputs = cast(EvaluationInputs, _FabricatedInputs(info, clips, outcome.missing_fields))
        tables = iter_result_tables(inputs, lambda _: statistics, {})
        return {name: rows.drop(columns=["system", "condition"], errors="ignore") for name, rows in tables}

    perturbed = {condition.name for condition in info.conditions if condition.kind in _PERTURBATION_KINDS}
    pieces: dict[str, list[pd.DataFrame]] = {}
    for index, system in enumerate(info.systems):
        if system.failure:
            continue
        missing_fields = frozenset(["azimuth"] if system.name == NO_DIRECTIONS else [])
        if not system.classifies:
            missing_fields |= {"label"}
        conditions = [one.name for one in info.conditions if system.oracle or one.name not in perturbed]
        for offset, condition in enumerate([BASELINE_CONDITION, *conditions]):
            for name, rows in compute_tables(_Outcome(index + offset, missing_fields, condition in perturbed)).items():
                if name.endswith("/0"):
                    codes = pd.Categorical.from_codes(np.full(len(rows), offset), [BASELINE_CONDITION, *conditions])
                    yield name.replace("/0", f"/{index}"), rows.assign(condition=codes)
                else:
                    pieces.setdefault(name, []).append(add_key_columns(rows, system.name, condition))
        timing = pd.DataFrame({"metric": ["inference_time"], "value": 0.002 * (index + 1)})
        pieces.setdefault("timings", []).append(add_key_columns(timing, system.name, BASELINE_CONDITION))
        for number in range(worst_clip_count):
            for name, rows in create_clip_tables(system.name, f"clip {number}", info.classes, seed=number).items():
                pieces.setdefault(name, []).append(rows)
    yield from ((name, concatenate_tables(tables)) for name, tables in pieces.items())


def _create_statistics(outcome: _Outcome, clips: EvaluationSet, catalogue: pd.DataFrame) -> dict[str, ClipStatistics]:
    rng = np.random.default_rng(outcome.seed)
    counts = _create_counts(rng, clips, hit_rate=0.9 - 0.02 * outcome.seed)
    counts["undirected"] = np.full_like(counts["present"], "azimuth" in outcome.missing_fields)
    blockwise = ClipStatistics({CORRECTED: {name: counts[name] for name in COUNT_NAMES}})
    statistics = {"scene-blockwise": replace(blockwise, details=_create_placements(rng, clips, catalogue))}
    if not outcome.is_perturbed:
        intervals = {name: counts[name].astype(float) for name in INTERVAL_COUNT_NAMES}
        statistics["dcase-intervals"] = ClipStatistics({CORRECTED: intervals})
    return statistics


def _create_counts(rng: np.random.Generator, clips: EvaluationSet, hit_rate: float) -> dict[str, np.ndarray]:
    """Return arrays shaped (clips, classes) for clips of 80 blocks, 40 of which have the target's class."""
    distractor_count = clips.metadata[["factor.n_sources"]].to_numpy() - 1
    present = 40 * (clips.metadata[["file_class"]].to_numpy(str) == np.array(clips.classes))
    absent = 80 - present
    detected = rng.binomial(present, hit_rate)
    right_hits = rng.binomial(detected, hit_rate**distractor_count)
    sole_hits = rng.binomial(right_hits, hit_rate**distractor_count)
    false_alarms = rng.binomial(absent, (1 - hit_rate) / 2)
    return {
        "present": present,
        "right_hits": right_hits,
        "detected": detected,
        "sole_hits": sole_hits,
        "excess": right_hits - sole_hits,
        "azimuth_error": 30.0 * (detected - sole_hits),
        "pp": present * distractor_count,
        "pp_alarms": detected - sole_hits,
        "absent": absent,
        "absent_alarms": false_alarms,
        "npp": absent * (distractor_count + 1),
        "npp_alarms": false_alarms,
        "references": present,
        "predictions": detected + false_alarms,
        "hits": detected,
        "close_rows": 50 * right_hits,
        "reference_rows": 50 * present,
        "predicted_rows": 50 * (detected + false_alarms),
        "frames": 50 * present,
        "same_class_rows": present * distractor_count,
        "same_class_close": sole_hits * distractor_count,
        "equal_frames": 50 * sole_hits,
        "substitutions": np.minimum(present - detected, false_alarms),
        "blind_pairs": 50 * detected,
        "blind_angle": 1500.0 * (detected - sole_hits),
    }


def _create_placements(
    rng: np.random.Generator, clips: EvaluationSet, catalogue: pd.DataFrame
) -> dict[str, np.ndarray]:
    """Return one row for each source of each scene's first clip."""
    first_clips = np.unique(clips.scene_indices, return_index=True)[1]
    rows = []
    for clip, azimuths in zip(first_clips, catalogue["azimuths"], strict=True):
        for azimuth in azimuths:
            distance = 5 * round(float(compute_azimuth_distance(azimuth, azimuths[0])) / 5)
            rows.append((clip, 0, azimuth, distance, 100, rng.binomial(100, 0.8 - distance / 300)))
    return dict(zip(("clip", *PLACEMENT_COLUMNS), np.array(rows, np.int64).T, strict=True))
