"""No trained method calls an operation that a GPU would sum in a varying order. Checked on a CPU."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from methods.base import Context, Task
from methods.catalogue import catalogue
from methods.msrl import Msrl
from methods.msrl.attention import DENSE_ROWS
from tests.methods.test_contract import NAMES, K, N, arrays, tiny

NEURAL = [name for name in NAMES if "batch_size" in catalogue()[name].load().model_fields]


def has_repeats(index, dim):
    return bool((index.sort(dim).values.diff(dim=dim) == 0).any())


def varies(operation, arguments):
    """The cases that PyTorch's CUDA kernels leave to atomic additions, or to a scan in racing blocks."""
    match operation.overloadpacket.__name__.rstrip("_"), arguments:
        case "scatter_add", (_, dim, index, *_):
            return has_repeats(index, dim)
        case "index_add", (_, _, index, *_):
            return has_repeats(index, 0)
        case "cumsum", (values, dim, *_):
            return values.is_floating_point() and values.numel() == values.shape[dim]
        case "nll_loss2d_forward", (_, _, _, reduction, *_):
            return reduction != 0
    return False


def varying_operations(function):
    found = set()

    class Noting(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            if varies(operation, arguments):
                found.add(operation.overloadpacket.__name__)
            return operation(*arguments, **options or {})

    with Noting():
        function()
    return found


def test_the_watch_notices_each_kind():
    def careless():
        scores, zeros = torch.ones(2, 3, 4, requires_grad=True), torch.zeros(2, 4, dtype=torch.long)
        loss = torch.nn.functional.cross_entropy(scores, zeros) + scores.flatten().cumsum(0).sum()
        (loss + scores[0].gather(1, zeros).sum() + scores.index_select(0, zeros[0]).sum()).backward()

    assert varying_operations(careless) == {"cumsum", "index_add", "nll_loss2d_forward", "scatter_add"}


@pytest.mark.parametrize("name", NEURAL)
def test_a_fit_sums_in_a_fixed_order(name, monkeypatch):
    monkeypatch.setattr(Msrl, "fastest_step", Msrl.autograd_step)
    method, task = tiny(name, batch_size=N), Task.of(arrays(name), K)

    assert not varying_operations(lambda: method.run(task, Context()))


@pytest.mark.parametrize("n_views", [1, 3])
def test_msrls_sorted_attention_sums_in_a_fixed_order(n_views, monkeypatch):
    monkeypatch.setattr(Msrl, "fastest_step", Msrl.autograd_step)
    task = Task.of(np.random.default_rng(0).random((n_views, DENSE_ROWS + 1, 4)), K)

    assert not varying_operations(lambda: Msrl(epochs=1, batch_size=task.n_samples).run(task, Context()))
