"""The neighbour index, against scikit-learn's exact search."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

from methods.parts.neighbours import NeighbourIndex


def recall(points, storage=np.asarray):
    stored = storage(points.astype(np.float32))
    graph = NeighbourIndex(stored, seed=0).graph(stored, 5)

    assert (graph.sum(axis=1) == 5).all()
    return graph.multiply(kneighbors_graph(points, 5, include_self=True)).sum() / (5 * len(points))


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_rows", "least"), [(300, 1), (4000, 0.98)])
def test_few_rows_get_their_exact_neighbours_and_many_nearly_all(n_rows, least, storage):
    assert recall(make_blobs(n_rows, 10, centers=5, random_state=0)[0], storage) >= least


def test_a_large_mean_hides_no_neighbours():
    assert recall(1000 + np.random.default_rng(0).normal(size=(300, 4))) > 0.99


@pytest.mark.parametrize(("n_rows", "links"), [(3, 3), (3000, 5)])
def test_equal_rows_get_as_many_links_as_there_can_be(n_rows, links):
    points = np.ones((n_rows, 2), np.float32)

    assert ((NeighbourIndex(points, seed=0).graph(points, 5) == 1).sum(axis=1) == links).all()
