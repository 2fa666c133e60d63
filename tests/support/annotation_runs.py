"""Runs without audio, whose systems predict synthetic annotations with known distortions."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from fabricated_runs import create_clip_tables

from seldbench.benchmark.evaluation.inputs import EvaluationInputs
from seldbench.benchmark.evaluation.tables import create_metric_tables, create_null_summary, iter_result_tables
from seldbench.metrics.aggregation.base import compute_replicates
from seldbench.metrics.base import CORRECTED
from seldbench.metrics.dcase.editions import EDITIONS
from seldbench.metrics.evaluation_set import EvaluationSet
from seldbench.metrics.plugin import PluginEvaluator
from seldbench.metrics.registry import (
    create_aggregation,
    create_annotated_clip_specs,
    create_evaluator,
    create_plugin_spec,
    create_scene_specs,
    get_edition_options,
    restore_edition,
    update_edition_fingerprints,
)
from seldbench.reports.folder import open_run
from seldbench.reports.storage.replicates import create_replicate_table
from seldbench.reports.storage.run_directory import lock_run_directory, write_run
from seldbench.reports.storage.schema import BASELINE_CONDITION, RunInfo, SystemInfo
from seldbench.reports.storage.shards import ShardFile, write_shards
from seldbench.scenes.dcase.reader import read_annotations
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth
from seldbench.scenes.metadata import create_catalogue_table, create_clip_metadata, create_scene_metadata
from seldbench.scenes.references import Reference, encode_references
from seldbench.scenes.serialization import encode_events


def create_annotation(seed, class_count=3):
    """Return 20 random events within 60 s."""
    rng = np.random.default_rng(seed)
    onset = np.sort(rng.integers(0, 560, 20)) / 10
    position = rng.integers(-8, 9, 20) * 10, rng.integers(-2, 3, 20) * 10, rng.integers(1, 4, 20)
    offset = onset + rng.integers(10, 40, 20) / 10
    return EventTable.from_columns(onset, offset, rng.integers(class_count, size=20), *position, 1)


ANNOTATIONS = {f"split{n // 6 + 1}_ir0_ov2_{n + 10}": create_annotation(n) for n in range(12)}
"""In the order of their names, like the clips of `score`."""
DISTORTIONS = {
    "perfect": lambda events: events,
    "inexact": lambda events: replace(
        events, azimuth=events.azimuth + 9 * events.label, distance=events.distance * 1.25
    ).select(events.distance < 3),
    "no-directions": lambda events: EventTable.from_columns(events.onset, events.offset, events.label),
    "no-classes": lambda events: replace(events, label=0 * events.label, azimuth=events.azimuth + events.distance),
}


def create_event_dataframes(distortion, year=2019):
    """Return the distorted annotations by clip name, as `score` accepts them."""
    classes = EDITIONS[year].format.classes
    return {name: DISTORTIONS[distortion](events).to_dataframe(classes) for name, events in ANNOTATIONS.items()}


def write_recording_run(directory, distortions, *, year=2019, is_labelled=True, plugins=(), **info_fields):
    """Write a run on `ANNOTATIONS`. `distortions` has the key of `DISTORTIONS` for each system's name."""
    edition = EDITIONS[year]
    names = list(ANNOTATIONS)
    evaluators = create_annotated_clip_specs(edition)
    reference = read_annotations(create_event_dataframes("perfect", year), edition.format, "reference")
    info = _create_info(
        distortions,
        edition.format.classes,
        evaluators if is_labelled else [],
        fingerprints=update_edition_fingerprints({"reference": reference.compute_fingerprint()}, evaluators),
        settings=get_edition_options(edition),
        **info_fields,
    )
    factors = {"fold": [name[5] for name in names], "room": ["0"] * len(names), "overlap": ["2"] * len(names)}
    tables = {"metadata": create_clip_metadata(names, factors, 60.0)}
    if is_labelled:
        clip = create_clip_tables(info.systems[0].name, "worst", info.classes[:2])
        tables["clips"] = clip["clips"].assign(scene=names[0], file=names[0])
        tables["clip_events"] = clip["clip_events"].assign(source=pd.NA).astype({"source": "Int64"})
    return _write_distorted_run(directory, info, tables, list(ANNOTATIONS.values()), distortions, plugins)


def write_scene_run(directory, distortions, scenes, *, year=None, plugins=(), **info_fields):
    """Write a run with the tables of static scenes. Each clip has random annotations, whatever its scene's layout."""
    classes = ("bell", "dog")
    catalogue = create_catalogue_table([scene.to_record() for scene in scenes])
    targets = [(f"{label}/{index}", label, f"{label}/{index}") for label in classes for index in range(2)]
    files = pd.DataFrame(targets, columns=["file", "file_class", "recording"])
    tables = {"metadata": create_scene_metadata(catalogue, files), "catalogue": catalogue, "files": files}
    evaluators = create_scene_specs(year and EDITIONS[year].with_classes(classes, None))
    info = _create_info(distortions, classes, evaluators, fingerprints={}, **info_fields)
    annotations = [create_annotation(seed, len(classes)) for seed in range(len(tables["metadata"]))]
    return _write_distorted_run(directory, info, tables, annotations, distortions, plugins)


def compute_result_tables(info, metadata, annotations, predictions, plugins=(), seconds=60):
    """Return (name, rows) pairs for a run. `predictions[i][condition]` has system `i`'s events for each clip.

    A plugin in `info.metric_failures` gets null values.
    """
    clips = EvaluationSet(metadata, tuple(info.classes))
    references = [_create_reference(AnnotatedTruth(clips.classes, events, seconds), info) for events in annotations]
    indices = np.arange(len(references))

    def compute_statistics(evaluator, subject):
        return evaluator.compute_statistics(references, predictions[subject.system_index][subject.condition])

    def compute_plugin_tables(plugin, subject):
        if plugin.name in info.metric_failures:
            return create_null_summary(inputs, {plugin.name: "the metric failed"})
        evaluator = PluginEvaluator(plugin)
        spec = create_plugin_spec(type(plugin).__name__, evaluator.metrics)
        statistics = compute_statistics(evaluator, subject)
        aggregation = create_aggregation(spec, evaluator, clips)
        replicates = compute_replicates(aggregation, statistics.get_variant(CORRECTED), CORRECTED)
        tables = create_metric_tables(inputs, subject, spec, evaluator, statistics)
        return tables | {"replicates": create_replicate_table(replicates, clips)}

    def load_statistics(subject):
        specs = [spec for spec in info.evaluators if not spec.is_plugin]
        return {spec.use: compute_statistics(create_evaluator(spec), subject) for spec in specs}

    with TemporaryDirectory() as directory:
        paths = [Path(directory, str(index)) for index in range(len(predictions))]
        for path, by_condition in zip(paths, predictions, strict=True):
            write_shards(path, [(name, indices, encode_events(events)) for name, events in by_condition.items()])
        reference_path = Path(directory, "references")
        write_shards(reference_path, [(BASELINE_CONDITION, indices, encode_references(references))])
        inputs = EvaluationInputs(info, clips, ShardFile(reference_path), dict(enumerate(map(ShardFile, paths))))
        extra_tables = {
            subject: [compute_plugin_tables(plugin, subject) for plugin in plugins] for subject in inputs.subjects
        }
        return list(iter_result_tables(inputs, load_statistics, extra_tables))


def create_run_info(systems, classes, evaluators, **info_fields):
    fields = {"kind": "dcase", "name": "synthetic", "data": "synthetic annotations", "fingerprints": {}} | info_fields
    return RunInfo(systems=systems, classes=list(classes), evaluators=evaluators, **fields)


def _create_reference(truth, info):
    """Like a recording's reference, it has the frames of its annotation file if the run has an edition."""
    if "edition" not in info.settings:
        return Reference(truth, 0)
    annotation_format = restore_edition(info.settings).format
    frames = read_annotations({"clip": truth.events.to_dataframe(truth.classes)}, annotation_format, "reference").rows
    return Reference(truth, 0, frames, annotation_format.year)


def _create_info(distortions, classes, evaluators, **info_fields):
    systems = [SystemInfo(name=name, classifies=one != "no-classes") for name, one in distortions.items()]
    return create_run_info(systems, classes, evaluators, **info_fields)


def _write_distorted_run(directory, info, tables, annotations, distortions, plugins):
    """Under its n-th condition, a system also misses every (n + 1)-th event."""
    info.evaluators += [create_plugin_spec(type(one).__name__, PluginEvaluator(one).metrics) for one in plugins]
    predictions = []
    for distortion in distortions.values():
        baseline = list(map(DISTORTIONS[distortion], annotations))
        by_condition = {BASELINE_CONDITION: baseline}
        for period, condition in enumerate(info.conditions, 2):
            by_condition[condition.name] = [one.select(np.arange(len(one)) % period > 0) for one in baseline]
        predictions.append(by_condition)
    timings = pd.DataFrame(
        {"system": list(distortions), "condition": BASELINE_CONDITION, "metric": "inference_time", "value": 0.01}
    )
    results = compute_result_tables(info, tables["metadata"], annotations, predictions, plugins)
    with lock_run_directory(directory, info):
        write_run(directory, info, [*tables.items(), ("timings", timings), *results])
    return open_run(directory)
