import pytest
import torch

from methods.parts import mlp

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    monkeypatch.setattr(mlp, "onednn_is_faster", lambda: True)


def through_onednn(output):
    return "ToDense" in output.grad_fn.name()


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(256,), (2, 128)])
def test_a_large_layer_has_the_values_and_gradients_of_its_equation(shape, bias):
    torch.manual_seed(0)
    layer = mlp.Linear(300, 400, bias)
    rows, slope = torch.randn(*shape, 600)[..., ::2].requires_grad_(), torch.randn(*shape, 400)

    output = layer(rows)
    output.backward(slope)

    assert through_onednn(output)
    x, w, g = rows.double().flatten(0, -2), layer.weight.double(), slope.double().flatten(0, -2)
    pairs = [
        (output, x @ w.T + (layer.bias if bias else 0)),
        (rows.grad, g @ w),
        (layer.weight.grad, g.T @ x),
    ]
    for found, expected in pairs + ([(layer.bias.grad, g.sum(0))] if bias else []):
        torch.testing.assert_close(found.double().flatten(), expected.flatten(), atol=1e-4, rtol=1e-5)


def test_small_products_and_other_precisions_stay_with_torch():
    layer, rows = mlp.Linear(300, 400), torch.ones(256, 300)

    assert not through_onednn(layer(rows[:8]))
    with torch.autocast("cpu", torch.bfloat16):
        assert layer(rows).dtype == torch.bfloat16
    assert not through_onednn(layer.double()(rows.double()))
