"""Multi-VAE: a categorical code that the views have in common, and a Gaussian code private to each."""

import math
from itertools import count
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field
from sklearn.preprocessing import MinMaxScaler
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task, View
from methods.parts.centres import kmeans, nearest_centre
from methods.parts.convolutions import ConvDecoder, ConvEncoder
from methods.parts.mlp import mlp
from methods.parts.scalings import rescale
from methods.parts.snapshots import head_labels, rough_kmeans
from methods.parts.training import Batch, DeviceViews, adam, infer, restore, train, weights_of
from methods.parts.variational import Gaussian, ViewNetworks, decodable_data, summed_errors

RESTARTS = 100


class Encoder(nn.Module):
    def __init__(self, task: Task, settings: "MultiVAE") -> None:
        super().__init__()
        width = settings.width

        def build(view: View) -> nn.Module:
            if view.image_shape is None:
                return nn.Sequential(mlp([view.width, width, width]), nn.ReLU())
            trunk = ConvEncoder(view.image_shape, settings.channels)
            return nn.Sequential(trunk, nn.Linear(trunk.width, width), nn.ReLU())

        self.trunks = ViewNetworks(task.views, build, settings.share_networks)
        self.private = nn.ModuleList(nn.Linear(width, 2 * settings.latent) for _ in task.views)
        self.common = nn.Linear(len(task.views) * width, task.n_clusters)

    def forward(self, batch: Batch) -> tuple[Gaussian, Tensor]:
        """The private codes, V x n x J, and the common code's log-probabilities, n x K."""
        hidden = self.trunks(batch)
        private = torch.stack([head(values) for head, values in zip(self.private, hidden)])
        return Gaussian.of(private), self.common(torch.cat(hidden, dim=1)).float().log_softmax(dim=1)

    def codes(self, batch: Batch) -> Tensor:
        """Each view's private means, then the K probabilities."""
        private, log_common = self(batch)
        return torch.cat([*private.mean, log_common.exp()], dim=1)


class Network(nn.Module):
    def __init__(self, task: Task, settings: "MultiVAE") -> None:
        super().__init__()
        widths = [settings.latent + task.n_clusters, settings.width]

        def build(view: View) -> nn.Module:
            if view.image_shape is None:
                return mlp([*widths, settings.width, view.width])
            trunk = ConvDecoder(view.image_shape, settings.channels)
            return nn.Sequential(mlp([*widths, trunk.width]), nn.ReLU(), trunk)

        self.views, self.sizes = task.views, nn.Buffer(torch.tensor(task.widths))
        self.encoder = Encoder(task, settings)
        self.decoder = ViewNetworks(task.views, build, settings.share_networks)


class MultiVAE(Method):
    """Each code's KL term is held to a capacity that grows with the steps."""

    info = Info(
        name="multi_vae",
        source="Xu et al., ICCV 2021",
        inductive=True,
        departures=(
            "Feature views get an MLP trunk each and a squared error; the authors ran images only.",
            "Where the run is too short for the common code's capacity to reach log K, both grow faster.",
            "Image views of one shape share a network; the authors separate views from unlike sources.",
            "Batches of 32 on all data; the authors use 64 on their two larger sets.",
            "Images are scaled to [0, 1], and each feature view to a mean column variance of 1.",
        ),
    )
    quick = {
        "epochs": 17,
        "batch_size": 64,
        "lr": 1e-2,
        "beta": 0.3,
        "channels": 8,
        "width": 64,
    }
    search_space = {"beta": (10.0, 30.0, 50.0), "capacity": (3.0, 5.0, 7.0)}

    readout: Literal["both", "common"] = Field(
        default="both",
        description="`both`: k-means on all the codes (Multi-VAE-CZ). `common`: the likeliest category (-C).",
    )
    beta: float = Field(
        default=30.0, ge=0, description="Weight of each KL term's distance from its capacity."
    )
    capacity: float = Field(
        default=5.0, ge=0, examples=[0.0], description="A private code's final capacity, in nats."
    )
    growth: float = Field(default=2e-4, gt=0, description="The least capacity added a step, in nats.")
    temperature: float = Field(default=0.67, gt=0, description="Of the common code's Gumbel-softmax draw.")
    epochs: int = Field(default=500, ge=1, description="Passes over the data.")
    batch_size: int = Field(default=32, ge=1, description="Rows a step.")
    lr: float = Field(default=5e-4, gt=0, description="Adam's learning rate.")
    latent: int = Field(default=10, ge=1, description="Size of each private code.")
    width: int = Field(default=256, ge=1, description="Width of the dense hidden layers.")
    channels: int = Field(
        default=32, ge=1, examples=[4], description="Image views: channels of the first convolution."
    )
    share_networks: bool = Field(
        default=True, description="Image views of one shape share a network. Unset it for unlike sources."
    )

    def slope(self, task: Task) -> float:
        steps = self.epochs * math.ceil(task.n_samples / self.batch_size)
        return max(self.growth, math.log(task.n_clusters) / steps)

    def objective(self, network: Network, batch: Batch, nats: float) -> Tensor:
        """`nats` is how far the capacities have grown."""
        private, log_common = network.encoder(batch)
        common = F.gumbel_softmax(log_common, self.temperature)
        outputs = network.decoder([torch.cat([own, common], dim=1) for own in private.sample()])
        most = math.log(log_common.shape[1])
        common_divergence = most + (log_common.exp() * log_common).sum(dim=1).mean()
        gaps = (private.divergence().mean(dim=1) - min(nats, self.capacity)).abs()
        gaps = gaps + (common_divergence - min(nats, most)).abs()
        return ((summed_errors(network.views, outputs, batch) + self.beta * gaps) / network.sizes).sum()

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = decodable_data(task.views, context)
        network = Network(task, self).to(context.device)
        slope, steps = self.slope(task), count(1)

        def by_all_codes() -> np.ndarray:
            codes = infer(network.encoder.codes, data)
            embedding = _to_unit_range(codes, _unit_range(codes, task.n_clusters))
            return rough_kmeans(embedding, task.n_clusters, context.seed)

        by_category = head_labels(network, lambda: (network.encoder(batch)[1] for batch in data.in_order()))
        readouts = {"both": by_all_codes, "common": by_category}
        train(
            lambda batch: self.objective(network, batch, slope * next(steps)),
            adam(network.parameters(), self.lr),
            data,
            context,
            epochs=self.epochs,
            batch_size=self.batch_size,
            labels=readouts.pop(self.readout),
        )
        for name, other in readouts.items():
            context.snapshot(other, name)
        codes = infer(network.encoder.codes, data)
        model = {**weights_of(network.encoder), **scalings, **_unit_range(codes, task.n_clusters)}
        embedding = _to_unit_range(codes, model)
        if self.readout == "common":
            common = codes[:, -task.n_clusters :]
            return Clustering(common.argmax(axis=1), model, embedding, confidence=common.max(axis=1))
        model["centres"] = kmeans(embedding, task.n_clusters, context.seed, RESTARTS)[1]
        return Clustering(nearest_centre(embedding, model["centres"]), model, embedding)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        if (shares := self.memberships(model, task, context)) is not None:
            return shares.argmax(axis=1)
        return nearest_centre(_to_unit_range(self._codes(model, task, context), model), model["centres"])

    def memberships(self, model: Model, task: Task, context: Context) -> np.ndarray | None:
        return self._codes(model, task, context)[:, -task.n_clusters :] if self.readout == "common" else None

    def _codes(self, model: Model, task: Task, context: Context) -> np.ndarray:
        encoder = Encoder(task, self)
        restore(encoder, model, context)
        return infer(encoder.codes, DeviceViews(rescale(task.views, model), context))


def _unit_range(codes: np.ndarray, n_clusters: int) -> dict[str, np.ndarray]:
    """The private means go to [0, 1]; the probabilities stay as they are."""
    scaler = MinMaxScaler().fit(codes)
    scaler.scale_[-n_clusters:], scaler.min_[-n_clusters:] = 1, 0
    return {"scale": scaler.scale_, "shift": scaler.min_}


def _to_unit_range(codes: np.ndarray, model: Model) -> np.ndarray:
    return codes * model["scale"] + model["shift"]
