"""TURTLE's inner loop: a softmax regression on soft targets, with its gradient in closed form."""

import torch
from torch import Tensor

from methods.base import Context
from methods.parts.products import Factor
from methods.parts.training import adam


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


def fastest_probe(context: Context) -> type[Probe]:
    if torch.device(context.device).type != "cpu":
        return Probe
    with context.compiling():
        from methods.parts.kernels.probe import CompiledProbe
    return CompiledProbe
