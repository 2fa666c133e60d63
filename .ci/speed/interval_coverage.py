"""Check the intervals and tests by simulation, against known true values.

    python .ci/speed/interval_coverage.py [--trials 1000] [SIZE ...]

No audio is involved. Simulated counts form a finite population, so the true value is the population's own, and each
trial draws a test set from it. Every recording is in the population twice, with the counts of systems A and B swapped,
so those two are equally good. System C is B, but degraded: it misses 40% of its hits in the ear-centered scenes, or in
one room. It is part of every fifth trial.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from simulated_counts import (
    BLOCKWISE_SPEC,
    DEGRADED_MISS_RATE,
    PAPER_CATALOGUE,
    compute_estimates,
    create_clip_set,
    create_edition_spec,
    create_file_table,
    create_scene_set,
    flatten_scene_counts,
    simulate_clip_counts,
    simulate_scene_counts,
)

from seldbench.metrics.base import CORRECTED
from seldbench.metrics.registry import create_aggregation, create_evaluator
from seldbench.metrics.uncertainty.estimates import ALPHA, Estimates, MetricKey
from seldbench.metrics.uncertainty.ranking import rank_by_rank_sum
from seldbench.reports.comparison.paired_tests import SliceTest, find_regressed_slices

SYSTEM_A, SYSTEM_B, SYSTEM_C = range(3)


def create_populations(simulate_counts, recording_axis):
    """Return the counts of systems A, B and C. `simulate_counts` takes a system seed and whether it is degraded."""
    intact = [simulate_counts(seed, False) for seed in (0, 1)]
    degraded = [simulate_counts(seed, True) for seed in (0, 1)]
    return [
        {name: np.concatenate([first[name], second[name]], recording_axis) for name in first}
        for first, second in (intact, intact[::-1], degraded[::-1])
    ]


@dataclass
class SceneSimulation:
    class_count: int
    file_count: int
    layout_count: int = 1
    """For each mode and SNR. All 468 scenes would take hours, and the recordings determine the widths."""
    degraded_slice = ("mode", "ear-centered")
    spec = BLOCKWISE_SPEC

    @cached_property
    def catalogue(self):
        single_source = PAPER_CATALOGUE[PAPER_CATALOGUE["n_sources"] == 1][:1]
        sampled = PAPER_CATALOGUE.groupby(["mode", "snr_db"]).sample(self.layout_count, random_state=0)
        return pd.concat([single_source, sampled])

    @cached_property
    def populations(self):
        return create_populations(lambda *args: simulate_scene_counts(self.catalogue, self.class_count, 100, *args), 1)

    @cached_property
    def evaluation_set(self):
        return create_scene_set(self.catalogue, create_file_table(self.class_count, self.file_count))

    def compute_true_values(self):
        clips = create_scene_set(self.catalogue, create_file_table(self.class_count, 200))
        aggregation = create_aggregation(self.spec, create_evaluator(self.spec), clips)
        statistics, weights = flatten_scene_counts(self.populations[SYSTEM_A]), np.ones((1, 200 * self.class_count))
        values = aggregation.aggregate(statistics, CORRECTED, weights)
        rows = {("", ""): 0} | {(one.factor, one.level): row for row, one in enumerate(clips.slices[1:], 2)}
        return {MetricKey(name, *group): values[name][row, 0] for group, row in rows.items() for name in values}

    def draw_sample(self, rng):
        return np.arange(self.class_count)[:, None], rng.integers(200, size=(self.class_count, self.file_count))

    def select_counts(self, system, sample):
        return flatten_scene_counts({name: array[sample] for name, array in self.populations[system].items()})


@dataclass
class ClipSimulation:
    year: int
    recording_count: int
    min_prevalence: float
    degraded_slice = ("room", "1")

    @cached_property
    def spec(self):
        return create_edition_spec(self.year)

    @cached_property
    def factors(self):
        """Each recording's levels."""
        indices = np.arange(self.recording_count)
        return {"room": (1 + indices % 4).astype(str), "overlap": (1 + 3 * indices // len(indices)).astype(str)}

    @cached_property
    def populations(self):
        def simulate_counts(seed, is_degraded):
            class_count, miss_rate = len(self.spec.options["classes"]), DEGRADED_MISS_RATE if is_degraded else 0
            return simulate_clip_counts(5000, class_count, self.min_prevalence, seed, miss_rate)

        return create_populations(simulate_counts, 0)

    @cached_property
    def evaluation_set(self):
        return create_clip_set(self.spec, list(map(str, range(self.recording_count))), self.factors)

    def compute_true_values(self):
        totals = {name: array.sum(axis=0) for name, array in self.populations[SYSTEM_A].items()}
        values = create_evaluator(self.spec).compute_metrics(totals, CORRECTED)
        groups = [("", ""), *((one.factor, one.level) for one in self.evaluation_set.slices[1:])]
        return {MetricKey(name, *group): value for group in groups for name, value in values.items()}

    def draw_sample(self, rng):
        return rng.integers(10_000, size=self.recording_count)

    def select_counts(self, system, sample):
        is_degraded = (system == SYSTEM_C) & (self.factors["room"] == "1")[:, None]
        return {
            name: np.where(is_degraded, self.populations[SYSTEM_C][name][sample], array[sample])
            for name, array in self.populations[min(system, SYSTEM_B)].items()
        }


@dataclass
class CutSimulation(ClipSimulation):
    """As in DCASE 2025, each recording yields `cut_count` overlapping cuts.

    A cut has a random share of each class's counts in its recording. With `by_recording=False`, the clip names do not
    identify the recording, so the cuts are resampled as if they were independent.
    """

    cut_count: int = 20
    by_recording: bool = True

    @cached_property
    def evaluation_set(self):
        template = "mix{}_deg000_start{}" if self.by_recording else "mix{}_clip{}"
        names = [template.format(*indices) for indices in np.ndindex(self.recording_count, self.cut_count)]
        factors = {name: levels.repeat(self.cut_count) for name, levels in self.factors.items()}
        return create_clip_set(self.spec, names, factors)

    def draw_sample(self, rng):
        shape = self.recording_count * self.cut_count, len(self.evaluation_set.classes)
        return super().draw_sample(rng), rng.uniform(0, 1, shape)

    def select_counts(self, system, sample):
        recordings, shares = sample
        return {
            name: counts.repeat(self.cut_count, axis=0) * shares[:, : counts.shape[1]]
            for name, counts in super().select_counts(system, recordings).items()
        }


SIMULATIONS = {
    "9x2": SceneSimulation(9, 2, layout_count=4),
    "14x9": SceneSimulation(14, 9),
    "14x17": SceneSimulation(14, 17),
    "macro-78": ClipSimulation(2023, 78, min_prevalence=0.08),
    "micro-100": ClipSimulation(2021, 100, min_prevalence=0.3),
    "macro-400": ClipSimulation(2023, 400, min_prevalence=0.08),
    "cuts-20": CutSimulation(2021, 20, min_prevalence=0.3),
    "cuts-20-by-clip": CutSimulation(2021, 20, min_prevalence=0.3, by_recording=False),
    "cuts-78": CutSimulation(2023, 78, min_prevalence=0.08),
    "cuts-78-by-clip": CutSimulation(2023, 78, min_prevalence=0.08, by_recording=False),
}


def run_trials(simulation, trial_count):
    """Return the share of trials with each outcome: a table by metric, and a dict for the tests as a whole."""
    truth, rng, outcomes = simulation.compute_true_values(), np.random.default_rng(1), defaultdict(list)
    specs = {spec.name: spec for spec in simulation.spec.metrics}
    keys, true_values = list(truth), np.array(list(truth.values()))
    headline_keys = [key for key in keys if not key.factor]
    metric_names = [key.metric for key in headline_keys]
    key_metrics, is_slice = np.array([key.metric for key in keys]), np.array([bool(key.factor) for key in keys])
    minimum_effects = {name: spec.tolerance for name, spec in specs.items() if spec.tolerance is not None}

    def estimate_system(system, sample):
        return compute_estimates(simulation.spec, simulation.select_counts(system, sample), simulation.evaluation_set)

    def find_regressions(before, after):
        return find_regressed_slices([SliceTest(before, after, minimum_effects)], ALPHA)[0]

    for trial in range(trial_count):
        sample = simulation.draw_sample(rng)
        first, second = estimate_system(SYSTEM_A, sample), estimate_system(SYSTEM_B, sample)
        low, high = first[keys].compute_intervals([specs[key.metric] for key in keys])
        is_covered, has_interval = (low <= true_values) & (true_values <= high), is_slice & ~np.isnan(low)
        outcomes["covered"].append(is_covered[~is_slice])
        outcomes["covered in slices"].append(
            [is_covered[has_interval & (key_metrics == name)].mean() for name in metric_names]
        )
        outcomes["called different"].append((second[headline_keys] - first[headline_keys]).p_value < ALPHA)
        outcomes["slice alarm, A to B"].append(bool(find_regressions(first, second)))
        if trial % 5 == 0:
            degraded = estimate_system(SYSTEM_C, sample)
            for name, baseline in (("B", second), ("A", first)):
                slices = {change.key[1:] for change in find_regressions(baseline, degraded)}
                outcomes[f"degraded slice named, {name} to C"].append(simulation.degraded_slice in slices)
        if isinstance(simulation, ClipSimulation):
            columns = [
                (Estimates.concatenate([first[[key]], second[[key]]]), specs[key.metric].higher_is_better)
                for key in map(MetricKey, simulation.spec.ranking_metrics)
            ]
            outcomes["called different by sum of ranks"].append(rank_by_rank_sum(columns).p_values[0, 1] < ALPHA)
    shares = {name: np.mean(values, axis=0) for name, values in outcomes.items()}
    by_metric = {name: shares.pop(name) for name in list(shares) if np.ndim(shares[name])}
    return pd.DataFrame(by_metric, metric_names), shares


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", nargs="*", metavar="SIZE", default=list(SIMULATIONS), help=", ".join(SIMULATIONS))
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    for size in options.sizes:
        shares_by_metric, overall_shares = run_trials(SIMULATIONS[size], options.trials)
        print(f"\n{size}: percent of {options.trials:,} trials on simulated counts")
        print((100 * shares_by_metric.T).round(1).to_string())
        print(*(f"{outcome}: {100 * share:.1f}" for outcome, share in overall_shares.items()), sep="\n", flush=True)
