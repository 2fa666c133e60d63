"""The ResNet-Conformer of Dong et al. (arXiv 2501.10755)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import glu, scaled_dot_product_attention

from .architectures import ConformerConfig
from .network import Network

EMBEDDING_DROPOUT = 0.05
BLOCK_DROPOUT = 0.1
MAX_ATTENTION_OFFSET = 512
"""Frames. Larger offsets share the embedding of this one."""
DEPTHWISE_KERNEL_SIZE = 7


class ConformerNetwork(Network):
    """Residual convolution blocks, Conformer blocks, and one head of two layers for each of `head_sizes`."""

    def __init__(
        self, config: ConformerConfig, band_count: int, channel_count: int, head_sizes: tuple[int, ...]
    ) -> None:
        super().__init__(band_count, channel_count, config.time_stride)
        time_stride, band_stride = config.stem_stride
        filter_count = config.filter_counts[0]
        stem = _create_convolution(channel_count, filter_count, (time_stride + 2, band_stride + 2), config.stem_stride)
        self.resnet = nn.Sequential(stem, nn.BatchNorm2d(filter_count), nn.ReLU(inplace=True))
        band_count //= band_stride
        for stage_filter_count, pool_size in zip(config.filter_counts, config.band_pool_sizes, strict=True):
            for _ in range(config.blocks_per_stage):
                self.resnet.append(_ResidualBlock(filter_count, stage_filter_count))
                filter_count = stage_filter_count
            if pool_size > 1:
                self.resnet.append(nn.MaxPool2d((1, pool_size)))
                band_count //= pool_size
        self.resnet.append(_create_convolution(filter_count, config.projection_filter_count, (1, 1)))
        self.resnet.to(memory_format=torch.channels_last)

        width = config.width
        self.embedding = nn.Sequential(
            nn.Linear(config.projection_filter_count * band_count, width), nn.Dropout(EMBEDDING_DROPOUT)
        )
        self.blocks = nn.Sequential(
            *(_ConformerBlock(width, config.attention_head_count) for _ in range(config.conformer_block_count))
        )
        self.time_pool_size = config.time_pool_size
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.LeakyReLU(), nn.Linear(width, size)) for size in head_sizes
        )

    def forward(self, inputs: Tensor, conditioning: None = None) -> Tensor:
        """Return the outputs before any activation. The number of frames must be a multiple of `time_stride`."""
        with self.use_bfloat16():
            feature_maps = self.resnet(inputs.permute(0, 3, 1, 2))
            sequence = self.blocks(self.embedding(feature_maps.permute(0, 2, 3, 1).flatten(2))).float()
        sequence = sequence.unflatten(1, (-1, self.time_pool_size)).amax(dim=2)
        return torch.cat([head(sequence) for head in self.heads], dim=2)


class _ResidualBlock(nn.Module):
    def __init__(self, input_count: int, filter_count: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _create_convolution(input_count, filter_count, (3, 3)),
            nn.BatchNorm2d(filter_count),
            nn.ReLU(inplace=True),
            _create_convolution(filter_count, filter_count, (3, 3)),
            nn.BatchNorm2d(filter_count),
        )
        self.shortcut = nn.Sequential()
        if input_count != filter_count:
            self.shortcut.extend([_create_convolution(input_count, filter_count, (1, 1)), nn.BatchNorm2d(filter_count)])

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.relu_(self.layers(inputs) + self.shortcut(inputs))


class _ConformerBlock(nn.Module):
    """Maps (examples, frames, width) to the same shape."""

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        layers = [
            _create_feed_forward(width),
            _RelativeAttention(width, head_count),
            _ConvolutionModule(width),
            _create_feed_forward(width),
        ]
        self.branches = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), layer, nn.Dropout(BLOCK_DROPOUT)) for layer in layers
        )
        self.layer_norm = nn.LayerNorm(width)

    def forward(self, sequence: Tensor) -> Tensor:
        for branch, weight in zip(self.branches, (0.5, 1, 1, 0.5), strict=True):
            sequence = sequence.add(branch(sequence), alpha=weight)
        outputs: Tensor = self.layer_norm(sequence)
        return outputs


class _RelativeAttention(nn.Module):
    """Self-attention whose logits include the product of the query with an embedding of its offset from the key."""

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.input_projection = nn.Linear(width, 3 * width, bias=False)
        self.offset_embedding = nn.Embedding(2 * MAX_ATTENTION_OFFSET + 1, width // head_count)
        self.output_projection = nn.Linear(width, width)

    def forward(self, sequence: Tensor) -> Tensor:
        projections = self.input_projection(sequence).unflatten(2, (3, self.head_count, -1))
        queries, keys, values = projections.permute(2, 0, 3, 1, 4)  # each (examples, heads, frames, size)
        frame_count, head_size = queries.shape[2:]
        offsets = torch.arange(frame_count - 1, -frame_count - 1, -1, device=sequence.device)
        rows = offsets.clamp(-MAX_ATTENTION_OFFSET, MAX_ATTENTION_OFFSET) + MAX_ATTENTION_OFFSET
        logits_by_offset = queries @ (self.offset_embedding.weight.index_select(0, rows).T / head_size**0.5)
        # Query i and key j are in column frame_count - 1 - i + j. Rows that are one value shorter remove the term i.
        skewed_logits = logits_by_offset.flatten(2)[..., frame_count - 1 : -1].unflatten(2, (frame_count, -1))
        outputs = scaled_dot_product_attention(queries, keys, values, skewed_logits[..., :frame_count].contiguous())
        projected_outputs: Tensor = self.output_projection(outputs.transpose(1, 2).flatten(2))
        return projected_outputs


class _ConvolutionModule(nn.Module):
    """The pointwise convolutions are linear layers, so that the channels stay on the last axis."""

    def __init__(self, width: int) -> None:
        super().__init__()
        size = 2 * width
        self.input_projection = nn.Linear(width, 2 * size)
        self.depthwise = nn.Sequential(
            nn.Conv2d(size, size, (1, DEPTHWISE_KERNEL_SIZE), padding=(0, DEPTHWISE_KERNEL_SIZE // 2), groups=size),
            nn.BatchNorm2d(size),
            nn.SiLU(),
        )
        self.output_projection = nn.Linear(size, width)

    def forward(self, sequence: Tensor) -> Tensor:
        feature_maps = glu(self.input_projection(sequence))[:, None].permute(0, 3, 1, 2)
        outputs: Tensor = self.output_projection(self.depthwise(feature_maps)[:, :, 0].mT)
        return outputs


def _create_feed_forward(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, 2 * width), nn.SiLU(), nn.Dropout(BLOCK_DROPOUT), nn.Linear(2 * width, width))


def _create_convolution(
    input_count: int, filter_count: int, kernel_size: tuple[int, int], stride: tuple[int, int] = (1, 1)
) -> nn.Conv2d:
    padding = 0 if kernel_size == (1, 1) else 1
    convolution = nn.Conv2d(input_count, filter_count, kernel_size, stride, padding, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return convolution
