"""The families of built-in metrics, and their selection by the benchmark key `metrics`."""

from collections.abc import Sequence
from dataclasses import replace

from ..scenes.common.errors import ConfigError
from .analysis.definitions import create_curve_specs
from .dcase.editions import Edition
from .dcase.separate import SEPARATE_METRICS
from .registry import (
    ANALYSIS,
    EvaluatorSpec,
    adapt_edition,
    create_annotated_clip_specs,
    create_evaluator,
    create_scene_specs,
    get_edition_options,
    restore_edition,
)

FAMILY_NAMES = ("dcase", "blockwise", "separate", ANALYSIS)
_FAMILY_BY_USE = {name: name for name in FAMILY_NAMES} | {"dcase-intervals": "dcase", "scene-blockwise": "blockwise"}


def select_families(
    specs: Sequence[EvaluatorSpec], classes: Sequence[str], names: Sequence[str] = ()
) -> list[EvaluatorSpec]:
    """Return the built-in evaluators of a run.

    Args:
        specs: The dataset's evaluators of events and of block decisions. The other families follow from them.
        classes: The dataset's classes.
        names: The entries of `metrics`. If any is in `FAMILY_NAMES`, only those families are returned, in that order.
            `analysis` is always last, since the first family ranks the systems.

    Raises:
        ConfigError: If a named family does not apply, or `analysis` is the only one.
    """
    available = _index_families(specs)
    if edition := _find_edition(specs, classes):
        available |= _create_derived_families(edition)
    selected = [name for name in dict.fromkeys(names) if name in FAMILY_NAMES]
    if selected == [ANALYSIS]:
        raise ConfigError(f"the family '{ANALYSIS}' has no metric that ranks systems; list 'dcase' beside it")
    for name in selected:
        if name == "separate" and edition and edition.hit_unit == "activity":
            raise ConfigError("under the rules of 2019, the family 'dcase' has the metrics of 'separate'; list 'dcase'")
        if name not in available:
            raise ConfigError(f"the family '{name}' does not apply here; the families are {', '.join(available)}")
    return [available[name] for name in sorted(selected or available, key=lambda name: name == ANALYSIS)]


def update_families(
    specs: Sequence[EvaluatorSpec],
    classes: Sequence[str],
    stored_names: Sequence[str],
    added_names: Sequence[str],
    edition: Edition | None = None,
) -> list[EvaluatorSpec]:
    """Return the evaluators for rescoring a run. Those that are no built-in family are unchanged.

    Args:
        specs: The run's evaluators.
        classes: The run's classes.
        stored_names: The entries of `metrics` in its benchmark file. If none is a family, it gets all families.
        added_names: Further entries.
        edition: The rules that replace those of the run.
    """
    families = _index_families(specs)
    selected = [*families, *added_names, *["dcase"] * bool(edition)] if {*stored_names} & {*FAMILY_NAMES} else []
    if edition is None:  # an earlier version may have had fewer metrics
        base = [
            replace(one, metrics=tuple(create_evaluator(one).metrics)) if one.statistics_table else one
            for one in families.values()
        ]
    elif {spec.use for spec in families.values()} & {"scene-blockwise", "dcase-intervals"}:
        base = create_scene_specs(edition)
    else:
        has_blocks = "blockwise" in families or any(spec.options.get("confusions") for spec in specs)
        base = create_annotated_clip_specs(edition, has_blocks=has_blocks)
    if edition and edition.hit_unit == "activity":
        selected = [name for name in selected if name != "separate"]
    return [*select_families(base, classes, selected), *(spec for spec in specs if not get_family_name(spec))]


def drop_unselected_families(
    specs: Sequence[EvaluatorSpec], run_specs: Sequence[EvaluatorSpec], stored_names: Sequence[str]
) -> list[EvaluatorSpec]:
    """Return a baseline's `specs` without the families that a run with `run_specs` left out by its `metrics`."""
    unselected = {*FAMILY_NAMES} - _index_families(run_specs).keys() if {*stored_names} & {*FAMILY_NAMES} else set()
    return [spec for spec in specs if get_family_name(spec) not in unselected]


def get_family_name(spec: EvaluatorSpec) -> str | None:
    """Return one of `FAMILY_NAMES`, or None if a run's references and predictions do not suffice to compute `spec`."""
    return None if spec.is_plugin else _FAMILY_BY_USE.get(spec.use)


def _find_edition(specs: Sequence[EvaluatorSpec], classes: Sequence[str]) -> Edition | None:
    """Return the rules by which `specs` score events, if any of them does."""
    for spec in filter(get_family_name, specs):
        if "edition" in spec.options:
            return restore_edition(spec.options)
        if spec.use == "dcase-intervals":
            return adapt_edition(2019, classes, None)
    return None


def _index_families(specs: Sequence[EvaluatorSpec]) -> dict[str, EvaluatorSpec]:
    return {_FAMILY_BY_USE[spec.use]: spec for spec in filter(get_family_name, specs)}


def _create_derived_families(edition: Edition) -> dict[str, EvaluatorSpec]:
    separate = EvaluatorSpec(
        use="separate",
        title="Detection and localization apart",
        description=(
            "The corrected rules of DCASE 2019 in this edition's frames, which also score a system without classes or "
            "without directions. Counts are pooled over clips and classes."
        ),
        metrics=SEPARATE_METRICS,
        options=get_edition_options(edition),
        main_metrics=tuple(spec.name for spec in SEPARATE_METRICS),
        ranking_metrics=("sed_f",),
        statistics_table="separate_counts",
        skips_perturbations=True,
    )
    analysis = EvaluatorSpec(
        use=ANALYSIS,
        title="Scores over all thresholds",
        description="Frame by frame, from the scores of the predictions and of their candidates.",
        metrics=create_curve_specs(edition),
        options=get_edition_options(edition),
        skips_perturbations=True,
    )
    return {ANALYSIS: analysis} if edition.hit_unit == "activity" else {"separate": separate, ANALYSIS: analysis}
