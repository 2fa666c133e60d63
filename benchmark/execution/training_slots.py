"""Assign each `fit` to a GPU or a machine that has capacity for it."""

import socket
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from fractions import Fraction
from threading import Condition
from typing import NamedTuple

from .gpus import Gpu, find_gpus

_REFRESH_INTERVAL_SECONDS = 5
"""A Dask worker may join while a `fit` waits."""


class Host(NamedTuple):
    """The coordinator's machine or a Dask worker."""

    address: str | None
    """That of the Dask worker."""
    name: str
    gpus: Sequence[Gpu]


class TrainingNeeds(NamedTuple):
    uses_gpu: bool
    gpu_memory_gb: float | None = None


class Slot(NamedTuple):
    """Where one `fit` can run."""

    address: str | None
    gpu: Gpu | None
    resource: Hashable
    """Identifies the GPU, which several hosts on one machine may see, or else the host's CPUs."""
    share: Fraction
    """The part of `resource` that the `fit` occupies."""


def inspect_host() -> Host:
    """Describe the calling process's machine."""
    return Host(None, socket.gethostname(), find_gpus())


class TrainingSlots:
    """Tracks the load of each GPU and host.

    Args:
        list_hosts: Returns the current hosts, in the order of preference.
        max_fits_per_gpu: Limits the fits that share a GPU, since each also needs a core.
    """

    def __init__(self, list_hosts: Callable[[], Sequence[Host]], max_fits_per_gpu: int) -> None:
        self._list_hosts = list_hosts
        self._max_fits_per_gpu = max_fits_per_gpu
        self._loads: dict[Hashable, Fraction] = defaultdict(Fraction)
        self._condition = Condition()
        self._is_closed = False

    def count_concurrent_fits(self, needs: TrainingNeeds) -> int:
        """Return how many fits with `needs` can run at once."""
        with self._condition:
            return sum({slot.resource: 1 // slot.share for slot in self._list_slots(needs)}.values())

    @contextmanager
    def reserve_slot(self, needs: TrainingNeeds) -> Iterator[Slot]:
        """Wait for capacity, and occupy the least loaded slot during the block."""
        with self._condition:
            while True:
                if self._is_closed:
                    raise CancelledError
                slots = [slot for slot in self._list_slots(needs) if self._loads[slot.resource] + slot.share <= 1]
                if slots:
                    break
                self._condition.wait(_REFRESH_INTERVAL_SECONDS)
            slot = min(slots, key=lambda slot: self._loads[slot.resource])
            self._loads[slot.resource] += slot.share
        try:
            yield slot
        finally:
            with self._condition:
                self._loads[slot.resource] -= slot.share
                self._condition.notify_all()

    def close(self) -> None:
        """Make all current and later calls of `reserve_slot` raise CancelledError."""
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()

    def _list_slots(self, needs: TrainingNeeds) -> list[Slot]:
        """A `fit` that uses a GPU runs on CPUs only if no host has one."""
        hosts = self._list_hosts()
        gpu_slots = [
            Slot(host.address, gpu, (host.name, gpu.cuda_id), self._compute_share(needs, gpu))
            for host in hosts
            for gpu in host.gpus
            if needs.uses_gpu
        ]
        return gpu_slots or [Slot(host.address, None, host.address, Fraction(1)) for host in hosts]

    def _compute_share(self, needs: TrainingNeeds, gpu: Gpu) -> Fraction:
        share = Fraction(1)
        if needs.gpu_memory_gb and gpu.memory_gb:
            share = min(share, Fraction(needs.gpu_memory_gb) / Fraction(gpu.memory_gb))
        return max(share, Fraction(1, self._max_fits_per_gpu))
