"""Assemble a run's tables from the statistics of each system under each condition."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from ...metrics.base import ClipStatistics, Evaluator, explain_unsupported_metrics
from ...metrics.evaluation_set import EvaluationSet
from ...metrics.registry import EvaluatorSpec, create_aggregation, create_evaluator
from ...metrics.result_tables import ESTIMATES_COLUMNS, VARIANT_COLUMNS, ResultTableBuilder, add_repeat_columns
from ...reports.storage.schema import REPEATS_TABLE, RunInfo
from ...reports.storage.statistics import create_statistics_table
from .inputs import EvaluationInputs, SystemCondition
from .repeats import AVERAGED_TABLES, merge_repeats, restore_estimates

Tables = dict[str, pd.DataFrame]
"""Tables by name, without the columns `system` and `condition`."""

_EMPTY_TABLE_COLUMNS = {
    "summary": ["system", "condition", "metric", "value", "low", "high", "reason"],
    "scenes": ["system", "condition", "scene", "metric", "value", "support"],
}


def iter_result_tables(
    inputs: EvaluationInputs,
    load_statistics: Callable[[SystemCondition], Mapping[str, ClipStatistics]],
    extra_tables: Mapping[SystemCondition, Sequence[Tables]],
    *,
    with_intervals: bool = True,
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield (name, rows) for all results. One system's large tables come in several pieces, which bounds the memory.

    Args:
        inputs: The run's references and predictions.
        load_statistics: Returns the statistics of the built-in evaluators, by their `use`.
        extra_tables: The results of the other evaluators.
        with_intervals: Whether to compute intervals where clips have no strata.
    """

    def create_tables(subject: SystemCondition) -> list[Tables]:
        built_in = _create_built_in_tables(inputs, subject, load_statistics(subject), with_intervals)
        return [*built_in, *extra_tables.get(subject, ())]

    subjects = inputs.subjects if inputs.info.is_labelled else ()
    return assemble_result_tables(inputs.info, inputs.evaluation_set, subjects, create_tables)


def assemble_result_tables(
    info: RunInfo,
    evaluation_set: EvaluationSet,
    subjects: Sequence[SystemCondition],
    create_tables: Callable[[SystemCondition], Sequence[Tables]],
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield (name, rows) for the tables that `create_tables` returns for each of `subjects`.

    Each of `AVERAGED_TABLES` has the mean of a system's repeats, whose own rows are in `REPEATS_TABLE`.
    """
    conditions = list(dict.fromkeys(subject.condition for subject in subjects))
    pieces = defaultdict(list)
    for (system_name, indices), condition in product(info.system_indices.items(), conditions):
        repeats = defaultdict(list)
        finished = [subject for index in indices if (subject := SystemCondition(index, condition)) in subjects]
        for subject in finished:
            system = info.systems[subject.system_index]
            results = create_tables(subject)
            if system.repeat_of:
                results = [restore_estimates(tables, evaluation_set) for tables in results]
            for name, table in _join_tables(results).items():
                if "{system}" in name:
                    codes = np.full(len(table), conditions.index(condition))
                    table.insert(0, "condition", pd.Categorical.from_codes(codes, conditions))
                    yield name.format(system=subject.system_index), table
                    continue
                if system.repeat_of and name in AVERAGED_TABLES:
                    repeats[name].append(table)
                    name = REPEATS_TABLE.format(table=name)
                pieces[name].append(_prepare_for_storage(table, system.name, condition))
        for name, all_rows in repeats.items() if len(finished) == len(indices) else ():
            merged = merge_repeats(name, all_rows, info.metrics, evaluation_set)
            pieces[name].append(_prepare_for_storage(merged, system_name, condition))
    for name, columns in _EMPTY_TABLE_COLUMNS.items():
        pieces.setdefault(name, [pd.DataFrame(columns=columns)])
    yield from ((name, concatenate_tables(tables)) for name, tables in pieces.items())


def create_metric_tables(
    inputs: EvaluationInputs,
    subject: SystemCondition,
    spec: EvaluatorSpec,
    evaluator: Evaluator,
    statistics: ClipStatistics,
    with_intervals: bool = True,
) -> Tables:
    """Return one evaluator's rows of `summary`, `scenes`, `slices` and `classes`."""
    aggregation = create_aggregation(spec, evaluator, inputs.evaluation_set)
    variants, presence = inputs.info.variants, inputs.class_presence
    is_repeat = bool(inputs.info.systems[subject.system_index].repeat_of)
    builder = ResultTableBuilder(evaluator, aggregation, statistics, variants, presence, with_intervals, is_repeat)
    return builder.build(find_null_reasons(inputs, subject, spec))


def find_null_reasons(inputs: EvaluationInputs, subject: SystemCondition, spec: EvaluatorSpec) -> dict[str, str]:
    """Return the reason for each metric of `spec` that does not apply to the system."""
    return explain_unsupported_metrics(
        spec.metrics, inputs.find_missing_fields(subject), inputs.missing_reference_fields
    )


def create_null_summary(inputs: EvaluationInputs, reasons: Mapping[str, str]) -> Tables:
    """Return rows of `summary` for metrics that were not computed."""
    values = {column: np.nan for variant in inputs.info.variants for column in VARIANT_COLUMNS[variant]}
    table = pd.DataFrame({"metric": list(reasons), **values, "reason": pd.array(list(reasons.values()), "string")})
    return {"summary": table}


def add_key_columns(table: pd.DataFrame, system: str, condition: str) -> pd.DataFrame:
    return table.assign(system=system, condition=condition)[["system", "condition", *table]]


def concatenate_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `tables`. Empty ones are skipped, since their columns may have other types."""
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def _join_tables(results: Sequence[Tables]) -> Tables:
    names = dict.fromkeys(name for tables in results for name in tables)
    return {name: concatenate_tables([tables[name] for tables in results if name in tables]) for name in names}


def _prepare_for_storage(table: pd.DataFrame, system: str, condition: str) -> pd.DataFrame:
    table = table.drop(columns=list(ESTIMATES_COLUMNS.values()), errors="ignore")
    return add_key_columns(add_repeat_columns(table), system, condition)


def _create_built_in_tables(
    inputs: EvaluationInputs, subject: SystemCondition, by_use: Mapping[str, ClipStatistics], with_intervals: bool
) -> list[Tables]:
    results: list[Tables] = []
    statistics_tables: Tables = {}
    for spec in inputs.info.evaluators:
        if spec.statistics_table is None:
            continue
        if spec.use not in by_use:
            reasons = dict.fromkeys((metric.name for metric in spec.metrics), "not counted under this condition")
            results.append(create_null_summary(inputs, reasons | find_null_reasons(inputs, subject, spec)))
            continue
        evaluator, statistics = create_evaluator(spec), by_use[spec.use]
        results.append(create_metric_tables(inputs, subject, spec, evaluator, statistics, with_intervals))
        results.append(
            dict(evaluator.create_tables(statistics, inputs.evaluation_set, inputs.find_missing_fields(subject)))
        )
        table = create_statistics_table(statistics, inputs.evaluation_set)
        shared = statistics_tables.get(spec.statistics_table)  # dense tables have the same rows
        statistics_tables[spec.statistics_table] = (
            table if shared is None else shared.join(table[list(spec.statistic_names)])
        )
    return [*results, statistics_tables]
