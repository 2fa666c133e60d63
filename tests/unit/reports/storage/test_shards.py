import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldbench.reports.storage.shards import ShardFile, compute_table_digest, write_shards
from seldbench.scenes.common.errors import CorruptRunError
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import StaticSceneTruth
from seldbench.scenes.references import Reference, decode_references, encode_references
from seldbench.scenes.serialization import decode_events, encode_events

EVENT_ROWS = st.tuples(st.floats(0, 9), st.floats(0, 9), st.integers(0, 5), *[st.floats()] * 6)
EVENT_TABLES = st.lists(EVENT_ROWS, max_size=3).map(lambda rows: EventTable.from_columns(*np.reshape(rows, (-1, 9)).T))


@given(st.lists(EVENT_TABLES, min_size=1, max_size=3))
def test_events_survive_file_round_trip_exactly(tmp_path_factory, tables):
    path, encoded = tmp_path_factory.getbasetemp() / "events.parquet", encode_events(tables)
    write_shards(path, [("baseline", np.arange(len(tables)), encoded), ("noise", np.arange(len(tables)) + 5, encoded)])
    ((clip_indices, stored),) = ShardFile(path).iter_condition("noise")
    assert clip_indices.tolist() == list(range(5, 5 + len(tables)))
    assert compute_table_digest(stored) == compute_table_digest(encoded)
    for actual, expected in zip(decode_events(stored), tables, strict=True):
        np.testing.assert_equal(actual.get_columns(), expected.get_columns())


def test_digest_depends_on_assignment_of_events_to_clips():
    event, empty = EventTable.from_columns([0], 1, 0), EventTable.from_columns([], [], [])
    assert compute_table_digest(encode_events([event, empty])) != compute_table_digest(encode_events([empty, event]))


def test_scene_references_survive_round_trip():
    events = EventTable.from_columns([0.5], 1, 1, 30, track=0)
    truths = [
        StaticSceneTruth(("a", "b"), events, 0.9, (30.0, -30.0), np.array([[True, False], [True, True]])),
        StaticSceneTruth(("a", "b"), events, 0.5, (10.0,), np.array([[False]])),
    ]
    restored = decode_references(encode_references([Reference(truth, 2**79 + 1) for truth in truths]), ("a", "b"))
    assert [reference.seed for reference in restored] == [2**79 + 1] * 2
    np.testing.assert_array_equal(restored[0].truth.streams, [[30, np.nan], [-30, 30]])
    assert restored[1].truth.activity.tolist() == [[False]]


def test_damaged_file_is_named(tmp_path):
    (path := tmp_path / "predictions.parquet").write_bytes(b"PAR1")
    with pytest.raises(CorruptRunError, match=r"predictions\.parquet"):
        ShardFile(path).find_shards("baseline")
