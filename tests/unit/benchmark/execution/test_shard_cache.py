"""The cache file of a shard's predictions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seldbench.benchmark.execution.shard_cache import CachedShard, hash_events
from seldbench.scenes.events import COLUMNS, EventTable
from seldbench.scenes.serialization import decode_events

VALUES = st.sampled_from([0.0, 1.5, -30.0, np.nan])
EVENT_ROWS = st.lists(st.tuples(*[st.integers(0, 2)] * 3, *[VALUES] * 6), max_size=5)


def create_events(rows):
    return EventTable.from_columns(*np.reshape(rows, (-1, len(COLUMNS))).T)


@given(st.lists(EVENT_ROWS, min_size=1, max_size=3))
def test_all_columns_are_read_back(tmp_path_factory, clips):
    path = tmp_path_factory.getbasetemp() / "shard.arrow"
    predictions = list(map(create_events, clips))
    written = CachedShard.from_predictions(np.arange(len(clips))[::-1], predictions, 0.1 + 0.2)
    written.write(path)
    read = CachedShard.read(path)
    assert (read.seconds, read.digest) == (0.1 + 0.2, written.digest)
    assert read.clip_indices.tolist() == written.clip_indices.tolist()
    for actual, expected in zip(decode_events(read.table), predictions, strict=True):
        np.testing.assert_equal(actual.get_columns(), expected.get_columns())


@given(EVENT_ROWS, st.data())
def test_digest_ignores_event_order(rows, data):
    assert hash_events(create_events(data.draw(st.permutations(rows)))) == hash_events(create_events(rows))


def test_digest_covers_scores():
    first, second = (EventTable.from_columns([0], [1], [0], score=score) for score in (0.1, 0.2))
    assert hash_events(first) != hash_events(second)
