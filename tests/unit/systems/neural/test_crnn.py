"""The sizes of the networks, and the compiled GRU."""

import torch

from seldbench.systems.neural.crnn import Crnn
from seldbench.systems.neural.gru_kernel import run_gru
from seldbench.systems.neural.objectives import ClasswiseObjective
from seldbench.systems.neural.recipes import OFFICIAL_SELDNET, SIZES


def count_parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def test_published_network_has_parameter_count_of_cao_et_al():
    head_sizes = ClasswiseObjective(11, "angles", True, True).head_sizes
    network = Crnn(SIZES["published"].joint.architecture, 96, 10, head_sizes)
    assert count_parameters(network) == 5_890_977
    assert network(torch.zeros(1, 32, 96, 10)).shape == (1, 2, 33)


def test_official_network_has_parameter_count_of_its_layers():
    head_sizes = ClasswiseObjective(11, "official", True, True).head_sizes
    network = Crnn(OFFICIAL_SELDNET.architecture, 1024, 8, head_sizes)
    convolution_count = 9 * 64 * (8 + 64 + 64) + 3 * 2 * 64
    gru_count = sum(2 * 3 * 128 * (input_size + 128 + 2) for input_size in (256, 128))
    head_count = 129 * (128 + 11 + 128 + 22)
    assert count_parameters(network) == convolution_count + gru_count + head_count
    assert network(torch.zeros(1, 3, 1024, 8)).shape == (1, 3, 33)


def test_compiled_gru_matches_pytorch(monkeypatch):
    torch.manual_seed(0)
    gru = torch.nn.GRU(5, 19, batch_first=True, bidirectional=True)
    sequence = torch.randn(1, 40, 5)
    sequence[:, 20] *= 1000  # saturates the gates
    expected = gru(sequence)[0]
    monkeypatch.setattr(gru, "forward", None)  # fails if the kernel is not used
    with torch.inference_mode():
        torch.testing.assert_close(run_gru(gru, sequence), expected)
