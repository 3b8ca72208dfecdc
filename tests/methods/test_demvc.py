import math

import numpy as np
import pytest
import torch

from methods.base import Context, Task
from methods.demvc import DEMVC, Clusterer, Network, image_autoencoder, log_assignments, sharpened


def test_assignments_follow_students_t_around_each_views_own_centres():
    centres = torch.tensor([[[0.0], [2.0]], [[3.0], [1.0]]])

    # The kernels are 1 and 1/5 in the first view, and 1/10 and 1/2 in the second.
    expected = torch.tensor([[[5 / 6, 1 / 6]], [[1 / 6, 5 / 6]]])
    torch.testing.assert_close(log_assignments(torch.zeros(2, 1, 1), centres).exp(), expected)


def test_the_target_squares_the_assignments_and_divides_by_each_clusters_size():
    target = sharpened(torch.tensor([[0.5, 0.5], [1.0, 0.0]]))

    torch.testing.assert_close(target, torch.tensor([[0.25, 0.75], [1.0, 0.0]]))


def test_every_view_pays_its_mean_squared_error_and_its_kl_from_the_one_target():
    method = DEMVC(latent=1, hidden=())
    network = Network(Task.of([np.zeros((2, 2)), np.zeros((2, 1))], 2), method)
    with torch.no_grad():
        for value in network.parameters():
            value.zero_()
        network.clusterer.centres.copy_(torch.tensor([[[0.0], [2.0]], [[3.0], [1.0]]]))

    loss = method.objective(network, [torch.ones(2, 2), torch.full((2, 1), 3.0)], torch.eye(2)[[0, 0]])

    assert loss.item() == pytest.approx(1 + 9 + 0.1 * (math.log(6 / 5) + math.log(6)))


def test_the_views_guide_in_turn_from_the_first_views_centres(monkeypatch):
    guides, centres, steps = [], [], []
    assignments_of, objective = Clusterer.assignments_of, DEMVC.objective

    def watched_guide(self, view, batch):
        guides.append(view)
        centres.append(self.centres.clone())
        return assignments_of(self, view, batch)

    def watched_step(self, network, batch, target=None):
        steps.append(len(guides))
        return objective(self, network, batch, target)

    monkeypatch.setattr(Clusterer, "assignments_of", watched_guide)
    monkeypatch.setattr(DEMVC, "objective", watched_step)
    method = DEMVC(pretrain_epochs=1, steps=7, turn_steps=2, hidden=(4,))
    method.run(Task.of(np.random.default_rng(0).random((3, 10, 4)), 2), Context())

    assert guides == [0, 1, 2, 0]
    assert steps == [0, 1, 1, 2, 2, 3, 3, 4]
    assert centres[0].any() and (centres[0] == centres[0][0]).all()


@pytest.mark.parametrize("shape", [(1, 32, 32), (3, 28, 28), (1, 5, 18), (1, 1, 1)], ids=str)
def test_images_of_any_shape_are_rebuilt_at_that_shape(shape):
    encoder, decoder = image_autoencoder(shape, channels=2, latent=3)
    rows = torch.rand(2, *shape).flatten(1)

    assert decoder(encoder(rows)).shape == rows.shape


def test_small_data_gets_the_authors_passes_and_large_data_their_steps():
    schedules = [DEMVC().schedule(rows) for rows in (203, 720, 5000, 70_000)]

    assert schedules == [(1000, 10), (3000, 30), (20_000, 200), (20_000, 200)]
    assert DEMVC(steps=30_000, turn_steps=500).schedule(203) == (30_000, 500)
