"""SCMVC and SUMVC: variational autoencoders under a consistency bound, then also a sufficiency bound."""

from abc import abstractmethod
from functools import partial
from typing import ClassVar, Literal

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task, View
from methods.parts.centres import kmeans, nearest_centre
from methods.parts.convolutions import ConvDecoder, ConvEncoder
from methods.parts.mlp import mlp
from methods.parts.pretraining import pretrain
from methods.parts.scalings import rescale
from methods.parts.snapshots import kmeans_labels
from methods.parts.training import Batch, DeviceViews, adam, infer, restore, train, weights_of
from methods.parts.variational import Gaussian, ViewNetworks, decodable_data
from methods.sumvc import bounds

PICTURES_A_VIEW = 8
RESTARTS = 100
# The paper says only that the class means start at random.
CLASS_MEAN_SCALE = 0.1


class Encoder(nn.Module):
    """No variance is below 1. Only images have their means rectified: in an MLP those units die."""

    def __init__(self, task: Task, settings: "Variational") -> None:
        super().__init__()
        outputs = 2 * settings.latent

        def build(view: View) -> nn.Module:
            if view.image_shape is None:
                return mlp([view.width, *settings.hidden, outputs])
            trunk = ConvEncoder(view.image_shape, settings.channels)
            return nn.Sequential(trunk, nn.Linear(trunk.width, outputs), nn.ReLU())

        self.views = ViewNetworks(task.views, build)

    def forward(self, batch: Batch) -> Gaussian:
        mean, log_variance = Gaussian.of(torch.stack(self.views(batch)))
        return Gaussian(mean, log_variance.relu())

    def means(self, batch: Batch) -> Tensor:
        return bounds.side_by_side(self(batch).mean)


class Network(nn.Module):
    def __init__(self, task: Task, settings: "Variational") -> None:
        super().__init__()

        def build(view: View) -> nn.Module:
            if view.image_shape is None:
                return mlp([settings.latent, *reversed(settings.hidden), view.width])
            trunk = ConvDecoder(view.image_shape, settings.channels)
            return nn.Sequential(nn.Linear(settings.latent, trunk.width), nn.ReLU(), trunk, nn.Sigmoid())

        n_views, joined = len(task.views), len(task.views) * settings.latent
        self.encoder, self.decoder = Encoder(task, settings), ViewNetworks(task.views, build)
        self.classifiers = nn.Linear(joined, n_views * task.n_clusters)
        self.class_means = nn.Parameter(CLASS_MEAN_SCALE * torch.randn(n_views, task.n_clusters, joined))
        self.error_weights = [1 if view.image_shape else settings.feature_weight for view in task.views]

    def classify(self, samples: Tensor) -> Tensor:
        """Each view's log-probabilities of the classes, V x n x K, from the joined samples."""
        logits = self.classifiers(bounds.side_by_side(samples))
        return logits.unflatten(1, (len(samples), -1)).transpose(0, 1).log_softmax(dim=2)

    def error(self, batch: Batch, samples: Tensor) -> Tensor:
        views = zip(self.error_weights, self.decoder(samples.unbind()), batch)
        return torch.stack([weight * F.mse_loss(output, view) for weight, output, view in views]).sum()


class Variational(Method):
    """What the two methods share. They differ in `learn`."""

    stage_snapshots: ClassVar[int] = 10

    loss: Literal["paper", "released"] = Field(
        default="paper",
        description="`paper`: equation 11, with trained class means. `released`: the authors' code, whose "
        "class means stay at 0 and whose second stage adds an MMD and an entropy term.",
    )
    reconstruction: float = Field(default=1.0, ge=0, description="Weight of L_rec; 0 drops the term.")
    gamma: float = Field(default=0.1, ge=0, description="Weight of L_KL; 0 drops the term.")
    batch_size: int = Field(default=144, ge=1, description="Rows a step.")
    lr: float = Field(default=1e-3, gt=0, description="Adam's learning rate.")
    latent: int = Field(default=200, ge=1, description="Size of each view's code.")
    channels: int = Field(
        default=32, ge=1, examples=[4], description="Image views: channels of the first convolution."
    )
    hidden: tuple[PositiveInt, ...] = Field(default=(256,), description="Feature views: hidden layer widths.")
    feature_weight: float = Field(
        default=0.1, gt=0, description="Feature views: weight of the squared error, at unit variance."
    )

    @abstractmethod
    def learn(self, network: Network, data: DeviceViews, context: Context) -> None: ...

    def objective(self, network: Network, batch: Batch, beta: float | None = None) -> Tensor:
        """The first stage's loss or, given `beta`, the second's."""
        codes = network.encoder(batch)
        samples = codes.sample()
        total = self.reconstruction * network.error(batch, samples) if self.reconstruction else 0
        n_clusters = network.class_means.shape[1]
        # The bounds expand squares, which bfloat16 cannot afford.
        with torch.autocast(samples.device.type, enabled=False):
            if self.loss == "paper":
                divergence = bounds.class_divergence(codes, network.classify(samples), network.class_means)
            else:
                divergence = bounds.sampled_divergence(codes, samples)
            # The released code averages over classes and dimensions; the paper's 0.1 is in that unit.
            total = total + self.gamma * divergence / (n_clusters * self.latent)
            if beta is None:
                return total
            total = total + beta * bounds.pairwise_divergence(codes) / self.latent
            if self.loss == "released":
                total = total + beta * bounds.pairwise_mmd(samples)
                total = total + self.gamma * bounds.entropy(network.classify(samples))
        return total

    def stage(
        self, network: Network, data: DeviceViews, context: Context, epochs: int, beta: float | None = None
    ) -> None:
        n_clusters = network.class_means.shape[1]
        train(
            partial(self.objective, network, beta=beta),
            adam(network.parameters(), self.lr),
            data,
            context,
            epochs=epochs,
            batch_size=self.batch_size,
            stage="consistency" if beta is None else "sufficiency",
            labels=kmeans_labels(network, data, n_clusters, context.seed, network.encoder.means),
            snapshots=self.stage_snapshots,
        )

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = decodable_data(task.views, context)
        network = Network(task, self).to(context.device)
        self.learn(network, data, context)
        means = infer(network.encoder.means, data)
        _, centres = kmeans(means, task.n_clusters, context.seed, RESTARTS)
        model = {**weights_of(network.encoder), **scalings, "centres": centres}
        pictures = _pictures(network, data, centres)
        return Clustering(nearest_centre(means, centres), model, means, pictures=pictures)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        encoder = Encoder(task, self)
        restore(encoder, model, context)
        means = infer(encoder.means, DeviceViews(rescale(task.views, model), context))
        return nearest_centre(means, model["centres"])


class SCMVC(Variational):
    """The consistent variational bound alone: equation 4."""

    info = Info(
        name="scmvc",
        source="Cui et al., NeurIPS 2023",
        inductive=True,
        departures=(
            "200 epochs of shuffled batches of 144, for the authors' 1,000 epochs of unshuffled batches.",
            "k-means runs on the posterior means, not on samples, so that predictions are repeatable.",
            "Feature views get an MLP encoder and decoder each; the authors ran images only.",
            "Images are scaled to [0, 1]; at sizes other than 32 x 32 the number of layers follows the size.",
        ),
    )
    quick = {"epochs": 15, "batch_size": 64, "lr": 5e-3, "latent": 32, "channels": 16, "hidden": (64,)}
    search_space = {"gamma": (0.01, 0.1, 1.0)}

    epochs: int = Field(default=200, ge=1, description="Passes over the data.")

    def learn(self, network: Network, data: DeviceViews, context: Context) -> None:
        self.stage(network, data, context, self.epochs)


class SUMVC(Variational):
    """SCMVC, then a stage that also pulls the views' posteriors together: equation 11."""

    info = Info(
        name="sumvc",
        source="Cui et al., NeurIPS 2023",
        min_views=2,
        inductive=True,
        departures=(
            "200 epochs a stage of shuffled batches of 144, for the authors' 1,000 of unshuffled batches.",
            "k-means runs on the posterior means, not on samples, so that predictions are repeatable.",
            "Feature views get an MLP encoder and decoder each; the authors ran images only.",
            "Images are scaled to [0, 1]; at sizes other than 32 x 32 the number of layers follows the size.",
        ),
    )
    quick = {**SCMVC.quick, "pretrain_epochs": 8, "epochs": 8}
    search_space = {"gamma": (0.01, 0.1, 1.0), "beta": (0.01, 0.1, 1.0)}
    later_settings = ("beta", "epochs")
    stage_snapshots = 5

    beta: float = Field(default=0.1, ge=0, description="Weight of L_suf; 0 drops the term.")
    pretrain_epochs: int = Field(default=200, ge=0, description="Passes of the first stage, which is SCMVC.")
    epochs: int = Field(default=200, ge=1, description="Passes of the second stage.")

    def learn(self, network: Network, data: DeviceViews, context: Context) -> None:
        if self.reconstruction or self.gamma:
            pretrain(partial(self.stage, network, data, context, self.pretrain_epochs), context, network)
        self.stage(network, data, context, self.epochs, self.beta)


@torch.no_grad()
def _pictures(network: Network, data: DeviceViews, centres: np.ndarray) -> dict[str, np.ndarray]:
    """Reconstructions of the first rows, and a draw around each of the first clusters' centres."""
    shapes = [view.image_shape for view in data.views]
    shape = next(filter(None, shapes), None)
    if shape is None:
        return {}
    batch = data[:PICTURES_A_VIEW]
    around = torch.from_numpy(centres[:PICTURES_A_VIEW]).to(data.device)
    decoded = {
        "reconstructions": network.decoder(network.encoder(batch).mean.unbind()),
        "generated": network.decoder((around + torch.randn_like(around)).chunk(len(batch), dim=1)),
    }
    shown = [position for position, other in enumerate(shapes) if other == shape]
    return {
        name: torch.cat([views[position] for position in shown]).view(-1, *shape).clamp(0, 1).cpu().numpy()
        for name, views in decoded.items()
    }
