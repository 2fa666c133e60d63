"""`SeldMetric` against `score`, for tables and ACCDOA arrays, and its torchmetrics adapter."""

import pickle

import numpy as np
import pandas as pd
import pytest
from dcase_cases import YEARS, approximate, create_random_clips

from seldbench import InputError, SeldMetric, accdoa, score

CLASSES = ["dog", "baby"]
LENGTHS = [31, 0, 12, 20]


def assert_equals_scores(metric, scores):
    values = metric.compute()
    for actual, expected in ((values.pop("official"), scores.official), (values, scores.corrected)):
        assert actual == {name: approximate(value) for name, value in expected.items()}


def score_tables(references, predictions, edition):
    tables = (dict(enumerate(references)), dict(enumerate(predictions)))
    return score(*tables, edition=edition, classes=CLASSES, check_conventions=False)


@pytest.fixture(scope="module")
def references():
    events = {"onset": [0, 0.3, 0.5], "offset": [1, 1.1, 1.2], "label": ["dog", "dog", "baby"], "distance": [1, 2, 3]}
    table = pd.DataFrame(events | {"azimuth": [10, 20, -100], "elevation": [0, 0, 30]})
    return [table[:0] if not length else table for length in LENGTHS]


@pytest.fixture(scope="module")
def output(references):
    """Noisy targets of the shape (batch, frames, tracks, classes, 4), which bfloat16 holds exactly. Padding is NaN."""
    targets = [accdoa.encode(table, CLASSES, 31, track_count=3, components="xyz+distance") for table in references]
    output = np.round(np.random.default_rng(0).normal(targets, 0.2) * 32).astype(np.float32) / 32
    output[np.arange(31) >= np.array(LENGTHS)[:, None]] = np.nan
    return output


def decode_clips(output, **options):
    return [accdoa.decode(clip[:length], CLASSES, **options) for clip, length in zip(output, LENGTHS, strict=True)]


@pytest.mark.parametrize("year", YEARS)
def test_tables_equal_score_in_any_batches(year):
    references, predictions = create_random_clips(year, seed=1, angle_step=10)
    names = list(references)
    first, second = SeldMetric(year), SeldMetric(year)
    first.update({name: predictions[name] for name in names[1::-1]}, {name: references[name] for name in names[:2]})
    first.update([], [])
    second.update([predictions[names[2]]], [references[names[2]]])
    merged = first.merge(pickle.loads(pickle.dumps(second)))
    assert_equals_scores(merged, score(references, predictions, edition=year, check_conventions=False))


@pytest.mark.parametrize(
    ("year", "select_values", "components"),
    [
        (2022, lambda output: output[:, :, 0, :, :3], None),
        (2023, lambda output: output[..., :3], None),
        (2024, lambda output: output, None),
        (2024, lambda output: output.swapaxes(-1, -2).reshape(4, 31, -1), None),
        (2025, lambda output: output[..., [0, 1, 3]], "xy+distance"),
    ],
    ids=["plain", "multi", "distance", "flat", "stereo"],
)
def test_arrays_equal_score_of_decoded_events(output, references, year, select_values, components):
    values = select_values(output)
    metric = SeldMetric(year, CLASSES)
    metric.update(values[:1], references[:1])
    metric.update(values[1:], references[1:], lengths=LENGTHS[1:])
    assert_equals_scores(metric, score_tables(references, decode_clips(values, components=components), year))


def test_output_without_distance_gives_only_other_metrics(output, references):
    complete, partial = SeldMetric(2024, CLASSES), SeldMetric(2024, CLASSES)
    complete.update(output, references, LENGTHS)
    partial.update(output[..., :3], references, LENGTHS)
    values = partial.compute()
    assert values["f"] is values["rde"] is values["official"]["f"] is None
    assert values["doae"] == approximate(complete.compute()["doae"])


def test_encoded_references_keep_close_sources_and_exact_angles(references):
    predictions = references[0].assign(azimuth=[30, 0, -100])
    targets = accdoa.encode(references[0], CLASSES, 12, track_count=3, components="xyz+distance")
    metric = SeldMetric(2024, CLASSES)
    metric.update([predictions], targets[None])
    assert_equals_scores(metric, score_tables(references[:1], [predictions], 2024))
    assert metric.compute()["f"] == 1


@pytest.mark.parametrize(("year", "frame_rate"), [(2023, 50), (2019, 10)])
def test_other_frame_rates_are_resampled(references, year, frame_rate):
    targets = accdoa.encode(references[0], CLASSES, 2 * frame_rate, frame_rate, track_count=2)
    metric = SeldMetric(year, CLASSES, frame_rate=frame_rate, merge_degrees=0)
    metric.update([targets], references[:1])
    assert metric.compute()["mf"] == 1


def test_later_changes_to_a_table_have_no_effect(references):
    predictions = references[0].astype({"azimuth": float})
    metric = SeldMetric(2024, CLASSES)
    metric.update(predictions, references[0])
    predictions.loc[:, "azimuth"] = 90.0
    assert metric.compute()["f"] == 1
    metric.reset()
    assert metric.compute()["f"] is metric.compute()["official"]["f"] is None


@pytest.mark.parametrize(
    ("create_arguments", "message"),
    [
        (lambda output, tables: (output, tables), r"predictions\['1'\] must be finite.* \(3 such clips\)"),
        (lambda output, tables: (output[..., :2], tables), r"2 classes, 3 or 4\).*got \(4, 31, 3, 2, 2\)"),
        (lambda output, tables: (output[:3], tables), "same batch size; got 3 and 4"),
        (lambda output, tables: (output, tables, [31, 0, 12]), r"lengths must have the shape \(4,\)"),
        (lambda output, tables: (output, tables, [16000, 0, 1, 1]), r"lengths\[0\].* at most the 31"),
        (lambda output, tables: (output, tables, [1.5, 0, 1, 1]), r"lengths\[0\] must be a whole number"),
        (lambda output, tables: (output[:1], output[:1, :30]), "must have the 30 frames of its reference; got 31"),
        (lambda output, tables: (output[:1], output[:1, ..., :3]), "reference has no distances"),
        (lambda output, tables: ({"a": tables[0]}, {"b": tables[0]}), "same clips.* 'a'"),
        (lambda output, tables: ("directory", tables), "use seldbench.score"),
        (
            lambda output, tables: (
                [table.assign(label="cat") for table in tables],
                dict(zip("wxyz", tables, strict=True)),
            ),
            r"(?s)predictions\['w'\], row 1: unknown class 'cat'.*3 of the batch's 4 clips",
        ),
    ],
)
def test_invalid_batch_leaves_state_unchanged(output, references, create_arguments, message):
    metric = SeldMetric(2024, CLASSES)
    metric.update(output, references, LENGTHS)
    expected = metric.count_batch(output, references, LENGTHS)
    with pytest.raises(InputError, match=message):
        metric.update(*create_arguments(output, references))
    assert metric.counts.tolist() == expected.tolist()


def test_other_settings_cannot_be_merged():
    with pytest.raises(InputError, match="same edition to be merged; got 2022 and 2023"):
        SeldMetric(2022).merge(SeldMetric(2023))


def test_bfloat16_tensors_with_gradients_equal_arrays(output, references):
    torch = pytest.importorskip("torch")
    metric = SeldMetric(2024, CLASSES)
    metric.update(torch.tensor(output, requires_grad=True).bfloat16(), references, torch.tensor(LENGTHS))
    assert_equals_scores(metric, score_tables(references, decode_clips(output), 2024))


def test_torchmetrics_adapter_synchronizes_exact_counts(output, references):
    torch = pytest.importorskip("torch")
    pytest.importorskip("torchmetrics")
    metric = SeldMetric(2024, CLASSES)
    other = metric.to_torchmetrics()
    adapter = metric.to_torchmetrics(
        distributed_available_fn=lambda: True, dist_sync_fn=lambda state, group: [state, other.count_bits]
    )
    torch.nn.ModuleList([adapter]).to(torch.bfloat16)
    adapter.update(output[:1], references[:1])
    assert adapter(output[1:2], references[1:2], [0])["f"].isnan()
    with pytest.raises(InputError, match="finite"):
        adapter(output, references)
    other.update(output[2:], references[2:], LENGTHS[2:])

    metric.update(output, references, LENGTHS)
    expected = metric.compute()
    expected |= {f"official_{name}": value for name, value in expected.pop("official").items()}
    assert {name: value.item() for name, value in adapter.compute().items()} == approximate(expected)
