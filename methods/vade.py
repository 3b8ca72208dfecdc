"""VaDE: a variational autoencoder of the concatenated views, whose prior is a mixture of Gaussians."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from pydantic import Field, PositiveInt
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Model, Task
from methods.parts.memberships import SoftMethod, read_out
from methods.parts.mlp import mlp
from methods.parts.pretraining import pretrain
from methods.parts.scalings import rescale
from methods.parts.snapshots import head_labels, kmeans_labels
from methods.parts.training import Batch, DeviceViews, adam, descend, infer, restore, train, weights_of
from methods.parts.variational import Gaussian, decodable_data, summed_errors

PRETRAIN_LR = 1e-3
ADAM_EPSILON = 1e-4
MIXTURE_RESTARTS = 10
MIXTURE_ROWS = 20_000
LEAST_VARIANCE = 1e-3


def decay(epoch: int) -> float:
    return max(0.9 ** (epoch // 10), 0.1)


class Mixture(nn.Module):
    def __init__(self, n_clusters: int, latent: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(n_clusters))
        self.means = nn.Parameter(torch.zeros(n_clusters, latent))
        self.log_variances = nn.Parameter(torch.zeros(n_clusters, latent))

    @torch.no_grad()
    def start_at(self, codes: np.ndarray, context: Context) -> None:
        """The means and variances of the likeliest of several fits. The weights stay uniform."""
        rows = context.rng.permutation(len(codes))[: max(MIXTURE_ROWS, len(self.means))]
        fitted = GaussianMixture(
            len(self.means),
            covariance_type="diag",
            reg_covar=LEAST_VARIANCE,
            n_init=MIXTURE_RESTARTS,
            random_state=context.seed,
        ).fit(codes[rows].astype(np.float64))
        self.means.copy_(torch.from_numpy(fitted.means_))
        self.log_variances.copy_(torch.from_numpy(fitted.covariances_).log())

    def _cost(self, points: Tensor, spread: Tensor | float = 0.0) -> Tensor:
        """-E log(pi_k N(z; m_k, v_k)), n x K, less a constant, for z of this mean and variance."""
        squares = (points[:, None] - self.means).square() + spread
        by_dimension = self.log_variances + squares * (-self.log_variances).exp()
        return by_dimension.sum(dim=2) / 2 - self.logits.log_softmax(dim=0)

    def log_memberships(self, points: Tensor) -> Tensor:
        return (-self._cost(points)).log_softmax(dim=1)

    def divergence(self, codes: Gaussian, samples: Tensor) -> Tensor:
        """KL from the posterior over code and component to the prior, for each row."""
        log_g = self.log_memberships(samples)
        cost = self._cost(codes.mean, codes.log_variance.exp()[:, None])
        return (log_g.exp() * (cost + log_g)).sum(dim=1) - (1 + codes.log_variance).sum(dim=1) / 2


class Clusterer(nn.Module):
    """The encoder and the prior: all that assigns a row."""

    def __init__(self, task: Task, settings: "VaDE") -> None:
        super().__init__()
        self.encoder = mlp([sum(task.widths), *settings.hidden, 2 * settings.latent])
        self.prior = Mixture(task.n_clusters, settings.latent)

    def forward(self, batch: Batch) -> Gaussian:
        return Gaussian.of(self.encoder(torch.cat(batch, dim=1)))

    def means(self, batch: Batch) -> Tensor:
        return self(batch).mean

    def probabilities(self, batch: Batch) -> Tensor:
        return self.prior.log_memberships(self.means(batch)).exp()


class Network(nn.Module):
    def __init__(self, task: Task, settings: "VaDE") -> None:
        super().__init__()
        self.views, self.widths = task.views, task.widths
        self.clusterer = Clusterer(task, settings)
        self.decoder = mlp([settings.latent, *reversed(settings.hidden), sum(self.widths)])
        weights = [1.0 if view.image_shape else settings.feature_weight for view in task.views]
        self.error_weights = nn.Buffer(torch.tensor(weights))

    def error(self, codes: Tensor, batch: Batch) -> Tensor:
        outputs = self.decoder(codes).split(self.widths, dim=1)
        return (self.error_weights * summed_errors(self.views, outputs, batch)).sum()


def autoencoder_loss(network: Network, batch: Batch) -> Tensor:
    return network.error(network.clusterer.means(batch), batch)


def negative_bound(network: Network, batch: Batch) -> Tensor:
    codes = network.clusterer(batch)
    samples = codes.sample()
    return network.error(samples, batch) + network.clusterer.prior.divergence(codes, samples).mean()


class VaDE(SoftMethod):
    """The authors' MNIST settings serve images, and their HHAR settings serve features."""

    info = Info(
        name="vade",
        source="Jiang et al., IJCAI 2017",
        inductive=True,
        departures=(
            "The views are concatenated, images flattened.",
            "The authors ship pretrained weights but no recipe: ours is 50 epochs of a plain autoencoder.",
            "150 epochs on all data, for the authors' 15 to 3,000 by data set.",
            "The mixture's weights are a softmax and its variances exponentials, so both stay valid; "
            "the authors train both unconstrained.",
            "Memberships count a component's log weight once, and use a log-softmax. The authors' code "
            "counts it once for each latent dimension, and adds 1e-10 to each density.",
            "The likeliest of 10 starting mixtures is kept; the authors rerun when accuracy is low.",
            "Images are scaled to [0, 1], and each feature view to a mean column variance of 1.",
        ),
    )
    quick = {"pretrain_epochs": 25, "epochs": 10, "batch_size": 50, "hidden": (128,)}
    search_space = {"feature_weight": (0.5, 1.0, 5.0), "latent": (10, 20)}
    later_settings = ("epochs", "lr", "mixture_lr")

    pretrain_epochs: int = Field(default=50, ge=1, description="Passes of the plain autoencoder.")
    epochs: int = Field(default=150, ge=1, description="Passes on the variational bound.")
    batch_size: int = Field(default=100, ge=1, description="Rows a step.")
    lr: float = Field(default=2e-3, gt=0, description="The networks' rate; it falls 10% every 10 epochs.")
    mixture_lr: float | None = Field(
        default=None,
        gt=0,
        examples=[0.1],
        description="The mixture's rate. Unset: 2e-3 if all views are images, else 2e-5.",
    )
    feature_weight: float = Field(
        default=5.0, gt=0, description="Feature views: weight of the squared error."
    )
    latent: int = Field(default=10, ge=1, description="Size of the code.")
    hidden: tuple[PositiveInt, ...] = Field(
        default=(500, 500, 2000), description="The encoder's hidden layer widths."
    )

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = decodable_data(task.views, context)
        network = Network(task, self).to(context.device)
        clusterer = network.clusterer
        weights = [*clusterer.encoder.parameters(), *network.decoder.parameters()]
        first_stage = partial(
            train,
            partial(autoencoder_loss, network),
            adam(weights, PRETRAIN_LR),
            data,
            context,
            epochs=self.pretrain_epochs,
            batch_size=self.batch_size,
            stage="pretrain",
        )
        pretrain(first_stage, context, network)
        clusterer.prior.start_at(infer(clusterer.means, data), context)

        optimizer = adam(weights, self.lr, ADAM_EPSILON)
        mixture_lr = self.mixture_lr or (2e-3 if all(view.image_shape for view in task.views) else 2e-5)
        optimizer.add_param_group({"params": clusterer.prior.parameters(), "lr": mixture_lr})
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, decay)
        labels = head_labels(clusterer, lambda: map(clusterer.probabilities, data.in_order()))
        for _ in context.epochs(self.epochs, labels=labels):
            losses = []
            for rows in data.shuffled_rows(self.batch_size):
                with context.autocast():
                    loss = negative_bound(network, data[rows])
                losses.append(descend(optimizer, loss))
            schedule.step()
            context.log(loss=torch.stack(losses).mean())

        by_features = kmeans_labels(clusterer, data, task.n_clusters, context.seed, clusterer.means)
        context.snapshot(by_features, "kmeans")
        model = {**weights_of(clusterer), **scalings}
        found = read_out(map(clusterer.probabilities, data.in_order()), len(data), model)
        return replace(found, embedding=infer(clusterer.means, data))

    def probabilities(self, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
        clusterer = Clusterer(task, self)
        restore(clusterer, model, context)
        return map(clusterer.probabilities, DeviceViews(rescale(task.views, model), context).in_order())
