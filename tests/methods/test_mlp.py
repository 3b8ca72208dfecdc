import copy

import pytest
import torch
from torch import nn

from methods.parts import linear
from methods.parts.mlp import mlp

ROWS = 256


@pytest.fixture(autouse=True, params=["torch", "oneDNN"])
def library(request, monkeypatch):
    if request.param == "oneDNN" and not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    monkeypatch.setattr(linear, "onednn_is_faster", lambda: request.param == "oneDNN")
    torch.manual_seed(0)


def assert_like_torch(network, rows):
    """Values and gradients are those in float64, where `Linear` is torch's own."""
    exact, exact_rows = copy.deepcopy(network).double(), rows.detach().double().requires_grad_()
    output, expected = network(rows), exact(exact_rows)
    slope = torch.randn(output.shape)
    output.backward(slope)
    expected.backward(slope.double())

    pairs = [
        (output, expected),
        *((a.grad, b.grad) for a, b in zip(network.parameters(), exact.parameters())),
    ]
    if rows.requires_grad:
        pairs.append((rows.grad, exact_rows.grad))
    for found, wanted in pairs:
        torch.testing.assert_close(found.double(), wanted, atol=1e-4, rtol=1e-5)
    return output


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(ROWS,), (2, ROWS // 2)])
def test_a_large_layer_has_the_values_and_gradients_of_its_equation(shape, bias):
    assert_like_torch(linear.Linear(300, 400, bias), torch.randn(*shape, 600)[..., ::2].requires_grad_())


@pytest.mark.parametrize("input_gradient", [True, False])
@pytest.mark.parametrize("idle", [0.05, 0.5, 1])
def test_idle_units_and_empty_columns_change_no_value_or_gradient(idle, input_gradient):
    network = mlp([300, 400, 500, 300], lambda width: [nn.ReLU(inplace=True)])
    for layer in network[0], network[2]:
        # No unit is so near to zero that rounding would switch it.
        layer.bias.data = torch.where(torch.rand(layer.out_features) < idle, -30.0, 2.0)
        layer.weight.data /= 10
    rows = torch.randn(ROWS, 300) * (torch.rand(300) >= idle)

    assert "BusyLinear" in assert_like_torch(network, rows.requires_grad_(input_gradient)).grad_fn.name()


def test_busy_columns_hold_every_value_and_fill_whole_blocks():
    matrix = torch.zeros(3, 200)
    matrix[0, 100:131], matrix[1, 150], matrix[2, 199] = -1, torch.nan, 1e-40

    assert linear.busy_columns(matrix).tolist() == [*range(31), *range(100, 131), 150, 199]
    assert linear.busy_columns(matrix + 1) is None


def test_only_a_relu_lets_a_layer_drop_the_gradient_of_zeros():
    assert mlp([1, 1, 1], lambda width: [nn.ReLU(), nn.Dropout()])[-1].rectified
    assert not mlp([1, 1, 1], lambda width: [nn.ReLU(), nn.BatchNorm1d(width)])[-1].rectified


def test_small_products_and_other_precisions_stay_with_torch():
    layer, rows = linear.Linear(300, 400), torch.ones(ROWS, 300)

    assert "Addmm" in layer(rows[:8]).grad_fn.name()
    with torch.autocast("cpu", torch.bfloat16):
        assert layer(rows).dtype == torch.bfloat16
    assert "Addmm" in layer.double()(rows.double()).grad_fn.name()
