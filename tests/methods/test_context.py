import numpy as np
import pytest
import torch

from methods.base import Context


def places_of(*stages):
    taken = []
    context = Context(on_snapshot=lambda stage, epoch, labels: taken.append((stage, epoch, int(labels()[0]))))
    for stage, count in stages:
        for _ in context.epochs(count, stage, lambda: np.zeros(1)):
            pass
    context.end_stage(np.ones(1))
    return taken


@pytest.mark.parametrize(("count", "epochs"), [(200, range(20, 201, 20)), (3, [1, 2, 3]), (0, [])])
def test_a_stage_has_ten_evenly_spaced_snapshots_or_one_an_epoch(count, epochs):
    assert [epoch for _, epoch, _ in places_of(("train", count))] == list(epochs)


def test_only_the_last_stage_that_ran_ends_with_the_result():
    taken = places_of(("first", 2), ("second", 1), ("empty", 0))

    assert taken == [("first", 1, 0), ("first", 2, 0), ("second", 1, 1)]


def test_what_a_snapshot_draws_is_undone():
    context, state = Context(on_snapshot=lambda stage, epoch, labels: labels()), torch.get_rng_state()

    context.snapshot(lambda: context.rng.random(1) + torch.rand(1).numpy())

    assert context.rng.random() == Context().rng.random()
    assert torch.equal(torch.get_rng_state(), state)
