"""Time the DCASE baseline's features against librosa, training against plain float32 PyTorch, and inference.

    python .ci/speed/networks.py                     # side by side, on clips of noise
    python .ci/speed/networks.py features training   # only these parts; the third is `inference`
    python .ci/speed/networks.py training --small    # without the published sizes, which take minutes on a CPU
    python .ci/speed/networks.py --memory            # the peak memory of two-stage on a fold of 300 clips, for 20 steps

The plain trainer has the same network and loss in float32, PyTorch's default memory format and its default Adam. The
time to load and augment its batches is not counted. OMP_NUM_THREADS sets the thread count.
"""

import argparse
import os
import resource
import sys
import time
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as in a run; read when PyTorch is imported

import numpy as np
import torch

from seldbench.scenes.blocks import compute_block_times
from seldbench.scenes.clip import CHANNEL_COUNTS, TrainingClip
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth
from seldbench.scenes.receivers.channel_swaps import list_channel_swaps
from seldbench.systems.neural.batches import Batch, TrainingData
from seldbench.systems.neural.configs import StageConfig
from seldbench.systems.neural.devices import select_device, supports_bfloat16
from seldbench.systems.neural.feature_store import FeatureStore
from seldbench.systems.neural.model import Model
from seldbench.systems.neural.recipes import CONFORMERS, DCASE_BASELINES, SIZES
from seldbench.systems.neural.systems import TwoStage
from seldbench.systems.neural.targets import LabelRange
from seldbench.systems.neural.trainer import Trainer
from seldbench.systems.spatial import dcase_features

CLASSES = tuple("abcdefghijk")
DEVICE = select_device()
USES_GPU = DEVICE.type != "cpu"
PARTS = ("features", "training", "inference")
SMALL_STAGES = {
    "small detector": SIZES["small"].create_detector(cutout=True),
    "small matcher": SIZES["small"].create_matcher("joint"),
    "small-v2 matcher": SIZES["small-v2"].create_matcher("joint"),
    "small resnet-conformer": CONFORMERS["small"],
}
PUBLISHED_STAGES = {
    "published detector": SIZES["published"].create_detector(cutout=True),
    "published matcher": SIZES["published"].create_matcher("joint"),
    "dcase-baseline": DCASE_BASELINES[2024],
    "published resnet-conformer": CONFORMERS["published"],
}
MEASUREMENT_SECONDS = 2


@dataclass
class NoiseClips:
    """Training clips of white noise with random labels. Time and memory do not depend on the content."""

    clip_count: int
    sample_rate: int
    scratch: Path
    format: str = "foa"
    seconds: int = 60
    classes = CLASSES
    validation = ()
    seed = 0

    @property
    def checkpoints(self) -> Path:
        return self.scratch

    def __len__(self) -> int:
        return self.clip_count

    def __getitem__(self, index: int) -> TrainingClip:
        rng = np.random.default_rng(index)
        blocks = compute_block_times(self.seconds)
        onsets = np.arange(0, self.seconds, 1.5)
        labels, azimuths, elevations = rng.integers([0, -180, -40], [11, 180, 40], (len(onsets), 3)).T
        events = EventTable.from_columns(onsets, onsets + 2, labels, azimuths, elevations)
        return TrainingClip(
            classes=CLASSES,
            format=self.format,
            name="",
            audio=rng.standard_normal((self.seconds * self.sample_rate, CHANNEL_COUNTS[self.format]), np.float32),
            sample_rate=self.sample_rate,
            blocks=blocks,
            truth=AnnotatedTruth(CLASSES, events, self.seconds),
            fold=1,
            seed=index,
        )

    def map(self, function, items):
        return [function(item) for item in items]


class PlainTrainer:
    """Trains a copy of the network of `trainer` with PyTorch's defaults."""

    def __init__(self, trainer: Trainer) -> None:
        self.network = deepcopy(trainer.network).to(memory_format=torch.contiguous_format)
        self.network.allows_bfloat16 = False
        self.objective = trainer.objective
        self.targets_per_output = self.network.time_stride // trainer.config.target_stride
        self.optimizer = torch.optim.Adam(self.network.parameters(), amsgrad=trainer.config.amsgrad)

    def prepare_batch(self, batch: Batch) -> Batch:
        """Return `batch` on the device and standardized, with the channels first in memory."""
        batch = Batch._make(tensor if tensor is None else tensor.to(DEVICE) for tensor in batch)
        inputs = self.network.standardize(batch.inputs)
        return batch._replace(inputs=inputs.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1))

    def train_step(self, batch: Batch) -> None:
        outputs = self.network(batch.inputs, batch.conditioning).repeat_interleave(self.targets_per_output, dim=1)
        self.optimizer.zero_grad()
        self.objective.compute_loss(outputs.flatten(0, 1), batch.targets).backward()
        self.optimizer.step()


def time_call(function, *arguments):
    """Return the wall time of the call in seconds, including queued GPU work, and its result."""
    start_time = time.perf_counter()
    result = function(*arguments)
    if USES_GPU:
        torch.accelerator.synchronize()
    return time.perf_counter() - start_time, result


def measure_cpu_seconds(function, *arguments) -> float:
    start_time = time.process_time()
    function(*arguments)
    return time.process_time() - start_time


def create_untrained_model(stage: StageConfig, input_shape: tuple[int, int]) -> Model:
    return Model(stage, CLASSES, "foa", LabelRange(2, False, -40, 40), input_shape, stage.threshold)


def create_trainer(stage: StageConfig, clips: NoiseClips) -> Trainer:
    store = FeatureStore.from_clips(clips, stage.extractor, stage.training.chunk_frames, clips.scratch)
    model = create_untrained_model(stage, store.mean.shape)
    conditioning = np.random.default_rng(0).random((len(store.targets), len(CLASSES)), np.float32)
    data = TrainingData(stage, store, conditioning if stage.conditioned_on else None, list_channel_swaps(clips.format))
    return Trainer(model.network.train(), model.objective, data, seed=0)


def measure_training(stage: StageConfig, scratch_directory: Path) -> list[float]:
    """Return the median seconds of a plain step and of a seldbench step. The two trainers alternate in each round."""
    trainer = create_trainer(stage, NoiseClips(2, stage.extractor.sample_rate, scratch_directory, seconds=30))
    plain_trainer = PlainTrainer(trainer)
    steps_per_round = 40 if USES_GPU else 1  # a GPU executes one step while the CPU queues the next
    batches = trainer.iter_batches(range(sys.maxsize))
    plain_batch = plain_trainer.prepare_batch(next(batches))

    def run_steps() -> None:
        for _ in range(steps_per_round):
            trainer.train_step(next(batches), 0)

    def run_plain_steps() -> None:
        for _ in range(steps_per_round):
            plain_trainer.train_step(plain_batch)

    rounds = []
    while len(rounds) < 3 or np.sum(rounds[1:]) < MEASUREMENT_SECONDS:  # the first round is the warm-up
        rounds.append([time_call(run_plain_steps)[0], time_call(run_steps)[0]])
    return [median(column) / steps_per_round for column in zip(*rounds[1:], strict=True)]


def measure_inference(stage: StageConfig, input_shape: tuple[int, int], seconds: int) -> float:
    """Return the milliseconds per second of audio, from the features of a clip of `seconds` to its event table."""
    model = create_untrained_model(stage, input_shape)
    frame_count = int(seconds * stage.extractor.frame_rate)
    features = np.random.default_rng(0).random((frame_count, *input_shape), np.float32)
    conditioning = np.random.default_rng(0).random((frame_count, len(CLASSES)), np.float32)

    def predict_events() -> None:
        (outputs,) = model.compute_outputs([features], [conditioning] if stage.conditioned_on else None)
        model.create_prediction(outputs).decode(CLASSES, 0.6)

    return median(time_call(predict_events)[0] for _ in range(max(3, 100 // seconds))) / seconds * 1000


def print_memory_use(scratch_directory: Path) -> None:
    system = TwoStage(steps=20)
    system.fit(NoiseClips(300, system.sample_rate, scratch_directory))
    disk_bytes = sum(path.stat().st_size for path in scratch_directory.rglob("*"))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"Peak memory {peak_bytes / 1e9:.2f} GB; on disk {disk_bytes / 1e9:.2f} GB")


def print_feature_times() -> None:
    import plain_dcase_features  # only this part needs librosa

    audio = np.random.default_rng(0).normal(0, 0.1, (60 * dcase_features.SAMPLE_RATE, 4)).astype(np.float32)
    print(f"\n{'Features of 60 s, CPU ms':28} {'librosa':>9} {'seldbench':>10} {'speedup':>8}")
    for name, function_name, arguments in (
        ("FOA", "compute_mel_features", (audio, "intensity")),
        ("MIC, GCC", "compute_mel_features", (audio, "gcc")),
        ("MIC, SALSA-Lite", "compute_salsa_lite", (audio,)),
        ("stereo", "compute_mel_features", (audio[:, :2].copy(), None)),
    ):
        functions = [getattr(module, function_name) for module in (plain_dcase_features, dcase_features)]
        rounds = [[measure_cpu_seconds(function, *arguments) for function in functions] for _ in range(4)]
        print_comparison(name, *np.median(rounds[1:], axis=0))


def print_training_times(stages: dict[str, StageConfig], scratch_directory: Path) -> None:
    print(f"\nTraining on {DEVICE}, {torch.get_num_threads()} threads, bfloat16: {supports_bfloat16(DEVICE)}")
    print(f"{'ms per step':28} {'plain':>9} {'seldbench':>10} {'speedup':>8}")
    for name, stage in stages.items():
        print_comparison(name, *measure_training(stage, scratch_directory))


def print_comparison(name: str, plain_seconds: float, seconds: float) -> None:
    print(f"{name:28} {plain_seconds * 1e3:9.1f} {seconds * 1e3:10.1f} {plain_seconds / seconds:8.2f}", flush=True)


def print_inference_times(stages: dict[str, StageConfig]) -> None:
    torch.set_num_threads(1)
    print(f"\nInference of FOA on one thread\n{'ms per second of audio':28} {'5 s':>9} {'60 s':>10}")
    for name, stage in stages.items():
        clip = NoiseClips(1, stage.extractor.sample_rate, Path(), seconds=1)[0]
        input_shape = stage.extractor.compute_features(clip).shape[1:]
        short_cost, long_cost = (measure_inference(stage, input_shape, seconds) for seconds in (5, 60))
        print(f"{name:28} {short_cost:9.2f} {long_cost:10.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--memory", action="store_true")
    arguments = parser.parse_args()
    parts = arguments.parts or PARTS
    stages = SMALL_STAGES if arguments.small else SMALL_STAGES | PUBLISHED_STAGES
    with TemporaryDirectory() as directory:
        if arguments.memory:
            print_memory_use(Path(directory))
            return
        if "features" in parts:
            print_feature_times()
        if "training" in parts:
            print_training_times(stages, Path(directory))
    if "inference" in parts:
        print_inference_times(stages)


if __name__ == "__main__":
    main()
