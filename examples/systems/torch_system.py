"""A small convolutional network with ACCDOA output. It extracts features in parallel and predicts in batches."""

import numpy as np
import torch
from torch import nn

from seldbench.systems.accdoa import decode

FRAME_RATE = 10
BAND_COUNT = 32
FFT_LENGTH = 512
STFT_FRAMES_PER_FRAME = 5
SEQUENCE_LENGTH = 20
"""The number of frames in a training example."""


class AccdoaNet:
    formats = ("binaural",)
    sample_rate = 16_000
    batch_size = 32
    training_data = "the benchmark's training clips"

    def __init__(self, steps=2000, threshold=0.3):
        """Train for `steps` batches. A class is active where its output vector is longer than `threshold`."""
        self.steps = steps
        self.threshold = threshold
        self.device = "cuda" if torch.cuda.is_available() else "cpu"

    def extract_for_fit(self, clip):
        """Return each frame's features, and the unit direction vector of each active class. Runs on all workers."""
        inputs = compute_features(clip).numpy()
        targets = np.zeros((len(inputs), len(clip.classes), 3), np.float32)
        for event in clip.events.itertuples():
            frames = slice(round(event.onset * FRAME_RATE), round(event.offset * FRAME_RATE))
            angle = np.radians(event.azimuth)
            targets[frames, clip.classes.index(event.label)] = np.cos(angle), np.sin(angle), 0
        return {"inputs": inputs, "targets": targets}

    def fit(self, clips):
        """Train on random sequences of the frames that `extract_for_fit` returned."""
        inputs = torch.from_numpy(clips.extracted.column("inputs"))
        targets = torch.from_numpy(clips.extracted.column("targets"))
        self.network = create_network(len(clips.classes)).to(self.device)
        optimizer = torch.optim.Adam(self.network.parameters(), lr=2e-3)
        for _ in range(self.steps):
            frames = torch.randint(len(inputs) - SEQUENCE_LENGTH, (self.batch_size, 1)) + torch.arange(SEQUENCE_LENGTH)
            loss = nn.functional.mse_loss(self.forward(inputs[frames]), targets[frames].to(self.device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        self.network.eval()

    def save(self, directory):
        torch.save(self.network.state_dict(), directory / "weights.pt")

    def load(self, directory):
        weights = torch.load(directory / "weights.pt", map_location=self.device, weights_only=True)
        class_count = len(weights["5.bias"]) // 3  # layer 5 is the output layer
        self.network = create_network(class_count).to(self.device).eval()
        self.network.load_state_dict(weights)

    @torch.inference_mode()
    def predict_batch(self, clips):
        """Return one DataFrame of events for each clip. Clips are padded to a common length."""
        inputs = [compute_features(clip) for clip in clips]
        outputs = self.forward(nn.utils.rnn.pad_sequence(inputs, batch_first=True)).cpu()
        return [
            decode(output[: len(features)].numpy(), clip.classes, FRAME_RATE, self.threshold)
            for clip, features, output in zip(clips, inputs, outputs, strict=True)
        ]

    def forward(self, inputs):
        """Map batch x frames x features to batch x frames x classes x 3."""
        return self.network(inputs.to(self.device).mT).mT.unflatten(2, (-1, 3))


def create_network(class_count):
    return nn.Sequential(
        nn.BatchNorm1d(4 * BAND_COUNT),
        nn.Conv1d(4 * BAND_COUNT, 128, 3, padding=1),
        nn.ReLU(),
        nn.Conv1d(128, 128, 3, padding=1),
        nn.ReLU(),
        nn.Conv1d(128, 3 * class_count, 1),
        nn.Tanh(),
    )


def compute_features(clip):
    """Return frames x features: each band's log power, interaural level difference and normalized cross-spectrum."""
    hop_length = clip.sample_rate // FRAME_RATE // STFT_FRAMES_PER_FRAME
    window = torch.hann_window(FFT_LENGTH)
    left, right = torch.stft(torch.tensor(clip.audio.T), FFT_LENGTH, hop_length, window=window, return_complex=True)
    cross_spectrum = left * right.conj()
    spectra = torch.stack([left.abs() ** 2, right.abs() ** 2, cross_spectrum.real, cross_spectrum.imag])
    pool_size = (FFT_LENGTH // 2 // BAND_COUNT, STFT_FRAMES_PER_FRAME)
    left_power, right_power, real, imaginary = nn.functional.avg_pool2d(spectra, pool_size)
    power = left_power + right_power + 1e-6
    return torch.cat([power.log(), (left_power - right_power) / power, real / power, imaginary / power]).T
