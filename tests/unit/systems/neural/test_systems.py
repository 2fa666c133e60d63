"""The parameters of the neural systems."""

import pytest

from seldbench.scenes.common.errors import ConfigError
from seldbench.systems.neural.systems import SeldNet


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"size": "smal"}, "did you mean 'small'"),
        ({"size": ["small"]}, "unknown size"),
        ({"epochs": 0}, "epochs must be a positive integer; got 0"),
        ({"steps": 1.5}, "steps must be a positive integer; got 1.5"),
        ({"batch": True}, "batch must be a positive integer; got True"),
        ({"epochs": 1, "steps": 2}, "mutually exclusive; got epochs=1 and steps=2"),
        ({"threshold": 1.0}, "threshold must be a number greater than 0 and less than 1; got 1.0"),
        ({"min_score": 2}, "min_score must be a number from 0 to 1; got 2"),
        ({"augment": ["channel_swaps"]}, "did you mean 'channel_swap'"),
        ({"network": "cao"}, "unknown network"),
        ({"network": "official", "size": "small"}, "size must be 'published' for network 'official'"),
    ],
)
def test_invalid_params_are_rejected(params, message):
    with pytest.raises(ConfigError, match=message):
        SeldNet(**params)


@pytest.mark.parametrize(
    ("augment", "expected"),
    [(None, (False, False)), (True, (True, True)), ("remix", (False, True)), (["channel_swap"], (True, False))],
)
def test_published_size_has_only_requested_augmentations(augment, expected):
    (stage,) = SeldNet(augment=augment).stages
    assert (stage.training.channel_swap, stage.training.remix) == expected
