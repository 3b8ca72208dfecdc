"""What the autoencoder methods share: the networks, the two stages, and the fitted model."""

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

from methods.base import Context, Task
from methods.catalogue import catalogue
from methods.parts.autoencoders import Autoencoders, pretrain_then_contrast, unit_views
from methods.parts.training import adam

USERS = ["cmvc", "gcfagg", "hsacc", "mcmc", "mflvc", "scm", "scmvc_contrastive", "sparsemvc"]


def blobs(n_rows, seed):
    """Three classes, seen through two views of very different scale and offset."""
    centres, classes = np.random.default_rng(0).normal(size=(3, 20)), np.arange(n_rows) % 3
    rows = centres[classes] + 0.2 * np.random.default_rng(seed).normal(size=(n_rows, 20))
    return Task.of([1000 * rows[:, :12] + 5000, rows[:, 12:] / 1000], 3), classes


def test_reconstruction_averages_over_entries_and_sums_over_views():
    autoencoders = Autoencoders([2, 5], hidden=[4], code=3).requires_grad_(False)
    for decoder in autoencoders.decoders:
        decoder[-1].weight.zero_()
        decoder[-1].bias.fill_(1)
    batch = [torch.full((6, 2), 3.0), torch.full((6, 5), 4.0)]

    assert autoencoders.reconstruction(batch, autoencoders.encode(batch)) == 2**2 + 3**2


def test_pretraining_comes_first_and_every_contrastive_batch_is_full():
    context, sizes = Context(), []
    data, _ = unit_views(blobs(50, 1)[0], context)
    torch.manual_seed(0)
    autoencoders = Autoencoders([12, 8], hidden=[16], code=4)

    def loss(batch):
        sizes.append(len(batch[0]))
        return autoencoders.encode(batch).square().mean()

    optimizer = adam(autoencoders.parameters(), 1e-2)
    schedule = {"pretrain_epochs": 20, "epochs": 2, "batch_size": 16}
    pretrain_then_contrast(autoencoders, loss, optimizer, data, context, None, **schedule)

    errors = [value for _, value in context.curves["pretrain/loss"]]
    assert list(context.curves) == ["pretrain/loss", "contrast/loss"]
    assert errors[-1] < errors[0] / 5
    assert sizes == [16] * 6


@pytest.mark.slow
@pytest.mark.parametrize("name", [*USERS, "sagl"])
def test_the_short_schedule_learns_clusters_that_hold_for_new_rows(name):
    method = catalogue()[name].load().at_effort("quick")
    model = method.run(blobs(258, 1)[0], Context()).model
    new, classes = blobs(60, 2)

    # Merging two of the three classes gives 0.56, and chance 0.
    assert adjusted_rand_score(classes, method.assign(model, new, Context())) > 0.55
    assert not [key for key in model if "decoders" in key]


@pytest.mark.parametrize("name", [*USERS, "sagl"])
def test_training_in_bfloat16_stays_near_training_in_float32(name):
    cls, task = catalogue()[name].load(), blobs(30, 1)[0]
    method = cls.at_effort("quick", **{key: 2 for key in cls.quick if key.endswith(("epochs", "steps"))})
    exact, rounded = Context(), Context(precision="bfloat16")
    method.run(task, exact)
    method.run(task, rounded)

    assert rounded.curves != exact.curves
    for curve, points in exact.curves.items():
        np.testing.assert_allclose(rounded.curves[curve], points, rtol=0.1, atol=0.1)
