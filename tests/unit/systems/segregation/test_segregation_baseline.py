from types import SimpleNamespace

import numpy as np
import pytest

from seldbench.scenes.common.errors import ConfigError
from seldbench.systems.segregation.baseline import Segregated, build_events


def test_positive_logits_become_events_scored_by_sigmoid():
    clip = SimpleNamespace(classes=("a", "b"), blocks=np.array([[0, 1 / 2], [1 / 3, 5 / 6]]))
    logits = np.log([[3, 1], [0.5, 0.1], [1, 9]], dtype=np.float32)
    events = build_events(clip, logits, np.array([0, 1, 1]), np.array([10.0, -40, 20]))
    assert events["label"].tolist() == ["a", "b"]
    expected = [[1 / 12, 5 / 12, 10, 0.75], [5 / 12, 9 / 12, 20, 0.9]]
    assert events[["onset", "offset", "azimuth", "score"]].to_numpy() == pytest.approx(np.array(expected))


@pytest.mark.parametrize("max_samples", [99, 1000.0, "1000"])
def test_system_rejects_invalid_max_samples(max_samples):
    with pytest.raises(ConfigError, match=f"max_samples.*got {max_samples!r}"):
        Segregated(max_samples)
