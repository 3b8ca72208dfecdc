"""The factors of matrix products in the run's precision, for loops that work out their own gradients."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from methods.base import Context

BLOCK_CELLS, VECTOR_CELLS = 3 * 2**16, 16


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

    Scores are clusters x rows, which suits a CPU's BLAS when clusters are few. Given `block_rows`, the
    view is held as transposed blocks, so that a block's second product finds it still in the cache.
    """

    def __init__(self, rows: Tensor, products: Products, block_rows: int | None = None) -> None:
        self.rounded, self.block_rows = products.factor, block_rows or len(rows)
        columns = products.factor(rows).T
        self.blocks = self.split(columns) if block_rows else [columns]

    def split(self, columns: Tensor) -> list[Tensor]:
        """Anything with a column a row, cut as the view is."""
        return [part.contiguous() for part in columns.split(self.block_rows, dim=1)]

    def scores(self, weight: Tensor) -> Tensor:
        """`weight @ rows.T` in float32. Autograd can follow it to the weight."""
        if weight.requires_grad:
            return _Scores.apply(weight, self)
        return torch.cat(list(self.scores_by_block(weight)), dim=1)

    def scores_by_block(self, weight: Tensor) -> Iterator[Tensor]:
        rounded = self.rounded(weight)
        return ((rounded @ block).float() for block in self.blocks)

    def add_gradient(self, total: Tensor, d_scores: Iterable[Tensor]) -> Tensor:
        """Add the weight's gradient to `total`, from that of each block's scores."""
        for part, block in zip(d_scores, self.blocks):
            if block.dtype == total.dtype:
                total.addmm_(self.rounded(part), block.T)
            else:
                total += self.rounded(part) @ block.T
        return total


def cached_rows(rows: Tensor, n_clusters: int) -> int | None:
    """How many fit the threads' caches, yet outweigh the weights that each block reads. None on a GPU."""
    if not rows.is_cpu:
        return None
    wanted = max(BLOCK_CELLS * torch.get_num_threads() // rows.shape[1], 2 * n_clusters)
    return VECTOR_CELLS * math.ceil(wanted / VECTOR_CELLS)


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(step: Any, weight: Tensor, factor: Factor) -> Tensor:
        step.factor, step.shape = factor, weight.shape
        return factor.scores(weight.detach())

    @staticmethod
    def backward(step: Any, d_scores: Tensor) -> tuple[Tensor, None]:
        return step.factor.add_gradient(d_scores.new_zeros(step.shape), step.factor.split(d_scores)), None
