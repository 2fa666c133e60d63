"""The training loop and the notebook in `examples/`, and the cost of importing the package."""

import re
import runpy
import subprocess
import sys

import pytest
from paths import REPOSITORY


def test_training_loop_lowers_loss(capsys):
    pytest.importorskip("torch")
    path = REPOSITORY / "examples/training/train.py"
    source = path.read_text()
    assert len(source.splitlines()) < 80
    assert "seldbench." not in source
    runpy.run_path(str(path))["train_network"](epoch_count=2, worker_count=0)
    first_loss, second_loss = map(float, re.findall(r"loss ([\d.]+), F [\d.]+", capsys.readouterr().out))
    assert second_loss < first_loss


def test_notebook_displays_clip_run_and_scores(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(REPOSITORY / "examples/notebook.ipynb", as_version=4)
    client = nbclient.NotebookClient(notebook, startup_timeout=300, resources={"metadata": {"path": tmp_path}})
    outputs = [output.data for cell in client.execute().cells for output in cell.get("outputs", ()) if "data" in output]
    clip, player, plot, run, _, scores = outputs
    assert "foa, 4 channel(s)" in clip["text/html"]
    assert "data:audio/wav" in player["text/html"]
    assert "image/png" in plot
    assert "<th>Intensity</th>" in run["text/html"]
    assert "<th>official</th><th>corrected</th>" in scores["text/html"]


def test_metric_and_accdoa_tools_import_no_heavy_library():
    code = """
import sys, seldbench
seldbench.SeldMetric(2023).compute(), seldbench.accdoa.compute_adpit_loss
print(*{"torch", "torchmetrics", "numba", "matplotlib"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
