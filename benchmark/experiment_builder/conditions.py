"""Expand a benchmark's `conditions` into evaluation tasks, for any kind of dataset."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from ...reports.storage.schema import BASELINE_CONDITION, ConditionInfo
from ...scenes.audio import DEFAULT_SAMPLE_RATE
from ...scenes.clip import DatasetInfo
from ...scenes.common.errors import ConfigError
from ...scenes.common.hashing import compute_fingerprint
from ...scenes.datasets.base import Dataset
from ...scenes.perturbations import RANDOM_SIGMA, DirectionPerturbation
from ...scenes.receivers.base import Receiver
from ..config import ConfigLoader
from ..experiment import EvaluationTask
from .rendering_inputs import load_condition_room

_PAIRED_FACTORS = {
    "rt60": ("s", "The rooms have an RT60 of {:g} s."),
    "speed": ("°/s", "Every source moves along an arc at {:g}°/s."),
    "polyphony": ("", "The number of concurrent events is at most {:g}."),
    "separation": ("°", "Each event starts {:g}° from its nearest concurrent one."),
    "distance": ("m", "Every source is {:g} m away."),
    "same_class": ("", "An event that starts during another has its class with a probability of {:g}."),
}
"""The unit of each factor, and the template of its conditions' descriptions."""


@dataclass(frozen=True)
class PairedFactor[AnyDataset: Dataset]:
    """A property of the test clips that a condition sets, while their sounds, times and other draws are kept."""

    set_level: Callable[[Any, AnyDataset], AnyDataset]
    measure_level: Callable[[Sequence[AnyDataset]], float | None]
    """Returns its level in the test sets of all folds, or None if it varies."""


@dataclass(frozen=True, kw_only=True)
class AudioTransforms[AnyDataset: Dataset]:
    """The changes that conditions make to the audio of one kind of dataset. All keep the clip ids.

    A change that is meaningless for that kind is replaced by the reason.
    """

    set_noise: Callable[[float, AnyDataset], AnyDataset]
    """Its first argument is the SNR in dB."""
    rotate_head: Callable[[AnyDataset], AnyDataset] | str
    set_receiver: Callable[[Receiver, AnyDataset], AnyDataset] | str
    paired_factors: Mapping[str, PairedFactor[AnyDataset] | str] = field(default_factory=dict)
    """By the key in `conditions`. Recordings have none."""
    baseline_snr_db: float | None = None


@dataclass(frozen=True)
class _Condition[AnyDataset: Dataset]:
    kind: Any
    label: str
    """The part of its name after `=`, if any."""
    level: float | None
    description: str
    perturbation: DirectionPerturbation | None = None
    transform: Callable[[AnyDataset], AnyDataset] = lambda dataset: dataset
    transforms_training: bool = False
    unit: str = ""
    baseline_level: float | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}={self.label}" if self.label else self.kind


def build_tasks[AnyDataset: Dataset](
    benchmark: ConfigLoader, folds: Sequence[tuple[AnyDataset, AnyDataset]], transforms: AudioTransforms[AnyDataset]
) -> tuple[tuple[EvaluationTask, ...], tuple[ConditionInfo, ...]]:
    """Return a task for each fold under each condition, the baseline first, and the info of each other condition.

    Args:
        benchmark: Has the conditions.
        folds: The training set and the test set of each fold under the baseline condition.
        transforms: Derive the datasets of the conditions from those.
    """
    tasks = [EvaluationTask(BASELINE_CONDITION, train, test) for train, test in folds]
    requested = [
        *_iter_perturbations(benchmark),
        *_iter_paired_conditions(benchmark, [test for _, test in folds], transforms),
        *_iter_audio_conditions(benchmark, folds[0][1].info, transforms),
    ]
    infos = []
    for name, condition in {condition.name: condition for condition in requested}.items():
        with benchmark.locate_errors(["conditions", *([condition.kind] if condition.kind in _PAIRED_FACTORS else [])]):
            condition_tasks = [
                EvaluationTask(
                    name,
                    condition.transform(train) if condition.transforms_training else train,
                    condition.transform(test),
                    condition.perturbation,
                )
                for train, test in folds
            ]
        tasks += condition_tasks
        infos.append(_create_info(condition, [task.fingerprint for task in condition_tasks]))
    return tuple(tasks), tuple(infos)


def _create_info(condition: _Condition[Any], fold_fingerprints: list[str]) -> ConditionInfo:
    perturbation = asdict(condition.perturbation) if condition.perturbation else {}
    return ConditionInfo(
        name=condition.name,
        kind=condition.kind,
        level=condition.level,
        unit=condition.unit,
        baseline_level=condition.baseline_level,
        description=condition.description,
        fingerprint=fold_fingerprints[0] if len(fold_fingerprints) == 1 else compute_fingerprint(fold_fingerprints),
        perturbation={key: value for key, value in perturbation.items() if value} or None,
    )


def _iter_perturbations(benchmark: ConfigLoader) -> Iterator[_Condition[Any]]:
    config = benchmark.settings.conditions
    for sigma in config.azimuth_error:
        perturbation = DirectionPerturbation(sigma=sigma)
        if sigma == RANDOM_SIGMA:
            yield _Condition("azimuth_error", "random", None, "The given directions are random.", perturbation)
        else:
            description = f"The given directions have Gaussian errors of σ = {sigma:g}°."
            yield _Condition("azimuth_error", f"{sigma:g}", sigma, description, perturbation)
    for error in filter(None, config.count_error):
        description = f"The number of given directions is off by {error:+}."
        yield _Condition("count_error", f"{error:+}", error, description, DirectionPerturbation(extra_streams=error))


def _iter_paired_conditions[AnyDataset: Dataset](
    benchmark: ConfigLoader, test_sets: Sequence[AnyDataset], transforms: AudioTransforms[AnyDataset]
) -> Iterator[_Condition[AnyDataset]]:
    for name, (unit, template) in _PAIRED_FACTORS.items():
        factor = transforms.paired_factors.get(name, "the clips are recordings, and it needs rendered ones")
        if isinstance(factor, str):
            benchmark.reject_keys([f"conditions.{name}"], factor)
        elif levels := getattr(benchmark.settings.conditions, name):
            baseline_level = factor.measure_level(test_sets)
            for level in levels:
                description, transform = f"{template.format(level)} No retraining.", partial(_set_level, factor, level)
                yield _Condition(
                    name,
                    f"{level:g}",
                    level,
                    description,
                    transform=transform,
                    unit=unit,
                    baseline_level=baseline_level,
                )


def _set_level[AnyDataset: Dataset](factor: PairedFactor[AnyDataset], level: float, dataset: AnyDataset) -> AnyDataset:
    try:
        return factor.set_level(level, dataset)
    except ConfigError as error:
        raise ConfigError(f"{level:g} cannot be rendered: {error}") from None


def _iter_audio_conditions[AnyDataset: Dataset](
    benchmark: ConfigLoader, info: DatasetInfo, transforms: AudioTransforms[AnyDataset]
) -> Iterator[_Condition[AnyDataset]]:
    config = benchmark.settings.conditions
    for snr_db in config.diffuse_noise:
        description = f"Diffuse white noise, with the sources {snr_db:g} dB above it. No retraining."
        transform = partial(transforms.set_noise, snr_db)
        yield _Condition(
            "diffuse_noise",
            f"{snr_db:g}",
            snr_db,
            description,
            transform=transform,
            unit="dB",
            baseline_level=transforms.baseline_snr_db,
        )

    if isinstance(transforms.rotate_head, str):
        benchmark.reject_keys(["conditions.head_rotation"], transforms.rotate_head)
    elif config.head_rotation:
        description = "The head turns to bisect each scene's sources. No retraining."
        yield _Condition("head_rotation", "", None, description, transform=transforms.rotate_head)

    if isinstance(transforms.set_receiver, str):
        benchmark.reject_keys(["conditions.rooms"], transforms.set_receiver)
        return
    for name in config.rooms:
        receiver = load_condition_room(benchmark, name, info.format, info.sample_rate or DEFAULT_SAMPLE_RATE)
        description = f"Trained and tested with {receiver.name}."
        transform = partial(transforms.set_receiver, receiver)
        yield _Condition("room", name, None, description, transform=transform, transforms_training=True)
