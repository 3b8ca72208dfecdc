import pytest
import torch
from torch import nn

from methods.parts import dense

pytestmark = pytest.mark.skipif(not dense.BOTH_LIBRARIES, reason="this PyTorch lacks MKL or oneDNN")

LAYOUTS = {
    "whole": lambda rows, columns: torch.randn(rows, columns),
    "transposed": lambda rows, columns: torch.randn(columns, rows).T,
    "sliced": lambda rows, columns: torch.randn(2 * rows, columns + 3)[::2, 3:],
    "repeated": lambda rows, columns: torch.randn(columns).expand(rows, -1),
}


@pytest.fixture(autouse=True)
def at_every_size(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(dense, "LEAST_MULTIPLICATIONS", 1)


@pytest.mark.parametrize("shape", [(19, 33, 7), (1, 33, 7), (19, 1, 7), (19, 33, 1)])
@pytest.mark.parametrize("second", LAYOUTS)
@pytest.mark.parametrize("first", LAYOUTS)
def test_a_product_is_float64s_in_any_layout(first, second, shape):
    left, right, bias = LAYOUTS[first](*shape[:2]), LAYOUTS[second](*shape[1:]), torch.randn(shape[2])
    expected = left.double() @ right.double() + bias

    torch.testing.assert_close(dense.times(left, right, bias), expected.float())


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layer_has_the_values_and_gradients_of_pytorchs(layout, bias):
    ours, plain = dense.Dense(33, 7, bias), nn.Linear(33, 7, bias)
    plain.load_state_dict(ours.state_dict())
    rows, d_outputs = LAYOUTS[layout](19, 33).requires_grad_(), LAYOUTS[layout](19, 7)

    def both(layer):
        outputs = layer(rows)
        return outputs, *torch.autograd.grad(outputs, [rows, *layer.parameters()], d_outputs)

    assert ours(rows).grad_fn.name() == "_AffineBackward"
    torch.testing.assert_close(both(ours), both(plain))


def test_autocast_still_applies():
    with torch.autocast("cpu", torch.bfloat16):
        assert dense.Dense(33, 7)(torch.randn(19, 33)).dtype == torch.bfloat16
