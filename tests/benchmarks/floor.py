"""The matrix products that a method cannot avoid, and nothing else."""

from functools import partial

import torch
from torch.utils._python_dispatch import TorchDispatchMode

PRODUCTS = (torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.bmm)


def bare_products(rows, widths, n_clusters, forward=1, backward=1, device="cpu"):
    """A function that does each view's forward and backward product this many times.

    Each product has the batch in the layout that suits it best, and transposing it is free.
    """
    noise = partial(torch.randn, device=device)
    scores = noise(n_clusters, rows)
    weights = [noise(n_clusters, width) for width in widths]
    batches = [(noise(width, rows), noise(rows, width)) for width in widths]
    outputs = [(torch.empty_like(scores), torch.empty_like(weight)) for weight in weights]

    def multiply():
        for weight, (columns, batch), (hidden, gradient) in zip(weights, batches, outputs):
            for _ in range(forward):
                torch.mm(weight, columns, out=hidden)
            for _ in range(backward):
                torch.mm(scores, batch, out=gradient)

    return multiply


def products_of(function):
    """A function that repeats the matrix products which `function` makes, on the same factors."""
    calls = []

    class Noting(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            if operation.overloadpacket in PRODUCTS:
                calls.append(partial(operation, *(factor.detach() for factor in arguments)))
            return operation(*arguments, **options or {})

    with Noting():
        function()

    def multiply():
        for call in calls:
            call()

    return multiply
