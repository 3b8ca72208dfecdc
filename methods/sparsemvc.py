"""SparseMVC: autoencoders as sparse as their views, fused by attention, each contrasted with the fusion."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task, View
from methods.parts import autoencoders as shared
from methods.parts.contrast import anchored_contrast, unit
from methods.parts.mlp import mlp
from methods.parts.readout import assign_rows, by_kmeans
from methods.parts.snapshots import kmeans_labels
from methods.parts.training import Batch, adam

FUSION_WIDTH, EMBEDDING_WIDTH = 256, 20
TARGET_ACTIVITY, DENSE_BELOW = 0.05, 0.01
LONG_SCHEDULE_FROM, FULL_BATCH_UP_TO = 2500, 12_000
ZERO = 1e-6
"""A zero that has been through two scalings may be off by rounding."""


def zero_share(view: View) -> float:
    return sum(int((np.abs(chunk) < ZERO).sum()) for chunk in view.chunks()) / (len(view) * view.width)


def sparsity_weights(zero_shares: Sequence[float]) -> list[float]:
    """For each view, and last for the joined views: 0 if it is dense, rising to 1 if it is all zeros."""
    shares = [*zero_shares, sum(zero_shares) / len(zero_shares)]
    return [max(0.0, (share - DENSE_BELOW) / (1 - DENSE_BELOW)) for share in shares]


def activity_penalty(activity: Tensor) -> Tensor:
    """Mean divergence of the units' mean activities, read as probabilities, from the target."""
    rho, means = TARGET_ACTIVITY, activity.float().mean(dim=0).clamp(1e-6, 1 - 1e-6)
    return (rho * (rho / means).log() + (1 - rho) * ((1 - rho) / (1 - means)).log()).mean()


class Attention(nn.Module):
    """Mixes each row's view codes, by their match with the code of the joined views."""

    def __init__(self, code: int, learned: bool) -> None:
        super().__init__()
        self.bound = code**-0.5
        self.maps = nn.Parameter(torch.empty(2, code, code).uniform_(-self.bound, self.bound), learned)

    def forward(self, codes: Tensor, joint: Tensor) -> Tensor:
        if self.training and not self.maps.requires_grad:
            self.maps.uniform_(-self.bound, self.bound)
        scores = ((joint @ self.maps[0].T) * (codes @ self.maps[1].T)).sum(dim=2, keepdim=True) * self.bound
        return (scores.softmax(dim=0) * codes).sum(dim=0)


class Network(nn.Module):
    """The last autoencoder takes the joined views."""

    def __init__(self, widths: Sequence[int], settings: "SparseMvc") -> None:
        super().__init__()
        self.autoencoders = shared.Autoencoders(
            [*widths, sum(widths)],
            settings.hidden,
            settings.code,
            lambda width: [nn.ReLU(inplace=True), nn.Dropout(settings.dropout)],
        )
        self.attention = Attention(settings.code, settings.attention == "learned")
        self.fusion = mlp([settings.code, FUSION_WIDTH, EMBEDDING_WIDTH])
        self.head = nn.Linear(settings.code, EMBEDDING_WIDTH)

    def fuse(self, codes: Tensor) -> Tensor:
        return unit(self.fusion(self.attention(codes[:-1], codes[-1])))

    def forward(self, batch: Batch) -> Tensor:
        return self.fuse(self.autoencoders.encode([*batch, torch.hstack(batch)]))

    def autoencode(self, batch: Batch, weights: Sequence[float]) -> tuple[Tensor, Tensor]:
        """The codes, and the loss: reconstruction plus each encoder's weighted mean activity penalty."""
        inputs, codes, sparsity = [*batch, torch.hstack(batch)], [], batch[0].new_zeros(())
        for encoder, rows, weight in zip(self.autoencoders.encoders, inputs, weights):
            penalties = []
            for layer in encoder.children():
                rows = layer(rows)
                if weight and isinstance(layer, nn.ReLU):
                    penalties.append(activity_penalty(rows))
            codes.append(rows)
            if weight:
                sparsity = sparsity + weight * torch.stack(penalties).mean()
        stacked = torch.stack(codes)
        return stacked, self.autoencoders.reconstruction(inputs, stacked) + sparsity


class SparseMvc(Method):
    """Sparse autoencoders, then contrast of each view with their fusion, then k-means on the fusion."""

    info = Info(
        name="sparsemvc",
        source="Liu et al., NeurIPS 2025",
        min_views=2,
        inductive=True,
        cost="quadratic",
        departures=(
            "The last epoch is scored; the authors' code also reports the best epoch by labels.",
            "The attention's matrices are redrawn at every step and never trained, as in the authors' code; "
            "attention=learned trains them. The last draw is kept for prediction.",
            "Dropout is off when rows are embedded for k-means; the authors' code leaves it on.",
            "Above 12,000 rows the batch is 256, which the authors use for one large data set.",
            "New rows take the nearest k-means centre.",
        ),
    )
    quick = {
        "hidden": (128,),
        "code": 32,
        "pretrain_epochs": 5,
        "epochs": 20,
        "batch_size": 128,
        "lr": 3e-3,
        "restarts": 5,
    }
    search_space = {"attention": ("redrawn", "learned"), "epochs": (100, 300, 1000)}
    later_settings = ("epochs", "temperature", "restarts")

    hidden: shared.Hidden = (500, 500, 2000)
    code: shared.Code = 64
    pretrain_epochs: shared.PretrainEpochs = 300
    epochs: int | None = Field(
        default=None,
        ge=1,
        description="Passes in the contrastive stage. By default 300, or 1,000 from 2,500 rows.",
    )
    batch_size: int | None = Field(
        default=None, ge=2, description="Rows in a step. By default all of them, or 256 above 12,000 rows."
    )
    lr: shared.Rate = 3e-4
    temperature: shared.Temperature = 1.0
    dropout: float = Field(default=0.2, ge=0, lt=1, description="Share of hidden units dropped.")
    attention: Literal["redrawn", "learned"] = Field(
        default="redrawn", description="Whether the attention's matrices are random at each step, or trained."
    )
    restarts: shared.Restarts = 100

    def rows_per_step(self, n_rows: int) -> int:
        return min(self.batch_size or (n_rows if n_rows <= FULL_BATCH_UP_TO else 256), n_rows)

    def memory_needed(self, task: Task) -> int:
        rows, views = self.rows_per_step(task.n_samples), len(task.views)
        return 4 * rows * (views * rows + 6 * (views + 1) * sum(self.hidden))

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = shared.unit_views(task, context)
        weights = sparsity_weights([zero_share(view) for view in data.views])
        network = Network(task.widths, self).to(context.device)
        optimizer = adam(network.parameters(), self.lr)

        def autoencoding(batch: Batch) -> Tensor:
            return network.autoencode(batch, weights)[1]

        def with_contrast(batch: Batch) -> Tensor:
            codes, loss = network.autoencode(batch, weights)
            fused, views = network.fuse(codes), unit(network.head(codes[:-1]))
            return loss + sum(anchored_contrast(fused, view, self.temperature) for view in views) / len(views)

        shared.pretrain_then_contrast(
            network.autoencoders,
            with_contrast,
            optimizer,
            data,
            context,
            kmeans_labels(network, data, task.n_clusters, context.seed),
            pretrain_epochs=self.pretrain_epochs,
            epochs=self.epochs or (300 if task.n_samples < LONG_SCHEDULE_FROM else 1000),
            batch_size=self.rows_per_step(task.n_samples),
            first_loss=autoencoding,
        )
        return by_kmeans(network, data, scalings, task.n_clusters, context.seed, self.restarts)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return assign_rows(Network(task.widths, self), model, task, context)
