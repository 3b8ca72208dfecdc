import math

import numpy as np
import pytest
import torch

from methods.base import Context, Task
from methods.parts.variational import Gaussian
from methods.sumvc import SCMVC, SUMVC, Network, bounds
from tests.plain.sumvc import PlainSUMVC


def column(*values):
    """One row and one dimension for each view."""
    return torch.tensor(values).view(-1, 1, 1)


def test_the_sufficiency_bound_is_the_kl_both_ways():
    codes = Gaussian(column(0.0, 2.0), column(0.0, math.log(4)))

    # N(0, 1) from N(2, 4): (1 + 4) / 8 - 1/2 + log 2. The reverse: (4 + 4) / 2 - 1/2 - log 2.
    assert bounds.pairwise_divergence(codes).item() == pytest.approx(0.125 + 3.5)


def test_the_consistency_bound_weighs_each_class_mean_by_its_probability():
    codes, log_y = Gaussian(column(1.0), column(0.0)), torch.tensor([[[0.75, 0.25]]]).log()

    bound = bounds.class_divergence(codes, log_y, class_means=torch.tensor([[[1.0], [3.0]]]))

    assert bound.item() == pytest.approx(0.25 * 2**2 / 2 + 0.75 * math.log(1.5) + 0.25 * math.log(0.5))


def test_the_mmd_of_two_points_is_twice_one_less_their_kernel_each_way():
    assert bounds.pairwise_mmd(column(0.0, 2.0)).item() == pytest.approx(2 * (2 - 2 * math.exp(-2)))


@pytest.mark.parametrize("beta", [None, 0.7], ids=["first stage", "second stage"])
@pytest.mark.parametrize("loss", ["paper", "released"])
def test_the_loss_and_its_gradients_are_the_plain_loops(loss, beta):
    torch.manual_seed(0)
    views = list(torch.rand(3, 5, 1, 32, 32, dtype=torch.float64))
    # A short code keeps the MMD's kernel away from 0.
    method = SUMVC(loss=loss, latent=3, gamma=0.4)
    network = Network(Task.of([view.numpy() for view in views], 4), method)
    plain = PlainSUMVC(3, 4, latent=3).double()
    with torch.no_grad():
        for ours, theirs in zip(network.parameters(), plain.parameters(), strict=True):
            theirs.copy_(ours.mul_(2))

    torch.manual_seed(1)
    value = method.objective(network, [view.flatten(1).float() for view in views], beta)
    torch.manual_seed(1)
    expected = plain.loss(views, torch.randn(3, 5, 3), loss, beta is not None, 0.4, beta)

    assert value.item() == pytest.approx(expected.item(), rel=1e-5)
    found = torch.autograd.grad(value, [*network.parameters()], materialize_grads=True)
    for ours, theirs in zip(
        found, torch.autograd.grad(expected, [*plain.parameters()], materialize_grads=True)
    ):
        assert (ours - theirs).norm() <= 1e-3 * theirs.norm() + 1e-9


def test_the_first_stage_of_sumvc_is_scmvc():
    task = Task.of(np.random.default_rng(0).random((2, 20, 6)), 2)
    alone, both = Context(), Context()

    SCMVC(epochs=3, latent=4).run(task, alone)
    SUMVC(pretrain_epochs=3, epochs=1, latent=4).run(task, both)

    assert both.curves["consistency/loss"] == alone.curves["consistency/loss"]


def test_the_sufficiency_bound_pulls_the_views_codes_together():
    task = Task.of(np.random.default_rng(0).random((2, 40, 6)), 2)

    def gap(beta):
        method = SUMVC(beta=beta, pretrain_epochs=0, epochs=40, lr=0.01, latent=4, hidden=(16,))
        first, second = np.hsplit(method.run(task, Context()).embedding, 2)
        return np.square(first - second).mean()

    assert gap(1.0) < gap(0.0) / 10


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_mixed_views_are_embedded_and_the_images_among_them_are_pictured(precision):
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(2, 12, 3, 10, 7))
    task = Task.of([images[0], rng.random((12, 5)), images[1]], 3)

    result = SUMVC(pretrain_epochs=1, epochs=1, latent=4, channels=2).run(task, Context(precision=precision))

    assert result.embedding.shape == (12, 3 * 4)
    assert set(result.pictures) == {"reconstructions", "generated"}
    assert result.pictures["reconstructions"].shape == (2 * 8, 3, 10, 7)
    assert result.pictures["generated"].shape == (2 * 3, 3, 10, 7)
