"""The loss terms of SCMVC and SUMVC, for all views at once. Codes are V x n x J; `log_y` is V x n x K."""

import math

import torch
from torch import Tensor

from methods.parts.variational import Gaussian

# Below this the kernel is 0 to float32's precision, and subnormal numbers are slow on many CPUs.
LEAST_EXPONENT = -60.0


def side_by_side(codes: Tensor) -> Tensor:
    """n x VJ."""
    return codes.transpose(0, 1).flatten(1)


def class_divergence(codes: Gaussian, log_y: Tensor, class_means: Tensor) -> Tensor:
    """Equation 3's KL term, summed over views: the joined code against its classes, y against uniform.

    `class_means` is V x K x VJ. The square is expanded, so that no V x n x K x VJ array is formed.
    """
    cross = side_by_side(codes.mean) @ class_means.mT
    shift = class_means.square().sum(dim=2)[:, None] / 2 - cross
    by_class = (log_y.exp() * (shift + log_y)).sum(dim=2) + math.log(log_y.shape[2])
    return (codes.divergence().sum(dim=0) + by_class).mean(dim=1).sum()


def sampled_divergence(codes: Gaussian, samples: Tensor) -> Tensor:
    """The released KL term, summed over views: class means of 0, the joined samples, one view's variances."""
    return (len(samples) * samples.square() - codes.log_variance).sum() / (2 * samples.shape[1])


def pairwise_divergence(codes: Gaussian) -> Tensor:
    """KL between the posteriors of every ordered pair of views, in time linear in V.

    The log-determinants of a pair and its reverse cancel, and distances are taken through the mean code.
    """
    n_views, variance = len(codes.mean), codes.log_variance.exp()
    spread = (codes.mean - codes.mean.mean(dim=0)).square()
    terms = ((variance + spread).sum(dim=0) + n_views * spread) / variance - n_views
    return terms.sum() / (2 * codes.mean.shape[1])


def pairwise_mmd(samples: Tensor) -> Tensor:
    """Squared MMD (biased; RBF kernel, sigma 1) between the samples of every ordered pair of views."""
    n_views, n, _ = samples.shape
    points = samples.flatten(0, 1)
    halves = points.square().sum(dim=1) / 2
    exponents = torch.addmm(-halves[:, None] - halves, points, points.T)
    means = exponents.clamp(min=LEAST_EXPONENT).exp().view(n_views, n, n_views, n).mean(dim=(1, 3))
    return 2 * (n_views * means.trace() - means.sum())


def entropy(log_y: Tensor) -> Tensor:
    """Summed over views."""
    return -(log_y.exp() * log_y).sum() / log_y.shape[1]
