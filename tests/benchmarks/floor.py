"""The matrix products that a method cannot avoid, and nothing else."""

from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from methods.parts.dense import times

PRODUCTS = (torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.bmm)
LIBRARIES = {"floor": times, "floor of torch.mm": torch.mm}
each_library = pytest.mark.parametrize("library", LIBRARIES)


def bare_products(library, rows, widths, n_clusters, forward=1, backward=1, device="cpu"):
    """A function that does each view's forward and backward product this many times.

    Each product has the batch in the layout that suits it best, and transposing it is free.
    """
    noise = partial(torch.randn, device=device)
    scores = noise(n_clusters, rows)
    weights = [noise(n_clusters, width) for width in widths]
    batches = [(noise(width, rows), noise(rows, width)) for width in widths]
    product = LIBRARIES[library]

    def multiply():
        for weight, (columns, batch) in zip(weights, batches):
            for _ in range(forward):
                product(weight, columns)
            for _ in range(backward):
                product(scores, batch)

    return multiply


def products_of(function):
    """A function that repeats the matrix products which `function` makes, on the same factors."""
    calls = []

    class Noting(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            if operation.overloadpacket in PRODUCTS or operation.namespace == "mkldnn":
                held = (item.detach() if torch.is_tensor(item) else item for item in arguments)
                calls.append(partial(operation, *held))
            return operation(*arguments, **options or {})

    with Noting():
        function()

    def multiply():
        for call in calls:
            call()

    return multiply
