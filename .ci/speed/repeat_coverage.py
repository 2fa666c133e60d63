"""Check by simulation that intervals, paired tests and the gate account for training seeds.

    python .ci/speed/repeat_coverage.py [--trials 500] [NETWORK ...]

Each trial draws 54 clips in five rooms, as in the test set of STARSS22, and trains three seeds each of a network, of an
equally good one, and of one whose larger angular errors cost 0.08 in F. The true values are the means over many seeds
on thousands of clips.
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from simulated_counts import compute_estimates, create_clip_set, create_edition_spec
from simulated_repeats import ClipSample, Network

from seldbench.metrics.base import CORRECTED
from seldbench.metrics.registry import create_evaluator
from seldbench.metrics.uncertainty.estimates import ALPHA, Estimates, MetricKey
from seldbench.metrics.uncertainty.ranking import rank_by_rank_sum
from seldbench.reports.comparison.paired_tests import SliceTest, compute_changes, find_regressed_slices
from seldbench.reports.comparison.seed_noise import SLICE_SHARE, compute_gate_noise

SPEC = create_edition_spec(2023)
TOLERANCES = {spec.name: spec.tolerance for spec in SPEC.metrics if spec.tolerance is not None}
HEADLINE_KEYS = list(map(MetricKey, TOLERANCES))
ROOM_SIZES = (6, 9, 9, 14, 16)
REPEAT_COUNT = 3
SLICE_TRIAL_STEP = 4
"""Only every fourth trial has the rooms as slices, which take most of the time."""
TRUE_LOSS = 0.08
NETWORKS = {
    "starss22": Network(),
    # The hardest case: the seed moves all clips together, so resampling the clips shows none of its variance.
    "seed-only": Network(seed_deviation=0.075, class_deviation=0, clip_deviation=0),
}


def compute_true_values(network, seed_count):
    rng, evaluator, values = np.random.default_rng(0), create_evaluator(SPEC), []
    for _ in range(seed_count):
        counts = network.simulate_counts(rng, ClipSample.draw(rng, 1500))
        metrics = evaluator.compute_metrics({name: array.sum(axis=0) for name, array in counts.items()}, CORRECTED)
        values.append({name: float(metrics[name]) for name in TOLERANCES})
    return pd.DataFrame(values).mean()


def degrade_network(network):
    """Return the network with the angular errors that lose `TRUE_LOSS` in F."""
    factors = (1, 1.2, 1.35, 1.5)
    noiseless = replace(network, seed_deviation=0)
    scores = np.array([compute_true_values(replace(noiseless, error_factor=factor), 6)["f"] for factor in factors])
    return replace(network, error_factor=np.interp(TRUE_LOSS, scores[0] - scores, factors))


def find_failed_checks(before, after):
    """Return the names of the checks of the default gate that fail."""
    changes = compute_changes(before, after, HEADLINE_KEYS)
    noise = compute_gate_noise(changes, [change.spec.is_primary for change in changes], ALPHA)
    limits = np.maximum(noise, list(TOLERANCES.values()))
    failed = {change.key.metric for change, limit in zip(changes, limits, strict=True) if change.is_regression(limit)}
    (slices,) = find_regressed_slices([SliceTest(before, after, TOLERANCES)], ALPHA * SLICE_SHARE)
    return failed | ({"slices"} if slices else set())


def run_trials(network, trial_count, true_seed_count=100):
    """Return the share of trials with each outcome: a table by metric, and a dict for the tests as a whole."""
    rooms = np.arange(len(ROOM_SIZES)).repeat(ROOM_SIZES).astype(str)
    names = list(map(str, range(len(rooms))))
    with_rooms, without_rooms = create_clip_set(SPEC, names, {"room": rooms}), create_clip_set(SPEC, names, {})
    truth, degraded_network = compute_true_values(network, true_seed_count), degrade_network(network)
    rng, outcomes = np.random.default_rng(1), defaultdict(list)

    def train_repeats(one, clips, evaluation_set):
        repeats = [
            compute_estimates(SPEC, one.simulate_counts(rng, clips), evaluation_set) for _ in range(REPEAT_COUNT)
        ]
        return replace(repeats[0], estimates=Estimates.from_repeats([each.estimates for each in repeats])), repeats[0]

    def check_coverage(estimates, levels):
        keys = [MetricKey(name, "room" if level else "", level) for level in levels for name in TOLERANCES]
        ends = np.array([one[:2] for one in estimates.compute_intervals(keys)]).T.reshape(2, len(levels), -1)
        return np.where(np.isnan(ends[0]), np.nan, (ends[0] <= truth.to_numpy()) & (truth.to_numpy() <= ends[1]))

    for trial in range(trial_count):
        has_rooms = trial % SLICE_TRIAL_STEP == 0
        evaluation_set = with_rooms if has_rooms else without_rooms
        clips = ClipSample.draw(rng, len(rooms))
        (first, first_seed), (second, second_seed), (degraded, degraded_seed) = (
            train_repeats(one, clips, evaluation_set) for one in (network, network, degraded_network)
        )
        for estimates, one_seed in ((first, first_seed), (second, second_seed)):
            outcomes["covered"].extend(check_coverage(estimates, [""]))
            outcomes["covered, one seed"].extend(check_coverage(one_seed, [""]))
        if has_rooms:
            outcomes["covered in rooms of 6 to 9 clips"].extend(check_coverage(first, ["0", "1", "2"]))
            outcomes["covered in rooms of 14 and 16 clips"].extend(check_coverage(first, ["3", "4"]))
            outcomes["covered in rooms, one seed"].extend(check_coverage(first_seed, ["0", "1", "2", "3", "4"]))
            outcomes["gate fails on a room: equal"].append("slices" in find_failed_checks(first, second))
        pairs = {
            "equal": (first, second),
            "equal, one seed a side": (first_seed, second_seed),
            "worse": (first, degraded),
        }
        for name, (before, after) in pairs.items():
            outcomes[f"called different: {name}"].append((after[HEADLINE_KEYS] - before[HEADLINE_KEYS]).p_value < ALPHA)
        columns = [
            (Estimates.concatenate([first[[key]], second[[key]]]), first.specs[key.metric].higher_is_better)
            for key in map(MetricKey, SPEC.ranking_metrics)
        ]
        outcomes["called different by sum of ranks: equal"].append(rank_by_rank_sum(columns).p_values[0, 1] < ALPHA)
        outcomes["gate fails: equal"].append(bool(find_failed_checks(first, second)))
        outcomes["gate fails: equal, run of one seed"].append(bool(find_failed_checks(first, second_seed)))
        failed_checks = find_failed_checks(first, degraded)
        outcomes["gate fails: worse"].append(bool(failed_checks))
        outcomes["gate fails on F: worse"].append("f" in failed_checks)
        outcomes["gate fails: worse, run of one seed"].append(bool(find_failed_checks(first, degraded_seed)))
        outcomes["100 x SD between seeds"].append(first[HEADLINE_KEYS].sd)
    shares = {name: np.nanmean(values, axis=0) for name, values in outcomes.items()}
    by_metric = {name: shares.pop(name) for name in list(shares) if np.ndim(shares[name])}
    return pd.DataFrame(by_metric, list(TOLERANCES)), shares


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("networks", nargs="*", metavar="NETWORK", default=list(NETWORKS), help=", ".join(NETWORKS))
    parser.add_argument("--trials", type=int, default=500)
    options = parser.parse_args()
    for network_name in options.networks:
        shares_by_metric, overall_shares = run_trials(NETWORKS[network_name], options.trials)
        print(f"\n{network_name}: percent of {options.trials:,} trials on simulated counts")
        print((100 * shares_by_metric.T).round(1).to_string())
        print(*(f"{outcome}: {100 * share:.1f}" for outcome, share in overall_shares.items()), sep="\n", flush=True)
