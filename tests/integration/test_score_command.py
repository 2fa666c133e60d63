"""The command `score`, its JSON, and its run directory."""

import json
import subprocess
import sys

import numpy as np
import pytest
from dcase_cases import (
    YEARS,
    approximate,
    create_frames,
    create_random_clips,
    map_clips,
    write_clips,
)

from seldbench.benchmark import InputError, score
from seldbench.benchmark.cli import main
from seldbench.metrics.dcase.editions import VARIANTS
from seldbench.reports.dcase import read_counts
from seldbench.reports.folder import open_run


@pytest.fixture
def directories(tmp_path):
    reference, predictions = create_random_clips(2022, 0)
    return write_clips(tmp_path / "reference", reference), write_clips(tmp_path / "mine", predictions)


@pytest.fixture
def run_command(monkeypatch, capsys):
    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["seldbench", "score", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, *capsys.readouterr()

    return run_command


def test_json_output_equals_python_result(run_command, directories):
    status, out, _ = run_command(*directories, "--edition", 2022, "--json", "--average", "micro")
    actual, expected = json.loads(out), score(*directories, edition=2022, average="micro")
    assert status == 0
    assert list(actual["official"]) == ["er", "f", "le", "lr", "seld", "mf", "sa", "precision", "recall"]
    assert (actual["official"], actual["corrected"]) == (expected.official, expected.corrected)
    assert actual["macro"]["official"] == score(*directories, edition=2022).official
    assert actual["classes"]["bell"]["corrected"]["f"] is None


def test_tables_print_names_without_markup(run_command, directories):
    for directory in directories:
        (directory / "fold1_room1_mix001.csv").rename(directory / "[bold]a.csv")
    status, out, _ = run_command(*directories, "--edition", 2022, "--by", "file", "--by", "class", "--by", "fold")
    scores = score(*directories, edition=2022)
    (line,) = (line for line in out.splitlines() if line.startswith("F "))
    assert status == 0
    assert [line.split()[1], line.split()[4]] == [f"{scores.official['f']:.4f}", f"{scores.corrected['f']:.4f}"]
    assert all(text in out for text in ("[bold]a", "water tap", "The columns differ"))


def test_invalid_input_exits_with_status_2(run_command, directories):
    (directories[1] / "fold1_room1_mix001.csv").unlink()
    status, out, error = run_command(*directories, "--edition", 2022)
    assert (status, out) == (2, "")
    assert "fold1_room1_mix001" in error
    assert "counted as silence" in run_command(*directories, "--edition", 2022, "--missing", "silence")[1]


def test_command_imports_no_slow_library(directories):
    program = f"""
import sys
from seldbench.benchmark.cli import app
app(["score", {str(directories[0])!r}, {str(directories[1])!r}, "--edition", "2019", "--json"], standalone_mode=False)
loaded = {{"pandas", "torch", "numba", "matplotlib", "sed_eval"}} & set(sys.modules)
assert not loaded, loaded
"""
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)


def test_run_tables_equal_scores(run_command, directories, tmp_path):
    for directory, clips in zip(directories, create_random_clips(2022, 1), strict=True):  # enough for the bootstrap
        write_clips(directory, {f"{name}9": frames for name, frames in clips.items()})
    assert run_command(*directories, "--edition", 2022, "--out", tmp_path / "run")[0] == 0
    run, expected = open_run(tmp_path / "run"), score(*directories, edition=2022).to_dict()
    assert run.info.systems[0].name == "mine"
    summary = run.summary.set_index("metric")
    assert {one["metric"]: summary.loc[one["metric"], "value"] for one in expected["separate"]} == pytest.approx(
        {one["metric"]: one["value"] for one in expected["separate"]}
    )
    summary = summary.loc[list(expected["corrected"])]
    assert summary["value"].to_dict() == expected["corrected"]
    assert summary["official"].to_dict() == expected["official"]
    assert summary.loc["f", ["low", "high"]].tolist() == expected["intervals"]["corrected"]["f"]
    assert summary.loc["f", ["official_low", "official_high"]].tolist() == expected["intervals"]["official"]["f"]
    scene = run.scenes.set_index(["scene", "metric"]).loc["fold2_room2_mix001", "f"]
    assert (scene["value"], scene["fold"]) == (expected["files"]["fold2_room2_mix001"]["corrected"]["f"], "2")
    slices = run.table("slices").set_index(["factor", "level", "metric"])
    assert slices.loc[("fold", "1", "le"), "official"] == expected["groups"]["fold"]["1"]["official"]["le"]
    classes = run.table("classes").set_index(["label", "metric"])
    assert classes.loc[("clapping", "f"), "value"] == approximate(expected["classes"]["clapping"]["corrected"]["f"])


@pytest.mark.parametrize("year", YEARS)
def test_counts_are_read_back_from_run(year, tmp_path):
    reference, predictions = (side | {"silent": create_frames()} for side in create_random_clips(year, 0))
    scores = score(reference, predictions, edition=year, average="macro", out=tmp_path, name="x", intervals=False)
    stored = read_counts(open_run(tmp_path), "x")
    assert (stored.edition, stored.names) == (scores.edition, scores.counts.names)
    for variant in VARIANTS:
        np.testing.assert_equal(stored.get_variant(variant), scores.counts.get_variant(variant))


def test_fingerprints_depend_on_content(directories, tmp_path):
    reference, predictions = create_random_clips(2022, 0)
    score(*directories, edition=2022, out=tmp_path / "run")
    score(reference, predictions, edition=2022, out=tmp_path / "run", name="mine")  # the same run, from memory

    def shift_azimuths(clips):
        return map_clips(clips, lambda table: table.assign(azimuth=table["azimuth"] + 1))

    for sides, options, difference in [
        ((shift_azimuths(reference), predictions), {}, "reference"),
        ((reference, shift_azimuths(predictions)), {}, "system 'mine'"),
        ((reference, predictions), {"average": "micro"}, "average"),
        ((reference, predictions), {"edition": 2023}, "edition"),
    ]:
        with pytest.raises(InputError, match=f"differs in {difference}"):
            score(*sides, **{"edition": 2022} | options, out=tmp_path / "run", name="mine")


def test_run_stores_prediction_scores(tmp_path):
    reference = create_frames((0, 1, 30), (1, 1, 30))
    score(reference, reference.assign(confidence=[0.25, 0.75]), edition=2022, out=tmp_path, name="x", intervals=False)
    assert open_run(tmp_path).read_predictions("x")["score"].tolist() == [0.25, 0.75]
