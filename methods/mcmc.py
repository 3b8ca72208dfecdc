"""MCMC, multilevel contrastive multiview clustering: views agree on rows, neighbours and prototypes.

No Markov chain is involved.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations

import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.contrast import cluster_contrast, spread, unit
from methods.parts.linear import Linear
from methods.parts.memberships import SoftMethod
from methods.parts.readout import by_probabilities, probabilities_of
from methods.parts.snapshots import head_labels, kmeans_labels
from methods.parts.training import Batch, adam

FEATURE_WIDTH = 128
PROTOTYPE_WEIGHT = SELF_TRAINING_WEIGHT = 1e-4


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int, n_clusters: int) -> None:
        super().__init__()
        self.autoencoders = shared.Autoencoders(widths, hidden, code)
        self.feature_head = Linear(code, FEATURE_WIDTH)
        self.cluster_head = Linear(FEATURE_WIDTH, n_clusters)

    def forward(self, batch: Batch) -> Tensor:
        # The cluster head is trained on unit features, but the authors predict from unscaled ones.
        features = self.feature_head(self.autoencoders.encode(batch))
        return self.cluster_head(features).softmax(dim=2).mean(dim=0)

    def joined_features(self, batch: Batch) -> Tensor:
        return torch.hstack(unit(self.feature_head(self.autoencoders.encode(batch))).unbind())

    def loss(self, batch: Batch, temperature: float, beta: float) -> Tensor:
        codes = self.autoencoders.encode(batch)
        features = unit(self.feature_head(codes)).float()
        logs = self.cluster_head(features).float().log_softmax(dim=2)
        centres = prototypes(features, logs)
        total = self.autoencoders.reconstruction(batch, codes)
        for v, w in combinations(range(len(batch)), 2):
            total = total + neighbour_contrast(features[v], features[w], temperature)
            total = total + PROTOTYPE_WEIGHT * prototype_contrast(centres[v], centres[w])
            if beta:
                total = total + beta * cluster_contrast(logs[v].exp(), logs[w].exp())
        return total + SELF_TRAINING_WEIGHT * self_training(features, centres, logs)


def neighbour_contrast(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """NT-Xent with two positives in the other view: the row itself, and the most similar other row."""
    with torch.no_grad():
        across = (first @ second.T).fill_diagonal_(-torch.inf)
    positives = torch.cat([second + second[across.argmax(dim=1)], first + first[across.argmax(dim=0)]]) / 2
    pool = torch.cat([first, second])
    return (spread(pool, pool, temperature) - (pool * positives).sum(dim=1) / temperature).mean()


def prototypes(features: Tensor, logs: Tensor) -> Tensor:
    """The direction of each cluster's rows, views x clusters x width; zero for a cluster with no row."""
    members = nn.functional.one_hot(logs.argmax(dim=2), logs.shape[2]).to(features.dtype)
    return unit(members.mT @ features).to(features.dtype)


def prototype_contrast(first: Tensor, second: Tensor) -> Tensor:
    """A prototype picks its twin in the other view from among the other prototypes of its own."""
    twins = (first * second).sum(dim=1)
    scores = (first @ first.T).to(twins.dtype).diagonal_scatter(twins)
    return (scores.logsumexp(dim=1) - twins).mean()


def self_training(features: Tensor, centres: Tensor, logs: Tensor) -> Tensor:
    """Divergence of the head's assignment from the Student's t assignment to prototypes, over all views."""
    centres = centres.detach()
    lengths = features.square().sum(dim=2, keepdim=True) + centres.square().sum(dim=2)[:, None]
    targets = (-(lengths - 2 * features @ centres.mT).log1p()).log_softmax(dim=2)
    return (targets.exp() * (targets - logs)).sum() / features.shape[1]


class Mcmc(SoftMethod):
    """Autoencoders, then contrast of neighbours and of prototypes, whose clusters a head learns."""

    info = Info(
        name="mcmc",
        source="Bian et al., IEEE Transactions on Neural Networks and Learning Systems, 2025",
        min_views=2,
        inductive=True,
        departures=(
            "Every row has one neighbour as a second positive. The authors' code gives it 0 to 2, and "
            "mixes different rows' positives and negatives.",
            "Every view is assigned to the current batch's prototypes; the authors' first view uses the "
            "previous batch's.",
            "One schedule and columns scaled to [0, 1] for all data; the authors set the batch size, the "
            "pretraining, the scaling and the seed for each data set.",
        ),
    )
    quick = {"hidden": (128,), "code": 64, "pretrain_epochs": 5, "epochs": 12, "lr": 5e-3}
    search_space = {"beta": (0.0, 0.1, 1.0), "batch_size": (64, 128, 256)}
    later_settings = ("epochs", "temperature", "beta")

    hidden: shared.Hidden = (1024, 512, 256)
    code: shared.Code = 256
    pretrain_epochs: shared.PretrainEpochs = 200
    epochs: shared.ContrastEpochs = 100
    batch_size: shared.BatchSize = 128
    lr: shared.Rate = 5e-4
    temperature: shared.Temperature = 0.5
    beta: float = Field(
        default=0.0,
        ge=0,
        description="Weight of the contrast between clusters, the only term that balances them. "
        "The authors' code has 0.",
    )

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = shared.unit_views(task, context)
        network = Network(task.widths, self.hidden, self.code, task.n_clusters).to(context.device)
        optimizer = adam(network.parameters(), self.lr)

        def loss(batch: Batch) -> Tensor:
            return network.loss(batch, self.temperature, self.beta)

        schedule = self.model_dump(include={"pretrain_epochs", "epochs", "batch_size"})
        labels = head_labels(network, lambda: map(network, data.in_order()))
        shared.pretrain_then_contrast(
            network.autoencoders, loss, optimizer, data, context, labels, **schedule
        )
        by_features = kmeans_labels(network, data, task.n_clusters, context.seed, network.joined_features)
        context.snapshot(by_features, "kmeans")
        return by_probabilities(network, data, scalings)

    def probabilities(self, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
        n_clusters = len(model["network.cluster_head.bias"])
        return probabilities_of(
            Network(task.widths, self.hidden, self.code, n_clusters), model, task, context
        )
