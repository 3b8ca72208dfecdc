"""TURTLE's inner loop: a softmax regression on soft targets, with its gradient in closed form."""

from typing import Any

import torch
from torch import Tensor

from methods.base import Context
from methods.parts.products import LARGE_PRODUCT, NARROW_SIDE, Products, onednn_is_faster
from methods.parts.training import adam

FEW_CLUSTERS = 4
"""Up to this many, a product is bound by reading the view, and oneDNN gains nothing."""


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
        return self._times_columns(weight)

    def gradient(self, d_scores: Tensor) -> Tensor:
        return (self.rounded(d_scores) @ self.columns.T).float()

    def _times_columns(self, weight: Tensor) -> Tensor:
        return (self.rounded(weight) @ self.columns).float()


class OneDnnFactor(Factor):
    """Float32 rows in oneDNN's packed layout, for both products. `F.linear` would pack them at every call."""

    def __init__(self, rows: Tensor, n_clusters: int) -> None:
        self.rows, self.columns = (
            torch.ops.mkldnn._reorder_linear_weight(side.contiguous(), n_clusters) for side in (rows, rows.T)
        )

    def gradient(self, d_scores: Tensor) -> Tensor:
        return _times_packed(d_scores, self.columns)

    def _times_columns(self, weight: Tensor) -> Tensor:
        return _times_packed(weight, self.rows)


def _times_packed(left: Tensor, packed: Tensor) -> Tensor:
    """`left @ packed.T`, by the operator that `torch.compile` uses for frozen weights."""
    return torch.ops.mkldnn._linear_pointwise(left, packed, None, "none", [], "")


def reused_factor(rows: Tensor, n_clusters: int, products: Products) -> Factor:
    large = rows.numel() * n_clusters >= LARGE_PRODUCT
    thin = rows.shape[1] <= NARROW_SIDE or n_clusters <= FEW_CLUSTERS
    if large and not thin and products.exact and rows.is_cpu and onednn_is_faster():
        return OneDnnFactor(rows, n_clusters)
    return Factor(rows, products, reused=True)


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(step: Any, weight: Tensor, factor: Factor) -> Tensor:
        step.factor = factor
        return factor.scores(weight.detach())

    @staticmethod
    def backward(step: Any, d_scores: Tensor) -> tuple[Tensor, None]:
        return step.factor.gradient(d_scores), None


class Probe:
    """A linear classifier on one view, for any device. Scores are clusters x rows. Call `restart` first."""

    def __init__(self, width: int, n_clusters: int, lr: float, context: Context) -> None:
        self.lr = lr
        sizes = [n_clusters * width, n_clusters]
        self.values = torch.empty(sum(sizes), device=context.device)
        self.values.grad = self.gradient = torch.empty_like(self.values)
        self.weight, self.bias = (part.view(n_clusters, -1) for part in self.values.split(sizes))
        self.d_weight, self.d_bias = (part.view(n_clusters, -1) for part in self.gradient.split(sizes))

    def restart(self) -> None:
        """New weights, drawn as `nn.Linear` draws them, and a new Adam."""
        bound = self.weight.shape[1] ** -0.5
        self.values.uniform_(-bound, bound)
        self._restart_adam()

    def step(self, view: Factor, targets: Tensor) -> None:
        """One Adam step on the mean cross-entropy to `targets`."""
        errors = self._errors(view.scores(self.weight), targets)
        self.d_weight.copy_(view.gradient(errors))
        self.gradient /= targets.shape[1]
        self._descend()

    def log_probabilities(self, view: Factor) -> Tensor:
        return view.scores(self.weight).add_(self.bias).log_softmax(dim=0)

    def _errors(self, scores: Tensor, targets: Tensor) -> Tensor:
        """softmax(scores + bias) - targets. Its row sums go to `d_bias`."""
        errors = scores.add_(self.bias).softmax(dim=0).sub_(targets)
        torch.sum(errors, dim=1, keepdim=True, out=self.d_bias)
        return errors

    def _restart_adam(self) -> None:
        self.optimizer = adam([self.values], self.lr)

    def _descend(self) -> None:
        self.optimizer.step()
