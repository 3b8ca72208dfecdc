"""SURE: all views share one space, under a contrast that spares near pairs, which may be of one cluster."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.mlp import mlp
from methods.parts.recovery import Recovering, mean_of_present, whole_rows
from methods.parts.snapshots import evaluating
from methods.parts.training import Batch, DeviceViews, adam, descend

DROPOUT = 0.2
NEGATIVES = 30
"""Pairs of two different rows, for each pair of one row's views."""
NEIGHBOURS = 3
DONORS = 1024


def distances(first: Tensor, second: Tensor) -> Tensor:
    # By differences: products lose the small distances, which the loss is about.
    return torch.cdist(first, second, compute_mode="donot_use_mm_for_euclid_dist")


def pair_distances(codes: Tensor) -> tuple[Tensor, Tensor]:
    """Across each two views: from a row to itself, and from a row to every other."""
    tables = torch.stack([distances(*pair) for pair in combinations(codes, 2)])
    same = torch.eye(codes.shape[1], dtype=torch.bool, device=codes.device)
    return tables[:, same], tables[:, ~same]


def mismatched(rows: Tensor, view: int) -> Tensor:
    """One row in 31 stays, and the rest move by `view` places: a random batch becomes random pairs."""
    staying = len(rows) // (NEGATIVES + 1)
    return torch.cat([rows[:staying], rows[staying:].roll(view, dims=0)])


class Network(Recovering):
    training_only = ("decoders",)
    donors: Tensor
    """Codes of training rows, views x rows x width, from which absent views are recovered."""

    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int, n_donors: int) -> None:
        super().__init__()

        def activation(width: int) -> list[nn.Module]:
            return [nn.ReLU(), nn.Dropout(DROPOUT)]

        def encoder(width: int) -> nn.Module:
            layers = mlp([width, *hidden, code], lambda size: [nn.BatchNorm1d(size), *activation(size)])
            return layers.extend([nn.BatchNorm1d(code), nn.ReLU()])

        self.encoders = nn.ModuleList(encoder(width) for width in widths)
        joined = len(widths) * code
        self.decoders = nn.ModuleList(mlp([joined, *hidden[::-1], width], activation) for width in widths)
        self.register_buffer("donors", torch.zeros(len(widths), n_donors, code))

    def codes(self, batch: Batch) -> Tensor:
        return torch.stack([encoder(rows) for encoder, rows in zip(self.encoders, batch)]).float()

    def loss(self, batch: Batch, margin: float, robust: bool) -> tuple[Tensor, Tensor]:
        """The loss, and the mean distance of the negative pairs."""
        codes = self.codes(batch)
        positive, negative = pair_distances(codes)
        push = (margin - negative).relu().square()
        if robust:
            # Under a third of the margin, this draws a pair together.
            push = push * negative / margin
        contrast = (positive.square().mean() + NEGATIVES * push.mean()) / (2 * (NEGATIVES + 1))

        # The authors' decoders see every pair, the negative ones too.
        joined = torch.hstack([mismatched(code, view) for view, code in enumerate(codes)])
        reconstruction = sum(
            nn.functional.mse_loss(decoder(joined), mismatched(rows, view))
            for view, (decoder, rows) in enumerate(zip(self.decoders, batch))
        )
        return contrast + 0.5 * reconstruction, negative.detach().mean()

    @torch.no_grad()
    def first_margin(self, data: DeviceViews, batch_size: int) -> int:
        """The mean distance of the positive pairs plus that of the negative ones, before any training."""
        batches = (pair_distances(self.codes(data[rows])) for rows in data.shuffled_rows(batch_size, True))
        sums = [positive.mean() + negative.mean() for positive, negative in batches]
        return max(1, round(torch.stack(sums).mean().item()))

    def forward(self, batch: Batch, present: Tensor) -> Tensor:
        """The joined codes. An absent one is the mean of that view's codes nearest to the row's others."""
        codes = self.codes(batch)
        known, count = mean_of_present(codes, present), min(NEIGHBOURS, self.donors.shape[1])
        guesses = [
            donors[distances(known, donors).topk(count, largest=False).indices].mean(dim=1)
            for donors in self.donors
        ]
        codes = codes.where(present[..., None], torch.stack(guesses))
        return torch.hstack(codes.unbind())


class Sure(Method):
    """Encoders trained on the rows that have every view, then k-means on all rows' completed codes."""

    info = Info(
        name="sure",
        source="Yang et al., TPAMI 2022",
        min_views=2,
        inductive=True,
        takes_absent_views=True,
        departures=(
            "A step encodes 128 rows and weighs all their pairs, 30 negative to 1 positive; the authors' "
            "step encodes 1,024 pairs from a fixed list. The objective is the same, and 310 epochs make as "
            "many steps as their 80, at an eighth of the arithmetic.",
            "The authors' code takes two views. With more, the contrast is averaged over pairs of views, "
            "and neighbours are sought from the mean of a row's codes.",
            "Neighbours come from one draw of up to 1,024 rows that have every view; the authors take them "
            "from the row's random batch of 1,024.",
            "Rows are taken as aligned: the authors' realignment must be told which ones are.",
            "One network for all data, the authors' for Scene-15, on views that keep the run's scaling.",
            "New rows take the nearest k-means centre.",
        ),
    )
    quick = {"hidden": (128,), "epochs": 20, "batch_size": 64, "lr": 1e-2}
    search_space = {"code": (10, 20), "lr": (3e-4, 1e-3)}

    hidden: shared.Hidden = (1024, 1024, 1024)
    code: shared.Code = 10
    epochs: int = Field(default=310, ge=1, description="Passes over the rows that have every view.")
    batch_size: shared.BatchSize = 128
    lr: shared.Rate = 1e-3

    def fit(self, task: Task, context: Context) -> Clustering:
        data = DeviceViews(whole_rows(task), context)
        donor_rows = data.shuffled_rows(DONORS)[0]
        network = Network(task.widths, self.hidden, self.code, len(donor_rows)).to(context.device)
        optimizer = adam(network.parameters(), self.lr)
        margin, robust_from = network.first_margin(data, self.batch_size), None

        def choose_donors() -> None:
            with evaluating(network):
                network.donors = network.codes(data[donor_rows])

        def labels() -> np.ndarray:
            # No loss reads the donors.
            choose_donors()
            return network.labels(task, context)

        for epoch in context.epochs(self.epochs, labels=labels):
            values, gaps = [], []
            for rows in data.shuffled_rows(self.batch_size, drop_last=True):
                with context.autocast():
                    loss, gap = network.loss(data[rows], margin, robust=robust_from is not None)
                values.append(descend(optimizer, loss))
                gaps.append(gap)
            negative_distance = torch.stack(gaps).mean()
            context.log(loss=torch.stack(values).mean(), negative_distance=negative_distance)
            if robust_from is None and negative_distance >= margin:
                robust_from = epoch + 1

        choose_donors()
        found = network.cluster(task, context)
        return replace(found, details={"margin": margin, "robust_from_epoch": robust_from})

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        network = Network(task.widths, self.hidden, self.code, model["network.donors"].shape[1])
        return network.assign(model, task, context)
