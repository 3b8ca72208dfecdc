from itertools import combinations, permutations

import numpy as np
import pytest
import torch

from methods.base import Context, Task
from methods.parts.training import DeviceViews
from methods.sure import Network, Sure
from tests.plain.soft_codes import through

N = 33


def network_and_views(n_views):
    """With batch statistics, but no dropout."""
    torch.manual_seed(0)
    network = Network([3] * n_views, hidden=[8], code=4, n_donors=5)
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.eval()
    return network, list(torch.randn(n_views, N, 3))


def plain_distances(network, views):
    h = [through(encoder, rows) for encoder, rows in zip(network.encoders, views)]
    positive = [np.linalg.norm(a[i] - b[i]) for a, b in combinations(h, 2) for i in range(N)]
    negative = [
        np.linalg.norm(a[i] - b[j]) for a, b in combinations(h, 2) for i, j in permutations(range(N), 2)
    ]
    return h, np.array(positive), np.array(negative)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("n_views", [2, 3])
def test_the_loss_is_that_of_the_equations(n_views, robust):
    (network, views), m = network_and_views(n_views), 2
    h, positive, d = plain_distances(network, views)
    assert d.min() < m < d.max()
    push = np.maximum(m * d**0.5 - d**1.5, 0) ** 2 / m if robust else np.maximum(m - d, 0) ** 2
    contrast = np.average([np.mean(positive**2), np.mean(push)], weights=[1, 30]) / 2
    # Row 0 is decoded from its own codes, and each of the other 32 beside those of other rows.
    orders = [[0, *(1 + (row - view) % 32 for row in range(32))] for view in range(n_views)]
    joined = np.hstack([code[order] for code, order in zip(h, orders)])
    errors = [
        np.mean((through(decoder, joined) - rows.numpy()[order]) ** 2)
        for decoder, rows, order in zip(network.decoders, views, orders)
    ]

    loss, gap = network.loss(views, m, robust)

    assert loss.item() == pytest.approx(contrast + 0.5 * sum(errors), rel=1e-5)
    assert gap.item() == pytest.approx(d.mean())


def test_the_margin_is_the_rounded_sum_of_the_two_mean_distances():
    network, views = network_and_views(2)
    _, positive, negative = plain_distances(network, views)
    data = DeviceViews(Task.of([view.numpy() for view in views], 2).views, Context())

    assert network.first_margin(data, N) == round(positive.mean() + negative.mean()) > 1


def test_the_robust_loss_starts_after_the_first_epoch_whose_negatives_reach_the_margin(monkeypatch):
    asked, loss = [], Network.loss

    def spy(network, batch, margin, robust):
        asked.append(robust)
        return loss(network, batch, margin, robust)

    monkeypatch.setattr(Network, "loss", spy)
    task, context = Task.of(list(np.random.default_rng(0).random((2, 20, 3))), 2), Context()
    details = Sure(hidden=(16,), epochs=30, lr=0.1).run(task, context).details

    reached = [value >= details["margin"] for _, value in context.curves["train/negative_distance"]]
    start = reached.index(True) + 1
    assert 1 < start == details["robust_from_epoch"] < 30
    assert asked == [False] * start + [True] * (30 - start)


def test_an_absent_code_is_the_mean_of_its_views_three_nearest_to_the_code_that_is_present():
    network, views = network_and_views(2)
    network.eval().donors.uniform_(0, 0.5)
    known, donors = through(network.encoders[0], views[0]), network.donors[1].numpy()
    nearest = [sorted(donors, key=lambda donor: np.linalg.norm(donor - code))[:3] for code in known]

    embedding = network(views, torch.tensor([[True] * N, [False] * N]))

    np.testing.assert_allclose(embedding.detach(), np.hstack([known, np.mean(nearest, axis=1)]), atol=1e-6)
