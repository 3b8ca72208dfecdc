from itertools import permutations

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.preprocessing import normalize
from torch.optim.optimizer import register_optimizer_step_pre_hook

from methods.base import Context, Task
from methods.divide import Divide, Network
from tests.plain.soft_codes import predicted, through

N = 9


def network_and_views(n_views):
    """In evaluation mode, for no dropout, and with slow encoders unlike the online ones."""
    torch.manual_seed(0)
    network = Network([3] * n_views, hidden=[32, 32], code=4).eval()
    for weights in network.slow.parameters():
        weights += 0.3 * torch.randn_like(weights)
    return network, list(torch.randn(n_views, N, 3))


@pytest.mark.parametrize("walk", [False, True])
@pytest.mark.parametrize("n_views", [2, 3])
def test_the_loss_is_that_of_the_equations(n_views, walk):
    network, views = network_and_views(n_views)
    queries = [through(encoder, rows) for encoder, rows in zip(network.online, views)]
    keys = [normalize(through(encoder, rows)) for encoder, rows in zip(network.slow, views)]

    def cross_entropy(query, key):
        step = normalize(np.exp(-cdist(key, key, "sqeuclidean") / 0.1), "l1")
        target = 0.5 * np.eye(N) + 0.5 * step @ step @ step @ step @ step if walk else np.eye(N)
        return -np.mean(target * log_softmax(normalize(query) @ key.T / 0.5, axis=1))

    within = [cross_entropy(query, key) for query, key in zip(queries, keys)]
    across = [
        cross_entropy(predicted(network, queries[source], source, target), keys[target])
        for source, target in permutations(range(n_views), 2)
    ]

    assert network.loss(views, 0.5, walk).item() == pytest.approx(np.mean(within) + np.mean(across), rel=1e-5)


def test_slow_encoders_move_a_fiftieth_of_the_way_to_the_online_ones():
    network, _ = network_and_views(2)
    slow, online = network.slow[1][0].weight, network.online[1][0].weight
    expected = 0.98 * slow + 0.02 * online

    network.follow()

    torch.testing.assert_close(slow, expected)


def test_an_absent_code_is_predicted_and_then_predicts_the_view_that_it_came_from():
    network, views = network_and_views(2)
    second = predicted(network, through(network.slow[0], views[0]), 0, 1)
    expected = np.hstack([normalize(predicted(network, second, 1, 0)), normalize(second)]) / np.sqrt(2)

    embedding = network(views, torch.tensor([[True] * N, [False] * N]))

    np.testing.assert_allclose(embedding.detach(), expected, atol=1e-6)


def test_the_rate_climbs_over_the_first_tenth_of_the_steps():
    rates, task = [], Task.of(list(np.random.default_rng(0).random((2, 8, 3))), 2)

    with register_optimizer_step_pre_hook(lambda adam, *_: rates.append(adam.param_groups[0]["lr"])):
        Divide(hidden=(4,), code=2, epochs=20, batch_size=4, lr=0.004).run(task, Context())

    assert rates == pytest.approx([0.001, 0.002, 0.003] + [0.004] * 37)
