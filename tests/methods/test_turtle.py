import numpy as np
import pytest
import torch
from torch import nn

from methods.base import Context, Task
from methods.parts.products import Products
from methods.turtle import Turtle, fastest_probe
from methods.turtle.probe import Factor, OneDnnFactor, Probe, reused_factor
from tests.plain.turtle import PlainTurtle

WIDTHS, K = [12, 7, 9], 4
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")


def views():
    rng = np.random.default_rng(0)
    return [(5 * rng.standard_normal((50, width))).astype(np.float32) for width in WIDTHS]


class PlainWithOurDraws(PlainTurtle):
    """`nn.Linear` draws its start through other calls; this draws it as the tuned code does."""

    def new_probes(self):
        with torch.random.fork_rng([]):
            probes = super().new_probes()
        for probe in probes:
            for part in probe.parameters():
                nn.init.uniform_(part, -(probe.in_features**-0.5), probe.in_features**-0.5)
        return probes


@pytest.mark.parametrize("form", ["compiled", "eager", pytest.param("onednn", marks=needs_onednn)])
@pytest.mark.parametrize("warm_start", [False, True])
def test_the_fit_follows_the_plain_loop(warm_start, form, monkeypatch):
    if form == "eager":
        monkeypatch.setattr("methods.turtle.fastest_probe", lambda context: Probe)
    if form == "onednn":
        monkeypatch.setattr("methods.turtle.reused_factor", lambda rows, k, _: OneDnnFactor(rows, k))
    settings = {"lr": 0.01, "inner_lr": 0.003, "gamma": 4.0, "warm_start": warm_start}
    context = Context(seed=3)
    result = Turtle(steps=21, **settings).run(Task.of(views(), K), context)

    torch.manual_seed(3)
    plain, batch = PlainWithOurDraws(WIDTHS, K, **settings), [torch.tensor(view) for view in views()]
    losses = [plain.step(batch) for _ in range(21)]

    np.testing.assert_allclose(context.curves["train/loss"], [(0, losses[0]), (20, losses[20])], rtol=1e-4)
    np.testing.assert_allclose(result.embedding, plain.label(batch)[0].detach(), atol=1e-4)


@pytest.mark.parametrize("spread", [1, 100])
@pytest.mark.parametrize("compiled", [True, False])
def test_the_probes_closed_form_gradient_is_autograds(compiled, spread):
    rows, targets = spread * torch.tensor(views()[0]), torch.rand(K, 50).softmax(dim=0)
    probe = (fastest_probe(Context()) if compiled else Probe)(WIDTHS[0], K, 1e-3, Context())
    probe.restart()
    weight, bias = (part.clone().requires_grad_() for part in (probe.weight, probe.bias))

    probe.step(Factor(rows, Products(Context())), targets)

    loss = nn.functional.cross_entropy(rows @ weight.T + bias.T, targets.T)
    expected = torch.autograd.grad(loss, [weight, bias])
    torch.testing.assert_close((probe.d_weight, probe.d_bias), expected, rtol=0, atol=1e-5 * spread)


@pytest.mark.parametrize("native", [False, True])
def test_bfloat16_products_round_their_factors_and_give_float32(native, monkeypatch):
    monkeypatch.setattr("methods.parts.products.multiplies_bfloat16", lambda device: native)
    # bfloat16 has 8 bits of precision, so 257 becomes 256.
    view = Factor(torch.tensor([[257.0, -256.0], [1.0, 2.0]]), Products(Context(precision="bfloat16")), True)
    weight = torch.tensor([[257.0, 256.0]], requires_grad=True)

    scores = view.scores(weight)
    scores.backward(torch.tensor([[1.0, 2.0]]))

    torch.testing.assert_close(scores, torch.tensor([[0.0, 768.0]]))
    torch.testing.assert_close(weight.grad, torch.tensor([[258.0, -252.0]]))


@needs_onednn
@pytest.mark.parametrize(
    ("shape", "n_clusters", "precision", "faster", "expected"),
    [
        ((4096, 512), 8, "float32", True, OneDnnFactor),
        ((4096, 512), 8, "float32", False, Factor),
        ((4096, 512), 8, "bfloat16", True, Factor),
        ((100, 512), 8, "float32", True, Factor),
        ((8192, 1024), 2, "float32", True, Factor),
        ((8192, 8), 256, "float32", True, Factor),
    ],
)
def test_onednn_gets_large_float32_products_alone(
    shape, n_clusters, precision, faster, expected, monkeypatch
):
    monkeypatch.setattr("methods.turtle.probe.onednn_is_faster", lambda: faster)

    factor = reused_factor(torch.ones(shape), n_clusters, Products(Context(precision=precision)))

    assert type(factor) is expected
