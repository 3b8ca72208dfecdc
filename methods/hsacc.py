"""HSACC: soft codes that share information across views, match their fusion, and predict one another.

The authors have one program for two views and another for more. Both are here.
"""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, permutations

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.mlp import mlp
from methods.parts.readout import assign_rows, by_kmeans
from methods.parts.training import Batch, adam, train

BANDWIDTHS = tuple(2**15 * 0.1 ** (step - 3) for step in range(6))
MARGINAL_WEIGHT = 10
"""1 would give plain mutual information; the rest rewards an even use of the code's entries."""
FLOOR = 2.2e-16


def normalised(width: int) -> list[nn.Module]:
    return [nn.BatchNorm1d(width), nn.ReLU(inplace=True)]


def predictors(n_views: int, code: int) -> list[nn.Module]:
    """From one view's code to another's, in the order of `permutations`."""
    if n_views == 2:
        widths = [code, 128, 256, 128, 256, 128, code]
        return [mlp(widths, normalised).append(nn.Softmax(dim=1)) for _ in range(2)]
    trunks = [mlp([code, 128, 64]).append(nn.ReLU()) for _ in range(n_views)]
    return [
        nn.Sequential(trunks[source], nn.Linear(64, code)) for source, _ in permutations(range(n_views), 2)
    ]


def information_loss(first: Tensor, second: Tensor) -> Tensor:
    """Minus the mutual information of two soft codes, and minus 9 times the entropy of each."""
    joint = first.T @ second
    joint = (joint + joint.T) / (2 * joint.sum())
    joint, margin = joint.clamp_min(FLOOR), joint.sum(dim=1).clamp_min(FLOOR).log()
    return -(joint * (joint.log() - MARGINAL_WEIGHT * (margin[:, None] + margin))).sum()


def discrepancy(codes: Tensor) -> Tensor:
    """The sum over the views of the squared MMD from their weighted fusion."""
    consensus = codes.mean(dim=(0, 1))
    distances = (
        (codes.mean(dim=1) - (consensus if len(codes) == 2 else consensus.detach())).square().sum(dim=1)
    )
    fused = ((-distances).softmax(dim=0)[:, None, None] * codes).sum(dim=0)

    def kernel(left: Tensor, right: Tensor) -> Tensor:
        # Every exponent is within 0.01 of 0, so two terms of its series do. The leading 1 cancels in the
        # MMD, and would swamp the rest in float32.
        squares = left.square().sum(dim=1, keepdim=True) + right.square().sum(dim=1) - 2 * left @ right.T
        linear, quadratic = (sum(width**-power for width in BANDWIDTHS) for power in (1, 2))
        return quadratic / 2 * squares.square().mean() - linear * squares.mean()

    own = sum(kernel(code, code) - 2 * kernel(code, fused) for code in codes)
    return own + len(codes) * kernel(fused, fused)


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int) -> None:
        super().__init__()
        self.autoencoders = shared.Autoencoders(widths, hidden, code, normalised)
        for view, width in enumerate(widths):
            self.autoencoders.decoders[view] = nn.Sequential(
                self.autoencoders.decoders[view], *normalised(width)
            )
        self.predictors = nn.ModuleList(predictors(len(widths), code))

    def codes(self, batch: Batch) -> Tensor:
        return self.autoencoders.encode(batch).float().softmax(dim=2)

    def forward(self, batch: Batch) -> Tensor:
        return torch.hstack(self.codes(batch).unbind())

    def loss(self, batch: Batch, predict: bool) -> Tensor:
        codes, n_views = self.codes(batch), len(batch)
        reconstruction = self.autoencoders.reconstruction(batch, codes)
        with torch.autocast(codes.device.type, enabled=False):
            information = torch.stack([information_loss(*pair) for pair in combinations(codes, 2)]).mean()
            alignment = discrepancy(codes)
        prediction = codes.new_zeros(())
        if predict:
            for predictor, (source, target) in zip(self.predictors, permutations(codes, 2)):
                prediction = prediction + nn.functional.mse_loss(predictor(source), target)
        if n_views == 2:
            return 0.1 * reconstruction + 10 * information + alignment + 0.1 * prediction
        per_view = 0.1 * reconstruction + 5 * alignment + 0.1 * prediction / (n_views - 1)
        return per_view / n_views + 10 * information


class Hsacc(Method):
    """Autoencoders whose soft codes are aligned across the views, then k-means on the joined codes."""

    info = Info(
        name="hsacc",
        source="Ding et al., NeurIPS 2025",
        min_views=2,
        inductive=True,
        departures=(
            "The last epoch is scored; the authors' code keeps the best epoch by labels.",
            "One setting for all data; the authors set the seed, and for some data the code's width, "
            "the kernel and the loss weights.",
            "Every row has every view, so the predictors add a loss but complete nothing.",
            "Every full batch is used; the authors' code drops the last batch even when it is full.",
            "New rows take the nearest k-means centre.",
        ),
    )
    quick = {"hidden": (128,), "epochs": 8, "warmup_epochs": 6, "batch_size": 64, "lr": 1e-2}
    search_space = {"code": (40, 128), "lr": (1e-4, 1e-3)}

    hidden: shared.Hidden = (1024, 1024, 1024)
    code: shared.Code = 40
    epochs: int | None = Field(
        default=None, ge=1, description="Passes over the rows. By default 500 for two views, 200 for more."
    )
    warmup_epochs: int | None = Field(
        default=None,
        ge=0,
        description="How many of them come before the views start to predict one another. "
        "By default 100 for two views, 50 for more.",
    )
    batch_size: shared.BatchSize = 256
    lr: shared.Rate = 1e-4

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = shared.unit_views(task, context, by_column=False)
        network = Network(task.widths, self.hidden, self.code).to(context.device)
        optimizer = adam(network.parameters(), self.lr)
        usual_epochs, usual_warmup = (500, 100) if len(task.views) == 2 else (200, 50)
        epochs = self.epochs or usual_epochs
        warmup = min(usual_warmup if self.warmup_epochs is None else self.warmup_epochs, epochs)

        size = self.batch_size
        for stage, count, predict in ("warmup", warmup, False), ("train", epochs - warmup, True):
            loss = partial(network.loss, predict=predict)
            train(loss, optimizer, data, context, epochs=count, batch_size=size, stage=stage, drop_last=True)
        return by_kmeans(network, data, scalings, task.n_clusters, context.seed)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return assign_rows(Network(task.widths, self.hidden, self.code), model, task, context)
