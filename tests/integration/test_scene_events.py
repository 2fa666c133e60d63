"""The DCASE metrics of a run on static scenes, for systems with and without classes and directions."""

import subprocess
import sys

import numpy as np
import pytest
from project import Project

import seldbench
from seldbench.benchmark import compare, leaderboard, save_baseline
from seldbench.metrics.dcase.interval_counting import METRIC_NAMES
from seldbench.metrics.uncertainty.estimates import MetricKey
from seldbench.reports.storage.estimates import StoredResult

CONDITION = "count_error=+1"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(directory := tmp_path_factory.mktemp("project"))
    project.write_file("scenes.yaml", "test: [{layouts: [[45], [-30, 30], [0, 60, -60]]}]\ntrain: [{layouts: [[0]]}]")
    project.write_file(
        "plugins.py",
        """
        import pandas as pd

        class Undirected:
            def predict(self, clip):
                return pd.DataFrame({"onset": [0, 0.5], "offset": [1, 2], "label": clip.classes[:2]})

        class Complete(Undirected):
            needs_directions = True

            def predict(self, clip):
                return super().predict(clip).assign(azimuth=clip.directions[0])

        class Unlabelled(Undirected):
            classifies = False

            def predict(self, clip):
                return super().predict(clip).drop(columns="label").assign(azimuth=30)
        """,
    )
    systems = [{"name": name.lower(), "use": f"plugins.py:{name}"} for name in ("Complete", "Undirected", "Unlabelled")]
    size = {"train_files_per_class": 1, "test_files_per_class": 2, "min_seconds": 0}
    benchmark = project.write_benchmark(*systems, conditions={"count_error": [1]}, size=size)
    return seldbench.run(benchmark, directory / "run", report=False, jobs=0, progress=False)


def compute_f_score(counts, weights=1):
    return 2 * (counts["hits"] * weights).sum() / ((counts["references"] + counts["predictions"]) * weights).sum()


def test_counts_are_pooled_in_every_table(run):
    counts, label = run.table("counts/0", "baseline").astype({"hits": float, "references": float}), run.info.classes[1]
    for name, row_query, count_query in (
        ("summary", "value > 0", "scene > 0"),
        ("slices", "factor == 'n_sources' and level == '3'", "scene == 3"),
        ("scenes", "scene == 2", "scene == 2"),
        ("classes", f"label == '{label}'", f"label == '{label}'"),
    ):
        rows = run.table(name, "baseline").query(f"system == 'complete' and metric == 'f' and {row_query}")
        assert rows["value"].tolist() == pytest.approx([compute_f_score(counts.query(count_query))])


def test_resample_weights_each_recording_in_all_its_scenes(run):
    counts = run.table("counts/0", "baseline")
    estimates = StoredResult(run, 0, "baseline").load_estimates("corrected")[[MetricKey("f")]]
    recording_indices = counts["file"].map({file: index for index, file in enumerate(run.table("files")["file"])})
    resample_weights = estimates.design.weights[1:21][:, recording_indices.astype(int)]
    expected = np.diff([compute_f_score(counts, weights) for weights in resample_weights])
    assert expected.any()
    np.testing.assert_allclose(np.diff(estimates.deviations[:20, 0]), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["summary", "slices", "classes", "scenes"])
def test_unsupported_metric_is_null_with_reason(run, name):
    table = run.table(name, "baseline")
    known_rows = table.dropna(subset=table.columns.intersection(["value", "low", "q25"]), how="all")
    metrics_by_system, all_metrics = known_rows.groupby("system")["metric"].agg(set), set(table["metric"])
    detection_metrics = {"er", "f", "precision", "recall", "fr", "bac_tw", "dr_tw", "spec_tw"}
    assert metrics_by_system["undirected"] == detection_metrics & all_metrics
    assert metrics_by_system.get("unlabelled", set()) == {"de", "fr"} & all_metrics
    assert table["reason"][table["value"].isna()].notna().all()
    assert set(table.query("system == 'unlabelled' and metric == 'f'")["reason"]) == {"the system gives no classes"}


def test_events_are_not_counted_under_direction_perturbation(run):
    rows = run.table("summary", CONDITION).query("reason == 'not counted under this condition'")
    assert tuple(rows["metric"]) == METRIC_NAMES
    assert rows["value"].isna().all()


def test_only_supported_metrics_are_ranked_and_gated(run, tmp_path):
    for metric, expected in (("f", {"complete", "undirected"}), ("de", {"complete", "unlabelled"})):
        assert {row.system for row in leaderboard([run], rank_by=metric).standings if row.rank} == expected
    comparison = compare(save_baseline(run, tmp_path / "baseline.tar.xz"), run)
    assert comparison.passed
    gated_metrics = {section.title: list(section.tolerances) for section in comparison.sections}
    titles = ("complete", f"complete under {CONDITION}", "undirected")
    assert [len(gated_metrics[title]) for title in titles] == [16, 11, 6]
    # No sources of one class overlap, so SA is null. The others have no default tolerance.
    assert set(run.info.metrics) - set(gated_metrics["complete"]) == {"sa", "precision", "recall", "ap", "best_f"}
    assert gated_metrics["unlabelled"] == ["de", "fr"]


def test_gate_does_not_import_numba():
    script = "import sys, seldbench.reports.comparison.regression_output; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
