"""MOFA+ and WNN with Leiden. The tests that run their libraries skip without them."""

import os
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from methods.base import Context, Declined, Task
from methods.mofa import MOFA
from methods.wnn_leiden import WNNLeiden, search_resolution

CLASSES = np.arange(240) % 4
on_request = pytest.mark.skipif(not os.getenv("BENCH_TEST_WNN"), reason="compiles long; set BENCH_TEST_WNN=1")


def views(seed=0):
    """Each view tells two groups apart, and it takes both to tell four."""
    rng = np.random.default_rng(seed)
    return [3 * rng.normal(size=(2, 20))[half] + rng.normal(size=(240, 20)) for half in divmod(CLASSES, 2)]


@pytest.mark.parametrize(("method", "package"), [(MOFA, "mofapy2"), (WNNLeiden, "muon")])
def test_without_the_extra_a_method_is_declined_naming_it(method, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)

    with pytest.raises(Declined, match=r"pip install '\.\[omics-methods\]'"):
        method().check(Task.of(views(), 4))


@pytest.mark.parametrize(("k", "expected"), [(2, 2), (3, 3), (50, 50), (4, 7), (1, 2), (100, 60)])
def test_the_search_meets_k_or_else_ends_with_the_fewest_communities_above_it(k, expected):
    def communities(resolution):
        count = int(np.clip(10 * resolution, 2, 60))
        return np.arange(7 if 3 < count < 7 else count)

    resolution, labels = search_resolution(communities, k)

    assert len(labels) == len(communities(resolution)) == expected


def test_mofa_finds_classes_that_take_both_views_and_leaves_no_trace(capsys):
    pytest.importorskip("mofapy2")
    task, state = Task.of([*views(), np.ones((240, 3))], 4), np.random.get_state()

    first, second = (MOFA().run(task, Context()) for _ in range(2))

    assert adjusted_rand_score(CLASSES, first.labels) == 1
    np.testing.assert_array_equal(first.embedding, second.embedding)
    np.testing.assert_equal(np.random.get_state(), state)
    assert not capsys.readouterr().out


def test_mofa_places_a_row_by_the_views_that_it_has():
    pytest.importorskip("mofapy2")
    present = np.arange(240)[:, None] >= [0, 0, 100]
    task = replace(Task.of([*views(), np.where(present[:, 2:], views(seed=1)[1], 1e6)], 4), present=present)

    assert adjusted_rand_score(CLASSES, MOFA().run(task, Context()).labels) == 1


@pytest.mark.slow
@on_request
def test_wnn_finds_the_classes_of_the_view_that_has_any():
    pytest.importorskip("muon")
    noise = np.random.default_rng(1).normal(size=(240, 20))

    found = WNNLeiden().run(Task.of([noise, np.hstack(views())], 4), Context())

    assert adjusted_rand_score(CLASSES, found.labels) == 1
    assert found.details["view_weights"][1] > 0.5


@pytest.mark.slow
@on_request
def test_wnn_declines_a_view_of_repeated_rows():
    pytest.importorskip("muon")

    with pytest.raises(Declined, match="equals all its nearest neighbours"):
        WNNLeiden().run(Task.of([views()[0], np.eye(4)[CLASSES]], 4), Context())
