import numpy as np
import pytest

from seldbench.metrics.aggregation.base import compute_replicates, create_estimates
from seldbench.metrics.aggregation.pooled import PooledAggregation
from seldbench.metrics.evaluation_set import EvaluationSet
from seldbench.metrics.plugin import ClipError, PluginEvaluator
from seldbench.metrics.uncertainty.estimates import MetricKey
from seldbench.scenes.common.errors import MetricError
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth
from seldbench.scenes.metadata import create_clip_metadata
from seldbench.scenes.references import Reference

CLASSES = ("dog", "baby")


class CountBias:
    """Predicted less annotated events per clip.

    This paragraph is no part of the definition.
    """

    name = "count_bias"
    higher_is_better = False

    def compute_statistics(self, reference, predictions):
        return {"excess": len(predictions) - len(reference), "clip_count": 1}

    def compute_value(self, totals):
        return totals["excess"] / totals["clip_count"]


def create_evaluator(**members):
    return PluginEvaluator(type("Custom", (CountBias,), members)())


def create_events(labels):
    return EventTable.from_columns(np.zeros(len(labels)), 1, labels)


def compute_statistics(evaluator, reference_labels, predicted_labels):
    references = [Reference(AnnotatedTruth(CLASSES, create_events(labels), 1), 0) for labels in reference_labels]
    return evaluator.compute_statistics(references, list(map(create_events, predicted_labels))).get_variant("corrected")


def sum_clips(statistics):
    return {name: array.sum(axis=0) for name, array in statistics.items()}


def test_spec_has_defaults_and_first_docstring_paragraph():
    (spec,) = PluginEvaluator(CountBias()).metrics
    assert (spec.name, spec.title, spec.minimum, spec.maximum) == ("count_bias", "count_bias", None, None)
    assert spec.definition == "Predicted less annotated events per clip."


def test_values_overall_and_by_class_match_hand_computation():
    evaluator = create_evaluator()
    totals = sum_clips(compute_statistics(evaluator, [[0, 0, 1], [], [1], [0]], [[0], [1], [1, 1], []]))
    assert evaluator.compute_metrics(totals, "corrected")["count_bias"] == pytest.approx(-1 / 4)
    assert evaluator.compute_class_metrics(totals, "corrected")["count_bias"] == pytest.approx([-2 / 4, 1 / 4])


def test_plugin_gets_all_columns_and_cannot_change_other_calls():
    def compute(self, reference, predictions):
        assert list(predictions.index) == list(range(len(predictions)))
        assert predictions[["score", "distance"]].isna().all(axis=None)
        excess = predictions["offset"].sum() + (reference["label"] == "baby").sum()
        predictions["offset"] += 100
        return {"excess": excess, "clip_count": 1}

    statistics = compute_statistics(create_evaluator(compute_statistics=compute), [[1], [0]], [[0], [0, 1]])
    assert statistics["excess"].tolist() == [[2, 1, 1], [2, 1, 1]]


def test_omitted_statistic_is_zero_and_division_by_zero_is_null():
    def compute(self, reference, predictions):
        return {"excess": len(predictions), "clip_count": 1} if len(reference) else {}

    evaluator = create_evaluator(compute_statistics=compute)
    statistics = compute_statistics(evaluator, [[0], []], [[0, 0], [0]])
    np.testing.assert_array_equal(evaluator.compute_metrics(statistics, "corrected")["count_bias"], [2, np.nan])


def test_class_value_is_null_if_plugin_cannot_count_its_events():
    def compute(self, reference, predictions):
        return {"excess": reference["offset"].iloc[0], "clip_count": 1}

    evaluator = create_evaluator(compute_statistics=compute)
    totals = sum_clips(compute_statistics(evaluator, [[0], [0, 1]], [[], []]))
    np.testing.assert_array_equal(evaluator.compute_class_metrics(totals, "corrected")["count_bias"], [1, np.nan])


def test_exception_names_index_of_clip():
    evaluator = create_evaluator(compute_statistics=lambda self, reference, predictions: {"x": 1 / len(reference)})
    with pytest.raises(ClipError) as caught:
        compute_statistics(evaluator, [[0], [0], []], [[], [], []])
    assert caught.value.clip_index == 2
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"compute_value": None}, r"no method compute_value"),
        ({"name": "two words"}, r"Custom\.name"),
        ({"higher_is_better": None}, r"Custom\.higher_is_better"),
        ({"bounds": (1, 0)}, r"Custom\.bounds"),
        ({"required_fields": ["colour"]}, r"Custom\.required_fields"),
    ],
)
def test_invalid_declaration_is_rejected(members, message):
    with pytest.raises(MetricError, match=message):
        create_evaluator(**members)


@pytest.mark.parametrize(
    ("members", "message"),
    [({"bounds": (0, 1)}, "-1, outside its bounds"), ({"compute_value": lambda self, totals: "1"}, "got str")],
)
def test_invalid_value_is_rejected(members, message):
    evaluator = create_evaluator(**members)
    with pytest.raises(MetricError, match=message):
        evaluator.compute_metrics(sum_clips(compute_statistics(evaluator, [[0]], [[]])), "corrected")


@pytest.mark.parametrize("bounds", [(None, None), (-10, None), (None, 0), (-10, 10)])
def test_interval_of_negative_metric_matches_student_t(bounds):
    clip_count, evaluator = 400, create_evaluator(bounds=bounds, by_class=False)
    errors = -np.random.default_rng(0).integers(0, 5, clip_count)
    statistics = {"excess": errors[:, None], "clip_count": np.ones((clip_count, 1))}
    clips = EvaluationSet(create_clip_metadata([f"clip{index}" for index in range(clip_count)], {}), CLASSES)
    replicates = compute_replicates(PooledAggregation(evaluator, clips), statistics, "corrected")
    ((low, high, _),) = create_estimates(replicates, evaluator.metrics, clips).compute_intervals(
        [MetricKey("count_bias")]
    )
    half_width = 1.966 * errors.std(ddof=1) / clip_count**0.5
    assert [low, high] == pytest.approx([errors.mean() - half_width, errors.mean() + half_width], abs=half_width / 10)
