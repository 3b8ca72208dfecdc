"""MSRL's attention across a batch (equations 4 and 5 of the paper, without the added row itself).

Row i gives row j the weight exp(ReLU(u_i + w_j)), normalised over j. `hidden` is views x rows x
clusters, and the scores `u` and `w` are views x rows.
"""

import torch
from torch import Tensor

DENSE_ROWS = 256
"""Batches up to this size use the rows x rows matrix: it is no slower there, and its dropout is exact."""
VARIANCE_FLOOR = 1e-12
"""Under the square root of the noise that stands in for dropout."""


def attend(hidden: Tensor, u: Tensor, w: Tensor, dropout: float) -> Tensor:
    views, rows, _ = hidden.shape
    if rows <= DENSE_ROWS:
        kept = torch.dropout(hidden.new_ones(views, rows, rows), dropout, True) if dropout else None
        return dense_attention(hidden, u, w, kept)
    reach = noise_reach(dropout)
    noise = torch.empty_like(hidden).uniform_(-reach, reach) if dropout else None
    return sorted_attention(hidden, u, w, noise)


def noise_reach(dropout: float) -> float:
    """Uniform noise within ± this has the variance of a dropout multiplier, p / (1 - p)."""
    return (3 * dropout / (1 - dropout)) ** 0.5


def dense_attention(hidden: Tensor, u: Tensor, w: Tensor, kept: Tensor | None = None) -> Tensor:
    """`kept` holds dropout's multiplier for each pair of rows."""
    weights = (u[:, :, None] + w[:, None, :]).relu().softmax(dim=2)
    return (weights if kept is None else weights * kept) @ hidden


def sorted_attention(hidden: Tensor, u: Tensor, w: Tensor, noise: Tensor | None = None) -> Tensor:
    """The same in O(rows log rows + rows x clusters), with `noise` in the place of dropout.

    Up to a factor that normalising removes, row i gives one weight, `flat`, to all rows with
    w_j <= -u_i, and `rising`, which does not depend on i, to the rest. With the rows sorted by w, its
    sum is a prefix sum plus a suffix sum. No weight exceeds 1, so nothing overflows.
    """
    w, order = w.sort(dim=1)
    top = w[:, -1:].detach()
    flat, rising = (-(u + top).relu()).exp()[:, None], (w - top).exp()[:, None]
    cut = torch.searchsorted(w.detach(), -u.detach(), right=True)[:, None]
    # Running sums and gathers are fastest along the last axis.
    values = hidden.mT.take_along_dim(order[:, None], dim=2)

    def weighted_sum(terms: Tensor, power: int = 1) -> Tensor:
        below = torch.nn.functional.pad(terms, (1, 0)).cumsum(dim=2)
        above = torch.nn.functional.pad((rising**power * terms).flip(2), (1, 0)).cumsum(dim=2)
        index = cut.expand_as(terms)
        return flat**power * below.gather(2, index) + above.gather(2, terms.shape[2] - index)

    total = weighted_sum(values)
    if noise is not None:
        total = total + noise.mT * (weighted_sum(values**2, power=2) + VARIANCE_FLOOR).sqrt()
    return (total / weighted_sum(torch.ones_like(rising))).mT
