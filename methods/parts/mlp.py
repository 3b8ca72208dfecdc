"""Multilayer perceptrons."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import nn


def mlp(
    widths: Sequence[int], hidden: Callable[[int], Sequence[nn.Module]] = lambda width: [nn.ReLU()]
) -> nn.Sequential:
    """Linear layers through `widths`, with the modules `hidden(width)` after all but the last."""
    layers: list[nn.Module] = []
    for fan_in, fan_out in pairwise(widths[:-1]):
        layers += [nn.Linear(fan_in, fan_out), *hidden(fan_out)]
    return nn.Sequential(*layers, nn.Linear(widths[-2], widths[-1]))
