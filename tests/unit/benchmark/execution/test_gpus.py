"""Finding GPUs, and assigning fits to them."""

from contextlib import ExitStack

import pytest

from seldbench.benchmark.execution import gpus
from seldbench.benchmark.execution.gpus import Gpu, find_gpus
from seldbench.benchmark.execution.training_slots import Host, TrainingNeeds, TrainingSlots


@pytest.mark.parametrize(
    ("sizes", "variables", "expected"),
    [
        (["16384", "8192"], {}, [Gpu("0", 8), Gpu("1", 8)]),
        (["8192", "8192"], {"CUDA_VISIBLE_DEVICES": "1, GPU-ab,-1,0"}, [Gpu("1", 8), Gpu("GPU-ab", 8)]),
        (["8192"], {"CUDA_VISIBLE_DEVICES": "MIG-ab"}, [Gpu("MIG-ab", None)]),
        (["[N/A]"], {}, [Gpu("0", None)]),
        (["8192"], {"CUDA_VISIBLE_DEVICES": ""}, []),
        (["8192"], {"SELDBENCH_DEVICE": "CPU"}, []),
        ([], {"CUDA_VISIBLE_DEVICES": "0"}, []),
    ],
)
def test_environment_selects_among_the_gpus_of_nvidia_smi(monkeypatch, sizes, variables, expected):
    monkeypatch.setattr(gpus.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(gpus, "_query_memory_sizes", lambda: sizes)
    monkeypatch.setattr(gpus.os, "environ", variables)
    assert find_gpus() == expected


def test_apple_silicon_has_one_gpu(monkeypatch):
    monkeypatch.setattr(gpus.sys, "platform", "darwin")
    monkeypatch.setattr(gpus.platform, "machine", lambda: "arm64")
    monkeypatch.delenv("SELDBENCH_DEVICE", raising=False)
    assert [gpu.environment for gpu in find_gpus()] == [{}]


HOSTS = [
    Host(None, "login", []),
    Host("worker-a", "node", [Gpu("0", 16), Gpu("1", 16)]),
    Host("worker-b", "node", [Gpu("1", 16), Gpu("0", 16)]),
]


@pytest.mark.parametrize(
    ("needs", "expected_count"),
    [
        (TrainingNeeds(False), 3),
        (TrainingNeeds(True), 2),
        (TrainingNeeds(True, 100), 2),
        (TrainingNeeds(True, 5), 6),
        (TrainingNeeds(True, 0.1), 8),
    ],
)
def test_capacity_counts_each_gpu_or_host_once(needs, expected_count):
    assert TrainingSlots(lambda: HOSTS, max_fits_per_gpu=4).count_concurrent_fits(needs) == expected_count


def test_fits_fill_idle_gpus_before_sharing_one():
    slots = TrainingSlots(lambda: HOSTS, max_fits_per_gpu=4)
    with ExitStack() as stack:
        reserved = [stack.enter_context(slots.reserve_slot(TrainingNeeds(True, 8))) for _ in range(4)]
        assert [slot.gpu.cuda_id for slot in reserved] == ["0", "1", "0", "1"]
        assert stack.enter_context(slots.reserve_slot(TrainingNeeds(False))).address is None
