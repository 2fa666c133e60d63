"""The layer sizes of the network types. Importing this module does not import PyTorch."""

from dataclasses import dataclass
from math import prod
from typing import ClassVar, Literal


@dataclass(frozen=True)
class CrnnConfig:
    """The layers of a `Crnn`."""

    filter_counts: tuple[int, ...]
    """The number of filters of each convolution block."""
    pool_sizes: tuple[tuple[int, int], ...]
    """Each block's downsampling factors along time and along the bands."""
    gru_size: int
    """The hidden size of the GRU in each direction."""
    convolutions_per_block: int = 1
    pooling: Literal["mean", "max", "stride"] = "mean"
    band_reduction: Literal["mean", "flatten"] = "flatten"
    """How the band axis is removed after the last block."""
    embedding_size: int | None = None
    """The output size of an optional linear layer between the blocks and the GRU."""
    gru_layer_count: int = 1
    multiply_gru_directions: bool = False
    """Whether the forward and backward states are multiplied instead of concatenated."""
    head_hidden_size: int | None = None
    """The output size of an optional linear layer before each head."""

    @property
    def time_stride(self) -> int:
        """The number of input frames per output frame."""
        return prod(time_factor for time_factor, _ in self.pool_sizes)


@dataclass(frozen=True)
class DcaseNetworkConfig:
    """The layers of a `DcaseNetwork` that differ between editions."""

    attention_layer_count: int
    time_stride: ClassVar[int] = 5


@dataclass(frozen=True)
class ConformerConfig:
    """The layers of a `ConformerNetwork`."""

    stem_stride: tuple[int, int]
    """The first convolution's stride along time and along the bands."""
    filter_counts: tuple[int, ...]
    """The number of filters of each stage of residual blocks."""
    band_pool_sizes: tuple[int, ...]
    """The downsampling factor after each stage."""
    blocks_per_stage: int
    projection_filter_count: int
    """The number of filters of the 1 x 1 convolution after the last stage."""
    width: int
    """The size of a frame in the Conformer blocks. Their inner layers have twice this size."""
    conformer_block_count: int
    attention_head_count: int
    time_pool_size: int
    """The downsampling factor after the Conformer blocks."""

    @property
    def time_stride(self) -> int:
        """The number of input frames per output frame."""
        return self.stem_stride[0] * self.time_pool_size


@dataclass(frozen=True)
class AttentionMatcherConfig:
    """The layers of an `AttentionMatcher`."""

    width: int
    """The size of the embeddings of classes and of azimuths."""
    convolution_count: int
    time_stride: ClassVar[int] = 1


Architecture = CrnnConfig | DcaseNetworkConfig | ConformerConfig | AttentionMatcherConfig
