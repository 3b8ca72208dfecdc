"""SAGL: a linear head a view, gated sparse attention across the batch, and agreement between the views."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Model, Task
from methods.parts.linear_heads import Centring, LinearHead, embedding_scale
from methods.parts.memberships import SoftMethod, read_out
from methods.parts.mlp import mlp
from methods.parts.scalings import rescale, scaling_arrays
from methods.parts.snapshots import head_labels
from methods.parts.training import Batch, DeviceViews, adam, restore, train, weights_of
from methods.sagl.entmax import entmax15

FLOOR = 1e-8


class Branch(nn.Module):
    """One view's cluster probabilities. A row's gate flattens its attention, and so widens its graph."""

    def __init__(self, width: int, n_clusters: int, dropout: float) -> None:
        super().__init__()
        self.head = LinearHead(width, n_clusters)
        self.gate = mlp([width, max(width // 2, 1), 1])
        self.queries = nn.Parameter(nn.init.xavier_uniform_(torch.empty(n_clusters, n_clusters)))
        self.keys = nn.Parameter(nn.init.xavier_uniform_(torch.empty(n_clusters, n_clusters)))
        self.bias = nn.Parameter(torch.zeros(n_clusters))
        self.dropout = nn.Dropout(dropout)

    def forward(self, rows: Tensor) -> Tensor:
        hidden, gate = self.head(rows).to(rows.dtype), self.gate(rows).to(rows.dtype).sigmoid()
        with torch.autocast(rows.device.type, enabled=False):
            queries = (1 - gate) * (hidden @ self.queries) / len(self.bias) ** 0.5
            graph = entmax15(queries @ (hidden @ self.keys).T)
            return (hidden + self.dropout(graph) @ hidden + self.bias).softmax(dim=1)


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], n_clusters: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Branch(width, n_clusters, dropout) for width in widths)

    def forward(self, batch: Batch) -> Tensor:
        """Probabilities, views x rows x clusters."""
        return torch.stack([branch(rows) for branch, rows in zip(self.branches, batch)])

    def probabilities(self, data: DeviceViews, batch_size: int) -> Iterable[Tensor]:
        self.eval()
        return (self(batch).mean(dim=0) for batch in data.in_order(batch_size))


def loss_terms(probabilities: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The pseudo-label term (with no logarithm), diversity, and consistency (in one direction)."""
    probabilities = probabilities.clamp_min(FLOOR)
    labels = probabilities.mean(dim=0).argmax(dim=1)[None, :, None]
    pseudo_label = -probabilities.take_along_dim(labels, dim=2).sum(dim=0).mean()
    diversity = -(len(probabilities) - 1) * torch.special.entr(probabilities.mean(dim=1)).sum()
    pairs = [(later * earlier.log()).sum(dim=1).mean() for earlier, later in combinations(probabilities, 2)]
    return pseudo_label, diversity, -torch.stack(pairs).sum()


class Sagl(SoftMethod):
    """Sharpens the views' averaged assignment, each smoothed over a learned sparse graph of the batch."""

    info = Info(
        name="sagl",
        source="Chen et al., arXiv:2605.11881, 2026",
        min_views=2,
        inductive=True,
        batch_dependent=True,
        departures=(
            "The general defaults of the authors' code for all data; it has presets for eight data sets.",
            "Rows are predicted in shuffled order, where the authors' code keeps the files' order by class.",
            "A view whose rows are shorter than 10 or longer than 100 (root mean square) is scaled into "
            "that range, where backbone embeddings already lie. A view with no negative value is centred.",
            "Probabilities are floored at 1e-8 for any number of views; the authors floor them for two.",
        ),
    )
    quick = {"epochs": 20, "batch_size": 100, "lr": 1e-2}
    search_space = {"batch_size": (100, 500, 1000), "lr": (5e-4, 1e-3), "beta": (0.2, 0.5, 1.0)}

    epochs: int = Field(default=600, ge=1, description="Passes over the rows.")
    batch_size: int = Field(
        default=1000, ge=2, description="Rows that attend to each other, in fitting and in prediction."
    )
    lr: float = Field(default=5e-4, gt=0, description="Adam's rate.")
    alpha: float = Field(default=5.0, ge=0, description="Weight of the diversity term.")
    beta: float = Field(default=1.0, ge=0, description="Weight of the consistency between views.")
    dropout: float = Field(default=0.1, ge=0, lt=1, description="Share of attention weights dropped.")
    centre: Centring = Field(default="nonnegative", description="Which views have their mean row subtracted.")

    def memory_needed(self, task: Task) -> int:
        # A gate has width² / 2 weights, each with a gradient and Adam's two moments.
        rows = min(self.batch_size, task.n_samples)
        return sum(8 * width**2 + 12 * rows**2 for width in task.widths)

    def fit(self, task: Task, context: Context) -> Clustering:
        scalings = scaling_arrays([embedding_scale(view, self.centre) for view in task.views])
        data = DeviceViews(rescale(task.views, scalings), context)
        network = Network(task.widths, task.n_clusters, self.dropout).to(context.device)

        def loss(batch: Batch) -> Tensor:
            pseudo_label, diversity, consistency = loss_terms(network(batch))
            return pseudo_label + self.alpha * diversity + self.beta * consistency

        optimizer = adam(network.parameters(), self.lr)
        labels = head_labels(network, lambda: network.probabilities(data, self.batch_size))
        train(loss, optimizer, data, context, epochs=self.epochs, batch_size=self.batch_size, labels=labels)
        model = {**weights_of(network), **scalings}
        return read_out(network.probabilities(data, self.batch_size), len(data), model)

    def probabilities(self, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
        network = Network(task.widths, len(model["network.branches.0.bias"]))
        restore(network, model, context)
        return network.probabilities(DeviceViews(rescale(task.views, model), context), self.batch_size)
