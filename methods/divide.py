"""DIVIDE: contrast within and across views, towards targets that a random walk spreads over neighbours."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise, permutations

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.contrast import unit
from methods.parts.linear import Linear
from methods.parts.mlp import mlp
from methods.parts.recovery import Recovering, mean_of_present, whole_rows
from methods.parts.training import Batch, DeviceViews, adam, descend

DROPOUT = 0.2
MOMENTUM = 0.98
WALK_STEPS = 5
WALK_TEMPERATURE = 0.1
RAMP_SHARE = 0.1
"""The rate climbs from 0 over this share of the steps."""


def encoder(widths: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for fan_in, fan_out in pairwise(widths[:-1]):
        if layers:
            layers.append(nn.Dropout(DROPOUT))
        layers += [Linear(fan_in, fan_out, bias=False), nn.BatchNorm1d(fan_out), nn.ReLU(inplace=True)]
    last = Linear(widths[-2], widths[-1], bias=False)
    return nn.Sequential(*layers, last, nn.BatchNorm1d(widths[-1], affine=False))


def walk_targets(keys: Tensor) -> Tensor:
    """Half on the row itself, and half where a random walk from it ends. `keys` are unit vectors."""
    # The squared distance is 2 - 2 cos, and the softmax cancels the constant.
    step = (2 * keys @ keys.T / WALK_TEMPERATURE).softmax(dim=1)
    return (torch.eye(len(keys), device=keys.device) + step.matrix_power(WALK_STEPS)) / 2


class Network(Recovering):
    """`online` encoders learn by gradient, `slow` ones follow them, and a predictor joins each two views."""

    training_only = ("online",)

    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int) -> None:
        super().__init__()
        self.online = nn.ModuleList(encoder([width, *hidden, code]) for width in widths)
        self.slow = deepcopy(self.online).requires_grad_(False)
        self.routes = list(permutations(range(len(widths)), 2))
        self.predictors = nn.ModuleList(mlp([code, 4 * code, code]) for _ in self.routes)

    @torch.no_grad()
    def follow(self) -> None:
        for slow, online in zip(self.slow.parameters(), self.online.parameters()):
            slow.lerp_(online, 1 - MOMENTUM)

    def loss(self, batch: Batch, temperature: float, walk: bool) -> Tensor:
        codes = [encode(rows) for encode, rows in zip(self.online, batch)]
        keys = [unit(encode(rows).float()) for encode, rows in zip(self.slow, batch)]
        size = len(batch[0])
        targets = [walk_targets(key) if walk else torch.arange(size, device=key.device) for key in keys]

        def contrast(queries: Tensor, view: int) -> Tensor:
            scores = (unit(queries) / temperature) @ keys[view].T
            # The authors' code averages over all pairs of rows, not over the rows.
            return nn.functional.cross_entropy(scores, targets[view]) / size

        within = [contrast(code, view) for view, code in enumerate(codes)]
        across = [
            contrast(predictor(codes[source]), target)
            for predictor, (source, target) in zip(self.predictors, self.routes)
        ]
        return torch.stack(within).mean() + torch.stack(across).mean()

    def predicted(self, codes: Tensor, present: Tensor) -> Tensor:
        """Each view's code as the other views that are present predict it, on average."""
        predictor, views = dict(zip(self.routes, self.predictors)), range(len(codes))
        means = []
        for target in views:
            sources = [view for view in views if view != target]
            guesses = [predictor[source, target](codes[source]) for source in sources]
            means.append(mean_of_present(guesses, present[sources]))
        return torch.stack(means)

    def forward(self, batch: Batch, present: Tensor) -> Tensor:
        codes = torch.stack([encode(rows) for encode, rows in zip(self.slow, batch)])
        codes = codes.where(present[..., None], self.predicted(codes, present))
        # As in the authors' code, k-means gets the predictions from the completed codes, not those codes.
        return unit(torch.hstack(unit(self.predicted(codes, torch.ones_like(present))).unbind()))


class Divide(Method):
    """Encoders trained on the rows that have every view, then k-means on all rows' predicted codes."""

    info = Info(
        name="divide",
        source="Lu et al., AAAI 2024",
        min_views=2,
        inductive=True,
        takes_absent_views=True,
        departures=(
            "The authors' code takes two views. With more, each ordered pair has a predictor, and losses "
            "and predictions are averaged.",
            "Views keep the run's scaling; the authors standardise every column, before hiding any row.",
            "Rows are shuffled anew for each epoch; the authors' code repeats one order, and so never trains "
            "on the rows of its short last batch.",
            "New rows take the nearest k-means centre.",
        ),
    )
    quick = {"hidden": (128,), "code": 32, "epochs": 20, "warmup_epochs": 2, "batch_size": 128, "lr": 5e-3}
    search_space = {"temperature": (0.2, 0.5, 1.0), "lr": (5e-4, 2e-3)}

    hidden: shared.Hidden = (1024, 1024, 1024)
    code: shared.Code = 128
    epochs: int = Field(default=200, ge=1, description="Passes over the rows that have every view.")
    warmup_epochs: int = Field(
        default=100, ge=0, description="How many of them come before the random walk sets the targets."
    )
    batch_size: shared.BatchSize = 1024
    lr: shared.Rate = 2e-3
    temperature: shared.Temperature = 0.5

    def fit(self, task: Task, context: Context) -> Clustering:
        data = DeviceViews(whole_rows(task), context)
        network = Network(task.widths, self.hidden, self.code).to(context.device)
        optimizer = adam([*network.online.parameters(), *network.predictors.parameters()], self.lr)
        options = optimizer.param_groups[0]
        options["betas"] = 0.9, 0.99

        for epoch in context.epochs(self.epochs, labels=lambda: network.labels(task, context)):
            batches, values = data.shuffled_rows(self.batch_size, drop_last=True), []
            for step, rows in enumerate(batches, 1):
                options["lr"] = self.lr * min((epoch + step / len(batches)) / (RAMP_SHARE * self.epochs), 1)
                network.follow()
                with context.autocast():
                    loss = network.loss(data[rows], self.temperature, walk=epoch >= self.warmup_epochs)
                values.append(descend(optimizer, loss))
            context.log(loss=torch.stack(values).mean())
        return network.cluster(task, context)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return Network(task.widths, self.hidden, self.code).assign(model, task, context)
