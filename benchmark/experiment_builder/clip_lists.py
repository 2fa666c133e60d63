"""Build the experiment of a catalogue with folds of whole clips: recordings or soundscapes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from ...metrics.dcase.editions import Edition
from ...metrics.registry import (
    EvaluatorSpec,
    adapt_edition,
    create_annotated_clip_specs,
    get_edition_options,
    update_edition_fingerprints,
)
from ...reports.storage.schema import BASELINE_CONDITION
from ...scenes.common.errors import ConfigError, DataError, format_suggestion, raise_if_errors
from ...scenes.common.hashing import compute_fingerprint
from ...scenes.common.wording import format_count
from ...scenes.datasets.base import Dataset
from ...scenes.datasets.clip_list import ClipListDataset, ClipSource
from ...scenes.datasets.splits import EVALUATION_FOLD, FoldSplit, SplitCatalogue
from ...scenes.dcase.formats import AnnotationFormat
from ...scenes.resampling_groups import apply_resampling_group
from ...scenes.synthesis.soundscape_config import SoundscapeConfig
from ..config import ConfigLoader
from ..experiment import EvaluationTask, Experiment, ExportPlan
from .clip_collection import ClipCollection
from .conditions import build_tasks
from .recordings import load_recordings
from .rendering_inputs import get_sample_rate_fingerprints
from .soundscapes import load_soundscapes

_SCENE_KEYS = ("size.train_files_per_class", "size.test_files_per_class", "size.min_seconds")


def build_clip_list_experiment(benchmark: ConfigLoader, path: Path, catalogue: SplitCatalogue) -> Experiment:
    """Return the experiment of `catalogue`, which was read from `path`."""
    settings, name = benchmark.settings, path.stem
    benchmark.reject_keys(_SCENE_KEYS, f"{name} is a catalogue of whole clips")
    split = settings.split or next(iter(catalogue.splits))
    if split not in catalogue.splits:
        raise benchmark.create_error(
            ["split"], f"{name} has no split '{split}'; {format_suggestion(split, catalogue.splits)}"
        )
    load_collection = load_soundscapes if catalogue.timelines else load_recordings
    collection = load_collection(benchmark, path, catalogue, _select_fold_splits(benchmark, catalogue.splits[split]))
    folds = [_create_datasets(benchmark, name, collection, fold_split) for fold_split in collection.fold_splits]
    test_clips = [clip for _, test in folds for clip in test.sources]
    is_labelled = collection.unlabelled_names.isdisjoint(clip.name for clip in test_clips)
    if not is_labelled:
        benchmark.reject_keys(("conditions",), "the test clips have no labels, so no condition can be scored")

    data_edition, scoring_edition = _adapt_editions(
        collection.info.edition or catalogue.edition, settings.edition, collection, test_clips
    )
    evaluators = create_annotated_clip_specs(scoring_edition) if is_labelled else []
    annotation_format = data_edition.format if is_labelled else None
    folds = [(train, replace(test, annotation_format=annotation_format)) for train, test in folds]
    tasks, conditions = build_tasks(benchmark, folds, collection.transforms)
    tasks = _distinguish_file_names(tasks, len(folds))
    test_set = replace(folds[0][1], sources=tuple(sorted(test_clips, key=lambda clip: clip.name)))

    metadata = apply_resampling_group(collection.describe_clips(test_set.metadata), catalogue.resample_by)
    is_evaluation_set = collection.has_evaluation_fold and any(clip.fold == EVALUATION_FOLD for clip in test_clips)
    tested_clips = _describe_test_set(test_set, catalogue.fold_names, collection.has_evaluation_fold)
    info = collection.info
    audio = ", ".join(
        [collection.description, *collection.notes, *_describe_folds(collection, catalogue.splits[split])]
    )
    return Experiment(
        tasks=tasks,
        conditions=conditions,
        metadata=metadata,
        evaluators=tuple(evaluators),
        description=f"{name} (split {split}, testing {tested_clips}), {audio}",
        run_fields={
            "kind": "dcase",
            "sources": {"catalogue": name, "audio": audio},
            "is_resynthesis": collection.is_resynthesis,
            "fingerprints": _create_fingerprints(collection, test_set, test_clips, evaluators),
            "settings": get_edition_options(scoring_edition)
            | {"split": split, "format": info.format, "sample_rate": info.sample_rate, "labelled": is_labelled},
        },
        submission_format=data_edition.format if is_evaluation_set else None,
        validate_training=partial(_validate_training_folds, path, split, collection.fold_splits),
        plan_export=partial(_plan_export, name, catalogue, collection, tasks, data_edition.format),
    )


def _validate_training_folds(path: Path, split: str, fold_splits: Sequence[FoldSplit]) -> None:
    if not all(fold_split.train or fold_split.extra for fold_split in fold_splits):
        raise ConfigError(
            f"{path}: split '{split}' has no `train`, and a system of this benchmark has a method `fit`; add training "
            "clips, or list only pretrained systems in `systems`"
        )


def _select_fold_splits(benchmark: ConfigLoader, fold_splits: list[FoldSplit]) -> list[FoldSplit]:
    """Restrict the test folds of `fold_splits` to the benchmark's `folds`, if it has any."""
    test_folds = [fold for fold_split in fold_splits for fold in fold_split.test]
    selected_folds = set(benchmark.settings.folds or test_folds)
    if unknown_folds := sorted(selected_folds - set(test_folds)):
        raise benchmark.create_error(
            ["folds"], f"this split does not test fold {unknown_folds[0]}; it tests {', '.join(map(str, test_folds))}"
        )
    return [
        fold_split.model_copy(update={"test": [fold for fold in fold_split.test if fold in selected_folds]})
        for fold_split in fold_splits
        if selected_folds.intersection(fold_split.test)
    ]


def _create_datasets(
    benchmark: ConfigLoader, name: str, collection: ClipCollection, fold_split: FoldSplit
) -> tuple[ClipListDataset, ClipListDataset]:
    """Return the training set, which has the validation set, and the test set."""
    seed, size = benchmark.settings.seed, benchmark.settings.size

    def sample_clips(folds: list[int], max_count: int | None) -> ClipListDataset:
        clips = [clip for clip in collection.clips if clip.fold in folds]
        clips.sort(key=lambda clip: compute_fingerprint(seed, clip.name))
        sources = tuple(sorted(clips[:max_count], key=lambda clip: clip.name))
        return ClipListDataset(collection.info, sources, seed, audio_sharing=collection.audio_sharing)

    def sample_training_clips(folds: list[int]) -> ClipListDataset:
        dataset = sample_clips(folds, size.train_clips)
        return replace(dataset, sources=tuple(map(collection.prepare_for_training, dataset.sources)))

    available_folds = {clip.fold for clip in collection.clips}
    missing_folds = [fold for fold in fold_split.required_folds if fold not in available_folds]
    raise_if_errors([f"{name}: the data has no clip of fold {fold}" for fold in missing_folds], DataError)
    train = sample_training_clips(fold_split.train + fold_split.extra)
    train = replace(
        train, validation=sample_training_clips(fold_split.validation), remix_source=collection.remix_source
    )
    test = sample_clips(fold_split.test, size.test_clips)
    collection.validate_split(train, test, fold_split)
    return train, test


def _adapt_editions(
    data_year: int, scoring_year: int | None, collection: ClipCollection, test_clips: Sequence[ClipSource]
) -> tuple[Edition, Edition]:
    """Return the edition that defines the annotations, and the one that defines the metrics."""
    classes = collection.info.classes
    max_duration = max(clip.seconds for clip in test_clips)
    data_edition = adapt_edition(data_year, classes, None if collection.has_edition_durations else max_duration)
    if scoring_year is None or scoring_year == data_year:
        return data_edition, data_edition
    return data_edition, adapt_edition(scoring_year, classes, data_edition.format.clip_seconds or max_duration)


def _distinguish_file_names(tasks: Sequence[EvaluationTask], fold_count: int) -> tuple[EvaluationTask, ...]:
    """Give each test set with changed audio its own file names, so that external predictions cannot be mismatched."""
    baseline_fingerprints = {task.test.fingerprint for task in tasks[:fold_count]}

    def add_suffix(task: EvaluationTask) -> EvaluationTask:
        # The name of a condition may have characters that are invalid in a file name.
        suffix = f"_{task.condition.partition('=')[0]}-{compute_fingerprint(task.condition)[:8]}"
        return replace(task, test=replace(cast("ClipListDataset", task.test), file_suffix=suffix))

    return tuple(task if task.test.fingerprint in baseline_fingerprints else add_suffix(task) for task in tasks)


def _create_fingerprints(
    collection: ClipCollection,
    test_set: ClipListDataset,
    test_clips: Sequence[ClipSource],
    evaluators: Sequence[EvaluatorSpec],
) -> dict[str, str]:
    """`test_clips` are those of `test_set` in the order of the folds, which stored runs have hashed."""
    fingerprints = get_sample_rate_fingerprints(collection.info.sample_rate)
    if test_set.annotations:
        fingerprints |= update_edition_fingerprints(
            {"reference": test_set.annotations.compute_fingerprint()}, evaluators
        )
    # Public recordings are identified by their labels alone, so that a run shares a ranking with scored submissions.
    if collection.is_rendered or not test_set.annotations:
        fingerprints["audio"] = compute_fingerprint([clip.fingerprint for clip in test_clips])
    return fingerprints


def _describe_test_set(test_set: ClipListDataset, fold_names: Mapping[int, str], has_evaluation_fold: bool) -> str:
    folds = sorted({clip.fold for clip in test_set.sources} - ({EVALUATION_FOLD} if has_evaluation_fold else set()))
    clips = f"{len(test_set):,} {test_set.info.format} clips{'' if test_set.annotation_format else ' without labels'}"
    if not folds:
        return f"the evaluation set: {clips}"
    if fold_names:
        return f"{', '.join(fold_names.get(fold, str(fold)) for fold in folds)}: {clips}"
    return f"{'folds' if len(folds) > 1 else 'fold'} {', '.join(map(str, folds))}: {clips}"


def _describe_folds(collection: ClipCollection, all_fold_splits: list[FoldSplit]) -> Iterator[str]:
    """Count the clips in extra training folds, and those in folds that none of `all_fold_splits` uses."""
    clip_counts = Counter(clip.fold for clip in collection.clips)
    extra_folds = {fold for fold_split in collection.fold_splits for fold in fold_split.extra} & clip_counts.keys()
    listed_folds = {fold for fold_split in all_fold_splits for fold in fold_split.folds}
    unused_folds = clip_counts.keys() - extra_folds - listed_folds
    for folds, role in ((extra_folds, "extra training"), (unused_folds, "unused")):
        if folds:
            clip_count = sum(clip_counts[fold] for fold in folds)
            yield f"{format_count(clip_count, f'{role} clip')} in fold {' and '.join(map(str, sorted(folds)))}"


def _plan_export(
    name: str,
    catalogue: SplitCatalogue,
    collection: ClipCollection,
    tasks: Sequence[EvaluationTask],
    annotation_format: AnnotationFormat,
    is_training: bool,
) -> ExportPlan:
    """Export all folds of soundscapes and, unless `is_training`, the test clips whose audio a condition changes."""
    datasets: list[tuple[str, Dataset]] = []
    if not is_training:
        datasets = [(task.condition, task.test) for task in tasks if cast("ClipListDataset", task.test).file_suffix]
    index_columns = ("condition", "fold") if datasets else ("fold",)
    if catalogue.timelines:
        datasets.insert(0, (BASELINE_CONDITION, ClipListDataset(collection.info, tuple(collection.clips), 0)))
    if not datasets:
        raise ConfigError(f"{name} is recorded, so there is nothing to render")
    is_n3d = collection.info.format == "foa" and annotation_format.is_n3d
    config = catalogue.timelines or SoundscapeConfig()
    if config.round_labels and not annotation_format.has_event_references:
        integer_output = replace(annotation_format.reference_output, is_integer=True)
        annotation_format = replace(annotation_format, reference_output=integer_output)
    return ExportPlan(datasets, "dev", annotation_format, index_columns, is_n3d, config.subdirectory or "")
