import re
import shutil

import numpy as np
import pandas as pd
import pytest
from comparison_cases import copy_run, score_angular_errors, simulate_system, write_systems
from simulated_counts import (
    create_clip_set,
    create_edition_spec,
    simulate_clip_counts,
    write_clip_run,
    write_simulated_run,
)

from seldbench.benchmark import compare, save_baseline
from seldbench.metrics.base import ClipStatistics
from seldbench.metrics.registry import create_evaluator
from seldbench.reports.comparison.gate_config import Gate
from seldbench.reports.folder import open_run
from seldbench.scenes.common.errors import InputError

RATE_NAMES = ["bac_sw", "sens_sw", "bac_tw", "dr_tw", "bapr", "nep", "spec_sw", "spec_pp"]
WIDE_TOLERANCES = dict.fromkeys(RATE_NAMES, 0.9) | {"azm_err": 90}


def get_failures(baseline, run, **gate_fields):
    return "\n".join(compare(baseline, run, gate=Gate(**gate_fields)).failures)


def test_only_loss_above_tolerance_fails(runs):
    good, worse = runs["good"], runs["worse"]
    before, after = (open_run(run).summary.set_index("metric")["value"] for run in (good, worse))
    losses = abs(after - before)[["bac_sw", "azm_err"]]

    def find_failing_metrics(baseline, run, tolerances):
        failures = get_failures(baseline, run, tolerances=tolerances, slices=False)
        return [name for name in losses.index if f"mine: {name} went" in failures]

    assert find_failing_metrics(good, worse, (losses * 0.99).to_dict()) == ["bac_sw", "azm_err"]
    assert find_failing_metrics(good, worse, losses.to_dict()) == []
    assert find_failing_metrics(good, worse, dict.fromkeys(losses.index)) == []
    assert find_failing_metrics(worse, good, dict.fromkeys(losses.index, 0)) == []


def test_degraded_slice_is_named_with_its_scenes(runs):
    comparison = compare(runs["good"], runs["degraded"], gate=Gate(tolerances=WIDE_TOLERANCES))
    (failure,) = comparison.failures
    assert failure.startswith("mine: the slice mode = ear-centered is significantly worse")
    section = comparison.sections[0]
    assert {change.key.level for change in section.slices if change.key.factor == "mode"} == {"ear-centered"}
    scenes = [change.key.level for change in section.largest_changes if change.key.factor == "scene"]
    assert [scene.split(", ")[-1] for scene in scenes] == ["ear-centered"] * 2
    assert not get_failures(runs["good"], runs["degraded"], tolerances=WIDE_TOLERANCES, slices=False)


def test_slice_fails_only_above_minimum_effect(tmp_path):
    errors = np.random.default_rng(0).uniform(1, 6, 48)
    baseline = score_angular_errors(errors, tmp_path / "baseline")
    for loss, fails_by_tolerance in {0.001: {1: False}, 0.9: {1: False, 0.5: True}, 1.5: {1: True, 5: True}}.items():
        run = score_angular_errors(errors + loss * (np.arange(48) % 4 == 2), tmp_path / str(loss))
        for tolerance, fails in fails_by_tolerance.items():
            failures = compare(baseline, run, gate=Gate(tolerances={"le": tolerance})).failures
            expected = ["system: the slice room = 2"] if fails else []
            assert [failure.split(" is ")[0] for failure in failures] == expected


def test_floor_follows_direction_and_skips_systems_without_metric(runs):
    run = runs["two systems"]
    assert not get_failures(run, run, floors={"bac_sw": 0.1, "azm_err": 170, "inference_time": 1})
    assert re.fullmatch(
        "mine: bac_sw is .* below its floor of 0.99\n"
        "mine: azm_err is .* above its limit of 1\n"
        "undirected: bapr has a floor of 0.1 and no value",
        get_failures(
            run, run, floors={"bac_sw": 0.99, "azm_err": 1}, systems={"undirected": {"floors": {"bapr": 0.1}}}
        ),
    )


def test_common_floor_fails_if_no_system_has_metric(runs):
    assert "no value" in get_failures(runs["no directions"], runs["no directions"], floors={"bapr": 0.1})


def test_missing_metric_system_or_condition_fails(runs, tmp_path):
    assert "mine: bapr was 0." in get_failures(runs["good"], runs["no directions"])
    with_noise = write_systems(tmp_path, {"mine": {"baseline": simulate_system(), "noise": simulate_system(skill=-1)}})
    assert get_failures(runs["two systems"], runs["good"]) == "undirected: is missing from the run"
    assert get_failures(with_noise, runs["good"]) == "mine under noise: this condition is missing from the run"


def test_failed_system_fails_and_cannot_be_baseline(runs, tmp_path):
    systems = [{"name": "mine"}, {"name": "undirected", "failure": "a\nb"}]
    failed = copy_run(runs["two systems"], tmp_path / "failed", systems=systems)
    assert get_failures(runs["two systems"], failed) == "undirected: failed: a"
    with pytest.raises(InputError, match="cannot be a baseline"):
        save_baseline(failed, tmp_path / "baseline.tar.xz")


def test_each_condition_is_gated(tmp_path):
    baseline, run = (
        write_systems(
            tmp_path / str(skill), {"m": {"baseline": simulate_system(), "noise": simulate_system(skill=skill)}}
        )
        for skill in (0, -1)
    )
    assert {failure.split(":")[0] for failure in compare(baseline, run).failures} == {"m under noise"}


def test_tolerances_apply_without_intervals(tmp_path):
    baseline, run = (
        write_systems(tmp_path / str(skill), {"m": simulate_system(file_count=1, skill=skill)}) for skill in (0, -2)
    )
    comparison = compare(baseline, run)
    assert not comparison.passed
    assert comparison.sections[0].notes[-1].startswith("No slice was tested: too few recordings")


def test_scored_predictions_match_under_any_name_and_use_chosen_column(tmp_path):
    old = write_clip_run(tmp_path / "old", 30, system_seed=0)
    new = write_clip_run(tmp_path / "new", 30, {"system_seed": 0, "skill": -1}, system_seed=0)
    assert compare(old, new).passed
    assert "new: f went" in get_failures(old, new, column="official")
    assert not compare(save_baseline(old, tmp_path / "old.tar.xz"), new, column="official").passed


def test_baseline_with_sa_from_touching_events_passes(tmp_path):
    spec, counts = create_edition_spec(2023), simulate_clip_counts(2, 13, 0.5, system_seed=0)
    clips, runs = create_clip_set(spec, ["a", "b"], {}), []
    for scale in (1, 0):
        scaled = counts | {name: scale * counts[name] for name in ("same_class_rows", "same_class_close")}
        systems = {"mine": {"baseline": [ClipStatistics(dict.fromkeys(spec.variants, scaled))]}}
        runs.append(write_simulated_run(tmp_path / str(scale), clips, [(spec, create_evaluator(spec))], systems))
    comparison = compare(*runs)
    assert comparison.passed
    assert "SA is not gated" in comparison.sections[0].notes[0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"fingerprints": {"seed": "1"}}, r"differ in seed \(0 and 1\)"),
        ({"finished": False}, "unfinished"),
        ({"format": 3}, "newer seldbench"),
        ({"systems": 3}, "damaged"),
        ({"settings": {"gate": {"floors": 3}}}, "damaged"),
        ({"evaluators": []}, "no labels"),
    ],
)
def test_incomparable_run_is_rejected(runs, tmp_path, fields, message):
    with pytest.raises(InputError, match=message):
        compare(runs["good"], copy_run(runs["good"], tmp_path / "run", **fields))


@pytest.mark.parametrize("table_name", ["counts/0", "metadata", "summary", "catalogue", "classes"])
@pytest.mark.parametrize("damage", ["missing", "truncated", "columns"])
def test_damaged_table_is_rejected(runs, tmp_path, table_name, damage):
    path = copy_run(runs["worse"], tmp_path / "run") / f"{table_name}.parquet"
    if damage == "missing":
        path.unlink()
    elif damage == "truncated":
        path.write_bytes(path.read_bytes()[:-20])
    else:
        pd.read_parquet(path).iloc[:, :1].to_parquet(path)
    with pytest.raises(InputError, match="parquet: missing" if damage == "missing" else r": damaged \("):
        compare(runs["good"], tmp_path / "run")


def test_counts_of_another_run_are_rejected(runs, tmp_path):
    shutil.copy(runs["worse"] / "counts/0.parquet", copy_run(runs["good"], tmp_path / "run") / "counts")
    with pytest.raises(InputError, match="do not give the values in its summary"):
        compare(runs["good"], tmp_path / "run")


def test_two_systems_of_one_run_are_compared(tmp_path):
    run = write_systems(tmp_path, {"good": simulate_system(), "bad": simulate_system(skill=-2)})
    comparison = compare(run, systems=("good", "bad"))
    assert comparison.failures[0].startswith("bad: ")
    assert comparison.sections[0].changes[0].p_value < 0.001
    with pytest.raises(InputError, match="has no system 'god'"):
        compare(run, systems=("god", "bad"))
    with pytest.raises(InputError, match="--systems A B; it has good, bad"):
        compare(run)
