"""The network of the paper's systems: convolution blocks, bidirectional GRU layers and linear output heads."""

from math import ceil

import torch
from torch import Tensor, nn

from .architectures import CrnnConfig
from .gru_kernel import run_gru
from .network import Network


class Crnn(Network):
    """A convolutional recurrent network."""

    def __init__(
        self,
        config: CrnnConfig,
        band_count: int,
        channel_count: int,
        head_sizes: tuple[int, ...],
        conditioning_size: int = 0,
    ) -> None:
        """Initialize the weights from PyTorch's default generator.

        Args:
            config: The layers.
            band_count: The size of the input's band axis.
            channel_count: The size of the input's channel axis.
            head_sizes: The number of outputs of each head.
            conditioning_size: The number of values per frame that are appended to the input of the first GRU.
        """
        super().__init__(band_count, channel_count, config.time_stride)
        self.config = config

        self.blocks = nn.Sequential()
        for filter_count, pool_size in zip(config.filter_counts, config.pool_sizes, strict=True):
            self.blocks.append(_create_block(config, channel_count, filter_count, pool_size))
            channel_count = filter_count
            band_count = ceil(band_count / pool_size[1])
        size = channel_count * band_count if config.band_reduction == "flatten" else channel_count

        self.embedding = _create_embedding(size, config.embedding_size) if config.embedding_size else nn.Identity()
        size = (config.embedding_size or size) + conditioning_size

        self.grus = nn.ModuleList()
        for _ in range(config.gru_layer_count):
            self.grus.append(nn.GRU(size, config.gru_size, batch_first=True, bidirectional=True))
            size = config.gru_size if config.multiply_gru_directions else 2 * config.gru_size

        self.heads = nn.ModuleList(_create_head(size, config.head_hidden_size, head_size) for head_size in head_sizes)
        self.blocks.to(memory_format=torch.channels_last)

    def forward(self, inputs: Tensor, conditioning: Tensor | None = None) -> Tensor:
        """Return the concatenated outputs of all heads, of shape (examples, output frames, sum of `head_sizes`).

        Args:
            inputs: Standardized features of shape (examples, frames, bands, channels).
            conditioning: Shape (examples, output frames, `conditioning_size`).
        """
        # The GRU's matrix products are too small to gain from bfloat16, and its state needs float32 precision.
        with self.use_bfloat16():
            feature_maps = self.blocks(inputs.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            sequence = feature_maps.flatten(2) if self.config.band_reduction == "flatten" else feature_maps.mean(dim=2)
            sequence = self.embedding(sequence).float()
        if conditioning is not None:
            sequence = torch.cat([sequence, conditioning], dim=2)
        for gru in self.grus:
            assert isinstance(gru, nn.GRU)
            sequence = run_gru(gru, sequence)
            if self.config.multiply_gru_directions:
                sequence = torch.mul(*sequence.chunk(2, dim=2))
        return torch.cat([head(sequence) for head in self.heads], dim=2)


def _create_block(
    config: CrnnConfig, channel_count: int, filter_count: int, pool_size: tuple[int, int]
) -> nn.Sequential:
    block = nn.Sequential()
    is_strided = config.pooling == "stride"
    for layer_index in range(config.convolutions_per_block):
        is_first = layer_index == 0
        stride = pool_size if is_strided and is_first else 1
        input_count = channel_count if is_first else filter_count
        convolution = nn.Conv2d(input_count, filter_count, 3, stride, padding=1, bias=False)
        nn.init.kaiming_uniform_(convolution.weight, nonlinearity="relu")
        block.extend([convolution, nn.BatchNorm2d(filter_count), nn.ReLU(inplace=True)])
    if not is_strided and pool_size != (1, 1):
        pooling_type = nn.MaxPool2d if config.pooling == "max" else nn.AvgPool2d
        block.append(pooling_type(pool_size, ceil_mode=True))
    return block


def _create_embedding(input_size: int, output_size: int) -> nn.Sequential:
    # Without the layer norm, the many non-negative inputs saturate the GRU early in training.
    return nn.Sequential(nn.Linear(input_size, output_size), nn.LayerNorm(output_size), nn.ReLU())


def _create_head(input_size: int, hidden_size: int | None, output_size: int) -> nn.Module:
    if hidden_size is None:
        return nn.Linear(input_size, output_size)
    return nn.Sequential(nn.Linear(input_size, hidden_size), nn.Linear(hidden_size, output_size))
