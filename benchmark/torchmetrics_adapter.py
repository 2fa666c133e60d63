"""`SeldMetric` as a `torchmetrics.Metric`. Only `SeldMetric.to_torchmetrics` imports this module."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torchmetrics import Metric

from ..metrics.base import CORRECTED

if TYPE_CHECKING:
    from .seld_metric import SeldMetric


class TorchSeldMetric(Metric):
    """Accumulates the counts of a `SeldMetric`, and sums them across the processes of a distributed job.

    The state holds the bits of float64 counts as int64. A floating-point state would be rounded by
    `module.to(torch.bfloat16)`, and some devices have no float64.
    """

    is_differentiable = False
    full_state_update = False
    count_bits: Tensor

    def __init__(self, metric: SeldMetric, **options: Any) -> None:
        """Use the settings of `metric`, but not its counts. `options` are those of `torchmetrics.Metric`."""
        super().__init__(**options)
        self._metric = metric
        self.add_state("count_bits", torch.zeros(len(metric.counts), dtype=torch.int64), _sum_counts)

    def update(self, predictions: Any, references: Any, lengths: Any = None) -> None:
        """See `SeldMetric.update`."""
        counts = torch.from_numpy(self._metric.count_batch(predictions, references, lengths))
        self.count_bits = _encode_counts(_decode_counts(self.count_bits) + counts, self.count_bits.device)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Add a batch, and return its own metrics. If it is invalid, the state stays unchanged."""
        attributes = vars(self).copy()  # the base class resets them first, and restores them only on success
        try:
            return super().forward(*args, **kwargs)
        except Exception:
            vars(self).update(attributes)
            raise

    def compute(self) -> dict[str, Tensor]:
        """Return float64 scalars on the CPU: "f" is corrected, "official_f" is official, and NaN is no value."""
        return {
            name if variant == CORRECTED else f"{variant}_{name}": torch.tensor(
                torch.nan if value is None else value, dtype=torch.float64
            )
            for variant, values in self._metric.compute_variants(_decode_counts(self.count_bits).numpy()).items()
            for name, value in values.items()
        }


def _sum_counts(stacked_bits: Tensor) -> Tensor:
    return _encode_counts(_decode_counts(stacked_bits).sum(dim=0), stacked_bits.device)


def _encode_counts(counts: Tensor, device: torch.device) -> Tensor:
    return counts.view(torch.int64).to(device)


def _decode_counts(bits: Tensor) -> Tensor:
    return bits.cpu().view(torch.float64)
