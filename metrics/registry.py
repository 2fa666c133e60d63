"""The stored description of a run's evaluators, and the built-in evaluators that such descriptions name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .aggregation.base import Aggregation
from .aggregation.nested import NestedMeanAggregation
from .aggregation.pooled import PooledAggregation
from .base import CORRECTED, OFFICIAL, Evaluator, MetricSpec
from .blockwise.counts import COUNT_NAMES as BLOCKWISE_COUNT_NAMES
from .blockwise.evaluator import BlockwiseEvaluator, SceneBlockwiseEvaluator
from .dcase.editions import EDITIONS, METRIC_VERSION, THRESHOLD_DEGREES, Edition, get_edition
from .dcase.evaluator import DcaseEvaluator, IntervalEvaluator, SeparateEvaluator
from .dcase.interval_counting import COUNT_NAMES as INTERVAL_COUNT_NAMES
from .dcase.official_behavior import get_clip_frame_count
from .dcase.specs import SED_EVAL_METRICS, get_ranking_metrics
from .evaluation_set import EvaluationSet

VERSION = f"2.{METRIC_VERSION}"
"""Identifies the built-in metrics in run fingerprints: blockwise, then DCASE. Change it whenever a value changes."""
ANALYSIS = "analysis"
"""The `use` of the error breakdown and the curves. They do not add over clips, so they are no `Evaluator`."""
_EDITION_FINGERPRINT_KEYS = ("edition", "average", "onscreen", "classes", "clip frames", "threshold")
_MAIN_BLOCKWISE_METRICS = ("bac_tw", "bac_sw", "bapr", "nep", "azm_err")

TIMING_METRICS = (
    MetricSpec(
        "inference_time",
        "Inference",
        "Wall time of one worker's predictions per second of audio.",
        higher_is_better=False,
        unit="s/s",
        tolerance=None,
    ),
    MetricSpec(
        "training_time",
        "Training",
        "Time spent on training, summed over workers.",
        higher_is_better=False,
        unit="s",
        tolerance=None,
    ),
)
"""The metrics of the table `timings`. They depend on the machine, so the default gate excludes them."""


@dataclass(frozen=True)
class EvaluatorSpec:
    """One family of metrics, as `run.json` stores it. A run's first family leads its tables and its ranking."""

    use: str
    """The name of a built-in evaluator, or the plugin as the user named it."""
    title: str
    description: str
    """How its values are aggregated, for captions."""
    metrics: tuple[MetricSpec, ...]
    options: dict[str, Any] = field(default_factory=dict)
    """The parameters of a built-in evaluator."""
    aggregation: Literal["pooled", "nested"] = "pooled"
    variants: tuple[str, ...] = (CORRECTED,)
    main_metrics: tuple[str, ...] = ()
    """The few metrics that summarize a system."""
    ranking_metrics: tuple[str, ...] = ()
    """The metric that ranks systems by default, or several whose ranks are summed."""
    statistics_table: str | None = None
    """Where a run stores its statistics; `{system}` stands for the system's index. None if they are not stored."""
    statistic_names: tuple[str, ...] = ()
    """Its columns of that table, if it shares the table with another evaluator."""
    skips_perturbations: bool = False
    """Whether it is not computed under conditions that only perturb the directions given to a system."""
    is_plugin: bool = False
    """If so, the run stores its bootstrap replicates, so that it opens without the plugin."""


def create_evaluator(spec: EvaluatorSpec) -> Evaluator:
    """Return the built-in evaluator that `spec` describes."""
    return _FACTORIES[spec.use](spec.options)


def create_aggregation(spec: EvaluatorSpec, evaluator: Evaluator, evaluation_set: EvaluationSet) -> Aggregation:
    if spec.aggregation == "nested":
        return NestedMeanAggregation(evaluation_set)
    return PooledAggregation(evaluator, evaluation_set)


_FACTORIES: dict[str, Callable[[dict[str, Any]], Evaluator]] = {
    "blockwise": lambda _: BlockwiseEvaluator(),
    "scene-blockwise": lambda _: SceneBlockwiseEvaluator(),
    "dcase-intervals": lambda _: IntervalEvaluator(),
    "dcase": lambda options: DcaseEvaluator(restore_edition(options), options["confusions"]),
    "separate": lambda options: SeparateEvaluator(restore_edition(options)),
}


def create_scene_specs(edition: Edition | None = None) -> list[EvaluatorSpec]:
    """Return the evaluators for static scenes. Without `edition`, events are scored by the corrected rules of 2019."""
    blockwise = EvaluatorSpec(
        use="scene-blockwise",
        title="Scores over all scenes (after Table II)",
        description=(
            "Stream-wise metrics (_sw, _pp, _npp) follow the rule of Table II: a plain mean of the scenes with each "
            "number of sources, then the mean of those. The others follow the paper's figures: a mean by the scenes' "
            "weights."
        ),
        metrics=BlockwiseEvaluator.metrics,
        aggregation="nested",
        main_metrics=_MAIN_BLOCKWISE_METRICS,
        ranking_metrics=("bac_tw",),
        statistics_table="counts/{system}",
        statistic_names=BLOCKWISE_COUNT_NAMES,
    )
    if edition and edition.year != 2019:
        return [blockwise, _create_edition_spec(edition, has_confusions=False)]
    events = EvaluatorSpec(
        use="dcase-intervals",
        title="Detection and localization of events",
        description=(
            "The corrected rules of DCASE 2019, against the events of all sources, in frames of 20 ms. The counts of "
            "all clips are pooled, without weights."
        ),
        metrics=IntervalEvaluator.metrics,
        main_metrics=get_ranking_metrics(EDITIONS[2019]),
        ranking_metrics=get_ranking_metrics(EDITIONS[2019]),
        statistics_table="counts/{system}",
        statistic_names=INTERVAL_COUNT_NAMES,
        skips_perturbations=True,
    )
    return [blockwise, events]


def create_annotated_clip_specs(edition: Edition, *, has_blocks: bool = True) -> list[EvaluatorSpec]:
    """Return the evaluators for recordings and soundscapes. Scored predictions have no blockwise metrics."""
    blockwise = EvaluatorSpec(
        use="blockwise",
        title="Scores of block decisions",
        description=(
            "The metrics of Trowitzsch et al. on blocks of half a second, where each event is the target of its class. "
            "Counts are pooled over clips, and the values are then averaged over classes."
        ),
        metrics=BlockwiseEvaluator.metrics,
        main_metrics=_MAIN_BLOCKWISE_METRICS,
        ranking_metrics=("bac_tw",),
        statistics_table="blocks",
    )
    return [_create_edition_spec(edition, has_confusions=has_blocks), *[blockwise] * has_blocks]


SED_EVAL_SPEC = EvaluatorSpec(
    use="sed_eval",
    title="Detection alone, by sed_eval",
    description="Micro averages that ignore direction.",
    metrics=SED_EVAL_METRICS,
)
"""`score` stores only the values of these metrics, so they have no intervals."""


def create_plugin_spec(use: str, metrics: Sequence[MetricSpec]) -> EvaluatorSpec:
    description = f"Computed by {use} from statistics that are pooled over all clips, without weights."
    return EvaluatorSpec(use, metrics[0].title, description, tuple(metrics), is_plugin=True)


def _create_edition_spec(edition: Edition, *, has_confusions: bool) -> EvaluatorSpec:
    spec = EvaluatorSpec(
        use="dcase",
        title=f"Scores by the rules of DCASE {edition.year}",
        description=f"That year's metrics, MF and SA. Counts are pooled, and classes are {edition.average}-averaged.",
        metrics=DcaseEvaluator(edition).metrics,
        options=get_edition_options(edition) | {"confusions": has_confusions},
        variants=(CORRECTED, OFFICIAL),
        statistics_table="counts",
    )
    return replace(spec, main_metrics=get_ranking_metrics(edition), ranking_metrics=get_ranking_metrics(edition))


def adapt_edition(year: int, classes: Sequence[str], clip_seconds: float | None) -> Edition:
    """Return the rules of `year` for other classes and, if that year has a fixed clip length, for `clip_seconds`."""
    edition = get_edition(year)
    return edition.with_classes(classes, float(clip_seconds) if clip_seconds and edition.format.clip_seconds else None)


def get_edition_options(edition: Edition) -> dict[str, Any]:
    """Return the JSON values from which `restore_edition` recreates `edition`."""
    return {
        "edition": edition.year,
        "average": edition.average,
        "onscreen": edition.onscreen,
        "classes": list(edition.format.classes),
        "clip_seconds": edition.format.clip_seconds,
        "threshold_degrees": edition.threshold_degrees,
    }


def restore_edition(options: dict[str, Any]) -> Edition:
    threshold = options.get("threshold_degrees", THRESHOLD_DEGREES)  # runs of earlier releases lack it
    edition = get_edition(
        options["edition"], average=options["average"], onscreen=options["onscreen"], threshold_degrees=threshold
    )
    return edition.with_classes(options["classes"], options["clip_seconds"])


def update_edition_fingerprints(fingerprints: dict[str, str], specs: Sequence[EvaluatorSpec]) -> dict[str, str]:
    """Return a run's `fingerprints` with the entries that identify the rules of `specs`. Stored runs have them."""
    updated = {key: value for key, value in fingerprints.items() if key not in _EDITION_FINGERPRINT_KEYS}
    for edition in (restore_edition(spec.options) for spec in specs if spec.use == "dcase"):
        values = [edition.year, edition.average, edition.onscreen, len(edition.format.classes)]
        if edition.official.scoring_end == "clip end":
            values.append(get_clip_frame_count(edition))
        updated |= dict(zip(_EDITION_FINGERPRINT_KEYS, map(str, values), strict=False))
        if edition.threshold_degrees != THRESHOLD_DEGREES:
            updated["threshold"] = f"{edition.threshold_degrees:g}°"
    return updated | {"metric version": VERSION}
