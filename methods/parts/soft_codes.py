"""Autoencoders whose codes are distributions that predict one another: DCP's design, which HSACC extends."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from methods.base import Clustering, Context, Model, Task
from methods.parts.autoencoders import Autoencoders
from methods.parts.mlp import mlp
from methods.parts.recovery import Recovering, mean_of_present, whole_rows
from methods.parts.scalings import rescale, scaling_arrays, unit_interval
from methods.parts.training import Batch, DeviceViews, adam, train

MARGINAL_WEIGHT = 10
"""1 would give plain mutual information; the rest rewards an even use of the code's entries."""
FLOOR = 2.2e-16


def normalised(width: int) -> list[nn.Module]:
    return [nn.BatchNorm1d(width), nn.ReLU(inplace=True)]


def soft_predictor(code: int) -> nn.Module:
    return mlp([code, 128, 256, 128, 256, 128, code], normalised).append(nn.Softmax(dim=1))


def information_loss(first: Tensor, second: Tensor) -> Tensor:
    """Minus the mutual information of two soft codes, and minus 9 times the entropy of each."""
    joint = first.T @ second
    joint = (joint + joint.T) / (2 * joint.sum())
    joint, margin = joint.clamp_min(FLOOR), joint.sum(dim=1).clamp_min(FLOOR).log()
    return -(joint * (joint.log() - MARGINAL_WEIGHT * (margin[:, None] + margin))).sum()


class SoftCodes(Recovering):
    """A subclass adds the loss, and `predictors`: one for each (source, target) of `routes`."""

    training_only = ("autoencoders.decoders",)
    routes: list[tuple[int, int]]
    predictors: nn.ModuleList

    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int) -> None:
        super().__init__()
        self.autoencoders = Autoencoders(widths, hidden, code, normalised)
        for view, width in enumerate(widths):
            self.autoencoders.decoders[view] = nn.Sequential(
                self.autoencoders.decoders[view], *normalised(width)
            )

    @abstractmethod
    def loss(self, batch: Batch, predict: bool) -> Tensor: ...

    def codes(self, batch: Batch) -> Tensor:
        return self.autoencoders.encode(batch).float().softmax(dim=2)

    def prediction_error(self, codes: Tensor) -> Tensor:
        """The sum over the routes of the mean squared error of an entry."""
        errors = [
            nn.functional.mse_loss(predictor(codes[source]), codes[target])
            for predictor, (source, target) in zip(self.predictors, self.routes)
        ]
        return sum(errors, codes.new_zeros(()))

    def forward(self, batch: Batch, present: Tensor) -> Tensor:
        """The joined codes. An absent first view is predicted from those present, and any other from it."""
        codes = self.codes(batch)
        if not present.all():
            predictor, others = dict(zip(self.routes, self.predictors)), range(1, len(batch))
            guess = mean_of_present([predictor[view, 0](codes[view]) for view in others], present[1:])
            first = codes[0].where(present[0, :, None], guess)
            guesses = torch.stack([first, *(predictor[0, view](first) for view in others)])
            codes = codes.where(present[..., None], guesses)
        return torch.hstack(codes.unbind())

    def fit(
        self, task: Task, context: Context, *, epochs: int, warmup: int, batch_size: int, lr: float
    ) -> Clustering:
        """The predictors join after the first `warmup` of the epochs."""
        whole = whole_rows(task)
        # A decoder's output is never negative, so each view goes to [0, 1], by the rows that have it.
        observed = (view.take(np.flatnonzero(has)) for view, has in zip(task.views, task.present.T))
        scalings = scaling_arrays([unit_interval(view, by_column=False) for view in observed])
        data = DeviceViews(rescale(whole, scalings), context)
        if warmup >= epochs and not task.present.all():
            context.warn("absent views come from untrained predictors: set warmup_epochs below epochs")

        optimizer, warmup = adam(self.to(context.device).parameters(), lr), min(warmup, epochs)
        scaled = _scaled(task, scalings)
        for stage, count, predict in ("warmup", warmup, False), ("train", epochs - warmup, True):
            loss = partial(self.loss, predict=predict)
            train(
                loss,
                optimizer,
                data,
                context,
                epochs=count,
                batch_size=batch_size,
                stage=stage,
                drop_last=True,
                labels=partial(self.labels, scaled, context),
                snapshots=5,
            )
        found = self.cluster(scaled, context)
        return replace(found, model={**(found.model or {}), **scalings})

    def assign(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return super().assign(model, _scaled(task, model), context)


def _scaled(task: Task, scalings: Model) -> Task:
    return replace(task, views=rescale(task.views, scalings))
