"""The training loop of all networks, with validation, early stopping and checkpoints."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import asdict, dataclass
from itertools import groupby
from math import inf
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .augmentation import apply_cutouts
from .batches import Batch, TrainingData
from .checkpoint import StateDict, attribute_load_errors, read_checkpoint, write_checkpoint
from .devices import copy_to_device
from .network import Network
from .objectives import Objective

logger = logging.getLogger(__name__)

CHECKPOINT_INTERVAL_STEPS = 500
"""The number of steps between checkpoints. Validation runs before each checkpoint."""
GPU_READER_COUNT = 3
"""The number of threads that read batches for a GPU, where a step takes less time than reading its batch."""


@dataclass
class TrainingState:
    """The metadata of a checkpoint. The best step is the one with the lowest validation error."""

    step: int = 0
    best_step: int = 0
    best_error: float = inf
    best_threshold: float | None = None


class Trainer:
    """Each batch depends only on the seed and the step index, and dropout is seeded at each checkpoint.

    A checkpoint therefore needs no generator state.
    """

    def __init__(
        self,
        network: Network,
        objective: Objective,
        data: TrainingData,
        seed: int,
        load_epoch: Callable[[int], TrainingData] | None = None,
    ) -> None:
        """Create the optimizer.

        Args:
            network: The network to train, on its device.
            objective: Its loss and its validation error.
            data: The training data of the first epoch.
            seed: Seeds the batches and the dropout.
            load_epoch: Returns the data of an epoch index, if each epoch has its own.
        """
        self.network = network
        self.objective = objective
        self.config = config = data.stage.training
        self.data = data
        self.seed = seed
        self.load_epoch = load_epoch
        self.epoch = 0
        self.steps_per_epoch = config.count_steps_per_epoch(len(data.store.targets))
        self.step_count = config.count_steps(len(data.store.targets))
        self.device = network.mean.device
        self.optimizer = torch.optim.AdamW(
            network.parameters(), weight_decay=config.weight_decay, amsgrad=config.amsgrad, fused=True
        )
        self.state = TrainingState()
        self.best_weights: StateDict = {}

    def train(self, validation_data: TrainingData | None, checkpoint_path: Path, fingerprint: str) -> float | None:
        """Train the network, and leave it with the weights of the best step, or of the last step without validation.

        Args:
            validation_data: The data that selects the best step and the threshold.
            checkpoint_path: The archive to write checkpoints to. Training resumes from it if it exists.
            fingerprint: Identifies the configuration and the data in the checkpoint.

        Returns:
            The activity threshold that validation selected, or None.
        """
        if checkpoint_path.exists():
            self._load_checkpoint(checkpoint_path, fingerprint)
            logger.info("Resuming from step %d of %d", self.state.step, self.step_count)
        while not self._should_stop(has_validation=validation_data is not None):
            steps = range(self.state.step, min(self.state.step + CHECKPOINT_INTERVAL_STEPS, self.step_count))
            self._train_steps(steps)
            self.state.step = steps.stop
            if validation_data is not None:
                self._validate(validation_data)
            self._save_checkpoint(checkpoint_path, fingerprint)
            logger.debug("Saved the checkpoint of step %d of %d", self.state.step, self.step_count)
        if self.best_weights:
            self.network.load_state_dict(self.best_weights)
        self.network.eval()
        return self.state.best_threshold

    def iter_batches(self, steps: Iterable[int]) -> Iterator[Batch]:
        """Yield the batch of each step, in host memory."""
        # The prefetching threads run no PyTorch operator, because each would start its own OpenMP thread pool.
        reader_count = 1 if self.device.type == "cpu" else GPU_READER_COUNT
        with ThreadPoolExecutor(reader_count) as pool:
            yield from pool.map(self._sample_batch, steps, buffersize=2 * reader_count)

    def train_step(self, batch: Batch, step: int) -> None:
        """Update the weights once, with the learning rate of the zero-based index `step`."""
        self.optimizer.param_groups[0]["lr"] = self.config.compute_learning_rate(step / self.step_count)
        batch = self._copy_batch(batch)
        self.optimizer.zero_grad()
        loss = self.objective.compute_loss(self._compute_outputs(batch), batch.targets)
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()

    def _train_steps(self, steps: range) -> None:
        self.network.train()
        with torch.random.fork_rng([] if self.device.type == "cpu" else [self.device], device_type=self.device.type):
            torch.manual_seed(self.seed + steps.start)
            for epoch, group in groupby(steps, lambda step: step // self.steps_per_epoch if self.load_epoch else 0):
                if self.load_epoch and epoch != self.epoch:
                    self.data, self.epoch = self.load_epoch(epoch), epoch
                epoch_steps = list(group)
                for step, batch in zip(epoch_steps, self.iter_batches(epoch_steps), strict=True):
                    self.train_step(batch, step)

    def _sample_batch(self, step: int) -> Batch:
        return self.data.sample_batch(np.random.default_rng([self.seed, step]), self.device)

    def _copy_batch(self, batch: Batch) -> Batch:
        return Batch._make(None if tensor is None else copy_to_device(tensor, self.device) for tensor in batch)

    def _compute_outputs(self, batch: Batch) -> Tensor:
        """Return the network's outputs, repeated to one row per row of `batch.targets`."""
        inputs = self.network.standardize(batch.inputs)
        if batch.cutouts is not None:
            apply_cutouts(inputs, batch.cutouts)
        outputs: Tensor = self.network(inputs, batch.conditioning).flatten(0, 1)
        return outputs[:, None].expand(-1, self.network.time_stride // self.config.target_stride, -1).flatten(0, 1)

    def _should_stop(self, has_validation: bool) -> bool:
        if self.state.step >= self.step_count:
            return True
        if not has_validation or not self.config.patience:
            return False
        return self.state.step >= self.state.best_step + self.config.patience * self.steps_per_epoch

    def _validate(self, data: TrainingData) -> None:
        """Compute the validation error, and record the weights if it is the lowest so far."""
        self.network.eval()
        outputs = []
        targets = []
        with torch.no_grad():
            for batch in map(self._copy_batch, data.iter_consecutive_batches(self.device)):
                outputs.append(self._compute_outputs(batch))
                targets.append(batch.targets)
            error, threshold = self.objective.evaluate(torch.cat(outputs), torch.cat(targets))
        logger.debug("Validation error at step %d: %.4f", self.state.step, error)
        if error < self.state.best_error:
            self.state = TrainingState(self.state.step, self.state.step, error, threshold)
            self.best_weights = deepcopy(self.network.state_dict())

    def _save_checkpoint(self, path: Path, fingerprint: str) -> None:
        optimizer_states = {str(index): state for index, state in self.optimizer.state_dict()["state"].items()}
        state_dicts = {"network": self.network.state_dict(), "best": self.best_weights} | optimizer_states
        write_checkpoint(path, fingerprint, asdict(self.state), state_dicts)

    def _load_checkpoint(self, path: Path, fingerprint: str) -> None:
        metadata, state_dicts = read_checkpoint(path, fingerprint)
        with attribute_load_errors(path):
            self.state = TrainingState(**metadata)
            self.best_weights = state_dicts.get("best", {})
            self.network.load_state_dict(state_dicts["network"])
            optimizer_states = {
                index: {name: _match_layout(value, parameter) for name, value in state_dicts[str(index)].items()}
                for index, parameter in enumerate(self.network.parameters())
            }
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": optimizer_states})


def _match_layout(value: Tensor, parameter: Tensor) -> Tensor:
    """Return `value` with the strides of `parameter`, as fused Adam iterates in memory order. A scalar is unchanged."""
    return torch.empty_like(parameter).copy_(value) if value.ndim else value
