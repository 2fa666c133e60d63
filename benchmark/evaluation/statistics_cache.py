"""Compute and cache the statistics of the built-in evaluators, one shard at a time.

The cache key is the content of the references and predictions, the evaluators' parameters and their source code. So an
edited metric is computed again, from the stored predictions.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from ... import metrics, scenes
from ...metrics.analysis.counting import AnalysisCounts
from ...metrics.analysis.evaluator import count_stored_clips
from ...metrics.analysis.results import Analysis
from ...metrics.base import ClipStatistics
from ...metrics.dcase.editions import Edition
from ...metrics.registry import ANALYSIS, EvaluatorSpec, create_evaluator, get_edition_options, restore_edition
from ...scenes.common.filesystem import get_cache_directory, write_atomically
from ...scenes.common.hashing import compute_fingerprint, hash_source_code
from ...scenes.common.types import Array
from .inputs import EvaluationInputs, ShardPair, SystemCondition

_DETAILS = "details"


@dataclass(frozen=True, eq=False)
class StatisticsCache:
    inputs: EvaluationInputs

    def select_evaluators(self, condition: str) -> list[EvaluatorSpec]:
        """Return the built-in evaluators that are computed under `condition`."""
        is_perturbed = self.inputs.get_perturbation(condition) is not None
        stored = [spec for spec in self.inputs.info.evaluators if spec.statistics_table]
        return [spec for spec in stored if not (is_perturbed and spec.skips_perturbations)]

    def find_missing(self) -> list[list[ShardPair]]:
        """Return the pairs that are not cached, grouped by their references, whose block labels they then share."""
        groups = defaultdict(list)
        for subject in self.inputs.subjects:
            for pair in self.inputs.iter_shard_pairs(subject):
                if not self._get_path(pair).exists():
                    groups[pair.reference_group].append(pair)
        return list(groups.values())

    def compute(self, pairs: Sequence[ShardPair]) -> None:
        """Compute and store one group of `find_missing`."""
        _, references = self.inputs.load_references(pairs[0].reference_group)
        for pair in pairs:
            perturbation = self.inputs.get_perturbation(pair.subject.condition)
            scored = [one.with_perturbation(perturbation) for one in references] if perturbation else references
            predictions = self.inputs.load_predictions(pair)
            arrays: dict[str, Array] = {}
            for spec in self.select_evaluators(pair.subject.condition):
                statistics = create_evaluator(spec).compute_statistics(scored, predictions)
                for group, values in (*statistics.by_variant.items(), (_DETAILS, statistics.details)):
                    arrays |= {f"{spec.use}/{group}/{name}": array for name, array in values.items()}
            if edition := self._find_analysis_edition(pair.subject.condition):
                ignored_fields = self.inputs.find_ignored_fields(pair.subject, edition)
                candidates = self.inputs.load_candidates(pair)
                counts = count_stored_clips(references, predictions, candidates, edition, ignored_fields)
                arrays |= {f"{ANALYSIS}/{name}": array for name, array in counts.to_arrays().items()}
            with write_atomically(self._get_path(pair)) as temporary_path:
                _write_arrays(temporary_path, arrays)

    def load(self, subject: SystemCondition) -> dict[str, ClipStatistics]:
        """Return the statistics of all clips, by the evaluator's `use`."""
        batches, clip_indices = defaultdict(list), []
        for pair in self.inputs.iter_shard_pairs(subject):
            groups: dict[str, dict[str, dict[str, Array]]] = defaultdict(lambda: defaultdict(dict))
            for key, array in _read_arrays(self._get_path(pair), is_analysis=False).items():
                use, group, name = key.split("/")
                groups[use][group][name] = array
            for use, by_group in groups.items():
                details = by_group.pop(_DETAILS, {})
                batches[use].append(ClipStatistics(dict(by_group), details))
            clip_indices.append(self.inputs.references.read_clip_indices(pair.reference_group))
        return {use: ClipStatistics.concatenate(parts, clip_indices) for use, parts in batches.items()}

    def load_analysis(self, subject: SystemCondition) -> Analysis | None:
        """Return the analysis of all clips, or None if it is not computed under the subject's condition."""
        edition = self._find_analysis_edition(subject.condition)
        if edition is None:
            return None
        pairs = list(self.inputs.iter_shard_pairs(subject))
        batches = [AnalysisCounts.from_arrays(_read_arrays(self._get_path(pair), is_analysis=True)) for pair in pairs]
        clip_indices = np.concatenate([self.inputs.references.read_clip_indices(one.reference_group) for one in pairs])
        ignored_fields = self.inputs.find_ignored_fields(subject, edition)
        return Analysis(AnalysisCounts.concatenate(batches, clip_indices), edition, ignored_fields)

    def _find_analysis_edition(self, condition: str) -> Edition | None:
        spec = self.inputs.analysis_spec
        return restore_edition(spec.options) if spec and not self.inputs.get_perturbation(condition) else None

    def _get_path(self, pair: ShardPair) -> Path:
        inputs, (system_index, condition) = self.inputs, pair.subject
        perturbation = inputs.get_perturbation(condition)
        edition = self._find_analysis_edition(condition)
        key = compute_fingerprint(
            hash_source_code(*(Path(package.__path__[0]) for package in (metrics, scenes))),
            [(spec.use, spec.options) for spec in self.select_evaluators(condition)],
            edition and (get_edition_options(edition), sorted(inputs.find_ignored_fields(pair.subject, edition))),
            inputs.evaluation_set.classes,
            perturbation and vars(perturbation),
            inputs.references.shards[pair.reference_group].digest,
            inputs.predictions[system_index].shards[pair.prediction_group].digest,
        )
        return get_cache_directory() / "statistics" / key[:2] / f"{key}.arrow"


def _write_arrays(path: Path, arrays: dict[str, Array]) -> None:
    """Write one compressed row with a list column per array. Unlike `.npz`, that has no overhead per array."""
    table = pa.table({name: pa.ListArray.from_arrays([0, one.size], one.ravel()) for name, one in arrays.items()})
    table = table.replace_schema_metadata({name: json.dumps(array.shape) for name, array in arrays.items()})
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_file(path, table.schema, options=options) as writer:
        writer.write_table(table)


def _read_arrays(path: Path, *, is_analysis: bool) -> dict[str, Array]:
    """Return the arrays of the analysis, or those of all evaluators."""
    table = pa.ipc.open_file(path.read_bytes(), options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
    shapes = {name.decode(): json.loads(shape) for name, shape in table.schema.metadata.items()}
    return {
        name: table[name].chunk(0).values.to_numpy(zero_copy_only=False).reshape(shape)
        for name, shape in shapes.items()
        if name.startswith(f"{ANALYSIS}/") == is_analysis
    }
