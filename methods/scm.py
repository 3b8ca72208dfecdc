"""SCM: one encoder on the joined views, which contrasts a copy with views missing against a noisy copy.

This is probably the method that the MSRL paper calls "SCMVC".
"""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.contrast import pooled_contrast, unit
from methods.parts.readout import assign_rows, by_kmeans
from methods.parts.snapshots import kmeans_labels
from methods.parts.training import Batch, adam, descend

EMBEDDING_WIDTH = 128


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int) -> None:
        super().__init__()
        self.autoencoder = shared.Autoencoders([sum(widths)], hidden, code)
        self.head = nn.Linear(code, EMBEDDING_WIDTH)

    def forward(self, batch: Batch) -> Tensor:
        return unit(self.head(self.autoencoder.encode([torch.hstack(batch)])[0]))


def masked(batch: Batch, share: float) -> Tensor:
    """The joined rows, of which `share` lose a set of views: any set but none or all, with equal chance."""
    n_rows, device = len(batch[0]), batch[0].device
    chosen = torch.randperm(n_rows, device=device)[: int(share * n_rows)]
    kept = torch.ones(n_rows, len(batch), dtype=torch.bool, device=device)
    while len(chosen):
        kept[chosen] = draw = torch.rand(len(chosen), len(batch), device=device) < 0.5
        chosen = chosen[draw.all(dim=1) | ~draw.any(dim=1)]
    return torch.hstack([rows * keep[:, None] for rows, keep in zip(batch, kept.T)])


def noisy(batch: Batch, share: float, deviation: float) -> Tensor:
    """The joined rows, with Gaussian noise on each view of each row with chance `share`."""
    joined = torch.hstack(batch)
    for view in joined.split([rows.shape[1] for rows in batch], dim=1):
        chosen = torch.rand(len(view), device=view.device) < share
        view[chosen] += deviation * torch.randn(int(chosen.sum()), view.shape[1], device=view.device)
    return joined


class Scm(Method):
    """Contrast between two damaged copies of the joined rows, then k-means on the clean rows' embedding."""

    info = Info(
        name="scm",
        source="Luo et al., IJCAI 2024",
        min_views=2,
        inductive=True,
        departures=(
            "That this is the SCMVC of the MSRL paper's table is probable, but not confirmed.",
            "1,000 steps and columns scaled to [0, 1] for all data; the authors set the steps (200 to "
            "20,000), the scaling and the seed for each data set.",
            "The end-to-end variant, which finds the number of clusters, is left out.",
            "New rows take the nearest k-means centre.",
        ),
    )
    quick = {"hidden": (128,), "code": 64, "steps": 100, "batch_size": 128, "lr": 1e-3}
    search_space = {"steps": (200, 500, 1000, 2000), "noise": (0.1, 0.4), "reconstruct": (False, True)}

    hidden: shared.Hidden = (500, 500, 2000)
    code: shared.Code = 256
    steps: int = Field(default=1000, ge=1, description="Steps, each on a fresh random batch.")
    batch_size: int = Field(default=256, ge=2, description="Rows in a step.")
    lr: shared.Rate = 3e-4
    temperature: shared.Temperature = 0.5
    masked_share: float = Field(default=0.25, ge=0, le=1, description="Share of rows that lose some views.")
    noisy_share: float = Field(default=0.25, ge=0, le=1, description="Chance that a row's view gets noise.")
    noise: float = Field(default=0.4, ge=0, description="Standard deviation of that noise.")
    reconstruct: bool = Field(default=False, description="Also decode the clean rows from all three copies.")

    def loss(self, network: Network, batch: Batch) -> Tensor:
        copies = [masked(batch, self.masked_share), noisy(batch, self.noisy_share, self.noise)]
        if self.reconstruct:
            copies.append(torch.hstack(batch))
        codes = network.autoencoder.encode([torch.cat(copies)])
        first, second = unit(network.head(codes[0])).chunk(len(copies))[:2]
        total = 2 * pooled_contrast(first, second, self.temperature)
        if self.reconstruct:
            total = total + 3 * network.autoencoder.reconstruction([copies[2].repeat(3, 1)], codes)
        return total

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = shared.unit_views(task, context)
        network = Network(task.widths, self.hidden, self.code).to(context.device)
        optimizer = adam(network.parameters(), self.lr)
        labels = kmeans_labels(network, data, task.n_clusters, context.seed)
        for _ in context.epochs(self.steps, labels=labels):
            rows = torch.as_tensor(context.rng.choice(len(data), min(self.batch_size, len(data)), False))
            with context.autocast():
                loss = self.loss(network, data[rows])
            context.log(loss=descend(optimizer, loss))
        return by_kmeans(network, data, scalings, task.n_clusters, context.seed)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return assign_rows(Network(task.widths, self.hidden, self.code), model, task, context)
