"""The values that the figures on static scenes plot, and the published values beside them."""

import numpy as np
import pytest
from fabricated_runs import NO_DIRECTIONS, create_condition, write_fabricated_run
from report_figures import draw_panel, get_element

from seldbench.reports import published_results
from seldbench.reports.page import create_detail_sections
from seldbench.reports.sections.conditions import create_condition_section
from seldbench.reports.sections.context import ReportContext
from seldbench.reports.storage.schema import SystemInfo

CONDITIONS = [
    *(create_condition("azimuth_error", sigma) for sigma in (None, 20, 5)),
    create_condition("count_error", -1),
    *(create_condition("diffuse_noise", snr) for snr in (0, 10)),
]
PAPER_SOURCES = {"catalogue": "trowitzsch2019", "sounds": "NIGENS"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    systems = [SystemInfo(name="mine", oracle=True), SystemInfo(name=NO_DIRECTIONS)]
    return write_fabricated_run(tmp_path_factory.mktemp("run"), systems, conditions=CONDITIONS)


@pytest.fixture(scope="module")
def sections(run):
    return create_detail_sections(ReportContext([run]))


@pytest.fixture(scope="module")
def scene_errors(run):
    rows = run.scenes.query("system == 'mine' and condition == 'baseline' and metric == 'azm_err'")
    return rows.set_index("scene")["value"]


@pytest.mark.parametrize(
    ("figure", "expected_ticks", "conditions"),
    [
        (
            "azimuth-error",
            ["0", "5", "20", "random"],
            ["baseline", "azimuth_error=5", "azimuth_error=20", "azimuth_error=random"],
        ),
        ("count-error", ["-1", "0"], ["count_error=-1", "baseline"]),
        ("diffuse-noise", ["no noise", "10", "0"], ["baseline", "diffuse_noise=10", "diffuse_noise=0"]),
    ],
)
def test_conditions_are_plotted_in_order(run, sections, figure, expected_ticks, conditions):
    axes = draw_panel(sections, figure, "DR_tw")
    values = run.summary.query("system == 'mine' and metric == 'dr_tw'").set_index("condition")["value"]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == expected_ticks
    assert list(axes.lines[0].get_ydata()) == list(values[conditions])
    assert len(axes.lines) == (2 if figure == "diffuse-noise" else 1)


def test_factor_figure_plots_weighted_means(sections, scene_errors):
    expected = [[0, scene_errors[[2, 4]].mean()], [10, scene_errors[[3, 5]].mean()]]
    np.testing.assert_allclose(draw_panel(sections, "by-snr", "AzmErr").lines[0].get_xydata(), expected)


def test_direction_figure_plots_weighted_means(sections, scene_errors):
    expected = [[0, scene_errors[[1, 4, 5]] @ [2, 1, 2] / 5], [30, scene_errors[[2, 3]] @ [1, 2] / 3]]
    np.testing.assert_allclose(draw_panel(sections, "by-direction", "AzmErr").lines[0].get_xydata(), expected)


def test_box_shows_quantiles_of_scenes(sections, scene_errors):
    axes = draw_panel(sections, "spread-localization", "AzmErr")
    whiskers = np.array(axes.collections[0].get_segments())[:, :, 1].ravel()
    np.testing.assert_allclose(whiskers, np.percentile(scene_errors, [0, 25, 75, 100]))
    assert axes.lines[0].get_ydata()[0] == pytest.approx(scene_errors.median())


@pytest.mark.parametrize(
    ("sounds", "settings", "expected"),
    [
        ("NIGENS", {}, "the same scenes and sound bank"),
        ("NIGENS", {"size": {"test_files_per_class": 2}}, "directly with this run (a limited number of files)"),
        ("synthetic sounds", {"size": {"min_seconds": 3}}, "this run (synthetic sounds, another clip length)"),
        ("NIGENS", {"format": "foa"}, "not compare directly with this run (another protocol"),
    ],
)
def test_note_lists_differences_from_paper(run, sounds, settings, expected):
    info = run.info.model_copy(update={"sources": PAPER_SOURCES | {"sounds": sounds}, "settings": settings})
    assert expected in published_results.describe_scene_comparability(info, 468)
    assert "other scenes" in published_results.describe_scene_comparability(info, 467)
    assert "other scenes" in published_results.describe_scene_comparability(run.info, 468)


@pytest.mark.parametrize("audio_format", ["binaural", "foa"])
def test_published_values_are_plotted_for_paper_scenes(run, monkeypatch, audio_format):
    monkeypatch.setattr(published_results, "_PAPER_SCENE_COUNT", 5)
    context = ReportContext([run])
    context.info = run.info.model_copy(update={"sources": PAPER_SOURCES, "settings": {"format": audio_format}})
    sections = [create_condition_section(context)]
    assert list(draw_panel(sections, "count-error", "DR_tw").lines[1].get_ydata()) == [0.688, 0.817]
    assert len(draw_panel(sections, "count-error", "BAPR").lines) == 1
    assert ("The protocol differs" in get_element(sections, "azimuth-error").caption) == (audio_format == "foa")
