"""MS2FA-CMVC: each view is contrasted with a fusion of all, made by three branches with small memories.

The MSRL paper compares with a "CMVC" that it does not identify. This method is the likeliest candidate.
"""

from collections.abc import Iterable, Sequence

import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.contrast import cluster_contrast, pooled_contrast, unit
from methods.parts.linear import Linear
from methods.parts.memberships import SoftMethod
from methods.parts.readout import by_probabilities, probabilities_of
from methods.parts.snapshots import head_labels, kmeans_labels
from methods.parts.training import Batch, adam

FEATURE_WIDTH, MEMORY_SLOTS, DROPOUT = 128, 64, 0.1


class Aggregation(nn.Module):
    """Each branch adds to the joined codes a mixture of its own learned vectors."""

    def __init__(self, width: int, branches: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                Linear(width, MEMORY_SLOTS, bias=False),
                nn.Softmax(dim=1),
                Linear(MEMORY_SLOTS, width, bias=False),
                nn.Dropout(DROPOUT),
            )
            for _ in range(branches)
        )

    def forward(self, codes: Tensor) -> Tensor:
        joined = torch.hstack(codes.unbind())
        return torch.hstack([joined + branch(joined) for branch in self.branches])


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], n_clusters: int, settings: "Cmvc") -> None:
        super().__init__()
        code, joined = settings.code, settings.code * len(widths)
        self.autoencoders = shared.Autoencoders(widths, settings.hidden, code)
        self.feature_head, self.cluster_head = Linear(code, FEATURE_WIDTH), Linear(code, n_clusters)
        self.aggregation = Aggregation(joined, settings.branches)
        self.fused_feature_head = Linear(settings.branches * joined, FEATURE_WIDTH)
        self.fused_cluster_head = Linear(settings.branches * joined, n_clusters)

    def forward(self, batch: Batch) -> Tensor:
        return self.fused_cluster_head(self.aggregation(self.autoencoders.encode(batch))).softmax(dim=1)

    def features(self, batch: Batch) -> Tensor:
        return unit(self.fused_feature_head(self.aggregation(self.autoencoders.encode(batch))))

    def loss(self, batch: Batch, temperature: float) -> Tensor:
        """This stage has no reconstruction term."""
        codes = self.autoencoders.encode(batch)
        fused = self.aggregation(codes)
        features, clusters = (
            unit(self.fused_feature_head(fused)),
            self.fused_cluster_head(fused).softmax(dim=1),
        )
        terms = [
            pooled_contrast(unit(self.feature_head(code)), features, temperature)
            + cluster_contrast(self.cluster_head(code).softmax(dim=1), clusters)
            for code in codes
        ]
        return torch.stack(terms).sum()


class Cmvc(SoftMethod):
    """Autoencoders, then contrast of each view's features and clusters with those of their fusion."""

    info = Info(
        name="cmvc",
        source="Zhang et al., Pattern Recognition, 2025 (MS2FA-CMVC)",
        min_views=2,
        inductive=True,
        departures=(
            "That this is the CMVC of the MSRL paper's table is not established.",
            "It follows the authors' code, with the settings of the one data set configured there; "
            "it has not been checked against the paper.",
            "Clusters come from the fusion that was trained; the authors' scoring calls one that is missing.",
        ),
    )
    quick = {"hidden": (128,), "code": 32, "pretrain_epochs": 5, "epochs": 15, "lr": 3e-3}
    search_space = {"epochs": (50, 100), "temperature": (0.5, 1.0)}
    later_settings = ("epochs", "temperature")

    hidden: shared.Hidden = (500, 500, 2000)
    code: shared.Code = 512
    branches: int = Field(default=3, ge=1, description="Branches of the fusion.")
    pretrain_epochs: shared.PretrainEpochs = 200
    epochs: shared.ContrastEpochs = 100
    batch_size: shared.BatchSize = 128
    lr: shared.Rate = 3e-4
    temperature: shared.Temperature = 0.5

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = shared.unit_views(task, context)
        network = Network(task.widths, task.n_clusters, self).to(context.device)
        optimizer = adam(network.parameters(), self.lr)

        def loss(batch: Batch) -> Tensor:
            return network.loss(batch, self.temperature)

        schedule = self.model_dump(include={"pretrain_epochs", "epochs", "batch_size"})
        labels = head_labels(network, lambda: map(network, data.in_order()))
        shared.pretrain_then_contrast(
            network.autoencoders, loss, optimizer, data, context, labels, **schedule
        )
        by_features = kmeans_labels(network, data, task.n_clusters, context.seed, network.features)
        context.snapshot(by_features, "kmeans")
        return by_probabilities(network, data, scalings)

    def probabilities(self, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
        network = Network(task.widths, len(model["network.cluster_head.bias"]), self)
        return probabilities_of(network, model, task, context)
