"""Train a small multi-ACCDOA network with distance, and validate it by the rules of DCASE 2024.

python train.py [EPOCH_COUNT [WORKER_COUNT]]
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

from seldbench import SeldMetric, accdoa, load_dataset

BENCHMARK = {"catalogue": str(Path(__file__).with_name("catalogue.yaml")), "format": "foa", "sample_rate": 16_000}
FRAME_LENGTH = 1600  # 100 ms, the frames of DCASE 2024
BAND_COUNT = 32


def compute_features(audio):
    """Map batch x samples x channels to batch x frames x features: each band's level and intensity vector."""
    frames = audio.unfold(1, FRAME_LENGTH, FRAME_LENGTH) * torch.hann_window(FRAME_LENGTH, device=audio.device)
    spectra = torch.fft.rfft(frames)[..., 1:]
    bands = (spectra[:, :, :1].conj() * spectra).real.unflatten(3, (BAND_COUNT, -1)).mean(4)
    power = bands[:, :, :1] + 1e-6
    return torch.cat([power.log() / 5, bands[:, :, 1:] / power], dim=2).flatten(2)


def create_targets(batch, classes, frame_count):
    options = {"track_count": 3, "components": "xyz+distance"}
    return np.stack([accdoa.encode(events, classes, frame_count, **options) for events in batch.events])


def train_network(epoch_count=100, worker_count=2):
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train, validation = load_dataset(BENCHMARK, "train"), load_dataset(BENCHMARK, "validation")
    loader = DataLoader(
        train, batch_size=2, shuffle=True, num_workers=worker_count, persistent_workers=worker_count > 0
    )
    layers = [nn.Linear(4 * BAND_COUNT, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Linear(256, 3 * 4 * len(train.classes))).to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=3e-3)
    metric = SeldMetric(edition=2024, classes=train.classes)

    for epoch in range(epoch_count):
        train.set_epoch(epoch)  # new mixtures of the training sounds
        losses = []
        for batch in loader:
            output = network(compute_features(batch.audio.to(device)))
            targets = create_targets(batch, train.classes, output.shape[1])
            loss = accdoa.compute_adpit_loss(output, targets, batch.sample_counts // FRAME_LENGTH)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())

        metric.reset()
        with torch.no_grad():
            for batch in DataLoader(validation, batch_size=8):
                output = network(compute_features(batch.audio.to(device)))
                metric.update(output, batch.events, lengths=batch.sample_counts // FRAME_LENGTH)
        values = metric.compute()
        print(
            f"epoch {epoch}: loss {np.mean(losses):.4f}, F {values['f']:.3f}, official F {values['official']['f']:.3f}"
        )


if __name__ == "__main__":
    train_network(*map(int, sys.argv[1:]))
