import math

import numpy as np
import pytest
import torch

from methods.base import Context, Task
from methods.multi_vae import MultiVAE, Network


@pytest.mark.parametrize(("n_views", "released"), [(3, 702_759), (2, 695_059)])
def test_the_network_has_as_many_parameters_as_the_authors_weights(n_views, released):
    network = Network(Task.of(np.zeros((n_views, 2, 32, 32)), 10), MultiVAE())

    assert sum(value.numel() for value in network.parameters()) == released


@pytest.mark.parametrize(("nats", "private_limit", "common_limit"), [(0.1, 0.1, 0.1), (9, 5, math.log(2))])
def test_each_kl_term_pays_for_its_distance_from_its_capacity(nats, private_limit, common_limit):
    method = MultiVAE(latent=1, width=2, channels=1)
    network = Network(Task.of(np.zeros((2, 3, 2, 2)), 2), method)
    with torch.no_grad():
        for value in network.parameters():
            value.zero_()
        network.encoder.private[0].bias[0] = 2
        network.encoder.common.bias[0] = math.log(3)

    loss = method.objective(network, list(torch.rand(2, 3, 4)), nats)

    # The private KL terms are 2 and 0, the common code is (3/4, 1/4), and each of 4 pixels costs log 2.
    common = 0.75 * math.log(1.5) + 0.25 * math.log(0.5)
    gaps = abs(2 - private_limit) + private_limit + 2 * abs(common - common_limit)
    assert loss.item() == pytest.approx((2 * 4 * math.log(2) + 30 * gaps) / 4)


def test_capacity_grows_at_the_authors_pace_unless_the_run_is_too_short_to_reach_log_k():
    task = Task.of([np.zeros((1440, 1))], 20)

    assert MultiVAE().slope(task) == 5 / 25_000
    assert MultiVAE(epochs=10).slope(task) == pytest.approx(math.log(20) / 450)


def test_the_embedding_is_private_means_in_the_unit_range_and_then_probabilities():
    task = Task.of(np.random.default_rng(0).random((2, 30, 4)), 3)

    result = MultiVAE(epochs=2, latent=2, width=8, readout="common").run(task, Context())

    private, common = np.hsplit(result.embedding, [4])
    np.testing.assert_allclose([private.min(axis=0), private.max(axis=0)], [[0] * 4, [1] * 4], atol=1e-5)
    np.testing.assert_allclose(common.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(result.labels, common.argmax(axis=1))
