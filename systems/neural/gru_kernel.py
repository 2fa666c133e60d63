"""Compiled GRU inference for one clip. For a small GRU, PyTorch's overhead per frame far exceeds the arithmetic."""

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn.functional import linear

from ...scenes.common.types import Samples


def run_gru(gru: nn.GRU, sequences: Tensor) -> Tensor:
    """Apply a bidirectional GRU of one layer. The kernel is used for a single sequence in CPU inference mode.

    Args:
        gru: A GRU with `batch_first=True`.
        sequences: Shape (examples, frames, `gru.input_size`).

    Returns:
        The hidden states, of shape (examples, frames, 2 * `gru.hidden_size`).
    """
    if not torch.is_inference_mode_enabled() or not sequences.is_cpu or len(sequences) > 1:
        outputs: Tensor = gru(sequences)[0]
        return outputs
    states = np.empty((sequences.shape[1], 2, gru.hidden_size), np.float32)
    for direction, (suffix, time_step) in enumerate([("l0", 1), ("l0_reverse", -1)]):
        input_gates = linear(sequences[0], getattr(gru, f"weight_ih_{suffix}"), getattr(gru, f"bias_ih_{suffix}"))
        weights = getattr(gru, f"weight_hh_{suffix}").detach().numpy()
        biases = getattr(gru, f"bias_hh_{suffix}").detach().numpy()
        _compute_states(input_gates.numpy()[::time_step], weights, biases, states[::time_step, direction])
    return torch.from_numpy(states).flatten(1)[None]


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _compute_states(input_gates: Samples, weights: Samples, biases: Samples, states: Samples) -> None:
    """Write the hidden states of one direction. The gates are in PyTorch's order: reset, update, candidate.

    Args:
        input_gates: The inputs' contribution to the gates, of shape (frames, 3 * size).
        weights: The recurrent weights, of shape (3 * size, size).
        biases: The recurrent biases, of shape (3 * size,).
        states: The output, of shape (frames, size).
    """
    size = states.shape[1]
    one = np.float32(1)
    state = np.zeros(size, np.float32)
    state_gates = np.empty_like(biases)
    for frame in range(len(input_gates)):
        for row in range(3 * size):
            total = biases[row]
            for column in range(size):
                total += weights[row, column] * state[column]
            state_gates[row] = total
        for unit in range(size):
            reset = one / (one + np.exp(-input_gates[frame, unit] - state_gates[unit]))
            update = one / (one + np.exp(-input_gates[frame, size + unit] - state_gates[size + unit]))
            activation = input_gates[frame, 2 * size + unit] + reset * state_gates[2 * size + unit]
            candidate = (one + one) / (one + np.exp(-activation - activation)) - one  # faster than np.tanh
            states[frame, unit] = state[unit] = candidate + update * (state[unit] - candidate)
