"""A random model of per-clip counts, and run directories made of them. No audio is involved.

Classes, recordings and scenes differ in difficulty. The same `system_seed` always gives the same counts.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit

from seldbench.metrics.aggregation.base import compute_replicates, create_estimates
from seldbench.metrics.base import CORRECTED, OFFICIAL, ClipStatistics, explain_unsupported_metrics
from seldbench.metrics.dcase.editions import get_edition
from seldbench.metrics.evaluation_set import EvaluationSet
from seldbench.metrics.registry import (
    create_aggregation,
    create_annotated_clip_specs,
    create_evaluator,
    create_scene_specs,
)
from seldbench.metrics.result_tables import ResultTableBuilder
from seldbench.reports.storage.replicates import create_replicate_table
from seldbench.reports.storage.run_directory import lock_run_directory, write_run
from seldbench.reports.storage.schema import BASELINE_CONDITION, RunInfo, SystemInfo
from seldbench.reports.storage.statistics import create_statistics_table
from seldbench.scenes.catalogue import list_scenes
from seldbench.scenes.metadata import create_catalogue_table, create_clip_metadata, create_scene_metadata

DEGRADED_MISS_RATE = 0.4
"""The share of its hits that a degraded system loses in the affected slice."""
PAPER_CATALOGUE = create_catalogue_table(list_scenes("trowitzsch2019"))
BLOCKWISE_SPEC = create_scene_specs()[0]


def draw_effects(seed, system_seed, shape, deviation):
    """Return random effects on the logit scale. Half of their variance is common to all systems."""
    common = np.random.default_rng([seed]).normal(0, deviation, shape)
    specific = np.random.default_rng([seed, system_seed + 1]).normal(0, deviation, shape)
    return (common + specific) / np.sqrt(2)


def simulate_scene_counts(catalogue, class_count, file_count, system_seed, is_degraded=False, skill=0.0):
    """Return blockwise counts shaped (file classes, files, scenes, labels).

    The last file class, like `general`, has no label. A degraded system misses more in the ear-centered scenes.
    """
    common_rng, rng = np.random.default_rng(1), np.random.default_rng([2, system_seed])
    label_count, stream_counts = class_count - 1, catalogue["n_sources"].to_numpy()[:, None]
    shape = (class_count, file_count, len(catalogue), label_count)
    snr_effects = catalogue["snr_db"].fillna(20).to_numpy()[:, None] / 20
    blocks = np.ceil(common_rng.lognormal(2.7, 0.5, (class_count, file_count, 1, 1))).astype(int)
    is_target = np.eye(class_count, label_count, dtype=int)[:, None, None]
    present = is_target * np.ceil(blocks * common_rng.uniform(0.2, 0.8, blocks.shape)).astype(int)
    present = np.broadcast_to(present, shape)
    absent = common_rng.binomial(blocks - present, 0.9)

    hit_logits = 0.6 + skill + snr_effects + common_rng.normal(0, 0.8, (class_count, 1, 1, 1))
    hit_logits = hit_logits + draw_effects(3, system_seed, blocks.shape, 1.1)
    alarm_logits = -1.4 + common_rng.normal(0, 0.7, (class_count, 1, 1, label_count))
    alarm_logits = alarm_logits + draw_effects(4, system_seed, (class_count, file_count, 1, label_count), 0.7)
    alarm_logits = alarm_logits + draw_effects(5, system_seed, blocks.shape, 0.4)
    hits = rng.binomial(present, expit(hit_logits + rng.normal(0, 0.5, shape)))
    leakage = (stream_counts > 1) * expit(-0.3 + draw_effects(7, system_seed, blocks.shape, 0.7))
    duplicated = np.random.default_rng([8, system_seed]).binomial(hits, leakage)
    misassigned = np.random.default_rng([8, system_seed]).binomial(present - hits, leakage / 3)
    if is_degraded:
        is_affected = catalogue["mode"].eq("ear-centered").fillna(False).to_numpy(bool)
        retention = 1 - DEGRADED_MISS_RATE * is_affected[:, None]
        sole_hits = rng.binomial(hits - duplicated, retention)
        duplicated = rng.binomial(duplicated, retention)
        hits = sole_hits + duplicated
    absent_alarms = np.random.default_rng([9, system_seed]).binomial(absent, expit(alarm_logits))
    return {
        "present": present,
        "right_hits": hits,
        "detected": hits + misassigned,
        "sole_hits": hits - duplicated,
        "excess": duplicated,
        "azimuth_error": (duplicated / 2 + misassigned) * common_rng.uniform(20, 120, (len(catalogue), 1)),
        "pp": present * (stream_counts - 1),
        "pp_alarms": duplicated + misassigned,
        "absent": absent,
        "absent_alarms": absent_alarms,
        "npp": absent * stream_counts,
        "npp_alarms": absent_alarms + absent_alarms * (stream_counts - 1) // 3,
        "undirected": np.zeros(shape, int),
    }


def flatten_scene_counts(counts):
    """Reshape the result of `simulate_scene_counts` to (clips, labels), in the order of `create_scene_set`."""
    return {name: np.moveaxis(array, 2, 0).reshape(-1, array.shape[-1]) for name, array in counts.items()}


def create_file_table(class_count, file_count):
    """Return the table `files`, in which every file is a source recording."""
    classes = np.repeat([f"class {index:02}" for index in range(class_count)], file_count)
    names = [f"{name}/{index % file_count:03}" for index, name in enumerate(classes)]
    return pd.DataFrame({"file": names, "file_class": classes, "recording": names})


def create_scene_set(catalogue, files):
    return EvaluationSet(create_scene_metadata(catalogue, files), tuple(files["file_class"].unique()[:-1]))


def simulate_clip_counts(clip_count, class_count, min_prevalence, system_seed, miss_rate=0.0, skill=0.0):
    """Return DCASE counts shaped (clips, classes). The classes occur in 70% down to `min_prevalence` of the clips."""
    common_rng, rng = np.random.default_rng(1), np.random.default_rng([2, system_seed])
    shape = clip_count, class_count
    is_present = common_rng.random(shape) < np.geomspace(0.7, min_prevalence, class_count)
    references = is_present * np.ceil(common_rng.lognormal(2.5, 0.8, shape)).astype(int)
    logits = skill + common_rng.normal(0, 0.7, class_count) + draw_effects(3, system_seed, (clip_count, 1), 0.5)
    logits = logits + draw_effects(4, system_seed, shape, 0.8)
    false_alarms = rng.poisson(np.exp(draw_effects(5, system_seed, shape, 1)) * (0.3 + references / 10))
    pairs = rng.binomial(references, expit(0.6 + logits))
    pairs -= np.random.default_rng(6).binomial(pairs, miss_rate)
    angular_errors = 18 * np.exp(draw_effects(7, system_seed, shape, 0.4) - logits / 5)
    hits = np.random.default_rng([8, system_seed]).binomial(pairs, 1 - np.exp(-20 / angular_errors))
    misses = references - pairs
    false_negatives = misses.sum(axis=1, keepdims=True)
    false_positives = (false_alarms + pairs - hits).sum(axis=1, keepdims=True)
    substitutions = np.minimum(false_negatives, false_positives) // 3
    counts = {
        "references": references,
        "predictions": pairs + false_alarms,
        "pairs": pairs,
        "hits": hits,
        "misses": misses,
        "false_alarms": false_alarms,
        "angle": pairs * angular_errors,
        "substitutions": substitutions,
        "deletions": false_negatives - substitutions,
        "insertions": false_positives - substitutions,
        "reference_rows": 10 * references,
        "predicted_rows": 10 * (pairs + false_alarms),
        "close_rows": 6 * hits,
        "same_class_rows": 10 * pairs,
        "same_class_close": 6 * hits,
    }
    return {name: array.astype(float) for name, array in counts.items()}


def create_edition_spec(year):
    return create_annotated_clip_specs(get_edition(year), has_blocks=False)[0]


def create_clip_set(spec, clip_names, factors):
    return EvaluationSet(create_clip_metadata(clip_names, factors), tuple(spec.options["classes"]))


def compute_estimates(spec, statistics, evaluation_set):
    """Return the corrected `MetricEstimates` of a built-in evaluator."""
    aggregation = create_aggregation(spec, create_evaluator(spec), evaluation_set)
    return create_estimates(compute_replicates(aggregation, statistics, CORRECTED), spec.metrics, evaluation_set)


def write_simulated_run(directory, evaluation_set, evaluators, systems, /, tables=(), **fields):
    """Write a run directory without predictions, and return its path.

    Args:
        directory: Its path.
        evaluation_set: The test clips.
        evaluators: (spec, evaluator) pairs.
        systems: By system name and condition, one `ClipStatistics` for each of `evaluators`.
        tables: Further (name, table) pairs.
        fields: They replace the defaults of `RunInfo`.
    """
    defaults = {
        "kind": "simulated",
        "name": "simulated",
        "data": "simulated counts",
        "fingerprints": {"seed": "0"},
        "classes": evaluation_set.classes,
        "evaluators": [spec for spec, _ in evaluators],
        "systems": [SystemInfo(name=name) for name in systems],
        "commit": None,
    }
    info, pieces = RunInfo(**defaults | fields), defaultdict(list)
    for system_index, (system, by_condition) in enumerate(systems.items()):
        for condition, statistics in by_condition.items():
            for name, table in _iter_result_tables(evaluation_set, evaluators, statistics, info.variants):
                keys = {"condition": condition} if "{system}" in name else {"system": system, "condition": condition}
                pieces[name.format(system=system_index)].append(table.assign(**keys))
    results = [(name, pd.concat(parts, ignore_index=True)) for name, parts in pieces.items()]
    with lock_run_directory(directory, info):
        write_run(directory, info, [("metadata", evaluation_set.metadata), *tables, *results])
    return directory


def _iter_result_tables(evaluation_set, evaluators, all_statistics, variants):
    """A system with any `undirected` count gives no azimuths. Tables have no jackknife intervals."""
    missing_fields = ["azimuth"] if np.any(all_statistics[0].get_variant(CORRECTED).get("undirected")) else []
    presence = np.ones((len(evaluation_set.metadata), len(evaluation_set.classes)), bool)
    for (spec, evaluator), statistics in zip(evaluators, all_statistics, strict=True):
        aggregation = create_aggregation(spec, evaluator, evaluation_set)
        builder = ResultTableBuilder(evaluator, aggregation, statistics, variants, presence, with_intervals=False)
        yield from builder.build(explain_unsupported_metrics(spec.metrics, missing_fields)).items()
        if spec.is_plugin:
            replicates = compute_replicates(aggregation, statistics.get_variant(CORRECTED), CORRECTED)
            yield "replicates", create_replicate_table(replicates, evaluation_set)
        else:
            yield spec.statistics_table, create_statistics_table(statistics, evaluation_set)


def write_scene_run(directory, catalogue, systems, /, **fields):
    """Write a run on scenes. `systems` has the results of `simulate_scene_counts` by system name and condition."""
    statistics, shape = defaultdict(dict), (2, 1)
    for name, by_condition in systems.items():
        for condition, counts in by_condition.items():
            statistics[name][condition] = [ClipStatistics({CORRECTED: flatten_scene_counts(counts)})]
            shape = counts["present"].shape[:2]
    files = create_file_table(*shape)
    timings = pd.DataFrame({"system": list(systems), "value": 0.002 * 3.0 ** np.arange(len(systems))})
    timings = timings.assign(condition=BASELINE_CONDITION, metric="inference_time")
    tables = {"catalogue": catalogue, "files": files, "timings": timings}.items()
    evaluators = [(BLOCKWISE_SPEC, create_evaluator(BLOCKWISE_SPEC))]
    return write_simulated_run(directory, create_scene_set(catalogue, files), evaluators, statistics, tables, **fields)


def write_clip_run(directory, clip_count, official_options=None, **options):
    """Write one system, named after `directory` and scored by the rules of 2023.

    `options` are those of `simulate_clip_counts`. `official_options` replace them for the official variant.
    """
    spec, level_counts = create_edition_spec(2023), {"fold": 2, "room": 6, "overlap": 5}
    factors = {name: [str(1 + index % count) for index in range(clip_count)] for name, count in level_counts.items()}
    clips = create_clip_set(spec, [f"clip{index:05}" for index in range(clip_count)], factors)
    options_by_variant = {CORRECTED: options, OFFICIAL: official_options or options}
    counts = {name: simulate_clip_counts(clip_count, 13, 0.08, **one) for name, one in options_by_variant.items()}
    systems = {directory.name: {BASELINE_CONDITION: [ClipStatistics(counts)]}}
    return write_simulated_run(directory, clips, [(spec, create_evaluator(spec))], systems)
