"""SUMVC on 32 x 32 images as an ordinary eager PyTorch loop: a view, a class and a pair at a time."""

from itertools import permutations

import torch
import torch.nn.functional as F
from torch import nn


class PlainSUMVC(nn.Module):
    """Its parameters come in the same order and shapes as those of `methods.sumvc.Network`."""

    def __init__(self, n_views, n_clusters, latent=200):
        super().__init__()
        self.class_means = nn.Parameter(0.1 * torch.randn(n_views, n_clusters, n_views * latent))
        self.encoder = nn.Sequential(
            *(nn.Conv2d(1, 32, 4, 2, 1), nn.ReLU()),
            *(nn.Conv2d(32, 64, 4, 2, 1), nn.ReLU()),
            *(nn.Conv2d(64, 64, 4, 2, 1), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(1024, 2 * latent), nn.ReLU()),
        )
        self.decoder = nn.Sequential(
            *(nn.Linear(latent, 1024), nn.ReLU(), nn.Unflatten(1, (64, 4, 4))),
            *(nn.ConvTranspose2d(64, 32, 4, 2, 1), nn.ReLU()),
            *(nn.ConvTranspose2d(32, 32, 4, 2, 1), nn.ReLU()),
            *(nn.ConvTranspose2d(32, 1, 4, 2, 1), nn.Sigmoid()),
        )
        self.classifiers = nn.Linear(n_views * latent, n_views * n_clusters)

    def loss(self, views, noise, variant="paper", second_stage=True, gamma=0.1, beta=0.1):
        means, log_variances = zip(*(self.encoder(view).chunk(2, dim=1) for view in views))
        samples = [m + (s / 2).exp() * e for m, s, e in zip(means, log_variances, noise)]
        joined, joined_mean, joined_log = (torch.cat(part, 1) for part in (samples, means, log_variances))
        n_clusters, latent = self.class_means.shape[1], noise[0].shape[1]
        total = 0
        for v, logits in enumerate(self.classifiers(joined).chunk(len(views), dim=1)):
            y = logits.softmax(dim=1)
            total = total + F.mse_loss(self.decoder(samples[v]), views[v])
            if variant == "paper":
                by_class = kl(joined_mean[:, None], joined_log[:, None], self.class_means[v], y.new_zeros(1))
                bound = (y * (by_class + (y * n_clusters).log())).sum(dim=1).mean()
                total = total + gamma * bound / (n_clusters * latent)
            else:
                terms = (joined.square().sum(dim=1, keepdim=True) / latent - log_variances[v]) / 2
                total = total + gamma * (y[:, :, None] * terms[:, None]).mean()
                if second_stage:
                    total = total - gamma * (y * y.log()).sum(dim=1).mean()
        for i, j in permutations(range(len(views)), 2) if second_stage else ():
            total = total + beta * kl(means[i], log_variances[i], means[j], log_variances[j]).mean() / latent
            if variant == "released":
                total = total + beta * mmd(samples[i], samples[j])
        return total


def kl(mean, log_variance, other_mean, other_log_variance):
    ratio = (log_variance.exp() + (mean - other_mean) ** 2) / other_log_variance.exp()
    return (ratio - 1 + other_log_variance - log_variance).sum(dim=-1) / 2


def mmd(x, y):
    def kernel(a, b):
        distances = a.square().sum(dim=1, keepdim=True) + b.square().sum(dim=1) - 2 * a @ b.T
        return (-distances / 2).exp().mean()

    return kernel(x, x) + kernel(y, y) - 2 * kernel(x, y)


def train_stage(model, views, epochs, second_stage, batch_size=144):
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    latent = model.decoder[0].in_features
    for _ in range(epochs):
        for rows in torch.randperm(len(views[0]), device=views[0].device).split(batch_size):
            noise = [torch.randn(len(rows), latent, device=rows.device) for _ in views]
            loss = model.loss([view[rows] for view in views], noise, second_stage=second_stage)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
