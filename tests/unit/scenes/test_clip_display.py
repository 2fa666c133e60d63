"""The notebook summary, the plot and the player of a clip."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import soundfile
from matplotlib import pyplot

from seldbench.scenes.clip import TrainingClip
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth

LABEL = r"<b>$\dog$</b>"


@pytest.fixture
def clip():
    """A tone from the left, in FOA."""
    audio = np.outer(np.sin(np.arange(8000)), [3, 3, 0, 0]).astype(np.float32)
    truth = AnnotatedTruth((LABEL,), EventTable.from_columns([0.25], [0.75], [0], [90]), 1)
    fields = {"classes": truth.classes, "format": "foa", "blocks": truth.blocks, "truth": truth, "fold": 1, "seed": 0}
    return TrainingClip(name="<clip>", audio=audio, sample_rate=8000, **fields)


def test_summary_escapes_text(clip):
    html = clip._repr_html_()
    assert "&lt;clip&gt;: 1.0 s, foa, 4 channel(s) at 8,000 Hz" in html
    assert r"<td>0.25</td><td>0.75</td><td>&lt;b&gt;$\dog$&lt;/b&gt;</td><td>90.00</td>" in html


def test_player_keeps_source_on_its_side(clip):
    audio, sample_rate = soundfile.read(BytesIO(clip.play().wav))
    assert (audio.shape, sample_rate) == ((8000, 2), 8000)
    assert np.abs(audio).max(axis=0) == pytest.approx([0.9, 0], abs=1e-4)


def test_plot_shows_references_and_predictions(clip):
    _, class_axes, azimuth_axes = clip.plot(pd.DataFrame({"onset": [0], "offset": [0.5], "azimuth": [270]}))
    class_axes.figure.draw_without_rendering()
    pyplot.close(class_axes.figure)
    assert [label.get_text() for label in class_axes.get_yticklabels()] == [LABEL, "no class"]
    segments = [lines.get_segments()[0].tolist() for lines in azimuth_axes.collections]
    assert segments == [[[0.25, 90], [0.75, 90]], [[0, -90], [0.5, -90]]]
