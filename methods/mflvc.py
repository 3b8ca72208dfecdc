"""MFLVC: views agree at two levels above their autoencoders' codes, in features and in cluster labels."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import minmax_scale
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.centres import kmeans
from methods.parts.contrast import cluster_contrast, pooled_contrast, unit
from methods.parts.linear import Linear
from methods.parts.memberships import SoftMethod
from methods.parts.readout import assign_rows, by_kmeans, by_probabilities, probabilities_of
from methods.parts.snapshots import head_labels, kmeans_labels
from methods.parts.training import INFERENCE_ROWS, Batch, DeviceViews, adam, infer

FEATURE_WIDTH = 128


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int, n_clusters: int) -> None:
        super().__init__()
        self.autoencoders = shared.Autoencoders(widths, hidden, code)
        self.feature_head = Linear(code, FEATURE_WIDTH)
        self.cluster_head = Linear(code, n_clusters)

    def features(self, batch: Batch) -> Tensor:
        return unit(self.feature_head(self.autoencoders.encode(batch)))

    def probabilities(self, batch: Batch) -> Tensor:
        return self.cluster_head(self.autoencoders.encode(batch)).softmax(dim=2)

    def forward(self, batch: Batch) -> Tensor:
        return self.probabilities(batch).mean(dim=0)

    def loss(self, batch: Batch, temperature: float) -> Tensor:
        codes = self.autoencoders.encode(batch)
        features, probabilities = unit(self.feature_head(codes)), self.cluster_head(codes).softmax(dim=2)
        return (
            self.autoencoders.reconstruction(batch, codes)
            + sum(pooled_contrast(one, other, temperature) for one, other in combinations(features, 2))
            + sum(cluster_contrast(one, other) for one, other in combinations(probabilities, 2))
        )


class JoinedFeatures(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> Tensor:
        return torch.hstack(self.network.features(batch).unbind())


def renamed(clusters: np.ndarray, reference: np.ndarray, n_clusters: int) -> np.ndarray:
    """The same partition, under the one-to-one naming that agrees with `reference` on the most rows."""
    overlap = np.zeros((n_clusters, n_clusters), int)
    np.add.at(overlap, (clusters, reference), 1)
    return linear_sum_assignment(overlap, maximize=True)[1][clusters]


def add_matching_gradient(network: Network, data: DeviceViews, targets: Tensor, context: Context) -> Tensor:
    """The full-batch gradient of the loss against `targets` (views x rows), summed a chunk at a time."""
    parts = []
    for batch, wanted in zip(data.in_order(), targets.split(INFERENCE_ROWS, dim=1)):
        with context.autocast():
            # The probabilities serve as logits, and so pass a second softmax, as in the authors' code.
            errors = nn.functional.cross_entropy(network.probabilities(batch).mT, wanted, reduction="none")
        # On a GPU, the loss's own sum adds in an order that varies.
        part = errors.sum()
        (part / len(data)).backward()
        parts.append(part.detach())
    return torch.stack(parts).sum() / len(data)


class Mflvc(SoftMethod):
    """Autoencoders, contrast between all pairs of views, then a fit to each view's k-means clusters."""

    info = Info(
        name="mflvc",
        source="Xu et al., CVPR 2022",
        min_views=2,
        inductive=True,
        departures=(
            "50 contrastive epochs and columns scaled to [0, 1] for all data; the authors set the epochs "
            "(10 to 100), the scaling and the seed for each data set.",
        ),
    )
    quick = {
        "hidden": (128,),
        "code": 64,
        "pretrain_epochs": 5,
        "epochs": 15,
        "tune_steps": 10,
        "batch_size": 128,
        "lr": 3e-3,
        "restarts": 3,
    }
    search_space = {
        "epochs": (10, 50, 100),
        "temperature": (0.5, 1.0),
        "tune_steps": (0, 50),
        "readout": ("head", "kmeans"),
    }
    later_settings = ("epochs", "tune_steps", "temperature", "restarts", "readout")

    hidden: shared.Hidden = (500, 500, 2000)
    code: shared.Code = 512
    pretrain_epochs: shared.PretrainEpochs = 200
    epochs: shared.ContrastEpochs = 50
    tune_steps: int = Field(default=50, ge=0, description="Full-batch steps towards the k-means clusters.")
    batch_size: shared.BatchSize = 256
    lr: shared.Rate = 3e-4
    temperature: shared.Temperature = 0.5
    restarts: shared.Restarts = 100
    readout: Literal["head", "kmeans"] = Field(
        default="head",
        # Runs stored without this setting keep their identity.
        exclude_if=lambda value: value == "head",
        description="`head`: the authors' cluster head, which leaves clusters empty when there are many. "
        "`kmeans`: k-means on the views' joined features.",
    )

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = shared.unit_views(task, context)
        network = self._fresh(task, task.n_clusters).to(context.device)
        optimizer = adam(network.parameters(), self.lr)

        def loss(batch: Batch) -> Tensor:
            return network.loss(batch, self.temperature)

        schedule = self.model_dump(include={"pretrain_epochs", "epochs", "batch_size"})
        readouts = {
            "head": head_labels(network, lambda: map(network, data.in_order())),
            "kmeans": kmeans_labels(JoinedFeatures(network), data, task.n_clusters, context.seed),
        }
        labels = readouts.pop(self.readout)
        shared.pretrain_then_contrast(
            network.autoencoders, loss, optimizer, data, context, labels, **schedule
        )

        features = infer(lambda batch: network.features(batch).transpose(0, 1), data).swapaxes(0, 1)
        found = [
            kmeans(minmax_scale(view), task.n_clusters, context.seed, self.restarts)[0] for view in features
        ]
        for _ in context.epochs(self.tune_steps, "tune", labels, snapshots=2):
            current = infer(lambda batch: network.probabilities(batch).argmax(dim=2).T, data).T
            targets = np.stack([renamed(own, head, task.n_clusters) for own, head in zip(found, current)])
            optimizer.zero_grad()
            wanted = torch.as_tensor(targets, device=data.device)
            context.log(loss=add_matching_gradient(network, data, wanted, context))
            optimizer.step()
        for name, other in readouts.items():
            context.snapshot(other, name)
        if self.readout == "kmeans":
            return by_kmeans(
                JoinedFeatures(network), data, scalings, task.n_clusters, context.seed, self.restarts
            )
        return by_probabilities(network, data, scalings)

    def probabilities(self, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
        return probabilities_of(
            self._fresh(task, len(model["network.cluster_head.bias"])), model, task, context
        )

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        if self.readout == "kmeans":
            return assign_rows(JoinedFeatures(self._fresh(task, len(model["centres"]))), model, task, context)
        return super().predict(model, task, context)

    def memberships(self, model: Model, task: Task, context: Context) -> np.ndarray | None:
        return super().memberships(model, task, context) if self.readout == "head" else None

    def _fresh(self, task: Task, n_clusters: int) -> Network:
        return Network(task.widths, self.hidden, self.code, n_clusters)
