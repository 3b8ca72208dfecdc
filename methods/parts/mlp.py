"""Multilayer perceptrons."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import nn

from methods.parts.linear import Linear


def mlp(
    widths: Sequence[int], hidden: Callable[[int], Sequence[nn.Module]] = lambda width: [nn.ReLU()]
) -> nn.Sequential:
    """Linear layers through `widths`, with the modules `hidden(width)` after all but the last."""
    layers = nn.Sequential(Linear(widths[0], widths[1]))
    for fan_in, fan_out in pairwise(widths[1:]):
        layers.extend(hidden(fan_in))
        last = next(layer for layer in reversed(layers) if not isinstance(layer, nn.Dropout))
        layers.append(linear := Linear(fan_in, fan_out))
        linear.rectified = isinstance(last, nn.ReLU)
    return layers
