"""Multilayer perceptrons."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from methods.parts.products import LARGE_PRODUCT, NARROW_SIDE, onednn_is_faster


class Linear(nn.Linear):
    """`nn.Linear`, whose large float32 products on a CPU go to the faster library."""

    def forward(self, rows: Tensor) -> Tensor:
        large = rows.numel() * self.out_features >= LARGE_PRODUCT and min(self.weight.shape) > NARROW_SIDE
        plain = rows.is_cpu and rows.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if large and plain and onednn_is_faster():
            return super().forward(rows.to_mkldnn()).to_dense()
        return super().forward(rows)


def mlp(
    widths: Sequence[int], hidden: Callable[[int], Sequence[nn.Module]] = lambda width: [nn.ReLU()]
) -> nn.Sequential:
    """Linear layers through `widths`, with the modules `hidden(width)` after all but the last."""
    layers: list[nn.Module] = []
    for fan_in, fan_out in pairwise(widths[:-1]):
        layers += [Linear(fan_in, fan_out), *hidden(fan_out)]
    return nn.Sequential(*layers, Linear(widths[-2], widths[-1]))
