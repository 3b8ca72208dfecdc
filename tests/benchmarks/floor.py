"""The matrix products that a method cannot avoid, and nothing else."""

from functools import partial

import torch


def bare_products(rows, widths, n_clusters, forward=1, backward=1, device="cpu"):
    """A function that does each view's forward and backward product this many times.

    Each product has the batch in the layout that suits it best, and transposing it is free.
    """
    noise = partial(torch.randn, device=device)
    scores = noise(n_clusters, rows)
    weights = [noise(n_clusters, width) for width in widths]
    batches = [(noise(width, rows), noise(rows, width)) for width in widths]

    def multiply():
        for weight, (columns, batch) in zip(weights, batches):
            for _ in range(forward):
                torch.mm(weight, columns)
            for _ in range(backward):
                torch.mm(scores, batch)

    return multiply
