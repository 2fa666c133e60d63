import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scene_counts import (
    compute_plain_headline,
    compute_plain_scene_values,
    compute_plain_weighted_mean,
    create_scene_set,
    create_statistics,
)

from seldbench.metrics.aggregation.nested import NestedMeanAggregation
from seldbench.metrics.blockwise.counts import COUNT_NAMES

FILES = {"b1": "b", "a1": "a", "a2": "a", "g1": "general", "b2": "b", "g2": "general", "g3": "general"}
SCENES = {"scene": [4, 2, 7, 9], "n_sources": [1, 2, 2, 3], "weight": [1.0, 2.0, 0.5, 1.0]}


def compute_one_scene(counts_by_cell):
    clips = create_scene_set({"scene": [1]}, FILES, "ab")
    values, support = NestedMeanAggregation(clips).compute_scene_values(create_statistics(clips, counts_by_cell), "")
    return {name: array[0] for name, array in values.items()}, {name: array[0] for name, array in support.items()}


def test_scene_values_match_hand_computation():
    first = {"present": 10, "right_hits": 8, "detected": 10, "sole_hits": 6, "excess": 4, "azimuth_error": 100}
    second = {"present": 4, "right_hits": 1, "detected": 2, "sole_hits": 0, "excess": 2, "azimuth_error": 60}
    values, support = compute_one_scene(
        {
            ("1:a1", "a"): first | {"pp": 10, "pp_alarms": 4},
            ("1:a2", "a"): second | {"pp": 4, "pp_alarms": 4, "absent": 2, "npp": 4},
            ("1:g1", "a"): {"absent": 10, "absent_alarms": 2, "npp": 20, "npp_alarms": 2},
            ("1:g2", "a"): {"absent": 5, "absent_alarms": 5, "npp": 10, "npp_alarms": 7},
            ("1:g1", "b"): {"absent": 10, "absent_alarms": 1, "npp": 20, "npp_alarms": 2},
        }
    )
    # SPEC_npp: for a, (1 + (0.9 + 0.3) / 2) / 2; for b, 0.9. BAPR: mean of 6 and 0, over mean of 10 and 2.
    assert values == pytest.approx(
        {"sens_sw": 0.525, "spec_pp": 0.3, "spec_npp": 0.85, "spec_sw": 0.575, "bac_sw": 0.55}
        | {"dr_tw": 0.75, "spec_tw": 0.8, "bac_tw": 0.775, "bapr": 0.5, "nep": 0.7, "azm_err": 20}
    )
    assert (support["sens_sw"], support["spec_npp"]) == (1, 2)


def test_metric_without_counts_is_null_and_single_stream_uses_spec_npp():
    values, _ = compute_one_scene({("1:a1", "a"): {"present": 4, "absent": 2, "npp": 2}})
    assert np.isnan([values[name] for name in ("spec_pp", "bapr", "nep", "azm_err")]).all()
    assert [values[name] for name in ("sens_sw", "spec_sw", "bac_sw")] == [0, 1, 0.5]


def test_headline_uses_table_two_for_stream_wise_metrics_and_weights_for_others():
    scenes = {"scene": [1, 2, 3, 4], "n_sources": [1, 2, 2, 2], "weight": [1.0, 1.0, 2.0, 4.0]}
    clips = create_scene_set(scenes, {"a1": "a"}, "a")
    counts = {
        (f"{scene}:a1", "a"): {"present": 10, "right_hits": hits, "detected": hits}
        for scene, hits in ((1, 9), (2, 2), (3, 5))
    }
    values = NestedMeanAggregation(clips).aggregate(create_statistics(clips, counts), "", np.ones((1, 1)))
    assert values["sens_sw"][0, 0] == pytest.approx((0.9 + 0.35) / 2)
    assert values["dr_tw"][0, 0] == pytest.approx((0.9 + 0.2 + 1) / 4)


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), zero_share=st.sampled_from([0, 0.3, 0.7]))
def test_weighted_aggregation_equals_plain_means_of_repeated_files(seed, zero_share):
    rng, clips = np.random.default_rng(seed), create_scene_set(SCENES, FILES, "ab")
    shape = len(clips.metadata), 2
    statistics = {name: rng.integers(1, 9, shape) * (rng.random(shape) >= zero_share) for name in COUNT_NAMES}
    repeats = np.concatenate([rng.multinomial(size, np.full(size, 1 / size)) for size in clips.design.stratum_sizes])
    actual = NestedMeanAggregation(clips).aggregate(statistics, "", repeats[None].astype(float))

    rows = np.arange(shape[0]).repeat(repeats[clips.unit_indices])
    counts = pd.concat(
        clips.metadata.iloc[rows].assign(
            label=label, **{name: array[rows, label] for name, array in statistics.items()}
        )
        for label in range(2)
    )
    values, scenes = compute_plain_scene_values(counts.reset_index()), clips.scenes.set_index("scene")
    expected = [compute_plain_headline(values, scenes)]
    expected += [compute_plain_weighted_mean(values, scenes["weight"] * one.scene_mask) for one in clips.slices]
    for name, array in actual.items():
        np.testing.assert_allclose(array[:, 0], [row[name] for row in expected], err_msg=name)


def test_class_values_equal_plain_means_of_each_class_alone():
    rng, clips = np.random.default_rng(0), create_scene_set(SCENES, FILES, "ab")
    statistics = {name: rng.integers(0, 3, (len(clips.metadata), 2)) for name in COUNT_NAMES}
    actual = pd.DataFrame(NestedMeanAggregation(clips).compute_class_values(statistics, ""))
    for label in range(2):
        counts = clips.metadata.assign(label=label, **{name: array[:, label] for name, array in statistics.items()})
        expected = compute_plain_headline(compute_plain_scene_values(counts), clips.scenes.set_index("scene"))
        assert actual.loc[label].to_dict() == pytest.approx(expected.to_dict())
