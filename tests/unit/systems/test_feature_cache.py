from types import SimpleNamespace

import numpy as np

from seldbench.systems import feature_cache
from seldbench.systems.feature_cache import LastClipCache, get_attributed_time


def test_cache_hit_skips_computation_and_attributes_its_time(monkeypatch):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(feature_cache, "perf_counter", lambda: clock.seconds)

    @LastClipCache
    def sum_audio(clip):
        clock.seconds += 3
        return clip.audio.sum()

    start_time = get_attributed_time()
    clip = SimpleNamespace(audio=np.ones(4))
    assert sum_audio(clip) == 4
    assert sum_audio(SimpleNamespace(audio=np.ones(4))) == 4
    assert clock.seconds == 3
    assert round(get_attributed_time() - start_time, 6) == 6

    clip.audio *= 2
    assert sum_audio(clip) == 8
