"""The network of the DCASE baselines of 2022 to 2025. Its tensors have the names of the official checkpoints."""

from collections import OrderedDict
from math import prod

import torch
from torch import Tensor, nn

from .architectures import DcaseNetworkConfig
from .network import Network

FILTER_COUNT = 64
BAND_POOL_SIZES = (4, 4, 2)
HIDDEN_SIZE = 128
ATTENTION_HEAD_COUNT = 8
DROPOUT = 0.05


class DcaseNetwork(Network):
    """Three convolution blocks, two GRU layers, optional self-attention and two linear layers."""

    def __init__(self, config: DcaseNetworkConfig, band_count: int, channel_count: int, output_size: int) -> None:
        super().__init__(band_count, channel_count, config.time_stride)
        self.conv_block_list = nn.Sequential()
        for pool_size in zip((config.time_stride, 1, 1), BAND_POOL_SIZES, strict=True):
            convolution = nn.Conv2d(channel_count, FILTER_COUNT, 3, padding=1)
            block = nn.Sequential(OrderedDict(conv=convolution, bn=nn.BatchNorm2d(FILTER_COUNT)))
            # The official ReLU precedes the pooling. The two commute, and there are fewer values after it.
            pooling = nn.Sequential(nn.MaxPool2d(pool_size), nn.ReLU())
            self.conv_block_list.extend([block, pooling, nn.Dropout2d(DROPOUT)])
            channel_count = FILTER_COUNT
        self.conv_block_list.to(memory_format=torch.channels_last)

        input_size = FILTER_COUNT * (band_count // prod(BAND_POOL_SIZES))
        self.gru = nn.GRU(input_size, HIDDEN_SIZE, 2, batch_first=True, dropout=DROPOUT, bidirectional=True)
        self.mhsa_block_list = nn.ModuleList(
            nn.MultiheadAttention(HIDDEN_SIZE, ATTENTION_HEAD_COUNT, DROPOUT, batch_first=True)
            for _ in range(config.attention_layer_count)
        )
        self.layer_norm_list = nn.ModuleList(nn.LayerNorm(HIDDEN_SIZE) for _ in self.mhsa_block_list)
        self.fnn_list = nn.Sequential(nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE), nn.Linear(HIDDEN_SIZE, output_size))

    def forward(self, inputs: Tensor, conditioning: None = None) -> Tensor:
        """Return the outputs before any activation. Inference is in float32, to match the official code."""
        with self.use_bfloat16(self.training):
            feature_maps = self.conv_block_list(inputs.permute(0, 3, 1, 2))
        states = self.gru(feature_maps.transpose(1, 2).flatten(2).float())[0]
        sequence = torch.mul(*states.tanh().chunk(2, dim=2))
        for attention, layer_norm in zip(self.mhsa_block_list, self.layer_norm_list, strict=True):
            sequence = layer_norm(sequence + attention(sequence, sequence, sequence, need_weights=False)[0])
        outputs: Tensor = self.fnn_list(sequence)
        return outputs
