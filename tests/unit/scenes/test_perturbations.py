import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth
from seldbench.scenes.perturbations import DirectionPerturbation, OracleDirections, rotate_to_bisect


@pytest.mark.parametrize(
    ("azimuths", "expected"),
    [((90,), (0,)), ((67.5, 112.5), (-22.5, 22.5)), ((170, -170), (-10, 10)), ((90, 45, 135), (0, -45, 45))],
)
def test_rotation_bisects_sources_in_any_order(azimuths, expected):
    assert rotate_to_bisect(azimuths) == expected
    assert rotate_to_bisect(azimuths[::-1]) == expected[::-1]


def test_azimuth_errors_have_requested_sigma():
    perturbed = DirectionPerturbation(sigma=10).apply(
        np.tile([-90.0, 90], (4000, 1)), np.zeros(4000, bool), np.random.default_rng(0)
    )
    assert perturbed.mean(axis=0) == pytest.approx([-90, 90], abs=0.5)
    assert np.cov(perturbed.T) == pytest.approx(100 * np.eye(2), abs=6)


@pytest.mark.parametrize(
    ("extra_streams", "counts"), [(-2, [1, 1, 1]), (-1, [2, 1, 1]), (1, [4, 2, 1]), (2, [5, 3, 2])]
)
def test_count_errors_drop_or_add_streams(extra_streams, counts):
    streams = np.tile([[-30, 10, 50], [10, np.nan, np.nan], [0, np.nan, np.nan]], (300, 1))
    perturbed = DirectionPerturbation(extra_streams=extra_streams).apply(
        streams, np.tile([False, False, True], 300), np.random.default_rng(0)
    )
    assert np.isfinite(perturbed).sum(axis=1).tolist() == counts * 300
    kept_fractions = np.array([(perturbed[::3] == azimuth).any(axis=1).mean() for azimuth in (-30, 10, 50)])
    assert kept_fractions == pytest.approx(min(1, counts[0] / 3), abs=0.09)


def test_oracle_directions_are_sorted_and_perturbed(mixer):
    rendering = mixer.render_sources([90, 270, 0, 1], mixer.bank.select_targets("test", 1, 0)[0]).mix([0, 0, 0])
    assert OracleDirections.from_truth(rendering.truth, rendering.seed).directions == (-90, 0.5, 90)
    perturbed = OracleDirections.from_truth(rendering.truth, rendering.seed, DirectionPerturbation(sigma=5))
    assert not {*perturbed.directions, *perturbed.streams.ravel()} & {-90, 0.5, 90}
    assert not (np.diff(perturbed.streams) < 0).any()


@given(st.integers(0, 12), st.integers(-3, 3), st.sampled_from([0, 10]))
def test_perturbed_annotated_clip_has_expected_stream_counts(event_count, extra_streams, sigma):
    onsets = np.arange(event_count) * 2
    truth = AnnotatedTruth(("a",), EventTable.from_columns(onsets, onsets + 1, 0, onsets * 10), 25)
    oracle = OracleDirections.from_truth(truth, 0, DirectionPerturbation(sigma, extra_streams))
    assert oracle.streams.shape == (len(truth.blocks), max(1, 1 + extra_streams))
    assert np.array_equal(
        np.isfinite(oracle.streams).sum(axis=1), np.maximum(1, truth.active_source_counts + extra_streams)
    )
