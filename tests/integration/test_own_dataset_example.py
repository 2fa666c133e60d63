"""The example of a six-channel dataset with its own classes."""

import runpy
import shutil

import pytest
from paths import REPOSITORY

import seldbench


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    directory = shutil.copytree(REPOSITORY / "examples/own_dataset", tmp_path_factory.mktemp("example") / "dataset")
    runpy.run_path(str(directory / "write_recordings.py"), run_name="__main__")
    return directory


def test_beamformer_locates_events_from_the_array_geometry(example):
    run = seldbench.run(example / "benchmark.yaml", example.parent / "run", jobs=0, progress=False)
    values = run.table("summary").set_index("metric")["value"]
    assert run.info.classes == ["hum", "whistle", "hiss"]
    assert values["f"] == 1
    assert values["le"] < 2.5  # half of the beamformer's grid
    assert "STARSS" not in (run.folder / "report.html").read_text()


def test_dataset_without_training_clips_takes_only_pretrained_systems(example):
    catalogue = (example / "catalogue.yaml").read_text().replace("train: train/, ", "")
    (example / "test-only.yaml").write_text(catalogue)
    options = {"jobs": 0, "report": False, "progress": False}
    benchmark = {"catalogue": str(example / "test-only.yaml")}
    with pytest.raises(seldbench.InputError, match="split 'development' has no `train`"):
        seldbench.run(benchmark | {"systems": f"{example}/beamformer.py:Beamformer"}, example.parent / "a", **options)
    systems = [{"name": "copy", "predictions": str(example / "test")}]
    run = seldbench.run(benchmark | {"systems": systems}, example.parent / "b", **options)
    assert run.table("summary").set_index("metric")["value"]["f"] == 1
