"""The remedy for MSRL's empty clusters.

The diversity term is content with soft shares, so several clusters can split the same rows evenly while
only one of them ever becomes a pseudo-label. No weight of that term cures it; moving the pseudo-labels does.
"""

import numpy as np
import torch
from torch import Tensor, nn

CHECK_EPOCHS = 60
"""A sound fit leaves clusters empty in its first thirty epochs or so."""
LEAST_USED = 0.95
RATE, STEEPEST_FALL, GREATEST_BOOST = 0.05, 3, 1e8


def collapsed(labels: np.ndarray, n_clusters: int) -> bool:
    return len(np.unique(labels)) < LEAST_USED * n_clusters


class Balance(nn.Module):
    """A factor for each cluster's share when pseudo-labels are picked. Prediction does not use it."""

    boost: Tensor
    counts: Tensor
    """The rows of the last batch that had each pseudo-label."""

    def __init__(self, n_clusters: int) -> None:
        super().__init__()
        self.register_buffer("boost", torch.ones(n_clusters), persistent=False)
        self.register_buffer("counts", torch.zeros(n_clusters), persistent=False)

    def count(self, labels: Tensor) -> None:
        self.counts.copy_(nn.functional.one_hot(labels, len(self.counts)).sum(dim=0))

    def update(self) -> None:
        """Raise the factor of a cluster that got less than its even share, and lower the others toward 1."""
        shortfall = (1 - self.counts / self.counts.mean()).clamp_(min=-STEEPEST_FALL)
        self.boost.mul_((RATE * shortfall).exp_()).clamp_(1, GREATEST_BOOST)
