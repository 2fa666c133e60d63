"""Bootstrap intervals, paired tests and the ranks that follow from them."""

import numpy as np
import pandas as pd
import pytest
from comparison_cases import CATALOGUE, CLASS_COUNT, simulate_system
from interval_coverage import ClipSimulation, run_trials
from repeat_coverage import NETWORKS
from repeat_coverage import run_trials as run_repeat_trials
from scipy import stats
from simulated_counts import (
    BLOCKWISE_SPEC,
    compute_estimates,
    create_clip_set,
    create_edition_spec,
    create_file_table,
    create_scene_set,
    flatten_scene_counts,
    simulate_clip_counts,
)

from seldbench.metrics.uncertainty.bootstrap import BootstrapDesign
from seldbench.metrics.uncertainty.estimates import Estimates, MetricKey, compute_corrected_p_values
from seldbench.metrics.uncertainty.pooled import estimate_pooled
from seldbench.metrics.uncertainty.ranking import rank_by_metric, rank_by_rank_sum
from seldbench.metrics.uncertainty.units import ResamplingUnits


def estimate_means(units, stratum_sizes=None):
    """Return the estimates of the mean of each column of `units`."""
    design = BootstrapDesign(stratum_sizes or (len(units),))
    max_degrees_of_freedom = np.full(units.shape[1], design.max_degrees_of_freedom)
    return Estimates.from_resamples(design.weights @ units / len(units), design, max_degrees_of_freedom)


def create_interval_table(counts, files):
    """Return a row for each blockwise estimate that has a value."""
    estimates = compute_estimates(BLOCKWISE_SPEC, flatten_scene_counts(counts), create_scene_set(CATALOGUE, files))
    intervals = pd.DataFrame(estimates.compute_intervals(estimates.keys), columns=["low", "high", "reason"])
    return pd.DataFrame(estimates.keys).join(intervals).assign(value=estimates.estimates.value).dropna(subset="value")


@pytest.mark.parametrize("size", [2, 3, 20])
def test_standard_error_of_stratified_mean_matches_formula(size):
    units = np.random.default_rng(size).normal(size=(8, size)) + 10 * np.arange(8)[:, None]
    expected = np.sqrt((units.var(axis=1, ddof=1) / size).sum()) / 8
    assert estimate_means(units.reshape(-1, 1), (size,) * 8).standard_error[0] == pytest.approx(expected, rel=0.06)


def test_paired_test_matches_t_test():
    rng = np.random.default_rng(0)
    before = rng.normal(0, 10, (80, 1))
    after = before + rng.normal(0.2, 1, (80, 1))
    actual, expected = estimate_means(after) - estimate_means(before), stats.ttest_rel(after[:, 0], before[:, 0])
    assert actual.half_width[0] == pytest.approx(np.ptp(expected.confidence_interval()) / 2, rel=0.08)
    assert actual.p_value[0] == pytest.approx(expected.pvalue, abs=0.03)


def test_one_stratum_with_all_variance_gives_one_degree_of_freedom():
    units = np.array([[1, 1], [0, 0], [5, 1], [5, 0], [7, 1], [7, 0]], float)
    assert estimate_means(units, (2, 2, 2)).degrees_of_freedom == pytest.approx([1, 3])


def test_copies_of_recording_do_not_narrow_interval():
    counts, files = simulate_system(), create_file_table(CLASS_COUNT, 12)
    doubled = {name: array.repeat(2, axis=1) for name, array in counts.items()}
    as_copies = create_interval_table(doubled, files.assign(recording=np.arange(len(files)) // 2))
    pd.testing.assert_frame_equal(as_copies, create_interval_table(counts, create_file_table(CLASS_COUNT, 6)))
    as_independent = create_interval_table(doubled, files)
    is_narrower = as_independent.eval("high - low") < as_copies.eval("high - low")
    assert is_narrower[as_copies["factor"] == ""].all()


def test_intervals_contain_their_values_and_stay_in_range():
    rows = create_interval_table(simulate_system(file_count=2, skill=3), create_file_table(CLASS_COUNT, 2))
    rows = rows[rows["reason"].isna()]
    assert len(rows) > 100
    assert rows.eval("0 <= low < value < high").all()
    assert rows.query("metric not in ('azm_err', 'nep')")["high"].max() <= 1


def test_class_with_one_recording_gives_reason_and_no_interval():
    files = create_file_table(CLASS_COUNT, 2).replace({"recording": {"class 03/001": "class 03/000"}})
    rows = create_interval_table(simulate_system(file_count=2), files)
    assert (rows["factor"] == "").sum() == len(BLOCKWISE_SPEC.metrics)
    assert rows[["low", "high"]].isna().all(axis=None)
    assert rows["reason"].str.contains("too few recordings.*class 03").all()


def test_slice_of_few_clips_has_value_and_no_interval():
    spec = create_edition_spec(2023)
    clips = create_clip_set(spec, list(map(str, range(19))), {"room": ["a"] * 4 + ["b"] * 15})
    estimates = compute_estimates(spec, simulate_clip_counts(19, 13, 0.3, system_seed=0), clips)
    small, large = MetricKey("f", "room", "a"), MetricKey("f", "room", "b")
    (_, _, reason), (low, high, _) = estimates.compute_intervals([small, large])
    assert "too few clips" in reason
    assert estimates.get_value(small) > 0
    assert low < estimates.get_value(large) < high


def test_correction_counts_only_estimates_that_changed():
    units = np.random.default_rng(0).normal(0.5, 1, (40, 3))
    change = estimate_means(np.hstack([units, np.zeros((40, 50))]))
    assert compute_corrected_p_values([change])[0] == pytest.approx([*change.p_value[:3] * 3 / 2, *[1] * 50])


def test_ranks_and_their_ranges():
    noise = np.random.default_rng(0).normal(size=(50, 4))
    units = noise - noise.mean(axis=0) + [0, 5, 0.05, -5]
    scores, errors = estimate_means(units), estimate_means(-units)
    for ranking in (rank_by_metric(scores, True), rank_by_rank_sum([(scores, True), (errors, False)])):
        assert ranking.ranks.tolist() == [3, 1, 2, 4]
        assert ranking.best_ranks.tolist() == [2, 1, 2, 4]
        assert ranking.worst_ranks.tolist() == [3, 1, 3, 4]
        assert ranking.p_values[0, 2] > 0.5
        assert ranking.p_values[0, 1] < 0.001


def test_sum_of_ranks_matches_hand_computation():
    scores, errors = (estimate_means(np.tile(values, (12, 1))) for values in ([0.9, 0.8, 0.8], [30.0, 10, 20]))
    ranking = rank_by_rank_sum([(scores, True), (errors, False)])
    assert ranking.scores.tolist() == [1 + 3, 2 + 1, 2 + 2]
    assert ranking.ranks.tolist() == [2, 1, 2]


def test_short_simulation_has_nominal_coverage():
    by_metric, overall = run_trials(ClipSimulation(2021, 60, min_prevalence=0.3), 40)
    assert 0.9 < by_metric["covered"].mean() < 1
    assert by_metric["called different"].mean() < 0.1
    assert overall["degraded slice named, B to C"] == 1


def test_short_simulation_of_repeats_has_nominal_rates():
    by_metric, overall = run_repeat_trials(NETWORKS["starss22"], 12, true_seed_count=10)
    assert by_metric["covered"].mean() > 0.9
    assert by_metric["called different: equal"].mean() < 0.1
    assert overall["gate fails: equal"] < 0.1
    assert overall["gate fails: worse"] > 0.8


def test_macro_le_interval_allows_for_class_that_is_never_matched():
    spec = create_edition_spec(2023)
    counts = simulate_clip_counts(40, 13, 0.3, system_seed=0)
    clips, key = create_clip_set(spec, list(map(str, range(40))), {}), MetricKey("le")
    matched_value = compute_estimates(spec, counts, clips).get_value(key)
    for name in ("pairs", "hits", "angle"):
        counts[name][:, -1] = 0
    estimates = compute_estimates(spec, counts, clips)
    ((low, high, _),) = estimates.compute_intervals([key])
    value = estimates.get_value(key)
    assert estimates[[key]].standard_error == pytest.approx((value - matched_value) / 2, rel=0.1)
    assert 10 < low < value < high < 50


def test_large_test_set_has_bounded_design_and_right_standard_error():
    values = np.random.default_rng(0).normal(size=(20_000, 1)) + np.arange(20_000)[:, None] % 2
    units = ResamplingUnits.from_labels(range(len(values)))
    statistics = {"sum": values, "count": np.ones_like(values)}
    estimates = estimate_pooled(statistics, lambda sums: {"mean": sums["sum"] / sums["count"]}, units)["mean"]
    assert units.design.weights.shape == (1001, 512)
    assert estimates.standard_error == pytest.approx(stats.sem(values), rel=0.1)
