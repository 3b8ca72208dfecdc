"""The convolutional trunk of the variational methods, and its mirror, for images of any shape.

Each layer is 4 x 4, of stride 2 and padding 1. There are as many as bring the image down to 4 x 4, so
three for 32 x 32, and two at least. Sides that the layers would not halve evenly are padded with zeros.
"""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Shape = tuple[int, int, int]


def _depth(shape: Shape) -> int:
    return max(2, math.ceil(math.log2(max(shape[1:]) / 4)))


def _widths(shape: Shape, early: int, late: int) -> list[int]:
    n_early = max(1, _depth(shape) - 2)
    return [early] * n_early + [late] * (_depth(shape) - n_early)


def _map_size(shape: Shape) -> tuple[int, int]:
    return math.ceil(shape[1] / 2 ** _depth(shape)), math.ceil(shape[2] / 2 ** _depth(shape))


def _to_pixels(maps: Tensor, layer: nn.Module) -> Tensor:
    """`layer(maps)` as 2 x 2 blocks of pixels: oneDNN is slow to write so few channels at a stride of 2."""
    weight, bias = layer.get_parameter("weight"), layer.get_parameter("bias")
    blocks = F.conv_transpose2d(maps, F.pixel_unshuffle(weight, 2), bias.repeat_interleave(4))
    return F.pixel_shuffle(blocks, 2)[:, :, 1:-1, 1:-1]


class ConvEncoder(nn.Module):
    """Flattened images to `width` features, through `channels`, then twice as many. Ends in a ReLU."""

    def __init__(self, shape: Shape, channels: int) -> None:
        super().__init__()
        widths = [shape[0], *_widths(shape, channels, 2 * channels)]
        self.layers = nn.ModuleList(nn.Conv2d(*pair, 4, 2, 1) for pair in pairwise(widths))
        self.shape, self.width = shape, 2 * channels * math.prod(_map_size(shape))

    def forward(self, rows: Tensor) -> Tensor:
        below, beside = (-side % 2 ** len(self.layers) for side in self.shape[1:])
        maps = rows.unflatten(1, self.shape)
        if below or beside:
            maps = F.pad(maps, (0, beside, 0, below))
        maps = maps.to(memory_format=torch.channels_last)
        for layer in self.layers:
            maps = layer(maps).relu_()
        return maps.flatten(1)


class ConvDecoder(nn.Module):
    """`width` features to the logits of flattened images."""

    def __init__(self, shape: Shape, channels: int) -> None:
        super().__init__()
        widths = [*_widths(shape, 2 * channels, channels), shape[0]]
        self.layers = nn.ModuleList(nn.ConvTranspose2d(*pair, 4, 2, 1) for pair in pairwise(widths))
        self.shape, self.width = shape, 2 * channels * math.prod(_map_size(shape))

    def forward(self, features: Tensor) -> Tensor:
        *hidden, last = self.layers
        maps = features.unflatten(1, (-1, *_map_size(self.shape))).to(memory_format=torch.channels_last)
        for layer in hidden:
            maps = layer(maps).relu_()
        return _to_pixels(maps, last)[:, :, : self.shape[1], : self.shape[2]].flatten(1)
