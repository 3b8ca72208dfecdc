"""Self-weighted contrastive fusion: each view is contrasted with a fused embedding, the nearer ones more."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.contrast import anchored_contrast, unit
from methods.parts.mlp import mlp
from methods.parts.readout import assign_rows, by_kmeans
from methods.parts.snapshots import kmeans_labels
from methods.parts.training import Batch, adam

FUSION_WIDTH, EMBEDDING_WIDTH = 256, 20
RESTARTS = 100


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int) -> None:
        super().__init__()
        self.autoencoders = shared.Autoencoders(widths, hidden, code)
        self.head = nn.Linear(code, EMBEDDING_WIDTH)
        self.fusion = mlp([code * len(widths), FUSION_WIDTH, EMBEDDING_WIDTH])

    def fuse(self, codes: Tensor) -> Tensor:
        return unit(self.fusion(torch.hstack(codes.unbind())))

    def forward(self, batch: Batch) -> Tensor:
        return self.fuse(self.autoencoders.encode(batch))


def self_weighted_contrast(fused: Tensor, views: Tensor, temperature: float) -> Tensor:
    """A view's weight falls with its linear-kernel MMD from the fused embedding, and carries no gradient."""
    discrepancies = (views.mean(dim=1) - fused.mean(dim=0)).square().sum(dim=1)
    contrasts = torch.stack([anchored_contrast(fused, view, temperature) for view in views])
    return ((-discrepancies.detach()).softmax(dim=0) * contrasts).sum()


class ContrastiveScmvc(Method):
    """Autoencoders, then a weighted contrast of each view with their fusion, then k-means on the fusion."""

    info = Info(
        name="scmvc_contrastive",
        source="Wu et al., IEEE Transactions on Multimedia, 2024",
        min_views=2,
        inductive=True,
        departures=(
            "The last epoch is scored; the authors' code reports the best epoch by labels.",
            "50 contrastive epochs and columns scaled to [0, 1] for all data; the authors set the epochs "
            "(10 to 100), the scaling and the seed for each data set.",
            "New rows take the nearest k-means centre.",
        ),
    )
    quick = {
        "hidden": (128,),
        "pretrain_epochs": 10,
        "epochs": 20,
        "batch_size": 128,
        "lr": 3e-3,
    }
    search_space = {"epochs": (10, 20, 50, 100), "temperature": (0.5, 1.0)}
    later_settings = ("epochs", "temperature")

    hidden: shared.Hidden = (500, 500, 2000)
    code: shared.Code = 64
    pretrain_epochs: shared.PretrainEpochs = 200
    epochs: shared.ContrastEpochs = 50
    batch_size: shared.BatchSize = 256
    lr: shared.Rate = 3e-4
    temperature: shared.Temperature = 1.0

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = shared.unit_views(task, context)
        network = Network(task.widths, self.hidden, self.code).to(context.device)
        autoencoders = network.autoencoders

        def loss(batch: Batch) -> Tensor:
            codes = autoencoders.encode(batch)
            contrast = self_weighted_contrast(
                network.fuse(codes), unit(network.head(codes)), self.temperature
            )
            return autoencoders.reconstruction(batch, codes) + contrast

        optimizer = adam(network.parameters(), self.lr)
        schedule = self.model_dump(include={"pretrain_epochs", "epochs", "batch_size"})
        labels = kmeans_labels(network, data, task.n_clusters, context.seed)
        shared.pretrain_then_contrast(autoencoders, loss, optimizer, data, context, labels, **schedule)
        return by_kmeans(network, data, scalings, task.n_clusters, context.seed, RESTARTS)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return assign_rows(Network(task.widths, self.hidden, self.code), model, task, context)
