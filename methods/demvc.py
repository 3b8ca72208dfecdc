"""DEMVC: an autoencoder a view, and deep embedded clustering in which the views take turns to guide."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Model, Task, View
from methods.parts.centres import kmeans
from methods.parts.convolutions import Shape
from methods.parts.memberships import SoftMethod, read_out
from methods.parts.mlp import mlp
from methods.parts.pretraining import pretrain
from methods.parts.scalings import rescale, standard
from methods.parts.snapshots import head_labels, kmeans_labels
from methods.parts.training import Batch, DeviceViews, adam, descend, infer, restore, train, weights_of
from methods.parts.variational import decodable, decodable_data
from methods.view import Scaling

KERNELS = (5, 5, 3)
# The authors' schedule, in steps and in the passes that those make over their 5,000 rows.
STEPS, PASSES = 20_000, 1000
TURN_STEPS, TURN_PASSES = 200, 10


def centred(view: View) -> Scaling:
    """Images too: otherwise the first epochs learn nothing but the mean image."""
    return Scaling(standard(view).offset, decodable(view).divisor)


class AsImages(nn.Unflatten):
    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows).to(memory_format=torch.channels_last)


def image_autoencoder(shape: Shape, channels: int, latent: int) -> tuple[nn.Module, nn.Module]:
    shapes = [shape]
    for width in (channels, 2 * channels, 4 * channels):
        shapes.append((width, math.ceil(shapes[-1][1] / 2), math.ceil(shapes[-1][2] / 2)))
    down: list[nn.Module] = []
    up: list[nn.Module] = []
    for kernel, (large, small) in zip(KERNELS, pairwise(shapes)):
        lost = (1 - large[1] % 2, 1 - large[2] % 2)
        down += [nn.Conv2d(large[0], small[0], kernel, 2, kernel // 2), nn.ReLU(inplace=True)]
        up = [
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(small[0], large[0], kernel, 2, kernel // 2, lost),
            *up,
        ]
    flat = math.prod(shapes[-1])
    encoder = nn.Sequential(AsImages(1, shape), *down, nn.Flatten(), nn.Linear(flat, latent))
    return encoder, nn.Sequential(nn.Linear(latent, flat), AsImages(1, shapes[-1]), *up, nn.Flatten())


def autoencoder(view: View, settings: "DEMVC") -> tuple[nn.Module, nn.Module]:
    if view.image_shape:
        encoder, decoder = image_autoencoder(view.image_shape, settings.channels, settings.latent)
    else:
        widths = [view.width, *settings.hidden, settings.latent]
        encoder, decoder = mlp(widths), mlp(widths[::-1])
    for name, value in [*encoder.named_parameters(), *decoder.named_parameters()]:
        if name.endswith("bias"):
            nn.init.zeros_(value)
        elif view.image_shape:
            nn.init.xavier_uniform_(value)
    return encoder, decoder


def log_assignments(codes: Tensor, centres: Tensor) -> Tensor:
    """Student's t: V x n x J codes and V x K x J centres give log q, V x n x K."""
    return (-(codes[:, :, None] - centres[:, None]).square().sum(dim=3).log1p()).log_softmax(dim=2)


def sharpened(assignments: Tensor) -> Tensor:
    """The target p, from one view's q on all the rows."""
    return F.normalize(assignments.square() / assignments.sum(dim=0), p=1, dim=1)


class Clusterer(nn.Module):
    """The encoders and their centres: all that assigns a row."""

    def __init__(self, encoders: tuple[nn.Module, ...], n_clusters: int, latent: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)
        self.centres = nn.Parameter(torch.zeros(len(encoders), n_clusters, latent))

    def forward(self, batch: Batch) -> Tensor:
        return torch.stack([encoder(rows) for encoder, rows in zip(self.encoders, batch)]).float()

    def joined(self, batch: Batch) -> Tensor:
        return torch.hstack(self(batch).unbind())

    def assignments_of(self, view: int, batch: Batch) -> Tensor:
        return log_assignments(self.encoders[view](batch[view])[None], self.centres[view, None])[0].exp()

    def probabilities(self, batch: Batch) -> Tensor:
        return log_assignments(self(batch), self.centres).exp().mean(dim=0)


class Network(nn.Module):
    def __init__(self, task: Task, settings: "DEMVC") -> None:
        super().__init__()
        encoders, decoders = zip(*(autoencoder(view, settings) for view in task.views))
        self.clusterer = Clusterer(encoders, task.n_clusters, settings.latent)
        self.decoders = nn.ModuleList(decoders)


class DEMVC(SoftMethod):
    """The first view gives the starting centres and guides first, so the views' order matters."""

    info = Info(
        name="demvc",
        source="Xu et al., Information Sciences 2021",
        revision=2,
        min_views=2,
        inductive=True,
        departures=(
            "The data's first view guides first; the authors advise the best one, which needs labels.",
            "Below 5,000 rows, fine-tuning takes 1,000 passes in turns of 10, which is what the authors' "
            "20,000 steps in turns of 200 come to at that size.",
            "Fine-tuning shuffles the rows; the authors walk them in stored order.",
            "Convolutions pad both sides alike, so that images of any shape fit.",
            "Views are centred; images get a range of 1, and features a mean column variance of 1.",
        ),
    )
    quick = {
        "restarts": 5,
        "pretrain_epochs": 6,
        "steps": 45,
        "turn_steps": 40,
        "gamma": 1.0,
        "batch_size": 50,
        "lr": 7e-3,
        "channels": 8,
        "hidden": (128,),
    }
    search_space = {"gamma": (0.01, 0.1, 1.0)}
    later_settings = ("gamma", "steps", "turn_steps", "restarts")

    gamma: float = Field(default=0.1, ge=0, description="Weight of the clustering loss.")
    pretrain_epochs: int = Field(default=500, ge=1, description="Passes of the autoencoders alone.")
    steps: int | None = Field(
        default=None, ge=1, description="Steps of collaborative training. Unset: 1,000 passes, up to 20,000."
    )
    turn_steps: int | None = Field(
        default=None, ge=1, description="Steps before the next view guides. Unset: 10 passes, up to 200."
    )
    batch_size: int = Field(default=256, ge=1, description="Rows a step.")
    lr: float = Field(default=1e-3, gt=0, description="Adam's learning rate, in both stages.")
    restarts: int = Field(default=100, ge=1, description="Of k-means; the lowest inertia wins.")
    latent: int = Field(default=10, ge=1, description="Size of each view's code.")
    channels: int = Field(
        default=32, ge=1, examples=[4], description="Image views: channels of the first convolution."
    )
    hidden: tuple[PositiveInt, ...] = Field(
        default=(500, 500, 2000), description="Feature views: the encoder's hidden layer widths."
    )

    def objective(self, network: Network, batch: Batch, target: Tensor | None = None) -> Tensor:
        """The reconstruction error and, given these rows' target, the clustering loss."""
        codes = network.clusterer(batch)
        errors = [
            F.mse_loss(decode(code), rows) for decode, code, rows in zip(network.decoders, codes, batch)
        ]
        total = torch.stack(errors).sum()
        if target is None:
            return total
        log_q = log_assignments(codes, network.clusterer.centres)
        return total + self.gamma * F.kl_div(log_q, target.expand_as(log_q), reduction="sum") / len(target)

    def schedule(self, n_rows: int) -> tuple[int, int]:
        """The steps of collaborative training, and of each turn in it."""
        batches = math.ceil(n_rows / self.batch_size)
        steps, turn_steps = min(STEPS, PASSES * batches), min(TURN_STEPS, TURN_PASSES * batches)
        return self.steps or steps, self.turn_steps or turn_steps

    def collaborate(self, network: Network, data: DeviceViews, context: Context) -> None:
        steps, turn_steps = self.schedule(len(data))
        optimizer, batches = adam(network.parameters(), self.lr), _endless_rows(data, self.batch_size)
        labels = head_labels(network, lambda: map(network.clusterer.probabilities, data.in_order()))
        for turn in context.epochs(math.ceil(steps / turn_steps), "collaborate", labels):
            guide = partial(network.clusterer.assignments_of, turn % len(data.views))
            target = sharpened(torch.from_numpy(infer(guide, data)).to(data.device))
            losses = []
            for rows in islice(batches, min(turn_steps, steps - turn * turn_steps)):
                with context.autocast():
                    loss = self.objective(network, data[rows], target[rows])
                losses.append(descend(optimizer, loss))
            context.log(loss=torch.stack(losses).mean())

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = decodable_data(task.views, context, centred)
        network = Network(task, self).to(context.device)
        clusterer = network.clusterer
        first_stage = partial(
            train,
            partial(self.objective, network),
            adam(network.parameters(), self.lr),
            data,
            context,
            epochs=self.pretrain_epochs,
            batch_size=self.batch_size,
            stage="pretrain",
        )
        pretrain(first_stage, context, network)
        first_codes = infer(lambda batch: clusterer.encoders[0](batch[0]), data)
        _, centres = kmeans(first_codes, task.n_clusters, context.seed, self.restarts)
        with torch.no_grad():
            clusterer.centres.copy_(torch.from_numpy(centres))
        self.collaborate(network, data, context)
        by_features = kmeans_labels(clusterer, data, task.n_clusters, context.seed, clusterer.joined)
        context.snapshot(by_features, "kmeans")
        model = {**weights_of(clusterer), **scalings}
        found = read_out(map(clusterer.probabilities, data.in_order()), len(data), model)
        return replace(found, embedding=infer(clusterer.joined, data))

    def probabilities(self, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
        clusterer = Network(task, self).clusterer
        restore(clusterer, model, context)
        return map(clusterer.probabilities, DeviceViews(rescale(task.views, model), context).in_order())


def _endless_rows(data: DeviceViews, batch_size: int) -> Iterator[Tensor]:
    while True:
        yield from data.shuffled_rows(batch_size)
