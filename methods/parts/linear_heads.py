"""One weight-normalised linear layer a view, and the scale of input that such layers learn well from."""

from typing import Literal

import numpy as np
from torch import Tensor, nn

from methods.view import Scaling, View

ROW_LENGTHS = (10.0, 100.0)
SAMPLE_ROWS = 4096

Centring = Literal["nonnegative", "always", "never"]


class LinearHead(nn.Module):
    """Weight normalisation (Salimans and Kingma, 2016): each output has a direction and a length."""

    def __init__(self, width: int, n_clusters: int) -> None:
        super().__init__()
        start = nn.Linear(width, n_clusters)
        self.direction = nn.Parameter(start.weight.detach())
        self.length = nn.Parameter(start.weight.detach().norm(dim=1))
        self.bias = start.bias

    @property
    def weight(self) -> Tensor:
        return self.direction * (self.length / self.direction.norm(dim=1))[:, None]

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.linear(rows, self.weight, self.bias)


def embedding_scale(view: View, centring: Centring = "nonnegative") -> Scaling:
    """One factor that brings the root mean square row length within `ROW_LENGTHS`.

    Adam moves a weight by about its rate whatever the data, so a head's logits grow in proportion to
    the rows. The papers' rates suit backbone embeddings, which lie in this range and are left alone.
    Pixels and counts, having no negative value, share a mean that would dwarf their differences: by
    default they alone are centred.
    """
    sample = view.take(np.arange(0, len(view), -(-len(view) // SAMPLE_ROWS)))
    centre = centring == "always" or (
        centring == "nonnegative" and all(chunk.min() >= 0 for chunk in sample.chunks())
    )
    mean = np.zeros(view.width)
    if centre:
        mean += sum(chunk.sum(axis=0, dtype=float) for chunk in sample.chunks()) / len(sample)
    length = np.sqrt(sum(np.square(chunk - mean).sum() for chunk in sample.chunks()) / len(sample))
    wanted = np.clip(length, *ROW_LENGTHS)
    return Scaling(mean if centre else None, None if length in (0, wanted) else np.array(length / wanted))
