"""The factors of matrix products in the run's precision, for loops that work out their own gradients."""

from typing import Any

import torch
from torch import Tensor

from methods.base import Context


def multiplies_bfloat16(device: str) -> bool:
    """Whether the hardware has bfloat16 products of its own."""
    if torch.device(device).type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


class Products:
    """Where bfloat16 is not native, factors are rounded to it and multiplied as float32.

    That keeps the effect on accuracy, and is several times faster than PyTorch's own emulation.
    """

    def __init__(self, context: Context) -> None:
        self.exact = context.precision == "float32"
        self.native = not self.exact and multiplies_bfloat16(context.device)

    def factor(self, matrix: Tensor) -> Tensor:
        if self.exact:
            return matrix
        return matrix.bfloat16() if self.native else matrix.bfloat16().float()


class Factor:
    """One view of a batch, as the fixed factor of many products with a linear layer's weights.

    With few clusters, a CPU is fastest with scores as clusters x rows and the view transposed in memory.
    Rows that will be `reused` repay that copy.
    """

    def __init__(self, rows: Tensor, products: Products, reused: bool = False) -> None:
        self.rounded, columns = products.factor, products.factor(rows).T
        self.columns = columns.contiguous() if reused and rows.is_cpu else columns

    def scores(self, weight: Tensor) -> Tensor:
        """`weight @ rows.T` in float32. Autograd can follow it to the weight."""
        if weight.requires_grad:
            return _Scores.apply(weight, self)
        return (self.rounded(weight) @ self.columns).float()

    def gradient(self, d_scores: Tensor) -> Tensor:
        return (self.rounded(d_scores) @ self.columns.T).float()


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(step: Any, weight: Tensor, factor: Factor) -> Tensor:
        step.factor = factor
        return factor.scores(weight.detach())

    @staticmethod
    def backward(step: Any, d_scores: Tensor) -> tuple[Tensor, None]:
        return step.factor.gradient(d_scores), None
