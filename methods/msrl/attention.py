"""MSRL's attention across a batch (equations 4 and 5 of the paper, without the added row itself).

Row i gives row j the weight exp(ReLU(u_i + w_j)), normalised over j. `hidden` is views x rows x
clusters, and the scores `u` and `w` are views x rows.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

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
    flat, rising = (-(u + top).relu()).exp()[:, :, None], (w - top).exp()[:, None]
    cut = torch.searchsorted(w.detach(), -u.detach(), right=True)
    view = torch.arange(len(cut), device=cut.device)[:, None]
    # Running sums are fastest along the last axis. A last line of ones sums the weights themselves: on
    # a GPU, a running sum of one line alone adds in an order that varies.
    values = pad(hidden.mT.take_along_dim(order[:, None], dim=2), (0, 0, 0, 1), value=1)

    def weighted_sums(terms: Tensor, power: int = 1) -> Tensor:
        below = pad(terms, (1, 0)).cumsum(dim=2)
        above = pad((rising**power * terms).flip(2), (1, 0)).cumsum(dim=2)
        # Many rows share a cut. On a GPU, indexing adds their gradients in a fixed order; `gather` does not.
        return flat**power * below[view, :, cut] + above[view, :, terms.shape[2] - cut]

    sums = weighted_sums(values)
    total, weights = sums[:, :, :-1], sums[:, :, -1:]
    if noise is not None:
        total = total + noise * (weighted_sums(values**2, power=2)[:, :, :-1] + VARIANCE_FLOOR).sqrt()
    return total / weights
