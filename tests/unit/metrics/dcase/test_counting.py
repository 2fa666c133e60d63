"""Invariants of the counts, on seeded synthetic clips with many ties."""

import numpy as np
import pytest
from dcase_cases import YEARS, approximate, convert_to_cartesian, create_events, create_random_clips, map_clips
from scipy.spatial.transform import Rotation

from seldbench.benchmark import InputError, score
from seldbench.metrics.dcase import counting
from seldbench.metrics.dcase.counts import total
from seldbench.metrics.dcase.editions import VARIANTS, get_edition
from seldbench.metrics.dcase.rates import rates
from seldbench.scenes.dcase import limits
from seldbench.scenes.dcase.event_conversion import convert_events_to_frames
from seldbench.scenes.events import EventTable


@pytest.fixture(scope="module", params=YEARS)
def year(request):
    return request.param


@pytest.fixture(scope="module")
def clips(year):
    """One clip with continuous angles, and one for each of three grids."""
    angle_steps = [None, 10, 20, 45]
    pairs = [create_random_clips(year, seed, 1, angle_step) for seed, angle_step in enumerate(angle_steps)]
    return [
        {f"clip{index}": table for index, tables in enumerate(role_tables) for table in tables.values()}
        for role_tables in zip(*pairs, strict=True)
    ]


def compute_corrected(year, reference, predictions):
    return score(reference, predictions, edition=year).corrected


def test_metrics_are_invariant_to_order_and_coordinates(year, clips):
    expected = approximate(compute_corrected(year, *clips))
    assert (
        compute_corrected(
            year, *(map_clips(side, lambda table: table.sample(frac=1, random_state=0)) for side in clips)
        )
        == expected
    )
    renamed = ({f"{9 - index}": table for index, table in enumerate(side.values())} for side in clips)
    assert compute_corrected(year, *renamed) == expected
    assert (
        compute_corrected(year, clips[0], map_clips(clips[1], lambda table: convert_to_cartesian(table, 0.6)))
        == expected
    )


def test_metrics_are_invariant_to_common_rotation(year, clips):
    def rotate_directions(table):
        if year == 2025:  # azimuths are folded to the front, so the only symmetry is a mirror
            return table.assign(azimuth=-table["azimuth"])
        table = convert_to_cartesian(table)
        table[["x", "y", "z"]] = Rotation.from_rotvec([0.4, -1.1, 2.0]).apply(
            table[["x", "y", "z"]].to_numpy(copy=True)
        )
        return table

    assert compute_corrected(year, *(map_clips(side, rotate_directions) for side in clips)) == approximate(
        compute_corrected(year, *clips)
    )


def test_reference_as_prediction_gets_best_values(year, clips):
    shuffled = map_clips(clips[0], lambda table: table.sample(frac=1, random_state=0))
    actual = compute_corrected(year, clips[0], shuffled)
    assert actual == approximate(
        {name: float(name in ("f", "fr", "lr", "osa", "mf", "sa", "precision", "recall")) for name in actual}
    )


def test_counts_are_independent_of_batching(year, clips, monkeypatch):
    reference, predictions = clips
    expected = score(reference, predictions, edition=year).counts
    separate = [score(reference[name], predictions[name], edition=year).counts for name in expected.names]
    monkeypatch.setattr(counting, "_BATCH_ROW_COUNT", 100)
    batched = score(reference, predictions, edition=year).counts
    assert batched.names == expected.names
    for variant in VARIANTS:
        for name, array in expected.get_variant(variant).items():
            concatenated = np.concatenate([counts.get_variant(variant)[name] for counts in separate])
            np.testing.assert_allclose(concatenated, array, rtol=1e-12, err_msg=name)
            np.testing.assert_allclose(batched.get_variant(variant)[name], array, rtol=1e-12, err_msg=name)


def test_weighted_sums_equal_scoring_the_resample(year):
    reference, predictions = create_random_clips(year, 0)
    counts = score(reference, predictions, edition=year).counts
    draws = np.array([[[2, 0, 1], [1, 1, 1]]])
    batch = rates(total(counts.corrected, draws), counts.edition)
    drawn = [counts.names[index] for index in (0, 0, 2)]
    resample = compute_corrected(
        year, *({str(i): side[name] for i, name in enumerate(drawn)} for side in (reference, predictions))
    )
    assert {name: values[0, 0] for name, values in batch.items()} == approximate(resample)


def test_groups_equal_scoring_their_clips(year):
    reference, predictions = create_random_clips(year, 0)
    groups = score(reference, predictions, edition=year).to_dict()["groups"]
    fold = ({name: table for name, table in side.items() if "fold1" in name} for side in (reference, predictions))
    assert groups["fold"]["1"]["corrected"] == approximate(compute_corrected(year, *fold))
    assert list(groups["room"]) == ["1", "2", "3"]
    assert set(groups["overlap"]) == {str(table["frame"].value_counts().max()) for table in reference.values()}


def test_edition_accepts_other_classes_and_duration():
    edition = get_edition(2019).with_classes(["dog", "cat"], seconds=2)
    reference, predictions = (
        convert_events_to_frames([EventTable.from_columns([0], [offset], 1, 30)], edition.format) for offset in (1, 0.5)
    )
    values = rates(total(counting.count_frame_tables(reference, predictions, 1, edition)["corrected"]), edition)
    assert (values["fr"], values["mf"]) == approximate((0.75, 2 / 3))


@pytest.mark.parametrize(
    ("limit", "size"), [("MAX_ROWS_PER_CLIP", 20), ("MAX_PAIRS_PER_CLIP", 40), ("MAX_CLIPS_TIMES_CLASSES", 13)]
)
def test_size_limits_are_inclusive(monkeypatch, limit, size):
    monkeypatch.setattr(limits, limit, size)
    assert score(create_events(), create_events(), edition=2022).corrected["f"] == 1
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(InputError, match=f"the limit of {size - 1}"):
        score(create_events(), create_events(), edition=2022)
