"""A linear layer that leaves idle units out of its products.

In the usual autoencoder, about two fifths of the rectified units are zero for every row of a batch. They
add nothing to the next layer and get no gradient, so less than half of the arithmetic has any effect.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from methods.parts.products import LARGE_PRODUCT, NARROW_SIDE, onednn_is_faster

# oneDNN compiles a kernel for each shape, so the units that are kept come in blocks.
BLOCK = 32
# Above this share of busy units, picking them out costs more than it saves.
MOSTLY_BUSY = 0.9


class Linear(nn.Linear):
    """`nn.Linear`, with the same values up to rounding, but faster in large float32 products on a CPU."""

    rectified = False
    """Whether a ReLU comes before, and so stops the gradient of an input that is zero."""

    def forward(self, rows: Tensor) -> Tensor:
        large = rows.numel() * self.out_features >= LARGE_PRODUCT and min(self.weight.shape) > NARROW_SIDE
        plain = rows.is_cpu and rows.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if not (large and plain):
            return super().forward(rows)
        matrix = rows.reshape(-1, self.in_features)
        inputs = busy_columns(matrix) if self.rectified or not rows.requires_grad else None
        output = _BusyLinear.apply(matrix, self.weight, self.bias, inputs)
        return output if rows.ndim == 2 else output.view(*rows.shape[:-1], -1)


def busy_columns(matrix: Tensor) -> Tensor | None:
    """The columns that are not all zero, and some more to fill a block; None for all of them."""
    values = matrix.detach().numpy()
    busy = np.bitwise_or.reduce(values.view(np.int32), axis=0) != 0
    count = np.count_nonzero(busy)
    filling = -count % BLOCK if count else BLOCK
    if count + filling > MOSTLY_BUSY * len(busy):
        return None
    busy[np.flatnonzero(~busy)[:filling]] = True
    return torch.from_numpy(np.flatnonzero(busy))


def _take(tensor: Tensor, dim: int, places: Tensor | None) -> Tensor:
    return tensor if places is None else tensor.index_select(dim, places)


def _put(part: Tensor, dim: int, places: Tensor | None, size: int) -> Tensor:
    """What `_take` took, back among zeros."""
    if places is None:
        return part
    if dim == 1:
        return part.new_zeros(len(part), size).scatter_(1, places.expand(len(part), -1), part)
    return part.new_zeros(size, *part.shape[1:]).index_copy_(0, places, part)


def _factor(matrix: Tensor) -> Tensor:
    """As a tensor of the faster library."""
    return matrix.to_mkldnn() if onednn_is_faster() else matrix


def _rows_gradient(slope: Tensor, weight: Tensor) -> Tensor:
    if not slope.is_mkldnn:
        return slope @ weight
    return torch.ops.aten.mkldnn_linear_backward_input(
        (len(slope), weight.shape[1]), slope, weight
    ).to_dense()


def _weight_gradient(slope: Tensor, rows: Tensor, weight: Tensor) -> Tensor:
    if not slope.is_mkldnn:
        return slope.T @ rows
    return torch.ops.aten.mkldnn_linear_backward_weights(slope, rows, weight, False)[0]


class _BusyLinear(torch.autograd.Function):
    @staticmethod
    def forward(
        step: Any, rows: Tensor, weight: Tensor, bias: Tensor | None, inputs: Tensor | None
    ) -> Tensor:
        step.width = rows.shape[1]
        rows, weight = _factor(_take(rows, 1, inputs)), _take(weight, 1, inputs)
        step.save_for_backward(rows, weight, inputs)
        return F.linear(rows, weight, bias).to_dense()

    @staticmethod
    def backward(step: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight, inputs = step.saved_tensors
        outputs = busy_columns(slope)
        busy_slope, busy_weight = _factor(_take(slope, 1, outputs)), _take(weight, 0, outputs)
        d_rows = d_weight = d_bias = None
        if step.needs_input_grad[0]:
            d_rows = _put(_rows_gradient(busy_slope, busy_weight), 1, inputs, step.width)
        if step.needs_input_grad[1]:
            d_weight = _put(_weight_gradient(busy_slope, rows, busy_weight), 1, inputs, step.width)
            d_weight = _put(d_weight, 0, outputs, len(weight))
        if step.needs_input_grad[2]:
            d_bias = slope.sum(dim=0)
        return d_rows, d_weight, d_bias, None
