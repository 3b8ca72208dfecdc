"""TURTLE: search for the labelling that linear classifiers learn most easily in every view."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import cast

import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Model, Task
from methods.parts.linear_heads import LinearHead, embedding_scale
from methods.parts.memberships import SoftMethod, read_out
from methods.parts.products import Products
from methods.parts.scalings import rescale, scaling_arrays
from methods.parts.snapshots import head_labels
from methods.parts.training import DeviceViews, adam, descend, restore, weights_of
from methods.turtle.probe import Factor, Probe, reused_factor

STEPS_BETWEEN_LOGS = 20
SCORE_RANGE = 40
"""A probability below exp(-40) changes no float32 sum, and its gradient would be a slow denormal."""


def mean(tensors: list[Tensor]) -> Tensor:
    return sum(tensors[1:], tensors[0]) / len(tensors)


def fastest_probe(context: Context) -> type[Probe]:
    if torch.device(context.device).type != "cpu":
        return Probe
    with context.compiling():
        from methods.turtle.kernels import CompiledProbe
    return CompiledProbe


class Labeller(nn.Module):
    """The paper's task encoder."""

    def __init__(self, widths: list[int], n_clusters: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(LinearHead(width, n_clusters) for width in widths)

    def forward(self, batch: list[Factor]) -> list[Tensor]:
        """Each view's probabilities, clusters x rows."""
        heads = cast(Iterable[LinearHead], self.heads)
        scores = (view.scores(head.weight) + head.bias[:, None] for head, view in zip(heads, batch))
        return [own.clamp(min=own.detach().amax(dim=0) - SCORE_RANGE).softmax(dim=0) for own in scores]

    def probabilities(self, data: DeviceViews) -> Iterable[Tensor]:
        exact = Products(Context())
        batches = ([Factor(rows, exact) for rows in batch] for batch in data.in_order())
        return (mean(self(batch)).T for batch in batches)


class Turtle(SoftMethod):
    """Fits fresh linear probes to a soft labelling, then moves the labelling to what they could learn."""

    info = Info(
        name="turtle",
        source="Gadetsky, Jiang and Brbic, ICML 2024",
        inductive=True,
        departures=(
            "A view whose rows are shorter than 10 or longer than 100 (root mean square) is scaled into "
            "that range, where backbone embeddings already lie. A view with no negative value is centred.",
            "One setting for all data: the authors' defaults, without their cross-validated search of rates.",
        ),
    )
    quick = {"steps": 120, "inner_steps": 5, "lr": 0.02, "inner_lr": 0.01}
    search_space = {"lr": (1e-3, 1e-2), "inner_lr": (1e-3, 1e-2), "warm_start": (False, True)}

    steps: int = Field(default=6000, ge=1, description="Outer steps, each one update of the labelling.")
    inner_steps: int = Field(default=10, ge=1, description="Adam steps on the probes in each outer step.")
    lr: float = Field(default=1e-3, gt=0, description="Adam's rate for the labelling.")
    inner_lr: float = Field(default=1e-3, gt=0, description="Adam's rate for the probes.")
    gamma: float = Field(default=10.0, ge=0, description="Weight of the entropy that balances clusters.")
    batch_size: int = Field(
        default=10_000, ge=2, examples=[20], description="Rows drawn for each outer step; all, if fewer."
    )
    warm_start: bool = Field(default=False, description="Keep the probes from one outer step to the next.")

    def fit(self, task: Task, context: Context) -> Clustering:
        scalings = scaling_arrays([embedding_scale(view) for view in task.views])
        data = DeviceViews(rescale(task.views, scalings), context)
        labeller = Labeller(task.widths, task.n_clusters).to(context.device)
        optimizer = adam(labeller.parameters(), self.lr)
        new_probe = fastest_probe(context)
        probes = [new_probe(width, task.n_clusters, self.inner_lr, context) for width in task.widths]

        batches = self._batches(data, task.n_clusters, Products(context))
        labels = head_labels(labeller, lambda: labeller.probabilities(data))
        for step, batch in zip(context.epochs(self.steps, labels=labels), batches):
            by_view = labeller(batch)
            labelling = mean(by_view)
            targets, learnt = labelling.detach(), torch.zeros_like(labelling)
            # The probes are independent, so each takes all its steps while its view is in the cache.
            for probe, view in zip(probes, batch):
                if step == 0 or not self.warm_start:
                    probe.restart()
                for _ in range(self.inner_steps):
                    probe.step(view, targets)
                learnt += probe.log_probabilities(view)

            probe_error = -labelling.flatten().dot(learnt.flatten()) / labelling.shape[1]
            usage = torch.stack([shares.mean(dim=1) for shares in by_view])
            entropy = torch.special.entr(usage).sum()
            loss = descend(optimizer, probe_error - self.gamma * entropy)
            if step % STEPS_BETWEEN_LOGS == 0 or step == self.steps - 1:
                context.log(loss=loss, probe_error=probe_error.detach(), entropy=entropy.detach())

        return read_out(labeller.probabilities(data), len(data), {**weights_of(labeller), **scalings})

    def _batches(self, data: DeviceViews, n_clusters: int, products: Products) -> Iterator[list[Factor]]:
        """Endless draws without replacement. Data that is one batch is read and converted once."""
        whole = len(data) <= self.batch_size
        while True:
            rows = slice(None) if whole else data.shuffled_rows(self.batch_size)[0]
            batch = [reused_factor(view, n_clusters, products) for view in data[rows]]
            yield from repeat(batch) if whole else [batch]

    def probabilities(self, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
        labeller = Labeller(task.widths, len(model["network.heads.0.bias"]))
        restore(labeller, model, context)
        return labeller.probabilities(DeviceViews(rescale(task.views, model), context))
