"""A CPU's large float32 matrix products through oneDNN, and a linear layer made of them.

PyTorch sends such products to MKL, which on AMD processors reaches under half of oneDNN's rate.
"""

from typing import Any

import torch
from torch import Tensor, nn

BOTH_LIBRARIES = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
LEAST_MULTIPLICATIONS = 2**21
"""Smaller products do not repay oneDNN's cost a call."""


def times(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right + bias` for two matrices, unseen by autograd."""
    if not _onednn_pays(left, right.shape[1]):
        return left @ right if bias is None else torch.addmm(bias, left, right)
    # oneDNN is fast on a whole matrix or its transpose, and on nothing else.
    weight = right.T if right.T.is_contiguous() else right.contiguous().T
    # The operator that torch.compile calls. The public route copies its factors, which undoes the gain.
    return torch.ops.mkldnn._linear_pointwise(left, weight, bias, "none", [], "")


def _onednn_pays(left: Tensor, columns: int) -> bool:
    exact = left.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return BOTH_LIBRARIES and left.is_cpu and exact and left.numel() * columns >= LEAST_MULTIPLICATIONS


class Dense(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        if rows.dim() == 2 and _onednn_pays(rows, self.out_features):
            return _Affine.apply(rows, self.weight, self.bias)
        return super().forward(rows)


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(step: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        step.save_for_backward(rows, weight)
        return times(rows, weight.T, bias)

    @staticmethod
    def backward(step: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight = step.saved_tensors
        of_rows, of_weight, of_bias = step.needs_input_grad
        return (
            times(d_outputs, weight) if of_rows else None,
            times(d_outputs.T, rows) if of_weight else None,
            d_outputs.sum(0) if of_bias else None,
        )
