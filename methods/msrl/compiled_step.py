"""MSRL's training step for CPUs: BLAS products and compiled kernels, with gradients in closed form."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from methods.base import Context
from methods.msrl import attention_kernels as attention
from methods.msrl import kernels
from methods.msrl.attention import DENSE_ROWS, VARIANCE_FLOOR, noise_reach
from methods.msrl.balance import Balance
from methods.parts.kernels import adam, corrected
from methods.parts.linear_heads import LinearHead
from methods.parts.products import Products
from methods.parts.training import DeviceViews

_empty = partial(np.empty, dtype=np.float32)
_zeros = partial(np.zeros, dtype=np.float32)

Backward = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the output's gradient, fills the scores' gradient and returns that of the attended rows."""


class Scratch:
    """Hands out the same arrays at each step: large fresh ones cost more in page faults than in sums."""

    def __init__(self) -> None:
        self._arrays: dict[int, np.ndarray] = {}
        self._turn = 0

    def restart(self) -> None:
        self._turn = 0

    def take(self, *shape: int) -> np.ndarray:
        self._turn += 1
        if self._turn not in self._arrays or self._arrays[self._turn].shape != shape:
            self._arrays[self._turn] = _empty(shape)
        return self._arrays[self._turn]


class Branch:
    """One view's parameters, as arrays that share the network's memory, with their Adam state."""

    def __init__(self, head: LinearHead, vector: Tensor) -> None:
        self.direction, self.length, self.bias, self.vector = (
            part.detach().numpy() for part in (head.direction, head.length, head.bias, vector)
        )
        self.d_direction, self.d_small = np.empty_like(self.direction), _empty((4, len(self.bias)))
        self.parameters = [self.direction.reshape(-1), self.vector.reshape(-1), self.bias, self.length]
        self.gradients = [self.d_direction.reshape(-1), self.d_small[:2].reshape(-1), *self.d_small[2:]]
        self.moments = [_zeros((2, len(values))) for values in self.parameters]
        self.weight, self.norms = np.empty_like(self.direction), np.empty_like(self.length)
        kernels.normalise(self.direction, self.length, self.norms, self.weight)

    def descend(self, rate: float, epsilon: float) -> None:
        for values, gradient, moments in zip(self.parameters, self.gradients, self.moments):
            adam(values, gradient, moments, rate, epsilon)
        kernels.normalise(self.direction, self.length, self.norms, self.weight)


class CompiledStep:
    """Trains the heads and the attention vectors (views x 2 x clusters) in place."""

    def __init__(
        self,
        heads: Sequence[LinearHead],
        vectors: Tensor,
        balance: Balance,
        context: Context,
        *,
        lr: float,
        alpha: float,
        beta: float,
        dropout: float,
        released: bool,
    ) -> None:
        self.branches = [Branch(head, vector) for head, vector in zip(heads, vectors)]
        self.lr, self.dropout, self.objective = lr, dropout, (alpha, beta, released)
        self.products, self.bits, self.steps = Products(context), context.rng.bit_generator, 0
        self.scratch, self.balance = Scratch(), (balance.boost.numpy(), balance.counts.numpy())

    def __call__(self, data: DeviceViews, rows: Tensor) -> tuple[float, float, float]:
        """One step on these rows. Returns the three loss terms before it."""
        self.scratch.restart()
        if data.resident is None:
            batch = [view.numpy() for view in data[rows]]
        else:
            batch = [self._gather(view.numpy(), rows.numpy()) for view in data.resident]
        terms = self.differentiate(batch)
        self.steps += 1
        for branch in self.branches:
            branch.descend(*corrected(self.lr, self.steps))
        return terms

    def _gather(self, view: np.ndarray, rows: np.ndarray) -> np.ndarray:
        # In its default mode, `take` fills a temporary array first.
        return view.take(rows, axis=0, out=self.scratch.take(len(rows), view.shape[1]), mode="clip")

    def differentiate(self, batch: Sequence[np.ndarray]) -> tuple[float, float, float]:
        """Fill each branch's `gradients`, and return the loss terms."""
        views, rows, clusters = len(batch), len(batch[0]), len(self.branches[0].bias)
        (logs, shares, d_output), usage = (
            self.scratch.take(3, views, rows, clusters),
            _zeros((views, clusters)),
        )
        attend = self._dense if rows <= DENSE_ROWS else self._sorted
        passes = []
        for view, branch in enumerate(self.branches):
            (hidden, mixed), terms = self.scratch.take(2, rows, clusters), _empty((4, rows))
            project, project_backward = self._projection(batch[view])
            project(branch.weight, hidden)
            attention.score(hidden, branch.bias, branch.vector, terms)
            passes.append((hidden, attend(hidden, terms, mixed), project_backward))
            kernels.residual_softmax(hidden, mixed, logs[view], shares[view], usage[view])

        values = kernels.loss_backward(logs, shares, usage, *self.objective, *self.balance, d_output)

        for branch, d_view, (hidden, backward, project_backward) in zip(self.branches, d_output, passes):
            d_scores = _zeros((2, rows))
            d_hidden = backward(d_view, d_scores)
            branch.d_small.fill(0)
            attention.score_backward(hidden, branch.vector, d_scores, d_view, d_hidden, branch.d_small)
            project_backward(d_hidden, branch.d_direction)
            kernels.normalisation_backward(
                branch.direction, branch.length, branch.norms, branch.d_direction, branch.d_small[3]
            )
        return values

    def _projection(self, rows: np.ndarray) -> tuple[Callable[..., object], Callable[..., object]]:
        """A head's two products, each writing to its second argument."""
        if self.products.exact:
            return (
                lambda weight, out: np.matmul(rows, weight.T, out),
                lambda d_hidden, out: np.matmul(d_hidden.T, rows, out),
            )
        tensor, multiply = torch.from_numpy, self.products
        factor = multiply.factor(tensor(rows))
        return (
            lambda weight, out: tensor(out).copy_(factor @ multiply.factor(tensor(weight)).T),
            lambda d_hidden, out: tensor(out).copy_(multiply.factor(tensor(d_hidden)).T @ factor),
        )

    def draws(self, rows: int, columns: int) -> np.ndarray:
        """Uniform 16-bit numbers, four from each word of the generator."""
        count = rows * columns
        return self.bits.random_raw(-(-count // 4)).view(np.uint16)[:count].reshape(rows, columns)

    def _dense(self, hidden: np.ndarray, terms: np.ndarray, mixed: np.ndarray) -> Backward:
        rows = len(hidden)
        weights, totals = _empty((rows, rows)), _empty(rows)
        attention.dense_weights(terms, self.draws(rows, rows), self.dropout, weights, totals)
        np.matmul(weights, hidden, out=mixed)

        def backward(d_output: np.ndarray, d_scores: np.ndarray) -> np.ndarray:
            attention.dense_backward(terms, weights, totals, d_output @ hidden.T, d_scores)
            return weights.T @ d_output

        return backward

    def _sorted(self, hidden: np.ndarray, terms: np.ndarray, mixed: np.ndarray) -> Backward:
        order = np.concatenate([terms[attention.W], -terms[attention.U]]).argsort()
        saved = mixed, self.scratch.take(*hidden.shape), _empty(len(hidden))
        attention.sorted_forward(
            hidden, terms, order, self.draws(*hidden.shape), noise_reach(self.dropout), VARIANCE_FLOOR, *saved
        )

        def backward(d_output: np.ndarray, d_scores: np.ndarray) -> np.ndarray:
            d_hidden = self.scratch.take(*hidden.shape)
            attention.sorted_backward(hidden, terms, order, *saved, d_output, d_hidden, d_scores)
            return d_hidden

        return backward
