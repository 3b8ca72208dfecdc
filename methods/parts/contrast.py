"""Contrastive losses between row-aligned lists of vectors."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize


def unit(vectors: Tensor) -> Tensor:
    """To length 1 along the last axis; a zero vector stays zero."""
    return normalize(vectors, dim=-1)


def spread(anchors: Tensor, others: Tensor, temperature: float, weights: Tensor | None = None) -> Tensor:
    """For each anchor i: log of the sum over j != i of exp(weight_ij anchor_i . other_j / temperature)."""
    scores = (anchors / temperature) @ others.T
    if weights is not None:
        scores = weights * scores
    scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
    scores.diagonal().fill_(-torch.inf)
    return scores.logsumexp(dim=1)


def pooled_contrast(
    first: Tensor, second: Tensor, temperature: float, weights: Tensor | None = None
) -> Tensor:
    """NT-Xent (Chen et al., 2020) on unit vectors: each picks its partner from all the rest of both lists."""
    pool = torch.cat([first, second])
    return spread(pool, pool, temperature, weights).mean() - (first * second).sum(dim=1).mean() / temperature


def anchored_contrast(anchors: Tensor, others: Tensor, temperature: float) -> Tensor:
    """Each anchor is drawn to its partner and driven from the other list's remaining rows.

    Unlike in NT-Xent, the partner is not in the denominator, so the loss can be negative.
    """
    return spread(anchors, others, temperature).mean() - (anchors * others).sum(dim=1).mean() / temperature


def imbalance(probabilities: Tensor) -> Tensor:
    """From 0, if the clusters have equal shares, to log K, if one has all."""
    shares = probabilities.mean(dim=0).clamp_min(1e-30)
    return math.log(len(shares)) + (shares * shares.log()).sum()


def cluster_contrast(first: Tensor, second: Tensor) -> Tensor:
    """NT-Xent at temperature 1 between the columns of two soft assignments, plus the imbalance of each."""
    return pooled_contrast(unit(first.T), unit(second.T), 1.0) + imbalance(first) + imbalance(second)
