"""TURTLE's probe, with the work between its two products compiled."""

import numpy as np
from torch import Tensor

from methods.parts.jit import ZERO, Matrix, kernel
from methods.parts.kernels import adam, corrected, exp
from methods.turtle.probe import Probe


@kernel
def softmax_errors(scores: Matrix, bias: Matrix, targets: Matrix, sums: Matrix) -> None:
    """By column: `scores` becomes softmax(scores + bias) - targets, and `sums` its row sums."""
    clusters, rows = scores.shape
    tops, totals = np.full(rows, -np.inf, np.float32), np.zeros(rows, np.float32)
    for k in range(clusters):
        shift = bias[k, 0]
        for i in range(rows):
            tops[i] = max(tops[i], scores[k, i] + shift)
    for k in range(clusters):
        shift = bias[k, 0]
        for i in range(rows):
            share = exp(scores[k, i] + shift - tops[i])
            scores[k, i] = share
            totals[i] += share
    for k in range(clusters):
        total = ZERO
        for i in range(rows):
            error = scores[k, i] / totals[i] - targets[k, i]
            scores[k, i] = error
            total += error
        sums[k, 0] = total


class CompiledProbe(Probe):
    def _errors(self, scores: Tensor, targets: Tensor) -> Tensor:
        softmax_errors(scores.numpy(), self.bias.numpy(), targets.numpy(), self.d_bias.numpy())
        return scores

    def _restart_adam(self) -> None:
        self.moments, self.steps = np.zeros((2, len(self.values)), np.float32), 0

    def _descend(self) -> None:
        self.steps += 1
        rate, epsilon = corrected(self.lr, self.steps)
        adam(self.values.numpy(), self.gradient.numpy(), self.moments, rate, epsilon)
