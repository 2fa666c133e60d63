"""Fixtures of the integration tests."""

import pytest


@pytest.fixture
def cluster():
    """A loopback scheduler without workers."""
    distributed = pytest.importorskip("distributed")
    addresses = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    options = {"n_workers": 0, "threads_per_worker": 1, "processes": False, "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(**addresses, **options) as cluster:
        yield cluster
