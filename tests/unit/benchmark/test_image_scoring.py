"""DCASE 2026: the official metrics against a plain oracle, each correction by hand, and invalid files."""

import json

import numpy as np
import pytest
from image_cases import create_square, write_items
from imaging import write_case
from plain_imaging import render_item, score_directories

import seldbench
from seldbench.metrics.imaging.energy_maps import render_energy_maps


def score_items(directory, references, predictions, **options):
    reference = write_items(directory / "reference", {"a": references}, "_std")
    return seldbench.score(reference, write_items(directory / "mine", {"a": predictions}), edition=2026, **options)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return write_case(tmp_path_factory.mktemp("case"), clip_count=12, frame_count=8)


def test_official_metrics_equal_plain_oracle(case):
    scores = seldbench.score(*case, edition=2026)
    expected = score_directories(*case)
    assert {name: scores.official[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert scores.to_dict()["official"] == pytest.approx(scores.official)
    low, high = scores.to_dict()["intervals"]["corrected"]["map"]
    assert 0 < low < scores.corrected["map"] < high < 1


@pytest.mark.parametrize("seed", range(5))
def test_maps_of_lattice_points_equal_griddata(seed):
    """Points on a lattice lie on triangles' edges and on common circles. Some are collinear or cross the seam."""
    rng = np.random.default_rng(seed)
    items = []
    for point_count in (1, 2, 3, 3, 5, 30):
        x, y = rng.integers(-4, 5, (2, point_count)) * [[7.2], [3.6]] + [
            [rng.choice([0, 180])],
            [rng.choice([15, 165])],
        ]
        items.append([np.stack([x % 360, y, rng.uniform(-0.2, 1, point_count)], axis=1).astype(np.float32)])
    expected = [render_item(polygons).ravel() for polygons in items]
    np.testing.assert_allclose(render_energy_maps(items)["official"], expected, atol=1e-5)


def test_copy_of_polygon_between_grid_points_is_a_hit_only_when_corrected(tmp_path):
    items = [create_square(91.8, 91.8, size=1)]
    scores = score_items(tmp_path, items, items)
    assert (scores.official["map"], scores.corrected["map"]) == (0, 1)


def test_duplicate_with_low_score_takes_the_hit_only_officially(tmp_path):
    predictions = [create_square(90, 90, size=38, score=0.9), create_square(90, 90, score=0.1)]
    scores = score_items(tmp_path, [create_square(90, 90)], predictions)
    assert (scores.official["map"], scores.corrected["map"]) == (0.5, 1)


@pytest.mark.parametrize(("step", "official"), [(1, 1), (-1, 0.5)])
def test_equal_scores_are_one_threshold_when_corrected(tmp_path, step, official):
    predictions = [create_square(0, 90), create_square(200, 90, frame=1)][::step]
    scores = score_items(tmp_path, [create_square(0, 90)], predictions)
    assert (scores.official["map"], scores.corrected["map"]) == (official, 0.5)


def test_disjoint_map_counts_as_zero_correlation_when_corrected(tmp_path):
    references = [create_square(90, 90), create_square(90, 90, frame=1)]
    scores = score_items(tmp_path, references, [references[0], create_square(250, 90, frame=1)])
    assert (scores.official["pearson_r"], scores.corrected["pearson_r"]) == pytest.approx((1, 0.5))


def test_missing_file_is_an_error_or_silence(tmp_path):
    items = [create_square(90, 90)]
    paths = write_items(tmp_path / "r", {"a": items, "b": items}, "_std"), write_items(tmp_path / "p", {"a": items})
    with pytest.raises(seldbench.InputError, match=r"no predictions for 1 clip.*: b"):
        seldbench.score(*paths, edition=2026)
    assert seldbench.score(*paths, edition=2026, missing="silence").official["map"] == pytest.approx(51 / 101)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"segmentation": [[[361, 0, 1]]]}, r"annotations\[1\].segmentation\[0\]\[0\]\[0\]: .* 360; got 361"),
        ({"segmentation": [[1, 2, 3]]}, r"annotations\[1\].segmentation\[0\]\[0\]: "),
        ({"segmentation": [[[1, 2, float("nan")]]]}, r"annotations\[1\].segmentation\[0\]\[0\]\[2\]: "),
        ({"category_id": 13}, r"annotations\[1\].category_id must be from 0 to 12; got 13"),
        ({"score": "high"}, r"annotations\[1\].score: "),
        ({"metadata_frame_index": -1}, r"annotations\[1\].metadata_frame_index: "),
    ],
)
def test_invalid_item_is_named_with_its_file(tmp_path, changes, message):
    item = create_square(90, 90)
    with pytest.raises(seldbench.InputError, match=f"mine/a.json: {message}"):
        score_items(tmp_path, [item], [item, item | changes])


@pytest.mark.parametrize("text", ["", '{"annotations": [', "[]", '{"items": []}'])
def test_invalid_document_is_named(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(seldbench.InputError, match=r"a\.json: "):
        seldbench.score(tmp_path / "a.json", tmp_path / "a.json", edition=2026)


def test_runs_share_a_leaderboard_and_a_gate(case, tmp_path):
    reference, predictions = case
    halved = {path.stem: json.loads(path.read_text())["annotations"][::2] for path in predictions.iterdir()}
    worse = write_items(tmp_path / "worse", halved)
    good_run, bad_run, repeated_run = (tmp_path / name for name in ("good", "bad", "repeated"))
    good = seldbench.score(reference, predictions, edition=2026, out=good_run, name="mine")
    bad = seldbench.score(reference, worse, edition=2026, out=bad_run, name="mine")
    seldbench.save_baseline(good_run, tmp_path / "baseline.tar.xz")
    assert seldbench.compare(tmp_path / "baseline.tar.xz", good_run).passed
    assert not seldbench.compare(tmp_path / "baseline.tar.xz", bad_run).passed

    mean = seldbench.score(reference, [predictions, worse], edition=2026, out=repeated_run, name="both")
    values = good.official["map"], bad.official["map"]
    assert mean.official["map"] == pytest.approx(np.mean(values))
    assert mean.to_dict()["sd"]["official"]["map"] == pytest.approx(np.std(values, ddof=1))
    seldbench.leaderboard([good_run, repeated_run], out=tmp_path / "leaderboard.html")
    page = seldbench.report([good_run, repeated_run], tmp_path / "report.html").read_text()
    assert f"{good.corrected['map']:.3f}" in page
