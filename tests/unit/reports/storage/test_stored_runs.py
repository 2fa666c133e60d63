"""Runs of every released format open, and `score` stores what `rescore` and the readers need."""

import pandas as pd
import pytest
from paths import STORED

from seldbench import InputError, open_run, rescore, save_baseline, score
from seldbench.reports.dcase import read_counts
from seldbench.reports.folder import open_run_or_baseline
from seldbench.reports.storage.estimates import StoredResult

COLUMNS = ["frame", "class", "azimuth", "elevation", "distance_cm"]
REFERENCE = {
    "fold4_room1_mix001": pd.DataFrame([(0, 1, 10, 0, 207), (1, 1, 10, 0, 207), (1, 1, 90, 0, 113)], columns=COLUMNS),
    "fold4_room2_mix001": pd.DataFrame([(3, 0, -40, 20, 150), (14, 2, 0, 0, 90)], columns=COLUMNS),
}
PREDICTIONS = {
    "fold4_room1_mix001": pd.DataFrame([(1, 1, 95, 0, 226), (1, 1, 12, 0, 190), (12, 3, 0, 0, 100)], columns=COLUMNS),
    "fold4_room2_mix001": pd.DataFrame([], columns=COLUMNS),
}
QUIET = {"report": False, "progress": False}


@pytest.mark.parametrize("path", sorted(STORED.glob("format-*/*")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_stored_run_opens_and_converts_to_baseline(path, tmp_path):
    run = open_run_or_baseline(path)
    converted = open_run_or_baseline(save_baseline(run, tmp_path / "baseline.tar.xz"))
    pd.testing.assert_frame_equal(converted.summary, run.summary)
    before, after = (StoredResult(one, 0, "baseline").load_estimates("corrected") for one in (run, converted))
    assert after.estimates.value == pytest.approx(before.estimates.value, nan_ok=True)
    assert after.estimates.deviations == pytest.approx(before.estimates.deviations, nan_ok=True)


def test_format_1_run_and_baseline_explain_that_they_have_no_predictions():
    with pytest.raises(InputError, match="format 1 has no predictions"):
        open_run(STORED / "format-1/dcase").read_predictions("synthetic")
    with pytest.raises(InputError, match="baseline file has no predictions"):
        open_run_or_baseline(STORED / "format-1/dcase.tar.xz").read_references()


@pytest.fixture(scope="module")
def scored_run(tmp_path_factory):
    score(REFERENCE, PREDICTIONS, edition=2024, out=(path := tmp_path_factory.mktemp("scored") / "run"), name="mine")
    return open_run(path)


def test_scored_run_returns_its_events_in_seconds_and_metres(scored_run):
    columns = ["clip", "condition", "onset", "offset", "label", "azimuth", "distance"]
    assert scored_run.read_predictions("mine")[columns].iloc[0].tolist() == pytest.approx(
        ["fold4_room1_mix001", "baseline", 0.1, 0.2, "male speech", 95, 2.26]
    )
    assert scored_run.read_references()[columns].iloc[0].tolist() == pytest.approx(
        ["fold4_room1_mix001", "baseline", 0, 0.2, "male speech", 10, 2.07]
    )
    assert read_counts(scored_run, "mine").corrected["hits"].sum(axis=1).tolist() == [2, 0]


@pytest.mark.parametrize(("arguments", "message"), [(["min"], "did you mean 'mine'"), (["mine", "x"], "no condition")])
def test_unknown_system_or_condition_is_rejected(scored_run, arguments, message):
    with pytest.raises(InputError, match=message):
        scored_run.read_predictions(*arguments)


@pytest.mark.parametrize("edition", [2021, 2023, 2024, 2025])
def test_rescoring_equals_scoring_by_that_edition(scored_run, edition, tmp_path):
    summary = rescore(scored_run, tmp_path, edition=edition, **QUIET).summary.set_index("metric")
    expected = score(REFERENCE, PREDICTIONS, edition=edition, classes=scored_run.info.classes)
    for column, values in (("value", expected.corrected), ("official", expected.official)):
        assert summary.loc[list(values), column].dropna().to_dict() == pytest.approx(
            {k: v for k, v in values.items() if v is not None}
        )


def test_rescoring_does_not_replace_run_of_another_edition(scored_run):
    with pytest.raises(InputError, match="differs in edition"):
        rescore(scored_run, scored_run.folder, edition=2023, **QUIET)


def test_metrics_that_need_distances_are_null_if_references_have_none(tmp_path):
    score(REFERENCE, PREDICTIONS, edition=2022, out=tmp_path / "2022")
    summary = rescore(tmp_path / "2022", tmp_path / "2024", edition=2024, **QUIET).summary.set_index("metric")
    assert summary["value"][["f", "diste", "rde"]].isna().all()
    assert "no distances" in summary["reason"]["f"]
    assert summary["value"]["doae"] == pytest.approx(3.5)
