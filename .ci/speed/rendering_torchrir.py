"""Time torchrir on the workload of `rendering.py`, which starts this script. torchrir does not crossfade."""

import numpy as np
import torch
from plain_rendering import HOP_SIZE, SIGNAL_DURATION, create_workload, print_speed
from torchrir.signal import DynamicConvolver, FrameSchedule

if __name__ == "__main__":
    torch.set_num_threads(1)
    signal, responses = create_workload()
    inputs = torch.from_numpy(signal), torch.from_numpy(responses[:-1, None].astype(np.float32))
    schedule = FrameSchedule.from_samples(list(range(0, len(signal), HOP_SIZE)))
    convolver = DynamicConvolver(time_reference="emission")
    print_speed("One source, torchrir, given responses", lambda: convolver(*inputs, schedule=schedule), SIGNAL_DURATION)
