"""What the methods that take absent views promise. A new one joins these tests by declaring it."""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from methods import dcp, divide, hsacc, sure
from methods.base import Context, Declined, Task
from methods.catalogue import catalogue
from tests.methods.test_contract import NAMES
from tests.plain.soft_codes import codes_and_errors, predicted

K = 8
TAKERS = [name for name in NAMES if catalogue()[name].info.takes_absent_views]
RECOVERING = ["dcp", "divide", "hsacc", "sure"]


def incomplete(n_rows, n_views, seed=1, hidden=0.0):
    """K classes. The first half of the rows lose some of their views."""
    rng, classes = np.random.default_rng(seed), np.arange(n_rows) % K
    centres = np.random.default_rng(0).normal(size=(n_views, K, 16))
    arrays = centres[:, classes] + 0.2 * rng.normal(size=(n_views, n_rows, 16))
    present = np.ones((n_rows, n_views), bool)
    present[: n_rows // 2] = rng.integers(1, 2**n_views - 1, (n_rows // 2, 1)) >> np.arange(n_views) & 1
    arrays[~present.T] = hidden
    return replace(Task.of([sparse.csr_array(arrays[0]), *arrays[1:]], K), present=present), classes


def quick(name, **settings):
    method = catalogue()[name].load().at_effort("quick", **settings)
    if getattr(method, "extra", None):
        pytest.importorskip(method.extra)
    return method


@pytest.mark.parametrize("name", TAKERS)
def test_changing_a_hidden_value_changes_nothing(name):
    first, second = (quick(name).run(incomplete(40, 3, hidden=value)[0], Context()) for value in (0, -1e6))

    np.testing.assert_equal(vars(second), vars(first))


@pytest.mark.slow
@pytest.mark.parametrize("n_views", [2, 3])
@pytest.mark.parametrize("name", TAKERS)
def test_rows_that_lack_views_join_their_classes_and_so_do_new_ones(name, n_views):
    # A soft code wider than k is rewarded for splitting classes, with or without absent views.
    method = quick(name, **({"code": K, "epochs": 30, "lr": 1e-2} if name in ("dcp", "hsacc") else {}))
    (task, classes), (new, new_classes) = incomplete(258, n_views), incomplete(60, n_views, seed=2)

    result = method.run(task, Context())

    # Chance is 0. Short fits of three seeds gave 0.53 to 1.
    assert adjusted_rand_score(classes[:129], result.labels[:129]) > 0.4
    if method.info.inductive:
        np.testing.assert_array_equal(method.assign(result.model, task, Context()), result.labels)
        assert method.assign(result.model, task.take(np.array([2])), Context()) == result.labels[2]
        assert adjusted_rand_score(new_classes, method.assign(result.model, new, Context())) > 0.4


@pytest.mark.parametrize("name", RECOVERING)
def test_too_few_whole_rows_are_declined_with_their_count(name):
    task = incomplete(40, 2)[0].take(np.arange(22))

    with pytest.raises(Declined, match="every view: needs 8, got 2"):
        quick(name).run(task, Context())


@pytest.mark.parametrize("name", ["dcp", "hsacc"])
def test_recovery_by_untrained_predictors_is_warned_of(name):
    context = Context()
    quick(name, epochs=2, warmup_epochs=2).run(incomplete(20, 2)[0], context)

    assert "untrained predictors" in context.warnings[0]


@pytest.mark.parametrize("module", [dcp, hsacc])
def test_the_first_view_is_recovered_from_those_present_and_the_others_from_it(module):
    torch.manual_seed(0)
    network, views = module.Network([3] * 4, hidden=[8], code=4).eval(), torch.rand(4, 5, 3)
    z = codes_and_errors(network, views.numpy())[0]
    first = (predicted(network, z[1], 1, 0) + predicted(network, z[3], 3, 0)) / 2

    embedding = network(list(views), torch.tensor([[False], [True], [False], [True]]).expand(4, 5))

    expected = np.hstack([first, z[1], predicted(network, first, 0, 2), z[3]])
    np.testing.assert_allclose(embedding.detach(), expected, atol=1e-6)


@pytest.mark.parametrize(("name", "flag"), [("dcp", "predict"), ("hsacc", "predict"), ("divide", "walk")])
def test_training_sees_whole_rows_only_and_changes_its_loss_after_the_warmup(name, flag, monkeypatch):
    method, calls = quick(name, epochs=5, warmup_epochs=2), []
    network = sys.modules[type(method).__module__].Network
    loss = network.loss

    def spy(self, batch, *settings, **flags):
        calls.append((len(batch[0]), flags[flag]))
        return loss(self, batch, *settings, **flags)

    monkeypatch.setattr(network, "loss", spy)
    method.run(incomplete(20, 2)[0], Context())

    assert calls == [(10, False)] * 2 + [(10, True)] * 3


@pytest.mark.parametrize(
    ("build", "loss"),
    [
        (dcp.Network, lambda network, views: network.loss(views, True)),
        (hsacc.Network, lambda network, views: network.loss(views, True)),
        (divide.Network, lambda network, views: network.loss(views, 0.5, True)),
        (partial(sure.Network, n_donors=1), lambda network, views: network.loss(views, 2, True)[0]),
    ],
    ids=["dcp", "hsacc", "divide", "sure"],
)
def test_no_term_of_a_loss_is_cut_off_from_the_gradient(build, loss, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "float", torch.Tensor.double)
    torch.manual_seed(0)
    network, views = build([3, 3], [8], 4).double(), list(torch.rand(2, 9, 3).double())
    weights = next(network.parameters())
    start, direction = weights.detach().clone(), torch.randn_like(weights)

    def at(distance):
        torch.manual_seed(1)
        weights.data = start + distance * direction
        return loss(network, views)

    slope = (at(1e-6) - at(-1e-6)).item() / 2e-6
    (gradient,) = torch.autograd.grad(at(0), weights)

    assert (gradient * direction).sum().item() == pytest.approx(slope, abs=1e-6)
