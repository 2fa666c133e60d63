"""The DCASE baselines and the ResNet-Conformer: sizes, targets, checkpoints and decoding."""

import os
import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from neural_cases import EMPTY_SLOT, create_clip

from seldbench.scenes.common.errors import ConfigError, DataError
from seldbench.systems.accdoa_layout import AccdoaArray
from seldbench.systems.neural.conformer import MAX_ATTENTION_OFFSET, _RelativeAttention
from seldbench.systems.neural.dcase_systems import DcaseBaseline, ResnetConformer
from seldbench.systems.neural.decoding import ClipPrediction, TrackOutputs
from seldbench.systems.neural.model import Model
from seldbench.systems.neural.pretrained import PretrainedFiles
from seldbench.systems.neural.targets import UNCONSTRAINED_RANGE
from seldbench.systems.neural.track_objective import TrackObjective


def create_network(system, channel_count, class_count=13):
    classes = tuple(map(str, range(class_count)))
    return Model(system.stages[0], classes, "foa", UNCONSTRAINED_RANGE, (64, channel_count), 0.5).network


def get_official_weights(network):
    return {name: value for name, value in network.state_dict().items() if name not in ("mean", "deviation")}


@pytest.mark.parametrize(
    ("system", "channel_count", "expected"),
    [
        (DcaseBaseline(2022), 7, 604_533),
        (DcaseBaseline(2022), 10, 606_261),
        (DcaseBaseline(2023), 7, 737_141),
        (DcaseBaseline(2023), 10, 738_869),
        (DcaseBaseline(2024), 7, 742_172),
        (DcaseBaseline(2024), 10, 743_900),
        (DcaseBaseline(2025), 2, 734_261),
        (ResnetConformer(), 7, 11_754_297),
    ],
)
def test_parameter_count_equals_official_count(system, channel_count, expected):
    assert sum(parameter.numel() for parameter in create_network(system, channel_count).parameters()) == expected


def test_relative_attention_matches_its_formula():
    torch.manual_seed(0)
    attention, sequence = _RelativeAttention(width=8, head_count=2), torch.randn(1, 6, 8)
    queries, keys, values = attention.input_projection(sequence[0]).reshape(6, 3, 2, 4).unbind(1)
    embeddings = attention.offset_embedding(torch.arange(6)[:, None] - torch.arange(6) + MAX_ATTENTION_OFFSET)
    logits = torch.einsum("ihd,jhd->hij", queries, keys) + torch.einsum("ihd,ijd->hij", queries, embeddings)
    expected = attention.output_projection(torch.einsum("hij,jhd->ihd", (logits / 2).softmax(2), values).flatten(1))
    torch.testing.assert_close(attention(sequence)[0], expected)


def test_events_of_one_class_fill_tracks_in_order():
    targets = torch.tensor([[[1, 90, 0, 2], [0, 0, 90, 1], [1, 180, 0, 3], EMPTY_SLOT]])
    expected = torch.zeros(1, 3, 2, 4)
    expected[0, [0, 0, 1], [1, 0, 1]] = torch.tensor([[0.0, 1, 0, 2], [0, 0, 1, 1], [-1, 0, 0, 3]])
    torch.testing.assert_close(TrackObjective(2, "xyz+distance").convert_targets(targets), expected)
    folded = TrackObjective(2, "xy+distance").convert_targets(targets)
    assert folded[0, 1, 1].tolist() == pytest.approx([1, 0, 3], abs=1e-6)


def test_validation_error_counts_only_nearby_tracks():
    objective = TrackObjective(1, "xyz+distance")
    outputs = torch.tensor([1.0, 0, 0, 0]).repeat(2, 3)
    targets = torch.tensor([[[0.0, 0, 0, 0]], [[0, 90, 0, 0]]])
    assert objective.evaluate(outputs, targets) == (pytest.approx(0.5 + (0 + 2 / 4) / 2), None)


def test_weak_track_is_candidate_unless_it_duplicates_an_active_one():
    tracks = np.float32([[0.9, 0, 0], [0.4, 0.01, 0], [0, 0.25, 0]])[None, :, None]
    prediction = ClipPrediction(TrackOutputs(AccdoaArray(tracks, ("x", "y", "z"))), 10, 0.5, UNCONSTRAINED_RANGE)
    rows = prediction.decode(["dog"], min_score=0.1)
    assert rows.candidate.tolist() == [False, True]
    assert rows[["azimuth", "score"]].to_numpy() == pytest.approx(np.array([[0, 0.9], [90, 0.25]]))


@pytest.mark.parametrize(
    ("edition", "channel_count", "class_count", "message"),
    [
        (2023, 10, 13, "0.conv.weight has the shape (64, 7, 3, 3) in the file and has the shape (64, 10, 3, 3) in"),
        (2024, 7, 13, "fnn_list.1.weight has the shape (117, 128) in the file and has the shape (156, 128) in"),
        (2023, 7, 2, "fnn_list.1.weight has the shape (117, 128) in the file and has the shape (18, 128) in"),
        (2022, 7, 13, "0.in_proj_weight has the shape (384, 128) in the file and is missing in the network"),
    ],
)
def test_checkpoint_of_other_network_is_rejected(edition, channel_count, class_count, message, tmp_path):
    torch.save(get_official_weights(create_network(DcaseBaseline(2023), 7)), tmp_path / "model.h5")
    network = create_network(DcaseBaseline(edition), channel_count, class_count)
    with pytest.raises(DataError, match=re.escape(message)):
        PretrainedFiles(tmp_path / "model.h5").load_into(network)


def test_checkpoint_with_code_is_rejected_without_running_it(tmp_path):
    class CreateMarkerOnLoad:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    torch.save({"weight": CreateMarkerOnLoad()}, tmp_path / "model.h5")
    with pytest.raises(DataError, match="could run code"):
        PretrainedFiles(tmp_path / "model.h5").load_into(create_network(DcaseBaseline(), 7))
    assert not (tmp_path / "unpickled").exists()


def test_checkpoint_of_2025_predicts_without_training(tmp_path):
    weights = get_official_weights(create_network(DcaseBaseline(2025), 2, class_count=2))
    weights["fnn_list.1.weight"].zero_()
    weights["fnn_list.1.bias"].zero_()[[1, 3, 5]] = torch.tensor([20, 20, 2.5])  # x, y and distance of the class "high"
    renamed = {
        re.sub(r"conv_block_list.(\d)", lambda match: f"conv_blocks.{int(match[1]) // 3}", name)
        .replace("mhsa_block_list", "mhsa_layers")
        .replace("layer_norm_list", "layer_norms"): value
        for name, value in weights.items()
    }
    torch.save({"seld_model": renamed, "opt": {}, "epoch": 3}, tmp_path / "best_model.pth")
    system = DcaseBaseline(2025, weights=tmp_path / "best_model.pth")
    assert system.fit is None
    events = system.predict(create_clip([], 5.3, "stereo", sample_rate=24_000))
    assert events.onset.tolist() == pytest.approx(np.arange(53) / 10)
    assert events[["label", "azimuth", "distance"]].drop_duplicates().to_numpy().tolist() == [["high", 45, 2.5]]


def test_scaler_of_other_shape_is_rejected(tmp_path):
    np.savez(tmp_path / "scaler.npz", mean=np.zeros((7, 64)), std=np.ones((7, 64)))
    with pytest.raises(
        DataError, match=re.escape("`mean` must have the shape (10, 64) (channels, bands); got (7, 64)")
    ):
        PretrainedFiles(scaler=tmp_path / "scaler.npz").load_into(create_network(DcaseBaseline(), 10))


def test_distances_are_omitted_if_training_labels_have_none():
    outputs = TrackOutputs(AccdoaArray(np.ones((1, 1, 1, 4), np.float32), ("x", "y", "z", "distance")))
    prediction = ClipPrediction(outputs, 10, 0.5, replace(UNCONSTRAINED_RANGE, has_distances=False))
    assert list(prediction.decode(["dog"])) == ["onset", "offset", "label", "azimuth", "elevation", "score"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"edition": 2021}, "edition must be one of 2022, 2023, 2024, 2025; got 2021"),
        ({"features": "salsa_lite"}, "did you mean 'salsa-lite'"),
        ({"edition": 2025, "features": "gcc"}, "do not apply to edition 2025"),
        ({"weights": "missing.h5"}, "missing.h5: no such file"),
    ],
)
def test_invalid_params_are_rejected(params, message):
    with pytest.raises(ConfigError, match=message):
        DcaseBaseline(**params)
