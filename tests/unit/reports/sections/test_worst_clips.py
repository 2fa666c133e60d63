"""The view of one clip."""

from io import BytesIO

import numpy as np
import pytest
from fabricated_runs import create_clip_tables
from html_parsing import parse_html
from matplotlib.image import imread

from seldbench.reports.page import clip_page
from seldbench.reports.sections.worst_clips import create_clip_views
from seldbench.reports.storage.output_kinds import CLIP_PAGE, REPORT


@pytest.fixture(scope="module")
def tables():
    return create_clip_tables("mine", "one", ("bell", "dog"), seconds=4)


def test_events_become_paths_by_role(tables):
    events = tables["clip_events"][:4].assign(
        label=["bell", "dog", "bell", "dog"], onset=[1, 0, 1.5, 3], offset=[2, 4, 2, 4], azimuth=[30, 270, 40, None]
    )
    (view,) = create_clip_views(tables["clips"], events)
    assert [(path.role, path.commands) for path in view.azimuth_paths] == [
        ("target", "M1.00 -30H2.00"),  # left is up
        ("distractor", "M0.00 90H4.00"),
        ("predicted", "M1.50 -40H2.00"),
    ]
    roles = {label: [path.role for path in paths] for label, paths in view.class_tracks.items()}
    assert roles == {"bell": ["target", "predicted"], "dog": ["distractor", "other"]}


def test_spectrogram_has_lowest_band_at_bottom(tables):
    levels = np.zeros((64, 3000), np.uint8)
    levels[:16, 1500:] = 255
    (view,) = create_clip_views(tables["clips"].assign(spectrogram=[levels.tobytes()]), tables["clip_events"])
    is_bright = imread(BytesIO(view.spectrogram), "jpeg").mean(axis=2) > 128
    assert is_bright[48:, 500:].all()
    assert is_bright.sum() == 16 * 500


def test_clip_page_without_events_or_audio(tables, tmp_path):
    path = clip_page(tables["clips"], tables["clip_events"][:0], "fabricated counts", tmp_path / "clip.html")
    page = parse_html(path)
    for expected in ("fabricated counts", "25.0%", "No audio. Fabricated."):
        assert expected in page.text
    assert not page.find_all("audio")
    assert CLIP_PAGE.matches(path)
    assert not REPORT.matches(path)
