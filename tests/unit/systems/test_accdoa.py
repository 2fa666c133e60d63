"""The decoding, the target encoding and the ADPIT loss of ACCDOA and multi-ACCDOA."""

import numpy as np
import pandas as pd
import pytest
from plain_accdoa import compute_adpit_loss_in_loops, decode_in_loops

from seldbench.scenes.common.errors import InputError
from seldbench.systems.accdoa import compute_adpit_loss, decode, encode

EVENTS = pd.DataFrame(
    {
        "onset": [0.05, 0.1, 0.2],
        "offset": [0.2, 9, 0.3],
        "label": ["a", "a", "b"],
        "azimuth": [90, 0, 180],
        "elevation": [0, 90, 0],
        "distance": [1, 2, 3],
    }
)


def flatten_output(output):
    return output.swapaxes(-1, -2).reshape(*output.shape[:-3], -1)


def test_accdoa_decodes_length_as_activity():
    output = np.zeros((3, 2, 3))
    output[0, 0], output[1, 1], output[2, 1] = (0.5, 0, 0), (0, 0.9, 0), (0.5, -0.5, 0.5**0.5)
    events = decode(output, ["a", "b"], 10)
    assert events["label"].tolist() == ["b", "b"]
    expected = [[0.1, 0.2, 90, 0, 0.9], [0.2, 0.3, -45, 45, 1]]
    assert events.drop(columns="label").to_numpy() == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("tracks", "sources"),
    [
        ([0, 10, 90], [90, 5]),
        ([0, 20, 10], [10]),
        ([0, 30, 60], [0, 30, 60]),
        ([175, -175, None], [180]),
        ([0, 30, 20, 10], [15]),
    ],
)
def test_multi_accdoa_merges_nearby_tracks(tracks, sources):
    vectors = [
        (0, 0, 0) if angle is None else (np.cos(np.radians(angle)), np.sin(np.radians(angle)), 0) for angle in tracks
    ]
    assert decode(np.reshape(vectors, (1, -1, 1, 3)), ["a"], 10)["azimuth"].tolist() == pytest.approx(sources)


@pytest.mark.parametrize("is_flat", [False, True])
def test_decoding_with_distance_equals_plain_loops(is_flat):
    rng = np.random.default_rng(0)
    output = (rng.normal(0, 0.4, (200, 1, 2, 4)) + rng.normal(0, 0.1, (200, 3, 2, 4))).astype(np.float32)
    frame, label, x, y, z, distance = np.transpose(decode_in_loops(flatten_output(output), 2))
    events = decode(flatten_output(output) if is_flat else output, ["a", "b"])
    assert (events["label"] == "b").tolist() == label.tolist()
    expected = [frame / 10, np.degrees(np.arctan2(y, x)), distance, np.linalg.norm([x, y, z], axis=0)]
    assert pytest.approx(np.array(expected)) == events[["onset", "azimuth", "distance", "score"]].to_numpy().T


def test_stereo_output_has_no_elevation_and_thresholds_onscreen():
    events = decode([[[0.6, 0.6, 2, 0.7]], [[0, 0.1, 5, 1]]], ["a"], components="xy+distance+onscreen")
    assert events[["azimuth", "elevation", "distance", "onscreen"]].to_numpy().tolist() == [[45, 0, 2, 1]]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (np.zeros((3, 7)), r"\(frames, tracks, 2 classes, 3 or 4\) or \(frames, 6 or 8 or 18 or 24\); got \(3, 7\)"),
        (np.zeros((3, 3, 2)), r"got \(3, 3, 2\)"),
        ([[0, 0, 0, np.nan, 0, 0]], "frame 0, track 0, class 1: y is nan"),
        ([["a"]], "real numbers"),
    ],
)
def test_invalid_output_is_rejected(output, message):
    with pytest.raises(InputError, match=message):
        decode(output, ["a", "b"])


def test_sources_fill_tracks_in_row_order():
    expected = np.zeros((3, 2, 2, 4))
    expected[:2, 0, 0] = 0, 1, 0, 1
    expected[1, 1, 0] = expected[2, 0, 0] = 0, 0, 1, 2
    expected[2, 0, 1] = -1, 0, 0, 3
    assert encode(EVENTS, ["a", "b"], 3, track_count=2, components="xyz+distance") == pytest.approx(expected)
    assert encode(EVENTS, ["a", "b"], 3) == pytest.approx(expected[:, 0, :, :3])


def test_silence_is_encoded_as_zeros_and_decoded_as_no_events():
    targets = encode(pd.DataFrame(), ["a"], 2, track_count=3)
    assert targets.shape == (2, 3, 1, 3)
    assert decode(targets, ["a"]).empty


@pytest.mark.parametrize(
    ("events", "message"),
    [(EVENTS.assign(label="c"), "unknown class 'c'"), (EVENTS.drop(columns="distance"), "distance.* 3 of 3 rows")],
)
def test_invalid_events_are_not_encoded(events, message):
    with pytest.raises(InputError, match=message):
        encode(events, ["a", "b"], 3, components="xyz+distance")


def test_adpit_loss_equals_candidate_table():
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(1)
    output, targets = rng.normal(size=(2, 2, 9, 3, 5, 4))
    targets *= np.arange(3)[:, None, None] < rng.integers(0, 4, (2, 9, 1, 5, 1))
    expected = compute_adpit_loss_in_loops(output, targets)
    assert compute_adpit_loss(torch.tensor(output), targets).item() == pytest.approx(expected)
    assert compute_adpit_loss(torch.tensor(flatten_output(output)), targets).item() == pytest.approx(expected)
    plain_loss = compute_adpit_loss(torch.tensor(output[:, :, 0]), targets[:, :, 0])
    assert plain_loss.item() == pytest.approx(np.square(output - targets)[:, :, 0].mean())

    expected = compute_adpit_loss_in_loops(output[:1, :4], targets[:1, :4])
    output[0, 4:] = output[1] = np.nan
    tensor = torch.tensor(output, requires_grad=True)
    loss = compute_adpit_loss(tensor, targets, lengths=[4, 0])
    loss.backward()
    assert loss.item() == pytest.approx(expected)
    assert tensor.grad.ne(0).flatten(2).all(dim=2).sum(dim=1).tolist() == [4, 0]
    with pytest.raises(InputError, match=r"\(2, 9, 3, 5, 4\) or \(2, 9, 60\); got \(2, 9, 45\)"):
        compute_adpit_loss(torch.zeros(2, 9, 45), targets)
