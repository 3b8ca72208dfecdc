"""1.5-entmax (Peters, Niculae and Martins, 2019): like softmax, but low scores get exactly 0."""

from typing import Any

import torch
from torch import Tensor

TOLERANCE, MAX_STEPS = 1e-5, 50


class _Entmax(torch.autograd.Function):
    """Each weight is max(0, score / 2 - threshold)², with the threshold that makes a row sum to 1.

    The length of a row's roots is convex and falls with the threshold, so Newton's method climbs to it
    from below in a few passes. The usual way, a sort of every row, is several times slower.
    """

    @staticmethod
    def forward(ctx: Any, scores: Tensor) -> Tensor:
        roots = (scores - (scores.amax(dim=-1, keepdim=True) - 2)).mul_(0.5).relu_()
        for _ in range(MAX_STEPS):
            length = torch.linalg.vector_norm(roots, dim=-1, keepdim=True)
            if not length.max() > 1 + TOLERANCE:
                break
            roots.sub_((length - 1).relu() * length / roots.sum(dim=-1, keepdim=True)).relu_()
        ctx.save_for_backward(roots.div_(length))
        return roots.square()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (roots,) = ctx.saved_tensors
        weighted = gradient * roots
        shift = weighted.sum(dim=-1, keepdim=True) / roots.sum(dim=-1, keepdim=True)
        return weighted.addcmul_(roots, shift, value=-1)


def entmax15(scores: Tensor) -> Tensor:
    """Along the last axis."""
    return _Entmax.apply(scores)
