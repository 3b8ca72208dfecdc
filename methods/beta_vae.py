"""beta-VAE on the concatenated views, then k-means on its posterior means."""

from functools import partial

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task
from methods.parts.centres import kmeans, nearest_centre
from methods.parts.convolutions import ConvDecoder, ConvEncoder, Shape
from methods.parts.mlp import mlp
from methods.parts.scalings import rescale
from methods.parts.snapshots import kmeans_labels
from methods.parts.training import Batch, DeviceViews, adam, infer, restore, train, weights_of
from methods.parts.variational import Gaussian, decodable_data, summed_errors

DENSE_PER_CHANNEL = 8
# The posterior's own noise has a variance near 1 once it has collapsed.
COLLAPSED_VARIANCE = 0.05


def stacked_shape(task: Task) -> Shape | None:
    """The views as the channels of one image, if all are images of one size."""
    shapes = [view.image_shape for view in task.views if view.image_shape]
    if len(shapes) < len(task.views) or len({shape[1:] for shape in shapes}) > 1:
        return None
    return sum(shape[0] for shape in shapes), *shapes[0][1:]


class Network(nn.Module):
    def __init__(self, task: Task, settings: "BetaVAE") -> None:
        super().__init__()
        self.views, self.widths, latent = task.views, task.widths, settings.latent
        if shape := stacked_shape(task):
            down, up = ConvEncoder(shape, settings.channels), ConvDecoder(shape, settings.channels)
            dense = DENSE_PER_CHANNEL * settings.channels
            self.encoder = nn.Sequential(down, mlp([down.width, dense, 2 * latent]))
            self.decoder = nn.Sequential(mlp([latent, dense, up.width]), nn.ReLU(), up)
        else:
            self.encoder = mlp([sum(self.widths), *settings.hidden, 2 * latent])
            self.decoder = mlp([latent, *reversed(settings.hidden), sum(self.widths)])

    def encode(self, batch: Batch) -> Gaussian:
        return Gaussian.of(self.encoder(torch.cat(batch, dim=1)))

    def means(self, batch: Batch) -> Tensor:
        return self.encode(batch).mean


class BetaVAE(Method):
    """A single-view representation learner: its source defines no clustering step."""

    info = Info(
        name="beta_vae",
        source="Higgins et al., ICLR 2017",
        inductive=True,
        departures=(
            "The clusters come from k-means on the posterior means; the paper defines none.",
            "Images of one size are stacked as channels; other views are concatenated into an MLP.",
            "The authors released no code, so the network follows 1Konny/Beta-VAE, but with PyTorch's "
            "default initial weights and no sigmoid under the squared error.",
            "200 epochs at rate 5e-4, for the usual million steps at 1e-4 on far larger data.",
            "Images are scaled to [0, 1], and each feature view to a mean column variance of 1.",
        ),
    )
    quick = {"epochs": 22, "lr": 6e-3, "beta": 0.25, "channels": 8, "hidden": (64,)}
    search_space = {"beta": (1.0, 2.0, 4.0, 8.0)}

    beta: float = Field(default=4.0, ge=0, description="Weight of the KL term; 1 is the ordinary VAE.")
    epochs: int = Field(default=200, ge=1, description="Passes over the data.")
    batch_size: int = Field(default=64, ge=1, description="Rows a step.")
    lr: float = Field(default=5e-4, gt=0, description="Adam's learning rate.")
    latent: int = Field(default=10, ge=1, description="Size of the code.")
    channels: int = Field(
        default=32, ge=1, examples=[4], description="Image views: channels of the first convolution."
    )
    hidden: tuple[PositiveInt, ...] = Field(
        default=(500, 500, 2000), description="Feature views: the encoder's hidden layer widths."
    )

    def objective(self, network: Network, batch: Batch) -> Tensor:
        codes = network.encode(batch)
        outputs = network.decoder(codes.sample()).split(network.widths, dim=1)
        return summed_errors(network.views, outputs, batch).sum() + self.beta * codes.divergence().mean()

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = decodable_data(task.views, context)
        network = Network(task, self).to(context.device)
        loss, optimizer = partial(self.objective, network), adam(network.parameters(), self.lr)
        labels = kmeans_labels(network, data, task.n_clusters, context.seed, network.means)
        train(loss, optimizer, data, context, epochs=self.epochs, batch_size=self.batch_size, labels=labels)
        means = infer(network.means, data)
        if means.var(axis=0).max() < COLLAPSED_VARIANCE:
            context.warn("the codes collapsed to the prior, so the clusters say little; try a lower beta")
        _, centres = kmeans(means, task.n_clusters, context.seed)
        model = {**weights_of(network.encoder), **scalings, "centres": centres}
        return Clustering(nearest_centre(means, centres), model, means)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        network = Network(task, self)
        restore(network.encoder, model, context)
        means = infer(network.means, DeviceViews(rescale(task.views, model), context))
        return nearest_centre(means, model["centres"])
