"""MSRL: a linear head a view, attention across the batch, and agreement between the views' assignments.

Equation numbers are the paper's. On a CPU the training step runs as `compiled_step.py`, which
the tests hold to the model and the loss written here.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Model, Task
from methods.msrl.attention import attend
from methods.msrl.balance import CHECK_EPOCHS, Balance, collapsed
from methods.parts.linear_heads import Centring, LinearHead, embedding_scale
from methods.parts.memberships import SoftMethod, read_out
from methods.parts.scalings import rescale, scaling_arrays
from methods.parts.snapshots import head_labels
from methods.parts.training import Batch, DeviceViews, adam, descend, restore, weights_of

Step = Callable[[DeviceViews, Tensor], Any]
"""Trains on some rows, and returns the three loss terms as numbers or as a tensor."""


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], n_clusters: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout, self.balance = dropout, Balance(n_clusters)
        self.heads = nn.ModuleList(LinearHead(width, n_clusters) for width in widths)
        xavier_bound = (6 / (2 * n_clusters + 1)) ** 0.5
        self.vectors = nn.Parameter(torch.empty(len(widths), 2, n_clusters).uniform_(-1, 1) * xavier_bound)

    def forward(self, batch: Batch) -> Tensor:
        """Log probabilities, views x rows x clusters."""
        hidden = torch.stack([head(rows) for head, rows in zip(self.heads, batch)])  # 2
        hidden = hidden.to(self.vectors.dtype)
        with torch.autocast(hidden.device.type, enabled=False):
            u, w = (self.vectors @ hidden.mT).unbind(dim=1)
            mixed = attend(hidden, u.contiguous(), w, self.dropout if self.training else 0.0)  # 4
            return (mixed + hidden).log_softmax(dim=2)  # 5, 6

    def probabilities(self, data: DeviceViews, batch_size: int) -> Iterable[Tensor]:
        self.eval()
        return (self(batch).exp().mean(dim=0) for batch in data.in_order(batch_size))


def pseudo_labels(logs: Tensor, boost: Tensor | float) -> Tensor:
    return (logs.exp().mean(dim=0) * boost).argmax(dim=1)  # 7, 8


def loss_terms(logs: Tensor, released: bool, boost: Tensor | float = 1) -> Tensor:
    """The pseudo-label, diversity and consistency terms, as the paper has them or as its code does."""
    shares = logs.exp()
    views, rows, _ = logs.shape
    labels = pseudo_labels(logs, boost)[None, :, None]
    diversity = -torch.special.entr(shares.mean(dim=1).clamp_min(1e-30)).sum()  # 10, 11
    cross_entropies = -shares.flatten(1) @ logs.flatten(1).T / rows  # 13, for each pair of views
    if released:
        pseudo_label = -shares.take_along_dim(labels, dim=2).sum(dim=0).mean()
        return torch.stack([pseudo_label, max(views - 1, 1) * diversity, cross_entropies.tril(-1).sum()])
    pseudo_label = -logs.take_along_dim(labels, dim=2).mean()  # 9
    consistency = (cross_entropies.tril(-1) + cross_entropies.triu(1)).sum()  # 12
    return torch.stack([pseudo_label, diversity, consistency])


def default_batch_size(n_samples: int, n_clusters: int) -> int:
    """In hundreds: a fiftieth of the rows, up to 5,000, but at least two rows a cluster."""
    return 100 * max(min(n_samples // 5000, 50), -(-n_clusters // 50))


class Msrl(SoftMethod):
    """Sharpens the views' averaged assignment, keeps clusters balanced, and makes the views agree."""

    info = Info(
        name="msrl",
        source="Chen et al., arXiv:2602.04328, 2026",
        revision=2,
        inductive=True,
        batch_dependent=True,
        departures=(
            "The loss is the paper's; the authors' code has another, offered as loss=released.",
            "If over 5% of the clusters are empty, training starts again with pseudo-labels that favour "
            "small clusters. The authors have no such rule; rebalance=false turns it off.",
            "One setting for all data, with a rule for the batch size; the paper tunes each data set "
            "with its labels.",
            "Rows are predicted in shuffled order, where the authors' code keeps the files' order by class.",
            "In batches above 256 rows, noise of the same mean and variance replaces attention dropout.",
            "A view whose rows are shorter than 10 or longer than 100 (root mean square) is scaled into "
            "that range, where backbone embeddings already lie. A view with no negative value is centred.",
        ),
    )
    quick = {"epochs": 60, "lr": 5e-3}
    search_space = {"alpha": (1.0, 5.0, 10.0), "lr": (5e-4, 1e-3)}

    epochs: int = Field(default=600, ge=1, description="Passes over the rows.")
    batch_size: int | None = Field(
        default=None,
        ge=2,
        examples=[20],
        description="Rows that attend to each other, in fitting and in prediction. By default n / 50 "
        "in whole hundreds, from 100 to 5,000, and at least twice the number of clusters.",
    )
    lr: float = Field(default=1e-3, gt=0, description="Adam's rate.")
    alpha: float = Field(default=5.0, ge=0, description="Weight of the diversity term.")
    beta: float = Field(default=1.0, ge=0, description="Weight of the consistency between views.")
    dropout: float = Field(default=0.1, ge=0, lt=1, description="Share of attention weights dropped.")
    loss: Literal["paper", "released"] = Field(
        default="paper", description="The paper's equations, or the loss in the authors' code."
    )
    centre: Centring = Field(default="nonnegative", description="Which views have their mean row subtracted.")
    rebalance: bool = Field(
        default=True, description="Start again with balanced pseudo-labels if clusters fall empty."
    )

    def fit(self, task: Task, context: Context) -> Clustering:
        scalings = scaling_arrays([embedding_scale(view, self.centre) for view in task.views])
        data = DeviceViews(rescale(task.views, scalings), context)
        batch_size = self.batch_size or default_batch_size(task.n_samples, task.n_clusters)
        network = self.trained(data, task.n_clusters, batch_size, context, balanced=False)
        if balanced := network is None:
            network = self.trained(data, task.n_clusters, batch_size, context, balanced=True)
        assert network is not None

        model = {**weights_of(network), **scalings, "batch_size": np.array(batch_size)}
        found = read_out(network.probabilities(data, batch_size), len(data), model)
        return replace(found, details={"batch_size": batch_size, "rebalanced": balanced})

    def trained(
        self, data: DeviceViews, n_clusters: int, batch_size: int, context: Context, balanced: bool
    ) -> Network | None:
        """None if the clusters collapsed, and training should start again with balanced pseudo-labels."""
        network = Network([view.width for view in data.views], n_clusters, self.dropout).to(context.device)
        step = self.fastest_step(network, context)
        labels = head_labels(network, lambda: network.probabilities(data, batch_size))

        for epoch in context.epochs(self.epochs, "balanced" if balanced else "train", labels=labels):
            terms = []
            for rows in data.shuffled_rows(batch_size):
                terms.append(step(data, rows))
                if balanced:
                    network.balance.update()
            table = torch.stack(terms).cpu().numpy() if isinstance(terms[0], Tensor) else terms
            pseudo_label, diversity, consistency = np.mean(table, axis=0)
            context.log(
                loss=pseudo_label + self.alpha * diversity + self.beta * consistency,
                pseudo_label=pseudo_label,
                diversity=diversity,
                consistency=consistency,
            )
            due = (epoch + 1) % CHECK_EPOCHS == 0 or epoch + 1 == self.epochs
            if due and self.rebalance and not balanced and collapsed(labels(), n_clusters):
                return None
        return network

    def fastest_step(self, network: Network, context: Context) -> Step:
        return (self.compiled_step if network.vectors.is_cpu else self.autograd_step)(network, context)

    def autograd_step(self, network: Network, context: Context) -> Step:
        optimizer = adam(network.parameters(), self.lr)

        def step(data: DeviceViews, rows: Tensor) -> Tensor:
            with context.autocast():
                logs = network(data[rows])
            terms = loss_terms(logs, self.loss == "released", network.balance.boost)
            network.balance.count(pseudo_labels(logs.detach(), network.balance.boost))
            descend(optimizer, terms[0] + self.alpha * terms[1] + self.beta * terms[2])  # 14
            return terms.detach()

        return step

    def compiled_step(self, network: Network, context: Context) -> Step:
        with context.compiling():
            from methods.msrl.compiled_step import CompiledStep
        settings = self.model_dump(include={"lr", "alpha", "beta", "dropout"})
        heads: Any = network.heads
        released = self.loss == "released"
        return CompiledStep(heads, network.vectors, network.balance, context, released=released, **settings)

    def probabilities(self, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
        network = Network(task.widths, model["network.vectors"].shape[2])
        restore(network, model, context)
        return network.probabilities(
            DeviceViews(rescale(task.views, model), context), int(model["batch_size"])
        )


class MsrlAvg(Msrl):
    """The paper's ablation: no consistency term, so the views meet only in their averaged assignment."""

    info = Info(
        name="msrl_avg",
        source="Chen et al., arXiv:2602.04328, 2026",
        revision=2,
        inductive=True,
        batch_dependent=True,
        departures=(
            "All views are centred. Otherwise the paper's loss puts all CLIP features in one cluster.",
            "All the departures of msrl.",
        ),
    )

    beta: float = Field(default=0.0, ge=0, description="Weight of the consistency between views.")
    centre: Centring = Field(default="always", description="Which views have their mean row subtracted.")
